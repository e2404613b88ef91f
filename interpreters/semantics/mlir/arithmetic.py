"""What `arith` and `math` compute, on tensors and on scalars alike.

Each op is one or a few of the element functions that Ascend's ops have. Where MLIR leaves a
result open, as for a float that no integer can hold, theirs stands.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from xdsl.dialects import arith, builtin
from xdsl.ir import Operation

from ....dialects.ascend.sizes import Size
from ....dialects.mlir import arith as more_arith
from ....numerics import maths
from ....numerics.dtypes import BOOL, F64, I8, DType
from ....numerics.errors import CannotRun
from ....numerics.modes import Mode
from ...aliasing import is_scalar
from ...backend import Backend, Tensor, Value
from ...evaluator import Evaluator
from ...registry import NO_SEMANTICS, control, semantics
from ..composites import bitcast
from ..element_maps import keywords
from .integers import ON_SIZES, wrapped
from .values import as_tensor, dense_tensor, dtype_of, unsigned


def _functions(pairs: str) -> dict[str, Callable[..., Any]]:
    """Map ops to element functions, from words such as `addf=add`, or `exp` if both are alike."""
    names = ((word.partition("=")[0], word.rpartition("=")[2]) for word in pairs.split())
    return {op: getattr(maths, function) for op, function in names}


_FUNCTIONS = _functions(
    "addf=add subf=subtract mulf=multiply divf=divide remf=fmod negf=negative absf=absolute "
    "maximumf=maximum minimumf=minimum powf=power roundeven=rint floor ceil trunc fma sqrt rsqrt "
    "exp exp2 log log2 log10 log1p erf erfc sin cos tan asin acos atan atan2 sinh cosh tanh "
    "asinh acosh atanh isnan isinf isfinite copysign "
    "addi=add subi=subtract muli=multiply absi=absolute ipowi=power andi=bitwise_and "
    "ori=bitwise_or xori=bitwise_xor shli=left_shift shrsi=right_shift shrui=right_shift "
    "maxsi=maximum maxui=maximum minsi=minimum minui=minimum divsi=trunc_divide "
    "divui=trunc_divide floordivsi=floor_divide remsi=fmod remui=fmod "
    "ctpop=count_ones ctlz=count_leading_zeros cttz=count_trailing_zeros"
)
SIZE_FUNCTIONS = {
    "+": maths.add,
    "*": maths.multiply,
    "min": maths.minimum,
    "max": maths.maximum,
    "floordiv": maths.floor_divide,
    "mod": maths.remainder,
    "truncdiv": maths.trunc_divide,
    "rem": maths.fmod,
    "bitand": maths.bitwise_and,
}
"""The element function for each operator of sizes, where an operand is a tensor."""
_ON_TRUTHS = _functions("andi=logical_and ori=logical_or xori=logical_xor")
_RELATIONS = _functions("eq=equal ne=not_equal lt=less le=less_equal gt=greater ge=greater_equal")
_NEGATIONS = {"ult": "oge", "ule": "ogt", "ugt": "ole", "uge": "olt", "ueq": "one", "ord": "uno"}
_MODES = (Mode.RINT, Mode.FLOOR, Mode.CEIL, Mode.TRUNC, Mode.ROUND)
"""The rounding modes, indexed by the property `roundingmode` of `arith.truncf`."""
_SIGNED_CASTS = ("extsi", "sitofp", "index_cast")
_UNSIGNED_CASTS = ("extui", "uitofp", "index_castui")


def mapped(b: Backend, function: Callable[..., Any], to: DType, *operands: Tensor) -> Tensor:
    """Apply an element function, and pass it the result's dtype if it takes one."""
    options = {"dtype": to} if "dtype" in keywords(function) else {}
    return b.map(function, operands, to, **options)


