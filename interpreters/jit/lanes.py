"""The innermost loop, and vector loads and stores that stop at the end of a row."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

from ...numerics.reductions import LANES
from .ir import I64, Function, Integer, Type, Value, constant, element_of, integers
from .native import Target
from .nodes import NumpyType

_CACHE_LINE = 64
WIDEST_VECTOR = 4 * LANES


def stored_type(dtype: NumpyType) -> str:
    """Return the LLVM type in which an element of `dtype` is stored. A bool takes a byte."""
    return "i8" if dtype.kind == "b" else element_of(dtype)


def _loaded(code: Function, dtype: NumpyType, value: Value) -> Value:
    return code.compare("ne", value, 0) if dtype.kind == "b" else value


def _storable(code: Function, value: Value) -> Value:
    return code.convert("zext", value, "i8") if value.type.element == "i1" else value


def load_value(code: Function, dtype: NumpyType, address: Value, width: int = 1) -> Value:
    """Load a scalar, or a vector of `width` lanes. A bool's byte becomes an i1."""
    return _loaded(code, dtype, code.load(Type(stored_type(dtype), width), address))


def store_value(code: Function, value: Value, address: Value) -> None:
    """Store a scalar or a vector. An i1 is widened to a byte."""
    code.store(_storable(code, value), address)


def _first_lanes(code: Function, count: Value, width: int) -> Value:
    """Return a mask of `width` lanes, of which the first `count`, less than 64, are set."""
    bits = code.binary("xor", code.binary("shl", -1, count), -1)
    return code.reinterpret(code.convert("trunc", bits, f"i{width}"), Type("i1", width))


def _lanes_below(code: Function, count: Value, width: int) -> Value:
    """Return the mask of `_first_lanes` by a comparison, for a CPU without mask registers."""
    limit = code.splat(code.convert("trunc", count, "i32"), width)
    return code.compare("slt", integers("i32", range(width)), limit)


class Spilled:
    """A vector on the stack, whose lanes are read and written by number."""

    def __init__(self, code: Function, value: Value) -> None:
        self._code, self._is_bool = code, value.type.element == "i1"
        self._type = (stored := _storable(code, value)).type
        self._home = code.variable(self._type)
        code.store(stored, self._home)

    def _read(self, type_: Type, address: Value) -> Value:
        value = self._code.load(type_, address)
        return self._code.compare("ne", value, 0) if self._is_bool else value

    def __getitem__(self, lane: Integer) -> Value:
        element = self._type.element
        return self._read(Type(element), self._code.offset(self._home, element, lane))

    def __setitem__(self, lane: Integer, value: Value) -> None:
        store_value(self._code, value, self._code.offset(self._home, self._type.element, lane))

    def vector(self) -> Value:
        """Load and return the whole vector."""
        return self._read(self._type, self._home)


