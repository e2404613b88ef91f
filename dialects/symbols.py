"""The names that a graph's sizes use, and so that a run must bind."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, is_dataclass
from typing import Any

from xdsl.ir import Operation

from .ascend.signatures import INPUT_SHAPES_KEY, SIZES_KEY, Signature
from .ascend.sizes import LOOKUPS, Expr, Size, symbols_in

ARG_PREFIX = "ARG_"
"""A size names a PyPTO kernel's argument `x` as `ARG_x`."""


@dataclass
class Symbols:
    """The names in the sizes of some ops, grouped by what a run must bind them to."""

    plain: set[str] = field(default_factory=set[str])
    """The names that stand for an integer."""
    measured: set[str] = field(default_factory=set[str])
    """The names that the shape of an input gives. They need no binding, and are not `plain`."""
    iterators: set[str] = field(default_factory=set[str])
    """The `plain` names that occur in the offset of a view or an assemble."""
    ranks: dict[str, int] = field(default_factory=dict[str, int])
    """The rank of each tensor that a size looks into."""
    tables: set[str] = field(default_factory=set[str])
    """The tensors of which elements are read, and not only extents."""
    lost: dict[str, int] = field(default_factory=dict[str, int])
    """For each name in a `bound` clause, how many constants its binding must hold."""
    positions: set[str] = field(default_factory=set[str])
    """The names in the positions at which tables are read."""
    constants: dict[int, set[str]] = field(default_factory=dict[int, set[str]])
    """The integers in the expressions, in the order of first use, each with its operators."""
    _seen: set[Expr] = field(default_factory=set[Expr])

    @staticmethod
    def of(ops: Iterable[Any]) -> Symbols:
        """Collect the names in the properties, result types and signatures of `ops`."""
        found, seen = Symbols(), set[int]()
        for op in ops:
            for size in _expressions([*op.properties.values(), *op.result_types], seen):
                found._add(size)
            if op.dialect_name() == "tile":
                found._add_tile_op(op)
            elif SIZES_KEY in op.attributes or INPUT_SHAPES_KEY in op.attributes:
                found._add_signature(Signature.of(op))
        found.plain -= found.measured
        found.iterators &= found.plain
        return found

    @staticmethod
    def in_sizes(sizes: Iterable[Size]) -> Symbols:
        """Collect the names in `sizes`."""
        found = Symbols()
        for size in dict.fromkeys(size for size in sizes if isinstance(size, Expr)):
            found._add(size)
        return found

    @property
    def names(self) -> list[str]:
        """Every name that can be bound, in alphabetical order."""
        return sorted({*self.plain, *self.measured, *self.ranks, *self.lost})

    def _add_signature(self, signature: Signature) -> None:
        self.plain |= {
            *signature.sizes,
            *symbols_in(condition for condition, _ in signature.checks),
        }
        self.measured |= signature.measured

    def _add_tile_op(self, op: Any) -> None:
        if "at" in op.properties:
            self.iterators |= symbols_in(op.at)
        if "bound" in op.properties:
            self.lost[op.bound] = len(op.constant_names())

    def _add(self, size: Expr) -> None:
        if size in self._seen:
            return
        self._seen.add(size)
        arguments = size.args
        if size.op == "symbol":
            self.plain.add(size.name)
        elif size.op in LOOKUPS:
            table, *arguments = arguments
            name = table.name if isinstance(table, Expr) else ""
            rank = len(arguments)
            if size.op == "element":
                self.tables.add(name)
                self.positions |= symbols_in(arguments)
            elif isinstance(axis := arguments[0], int):
                rank = axis + 1
            self.ranks[name] = max(rank, self.ranks.get(name, 0))
        for argument in arguments:
            if isinstance(argument, Expr):
                self._add(argument)
            elif size.op not in LOOKUPS:
                self.constants.setdefault(argument, set()).add(size.op)


def names_in(root: Operation) -> list[str]:
    """Every name that can be bound for the ops within `root`."""
    return Symbols.of(root.walk()).names


def _expressions(pending: list[Any], seen: set[int]) -> Iterator[Expr]:
    """Yield the size expressions within attributes. `seen` has the ids of those searched."""
    while pending:
        item = pending.pop()
        if isinstance(item, Expr):
            yield item
        elif isinstance(item, tuple):
            pending += item
        elif is_dataclass(item) and id(item) not in seen:
            seen.add(id(item))
            pending += (getattr(item, name) for name in item.__dataclass_fields__)
