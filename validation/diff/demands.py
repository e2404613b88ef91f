"""What a loop's body asks of the sizes around it, found by running it on symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from xdsl.ir import Operation

from ...dialects.ascend.sizes import Expr, Shape, Size, apply, at_most, symbol, variables_in
from ...dialects.ascend.types import static_shape
from ...dialects.symbols import ARG_PREFIX, Symbols
from ...dialects.tile.views import Reading
from ...interpreters.shape_backend import ShapeBackend, Shaped
from ...numerics.errors import AscendError
from .graphs import Graph


@dataclass
class Demands:
    """Its sizes name each of the kernel's tensors `ARG_x`."""

    shapes: dict[str, Shape] = field(default_factory=dict[str, Shape])
    """Those of the body's dynamic incasts and outcasts, by name."""
    conditions: dict[Size, None] = field(default_factory=dict[Size, None])
    """Unless all are 1, the body reaches outside a tensor, or reshapes one to another size."""
    wishes: dict[Size, Size] = field(default_factory=dict[Size, Size])
    """For a view, that it finds data, and what to ask for if it does not: that it finds all."""
    extents: dict[Size, None] = field(default_factory=dict[Size, None])
    """The valid extents of its tiles that vary. They tell a tail from a whole tile."""
    input_shapes: dict[str, Shape] = field(default_factory=dict[str, Shape])
    """Those of all its inputs, as `ARG_x`."""

    def sizes(self) -> list[Size]:
        return [*self.conditions, *self.wishes, *self.extents, *chain(*self.shapes.values())]


def demands_of(graph: Graph, shapes: Mapping[str, Shape]) -> Demands:
    """What a body demands of the sizes of its program.

    `shapes` are those that the dump states for its dynamic incasts and outcasts.
    """
    b, inputs = _OnSymbols(), dict[str, Shaped]()
    found = b.demands
    found.shapes = {name: b.sizes(shape) for name, shape in shapes.items()}
    for each in graph.kernel.inputs:
        declared = enumerate(each.shape or ())
        own = (apply("dim", symbol(each.name), axis) if n is None else n for axis, n in declared)
        shape = found.shapes.get(base_name(each.name)) or b.sizes(own)
        inputs[each.name], found.input_shapes[ARG_PREFIX + each.name] = (
            Shaped(shape, each.dtype),
            shape,
        )
    b.inputs = inputs
    with suppress(AscendError):  # The steps will say why. What is known so far still helps.
        graph.kernel.evaluator(b).run(graph.function, list(inputs.values()))
    found.conditions = dict.fromkeys([*lookups_inside(found.sizes()), *found.conditions])
    return found


def base_name(name: str) -> str:
    """The name of an input, without the suffix that tells it from a namesake."""
    return name.partition("@")[0]


def lookups_inside(sizes: list[Size]) -> Iterator[Size]:
    """The conditions under which every element that `sizes` look up is there."""
    seen: set[Size] = set()

    def conditions(size: Size) -> Iterator[Size]:
        if isinstance(size, Expr) and size not in seen:
            seen.add(size)
            yield from (x for each in size.args for x in conditions(each))
            for axis, index in enumerate(size.args[1:] if size.op == "element" else ()):
                yield from (at_most(0, index), at_most(index + 1, apply("dim", size.args[0], axis)))

    return (x for each in sizes for x in conditions(each) if x != 1)


class _OnSymbols(ShapeBackend):
    def __init__(self) -> None:
        super().__init__({})
        self.demands, self.inputs = Demands(), dict[str, Shaped]()

    def _unbound(self, symbol: Expr) -> Size:
        return symbol

    def _look_up(self, size: Expr, position: Shape) -> Size:
        name: str = size.args[0].name  # pyright: ignore[reportAttributeAccessIssue]
        if size.op == "dim" and name in self.inputs and isinstance(position[0], int):
            return self.inputs[name].shape[position[0]]
        return apply(size.op, symbol(ARG_PREFIX + name.removeprefix(ARG_PREFIX)), *position)

    def constants(self, name: str) -> list[int | float]:
        return [0.0, 0.0]

    def require(self, condition: Size, message: str, *sizes: Size | Shape) -> None:
        super().require(condition, message, *sizes)
        is_all = isinstance(condition, Expr) and condition.op == "min"
        parts: Any = condition.args if is_all else [condition]  # pyright: ignore
        self.demands.conditions |= dict.fromkeys(filter(_is_of_symbols, parts))

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        results = super().compute(op, operands)
        for value, x in zip(op.results, results, strict=True):
            pairs = zip(x.shape, static_shape(value), strict=True) if isinstance(x, Shaped) else ()
            extents = (extent for extent, room in pairs if room is not None)
            self.demands.extents |= dict.fromkeys(filter(_is_of_symbols, extents))
        if isinstance(op, Reading) and not op.transposes:
            self._wish_for_data(op, operands[0].shape)
        return results

    def _wish_for_data(self, view: Reading, held: Shape) -> None:
        offsets, extents = self.sizes(view.offsets), static_shape(view.result)
        for axis in (n for n, room in enumerate(static_shape(view.x)) if room is None):
            finds_all = at_most(offsets[axis] + (extents[axis] or 0), held[axis])
            if extents[axis] and _is_of_symbols(finds_all):
                # A block that a table picks is a whole page. Any other may be a tail.
                is_page = Symbols.in_sizes([offsets[axis]]).tables
                wish = finds_all if is_page else at_most(offsets[axis] + 1, held[axis])
                self.demands.wishes[wish] = finds_all


def _is_of_symbols(size: Size) -> bool:
    return isinstance(size, Expr) and not variables_in([size])
