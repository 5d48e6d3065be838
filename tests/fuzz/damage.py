"""Ways to damage good input. FUZZ_SCALE=10 makes each run ten times as long."""

import copy
import os
from contextlib import contextmanager
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

from host.errors import SwarmlocError

SCALE = float(os.environ.get("FUZZ_SCALE", 1))
_ODD_NUMBERS = (0, -1, 1, 2, 0.5, 1e-30, 5e-324, 1999, 2**31, 2**63, 10**30, 1e38, 1e308, float("inf"), float("nan"))
_ODD_TEXTS = ("", " ", "\0", "a\nb", "ground", "GROUND", "x" * 300, "/", "..", "udp:", "udp:[", "mqtt://[", "serial:\0")
_ODD_TIMES = (
    *(datetime.min, datetime.max, datetime.min.replace(tzinfo=timezone(timedelta(hours=5))), date.min, time()),
    datetime(2027, 3, 1, tzinfo=UTC),
)
_ODD = st.sampled_from((*_ODD_NUMBERS, *_ODD_TEXTS, *_ODD_TIMES, True)) | st.floats() | st.integers() | st.text()
VALUES = st.recursive(_ODD, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner), max_leaves=4)


def fuzzed(examples):
    patient = settings(
        max_examples=round(SCALE * examples),
        deadline=None,
        suppress_health_check=list(HealthCheck),
        phases=(Phase.reuse, Phase.generate),  # the damage is small already, and shrinking it takes minutes
    )
    return lambda test: pytest.mark.slow(pytest.mark.timeout(0)(patient(test)))


@contextmanager
def refused_in_one_line():
    try:
        yield
    except SwarmlocError as error:
        assert str(error).isprintable() and len(str(error)) < 1000


@st.composite
def spliced(draw, good: bytes, pieces=()):
    """With a few stretches replaced by random bytes, by `pieces`, or by other stretches of itself."""
    places = st.integers(0, len(good))
    fillings = st.binary(max_size=6) | st.sampled_from((b"", *pieces)) | places.map(lambda at: good[at : at + 30])
    for at, length, filling in draw(st.lists(st.tuples(places, st.none() | st.integers(0, 9), fillings), max_size=3)):
        good = good[:at] + filling + good[at + (len(filling) if length is None else length) :]
    return good


@st.composite
def altered(draw, good: dict):
    """With one or two values replaced, removed or repeated, at any depth."""
    tree = copy.deepcopy(good)
    for _ in range(draw(st.integers(1, 2))):
        holder, key = None, None
        node = tree
        while isinstance(node, dict | list) and node and (holder is None or draw(st.integers(0, 7))):
            holder, key = node, draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
            node = holder[key]
        change = draw(st.sampled_from(("replace", "replace", "replace", "remove", "repeat")))
        if change == "remove":
            del holder[key]
        elif change == "repeat" and isinstance(holder, list):
            holder.append(copy.deepcopy(node))
        else:
            holder[key] = draw(VALUES)
    return tree
