"""Where every transport's bytes become authentic, fresh, dated messages, or are refused and counted."""

import hmac
import struct
import time
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from host.errors import SwarmlocError
from host.site.secrets import BoardKey, board_keys
from host.wire import messages as wire
from host.wire.board_run import BoardRun
from host.wire.ledger import LEDGER_FILE, Ledger
from host.wire.messages import HEADER, SEAL_BYTES, Health, Heartbeat, Message, Report, seal
from host.wire.records import RECORD

Refusal = Literal["damaged", "other version", "unknown key", "forged", "replayed", "duplicate"]
Clock = Callable[[], float]

_KEYS_FRESH_S = 1.0


class Inbox:
    """`keys` is asked again every second, so that enrolling and revoking need no restart."""

    def __init__(
        self,
        keys: Callable[[], Mapping[int, BoardKey]],
        ledger: Ledger | None = None,
        *,
        unix_clock: Clock = time.time,
        steady_clock: Clock = time.monotonic,
    ) -> None:
        self.refused: Counter[Refusal] = Counter()  # duplicates are normal where a board uses two transports
        self.accepted: Counter[str] = Counter()  # messages, by receiver
        self.missed: Counter[str] = Counter()  # gaps in each receiver's sequence
        self.ledger_error: OSError | None = None  # from the last attempt to write it
        self._read_keys, self._ledger = keys, ledger
        self._unix_clock, self._steady_clock = unix_clock, steady_clock
        self._keys, self._keys_read_at = keys(), steady_clock()
        self._runs = ledger.load(steady_clock(), self._epoch()) if ledger else {}

    @classmethod
    def of_site(cls, site_dir: Path, *, unix_clock: Clock = time.time, steady_clock: Clock = time.monotonic) -> "Inbox":
        ledger = Ledger(site_dir / LEDGER_FILE)
        return cls(partial(board_keys, site_dir), ledger, unix_clock=unix_clock, steady_clock=steady_clock)

    def receive(self, data: bytes, reply: Callable[[bytes], object] | None = None) -> Message | None:
        """Never raises. `reply` is given the acknowledgement of a heartbeat."""
        outcome = self._open(data, reply)
        if isinstance(outcome, str):
            self.refused[outcome] += 1
            return None
        self.accepted[outcome.receiver] += 1
        return outcome

    def close(self) -> None:
        """Record exactly what was accepted, so that the next start need wait for nothing."""
        if self.accepted:
            self._save(final=True)

    def _open(self, data: bytes, reply: Callable[[bytes], object] | None) -> Message | Refusal:
        if not HEADER.size + SEAL_BYTES <= len(data) <= wire.MAX_MESSAGE_BYTES or not data.startswith(wire.MAGIC):
            return "damaged"
        _, version, kind, key_id, boot, sequence, seconds, milliseconds, window_ms = HEADER.unpack_from(data)
        if version != wire.VERSION:
            return "other version"
        now = self._steady_clock()
        if (board := self._key(key_id, now)) is None:
            return "unknown key"
        if not hmac.compare_digest(seal(board.key, data[:-SEAL_BYTES]), data[-SEAL_BYTES:]):
            return "forged"
        body, uptime_s = data[HEADER.size : -SEAL_BYTES], seconds + milliseconds / 1000
        try:
            health = Health.unpack(body) if kind == wire.HEARTBEAT else None
        except (ValueError, struct.error):
            return "damaged"
        if health is None and (kind != wire.REPORT or len(body) % RECORD.itemsize):
            return "damaged"

        run = self._runs.get(key_id)
        if run is None or boot > run.boot:
            run = self._runs[key_id] = BoardRun(boot)
        if boot < run.boot or run.is_stale(sequence, uptime_s):
            return "replayed"
        # Duplicates too: the copy that another transport beat here still shows that this path works.
        if health and reply:
            header = HEADER.pack(wire.MAGIC, wire.VERSION, wire.ACKNOWLEDGEMENT, key_id, boot, sequence, 0, 0, 0)
            reply(header + seal(board.key, header))
        if run.has_seen(sequence):
            return "duplicate"
        if skipped := run.accept(sequence, uptime_s, now):
            self.missed[board.receiver] = max(self.missed[board.receiver] + skipped, 0)
        if self._ledger and not self._ledger.covers(key_id, run):
            self._save()

        sent = run.started_at + uptime_s + self._unix_clock() - self._steady_clock()
        if health:
            return Heartbeat(board.receiver, sent, boot, uptime_s, health)
        return Report(board.receiver, sent - window_ms / 2000, np.frombuffer(body, RECORD))

    def _key(self, key_id: int, now: float) -> BoardKey | None:
        if now - self._keys_read_at >= _KEYS_FRESH_S:
            self._keys_read_at = now
            with suppress(SwarmlocError, OSError):  # a damaged file must not silence boards that were fine
                self._keys = self._read_keys()
        return self._keys.get(key_id)

    def _epoch(self) -> float:
        return self._unix_clock() - self._steady_clock()

    def _save(self, *, final: bool = False) -> None:
        if self._ledger:
            try:
                self._ledger.save(self._runs, self._epoch(), final=final)
                self.ledger_error = None
            except OSError as error:  # a full disk must not stop live positions
                self.ledger_error = error
