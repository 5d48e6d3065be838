"""A simulated site of six receivers, and the least effort that exercises every stage of a fit."""

from pathlib import Path

from host.site.schema import SURVEY_FILE
from simulator.building import Building
from simulator.recordings import record_survey, save
from simulator.site_folder import write_site
from training.settings import Effort

BUILDING = Building(bays=3, bands=2)
TINY = Effort(particles=2, rounds=2, trial_steps=10, final_steps=150, refining_rounds=1, judged_walks=4)


def write_surveyed_site(site_dir: Path) -> Path:
    write_site(BUILDING, site_dir)
    save(record_survey(BUILDING, spacing_m=3, seconds_each=10), site_dir / SURVEY_FILE)
    return site_dir
