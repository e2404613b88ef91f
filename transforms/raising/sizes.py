"""The sizes of a function that is being raised: their plain forms, and what is required of them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from ...dialects.ascend.intervals import ANY, INT64, Interval
from ...dialects.ascend.sizes import (
    Expr,
    Size,
    Variable,
    apply,
    interval,
    product,
    substitute,
    symbol,
    total,
)

_LOW_WORD = (1 << 32) - 1


class MustEqual(Exception):
    """The function only runs if the extent `name` of an input is `size`."""

    def __init__(self, name: str, size: Size) -> None:
        super().__init__()
        self.name, self.size = name, size


class Sizes:
    """Simplifies the sizes of one function, and collects in `checks` what a run must check."""

    def __init__(self, extents: Collection[str]) -> None:
        self._extents = extents
        """The symbols that are extents of inputs, and so not negative."""
        self.checks: dict[Size, str] = {}
        self._plain: dict[Size, Size] = {}

    def plain(self, size: Size) -> Size:
        """Return `size` simplified, given that sizes do not overflow an `index` or an `i32`."""
        if isinstance(size, int) or not size.args:
            return size
        if size not in self._plain:
            self._plain[size] = self._simplified(apply(size.op, *map(self.plain, size.args)))
        return self._plain[size]

    def _simplified(self, size: Size) -> Size:
        if isinstance(size, int) or not size.args or not size.symbols:
            return size
        first, last = size.args[0], size.args[-1]
        if not size.variables:
            # What does not wrap for the least sizes is taken never to.
            low, high = interval(substitute(first, self._variables(size, (0, 1), (-1, 1))))
            if size.op == "wrap" and INT64[0] <= low and high <= INT64[1]:
                return first
            if size.op == "bitand" and last == _LOW_WORD and low >= 0 and high <= _LOW_WORD:
                return first
        if size.op.endswith("div") and (quotient := _exact_quotient(first, last)) is not None:
            return quotient
        if size.op in ("mod", "rem") and _exact_quotient(first, last) is not None:
            return 0
        # Arithmetic settles what it can from intervals, which only variables have.
        variables = self._variables(size, (0, math.inf), ANY)
        symbols = {variable.name: symbol(name) for name, variable in variables.items()}
        return substitute(substitute(size, variables), symbols)

    def _variables(
        self, size: Expr, of_extents: Interval, of_others: Interval
    ) -> dict[str, Variable]:
        """Return a variable for each symbol.

        Its name includes its interval, because arithmetic on sizes is cached by name.
        """
        bounds = {name: of_extents if name in self._extents else of_others for name in size.symbols}
        return {name: Variable(name=f"%{name}{x}", within=x) for name, x in bounds.items()}

    def require(self, condition: Size, message: str) -> None:
        """Note what a run has to check. An equality of extents makes them one symbol instead."""
        for conjunct in _conjuncts(condition):
            if isinstance(conjunct, Expr) and conjunct.op == "eq":
                self._equate(conjunct.args[0] - conjunct.args[1])
            self.checks.setdefault(conjunct, message)

    def _equate(self, difference: Size) -> None:
        """Raise `MustEqual` if `difference == 0` fixes an extent, or makes two of them equal."""
        names = [name for name in self._extents if name in getattr(difference, "symbols", ())]
        origin: dict[str, Size] = dict.fromkeys(names, 0)
        rest = substitute(difference, origin)
        factors = [substitute(difference, origin | {name: 1}) - rest for name in names]
        terms = (factor * symbol(name) for factor, name in zip(factors, names, strict=True))
        if not isinstance(rest, int) or total([rest, *terms]) != difference:
            return
        match factors:
            case [int(factor)] if rest % factor == 0 and rest // factor <= 0:
                raise MustEqual(names[0], -rest // factor)
            case [int(first), int(second)] if first == -second and not rest:
                raise MustEqual(names[1], symbol(names[0]))


def _conjuncts(condition: Size) -> Iterator[Size]:
    if isinstance(condition, Expr) and condition.op == "min":
        for argument in condition.args:
            yield from _conjuncts(argument)
    elif condition != 1:
        yield condition


def _parts(op: str, size: Size) -> list[Size]:
    return list(size.args) if isinstance(size, Expr) and size.op == op else [size]


def _exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """Return the quotient, if each term of `dividend` has all the factors of `divisor`."""
    quotients = []
    for term in _parts("+", dividend):
        factors = _parts("*", term)
        for wanted in _parts("*", divisor):
            if wanted in factors:
                factors.remove(wanted)
            elif wanted and factors and isinstance(factors[0], int) and factors[0] % wanted == 0:
                factors[0] //= wanted
            else:
                return None
        quotients.append(product(factors))
    return total(quotients)
