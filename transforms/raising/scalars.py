"""Raising the ops on scalars: sizes become expressions, and elements become nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseIntOrFPElementsAttr, IndexType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.functions import body_of, callee_name
from ...dialects.ascend.places import OpError, blaming, source_line
from ...dialects.ascend.sizes import Shape, Size, apply, substitute, symbol, symbols_in, total
from ...dialects.ascend.types import dtype_in
from ...numerics.architectures import Architecture
from ...numerics.dtypes import BOOL, U8
from ...numerics.errors import AscendError
from ...numerics.limits import NESTING
from ..lowering.indices import INDEX_OPS
from .elements import Elements, raised_dtype
from .recognition import Raiser, element_op_in
from .sketch import SketchOp
from .values import InMemory, Loops, Values, within

_SIZE_OPS: dict[Any, Callable[..., Size]] = {
    arith.SubiOp: operator.sub,
    **{op: partial(apply, name) for name, op in INDEX_OPS.items()},
}


def position(dim: int) -> Any:
    """The index of an enclosing loop. No size has such a name."""
    return symbol(f"#{dim}")


def as_strides(address: Size, rank: int) -> tuple[Size, Shape]:
    """The offset and the strides of an address that is linear in the first `rank` positions."""
    origin: dict[str, Size] = {position(dim).name: 0 for dim in range(rank)}
    offset = substitute(address, origin)
    strides = tuple(substitute(address, origin | {name: 1}) - offset for name in origin)
    if not provably_equal(
        address, total([offset, *map(operator.mul, strides, map(symbol, origin))])
    ):
        raise AscendError("has an address that strides cannot express")
    return offset, strides


class ScalarRaiser:
    def __init__(self, name: str, functions: dict[str, Operation], arch: Architecture) -> None:
        self.values = Values(name)
        self.elements = Elements(self.values, arch)
        self.known: dict[SSAValue, Any] = {}
        """A size, a node or a `Value`, as the SSA value is an index, another scalar or a tensor."""
        self.loops: tuple[Loops, Shape] = ((), ())
        """Those of the op whose body is being raised."""
        self._functions = functions
        self._recognised: dict[Operation, Raiser | None] = {}
        self._depth = 0

    def __getitem__(self, value: SSAValue) -> Any:
        if value not in self.known:
            raise AscendError("uses a value that has no AscIR form")
        return self.known[value]

    def mixed(self, static: Any, dynamic: Sequence[SSAValue]) -> Shape:
        rest = iter(dynamic)
        return tuple(self[next(rest)] if n == DYNAMIC_INDEX else n for n in static)

    def run(self, block: Block, skipped: Operation | None = None) -> None:
        """Raise the ops of `block`, but for its terminator."""
        for op in block.ops:
            if op is not block.last_op and op is not skipped:
                outer, self.values.origin = self.values.origin, op
                with blaming(op):
                    self.known.update(zip(op.results, self.raised(op), strict=True))
                self.values.origin = outer

    def raised(self, op: Operation) -> list[Any]:
        operands = [self[each] for each in op.operands]
        if isinstance(op, func.CallOp):
            return self._call(op, operands)
        if len(op.results) != 1:
            raise AscendError("has no AscIR form")
        if isinstance(op.results[0].type, IndexType):
            return [self._size(op, operands)]
        match op:
            case arith.ConstantOp():
                return [self.constant(op)]
            case tensor.ExtractOp():
                return [self._extract(*operands)]
            case arith.IndexCastOp() if not any(n[0] == "#" for n in symbols_in(operands)):
                return [self.elements.size(operands[0], raised_dtype(op.result.type))]
        if not all(isinstance(each, SketchOp) for each in operands):
            raise AscendError("has no AscIR form")
        return [self.elements.raised(op, operands)]

    def constant(self, op: arith.ConstantOp) -> SketchOp:
        value: Any = op.value
        if isinstance(value, DenseIntOrFPElementsAttr):
            numbers = value.get_values()
            if len(set(map(repr, numbers))) != 1:
                raise AscendError("has elements that differ; pass it as an argument")
            number: Any = numbers[0]
        elif hasattr(value, "value"):
            number = value.value.data
        else:
            raise AscendError("has its elements in a resource; pass it as an argument")
        number = int(bool(number)) if dtype_in(op.result) is BOOL else number
        return self.elements.constant(number, raised_dtype(op.result.type))

    def _size(self, op: Any, operands: Sequence[Any]) -> Size:
        match op:
            case arith.ConstantOp():
                return op.properties["value"].value.data  # pyright: ignore[reportAttributeAccessIssue]
            case linalg.IndexOp():
                return position(op.dim.value.data)
            case tensor.DimOp() if operands[1] in range(len(operands[0].shape)):
                return operands[0].shape[operands[1]]
        if type(op) not in _SIZE_OPS:
            raise AscendError("gives an index that is no size")
        return _SIZE_OPS[type(op)](*operands)

    def _extract(self, x: Any, *at: Size) -> SketchOp:
        view, (loops, shape) = self.values.in_memory(x), self.loops
        offset, strides = as_strides(view.offset + within(view.strides, at, at)[0], len(shape))
        return self.element_of(InMemory(shape, view.node, offset, strides), loops)

    def element_of(self, x: Any, loops: Loops) -> SketchOp:
        node = self.values.on_loops(x, loops)
        return self.elements.cast(node, U8) if node.dtype is BOOL else node

    def callee(self, op: func.CallOp) -> func.FuncOp:
        if not isinstance(found := self._functions.get(callee_name(op) or ""), func.FuncOp):
            raise AscendError(f"calls @{callee_name(op)}, which has no body here")
        return found

    def _call(self, op: func.CallOp, operands: Sequence[Any]) -> list[Any]:
        function = self.callee(op)
        if function not in self._recognised:
            self._recognised[function] = element_op_in(function, self.elements)
        if make := self._recognised[function]:
            return [make(*operands)]
        NESTING.check(self._depth, "the chain of calls")
        block = body_of(function)
        self.known.update(zip(block.args, operands, strict=True))
        self._depth += 1
        try:
            self.run(block)
        except OpError as error:
            if error.op and source_line(error.op):
                raise
            raise AscendError(f"calls @{callee_name(op)}, in which {error.cause}") from None
        self._depth -= 1
        return self.yielded(block)

    def yielded(self, block: Block) -> list[Any]:
        return [self[each] for each in block.last_op.operands] if block.last_op else []
