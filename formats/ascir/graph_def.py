"""Upstream's two protobuf messages: an AscGraphDef, and the GraphDef that wraps several."""

from __future__ import annotations

from typing import Any

from ...dialects.ascend.sizes import Shape
from ...dialects.ascir.axes import Axis, AxisKind
from ...dialects.ascir.schedule import CACHES, POSITIONS, Placement
from . import expressions, protobuf
from .connections import Connections
from .protobuf import Message
from .records import (
    CALL_TYPES,
    INPUT_TYPES,
    OUTPUT_TYPES,
    AscNode,
    Graph,
    LineError,
    NodeError,
    at_line,
    upstream_dtype,
)


def read_graph(text: str) -> Graph:
    """Return the graph in the text of an AscGraphDef, or the fused graph in that of a GraphDef."""
    message = protobuf.parse(text)
    if "op" in message.fields:
        return _fused_graph(message)
    if "ir_version" in message.fields or "node" in message.message("graph").fields:
        raise LineError(1, "an ONNX dump has no axis table; read the ascgraph_*.txt beside it")
    return _asc_graph(message)


def attribute_value(value: Message) -> Any:
    """Return the value of an AttrDef, as a script would assign it."""
    holder = value.message("list") if "list" in value.fields else value
    items = [*holder.integers("i"), *holder.floats("f"), *holder.flags("b"), *holder.strings("s")]
    items += _sizes(holder, "expression")
    if holder is value and len(items) != 1:
        raise LineError(value.line, "an attribute needs one value: i, f, b, s, expression or list")
    return items[0] if holder is value else items


def _sizes(message: Message, name: str) -> Shape:
    with at_line(message.line):
        return tuple(map(expressions.parse, message.strings(name)))


def _entries(message: Message) -> dict[str, Message]:
    return {entry.string("key"): entry.message("value") for entry in message.messages("attr")}


def _asc_graph(message: Message) -> Graph:
    if message.fields.keys().isdisjoint(("asc_graph_attr", "asc_node")):
        raise LineError(
            message.line, "holds no graph: expected a text dump, an AscGraphDef or a GraphDef"
        )
    facts = message.message("asc_graph_attr")
    graph = Graph(message.string("graph_name"), message.line, list(_sizes(facts, "size_var")))
    for axis in facts.messages("axis"):
        graph.axes.append(_axis(axis, graph))
    connections = Connections()
    for described in message.messages("asc_node"):
        graph.nodes.append(node := _node(described, graph))
        connections.declare(node)
        for source in described.messages("input_src"):
            if producer := source.string("src_node_name"):
                connections.add(node, producer, source.integer("src_out_index"))
    connections.resolve()
    return graph


def _axis(message: Message, graph: Graph) -> Axis:
    size = _sizes(message, "size")
    kind = dict(enumerate(AxisKind)).get(message.integer("axis_type"))
    position, parents = len(graph.axes), message.integers("from")
    if message.integer("id") != position or not size or kind is None:
        raise LineError(message.line, f"expected axis {position}, with a size and a kind")
    if not all(0 <= parent < position for parent in parents):
        raise LineError(message.line, "an axis must come after those that it is made from")
    with at_line(message.line):  # Older files have a bare number here.
        align = [expressions.parse(word.strip('"')) for word in message.words("align")]
    return Axis(
        message.string("name"),
        size[0],
        kind,
        tuple(graph.axes[parent].name for parent in parents),
        align[0] if align else 1,
        oversize=any(message.flags("allow_oversize_axis")),
        aligned_tail=not any(message.flags("allow_unaligned_tail")),
    )


def _placement(view: Message) -> Placement | None:
    def given(message: Message, name: str) -> int | None:
        return number if (number := message.integer(name)) >= 0 else None

    memory = view.message("mem")
    kind = {3: "buffer", 4: "queue"}.get(memory.integer("alloc_type"))
    if kind is None:
        return None
    holder = view.message("que" if kind == "queue" else "buf")
    return Placement(
        kind,
        id=given(holder, "id"),
        buffers=given(holder, "buf_num") or None,
        depth=given(holder, "depth") or None,
        reuse=given(memory, "reuse_id"),
        tensor=given(memory, "tensor_id"),
        position=dict(enumerate(POSITIONS)).get(memory.integer("position")),
    )


