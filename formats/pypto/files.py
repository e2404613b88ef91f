"""The files that PyPTO writes for a compilation, and how they belong together."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ...dialects.ascend.sizes import Size
from ...numerics.errors import AscendError
from .expressions import has_old_numbering
from .fields import Fields, excerpt
from .records import DumpedOp
from .shelf import Shelf
from .twins import NOT_FINITE, Twins, may_have_lost_constants, twin_files

LOST = "Unsupported type"
"""What the JSON has in the place of an attribute that is an expression or a list of constants."""

_VERSION = "2.0"
_NAME = re.compile(r"(Before|After)_(\d+)_([^_]+)_(.+)")
_PART = re.compile(r"(_ROOT|_LEAF_program_id_\d+_\d+)$")
_LEAF = re.compile(r"_LEAF_program_id_.*\.json$")
_CALLEE = re.compile(r'"calleehash":\s*"?(\d+)')
_PHASES = {"LoopUnroll": -1, "FunctionUnroll": -1, "DynAttrToStatic": 1}
"""The passes on the whole program, which run before or after those on each body."""


class Dump:
    """One JSON file. Others in its folder are opened only when it lacks something."""

    def __init__(self, text: str, name: str, shelf: Shelf | None = None) -> None:
        self.path, self.shelf = Path(name), shelf or Shelf()
        self.fields = Fields(self.shelf.json(text, name), name)
        if "functions" not in self.fields.values:
            raise AscendError("this is not a PyPTO dump: it has no 'functions'", name)
        if (version := self.fields.values.get("version", _VERSION)) != _VERSION:
            cause = f'it has the format version {excerpt(version)}, and only "{_VERSION}" is known'
            raise AscendError(cause, name)
        self.functions = list(self.fields.objects("functions"))
        if not self.functions:
            raise AscendError("'functions' is empty", name)
        self.old_numbering = has_old_numbering(text)
        self.drops_markers = False
        """Whether to leave out the ops that compute nothing, such as flags and barriers."""

    @staticmethod
    def at(path: Path, shelf: Shelf) -> Dump:
        """Return the dump in the file `path`."""
        return Dump(shelf.text(path), str(path), shelf)

    def only_function(self) -> Fields:
        """Return the function of a dump that must hold exactly one."""
        if len(self.functions) != 1:
            raise AscendError("the dump of a root or a leaf must hold one function", str(self.path))
        return self.functions[0]

    def root(self) -> Dump:
        """Return the dump of this body's root, which is what runs once the body is partitioned."""
        return self._beside(f"{self.path.stem}_ROOT.json", "its root function")

    def leaf(self, function_hash: str) -> Dump:
        """Return the dump of the leaf with this hash, which must lie in the same folder."""
        name = self._leaves.get(function_hash, f"{self._stem}_LEAF_*_{function_hash}.json")
        return self._beside(name, "a leaf that it calls")

    @cached_property
    def _stem(self) -> str:
        return _PART.sub("", self.path.stem)

    @cached_property
    def _leaves(self) -> dict[str, str]:
        return _leaves_beside(self.path, self.shelf)

    @cached_property
    def assembles(self) -> dict[int, Fields]:
        """The ASSEMBLEs by their opmagic, as they were before a pass turned them into moves."""
        function = glob.escape(self._stem.split("_", 3)[-1])
        pattern = f"Pass_*_GenerateMoveOp/Before_*_GenerateMoveOp_{function}.json"
        return {
            op.get("opmagic", int): op
            for path in self.path.resolve().parent.parent.glob(pattern)
            for each in Dump.at(path, self.shelf).functions
            for op in each.objects("operations")
            if op.get("opcode", str) == "ASSEMBLE"
        }

    def _beside(self, name: str, what: str) -> Dump:
        if not os.path.isfile(path := self.path.parent / name):
            raise AscendError(f"{what} must lie beside it, in '{name}'", str(self.path))
        beside = Dump.at(path, self.shelf)
        beside.drops_markers = self.drops_markers
        return beside

    def complete(self, node: DumpedOp, function: str, parameter: Callable[[int], Size]) -> None:
        """Give `node` the attributes that only the `.tifwkgr` twin of the file has kept."""
        attributes = node.attributes
        scalar = attributes.get("SCALAR")
        if isinstance(scalar, dict) and scalar.get("value") is None:  # JSON has no inf or NaN.
            text = self._twins.attribute(function, int(node.name[1:]), "SCALAR")
            text = text or self._twins.not_finite_on(node.opcode, node.line)
            attributes["SCALAR"] = float(text) if text in NOT_FINITE else LOST
        if attributes.get("DYN_SCALAR") == LOST:
            text = self._twins.attribute(function, int(node.name[1:]), "DYN_SCALAR")
            if found := re.fullmatch(r"(-?\d{1,18})|RUNTIME_COA_GET_PARAM\((\d{1,9})\)", text):
                attributes["DYN_SCALAR"] = int(found[1]) if found[1] else parameter(int(found[2]))

    @cached_property
    def _twins(self) -> Twins:
        return Twins(twin_files(self.path, is_program=len(self.functions) > 1), self.shelf)


