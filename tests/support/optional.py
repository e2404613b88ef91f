"""Things that a developer's machine may lack. Without them a test skips; in CI it fails."""

import importlib
import os
import platform
import tarfile
from pathlib import Path

import pytest

from ascend_xdsl.tools.lit import find_tool

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT.parent / "shared" / "samples"


def _missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI must run every test")
    pytest.skip(f"{what} is missing", allow_module_level=True)


def sample(relative):
    """The path of a file or folder under `../shared/samples`."""
    path = SAMPLES / relative
    if not path.exists():
        _missing(path)
    return path


def unpack_sample(relative, into):
    """The folder `into`, with the content of a sample archive."""
    with tarfile.open(sample(relative)) as archive:
        archive.extractall(into, filter="data")
    return into


def sample_names(folder, pattern="*/case.json"):
    """Case names to parametrize over. One stands in when there are none, for `sample` to report."""
    return sorted(path.parent.name for path in (SAMPLES / folder).glob(pattern)) or ["absent"]


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        _missing(name)


def tool(*names):
    """The path of the first of these programs that is installed."""
    return find_tool(*names) or _missing(names[0])


CPU_LEVELS = ("", "x86-64", "x86-64-v3") if platform.machine() in ("x86_64", "AMD64") else ("",)
"""This CPU, and the older ones for which it can run code."""
