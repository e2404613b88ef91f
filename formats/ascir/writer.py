"""`-t ascir-script`: a module as a script for upstream's Python builder."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, NameLoc
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.utils.target import Target

from ...dialects.ascend.attributes import ARCHITECTURE_KEY, architecture_of
from ...dialects.ascend.functions import input_names, output_names, returned
from ...dialects.ascend.locations import OpError, errors_at
from ...dialects.ascend.names import Names
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Expr, Shape, Size
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.graph import CallOp, GraphOp, OutputOp
from ...dialects.ascir.indexing import GatherOp
from ...dialects.ascir.memory import Access, IndexExprOp, LoadOp, ScalarDataOp, StoreOp, WorkspaceOp
from ...dialects.ascir.types import TensorType, tensor_of
from ...numerics.dtypes import BF16, E2M1, E8M0, F64
from ...numerics.errors import AscendError
from .catalogue import ports
from .expressions import python_text
from .scriptable import attributes_of, check_scriptable, needs_platform

_HEAD = """from autofuse.pyautofuse import ascir
from autofuse.pyautofuse import Autofuser, AutofuserOptions
"""
_DTYPE_NAMES = {BF16: "bf16", F64: "double", E8M0: "float8_e8m0", E2M1: "float4_e2m1"}
_RESERVED = (*keyword.kwlist, "ascir", "Autofuser", "AutofuserOptions", "fuser", "__debug__")


@dataclass(frozen=True)
class ScriptTarget(Target):
    """The target that prints `write_script` of a module."""

    name = "ascir-script"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(write_script(module))


def write_script(module: ModuleOp) -> str:
    """Return a Python script that builds the module's graphs with upstream's builder, and compiles
    them.
    """
    graphs = [op for op in module.ops if isinstance(op, GraphOp)]
    for op in module.ops:
        if not isinstance(op, GraphOp):
            raise OpError(op, "cannot be written to a script, which holds only ascir graphs")
    callees = {g: [op.graph for op in g.body.ops if isinstance(op, CallOp)] for g in graphs}
    wrapped = {callee for called in callees.values() for callee in called}
    parts = [_HEAD]
    if ARCHITECTURE_KEY in module.attributes or needs_platform(module):
        chip = architecture_of(module)
        parts += [
            f"ascir.utils.set_platform({chip.name!r}, {chip.vector_cores}, {chip.ub_bytes})\n"
        ]
    names = Names(_RESERVED)
    variables = {graph: names.fresh(_identifier(graph.sym_name.data)) for graph in graphs}
    for graph in sorted(graphs, key=lambda caller: bool(callees[caller])):
        if graph in wrapped and callees[graph]:
            raise OpError(graph, "cannot be written to a script: fused graphs do not nest")
        with errors_at(graph):
            parts.append(_GraphWriter(graph, variables, names, bool(callees[graph])).text())
    parts.append("fuser = Autofuser(AutofuserOptions())")
    for root in (graph for graph in graphs if graph not in wrapped):
        parts.append(f"scheduled = fuser.schedule({variables[root]})")
        parts.append("tiling_def, host_impl, device_impl = fuser.codegen(scheduled)")
    return "\n".join(parts) + "\n"


def _identifier(name: str) -> str:
    plain = re.sub(r"\W", "_", name.rpartition("/")[2], flags=re.ASCII)
    return plain if plain[:1].isalpha() and plain != "scheduled" else f"v_{plain}"


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


class _GraphWriter:
    """Writes the part of a script that builds one graph."""

    def __init__(
        self, graph: GraphOp, graphs: dict[GraphOp, str], variables: Names, is_fused: bool
    ) -> None:
        self._graph, self._graphs, self._is_fused = graph, graphs, is_fused
        self._variables, self._node_names = variables, Names()
        self._self = graphs[graph]
        self._lines: list[str] = []
        self._sizes: dict[str, tuple[int, str]] = {}
        self._axes: list[str] = []
        self._tensors: dict[SSAValue, str] = {}
        self._stores: dict[SSAValue, str] = {}
        """The Store behind a buffer, once `_tensors` has the node that loads read it from."""
        self._input_names, self._output_names = input_names(graph), output_names(graph)
        self._positions: dict[SSAValue, list[int]] = {}
        for position, value in enumerate(returned(graph)):
            self._positions.setdefault(value, []).append(position)

    def text(self) -> str:
        """Return the graph's lines of the script."""
        for name, size in self._axis_list():
            self._axes.append(variable := self._variables.fresh(_identifier(name)))
            self._lines.append(
                f"{variable} = {self._self}.create_axis({name!r}, {self._size(size)})"
            )
        for argument in self._graph.body.block.args:
            users = [use.operation for use in argument.uses]
            if not users or not all(
                isinstance(op, ScalarDataOp) or _feeds_gather(op) for op in users
            ):
                self._tensors[argument] = self._data("Data", argument)
                self._finish_buffer(argument)
        for op in self._graph.body.ops:
            with errors_at(op):
                if not isinstance(op, OutputOp):
                    self._op(check_scriptable(op, self._is_fused))
        kind = "FusedGraph" if self._is_fused else "HintGraph"
        head = [f"{self._self} = ascir.{kind}({self._graph.sym_name.data!r})"]
        head += [
            f"{v} = {self._self}.create_size({name!r})" for name, (_, v) in self._sizes.items()
        ]
        return "\n".join([*head, *self._lines, ""])

    def _axis_list(self) -> list[tuple[str, Size]]:
        """Return each axis's name and size. A graph without axes gets one for each dimension."""
        if self._graph.axes:
            return [(axis.name, axis.size) for axis in self._graph.axes]
        extents: dict[int, Size] = {}
        for op in self._graph.body.ops:
            for view in (op.view,) if isinstance(op, StoreOp) else op.result_types:
                if isinstance(view, TensorType):
                    pairs = zip(view.axes, view.shape, strict=True)
                    extents.update((i, n) for i, n in pairs if n != 1 or i not in extents)
        if extents and not 0 <= min(extents) <= max(extents) < len(extents) + 64:
            raise AscendError("cannot be written to a script: its axes are not numbered from 0")
        return [(f"z{i}", extents.get(i, 1)) for i in range(max(extents, default=-1) + 1)]

    def _symbol(self, name: str) -> tuple[int, str]:
        """Return a symbol's position among the graph's sizes, and its variable in the script."""
        if name not in self._sizes:
            self._sizes[name] = len(self._sizes), self._variables.fresh(_identifier(name))
        return self._sizes[name]

    def _size(self, size: Size) -> str:
        return python_text(size, lambda name: self._symbol(name)[1])

    def _node(self, op_type: str, name: str, *arguments: str) -> str:
        # Workspaces of one name are one buffer. All other names must differ.
        name = name if op_type == "Workspace" else self._node_names.fresh(name)
        variable = self._variables.fresh(_identifier(name))
        listed = ", ".join((repr(name), *arguments, self._self))
        self._lines.append(f"{variable} = ascir.ops.{op_type}({listed})")
        return variable

    def _set(self, target: str, value: Any) -> None:
        self._lines.append(f"{target} = {value}")

    def _set_dtype(self, tensor: str, value: SSAValue) -> None:
        dtype = dtype_in(value)
        self._set(f"{tensor}.dtype", f"ascir.dtypes.{_DTYPE_NAMES.get(dtype, dtype.spellings[0])}")

    def _set_view(self, tensor: str, view: TensorType, strides: Shape) -> None:
        if view.rank:
            self._set(f"{tensor}.axis", _list(self._axes[axis] for axis in view.axes))
            self._set(f"{tensor}.size", _list(map(self._size, view.shape)))
            self._set(f"{tensor}.strides", _list(map(self._size, strides)))

    def _data(self, op_type: str, argument: SSAValue) -> str:
        if not isinstance(argument, BlockArgument):
            raise AscendError("cannot be written to a script: it must read an input of the graph")
        node = self._node(op_type, self._input_names[argument.index])
        self._set(f"{node}.attr.ir_attr.index", argument.index)
        self._set_dtype(f"{node}.y", argument)
        return f"{node}.y"

    def _op(self, op: AscirOp) -> None:
        if isinstance(op, CallOp):
            node = self._node("AscBackend", _name_of(op), self._graphs[op.graph])
            self._set(f"{node}.x", _list(self._tensors[operand] for operand in op.operands))
            self._tensors.update((result, f"{node}.y[{result.index}]") for result in op.results)
        elif isinstance(op, WorkspaceOp):
            self._tensors[op.y] = self._workspace(op.label or _name_of(op), op.x, op.y)
        elif isinstance(op, ScalarDataOp):
            self._tensors[op.y] = self._data("ScalarData", op.buffer)
        elif isinstance(op, LoadOp) and _feeds_gather(op):
            self._tensors[op.y] = self._data("Data", op.buffer)
            self._set_view(self._tensors[op.y], op.view, op.actual_strides)
        else:
            self._compute(op)
        for result in op.results:
            self._finish_buffer(result)

    def _compute(self, op: AscirOp) -> None:
        found = ports(op.upstream_name())
        operands = [op.x] if isinstance(op, StoreOp) else op.operands
        if isinstance(op, GatherOp) and not all(
            _feeds_gather(operand.owner) for operand in operands
        ):
            raise AscendError(
                "cannot be written to a script: upstream's Gather takes whole inputs of the graph, "
                "so each operand must be a load without offset that only gathers use"
            )
        if isinstance(op, LoadOp) and isinstance(op.buffer.owner, StoreOp):
            self._make_readable(op.buffer)
        count = [str(len(op.results))] if found.many_outputs else []
        node = self._node(op.upstream_name(), _name_of(op), *count)
        views = [op.view] if isinstance(op, Access) else [*map(tensor_of, op.results)]
        if views[0].rank:
            self._set(f"{node}.attr.sched.axis", _list(self._axes[i] for i in views[0].axes))
        for key, value in attributes_of(op).items():
            if isinstance(op, IndexExprOp):
                value = self._symbol(value.name)[0]
            self._set(f"{node}.attr.ir_attr.{key}", self._literal(value))
        inputs = [self._tensors[operand] for operand in operands]
        if found.many_inputs:
            inputs = [_list(inputs)]
        for name, text in zip(found.inputs, inputs, strict=True):
            self._set(f"{node}.{name}", text)
        for result, view in zip(op.results, views, strict=True):
            port = f"y[{result.index}]" if found.many_outputs else found.outputs[result.index]
            self._tensors[result] = tensor = f"{node}.{port}"
            self._set_dtype(tensor, result)
            strides = op.actual_strides if isinstance(op, Access) else dense_strides(view.shape)
            self._set_view(tensor, view, strides)

    def _literal(self, value: Any) -> str:
        return self._size(value) if isinstance(value, Expr) else repr(value)

    def _writers(self, buffer: SSAValue) -> str:
        """What an Output or a Workspace takes: all the stores of a chain."""
        chain = [buffer]
        while isinstance(store := chain[-1].owner, StoreOp) and store.into:
            chain.append(store.into)
        texts = [
            self._stores.get(buffer_link, self._tensors[buffer_link])
            for buffer_link in reversed(chain)
        ]
        return texts[0] if len(texts) == 1 else _list(texts)

    def _workspace(self, name: str, held: SSAValue | None, typed: SSAValue) -> str:
        node = self._node("Workspace", name)
        if held is not None:
            if isinstance(held.owner, StoreOp) and held.owner.into:
                raise AscendError("cannot be written to a script: a Workspace takes one Store")
            self._set(f"{node}.x", self._writers(held))
        self._set_dtype(f"{node}.y", typed)
        return f"{node}.y"

    def _make_readable(self, buffer: SSAValue) -> None:
        """Put a Workspace after a Store, since upstream never loads straight from one."""
        if buffer not in self._stores:
            readable = self._workspace(self._variables.fresh("workspace"), buffer, buffer)
            self._stores[buffer], self._tensors[buffer] = self._tensors[buffer], readable

    def _finish_buffer(self, value: SSAValue) -> None:
        for position in self._positions.get(value, ()):
            node = self._node("Output", self._output_names[position])
            self._set(f"{node}.attr.ir_attr.index", position)
            self._set(f"{node}.x", self._writers(value))
            self._set_dtype(f"{node}.y", value)
            if isinstance(value.owner, StoreOp) and value not in self._stores:
                self._stores[value], self._tensors[value] = self._tensors[value], f"{node}.y"


def _feeds_gather(op: Any) -> bool:
    """Whether `op` is a load that upstream writes as a view on the Data node itself."""
    if not isinstance(op, LoadOp) or op.offset != 0 or not isinstance(op.buffer, BlockArgument):
        return False
    return {type(use.operation) for use in op.y.uses} == {GatherOp}


def _name_of(op: Operation) -> str:
    if isinstance(op.location, NameLoc):
        return op.location.desc.data
    hint = op.results[0].name_hint if op.results else None
    kind = op.name.removeprefix("ascir.")
    if hint and isinstance(op, StoreOp | CallOp):
        users = (use.operation for use in op.results[0].uses)
        if any(isinstance(user, OutputOp) for user in users):
            return f"{hint}_{kind}"  # The value's own name goes to the Output.
    return hint or kind
