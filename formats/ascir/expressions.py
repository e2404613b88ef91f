"""Upstream's size expressions. SymEngine's text and sympy's are both Python's syntax."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import accumulate
from typing import Any

from ...dialects.ascend.sizes import Expr, Size, apply, product, symbol, total
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import NESTING, SIZE_LENGTH

ROUNDING_FUNCTIONS = {
    **dict.fromkeys(("Floor", "floor", "FloorToInt"), "floor"),
    **dict.fromkeys(("Ceiling", "ceiling", "CeilToInt"), "ceil"),
}
_OURS = {
    **ROUNDING_FUNCTIONS,
    **dict.fromkeys(("Rational", "IntTrueDiv"), "/"),
    **dict.fromkeys(("FloorDiv", "CleanDiv"), "floordiv"),
    **dict.fromkeys(("Mod", "PythonMod"), "mod"),
    **dict.fromkeys(("Pow", "PowByNatural"), "pow"),
    **{"CeilDiv": "ceildiv", "Max": "max", "Min": "min", "Abs": "abs", "Identity": "+"},
    **{f"Expect{name.title()}": name for name in ("eq", "ne", "lt", "le")},
    **{"LogicAnd": "and", "LogicOr": "or"},
}
FUNCTION_NAMES = (*_OURS, "ModularIndexing")
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"} | {
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
}
_NO_SUCH_OPERATOR = "a size has no such operator; use + - * / // % **"
_MULTIPLIED_OUT = 8
"""Powers up to this one are written as products, as upstream prints them."""


def constant(value: Any) -> Size:
    """Return the size for a Python number. A float becomes the fraction that its digits spell."""
    if isinstance(value, int):
        return total((int(value),))
    if isinstance(value, float) and abs(value) < 2**63:
        return apply("/", *Fraction(repr(value)).as_integer_ratio())
    raise AscendError("expected a size")


def call(name: str, arguments: list[Size]) -> Size:
    """Return the size for a call of one of upstream's functions, such as `FloorDiv`."""
    if name == "ModularIndexing" and len(arguments) == 3:
        return _combine("mod", _combine("floordiv", *arguments[:2]), arguments[2])
    if name not in _OURS:
        raise AscendError(unknown_name("size function", name, _OURS))
    return _combine(_OURS[name], *arguments)


def multiply(a: Size, b: Size) -> Size:
    """Return `a * b`, with fractions joined into one, and within the limits on a size."""
    return _combine("*", a, b)


def arithmetic(
    tree: ast.BinOp | ast.UnaryOp, operand: Callable[[ast.expr], Size], slash: str = "/"
) -> Size:
    """Return the size for a Python operator, with `operand` to evaluate each of its operands.

    `slash` says what `/` means in this file: `/` or `floordiv`.
    """
    match tree:
        case ast.UnaryOp(ast.USub(), ast.BinOp(ast.UnaryOp(ast.USub(), a), ast.FloorDiv(), b)):
            return _combine("ceildiv", operand(a), operand(b))  # The way a script rounds up.
        case ast.UnaryOp(ast.USub(), a):
            return -operand(a)
        case ast.UnaryOp(ast.UAdd(), a):
            return operand(a)
        case ast.UnaryOp():
            raise AscendError(_NO_SUCH_OPERATOR)
    steps: list[ast.BinOp] = []
    first: ast.expr = tree
    while isinstance(first, ast.BinOp):  # A loop, since a long sum would recurse deeply.
        steps.append(first)
        first = first.left
    terms = [operand(first)]
    for step in reversed(steps):
        op, right = _OPERATORS.get(type(step.op)), operand(step.right)  # pyright: ignore[reportArgumentType]
        if op is None:
            raise AscendError(_NO_SUCH_OPERATOR)
        if op in ("+", "-"):
            terms.append(right if op == "+" else -right)
        else:
            terms = [_combine(slash if op == "/" else op, total(terms), right)]
    return _within_limits(total(terms))


