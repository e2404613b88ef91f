"""Scalar `arith` functions, written out as LLVM instructions on vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import BFloat16Type, Float32Type, Float64Type, i16, i32
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation, SSAValue
from xdsl.transforms.canonicalization_patterns.utils import const_evaluate_operand

from ...numerics.casts import half
from ...numerics.dtypes import F32, I16, U16
from ...numerics.maths.activations import times_power_of_two
from ...numerics.reductions import LANES
from ...numerics.rounding import nearest_bf16
from ...numerics.typed_element import Element
from . import permutations
from .ir import I32, Function, Type, Value, constant
from .native import Target
from .traces import TABLES, cached_trace

_BINARY = {
    **{f"{name}f": f"f{name}" for name in ("add", "sub", "mul", "div")},
    **{f"{name}i": name for name in ("add", "sub", "mul", "and", "or", "xor", "shl")},
    "shrsi": "ashr",
    "shrui": "lshr",
    "divsi": "sdiv",
    "divui": "udiv",
}
_INTRINSICS = {
    **{name: name for name in ("sqrt", "floor", "ceil", "trunc", "roundeven")},
    "absf": "fabs",
    "maximumf": "maximum",
    "minimumf": "minimum",
    "maxsi": "smax",
    "minsi": "smin",
    "maxui": "umax",
    "minui": "umin",
}
_CONVERSIONS = {
    **{name: name for name in ("bitcast", "sitofp", "uitofp", "fptosi", "fptoui")},
    "extf": "fpext",
    "truncf": "fptrunc",
    "extsi": "sext",
    "extui": "zext",
    "trunci": "trunc",
}
_SUBNORMAL, _CURRENT_ROUNDING = constant(I32, 0x20), constant(I32, 4)
"""As `vfpclassps` and `vscalefps` take them."""


def inline(code: Function, target: Target, function: FuncOp, arguments: Sequence[Value]) -> Value:
    """Emit `function` on `arguments`, which all have one width, and return its result."""
    block, width = function.body.block, arguments[0].type.width
    values: dict[SSAValue, Value] = dict(zip(block.args, arguments, strict=True))
    *body, terminator = block.ops
    for op in body:
        if target.has_masks and width % LANES == 0 and (shorts := _moved_to_high_half(op)):
            values[op.results[0]] = permutations.as_high_halves(code, values[shorts])
            continue
        operands = [values[operand] for operand in op.operands]
        values[op.results[0]] = _instruction(code, target, op, operands, width)
    return values[terminator.operands[0]]


def _instruction(code: Function, target: Target, op: Any, x: Sequence[Value], width: int) -> Value:
    name = op.name.partition(".")[2]
    if name in _BINARY:
        return code.binary(_BINARY[name], *x)
    if name in ("maximumf", "minimumf") and target.is_x86 and _are_variables(x):
        return _extreme(code, name == "maximumf", *x)
    if name in _INTRINSICS:
        return code.intrinsic(_INTRINSICS[name], *x)
    type_ = Type(_element(op), width)
    match name:
        case "constant":
            number = op.value.value.data
            if type_.element == "i16" and isinstance(number, float):
                number = half.code_of(number)
            return constant(type_, number & 1 if type_.element == "i1" else number)
        case "select":
            return code.select(*x)
        case "negf":
            return code.let(type_, f"fneg {x[0]}")
        case "copysign":
            return _copysign(code, *x)
        case "times_power_of_two":
            return _scaled(code, target, *x)
        case "look_up":
            return _looked_up(code, target, TABLES[op.function.data], x[0])
        case "trunci" if permutations.can_halve(x[0].type, type_, target):
            return permutations.low_halves(code, x[0])
        case "absi":
            return code.intrinsic("abs", x[0], Value(Type("i1"), "false"))
        case "cmpi":
            return code.compare(arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data], *x)
        case "cmpf":
            predicate = arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
            return code.let(type_, f"fcmp {predicate} {x[0]}, {x[1].name}")
        case "extf" if x[0].type.element == "i16":
            if not target.converts_f16:
                return inline(code, target, cached_trace(Element(half.widen, (U16,), F32)), x)
            return code.convert("fpext", code.convert("bitcast", x[0], "half"), "float")
        case "truncf" if isinstance(op.result.type, BFloat16Type):
            return _to_bf16(code, target, x[0])
        case "truncf" if type_.element == "i16":
            if not target.converts_f16:
                return inline(code, target, cached_trace(Element(half.narrow, (F32,), U16)), x)
            # The optimiser would merge this with earlier ops, into calls of a library that we lack.
            fenced = code.intrinsic("arithmetic.fence", x[0])
            return code.convert("bitcast", code.convert("fptrunc", fenced, "half"), "i16")
        case "fptosi" | "fptoui":
            # Out of range the result is poison, which the function may compute but never uses.
            return code.let(type_, f"freeze {code.convert(name, x[0], type_.element)}")
    return code.convert(_CONVERSIONS[name], x[0], type_.element)


def _to_bf16(code: Function, target: Target, x: Value) -> Value:
    """Round f32 to bf16. The instruction flushes subnormals, so they take the integer steps."""
    in_steps = cached_trace(Element(nearest_bf16, (F32,), U16), in_steps=True)
    width = x.type.width
    if "avx512bf16" not in target.features or width == 1:
        return inline(code, target, in_steps, [x])
    test, codes = "@llvm.x86.avx512.fpclass.ps.512", x.type.of("i16")
    flags = (code.call(Type("i1", 16), test, piece, _SUBNORMAL) for piece in code.pieces(x, 16))
    tiny = reduce(partial(code.binary, "or"), flags)
    result = code.variable(codes)
    for is_normal in code.branches(code.binary("xor", code.any(tiny), 1)):
        value = _converted_to_bf16(code, x) if is_normal else inline(code, target, in_steps, [x])
        code.store(value, result)
    return code.load(codes, result)


def _converted_to_bf16(code: Function, x: Value) -> Value:
    width = x.type.width
    if width > 32:
        return code.joined([_converted_to_bf16(code, piece) for piece in code.pieces(x, 32)])
    name, type_ = "cvtneps2bf16" if width == 16 else "cvtne2ps2bf16", x.type.of("bfloat")
    converted = code.call(type_, f"@llvm.x86.avx512bf16.{name}.512", *reversed(code.pieces(x, 16)))
    return code.convert("bitcast", converted, "i16")


def _scaled(code: Function, target: Target, x: Value, k: Value) -> Value:
    """Emit `times_power_of_two`, which is one instruction on AVX-512."""
    if not target.has_masks or x.type.width == 1:
        in_steps = cached_trace(Element(times_power_of_two, (F32, F32), F32), in_steps=True)
        return inline(code, target, in_steps, [x, k])
    name, every_lane = "@llvm.x86.avx512.mask.scalef.ps.512", constant(Type("i16"), -1)
    pairs = zip(code.pieces(x, 16), code.pieces(k, 16), strict=True)
    return code.joined(
        [code.call(a.type, name, a, b, a, every_lane, _CURRENT_ROUNDING) for a, b in pairs]
    )


def _looked_up(code: Function, target: Target, function: Any, index: Value) -> Value:
    """Return the result of a `tabulated` function."""
    if target.has_masks and index.type.width > 1:
        return permutations.looked_up(code, function.table(), index)
    in_steps = cached_trace(Element(function, (I16,), I16), in_steps=True)
    return inline(code, target, in_steps, [index])


def _moved_to_high_half(op: Operation) -> SSAValue | None:
    """Return the i16 that `op` makes the high half of an i32, as the widening of bf16 does."""
    if not isinstance(op, arith.ShLIOp) or not isinstance(wide := op.lhs.owner, arith.ExtUIOp):
        return None
    is_by_half = const_evaluate_operand(op.rhs) == 16
    return wide.input if is_by_half and (wide.input.type, op.result.type) == (i16, i32) else None


def _are_variables(values: Sequence[Value]) -> bool:
    return all(value.name.startswith("%") for value in values)


def _extreme(code: Function, is_maximum: bool, x: Value, y: Value) -> Value:
    """Emit IEEE's maximum or minimum, with half the latency of LLVM's intrinsic."""

    def holds(predicate: str, other: Value) -> Value:
        return code.let(x.type.of("i1"), f"fcmp {predicate} {x}, {other.name}")

    bits = "i32" if x.type.element == "float" else "i64"
    a, b = (code.convert("bitcast", value, bits) for value in (x, y))
    zero = code.convert("bitcast", code.binary("and" if is_maximum else "or", a, b), x.type.element)
    ordered = code.select(holds("ogt" if is_maximum else "olt", y), x, y)
    return code.select(holds("oeq", y), zero, code.select(holds("uno", x), x, ordered))


def _copysign(code: Function, x: Value, y: Value) -> Value:
    """Emit `copysign` on the bits.

    From the intrinsic, LLVM may derive a call to convert f64 to f16, which no library has.
    """
    bits = 32 if x.type.element == "float" else 64
    magnitude, sign = (code.convert("bitcast", value, f"i{bits}") for value in (x, y))
    least = -(1 << (bits - 1))
    joined = code.binary(
        "or", code.binary("and", magnitude, ~least), code.binary("and", sign, least)
    )
    return code.convert("bitcast", joined, x.type.element)


def _element(op: Operation) -> str:
    type_: Any = op.results[0].type
    if isinstance(type_, Float32Type | Float64Type):
        return "float" if type_.bitwidth == 32 else "double"
    return f"i{type_.bitwidth}"
