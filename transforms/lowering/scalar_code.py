"""Scalar code: loops, and access to single elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects import arith, cf, func, scf, tensor
from xdsl.dialects.builtin import IntegerAttr, TensorType, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...interpreters.tracer.elements import as_encoding
from ...interpreters.tracer.scalars import Scalar, Scalars
from ...numerics.dtypes import DType
from ...numerics.reductions import BLOCK, COMBINE, LANES, identity
from .builder import PARALLEL, indexing_map
from .indices import INDEX

Index = SSAValue | int


class Code:
    """Appends scalar ops with `builder`."""

    def __init__(self, builder: Builder) -> None:
        self.builder, self.scalars = builder, Scalars(builder)

    @classmethod
    def at_end(cls, block: Block) -> Code:
        return cls(Builder(InsertPoint.at_end(block)))

    def emit(self, op: Operation) -> SSAValue:
        """Append `op`, and return its result."""
        return self.builder.insert(op).results[0]

    def index(self, value: Index) -> SSAValue:
        """Return `value` as an `index` value, by emitting a constant if it is an integer."""
        if isinstance(value, int):
            return self.emit(arith.ConstantOp(IntegerAttr(value, INDEX)))
        return value

    def apply(self, op: Callable[..., Operation], a: Index, b: Index) -> SSAValue:
        """Emit the binary `op` on two indices, and return its result."""
        return self.emit(op(self.index(a), self.index(b)))

    def positions(self, rank: int) -> list[SSAValue]:
        """Return the indices of the point that the enclosing `linalg.generic` is at."""
        return [self.emit(linalg.IndexOp(dim)) for dim in range(rank)]

    def address(self, offset: Index, at: Sequence[SSAValue], strides: Sequence[Index]) -> SSAValue:
        """Emit and return `offset + sum(at * strides)`."""
        total = offset
        for position, stride in zip(at, strides, strict=True):
            if stride != 0:
                step = position if stride == 1 else self.apply(arith.MuliOp, position, stride)
                total = step if total == 0 else self.apply(arith.AddiOp, total, step)
        return self.index(total)

    def extract(self, x: SSAValue, at: Sequence[SSAValue]) -> SSAValue:
        type_: Any = x.type
        return self.emit(tensor.ExtractOp(x, at, type_.element_type))

    def insert(self, element: SSAValue, into: SSAValue, at: Sequence[SSAValue]) -> SSAValue:
        return self.emit(tensor.InsertOp(element, into, at))

    def position_from(
        self, element: SSAValue, dtype: DType, extent: SSAValue, message: str | None
    ) -> SSAValue:
        """Return `element` as an index into `extent`. A negative one counts from the end.

        One out of range fails with `message`, if that is given. It is clamped in any case, since
        some toolchains drop assertions.
        """
        index: Any = as_encoding(self.scalars, element, dtype).astype(np.int64)
        count: Any = Scalar(self.scalars, self.emit(arith.IndexCastOp(extent, i64)), index.dtype)
        if dtype.kind == "signed":
            index = np.where(index < 0, index + count, index)
        if message:
            self.builder.insert(cf.AssertOp(((index >= 0) & (index < count)).value, message))
        inside: Any = np.maximum(np.minimum(index, count - 1), 0)
        return self.emit(arith.IndexCastOp(inside.value, INDEX))

    def combine(self, combiner: str, dtype: np.dtype[Any], a: SSAValue, b: SSAValue) -> SSAValue:
        """Emit and return `a` combined with `b` by `combiner`, such as `sum`."""
        return COMBINE[combiner](*(Scalar(self.scalars, x, dtype) for x in (a, b))).value

    def loop(
        self,
        bounds: tuple[Index, Index, Index],
        initial: SSAValue,
        body: Callable[[Code, SSAValue, SSAValue], SSAValue],
    ) -> SSAValue:
        """Emit a loop, and return the value that it carries out.

        `body(code, position, carried)` gives what the next step carries.
        """
        block = Block(arg_types=[INDEX, initial.type])
        block.add_op(scf.YieldOp(body(Code.at_end(block), *block.args)))
        begin, end, step = map(self.index, bounds)
        return self.emit(scf.ForOp(begin, end, step, [initial], block))

    def nest(
        self,
        extents: Sequence[Index],
        initial: SSAValue,
        body: Callable[[Code, list[SSAValue], SSAValue], SSAValue],
        outer: Sequence[SSAValue] = (),
    ) -> SSAValue:
        """Emit row-major loops over all positions of a shape, and return what they carry."""
        if not extents:
            return body(self, list(outer), initial)
        return self.loop(
            (0, extents[0], 1),
            initial,
            lambda code, i, carried: code.nest(extents[1:], carried, body, (*outer, i)),
        )


def ordered_reduction(
    source: TensorType, dtype: DType, combiner: str, axes: tuple[int, ...]
) -> func.FuncOp:
    """Return a function that does a float sum or product in the order of `numerics.reductions`.

    A `linalg` reduction would leave the order to the toolchain.
    """
    entry = Block(arg_types=[source])
    (x,), code = entry.args, Code.at_end(entry)
    extents: list[Index] = [
        n if n >= 0 else code.emit(tensor.DimOp(x, code.index(dim)))
        for dim, n in enumerate(source.get_shape())
    ]
    count = code.index(extents[axes[0]])
    for axis in axes[1:]:
        count = code.apply(arith.MuliOp, count, extents[axis])
    narrow, wide = dtype.storage, np.dtype(np.float64)
    start, wide_start = (
        code.scalars.convert(identity(combiner, type_), type_).value for type_ in (narrow, wide)
    )

    body = Block(arg_types=[source.element_type])
    inner, rank = Code.at_end(body), len(extents)
    kept = {dim: inner.emit(linalg.IndexOp(dim)) for dim in range(rank) if dim not in axes}

    def element(code: Code, number: SSAValue, partial: SSAValue) -> SSAValue:
        at = dict(kept)
        for axis in axes[:0:-1]:
            at[axis] = code.apply(arith.RemUIOp, number, extents[axis])
            number = code.apply(arith.DivUIOp, number, extents[axis])
        at[axes[0]] = number
        value = code.extract(x, [at[dim] for dim in range(rank)])
        return code.combine(combiner, narrow, partial, value)

    def lanes(code: Code, first: SSAValue, end: SSAValue, step: int) -> SSAValue:
        """Emit the reduction of `first`, `first + step`, ...: one lane, or two halves of them."""
        if step == LANES:
            return code.loop((first, end, step), start, element)
        return code.loop(
            (first, code.apply(arith.AddiOp, first, 2 * step), step),
            start,
            lambda code, half, partial: code.combine(
                combiner, narrow, partial, lanes(code, half, end, 2 * step)
            ),
        )

    def block(code: Code, first: SSAValue, partial: SSAValue) -> SSAValue:
        end = code.apply(arith.MinUIOp, code.apply(arith.AddiOp, first, BLOCK), count)
        value = Scalar(code.scalars, lanes(code, first, end, 1), narrow).astype(wide)
        return code.combine(combiner, wide, partial, value.value)

    result = Scalar(inner.scalars, inner.loop((0, count, BLOCK), wide_start, block), wide)
    result = result.astype(narrow).value
    if combiner == "sum" and not all(isinstance(extents[axis], int) for axis in axes):
        is_empty = inner.emit(arith.CmpiOp(count, inner.index(0), "eq"))
        zero = inner.scalars.convert(0.0, narrow).value  # The loops would give -0.0.
        result = inner.emit(arith.SelectOp(is_empty, zero, result))
    body.add_op(linalg.YieldOp(result))

    shape = [1 if dim in axes else n for dim, n in enumerate(source.get_shape())]
    type_ = TensorType(source.element_type, shape)
    dynamic = [n for dim, n in enumerate(extents) if dim not in axes and not isinstance(n, int)]
    init = code.emit(tensor.EmptyOp(dynamic, type_))
    maps = [indexing_map(rank, range(rank))]
    generic = linalg.GenericOp([], [init], Region(body), maps, [PARALLEL] * rank, [type_])
    entry.add_op(func.ReturnOp(code.emit(generic)))
    name = f"ordered_{combiner}_{dtype}_dims_{'_'.join(map(str, axes))}"
    return func.FuncOp(name, ([source], [type_]), Region(entry), "private")
