"""The values of a random `ascir` graph: loads, scalars, broadcasts, and the final stores."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

from xdsl.ir import Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.functions import body_of
from ...dialects.ascend.locations import name_op, node_name
from ...dialects.ascend.names import Names
from ...dialects.ascend.shapes import dense_strides, span
from ...dialects.ascend.sizes import Shape, Size, symbol
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.dtype_support import support_of
from ...dialects.ascir.graph import GraphOp, OutputOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.memory import LoadOp, ScalarDataOp, ScalarOp, StoreOp
from ...dialects.ascir.types import BufferType, TensorType, tensor, tensor_of
from ...numerics.dtypes import DType
from .builder import Builder, terminator_of
from .choices import Feature

_Op = TypeVar("_Op", bound=Operation)
_MOST_SYMBOLIC_DIMS = 2
"""The judge tries sizes of 30 and more, so a third would make a graph slow."""


def empty_graph(name: str) -> GraphOp:
    return GraphOp(name, Block([OutputOp()]))


class AscirBuilder(Builder):
    TENSOR = TensorType

    @property
    def graph(self) -> GraphOp:
        assert isinstance(self.function, GraphOp)
        return self.function

    @property
    def may_reread(self) -> bool:
        """Whether an input is as long as any view needs. What a caller hands on may be shorter."""
        return self.graph.next_op is None

    @cached_property
    def _names(self) -> Names:
        return Names(map(node_name, self.module.walk()))

    def insert(self, op: _Op, at: InsertPoint | None = None) -> _Op:
        """Each op gets a node name, as those of a front end have."""
        if op.results:
            name_op(op, self._names.fresh(op.name.partition(".")[2]))
        return super().insert(op, at)

    def rank(self, typed: Any) -> int:
        return tensor_of(typed).rank

    def allows(
        self, kind: type[AscirOp], inputs: Sequence[DType] = (), outputs: Sequence[DType] = ()
    ) -> bool:
        """Whether the chip has the op for these dtypes, or the graph need not care."""
        if Feature.LOOSE in self.draw.features:
            return True
        support = support_of(kind, self.draw.architecture)
        return support is not None and support.allows(inputs, outputs)

    # New values

    def shape(self) -> Shape:
        draw = self.draw
        shape: list[Size] = [*draw.shape(0 if draw.chance(0.05, Feature.LOOSE) else None)]
        for dim in draw.shuffled(range(len(shape)))[:_MOST_SYMBOLIC_DIMS]:
            if draw.chance(0.5, Feature.SYMBOLS):
                size = symbol(f"s{draw.between(0, 2)}")
                shape[dim] = draw.pick((size, size, size, size, 2 * size, size + 3))
        return tuple(shape)

    def fresh(self) -> SSAValue:
        return self.load(tensor(self.draw.dtype(), self.shape()))

    def input_like(self, type_: Any) -> SSAValue:
        return self.add(LoadOp(self.argument(BufferType(type_.dtype)), type=type_))

    def buffer(self, dtype: DType) -> SSAValue:
        """An input of the graph: a new one, or now and then one that another load reads too."""
        known = [x for x in body_of(self.function).args if dtype_in(x) is dtype]
        if known and self.may_reread and self.draw.chance(0.15):
            return self.draw.pick(known)
        return self.argument(BufferType(dtype))

    def load(self, type_: TensorType, buffer: SSAValue | None = None) -> SSAValue:
        return self.add(LoadOp(buffer or self.buffer(type_.dtype), type=type_, **self.view(type_)))

    def view(self, type_: TensorType) -> dict[str, Any]:
        """The clauses of a load. It may skip elements, repeat them, or read them backwards."""
        draw = self.draw
        if not draw.chance(0.6, Feature.VIEWS):
            return {}
        offset, strides = draw.pick((0, 0, 1, 7)), self._strides(type_.shape)
        if draw.chance(0.2):
            return {"offset": draw.pick((1, 4, *type_.shape))}
        for dim, stride in enumerate(strides):
            if draw.chance(0.08):
                strides[dim] = 0
            elif isinstance(stride, int) and draw.chance(0.1, Feature.LOOSE):
                offset, strides[dim] = offset + (type_.shape[dim] - 1) * stride, -stride
        return {"offset": offset, "strides": strides}

    def _strides(self, shape: Shape) -> list[Size]:
        """Strides that may be permuted and have gaps, but reach no address twice."""
        draw, dims = self.draw, range(len(shape))
        strides: list[Size] = [0] * len(shape)
        step: Size = draw.pick((1, 1, 1, 2))
        for dim in draw.shuffled(dims) if draw.chance(0.25) else reversed(dims):
            strides[dim] = step
            step = step * shape[dim] + draw.pick((0, 0, 0, 3))
        return strides

    def scalar(self, dtype: DType) -> SSAValue:
        if self.draw.chance(0.05):
            return self.add(ScalarDataOp(self.argument(BufferType(dtype))))
        return self.add(ScalarOp(value=self.draw.number(dtype), type=tensor(dtype)))

    def broadcast(self, x: SSAValue, type_: TensorType) -> SSAValue:
        """`x` repeated to the shape of `type_`, in one step or in two."""
        source, type_ = tensor_of(x), type_.with_dtype(dtype_in(x))
        if self.draw.chance(0.2):
            extents = dict(zip(source.axes, source.shape, strict=True))
            pairs = zip(type_.axes, type_.shape, strict=True)
            between = [n if self.draw.flip() else extents.get(axis, 1) for axis, n in pairs]
            x = self.add(BroadcastOp(x, type=type_.with_shape(between)))
        return self.add(BroadcastOp(x, type=type_))

    def converted(self, x: SSAValue, dtype: DType) -> SSAValue:
        """`x` as `dtype`, or a new value like it if the chip has no such cast."""
        if dtype_in(x) is dtype:
            return x
        if self.allows(CastOp, [dtype_in(x)], [dtype]):
            return self.add(CastOp(x, to=dtype))
        return self.load(tensor_of(x).with_dtype(dtype))

    def smaller(self, type_: TensorType) -> SSAValue:
        """A value that can be broadcast to `type_`."""
        if self.draw.chance(0.4):
            return self.scalar(type_.dtype)
        return self.load(type_.with_shape(n if self.draw.flip() else 1 for n in type_.shape))

    def tensor_like(self, type_: TensorType, near: SSAValue) -> SSAValue:
        """A value of just this type: an earlier one, a broadcast, or a load."""
        if self.draw.flip() and (earlier := self.earlier(near, lambda x: x.type == type_)):
            return earlier
        others = [x for x in self.pool if tensor_of(x).with_dtype(type_.dtype) == type_]
        if others and self.draw.chance(0.2):
            return self.converted(self.draw.pick(others), type_.dtype)
        if self.draw.chance(0.3):
            return self.broadcast(self.smaller(type_), type_)
        return self.load(type_)

    def operand_like(self, x: SSAValue, dtype: DType | None = None) -> SSAValue:
        if term := self.term_like(x, dtype):
            return term
        draw, type_ = self.draw, tensor_of(x).with_dtype(dtype or dtype_in(x))
        if draw.chance(0.3):
            return self.scalar(type_.dtype)
        if draw.chance(0.12, Feature.LOOSE):
            return self.smaller(type_)
        if draw.chance(0.08, Feature.LOOSE):
            return self.load(tensor(type_.dtype, type_.shape[::-1], type_.axes[::-1]))
        return self.tensor_like(type_, x)

    # Outputs

    def store(self, x: SSAValue, into: SSAValue | None = None) -> SSAValue:
        """A buffer with `x` in it. In `into`, it goes after the last store's part, or over it."""
        draw, type_, offset = self.draw, tensor_of(x), 0
        clauses: dict[str, Any] = {}
        if into is not None and isinstance(last := into.owner, StoreOp) and draw.chance(0.7):
            offset = span(last.view.shape, last.actual_strides, last.offset) or last.offset
        if not type_.rank and draw.flip():
            type_ = tensor(type_.dtype, tensor_of(draw.pick([x, *self.pool])).shape)
            clauses["shape"] = type_.shape
        if draw.chance(0.4, Feature.VIEWS):
            offset += draw.pick((0, 0, 1, 5))
            clauses["strides"] = self._strides(type_.shape) if draw.flip() else None
        return self.add(StoreOp(x, into=into, offset=offset, **clauses))

    def expose(self, value: SSAValue) -> None:
        output = terminator_of(body_of(self.function))
        buffers = list(output.operands)
        if isinstance(value.type, TensorType):
            shares = buffers and dtype_in(buffers[-1]) is dtype_in(value) and self.draw.chance(0.2)
            with self.before(output):
                value = self.store(value, buffers.pop() if shares else None)
        output.operands = [*buffers, value]

    def complete(self) -> None:
        """Add to the graph's axes those that its tensors lie on, each with an extent of theirs."""
        graph, extents = self.graph, dict[int, Size]()
        for type_ in (
            tensor_of(x) for op in graph.body.ops for x in op.results if self.is_tensor(x)
        ):
            for axis, extent in zip(type_.axes, type_.shape, strict=True):
                if extents.get(axis, 1) == 1:
                    extents[axis] = extent
        new = range(len(graph.axes), max(extents, default=-1) + 1)
        graph.axes = [*graph.axes, *(Axis(f"z{axis}", extents.get(axis, 1)) for axis in new)]


def stores_densely(buffer: SSAValue) -> bool:
    """Whether one store has filled `buffer`, from its start and with no gap."""
    store = buffer.owner
    if not isinstance(store, StoreOp) or store.into or store.offset != 0:
        return False
    shape = store.view.shape
    return 0 not in shape and tuple(store.actual_strides) == tuple(dense_strides(shape))
