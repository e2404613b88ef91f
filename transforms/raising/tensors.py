"""Raising the ops on tensors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import IndexType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import ElementwiseOperation
from xdsl.ir import Block, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr

from ...dialects.ascend.functions import returned
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, product
from ...dialects.ascend.types import dtype_in
from ...numerics.errors import AscendError
from ...numerics.reductions import identity
from .elements import OPS, raised_dtype
from .recognition import reduction_in
from .scalars import ScalarRaiser, as_strides, position
from .sketch import Site, SketchOp
from .values import Computed, Loops, Value, Written, extents_of, repeated, within

Indexing = Sequence[int | None]
_COMBINERS = {
    **dict.fromkeys(("arith.addf", "arith.addi"), "sum"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "prod"),
    **dict.fromkeys(("arith.maximumf", "arith.maxsi", "arith.maxui"), "max"),
    **dict.fromkeys(("arith.minimumf", "arith.minsi", "arith.minui"), "min"),
}


class TensorRaiser(ScalarRaiser):
    def raised(self, op: Operation) -> list[Any]:
        if not any(isinstance(each, TensorType) for each in op.result_types):
            return super().raised(op)
        operands = [self[each] for each in op.operands]
        if isinstance(op, func.CallOp):
            if (reduction := reduction_in(self.callee(op))) is None:
                return super().raised(op)
            results = [self._reduce_axes(operands[0], *reduction)]
        elif isinstance(op, linalg.GenericOp):
            results = self._generic(op, operands)
        else:
            results = [self._layout(op, operands) or self._named(op, operands)]
        for old, new in zip(op.results, results, strict=True):
            if isinstance(new, Computed) and old.name_hint:
                new.node.name = new.node.name or old.name_hint
        return results

    def _layout(self, op: Any, operands: Sequence[Any]) -> Any:
        x, type_, values = operands[0] if operands else None, op.results[0].type, self.values
        match op:
            case arith.ConstantOp():
                return repeated(self.constant(op), type_.get_shape())
            case tensor.EmptyOp():
                zero = self.elements.constant(0, raised_dtype(type_))
                return repeated(zero, self.mixed(type_.get_shape(), op.dynamic_sizes))
            case tensor.FromElementsOp() if isinstance(type_.element_type, IndexType):
                return tuple(operands)
            case tensor.FromElementsOp() | tensor.SplatOp() if isinstance(x, SketchOp):
                if isinstance(op, tensor.SplatOp) or len(operands) == 1:
                    return repeated(x, self.mixed(type_.get_shape(), op.operands[1:]))
            case tensor.CastOp():
                pairs = zip(operands[0].shape, type_.get_shape(), strict=True)
                shape = tuple(own if n < 0 else n for own, n in pairs)
                return replace(operands[0], shape=shape)
            case tensor.CollapseShapeOp():
                groups = ([i.value.data for i in group] for group in op.reassociation)
                shape = tuple(product(operands[0].shape[i] for i in group) for group in groups)
                return values.reshape(operands[0], shape)
            case tensor.ExpandShapeOp():
                shape = self.mixed(op.static_output_shape.get_values(), op.dynamic_output_shape)
                return values.reshape(operands[0], shape)
            case tensor.ReshapeOp() if isinstance(operands[1], tuple):
                return values.reshape(*operands)
            case tensor.ExtractSliceOp():
                block = values.slice(operands[0], *self._slice_of(op))
                return values.reshape(block, _rank_reduced(block.shape, type_.get_shape()))
            case tensor.InsertSliceOp():
                (offsets, shape, steps), into = self._slice_of(op), operands[1]
                where = within(dense_strides(into.shape), offsets, steps)
                return self._written(into, values.reshape(operands[0], shape), *where)
            case tensor.ConcatOp():
                return values.concat(self._of_one_sign(operands), op.dim.value.data)
            case scf.ForOp():
                return self._strided_write(op)
        return None

    def _slice_of(self, op: Any) -> tuple[Shape, Shape, Shape]:
        return (
            self.mixed(op.static_offsets.get_values(), op.offsets),
            self.mixed(op.static_sizes.get_values(), op.sizes),
            self.mixed(op.static_strides.get_values(), op.strides),
        )

    def retyped(self, x: Value, dtype: Any) -> Value:
        if dtype_of(x) is dtype:
            return x
        x = self.values.computed(x)
        return replace(x, node=self.elements.retyped(x.node, dtype))

    def _of_one_sign(self, pieces: Sequence[Value]) -> list[Value]:
        return [self.retyped(each, dtype_of(pieces[-1])) for each in pieces]

    def _written(self, into: Value, piece: Value, offset: Size, strides: Shape) -> Written:
        into, piece = self._of_one_sign([into, piece])
        return Written(into.shape, into, piece, offset, strides)

    def _strided_write(self, op: Any) -> Written | None:
        """A nest of loops that copies each element of a tensor to a linear address."""
        inner, carried, shape = op, op.operands[-1], []
        into = self[carried]
        while isinstance(inner, scf.ForOp):
            if [*inner.iter_args] != [carried] or (self[inner.lb], self[inner.step]) != (0, 1):
                return None
            block = inner.body.block
            self.known[block.args[0]] = position(len(shape))
            shape.append(self[inner.ub])
            for each in block.ops:
                if each.results and isinstance(each.results[0].type, IndexType):
                    self.known[each.results[0]] = super().raised(each)[0]
            inner, carried = returned(inner)[0].owner, block.args[1]
        if not isinstance(inner, tensor.InsertOp) or inner.dest is not carried:
            return None
        source = inner.scalar.owner
        if not isinstance(source, tensor.ExtractOp) or source.tensor not in self.known:
            return None
        piece, at = self[source.tensor], tuple(self[each] for each in inner.indices)
        in_order = [self[each] for each in source.indices] == [*map(position, range(len(shape)))]
        if not in_order or piece.shape != tuple(shape):
            return None
        address = within(dense_strides(into.shape), at, at)[0]
        return self._written(into, piece, *as_strides(address, len(shape)))

    def _named(self, op: Any, operands: Sequence[Any]) -> Value:
        if op.dialect_name() in ("arith", "math"):
            shape = next(each.shape for each in operands if not isinstance(each, SketchOp))
            loops = self.values.loops_over(shape)
            node = self.elements.raised(op, [self._element(x, loops) for x in operands])
            return self.values.result(node, loops, shape)
        if op.dialect_name() != "linalg":
            raise AscendError("has no AscIR form")
        x, out = operands[0], operands[-1]
        every = range(len(out.shape))
        match op:
            case linalg.FillOp():
                node = (
                    self.elements.cast(x, raised_dtype(op.results[0].type))
                    if x.dtype.is_float
                    else x
                )
                return repeated(node, out.shape)
            case linalg.TransposeOp() | linalg.BroadcastOp():
                if isinstance(op, linalg.TransposeOp):
                    indexing = [op.permutation.get_values().index(dim) for dim in every]
                else:
                    indexing = [dim for dim in every if dim not in op.dimensions.get_values()]
                loops = self.values.loops_over(out.shape)
                node = self.values.on_loops(x, [loops[dim] for dim in indexing])
                return self.values.result(node, loops, out.shape)
            case linalg.ReduceOp():
                every = range(len(x.shape))
                kept = [dim for dim in every if dim not in op.dimensions.get_values()]
                return self._structured(op.region.block, operands, [every, kept], 1)[0]
            case linalg.MatmulOp():
                maps = [_indexing(each.data) for each in op.indexing_maps]
                if maps == _product_maps(2) and dtype_in(op.results[0]).is_float:
                    return self._matmul(op, *operands)
                return self._structured(op.body.block, operands, maps, 2)[0]
            case ElementwiseOperation():
                count = len(operands)
                return self._structured(op.body.block, operands, [every] * count, count - 1)[0]
        raise AscendError("has no AscIR form")

    def _element(self, x: Any, loops: Loops) -> SketchOp:
        return x if isinstance(x, SketchOp) else self.element_of(x, loops)

    def _generic(self, op: linalg.GenericOp, operands: Sequence[Any]) -> list[Value]:
        maps, block = [_indexing(each.data) for each in op.indexing_maps], op.body.block
        names = [each.name for each in block.ops]
        if maps == _product_maps(len(maps[-1])) and names[:-1] == ["arith.mulf", "arith.addf"]:
            multiply, add, last = block.ops
            wiring = [{*multiply.operands}, {*add.operands}, {*last.operands}]
            if wiring == [{*block.args[:2]}, {block.args[2], *multiply.results}, {*add.results}]:
                return [self._matmul(op, *operands)]
        return self._structured(block, operands, maps, len(op.inputs))

    def _matmul(self, op: Operation, a: Value, b: Value, start: Value) -> Value:
        dtype = dtype_in(op.results[0])
        if dtype_of(a) is not dtype_of(b) or not dtype_of(a).is_float:
            raise AscendError(f"multiplies {dtype_of(a)} by {dtype_of(b)}, which AscIR cannot")
        result = self.values.matmul(a, b, dtype)
        if isinstance(start, Computed) and start.node.constant == 0:
            return result
        loops = self.values.loops_over(result.shape)
        terms = (self.element_of(each, loops) for each in (result, start))
        return self.values.result(self.elements.apply("add", *terms), loops, result.shape)

    def _structured(
        self, block: Block, operands: Sequence[Any], maps: Sequence[Indexing], inputs: int
    ) -> list[Value]:
        """A loop nest. The loops that the outputs lack are reduced."""
        sizes: dict[int, Size] = {}
        for x, indexing in zip(operands, maps, strict=True):
            for dim, extent in zip(indexing, getattr(x, "shape", ()), strict=False):
                if dim is not None:
                    sizes.setdefault(dim, extent)
        shape = tuple(sizes[dim] for dim in range(len(sizes)))
        loops = self.values.loops_over(shape)
        picked = [[None if dim is None else loops[dim] for dim in each] for each in maps]
        for argument, x, own in zip(block.args, operands, picked, strict=True):
            if argument.uses:
                self.known[argument] = self._element(x, own)
        outer, self.loops = self.loops, (loops, shape)
        if all(set(each) >= sizes.keys() for each in maps[inputs:]):
            self.run(block)
            nodes = self.yielded(block)
        elif len(operands) == inputs + 1:
            reduced = [loop for dim, loop in enumerate(loops) if dim not in maps[-1]]
            nodes = [self._accumulate(block, reduced)]
        else:
            raise AscendError("reduces to several results, which AscIR cannot")
        self.loops = outer
        outputs = zip(nodes, picked[inputs:], maps[inputs:], strict=True)
        return [
            self.values.result(node, own, tuple(1 if dim is None else shape[dim] for dim in dims))
            for node, own, dims in outputs
        ]

    def _accumulate(self, block: Block, reduced: Loops) -> SketchOp:
        total: SSAValue = block.args[-1]
        step = returned(cast(Operation, block.parent_op()))[0].owner
        if not (
            isinstance(step, Operation)
            and step.name in _COMBINERS
            and total in step.operands
            and total.has_one_use()
            and step.results[0].has_one_use()
        ):
            raise AscendError("is no sum, product, maximum or minimum")
        self.run(block, skipped=step)
        term, start = self[step.operands[step.operands[0] is total]], self[total]
        if step.name.endswith(("si", "ui")):
            term, start = self.elements.signed([term, start], "u" if "ui" in step.name else "i")
        combiner = _COMBINERS[step.name]
        result = self._reduce(term, combiner, reduced, *self.loops)
        if repr(start.constant) == repr(identity(combiner, term.dtype.computed_in.storage)):
            return result
        return self.elements.raised(step, [start, result])

    def _reduce(
        self, x: SketchOp, combiner: str, reduced: Loops, loops: Loops, shape: Shape
    ) -> SketchOp:
        if not (gone := [loop for loop in reduced if loop]):
            return x
        roots = {loop.root for loop in gone}
        whole = {loop: n for loop, n in extents_of(loops, shape).items() if loop.root in roots}
        kept = {loop: n for loop, n in x.extents.items() if loop.root not in roots}
        x = self.values.add(lambda site, value: site.spread(value), [x], x.dtype, kept | whole)

        def reduce(site: Site, value: SSAValue) -> Operation:
            return OPS[combiner](value, dims=site.dims(gone))

        return self.values.add(reduce, [x], x.dtype, kept)

    def _reduce_axes(self, x: Value, combiner: str, axes: Sequence[int]) -> Value:
        loops = self.values.loops_over(x.shape)
        reduced = [loops[axis] for axis in axes]
        node = self._reduce(self.element_of(x, loops), combiner, reduced, loops, x.shape)
        shape = tuple(1 if dim in axes else n for dim, n in enumerate(x.shape))
        return self.values.result(node, loops, shape)


def dtype_of(x: Any) -> Any:
    while not hasattr(x, "node"):
        x = x.piece if isinstance(x, Written) else x.source
    return x.node.dtype


def _indexing(affine_map: Any) -> Indexing:
    results = affine_map.results
    if not all(isinstance(n, AffineDimExpr) or n == AffineConstantExpr(0) for n in results):
        raise AscendError(f"has the indexing map {affine_map}, which does more than pick loops")
    return [n.position if isinstance(n, AffineDimExpr) else None for n in results]


def _product_maps(rank: int) -> list[Indexing]:
    batch, m, n, k = range(rank - 2), rank - 2, rank - 1, rank
    return [[*batch, m, k], [*batch, k, n], [*batch, m, n]]


def _rank_reduced(shape: Shape, static: Sequence[int]) -> Shape:
    """`shape` without the extents of 1 that a slice's type leaves out."""
    rest = iter(n for n in shape if n != 1)
    return (
        shape if len(shape) == len(static) else tuple(1 if n == 1 else next(rest) for n in static)
    )
