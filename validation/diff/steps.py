"""One step of a compilation, and the steps of a pipeline."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
