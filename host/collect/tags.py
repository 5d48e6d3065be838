"""Which tags a command line means."""

from collections.abc import Sequence

from host.errors import SwarmlocError, did_you_mean
from host.identity import canonical_id, pack_id
from host.recording.survey import NO_FLOOR
from host.site.schema import Site


def named_tags(site: Site, given: Sequence[str]) -> list[str]:
    """Identities for names or identities; the enrolled tags when none is given."""
    return list(dict.fromkeys(_identity(site, text) for text in given)) or [tag.id for tag in site.tags]


def carried_tags(site: Site, given: Sequence[str]) -> list[str]:
    """Those of a survey. Raises if the site is not ready for one."""
    if not site.floors:
        raise SwarmlocError(NO_FLOOR)
    # Any other enrolled tag would be labelled with the surveyor's position.
    if not given and len(site.tags) != 1:
        raise SwarmlocError("Say which tag you carry, with --tag.")
    return named_tags(site, given)


def _identity(site: Site, text: str) -> str:
    key = canonical_id(text)
    meant = [tag.id for tag in site.tags if canonical_id(tag.id) == key]
    meant = meant or [tag.id for tag in site.tags if tag.name and canonical_id(tag.name) == key] or [key]
    if len(meant) > 1:
        raise SwarmlocError(f'{len(meant)} tags are called "{text}". Give one by its id: {", ".join(meant)}.')
    if pack_id(canonical_id(meant[0])) is None:
        hint = did_you_mean(text, [tag.name for tag in site.tags])
        raise SwarmlocError(f'"{text}" is not a tag\'s name, a MAC, UUID-MAJOR-MINOR or an Eddystone-UID.{hint}')
    return meant[0]