def _leaves_beside(dump: Path, shelf: Shelf) -> dict[str, str]:
    """Return the file names of the leaves of a dump's pass, by hash.

    A leaf that bodies share is dumped once, under the name of the first.
    """
    stem = _PART.sub("", dump.stem)
    step = "_".join(stem.split("_")[:3]) + "_"
    names = [x for x in shelf.names_in(dump.parent) if x.startswith(step) and _LEAF.search(x)]
    own_last = sorted(names, key=lambda name: name.startswith(f"{stem}_"))
    return {name.removesuffix(".json").rpartition("_")[2]: name for name in own_last}


def content_of(dump: Path, shelf: Shelf) -> tuple[bytes, ...]:
    """Return a key for the bytes of a dump, and of its root, its leaves and their text twins."""

    def digests() -> tuple[bytes, ...]:
        files = [dump]
        if (root := dump.with_name(f"{dump.stem}_ROOT.json")).is_file():
            files.append(root)
        if callees := dict.fromkeys(_CALLEE.findall(shelf.text(files[-1]))):
            leaves = _leaves_beside(dump, shelf)
            files += [dump.with_name(leaves[each]) for each in callees if each in leaves]
        lacking = [each for each in files if may_have_lost_constants(shelf.text(each))]
        files += [twin for each in lacking for twin in twin_files(each, is_program=False)]
        return tuple(map(shelf.digest, files))

    return shelf.kept(("content", dump), digests)


class PassDump(NamedTuple):
    """What the name of a file such as `After_001_AutoCast_FUNCTION.json` tells."""

    path: Path
    is_after: bool
    number: int
    name: str
    """That of the pass."""
    function: str

    @staticmethod
    def at(path: Path) -> PassDump | None:
        """Return what the name of `path` tells, or `None` if it is not that of a pass's dump."""
        if not (found := _NAME.fullmatch(path.stem)):
            return None
        side, number, name, function = found.groups()
        return PassDump(path, side == "After", int(number), name, function)

    @property
    def order(self) -> tuple[int, int]:
        """The key that sorts passes as they ran. Those on the whole program count from 0 again."""
        return _PHASES.get(self.name, 0), self.number


def pass_dumps(folder: Path) -> list[PassDump]:
    """Return the dumps under `folder` in the order of their passes, without the program's entry."""
    found = filter(None, map(PassDump.at, folder.rglob("*.json")))
    return sorted((x for x in found if x.function != "PROGRAM_ENTRY"), key=lambda x: x.order)


def _after_dumps(folder: Path) -> list[PassDump]:
    """Return the `After_` dumps of each body in the passes' order, without roots and leaves."""
    found = (x for x in pass_dumps(folder) if x.is_after and not _PART.search(x.path.stem))
    # A body's name ends in a number, which grows in the order in which the bodies were made.
    return sorted(found, key=lambda x: (x.function.rpartition("_")[2].zfill(9), x.function))


def last_dumps(folder: Path) -> list[Path]:
    """Return each body's dump after the last pass that has one."""
    return list({each.function: each.path for each in _after_dumps(folder)}.values())


class DumpStep(NamedTuple):
    """The dumps of one function from before and after the pass `name`."""

    name: str
    function: str
    before: Path
    after: Path


def dump_steps(folder: str | os.PathLike[str]) -> list[DumpStep]:
    """Return what each pass did to each function under `folder`, in the order in which they ran.

    `load` takes both files of a step, and finds the root and the leaves beside them. Without a
    `Before_` file, a step starts from the last `After_` file.
    """
    steps: list[DumpStep] = []
    latest: dict[str, Path] = {}
    for after, _, _, name, function in _after_dumps(Path(folder)):
        own = after.with_name(f"Before{after.name.removeprefix('After')}")
        if before := own if own.is_file() else latest.get(function):
            steps.append(DumpStep(name, function, before, after))
        latest[function] = after
    if not steps:
        cause = "it holds no Before_*.json and After_*.json of a PyPTO pass"
        raise AscendError(cause, os.fspath(folder))
    return steps
