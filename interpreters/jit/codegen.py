"""The LLVM IR of a kernel: `void kernel(parameters, arrays, begin, end)`.

`parameters` holds a `Tiling`, the extents, and for each operand its slot in `arrays`, its offset,
its strides, and the function that stages it. `begin` and `end` bound the shared loop.

    for each index of the outer loops, and each group of rows:
        for each pass:                  # one more for each reduction that another waits for
            compute what is constant along a row
            for each strip of columns:  # a tile; strided operands are staged here
                for each row: for each vector: the body
"""

from __future__ import annotations

from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from ...numerics import reductions
from ...numerics.dtypes import as_dtype
from ...numerics.element import Element
from ...numerics.reductions import LANES
from ...transforms.lowering.tracing import cached_trace
from .instructions import inline
from .ir import I64, POINTER, Function, Integer, Type, Value, constant, element_of, integers
from .lanes import Lanes, in_memory, load_scalar, store_scalar
from .native import Target
from .nodes import NumpyType
from .tiling import MAX_ROWS, Kind, Level, Pass, Signature, Tiling

_DATA_POINTER = object.__basicsize__
"""Where an array object keeps its address: the first field of numpy's public `PyArrayObject`."""


class _Operand(NamedTuple):
    dtype: NumpyType
    kind: Kind
    base: Value
    offset: Value
    strides: list[Value]
    stager: Value
    scratch: Value | None


class _Tile(NamedTuple):
    outer: list[Value]
    first_row: Value
    rows: Value
    first_column: Integer = 0
    columns: Integer = 0


def kernel_text(signature: Signature, target: Target) -> str:
    return _Kernel(signature, target).text()