def _combine(op: str, *args: Size) -> Size:
    match op, args:
        case "*", (a, b) if _is(a, "/") or _is(b, "/"):
            # One fraction, so that rounding it gives `floordiv` or `ceildiv`.
            (p, q), (r, s) = _as_fraction(a), _as_fraction(b)
            result = apply("/", p * r, q * s)
        case "pow", (Expr() as base, int() as exponent) if abs(exponent) <= _MULTIPLIED_OUT:
            power = product([base] * abs(exponent))
            result = power if exponent >= 0 else apply("/", 1, power)
        case "max" | "min", (Expr() as first, second) if first.op == op:
            result = apply(op, *first.args, second)
        case _:
            result = apply(op, *args)
    return _within_limits(result)


def _is(size: Size, op: str) -> bool:
    return isinstance(size, Expr) and size.op == op


def _as_fraction(size: Size) -> tuple[Size, ...]:
    return size.args if isinstance(size, Expr) and size.op == "/" else (size, 1)


def _within_limits(size: Size) -> Size:
    """Return `size` unless it is too long or deep, which a short script could otherwise make it."""
    if len(text := repr(size)) > 80:
        SIZE_LENGTH.check(len(text), "the size")
        NESTING.check(max(accumulate((c == "(") - (c == ")") for c in text)), "the size")
    return size


@lru_cache(maxsize=4096)
def parse(text: str) -> Size:
    """Return the size that a dump writes as `text`.

    Names may hold `:` or be Python's keywords, so they are quoted before Python parses the text.
    """
    SIZE_LENGTH.check(len(text), "the size")
    quoted = re.sub(r"(?<![\w.])(?!True\b|False\b)[^\W\d][\w:]*+(?!\s*\()", r"'\g<0>'", text)
    try:
        if re.search(r"""["'\\#]""", text):
            raise SyntaxError
        return _evaluate(ast.parse(quoted.strip(), mode="eval").body, 0)
    except (SyntaxError, RecursionError, MemoryError):
        raise AscendError(f"cannot read the size '{text[:60]}'") from None


def _evaluate(tree: ast.expr, depth: int) -> Size:
    NESTING.check(depth, "the size")
    match tree:
        case ast.Constant(value=str() as name):
            return symbol(name)
        case ast.Constant(value=number):
            return constant(number)
        case ast.BinOp() | ast.UnaryOp():
            return arithmetic(tree, lambda child: _evaluate(child, depth + 1))
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            return call(name, [_evaluate(arg, depth + 1) for arg in tree.args])
    raise SyntaxError


def python_text(size: Size, variable: Callable[[str], str]) -> str:
    """Return `size` as Python for upstream's `SizeExpr`. `variable` names each symbol."""

    def loose(size: Size) -> str:
        if isinstance(size, int):
            return str(size)
        match size.op, size.args:
            case "symbol", _:
                return variable(size.name)
            case "+", terms:
                return " + ".join(map(loose, terms)).replace(" + -", " - ")
            case "*", (int() as coefficient, *factors):
                return " * ".join((str(coefficient), *map(tight, factors)))
            case "*", factors:
                return " * ".join(map(tight, factors))
            case "/", (int() as a, int() as b):
                return f"ascir.SizeExpr({a}) / {b}"
            case "ceildiv", (a, b):
                return f"(-(-{tight(a)} // {tight(b)}))"
            case "/" | "floordiv" | "mod" | "pow" as op, (a, b):
                return f"{tight(a)} {_PYTHON_OPERATORS[op]} {tight(b)}"
            case "max" | "min" as op, args:
                return reduce(lambda a, b: f"ascir.{op.title()}({a}, {b})", map(loose, args))
        raise AscendError(f"has the size {size}, and a script has no '{size.op}'")

    def tight(size: Size) -> str:
        plain = size >= 0 if isinstance(size, int) else size.op in _ATOMS
        return loose(size) if plain else f"({loose(size)})"

    return loose(size)


_PYTHON_OPERATORS = {"/": "/", "floordiv": "//", "mod": "%", "pow": "**"}
_ATOMS = ("symbol", "max", "min", "ceildiv")
