"""`ascend-raise-to-ascir`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, IndexType, ModuleOp, StringAttr, TensorType
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.functions import (
    body_of,
    callee_name,
    functions_in,
    input_names,
    output_names,
    returned,
    set_names,
)
from ...dialects.ascend.places import blaming, name_value
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import symbol
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.ascir.graph import GraphOp
from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError
from ..base import AscendPass, Contract
from ..lowering.function import DTYPE_KEY, SIZES_KEY
from .sketch import SketchOp
from .tensors import TensorRaiser
from .values import InMemory, repeated


@dataclass(frozen=True)
class RaiseToAscir(AscendPass):
    """Turn each function that nothing calls into a hint graph, with its callees inlined."""

    name = "ascend-raise-to-ascir"
    CONTRACT = Contract.REASSOCIATES

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {n: f for n, f in functions_in(op).items() if isinstance(f, func.FuncOp)}
        called = {callee_name(user) for name, f in functions.items() for user in f.walk()}
        roots = [each for name, each in functions.items() if name not in called]
        if functions and not roots:
            raise AscendError("the functions call each other, so none can become a graph")
        for function, graph in [(each, _raised(each, dict(functions))) for each in roots]:
            op.body.block.insert_op_before(graph, function)
        for function in functions.values():
            op.body.block.erase_op(function)


def _raised(function: func.FuncOp, functions: dict[str, Operation]) -> GraphOp:
    name = function.sym_name.data
    raiser = TensorRaiser(name, functions, architecture_of(function))
    with blaming(function):
        block, inputs = body_of(function), []
        recorded = function.attributes.get(SIZES_KEY)
        sizes = iter(recorded if isinstance(recorded, ArrayAttr) else ())
        for argument, label in zip(block.args, input_names(function), strict=True):
            if isinstance(argument.type, IndexType):
                raiser.known[argument] = symbol(next(sizes, StringAttr(label)).data)
                continue
            dtype = _dtype(argument, function.arg_attrs, argument.index)
            raiser.known[argument] = _input(raiser, argument, dtype, label)
            inputs.append(label)
        raiser.run(block)
        outputs = [
            _output(raiser, raiser[value], _dtype(value, function.res_attrs, number))
            for number, value in enumerate(returned(function))
        ]
        axes = raiser.values.finish(outputs)
    graph = GraphOp(name, raiser.values.block, axes)
    graph.location = function.location
    for value, label in zip(returned(graph), output_names(function), strict=True):
        name_value(value, label)
    set_names(graph, inputs, output_names(function))
    return graph


def _dtype(value: SSAValue, notes: Any, number: int) -> DType:
    hidden = notes and notes.data[number].data.get(DTYPE_KEY)
    return as_dtype(hidden.data) if isinstance(hidden, StringAttr) else dtype_in(value)


def _input(
    raiser: TensorRaiser, argument: SSAValue, dtype: DType, name: str
) -> InMemory | SketchOp:
    """A `?` becomes a symbol: `x_1` for dimension 1 of `x`."""
    buffer, value = raiser.values.argument(dtype)
    name_value(value, name)
    if not isinstance(argument.type, TensorType):
        return raiser.element_of(InMemory((), buffer, 0, ()), [])
    extents = enumerate(static_shape(argument))
    shape = tuple(symbol(f"{name}_{dim}") if n is None else n for dim, n in extents)
    return InMemory(shape, buffer, 0, dense_strides(shape))


def _output(raiser: TensorRaiser, x: Any, dtype: DType) -> SketchOp:
    x = repeated(x, ()) if isinstance(x, SketchOp) else x
    return raiser.values.buffer_of(raiser.retyped(x, dtype))
