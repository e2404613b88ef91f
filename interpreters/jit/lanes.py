"""The innermost loop, and vector loads and stores that stop at the end of a row."""

from __future__ import annotations

from collections.abc import Sequence

from .ir import POINTER, Function, Integer, Type, Value, element_of, integers
from .native import Target
from .nodes import NumpyType

_BYTES = {"float": 4, "double": 8}


def in_memory(dtype: NumpyType) -> str:
    return "i8" if dtype.kind == "b" else element_of(dtype)


def _loaded(code: Function, dtype: NumpyType, value: Value) -> Value:
    return code.compare("ne", value, 0) if dtype.kind == "b" else value


def _storable(code: Function, value: Value) -> Value:
    return code.convert("zext", value, "i8") if value.type.element == "i1" else value


def load_scalar(code: Function, dtype: NumpyType, address: Value) -> Value:
    return _loaded(code, dtype, code.load(Type(in_memory(dtype)), address))


def store_scalar(code: Function, value: Value, address: Value) -> None:
    code.store(_storable(code, value), address)


class Lanes:
    """One step of the innermost loop: `width` elements from `column` on, or as many as are left.

    The body exists once, which halves the compile time. With AVX-512 every access is masked; on
    other CPUs the accesses of the last step go through the stack.
    """

    def __init__(
        self, code: Function, target: Target, width: int, column: Value, end: Integer
    ) -> None:
        self.code, self.target, self.width, self.column = code, target, width, column
        self._count = code.intrinsic("umin", code.binary("sub", end, column), width)
        self._is_whole = code.compare("eq", self._count, width)
        if target.has_masks:
            bits = code.binary("xor", code.binary("shl", -1, self._count), -1)
            packed = code.convert("trunc", bits, f"i{width}")
            self._mask = code.let(Type("i1", width), f"bitcast {packed} to <{width} x i1>")
        else:
            count = code.splat(code.convert("trunc", self._count, "i32"), width)
            self._mask = code.compare("slt", integers("i32", range(width)), count)

    def filled(self, value: Value, filler: Value) -> Value:
        """`value`, with `filler` in the lanes that are past the end."""
        return self.code.select(self._mask, value, filler)

    def _at(self, row: Value, element: str) -> Value:
        return self.code.offset(row, element, self.column)

    def _bytes_left(self, element: str) -> Value:
        return self.code.binary("mul", self._count, _BYTES.get(element) or int(element[1:]) // 8)

    def load_scratch(self, dtype: NumpyType, row: Value) -> Value:
        type_ = Type(in_memory(dtype), self.width)
        return _loaded(self.code, dtype, self.code.load(type_, self._at(row, type_.element)))

    def store_scratch(self, value: Value, row: Value) -> None:
        value = _storable(self.code, value)
        self.code.store(value, self._at(row, value.type.element))

    def _masked_load(self, type_: Type, address: Value) -> Value:
        arguments = f"{address}, {self._mask}, {type_} zeroinitializer"
        return self.code.let(
            type_, f"call {type_} @llvm.masked.load.{type_.suffix}.p0({arguments})"
        )

    def load(self, rows: Sequence[tuple[NumpyType, Value]]) -> list[Value]:
        code = self.code
        types = [Type(in_memory(dtype), self.width) for dtype, _ in rows]
        addresses = [
            self._at(row, type_.element) for (_, row), type_ in zip(rows, types, strict=True)
        ]
        if self.target.has_masks:
            values = [self._masked_load(*each) for each in zip(types, addresses, strict=True)]
        else:
            chosen = [code.variable(POINTER) for _ in rows]
            for is_whole in code.branches(self._is_whole):
                for type_, address, variable in zip(types, addresses, chosen, strict=True):
                    source = address if is_whole else code.variable(type_)
                    if not is_whole:
                        code.copy(source, address, self._bytes_left(type_.element))
                    code.store(source, variable)
            values = [
                code.load(t, code.load(POINTER, v)) for t, v in zip(types, chosen, strict=True)
            ]
        return [_loaded(code, dtype, value) for (dtype, _), value in zip(rows, values, strict=True)]

    def store(self, rows: Sequence[tuple[Value, Value]]) -> None:
        code = self.code
        values = [_storable(code, value) for value, _ in rows]
        pairs = [
            (v, self._at(row, v.type.element)) for v, (_, row) in zip(values, rows, strict=True)
        ]
        if self.target.has_masks:
            for value, address in pairs:
                name = f"llvm.masked.store.{value.type.suffix}.p0"
                code.do(f"call void @{name}({value}, {address}, {self._mask})")
            return
        for is_whole in code.branches(self._is_whole):
            for value, address in pairs:
                code.store(value, spill := address if is_whole else code.variable(value.type))
                if not is_whole:
                    code.copy(address, spill, self._bytes_left(value.type.element))
