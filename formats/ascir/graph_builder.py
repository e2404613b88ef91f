"""One graph's nodes, as ops in SSA form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.ir import Block, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.functions import function_name, returned, set_names
from ...dialects.ascend.locations import OpError, location, name_value
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.graph import CallOp, GraphOp, OutputOp
from ...dialects.ascir.layout import BroadcastOp, ConcatOp, SplitOp, TransposeOp
from ...dialects.ascir.memory import LoadLike, LoadOp, ScalarDataOp, StoreOp, WorkspaceOp
from ...dialects.ascir.opaque import VectorFuncOp
from ...dialects.ascir.types import BufferType, TensorType, tensor, tensor_of
from ...numerics.architectures import Architecture
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from . import clauses
from .catalogue import op_class
from .inference import dtype_of
from .records import CALL_TYPES, INPUT_TYPES, OUTPUT_TYPES, AscNode, Graph, NodeError, Tensor
from .schedules import schedule_of

Destination = int | str
"""An output's position, or a workspace's name."""


class GraphBuilder:
    """Turns one graph's records into IR. `built` has the ops of the graphs that it wraps."""

    def __init__(
        self, graph: Graph, file: str, architecture: Architecture, built: Mapping[Graph, GraphOp]
    ) -> None:
        self._graph, self._file, self._architecture, self._built = graph, file, architecture, built
        self._inputs, self._outputs = graph.by_index(INPUT_TYPES), graph.by_index(OUTPUT_TYPES)
        self._block = Block(arg_types=[BufferType(_shared_dtype(group)) for group in self._inputs])
        self._values: dict[Tensor, SSAValue] = {}
        self._contents: dict[Destination, SSAValue] = {}
        self._destination_of: dict[AscNode, Destination] = {
            **{node: i for i, group in enumerate(self._outputs) for node in group},
            **{node: node.name for node in graph.nodes if node.type == "Workspace"},
        }
        self._writers: dict[Destination, dict[Tensor, None]] = {}
        self._destinations: dict[Tensor, dict[Destination, None]] = {}
        for node, destination in self._destination_of.items():
            for source in node.sources:
                self._writers.setdefault(destination, {})[source] = None
                self._destinations.setdefault(source, {})[destination] = None

    def build(self, name: str, ordered: Sequence[AscNode]) -> GraphOp:
        """Return the `ascir.graph` called `name`, from the nodes in dependency order."""
        for group, argument in zip(self._inputs, self._block.args, strict=True):
            name_value(argument, group[0].name)
            self._values.update((node.outputs[0], argument) for node in group)
        for node in ordered:
            try:
                self._add(node)
            except NodeError:
                raise
            except OpError as error:
                raise NodeError(node, error.cause.partition(" ")[2]) from None
            except (AscendError, VerifyException) as error:
                raise NodeError(node, str(error)) from None
        results = [self._contents[position] for position in range(len(self._outputs))]
        for group, value in zip(self._outputs, results, strict=True):
            if isinstance(value.owner, StoreOp | CallOp):
                name_value(value, group[0].name)
        self._block.add_op(OutputOp(*results))
        op = GraphOp(name, self._block, self._graph.axes)
        op.location = location(self._file, self._graph.line)
        set_names(op, _short_names(self._inputs), _short_names(self._outputs))
        return op

    def _add(self, node: AscNode) -> None:
        if node.type in CALL_TYPES:
            self._call(node)
        elif node in self._destination_of:
            self._fill(node)
        elif node.type == "Store":
            self._store(node)
        elif node.type == "ScalarData":
            scalar = node.outputs[0]
            (self._values[scalar],) = self._emit(node, ScalarDataOp(self._values[scalar]))
        elif node.type != "Data":
            self._values.update(zip(node.outputs, self._emit(node, self._op(node)), strict=True))

    def _emit(self, node: AscNode, op: AscirOp, suffix: str = "") -> Sequence[SSAValue]:
        op.location = location(self._file, node.line, name=node.name + suffix)
        op.schedule = None if suffix else schedule_of(node, self._graph)
        for result in op.results:
            name_value(result, node.name + suffix)
        self._block.add_op(op)
        return op.results

    def _view(self, record: Tensor) -> TensorType | None:
        """Return the type of a tensor, or `None` if the file gives it no view."""
        if not record.axes and not record.repeats:
            return None
        return tensor(dtype_of(record), self._graph.shape_of(record), record.axes or None)

    def _buffer(self, source: Tensor) -> SSAValue:
        if isinstance((value := self._values[source]).type, TensorType):
            raise AscendError(f"reads {source.node}, which is not in memory; put a Store after it")
        return value

    def _operand(self, source: Tensor) -> SSAValue:
        """A buffer that an op reads without a Load, as Gather does, is loaded by its own view."""
        value = self._values[source]
        if isinstance(value.type, TensorType):
            return value
        if (view := self._view(source)) is None:
            raise AscendError(f"reads {source.node}, which has no view; put a Load between them")
        load = LoadOp(value, type=view, **clauses.access_clauses(source, view.shape))
        return self._emit(source.node, load, "_load")[0]

    def _op(self, node: AscNode) -> AscirOp:
        cls = op_class(node.type)
        given: dict[str, Any]
        if cls is VectorFuncOp:
            given = {"callee": function_name(self._body_of(node))}
        else:
            given = clauses.given_clauses(node, self._graph, cls)
        views = [self._view(output) for output in node.outputs]
        types = [view or tensor(dtype_of(t)) for view, t in zip(views, node.outputs, strict=True)]
        if issubclass(cls, LoadLike):
            access = clauses.access_clauses(node.outputs[0], types[0].shape)
            return cls(self._buffer(node.sources[0]), type=types, **(access | given))
        operands = [self._operand(source) for source in node.sources]
        if not operands:
            return cls(type=types, **given)
        x = tensor_of(operands[0])
        if "dims" in cls.clauses():
            return self._reduce(node, cls, operands, views[0])
        if cls is TransposeOp and not x.rank:
            cls = BroadcastOp
        elif cls is TransposeOp:
            given["perm"] = clauses.permutation(x, types[0])
        elif cls is ConcatOp:
            given["dim"] = clauses.joined_dim([*map(tensor_of, operands)], types[0])
        elif cls is SplitOp:
            given["dim"] = clauses.joined_dim(types, x)
        elif cls is CastOp:
            given |= clauses.cast_clauses(x.dtype, types[0].dtype, self._architecture, self._graph)
        op = cls(*operands, type=types, **given)
        if not any(views) and (inferred := op.infer()):
            op.drop_all_references()
            types = [tensor_of(a).with_dtype(b.dtype) for a, b in zip(inferred, types, strict=True)]
            op = cls(*operands, type=types, **given)
        return op

    def _reduce(
        self, node: AscNode, cls: type[AscirOp], operands: list[SSAValue], view: TensorType | None
    ) -> AscirOp:
        x = tensor_of(operands[0])
        if view is None:
            if x.rank:
                raise AscendError("has no view, which is what says where it reduces")
            view = x
        if view.rank and not x.rank:
            loops = [self._graph.axes[axis].size for axis in view.axes]
            x = tensor(x.dtype, loops, view.axes)
            operands[0] = self._emit(node, BroadcastOp(operands[0], type=x), "_broadcast")[0]
        dims = clauses.reduced_dims(x, node.sources[0], node.outputs[0], view)
        # A reduced dimension may still be written with its whole extent, or be left out.
        extents = dict(zip(view.axes, view.shape, strict=True))
        shape = [1 if i in dims else extents.get(axis, 1) for i, axis in enumerate(x.axes)]
        types = [tensor(dtype_of(output), shape, x.axes) for output in node.outputs]
        return cls(*operands, type=types, dims=dims)

    def _store(self, node: AscNode) -> None:
        """The stores that fill one buffer form a chain. One store may fill several buffers."""
        record = node.outputs[0]
        x = self._operand(node.sources[0])
        held = tensor_of(x)
        view = self._view(record) or held
        given: dict[str, Any] = clauses.access_clauses(record, view.shape)
        given |= clauses.given_clauses(node, self._graph, StoreOp)
        if view.axes != held.axes or not all(map(provably_equal, view.shape, held.shape)):
            in_order = view.axes == tuple(range(view.rank))
            given |= {"shape": view.shape, "axes": None if in_order else view.axes}
        alone = None
        for destination in self._destinations.get(record) or [None]:
            into = None if destination is None else self._contents.get(destination)
            is_shared = destination is not None and len(self._writers[destination]) > 1
            value = None if is_shared else alone
            if value is None:
                op = StoreOp(x, into=into, type=BufferType(dtype_of(record)), **given)
                value = self._emit(node, op)[0]
            alone = alone if is_shared else value
            self._values[record] = value
            if destination is not None:
                self._contents[destination] = value

    def _fill(self, node: AscNode) -> None:
        """Add an Output or a Workspace node, and the store that its input needs if it has none."""
        destination = self._destination_of[node]
        for source in node.sources:
            if source.node.type == "Store":
                continue
            if len(self._writers[destination]) > 1:
                raise AscendError(f"has several writers, and {source.node} is not a Store")
            value = self._values[source]
            if isinstance(value.type, TensorType):
                value = self._emit(node, StoreOp(value), "_store")[0]
            self._contents[destination] = value
        held = [self._contents[destination]] if node.sources else []
        for record in node.outputs:
            if held and dtype_of(record) is not dtype_in(held[0]):
                raise AscendError(f"is {record.dtype}, but is given {dtype_in(held[0])}")
        if node.type == "Workspace":
            buffer = BufferType(dtype_of(node.outputs[0]))
            held = self._emit(node, WorkspaceOp(*held, type=buffer, label=node.name))
        self._values.update((record, held[0]) for record in node.outputs)

    def _body_of(self, node: AscNode) -> GraphOp:
        if node.body is None:
            raise AscendError("wraps a graph that is not in the file")
        return self._built[node.body]

    def _call(self, node: AscNode) -> None:
        callee = self._body_of(node)
        arguments = [self._buffer(source) for source in node.sources]
        if len(arguments) != (count := len(callee.body.block.args)):
            raise AscendError(f"has {len(arguments)} inputs, and its graph takes {count}")
        call = CallOp(function_name(callee), arguments, [value.type for value in returned(callee)])
        self._values.update(zip(node.outputs, self._emit(node, call), strict=True))


def _shared_dtype(group: Sequence[AscNode]) -> DType:
    first = dtype_of(group[0].outputs[0])
    for node in group:
        if node.outputs[0].dtype is not first:
            raise NodeError(node, f"has the index of {group[0]}, but not its dtype {first}")
    return first


def _short_names(groups: Sequence[Sequence[AscNode]]) -> list[str]:
    """Return the nodes' names without the graph's in front, unless two would then be equal."""
    names = [group[0].name for group in groups]
    short = [name.rpartition("/")[2] for name in names]
    return short if len(set(short)) == len(short) else names
