"""What a whole PyPTO program tells about its bodies, and whether it is sound to begin with."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...dialects.symbols import ARG_PREFIX
from ...formats.pypto.files import Dump
from ...formats.pypto.folders import FIRST_STAGE
from ...formats.pypto.outline import control_of, dynamic_extents
from ...numerics.errors import AscendError
from ...transforms.machine.iterations import State
from .demands import Demands, demands_of
from .dumps import Dumps
from .first_graph import fault_in
from .graphs import Origin, Pair
from .scenarios import Scenario, Scenarios, Visit
from .settings import Given
from .states import States

_SCENARIOS_RUN_WHOLE = 3


@dataclass
class Program:
    states: dict[str, States] = field(default_factory=dict[str, States])
    """By the name of a body."""
    fault: str | None = None
    """What is wrong with it before any pass."""


def examine(dumps: Dumps, path: Path, bodies: Mapping[str, Path], given: Given) -> Program:
    """`bodies` has the first dump of each. A program that cannot be read tells nothing."""
    try:
        control = control_of(Dump.at(path, dumps.shelf))
    except AscendError:
        return Program()
    if not (control and (demands := _demands(dumps, bodies))):
        return Program()
    maker = Scenarios(control, demands)
    measured = [name.removeprefix(ARG_PREFIX) for name in maker.symbols.ranks]
    inputs = (x.removeprefix(ARG_PREFIX) for each in demands.values() for x in each.input_shapes)
    arguments = given.arguments({*measured, *inputs}, measured)
    scenarios, faulty = maker.split(maker.generated(arguments, given.seed))
    states: dict[str, States] = {}

    def add_states(visits: Iterable[Visit], origin: Origin) -> None:
        """For the bodies that have none yet."""
        found: dict[str, list[State]] = {}
        for body, state in visits:
            found.setdefault(body, []).append(state)
        for body in (demands.keys() - states.keys()) & found.keys():
            states[body] = States.of(found[body], demands[body], origin, maker.symbols.tables)

    add_states(_visits(scenarios), Origin.REACHED)
    if arguments and len(states) < len(demands):
        add_states(_visits(maker.split(maker.generated({}, given.seed))[0]), Origin.REACHED)
    for body in sorted(demands.keys() - states.keys()) if scenarios else ():
        add_states(maker.forced(scenarios[-1], body).visits, Origin.UNREACHED)
    bindings = [
        each.bindings for each in ([faulty] if faulty else scenarios[:_SCENARIOS_RUN_WHOLE])
    ]
    whole = States(bindings, len(bindings), Origin.REACHED, maker.symbols.tables)
    try:
        graph = dumps.whole_program(path, FIRST_STAGE)
    except AscendError:  # The dumps of its first pass are not all there, or do not tell enough.
        return Program(states)
    pair = Pair.of(graph, graph)
    return Program(states, fault_in(pair, whole.settings(pair, given)))


def _demands(dumps: Dumps, bodies: Mapping[str, Path]) -> dict[str, Demands]:
    demands: dict[str, Demands] = {}
    for name, path in bodies.items():
        with suppress(AscendError):  # The body's steps will say what is wrong with it.
            shapes = dynamic_extents(Dump.at(path, dumps.shelf))
            demands[name] = demands_of(dumps.graph(path), shapes)
    return demands


def _visits(scenarios: Sequence[Scenario]) -> Iterable[Visit]:
    """The smallest scenario comes last, so that its states are taken first."""
    return (each for scenario in reversed(scenarios) for each in scenario.visits)
