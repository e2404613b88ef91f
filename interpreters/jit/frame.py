"""A kernel's view of its parameters and of memory.

`parameters` holds a `Tiling`, the extents, and for each operand its slot in `arrays`, its offset,
its strides, the function that stages it, and its further axis if it has one.
`begin` and `end` bound the shared loop.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .ir import I64, POINTER, Function, Integer, Type, Value
from .lanes import stored_type
from .nodes import NumpyType
from .products import MOST_STRIP_ROWS, WIDEST_PANEL
from .signature import Kind, Signature
from .tiling import Tiling

HEADER = "define void @kernel(ptr %parameters, ptr %arrays, i64 %begin, i64 %end) nounwind"
DATA_POINTER = object.__basicsize__
"""Where an array object keeps its address: the first field of numpy's public `PyArrayObject`."""
_WITH_AXIS = (Kind.LEFT_FACTOR, Kind.RIGHT_FACTOR, Kind.SORTED, Kind.ROW_SCAN, Kind.COLUMN_SCAN)


class Tile(NamedTuple):
    """A block of the last two loops, at the indices `outer` of the others."""

    outer: list[Value]
    first_row: Value
    rows: Value
    first_column: Integer = 0
    columns: Integer = 0

    def indices_of(self, code: Function, row: Value) -> list[Value]:
        """Return the indices in all loops but the last, for a `row` counted within the tile."""
        return [*self.outer, code.binary("add", self.first_row, row)]


@dataclass
class Scratch:
    """Rows on the stack, `pitch` elements apart. A whole vector can be read past their end."""

    code: Function
    element: str
    base: Value
    pitch: Value

    def at(self, row: Integer, column: Integer = 0) -> Value:
        """Return the address of an element."""
        index = self.code.binary("add", self.code.binary("mul", row, self.pitch), column)
        return self.code.offset(self.base, self.element, index)


@dataclass
class Place:
    """Where an operand lies in memory, as values of the kernel, and the code to address it."""

    code: Function
    dtype: NumpyType
    kind: Kind
    base: Value
    offset: Value
    strides: list[Value]
    stager: Value
    """The function that copies, multiplies or sorts a tile for this operand, if any does."""
    scratch: Scratch | None
    axis: Sequence[Value] = ()
    """The extent and the step of the axis along which no loop runs."""
    right: Place | None = None
    """The other factor, if this is the left one."""

    def position(self, indices: Sequence[Integer]) -> Value:
        """Return the number of elements from `base` to the element at the loops' `indices`."""
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=False):
            position = self.code.binary("add", position, self.code.binary("mul", index, stride))
        return position

    def address(self, indices: Sequence[Integer]) -> Value:
        """Return the address of the element at the loops' `indices`."""
        return self.code.offset(self.base, stored_type(self.dtype), self.position(indices))

    def at_index(self, address: Value, index: Value) -> Value:
        """Return `address`, moved by `index` steps along the axis that has no loop."""
        distance = self.code.binary("mul", index, self.axis[1])
        return self.code.offset(address, stored_type(self.dtype), distance)

    def row_start(self, tile: Tile, row: Value) -> Value:
        """Return the address of a row of `tile`, or its position for a `Kind.POSITION`."""
        if self.scratch:
            return self.scratch.at(row)
        indices = [*tile.indices_of(self.code, row), tile.first_column]
        return self.position(indices) if self.kind is Kind.POSITION else self.address(indices)

    def stage(self, tile: Tile, *, inward: bool) -> None:
        """Copy `tile` into scratch memory if `inward`, and else out of it, if the operand has any.

        For a left factor, compute that tile of the product there.
        """
        if self.scratch is None:
            return
        corner = [*tile.outer, tile.first_row, tile.first_column]
        base, pitch = self.scratch.base, self.scratch.pitch
        if right := self.right:
            is_transposed = self.code.compare("eq", right.axis[1], 1)
            right_pitch = self.code.select(is_transposed, right.strides[-1], right.axis[1])
            pointers = base, self.address(corner), right.address(corner)
            sizes = pitch, self.strides[-2], right_pitch, tile.rows, tile.columns, self.axis[0]
            self.code.run(self.stager.name, *pointers, *sizes)
            return
        inside, outside = (base, pitch, 1), (self.address(corner), *self.strides[-2:])
        sides = (*inside, *outside) if inward else (*outside, *inside)
        self.code.run(self.stager.name, *sides, tile.rows, tile.columns)


class Frame:
    """Emits a kernel's prologue, which loads its tiling, its extents and its operands."""

    def __init__(self, code: Function, signature: Signature) -> None:
        self._code, self._rank, self._width = code, signature.rank, signature.width
        self._parameters_read = 0
        self._shared_loop, self.tile_rows, self.tile_columns, self.lanes = (
            self._parameter() for _ in Tiling._fields
        )
        self.extents = [self._parameter() for _ in range(signature.rank)]
        self.operands = [self._place(*operand) for operand in signature.operands]
        for left, right in pairwise(self.operands):
            left.right = right if left.kind is Kind.LEFT_FACTOR else None

    def _parameter(self, type_: Type = I64) -> Value:
        address = self._code.offset(Value(POINTER, "%parameters"), "i64", self._parameters_read)
        self._parameters_read += 1
        return self._code.load(type_, address)

    def _place(self, dtype: NumpyType, kind: Kind) -> Place:
        code = self._code
        array = code.load(POINTER, code.offset(Value(POINTER, "%arrays"), "ptr", self._parameter()))
        base = code.load(POINTER, code.offset(array, "i8", DATA_POINTER))
        offset, *strides = (self._parameter() for _ in range(1 + self._rank))
        stager, scratch = self._parameter(POINTER), None
        has_axis = kind.is_indexed or kind in _WITH_AXIS
        axis = [self._parameter(), self._parameter()] if has_axis else []
        if kind is Kind.STAGED:
            scratch = self.scratch(dtype, self.tile_rows, self.tile_columns)
        elif kind is Kind.LEFT_FACTOR:
            rows = code.binary("add", self.tile_rows, MOST_STRIP_ROWS)
            pitch = code.binary("add", self.padded(self.tile_columns), WIDEST_PANEL)
            scratch = self.scratch(np.dtype(np.uint32), rows, pitch)
        return Place(code, dtype, kind, base, offset, strides, stager, scratch, axis)

    def padded(self, count: Value) -> Value:
        """Return `count`, rounded up to whole vectors."""
        return self._code.rounded_up(count, self._width)

    def scratch(self, dtype: NumpyType, rows: Integer, pitch: Value) -> Scratch:
        """Allocate `rows` rows of `pitch` elements on the stack."""
        code, element = self._code, stored_type(dtype)
        count = code.binary("add", code.binary("mul", rows, pitch), self._width)
        return Scratch(code, element, code.allocate(element, count), pitch)

    def range(self, loop: int) -> tuple[Value, Value]:
        """Return the start and the end of the part of a loop that this call is to do."""
        is_shared = self._code.compare("eq", self._shared_loop, loop % self._rank)
        return (
            self._code.select(is_shared, Value(I64, "%begin"), 0),
            self._code.select(is_shared, Value(I64, "%end"), self.extents[loop]),
        )
