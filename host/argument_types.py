"""Checks of command-line values."""

import argparse
import math
from contextlib import suppress


def positive_number(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError("give a number above 0, such as 2.5")
