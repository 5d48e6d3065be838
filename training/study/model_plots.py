"""The plots that compare models."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from training.study.comparison import Comparison
from training.study.contenders import OURS, PROPOSED, SEARCHED_MLP
from training.study.measures import ACCURACIES, MEAN_ERROR, RIGHT_CELL
from training.study.page import colour, panels
from training.study.sample import SPLITS

_CURVED = (PROPOSED, "CNN", SEARCHED_MLP, "DNN_Dropout")
_TAIL = 0.97  # of each model's errors are in view


def _colour(comparison: Comparison, model: str) -> tuple[float, float, float, float]:
    # From the end, so that our own models get the strong half of the palette.
    return colour(list(comparison.models["model"])[::-1].index(model))


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)


def errors(comparison: Comparison) -> Figure:
    figure, row = panels(len(SPLITS), height=4.6, sharex=True, sharey=True)
    for axes, split in zip(row, SPLITS, strict=True):
        by_model = comparison.runs[comparison.runs["split"] == split].groupby("model", sort=False)
        for row_number, (model, runs) in enumerate(by_model):
            axes.barh(str(model), runs[MEAN_ERROR].mean(), color=_colour(comparison, str(model)))
            axes.plot(runs[MEAN_ERROR], runs["model"], "k|")
            axes.annotate(f"  {runs[MEAN_ERROR].mean():.2f}", (runs[MEAN_ERROR].max(), row_number), va="center")
        axes.set(title=split, xlabel=MEAN_ERROR, xlim=(0, 1.2 * comparison.runs[MEAN_ERROR].max()))
    row[0].invert_yaxis()
    return figure


def distributions(comparison: Comparison) -> Figure:
    figure, row = panels(len(SPLITS), height=4.4, sharex=True, sharey=True)
    for (split, model), errors_m in comparison.errors_m.items():
        row[SPLITS.index(split)].ecdf(errors_m, color=_colour(comparison, model), lw=1.3, label=model)
    widest_m = np.median([np.quantile(errors_m, _TAIL) for errors_m in comparison.errors_m.values()])
    for axes, split in zip(row, SPLITS, strict=True):
        axes.set(title=split, xlabel="error (m)", xlim=(0, widest_m))
    row[0].set_ylabel("share of test rows")
    _legend(figure, row[0])
    return figure


def training_curves(comparison: Comparison) -> Figure:
    figure, grid = panels(2 * len(_CURVED), columns=len(_CURVED), height=2.6, sharex=True, sharey="row")
    for upper, lower, model in zip(grid, grid[len(_CURVED) :], _CURVED, strict=False):
        for rows, curve in comparison.curves[comparison.curves["model"] == model].groupby("rows"):
            upper.plot(curve["share of training"], curve[MEAN_ERROR], label=f"{rows} rows")
            lower.plot(curve["share of training"], curve[RIGHT_CELL])
        upper.set_title(model)
        lower.set_xlabel("share of training")
    grid[0].set_ylabel(MEAN_ERROR)
    grid[len(_CURVED)].set_ylabel(f"accuracy: {RIGHT_CELL}")
    _legend(figure, grid[0])
    return figure


def swarm_curves(comparison: Comparison) -> Figure:
    figure, row = panels(len(SPLITS), sharey=True)
    for (split, model), trials in comparison.swarms.groupby(["split", "model"], sort=False):
        axes, own = row[SPLITS.index(str(split))], _colour(comparison, str(model))
        axes.plot(trials["evaluation"], trials["validation error (m)"], ".", color=own)
        axes.step(trials["evaluation"], trials["best so far (m)"], where="post", color=own, label=model)
        axes.set(title=split, xlabel="evaluation")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    row[0].set_ylabel("validation error (m)")
    _legend(figure, row[0])
    return figure


def error_against_accuracy(comparison: Comparison) -> Figure:
    figure, row = panels(len(ACCURACIES), height=4.2, sharey=True)
    runs = comparison.runs
    for axes, accuracy in zip(row, ACCURACIES, strict=True):
        for model, own in runs.groupby("model", sort=False):
            axes.plot(own[accuracy], own[MEAN_ERROR], "o", ms=4, color=_colour(comparison, str(model)), label=model)
        agreement = runs[[accuracy, MEAN_ERROR]].corr().to_numpy()[0, 1]
        axes.set(title=f"r = {agreement:.2f}", xlabel=f"accuracy: {accuracy}")
    row[0].set_ylabel(MEAN_ERROR)
    _legend(figure, row[0])
    return figure


def removal(comparison: Comparison) -> Figure:
    figure, (error, heard) = panels(2, sharex=True)
    for model, runs in comparison.removal.groupby("model", sort=False):
        error.plot(runs["receivers"], runs[MEAN_ERROR], "o-", color=_colour(comparison, str(model)), label=model)
    runs = comparison.removal[comparison.removal["model"] == OURS]
    heard.plot(runs["receivers"], runs["rows still heard"], "ko-")
    error.set(xlabel="receivers kept", ylabel=f"{MEAN_ERROR} of the rows still heard")
    heard.set(xlabel="receivers kept", ylabel="share of test rows still heard", ylim=(0, 1.05))
    error.xaxis.set_major_locator(MaxNLocator(integer=True))
    error.invert_xaxis()
    error.legend()
    return figure
