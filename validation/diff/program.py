"""What a whole PyPTO program tells about its bodies, and whether it is sound to begin with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...dialects.ascend.sizes import Bindings
from ...dialects.symbols import ARG_PREFIX
from ...formats.pypto.files import Dump
from ...formats.pypto.folders import FIRST_STAGE
from ...formats.pypto.outline import control_of, dynamic_extents
from ...numerics.errors import AscendError
from ...transforms.machine.iterations import State
from ..runs import Sweep
from .demands import Demands, demands_of
from .dumps import Dumps
from .first_graph import fault_in
from .graphs import Origin, Pair
from .repairs import Repair, Scenario
from .scenarios import scenarios
from .settings import Given
from .states import States
from .unknowns import Unknowns

_SCENARIOS_RUN_WHOLE = 3


@dataclass
class Program:
    states: dict[str, States] = field(default_factory=dict[str, States])
    """By the name of a body."""
    fault: str | None = None
    """What is wrong with it before any pass."""


def examine(dumps: Dumps, path: Path, bodies: Mapping[str, Path], given: Given) -> Program:
    """Find the states that a program's bodies reach, and any fault of the program itself.

    `bodies` has the first dump of each. A program whose loops cannot be read is an error.
    """
    try:
        control = control_of(Dump.at(path, dumps.shelf))
    except AscendError as error:
        advice = "to check the passes without it, move it out of the folder"
        raise AscendError(f"{error.cause}; {advice}", error.place or str(path)) from None
    if not (control and (demands := _demands(dumps, bodies))):
        return Program()
    unknowns, states = Unknowns(control, demands), dict[str, States]()
    measured = [name.removeprefix(ARG_PREFIX) for name in unknowns.symbols.ranks]
    inputs = (x.removeprefix(ARG_PREFIX) for each in demands.values() for x in each.input_shapes)
    bound = {name: x for name, x in given.bindings.items() if name not in unknowns.iterators}
    arguments = {**given.arguments({*measured, *inputs}, measured), **bound}
    _check_ranks(arguments, unknowns)

    def add_states(found: Sequence[Scenario], origin: Origin) -> None:
        """Give the bodies their states in these scenarios.

        For the bodies that have none yet. Those of the smallest scenario come last, to lead.
        """
        visits: dict[str, list[State]] = {}
        for body, state in (each for scenario in reversed(found) for each in scenario.visits):
            visits.setdefault(body, []).append(state)
        for body in (demands.keys() - states.keys()) & visits.keys():
            states[body] = States.of(visits[body], demands[body], origin, unknowns)

    sound, faulty = scenarios(unknowns, arguments, given.seed)
    add_states(sound, Origin.REACHED)
    bindings = [each.bindings for each in ([faulty] if faulty else sound[:_SCENARIOS_RUN_WHOLE])]
    whole = States(bindings, 0, Origin.REACHED, unknowns.symbols.tables)
    if arguments and len(states) < len(demands):
        add_states(sound := scenarios(unknowns, {}, given.seed)[0], Origin.REACHED)
    for body in sorted(demands.keys() - states.keys()) if sound else ():
        add_states([Repair(unknowns, {}, forced=body).of(sound[-1].values)], Origin.UNREACHED)
    try:
        graph = dumps.whole_program(path, FIRST_STAGE)
    except AscendError:  # The dumps of its first pass are not all there, or do not tell enough.
        return Program(states)
    pair = Pair.of(graph, graph)
    return Program(states, fault_in(pair, whole.settings(pair, replace(given, loop=Sweep()))))


def _demands(dumps: Dumps, bodies: Mapping[str, Path]) -> dict[str, Demands]:
    demands: dict[str, Demands] = {}
    for name, path in bodies.items():
        with suppress(AscendError):  # The body's steps will say what is wrong with it.
            shapes = dynamic_extents(Dump.at(path, dumps.shelf))
            demands[name] = demands_of(dumps.graph(path), shapes)
    return demands


def _check_ranks(arguments: Bindings, unknowns: Unknowns) -> None:
    for name, rank in unknowns.symbols.ranks.items():
        if name in arguments and np.ndim(arguments[name]) < rank:
            given = f"'{name.removeprefix(ARG_PREFIX)}' has rank {np.ndim(arguments[name])}"
            raise AscendError(f"{given}, but the kernel's sizes need one of {rank} or more")
