"""One run of one board, from start to restart: which messages came, and how its clock relates to ours."""

import math
from dataclasses import dataclass

REMEMBERED_MESSAGES = 2048
_MASK = (1 << REMEMBERED_MESSAGES) - 1
_MAX_DRIFT = 200e-6  # two cheap crystals, with room to spare


@dataclass(slots=True)
class BoardRun:
    boot: int
    floor_s: float = -1.0  # an earlier process may have accepted messages up to this uptime
    uptime_s: float = -1.0  # of the newest message
    heard_at: float = 0.0  # when that came, on the host's steady clock
    started_at: float = math.inf  # the board's uptime 0, on the host's steady clock
    sequence: int = 0  # the highest so far
    seen: int = 0  # bit n: message `sequence - n` has come

    def is_stale(self, sequence: int, uptime_s: float) -> bool:
        """Too old to tell whether it has come before."""
        return uptime_s <= self.floor_s or self.sequence - sequence >= REMEMBERED_MESSAGES

    def has_seen(self, sequence: int) -> bool:
        return sequence <= self.sequence and bool(self.seen >> (self.sequence - sequence) & 1)

    def accept(self, sequence: int, uptime_s: float, now: float) -> int:
        """Note a new message. Returns how many it skipped, or -1 if it fills an earlier gap."""
        ahead = sequence - self.sequence
        if ahead <= 0 and self.seen:
            self.seen |= 1 << -ahead
            return -1
        skipped = ahead - 1 if self.seen else 0
        self.seen = (self.seen << min(ahead, REMEMBERED_MESSAGES) | 1) & _MASK
        # A message can be late but never early, so the quickest one dates the board's start. The estimate may creep
        # later only as fast as clocks drift, which keeps a backlog from passing for news.
        self.started_at = min(self.started_at + _MAX_DRIFT * max(uptime_s - self.uptime_s, 0), now - uptime_s)
        self.sequence, self.uptime_s, self.heard_at = sequence, uptime_s, now
        return skipped
