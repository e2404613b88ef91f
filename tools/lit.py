"""Sets up a lit suite, of this project or of another. Its `lit.cfg` needs only this:

from ascend_xdsl.tools.lit import configure

configure(config, lit_config, __file__)
"""

from __future__ import annotations

import os
import shlex
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import Any

TOOLS = {
    "mlir-opt": ("mlir-opt-22", "mlir-opt"),
    "mlir-runner": ("mlir-runner-22", "mlir-runner"),
    "bishengir-opt": ("bishengir-opt",),
    "iree-compile": ("iree-compile",),
    "dot": ("dot",),
}
"""Optional programs. Each is a lit feature where it is installed, and `%NAME` runs it."""

_ROUND_TRIP = (
    "ascend-opt %s --split-input-file --print-op-generic"
    " | ascend-opt --split-input-file | filecheck %s"
)


def search_path() -> str:
    """Return `PATH`, between this Python's scripts and the programs inside `ascendnpu-ir`."""
    package = find_spec("ascendnpuir")
    inside = [str(Path(package.origin).with_name("bin"))] if package and package.origin else []
    return os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", ""), *inside])


def find_tool(*names: str) -> str | None:
    """Return the path of the first of these programs that is installed, or `None`."""
    return next(filter(None, (shutil.which(name, path=search_path()) for name in names)), None)


def configure(config: Any, lit_config: Any, lit_cfg: str) -> None:
    """Run the `.mlir` and `.test` files beside `lit_cfg`.

    `lit -D filecheck=FileCheck-22` chooses the program that `filecheck` and `FileCheck` stand for.
    """
    from lit.formats import ShTest  # pyright: ignore[reportMissingImports]

    folder = Path(lit_cfg).resolve().parent
    config.name = folder.name
    config.test_format = ShTest()
    config.suffixes = [".mlir", ".test"]
    config.test_source_root = str(folder)
    config.environment["PATH"] = search_path()
    if modules := os.environ.get("PYTHONPATH"):
        # Each test runs in a folder of its own, from which a relative entry would lead elsewhere.
        entries = map(os.path.abspath, modules.split(os.pathsep))
        config.environment["PYTHONPATH"] = os.pathsep.join(entries)

    chosen = lit_config.params.get("filecheck")
    candidates = [chosen] if chosen else ["filecheck", "FileCheck", "FileCheck-22"]
    if (filecheck := find_tool(*candidates)) is None:
        lit_config.fatal(f"found no {' or '.join(candidates)}")
    config.substitutions.append(("%python", _quoted(sys.executable)))
    config.substitutions.append(("%roundtrip", _ROUND_TRIP))
    config.substitutions.append((r"(?<!\S)(filecheck|FileCheck)(?!\S)", _quoted(filecheck)))
    for feature, names in TOOLS.items():
        if path := find_tool(*names):
            config.available_features.add(feature)
            config.substitutions.append((rf"%{feature}\b", _quoted(path)))
    if find_spec("pypto"):
        config.available_features.add("pypto")
    if runner := find_tool(*TOOLS["mlir-runner"]):
        found = (Path(runner).resolve().parents[1] / "lib").glob("libmlir_*runner_utils.so*")
        libraries = ",".join(sorted({_quoted(library.resolve()) for library in found}))
        config.substitutions.append(("%mlir-libs", f"--shared-libs={libraries}"))


def _quoted(path: Any) -> str:
    return shlex.quote(Path(path).as_posix())
