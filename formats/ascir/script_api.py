"""A model of upstream's `ascir` module, whose calls and attributes fill in records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from inspect import Signature, signature
from typing import Any, ClassVar

from ...dialects.ascend.sizes import Size, product, symbol
from ...dialects.ascir.axes import Axis
from ...numerics.architectures import Architecture, as_architecture
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import OPS
from . import expressions
from .catalogue import ports
from .records import CALL_TYPES, OUTPUT_TYPES, AscNode, Graph, Tensor, upstream_dtype
from .script_values import (
    AxisHandle,
    Member,
    as_axes,
    as_size,
    as_sizes,
    describe,
    expect,
    remap_axes,
)

_TENSOR_FIELDS = {"dtype": "dtype", "axis": "axes", "size": "repeats", "strides": "strides"}
_WITHOUT_EFFECT = ("AutofuserOptions", "ascir.utils.dump", "ascir.utils.debug_str")
_COMPILERS = ("Autofuser", "Schedule", "CodeGen")


class Api:
    """The graphs that a script has built so far. `spend` counts work against a limit."""

    COMPILED: ClassVar[Member] = Member("compiler", "the compiler's result")

    def __init__(self, spend: Callable[[int], None]) -> None:
        self.line = 1
        self.architecture: Architecture | None = None
        self.checks_dtypes = False
        self._spend = spend
        self._graphs: list[Graph] = []
        self._scheduled: list[Graph] = []
        self._homes: dict[AscNode, Graph | None] = {}
        self._waiting: dict[AscNode, list[AscNode]] = {}
        self._counts: Counter[tuple[Graph, str]] = Counter()
        self._max_nodes = OPS.value

    def finished_graphs(self) -> list[Graph]:
        """The graphs that the script schedules, or else all that no fused graph wraps."""
        for node, home in self._homes.items():
            if home is None:
                self.line = node.line
                raise AscendError(f"{node} has no input from a graph, and is not given one")
        wrapped = {node.body for node in self._homes}
        graphs = self._scheduled or [graph for graph in self._graphs if graph not in wrapped]
        graphs = graphs or self._graphs  # They wrap one another, which the builder will say.
        if not graphs:
            raise AscendError("the script builds no ascir.HintGraph")
        for graph in graphs:
            if not any(node.type in OUTPUT_TYPES for node in graph.nodes):
                raise AscendError(f"the graph '{graph.name}' has no Output; is the file cut short?")
        return list(dict.fromkeys(graphs))

    # Attributes

    def get_global(self, member: Member) -> Any:
        """Return the value of a dotted global name: a dtype, or else the name itself."""
        module, _, name = member.path.rpartition(".")
        return upstream_dtype(name) if module == "ascir.dtypes" else member

    def get(self, owner: Any, name: str) -> Any:
        """Return the value of `owner.name` in a script."""
        match owner, name:
            case (AscNode() | Graph() | AxisHandle(), "name") | (AxisHandle(), "size" | "id"):
                return getattr(owner, name)
            case Tensor(), _ if name in _TENSOR_FIELDS:
                value = getattr(owner, _TENSOR_FIELDS[name])
                return list(value) if isinstance(value, tuple) else value
            case Member(owner=AscNode() as node, path="attr.sched"), "axis":
                return list(node.loops)
            case Member(owner=AscNode() as node, path="attr.ir_attr"), _ if name in node.attributes:
                return node.attributes[name]
            case Member(owner=AscNode(), path="attr"), "sched" | "ir_attr" | "api":
                return Member(owner.owner, f"attr.{name}")
            case (AscNode(), "attr" | "infer_dtype") | (Graph(), _):
                return Member(owner, name)
            case Member(owner="compiler"), _:
                return Member("compiler", name)
            case AscNode(), _:
                found = ports(owner.type)
                if name not in found.outputs:
                    raise AscendError(
                        f"{owner} has an {unknown_name('output', name, found.outputs)}"
                    )
                if found.many_outputs:
                    return owner.outputs
                return owner.outputs[found.outputs.index(name)]
        raise AscendError(f"cannot read '{name}' of {describe(owner)}")

    def assign(self, owner: Any, name: str, value: Any) -> None:
        """Carry out `owner.name = value` in a script."""
        match owner, name:
            case AscNode(), _:
                self._connect(owner, name, value)
            case Tensor(), "axis":
                owner.axes = as_axes(value)
            case Tensor(), "size" | "strides":
                setattr(owner, _TENSOR_FIELDS[name], as_sizes(value))
            case Tensor(), "offset":
                owner.offset = as_size(value)
            case Tensor(), "dtype":
                dtype = upstream_dtype(value) if isinstance(value, int) else value
                owner.dtype = None if dtype is None else expect(dtype, DType)
            case Tensor(), _:
                raise AscendError(unknown_name("field", name, (*_TENSOR_FIELDS, "offset")))
            case Member(owner=AscNode() as node, path="attr.sched"), "axis":
                node.loops = as_axes(value)
            case Member(owner=AscNode() as node, path="attr.ir_attr"), _:
                node.attributes[name] = value
            case Member(owner=AscNode(), path="attr.api"), "compute_type":
                pass  # It follows from the op's type.
            case _:
                raise AscendError(f"cannot set '{name}' of {describe(owner)}")

    def _connect(self, node: AscNode, name: str, value: Any) -> None:
        found = ports(node.type)
        if name not in found.inputs:
            raise AscendError(f"{node} has an {unknown_name('input', name, found.inputs)}")
        if found.many_inputs:
            while isinstance(value, list) and len(value) == 1:
                value = value[0]  # Inductor wraps the list of an Output's writers once more.
            items = value if isinstance(value, list) else [value]
            self._spend(len(items))
            node.inputs = [*map(self._output, items)]
        else:
            node.inputs[found.inputs.index(name)] = self._output(value)
        for source in node.sources:
            if (home := self._homes[source.node]) is not None:
                self._join(node, home)
            else:
                self._waiting.setdefault(source.node, []).append(node)

    def _output(self, value: Any) -> Tensor:
        has_output = isinstance(value, AscNode) and value.outputs
        return value.outputs[0] if has_output else expect(value, Tensor)

    def _join(self, first: AscNode, graph: Graph) -> None:
        pending = [first]
        while pending:
            if self._homes[node := pending.pop()] is None:
                self._homes[node] = graph
                graph.nodes.append(node)
                pending += self._waiting.pop(node, ())

    # Calls

    def call(self, member: Member, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """Carry out a call of one of upstream's functions or methods, and return its result."""
        owner, path = member.owner, member.path
        module, _, name = path.rpartition(".")
        if owner == "compiler":
            if name in ("schedule", "autofuse"):
                self._scheduled += [expect(argument, Graph) for argument in arguments[:1]]
            return self.COMPILED
        if owner is None and (path in _WITHOUT_EFFECT or path in _COMPILERS):
            return self.COMPILED
        if owner is None and module == "ascir" and name in expressions.FUNCTION_NAMES:
            return expressions.call(name, [*map(as_size, arguments)])
        if owner is None and module in ("ascir.ops", "ascir_api"):
            name = "ArgMax" if name == "Argmax" else name  # Inductor capitalises its own word.
            if module == "ascir_api":
                function = Api._shorthand
            else:
                function = Api._wrap if name in CALL_TYPES else Api._op
            return _checked_call(path, function, self, name, *arguments, **keywords)
        functions = _GLOBALS if owner is None else _METHODS
        if path not in functions:
            raise AscendError(unknown_name("function", path, functions))
        bound = arguments if owner is None else [owner, *arguments]
        return _checked_call(path, functions[path], self, *bound, **keywords)

    def _graph(self, name: Any = "fused_graph") -> Graph:
        self._graphs.append(graph := Graph(expect(name, str), self.line))
        return graph

    def _size_expr(self, value: Any = 1) -> Size:
        return as_size(value)

    def _set_platform(self, name: Any, cores: Any = None, ub_bytes: Any = None) -> None:
        self.architecture = as_architecture(expect(name, str))

    def _create_size(self, graph: Graph, name: Any) -> Size:
        graph.sizes.append(size := symbol(expect(name, str)))
        return size

    def _create_axis(self, graph: Graph, name: Any, size: Any) -> AxisHandle:
        graph.axes.append(axis := Axis(expect(name, str), as_size(size)))
        return AxisHandle(len(graph.axes) - 1, axis.name, axis.size)

    def _set_name(self, graph: Graph, name: Any) -> None:
        graph.name = expect(name, str)

    def _infer_dtypes(self, graph_or_node: Any) -> None:
        """Only note that upstream would have refused illegal dtypes here. We infer them later."""
        self.checks_dtypes = True

    def _set_axis_map(self, graph: Graph, mapping: Any) -> None:
        new = {old: as_axes(axes) for old, axes in expect(mapping, dict).items() if axes}
        for node in graph.nodes:
            node.loops = tuple(axis for old in node.loops for axis in new.get(old, (old,)))
            self._spend(1 + len(node.loops))
            for tensor in node.outputs:
                remap_axes(tensor, new, partial(self._axis_size, graph))
                self._spend(len(tensor.axes))

    def _axis_size(self, graph: Graph, axis: int) -> Size:
        if not 0 <= axis < len(graph.axes):
            raise AscendError(f"the graph '{graph.name}' has no axis {describe(axis)}")
        return graph.axes[axis].size

    def _op(self, op_type: str, /, name: Any, *rest: Any) -> AscNode:
        found, count = ports(op_type), None
        if found.many_outputs and rest:
            count, rest = expect(rest[0], int), rest[1:]
        if len(rest) > 1 or (found.many_outputs and (count is None or count < 0)):
            expected = "name, count[, graph]" if found.many_outputs else "name[, graph]"
            raise AscendError(f"'{op_type}' takes the arguments ({expected})")
        node = AscNode(expect(name, str), op_type, self.line)
        node.inputs = [] if found.many_inputs else [None] * len(found.inputs)
        self._spend(count or 0)
        for _ in range(len(found.outputs) if count is None else count):
            node.add_output()
        self._homes[node] = None
        if len(self._homes) > self._max_nodes:
            OPS.check(len(self._homes), "the script")
        if rest and rest[0] is not None:
            self._join(node, expect(rest[0], Graph))
        return node

    def _wrap(self, op_type: str, /, name: Any, body: Any, graph: Any = None) -> AscNode:
        self._spend(len(expect(body, Graph).nodes))
        node = self._op(op_type, name, len(body.by_index(OUTPUT_TYPES)), graph)
        node.body = body
        return node

    def _shorthand(self, op_type: str, /, owner_graph: Any, *values: Any, **keywords: Any) -> Any:
        """A function of `ascir_api`: it makes a node, and gives its output or outputs."""
        graph, found = expect(owner_graph, Graph), ports(op_type)
        number = self._counts[graph, op_type]
        self._counts[graph, op_type] += 1
        node = self._op(op_type, f"{op_type.lower()}_{number}", graph)
        self.checks_dtypes = True
        if op_type in ("Data", "Output"):
            node.attributes["index"] = number
        # The degree of a shifted Chebyshev polynomial is the one attribute that goes by position.
        if len(values) > len(found.inputs) + op_type.startswith("ShiftedChebyshev"):
            raise AscendError(f"'{op_type}' takes {len(found.inputs)} inputs, not {len(values)}")
        keywords |= zip((*found.inputs, "n"), values, strict=False)
        axes = as_axes(keywords.pop("sched_axis" if "sched_axis" in keywords else "axis", []))
        given = {key: value for key, value in keywords.items() if value is not None}
        node.loops = axes
        sizes = as_sizes(given.pop("size", [self._axis_size(graph, axis) for axis in axes]))
        self._spend(len(sizes) ** 2)
        dense = [product(sizes[i + 1 :]) for i in range(len(sizes))]
        strides = as_sizes(given.pop("stride", dense))
        for tensor in node.outputs:
            tensor.axes, tensor.repeats, tensor.strides = axes, sizes, strides
        for key, value in given.items():
            if key in found.inputs:
                self._connect(node, key, value)
            elif key == "dtype":
                self.assign(node.outputs[0], key, value)
            else:
                node.attributes[key] = value
        return node.outputs[0] if len(node.outputs) == 1 else node.outputs


_GLOBALS: dict[str, Callable[..., Any]] = {
    "ascir.HintGraph": Api._graph,
    "ascir.FusedGraph": Api._graph,
    "ascir.SizeExpr": Api._size_expr,
    "ascir.utils.set_platform": Api._set_platform,
}
_METHODS: dict[str, Callable[..., Any]] = {
    "create_size": Api._create_size,
    "create_axis": Api._create_axis,
    "set_axis_map": Api._set_axis_map,
    "set_name": Api._set_name,
    "infer_dtypes": Api._infer_dtypes,
    "infer_dtype": Api._infer_dtypes,
}
_signature: Callable[[Callable[..., Any]], Signature] = cache(signature)


def _checked_call(path: str, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    try:
        _signature(function).bind(*args, **keywords)
    except TypeError as error:
        raise AscendError(f"wrong arguments for '{path}': {error}") from None
    return function(*args, **keywords)
