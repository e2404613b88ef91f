"""Size expressions: extents, strides and offsets that may hold symbols.

A size is an `int` or an `Expr`. Arithmetic folds constants and orders terms, so most equal sizes
are equal as objects. `algebra.py` asks sympy about the rest.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

from ...numerics.errors import AscendError

Bindings: TypeAlias = Mapping[str, Any]
"""A value for each symbol: an integer, or the array that `dim` and `element` look into."""

_T = TypeVar("_T")
NOT_BOUND = "is not bound"
_MAX_BITS = 256
INFIX = ("/", "floordiv", "ceildiv", "mod")


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """`op` applied to `args`, or the symbol `name`. Build one with `symbol`, `apply` and `+ *`."""

    op: str
    args: tuple[Size, ...] = ()
    name: str = ""

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset([self.name]) if self.op == "symbol" else symbols_in(self.args)

    @cached_property
    def _text(self) -> str:
        return _format(self)

    def __repr__(self) -> str:
        return self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self._text == other._text

    def __add__(self, other: Size) -> Size:
        return total((self, other))

    def __mul__(self, other: Size) -> Size:
        return product((self, other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        return apply("floordiv", self, other)

    def __rfloordiv__(self, other: Size) -> Size:
        return apply("floordiv", other, self)

    def __mod__(self, other: Size) -> Size:
        return apply("mod", self, other)

    def __rmod__(self, other: Size) -> Size:
        return apply("mod", other, self)


Size: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Size, ...]


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if exponent.denominator != 1 or abs(exponent) > _MAX_BITS:
        raise AscendError(f"an exponent must be a whole number up to {_MAX_BITS}, not {exponent}")
    return Fraction(base) ** int(exponent)


FUNCTIONS: dict[str, tuple[int | None, Callable[..., Any]]] = {
    "+": (None, lambda *terms: sum(terms)),
    "*": (None, lambda *factors: math.prod(factors)),
    "/": (2, Fraction),
    "floordiv": (2, operator.floordiv),
    "ceildiv": (2, lambda a, b: -(-a // b)),
    "mod": (2, operator.mod),
    "truncdiv": (2, lambda a, b: math.trunc(Fraction(a, b))),
    "rem": (2, lambda a, b: a - b * math.trunc(Fraction(a, b))),
    "pow": (2, _power),
    "min": (None, lambda *values: min(values)),
    "max": (None, lambda *values: max(values)),
    "floor": (1, math.floor),
    "ceil": (1, math.ceil),
    "abs": (1, abs),
    "not": (1, operator.not_),
    "and": (2, lambda a, b: bool(a and b)),
    "or": (2, lambda a, b: bool(a or b)),
    **{name: (2, getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
"""Arity and meaning. `/` is exact; `truncdiv` and `rem` are C's `/` and `%`."""

LOOKUPS = ("dim", "element")
"""`dim(x, axis)` and `element(x, index...)` read the array that is bound to the symbol `x`."""


def symbol(name: str) -> Expr:
    return Expr("symbol", name=name)


def symbols_in(sizes: Iterable[Size]) -> frozenset[str]:
    return frozenset().union(*(size.symbols for size in sizes if isinstance(size, Expr)))


def apply(op: str, *args: Size) -> Size:
    """`op(*args)` for a name in `FUNCTIONS` or `LOOKUPS`, folded where that is plain."""
    if op in LOOKUPS:
        if not args or not isinstance(args[0], Expr) or args[0].op != "symbol":
            raise AscendError(f"the first argument of '{op}' must be a tensor's name")
        if op == "dim" and len(args) != 2:
            raise AscendError(f"'dim' takes 2 arguments, not {len(args)}")
        return Expr(op, args)
    arity = FUNCTIONS[op][0]
    if not args or arity not in (None, len(args)):
        raise AscendError(f"'{op}' takes {arity or 'one or more'} arguments, not {len(args)}")
    if not symbols_in(args):
        return _constant(_value(Expr(op, args), {}))
    first = args[0]
    match op:
        case "+":
            return total(args)
        case "*":
            return product(args)
        case "/" | "floordiv" | "ceildiv" | "truncdiv" | "mod" | "rem" if args[1] == 0:
            raise AscendError(f"division by zero in the size {Expr(op, args)}")
        case "/" | "floordiv" | "ceildiv" | "truncdiv" if args[1] == 1 and is_whole(first):
            return first
        case "floor" | "ceil" if isinstance(first, Expr) and first.op == "/":
            return apply(f"{op}div", *first.args)
        case "min" | "max" if len(set(args)) == 1:
            return first
    return Expr(op, args)


def total(sizes: Iterable[Size]) -> Size:
    constant = 0
    coefficients: dict[Expr, int] = {}
    for size in sizes:
        for term in _operands_of("+", size):
            if isinstance(term, int):
                constant += term
            else:
                coefficient, rest = _split_coefficient(term)
                coefficients[rest] = coefficients.get(rest, 0) + coefficient
    ordered = sorted(coefficients.items(), key=lambda item: (item[1] < 0, repr(item[0])))
    terms = [product((coefficient, term)) for term, coefficient in ordered if coefficient]
    if constant or not terms:
        terms.append(_constant(constant))
    return terms[0] if len(terms) == 1 else Expr("+", tuple(terms))


def product(sizes: Iterable[Size]) -> Size:
    flat = [factor for size in sizes for factor in _operands_of("*", size)]
    coefficient = _constant(math.prod(factor for factor in flat if isinstance(factor, int)))
    factors = sorted((factor for factor in flat if isinstance(factor, Expr)), key=repr)
    if coefficient == 0 or not factors:
        return coefficient
    if coefficient == 1:
        return factors[0] if len(factors) == 1 else Expr("*", tuple(factors))
    if len(factors) == 1 and factors[0].op == "+":
        return total(coefficient * term for term in factors[0].args)
    return Expr("*", (coefficient, *factors))


