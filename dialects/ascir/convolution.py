"""Two-dimensional convolutions."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from xdsl.irdl import irdl_op_definition, operand_def
from xdsl.utils.exceptions import VerifyException

from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list
from ..ascend.clauses import Choice, Int, Ints
from ..ascend.sizes import Shape, Size, apply, product
from .cube import CubeOp
from .types import TensorType, tensor_of

_T = TypeVar("_T")


class DataFormat(StrEnum):
    """The order of the batch, channel, height and width dimensions."""

    NCHW = "NCHW"
    NHWC = "NHWC"


class PadMode(StrEnum):
    """`SPECIFIC` pads as `pads` says, `VALID` not at all, and `SAME` to give extent / stride.

    An odd element of padding goes at the end, except with `SAME_LOWER`.
    """

    SPECIFIC = "SPECIFIC"
    VALID = "VALID"
    SAME = "SAME"
    SAME_UPPER = "SAME_UPPER"
    SAME_LOWER = "SAME_LOWER"


class Sweep(NamedTuple):
    """How the filter moves along the height or the width."""

    stride: int
    dilation: int
    before: Size
    padded: Size
    steps: Size


class ConvolutionOp(CubeOp):
    """`torch.conv2d`. The filter is in `data_format` too, with output channels in place of N.

    `pads` are top, bottom, left and right. `strides` and `dilations` have an entry for the height
    and the width, or one for each of the four dimensions.
    """

    strides = Ints((1, 1))
    pads = Ints((0, 0, 0, 0))
    dilations = Ints((1, 1))
    groups = Int(1)
    pad_mode = Choice(PadMode, PadMode.SPECIFIC)
    data_format = Choice(DataFormat, DataFormat.NCHW)

    def as_nchw(self, items: Sequence[_T]) -> tuple[_T, ...]:
        """Reorder one item for each dimension from the op's `data_format` to NCHW."""
        return tuple(items[self.data_format.index(letter)] for letter in "NCHW")

    def from_nchw(self, items: Sequence[_T]) -> tuple[_T, ...]:
        """Reorder one item for each dimension from NCHW to the op's `data_format`."""
        return tuple(items["NCHW".index(letter)] for letter in self.data_format)

    def _spatial(self, name: str) -> tuple[int, ...]:
        values = getattr(self, name)
        full = self.as_nchw(values) if len(values) == 4 else (1, 1, *values)
        if len(full) != 4 or full[:2] != (1, 1) or min(full) < 1:
            raise VerifyException(
                f"needs positive {name} for the height and the width alone, "
                f"found {format_list(values)}"
            )
        return full[2:]

    def sweep(self, dim: int, extent: Size, taps: Size) -> Sweep:
        """Return how a filter of `taps` moves along the height (`dim` 0) or the width (1)."""
        stride, dilation = self._spatial("strides")[dim], self._spatial("dilations")[dim]
        reach = (taps - 1) * dilation + 1
        if self.pad_mode is PadMode.SPECIFIC:
            if len(self.pads) != 4 or min(self.pads) < 0:
                raise VerifyException(f"needs 4 pads of 0 or more, found {format_list(self.pads)}")
            before, padding = self.pads[2 * dim], sum(self.pads[2 * dim : 2 * dim + 2])
        elif self.pad_mode is PadMode.VALID:
            before = padding = 0
        else:
            last = (apply("ceildiv", extent, stride) - 1) * stride
            padding = apply("max", last + reach - extent, 0)
            before = (padding + int(self.pad_mode is PadMode.SAME_LOWER)) // 2
        steps = (extent + padding - reach) // stride + 1
        if isinstance(steps, int) and steps < 1:
            raise VerifyException(f"has a filter that spans {reach}, over only {extent + padding}")
        return Sweep(stride, dilation, before, extent + padding, steps)

    def result_shape(self) -> Shape:
        shapes = [tensor_of(operand).shape for operand in self.operands[:2]]
        if set(map(len, shapes)) == {4} and self.groups > 0:
            (batch, channels, *extents), (outputs, share, *taps) = map(self.as_nchw, shapes)
            uneven = isinstance(outputs, int) and outputs % self.groups
            if not uneven and not provably_differ(channels, share * self.groups):
                steps = (self.sweep(dim, extents[dim], taps[dim]).steps for dim in (0, 1))
                return self.from_nchw((batch, outputs, *steps))
        raise VerifyException(
            f"cannot convolve {' with '.join(map(format_list, shapes))} "
            f"as {self.data_format} with groups {self.groups}"
        )

    def check_bias(self, bias: Shape) -> None:
        outputs = tensor_of(self.operands[1]).shape[0]
        if provably_differ(product(bias), outputs):
            raise VerifyException(f"has a bias {format_list(bias)} for {outputs} output channels")


@irdl_op_definition
class Conv2DOp(ConvolutionOp):
    name = "ascir.conv2d"
    x = operand_def(TensorType)
    filter = operand_def(TensorType)


@irdl_op_definition
class Conv2DBiasOp(ConvolutionOp):
    name = "ascir.conv2d_bias"
    x = operand_def(TensorType)
    filter = operand_def(TensorType)
    bias = operand_def(TensorType)


@irdl_op_definition
class Conv2DOffsetOp(ConvolutionOp):
    name = "ascir.conv2d_offset"
    x = operand_def(TensorType)
    filter = operand_def(TensorType)
    offset_w = operand_def(TensorType)


@irdl_op_definition
class Conv2DOffsetBiasOp(ConvolutionOp):
    name = "ascir.conv2d_offset_bias"
    x = operand_def(TensorType)
    filter = operand_def(TensorType)
    bias = operand_def(TensorType)
    offset_w = operand_def(TensorType)
