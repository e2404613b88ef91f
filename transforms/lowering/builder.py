"""The tensor operations, as `linalg` and `tensor` ops."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AffineMapAttr,
    ArrayAttr,
    BytesAttr,
    DenseIntOrFPElementsAttr,
    IntegerAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import attrs as linalg_attrs
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineExpr, AffineMap
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.sizes import Bindings, Shape, Size, interval, product
from ...interpreters.symbolic_backend import SymbolicBackend
from ...interpreters.tracer.elements import from_encoding, lowered_type
from ...interpreters.tracer.scalars import NotTraceable, Scalars
from ...numerics.dtypes import BOOL, I64, DType
from ...numerics.typed_element import Element

Indexing = Sequence[int | None]
"""For each dimension of an operand, the loop that indexes it, or `None` for index 0."""

Groups = ArrayAttr[ArrayAttr[IntegerAttr]]

PARALLEL = linalg_attrs.IteratorTypeAttr.parallel()


class TensorBuilder(SymbolicBackend):
    """Appends to `block`. Tensors are SSA values, and each element function is called by name.

    A subclass says what becomes of those functions, and of symbolic sizes.
    """

    def __init__(self, block: Block, bindings: Bindings) -> None:
        super().__init__(bindings)
        self.builder = Builder(InsertPoint.at_end(block))
        self._types: dict[SSAValue, tuple[Shape, DType]] = {}

    @abstractmethod
    def symbol_of(self, element: Element) -> str:
        """Return the name of the scalar function for `element`, or raise `NotTraceable`."""

    @abstractmethod
    def index(self, size: Size) -> SSAValue:
        """Return a size as a value of type `index`."""

    def shape(self, x: SSAValue) -> Shape:
        return self._types[x][0]

    def dtype(self, x: SSAValue) -> DType:
        return self._types[x][1]

    def declare(self, value: SSAValue, shape: Shape, dtype: DType) -> SSAValue:
        """Note the shape and the dtype of the tensor `value`, and return it."""
        self._types[value] = (shape, dtype)
        return value

    def placed(self, op: Operation) -> Operation:
        """Append `op`, with the location of the op that is being lowered, and return it."""
        if self.op is not None:
            op.location = self.op.location
        return self.builder.insert(op)

    def emit(self, op: Operation, shape: Shape, dtype: DType) -> SSAValue:
        """Append `op`, and return its result, which has this shape and dtype."""
        return self.declare(self.placed(op).results[0], shape, dtype)

    def empty(self, shape: Shape, dtype: DType) -> SSAValue:
        """Emit a `tensor.empty`, and return it."""
        op = tensor.EmptyOp(self._dynamic(shape), tensor_type(shape, dtype))
        return self.emit(op, shape, dtype)

    def fill(self, scalar: SSAValue, shape: Shape, dtype: DType) -> SSAValue:
        """Emit a new tensor that is filled with `scalar`, and return it."""
        init = self.empty(shape, dtype)
        return self.emit(linalg.FillOp([scalar], [init], [init.type]), shape, dtype)

    def generic(
        self,
        inputs: Sequence[tuple[SSAValue, Indexing]],
        shape: Shape,
        dtype: DType,
        body: Callable[[Builder, Sequence[SSAValue]], SSAValue],
    ) -> SSAValue:
        """Emit a parallel `linalg.generic`, whose `body` computes on elements of `inputs`."""
        rank = len(shape)
        types = [*(self.dtype(x) for x, _ in inputs), dtype]
        block = Block(arg_types=[lowered_type(type_) for type_ in types])
        builder = Builder(InsertPoint.at_end(block))
        builder.insert(linalg.YieldOp(body(builder, block.args[:-1])))
        maps = [indexing_map(rank, indexing) for indexing in (*(i for _, i in inputs), range(rank))]
        init = self.empty(shape, dtype)
        operands = [x for x, _ in inputs]
        op = linalg.GenericOp(operands, [init], Region(block), maps, [PARALLEL] * rank, [init.type])
        return self.emit(op, shape, dtype)

    def _dynamic(self, sizes: Shape) -> list[SSAValue]:
        return [self.index(size) for size in sizes if not isinstance(size, int)]

    def _mixed(self, sizes: Shape) -> list[SSAValue | int]:
        return [size if isinstance(size, int) else self.index(size) for size in sizes]

    def _broadcasting(self, x: SSAValue, shape: Shape) -> tuple[SSAValue, Indexing]:
        loops = range(len(shape) - len(self.shape(x)), len(shape))
        pairs = zip(self.shape(x), loops, strict=True)
        return x, [None if extent == 1 and shape[loop] != 1 else loop for extent, loop in pairs]

    def _scalar(self, encoding: np.ndarray, dtype: DType) -> SSAValue:
        return from_encoding(Scalars(self.builder), encoding, dtype)

    def call(self, function: Callable[..., Any], *_: Any, **__: Any) -> SSAValue:  # pyright: ignore[reportIncompatibleMethodOverride]
        raise NotTraceable(f"the numpy function '{function.__name__}'")

    def _constant(self, encoding: np.ndarray, dtype: DType) -> SSAValue:
        op = tensor.FromElementsOp(
            self._scalar(encoding, dtype), result_type=tensor_type((), dtype)
        )
        return self.emit(op, (), dtype)

    def table(self, encodings: np.ndarray, dtype: DType) -> SSAValue:
        type_: Any = tensor_type(encodings.shape, dtype)
        if dtype is BOOL:  # xDSL holds a true `i1` as -1.
            encodings = -encodings.astype(np.int8)
        values = DenseIntOrFPElementsAttr(type_, BytesAttr(encodings.tobytes()))
        return self.emit(arith.ConstantOp(values), encodings.shape, dtype)

    def _zeros(self, shape: Shape, dtype: DType) -> SSAValue:
        return self.fill(self._scalar(np.zeros((), dtype.storage), dtype), shape, dtype)

    def _iota(self, count: Size) -> SSAValue:
        def position(builder: Builder, _: Sequence[SSAValue]) -> SSAValue:
            return builder.insert(arith.IndexCastOp(builder.insert(linalg.IndexOp(0)), i64)).result

        return self.generic([], (count,), I64, position)

    def _map(self, element: Element, operands: Sequence[SSAValue], shape: Shape) -> SSAValue:
        name = self.symbol_of(element)

        def call(builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
            op = func.CallOp(name, elements, [lowered_type(element.result)])
            return builder.insert(op).res[0]

        inputs = [self._broadcasting(operand, shape) for operand in operands]
        return self.generic(inputs, shape, element.result, call)

    def _broadcast(self, x: SSAValue, shape: Shape) -> SSAValue:
        return self.generic([self._broadcasting(x, shape)], shape, self.dtype(x), _first)

    def _transpose(self, x: SSAValue, permutation: tuple[int, ...]) -> SSAValue:
        shape = tuple(self.shape(x)[axis] for axis in permutation)
        loops = [permutation.index(axis) for axis in range(len(shape))]
        return self.generic([(x, loops)], shape, self.dtype(x), _first)

    def _reshape(self, x: SSAValue, shape: Shape) -> SSAValue:
        own, dtype = self.shape(x), self.dtype(x)
        if len(own) > len(shape) and (groups := _groups(own, shape)) is not None:
            collapse = tensor.CollapseShapeOp(
                operands=[x],
                result_types=[tensor_type(shape, dtype)],
                properties={"reassociation": groups},
            )
            return self.emit(collapse, shape, dtype)
        if len(own) < len(shape) and (groups := _groups(shape, own)) is not None:
            return self._expand(x, shape, groups)
        if len(own) == len(shape) == 1:  # One size, written in two ways.
            return self.emit(tensor.CastOp(x, tensor_type(shape, dtype)), shape, dtype)
        for flat in (own, shape):
            x = self.reshape(x, (product(flat),))
        return self.reshape(x, shape)

    def _expand(self, x: SSAValue, shape: Shape, groups: Groups) -> SSAValue:
        type_ = tensor_type(shape, self.dtype(x))
        op = tensor.ExpandShapeOp(x, self._dynamic(shape), groups, type_.get_shape(), type_)
        return self.emit(op, shape, self.dtype(x))

    def _slice(self, x: SSAValue, offsets: Shape, shape: Shape) -> SSAValue:
        if _is_surely_empty(offsets, shape, self.shape(x)):
            return self.empty(shape, self.dtype(x))
        type_ = tensor_type(shape, self.dtype(x))
        op = tensor.ExtractSliceOp(
            x, self._mixed(offsets), self._mixed(shape), [1] * len(shape), type_
        )
        return self.emit(op, shape, self.dtype(x))

    def _insert(self, into: SSAValue, x: SSAValue, offsets: Shape) -> SSAValue:
        if _is_surely_empty(offsets, shape := self.shape(x), self.shape(into)):
            return into
        op = tensor.InsertSliceOp.get(
            x,
            into,
            static_sizes=_static(shape),
            static_offsets=_static(offsets),
            static_strides=[1] * len(shape),
            offsets=self._dynamic(offsets),
            sizes=self._dynamic(shape),
        )
        return self.emit(op, self.shape(into), self.dtype(into))

    def _concat(self, pieces: Sequence[SSAValue], axis: int, shape: Shape) -> SSAValue:
        dtype = self.dtype(pieces[0])
        return self.emit(tensor.ConcatOp(pieces, axis, tensor_type(shape, dtype)), shape, dtype)


def _is_surely_empty(offsets: Shape, shape: Shape, capacity: Shape) -> bool:
    """Return whether a block cannot have elements. MLIR's verifier refuses such a slice."""
    ends = (
        interval(at)[0] + (n if isinstance(n, int) else 1)
        for at, n in zip(offsets, shape, strict=True)
    )
    return 0 in shape or any(
        isinstance(n, int) and end > n for end, n in zip(ends, capacity, strict=True)
    )


