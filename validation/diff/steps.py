"""The steps to check: those of a pipeline, of two files, or of a folder of dumps."""

from __future__ import annotations

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import new_context, verify
from ...formats import extension_of, load
from ...formats.pypto import dump_steps
from ...formats.pypto.files import PassDump, last_dumps
from ...formats.pypto.folders import PROGRAM
from ...numerics.errors import AscendError
from ...transforms.base import AscendPass, Contract
from .contracts import Licence
from .graphs import Graph
from .machine import MachineChange, machine_changes

_PYPTO_CONTRACTS = {"AutoCast": Contract.EXCESS_PRECISION, "ExpandFunction": Contract.REASSOCIATES}
_PYPTO_NUMBERS = {"AutoCast": 1, "ExpandFunction": 4}
_FIRST_DUMP = "the first dump is at fault, by this pass or an earlier one: "
_LAST_DUMP = "it has a fault that no dump of a pass has: "
_AUTOFUSE_FILE = re.compile(r"ascgraph_(\d+)_(.+)_([A-Za-z][A-Za-z0-9]*)_\d+\.txt", re.IGNORECASE)
_EARLY_STAGE = re.compile("BeforeOptimize|PreProcess|DtypeConsistency|GraphPass")
"""Up to these stages autofuse may drop roundings. After them it may reorder sums."""


@dataclass(frozen=True)
class Step:
    name: str
    licence: Licence
    before: Callable[[], Graph]
    after: Callable[[], Graph]
    function: str | None = None
    rewrite: ModulePass | None = None
    """The pass, if it can be applied again to a smaller graph."""
    is_unchanged: Callable[[], bool] = lambda: False
    """Whether that is plain without reading the graphs."""
    machine: Callable[[], MachineChange] | None = None
    lone_dump: str = ""
    """Set if it looks at one dump and at no values, and so is reported only for a fault."""


def applied(rewrite: ModulePass, module: ModuleOp) -> ModuleOp:
    rewrite.apply(new_context(), result := module.clone())
    return result


def pipeline_steps(
    module: ModuleOp, passes: Sequence[ModulePass], function: str | None = None
) -> Iterator[Step]:
    """One step for each pass, and for each pass of a named pipeline. `module` is not changed."""
    before = _graph_of(module, function)
    before()
    for rewrite in flattened(passes):
        contract = rewrite.contract if isinstance(rewrite, AscendPass) else Contract.EXACT
        licence = Licence.of(contract, is_auto_cast=rewrite.name == "tile-auto-cast")
        module = applied(rewrite, module)
        after = _graph_of(module, function)
        yield Step(rewrite.name, licence, before, after, rewrite=rewrite)
        before = after


def flattened(passes: Sequence[ModulePass]) -> list[ModulePass]:
    steps: list[ModulePass] = []
    for each in passes:
        inner = getattr(each, "passes", None)
        steps += flattened(inner()) if inner else [each]
    return steps


def _graph_of(module: ModuleOp, function: str | None) -> Callable[[], Graph]:
    @cache
    def graph() -> Graph:
        verify(module)
        return Graph(module, function)

    return graph


def file_step(
    paths: Sequence[str], contracts: Sequence[Contract], arch: str | None, function: str | None
) -> Step:
    before, after = (Graph(load(path, arch=arch), function) for path in paths)
    are_dumps = all(extension_of(path) == "json" for path in paths)
    licence = Licence.of(*contracts, is_auto_cast=are_dumps, chains=not are_dumps)
    return Step(os.path.basename(paths[1]), licence, lambda: before, lambda: after)


def folder_steps(folder: str, arch: str | None, function: str | None) -> list[Step]:
    """Those of every PyPTO or autofuse compilation under `folder`, in the order of running."""
    pypto = (x for x in _pypto_steps(Path(folder), arch) if not x.lone_dump or _is_at_fault(x))
    steps = [*pypto, *_autofuse_steps(Path(folder), arch)]
    if not steps:
        cause = "it holds neither PyPTO's Before_*.json and After_*.json, nor two ascgraph_*.txt"
        raise AscendError(cause, folder)
    if not (chosen := [each for each in steps if (function or "") in (each.function or "")]):
        known = ", ".join(dict.fromkeys(str(each.function) for each in steps))
        raise AscendError(f"no function's name has '{function}' in it; there are {known}", folder)
    return chosen


