"""The `ascgraph_*.txt` dumps. Their three layouts differ in spelling and not in content."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ...dialects.ascend.sizes import Shape
from ...dialects.ascir.axes import Axis, AxisKind
from ...dialects.ascir.schedule import CACHES, POSITIONS, Placement
from ...numerics.errors import AscendError, unknown_name
from . import expressions, protobuf
from .connections import Connections
from .graph_def import attribute_value
from .records import (
    AscNode,
    Graph,
    LineError,
    Tensor,
    at_line,
    upstream_dtype,
)

_AXIS = re.compile(r"(.+?)\((\d{1,9})\) ?: (.*)")
_NODE = re.compile(r"\[\d+\] (.*) : ascir\.ops\.(\w+)|(.*): (\w+) \(\d+\)")
_PROPERTY = re.compile(r"\.([\w.\[\]]++) *+([=:])(.*)")
_REFERENCE = re.compile(r"(.*)\.(\w+?)(?:\[(\d{1,9})\]|(?<=\.y)(\d{1,9}))?")
_STRING = rf'{protobuf.STRING}|".*'  # An open one ends the line, or each quote would rescan it.
_ATTRIBUTE_KEY = re.compile(rf"{_STRING}|\.([A-Za-z_]\w*+) = ")
_VIEW_FIELDS = ("dtype", "axis", "repeats", "strides")
_VECTOR_FIELDS = ("vectorized", "vectorized_axis", "vectorized_strides")
_KINDS = dict[str, AxisKind](
    zip(
        ("ORIGINAL", "BLOCK_OUT", "BLOCK_IN", "TILE_OUT", "TILE_IN", "MERGED"),
        AxisKind,
        strict=True,
    )
)
_CACHES = dict[str, str](
    zip(
        ("cache_block_split_fused_brc_axis", "cache_block_split_origin_brc_axis"),
        CACHES,
        strict=True,
    )
)
_NOT_KEPT = re.compile(r"(api|exec_order)\b|[^.]+\.(mem|que|buf|opt)\b")
"""The unit that runs a node follows from its type. The rest is the oldest layout's placement."""


def is_text_dump(text: str) -> bool:
    """Whether `text` is a text dump, and not protobuf text."""
    return re.match(r"[\s=-]*+Graph:", text) is not None


def read_graphs(text: str) -> list[Graph]:
    """Return the graphs of a file, such as one and then the bodies of its VectorFuncs."""
    readers: list[_GraphReader] = []
    lines = _structure_lines(text)
    for number, line in lines:
        with at_line(number):
            if line.startswith("Graph:"):
                readers.append(_GraphReader(Graph(line[6:].strip(), number)))
            elif not readers:
                raise AscendError("expected 'Graph:' and a name")
            else:
                readers[-1].read(number, line, lines)
    graphs = [reader.finish() for reader in readers]
    by_name = {graph.name: graph for graph in graphs}
    for node in (node for graph in graphs for node in graph.nodes if node.type == "VectorFunc"):
        name = str(node.attributes.get("sub_graph_name"))
        if name not in by_name:
            cause = f"{node} runs '{name}'; append that graph's '_Subgraph_' dump to this file"
            raise LineError(node.line, cause)
        node.body = by_name[name]
    return graphs


