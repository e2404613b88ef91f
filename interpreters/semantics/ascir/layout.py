"""What AscIR's broadcasts, transposes, concats, splits and copies compute."""

from ....dialects.ascend.sizes import Size
from ....dialects.ascir import layout
from ....dialects.ascir.types import TensorType, tensor_of
from ...backend import Backend, Tensor
from ...registry import semantics


def aligned(b: Backend, x: Tensor, source: TensorType, target: TensorType) -> Tensor:
    """Return `x` with its dimensions in the order of `target`'s axes, and 1 for any it lacks."""
    if source.axes == target.axes or not source.axes:
        return x
    extents = dict(zip(source.axes, b.shape(x), strict=True))
    rank = {axis: position for position, axis in enumerate(target.axes)}
    order = sorted(range(source.rank), key=lambda i: rank.get(source.axes[i], -1))
    return b.reshape(b.transpose(x, order), tuple(extents.get(axis, 1) for axis in target.axes))


def expanded(b: Backend, x: Tensor, source: TensorType, target: TensorType) -> Tensor:
    """Return `x`, whose type is `source`, broadcast by axis to the shape of `target`."""
    return b.broadcast(aligned(b, x, source, target), b.sizes(target.shape))


@semantics.register
def _broadcast(op: layout.BroadcastOp, b: Backend, x: Tensor) -> Tensor:
    return expanded(b, x, tensor_of(op.x), tensor_of(op.y))


@semantics.register
def _transpose(op: layout.TransposeOp, b: Backend, x: Tensor) -> Tensor:
    return b.transpose(x, op.perm)


@semantics.register
def _concat(op: layout.ConcatOp, b: Backend, *pieces: Tensor) -> Tensor:
    return b.concat(pieces, op.dim)


@semantics.register
def _copy(op: layout.CopyOp, b: Backend, x: Tensor) -> Tensor:
    return expanded(b, x, tensor_of(op.x), tensor_of(op.y))


@semantics.register
def _split(op: layout.SplitOp, b: Backend, x: Tensor) -> tuple[Tensor, ...]:
    offsets: list[Size] = [0] * tensor_of(op.x).rank
    pieces = []
    for result in op.outputs:
        shape = b.sizes(tensor_of(result).shape)
        pieces.append(b.slice(x, tuple(offsets), shape))
        offsets[op.dim] += shape[op.dim]
    return tuple(pieces)
