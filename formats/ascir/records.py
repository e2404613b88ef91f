"""A graph as upstream holds it. Every reader fills these records, and none builds IR itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.sizes import Shape, Size
from ...dialects.ascir.axes import Axis
from ...dialects.ascir.schedule import Placement, Scratch
from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError
from ..ordering import needs_first

INPUT_TYPES = ("Data", "ScalarData")
OUTPUT_TYPES = ("Output", "NetOutput")
CALL_TYPES = ("AscBackend", "AscGraph")

_DTYPE_NUMBERS = {
    **dict(enumerate(("f32", "f16", "i8", "i32", "u8"))),
    **dict(enumerate(("i16", "u16", "u32", "i64", "u64", "f64", "bool"), 6)),
    **{16: "complex64", 17: "complex128", 27: "bf16", 28: "undefined", 29: "i4"},
    **{33: "complex32", 34: "hif8", 35: "e5m2", 36: "e4m3fn", 37: "e8m0", 40: "e2m1", 41: "e1m2"},
}


@dataclass(eq=False)
class Tensor:
    """One output of a node. It has no view if `axes` and `repeats` are empty."""

    node: AscNode = field(repr=False)
    dtype: DType | None = None
    axes: tuple[int, ...] = ()
    repeats: Shape = ()
    strides: Shape = ()
    offset: Size | None = None
    vectorized_axes: tuple[int, ...] = ()
    vectorized_strides: Shape = ()
    placement: Placement | None = None


@dataclass(eq=False)
class AscNode:
    """One node of a graph. `type` is upstream's name for its op, and `line` is where it stands."""

    name: str
    type: str
    line: int
    inputs: list[Tensor | None] = field(default_factory=list, repr=False)
    """`None` stands for an input that is not connected."""
    outputs: list[Tensor] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    loops: tuple[int, ...] = ()
    loop_axis: int | None = None
    scratch: list[Scratch] = field(default_factory=list)
    cache: str | None = None
    body: Graph | None = field(default=None, repr=False)
    """The graph that an `AscBackend`, `AscGraph` or `VectorFunc` node wraps."""

    def __str__(self) -> str:
        return f"{self.type} '{self.name}'"

    def add_output(self) -> Tensor:
        """Give the node one more output, and return it."""
        self.outputs.append(tensor := Tensor(self))
        return tensor

    def add_scratch(self, graph: Graph, size: Size, id_: int, axis: int) -> None:
        """Add a temporary buffer. An id of -1 means none yet, and an axis of -1 this node alone."""
        during = graph.axis_names(self, [axis])[0] if axis >= 0 else None
        self.scratch.append(Scratch(size, id_ if id_ >= 0 else None, during))

    @property
    def sources(self) -> list[Tensor]:
        """The inputs that are connected."""
        return [source for source in self.inputs if source is not None]


@dataclass(eq=False)
class Graph:
    """One graph of a file, with its nodes in the file's order."""

    name: str
    line: int
    sizes: list[Size] = field(default_factory=list)
    axes: list[Axis] = field(default_factory=list)
    nodes: list[AscNode] = field(default_factory=list, repr=False)
    is_vector_body: bool = False

    def axis_names(self, node: AscNode, ids: Sequence[int]) -> tuple[str, ...]:
        """Return the names of the axes `ids`, or raise at `node` if the graph lacks one."""
        if not all(0 <= axis < len(self.axes) for axis in ids):
            raise NodeError(node, f"names an axis beyond the {len(self.axes)} of its graph")
        return tuple(self.axes[axis].name for axis in ids)

    def shape_of(self, tensor: Tensor) -> Shape:
        """Return a tensor's repeats, or else the sizes of its axes, after checking its view."""
        self.axis_names(tensor.node, tensor.axes)
        shape = tensor.repeats or tuple(self.axes[axis].size for axis in tensor.axes)
        if (
            len({len(per_axis) for per_axis in (tensor.axes, shape, tensor.strides) if per_axis})
            > 1
        ):
            raise NodeError(
                tensor.node,
                f"has {len(tensor.axes)} axes, the sizes {format_list(shape)} "
                f"and the strides {format_list(tensor.strides)}",
            )
        return shape

    def by_index(self, types: Iterable[str]) -> list[list[AscNode]]:
        """The nodes of these types, grouped and ordered by `index`. One without it comes last."""
        numbered: dict[int, list[AscNode]] = {}
        unnumbered: list[list[AscNode]] = []
        for node in self.nodes:
            if node.type not in types:
                continue
            index = node.attributes.get("index", -1)
            if not isinstance(index, int):
                raise NodeError(node, "needs a whole number as its index")
            if index < 0:
                unnumbered.append([node])
            else:
                numbered.setdefault(index, []).append(node)
        return [numbered[index] for index in sorted(numbered)] + unnumbered


class LineError(AscendError):
    """A fault at a line. `in_file` adds the file's name."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class NodeError(LineError):
    """An error about a node, at the line on which it stands."""

    def __init__(self, node: AscNode, cause: str) -> None:
        super().__init__(node.line, f"{node} {cause}")


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Give `line` to any error that is raised within and has none."""
    try:
        yield
    except LineError:
        raise
    except AscendError as error:
        raise LineError(line, error.cause) from None


@contextmanager
def in_file(name: str) -> Iterator[None]:
    """Give the file's name to any error that is raised within, before its line if it has one."""
    try:
        yield
    except AscendError as error:
        place = f"{name}:{error.line}" if isinstance(error, LineError) else name
        raise AscendError(error.cause, place) from None


def upstream_dtype(spec: str | int) -> DType | None:
    """The dtype that a name or a `ge::DataType` number stands for; `None` for undefined."""
    name = spec if isinstance(spec, str) else _DTYPE_NUMBERS.get(spec)
    if name is None:
        raise AscendError(f"unknown dtype number {spec}")
    return None if name.lower().removeprefix("dt_") == "undefined" else as_dtype(name)


def in_dependency_order(graph: Graph) -> Iterator[AscNode]:
    """The nodes, each after those it reads, and otherwise in the order of the file."""
    filled_by: dict[str, list[AscNode]] = {}
    for node in graph.nodes:
        if node.type == "Workspace" and node.sources:
            filled_by.setdefault(node.name, []).append(node)

    members = set(graph.nodes)

    def producers(node: AscNode) -> Iterator[AscNode]:
        if node.type == "Workspace" and not node.sources:
            yield from filled_by.get(node.name, ())
        for source in node.sources:
            if source.node not in members:
                raise NodeError(node, f"reads {source.node}, which is not in its graph")
            yield source.node

    def cycle_error(node: AscNode, producer: AscNode) -> NodeError:
        return NodeError(node, f"is part of a cycle, through {producer}")

    return needs_first(graph.nodes, producers, cycle_error)