def _structure_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines that describe graphs. Of three views, that is VIEW 2."""
    number, is_framed, is_wanted = 0, False, True
    for number, line in enumerate(re.split("\r\n?|\n", text), 1):
        line = line.rstrip()
        if line.startswith("====") and not is_framed and is_wanted:
            is_framed, is_wanted = True, False
        elif line.startswith("VIEW "):
            is_wanted = line.startswith("VIEW 2")
        elif line == "End of Dump":
            is_framed = is_wanted = False
        elif line.startswith("====") and not is_framed:
            is_wanted = True
        elif is_wanted and line.strip("=-"):
            yield number, line
    if is_framed:
        raise LineError(number, "the dump has no 'End of Dump'; is the file cut short?")


class _GraphReader:
    """Fills in one graph from the lines of its dump."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._section = ""
        self._axis_ids: dict[str, int | None] = {}
        self._connections = Connections()
        self._outputs: dict[str, Tensor] = {}
        self._open_output: Tensor | None = None
        self._skip_beyond: int | None = None

    def finish(self) -> Graph:
        """Connect the nodes, and return the graph."""
        if self._section != "Nodes:":
            raise LineError(self._graph.line, "the graph has no 'Nodes:'; is the file cut short?")
        self._connections.resolve()
        return self._graph

    def read(self, number: int, line: str, rest: Iterator[tuple[int, str]]) -> None:
        """Take in the line with this `number`. A value that goes on is continued from `rest`."""
        text = line.lstrip()
        indent = len(line) - len(text)
        if self._skip_beyond is not None and indent > self._skip_beyond:
            return
        self._skip_beyond = None
        if text in ("Sizes:", "Axis:", "Nodes:"):
            self._section = text
        elif self._section == "Sizes:" and ": " in text:
            name, _, value = text.partition(": ")
            is_named = value == "VAR" or value.startswith("CONST(")
            self._graph.sizes.append(expressions.parse(name if is_named else value))
        elif self._section == "Axis:" and (match := _AXIS.fullmatch(text)):
            self._read_axis(*match.groups())
        elif self._section == "Nodes:" and self._graph.nodes and (match := _PROPERTY.match(text)):
            key, sign, value = match[1], match[2], match[3].strip()
            if _NOT_KEPT.match(key):
                self._skip_beyond = indent
            elif key == "ir_attr":
                self._read_attributes(number, _until_closed(value, rest))
            else:
                self._read_property(number, key, sign, value)
        elif self._section == "Nodes:" and (match := _NODE.fullmatch(text)):
            node = AscNode(match[1] or match[3] or "", match[2] or match[4], number)
            self._graph.nodes.append(node)
            self._connections.declare(node)
            self._outputs, self._open_output = {}, None
        else:
            raise AscendError(f"cannot read the line '{text[:60]}'")

    def _read_axis(self, name: str, position: str, text: str) -> None:
        """`KIND, size:n, from: {a, b}`, or in the oldest files `n, KIND, align: 1`."""
        items = _items(text)
        kinds = [item for item in items if item in _KINDS]
        sizes = [item[5:] for item in items if item.startswith("size:")] or items[:1]
        if int(position) != len(self._graph.axes) or not kinds or sizes == kinds:
            raise AscendError(f"expected axis {len(self._graph.axes)}, with a size and a kind")
        parents = [self._axes(item[5:]) for item in items if item.startswith("from:")] or [()]
        names = tuple(self._graph.axes[parent].name for parent in parents[0])
        self._graph.axes.append(Axis(name, expressions.parse(sizes[0]), _KINDS[kinds[0]], names))
        self._axis_ids[name] = None if name in self._axis_ids else int(position)

    def _axis(self, name: str) -> int:
        if name not in self._axis_ids:
            raise AscendError(unknown_name("axis", name, self._axis_ids))
        if (found := self._axis_ids[name]) is None:
            raise AscendError(f"two axes are called '{name}'")
        return found

    def _axes(self, text: str) -> tuple[int, ...]:
        return tuple(map(self._axis, _list(text)))

    def _read_attributes(self, number: int, text: str) -> None:
        """`{.index = i: 0.value = s: "1"}`: nothing stands between one value and the next key."""
        keys = [match for match in _ATTRIBUTE_KEY.finditer(text) if match[1]]
        ends = [*(match.start() for match in keys[1:]), len(text) - 1]
        if text[: keys[0].start() if keys else -1].strip() != "{":
            raise AscendError("expected attributes such as '{.index = i: 0}'")
        for key, end in zip(keys, ends, strict=False):
            self._read_property(number, f"ir_attr.{key[1]}", "=", text[key.end() : end])

    def _read_property(self, number: int, key: str, sign: str, value: str) -> None:
        node = self._graph.nodes[-1]
        owner, _, name = key.rpartition(".")
        if owner == "ir_attr":
            message = protobuf.parse(value, number, count_lines=False)
            node.attributes[name] = attribute_value(message)
        elif owner or sign == ":":
            output = owner or name
            if output not in self._outputs:
                self._outputs[output] = node.add_output()
            self._open_output = None if owner else self._outputs[output]
            self._read_view(self._outputs[output], name if owner else "dtype", value)
        elif self._open_output:
            self._read_view(self._open_output, name, value)
        elif name == "axis":
            node.loops = self._axes(value)
        elif name == "loop_axis":
            node.loop_axis = None if value == "-1" else self._axis(value)
        elif name == "exec_condition":
            node.cache = _CACHES.get(value)
        elif name == "tmp_buf":
            for settings in (_settings(item) for item in _list(value)):
                numbers = (_number(settings, key) for key in ("id", "buf_id"))
                size = expressions.parse(settings.get("size", ""))
                node.add_scratch(self._graph, size, max(numbers), _number(settings, "life_cycle"))
        else:
            for reference in _list(value) if value.startswith("{") else [value]:
                self._read_input(node, reference)

    def _read_view(self, tensor: Tensor, name: str, value: str) -> None:
        if name == "dtype":
            tensor.dtype = upstream_dtype(value)
        elif name == "axis":
            tensor.axes = self._axes(value)
        elif name in _VIEW_FIELDS:
            setattr(tensor, name, _sizes(_list(value)))
        elif name == "mem":
            tensor.placement = _placement(_settings(value[value.find("[") :]))
        elif name == "vectorized_axis":
            tensor.vectorized_axes = self._axes(value)
        elif name in _VECTOR_FIELDS and self._open_output:
            pairs = [item.partition(":") for item in _list(value)]
            tensor.vectorized_axes = tuple(self._axis(axis) for axis, _, _ in pairs)
            tensor.vectorized_strides = _sizes([stride for _, _, stride in pairs if stride])
        elif name in _VECTOR_FIELDS:
            tensor.vectorized_strides = _sizes(_list(value))
        else:
            raise AscendError(unknown_name("field", name, (*_VIEW_FIELDS, *_VECTOR_FIELDS)))

    def _read_input(self, node: AscNode, reference: str) -> None:
        if reference in ("nil", ""):
            node.inputs.append(None)
        elif match := _REFERENCE.fullmatch(reference):
            producer, output, index = match[1], match[2], match[3] or match[4]
            self._connections.add(node, producer, int(index or 0) if output == "y" else output)
        else:
            raise AscendError(f"expected an input such as 'node.y', found '{reference[:60]}'")


