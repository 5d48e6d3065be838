"""Edits of `site.toml`. Each says what it believes is there, and is refused if that has changed meanwhile."""

import asyncio
import tomllib
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from aiohttp import web
from pydantic import Field

from host.api.requests import Given, body_of, gateway_of
from host.errors import SwarmlocError
from host.identity import canonical_id
from host.site.edit import SiteChanged, editing_site
from host.site.schema import Floor, Receiver, Site, Tag, Zone
from host.site.toml_records import Record
from host.web.toml_tables import append_table, remove_table, set_values, table_at

routes = web.RouteTableDef()

_RECORDS: dict[str, type[Record]] = {"floors": Floor, "receivers": Receiver, "tags": Tag, "zones": Zone}
_OWN_KEYS = {"name", "timezone"}


class Change(Given):
    """One item as the user saw it and as it shall be; null where it is absent. A `since` may be "now"."""

    table: Literal["site", "floors", "receivers", "tags", "zones"]
    before: dict[str, Any] | None = None
    after: dict[str, Any] | None = None


class Edit(Given):
    changes: Annotated[list[Change], Field(min_length=1, max_length=2000)]


@routes.post("/api/setup")
async def edit(request: web.Request) -> web.Response:
    gateway, changes = gateway_of(request), (await body_of(request, Edit)).changes
    await asyncio.to_thread(edit_site, gateway.site_dir, changes, datetime.fromtimestamp(gateway.now, UTC))
    await gateway.reload()
    return web.Response(status=204)


def edit_site(site_dir: Path, changes: Sequence[Change], now: datetime) -> None:
    """Make all the changes or none."""
    with editing_site(site_dir) as document:
        site = Site.model_validate(tomllib.loads(tomlkit.dumps(document)))
        items = {table: {canonical_id(item.id): item for item in getattr(site, table)} for table in _RECORDS}
        for change in changes:
            if change.table == "site":
                before, after = (Site.model_validate(side or {}) for side in (change.before, change.after))
                set_values(document, _altered(site, before, after, _OWN_KEYS, "The site"))
            else:
                _change_item(document, items[change.table], change, now)


def _change_item(document: tomlkit.TOMLDocument, items: dict[str, Any], change: Change, now: datetime) -> None:
    """`items` are the table's, in the file's order, and are kept in step with it."""
    record = _RECORDS[change.table]
    before, after = (_parsed(record, side, now) for side in (change.before, change.after))
    if (subject := before or after) is None:
        raise SwarmlocError("A change needs `before`, `after` or both.")
    key, called = canonical_id(subject.id), f'{record.__name__} "{subject.name or subject.id}"'
    present = items.get(key)
    if before is None:
        if present:
            raise SiteChanged(f'There is already a {record.__name__.lower()} with the id "{subject.id}".')
        append_table(document, change.table, subject.model_dump(exclude_defaults=True))
        items[key] = subject
    elif present is None or (after is None and present != before):
        raise _changed_meanwhile(called)
    elif after is None:
        remove_table(document, change.table, list(items).index(key))
        del items[key]
    else:
        values = _altered(present, before, after, set(record.model_fields), called)
        set_values(table_at(document, change.table, list(items).index(key)), values)


def _parsed(record: type[Record], fields: dict[str, Any] | None, now: datetime) -> Any:
    if fields is None:
        return None
    return record.model_validate(fields | {"since": now} if fields.get("since") == "now" else fields)


def _altered(present: Record, before: Record, after: Record, keys: set[str], called: str) -> dict[str, Any]:
    """The values that the user altered, with None for a default. Other keys stay as the file has them now."""
    altered = [key for key in type(after).model_fields if key in keys and getattr(before, key) != getattr(after, key)]
    if any(getattr(present, key) not in (getattr(before, key), getattr(after, key)) for key in altered):
        raise _changed_meanwhile(called)
    values = after.model_dump(exclude_defaults=True)
    return {key: values.get(key) for key in altered}


def _changed_meanwhile(called: str) -> SiteChanged:
    return SiteChanged(f"{called} was changed by someone else meanwhile, so nothing was saved. Look, and try again.")