def _node(message: Message, graph: Graph) -> AscNode:
    facts = message.message("attr")
    op_type = facts.string("type") or message.message("ir_def").string("type")
    node = AscNode(facts.string("name"), op_type, message.line)
    attributes = _entries(facts.message("ir_attr_def"))
    node.attributes = {key: attribute_value(value) for key, value in attributes.items()}
    schedule = facts.message("sched")
    node.loops = tuple(schedule.integers("axis"))
    if node.loops and (loop_axis := schedule.integer("loop_axis")) >= 0:
        node.loop_axis = loop_axis
    node.cache = dict(enumerate(CACHES, 1)).get(schedule.integer("exec_condition"))
    for buffer in facts.messages("tmp_buffers"):
        described = buffer.message("buf_desc")
        for size in _sizes(described, "size"):
            node.add_scratch(
                graph, size, buffer.integer("id"), described.integer("life_time_axis_id")
            )
    for output in message.messages("outputs"):
        view, tensor = output.message("attr"), node.add_output()
        with at_line(view.line):
            tensor.dtype = upstream_dtype(view.integer("dtype"))
        tensor.axes = tuple(view.integers("axis_ids"))
        tensor.repeats, tensor.strides = _sizes(view, "repeats"), _sizes(view, "strides")
        tensor.vectorized_axes = tuple(view.integers("vectorized_axis"))
        tensor.vectorized_strides = _sizes(view, "vectorized_strides")
        tensor.placement = _placement(view)
    return node


def _fused_graph(message: Message) -> Graph:
    graph, connections = Graph(message.string("name"), message.line), Connections()
    declared = {edge.rpartition(":")[0]: i for i, edge in enumerate(message.strings("input"))}
    for op in message.messages("op"):
        name, op_type, attributes = op.string("name"), op.string("type"), _entries(op)
        edges = [_edge(op, text) for text in op.strings("input") if text]
        # A control edge has the index -1, and carries no tensor.
        edges = [(producer, index) for producer, index in edges if index >= 0]
        # Each input of a NetOutput is an output of its own.
        groups = [[edge] for edge in edges] if op_type == "NetOutput" else [edges]
        for position, group in enumerate(groups):
            node = AscNode(f"{name}_{position}" if len(groups) > 1 else name, op_type, op.line)
            _fill_outer_node(node, op, attributes)
            if name in declared:
                node.attributes.setdefault("index", declared[name])
            graph.nodes.append(node)
            connections.declare(node)
            for producer, index in group:
                connections.add(node, producer, index)
    connections.resolve()
    return graph


def _edge(op: Message, text: str) -> tuple[str, int]:
    producer, _, index = text.rpartition(":")
    if not index.removeprefix("-").isdecimal() or len(index) > 9:
        raise LineError(op.line, f"expected an input such as 'node:0', found '{text[:60]}'")
    return producer, int(index)


def _fill_outer_node(node: AscNode, op: Message, attributes: dict[str, Message]) -> None:
    for group in op.message("attr_groups").messages("attr_group_def"):
        attributes |= _entries(group.message("asc_node_attr_group").message("ir_attr_def"))
    if "index" in attributes and node.type != "NetOutput":
        node.attributes["index"] = attribute_value(attributes["index"])
    if node.type in INPUT_TYPES:
        with at_line(op.line):
            names = [
                word
                for described in op.messages("output_desc")
                for word in described.words("dtype")
            ]
            node.add_output().dtype = upstream_dtype(names[0]) if names else None
    elif node.type in CALL_TYPES and "ascgraph" in attributes:
        text = attributes["ascgraph"]
        node.body = _asc_graph(protobuf.parse(text.string("s"), text.line, count_lines=False))
        for _ in node.body.by_index(OUTPUT_TYPES):
            node.add_output()
    elif node.type not in OUTPUT_TYPES:
        raise NodeError(node, "is no input or output, and has no 'ascgraph' attribute")
