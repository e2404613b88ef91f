"""What a scheduled dump adds: split and merged views, loops, and the bodies of VectorFuncs."""

from __future__ import annotations

from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascir.axes import AxisTable
from ...dialects.ascir.schedule import Layout, Schedule
from ...dialects.ascir.split_views import Dim, fold_views
from ...numerics.errors import AscendError
from .records import INPUT_TYPES, OUTPUT_TYPES, AscNode, Graph, NodeError, Tensor, at_line

_WITHOUT_LOOPS = (*INPUT_TYPES, *OUTPUT_TYPES, "Scalar", "IndexExpr", "Workspace")


def fold_split_views(graph: Graph) -> None:
    """Put every view back on unsplit axes, with whole extents."""
    if not any(axis.parents for axis in graph.axes):
        return
    with at_line(graph.line):
        table = AxisTable(graph.axes)
        table.check_names_are_unique()
    # A buffer's own view counts only where an op reads it without a Load.
    viewed = [source for node in graph.nodes if node.type == "Gather" for source in node.sources]
    viewed += (t for node in graph.nodes if node.type not in _WITHOUT_LOOPS for t in node.outputs)
    viewed += (node.outputs[0] for node in graph.nodes if node.type == "Scalar")
    views = {tensor: _dims(graph, tensor) for tensor in viewed if tensor.axes}
    try:
        folded = fold_views(table, list(views.values()))
    except AscendError:
        original = [Dim(axis.name, 1, 0) for axis in table.axes if not axis.parents]
        for tensor, view in views.items():
            try:
                fold_views(table, [view, original])
            except AscendError as error:
                raise NodeError(tensor.node, error.cause) from None
        raise
    for tensor, view in zip(views, folded, strict=True):
        tensor.axes = tuple(table.ids[dim.axis] for dim in view)
        tensor.repeats = tuple(dim.repeat for dim in view)
        tensor.strides = tuple(dim.stride for dim in view)


def _dims(graph: Graph, tensor: Tensor) -> list[Dim]:
    shape = graph.shape_of(tensor)
    names = graph.axis_names(tensor.node, tensor.axes)
    return list(map(Dim, names, shape, tensor.strides or dense_strides(shape)))


def schedule_of(node: AscNode, graph: Graph) -> Schedule | None:
    """Return a node's schedule, or `None` in a hint graph, whose loops are only its views' axes."""
    if node.type in _WITHOUT_LOOPS or graph.is_vector_body:
        return None
    order = graph.axis_names(node, node.loops)
    is_vectorised = any(output.vectorized_axes for output in node.outputs)
    is_derived = any(graph.axes[loop].parents for loop in node.loops)
    if node.loop_axis is None and not is_vectorised and not is_derived:
        return None
    loop_axis = None if node.loop_axis is None else graph.axis_names(node, [node.loop_axis])[0]
    layouts = tuple(_layout(graph, output) for output in node.outputs if is_vectorised)
    return Schedule(order, loop_axis, layouts, tuple(node.scratch), node.cache)


def _layout(graph: Graph, tensor: Tensor) -> Layout:
    axes, strides = graph.axis_names(tensor.node, tensor.vectorized_axes), tensor.vectorized_strides
    if strides and len(strides) != len(axes):
        raise NodeError(tensor.node, f"has {len(strides)} strides for {len(axes)} vectorised axes")
    return Layout(axes, strides or None, tensor.placement)


def make_vector_body(graph: Graph) -> None:
    """Mark `graph` as a VectorFunc's body, and drop its strides, which only address registers."""
    graph.is_vector_body = True
    for node in graph.nodes:
        if node.type == "Scalar" and "index" in node.attributes:
            node.type = "ScalarData"  # The VectorFunc has the constant as an operand.
        elif node.type in ("Load", "Store"):
            for tensor in node.outputs:
                tensor.strides = ()
