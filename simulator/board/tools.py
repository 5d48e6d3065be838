"""Programs and type stubs that tests need, fetched into .tools/ the first time."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from host.errors import SwarmlocError

TOOLS_DIR = Path(__file__).resolve().parents[2] / ".tools"
UV = TOOLS_DIR / "uv/bin/uv"  # from `make install`
_CONDA_PACKAGES = ("micropython=1.29", "mosquitto")
_STUBS = "micropython-esp32-stubs==1.29.0.post1"


def tool(name: str) -> Path:
    """The path of `micropython`, `mosquitto`, or a tool that comes with them."""
    prefix = TOOLS_DIR / "conda"
    folders = os.pathsep.join(str(prefix / folder) for folder in ("bin", "sbin"))
    with FileLock(TOOLS_DIR / "conda.lock"):
        if not shutil.which(name, path=folders):
            conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
            if conda is None:
                raise SwarmlocError(f"{name} comes from conda-forge. Install micromamba, mamba or conda.")
            shutil.rmtree(prefix, ignore_errors=True)
            options = ["--yes", "--quiet", "--prefix", str(prefix), "--override-channels", "--channel", "conda-forge"]
            subprocess.run([conda, "create", *options, *_CONDA_PACKAGES], check=True)
    return Path(str(shutil.which(name, path=folders)))


def board_stubs() -> Path:
    """The folder of type stubs for MicroPython on an ESP32. They would shadow the standard library in .venv."""
    folder = TOOLS_DIR / "typings"
    if not (folder / "bluetooth.pyi").exists():
        subprocess.run([UV, "pip", "install", "-q", "--python", sys.executable, "--target", folder, _STUBS], check=True)
    return folder
