"""What loops, branches, calls and assertions do."""

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce

from xdsl.dialects import cf, func, scf
from xdsl.ir import Region

from ...dialects.ascend.sizes import Size, at_most, maximum
from ...dialects.ascir.graph import CallOp
from ...numerics.limits import LOOP_STEPS
from ..backend import Backend, Steps, Value
from ..evaluator import Evaluator
from ..registry import control, semantics
from ..sites import literal


@control.register(func.CallOp | CallOp)
def _call(op: func.CallOp | CallOp, evaluator: Evaluator, *arguments: Value) -> tuple[Value, ...]:
    b = evaluator.backend
    outer, b.calls = b.calls, (*b.calls, op)
    results = evaluator.call(evaluator.callee(op), arguments)
    b.calls = outer
    return tuple(results)


@semantics.register
def _assert(op: cf.AssertOp, b: Backend, condition: Size) -> tuple[()]:
    b.require(condition, literal(f"fails: {op.msg.data}"))
    return ()


@contextmanager
def checked_steps(
    op: scf.ForOp, b: Backend, start: Size, stop: Size, step: Size
) -> Iterator[Steps]:
    """Give a loop's steps, after refusing a step below 1 and a nest of loops that is too long.

    The loop must run inside the `with` block, so that the loops in its body count its steps too.
    """
    b.require(at_most(1, step), "has the step {}, which must be positive", step)
    count = maximum((stop - start - 1) // step + 1, 1)
    if b.LIMITS_LOOPS:
        # Dividing the limit cannot overflow, as multiplying the counts could.
        allowed = reduce(operator.floordiv, b.trip_counts, LOOP_STEPS.value)
        which = "which with the loops around it" if b.trip_counts else "which"
        too_long = f"goes from {{}} to {{}} in steps of {{}}, {which} is {LOOP_STEPS.exceeded()}"
        b.require(at_most(count, allowed), too_long, start, stop, step)
    b.trip_counts.append(count)
    try:
        yield Steps(f"%{op.body.block.args[0].name_hint or 'index'}", start, stop, step)
    finally:
        b.trip_counts.pop()


@control.register
def _for(
    op: scf.ForOp, evaluator: Evaluator, start: Size, stop: Size, step: Size, *carried: Value
) -> tuple[Value, ...]:
    b, block = evaluator.backend, op.body.block

    def body(iterator: Size, values: Sequence[Value]) -> list[Value]:
        return evaluator.run_block(block, [iterator, *values])

    with checked_steps(op, b, start, stop, step) as steps:
        return tuple(b.loop(steps, carried, body, evaluator.aliasing.owned(op)))


@control.register
def _if(op: scf.IfOp, evaluator: Evaluator, condition: Size) -> tuple[Value, ...]:
    def run(region: Region) -> list[Value]:
        return evaluator.run_block(region.block, []) if region.blocks else []

    if_true, if_false = partial(run, op.true_region), partial(run, op.false_region)
    owned = evaluator.aliasing.owned(op)
    return tuple(evaluator.backend.branch(condition, if_true, if_false, owned))
