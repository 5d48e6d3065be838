"""The one reader of readings files."""

from pathlib import Path

import numpy as np
import pandas as pd

from host.readings import Names, Readings, is_possible


def read_table(path: Path, truth: bool) -> Readings:
    """Read a whole file. `x`, `y` and `floor` are looked at only with `truth`."""
    table = pd.read_csv(path, dtype={"receiver": str, "tag": str, "floor": str})

    def names(column: str) -> Names:
        codes, texts = pd.factorize(table[column])
        return Names(list(texts), codes)

    rssi_dbm = table["rssi"].to_numpy(np.float32)
    possible = is_possible(rssi_dbm)
    return Readings(
        path=path,
        line=np.arange(len(table)) + 2,
        time=table["time"].to_numpy(np.float64),
        receiver=names("receiver"),
        tag=names("tag"),
        rssi_dbm=rssi_dbm,
        count=table["count"].to_numpy(np.float32) if "count" in table else np.ones(len(table), np.float32),
        xy=table.reindex(columns=["x", "y"]).to_numpy(np.float64) if truth else None,
        floor=names("floor") if truth and "floor" in table else None,
        dropped=int((~possible).sum()),
    )[possible]
