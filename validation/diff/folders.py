"""The steps in a folder of PyPTO's or autofuse's dumps."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

from ...formats import load
from ...formats.pypto import DumpStep, dump_steps
from ...formats.pypto.files import PassDump, last_dumps
from ...formats.pypto.folders import PROGRAM
from ...transforms.base import Contract
from .dumps import Dumps, MachineChange
from .graphs import Graph
from .licence import Licence
from .program import Program, examine
from .settings import Given
from .steps import Step

_PYPTO_CONTRACTS = {"AutoCast": Contract.EXCESS_PRECISION, "ExpandFunction": Contract.REASSOCIATES}
_PYPTO_NUMBERS = {"AutoCast": 1, "ExpandFunction": 4}
_FIRST_DUMP = "the first dump is at fault, by this pass or an earlier one: "
_LAST_DUMP = "it has a fault that no dump of a pass has: "
_AUTOFUSE_FILE = re.compile(r"ascgraph_(\d+)_(.+)_([A-Za-z][A-Za-z0-9]*)_\d+\.txt", re.IGNORECASE)
_EARLY_STAGE = re.compile("BeforeOptimize|PreProcess|DtypeConsistency|GraphPass")
"""Up to these stages autofuse may drop roundings. After them it may reorder sums."""


def compilations_in(folder: Path) -> list[Path]:
    """The folder of each of PyPTO's: an `output_<time>`, or any that has a program."""

    def around(home: Path) -> Path:
        inside = (each for each in (home, *home.parents) if each.is_relative_to(folder))
        runs = (x for x in inside if x.name.startswith("output_") or (x / PROGRAM).is_file())
        return next(runs, folder)

    return sorted(set(map(around, {path.parent for path in folder.rglob("After_*.json")})))


def program_around(dumps: Dumps, folder: Path, given: Given) -> Program:
    """The program in a compilation's folder, or beside the folder of one of its passes."""
    run = folder.resolve().parent if folder.resolve().name.startswith("Pass_") else folder
    if not ((path := run / PROGRAM).is_file() and any(run.rglob("After_*.json"))):
        return Program()
    first_dumps = {each.function: each.before for each in reversed(dump_steps(run))}
    return examine(dumps, path, first_dumps, given)


def pypto_steps(dumps: Dumps, run: Path, program: Program) -> Iterator[Step]:
    """Each body's first dump and the final program also get a step, for their machine form."""

    def step(of: DumpStep, machine: Callable[[], MachineChange]) -> Step:
        graphs = partial(dumps.graph, of.before), partial(dumps.graph, of.after)
        plain = Step(of.name, Licence(), *graphs, of.function, machine=machine)
        return replace(plain, weight=of.after.stat().st_size, begin=dumps.shelf.turn)

    for function, group in itertools.groupby(dump_steps(run), lambda each: each.function):
        passes = list(group)
        first, last = _named(passes[0].before), passes[-1].after
        name = first.name if first.is_after else f"before {first.name}"
        start = partial(dumps.machine_change, [], first.path, last)
        lone = step(DumpStep(name, function, first.path, first.path), start)
        yield replace(lone, lone_dump=_FIRST_DUMP)
        for each in passes:
            yield replace(
                step(each, partial(dumps.machine_change, [each.before], each.after, last)),
                licence=_licence(_named(each.before), _named(each.after)),
                is_unchanged=partial(dumps.are_same, each.before, each.after),
                states=program.states.get(function),
            )
    if (path := run / PROGRAM).is_file():
        end = partial(dumps.machine_change, last_dumps(run), path)
        yield replace(step(DumpStep(PROGRAM, "the program", path, path), end), lone_dump=_LAST_DUMP)


def _named(path: Path) -> PassDump:
    named = PassDump.at(path)
    assert named is not None
    return named


def _licence(before: PassDump, after: PassDump) -> Licence:
    """A step that starts from an earlier pass's dump also stands for the passes between."""
    between = (
        x for x, number in _PYPTO_NUMBERS.items() if before.order < (0, number) < after.order
    )
    names = {after.name, *(between if before.is_after else ())} & _PYPTO_CONTRACTS.keys()
    return Licence.of(*map(_PYPTO_CONTRACTS.__getitem__, names), is_auto_cast="AutoCast" in names)


def autofuse_steps(folder: Path, arch: str | None) -> Iterator[Step]:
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
