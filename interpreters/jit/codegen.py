"""The LLVM IR of a kernel.

for each index of the outer loops, and each group of rows:
    for each sweep:                 # one more for each reduction that another waits for
        compute what is constant along a row
        for each strip of columns:  # a tile; products and strided operands are staged here
            for each row: for each vector: the body

Where many rows are short, the loop over their vectors is unrolled, and what is constant along them
is computed for a vector of rows at a time. A reduction or a scan down columns has the strips
outermost. Gathers (`indexing.py`) and scans (`scans.py`) are terms of the body. A *sink* takes the
body's results in the place of plain stores: it reduces them down columns, scatters them, or sorts
them (`sorting.py`).
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby

from ...numerics.reductions import LANES
from .accumulators import ColumnAccumulator, Combining, row_accumulator
from .frame import HEADER, Frame, Place, Tile
from .indexing import IndexedRow, ScatterSink
from .instructions import inline
from .ir import Function, Integer, Type, Value, integers
from .lanes import Lanes, load_value, store_value, stored_type, unrolled_steps
from .native import Target
from .nests import Term
from .nodes import NumpyType
from .scans import ColumnScan, RowScan
from .signature import Kind, Level, Signature, Sweep
from .sorting import SortSink
from .tiling import MAX_PRODUCT_ROWS, MAX_ROWS


def kernel_text(signature: Signature, target: Target, header: str = HEADER) -> str:
    """Return the LLVM IR of the kernel for `signature`, as a function with `header`."""
    return _Kernel(signature, target).text(header)


class _Kernel:
    def __init__(self, signature: Signature, target: Target) -> None:
        self.signature, self.terms, self.target = signature, signature.terms, target
        self.code = code = Function()
        self.frame = frame = Frame(code, signature)
        self.uniform: dict[int, Value] = {}
        most_rows = MAX_PRODUCT_ROWS if signature.has(Kind.LEFT_FACTOR) else MAX_ROWS
        self.by_row = {
            index: code.variable(Type(stored_type(term.dtype)), most_rows)
            for index, term in enumerate(self.terms)
            if signature.levels[index] is Level.ROW
        }
        self.caches = {
            index: frame.scratch(
                self.terms[index].dtype, frame.tile_rows, frame.padded(frame.extents[-1])
            )
            for sweep in signature.sweeps
            for index in sweep.saved
        }
        self.reductions = {
            index: row_accumulator(signature)(code, target, term.combiner, term.dtype)
            for index, term in enumerate(self.terms)
            if term.combiner
        }
        self.sink = self._sink() if signature.has_sink else None
        self.scan = next((self._scan(term) for term in self.terms if term.running), None)

    def _sink(self) -> ColumnAccumulator | SortSink | ScatterSink:
        code, signature, place = self.code, self.signature, self.frame.operands[-1]
        if combiner := signature.column_combiner:
            return ColumnAccumulator(code, self.target, combiner, self.frame, signature.width)
        if place.kind is Kind.SORTED:
            return SortSink(code, place, self.frame.extents[-1])
        combiner, (index, _) = signature.scatter_combiner, signature.stores[0]
        combining = Combining(code, self.target, combiner, place.dtype) if combiner else None
        return ScatterSink(place, signature.levels[index] is not Level.ELEMENT, combining)

    def _scan(self, term: Term) -> RowScan | ColumnScan:
        assert term.running is not None
        combining = Combining(self.code, self.target, term.running, term.dtype)
        if self.signature.has(Kind.ROW_SCAN):
            return RowScan(combining)
        return ColumnScan(combining, self.frame, self.signature.width)

    def text(self, header: str) -> str:
        for index, level in enumerate(self.signature.levels):
            if level is Level.KERNEL:
                self.uniform[index] = self._scalar(index, self.uniform, [])
        with ExitStack() as loops:
            ranges = map(self.frame.range, range(self.signature.rank - 2))
            outer = [loops.enter_context(self.code.loop(*bounds)) for bounds in ranges]
            if isinstance(self.sink, ColumnAccumulator) or isinstance(self.scan, ColumnScan):
                self._work_down_columns(outer)
            else:
                self._work_on_rows(outer)
        if self.signature.streams and self.target.is_x86:
            self.code.do("call void @llvm.x86.sse.sfence()")
        return self.code.text(header)

    @contextmanager
    def _parts(self, loop: int, most: Value) -> Iterator[tuple[Value, Value]]:
        """Emit a loop over parts of `loop`'s range, and give the start and the extent of each."""
        begin, end = self.frame.range(loop)
        with self.code.loop(begin, end, most) as start:
            yield start, self.code.intrinsic("smin", self.code.binary("sub", end, start), most)

    def _work_on_rows(self, outer: list[Value]) -> None:
        with self._parts(-2, self.frame.tile_rows) as rows:
            if self.scan:
                self.scan.start(rows[1])
            for phase, sweep in enumerate(self.signature.sweeps):
                self._start_sweep(phase, Tile(outer, *rows))
                if sweep.terms:
                    with self._parts(-1, self.frame.tile_columns) as columns:
                        self._tile(sweep, Tile(outer, *rows, *columns))

    def _work_down_columns(self, outer: list[Value]) -> None:
        sink = self.sink if isinstance(self.sink, ColumnAccumulator) else None
        with self._parts(-1, self.frame.tile_columns) as (first_column, columns):
            if self.scan:
                self.scan.start(columns)
            if sink:
                sink.start()
            with self._parts(-2, self.frame.tile_rows) as rows:
                self._start_sweep(0, tile := Tile(outer, *rows, first_column, columns))
                self._tile(self.signature.sweeps[0], tile)
            if sink:
                sink.finish(self.frame.operands[-1].address([*outer, 0, first_column]), columns)

    # What is constant along a row

    def _call(self, index: int, known: Mapping[int, Value]) -> Value:
        term = self.terms[index]
        assert term.function is not None
        return inline(self.code, self.target, term.function, [known[i] for i in term.arguments])

    def _scalar(self, index: int, known: Mapping[int, Value], indices: Sequence[Integer]) -> Value:
        if (operand := self.terms[index].operand) is None:
            return self._call(index, known)
        place = self.frame.operands[operand]
        if place.kind is Kind.ROW_POSITION:
            return place.position(indices)
        address = place.address(indices)
        for argument in self.terms[index].arguments:
            address = place.at_index(address, known[argument])
        return load_value(self.code, place.dtype, address)

    def _row_slot(self, index: int, row: Value) -> Value:
        return self.code.offset(self.by_row[index], stored_type(self.terms[index].dtype), row)

    def _row_value(self, index: int, row: Value, count: int = 1) -> Value:
        """Return a term's value in `row`, or a vector of it in `count` rows from that on."""
        if (value := self.uniform.get(index)) is not None:
            return value if count == 1 else self.code.splat(value, count)
        return load_value(self.code, self.terms[index].dtype, self._row_slot(index, row), count)

    def _start_sweep(self, phase: int, tile: Tile) -> None:
        """Compute and store the per-row values that are now known, and reset the next totals."""
        code, phases, sweep = self.code, self.signature.phases, self.signature.sweeps[phase]
        ready = (index for index in self.by_row if phases[index] == phase)
        for count, terms in groupby(ready, self._rows_at_once):
            with code.loop(0, tile.rows, count) as row:
                for index in terms:
                    value = self._new_row_value(index, tile, row, count)
                    store_value(code, value, self._row_slot(index, row))
        stores = [
            (term, self.frame.operands[operand])
            for term, operand in self.signature.stores
            if phases[term] == phase and (term, operand) not in sweep.stores
        ]
        if stores:
            with code.loop(0, tile.rows) as row:
                for term, place in stores:
                    address = place.address(tile.indices_of(code, row))
                    store_value(code, self._row_value(term, row), address)
        for index in sweep.reductions:
            self.reductions[index].start_rows(tile.rows)

    def _rows_at_once(self, index: int) -> int:
        """Return for how many rows at a time a per-row term is computed.

        Beside short rows this work is noticeable, so all but loads take a vector of rows.
        """
        return LANES if self.signature.unrolls_rows and self.terms[index].operand is None else 1

    def _new_row_value(self, index: int, tile: Tile, row: Value, count: int) -> Value:
        if index in self.reductions:
            return self.reductions[index].result(row)
        known = {i: self._row_value(i, row, count) for i in self.terms[index].arguments}
        return self._scalar(index, known, tile.indices_of(self.code, row))

    # What varies along a row

    def _tile(self, sweep: Sweep, tile: Tile) -> None:
        for index in sweep.terms:
            if (operand := self.terms[index].operand) is not None:
                self.frame.operands[operand].stage(tile, inward=True)
        with self.code.loop(0, tile.rows) as row:
            for index in sweep.reductions:
                self.reductions[index].start_block()
            self._row(sweep, tile, row)
            for index in sweep.reductions:
                self.reductions[index].finish_block(row)
        for _, operand in sweep.stores:
            self.frame.operands[operand].stage(tile, inward=False)

    def _row(self, sweep: Sweep, tile: Tile, row: Value) -> None:
        """Emit the innermost loop over one row of a tile: its loads, its body and its stores."""
        code, terms, signature = self.code, self.terms, self.signature
        scalars = {
            index: self._row_value(index, row)
            for index in sweep.terms
            if signature.levels[index] is not Level.ELEMENT
        }
        varying = [index for index in sweep.terms if index not in scalars]
        places = {
            index: self.frame.operands[operand]
            for index in varying
            if (operand := terms[index].operand) is not None
        }
        starts = {index: place.row_start(tile, row) for index, place in places.items()}
        cached = {
            i: self.caches[i].at(row, tile.first_column) for i in sweep.saved | sweep.restored
        }
        dense = {i: (x.dtype, starts[i]) for i, x in places.items() if x.kind is Kind.DENSE}
        stored = () if self.sink else sweep.stores
        targets = [self.frame.operands[operand].row_start(tile, row) for _, operand in stored]
        ahead = [*self._rows_ahead(sweep, tile, row), *self._gathered_ahead(places, tile, row)]
        if self.sink:
            self.sink.start_row(tile, row)
        if self.scan:
            self.scan.start_row(row)

        for lanes in self._steps(tile.columns):
            values = {index: code.splat(scalar, lanes.width) for index, scalar in scalars.items()}
            for dtype, start in ahead:
                lanes.prefetch(dtype, start)
            values.update(zip(dense, lanes.load(list(dense.values())), strict=True))
            for index in (i for i in varying if i not in dense):
                if index in sweep.restored:
                    values[index] = lanes.load_scratch(terms[index].dtype, cached[index])
                elif index in places:
                    values[index] = self._read(index, places[index], starts[index], values, lanes)
                else:
                    values[index] = self._call(index, values)
                if index in sweep.saved:
                    lanes.store_scratch(values[index], cached[index])
            for index in sweep.reductions:
                self.reductions[index].add(values[terms[index].arguments[0]], lanes)
            results = [values[term] for term, _ in sweep.stores]
            if self.sink:
                self.sink.add(results, lanes)
            else:
                lanes.store(list(zip(results, targets, strict=True)), streams=signature.streams)

        if self.scan:
            self.scan.finish_row(row)
        if self.sink:
            self.sink.finish_row()

    def _steps(self, columns: Integer) -> Iterator[Lanes]:
        """Emit the innermost loop. What the caller emits for each item is the code of that step."""
        code, width = self.code, self.signature.width
        if self.signature.unrolls_rows:
            yield from unrolled_steps(code, self.target, width, columns)
        else:
            with code.loop(0, columns, width) as column:
                yield Lanes(code, self.target, width, column, columns)

    def _read(
        self, index: int, place: Place, start: Value, values: Mapping[int, Value], lanes: Lanes
    ) -> Value:
        """Return the vector of a term whose operand is not simply dense."""
        term = self.terms[index]
        if self.scan and term.running:
            return self.scan.add(values[term.arguments[0]], lanes)
        if place.kind.is_indexed:
            has_one_index = self.signature.levels[term.arguments[0]] is not Level.ELEMENT
            return IndexedRow(place, start, has_one_index).load(lanes, values[term.arguments[0]])
        if place.kind is Kind.POSITION:
            return self._positions(start, place.strides[-1], lanes)
        return lanes.load_scratch(term.dtype, start)

    def _rows_ahead(self, sweep: Sweep, tile: Tile, row: Value) -> list[tuple[NumpyType, Value]]:
        """Return the rows to prefetch. The CPU stops prefetching while a sweep reads the cache."""
        signature = self.signature
        if not signature.prefetches or sweep is not signature.longest_sweep:
            return []
        streamed = {operand for _, operand in signature.stores if signature.streams or self.sink}
        following = self.code.binary("add", row, self.frame.tile_rows)
        return [
            (place.dtype, place.row_start(tile, following))
            for index, place in enumerate(self.frame.operands)
            if place.kind is Kind.DENSE and index not in streamed
        ]

    def _gathered_ahead(
        self, places: Mapping[int, Place], tile: Tile, row: Value
    ) -> Iterator[tuple[NumpyType, Value]]:
        """Yield a row that each gather will soon read, which the CPU cannot guess."""
        code = self.code
        for index, place in places.items():
            position = self.terms[index].arguments[0] if place.kind is Kind.INDEXED_DENSE else None
            if position is not None and position in self.by_row:
                last = code.binary("sub", tile.rows, 1)
                following = code.intrinsic("smin", code.binary("add", row, 2), last)
                start = place.row_start(tile, following)
                yield place.dtype, place.at_index(start, self._row_value(position, following))

    def _positions(self, start: Value, stride: Value, lanes: Lanes) -> Value:
        code, width, column = self.code, lanes.width, lanes.column
        columns = code.binary("add", code.splat(column, width), integers("i64", range(width)))
        return code.binary(
            "add", code.splat(start, width), code.binary("mul", columns, code.splat(stride, width))
        )
