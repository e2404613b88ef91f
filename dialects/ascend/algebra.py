"""Questions about sizes that need sympy, which is imported only when the answer is in doubt."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any
from zlib import crc32

from ...numerics.errors import AscendError
from .shapes import dense_strides
from .sizes import Expr, Shape, Size, apply, evaluate, is_whole, symbol

_MAX_TERMS, _MAX_FUNCTIONS = 512, 16
"""sympy can take minutes over a size with more of either, so such a size is left alone."""


def equal(a: Size, b: Size) -> bool | None:
    """Return True if the sizes are always equal, False if they differ by a constant, else None."""
    if a == b:
        return True
    difference = a - b
    if isinstance(difference, Expr):
        if _varies(difference):
            return None
        difference = simplify(difference)
    return difference == 0 if isinstance(difference, int) else None


def provably_equal(a: Size, b: Size) -> bool:
    """Whether the sizes are equal for all values of their symbols, as far as can be shown."""
    return equal(a, b) is True


def provably_differ(a: Size, b: Size) -> bool:
    """Whether the sizes differ by a constant other than 0, and so are never equal."""
    return equal(a, b) is False


def simplify(size: Size) -> Size:
    """Return `size` multiplied out, without terms that cancel. Symbols count as integers."""
    return size if isinstance(size, int) or size.op == "symbol" else _simplify(size)


@lru_cache(maxsize=4096)
def _varies(size: Expr) -> bool:
    """Whether a few trial values already show that `size` is no constant."""
    try:
        values = {
            evaluate(size, {name: crc32(f"{trial}{name}".encode()) % 997 for name in size.symbols})
            for trial in range(4)
        }
    except AscendError:
        return False
    return len(values) > 1


@lru_cache(maxsize=4096)
def _simplify(size: Expr) -> Size:
    if size.variables or _expanded_terms(size) > _MAX_TERMS or _functions(size) > _MAX_FUNCTIONS:
        return size
    import sympy

    try:
        expanded = sympy.expand(_to_sympy(size))
    except (ZeroDivisionError, ValueError):  # `x mod 0`, or `min` of `x / 0`
        raise AscendError(f"division by zero in the size {size}") from None
    return _from_sympy(expanded)


def _expanded_terms(size: Size) -> int:
    """A bound on the terms that multiplying out makes: a product of n sums has 2^n."""
    counts = [_expanded_terms(arg) for arg in size.args] if isinstance(size, Expr) else []
    return sum(counts) if isinstance(size, Expr) and size.op == "+" else math.prod(counts)


def _functions(size: Size) -> int:
    """Count the calls of `min`, `mod` and the like. One of n arguments counts as n - 1 calls."""
    if isinstance(size, int):
        return 0
    own = 0 if size.op in ("symbol", "+", "*") else max(len(size.args) - 1, 1)
    return own + sum(map(_functions, size.args))


def _to_sympy(size: Size) -> Any:
    import sympy

    if isinstance(size, int):
        return sympy.Integer(size)
    if size.op == "symbol":
        return sympy.Symbol(size.name, integer=True)
    known: dict[str, Any] = {
        "+": sympy.Add,
        "*": sympy.Mul,
        "/": lambda a, b: a / b,
        "floordiv": lambda a, b: sympy.floor(a / b),
        "ceildiv": lambda a, b: sympy.ceiling(a / b),
        "mod": sympy.Mod,
        "min": sympy.Min,
        "max": sympy.Max,
        "floor": sympy.floor,
        "ceil": sympy.ceiling,
        "abs": sympy.Abs,
    }
    # The rest stay opaque, `pow` too: multiplying out a large power would never end.
    function = known.get(size.op) or sympy.Function(size.op, real=True)
    return function(*map(_to_sympy, size.args))


def _from_sympy(value: Any) -> Size:
    import sympy

    if value.is_Rational:
        return apply("/", int(value.p), int(value.q))
    if value.is_Symbol:
        return symbol(value.name)
    if not value.args:
        raise AscendError("division by zero in a size")
    numerator, denominator = sympy.fraction(value)
    if denominator != 1:
        return apply("/", _from_sympy(numerator), _from_sympy(denominator))
    args = [_from_sympy(arg) for arg in value.args]
    if value.is_Pow:
        return apply("*", *[args[0]] * int(value.exp))
    name = type(value).__name__.lower()
    return apply({"add": "+", "mul": "*", "ceiling": "ceil"}.get(name, name), *args)


def remainder(size: Size, modulus: int) -> int | None:
    """Return `size mod modulus`, or `None` unless each symbolic term is plainly a multiple."""
    if isinstance(size, int):
        return size % modulus
    if size.op == "+":
        parts = [remainder(term, modulus) for term in size.args]
        return None if None in parts else sum(filter(None, parts)) % modulus
    if size.op == "*" and is_whole(size) and remainder(size.args[0], modulus) == 0:
        return 0
    return None


def is_dense(shape: Shape, strides: Shape) -> bool:
    """Whether `strides` are provably the row-major ones of `shape`, ignoring extents of 1."""
    pairs = zip(shape, strides, dense_strides(shape), strict=True)
    return all(n == 1 or provably_equal(stride, dense) for n, stride, dense in pairs)
