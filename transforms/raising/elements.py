"""Scalar `arith` and `math` ops as AscIR's elementwise ops. An `i1` is a mask: a u8 of 0 or 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.ascend.sizes import Size
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir import Ascir, cast, memory
from ...dialects.ascir.types import tensor, tensor_of
from ...numerics.architectures import Architecture
from ...numerics.casts.rules import ascir_default, is_exact, saturation_matters
from ...numerics.dtypes import BOOL, F32, F64, U8, DType, as_dtype
from ...numerics.errors import AscendError
from ...numerics.modes import Mode
from ...numerics.rounding import decode
from .sketch import Site, Sketch, SketchOp

OPS: dict[str, Any] = {op.name.removeprefix("ascir."): op for op in Ascir.operations}


def _pairs(text: str) -> dict[str, str]:
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in text.split()}


_PLAIN = _pairs(
    "addf=add subf=sub mulf=mul divf=div negf=neg maximumf=maximum minimumf=minimum addi=add "
    "subi=sub muli=mul andi=bitwise_and ori=bitwise_or xori=bitwise_xor shli=l_shift absf=abs sqrt "
    "rsqrt floor ceil trunc roundeven=round copysign=copy_sign fma powf=pow exp exp2 log=ln log2 "
    "log10 log1p erf sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh"
)
_SIGNED = _pairs("maxsi=maximum minsi=minimum divsi=trunc_div remsi=fmod shrsi=r_shift absi=abs")
_UNSIGNED = _pairs("maxui=maximum minui=minimum divui=trunc_div remui=fmod shrui=r_shift")
_ON_MASKS = ("andi", "ori", "xori", "select", "extui", "uitofp")
_OPPOSITES = _pairs("ult=ge ule=gt ugt=le uge=lt")


def raised_dtype(type_: Attribute) -> DType:
    return U8 if (dtype := dtype_in(type_)) is BOOL else dtype


def _with_sign(dtype: DType, prefix: str) -> DType:
    return as_dtype(f"{prefix}{dtype.bits}") if dtype.is_integer else dtype


class Elements:
    def __init__(self, sketch: Sketch, arch: Architecture) -> None:
        self.sketch, self.arch = sketch, arch

    def constant(self, value: int | float, dtype: DType) -> SketchOp:
        node = self.sketch.add(
            lambda _: memory.ScalarOp(value=value, type=tensor(dtype)), [], dtype
        )
        node.constant = value
        return node

    def size(self, size: Size, dtype: DType) -> SketchOp:
        return self.sketch.add(
            lambda _: memory.IndexExprOp(expr=size, type=tensor(dtype)), [], dtype
        )

    def apply(
        self, kind: Any, *operands: SketchOp, to: DType | None = None, **clauses: Any
    ) -> SketchOp:
        """`kind` is an op class or its name. Tensors are broadcast, and scalars are not."""
        kind = OPS.get(kind, kind)
        extents = {loop.root: n for each in operands for loop, n in each.extents.items()}

        def build(site: Site, *values: SSAValue) -> Operation:
            whole = (site.spread(x) if tensor_of(x).rank else x for x in values)
            return kind(*whole, type=site.type(), **clauses)

        return self.sketch.add(build, operands, to or operands[0].dtype, extents)

    def cast(
        self, x: SketchOp, to: DType, mode: Mode = Mode.RINT, saturate: bool = False
    ) -> SketchOp:
        """With only the clauses that differ from what the chip's compiler would choose."""
        if x.dtype is to:
            return x
        if isinstance(x.constant, int) and to.is_integer and not saturate:
            least, greatest = to.integer_range
            return self.constant((x.constant - least) % (greatest - least + 1) + least, to)
        if x.constant is not None and (x.dtype, to) == (F64, F32) and mode is Mode.RINT:
            return self.constant(x.constant, to)
        usual_mode, usual_saturate = ascir_default(x.dtype, to, self.arch)
        rounds = not is_exact(x.dtype, to) and to is not BOOL and (x.dtype.is_float or to.is_float)
        clamps = saturation_matters(x.dtype, to)
        return self.apply(
            cast.CastOp,
            x,
            to=to,
            mode=mode if rounds and mode is not usual_mode else None,
            saturate=saturate if clamps and saturate != usual_saturate else None,
        )

    def retyped(self, x: SketchOp, dtype: DType) -> SketchOp:
        """The same bits: MLIR's integers have no sign."""
        if x.dtype is not dtype and (x.dtype.is_float or dtype.is_float):
            if isinstance(x.constant, int) and dtype.computed_in is not dtype:
                code = np.array([x.constant]).astype(f"u{dtype.itemsize}").view(dtype.storage)
                return self.constant(decode(code, dtype).item(), dtype)
            raise AscendError(f"takes the bits of {x.dtype} as {dtype}, which AscIR cannot")
        return self.cast(x, dtype)

    def signed(self, operands: Sequence[SketchOp], prefix: str) -> list[SketchOp]:
        return [self.retyped(x, _with_sign(x.dtype, prefix)) for x in operands]

    def alike(self, operands: Sequence[SketchOp]) -> list[SketchOp]:
        dtype = next((x for x in operands if x.constant is None), operands[0]).dtype
        return [self.retyped(x, dtype) for x in operands]

    def raised(self, op: Operation, operands: Sequence[SketchOp]) -> SketchOp:
        """`op` may also work on whole tensors."""
        name = op.name.partition(".")[2] if op.dialect_name() in ("arith", "math") else ""
        if name not in _ON_MASKS and any(dtype_in(each) is BOOL for each in op.operands):
            raise AscendError("has no AscIR form on i1")
        x, target = operands[0] if operands else None, raised_dtype(op.results[0].type)
        if name in _PLAIN:
            return self.apply(_PLAIN[name], *self.alike(operands))
        for table, prefix in ((_SIGNED, "i"), (_UNSIGNED, "u")):
            if name in table:
                return self.apply(table[name], *self.signed(operands, prefix))
        match name, x:
            case "cmpf", _:
                predicate = arith.CMPF_COMPARISON_OPERATIONS[_predicate(op)]
                return self._compare_floats(predicate, *operands)
            case "cmpi", _:
                predicate = arith.CMPI_COMPARISON_OPERATIONS[_predicate(op)]
                is_ordered = len(predicate) == 3
                prefix = "u" if predicate[0] == "u" else "i"
                pair = self.signed(operands, prefix) if is_ordered else self.alike(operands)
                return self.apply(predicate[-2:], *pair, to=U8)
            case "select", SketchOp():
                return self._select(*operands)
            case "maxnumf" | "minnumf", SketchOp():
                result = self.apply(f"{name[:3]}imum", *operands)
                for a, b in (operands, operands[::-1]):
                    result = self._select(self.apply("ne", a, a, to=U8), b, result)
                return result
            case "extf" | "truncf", SketchOp():
                return self.cast(x, target)
            case "extsi" | "sitofp" | "extui" | "uitofp", SketchOp():
                return self.cast(self.signed([x], "i" if "si" in name else "u")[0], target)
            case "trunci", SketchOp():
                if dtype_in(op.results[0]) is BOOL:
                    x = self.apply("bitwise_and", x, self.constant(1, x.dtype))
                return self.cast(x, target)
            case "fptosi" | "fptoui", SketchOp():
                target = _with_sign(target, "i" if name == "fptosi" else "u")
                return self.cast(
                    x, target, Mode.TRUNC, ascir_default(x.dtype, target, self.arch)[1]
                )
            case "bitcast", SketchOp():
                return self.retyped(x, target)
        raise AscendError("has no AscIR form")

    def _select(self, mask: SketchOp, *choices: SketchOp) -> SketchOp:
        a, b = self.alike(choices)
        return self.apply("select", mask, a, b, to=a.dtype)

    def _compare_floats(self, predicate: str, a: SketchOp, b: SketchOp) -> SketchOp:
        def holds(relation: str, x: SketchOp = a, y: SketchOp = b) -> SketchOp:
            return self.apply(relation, x, y, to=U8)

        match predicate:
            case "true" | "false":
                return self.constant(int(predicate == "true"), U8)
            case "one":
                return holds("logical_or", holds("lt"), holds("gt"))
            case "uno":
                return holds("logical_or", holds("ne", a, a), holds("ne", b, b))
            case "ueq" | "ord":
                opposite = self._compare_floats("one" if predicate == "ueq" else "uno", a, b)
                return self.apply("logical_not", opposite)
        if predicate in _OPPOSITES:
            return self.apply("logical_not", holds(_OPPOSITES[predicate]))
        return holds(predicate[1:])


def _predicate(op: Any) -> int:
    return op.predicate.value.data
