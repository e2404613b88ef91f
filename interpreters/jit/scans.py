"""Running totals within a kernel, taken strictly in order.

Along the last loop, each row of a tile has a total that takes the lanes one by one. Along the loop
before that, each column has one, and whole vectors are added.
"""

from __future__ import annotations

from .accumulators import Combining
from .frame import Frame
from .ir import Type, Value
from .lanes import Lanes
from .tiling import MAX_ROWS


class RowScan:
    """Emits a scan along the last loop, with a total for each row of a tile."""

    def __init__(self, combining: Combining) -> None:
        self.code, self._combining, self._type = combining.code, combining, Type(combining.element)
        self._total, self._totals = (self.code.variable(self._type, n) for n in (1, MAX_ROWS))

    def start(self, rows: Value) -> None:
        with self.code.loop(0, rows) as row:
            self.code.store(self._combining.identity(self._type), self._total_of(row))

    def _total_of(self, row: Value) -> Value:
        return self.code.offset(self._totals, self._type.element, row)

    def start_row(self, row: Value) -> None:
        self.code.store(self.code.load(self._type, self._total_of(row)), self._total)

    def add(self, value: Value, lanes: Lanes) -> Value:
        """Return the running totals for the lanes of `value`. Lanes past the end add nothing."""
        code, value = self.code, lanes.filled(value, self._combining.identity(value.type))
        total, held, result = code.load(self._type, self._total), lanes.spilled(value), value
        for lane in range(lanes.width):
            total = self._combining.combine(total, held[lane])
            result = code.let(value.type, f"insertelement {result}, {total}, i64 {lane}")
        code.store(total, self._total)
        return result

    def finish_row(self, row: Value) -> None:
        self.code.store(self.code.load(self._type, self._total), self._total_of(row))


class ColumnScan:
    """Emits a scan along the last loop but one, with a total for each column of a tile."""

    def __init__(self, combining: Combining, frame: Frame, width: int) -> None:
        self.code, self._combining, self._vector = (
            combining.code,
            combining,
            Type(combining.element, width),
        )
        self._totals = frame.scratch(combining.dtype, 1, frame.padded(frame.tile_columns))

    def start(self, columns: Value) -> None:
        with self.code.loop(0, columns, self._vector.width) as column:
            self.code.store(self._combining.identity(self._vector), self._totals.at(0, column))

    def start_row(self, row: Value) -> None:
        pass

    def add(self, value: Value, lanes: Lanes) -> Value:
        """Add `value` to the totals of its columns, and return them."""
        totals = self._combining.combine(
            lanes.load_scratch(self._combining.dtype, self._totals.base), value
        )
        lanes.store_scratch(totals, self._totals.base)
        return totals

    def finish_row(self, row: Value) -> None:
        pass
