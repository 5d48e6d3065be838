import ast
import sys

import pytest

from host.cli import VERBS
from tests.stored import ROOT, run_verb

OURS = {"benchmarks", "firmware", "host", "simulator", "tests", "training"}
HEAVY = {"keras", "matplotlib", "optuna", "ray", "scipy", "sklearn", "tensorflow"}
SLOW = {"aiohttp", "numpy", "pandas", "pydantic"}  # each alone takes a third of the time that `--help` may


def imports_of(paths):
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    assert names
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize(
    ("folder", "forbidden"),
    [
        ("firmware", OURS - {"firmware"}),
        ("host", OURS - {"host", "firmware"} | HEAVY),
        ("training", {"benchmarks", "simulator", "tests"}),
        ("training/optimizers", HEAVY - {"optuna", "sklearn"}),
        ("simulator", {"benchmarks", "tests"}),
    ],
)
def test_packages_import_only_what_lies_before_them(folder, forbidden):
    assert not imports_of((ROOT / folder).rglob("*.py")) & forbidden


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_explains_itself_without_loading_anything_heavy(verb, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    finished = run_verb("host.cli", verb, "--help", python=sys.executable)
    assert finished.stdout.startswith("usage:")
    assert not {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()} & (HEAVY | SLOW)
