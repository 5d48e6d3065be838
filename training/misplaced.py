"""Receivers whose survey rows do not fit the position that `site.toml` gives them."""

from typing import Any

import numpy as np

from host.site.schema import Site
from host.tracking.heat_map import Grid
from host.tracking.path_loss import Layout, PathLoss
from training.radio_map import Spots
from training.survey import Survey

_FEWEST_SPOTS = 12
_MOST_SPOTS = 150
_CANDIDATES = 900
_FAR_M = 4.0
_BETTER_FIT = 0.6  # of the variance that is left at the stated position


def misplaced_receivers(site: Site, labelled: Survey, path_loss: PathLoss) -> list[dict[str, Any]]:
    """Each with the place that its rows point to. It was moved without `since`, or its position is mistyped."""
    spots, layout, found = Spots.of(labelled, side_m=1), Layout.of(site), []
    for index, receiver in enumerate(site.placed_receivers):
        floor, stated = layout.floor[index], layout.xyz[index]
        heard = np.flatnonzero((spots.floor == floor) & (spots.seconds[:, index] > 0))
        if len(heard) < _FEWEST_SPOTS:
            continue
        heard = heard[:: -(-len(heard) // _MOST_SPOTS)]
        size = site.floors[floor].size
        places = np.vstack([stated[:2], Grid.spanning((0, 0), size, np.sqrt(np.prod(size) / _CANDIDATES)).points])
        candidates = Layout(np.column_stack([places, np.full(len(places), stated[2])]), np.full(len(places), floor))
        left = (spots.rssi_dbm[heard, index, None] - path_loss.rssi_dbm(*candidates.paths(spots.xy[heard], floor))).var(
            0
        )
        best = left.argmin()
        if left[best] < _BETTER_FIT * left[0] and np.linalg.norm(places[best] - stated[:2]) > _FAR_M:
            x, y = places[best].tolist()
            found.append({"receiver": receiver.id, "x": round(x), "y": round(y)})
    return found
