"""One graph as a `func.func` that stands on its own, with symbolic sizes as `index` arguments."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

from xdsl.dialects import arith, cf, func, scf, tensor
from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    ModuleOp,
    StringAttr,
    TensorType,
    i1,
    i64,
)
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import Rewriter

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.functions import (
    body_of,
    function_name,
    input_names,
    output_names,
    returned,
    set_names,
)
from ...dialects.ascend.intervals import INT64, Interval
from ...dialects.ascend.locations import OpError, errors_at, name_value
from ...dialects.ascend.signatures import DTYPE_KEY, SIZES_KEY
from ...dialects.ascend.sizes import (
    Expr,
    Shape,
    Size,
    apply,
    product,
    symbol,
    variables_in,
)
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.ascend.writes import first_writers
from ...dialects.symbols import Symbols
from ...interpreters.aliasing import is_scalar
from ...interpreters.backend import Value
from ...interpreters.evaluator import Evaluator, Observer
from ...interpreters.tracer.elements import as_encoding, is_evident, lowered_type
from ...interpreters.tracer.scalars import NotTraceable
from ...numerics.dtypes import I64, DType
from ...numerics.errors import AscendError
from ...numerics.reductions import identity
from .builder import tensor_type
from .indices import INDEX
from .regions import RegionBuilder
from .scalar_code import Code


class Helpers:
    """The private functions of a lowered module. Equal ones are kept once."""

    def __init__(self, taken: set[str]) -> None:
        self.functions: list[func.FuncOp] = []
        self._taken = set(taken)
        self._by_stem: dict[str, list[func.FuncOp]] = defaultdict(list)

    def add(self, function: func.FuncOp) -> str:
        """Add `function` under a free name, unless it has an equal, and return the name to call."""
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
    """Return whether two functions have the same ops in the same order.

    Constants compare as text.
    """

    def listing(function: func.FuncOp) -> list[Any]:
        numbers: dict[SSAValue, int] = {}
        lines: list[Any] = [function.function_type]
        for op in function.body.walk():
            for value in (*(op.parent.args if op.parent else ()), *op.results):
                numbers.setdefault(value, len(numbers))
            properties = {name: str(value) for name, value in op.properties.items()}
            operands = [numbers.get(operand) for operand in op.operands]
            lines.append((op.name, operands, op.result_types, properties))
        return lines

    return listing(a) == listing(b)


class _NameKeeper(Observer):
    """Gives each new value the name of the one that it stands for."""

    def did_run(self, op: Operation, results: Mapping[SSAValue, Any]) -> None:
        for old, new in results.items():
            if isinstance(new, OpResult) and not new.name_hint:
                new.name_hint = old.name_hint


class FunctionLowering(RegionBuilder):
    """Lowers one function.

    Calls are inlined. A symbol that `bindings` lacks becomes an argument, after the tensors.
    """

    def __init__(self, bindings: dict[str, int]) -> None:
        self.block = Block()
        super().__init__(self.block, bindings, self._leaf)
        self._inputs: dict[str, SSAValue] = {}
        self._symbols: list[str] = []

    def lower(self, function: Operation, destinations: bool = False) -> func.FuncOp:
        """Return the `func.func` that computes `function`.

        With `destinations`, the outputs' earlier contents are arguments, after the inputs.
        """
        with errors_at(function):
            names = input_names(function)
            inputs = list(map(self._input, body_of(function).args, names))
            if destinations:
                earlier = [f"{name}_before" for name in output_names(function)]
                writers = first_writers(cast(ModuleOp, function.parent_op()), function)
                tensors = list(map(self._input, returned(function), earlier))
                self.destinations = {op: tensors[n] for op, n in writers.items()}
                names += earlier
            outputs = self._outputs(function, inputs)
        self.block.add_op(func.ReturnOp(*outputs))
        for op in list(self.block.walk(reverse=True, region_first=True)):
            is_ours = op.parent is self.block or isinstance(op.parent_op(), scf.ForOp | scf.IfOp)
            is_unused = op.results and not any(result.uses for result in op.results)
            if is_ours and is_unused and not any(isinstance(x, cf.AssertOp) for x in op.walk()):
                Rewriter.erase_op(op)
        lowered = func.FuncOp(
            function_name(function),
            (self.block.arg_types, [output.type for output in outputs]),
            Region(self.block),
            arg_attrs=self._hidden_dtypes(self.block.args),
            res_attrs=self._hidden_dtypes(outputs),
        )
        lowered.location = function.location
        set_names(lowered, [*names, *self._symbols], output_names(function))
        if self._symbols:
            lowered.attributes[SIZES_KEY] = ArrayAttr(map(StringAttr, self._symbols))
        return lowered

    def _outputs(self, function: Operation, inputs: Sequence[Value]) -> list[SSAValue]:
        try:
            results = Evaluator(self, [_NameKeeper()]).call(function, inputs)
        except NotTraceable as error:
            raise OpError(self.op or function, f"has no lowering: it needs {error}") from None
        return [
            self._converted(self.index(x), value.type) if is_scalar(value) else x
            for value, x in zip(returned(function), results, strict=True)
        ]

    def _converted(self, x: SSAValue, type_: Attribute) -> SSAValue:
        return x if x.type == type_ else self.code.emit(arith.IndexCastOp(x, type_))

    def _as_size(self, x: SSAValue, within: Interval) -> Size:
        self.indices.define(variable := self.variable(within), self._converted(x, INDEX))
        return variable

    def _input(self, value: SSAValue, name: str) -> Value:
        if is_scalar(value):
            name_value(argument := self.block.insert_arg(value.type, len(self.block.args)), name)
            size = self._as_size(argument, INT64)
            return apply("bitand", size, 1) if value.type == i1 else size
        extents = static_shape(value) if isinstance(value.type, TensorType) else (None,)
        shape = tuple(
            apply("dim", symbol(name), axis) if n is None else n for axis, n in enumerate(extents)
        )
        argument = self.block.insert_arg(tensor_type(shape, dtype_in(value)), len(self.block.args))
        name_value(argument, name)
        self._inputs[name] = argument
        return self.declare(argument, shape, dtype_in(value))

    def _hidden_dtypes(self, values: Sequence[SSAValue]) -> ArrayAttr[DictionaryAttr] | None:
        """Return attributes that say which integers are unsigned or hold a float's codes."""
        dtypes = [I64 if is_scalar(value) else self.dtype(value) for value in values]
        notes = [
            {} if is_evident(dtype) else {DTYPE_KEY: StringAttr(dtype.name)} for dtype in dtypes
        ]
        return ArrayAttr(map(DictionaryAttr, notes)) if any(notes) else None

    def _unbound(self, symbol: Expr) -> Size:
        return symbol

    def _look_up(self, size: Expr, position: Shape) -> Size:
        return apply(size.op, size.args[0], *position)

    def static_size(self, size: Size) -> int:
        if not isinstance(known := self.size(size), int):
            raise AscendError(
                f"is scheduled, so it needs a value for the size {size}; "
                "bind it, or drop the schedule with ascir-unschedule"
            )
        return known

    def _element(self, x: SSAValue, position: Shape) -> Size:
        return self._as_size(self._extracted(x, position), self.dtype(x).integer_range)

    def _extracted(self, x: SSAValue, position: Shape) -> SSAValue:
        element = self.code.extract(x, [self.index(size) for size in position])
        return as_encoding(self.code.scalars, element, self.dtype(x)).astype("i8").value

    def size_value(self, size: Size) -> SSAValue:
        if isinstance(size, int):
            return super().size_value(size)
        number = self.code.emit(arith.IndexCastOp(self.index(size), i64))
        return self.emit(tensor.FromElementsOp(number, result_type=tensor_type((), I64)), (), I64)

    def _leaf(self, size: Expr) -> SSAValue:
        """Return the `index` value of a symbol, or of a `dim` or an `element` of an input."""
        if size.op == "symbol":
            if size.name in self._symbols:  # A region has asked for it before.
                return self.block.args[self._symbols.index(size.name) - len(self._symbols)]
            # The symbols are the last arguments, in the order of their names.
            first = len(self.block.args) - len(self._symbols)
            self._symbols = sorted([*self._symbols, size.name])
            position = first + self._symbols.index(size.name)
            name_value(argument := self.block.insert_arg(INDEX, position), size.name)
            return argument
        subject: Any = size.args[0]
        if (x := self._inputs.get(subject.name)) is None:
            raise AscendError(f"has no lowering for {size}: '{subject.name}' is not an input")
        shape, at = self.shape(x), size.args[1:]
        if size.op == "dim":
            if size.args[1] not in range(len(shape)):
                raise AscendError(f"has no lowering for {size}: the input has rank {len(shape)}")
            return self.code.emit(tensor.DimOp(x, self.index(at[0])))
        if len(at) != len(shape) or not self.dtype(x).is_integer:
            raise AscendError(f"{size} needs '{subject.name}' to hold integers in rank {len(at)}")
        return self._converted(self._extracted(x, at), INDEX)

    def reshape(self, x: SSAValue, shape: Shape) -> SSAValue:
        counts = product(self.shape(x)), product(shape)
        can_be_bound = Symbols.in_sizes(counts).plain and not variables_in(counts)
        if can_be_bound and not provably_equal(*counts):
            raise AscendError(
                f"has no lowering: {format_list(self.shape(x))} may not have as many elements as "
                f"{format_list(shape)}; give the symbols with bind="
            )
        return super().reshape(x, shape)

    def filled(self, value: int | float, shape: Shape, dtype: DType) -> SSAValue:
        """Return a tensor of `shape` in which every element is `value`."""
        return self.broadcast(self.constant(value, dtype), shape)

    def reduced(self, x: SSAValue, combiner: str, axes: Sequence[int]) -> SSAValue:
        """Emit a `linalg.reduce`, which drops `axes` and leaves the order open, and return it."""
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
        """Return the one element of a constant or a size, which needs no tensor around it."""
        return x.owner.operands[0] if isinstance(x.owner, tensor.FromElementsOp) else None
