"""The ops that a scheduled graph's loops are made of. They exist only while it runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_result_def,
)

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
        return None


@irdl_op_definition
class WriteAction(Action):
    """Writes into its last operand."""

    name = "schedule.write"
    traits = traits_def(WritesInto())

    @property
    def into(self) -> SSAValue:
        return self.operands[-1]


@control.register
def _act(op: Action, evaluator: Evaluator, *operands: Value) -> tuple[Any, ...]:
    return tuple(evaluator.on_behalf_of(op.origin, op.work, evaluator, *operands))
