"""Size expressions: extents, strides and offsets that may hold symbols.

A size is an `int` or an `Expr`. Arithmetic folds constants and orders terms, so most equal sizes
are equal as objects. `algebra.py` asks sympy about the rest. A symbol is constant throughout a run,
and a `Variable` is not.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, TypeAlias, cast

from ...numerics.errors import AscendError
from .intervals import ANY, Interval, interval_of

Bindings: TypeAlias = Mapping[str, Any]
"""A value for each symbol: an integer, or the array that `dim` and `element` look into."""

NOT_BOUND = "is not bound"
_MAX_BITS = 256
_CACHE_SIZE = 1 << 15
"""How many results each cached operation keeps. The tiles of a graph repeat a few expressions."""
_ESCAPES = {ord("\\"): "\\\\", ord('"'): '\\"'} | {code: f"\\{code:02X}" for code in range(32)}
"""How MLIR spells the characters that cannot stand in a string as they are."""
INFIX = ("/", "floordiv", "ceildiv", "mod")
PREDICATES = {"eq": "eq", "ne": "ne", "lt": "slt", "le": "sle", "gt": "sgt", "ge": "sge"}
"""Each comparison of sizes, as MLIR and LLVM spell it."""


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """`op` applied to `args`, or the symbol `name`. Build one with `symbol`, `apply` and `+ *`."""

    op: str
    args: tuple[Size, ...] = ()
    name: str = ""

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The names of the symbols within the expression."""
        return frozenset([self.name]) if self.op == "symbol" else symbols_in(self.args)

    @cached_property
    def variables(self) -> frozenset[Variable]:
        """The variables within the expression."""
        return variables_in(self.args)

    @cached_property
    def interval(self) -> Interval:
        """The least and the greatest value that it can have, as far as is plain."""
        return interval_of(self.op, [interval(arg) for arg in self.args])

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
        return _total(self, other)

    def __mul__(self, other: Size) -> Size:
        return _product(self, other)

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


@dataclass(frozen=True, eq=False, repr=False)
class Variable(Expr):
    """An integer that changes during a run, such as an `index` value. No other has its name."""

    op: str = "variable"
    within: Interval = ANY
    reference: Callable[[], Any] | None = None
    """A weak reference to the SSA value, so that cached sizes do not keep a module alive."""

    @property
    def source(self) -> Any:
        """The SSA value that the variable stands for, or `None` if there is none."""
        return self.reference and self.reference()

    @cached_property
    def variables(self) -> frozenset[Variable]:
        return frozenset([self])

    @cached_property
    def interval(self) -> Interval:
        return self.within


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
    "select": (3, lambda condition, a, b: a if condition else b),
    "wrap": (1, lambda value: (int(value) + (1 << 63)) % (1 << 64) - (1 << 63)),
    "bitand": (2, lambda a, b: int(a) & int(b)),
    "exp2": (1, lambda exponent: _power(Fraction(2), Fraction(max(exponent, 0)))),
    **{name: (2, getattr(operator, name)) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
}
"""Each function's arity (`None` for any) and implementation.

`/` is exact, `truncdiv` and `rem` are as in C, and `wrap` keeps 64 bits.
"""

LOOKUPS = ("dim", "element")
"""`dim(x, axis)` and `element(x, index...)` read the array that is bound to the symbol `x`."""


def symbol(name: str) -> Expr:
    """Return the size called `name`, which is bound once for a whole run."""
    return Expr("symbol", name=name)


def symbols_in(sizes: Iterable[Size]) -> frozenset[str]:
    """Return the names of the symbols that occur in any of `sizes`."""
    return frozenset().union(*(size.symbols for size in sizes if isinstance(size, Expr)))


def variables_in(sizes: Iterable[Size]) -> frozenset[Variable]:
    """Return the variables that occur in any of `sizes`."""
    return frozenset().union(*[size.variables for size in sizes if isinstance(size, Expr)])


def interval(size: Size) -> Interval:
    """Return bounds on the values that `size` can take, which may be infinite."""
    return size.interval if isinstance(size, Expr) else (size, size)


def minimum(a: Size, b: Size) -> Size:
    """Return the lesser of two sizes, as an expression if that is not yet known."""
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else apply("min", a, b)


def maximum(a: Size, b: Size) -> Size:
    """Return the greater of two sizes, as an expression if that is not yet known."""
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else apply("max", a, b)


def at_most(a: Size, b: Size) -> Size:
    """1 if `a <= b`, and else 0. Like any size, such a condition may have symbols."""
    return int(a <= b) if isinstance(a, int) and isinstance(b, int) else apply("le", a, b)


def all_of(conditions: Iterable[Size]) -> Size:
    """1 if every condition is 1, and else 0."""
    undecided = dict.fromkeys(condition for condition in conditions if condition != 1)
    if 0 in undecided:
        return 0
    return apply("min", *undecided) if undecided else 1


def any_of(conditions: Iterable[Size]) -> Size:
    """1 if some condition is 1, and else 0."""
    undecided = dict.fromkeys(condition for condition in conditions if condition != 0)
    if 1 in undecided:
        return 1
    return apply("max", *undecided) if undecided else 0


@lru_cache(_CACHE_SIZE, typed=True)
def apply(op: str, *args: Size) -> Size:
    """Return the size `op(*args)`, folded where possible. `op` is in `FUNCTIONS` or `LOOKUPS`."""
    if op in LOOKUPS:
        if not args or not isinstance(args[0], Expr) or args[0].op != "symbol":
            raise AscendError(f"the first argument of '{op}' must be a tensor's name")
        if op == "dim" and len(args) != 2:
            raise AscendError(f"'dim' takes 2 arguments, not {len(args)}")
        return Expr(op, args)
    arity = FUNCTIONS[op][0]
    if not args or arity not in (None, len(args)):
        raise AscendError(f"'{op}' takes {arity or 'one or more'} arguments, not {len(args)}")
    if variables_in(args):
        if (settled := _settled(op, args)) is not None:
            return settled
    elif not symbols_in(args):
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


