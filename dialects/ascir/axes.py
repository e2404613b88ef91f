"""The axes of a graph: the original ones, and those that scheduling derives from them.

axes [z0 = s0, z1 = 83, z0T = tile_outer(z0), z0t = tile_inner(z0) size 4, m = merged(z0T, z1)]
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import SIZE_LENGTH
from ..ascend.attributes import parse_size
from ..ascend.sizes import Size, apply, product, symbol


class AxisKind(StrEnum):
    """How an axis arose, in the order of upstream's enum.

    A block split shares an axis among cores. A tile split cuts it to fit a core's buffer.
    """

    ORIGINAL = "original"
    BLOCK_OUTER = "block_outer"
    BLOCK_INNER = "block_inner"
    TILE_OUTER = "tile_outer"
    TILE_INNER = "tile_inner"
    MERGED = "merged"

    @property
    def is_outer(self) -> bool:
        """Whether the axis counts the blocks or the tiles of a split."""
        return self in (AxisKind.BLOCK_OUTER, AxisKind.TILE_OUTER)

    @property
    def is_inner(self) -> bool:
        """Whether the axis runs within one block or tile of a split."""
        return self in (AxisKind.BLOCK_INNER, AxisKind.TILE_INNER)


_OTHER_HALF = {
    AxisKind.BLOCK_OUTER: AxisKind.BLOCK_INNER,
    AxisKind.BLOCK_INNER: AxisKind.BLOCK_OUTER,
    AxisKind.TILE_OUTER: AxisKind.TILE_INNER,
    AxisKind.TILE_INNER: AxisKind.TILE_OUTER,
}
_DERIVED = tuple(kind.value for kind in AxisKind if kind is not AxisKind.ORIGINAL)
_FLAGS = ("oversize", "aligned_tail")


@dataclass(frozen=True)
class Axis:
    """One loop of a graph. Its id is its position in the graph's list.

    An axis with one parent that is no half of a split covers the parent's first `size` indices.
    """

    name: str
    size: Size
    kind: AxisKind = AxisKind.ORIGINAL
    parents: tuple[str, ...] = ()
    align: Size = 1
    """Like `oversize` and `aligned_tail`, a hint to upstream's tiling solver. We only keep it."""
    oversize: bool = False
    aligned_tail: bool = False


def axis_text(name: str) -> str:
    """Return an axis's name as it is printed, in quotes unless it is an identifier."""
    return str(symbol(name))


class AxisTable:
    """A graph's axes by name. Parents come first, and the halves of a split pair up in order."""

    def __init__(self, axes: Iterable[Axis] = ()) -> None:
        self.axes: list[Axis] = []
        self.ids: dict[str, int] = {}
        self._partners: dict[str, str] = {}
        self._unpaired: dict[tuple[AxisKind, tuple[str, ...]], str] = {}
        for axis in axes:
            self.add(axis)

    def add(self, axis: Axis) -> Axis:
        """Append `axis`, whose parents must be in the table already, and return it."""
        for parent in axis.parents:
            self[parent]  # This raises for an unknown parent.
        self.ids[axis.name] = len(self.axes)
        self.axes.append(axis)
        if axis.kind in _OTHER_HALF and len(axis.parents) == 1:
            if other := self._unpaired.pop((_OTHER_HALF[axis.kind], axis.parents), None):
                self._partners.update({axis.name: other, other: axis.name})
            else:
                self._unpaired[axis.kind, axis.parents] = axis.name
        return axis

    def __getitem__(self, name: str) -> Axis:
        if name not in self.ids:
            raise AscendError(unknown_name("axis", name, self.ids))
        return self.axes[self.ids[name]]

    def names(self, ids: Iterable[int]) -> tuple[str, ...]:
        """Return the names of the axes at these positions."""
        return tuple(self.axes[position].name for position in ids)

    def halves(self, name: str) -> tuple[Axis, Axis] | None:
        """The outer and the inner axis of the split that `name` belongs to."""
        if name not in self._partners:
            return None
        axis, other = self[name], self[self._partners[name]]
        return (axis, other) if axis.kind.is_outer else (other, axis)

    def lineage(self, names: Iterable[str]) -> list[Axis]:
        """These axes and all that they derive from, parents first."""
        found = dict.fromkeys(names)
        pending = list(found)
        while pending:
            fresh = [parent for parent in self[pending.pop()].parents if parent not in found]
            found.update(dict.fromkeys(fresh))
            pending += fresh
        return [self[name] for name in sorted(found, key=self.ids.__getitem__)]

    def implied_size(self, axis: Axis) -> Size | None:
        """The size that an outer or a merged axis must have to cover its parents."""
        if halves := self.halves(axis.name):
            whole, tile = self[axis.parents[0]].size, halves[1].size
            return apply("ceildiv", whole, tile) if axis.kind.is_outer and tile != 0 else None
        return product(self[parent].size for parent in axis.parents) if axis.parents else None

    def check_names_are_unique(self) -> None:
        """Raise `AscendError` if two axes have the same name."""
        for position, axis in enumerate(self.axes):
            if self.ids[axis.name] != position:
                raise AscendError(f"has two axes named '{axis.name}'")


