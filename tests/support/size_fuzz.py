"""Random size expressions against exact arithmetic: `python -m support.size_fuzz SECONDS`"""

import contextlib
import math
import random
import sys
from fractions import Fraction

from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascend_xdsl.dialects.ascend.algebra import equal, remainder, simplify
from ascend_xdsl.dialects.ascend.attributes import parse_size
from ascend_xdsl.dialects.ascend.sizes import evaluate
from ascend_xdsl.numerics.errors import AscendError
from support.mlir_fuzz import sweep

VALUES = {"a": 7, "b": -3, "c": 0, "行": 12}
_LEAVES = {
    **{f'"{name}"': value for name, value in VALUES.items()},
    **{str(n): n for n in (0, 1, -1, 2, 3, 4, -8, 40, 2**63)},
}
_FORMS = {
    "({} + {})": lambda x, y: x + y,
    "({} - {})": lambda x, y: x - y,
    "({} * {})": lambda x, y: x * y,
    "({} / {})": lambda x, y: x / y,
    "({} floordiv {})": lambda x, y: math.floor(x / y),
    "({} ceildiv {})": lambda x, y: math.ceil(x / y),
    "({} mod {})": lambda x, y: x - y * math.floor(x / y),
    "truncdiv({}, {})": lambda x, y: int(x / y),
    "rem({}, {})": lambda x, y: x - y * int(x / y),
    "pow({}, {})": lambda x, y: x**y if y.denominator == 1 and abs(y) < 9 else None,
    "min({}, {})": min,
    "max({}, {})": max,
    "le({}, {})": lambda x, y: x <= y,
    "floor({})": lambda x, _: math.floor(x),
    "ceil({})": lambda x, _: math.ceil(x),
    "abs({})": lambda x, _: abs(x),
    "-{}": lambda x, _: -x,
}


def _expression(rng, depth):
    """Its text, and its value, which is `None` if it has none or a huge one."""
    if depth == 0 or rng.random() < 0.2:
        text = rng.choice(list(_LEAVES))
        return text, Fraction(_LEAVES[text])
    form = rng.choice(list(_FORMS))
    (left, x), (right, y), value = _expression(rng, depth - 1), _expression(rng, depth - 1), None
    with contextlib.suppress(ZeroDivisionError, TypeError):
        value = Fraction(_FORMS[form](x, y)) if None not in (x, y) else None
    is_modest = value is not None and max(abs(value.numerator), value.denominator) < 2**64
    return form.format(left, right), value if is_modest else None


def _parse(text):
    return parse_size(Parser(Context(), text))


def try_size(seed):
    text, value = _expression(random.Random(seed), 4)
    if value is None or value.denominator != 1:
        with contextlib.suppress(AscendError, ParseError):
            evaluate(simplify(_parse(text)), VALUES)
        return "no value"
    size = _parse(text)
    assert evaluate(size, VALUES) == value, f"folding {text}"
    assert evaluate(_parse(str(size)), VALUES) == value, f"printing {size}"
    assert evaluate(simplify(size), VALUES) == value, f"simplifying {size}"
    assert equal(size, int(value)) is not False, f"comparing {size}"
    assert remainder(size, 4) in (None, value % 4), f"the remainder of {size}"
    return "agreed"


if __name__ == "__main__":
    sweep(try_size, *map(int, sys.argv[1:]))