@lru_cache(maxsize=4096)
def tensor_type(shape: Shape, dtype: DType) -> TensorType:
    """Return the lowered tensor type, with `?` for each extent that is no integer."""
    return TensorType(lowered_type(dtype), _static(shape))


def indexing_map(loops: int, indexing: Indexing) -> AffineMapAttr:
    """Return `indexing` as an affine map from this many `loops`."""
    results = (AffineExpr.constant(0) if i is None else AffineExpr.dimension(i) for i in indexing)
    return AffineMapAttr(AffineMap(loops, 0, tuple(results)))


def _static(sizes: Shape) -> list[int]:
    return [size if isinstance(size, int) else DYNAMIC_INDEX for size in sizes]


def _groups(fine: Shape, coarse: Shape) -> Groups | None:
    """Return for each extent of `coarse`, the run of dimensions of `fine` that makes it up."""
    runs, start = [], 0
    for position, extent in enumerate(coarse, 1):
        ends = [len(fine)] if position == len(coarse) else range(start + 1, len(fine))
        end = next((end for end in ends if product(fine[start:end]) == extent), None)
        if end is None:
            return None
        runs.append(ArrayAttr(IntegerAttr(i, i64) for i in range(start, end)))
        start = end
    return ArrayAttr(runs) if coarse or product(fine) == 1 else None


def _first(builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
    return elements[0]