class _Kernel:
    def __init__(self, signature: Signature, target: Target) -> None:
        self.signature, self.target = signature, target
        self.code = code = Function()
        self._parameters_read = 0
        self.shared_loop, self.tile_rows, self.tile_columns, self.lanes = (
            self._parameter() for _ in Tiling._fields
        )
        self.extents = [self._parameter() for _ in range(signature.rank)]
        self.pitch = self._padded(self.tile_columns)
        self.operands = [self._operand(*each) for each in signature.operands]
        self.uniform: dict[int, Value] = {}
        self.by_row = {
            index: code.variable(Type(in_memory(term.dtype)), MAX_ROWS)
            for index, term in enumerate(signature.terms)
            if signature.levels[index] is Level.ROW
        }
        self.totals = {
            index: code.variable(Type(element_of(_total_type(term.dtype))), MAX_ROWS)
            for index, term in enumerate(signature.terms)
            if term.combiner
        }
        self.cache_pitch = self._padded(self.extents[-1])
        self.caches = {
            index: self._scratch(signature.terms[index].dtype, self.tile_rows, self.cache_pitch)
            for each in signature.passes
            for index in each.saved
        }

    def text(self) -> str:
        signature, code = self.signature, self.code
        for index, level in enumerate(signature.levels):
            if level is Level.KERNEL:
                self.uniform[index] = self._scalar(index, self.uniform, [])
        accumulators = None
        if signature.column_combiner:
            accumulators = self._scratch(self.operands[-1].dtype, self.lanes, self.pitch)
        with ExitStack() as loops:
            outer = [
                loops.enter_context(code.loop(*self._range(i))) for i in range(signature.rank - 2)
            ]
            if accumulators:
                self._reduce_columns(outer, accumulators)
            else:
                self._work_on_rows(outer)
        return code.text(
            "define void @kernel(ptr %parameters, ptr %arrays, i64 %begin, i64 %end) nounwind"
        )

    # Parameters and addresses

    def _parameter(self, type_: Type = I64) -> Value:
        place = self.code.offset(Value(POINTER, "%parameters"), "i64", self._parameters_read)
        self._parameters_read += 1
        return self.code.load(type_, place)

    def _operand(self, dtype: NumpyType, kind: Kind) -> _Operand:
        code = self.code
        array = code.load(POINTER, code.offset(Value(POINTER, "%arrays"), "ptr", self._parameter()))
        base = code.load(POINTER, code.offset(array, "i8", _DATA_POINTER))
        offset, *strides = (self._parameter() for _ in range(1 + self.signature.rank))
        scratch = self._scratch(dtype, self.tile_rows, self.pitch) if kind is Kind.STAGED else None
        return _Operand(dtype, kind, base, offset, strides, self._parameter(POINTER), scratch)

    def _padded(self, count: Value) -> Value:
        """So that whole vectors of scratch memory can be read and written."""
        width = self.signature.width
        return self.code.binary("and", self.code.binary("add", count, width - 1), -width)

    def _scratch(self, dtype: NumpyType, rows: Value, pitch: Value) -> Value:
        count = self.code.binary("mul", rows, pitch)
        return self.code.let(POINTER, f"alloca {in_memory(dtype)}, {count}, align 64")

    def _range(self, loop: int) -> tuple[Value, Value]:
        loop %= self.signature.rank
        is_shared = self.code.compare("eq", self.shared_loop, loop)
        return (
            self.code.select(is_shared, Value(I64, "%begin"), 0),
            self.code.select(is_shared, Value(I64, "%end"), self.extents[loop]),
        )

    def _position(self, operand: _Operand, indices: list[Integer]) -> Value:
        position = operand.offset
        for index, stride in zip(indices, operand.strides, strict=False):
            position = self.code.binary("add", position, self.code.binary("mul", index, stride))
        return position

    def _address(self, operand: _Operand, indices: list[Integer]) -> Value:
        return self.code.offset(
            operand.base, in_memory(operand.dtype), self._position(operand, indices)
        )

    def _row_of(self, scratch: Value, dtype: NumpyType, row: Integer, pitch: Value) -> Value:
        return self.code.offset(scratch, in_memory(dtype), self.code.binary("mul", row, pitch))

    def _part(self, start: Value, end: Value, most: Value) -> Value:
        return self.code.intrinsic("smin", self.code.binary("sub", end, start), most)

    # Values that are constant along a row

    def _scalar(self, index: int, known: dict[int, Value], indices: list[Integer]) -> Value:
        term = self.signature.terms[index]
        if term.function:
            return inline(self.code, self.target, term.function, [known[i] for i in term.arguments])
        assert term.operand is not None
        if (operand := self.operands[term.operand]).kind is Kind.ROW_POSITION:
            return self._position(operand, indices)
        return load_scalar(self.code, term.dtype, self._address(operand, indices))

    def _row_value(self, index: int, row: Value) -> Value:
        if index in self.uniform:
            return self.uniform[index]
        dtype = self.signature.terms[index].dtype
        return load_scalar(
            self.code, dtype, self.code.offset(self.by_row[index], in_memory(dtype), row)
        )

    def _total(self, index: int, row: Value) -> tuple[Type, Value]:
        element = element_of(_total_type(self.signature.terms[index].dtype))
        return Type(element), self.code.offset(self.totals[index], element, row)

    def _start_pass(self, phase: int, tile: _Tile) -> None:
        """For each row: the values that are now known, their stores, and totals to reduce into."""
        signature, code = self.signature, self.code
        ready = [index for index in self.by_row if signature.phases[index] == phase]
        stores = [
            (term, self.operands[operand])
            for term, operand in signature.stores
            if signature.phases[term] == phase
            and (term, operand) not in signature.passes[phase].stores
        ]
        if not (ready or stores or signature.passes[phase].reductions):
            return
        with code.loop(0, tile.rows) as row:
            indices: list[Integer] = [*tile.outer, code.binary("add", tile.first_row, row)]
            for index in ready:
                term = signature.terms[index]
                if term.combiner:
                    value = code.convert(
                        "fptrunc", code.load(*self._total(index, row)), element_of(term.dtype)
                    )
                else:
                    value = self._scalar(
                        index, {i: self._row_value(i, row) for i in term.arguments}, indices
                    )
                store_scalar(
                    code, value, code.offset(self.by_row[index], in_memory(term.dtype), row)
                )
            for term, operand in stores:
                store_scalar(code, self._row_value(term, row), self._address(operand, indices))
            for index in signature.passes[phase].reductions:
                type_, place = self._total(index, row)
                term = signature.terms[index]
                code.store(_identity(term.combiner, term.dtype, type_), place)

    # The loops

    def _work_on_rows(self, outer: list[Value]) -> None:
        code = self.code
        (top, bottom), (left, right) = self._range(-2), self._range(-1)
        with code.loop(top, bottom, self.tile_rows) as first_row:
            group = _Tile(outer, first_row, self._part(first_row, bottom, self.tile_rows))
            for phase, this in enumerate(self.signature.passes):
                self._start_pass(phase, group)
                if this.terms:
                    with code.loop(left, right, self.tile_columns) as first_column:
                        columns = self._part(first_column, right, self.tile_columns)
                        self._tile(this, group._replace(first_column=first_column, columns=columns))

    def _reduce_columns(self, outer: list[Value], accumulators: Value) -> None:
        code, output, combiner = self.code, self.operands[-1], self.signature.column_combiner
        dtype, (left, right) = output.dtype, self._range(-1)
        vector = Type(element_of(dtype), self.signature.width)
        with code.loop(left, right, self.tile_columns) as first_column:
            columns = self._part(first_column, right, self.tile_columns)
            with code.loop(0, code.binary("mul", self.lanes, self.pitch), vector.width) as at:
                code.store(
                    _identity(combiner, dtype, vector),
                    code.offset(accumulators, vector.element, at),
                )
            with code.loop(0, self.extents[-2], self.tile_rows) as first_row:
                rows = self._part(first_row, self.extents[-2], self.tile_rows)
                tile = _Tile(outer, first_row, rows, first_column, columns)
                self._start_pass(0, tile)
                self._tile(self.signature.passes[0], tile, accumulators)
            with code.loop(1, LANES.bit_length()) as halvings:
                half = code.binary("mul", code.binary("lshr", self.lanes, halvings), self.pitch)
                with code.loop(0, half, vector.width) as at:
                    low = code.offset(accumulators, vector.element, at)
                    high = code.load(vector, code.offset(low, vector.element, half))
                    code.store(self._combine(combiner, dtype, code.load(vector, low), high), low)
            size = code.binary("mul", columns, dtype.itemsize)
            code.copy(self._address(output, [*outer, 0, first_column]), accumulators, size)

    def _tile(self, this: Pass, tile: _Tile, accumulators: Value | None = None) -> None:
        terms = self.signature.terms
        read = [operand for i in this.terms if (operand := terms[i].operand) is not None]
        for operand in read:
            self._stage(self.operands[operand], tile, inward=True)
        with self.code.loop(0, tile.rows) as row:
            self._row(this, tile, row, accumulators)
        for _, operand in () if accumulators else this.stores:
            self._stage(self.operands[operand], tile, inward=False)

    def _stage(self, operand: _Operand, tile: _Tile, *, inward: bool) -> None:
        if operand.scratch is None:
            return
        address = self._address(operand, [*tile.outer, tile.first_row, tile.first_column])
        sides = [
            f"{operand.scratch}, {self.pitch}, i64 1",
            f"{address}, {operand.strides[-2]}, {operand.strides[-1]}",
        ]
        target, source = sides if inward else reversed(sides)
        self.code.do(
            f"call void {operand.stager.name}({target}, {source}, {tile.rows}, {tile.columns})"
        )

    def _row(self, this: Pass, tile: _Tile, row: Value, accumulators: Value | None) -> None:
        signature, code, width = self.signature, self.code, self.signature.width
        terms = signature.terms
        absolute_row = code.binary("add", tile.first_row, row)
        indices: list[Integer] = [*tile.outer, absolute_row, tile.first_column]

        def start_of(operand: _Operand) -> Value:
            if operand.scratch:
                return self._row_of(operand.scratch, operand.dtype, row, self.pitch)
            return (self._position if operand.kind is Kind.POSITION else self._address)(
                operand, indices
            )

        values = {
            index: code.splat(self._row_value(index, row), width)
            for index in this.terms
            if signature.levels[index] is not Level.ELEMENT
        }
        varying = [index for index in this.terms if index not in values]
        loads = {
            i: self.operands[operand] for i in varying if (operand := terms[i].operand) is not None
        }
        sources = {index: start_of(operand) for index, operand in loads.items()}
        targets = [] if accumulators else [(i, start_of(self.operands[o])) for i, o in this.stores]
        caches = {
            i: code.offset(
                self._row_of(self.caches[i], terms[i].dtype, row, self.cache_pitch),
                in_memory(terms[i].dtype),
                tile.first_column,
            )
            for i in (*this.saved, *this.restored)
        }
        partials = {
            index: code.variable(Type(element_of(terms[index].dtype), LANES))
            for index in this.reductions
        }
        for index, variable in partials.items():
            term = terms[index]
            code.store(
                _identity(term.combiner, term.dtype, Type(element_of(term.dtype), LANES)), variable
            )
        if accumulators:
            lane = code.binary("and", absolute_row, code.binary("sub", self.lanes, 1))
            accumulators = self._row_of(accumulators, self.operands[-1].dtype, lane, self.pitch)

        for lanes in Lanes.over(code, self.target, width, tile.columns):
            dense = [index for index, operand in loads.items() if operand.kind is Kind.DENSE]
            values.update(
                zip(dense, lanes.load([(terms[i].dtype, sources[i]) for i in dense]), strict=True)
            )
            for index in varying:
                term = terms[index]
                if index in this.restored:
                    values[index] = lanes.load_scratch(term.dtype, caches[index])
                elif term.function:
                    values[index] = inline(
                        code, self.target, term.function, [values[i] for i in term.arguments]
                    )
                elif loads[index].kind is Kind.STAGED:
                    values[index] = lanes.load_scratch(term.dtype, sources[index])
                elif loads[index].kind is Kind.POSITION:
                    values[index] = self._positions(
                        sources[index], loads[index].strides[-1], lanes.column
                    )
                if index in this.saved:
                    lanes.store_scratch(values[index], caches[index])
            for index, variable in partials.items():
                self._accumulate(index, variable, values[terms[index].arguments[0]], lanes)
            if accumulators:
                dtype, value = self.operands[-1].dtype, values[this.stores[0][0]]
                total = self._combine(
                    signature.column_combiner, dtype, lanes.load_scratch(dtype, accumulators), value
                )
                lanes.store_scratch(total, accumulators)
            lanes.store([(values[index], address) for index, address in targets])

        for index, variable in partials.items():
            self._finish_block(index, variable, row)

    def _positions(self, start: Value, stride: Value, column: Value) -> Value:
        code, width = self.code, self.signature.width
        columns = code.binary("add", code.splat(column, width), integers("i64", range(width)))
        return code.binary(
            "add", code.splat(start, width), code.binary("mul", columns, code.splat(stride, width))
        )

    # Reductions along rows, in the order that `numerics.reductions` defines

    def _combine(self, combiner: str | None, dtype: NumpyType, a: Value, b: Value) -> Value:
        element = Element(
            reductions.COMBINE[combiner or ""], (as_dtype(dtype),) * 2, as_dtype(dtype)
        )
        return inline(self.code, self.target, cached_trace(element), [a, b])

    def _accumulate(self, index: int, variable: Value, value: Value, lanes: Lanes) -> None:
        code, term = self.code, self.signature.terms[index]
        value = lanes.filled(value, _identity(term.combiner, term.dtype, value.type))
        partial = code.load(Type(value.type.element, LANES), variable)
        for start in range(0, value.type.width, LANES):
            part = code.shuffle(value, value, range(start, start + LANES))
            partial = self._combine(term.combiner, term.dtype, partial, part)
        code.store(partial, variable)

    def _finish_block(self, index: int, variable: Value, row: Value) -> None:
        code, term = self.code, self.signature.terms[index]
        value = code.load(Type(element_of(term.dtype), LANES), variable)
        while (half := value.type.width // 2) > 1:
            low, high = (code.shuffle(value, value, range(i, i + half)) for i in (0, half))
            value = self._combine(term.combiner, term.dtype, low, high)
        low, high = (
            code.let(Type(value.type.element), f"extractelement {value}, i64 {i}") for i in (0, 1)
        )
        type_, place = self._total(index, row)
        block = code.convert(
            "fpext", self._combine(term.combiner, term.dtype, low, high), type_.element
        )
        code.store(
            self._combine(term.combiner, _total_type(term.dtype), code.load(type_, place), block),
            place,
        )


def _total_type(dtype: NumpyType) -> NumpyType:
    return np.dtype(np.float64) if dtype.kind == "f" else dtype


def _identity(combiner: str | None, dtype: NumpyType, type_: Type) -> Value:
    return constant(type_, reductions.identity(combiner or "", dtype))
