"""Interval arithmetic for sizes: what is known of a value before a run."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

Interval: TypeAlias = tuple[Any, Any]
"""The least and the greatest value. Each is an integer or an infinity."""

ANY: Interval = (-math.inf, math.inf)
INT64: Interval = (-(1 << 63), (1 << 63) - 1)
_CONDITIONS = ("eq", "ne", "lt", "le", "gt", "ge", "not", "and", "or")
_HUGE = 1 << 512
"""Beyond this a bound counts as infinite, since it could not be added to a float infinity."""


def interval_of(op: str, args: Sequence[Interval]) -> Interval:
    """An interval that holds the size function `op` of any values in the intervals `args`."""
    if op in _CONDITIONS:
        return 0, 1
    if not args:
        return ANY
    lows, highs = zip(*args, strict=True)
    (low, high), (least_divisor, greatest_divisor) = args[0], args[-1]
    match op:
        case "+":
            return sum(lows), sum(highs)
        case "*":
            return reduce(_times, args)
        case "min":
            return min(lows), min(highs)
        case "max":
            return max(lows), max(highs)
        case "select":
            return min(lows[1:]), max(highs[1:])
        case "abs":
            return max(0, low, -high), max(-low, high)
        case "floordiv" | "ceildiv" | "truncdiv" if least_divisor > 0:
            return _quotient(op, args[0], args[1])
        case "mod" | "rem" if least_divisor > 0:
            return (0 if op == "mod" or low >= 0 else 1 - greatest_divisor), greatest_divisor - 1
        case "bitand" if max(lows) >= 0:
            return 0, min(high for low, high in args if low >= 0)
        case "wrap":
            return INT64
        case "dim":
            return 0, math.inf
    return ANY


def _times(a: Interval, b: Interval) -> Interval:
    corners = [x * y if x and y else 0 for x in a for y in b]
    low, high = min(corners), max(corners)
    return (low if abs(low) < _HUGE else -math.inf), (high if abs(high) < _HUGE else math.inf)


def _quotient(op: str, dividend: Interval, divisor: Interval) -> Interval:
    if divisor[0] != divisor[1]:
        return min(dividend[0], 0), max(dividend[1], 0)

    def divided(x: Any) -> Any:
        if abs(x) == math.inf:
            return x
        rounds_up = op == "ceildiv" or (op == "truncdiv" and x < 0)
        return -(-x // divisor[0]) if rounds_up else x // divisor[0]

    return divided(dividend[0]), divided(dividend[1])
