"""The optional parts of the install: which one holds a module, and how to add it."""

import json
import sys

_EXTRA_OF_MODULE = {
    **dict.fromkeys(("joblib", "keras", "matplotlib", "optuna", "scipy", "sklearn", "tensorflow"), "train"),
    "threadpoolctl": "train",
    "ray": "cluster",
    **dict.fromkeys(("esptool", "littlefs", "platformdirs"), "flash"),
}


def extra_of(module: str) -> str | None:
    return _EXTRA_OF_MODULE.get(module.partition(".")[0])


def install_command(extra: str) -> str:
    """For this Python, and from where this copy came (PEP 610): the bare name could fetch a stranger's package."""
    from importlib.metadata import distributions

    recorded = (found.read_text("direct_url.json") for found in distributions(name="swarmloc"))
    origin = json.loads(next(filter(None, recorded), "{}"))
    url = origin.get("url")
    if vcs := origin.get("vcs_info"):  # older pips take no such URL without a host
        url = f"{vcs['vcs']}+{url.replace('file:///', 'file://localhost/')}@{vcs['commit_id']}"
    wanted = f"swarmloc[{extra}] @ {url}" if url else f".[{extra}]"
    return f'{sys.executable} -m pip install "{wanted}"'
