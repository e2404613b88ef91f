"""What AscIR's vector functions compute."""

from ....dialects.ascir import opaque
from ....dialects.ascir.types import tensor_of
from ...backend import Tensor
from ...evaluator import Evaluator
from ...registry import control


@control.register
def _vector_func(
    op: opaque.VectorFuncOp, evaluator: Evaluator, *operands: Tensor
) -> tuple[Tensor, ...]:
    b, buffers = evaluator.backend, evaluator.call(evaluator.callee(op), operands)
    shapes = (b.sizes(tensor_of(result).shape) for result in op.outputs)
    return tuple(map(b.reshape, buffers, shapes))
