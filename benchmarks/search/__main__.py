"""`python -m benchmarks.search [CASE]...`"""

import sys
from collections.abc import Iterable
from functools import partial

from benchmarks.figures import Figure, run_benchmark


def measure(site: str) -> Iterable[Figure]:
    from benchmarks.search.race import race_on

    return race_on(site)


if __name__ == "__main__":
    sys.exit(run_benchmark("search", {site: partial(measure, site) for site in ("tetam", "flat")}))
