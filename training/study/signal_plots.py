"""The plots of the site and its readings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from host.tracking.path_loss import NEAREST_M, PathLoss
from training.radio_map import Spots
from training.study.page import colour, panels
from training.study.sample import Sample
from training.study.signals import Clusters

_LONGEST_NAME = 18


def _names(sample: Sample) -> list[str]:
    return [name if len(name) <= _LONGEST_NAME else f"{name[:8]}…{name[-9:]}" for name in sample.receiver_names]


def _draw_floor(axes: Axes, sample: Sample) -> None:
    (left, bottom), (right, top) = sample.region.grid.low, sample.region.grid.high
    axes.plot(*sample.layout.xyz[:, :2].T, "k^", label="receiver", clip_on=False)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal", xlabel="x (m)", ylabel="y (m)")


def site_and_path_loss(sample: Sample, path_loss: PathLoss) -> Figure:
    figure, (floor, law) = panels(2, height=4.2)
    spots = Spots.of(sample.rows)
    rows = np.bincount(spots.of_entry)
    floor.scatter(
        spots.xy[:, 0], spots.xy[:, 1], s=10 + 70 * rows / rows.max(), label="surveyed place, sized by its rows"
    )
    _draw_floor(floor, sample)
    for name, xy in zip(_names(sample), sample.layout.xyz[:, :2].tolist(), strict=True):
        floor.annotate(name, xy, (0, -11), textcoords="offset points", ha="center", fontsize=7)
    floor.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)

    distance_m = np.maximum(sample.layout.paths(spots.xy, spots.floor)[0], NEAREST_M)
    heard_m = distance_m[spots.seconds > 0]
    along_m = np.geomspace(heard_m.min(), heard_m.max())
    law.plot(distance_m.ravel(), spots.rssi_dbm.ravel(), ".", alpha=0.4, label="a receiver's mean at a place")
    law.plot(along_m, path_loss.rssi_dbm(along_m), "k", label=f"exponent {path_loss.exponent:.2f}")
    law.set(xscale="log", xlabel="distance (m)", ylabel="RSSI (dBm)")
    law.xaxis.set_major_formatter(ScalarFormatter())
    law.xaxis.set_minor_formatter(lambda metres, _: f"{metres:g}" if f"{metres:e}"[0] in "25" else "")
    law.legend()
    return figure


def histograms(sample: Sample) -> Figure:
    rssi_dbm = sample.rows.rssi_dbm
    figure, grid = panels(len(sample.layout), columns=5, height=1.8, sharex=True)
    edges_dbm = np.arange(np.floor(np.nanmin(rssi_dbm)) - 0.5, np.nanmax(rssi_dbm) + 2, 2).tolist()
    for axes, name, column in zip(grid, _names(sample), rssi_dbm.T, strict=True):
        heard = ~np.isnan(column)
        axes.hist(column[heard], edges_dbm)
        axes.set_title(f"{name}: {heard.mean():.0%} heard", fontsize=9)
        axes.tick_params(labelbottom=True)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    figure.supxlabel("RSSI (dBm)", fontsize=10)
    figure.supylabel("rows", fontsize=10)
    return figure


def correlation_and_importance(sample: Sample, correlation: pd.DataFrame, receivers: pd.DataFrame) -> Figure:
    names, ticks = _names(sample), np.arange(len(sample.layout))
    figure, (matrix, bars) = panels(2, height=max(4.4, len(names) / 5))
    figure.colorbar(matrix.imshow(correlation.iloc[:, 1:], cmap="RdBu_r", vmin=-1, vmax=1))
    matrix.set_title("correlation")
    matrix.set_xticks(ticks, names, rotation=90)
    matrix.set_yticks(ticks, names)
    matrix.grid(False)
    order = np.argsort(receivers["importance"].to_numpy(), kind="stable")
    bars.barh(ticks, receivers["importance"].iloc[order], tick_label=[names[index] for index in order])
    bars.set_xlabel("importance")
    return figure


def clusters(sample: Sample, found: Clusters) -> Figure:
    figure, (plane, floor) = panels(2, height=4.2)
    for axes, points in ((plane, found.components), (floor, found.xy)):
        for cluster in np.unique(found.of_row).tolist():
            axes.plot(*points[found.of_row == cluster].T, ".", ms=4, color=colour(cluster), label=str(cluster + 1))
    plane.set(xlabel="first principal component", ylabel="second")
    _draw_floor(floor, sample)
    figure.legend(handles=plane.get_lines(), title="cluster", loc="outside right center", frameon=False)
    return figure
