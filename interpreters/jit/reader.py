"""Lowers a graph for known sizes, and reads the result as nodes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from xdsl.dialects import arith, func, tensor
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def, var_operand_def

from ...dialects.ascend.sizes import Bindings, Expr, Size
from ...numerics import layout as strided
from ...numerics import reductions
from ...numerics.dtypes import I32, I64, DType, as_dtype
from ...numerics.element import Element
from ...transforms.lowering.builder import TensorBuilder, tensor_type
from ...transforms.semantics.backend import ResultType
from . import nodes
from .access import Ints, Layout, row_major
from .nodes import Memory, Node
from .traces import cached_trace


@irdl_op_definition
class PendingCallOp(IRDLOperation):
    """A `Backend.call`. Where MLIR gets loops for it, the JIT has kernels of its own, or numpy."""

    name = "ascend.pending_call"
    inputs = var_operand_def()
    result = result_def()


class StaticLowering(TensorBuilder):
    """The lowering of one run: every size is an integer."""

    def __init__(self, bindings: Bindings) -> None:
        self.block = Block()
        super().__init__(self.block, bindings)
        self.functions: dict[str, func.FuncOp] = {}
        self.calls: dict[Operation, tuple[Callable[..., Any], Mapping[str, Any], Any]] = {}
        self.tensors_read: set[str] = set()
        """The bound arrays on whose elements, and not shapes alone, a size depends."""

    def argument(self, shape: Ints, dtype: DType) -> SSAValue:
        value = self.block.insert_arg(tensor_type(shape, dtype), len(self.block.args))
        return self.declare(value, shape, dtype)

    def size(self, size: Size) -> Size:
        if isinstance(size, Expr) and "element(" in repr(size):
            self.tensors_read |= size.symbols
        return super().size(size)

    def constants(self, name: str) -> list[int | float]:
        self.tensors_read.add(name)
        return super().constants(name)

    def symbol_of(self, element: Element) -> str:
        function = cached_trace(element)
        self.functions[name := f"{function.sym_name.data}_{id(function)}"] = function
        return name

    def index(self, size: Size) -> SSAValue:
        raise NotImplementedError("every size is static here")

    def _call(
        self,
        function: Callable[..., Any],
        operands: Sequence[SSAValue],
        result: ResultType,
        options: Mapping[str, Any],
    ) -> SSAValue:
        op = PendingCallOp(operands=[operands], result_types=[tensor_type(*result)])
        self.calls[op] = (function, options, self._origin)
        return self.emit(op, *result)

    def _constant(self, encoding: np.ndarray, dtype: DType) -> SSAValue:
        if dtype.kind == "complex":  # `arith` has no such constants
            return self._call(encoding.copy, [], ((), dtype), {})
        return super()._constant(encoding, dtype)


def read_nodes(
    lowering: StaticLowering, arguments: Sequence[Memory], inputs: int
) -> dict[SSAValue, Node]:
    """A node for each tensor of the lowered block. Its arguments are `inputs`, then outputs."""
    reader = _Reader(lowering)
    for value, memory in zip(lowering.block.args, arguments, strict=True):
        reader.nodes[value] = Node(
            memory.layout.shape, lowering.dtype(value).storage, memory=memory
        )
        reader.nodes[value].reads_output = value.index >= inputs
    for op in lowering.block.ops:
        if isinstance(op, arith.ConstantOp | arith.BitcastOp | tensor.EmptyOp):
            continue
        result = op.results[0]
        shape, dtype = cast(Ints, lowering.shape(result)), lowering.dtype(result).storage
        is_empty = 0 in shape and not isinstance(op, PendingCallOp)
        node = _zeros(shape, dtype) if is_empty else reader.read(op, shape, dtype)
        node.is_shared |= result.has_more_than_one_use()
        reader.nodes[result] = node
    return reader.nodes


class _Reader:
    def __init__(self, lowering: StaticLowering) -> None:
        self.lowering = lowering
        self.nodes: dict[SSAValue, Node] = {}

    def read(self, op: Operation, shape: Ints, dtype: nodes.NumpyType) -> Node:
        match op:
            case linalg.GenericOp():
                return self._generic(op, shape, dtype)
            case linalg.FillOp() | tensor.FromElementsOp():
                return nodes.constant(_constant_value(op.operands[0], dtype), shape)
            case tensor.CollapseShapeOp() | tensor.ExpandShapeOp():
                return nodes.reshaped(self.nodes[op.src], shape)
            case tensor.ExtractSliceOp():
                source = self.nodes[op.source]
                return nodes.view(
                    source, _block(source.shape, op.static_offsets.get_values(), shape)
                )
            case tensor.InsertSliceOp():
                value = self.nodes[op.source]
                where = _block(shape, op.static_offsets.get_values(), value.shape)
                return _update(self.nodes[op.dest], value, where)
            case tensor.ConcatOp():
                pieces = [self.nodes[each] for each in op.inputs if self.nodes[each].size]
                return nodes.Concat(shape, dtype, pieces, op.dim.value.data)
            case _:
                return self._call(op, shape, dtype)

    def _generic(self, op: linalg.GenericOp, shape: Ints, dtype: nodes.NumpyType) -> Node:
        operands: list[Node] = []
        for value, indexing in zip(op.inputs, op.indexing_maps, strict=False):
            source, strides = self.nodes[value], [0] * len(shape)
            for index, stride in zip(indexing.data.results, row_major(source.shape), strict=True):
                if isinstance(index, AffineDimExpr):
                    strides[index.position] = stride
            operands.append(nodes.view(source, Layout(shape, 0, tuple(strides))))
        match op.body.block.first_op:
            case func.CallOp() as call:
                function = self.lowering.functions[call.callee.string_value()]
                return nodes.Map(shape, dtype, function, operands)
            case linalg.IndexOp():
                return nodes.Iota(shape, dtype)
            case _:
                return operands[0]

    def _call(self, op: Operation, shape: Ints, dtype: nodes.NumpyType) -> Node:
        function, options, origin = self.lowering.calls[op]
        operands = [self.nodes[each] for each in op.operands]
        if function is strided.read:
            return nodes.view(operands[0], Layout(shape, options["offset"], options["strides"]))
        if function is strided.write:
            where = Layout(operands[1].shape, options["offset"], options["strides"])
            if strided.is_one_to_one(where.shape, where.strides):
                return _update(operands[0], operands[1], where)
            function = _write_to_copy
        if function is reductions.reduce and operands[0].size:
            return _reduce(operands[0], shape, options["combiner"], options["axes"])
        return nodes.Host(shape, dtype, function, operands, options, origin)


def _write_to_copy(buffer: np.ndarray, x: np.ndarray, **options: Any) -> np.ndarray:
    return strided.write(buffer.copy(), x, **options)


def _zeros(shape: Ints, dtype: nodes.NumpyType) -> Node:
    return nodes.constant(np.zeros((), dtype), shape)


def _constant_value(scalar: SSAValue, dtype: nodes.NumpyType) -> np.ndarray:
    op: Any = scalar.owner
    constant: Any = op.input.owner if isinstance(op, arith.BitcastOp) else op
    return np.array(constant.value.value.data).astype(dtype)


def _block(room: Ints, offsets: Sequence[Any], shape: Ints) -> Layout:
    strides = row_major(room)
    return Layout(shape, sum(map(math.prod, zip(offsets, strides, strict=True))), strides)


def _update(base: Node, value: Node, where: Layout) -> Node:
    if value.size == base.size and where.is_dense:
        return nodes.reshaped(value, base.shape)
    return nodes.Update(base.shape, base.dtype, base, value, where)


def _reduce(x: Node, shape: Ints, combiner: str, axes: Ints) -> Node:
    axes = tuple(axis for axis in axes if x.shape[axis] != 1)
    if not axes:
        return x
    if x.dtype.kind != "f" or combiner in ("sum", "prod"):
        return nodes.Reduce(shape, x.dtype, x, combiner, axes)
    # An integer maximum is one instruction, where IEEE's is six.
    floats, keys = as_dtype(x.dtype), I32 if x.dtype.itemsize == 4 else I64
    options = {"combiner": combiner}
    to_key = cached_trace(Element(reductions.to_order_key, (floats,), keys, options))
    from_key = cached_trace(Element(reductions.from_order_key, (keys,), floats, options))
    extreme = nodes.Reduce(
        shape, keys.storage, nodes.Map(x.shape, keys.storage, to_key, [x]), combiner, axes
    )
    return nodes.Map(shape, x.dtype, from_key, [extreme])
