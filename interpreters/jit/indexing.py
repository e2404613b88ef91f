"""Gathers and scatters within a kernel's innermost loop. Their indices have been checked.

for each vector of a row:
    if the row has one index and is dense: load or store the vector there
    else for each lane, in order: load or store its element
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .accumulators import Combining
from .frame import Place, Tile
from .ir import Value
from .lanes import Lanes, Spilled, load_value, store_value, stored_type
from .signature import Kind


@dataclass
class IndexedRow:
    """One row of an operand, whose position on one more axis comes from a value."""

    place: Place
    start: Value
    """Its address at the index 0."""
    has_one_index: bool

    def _whole(self, lanes: Lanes, indices: Value) -> Value | None:
        """Return the address of the row if it is dense and has one index, and else `None`."""
        if not (self.has_one_index and self.place.kind is Kind.INDEXED_DENSE):
            return None
        return self.place.at_index(self.start, lanes.code.lane(indices, 0))

    def _element(self, lanes: Lanes, indices: Spilled, lane: Value) -> Value:
        code, place = lanes.code, self.place
        along = code.binary("mul", code.binary("add", lanes.column, lane), place.strides[-1])
        return code.offset(
            place.at_index(self.start, indices[lane]), stored_type(place.dtype), along
        )

    def load(self, lanes: Lanes, indices: Value) -> Value:
        """Return the vector of the elements at `indices`."""
        code, dtype = lanes.code, self.place.dtype
        if row := self._whole(lanes, indices):
            return lanes.load([(dtype, row)])[0]
        held, result = lanes.spilled(indices), lanes.blank(dtype)
        with lanes.one_by_one() as lane:
            result[lane] = load_value(code, dtype, self._element(lanes, held, lane))
        return result.vector()

    def store(
        self, lanes: Lanes, indices: Value, values: Value, combining: Combining | None
    ) -> None:
        """Write `values` at `indices`, or combine them with what is there by `combining`."""
        code, dtype = lanes.code, self.place.dtype
        if row := self._whole(lanes, indices):
            values = (
                combining.combine(lanes.load([(dtype, row)])[0], values) if combining else values
            )
            return lanes.store([(values, row)], streams=False)
        held, updates = lanes.spilled(indices), lanes.spilled(values)
        with lanes.one_by_one() as lane:
            address, value = self._element(lanes, held, lane), updates[lane]
            value = (
                combining.combine(load_value(code, dtype, address), value) if combining else value
            )
            store_value(code, value, address)


@dataclass
class ScatterSink:
    """The sink of a scatter, which takes an index and a value for each element."""

    place: Place
    has_one_index: bool
    combining: Combining | None

    def start_row(self, tile: Tile, row: Value) -> None:
        self._row = IndexedRow(self.place, self.place.row_start(tile, row), self.has_one_index)

    def add(self, values: Sequence[Value], lanes: Lanes) -> None:
        self._row.store(lanes, values[0], values[1], self.combining)

    def finish_row(self) -> None:
        pass
