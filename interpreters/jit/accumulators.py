"""The code of reductions, along rows and down columns, in the order of `numerics.reductions`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...numerics import reductions
from ...numerics.dtypes import as_dtype
from ...numerics.reductions import LANES
from ...numerics.typed_element import Element
from .frame import Frame, Tile
from .instructions import inline
from .ir import Function, Type, Value, constant, element_of
from .lanes import Lanes
from .native import Target
from .nodes import NumpyType
from .tiling import MAX_ROWS
from .traces import cached_trace


class Combining:
    """One combiner on one dtype."""

    def __init__(self, code: Function, target: Target, combiner: str, dtype: NumpyType) -> None:
        self.code, self.target, self.combiner, self.dtype = code, target, combiner, dtype
        self.element = element_of(dtype)

    def identity(self, type_: Type) -> Value:
        return constant(type_, reductions.identity(self.combiner, self.dtype))

    def combine(self, a: Value, b: Value, dtype: NumpyType | None = None) -> Value:
        ours = as_dtype(self.dtype if dtype is None else dtype)
        element = Element(reductions.COMBINE[self.combiner], (ours, ours), ours)
        return inline(self.code, self.target, cached_trace(element), [a, b])


class RowAccumulator(Combining):
    """Lanes in a register for the block at hand, and a total for each row of the tile."""

    def __init__(
        self, code: Function, target: Target, combiner: str, dtype: NumpyType, is_one_block: bool
    ) -> None:
        super().__init__(code, target, combiner, dtype)
        self._is_one_block = is_one_block
        self._vector = Type(self.element, LANES)
        self._lanes = code.variable(self._vector)
        self._total_dtype = (
            np.dtype(np.float64) if dtype.kind == "f" and not is_one_block else dtype
        )
        self._total = Type(element_of(self._total_dtype))
        self._totals = code.variable(self._total, MAX_ROWS)

    def _total_of(self, row: Value) -> Value:
        return self.code.offset(self._totals, self._total.element, row)

    def start_row(self, row: Value) -> None:
        if not self._is_one_block:
            self.code.store(self.identity(self._total), self._total_of(row))

    def start_block(self) -> None:
        self.code.store(self.identity(self._vector), self._lanes)

    def add(self, value: Value, lanes: Lanes) -> None:
        code = self.code
        value = lanes.filled(value, self.identity(value.type))
        partial = code.load(self._vector, self._lanes)
        for piece in code.pieces(value, LANES):
            partial = self.combine(partial, piece)
        code.store(partial, self._lanes)

    def finish_block(self, row: Value) -> None:
        code = self.code
        value = code.load(self._vector, self._lanes)
        while (half := value.type.width // 2) > 1:
            low, high = code.pieces(value, half)
            value = self.combine(low, high)
        low, high = (
            code.let(Type(self.element), f"extractelement {value}, i64 {i}") for i in (0, 1)
        )
        total = code.convert("fpext", self.combine(low, high), self._total.element)
        place = self._total_of(row)
        if not self._is_one_block:
            total = self.combine(code.load(self._total, place), total, self._total_dtype)
        code.store(total, place)

    def result(self, row: Value) -> Value:
        return self.code.convert(
            "fptrunc", self.code.load(self._total, self._total_of(row)), self.element
        )


class ColumnAccumulator(Combining):
    """A row of scratch memory for each lane. It serves one block at most."""

    def __init__(
        self, code: Function, target: Target, combiner: str, frame: Frame, width: int
    ) -> None:
        super().__init__(code, target, combiner, frame.operands[-1].dtype)
        self._vector, self._lanes = Type(self.element, width), frame.lanes
        self._rows = frame.scratch(self.dtype, frame.lanes, frame.padded(frame.tile_columns))

    def start(self) -> None:
        code = self.code
        with code.loop(
            0, code.binary("mul", self._lanes, self._rows.pitch), self._vector.width
        ) as at:
            code.store(self.identity(self._vector), self._rows.at(0, at))

    def start_row(self, tile: Tile, row: Value) -> None:
        code = self.code
        number = code.binary("add", tile.first_row, row)
        self._lane = self._rows.at(code.binary("and", number, code.binary("sub", self._lanes, 1)))

    def add(self, values: Sequence[Value], lanes: Lanes) -> None:
        total = self.combine(lanes.load_scratch(self.dtype, self._lane), values[0])
        lanes.store_scratch(total, self._lane)

    def finish_row(self) -> None:
        pass

    def finish(self, target: Value, columns: Value) -> None:
        code, rows = self.code, self._rows
        with code.loop(1, LANES.bit_length()) as halvings:
            half = code.binary("lshr", self._lanes, halvings)
            with code.loop(0, code.binary("mul", half, rows.pitch), self._vector.width) as at:
                low, high = (code.load(self._vector, rows.at(row, at)) for row in (0, half))
                code.store(self.combine(low, high), rows.at(0, at))
        code.copy(target, rows.base, code.binary("mul", columns, self.dtype.itemsize))
