"""What a fit gave: the figures that a model carries, and the summary that the user reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from host.arrays import Floats
from host.site.schema import Site
from host.tracking.path_loss import PathLoss
from training.course import Course
from training.judging import Judged
from training.misplaced import misplaced_receivers
from training.networks.designs import Design
from training.search import Trial, macs_of
from training.survey import Screening, Survey
from training.tiles import Region

_THIN_M = 2.5  # from the nearest survey point
_HINTS = 3
_ERROR_BLUR_M = 1.5

Part = tuple[Region, Course, Design, Judged]  # one tile, judged on synthetic tracks


@dataclass(frozen=True)
class Checked:
    """On the fold that neither the radio map nor the search saw."""

    exact: Judged
    int8: Judged
    knn: Judged
    stretches: int


def make_report(
    site: Site,
    survey: Survey,
    screening: Screening,
    path_loss: PathLoss,
    parts: Sequence[Part],
    tflites: Sequence[bytes],
    trials: Sequence[Trial],
    refinement: Floats,
    checked: Checked | None,
) -> dict[str, Any]:
    labelled = survey[survey.labelled]
    surveyed = np.count_nonzero(~np.isnan(labelled.rssi_dbm), axis=0)
    maps = [_error_map(region, judged) for region, _, _, judged in parts]
    return {
        "survey": {
            "seconds": len(labelled),
            "stretches": len(labelled.stretches()),
            "unlabelled_seconds": len(survey) - len(labelled),
            "impossible": screening.impossible,
            "outliers": screening.outliers,
            "unsurveyed_receivers": [
                one.id for one, seen in zip(site.placed_receivers, surveyed, strict=True) if not seen
            ],
        },
        "path_loss": {"power_dbm": round(path_loss.power_dbm, 1), "exponent": round(path_loss.exponent, 2)},
        "network": str(parts[0][2]),
        "tiles": len(parts),
        "tflite_bytes": max(map(len, tflites)),
        "macs": max(macs_of(design, course) for _, course, design, _ in parts),
        "trials_m": [round(trial.error_m, 3) if np.isfinite(trial.error_m) else None for trial in trials],
        "refined": bool((refinement != 0.5).any()),
        "expected_m": checked and {name: _errors(getattr(checked, name)) for name in ("int8", "exact", "knn")},
        "checked_stretches": checked.stretches if checked else 0,
        "error_maps": [
            {"floor": site.floors[region.floor].id, "serves": region.serves, "error_m": error_m.round(2).tolist()}
            | {"low": region.grid.low, "high": region.grid.high, "shape": region.grid.shape}
            for (region, *_), error_m in zip(parts, maps, strict=True)
        ],
        "thin": _thin_places(site, labelled, parts) if len(labelled) else [],
        "misplaced": misplaced_receivers(site, labelled, path_loss),
        "receiver_hints": _receiver_hints(site, parts, maps),
    }


def _errors(judged: Judged) -> dict[str, float | None]:
    means = {"moving": judged.mean_error_m(moving=True), "standing": judged.mean_error_m(moving=False)}
    return {kind: None if mean is None else round(mean, 3) for kind, mean in means.items()}


def _error_map(region: Region, judged: Judged) -> Floats:
    """[point of the heat map]: the mean error of synthetic tags around it."""
    grid, heard = region.grid, judged.tracks.heard
    point, errors_m = grid.nearest(judged.tracks.xy[heard]), judged.error_m[heard]
    total, count = (
        ndimage.gaussian_filter(np.bincount(point, each, len(grid)).reshape(grid.shape), _ERROR_BLUR_M / grid.spacing_m)
        for each in (errors_m, np.ones(len(point)))
    )
    return ((total + errors_m.mean()) / (count + 1)).ravel()


def _open_places(part: Part) -> Floats:
    """The points of a tile's own region on which people can walk."""
    region, course, *_ = part
    points, (low, high) = region.fine.points, region.serves
    return points[(course.ground.free.ravel() > 0.5) & ((points >= low) & (points <= high)).all(axis=1)]


def _spread_out(site: Site, ranked: list[tuple[int, Floats, Floats]], name: str, least: float) -> list[dict[str, Any]]:
    """The highest places of (floor, xy, value) triples, no two of them close together."""
    floor = np.concatenate([np.full(len(xy), floor) for floor, xy, _ in ranked])
    xy, value = (np.concatenate([triple[column] for triple in ranked]) for column in (1, 2))
    places: list[dict[str, Any]] = []
    while len(places) < _HINTS and len(value) and value.max() > least:
        best = value.argmax()
        x, y = xy[best].tolist()
        figure = round(float(value[best]), 1)
        places.append({"floor": site.floors[floor[best]].id, "x": round(x, 1), "y": round(y, 1), name: figure})
        value[(floor == floor[best]) & (np.linalg.norm(xy - xy[best], axis=1) < 2 * _THIN_M)] = -np.inf
    return places


def _thin_places(site: Site, labelled: Survey, parts: Sequence[Part]) -> list[dict[str, Any]]:
    ranked = []
    for part in parts:
        floor, xy = part[0].floor, _open_places(part)
        gap_m = KDTree(np.unique(labelled.xy[labelled.floor == floor], axis=0)).query(xy)[0]
        ranked.append((floor, xy, np.minimum(gap_m, np.hypot(*site.floors[floor].size))))
    return _spread_out(site, ranked, "gap_m", _THIN_M)


def _receiver_hints(site: Site, parts: Sequence[Part], maps: Sequence[Floats]) -> list[dict[str, Any]]:
    """Where the error is largest and no receiver is near."""
    ranked = []
    for part, error_m in zip(parts, maps, strict=True):
        (region, course, *_), xy = part, _open_places(part)
        far = KDTree(course.receiver_xy).query(xy)[0] > _THIN_M
        ranked.append((region.floor, xy[far], error_m[region.grid.nearest(xy[far])]))
    return _spread_out(site, ranked, "error_m", 0)
