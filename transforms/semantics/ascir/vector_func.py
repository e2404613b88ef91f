"""What AscIR's vector functions compute."""

from ....dialects.ascir import opaque
from ....dialects.ascir.types import tensor_of
from ..backend import Backend, Tensor
from ..meaning import meaning


@meaning.register
def _vector_func(op: opaque.VectorFuncOp, b: Backend, *operands: Tensor) -> tuple[Tensor, ...]:
    buffers = b.invoke(b.callee(op), operands)
    shapes = (b.sizes(tensor_of(result).shape) for result in op.outputs)
    return tuple(map(b.reshape, buffers, shapes))
