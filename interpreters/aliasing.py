"""The alias analysis: when each value of a function dies, and which writes happen in place.

A use *claims* a tensor if it may change it: as the `into` of a write, or by handing it to a loop or
a branch that owns what it carries. A claim takes the tensor itself if that is *owned*, as the
result of a write is, and has no later use. Any other claim takes a copy.

Any value that is computed from a tensor may be a view of it, or may not have been computed yet. So
those that outlive a claim are *detached* from the tensor first.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from xdsl.dialects import scf
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue

from ..dialects.ascend.functions import blocks_of, body_of, defining_block
from ..dialects.ascend.locations import OpError
from ..dialects.ascend.writes import destination_of, is_write

Slot = tuple[Operation, int]
"""One of the values that a loop carries or a branch gives, by the position of its result."""


@dataclass(slots=True)
class Step:
    """An op, and what the evaluator does around it."""

    op: Operation
    operands: tuple[SSAValue, ...]
    dying: list[SSAValue] = field(default_factory=list)
    """The values that nothing needs once the op has run."""
    copied: tuple[int, ...] = ()
    """The positions of the operands that it claims, but may not take."""
    detached: tuple[tuple[SSAValue, SSAValue], ...] = ()
    """Pairs of a value that is still needed, and a tensor that the op takes."""


def is_scalar(value: SSAValue) -> bool:
    """Whether `value` is an integer, which a backend holds as a size."""
    return type(value.type) in (IndexType, IntegerType)


def may_take_alone(write: Operation) -> bool:
    """Whether a write can work in place, as far as can be told without its function."""
    into = destination_of(write)
    source = into.owner if into is not None and into.has_one_use() else None
    return isinstance(source, Operation) and is_write(source) and source.parent is write.parent


class Aliasing:
    """The steps of each block of one function."""

    def __init__(self, function: Operation) -> None:
        self.steps: dict[Block, list[Step]] = {}
        self._position: dict[Operation, int] = {}
        self._last_use: dict[Block, dict[SSAValue, int]] = {}
        """For each value, the last op of the block that uses it, perhaps within its regions."""
        self._captures: dict[Operation, dict[SSAValue, None]] = {}
        self._slots: list[Slot] = []
        self._owning: set[Slot] = set()
        body = body_of(function)
        if self._find_lifetimes(body):
            raise OpError(function, "uses a value that is defined outside it")
        while grown := [x for x in self._slots if x not in self._owning and self._must_own(x)]:
            self._owning.update(grown)
        self._decide_claims(body)

    def owned(self, op: Operation) -> list[bool]:
        """For each result of a loop or a branch, whether it is the only holder of its memory."""
        return [(op, position) in self._owning for position in range(len(op.results))]

    def captures(self, op: Operation) -> list[SSAValue]:
        """The values from outside that the regions of `op` use."""
        return list(self._captures.get(op, ()))

    # Lifetimes

    def _find_lifetimes(self, block: Block) -> list[SSAValue]:
        """Make the steps of `block`, and return the values that it uses from outside."""
        steps = self.steps[block] = [Step(op, tuple(op.operands)) for op in block.ops]
        last_use = self._last_use[block] = {}
        defined_at: dict[SSAValue, int] = dict.fromkeys(block.args, 0)
        for position, step in enumerate(steps):
            op = step.op
            self._position[op] = position
            for value in (*step.operands, *self._enter_regions(op)):
                last_use[value] = position
            for value in op.results:
                if value in last_use:
                    raise OpError(steps[last_use[value]].op, "uses a value before it is defined")
                defined_at[value] = position
        if steps:
            for value, position in defined_at.items():
                steps[last_use.get(value, position)].dying.append(value)
        return [value for value in last_use if value not in defined_at]

    def _enter_regions(self, op: Operation) -> dict[SSAValue, None]:
        if not op.regions:
            return {}
        if isinstance(op, scf.ForOp | scf.IfOp):
            self._slots += [(op, result.index) for result in op.results if not is_scalar(result)]
        captured = (value for block in blocks_of(op) for value in self._find_lifetimes(block))
        return self._captures.setdefault(op, dict.fromkeys(captured))

    # Ownership

    def _must_own(self, slot: Slot) -> bool:
        op, position = slot
        if isinstance(op, scf.ForOp):
            return self._is_claimed(op.body.block.args[position + 1])
        # A carried tensor that passes through a branch would otherwise be copied on each step.
        given = (self.steps[block][-1].operands[position] for block in blocks_of(op))
        return self._is_claimed(op.results[position]) or any(map(_is_carried, given))

    def _is_claimed(self, value: SSAValue) -> bool:
        return any(use.index in self._claims(use.operation) for use in value.uses)

    def _claims(self, op: Operation) -> list[int]:
        """The positions of the operands that `op` may change."""
        if isinstance(op, scf.ForOp):
            first = len(op.operands) - len(op.results)
            return [first + position for position, owns in enumerate(self.owned(op)) if owns]
        if isinstance(op, scf.YieldOp) and (parent := op.parent_op()):
            return [position for position, owns in enumerate(self.owned(parent)) if owns]
        if (into := destination_of(op)) is None:
            return []
        return [max(n for n, operand in enumerate(op.operands) if operand is into)]

    def _is_owned(self, value: SSAValue) -> bool:
        if isinstance(value, OpResult):
            return is_write(value.op) or (value.op, value.index) in self._owning
        assert isinstance(value, BlockArgument)
        return (value.block.parent_op(), value.index - 1) in self._owning

    def _may_take(self, op: Operation, value: SSAValue) -> bool:
        """Whether `value` is owned, and dies with this run of `op`."""
        if not self._is_owned(value) or value in self._captures.get(op, ()):
            return False
        while (block := op.parent) and self._last_use[block][value] == self._position[op]:
            if block is defining_block(value):
                return True
            if not isinstance(parent := block.parent_op(), scf.IfOp):
                break
            op = parent
        return False

    def _decide_claims(self, block: Block) -> list[SSAValue]:
        """Fill in the steps of `block`, and return the tensors from outside that it takes."""
        taken_from_outside: list[SSAValue] = []
        for position, step in enumerate(self.steps[block]):
            op = step.op
            taken = [x for inner in blocks_of(op) for x in self._decide_claims(inner)]
            claims = self._claims(op)
            for claim in claims:
                value = step.operands[claim]
                is_alone = is_write(op) or step.operands.count(value) == 1
                if is_alone and self._may_take(op, value):
                    taken.append(value)
                else:
                    step.copied += (claim,)
            # A write has read its operands before it changes anything, and other ops have not.
            needed_from = position + 1 if taken and is_write(op) else position
            for value in dict.fromkeys(taken):
                aliases = self._derived_from(value, block, position)
                last_use = self._last_use[block]
                step.detached += tuple(
                    (alias, value) for alias in aliases if last_use.get(alias, -1) >= needed_from
                )
                if defining_block(value) is not block:
                    taken_from_outside.append(value)
        return taken_from_outside

    def _derived_from(self, tensor: SSAValue, block: Block, end: int) -> list[SSAValue]:
        """The tensors that the first `end` ops of `block` compute from `tensor`."""
        found: dict[SSAValue, None] = {}
        pending = [tensor]
        while pending:
            for use in pending.pop().uses:
                user = block.find_ancestor_op_in_block(use.operation)
                if user is not None and self._position[user] < end:
                    new = [x for x in user.results if x not in found and not is_scalar(x)]
                    found.update(dict.fromkeys(new))
                    pending += new
        return list(found)


def _is_carried(value: SSAValue) -> bool:
    return isinstance(value, BlockArgument) and isinstance(value.block.parent_op(), scf.ForOp)
