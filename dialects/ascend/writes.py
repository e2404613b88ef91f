"""Ops that write into an operand, and the chains that such writes form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set as AbstractSet

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

from .functions import callee_name, functions_in, returned


class FreshResult(MemoryEffect):
    """The result is memory of its own: `dce` may drop the op, but `cse` must not merge two."""

    @classmethod
    def get_effects(cls, op: Operation) -> AbstractSet[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


class WritesInto(FreshResult):
    """The op's result is its optional operand `into`, with a part of it written over.

    Without `into` the op starts a tensor. Whether a write happens in place is for the alias
    analysis to say.
    """


def is_write(op: object) -> bool:
    return isinstance(op, Operation) and op.has_trait(WritesInto, value_if_unregistered=False)


def destination_of(op: Operation) -> SSAValue | None:
    """The operand that `op` writes into, if it has one."""
    return op.into if is_write(op) else None  # pyright: ignore[reportAttributeAccessIssue]


def is_written_into(value: SSAValue) -> bool:
    """Whether a further write goes into `value`."""
    return any(destination_of(use.operation) is value for use in value.uses)


def is_continued(value: SSAValue) -> bool:
    """Whether a further write goes into `value`, or may do so in a loop or after a branch."""
    carried = any(isinstance(use.operation, scf.ForOp | scf.YieldOp) for use in value.uses)
    return carried or is_written_into(value)


def first_writers(module: ModuleOp, function: Operation) -> list[Operation | None]:
    """For each output, the op that starts the chain of writes which gives it, and no other."""
    functions = functions_in(module)
    calls = Counter(callee_name(op) for op in module.walk()) if len(functions) > 1 else Counter()

    def follow(value: SSAValue | None) -> Operation | None:
        while value is not None and isinstance(value := start_of_chain(value), OpResult):
            if (callee := callee_name(value.op)) not in functions:
                return value.op if is_write(value.op) else None
            if calls[callee] != 1 or functions[callee] is function:
                return None
            value = returned(functions[callee])[value.index]
        return None

    writers = [follow(value) for value in returned(function)]
    counts = Counter(writers)
    return [each if counts[each] == 1 else None for each in writers]


def start_of_chain(value: SSAValue, within: Block | None = None) -> SSAValue:
    """The earliest tensor from which writes lead to `value`, through loops and branches too.

    The search stops at the first value that is defined outside the block `within`.
    """
    while isinstance(value, OpResult) and within in (None, value.op.parent):
        if (earlier := _written_over(value)) is None:
            break
        value = earlier
    return value


def _written_over(value: OpResult) -> SSAValue | None:
    op = value.op
    if not isinstance(op, scf.ForOp | scf.IfOp):
        return destination_of(op)
    blocks = [block for region in op.regions for block in region.blocks if block.last_op]
    starts = {start_of_chain(each.ops.last.operands[value.index], each) for each in blocks}  # pyright: ignore[reportOptionalMemberAccess]
    if len(starts) != 1:
        return None
    (start,) = starts
    if isinstance(op, scf.IfOp):
        return start
    is_carried = isinstance(start, BlockArgument) and start is op.body.block.args[value.index + 1]
    return op.iter_args[value.index] if is_carried else None
