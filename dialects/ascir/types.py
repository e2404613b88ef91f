"""AscIR's two kinds of value: flat buffers in global memory, and dense tensors."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple, Self

from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType, as_dtype
from ..ascend.attributes import format_list, parse_sizes
from ..ascend.sizes import Shape, Size
from ..ascend.types import HasDType, parse_dtype


class View(NamedTuple):
    """The parameters of a `TensorType`."""

    dtype: DType
    shape: Shape
    axes: tuple[int, ...]


@irdl_attr_definition
class BufferType(Data[DType], TypeAttribute, HasDType):
    """`!ascir.buffer<f16>`: memory of any length, which only loads and stores give a shape."""

    name = "ascir.buffer"

    @property
    def dtype(self) -> DType:
        return self.data

    def with_dtype(self, dtype: DType) -> Self:
        return self.new(dtype)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> DType:
        with parser.in_angle_brackets():
            return parse_dtype(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class TensorType(Data[View], TypeAttribute, HasDType):
    """`!ascir.tensor<f16[s0, 4] axes [1, 0]>`: upstream's repeats, and the axis of each dimension.

    An axis is a position in the graph's list; by default dimension `i` lies on axis `i`.
    A scalar has rank 0.
    """

    name = "ascir.tensor"

    @property
    def dtype(self) -> DType:
        return self.data.dtype

    @property
    def shape(self) -> Shape:
        """The extent of each dimension, which upstream calls its repeat."""
        return self.data.shape

    @property
    def axes(self) -> tuple[int, ...]:
        """For each dimension, the position of its axis in the graph's list."""
        return self.data.axes

    @property
    def rank(self) -> int:
        """The number of dimensions, including those of extent 1."""
        return len(self.data.shape)

    def with_dtype(self, dtype: DType) -> Self:
        return self.new(self.data._replace(dtype=dtype))

    def with_shape(self, shape: Iterable[Size]) -> Self:
        """Return the same type with other extents on the same axes."""
        return self.new(self.data._replace(shape=tuple(shape)))

    def verify(self) -> None:
        if len(set(self.axes)) != self.rank or len(self.axes) != self.rank:
            raise VerifyException(
                f"the shape {format_list(self.shape)} needs {self.rank} different axes, "
                f"found {format_list(self.axes)}"
            )
        if any(isinstance(extent, int) and extent < 0 for extent in self.shape):
            raise VerifyException(f"the shape {format_list(self.shape)} has a negative extent")

    def layout_text(self) -> str:
        """Return the shape as it is printed, followed by the axes unless they are in order."""
        in_order = self.axes == tuple(range(self.rank))
        return format_list(self.shape) + ("" if in_order else f" axes {format_list(self.axes)}")

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> View:
        with parser.in_angle_brackets():
            return parse_view(parser, parse_dtype(parser))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.dtype}{self.layout_text()}>")


def parse_view(parser: AttrParser, dtype: DType) -> View:
    """Parse `[sizes]`, which `axes [ids]` may follow."""
    shape = parse_sizes(parser)
    if parser.parse_optional_keyword("axes"):
        axes = tuple(
            parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parser.parse_integer)
        )
    else:
        axes = tuple(range(len(shape)))
    return View(dtype, shape, axes)


def tensor(
    dtype: DType | str, shape: Iterable[Size] = (), axes: Iterable[int] | None = None
) -> TensorType:
    """Return an `!ascir.tensor` type. Without `axes`, dimension `i` lies on axis `i`."""
    extents = tuple(shape)
    ids = range(len(extents)) if axes is None else axes
    return TensorType(View(as_dtype(dtype), extents, tuple(ids)))


def tensor_of(typed: SSAValue | Attribute) -> TensorType:
    """Return the type of a value, or a type itself, after checking that it is `!ascir.tensor`."""
    type_ = typed.type if isinstance(typed, SSAValue) else typed
    if not isinstance(type_, TensorType):
        raise VerifyException(f"expected an !ascir.tensor, found {type_}")
    return type_