def parse_axes(parser: AttrParser) -> tuple[Axis, ...]:
    """Parse a graph's list of axes, and fill in the sizes that splits and merges imply."""

    def parse_axis() -> tuple[Axis, bool]:
        name = parser.parse_identifier_or_str_literal()
        parser.parse_punctuation("=")
        if kind := parser.parse_optional_keyword_in(_DERIVED):
            parents = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, parser.parse_identifier_or_str_literal
            )
            sized = parser.parse_optional_keyword("size") is not None
            axis = Axis(name, parse_size(parser) if sized else 0, AxisKind(kind), tuple(parents))
        else:
            axis, sized = Axis(name, parse_size(parser)), True
        if parser.parse_optional_keyword("align"):
            axis = replace(axis, align=parse_size(parser))
        flags = {flag: parser.parse_optional_keyword(flag) is not None for flag in _FLAGS}
        return replace(axis, **flags), sized

    start = parser.pos
    parsed = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_axis)
    try:
        table = AxisTable(axis for axis, _ in parsed)
        for position, (axis, sized) in enumerate(parsed):
            if not sized:
                if (size := table.implied_size(axis)) is None:
                    raise AscendError(f"the axis '{axis.name}' needs a size, or a sized inner half")
                SIZE_LENGTH.check(len(str(size)), f"the size of the axis '{axis.name}'")
                table.axes[position] = replace(axis, size=size)
    except AscendError as error:
        parser.raise_error(error.cause, start)
    return tuple(table.axes)


def format_axes(axes: Sequence[Axis]) -> str:
    """Return the text that `parse_axes` reads, without the sizes that are implied."""
    table = AxisTable(axes)

    def words(axis: Axis) -> Iterator[str]:
        yield f"{axis_text(axis.name)} ="
        if axis.kind is AxisKind.ORIGINAL:
            yield f"({axis.size})" if str(axis.size).startswith(_DERIVED) else str(axis.size)
        else:
            yield f"{axis.kind}({', '.join(map(axis_text, axis.parents))})"
            if axis.size != table.implied_size(axis):
                yield f"size {axis.size}"
        if axis.align != 1:
            yield f"align {axis.align}"
        yield from (flag for flag in _FLAGS if getattr(axis, flag))

    return f"[{', '.join(' '.join(words(axis)) for axis in axes)}]"


@irdl_attr_definition
class AxesAttr(Data[tuple[Axis, ...]]):
    """The axes of a graph, in the order of their ids."""

    name = "ascir.axes"

    def verify(self) -> None:
        try:
            table = AxisTable(self.data)
            if any(axis.parents for axis in self.data):
                table.check_names_are_unique()
        except AscendError as error:
            raise VerifyException(error.cause) from None

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Axis, ...]:
        with parser.in_angle_brackets():
            return parse_axes(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{format_axes(self.data)}>")
