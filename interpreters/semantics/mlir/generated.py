"""The ops outside `linalg` that compute from positions: with a region, or with an affine map."""

from __future__ import annotations

from typing import Any

from xdsl.dialects import affine, tensor
from xdsl.ir import Operation

from ....dialects.ascend.sizes import Shape, Size, apply, maximum
from ....dialects.mlir.tensor import GenerateOp
from ....numerics.errors import AscendError
from ...backend import Tensor
from ...evaluator import Evaluator
from ...registry import control
from .lanes import Lanes
from .tensors import as_declared, mixed, result_shape
from .values import dtype_of


def _generated(op: Operation, evaluator: Evaluator, shape: Shape) -> Tensor:
    """The tensor whose elements the region of `op` gives, from their positions."""
    b, lanes, block = evaluator.backend, Lanes(evaluator, shape), op.regions[0].block
    if 0 in shape:
        return b.zeros(shape, dtype_of(op.results[0]))
    lanes.values.update((arg, lanes.position(arg.index)) for arg in block.args)
    if len(elements := lanes.yielded(block)) != 1:
        raise AscendError("must yield one element")
    return b.broadcast(elements[0], shape)


@control.register
def _generate(op: GenerateOp, evaluator: Evaluator, *dynamic: Size) -> tuple[Tensor]:
    return (_generated(op, evaluator, result_shape(op, dynamic)),)


@control.register
def _pad(op: tensor.PadOp, evaluator: Evaluator, x: Tensor, *dynamic: Size) -> tuple[Tensor]:
    """A negative amount cuts elements off."""
    b = evaluator.backend
    lows, highs = mixed(dynamic, op.static_low.get_values(), op.static_high.get_values())
    sides = list(zip(lows, b.shape(x), highs, strict=True))

    def positive(amount: Size) -> Size:
        return b.compact_size(maximum(amount, 0))

    kept = tuple(extent - positive(-low) - positive(-high) for low, extent, high in sides)
    x = b.slice(x, tuple(positive(-low) for low in lows), kept)
    filled = _generated(op, evaluator, tuple(low + extent + high for low, extent, high in sides))
    return (as_declared(op, b, b.insert(b.copy(filled), x, tuple(map(positive, lows)))),)


@control.register(affine.ApplyOp | affine.MinOp)
def _affine(op: Any, evaluator: Evaluator, *operands: Size) -> tuple[Size]:
    map_, lanes = op.map.data, Lanes(evaluator, ())
    sizes = (lanes.affine(result, operands, operands[map_.num_dims :]) for result in map_.results)
    return (apply("min", *sizes),)
