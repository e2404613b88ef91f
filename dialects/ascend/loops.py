"""What is known of an `scf.for` before it runs."""

from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IntegerAttr


def trip_count(loop: scf.ForOp) -> int | None:
    """`None` unless the bounds are constants, and the step is positive."""
    owners = [each.owner for each in (loop.lb, loop.ub, loop.step)]
    given = [each.value for each in owners if isinstance(each, arith.ConstantOp)]
    match [each.value.data for each in given if isinstance(each, IntegerAttr)]:
        case [start, stop, step] if step > 0:
            return max(-((start - stop) // step), 0)
    return None
