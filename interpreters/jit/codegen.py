"""The LLVM IR of a kernel.

for each index of the outer loops, and each group of rows:
    for each pass:                  # one more for each reduction that another waits for
        compute what is constant along a row
        for each strip of columns:  # a tile; products and strided operands are staged here
            for each row: for each vector: the body
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from .accumulators import ColumnAccumulator, RowAccumulator
from .frame import HEADER, Frame, Tile
from .instructions import inline
from .ir import Function, Integer, Type, Value, integers
from .lanes import Lanes, in_memory, load_scalar, store_scalar
from .native import Target
from .nodes import NumpyType
from .signature import Kind, Level, Pass, Signature
from .tiling import MAX_PRODUCT_ROWS, MAX_ROWS


def kernel_text(signature: Signature, target: Target, header: str = HEADER) -> str:
    return _Kernel(signature, target).text(header)


class _Kernel:
    def __init__(self, signature: Signature, target: Target) -> None:
        self.signature, self.terms, self.target = signature, signature.terms, target
        self.code = code = Function()
        self.frame = frame = Frame(code, signature)
        self.uniform: dict[int, Value] = {}
        most_rows = MAX_PRODUCT_ROWS if signature.multiplies else MAX_ROWS
        self.by_row = {
            index: code.variable(Type(in_memory(term.dtype)), most_rows)
            for index, term in enumerate(self.terms)
            if signature.levels[index] is Level.ROW
        }
        self.caches = {
            index: frame.scratch(
                self.terms[index].dtype, frame.tile_rows, frame.padded(frame.extents[-1])
            )
            for each in signature.passes
            for index in each.saved
        }
        self.reductions = {
            index: RowAccumulator(code, target, term.combiner, term.dtype, signature.has_short_rows)
            for index, term in enumerate(self.terms)
            if term.combiner
        }
        self.columns = None
        if combiner := signature.column_combiner:
            self.columns = ColumnAccumulator(code, target, combiner, frame, signature.width)

    def text(self, header: str) -> str:
        for index, level in enumerate(self.signature.levels):
            if level is Level.KERNEL:
                self.uniform[index] = self._scalar(index, self.uniform, [])
        with ExitStack() as loops:
            ranges = map(self.frame.range, range(self.signature.rank - 2))
            outer = [loops.enter_context(self.code.loop(*each)) for each in ranges]
            if self.columns:
                self._reduce_columns(outer, self.columns)
            else:
                self._work_on_rows(outer)
        if self.signature.streams and self.target.is_x86:
            self.code.do("call void @llvm.x86.sse.sfence()")
        return self.code.text(header)

    @contextmanager
    def _parts(self, loop: int, most: Value) -> Iterator[tuple[Value, Value]]:
        """A loop over parts of `loop`'s range, giving the start and the extent of each."""
        begin, end = self.frame.range(loop)
        with self.code.loop(begin, end, most) as start:
            yield start, self.code.intrinsic("smin", self.code.binary("sub", end, start), most)

    def _work_on_rows(self, outer: list[Value]) -> None:
        with self._parts(-2, self.frame.tile_rows) as rows:
            for phase, this in enumerate(self.signature.passes):
                self._start_pass(phase, Tile(outer, *rows))
                if this.terms:
                    with self._parts(-1, self.frame.tile_columns) as columns:
                        self._tile(this, Tile(outer, *rows, *columns))

    def _reduce_columns(self, outer: list[Value], accumulator: ColumnAccumulator) -> None:
        with self._parts(-1, self.frame.tile_columns) as (first_column, columns):
            accumulator.start()
            with self._parts(-2, self.frame.tile_rows) as rows:
                self._start_pass(0, tile := Tile(outer, *rows, first_column, columns))
                self._tile(self.signature.passes[0], tile)
            accumulator.finish(self.frame.operands[-1].address([*outer, 0, first_column]), columns)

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
        return load_scalar(self.code, place.dtype, place.address(indices))

    def _row_slot(self, index: int, row: Value) -> Value:
        return self.code.offset(self.by_row[index], in_memory(self.terms[index].dtype), row)

    def _row_value(self, index: int, row: Value) -> Value:
        if index in self.uniform:
            return self.uniform[index]
        return load_scalar(self.code, self.terms[index].dtype, self._row_slot(index, row))

    def _start_pass(self, phase: int, tile: Tile) -> None:
        """For each row: the values that are now known, their stores, and totals to reduce into."""
        code, phases, this = self.code, self.signature.phases, self.signature.passes[phase]
        ready = [index for index in self.by_row if phases[index] == phase]
        stores = [
            each
            for each in self.signature.stores
            if phases[each[0]] == phase and each not in this.stores
        ]
        if not (ready or stores or this.reductions):
            return
        with code.loop(0, tile.rows) as row:
            indices = [*tile.outer, code.binary("add", tile.first_row, row)]
            for index in ready:
                if index in self.reductions:
                    value = self.reductions[index].result(row)
                else:
                    known = {i: self._row_value(i, row) for i in self.terms[index].arguments}
                    value = self._scalar(index, known, indices)
                store_scalar(code, value, self._row_slot(index, row))
            for term, operand in stores:
                store_scalar(
                    code, self._row_value(term, row), self.frame.operands[operand].address(indices)
                )
            for index in this.reductions:
                self.reductions[index].start_row(row)

    # What varies along a row

    def _tile(self, this: Pass, tile: Tile) -> None:
        for index in this.terms:
            if (operand := self.terms[index].operand) is not None:
                self.frame.operands[operand].stage(tile, inward=True)
        with self.code.loop(0, tile.rows) as row:
            for index in this.reductions:
                self.reductions[index].start_block()
            self._row(this, tile, row)
            for index in this.reductions:
                self.reductions[index].finish_block(row)
        for _, operand in this.stores:
            self.frame.operands[operand].stage(tile, inward=False)

    def _row(self, this: Pass, tile: Tile, row: Value) -> None:
        code, terms, operands, width = (
            self.code,
            self.terms,
            self.frame.operands,
            self.signature.width,
        )
        values = {
            index: code.splat(self._row_value(index, row), width)
            for index in this.terms
            if self.signature.levels[index] is not Level.ELEMENT
        }
        varying = [index for index in this.terms if index not in values]
        places = {
            i: operands[operand] for i in varying if (operand := terms[i].operand) is not None
        }
        starts = {index: place.row_start(tile, row) for index, place in places.items()}
        starts |= {i: self.caches[i].at(row, tile.first_column) for i in this.saved | this.restored}
        dense = [index for index, place in places.items() if place.kind is Kind.DENSE]
        if self.columns:
            targets = [self.columns.lane_of(code.binary("add", tile.first_row, row))]
        else:
            targets = [operands[operand].row_start(tile, row) for _, operand in this.stores]

        ahead = self._rows_ahead(this, tile, row)

        with code.loop(0, tile.columns, width) as column:
            lanes = Lanes(code, self.target, width, column, tile.columns)
            for dtype, start in ahead:
                lanes.prefetch(dtype, start)
            values.update(
                zip(dense, lanes.load([(terms[i].dtype, starts[i]) for i in dense]), strict=True)
            )
            for index in (each for each in varying if each not in dense):
                if terms[index].function and index not in this.restored:
                    values[index] = self._call(index, values)
                elif index in places and places[index].kind is Kind.POSITION:
                    values[index] = self._positions(
                        starts[index], places[index].strides[-1], column
                    )
                else:
                    values[index] = lanes.load_scratch(terms[index].dtype, starts[index])
                if index in this.saved:
                    lanes.store_scratch(values[index], starts[index])
            for index in this.reductions:
                self.reductions[index].add(values[terms[index].arguments[0]], lanes)
            results = [values[term] for term, _ in this.stores]
            if self.columns:
                self.columns.add(results[0], targets[0], lanes)
            else:
                lanes.store(
                    list(zip(results, targets, strict=True)), streams=self.signature.streams
                )

    def _rows_ahead(self, this: Pass, tile: Tile, row: Value) -> list[tuple[NumpyType, Value]]:
        """What to prefetch. The CPU's own guesses stop whenever a pass works from the cache."""
        signature = self.signature
        if not signature.prefetches or this is not signature.longest_pass:
            return []
        streamed = {operand for _, operand in signature.stores if signature.streams or self.columns}
        following = self.code.binary("add", row, self.frame.tile_rows)
        return [
            (place.dtype, place.row_start(tile, following))
            for index, place in enumerate(self.frame.operands)
            if place.kind is Kind.DENSE and index not in streamed
        ]

    def _positions(self, start: Value, stride: Value, column: Value) -> Value:
        code, width = self.code, self.signature.width
        columns = code.binary("add", code.splat(column, width), integers("i64", range(width)))
        return code.binary(
            "add", code.splat(start, width), code.binary("mul", columns, code.splat(stride, width))
        )
