"""One step of a compilation, and the steps of a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects import new_context, verify
from ...transforms.base import AscendPass, Contract
from .dumps import MachineChange
from .graphs import Graph
from .licence import Licence
from .states import States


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


def applied(rewrite: ModulePass, module: ModuleOp) -> ModuleOp:
    """A copy of `module` after the pass."""
    rewrite.apply(new_context(), result := module.clone())
    return result


def pipeline_steps(
    module: ModuleOp, passes: Sequence[ModulePass], function: str | None = None
) -> Iterator[Step]:
    """One step for each pass, and for each pass of a named pipeline. `module` is not changed."""
    before = graph_of(module, function)
    before()
    for rewrite in flattened(passes):
        module = applied(rewrite, module)
        after = graph_of(module, function)
        yield pass_step(rewrite, before, after)
        before = after


def pass_step(rewrite: ModulePass, before: Callable[[], Graph], after: Callable[[], Graph]) -> Step:
    """The step that one pass takes, under its own contract. One that declares none is exact."""
    contract = rewrite.contract if isinstance(rewrite, AscendPass) else Contract.EXACT
    licence = Licence.of(contract, is_auto_cast=rewrite.name == "tile-auto-cast", chains=True)
    if isinstance(rewrite, AscendPass):
        licence = replace(licence, keeps_unwritten=rewrite.KEEPS_UNWRITTEN)
    return Step(rewrite.name, licence, before, after, rewrite=rewrite)


def flattened(passes: Sequence[ModulePass]) -> list[ModulePass]:
    """`passes`, with each named pipeline taken apart into its steps."""
    steps: list[ModulePass] = []
    for each in passes:
        inner = getattr(each, "passes", None)
        steps += flattened(inner()) if inner else [each]
    return steps


def graph_of(module: ModuleOp, function: str | None = None) -> Callable[[], Graph]:
    """A function that gives the graph in `module`, or raises `OpError` if that is ill-formed."""

    @cache
    def graph() -> Graph:
        verify(module)
        return Graph(module, function)

    return graph
