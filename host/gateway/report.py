"""The state of a running gateway as plain data, for the health route and the metrics."""

from dataclasses import asdict
from typing import Any

from host.gateway.running import Gateway
from host.identity import canonical_id
from host.site.schema import Receiver
from host.wire.messages import RESET_CAUSES, Heartbeat, Link


def health_report(gateway: Gateway) -> dict[str, Any]:
    pipeline, recorder, alerts = gateway.pipeline, gateway.recorder, gateway.alerts.active()
    return {
        "ok": not any(alert.alert != "restricted_zone" for alert in alerts),
        "time": gateway.now,
        "uptime_s": round(gateway.clock.uptime_s()),
        "clock": gateway.health.clock,
        "alerts": [alert.as_json() for alert in alerts],
        "model": {
            "loaded": pipeline.model is not None,
            "in_use": pipeline.tracker.model is not None,
            "calibrated": pipeline.tracker.calibrated,
            "masked": pipeline.tracker.masked,
            "inference_s": pipeline.tracker.inference_s,
        },
        "receivers": receiver_reports(gateway),
        "tags": {"enrolled": len(pipeline.tags), "present": len(pipeline.presence)},
        "sources": gateway.sources.problems(),
        "udp_port": gateway.sources.udp.port,
        "outputs": gateway.outputs.troubles(),
        "history": {"trouble": recorder.trouble, "retention_days": recorder.policy.retention_days},
        "tick_delay_s": {
            "last": gateway.delays_s[-1] if gateway.delays_s else 0,
            "worst": max(gateway.delays_s, default=0),
        },
        "refused": dict(gateway.inbox.refused),
        "totals": {
            "messages": gateway.inbox.accepted.total(),
            "readings": gateway.fusion.readings,
            "positions": gateway.position_count,
            "late_reports": gateway.fusion.late.total(),
            "overflowed_reports": gateway.fusion.overflowed,
            "skipped_seconds": gateway.skipped_seconds,
            "history_written_positions": recorder.written_positions,
            "history_lost_positions": recorder.lost_positions,
            "output_drops": gateway.outputs.dropped,
        },
    }


def receiver_reports(gateway: Gateway) -> list[dict[str, Any]]:
    """The site's receivers, then boards that hold a key but are not in site.toml."""
    listed = {canonical_id(receiver.id) for receiver in gateway.site.receivers}
    boards = {canonical_id(board): board for board in gateway.files.secrets.value.boards}
    unlisted = [Receiver(id=board) for key, board in boards.items() if key not in listed]
    corrections_db = gateway.pipeline.corrections_db()
    return [
        _receiver_report(gateway, receiver)
        | {
            "listed": canonical_id(receiver.id) in listed,
            "has_key": canonical_id(receiver.id) in boards,
            "correction_db": corrections_db.get(canonical_id(receiver.id), 0.0),
        }
        for receiver in (*gateway.site.receivers, *unlisted)
    ]


def _receiver_report(gateway: Gateway, receiver: Receiver) -> dict[str, Any]:
    heard = gateway.health.receivers.heard(receiver.id)
    silent_s = gateway.health.receivers.silent_s(receiver.id, gateway.clock.steady())
    state = "silent" if silent_s >= gateway.site.gateway.receiver_silent_s else "online" if heard else "waiting"
    name = heard.name if heard else receiver.id
    messages, missed, late = gateway.inbox.accepted[name], gateway.inbox.missed[name], gateway.fusion.late[name]
    return {
        "id": receiver.id,
        "name": receiver.name,
        "state": "retired" if receiver.retired else state,
        "placed": receiver.position is not None,
        "silent_s": round(silent_s, 1) if heard else None,
        "messages": messages,
        "missed": missed,
        "late": late,
        "loss": round((missed + late) / max(messages + missed, 1), 4),
        "restarts": heard.restarts if heard else 0,
        "board": _board_report(heard.heartbeat) if heard and heard.heartbeat else None,
    }


def _board_report(heartbeat: Heartbeat) -> dict[str, Any]:
    said = {
        name: value.name.lower() if isinstance(value, Link) else value
        for name, value in asdict(heartbeat.health).items()
    }
    return said | {
        "uptime_s": round(heartbeat.uptime_s),
        "reset_cause": RESET_CAUSES.get(heartbeat.health.reset_cause, "unknown"),
    }
