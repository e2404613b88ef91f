"""`ascir-check-dtypes`: the ops and dtypes that the module's architecture lacks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.families import CastLike
from ...dialects.ascend.locations import OpError
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.dtype_support import declares_dtypes, support_of
from ...dialects.ascir.graph import CallOp, OutputOp
from ...dialects.ascir.opaque import VectorFuncOp
from ...numerics.architectures import Architecture
from ...numerics.dtypes import DType
from ..base import AscendPass, report


@dataclass(frozen=True)
class CheckDtypes(AscendPass):
    """Refuse the ops and the dtypes that the architecture lacks."""

    name = "ascir-check-dtypes"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        report(list(dtype_problems(op)))


def dtype_problems(root: Operation) -> Iterator[OpError]:
    """Yield an error for each op in `root` that its architecture lacks, in these dtypes or all."""
    chip = architecture_of(root)
    for op in root.walk():
        if not isinstance(op, AscirOp) or isinstance(op, CallOp | OutputOp | VectorFuncOp):
            continue
        if isinstance(op, CastLike) and op.is_copy():
            continue  # Upstream drops it before it looks at dtypes.
        inputs, outputs = (tuple(map(dtype_in, side)) for side in (op.operands, op.results))
        if cause := _problem(type(op), inputs, outputs, chip):
            yield OpError(op, cause)


def chip_takes(where: Operation, op_type: type[AscirOp], dtype: DType) -> bool:
    """Return whether the chip that `where` runs on has this op for a first operand of `dtype`."""
    rules = support_of(op_type, architecture_of(where))
    return rules is not None and rules.allows([dtype])


@cache
def _problem(
    op_type: type[AscirOp],
    inputs: tuple[DType, ...],
    outputs: tuple[DType, ...],
    chip: Architecture,
) -> str | None:
    """Return why `chip` cannot run such an op, or `None` if it can."""

    def text(dtypes: Iterable[DType]) -> str:
        return ", ".join(map(str, dict.fromkeys(dtypes)))

    if not declares_dtypes(op_type):
        return 'declares no dtypes; give its class a line such as DTYPES = {"2201": "f16 f32"}'
    if (rules := support_of(op_type, chip)) is None:
        return f"does not exist on {chip.name}"
    if rules.allows(inputs, outputs):
        return None
    if rules.allows(inputs):
        source = f" from {text(inputs)}" if inputs else ""
        choices = text(rules.output_dtypes(inputs))
        return f"cannot give {text(outputs)}{source} on {chip.name}, only {choices}"
    for position, dtype in enumerate(inputs):
        if dtype not in (choices := rules.input_dtypes(position)):
            return f"cannot take {dtype} on {chip.name}, only {text(choices)}"
    return f"cannot take {text(inputs)} together on {chip.name}"
