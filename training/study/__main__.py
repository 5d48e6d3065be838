"""`python -m training.study`: the paper's comparison of models, on a site's own survey."""

import argparse
from pathlib import Path

from host.errors import run_command
from host.tables import TableOptions
from training.fit import add_training_arguments
from training.study.effort import FULL, QUICK


def main() -> None:
    parser = argparse.ArgumentParser(prog="swarmloc study", description="Run the paper's comparison on a site.")
    add = parser.add_argument
    add("--out", type=Path, metavar="FOLDER", help="for the report and its tables (default: SITE_DIR/study)")
    add("--quick", action="store_true", help="one brief run of each model: a check that it all works, not a verdict")
    add_training_arguments(parser)
    given = parser.parse_args()

    from training.study.run import study

    effort, options = QUICK if given.quick else FULL, TableOptions.from_arguments(given)
    report, errors = study(given.site, given.out, effort, given.seed, given.survey, options, given.cluster)
    print(f"Mean error in metres:\n{errors.to_string(float_format='{:.2f}'.format, index_names=False)}\nSaved {report}")


if __name__ == "__main__":
    run_command(main)
