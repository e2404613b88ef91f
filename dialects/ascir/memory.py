"""Ops that bring values into a graph and take them out."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, opt_operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType
from ..ascend.attributes import format_list
from ..ascend.clauses import Ints, Number, OneSize, Sizes, Text
from ..ascend.shapes import dense_strides
from ..ascend.sizes import Shape
from ..ascend.types import dtype_in
from ..ascend.writes import WritesInto
from .base import AscirOp, check_broadcasts
from .types import BufferType, TensorType, tensor, tensor_of


class Access(AscirOp):
    """Element `i` of `view` is `buffer[offset + sum(i * strides)]`. Strides default to dense."""

    offset = OneSize(0)
    strides = Sizes().optional()

    @property
    def view(self) -> TensorType:
        """The type of the tensor that is read or written."""
        raise NotImplementedError

    @property
    def actual_strides(self) -> Shape:
        """The `strides` clause, or the dense strides of the view if it is absent."""
        return dense_strides(self.view.shape) if self.strides is None else self.strides

    def check_strides(self) -> None:
        """Raise `VerifyException` unless there is one stride for each dimension of the view."""
        if len(self.actual_strides) != self.view.rank:
            raise VerifyException(
                f"has strides {format_list(self.actual_strides)} "
                f"for the shape {format_list(self.view.shape)}"
            )


class LoadLike(Access):
    """An op that reads a tensor out of a buffer."""

    buffer = operand_def(BufferType)
    y = result_def(TensorType)
    traits = traits_def(Pure())

    @property
    def view(self) -> TensorType:
        return tensor_of(self.y)

    def verify_(self) -> None:
        self.check_strides()
        self.check_same_dtype(self.buffer.type, self.y.type)


@irdl_op_definition
class LoadOp(LoadLike):
    """`%x = ascir.load %a offset 3 strides [16, 2] : [s0, 8]`"""

    name = "ascir.load"


@irdl_op_definition
class StoreOp(Access):
    """A buffer that holds `x`: a new one, or what `into` held with `x` written over it.

    `shape` and `axes` are the store's own view, where `x` is repeated or permuted to fill it.
    """

    name = "ascir.store"
    x = operand_def(TensorType)
    into = opt_operand_def(BufferType)
    buffer = result_def(BufferType)
    shape = Sizes().optional()
    axes = Ints().optional()
    traits = traits_def(WritesInto())

    @property
    def view(self) -> TensorType:
        x = tensor_of(self.x)
        return x if self.shape is None else tensor(x.dtype, self.shape, self.axes)

    def infer(self) -> Sequence[Attribute]:
        return [BufferType(dtype_in(self.x))]

    def verify_(self) -> None:
        if self.axes is not None and self.shape is None:
            raise VerifyException("has 'axes' but no 'shape'")
        self.check_strides()
        self.check_same_dtype(*self.operand_types, self.buffer.type)
        check_broadcasts(tensor_of(self.x), self.view)


@irdl_op_definition
class ScalarOp(AscirOp):
    """`%c = ascir.scalar 0.1 : f16`: a double, or an integer, converted once to the dtype."""

    name = "ascir.scalar"
    value = Number(bare=True)
    y = result_def(TensorType)
    traits = traits_def(Pure())

    def type_of_bare_dtype(self, dtype: DType) -> Attribute:
        return tensor(dtype)


@irdl_op_definition
class NddmaOp(LoadLike):
    """A load that the scheduler has made from a load and a broadcast or a transpose."""

    name = "ascir.nddma"


@irdl_op_definition
class ScalarDataOp(LoadLike):
    """`%c = ascir.scalar_data %a`: a scalar passed at run time, as a buffer of one element."""

    name = "ascir.scalar_data"

    def infer(self) -> Sequence[Attribute]:
        return [tensor(dtype_in(self.buffer))]

    def verify_(self) -> None:
        super().verify_()
        self.check_result_shape(())


@irdl_op_definition
class IndexExprOp(AscirOp):
    """`%n = ascir.index_expr s0 : i64`: a size as a scalar."""

    name = "ascir.index_expr"
    expr = OneSize(bare=True)
    y = result_def(TensorType)
    traits = traits_def(Pure())

    def type_of_bare_dtype(self, dtype: DType) -> Attribute:
        return tensor(dtype)


@irdl_op_definition
class WorkspaceOp(AscirOp):
    """Scratch memory, known by its `label` in all the graphs of a module.

    With an operand it holds that buffer from now on. Without one it gives what it holds.
    """

    name = "ascir.workspace"
    x = opt_operand_def(BufferType)
    y = result_def(BufferType)
    label = Text("")

    def infer(self) -> Sequence[Attribute] | None:
        return self.operand_types or None

    def verify_(self) -> None:
        self.check_same_dtype(*self.operand_types, self.y.type)
