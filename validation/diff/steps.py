"""The steps to check: those of a pipeline, of two files, or of a folder of dumps."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import new_context, verify
from ...formats import extension_of, load
from ...formats.pypto import DumpStep, dump_steps
from ...formats.pypto.files import PassDump, last_dumps
from ...formats.pypto.folders import PROGRAM
from ...numerics.errors import AscendError
from ...transforms.base import AscendPass, Contract
from .dumps import Dumps, MachineChange
from .first_graph import fault_in
from .graphs import Graph, Pair
from .licence import Licence
from .program import Program, examine
from .settings import Given, Settings
from .states import States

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
    states: States | None = None
    weight: int = 0
    """The size of its dump, by which the steps are shared out."""
    begin: Callable[[], None] = lambda: None
    """Called before any of the others, to let go of what earlier steps have read."""


@dataclass
class Plan:
    steps: Iterable[Step]
    faults: list[str] = field(default_factory=list[str])
    """What is wrong with the first graph, before any step."""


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
        licence = Licence.of(contract, is_auto_cast=rewrite.name == "tile-auto-cast", chains=True)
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


def faults_of(graph: Graph, given: Given) -> list[str]:
    """Those of a graph that stands alone."""
    pair = Pair.of(graph, graph)
    return list(filter(None, [fault_in(pair, Settings(pair, given))]))


def pipeline_plan(
    module: ModuleOp, passes: Sequence[ModulePass], function: str | None, given: Given, path: str
) -> Plan:
    is_body = extension_of(path) == "json"  # Its outputs may be scratch, with padding in it.
    faults = [] if is_body else faults_of(Graph(module, function), given)
    return Plan(pipeline_steps(module, passes, function), faults)


def file_plan(
    paths: Sequence[str],
    contracts: Sequence[Contract],
    arch: str | None,
    functions: Sequence[str | None],
    given: Given,
) -> Plan:
    """Two dumps of a body get their states from the program that they belong to, if it is there."""
    before, after = (
        Graph(load(x, arch=arch), name) for x, name in zip(paths, functions, strict=True)
    )
    are_dumps = all(extension_of(path) == "json" for path in paths)
    licence = Licence.of(*contracts, is_auto_cast=are_dumps, chains=not are_dumps)
    step = Step(os.path.basename(paths[1]), licence, lambda: before, lambda: after)
    if not are_dumps:
        return Plan([step], faults_of(before, given))
    first = PassDump.at(Path(paths[0]).resolve())
    if first is None or not (run := first.path.parent.parent).joinpath(PROGRAM).is_file():
        return Plan([step])
    program = _program(Dumps(arch), run, dump_steps(run), given)
    return Plan([replace(step, states=program.states.get(first.function))])


def folder_plan(folder: str, arch: str | None, function: str | None, given: Given) -> Plan:
    """The steps of every PyPTO or autofuse compilation under `folder`, in the order of running."""
    top, dumps, steps, faults = Path(folder), Dumps(arch), list[Step](), list[str]()
    homes = {path.parent for path in top.rglob("After_*.json")}
    for run in sorted({_run_of(home, top) for home in homes}):
        program = _program(dumps, run, passes := dump_steps(run), given)
        dumps.shelf.reserve()
        steps += _pypto_steps(dumps, run, passes, program)
        faults += filter(None, [program.fault])
    steps += _autofuse_steps(top, arch)
    if not steps:
        cause = "it holds neither PyPTO's Before_*.json and After_*.json, nor two ascgraph_*.txt"
        raise AscendError(cause, folder)
    if not (chosen := [each for each in steps if (function or "") in (each.function or "")]):
        known = ", ".join(dict.fromkeys(str(x.function) for x in steps if not x.lone_dump))
        raise AscendError(f"no function's name has '{function}' in it; there are {known}", folder)
    return Plan(chosen, faults)


def _program(dumps: Dumps, run: Path, passes: Sequence[DumpStep], given: Given) -> Program:
    if not (path := run / PROGRAM).is_file():
        return Program()
    return examine(dumps, path, {x.function: x.before for x in reversed(passes)}, given)


def _pypto_steps(
    dumps: Dumps, run: Path, passes: Sequence[DumpStep], program: Program
) -> Iterator[Step]:
    def step(name: str, function: str, before: Path, after: Path, **others: Any) -> Step:
        graphs = partial(dumps.graph, before), partial(dumps.graph, after)
        others = {"licence": Licence(), "weight": after.stat().st_size, **others}
        return Step(
            name,
            before=graphs[0],
            after=graphs[1],
            function=function,
            begin=dumps.shelf.turn,
            **others,
        )

    function, last = None, {each.function: each.after for each in passes}
    for each in passes:
        before, after = PassDump.at(each.before), PassDump.at(each.after)
        assert before and after
        if each.function != function:
            function, start = (
                each.function,
                partial(dumps.machine_change, [], each.before, last[each.function]),
            )
            name = before.name if before.is_after else f"before {before.name}"
            yield step(
                name, function, each.before, each.before, machine=start, lone_dump=_FIRST_DUMP
            )
        yield step(
            *each,
            licence=_licence(before, after),
            is_unchanged=partial(dumps.are_same, each.before, each.after),
            machine=partial(dumps.machine_change, [each.before], each.after, last[each.function]),
            states=program.states.get(each.function),
        )
    if (path := run / PROGRAM).is_file():
        end = partial(dumps.machine_change, last_dumps(run), path)
        yield step(PROGRAM, "the program", path, path, machine=end, lone_dump=_LAST_DUMP)


def _licence(before: PassDump, after: PassDump) -> Licence:
    """A step that starts from an earlier pass's dump also stands for the passes between."""
    between = (
        x for x, number in _PYPTO_NUMBERS.items() if before.order < (0, number) < after.order
    )
    names = {after.name, *(between if before.is_after else ())} & _PYPTO_CONTRACTS.keys()
    return Licence.of(*map(_PYPTO_CONTRACTS.__getitem__, names), is_auto_cast="AutoCast" in names)


def _run_of(home: Path, folder: Path) -> Path:
    """The folder of one compilation: PyPTO's `output_<time>`, or any that has a program."""
    inside = (each for each in (home, *home.parents) if each.is_relative_to(folder))
    runs = (x for x in inside if x.name.startswith("output_") or (x / PROGRAM).is_file())
    return next(runs, folder)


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
