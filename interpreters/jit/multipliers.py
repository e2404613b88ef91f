"""The instructions that add products to totals, in the order of `numerics.matmul`.

Each works on *words* of 32 bits, which hold one element or a few that follow each other along the
shared axis.
"""

from __future__ import annotations

from typing import ClassVar

from ...numerics.casts.convert import convert
from ...numerics.dtypes import BF16, F32, I8, I32, DType
from ...numerics.matmul import has_exact_products
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from .instructions import inline
from .ir import Function, Type, Value, constant
from .native import Target
from .traces import cached_trace


def multiplier_for(left: DType, right: DType, target: Target) -> type[Multiplier]:
    """Return the fastest multiplier that `target` has for factors of these dtypes."""
    if left is right is BF16 and "avx512bf16" in target.features:
        return _Bf16Pairs
    if left is right is I8 and target.is_x86:
        return _ByteQuads if "avx512vnni" in target.features else _ShortPairs
    if not left.is_float:
        return _Integers
    return _Fused if has_exact_products(left, right) else Multiplier


class Multiplier:
    """Multiplies f32 words, and rounds each product before it is added."""

    TOTAL: ClassVar[DType] = F32
    PER_WORD: ClassVar[int] = 1
    RIGHT_ZERO: ClassVar[int] = 0
    """The word that stands for zeros of the right factor. What it adds to a total is taken off."""

    def __init__(self, code: Function, target: Target) -> None:
        self.code, self.target = code, target
        self.vector = Type("float" if self.TOTAL is F32 else "i32", target.words_per_vector)

    def words(self, elements: Value, dtype: DType) -> Value:
        """Return the words for `elements`, which are encodings in order along the shared axis."""
        if dtype is self.TOTAL:
            return elements
        options = {"src": dtype, "dst": self.TOTAL, "mode": Mode.NONE, "saturate": False}
        widen = cached_trace(Element(convert, (dtype,), self.TOTAL, options))
        return inline(self.code, self.target, widen, [elements])

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        """Return `totals` plus the products of the words `left` and `right`, lane by lane."""
        return self.code.binary("fadd", totals, self.code.binary("fmul", left, right))

    def finished(self, totals: Value) -> Value:
        """Return `totals` as they are to be stored."""
        return totals

    def fallback(self) -> tuple[Value, Multiplier] | None:
        """Return an i1 that says if the words so far need a slower multiplier, and that multiplier.

        The result is `None` if no words can need one.
        """
        return None


class _Fused(Multiplier):
    """Multiplies narrow floats, whose products are exact, with a fused multiply-add."""

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        code = self.code
        if self.target.fuses_multiply_add:
            return code.intrinsic("fma", left, right, totals)
        wide = (code.convert("fpext", value, "double") for value in (totals, left, right))
        return code.convert("fptrunc", super().add_products(*wide), "float")

    def finished(self, totals: Value) -> Value:
        """Add zero, since a negative product below the subnormals leaves -0 and not +0."""
        return self.code.binary("fadd", totals, 0)


class _Integers(Multiplier):
    TOTAL = I32

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        return self.code.binary("add", totals, self.code.binary("mul", left, right))


class _ShortPairs(_Integers):
    """`pmaddwd` adds the two products of a pair of 16-bit integers."""

    PER_WORD = 2
    _NAMES: ClassVar = {4: "sse2.pmadd.wd", 8: "avx2.pmadd.wd", 16: "avx512.pmaddw.d.512"}

    def words(self, elements: Value, dtype: DType) -> Value:
        shorts = self.code.convert("sext", elements, "i16")
        return self.code.reinterpret(shorts, Type("i32", elements.type.width // 2))

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        code, width = self.code, self.vector.width
        factors = (code.reinterpret(factor, Type("i16", 2 * width)) for factor in (left, right))
        return code.binary(
            "add", totals, code.call(self.vector, f"@llvm.x86.{self._NAMES[width]}", *factors)
        )


class _ByteQuads(_Integers):
    """`vpdpbusd` takes one factor as unsigned, so the right one has 128 added."""

    PER_WORD, RIGHT_ZERO = 4, 0x80808080

    def words(self, elements: Value, dtype: DType) -> Value:
        return self.code.reinterpret(elements, Type("i32", elements.type.width // 4))

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        factors = (self.code.reinterpret(factor, Type("i8", 64)) for factor in (right, left))
        return self.code.call(self.vector, "@llvm.x86.avx512.vpdpbusd.512", totals, *factors)


class _Bf16Pairs(Multiplier):
    """`vdpbf16ps` adds the product of the upper halves, and then that of the lower.

    It flushes subnormals. So it serves only while every element is zero or lies in a range in which
    each product is finite and a multiple of the least normal f32.
    """

    PER_WORD = 2
    _LEAST, _BEYOND = (127 - 56) << 7, (127 + 63) << 7
    _CODES = Type("i16", 32)

    def __init__(self, code: Function, target: Target) -> None:
        super().__init__(code, target)
        self._least, self._greatest = (code.variable(self._CODES) for _ in range(2))
        code.store(constant(self._CODES, -1), self._least)
        code.store(constant(self._CODES, 0), self._greatest)

    def words(self, elements: Value, dtype: DType) -> Value:
        code, width = self.code, elements.type.width
        swapped = code.shuffle(elements, elements, (lane ^ 1 for lane in range(width)))
        for codes in code.pieces(swapped, self._CODES.width):
            magnitudes = code.binary("and", codes, 0x7FFF)
            # One less than zero wraps round, and so is never the least.
            below = code.binary("sub", magnitudes, 1)
            for name, x, seen in ("umin", below, self._least), ("umax", magnitudes, self._greatest):
                code.store(code.intrinsic(name, code.load(self._CODES, seen), x), seen)
        return code.reinterpret(swapped, Type("float", width // 2))

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        factors = (self.code.reinterpret(factor, Type("bfloat", 32)) for factor in (left, right))
        return self.code.call(self.vector, "@llvm.x86.avx512bf16.dpbf16ps.512", totals, *factors)

    def fallback(self) -> tuple[Value, Multiplier]:
        code = self.code
        too_small = code.compare("ult", code.load(self._CODES, self._least), self._LEAST - 1)
        too_large = code.compare("uge", code.load(self._CODES, self._greatest), self._BEYOND)
        return code.any(code.binary("or", too_small, too_large)), _Bf16Halves(code, self.target)


class _Bf16Halves(_Fused):
    """Multiplies the words of `_Bf16Pairs` one half at a time, and so keeps subnormals."""

    def add_products(self, totals: Value, left: Value, right: Value) -> Value:
        code = self.code
        words = [code.convert("bitcast", factor, "i32") for factor in (left, right)]
        for op, operand in ("and", -1 << 16), ("shl", 16):
            halves = (code.convert("bitcast", code.binary(op, x, operand), "float") for x in words)
            totals = super().add_products(totals, *halves)
        return totals
