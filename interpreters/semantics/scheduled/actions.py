"""The ops that a scheduled graph's loops are made of. They exist only while it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import func
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_result_def,
)

from ....dialects.ascend.functions import body_of, returned
from ....dialects.ascend.writes import WritesInto
from ...backend import Value
from ...evaluator import Evaluator
from ...registry import control

Work = Callable[..., Sequence[Value]]
"""Takes the evaluator and the values of the operands, and gives those of the results."""


class Action(IRDLOperation):
    """A piece of the work of one op of the graph, its `origin`."""

    inputs = var_operand_def()
    outputs = var_result_def()

    def __init__(
        self,
        origin: Operation,
        work: Work,
        operands: Sequence[SSAValue],
        types: Sequence[Attribute],
    ) -> None:
        super().__init__(operands=[operands], result_types=[types])
        self.origin, self.work = origin, work


@irdl_op_definition
class ComputeAction(Action):
    name = "schedule.compute"


@irdl_op_definition
class StartAction(Action):
    """Gives a buffer that nothing else holds."""

    name = "schedule.start"
    traits = traits_def(WritesInto())

    @property
    def into(self) -> SSAValue | None:
        """Always `None`, because the op starts a chain of writes."""
        return None


@irdl_op_definition
class WriteAction(Action):
    """Writes into its last operand."""

    name = "schedule.write"
    traits = traits_def(WritesInto())

    @property
    def into(self) -> SSAValue:
        """The operand that is written into."""
        return self.operands[-1]


def with_actions(function: Operation, work: Work) -> Operation:
    """Return a stand-in for `function`, in which each op is done by `work(op, evaluator, ...)`."""
    body = body_of(function)
    block = Block(arg_types=body.arg_types)
    values: dict[SSAValue, SSAValue] = dict(zip(body.args, block.args, strict=True))
    for op in list(body.ops)[:-1]:
        operands = [values[operand] for operand in op.operands]
        block.add_op(action := ComputeAction(op, partial(work, op), operands, op.result_types))
        values.update(zip(op.results, action.results, strict=True))
    return stand_in(block, [values[value] for value in returned(function)])


def stand_in(block: Block, results: Sequence[SSAValue]) -> func.FuncOp:
    """Return a function whose body is `block`, and which returns `results`."""
    block.add_op(func.ReturnOp(*results))
    return func.FuncOp("scheduled", (block.arg_types, [x.type for x in results]), Region(block))


@control.register
def _act(op: Action, evaluator: Evaluator, *operands: Value) -> tuple[Any, ...]:
    return tuple(evaluator.on_behalf_of(op.origin, op.work, evaluator, *operands))
