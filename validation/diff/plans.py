"""What to check for a graph and a pipeline, for two graphs, or for a folder of dumps."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...formats import extension_of, load, loads
from ...formats.files import read_stream
from ...formats.pypto.files import PassDump
from ...numerics.errors import AscendError
from ...transforms.base import Contract
from .dumps import Dumps
from .first_graph import fault_in
from .folders import autofuse_steps, compilations_in, program_around, pypto_steps
from .graphs import Graph, Pair
from .licence import Licence
from .settings import Given, Settings
from .steps import Step, pipeline_steps


@dataclass
class Plan:
    steps: list[Step]
    faults: list[str]
    """What is wrong with the first graph, before any step."""


def _read(path: str, arch: str | None) -> ModuleOp:
    if path == "-":
        return loads(read_stream(sys.stdin.buffer, "stdin"), name="stdin", arch=arch)
    return load(path, arch=arch)


def pipeline_plan(
    path: str, passes: Sequence[ModulePass], arch: str | None, function: str | None, given: Given
) -> Plan:
    module = _read(path, arch)
    steps = list(pipeline_steps(module, passes, function))
    return _from_file(path, Graph(module, function), steps, arch, given)


def file_plan(
    paths: Sequence[str],
    contracts: Sequence[Contract],
    arch: str | None,
    functions: Sequence[str | None],
    given: Given,
) -> Plan:
    before = Graph(_read(paths[0], arch), functions[0])
    after = Graph(_read(paths[1], arch), functions[-1])
    are_dumps = all(extension_of(path) == "json" for path in paths)
    licence = Licence.of(*contracts, is_auto_cast=are_dumps, chains=not are_dumps)
    step = Step(os.path.basename(paths[1]), licence, lambda: before, lambda: after)
    return _from_file(paths[0], before, [step], arch, given)


def _from_file(path: str, first: Graph, steps: list[Step], arch: str | None, given: Given) -> Plan:
    """A body's dump gets its states from its program. Its outputs may be scratch with padding."""
    if extension_of(path) != "json":
        pair = Pair.of(first, first)
        return Plan(steps, list(filter(None, [fault_in(pair, Settings(pair, given))])))
    if named := PassDump.at(Path(path)):
        states = program_around(Dumps(arch), named.path.parent, given).states.get(named.function)
        steps = [replace(each, states=states) for each in steps]
    return Plan(steps, [])


def folder_plan(folder: str, arch: str | None, function: str | None, given: Given) -> Plan:
    """The steps of every PyPTO or autofuse compilation under `folder`, in the order of running."""
    dumps, steps, faults = Dumps(arch), list[Step](), list[str]()
    for run in compilations_in(Path(folder)):
        program = program_around(dumps, run, given)
        dumps.shelf.reserve()
        steps += pypto_steps(dumps, run, program)
        faults += filter(None, [program.fault])
    steps += autofuse_steps(Path(folder), arch)
    if not steps:
        cause = "it holds neither PyPTO's Before_*.json and After_*.json, nor two ascgraph_*.txt"
        raise AscendError(cause, folder)
    if not (chosen := [each for each in steps if (function or "") in (each.function or "")]):
        known = ", ".join(dict.fromkeys(str(x.function) for x in steps if not x.lone_dump))
        raise AscendError(f"no function's name has '{function}' in it; there are {known}", folder)
    return Plan(chosen, faults)
