"""What AscIR's matrix products and convolutions compute."""

from ....dialects.ascend.shapes import swap_last_two
from ....dialects.ascend.sizes import Size, product
from ....dialects.ascend.types import dtype_in
from ....dialects.ascir.convolution import ConvolutionOp
from ....dialects.ascir.cube import CubeOp, ProductOp
from ....numerics import maths
from ....numerics.errors import CannotRun
from ...backend import Backend, Tensor
from ...bounds import broadcast_shape
from ...registry import semantics


def _finished(op: CubeOp, b: Backend, total: Tensor, bias: Tensor | None) -> Tensor:
    """Add the bias to the accumulated `total`, apply the ReLU, and round to the result's dtype."""
    if op.offset_x:
        raise CannotRun(f"has offset_x {op.offset_x}, whose effect is not modelled")
    if bias is not None:
        total = b.map(maths.add, [total, bias], b.dtype(total))
    if op.has_relu:
        total = b.map(maths.relu, [total], b.dtype(total))
    return b.cast(total, dtype_in(op.y))


def _product(b: Backend, left: Tensor, right: Tensor) -> Tensor:
    batch = broadcast_shape([b.shape(left)[:-2], b.shape(right)[:-2]])
    left, right = (b.broadcast(x, (*batch, *b.shape(x)[-2:])) for x in (left, right))
    return b.matmul(left, right, b.dtype(left).computed_in)


@semantics.register
def _mat_mul(op: ProductOp, b: Backend, *operands: Tensor) -> Tensor:
    left, right = (
        b.transpose(x, swap_last_two(range(len(b.shape(x))), swap))
        for x, swap in zip(operands, op.transposes, strict=False)
    )
    return _finished(op, b, _product(b, left, right), operands[2] if op.added else None)


def _convolved(op: ConvolutionOp, b: Backend, x: Tensor, weights: Tensor) -> Tensor:
    """Convolve NCHW tensors, as the product of the weights with the patches that they meet."""
    (batch, channels, *extents), (outputs, share, *taps) = b.shape(x), b.shape(weights)
    down, across = (op.sweep(dim, extents[dim], taps[dim]) for dim in (0, 1))
    padded = (batch, channels, down.padded, across.padded)
    if padded != b.shape(x):
        x = b.insert(b.zeros(padded, b.dtype(x)), x, (0, 0, down.before, across.before))
    row: Size = across.padded
    plane = down.padded * row
    within = (down.dilation * row, across.dilation)
    steps = (down.steps, across.steps)
    between = (down.stride * row, across.stride)
    pitch = across.steps
    if down.stride == across.stride == 1:
        # One long run is copied far faster than many short rows. What lies between them is dropped.
        steps, between, pitch = ((down.steps - 1) * row + across.steps,), (1,), row
    strides = (channels * plane, plane, *within, *between)
    patches = b.read(x, 0, (batch, channels, *taps, *steps), strides)
    depth, count = share * taps[0] * taps[1], product(steps)
    total = _product(
        b,
        b.reshape(weights, (op.groups, outputs // op.groups, depth)),
        b.reshape(patches, (batch, op.groups, depth, count)),
    )
    shape = (batch, outputs, down.steps, across.steps)
    return b.read(total, 0, shape, (outputs * count, count, pitch, 1))


@semantics.register
def _convolution(op: ConvolutionOp, b: Backend, *operands: Tensor) -> Tensor:
    x, weights = (b.transpose(operand, op.as_nchw(range(4))) for operand in operands[:2])
    bias = b.reshape(operands[2], (b.shape(weights)[0], 1, 1)) if op.added else None
    result = _finished(op, b, _convolved(op, b, x, weights), bias)
    return b.transpose(result, op.from_nchw(range(4)))
