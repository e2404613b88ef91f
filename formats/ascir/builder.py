"""Builds a module from records: it orders the graphs, infers dtypes and picks the chip."""

from __future__ import annotations

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.attributes import set_architecture
from ...dialects.ascend.names import Names
from ...dialects.ascir.graph import GraphOp
from ...numerics.architectures import DEFAULT_ARCHITECTURE, Architecture
from ...numerics.limits import NESTING, OPS
from .catalogue import ports
from .graph_builder import GraphBuilder
from .inference import implied_architecture, infer_dtypes
from .records import (
    CALL_TYPES,
    INPUT_TYPES,
    OUTPUT_TYPES,
    AscNode,
    Graph,
    NodeError,
    at_line,
    in_dependency_order,
)
from .schedules import fold_split_views, make_vector_body


def build(
    roots: Sequence[Graph],
    file: str,
    architecture: Architecture | None,
    *,
    dtypes_are_legal: bool = False,
) -> ModuleOp:
    """Return the module of the graphs `roots` and of those that they wrap.

    Without an `architecture`, the ops imply one. So do their dtypes, if `dtypes_are_legal` says
    that upstream has checked them against the chip's table.
    """
    ordered: dict[Graph, list[AscNode]] = {}
    for root in roots:
        _collect(_unwrapped(root), ordered, architecture or DEFAULT_ARCHITECTURE, [])
    nodes = [node for graph_nodes in ordered.values() for node in graph_nodes]
    OPS.check(len(nodes), "the file")
    architecture = architecture or implied_architecture(nodes, dtypes_are_legal)
    built: dict[Graph, GraphOp] = {}
    names = Names()
    for graph, graph_nodes in ordered.items():
        builder = GraphBuilder(graph, file, architecture or DEFAULT_ARCHITECTURE, built)
        built[graph] = builder.build(names.fresh(graph.name or "graph"), graph_nodes)
    module = ModuleOp(list(built.values()))
    if architecture is not None:
        set_architecture(module, architecture)
    return module


def _collect(
    graph: Graph,
    ordered: dict[Graph, list[AscNode]],
    architecture: Architecture,
    outer: list[Graph],
) -> None:
    """Add `graph` after the graphs that it wraps, with all dtypes known."""
    if graph in ordered:
        return
    for node in graph.nodes:
        _check_ports(node)
        if node.body is None:
            continue
        if node.body is graph or node.body in outer:
            raise NodeError(node, "wraps a graph that holds it")
        with at_line(node.line):
            NESTING.check(len(outer), "the fused graph")
        if node.type == "VectorFunc":
            make_vector_body(node.body)
        _collect(node.body, ordered, architecture, [*outer, graph])
        if node.type in CALL_TYPES:
            _take_dtypes(node, node.body)
    nodes = list(in_dependency_order(graph))
    infer_dtypes(nodes, architecture)
    fold_split_views(graph)
    ordered[graph] = nodes


def _check_ports(node: AscNode) -> None:
    with at_line(node.line):
        found = ports(node.type)
    needed = 0 if node.type in ("Workspace", *CALL_TYPES) else len(found.inputs)
    if len(node.sources) < needed or (needed and None in node.inputs):
        position = [*node.inputs, None].index(None)
        port = found.inputs[min(position, needed - 1)]
        raise NodeError(node, f"has nothing connected to its input {port}")
    if len(node.sources) > len(found.inputs) and not found.many_inputs:
        raise NodeError(node, f"takes {len(found.inputs)} inputs, not {len(node.sources)}")
    if node.type in OUTPUT_TYPES or node.type in CALL_TYPES:
        return
    if not node.outputs or (not found.many_outputs and len(node.outputs) != len(found.outputs)):
        raise NodeError(node, f"has {len(node.outputs)} outputs; is the file cut short?")


def _take_dtypes(call: AscNode, body: Graph) -> None:
    """Copy dtypes from `body` to the nodes around `call`, which have none of their own."""
    outputs = body.by_index(OUTPUT_TYPES)
    if len(outputs) != len(call.outputs):
        raise NodeError(call, f"has {len(call.outputs)} outputs, and its graph {len(outputs)}")
    for tensor, (inner, *_) in zip(call.outputs, outputs, strict=True):
        tensor.dtype = next((port.dtype for port in (*inner.sources, *inner.outputs)), None)
    for tensor, (inner, *_) in zip(call.sources, body.by_index(INPUT_TYPES), strict=False):
        if tensor.node.type in INPUT_TYPES:
            tensor.node.type = "Data"  # A run-time scalar is passed on as its buffer.
            tensor.dtype = inner.outputs[0].dtype


def _unwrapped(graph: Graph) -> Graph:
    """Return the graph that `graph` wraps, if it only reorders that one's inputs and outputs.

    The inner graph is then renumbered to match. Any other graph comes back as it is.
    """
    calls = [node for node in graph.nodes if node.type not in (*INPUT_TYPES, *OUTPUT_TYPES)]
    if len(calls) != 1 or calls[0].type not in CALL_TYPES or (body := calls[0].body) is None:
        return graph
    inputs = [[t for n in group for t in n.outputs] for group in graph.by_index(INPUT_TYPES)]
    outputs = [[t for n in group for t in n.sources] for group in graph.by_index(OUTPUT_TYPES)]
    renumbered: list[tuple[AscNode, int]] = []
    for outer, tensors, inner in (
        (inputs, calls[0].sources, body.by_index(INPUT_TYPES)),
        (outputs, calls[0].outputs, body.by_index(OUTPUT_TYPES)),
    ):
        positions = {group[0]: i for i, group in enumerate(outer) if len(group) == 1}
        if not len(outer) == len(positions) == len(tensors) == len(inner):
            return graph
        if set(tensors) != set(positions):
            return graph
        for tensor, group in zip(tensors, inner, strict=True):
            renumbered += ((node, positions[tensor]) for node in group)
    for node, index in renumbered:
        node.attributes["index"] = index
    return body