def _settings(text: str) -> dict[str, str]:
    """Return the keys and values of text such as `{id=0, size=8192}`."""
    return {key: value for key, _, value in (item.partition("=") for item in _list(text))}


def _number(settings: dict[str, str], key: str) -> int:
    if not isinstance(number := expressions.parse(settings.get(key, "-1")), int):
        raise AscendError(f"'{key}' must be a whole number")
    return number


def _placement(settings: dict[str, str]) -> Placement | None:
    is_queue, position = "que_id" in settings, settings.get("pos", "").lower()
    if not is_queue and "buf_id" not in settings:
        return None
    keys = ("que_id" if is_queue else "buf_id", "buf_num", "depth", "reuse_id", "tensor_id")
    id_, buffers, depth, reuse, tensor = (
        n if (n := _number(settings, key)) >= 0 else None for key in keys
    )
    known = position if position in POSITIONS else None
    return Placement("queue" if is_queue else "buffer", id_, buffers, depth, reuse, tensor, known)


def _sizes(texts: list[str]) -> Shape:
    return tuple(map(expressions.parse, texts))


def _list(text: str) -> list[str]:
    text = text.strip()
    if text[:1] + text[-1:] not in ("{}", "()", "[]"):
        raise AscendError(f"expected a list in brackets, found '{text[:60]}'")
    return _items(text[1:-1])


def _items(text: str) -> list[str]:
    """Split at the commas that no bracket encloses. One may follow the last item."""
    items, depth, start = [], 0, 0
    for match in re.finditer(r"[(){},]", text):
        depth += (match[0] in "({") - (match[0] in ")}")
        if match[0] == "," and not depth:
            items.append(text[start : match.start()].strip())
            start = match.end()
    return [*items, last] if (last := text[start:].strip()) else items


def _until_closed(first: str, rest: Iterator[tuple[int, str]]) -> str:
    """Return `first` and the lines up to its closing brace, as the oldest layout breaks them."""
    lines, depth = [first], 0
    while True:
        bare = re.sub(_STRING, "", lines[-1])
        depth += bare.count("{") - bare.count("}")
        if depth <= 0:
            return "\n".join(lines)
        if (following := next(rest, None)) is None:
            raise AscendError("the attributes have no closing '}'; is the file cut short?")
        lines.append(following[1])