def chosen(b: Backend, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Return `x` where `condition` is true, and `y` elsewhere."""
    return b.map(maths.select, [condition, x, y], b.dtype(x))


def compared(b: Backend, relation: str, x: Tensor, y: Tensor) -> Tensor:
    """Return the bools of an elementwise comparison: `eq`, `ne`, `lt`, `le`, `gt` or `ge`."""
    return b.map(_RELATIONS[relation], [x, y], BOOL)


def _signed(b: Backend, x: Tensor) -> Tensor:
    """Return `x` as signed integers, in which a true `i1` is -1."""
    return b.map(maths.negative, [b.cast(x, I8)], I8) if b.dtype(x) is BOOL else x


def _unsigned(b: Backend, x: Tensor) -> Tensor:
    return b.cast(x, unsigned(I8 if b.dtype(x) is BOOL else b.dtype(x)))


def _truncated(b: Backend, x: Tensor, to: DType) -> Tensor:
    if to is BOOL:
        x = b.map(maths.bitwise_and, [x, b.constant(1, b.dtype(x))], b.dtype(x))
    return b.cast(x, to)


def _compare_floats(b: Backend, predicate: str, x: Tensor, y: Tensor) -> Tensor:
    if predicate in ("true", "false"):
        return b.broadcast(b.constant(predicate == "true", BOOL), b.shape(x))
    if predicate in _NEGATIONS:
        return b.map(maths.logical_not, [_compare_floats(b, _NEGATIONS[predicate], x, y)], BOOL)
    if predicate == "one":
        sides = [compared(b, "lt", x, y), compared(b, "gt", x, y)]
    elif predicate == "uno":
        sides = [compared(b, "ne", x, x), compared(b, "ne", y, y)]
    else:
        return compared(b, predicate[1:], x, y)
    return b.map(maths.logical_or, sides, BOOL)


def _compare_integers(b: Backend, predicate: str, x: Tensor, y: Tensor) -> Tensor:
    if predicate not in ("eq", "ne"):
        x, y = ((_unsigned if predicate[0] == "u" else _signed)(b, side) for side in (x, y))
    return compared(b, predicate[-2:], x, y)


def _ignoring_nan(function: Callable[..., Any], b: Backend, to: DType, x: Any, y: Any) -> Tensor:
    extreme = chosen(b, compared(b, "ne", x, x), y, b.map(function, [x, y], to))
    return chosen(b, compared(b, "ne", y, y), x, extreme)


def _round(b: Backend, to: DType, x: Tensor) -> Tensor:
    """Round ties away from zero. Twice the fraction is exact, and is 1 or more from a half on."""
    whole = b.map(maths.trunc, [x], to)
    fraction = b.map(maths.subtract, [x, whole], to)
    carry = b.map(maths.trunc, [b.map(maths.add, [fraction, fraction], to)], to)
    return chosen(b, compared(b, "eq", x, whole), x, b.map(maths.add, [whole, carry], to))


def _cube_root(b: Backend, to: DType, x: Tensor) -> Tensor:
    magnitude = b.cast(b.map(maths.absolute, [x], to), F64)
    root = b.map(maths.power, [magnitude, b.constant(1 / 3, F64)], F64)
    return b.map(maths.copysign, [b.cast(root, to), x], to)


def _expm1(b: Backend, to: DType, x: Tensor) -> Tensor:
    """`tanh(x / 2) * (exp(x) + 1)` keeps the digits of a small result, with ops that AscIR has."""
    x, wide = b.widen(x), to.computed_in
    half = b.map(maths.tanh, [b.map(maths.multiply, [x, b.constant(0.5, wide)], wide)], wide)
    total = b.map(maths.add, [b.map(maths.exp, [x], wide), b.constant(1, wide)], wide)
    return b.map(maths.multiply, [half, total], to)


def _whole_power(b: Backend, to: DType, x: Tensor, exponent: Tensor) -> Tensor:
    return b.map(maths.power, [x, b.cast(exponent, to.computed_in)], to)


def _ceiling_quotient(b: Backend, to: DType, x: Tensor, y: Tensor) -> Tensor:
    is_inexact = compared(b, "ne", b.map(maths.remainder, [x, y], to), b.constant(0, to))
    return b.map(maths.add, [b.map(maths.floor_divide, [x, y], to), b.cast(is_inexact, to)], to)


_COMPOSITES: dict[str, Callable[..., Tensor]] = {
    "maxnumf": partial(_ignoring_nan, maths.maximum),
    "minnumf": partial(_ignoring_nan, maths.minimum),
    "round": _round,
    "cbrt": _cube_root,
    "expm1": _expm1,
    "fpowi": _whole_power,
    "ceildivsi": _ceiling_quotient,
    "ceildivui": _ceiling_quotient,
}


def _computed(name: str, b: Backend, to: DType, operands: list[Tensor]) -> Tensor:
    """Return the result of the op `name`, which is not a cast, a comparison or a select."""
    if to is BOOL and name in _ON_TRUTHS:
        return b.map(_ON_TRUTHS[name], operands, BOOL)
    is_unsigned, result = name.endswith("ui"), to
    if is_unsigned or (to is BOOL and not name.startswith("is")):
        operands = [(_unsigned if is_unsigned else _signed)(b, operand) for operand in operands]
        to = b.dtype(operands[0])
    if name in _COMPOSITES:
        y = _COMPOSITES[name](b, to, *operands)
    elif name in _FUNCTIONS:
        y = mapped(b, _FUNCTIONS[name], to, *operands)
    else:
        raise CannotRun(NO_SEMANTICS)
    return y if to is result else _truncated(b, y, result)


def _on_tensors(op: Any, b: Backend, operands: list[Tensor]) -> Tensor:
    name, to, x = op.name.partition(".")[2], dtype_of(op.results[0]), operands[0]
    match name:
        case "select":
            return chosen(b, *operands)
        case "cmpf":
            predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
            return _compare_floats(b, predicate, *operands)
        case "cmpi":
            predicate = arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
            return _compare_integers(b, predicate, *operands)
        case "extf" | "truncf":
            rounding = op.properties.get("roundingmode")
            return b.cast(x, to, _MODES[rounding.value.data] if rounding is not None else Mode.NONE)
        case "fptosi" | "fptoui":
            # PyTorch's route to uint8 is `fptosi` to i8, so what does not fit has to wrap.
            whole = I8 if to is BOOL else to
            whole = unsigned(whole) if name == "fptoui" else whole
            return _truncated(b, b.cast(x, whole, Mode.TRUNC), to)
        case "bitcast":
            return bitcast(b, x, to)
        case "trunci":
            return _truncated(b, x, to)
    if name in _SIGNED_CASTS:
        return _truncated(b, _signed(b, x), to)
    if name in _UNSIGNED_CASTS:
        return _truncated(b, _unsigned(b, x), to)
    return _computed(name, b, to, operands)


def _arithmetic(op: Operation, b: Backend, *operands: Value) -> Value:
    on_sizes = ON_SIZES.get(type(op))
    if on_sizes and all(isinstance(operand, Size) for operand in operands):
        return on_sizes(op, b, *operands)
    if len(op.results) != 1:
        raise CannotRun(NO_SEMANTICS)
    # xDSL's `canonicalize` may pick one of two tensors with a select, whose valid shapes differ.
    picks_whole = Size if isinstance(op.results[0].type, builtin.TensorType) else int
    if isinstance(op, arith.SelectOp) and isinstance(operands[0], picks_whole):
        return b.branch(operands[0], lambda: [operands[1]], lambda: [operands[2]])[0]
    pairs = zip(operands, op.operands, strict=True)
    return _on_tensors(op, b, [as_tensor(b, x, dtype_of(value)) for x, value in pairs])


def _giving_a_size(op: Operation, evaluator: Evaluator, *operands: Value) -> tuple[Value, ...]:
    """Outside the body of a `linalg` op, an integer that comes from a float is a size again."""
    b = evaluator.backend
    (result,) = b.compute(op, operands)
    return (b.element(result, ()) if is_scalar(op.results[0]) else result,)


def register_arithmetic(kinds: Iterable[type[Operation]]) -> None:
    """Give these ops of `arith` or `math` their semantics, on sizes and on tensors."""
    for kind in kinds:
        semantics.register(kind, _arithmetic)
        if kind not in ON_SIZES:
            control.register(kind, _giving_a_size)


register_arithmetic(op for op in arith.Arith.operations if op is not arith.ConstantOp)
register_arithmetic([more_arith.RemfOp, more_arith.IndexCastUIOp])


@semantics.register
def _constant(op: arith.ConstantOp, b: Backend) -> Value:
    match op.value:
        case builtin.IntegerAttr():
            return wrapped(op.value.value.data, op.result)
        case builtin.FloatAttr():
            return b.constant(op.value.value.data, dtype_of(op.result))
        case builtin.DenseIntOrFPElementsAttr():
            return dense_tensor(b, op.value, dtype_of(op.result))
    raise CannotRun(f"cannot be run: the file does not hold the elements of {op.value}")


@semantics.register
def _change_of_sign(op: builtin.UnrealizedConversionCastOp, b: Backend, *operands: Value) -> Value:
    """StableHLO's lowering puts one between an unsigned tensor and the signless one inside."""
    types = (*op.operand_types, *op.result_types)
    if len(operands) == 1 and [type(type_) for type_ in types] == [builtin.TensorType] * 2:
        source, to = dtype_of(op.inputs[0]), dtype_of(op.outputs[0])
        if unsigned(source) is unsigned(to):
            return b.cast(operands[0], to)
    raise CannotRun("cannot be run, unless it only changes the sign of a tensor's integers")
