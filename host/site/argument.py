"""The site folder on a command line. It imports nothing heavy, so that `--help` stays quick."""

import argparse
from pathlib import Path
from typing import Any

SITE_OPTION: dict[str, Any] = {"type": Path, "default": Path("site"), "metavar": "SITE_DIR", "help": "default: ./site"}


def add_site_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("site", nargs="?", **SITE_OPTION)
