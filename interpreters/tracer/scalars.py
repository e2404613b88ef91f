"""Tracer values: numpy's operators and ufuncs, recorded as `arith` and `math` ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects import arith, builtin, math
from xdsl.dialects.builtin import FloatAttr, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

NumpyType = np.dtype[Any]
_BOOL = np.dtype(np.bool_)
_FLOAT_TYPES = {2: builtin.f16, 4: builtin.f32, 8: builtin.f64}

# By ufunc: the op for floats, for signed integers, and for unsigned integers and bools.
_OPS: dict[np.ufunc, tuple[Any, Any, Any]] = {
    np.add: (arith.AddfOp, arith.AddiOp, arith.AddiOp),
    np.subtract: (arith.SubfOp, arith.SubiOp, arith.SubiOp),
    np.multiply: (arith.MulfOp, arith.MuliOp, arith.MuliOp),
    np.true_divide: (arith.DivfOp, None, None),
    np.bitwise_and: (None, arith.AndIOp, arith.AndIOp),
    np.bitwise_or: (None, arith.OrIOp, arith.OrIOp),
    np.bitwise_xor: (None, arith.XOrIOp, arith.XOrIOp),
    np.left_shift: (None, arith.ShLIOp, arith.ShLIOp),
    np.right_shift: (None, arith.ShRSIOp, arith.ShRUIOp),
    np.minimum: (None, arith.MinSIOp, arith.MinUIOp),
    np.maximum: (None, arith.MaxSIOp, arith.MaxUIOp),
    np.negative: (arith.NegfOp, None, None),
    np.absolute: (math.AbsFOp, math.AbsIOp, None),
    np.sqrt: (math.SqrtOp, None, None),
    np.floor: (math.FloorOp, None, None),
    np.ceil: (math.CeilOp, None, None),
    np.trunc: (math.TruncOp, None, None),
    np.rint: (math.RoundEvenOp, None, None),
    np.copysign: (math.CopySignOp, None, None),
}
_PREDICATES: dict[np.ufunc, tuple[str, str, str]] = {
    np.equal: ("oeq", "eq", "eq"),
    np.not_equal: ("une", "ne", "ne"),
    np.less: ("olt", "slt", "ult"),
    np.less_equal: ("ole", "sle", "ule"),
    np.greater: ("ogt", "sgt", "ugt"),
    np.greater_equal: ("oge", "sge", "uge"),
}
EXACT_OPS: dict[str, Callable[..., Operation]] = {
    "ieee_maximum": arith.MaximumfOp,
    "ieee_minimum": arith.MinimumfOp,
}
"""The `recognised` functions that are one op, with the same bits."""

MATH_OPS: dict[str, Callable[..., Operation]] = EXACT_OPS | {
    op.name.removeprefix("math."): op for op in math.Math.operations
}
"""`EXACT_OPS`, and the ops of `math` by name, whose accuracy is that of the toolchain."""


class NotTraceable(Exception):
    """The function does something that has no `arith` form."""


def scalar_type(dtype: NumpyType) -> Attribute:
    """Return MLIR's scalar type for a numpy dtype. Integers are signless."""
    if dtype.kind == "f":
        return _FLOAT_TYPES[dtype.itemsize]
    if dtype.kind not in "biu":
        raise NotTraceable(f"values of type {dtype}")
    return IntegerType(1 if dtype.kind == "b" else 8 * dtype.itemsize)


def _column(dtype: NumpyType) -> int:
    """Return which entry of a row of `_OPS` or `_PREDICATES` applies to `dtype`."""
    return {"f": 0, "i": 1}.get(dtype.kind, 2)