class Lanes:
    """One step of the innermost loop: `width` elements from `column` on, or as many as are left.

    The body exists once, which halves the compile time; only its accesses have two forms. Those of
    the last step are masked, or else go through the stack. Masking them all would be simpler, but
    then some CPUs do not prefetch.
    """

    def __init__(
        self, code: Function, target: Target, width: int, column: Value, end: Integer
    ) -> None:
        self.code, self.target, self.width, self.column = code, target, width, column
        self._left = code.binary("sub", end, column)
        self._is_whole = code.compare("sge", self._left, width)

    def _mask(self) -> Value:
        """Return the mask of the lanes that the last step has."""
        mask_of = _first_lanes if self.target.has_masks else _lanes_below
        return mask_of(self.code, self._left, self.width)

    def _cases(self) -> Iterator[bool]:
        """Emit a branch on whether the step is whole, as `Function.branches` does."""
        return self.code.branches(self._is_whole)

    def filled(self, value: Value, filler: Value) -> Value:
        """Return `value`, with `filler` in the lanes that are past the end."""
        code, result = self.code, self.code.variable(value.type)
        for is_whole in self._cases():
            code.store(value if is_whole else code.select(self._mask(), value, filler), result)
        return code.load(value.type, result)

    def one_by_one(self) -> AbstractContextManager[Value]:
        """Emit a loop over the lanes that are not past the end, and give the lane's number."""
        return self.code.loop(0, self.code.intrinsic("smin", self._left, self.width))

    def spilled(self, value: Value) -> Spilled:
        """Store `value` on the stack, so that its lanes can be reached by a run-time number."""
        return Spilled(self.code, value)

    def blank(self, dtype: NumpyType) -> Spilled:
        """Return a vector of zeros on the stack, to be filled lane by lane."""
        return self.spilled(Value(Type(element_of(dtype), self.width), "zeroinitializer"))

    def _at(self, row: Value, type_: Type) -> Value:
        return self.code.offset(row, type_.element, self.column)

    def _bytes_left(self, type_: Type) -> Value:
        return self.code.binary("mul", self._left, type_.element_bytes)

    def load_scratch(self, dtype: NumpyType, row: Value) -> Value:
        """Load this step's vector from a row of scratch memory, which needs no mask."""
        type_ = Type(stored_type(dtype), self.width)
        return _loaded(self.code, dtype, self.code.load(type_, self._at(row, type_)))

    def store_scratch(self, value: Value, row: Value) -> None:
        """Store this step's vector in a row of scratch memory, which needs no mask."""
        value = _storable(self.code, value)
        self.code.store(value, self._at(row, value.type))

    def load(self, rows: Sequence[tuple[NumpyType, Value]]) -> list[Value]:
        """Load this step's vector from each row, given as a dtype and an address."""
        code = self.code
        types = [Type(stored_type(dtype), self.width) for dtype, _ in rows]
        results = [code.variable(type_) for type_ in types]
        for is_whole in self._cases() if rows else ():
            for type_, (_, row), result in zip(types, rows, results, strict=True):
                load = code.load if is_whole else self._load_part
                code.store(load(type_, self._at(row, type_)), result)
        values = map(code.load, types, results)
        return [_loaded(code, dtype, value) for (dtype, _), value in zip(rows, values, strict=True)]

    def _word_masks(self, type_: Type) -> Iterator[Value | None]:
        """Yield each case of the last step: a mask for its 32-bit words, or else `None`."""
        code, size = self.code, self._bytes_left(type_)
        words = type_.width * type_.element_bytes // 4
        if not self.target.masks_words:
            yield None
            return
        ends_on_a_word = code.compare("eq", code.binary("and", size, 3), 0)
        for is_masked in [True] if type_.element_bytes >= 4 else code.branches(ends_on_a_word):
            yield _lanes_below(code, code.binary("lshr", size, 2), words) if is_masked else None

    def _load_part(self, type_: Type, address: Value) -> Value:
        code = self.code
        if self.target.has_masks:
            return code.masked_load(type_, address, self._mask())
        result, spill = code.variable(type_), code.variable(type_)
        for mask in self._word_masks(type_):
            if mask:
                words = code.masked_load(mask.type.of("i32"), address, mask)
                code.store(code.reinterpret(words, type_), result)
            else:
                code.store(Value(type_, "zeroinitializer"), spill)
                code.copy(spill, address, self._bytes_left(type_))
                code.store(code.load(type_, spill), result)
        return code.load(type_, result)

    def prefetch(self, dtype: NumpyType, row: Value) -> None:
        """Prefetch the part of `row` that this step covers."""
        start = self._at(row, Type(stored_type(dtype)))
        for line in range(0, self.width * dtype.itemsize, _CACHE_LINE):
            self.code.prefetch(self.code.offset(start, "i8", line))

    def store(self, rows: Sequence[tuple[Value, Value]], *, streams: bool) -> None:
        """Store each vector in its row. If `streams`, whole vectors bypass the cache."""
        store_whole = self._stream if streams else self.code.store
        pairs = [(_storable(self.code, value), row) for value, row in rows]
        for is_whole in self._cases() if rows else ():
            for value, row in pairs:
                (store_whole if is_whole else self._store_part)(value, self._at(row, value.type))

    def _stream(self, value: Value, address: Value) -> None:
        """Store past the cache, which saves reading the line. numpy aligns to 16 bytes only."""
        code = self.code
        misalignment = code.binary("and", code.convert("ptrtoint", address, "i64"), 15)
        for is_aligned in code.branches(code.compare("eq", misalignment, 0)):
            hint = "16, !nontemporal !{i32 1}" if is_aligned else "1"
            code.do(f"store {value}, {address}, align {hint}")

    def _store_part(self, value: Value, address: Value) -> None:
        code = self.code
        if self.target.has_masks:
            code.masked_store(value, address, self._mask())
            return
        for mask in self._word_masks(value.type):
            if mask:
                code.masked_store(code.reinterpret(value, mask.type.of("i32")), address, mask)
            else:
                code.store(value, spill := code.variable(value.type))
                code.copy(address, spill, self._bytes_left(value.type))


class _KnownStep(Lanes):
    """A step whose place in the row is known, so that it needs no branch. The target has masks."""

    def __init__(
        self, code: Function, target: Target, lanes: range, end: Integer, *, is_last: bool
    ) -> None:
        super().__init__(code, target, len(lanes), constant(I64, lanes.start), end)
        self._is_last = is_last

    def _cases(self) -> Iterator[bool]:
        yield not self._is_last

    def _mask(self) -> Value:
        """Mask only the last register, so that LLVM drops the masks of the others."""
        code, full = self.code, self.width - LANES
        last = _first_lanes(code, code.binary("sub", self._left, full), LANES)
        return code.joined([*[constant(last.type, 1)] * (full // LANES), last])


def unrolled_steps(code: Function, target: Target, capacity: int, end: Integer) -> Iterator[Lanes]:
    """Yield the steps of a row whose `end` is within the last `LANES` lanes of `capacity`.

    Their widths are powers of two, since LLVM makes slow code of other vectors.
    """
    column = 0
    while left := capacity - column:
        power_of_two = 1 << (left.bit_length() - 1)
        lanes = range(column, column + min(WIDEST_VECTOR, power_of_two))
        yield _KnownStep(code, target, lanes, end, is_last=lanes.stop == capacity)
        column = lanes.stop
