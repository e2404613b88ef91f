"""Sizes as values of type `index`."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from xdsl.builder import Builder
from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.sizes import (
    LOOKUPS,
    PREDICATES,
    Expr,
    Size,
    apply,
    interval,
    product,
    total,
)
from ...numerics.errors import AscendError

INDEX = IndexType()
INDEX_OPS: dict[str, Any] = {
    "+": arith.AddiOp,
    "*": arith.MuliOp,
    "floordiv": arith.FloorDivSIOp,
    "ceildiv": arith.CeilDivSIOp,
    "truncdiv": arith.DivSIOp,
    "rem": arith.RemSIOp,
    "min": arith.MinSIOp,
    "max": arith.MaxSIOp,
    "bitand": arith.AndIOp,
}
_CONNECTIVES: dict[str, Any] = {"min": arith.AndIOp, "max": arith.OrIOp}
_DIVISIONS = ("floordiv", "ceildiv", "truncdiv")


class Indices:
    """Emits each size once with `builder`. `leaf` gives the value of a symbol or a look-up."""

    def __init__(self, builder: Builder, leaf: Callable[[Expr], SSAValue]) -> None:
        self._builder, self._leaf = builder, leaf
        self._values = ChainMap[Size, SSAValue]()
        self._conditions = ChainMap[Size, SSAValue]()
        self.asserted = ChainMap[Size, bool]()
        """The conditions that are sure to hold at this point, since the code has checked them."""

    def nested(self) -> Indices:
        """Return the `Indices` of a region, which sees ours so far but adds none to them."""
        inner = Indices(self._builder, self._leaf)
        inner._values, inner._conditions = self._values.new_child(), self._conditions.new_child()
        inner.asserted = self.asserted.new_child()
        return inner

    def define(self, variable: Size, value: SSAValue) -> None:
        """Let `value` stand for `variable` from now on."""
        self._values[variable] = value

    def condition(self, size: Size) -> SSAValue:
        """Return an `i1` that says whether `size` is not 0."""
        if size not in self._conditions:
            self._conditions[size] = self._test(size)
        return self._conditions[size]

    def _test(self, size: Size) -> SSAValue:
        if isinstance(size, Expr) and size.op in _CONNECTIVES and all(map(_is_truth, size.args)):
            terms = [self.condition(argument) for argument in size.args]
            return reduce(lambda a, b: self._emit(_CONNECTIVES[size.op](a, b)), terms)
        is_comparison = isinstance(size, Expr) and size.op in PREDICATES
        test = size if isinstance(size, Expr) and is_comparison else Expr("ne", (size, 0))
        left, right = (self[side] for side in _over_one_denominator(test.args)[0])
        return self._emit(arith.CmpiOp(left, right, PREDICATES[test.op]))

    def __getitem__(self, size: Size) -> SSAValue:
        if size not in self._values:
            self._values[size] = self._compute(size)
        return self._values[size]

    def _emit(self, op: Operation) -> SSAValue:
        return self._builder.insert(op).results[0]

    def _compute(self, size: Size) -> SSAValue:
        if isinstance(size, int):
            if not -(1 << 63) <= size < 1 << 63:
                raise AscendError(f"has the size {size}, which does not fit in an index")
            value = self._emit(arith.ConstantOp(IntegerAttr(size, INDEX)))
            value.name_hint = f"c{size}".replace("-", "m")
            return value
        if size.op in ("symbol", *LOOKUPS):
            return self._leaf(size)
        if size.op in PREDICATES:
            return self._emit(arith.SelectOp(self.condition(size), self[1], self[0]))
        if (simpler := _in_whole_numbers(size)) is not None:
            return self[simpler]
        if size.op == "select":
            condition, a, b = size.args
            return self._emit(arith.SelectOp(self.condition(condition), self[a], self[b]))
        if size.op == "exp2":
            return self._emit(arith.ShLIOp(self[1], self[apply("max", size.args[0], 0)]))
        operands = [self[argument] for argument in size.args]
        return reduce(lambda a, b: self._emit(INDEX_OPS[size.op](a, b)), operands)


def _in_whole_numbers(size: Expr) -> Size | None:
    """Return `size` in terms that `arith` has, or `None` if its own op is one of them."""
    first, last = size.args[0], size.args[-1]
    has_fraction = any(map(is_fraction, size.args))
    match size.op:
        case "/" | "+" | "*" | "min" | "max" if has_fraction or size.op == "/":
            return apply("floordiv", *_fraction(size))
        case "floor" | "ceil":
            return apply(f"{size.op}div", *_fraction(first))
        case op if op in _DIVISIONS and has_fraction:
            return apply(op, *_fraction(Expr("/", size.args)))
        case "mod":
            return first - first // last * last
        case "wrap":  # An `index` does that by itself.
            return first
        case "abs":
            return apply("max", first, -first)
        case "pow" if isinstance(last, int) and last >= 0:
            return product([first] * last)
        case "not":
            return apply("eq", first, 0)
        case "and" | "or":
            return apply("min" if size.op == "and" else "max", *(_truth(n) for n in size.args))
    if has_fraction or size.op == "pow":
        raise AscendError(f"has no lowering for the size {size}; give its symbols with bind=")
    return None


def is_fraction(size: Size) -> bool:
    """Return whether `size` is a whole number only for some values of its symbols."""
    return _fraction(size)[1] != 1


def _is_truth(size: Size) -> bool:
    low, high = interval(size)
    return low >= 0 and high <= 1 and not is_fraction(size)


def _truth(size: Size) -> Size:
    return apply("ne", size, 0)


def _fraction(size: Size) -> tuple[Size, Size]:
    """Return `size` as a numerator and a denominator that are whole numbers."""
    if isinstance(size, int) or size.op not in ("/", "+", "*", "min", "max"):
        return size, 1
    if size.op in ("min", "max"):
        numerators, denominator = _over_one_denominator(size.args)
        return apply(size.op, *numerators), denominator
    above, below = zip(*map(_fraction, size.args), strict=True)
    if size.op == "/":
        return above[0] * below[1], below[0] * above[1]
    if size.op == "*":
        return product(above), product(below)
    terms = (product((n, *below[:i], *below[i + 1 :])) for i, n in enumerate(above))
    return total(terms), product(below)


def _over_one_denominator(sizes: Sequence[Size]) -> tuple[list[Size], Size]:
    """Return whole numerators, ordered as `sizes` are, and their positive denominator."""
    fractions = [
        (above, below) if interval(below)[0] > 0 else (above * below, below * below)
        for above, below in map(_fraction, sizes)
    ]
    denominators = list(dict.fromkeys(below for _, below in fractions))
    numerators = [
        product((above, *(other for other in denominators if other != below)))
        for above, below in fractions
    ]
    return numerators, product(denominators)
