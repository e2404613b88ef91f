"""Laying ops out on other axes: permuted, merged, split, added or dropped."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from xdsl.ir import Attribute, Operation
from xdsl.rewriter import Rewriter

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.sizes import Shape, Size, product
from ...dialects.ascir.elementwise import FrexpOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp, ConcatOp, SplitOp, TransposeOp
from ...dialects.ascir.memory import Access, IndexExprOp, ScalarOp, StoreOp
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.reduce import ArgReduceOp, ReduceOp, SoftmaxOp
from ...dialects.ascir.types import TensorType, tensor, tensor_of

REDUCES = (ReduceOp, ArgReduceOp)
JOINS = (ConcatOp, SplitOp)
_BY_AXIS = (
    *(Access, ScalarOp, IndexExprOp, Pointwise, FrexpOp, BroadcastOp, TransposeOp, SoftmaxOp),
    *REDUCES,
)


class Dim(NamedTuple):
    """A dimension of a new view."""

    axis: int
    extent: Size
    sources: tuple[int, ...] = ()
    """The old dimensions that it covers, or the one that it is a part of."""
    step: Size = 1
    """How far one step along it moves along the last of its `sources`."""


Layout: TypeAlias = Callable[[TensorType], Sequence[Dim]]
"""A change of axes: a function from a view to the dimensions that it is to have."""


def views_of(op: Operation) -> list[TensorType]:
    """Return the views of `op`'s operands and results, and a store's own."""
    views = [
        type_ for type_ in (*op.operand_types, *op.result_types) if isinstance(type_, TensorType)
    ]
    return [*views, op.view] if isinstance(op, StoreOp) else views


def is_rigid(op: Operation) -> bool:
    """Return whether `op` depends on the positions of its dimensions, which must then stay."""
    if isinstance(op, JOINS):
        return len({view.axes for view in views_of(op)}) > 1
    return not isinstance(op, _BY_AXIS) and bool(views_of(op))


def rigid_axes(ops: Iterable[Operation]) -> set[int]:
    """Return the axes that the rigid ones among `ops` use."""
    return {axis for op in ops if is_rigid(op) for view in views_of(op) for axis in view.axes}


def axis_ids(graph: GraphOp) -> Sequence[int]:
    """Return the numbers of the graph's axes, or of those its views use if it declares none."""
    return range(len(graph.axes)) or sorted(
        {axis for op in graph.body.ops for view in views_of(op) for axis in view.axes}
    )


def extents_of(view: TensorType) -> dict[int, Size]:
    """Return the extent of `view` on each of its axes."""
    return dict(zip(view.axes, view.shape, strict=True))


def reduced_axes(op: ReduceOp | ArgReduceOp) -> list[int]:
    """Return the axes that `op` reduces, in the order of its operand's dimensions."""
    return [tensor_of(op.operands[0]).axes[dim] for dim in sorted(op.dims)]


def regrouped(groups: Mapping[int, int]) -> Layout:
    """Return the layout that renumbers axes by `groups`.

    Neighbours that get one number merge, and an axis that `groups` lacks is dropped.
    """

    def layout(view: TensorType) -> list[Dim]:
        members: dict[int, list[int]] = {}
        for dim, axis in enumerate(view.axes):
            if axis in groups:
                members.setdefault(groups[axis], []).append(dim)
        return [
            Dim(axis, product(view.shape[dim] for dim in dims), tuple(dims))
            for axis, dims in members.items()
        ]

    return layout


def unchanged(view: TensorType) -> list[Dim]:
    """Return the dimensions of `view` as they are. It is the identity `Layout`."""
    return [Dim(axis, n, (dim,)) for dim, (axis, n) in enumerate(extents_of(view).items())]


def laid_out(view: TensorType, layout: Layout) -> TensorType:
    """Return the type that `view` has under `layout`."""
    dims = layout(view)
    return tensor(view.dtype, (dim.extent for dim in dims), (dim.axis for dim in dims))


def lay_out_all(ops: Iterable[Operation], layout: Layout) -> None:
    """Apply `layout` to the results and clauses of `ops`. Their operands must change alike."""
    ops = list(ops)
    for op in ops:  # These read the old types, so all go first.
        _lay_out_clauses(op, layout)
    for op in ops:
        for result in op.results:
            if isinstance(old := result.type, TensorType) and (new := laid_out(old, layout)) != old:
                Rewriter.replace_value_with_new_type(result, new)


def _lay_out_clauses(op: Operation, layout: Layout) -> None:
    if isinstance(op, Access):
        _lay_out_access(op, layout)
    elif isinstance(op, REDUCES):
        op.dims = tuple(_positions(op.operands[0].type, op.dims, layout))
    elif isinstance(op, JOINS):
        op.dim = _positions(op.operands[0].type, [op.dim], layout)[0]
    elif isinstance(op, TransposeOp):
        before, after = (laid_out(tensor_of(value), layout).axes for value in (op.x, op.y))
        op.perm = tuple(map(before.index, after))


def set_address(op: Access, strides: Shape, offset: Size) -> None:
    """Give a load or store its offset and strides. Dense strides are left implicit."""
    op.offset = offset
    op.strides = None if is_dense(op.view.shape, strides) else strides


def set_stored_view(op: StoreOp, view: TensorType, x: TensorType | None = None) -> None:
    """Give a store its view. The clauses are left out if it is that of the operand `x`."""
    is_own = view != (x or op.x.type)
    op.shape = view.shape if is_own else None
    op.axes = view.axes if is_own and view.axes != tuple(range(view.rank)) else None


def _lay_out_access(op: Access, layout: Layout) -> None:
    view, strides = op.view, op.actual_strides

    def stride(dim: Dim) -> Size:
        moving = [source for source in dim.sources if view.shape[source] != 1]
        return strides[moving[-1]] * dim.step if moving else 0

    new, new_strides = laid_out(view, layout), tuple(map(stride, layout(view)))
    op.strides = None if is_dense(new.shape, new_strides) else new_strides
    if isinstance(op, StoreOp):
        set_stored_view(op, new, laid_out(tensor_of(op.x), layout))


def _positions(view: Attribute, dims: Sequence[int], layout: Layout) -> list[int]:
    """Return where the old dimensions `dims` lie in the new view."""
    return [i for i, dim in enumerate(layout(tensor_of(view))) if set(dim.sources) & set(dims)]