def align(size: Size, unit: Size) -> Size:
    """`size` rounded up to a multiple of `unit`."""
    return apply("ceildiv", size, unit) * unit


def dense_strides(shape: Iterable[Size]) -> Shape:
    """Row-major strides, with 0 where the extent is 1, as AscIR writes them."""
    strides: list[Size] = []
    step: Size = 1
    for extent in reversed(tuple(shape)):
        strides.append(0 if extent == 1 else step)
        step *= extent
    return tuple(reversed(strides))


def swap_last_two(items: Iterable[_T], when: bool = True) -> tuple[_T, ...]:
    """The extents or the axes of a matrix, or of a batch of them, transposed."""
    listed = tuple(items)
    return (*listed[:-2], *listed[:-3:-1]) if when else listed


def span(shape: Shape, strides: Shape, offset: Size = 0) -> Size:
    """How many elements a buffer needs to hold a view. A symbolic stride counts as positive."""
    if 0 in shape:
        return 0
    reaches = (
        (extent - 1) * stride
        for extent, stride in zip(shape, strides, strict=True)
        if not (isinstance(stride, int) and stride < 0)
    )
    return total((offset, 1, *reaches))


def evaluate(size: Size, bindings: Bindings) -> int:
    if isinstance(size, int):
        return size
    value = _constant(_value(size, bindings))
    if not isinstance(value, int):
        raise AscendError(f"the size {size} is {value}, which is not a whole number")
    return value


def substitute(size: Size, values: Mapping[str, Size]) -> Size:
    """`size` with the symbols that `values` names replaced, and the others kept."""
    if isinstance(size, int) or size.symbols.isdisjoint(values):
        return size
    if size.op == "symbol":
        return values[size.name]
    return apply(size.op, *(substitute(arg, values) for arg in size.args))


def _value(size: Size, bindings: Bindings) -> Fraction | int:
    if isinstance(size, int):
        return size
    if size.op == "symbol":
        value = _bound(size.name, bindings)
        if not isinstance(value, int):
            raise AscendError(f"the size '{size.name}' must be bound to an integer")
        return value
    if size.op in LOOKUPS:
        return _look_up(size, bindings)
    try:
        result = FUNCTIONS[size.op][1](*(_value(arg, bindings) for arg in size.args))
    except ZeroDivisionError:
        raise AscendError(f"division by zero in the size {size}") from None
    _check_magnitude(result)
    return result


def _look_up(size: Expr, bindings: Bindings) -> int:
    name = repr(size.args[0]).strip('"')
    array = _bound(name, bindings)
    index = tuple(evaluate(arg, bindings) for arg in size.args[1:])
    if not hasattr(array, "shape"):
        raise AscendError(f"{size} needs '{name}' to be bound to a tensor")
    bounds = (array.ndim,) if size.op == "dim" else array.shape
    if len(index) != len(bounds) or not all(0 <= i < n for i, n in zip(index, bounds, strict=True)):
        raise AscendError(f"{size} asks for {list(index)} of '{name}' of shape {list(array.shape)}")
    if size.op == "element" and array.dtype.kind not in "iub":
        raise AscendError(f"{size} needs '{name}' to hold integers, not {array.dtype}")
    return int(array.shape[index[0]] if size.op == "dim" else array[index])


def _bound(name: str, bindings: Bindings) -> Any:
    if name not in bindings:
        given = ", ".join(key for key, value in bindings.items() if isinstance(value, int))
        cause = f"the size '{name}' {NOT_BOUND}"
        raise AscendError(f"{cause} (bound so far: {given})" if given else cause)
    return bindings[name]


def _check_magnitude(value: Fraction | int) -> None:
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > _MAX_BITS:
        raise AscendError(f"a size does not fit in {_MAX_BITS} bits")


def _constant(value: Fraction | int) -> Size:
    _check_magnitude(value)
    return int(value) if value.denominator == 1 else Expr("/", (value.numerator, value.denominator))


def is_whole(size: Size) -> bool:
    return isinstance(size, int) or (size.op not in ("/", "pow") and all(map(is_whole, size.args)))


def _operands_of(op: str, size: Size) -> Shape:
    return size.args if isinstance(size, Expr) and size.op == op else (size,)


def _split_coefficient(term: Expr) -> tuple[int, Expr]:
    if term.op != "*" or not isinstance(term.args[0], int):
        return 1, term
    rest = term.args[1:]
    return term.args[0], rest[0] if len(rest) == 1 and isinstance(rest[0], Expr) else Expr(
        "*", rest
    )


def _format(size: Expr) -> str:
    def tight(arg: Size) -> str:
        return f"({arg})" if isinstance(arg, Expr) and arg.op in ("+", "*", *INFIX) else repr(arg)

    if size.op == "symbol":
        plain = size.name.isascii() and size.name.isidentifier() and size.name not in INFIX
        return (
            size.name if plain else '"' + size.name.replace("\\", "\\\\").replace('"', '\\"') + '"'
        )
    if size.op == "+":
        first, *rest = map(repr, size.args)
        return first + "".join(f" - {t[1:]}" if t[0] == "-" else f" + {t}" for t in rest)
    if size.op == "*":
        text = " * ".join(map(tight, size.args))
        return "-" + text.removeprefix("-1 * ") if size.args[0] == -1 else text
    if size.op in INFIX:
        left, right = size.args
        return f"{f'({left})' if repr(left)[0] == '-' else tight(left)} {size.op} {tight(right)}"
    return f"{size.op}({', '.join(map(repr, size.args))})"
