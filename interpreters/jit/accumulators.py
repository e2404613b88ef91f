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
from .signature import Signature
from .tiling import MAX_ROWS
from .traces import cached_trace


class Combining:
    """Emits the code of one combiner, such as `sum`, on one dtype."""

    def __init__(self, code: Function, target: Target, combiner: str, dtype: NumpyType) -> None:
        self.code, self.target, self.combiner, self.dtype = code, target, combiner, dtype
        self.element = element_of(dtype)

    def identity(self, type_: Type) -> Value:
        """Return the combiner's identity element, as a constant of `type_`."""
        return constant(type_, reductions.identity(self.combiner, self.dtype))

    def combine(self, a: Value, b: Value, dtype: NumpyType | None = None) -> Value:
        """Emit `a` combined with `b`, in `dtype` if that is given, and return the result."""
        ours = as_dtype(self.dtype if dtype is None else dtype)
        element = Element(reductions.COMBINE[self.combiner], (ours, ours), ours)
        return inline(self.code, self.target, cached_trace(element), [a, b])


def row_accumulator(signature: Signature) -> type[RowAccumulator]:
    """Return the accumulator class that does the least work for this kernel's rows."""
    if signature.unrolls_rows:
        return _FoldedTogether
    return RowAccumulator if signature.has_short_rows else _OfManyBlocks


class RowAccumulator(Combining):
    """Reduces rows of one block: its lanes are in a register, and each row has a total."""

    def __init__(self, code: Function, target: Target, combiner: str, dtype: NumpyType) -> None:
        super().__init__(code, target, combiner, dtype)
        self._vector = Type(self.element, LANES)
        self._lanes = code.variable(self._vector)
        self._total = self._type_of_total()
        self._totals = code.variable(self._total, MAX_ROWS)

    def _type_of_total(self) -> Type:
        return Type(self.element)

    def _total_of(self, row: Value) -> Value:
        return self.code.offset(self._totals, str(self._total), row)

    def start_rows(self, count: Value) -> None:
        """Prepare the totals of a tile of `count` rows."""
        pass

    def start_block(self) -> None:
        """Reset the lanes to the identity, before a block of one row."""
        self.code.store(self.identity(self._vector), self._lanes)

    def add(self, value: Value, lanes: Lanes) -> None:
        """Combine the vector `value` into the lanes, leaving out what is past the row's end."""
        code = self.code
        value = lanes.filled(value, self.identity(value.type))
        partial = code.load(self._vector, self._lanes)
        for piece in code.pieces(value, LANES):
            partial = self.combine(partial, piece)
        code.store(partial, self._lanes)

    def _folded(self) -> Value:
        code = self.code
        value = code.load(self._vector, self._lanes)
        while (half := value.type.width // 2) > 1:
            low, high = code.pieces(value, half)
            value = self.combine(low, high)
        return self.combine(code.lane(value, 0), code.lane(value, 1))

    def finish_block(self, row: Value) -> None:
        """Fold the lanes into the total of `row`."""
        self.code.store(self._folded(), self._total_of(row))

    def result(self, row: Value) -> Value:
        """Return the total of `row`, in the dtype of the reduction."""
        total = self.code.load(self._total, self._total_of(row))
        return self.code.convert("fptrunc", total, self.element)


class _OfManyBlocks(RowAccumulator):
    """Reduces long rows. Each block joins the total of its row, which for floats is in f64."""

    @property
    def _dtype_of_total(self) -> NumpyType:
        return np.dtype(np.float64) if self.dtype.kind == "f" else self.dtype

    def _type_of_total(self) -> Type:
        return Type(element_of(self._dtype_of_total))

    def start_rows(self, count: Value) -> None:
        with self.code.loop(0, count) as row:
            self.code.store(self.identity(self._total), self._total_of(row))

    def finish_block(self, row: Value) -> None:
        code, address = self.code, self._total_of(row)
        block = code.convert("fpext", self._folded(), self._total.element)
        code.store(
            self.combine(code.load(self._total, address), block, self._dtype_of_total), address
        )


class _FoldedTogether(RowAccumulator):
    """Keeps the lanes of each row, and folds those of `LANES` rows at once, in full vectors."""

    def _type_of_total(self) -> Type:
        return self._vector

    def finish_block(self, row: Value) -> None:
        self.code.store(self.code.load(self._vector, self._lanes), self._total_of(row))

    def result(self, row: Value) -> Value:
        """Return a vector of the totals of the rows from `row` on."""
        code = self.code
        addresses = (self._total_of(code.binary("add", row, i)) for i in range(LANES))
        vectors = [code.load(self._vector, address) for address in addresses]
        # Each round halves the lanes of every row, so that two vectors become one.
        while half := len(vectors) // 2:
            low = [lane for lane in range(2 * LANES) if not lane & half]
            high = [lane + half for lane in low]
            vectors = [
                self.combine(code.shuffle(a, b, low), code.shuffle(a, b, high))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]


class ColumnAccumulator(Combining):
    """Reduces one block of rows down its columns, with a row of scratch memory for each lane."""

    def __init__(
        self, code: Function, target: Target, combiner: str, frame: Frame, width: int
    ) -> None:
        super().__init__(code, target, combiner, frame.operands[-1].dtype)
        self._vector, self._lanes = Type(self.element, width), frame.lanes
        self._rows = frame.scratch(self.dtype, frame.lanes, frame.padded(frame.tile_columns))

    def start(self) -> None:
        """Reset every lane's row to the identity."""
        code = self.code
        count = code.binary("mul", self._lanes, self._rows.pitch)
        with code.loop(0, count, self._vector.width) as at:
            code.store(self.identity(self._vector), self._rows.at(0, at))

    def start_row(self, tile: Tile, row: Value) -> None:
        """Choose the lane that `row` of the tile is added to."""
        code = self.code
        number = code.binary("add", tile.first_row, row)
        self._lane = self._rows.at(code.binary("and", number, code.binary("sub", self._lanes, 1)))

    def add(self, values: Sequence[Value], lanes: Lanes) -> None:
        total = self.combine(lanes.load_scratch(self.dtype, self._lane), values[0])
        lanes.store_scratch(total, self._lane)

    def finish_row(self) -> None:
        pass

    def finish(self, target: Value, columns: Value) -> None:
        """Fold the lanes by halves, and copy the totals of `columns` columns to `target`."""
        code, rows = self.code, self._rows
        with code.loop(1, LANES.bit_length()) as halvings:
            half = code.binary("lshr", self._lanes, halvings)
            with code.loop(0, code.binary("mul", half, rows.pitch), self._vector.width) as at:
                low, high = (code.load(self._vector, rows.at(row, at)) for row in (0, half))
                code.store(self.combine(low, high), rows.at(0, at))
        code.copy(target, rows.base, code.binary("mul", columns, self.dtype.itemsize))
