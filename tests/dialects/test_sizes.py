"""Size expressions, against Python's own arithmetic."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from xdsl.context import Context
from xdsl.parser import Parser
from xdsl.utils.exceptions import ParseError

from ascend_xdsl.dialects.ascend.algebra import equal, remainder, simplify
from ascend_xdsl.dialects.ascend.attributes import parse_size
from ascend_xdsl.dialects.ascend.sizes import apply, evaluate, symbol
from ascend_xdsl.numerics.errors import AscendError

VALUES = {"a": 7, "b": -3, "s:0": 12}
PYTHON = {
    "+": lambda x, y: x + y,
    "*": lambda x, y: x * y,
    "floordiv": lambda x, y: x // y,
    "ceildiv": lambda x, y: (x + y - (1 if y > 0 else -1)) // y,
    "mod": lambda x, y: x % y,
    "truncdiv": lambda x, y: int(x / y),
    "min": min,
    "max": max,
    "lt": lambda x, y: int(x < y),
}


def combined(op, left, right):
    assume(right[1] != 0 or op in ("+", "*"))
    return apply(op, left[0], right[0]), PYTHON[op](left[1], right[1])


leaves = st.integers(-9, 9).map(lambda n: (n, n))
leaves |= st.sampled_from([(symbol(name), value) for name, value in VALUES.items()])
sizes_and_values = st.recursive(
    leaves,
    lambda inner: st.builds(combined, st.sampled_from(list(PYTHON)), inner, inner),
    max_leaves=7,
)


def size(text):
    return parse_size(Parser(Context(), text))


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(sizes_and_values)
def test_folding_printing_and_simplifying_keep_the_value(pair):
    expression, value = pair
    assert evaluate(expression, VALUES) == value
    assert size(str(expression)) == expression
    assert evaluate(simplify(expression), VALUES) == value


@pytest.mark.parametrize(
    "a, b, answer",
    [
        ("a * b", "b * a", True),
        ("(a + 1) * (b + 1)", "a * b + a + b + 1", True),
        ("(4 * a) mod 4", "0", True),
        ("a / b * b", "a", True),
        ("4", "8", False),
        ("a + 4", "a + 8", False),
        ("a * (b + 1)", "a * b + a + 1", False),
        ("a", "b", None),
        ("a floordiv 2 * 2", "a", None),
        ("max(a, 1)", "a", None),
    ],
)
def test_equality_has_three_answers(a, b, answer):
    assert equal(size(a), size(b)) is answer


@pytest.mark.parametrize(
    "text, message",
    [
        ("pow(2, pow(2, pow(2, 40)))", "exponent must be"),
        ("pow(pow(2, 200), 200)", "does not fit"),
        ("a floordiv 0", "division by zero"),
        ("(" * 500 + "a" + ")" * 500, "nesting"),
        ("maxx(a, 1)", "did you mean 'max'"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_sizes_are_refused(text, message):
    with pytest.raises(ParseError, match=message):
        size(text)


def test_a_size_that_would_take_sympy_minutes_is_left_alone():
    terms = [f"t{n} mod 3" for n in range(40)]
    assert equal(*(size(f"max({', '.join(each)})") for each in (terms, terms[::-1]))) is None


def test_a_fraction_is_no_size():
    assert evaluate(size("a / 2 * 4"), VALUES) == 14
    with pytest.raises(AscendError, match="7 / 2, which is not a whole number"):
        evaluate(size("a / 2"), VALUES)


def test_a_multiple_of_a_fraction_has_no_known_remainder():
    assert [remainder(size(f"8 * {x}"), 4) for x in ("a", "(a / 8)", "pow(2, b)")] == [
        0,
        None,
        None,
    ]
