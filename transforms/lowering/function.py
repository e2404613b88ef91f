"""One graph as a `func.func` that stands on its own, with symbolic sizes as `index` arguments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    i64,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.functions import (
    body_of,
    first_writers,
    function_name,
    input_names,
    output_names,
    returned,
    set_names,
)
from ...dialects.ascend.places import OpError, blaming, name_value
from ...dialects.ascend.sizes import Expr, Shape, Size, apply, product, substitute, symbol
from ...dialects.ascend.types import dtype_in, static_shape
from ...numerics.dtypes import I64, DType
from ...numerics.errors import AscendError
from ...numerics.reductions import identity
from .builder import TensorBuilder, tensor_type
from .indices import INDEX, Indices
from .loops import Code
from .scalars import NotTraceable
from .tracing import as_encoding, is_evident, lowered_type

SIZES_KEY, DTYPE_KEY = "ascend.sizes", "ascend.dtype"


class Helpers:
    """The private functions of a lowered module. Equal ones are kept once."""

    def __init__(self, taken: set[str]) -> None:
        self.functions: list[func.FuncOp] = []
        self._taken = set(taken)
        self._by_stem: dict[str, list[func.FuncOp]] = defaultdict(list)

    def add(self, function: func.FuncOp) -> str:
        stem = name = function.sym_name.data
        for known in (namesakes := self._by_stem[stem]):
            if same_code(known, function):
                return known.sym_name.data
        number = len(namesakes)
        while name in self._taken:
            name, number = f"{stem}.{number}", number + 1
        function.sym_name = StringAttr(name)
        self._taken.add(name)
        namesakes.append(function)
        self.functions.append(function)
        return name


def same_code(a: func.FuncOp, b: func.FuncOp) -> bool:
    """Whether two functions have the same ops in the same order. Constants compare as text."""

    def listing(function: func.FuncOp) -> list[Any]:
        numbers: dict[SSAValue, int] = {}
        lines: list[Any] = [function.function_type]
        for op in function.body.walk():
            for value in (*(op.parent.args if op.parent else ()), *op.results):
                numbers.setdefault(value, len(numbers))
            properties = {name: str(value) for name, value in op.properties.items()}
            operands = [numbers.get(each) for each in op.operands]
            lines.append((op.name, operands, op.result_types, properties))
        return lines

    return listing(a) == listing(b)


class FunctionLowering(TensorBuilder):
    """Calls are inlined. A symbol that `bindings` lacks becomes an argument, after the tensors."""

    def __init__(self, bindings: dict[str, int]) -> None:
        self.block = Block()
        super().__init__(self.block, bindings)
        self.code = Code(self.builder)
        self._indices = Indices(self.builder, self._look_up)
        self._inputs: dict[str, SSAValue] = {}
        self._symbols: list[str] = []

    def lower(self, function: Operation, destinations: bool = False) -> func.FuncOp:
        """With `destinations`, the outputs' earlier contents are arguments, after the inputs."""
        with blaming(function):
            names = input_names(function)
            inputs = list(map(self._input, body_of(function).args, names))
            if destinations:
                earlier = [f"{name}_before" for name in output_names(function)]
                writers = first_writers(cast(ModuleOp, function.parent_op()), function)
                tensors = list(map(self._input, returned(function), earlier))
                self.destinations = {op: x for op, x in zip(writers, tensors, strict=True) if op}
                names += earlier
            outputs = self.invoke(function, inputs)
        self.block.add_op(func.ReturnOp(*outputs))
        for op in reversed(list(self.block.ops)):
            if op.results and not any(result.uses for result in op.results):
                self.block.erase_op(op)
        lowered = func.FuncOp(
            function_name(function),
            (self.block.arg_types, [each.type for each in outputs]),
            Region(self.block),
            arg_attrs=self._hidden_dtypes(self.block.args),
            res_attrs=self._hidden_dtypes(outputs),
        )
        lowered.location = function.location
        set_names(lowered, [*names, *self._symbols], output_names(function))
        if self._symbols:
            lowered.attributes[SIZES_KEY] = ArrayAttr(map(StringAttr, self._symbols))
        return lowered

    def _input(self, value: SSAValue, name: str) -> SSAValue:
        extents = static_shape(value) if isinstance(value.type, TensorType) else (None,)
        shape = tuple(
            apply("dim", symbol(name), axis) if n is None else n for axis, n in enumerate(extents)
        )
        argument = self.block.insert_arg(tensor_type(shape, dtype_in(value)), len(self.block.args))
        name_value(argument, name)
        self._inputs[name] = argument
        return self.declare(argument, shape, dtype_in(value))

    def _hidden_dtypes(self, values: Sequence[SSAValue]) -> ArrayAttr[DictionaryAttr] | None:
        """Says which integers are unsigned, and which hold the codes of a float."""
        dtypes = [I64 if each.type == INDEX else self.dtype(each) for each in values]
        notes = [{} if is_evident(each) else {DTYPE_KEY: StringAttr(each.name)} for each in dtypes]
        return ArrayAttr(map(DictionaryAttr, notes)) if any(notes) else None

    def evaluate(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        try:
            results = super().evaluate(op, operands)
        except NotTraceable as error:
            raise OpError(op, f"has no lowering: it needs {error}") from None
        for old, new in zip(op.results, results, strict=True):
            if isinstance(new, OpResult) and not new.name_hint:
                new.name_hint = old.name_hint
        return results

    def size(self, size: Size) -> Size:
        return substitute(size, self.bindings)

    def index(self, size: Size) -> SSAValue:
        return self._indices[size]

    def size_value(self, size: Size) -> SSAValue:
        if isinstance(size, int):
            return super().size_value(size)
        number = self.code.emit(arith.IndexCastOp(self.index(size), i64))
        return self.emit(tensor.FromElementsOp(number, result_type=tensor_type((), I64)), (), I64)

    def _look_up(self, size: Expr) -> SSAValue:
        if size.op == "symbol":
            self._symbols = sorted([*self._symbols, size.name])
            position = (
                len(self.block.args) - len(self._symbols) + 1 + self._symbols.index(size.name)
            )
            name_value(argument := self.block.insert_arg(INDEX, position), size.name)
            return argument
        subject: Any = size.args[0]
        if (x := self._inputs.get(subject.name)) is None:
            raise AscendError(f"has no lowering for {size}: '{subject.name}' is not an input")
        shape, at = self.shape(x), [self.index(each) for each in size.args[1:]]
        if size.op == "dim":
            if size.args[1] not in range(len(shape)):
                raise AscendError(f"has no lowering for {size}: the input has rank {len(shape)}")
            return self.code.emit(tensor.DimOp(x, at[0]))
        if len(at) != len(shape) or not self.dtype(x).is_integer:
            raise AscendError(f"{size} needs '{subject.name}' to hold integers in rank {len(at)}")
        element = as_encoding(self.code.scalars, self.code.extract(x, at), self.dtype(x))
        return self.code.emit(arith.IndexCastOp(element.astype("i8").value, INDEX))

    def reshape(self, x: SSAValue, shape: Shape) -> SSAValue:
        counts = product(self.shape(x)), product(shape)
        if not (all(isinstance(n, int) for n in counts) or provably_equal(*counts)):
            raise AscendError(
                f"has no lowering: {format_list(self.shape(x))} may not have as many elements as "
                f"{format_list(shape)}; give the symbols with bind="
            )
        return super().reshape(x, shape)

    def filled(self, value: int | float, shape: Shape, dtype: DType) -> SSAValue:
        return self.broadcast(self.constant(value, dtype), shape)

    def reduced(self, x: SSAValue, combiner: str, axes: Sequence[int]) -> SSAValue:
        """A `linalg.reduce`, which drops `axes` and leaves the order open."""
        dtype = self.dtype(x)
        shape = tuple(n for dim, n in enumerate(self.shape(x)) if dim not in axes)
        start = self.filled(identity(combiner, dtype.storage), shape, dtype)
        block = Block(arg_types=[lowered_type(dtype)] * 2)
        combined = Code.at_end(block).combine(combiner, dtype.storage, *block.args)
        block.add_op(linalg.YieldOp(combined))
        dimensions = DenseArrayBase.from_list(i64, axes)
        return self.emit(linalg.ReduceOp(x, start, dimensions, Region(block)), shape, dtype)

    @staticmethod
    def scalar_in(x: SSAValue) -> SSAValue | None:
        """The one element of a constant or a size, which needs no tensor around it."""
        return x.owner.operands[0] if isinstance(x.owner, tensor.FromElementsOp) else None