def _pypto_steps(folder: Path, arch: str | None) -> Iterator[Step]:
    @lru_cache(2)
    def read(path: Path) -> Graph:
        return Graph(load(path, arch=arch))

    def read_like(path: Path, earlier: Path | None) -> Graph:
        """Most steps start from the very bytes with which the last one ended."""
        return read(earlier if earlier and _have_same_bytes(path, earlier) else path)

    change = machine_changes(arch)
    homes = {path.parent for path in folder.rglob("After_*.json")}
    for run in sorted({folder if home == folder else _run_of(home, folder) for home in homes}):
        earlier, function = None, None
        for each in dump_steps(run):
            before, after = PassDump.at(each.before), PassDump.at(each.after)
            assert before and after
            if each.function != function:
                function, first = each.function, partial(read, each.before)
                start = partial(change, [], each.before)
                name = before.name if before.is_after else f"before {before.name}"
                yield Step(
                    name, Licence(), first, first, function, machine=start, lone_dump=_FIRST_DUMP
                )
            yield Step(
                each.name,
                _licence(before, after),
                partial(read_like, each.before, earlier),
                partial(read, each.after),
                each.function,
                is_unchanged=partial(_have_same_bytes, each.before, each.after),
                machine=partial(change, [each.before], each.after),
            )
            if not _have_same_bytes(each.after, earlier or each.before):
                earlier = each.after
        if (program := run / PROGRAM).is_file():
            final, end = partial(read, program), partial(change, last_dumps(run), program)
            yield Step(
                PROGRAM, Licence(), final, final, "the program", machine=end, lone_dump=_LAST_DUMP
            )


def _is_at_fault(step: Step) -> bool:
    try:
        return bool(step.machine and step.machine().brought)
    except AscendError:  # The steps that read the same dumps say so.
        return False


def _licence(before: PassDump, after: PassDump) -> Licence:
    """A step that starts from an earlier pass's dump also stands for the passes between."""
    between = (
        x for x, number in _PYPTO_NUMBERS.items() if before.order < (0, number) < after.order
    )
    names = {after.name, *(between if before.is_after else ())} & _PYPTO_CONTRACTS.keys()
    return Licence.of(*map(_PYPTO_CONTRACTS.__getitem__, names), is_auto_cast="AutoCast" in names)


def _run_of(home: Path, folder: Path) -> Path:
    """The folder of one compilation: PyPTO's `output_<time>`, if there is one above `home`."""
    inside = (each for each in home.parents if each.is_relative_to(folder))
    return next((each for each in inside if each.name.startswith("output_")), folder)


def _have_same_bytes(one: Path, other: Path) -> bool:
    return _digest(one) == _digest(other)


def _digest(path: Path) -> bytes:
    """Of a dump, with its text twin and all roots and leaves that may belong to it."""
    step = glob.escape("_".join(path.stem.split("_")[:3]))
    parts = [*path.parent.glob(f"{step}_*_LEAF_*"), *path.parent.glob(f"{glob.escape(path.stem)}*")]
    digest = hashlib.sha256()
    for each in sorted(set(parts)):
        digest.update(each.read_bytes())
    return digest.digest()


def _autofuse_steps(folder: Path, arch: str | None) -> Iterator[Step]:
    @lru_cache(2)
    def read(path: Path) -> Graph:
        return Graph(load(path, arch=arch))

    dumps = [
        (path.parent, int(named[1]), named[2], named[3], path)
        for path in folder.rglob("ascgraph_*")
        if (named := _AUTOFUSE_FILE.fullmatch(path.name)) and "_Subgraph_" not in path.name
    ]
    latest: dict[tuple[Path, str], tuple[str, Path]] = {}
    for home, _, graph, stage, path in sorted(dumps):
        # A scheduled alternative is named after the graph that it comes from, with a suffix.
        prefixes = ((home, graph[:end]) for end in range(len(graph), 0, -1))
        if origin := next((latest[each] for each in prefixes if each in latest), None):
            contracts = [Contract.EXCESS_PRECISION] * bool(_EARLY_STAGE.search(origin[0]))
            contracts += [Contract.REASSOCIATES] * (not _EARLY_STAGE.search(stage))
            licence = Licence.of(*contracts)
            yield Step(stage, licence, partial(read, origin[1]), partial(read, path), graph)
        latest[home, graph] = stage, path
