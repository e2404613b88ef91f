"""`ascend-raise-to-ascir`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, TensorType
from xdsl.ir import Operation

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.functions import callee_name, functions_in, returned, set_names
from ...dialects.ascend.locations import errors_at, name_value, place_of
from ...dialects.ascend.signatures import Port, Signature, set_checks, set_shapes
from ...dialects.ascend.sizes import Shape, Size, substitute, symbol, symbols_in
from ...dialects.ascend.types import static_shape
from ...dialects.ascir.graph import GraphOp
from ...interpreters.aliasing import is_scalar
from ...interpreters.backend import Value
from ...interpreters.evaluator import Evaluator
from ...interpreters.semantics.mlir.values import as_tensor, dtype_of
from ...numerics.errors import AscendError
from ..base import AscendPass, Contract
from .backend import Raised, RaisingBackend
from .sizes import MustEqual
from .stores import strided_store
from .views import Computed, InMemory


@dataclass(frozen=True)
class RaiseToAscir(AscendPass):
    """Turn each function that nothing calls into a hint graph, with its callees inlined."""

    name = "ascend-raise-to-ascir"
    CONTRACT = Contract.REASSOCIATES

    allow_lossy: bool = False
    """Leave out each addition of +0, such as the start of a sum, though it turns -0 into +0."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {n: f for n, f in functions_in(op).items() if isinstance(f, func.FuncOp)}
        called = {callee_name(user) for name, f in functions.items() for user in f.walk()}
        roots = [function for name, function in functions.items() if name not in called]
        if functions and not roots:
            cause = "every function is called by itself or by another, so none can become a graph"
            raise AscendError(cause, place_of(next(iter(functions.values()))))
        for function, graph in [(root, _raised(root, self.allow_lossy)) for root in roots]:
            op.body.block.insert_op_before(graph, function)
        for function in functions.values():
            op.body.block.erase_op(function)


class _Raiser(Evaluator):
    def dispatch(self, op: Operation, operands: Sequence[Value]) -> tuple[Value, ...]:
        b = self.backend
        if isinstance(op, scf.ForOp) and (stored := strided_store(op, b, self.values)):
            return (stored,)
        if isinstance(op, func.CallOp) and (shortcut := b.shortcut(self.callee(op))):
            tensors = map(as_tensor, [b] * len(operands), operands, map(dtype_of, op.operands))
            result = shortcut(*tensors)
            return (b.element(result, ()) if is_scalar(op.results[0]) else result,)
        results = super().dispatch(op, operands)
        if op.dialect_name() == "tensor":  # A view must not give its name to the node it views.
            return results
        for value, x in zip(op.results, results, strict=False):
            if isinstance(x, Raised) and isinstance(x.view, Computed):
                x.view.node.name = x.view.node.name or value.name_hint
        return results


def _raised(function: func.FuncOp, allow_lossy: bool) -> GraphOp:
    """Return the graph for `function`. It starts again if two extents turn out to be equal."""
    name = function.sym_name.data
    with errors_at(function):
        signature = Signature.of(function)
        shapes = [_shape_of(port) for port in signature.inputs if not _is_size(port)]
        while True:
            extents = (extent for shape in shapes for n in shape for extent in symbols_in([n]))
            b = RaisingBackend(name, architecture_of(function), dict.fromkeys(extents), allow_lossy)
            try:
                return _graph(function, signature, shapes, b)
            except MustEqual as found:
                shapes = _substituted(shapes, {found.name: found.size})


def _substituted(shapes: Sequence[Shape], sizes: Mapping[str, Size]) -> list[Shape]:
    return [tuple(substitute(extent, sizes) for extent in shape) for shape in shapes]


def _is_size(port: Port) -> bool:
    return isinstance(port.value.type, IndexType)


def _shape_of(port: Port) -> Shape:
    """Return the shape of an input, with a symbol for each `?`: `x_1` for dimension 1 of `x`."""
    static = static_shape(port.value) if isinstance(port.value.type, TensorType) else ()
    return tuple(symbol(f"{port.name}_{dim}") if n is None else n for dim, n in enumerate(static))


def _graph(
    function: func.FuncOp, signature: Signature, shapes: Sequence[Shape], b: RaisingBackend
) -> GraphOp:
    given = iter(shapes)
    arguments = [
        symbol(port.name) if _is_size(port) else _input(b, port, next(given))
        for port in signature.inputs
    ]
    results = _Raiser(b).call(function, [*arguments, *map(symbol, signature.sizes)])
    views = [
        b.held(as_tensor(b, x, dtype_of(port.value)), port.dtype or dtype_of(port.value))
        for port, x in zip(signature.outputs, results, strict=True)
    ]
    axes = b.values.finish([b.values.output(view) for view in views])
    graph = GraphOp(function.sym_name.data, b.values.block, axes)
    graph.location = function.location
    outputs = [port.name for port in signature.outputs]
    for value, label in zip(returned(graph), outputs, strict=True):
        name_value(value, label)
    set_names(graph, [port.name for port in signature.inputs if not _is_size(port)], outputs)
    set_shapes(graph, shapes, [view.shape for view in views])
    set_checks(graph, b.known_sizes.checks)
    return graph


def _input(b: RaisingBackend, port: Port, shape: Shape) -> Value:
    buffer, argument = b.values.argument(port.dtype or dtype_of(port.value))
    name_value(argument, port.name)
    x = Raised(InMemory.dense(shape, buffer), dtype_of(port.value))
    return b.element(x, ()) if is_scalar(port.value) else x
