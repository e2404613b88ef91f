"""Writing LLVM IR as text, which is several times faster than building it as objects."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from .nodes import NumpyType


class Type(NamedTuple):
    """An LLVM scalar type, or a vector of `width` of them."""

    element: str
    width: int = 1

    def __str__(self) -> str:
        return self.element if self.width == 1 else f"<{self.width} x {self.element}>"

    @property
    def suffix(self) -> str:
        """The type as it is spelt in the name of an intrinsic, such as `v16f32`."""
        name = {"half": "f16", "float": "f32", "double": "f64"}.get(self.element, self.element)
        return name if self.width == 1 else f"v{self.width}{name}"

    @property
    def element_bytes(self) -> int:
        return {"float": 4, "double": 8}.get(self.element) or int(self.element[1:]) // 8

    def of(self, element: str) -> Type:
        """Return the type of the same width with another element type."""
        return Type(element, self.width)


class Value(NamedTuple):
    """An SSA value or a constant, which prints with its type, as operands do."""

    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


I1, I32, I64, POINTER = Type("i1"), Type("i32"), Type("i64"), Type("ptr")


def element_of(dtype: NumpyType) -> str:
    """Return the LLVM type for `dtype`. f16 is an i16, since not every CPU can convert it."""
    if dtype.kind == "f" and dtype.itemsize > 2:
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


def constant(type_: Type, number: float) -> Value:
    """Return `number` as a constant, repeated in each lane if `type_` is a vector."""
    is_float = type_.element in ("float", "double")
    text = "0x" + struct.pack(">d", number).hex() if is_float else str(int(number))
    return Value(type_, text if type_.width == 1 else f"splat ({type_.element} {text})")


def integers(element: str, numbers: Iterable[int]) -> Value:
    """Return a constant vector of these `numbers`."""
    items = [f"{element} {number}" for number in numbers]
    return Value(Type(element, len(items)), f"<{', '.join(items)}>")


Integer = Value | int
_LIKELY = '!{!"branch_weights", i32 100, i32 1}'


class Function:
    """Builds a function's body. Each method emits instructions, and returns their result.

    Variables are `alloca`s, which LLVM turns into registers. A Python integer stands for an i64
    constant.
    """

    def __init__(self) -> None:
        self._entry: list[str] = []
        self._lines: list[str] = []
        self._count = 0

    def text(self, header: str, ending: str = "ret void") -> str:
        """Return the IR of the whole function."""
        return "\n".join((header + " {", *self._entry, *self._lines, ending, "}"))

    def fresh(self) -> str:
        """Return a new name for a value or a label."""
        self._count += 1
        return f"v{self._count}"

    def do(self, instruction: str) -> None:
        """Emit text that gives no value, such as a store, a branch or a label."""
        self._lines.append(instruction)

    def let(self, type_: Type, instruction: str) -> Value:
        """Emit an instruction that gives a value of `type_`."""
        self._lines.append(f"%{(name := self.fresh())} = {instruction}")
        return Value(type_, f"%{name}")

    def variable(self, type_: Type, count: int = 1) -> Value:
        """Return a pointer to `count` values of `type_`, allocated in the entry block."""
        self._entry.append(f"%{(name := self.fresh())} = alloca {type_}, i64 {count}, align 64")
        return Value(POINTER, f"%{name}")

    def allocate(self, element: str, count: Value) -> Value:
        """Return stack memory whose size is known only when the function runs."""
        return self.let(POINTER, f"alloca {element}, {count}, align 64")

    def load(self, type_: Type, pointer: Value) -> Value:
        return self.let(type_, f"load {type_}, {pointer}, align 1")

    def store(self, value: Value, pointer: Value) -> None:
        self.do(f"store {value}, {pointer}, align 1")

    def masked_load(self, type_: Type, pointer: Value, mask: Value) -> Value:
        """Load the lanes in `mask`. The others are zero, and their memory is not touched."""
        zeros = Value(type_, "zeroinitializer")
        return self.call(type_, f"@llvm.masked.load.{type_.suffix}.p0", pointer, mask, zeros)

    def masked_store(self, value: Value, pointer: Value, mask: Value) -> None:
        self.run(f"@llvm.masked.store.{value.type.suffix}.p0", value, pointer, mask)

    def offset(self, pointer: Value, element: str, index: Integer) -> Value:
        """Return `pointer`, advanced by `index` values of the type `element`."""
        return self.let(POINTER, f"getelementptr {element}, {pointer}, {_wide(index)}")

    def binary(self, op: str, a: Integer, b: Integer) -> Value:
        left = _wide(a)
        right = b if isinstance(b, Value) else constant(left.type, b)
        return self.let(left.type, f"{op} {left}, {right.name}")

    def compare(self, predicate: str, a: Integer, b: Integer) -> Value:
        result = self.binary(f"icmp {predicate}", a, b)
        return Value(result.type.of("i1"), result.name)

    def select(self, condition: Value, a: Integer, b: Integer) -> Value:
        return self.let(_wide(a).type, f"select {condition}, {_wide(a)}, {_wide(b)}")

    def convert(self, op: str, value: Value, element: str) -> Value:
        """Emit the conversion `op` to another element type, unless `value` has it already."""
        if value.type.element == element:
            return value
        return self.let(type_ := value.type.of(element), f"{op} {value} to {type_}")

    def reinterpret(self, value: Value, type_: Type) -> Value:
        """Return the bits of `value` as `type_`, which may have another width."""
        return self.let(type_, f"bitcast {value} to {type_}")

    def rounded_up(self, count: Value, multiple: int) -> Value:
        """Return `count`, rounded up to a `multiple`."""
        beyond = self.binary("add", count, multiple - 1)
        return self.binary("sub", beyond, self.binary("urem", beyond, multiple))

    def call(self, type_: Type, callee: str, *arguments: Integer) -> Value:
        return self.let(type_, f"call {type_} {callee}({_listed(arguments)})")

    def run(self, callee: str, *arguments: Integer) -> None:
        """Call a function that has no result."""
        self.do(f"call void {callee}({_listed(arguments)})")

    def any(self, flags: Value) -> Value:
        """Return whether any lane of a vector of i1 is set."""
        return self.compare("ne", self.reinterpret(flags, Type(f"i{flags.type.width}")), 0)

    def folded(self, op: str, vector: Value) -> Value:
        """Return the lanes of a vector of integers, combined into one."""
        name = f"@llvm.vector.reduce.{op}.{vector.type.suffix}"
        return self.call(Type(vector.type.element), name, vector)

    def lane(self, vector: Value, number: int) -> Value:
        """Return one lane of `vector`, as a scalar."""
        return self.let(Type(vector.type.element), f"extractelement {vector}, i64 {number}")

    def pieces(self, vector: Value, width: int) -> list[Value]:
        """Return `vector` cut into vectors of `width` lanes."""
        starts = range(0, vector.type.width, width)
        return [self.shuffle(vector, vector, range(start, start + width)) for start in starts]

    def joined(self, pieces: Sequence[Value]) -> Value:
        """Return `pieces`, whose number is a power of two, as one vector."""
        if (half := len(pieces) // 2) == 0:
            return pieces[0]
        low, high = self.joined(pieces[:half]), self.joined(pieces[half:])
        return self.shuffle(low, high, range(2 * low.type.width))

    def intrinsic(self, name: str, *arguments: Integer) -> Value:
        """Call an intrinsic whose result and overloaded type are those of its first argument."""
        type_ = _wide(arguments[0]).type
        return self.call(type_, f"@llvm.{name}.{type_.suffix}", *arguments)

    def shuffle(self, a: Value, b: Value, lanes: Iterable[int]) -> Value:
        """Return the `lanes` of `a` and `b` joined, in that order."""
        mask = integers("i32", lanes)
        return self.let(Type(a.type.element, mask.type.width), f"shufflevector {a}, {b}, {mask}")

    def splat(self, scalar: Value, width: int) -> Value:
        """Return a vector with `scalar` in each of `width` lanes."""
        type_ = Type(scalar.type.element, width)
        first = self.let(type_, f"insertelement {type_} poison, {scalar}, i64 0")
        return self.let(
            type_, f"shufflevector {first}, {type_} poison, <{width} x i32> zeroinitializer"
        )

    def prefetch(self, address: Value) -> None:
        """Fetch the line at `address`, which need not be valid, into the L2 cache."""
        self.do(f"call void @llvm.prefetch.p0({address}, i32 0, i32 2, i32 1)")

    def copy(self, target: Value, source: Value, size: Integer) -> None:
        self.do(f"call void @llvm.memcpy.p0.p0.i64({target}, {source}, {_wide(size)}, i1 false)")

    @contextmanager
    def loop(self, start: Integer, end: Integer, step: Integer = 1) -> Iterator[Value]:
        """Emit a loop over `range(start, end, step)` around the block, and give its index."""
        counter, label = self.variable(I64), self.fresh()
        self.store(_wide(start), counter)
        self.do(
            f"br {self.compare('slt', start, end)}, label %{label}, label %{label}.end\n{label}:"
        )
        index = self.load(I64, counter)
        yield index
        self.store(following := self.binary("add nsw", index, step), counter)
        self.do(f"br {self.compare('slt', following, end)}, label %{label}, label %{label}.end")
        self.do(f"{label}.end:")

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        """Emit the block so that it runs only if `condition` holds."""
        label = self.fresh()
        self.do(f"br {condition}, label %{label}, label %{label}.end\n{label}:")
        yield
        self.do(f"br label %{label}.end\n{label}.end:")

    def branches(self, condition: Value, *, is_likely: bool = True) -> Iterator[bool]:
        """Emit an if-else. It yields True, then False, and the caller emits each side in turn."""
        label, weights = self.fresh(), f", !prof {_LIKELY}" if is_likely else ""
        self.do(f"br {condition}, label %{label}.True, label %{label}.False{weights}")
        for case in (True, False):
            self.do(f"{label}.{case}:")
            yield case
            self.do(f"br label %{label}")
        self.do(f"{label}:")


def _wide(value: Integer) -> Value:
    return value if isinstance(value, Value) else constant(I64, value)


def _listed(arguments: Iterable[Integer]) -> str:
    return ", ".join(str(_wide(argument)) for argument in arguments)