class Scalars:
    """Emits scalar ops with `builder`. A `recognised` function in `whole_ops` becomes that op."""

    def __init__(
        self, builder: Builder, whole_ops: Mapping[str, Callable[..., Operation]] = EXACT_OPS
    ) -> None:
        self.builder, self.whole_ops = builder, whole_ops
        self._constants: dict[tuple[NumpyType, bytes], Scalar] = {}

    def emit(self, op: Operation, dtype: NumpyType) -> Scalar:
        """Insert `op`, and return its result as a tracer value of `dtype`."""
        return Scalar(self, self.builder.insert(op).results[0], dtype)

    def convert(self, value: Any, dtype: NumpyType) -> Scalar:
        """A tracer value or a number, as a tracer value of `dtype`."""
        if isinstance(value, Scalar):
            return value.astype(dtype)
        number = np.asarray(value).astype(dtype).reshape(())
        key = (dtype, number.tobytes())
        if key not in self._constants:
            type_: Any = scalar_type(dtype)
            attribute = (
                FloatAttr(float(number), type_)
                if dtype.kind == "f"
                else IntegerAttr(int(number), type_, truncate_bits=True)
            )
            self._constants[key] = self.emit(arith.ConstantOp(attribute), dtype)
        return self._constants[key]

    def ufunc(self, ufunc: np.ufunc, inputs: Sequence[Any]) -> Scalar:
        """Emit the ops for a numpy ufunc, with numpy's type promotion, and return the result."""
        if ufunc in _PREDICATES and (known := self._settled_comparison(ufunc, inputs)) is not None:
            return known
        # numpy says which types its own loop would have, with Python's numbers weak.
        given = [type(x) if type(x) in (int, float) else np.result_type(_sample(x)) for x in inputs]
        *sources, result = ufunc.resolve_dtypes((*given, None))
        if len(set(sources)) > 1 or np.dtype(np.float16) in sources:
            raise NotTraceable(f"np.{ufunc.__name__} on {sources}")
        operands = [self.convert(x, sources[0]) for x in inputs]
        values, column = [x.value for x in operands], _column(sources[0])
        if ufunc in _PREDICATES:
            compare = arith.CmpfOp if column == 0 else arith.CmpiOp
            return self.emit(compare(values[0], values[1], _PREDICATES[ufunc][column]), _BOOL)
        if result == _BOOL and ufunc is np.add:
            ufunc = np.bitwise_or
        if ufunc in _OPS and (op := _OPS[ufunc][column]):
            return self.emit(op(*values), result)
        return self._derived(ufunc, *operands)

    def _settled_comparison(self, ufunc: np.ufunc, inputs: Sequence[Any]) -> Scalar | None:
        """numpy compares a Python integer by its value, even one outside the array's range."""
        for array, number in (inputs, inputs[::-1]):
            if type(number) is int and array.dtype.kind in "iu":
                limits = np.iinfo(array.dtype)
                if not limits.min <= number <= limits.max:
                    return self.convert(ufunc(*map(_sample, inputs)), _BOOL)
        return None

    def _derived(self, ufunc: np.ufunc, x: Scalar, y: Any = None) -> Scalar:
        is_float = x.dtype.kind == "f"
        match ufunc.__name__:
            case "isnan":
                return x != x
            case "isinf" if is_float:
                return abs(x) == np.inf
            case "isfinite" if is_float:
                return abs(x) < np.inf
            case "signbit":
                return x.view(f"i{x.dtype.itemsize}") < 0
            case "invert":
                return x ^ self.convert(-1, x.dtype)
            case "negative":
                return self.convert(0, x.dtype) - x
            case "absolute" | "floor" | "ceil" | "trunc" | "positive":
                return x
            case "floor_divide" if not is_float:
                return self._divide(x, y)[0]
            case "remainder" if not is_float:
                return self._divide(x, y)[1]
        raise NotTraceable(f"np.{ufunc.__name__} on {x.dtype}")

    def _divide(self, x: Scalar, y: Scalar) -> tuple[Any, Any]:
        """Floored quotient and remainder. As in numpy, dividing by zero gives 0 and never traps."""
        by_zero, negates = y == 0, y == -1
        divisor: Any = self.where(by_zero | negates, 1, y)
        op = arith.DivSIOp if x.dtype.kind == "i" else arith.DivUIOp
        quotient = self.emit(op(x.value, divisor.value), x.dtype)
        rest = x - quotient * divisor
        if x.dtype.kind == "i":
            overshot = (rest != 0) & ((rest ^ divisor) < 0)
            quotient = self.where(negates, -x, quotient - overshot.astype(x.dtype))
            rest = self.where(overshot, rest + divisor, rest)
        return self.where(by_zero, 0, quotient), rest

    def where(self, condition: Any, if_true: Any, if_false: Any) -> Scalar:
        """Emit `np.where` on one element, and return the result."""
        dtype = np.result_type(_sample(if_true), _sample(if_false))
        operands = (
            self.convert(condition, _BOOL),
            *(self.convert(x, dtype) for x in (if_true, if_false)),
        )
        return self.emit(arith.SelectOp(*(operand.value for operand in operands)), dtype)


