"""Sizes as LLVM instructions on 64-bit integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from ...dialects.ascend.intervals import INT64
from ...dialects.ascend.sizes import PREDICATES, Expr, Size, Variable, interval
from .ir import I1, I64, Function, Type, Value, constant
from .recorder import NotCompilable

_WITH_FLAG = Type("{i64, i1}")
TOO_LARGE = "has a size that does not fit in 64 bits"
BY_ZERO = "divides by zero in a size"


class SizeCode:
    """Emits each size once. A call returns its i64 value, which equals Python's.

    Where that does not exist or does not fit, `fail_if` gets the condition and the cause.
    """

    def __init__(
        self,
        code: Function,
        load: Callable[[Variable], Value],
        fail_if: Callable[[Value, str], None],
    ) -> None:
        self._code, self._load, self._fail_if = code, load, fail_if
        self._values: dict[Size, Value] = {}

    def __call__(self, size: Size) -> Value:
        if size not in self._values:
            self._values[size] = self._compute(size)
        return self._values[size]

    def truth(self, size: Size) -> Value:
        """Return an i1 that says whether `size` is not zero."""
        return self._code.compare("ne", self(size), 0)

    def _compute(self, size: Size) -> Value:
        if isinstance(size, int):
            if not INT64[0] <= size <= INT64[1]:
                raise NotCompilable
            return constant(I64, size)
        if isinstance(size, Variable):
            return self._load(size)
        code = self._code
        if size.op == "wrap":
            return self._wrapping(size.args[0])
        x = [self(argument) for argument in size.args]
        match size.op:
            case "+" | "*":
                return reduce(
                    lambda a, b: self._exact("add" if size.op == "+" else "mul", a, b, size), x
                )
            case "min" | "max":
                return reduce(lambda a, b: code.intrinsic(f"s{size.op}", a, b), x)
            case "floordiv" | "ceildiv" | "truncdiv" | "mod" | "rem":
                return self._divided(size, *x)
            case "floor" | "ceil":
                return x[0]
            case "abs":
                return code.intrinsic("smax", x[0], self(-size.args[0]))
            case "bitand":
                return code.binary("and", *x)
            case "exp2":
                self._fail_if(code.compare("sgt", x[0], 62), TOO_LARGE)
                return code.binary("shl", 1, code.intrinsic("smax", x[0], 0))
            case "select":
                return code.select(self.truth(size.args[0]), x[1], x[2])
            case "not":
                holds = code.compare("eq", x[0], 0)
            case "and" | "or":
                holds = code.binary(size.op, *map(self.truth, size.args))
            case _:
                holds = code.compare(PREDICATES[size.op], *x)
        return code.convert("zext", holds, "i64")

    def _exact(self, op: str, a: Value, b: Value, size: Expr) -> Value:
        """Emit a step of the sum or product `size`, checked unless the whole is sure to fit."""
        code, (low, high) = self._code, interval(size)
        if INT64[0] <= low and high <= INT64[1]:
            return code.binary(op, a, b)
        pair = code.let(_WITH_FLAG, f"call {_WITH_FLAG} @llvm.s{op}.with.overflow.i64({a}, {b})")
        self._fail_if(code.let(I1, f"extractvalue {pair}, 1"), TOO_LARGE)
        return code.let(I64, f"extractvalue {pair}, 0")

    def _wrapping(self, size: Size) -> Value:
        if isinstance(size, int):
            return constant(I64, (size - INT64[0]) % (1 << 64) + INT64[0])
        if size.op not in ("+", "*"):
            return self(size)
        op = "add" if size.op == "+" else "mul"
        return reduce(lambda a, b: self._code.binary(op, a, b), map(self._wrapping, size.args))

    def _divided(self, size: Expr, a: Value, b: Value) -> Value:
        code, (low, high) = self._code, interval(size.args[1])
        if low <= 0 <= high:
            self._fail_if(code.compare("eq", b, 0), BY_ZERO)
        if low <= -1 <= high:  # The instruction traps on the one quotient that does not fit.
            traps = code.binary("and", code.compare("eq", b, -1), code.compare("eq", a, INT64[0]))
            self._fail_if(traps, TOO_LARGE)
        quotient, rest = code.binary("sdiv", a, b), code.binary("srem", a, b)
        if size.op in ("truncdiv", "rem"):
            return quotient if size.op == "truncdiv" else rest
        signs = code.compare(
            "sge" if size.op == "ceildiv" else "slt", code.binary("xor", rest, b), 0
        )
        is_off = code.binary("and", code.compare("ne", rest, 0), signs)
        if size.op == "mod":
            return code.select(is_off, code.binary("add", rest, b), rest)
        step = code.convert("zext", is_off, "i64")
        return code.binary("add" if size.op == "ceildiv" else "sub", quotient, step)
