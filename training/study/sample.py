"""The rows that a study is about, and the three ways to hold a fifth of them back."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from host.arrays import Bools, Floats, Ints
from host.errors import file_error
from host.readings import Readings
from host.site.schema import SITE_FILE, Site
from host.tracking.path_loss import Layout
from host.tracking.site_rows import SiteRows
from host.tracking.windows import window_end
from training.pipeline import FEWEST_RECEIVERS
from training.survey import Survey, gather_survey
from training.tiles import Region, plan_regions

SHUFFLED, LAST, BY_TIME = SPLITS = ("shuffled", "last 20%", "by time")

_TEST_SHARE = 0.2
_USUAL_CELL_M = 3.0


@dataclass(frozen=True)
class Sample:
    """A row is one second of one tag. Of a large site, only the tile with the most survey is studied."""

    site: Site
    region: Region
    survey: Survey  # of the whole site, labelled or not
    studied: Ints  # [row] its entry in the survey
    file_order: Ints  # [row] grows from the top of the first file to the bottom of the last
    cell_m: float

    @cached_property
    def rows(self) -> Survey:
        return self.survey[self.studied].heard_by(self.region.receivers)

    @cached_property
    def layout(self) -> Layout:
        return Layout.of(self.site)[self.region.receivers]

    @property
    def receiver_names(self) -> list[str]:
        placed = self.site.placed_receivers
        return [placed[index].name or placed[index].id for index in self.region.receivers]

    @property
    def unlabelled_dbm(self) -> Floats:
        rssi_dbm = self.survey[~self.survey.labelled].heard_by(self.region.receivers).rssi_dbm
        return rssi_dbm[is_heard(rssi_dbm)]

    def tested(self, split: str, seed: int) -> Bools:
        """[row] whether the split holds it back."""
        shuffled = np.random.default_rng(seed).permutation(len(self.studied))
        order = np.argsort({SHUFFLED: shuffled, LAST: self.file_order, BY_TIME: self.rows.end}[split], kind="stable")
        return np.isin(np.arange(len(order)), order[-round(_TEST_SHARE * len(order)) :])


def is_heard(rssi_dbm: Floats) -> Bools:
    return np.asarray(~np.isnan(rssi_dbm).all(axis=-1))


def take_sample(site: Site, site_dir: Path, files: Sequence[Readings], cell_m: float | None) -> Sample:
    if (placed := len(site.placed_receivers)) < FEWEST_RECEIVERS:
        cause = f"{placed} receivers have a position, and a study needs at least {FEWEST_RECEIVERS}."
        raise file_error(site_dir / SITE_FILE, cause)
    survey, _ = gather_survey(files, site)
    region = max(plan_regions(site, site_dir), key=lambda region: region.holds(survey.floor, survey.xy).sum())
    studied = np.flatnonzero(region.holds(survey.floor, survey.xy) & is_heard(survey.rssi_dbm[:, region.receivers]))
    if not len(studied):
        names = ", ".join(str(readings.path) for readings in files)
        raise file_error(names, "no row has a position to learn from. A study needs x and y, or a grid cell.")
    return Sample(site, region, survey, studied, _file_order(survey[studied], files, site), cell_m or _USUAL_CELL_M)


def _file_order(rows: Survey, files: Sequence[Readings], site: Site) -> Ints:
    site_rows = SiteRows(site)
    numbered = [site_rows.number(readings)[0] for readings in files]
    seconds = np.concatenate([np.column_stack([part.tag, window_end(part.time)]) for part in numbered])
    first_met = pd.MultiIndex.from_arrays(list(seconds.T)).unique()
    return first_met.get_indexer(pd.MultiIndex.from_arrays([rows.tag, rows.end]))