def _settled(op: str, args: Shape) -> Size | None:
    """Return a simpler size for `op(*args)` if the variables' intervals allow one, else `None`."""
    first, last = args[0], args[-1]
    (low, high), whole = interval(first), all(map(is_whole, args))
    match op:
        case "select" if low > 0 or low == high == 0 or args[1] == last:
            return args[1] if low > 0 else last
        case "wrap" if low >= -(1 << 63) and high < 1 << 63:
            return first
        case "mod" | "rem" if low >= 0 and high < interval(last)[0]:
            return first
        case "min" | "max" | "eq" | "ne" | "lt" | "le" | "gt" | "ge" if len(args) == 2 and whole:
            if op in ("gt", "ge"):
                return apply("lt" if op == "gt" else "le", last, first)
            return _settled_by_order(op, first, last)
    return None


def _settled_by_order(op: str, a: Size, b: Size) -> Size | None:
    """Return the minimum, maximum or comparison of `a` and `b`, if their order is known."""
    never_above, never_below = _never_above(a, b), _never_above(b, a)
    low, high = interval(a - b)
    match op:
        case "min" if never_above or never_below:
            return a if never_above else b
        case "max" if never_above or never_below:
            return b if never_above else a
        case "le" if never_above or low > 0:
            return int(never_above)
        case "lt" if never_below or high < 0:
            return int(not never_below)
        case "eq" | "ne" if never_above and never_below:
            return int(op == "eq")
        case "eq" | "ne" if low > 0 or high < 0:
            return int(op == "ne")
    return None


def _never_above(a: Size, b: Size, depth: int = 3) -> bool:
    """Whether intervals show that `a <= b`, looking into `depth` levels of `min` and `max`."""
    if interval(a - b)[1] <= 0:
        return True
    if not depth or not isinstance(a, Expr) or a.op not in ("min", "max"):
        return False
    bounded = (_never_above(arg, b, depth - 1) for arg in a.args)
    return any(bounded) if a.op == "min" else all(bounded)


def total(sizes: Iterable[Size]) -> Size:
    """Return the sum of `sizes`, with like terms collected and put in a fixed order."""
    return _total(*sizes)


def product(sizes: Iterable[Size]) -> Size:
    """Return the product of `sizes`, with constants folded and factors put in a fixed order."""
    return _product(*sizes)


@lru_cache(_CACHE_SIZE, typed=True)
def _total(*sizes: Size) -> Size:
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


@lru_cache(_CACHE_SIZE, typed=True)
def _product(*sizes: Size) -> Size:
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


def evaluate(size: Size, bindings: Bindings) -> int:
    """Return the value of `size`. An unbound symbol or a fractional result is an error."""
    if isinstance(size, int):
        return size
    value = _constant(_value(size, bindings))
    if not isinstance(value, int):
        raise AscendError(f"the size {size} is {value}, which is not a whole number")
    return value


def substitute(size: Size, values: Mapping[str, Size]) -> Size:
    """`size` with the symbols and variables that `values` names replaced, and the others kept."""
    if isinstance(size, int):
        return size
    if not size.args:
        return values.get(size.name, size)
    args = tuple(substitute(arg, values) for arg in size.args)
    return size if all(map(operator.is_, args, size.args)) else apply(size.op, *args)


def _value(size: Size, bindings: Bindings) -> Fraction | int:
    if isinstance(size, int):
        return size
    if not size.args:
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
    name = cast(Expr, size.args[0]).name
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
        integers = (key for key, value in bindings.items() if isinstance(value, int))
        given = ", ".join(key for key in integers if not key.startswith(("%", "operand(")))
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
    """Whether `size` is sure to be an integer, because it has no exact division and no power."""
    return isinstance(size, int) or (size.op not in ("/", "pow") and all(map(is_whole, size.args)))


def _operands_of(op: str, size: Size) -> Shape:
    return size.args if isinstance(size, Expr) and size.op == op else (size,)


def _split_coefficient(term: Expr) -> tuple[int, Expr]:
    if term.op != "*" or not isinstance(term.args[0], int):
        return 1, term
    rest = term.args[1:]
    is_single = len(rest) == 1 and isinstance(rest[0], Expr)
    return term.args[0], cast(Expr, rest[0]) if is_single else Expr("*", rest)


def _format(size: Expr) -> str:
    def tight(arg: Size) -> str:
        return f"({arg})" if isinstance(arg, Expr) and arg.op in ("+", "*", *INFIX) else repr(arg)

    if size.op == "variable":
        return size.name
    if size.op == "symbol":
        plain = size.name.isascii() and size.name.isidentifier() and size.name not in INFIX
        return size.name if plain else f'"{size.name.translate(_ESCAPES)}"'
    if size.op == "+":
        first, *rest = map(repr, size.args)
        return first + "".join(f" - {t[1:]}" if t[0] == "-" else f" + {t}" for t in rest)
    if size.op == "*":
        text = " * ".join(map(tight, size.args))
        return "-" + text.removeprefix("-1 * ") if size.args[0] == -1 else text
    if size.op in INFIX:
        left, right = size.args
        dividend = f"({left})" if repr(left).startswith("-") else tight(left)
        return f"{dividend} {size.op} {tight(right)}"
    return f"{size.op}({', '.join(map(repr, size.args))})"