def _sample(value: Any) -> Any:
    """Something that promotes as `value` does."""
    return value.dtype.type(0) if isinstance(value, Scalar) else value


class Scalar(np.lib.mixins.NDArrayOperatorsMixin):
    """One element of an array, while its function is traced."""

    def __init__(self, scalars: Scalars, value: SSAValue, dtype: NumpyType) -> None:
        self.scalars, self.value, self.dtype = scalars, value, dtype

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.nout != 1:
            raise NotTraceable(f"this form of np.{ufunc.__name__}")
        return self.scalars.ufunc(ufunc, inputs)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any],
        options: Mapping[str, Any],
    ) -> Any:
        if function is np.where:
            return self.scalars.where(*args)
        fills = {np.zeros_like: (0,), np.ones_like: (1,), np.full_like: args[1:2]}
        if function not in fills:
            raise NotTraceable(f"np.{function.__name__}")
        given = [*args[2 if function is np.full_like else 1 :], options.get("dtype", self.dtype)]
        return self.scalars.convert(fills[function][0], np.dtype(given[0]))

    def __array__(self, *args: Any, **options: Any) -> np.ndarray:
        raise NotTraceable("a conversion to an array")

    def __bool__(self) -> bool:
        raise NotTraceable("a branch on a value")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise NotTraceable(f"ndarray.{name}")

    def trace_call(self, function: Callable[..., Any], values: Sequence[Any]) -> Any:
        """Trace a call of a `recognised` function: as one op if there is one, else by its body."""
        if (op := self.scalars.whole_ops.get(function.__name__)) is None:
            return function(*values)
        dtype = np.result_type(*map(_sample, values))
        operands = [self.scalars.convert(x, dtype).value for x in values]
        result = self.scalars.emit(op(*operands), dtype)
        if result.value.type == builtin.bf16:  # Element functions hold a bf16 as its encoding.
            encoding = arith.BitcastOp(result.value, builtin.i16)
            return self.scalars.emit(encoding, np.dtype(np.uint16))
        return result

    def view(self, dtype: Any) -> Scalar:
        """Emit `ndarray.view`: the same bits as another dtype of the same width."""
        dtype = np.dtype(dtype)
        if dtype.itemsize != self.dtype.itemsize:
            raise NotTraceable("a view of another width")
        if _BOOL in (dtype, self.dtype):
            return self.astype(dtype)
        if (type_ := scalar_type(dtype)) == self.value.type:
            return Scalar(self.scalars, self.value, dtype)
        return self.scalars.emit(arith.BitcastOp(self.value, type_), dtype)

    def astype(self, dtype: Any, copy: bool = True) -> Scalar:
        """Emit `ndarray.astype`: the value converted to `dtype`."""
        source, target = self.dtype, np.dtype(dtype)
        if target == source:
            return self
        if source == np.float16 and target != np.float32:
            return self.astype(np.float32).astype(target)
        if target == np.float16 and source != np.float32:
            raise NotTraceable(f"a cast from {source} to float16")
        if target == _BOOL:
            return self != 0
        type_: Any = scalar_type(target)
        if type_ == self.value.type:
            return Scalar(self.scalars, self.value, target)
        widens = target.itemsize > source.itemsize or source == _BOOL
        op: Any
        match source.kind, target.kind:
            case "f", "f":
                op = arith.ExtFOp if widens else arith.TruncFOp
            case "f", kind:
                op = arith.FPToSIOp if kind == "i" else arith.FPToUIOp
            case kind, "f":
                op = arith.SIToFPOp if kind == "i" else arith.UIToFPOp
            case kind, _:
                op = (arith.ExtSIOp if kind == "i" else arith.ExtUIOp) if widens else arith.TruncIOp
        return self.scalars.emit(op(self.value, type_), target)
