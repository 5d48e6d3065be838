"""What has been accepted from each board, kept across restarts with about one write a minute.

The file promises that nothing newer than a stated bound was accepted, and is rewritten before that would be untrue.
"""

from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from host.errors import file_error
from host.files.atomic import replace_bytes
from host.wire.board_run import BoardRun

LEDGER_FILE = ".replay.json"
LEASE_S = 60.0
_SLACK_S = 1.0
_SAME_EPOCH_S = 0.02


class _Mark(BaseModel):
    boot: int
    uptime_s: float
    heard_at: float | None  # on the steady clock; None if nothing newer can have been accepted

    def bound_s(self, now: float | None) -> float:
        """The newest uptime that may have been accepted by `now`, or ever."""
        if self.heard_at is None:
            return self.uptime_s
        if now is None or now < self.heard_at:
            return self.uptime_s + LEASE_S
        return self.uptime_s + min(now - self.heard_at + _SLACK_S, LEASE_S)


class _Contents(BaseModel):
    epoch: float = 0.0  # Unix time less steady time, which changes when the host reboots
    marks: dict[int, _Mark] = {}  # by key id


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._marks: dict[int, _Mark] = {}

    def load(self, now: float, epoch: float) -> dict[int, BoardRun]:
        try:
            stored = _Contents.model_validate_json(self._path.read_bytes()) if self._path.exists() else _Contents()
        except ValidationError:
            raise file_error(self._path, "it is damaged. Delete it; it only guards against old messages.") from None
        # After a mere kill the steady clock tells how far boards can have got, so the whole lease need not pass.
        known_now = now if abs(stored.epoch - epoch) < _SAME_EPOCH_S else None
        return {key_id: BoardRun(mark.boot, mark.bound_s(known_now)) for key_id, mark in stored.marks.items()}

    def covers(self, key_id: int, run: BoardRun) -> bool:
        mark = self._marks.get(key_id)
        return mark is not None and mark.boot == run.boot and run.uptime_s <= mark.bound_s(run.heard_at)

    def save(self, runs: Mapping[int, BoardRun], epoch: float, *, final: bool = False) -> None:
        self._marks = {
            key_id: _Mark(
                boot=run.boot,
                uptime_s=max(run.uptime_s, run.floor_s),
                heard_at=run.heard_at if run.seen and not final else None,
            )
            for key_id, run in runs.items()
        }
        replace_bytes(self._path, _Contents(epoch=epoch, marks=self._marks).model_dump_json().encode())
