"""Ops that write into an operand, and the chains that such writes form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Set as AbstractSet

from xdsl.dialects import func, scf, tensor
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind

from ...numerics.limits import NESTING
from .functions import blocks_of, callee_name, functions_in, returned

_INSERTS = (tensor.InsertOp, tensor.InsertSliceOp)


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
    """Whether `op` is of a kind that writes into an operand, even if it lacks that operand."""
    if isinstance(op, _INSERTS):
        return True
    return isinstance(op, Operation) and op.has_trait(WritesInto, value_if_unregistered=False)


def destination_of(op: Operation) -> SSAValue | None:
    """The operand that `op` writes into, if it has one."""
    if isinstance(op, _INSERTS):
        return op.dest
    return op.into if is_write(op) else None  # pyright: ignore[reportAttributeAccessIssue]


def is_written_into(value: SSAValue) -> bool:
    """Whether a further write goes into `value`."""
    return any(destination_of(use.operation) is value for use in value.uses)


def is_continued(value: SSAValue) -> bool:
    """Whether a further write goes into `value`, or may do so in a loop, a branch or a call."""
    carried = any(
        isinstance(use.operation, scf.ForOp | scf.YieldOp | func.CallOp) for use in value.uses
    )
    return carried or is_written_into(value)


Writer = tuple[Operation, ...]
"""An op, after the calls that lead to it. Each call of a function may write another output."""
Writers = dict[Writer, int]
"""The ops that start writing an output, each with the position of that output."""


def first_writers(module: ModuleOp, function: Operation) -> Writers:
    """Return the ops that make the first write of each output of `function`.

    An output has one such op, or one on each side of a branch. An op that would serve two outputs
    is left out.
    """
    chains = _Chains(module, function)
    outputs = enumerate(returned(function))
    pairs = [(writer, position) for position, x in outputs for writer in chains.writers(x)]
    counts = Counter(writer for writer, _ in pairs)
    return {writer: position for writer, position in pairs if counts[writer] == 1}


class _Chains:
    """Follows chains of writes backwards, through loops, branches and calls."""

    def __init__(self, module: ModuleOp, function: Operation) -> None:
        self._functions, self._callers = functions_in(module), [function]

    def writers(self, value: SSAValue, calls: tuple[Operation, ...] = ()) -> list[Writer]:
        """The ops from which writes may lead to `value`, which is reached through `calls`."""
        if not isinstance(start := self._start(value), OpResult):
            return []
        op = start.op
        if isinstance(op, scf.IfOp):
            yielded = (_yielded(side, start.index) for side in blocks_of(op))
            found = (writer for tensor in yielded for writer in self.writers(tensor, calls))
            return [writer for writer in found if op.is_ancestor(writer[len(calls)])]
        callee = self._functions.get(callee_name(op) or "")
        if callee is None or op in calls or len(calls) > NESTING.value:
            return [(*calls, op)] if is_write(op) else []
        return self.writers(returned(callee)[start.index], (*calls, op))

    def _start(self, value: SSAValue, within: Block | None = None) -> SSAValue:
        """The earliest tensor from which writes lead to `value`, or the first outside `within`."""
        while isinstance(value, OpResult) and within in (None, value.op.parent):
            if (earlier := self._written_over(value)) is None:
                break
            value = earlier
        return value

    def _written_over(self, value: OpResult) -> SSAValue | None:
        """Return the tensor of which `value` is an updated version, if there is one."""
        op = value.op
        if isinstance(op, func.CallOp):
            return self._argument_written_over(op, value.index)
        if not isinstance(op, scf.ForOp | scf.IfOp):
            return destination_of(op)
        starts = {self._start(_yielded(block, value.index), block) for block in blocks_of(op)}
        if isinstance(op, scf.IfOp):
            return starts.pop() if len(starts) == 1 else None
        carried = op.body.block.args[value.index + 1]  # The induction variable comes first.
        return op.iter_args[value.index] if starts == {carried} else None

    def _argument_written_over(self, call: func.CallOp, position: int) -> SSAValue | None:
        callee = self._functions.get(callee_name(call) or "")
        if callee is None or callee in self._callers or len(self._callers) > NESTING.value:
            return None
        self._callers.append(callee)
        start = self._start(returned(callee)[position])
        self._callers.pop()
        return call.operands[start.index] if isinstance(start, BlockArgument) else None


def _yielded(block: Block, position: int) -> SSAValue:
    assert block.last_op is not None
    return block.last_op.operands[position]
