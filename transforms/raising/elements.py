"""Element functions and reductions as AscIR's ops. A truth value is a mask: a u8 of 0 or 1."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.sizes import Size
from ...dialects.ascir import Ascir, cast, logic, memory, reduce
from ...dialects.ascir.dtype_support import support
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.tables import IotaOp
from ...dialects.ascir.types import tensor, tensor_of
from ...interpreters.semantics.composites import label_if_extreme
from ...interpreters.semantics.element_maps import element_function
from ...numerics import maths
from ...numerics.architectures import Architecture
from ...numerics.casts.convert import convert
from ...numerics.casts.rules import ascir_default, default_mode, is_exact, saturation_matters
from ...numerics.dtypes import BOOL, I8, I64, U8, DType
from ...numerics.errors import AscendError
from ...numerics.modes import Mode
from ...numerics.reductions import COMBINER_OF, identity
from ...numerics.rounding import decode, encode_number
from ...numerics.typed_element import Element
from .sketch import Loop, Site, Sketch, SketchOp

OPS: dict[str, Any] = {op.name.removeprefix("ascir."): op for op in Ascir.operations}
KINDS: dict[Callable[..., Any], Any] = {
    **{
        element_function(kind): kind
        for kind in reversed(OPS.values())
        if issubclass(kind, Elementwise) and issubclass(kind, Pointwise)
    },
    maths.select: logic.WhereOp,
    # On masks and on integers these are the same for every chip.
    maths.logical_and: logic.LogicalAndOp,
    maths.logical_or: logic.LogicalOrOp,
    maths.logical_not: logic.LogicalNotOp,
    maths.floor_divide: OPS["floor_div"],
}
"""The op that computes each element function."""


def graph_dtype(dtype: DType) -> DType:
    """Return the dtype in which a graph holds `dtype`: u8 for bool, and else itself."""
    return U8 if dtype is BOOL else dtype


class Elements:
    """Adds nodes for element maths and reductions to `sketch`, and folds what it can."""

    def __init__(self, sketch: Sketch, arch: Architecture, allow_lossy: bool) -> None:
        self.sketch, self.arch, self._allow_lossy = sketch, arch, allow_lossy
        self._reduced: dict[SketchOp, Sequence[Loop]] = {}
        """The loops that each reduction has taken away."""
        self._searches: dict[SketchOp, SketchOp] = {}
        """For the positions at which a tensor has its maximum, that maximum."""

    # Single ops

    def constant(self, value: int | float, dtype: DType) -> SketchOp:
        """Add and return a scalar constant."""
        number, type_ = int(value) if dtype is BOOL else value, tensor(graph_dtype(dtype))
        node = self.sketch.add(lambda _: memory.ScalarOp(value=number, type=type_), [], type_.dtype)
        node.constant, node.is_mask = number, dtype is BOOL
        node.is_non_negative = math.copysign(1, number) > 0
        return node

    def size(self, size: Size) -> SketchOp:
        """Add and return a scalar that has the value of `size`."""
        return self.sketch.add(lambda _: memory.IndexExprOp(expr=size, type=tensor(I64)), [], I64)

    def apply(
        self, kind: Any, *operands: SketchOp, to: DType | None = None, **clauses: Any
    ) -> SketchOp:
        """Add and return an elementwise node.

        `kind` is an op class or its name. Tensors are broadcast, and scalars are not.
        """
        kind = OPS.get(kind, kind)
        extents = {loop.root: n for operand in operands for loop, n in operand.extents.items()}

        def build(site: Site, *values: SSAValue) -> Operation:
            whole = (site.spread(x) if tensor_of(x).rank else x for x in values)
            return kind(*whole, type=site.type(), **clauses)

        node = self.sketch.add(build, operands, graph_dtype(to or operands[0].dtype), extents)
        node.kind, node.is_mask = kind, to is BOOL
        node.is_non_negative = node.is_mask or _is_non_negative(kind, operands)
        return node

    # Casts

    def cast(
        self, x: SketchOp, to: DType, mode: Mode = Mode.NONE, saturate: bool = False
    ) -> SketchOp:
        """Add a cast, with only the clauses that differ from what the chip's compiler chooses."""
        if x.dtype is to:
            return x
        if (narrow := before_widening(x)).dtype is to and not (saturate and to.is_float):
            return narrow
        mode = default_mode(to) if mode is Mode.NONE else mode
        if x.constant is not None and to is not BOOL:
            options = {"src": x.dtype, "dst": to, "mode": mode, "saturate": saturate}
            return self._folded(Element(convert, (x.dtype,), to, options), [x])
        if mode is default_mode(to) and not saturate and (reduced := self._reduced_in(x, to)):
            return reduced
        usual_mode, usual_saturate = ascir_default(x.dtype, to, self.arch)
        rounds = not is_exact(x.dtype, to) and to is not BOOL and (x.dtype.is_float or to.is_float)
        clamps = saturation_matters(x.dtype, to)
        node = self.apply(
            cast.CastOp,
            x,
            mode=mode if rounds and mode is not usual_mode else None,
            saturate=saturate if clamps and saturate != usual_saturate else None,
        )
        node.dtype, node.is_mask = to, x.dtype is BOOL and to is U8
        node.is_non_negative = to.is_float and (x.is_mask or x.is_non_negative or x.dtype is BOOL)
        return node

    def truth_of(self, x: SketchOp) -> SketchOp:
        """Return a mask of where `x` is not zero."""
        if (narrow := before_widening(x)).is_mask:
            return narrow
        return x if x.is_mask else self.apply("ne", x, self.constant(0, x.dtype), to=BOOL)

    def retyped(self, x: SketchOp, dtype: DType) -> SketchOp:
        """Return the bits of `x` as `dtype`. MLIR's integers have no sign, and may hold floats."""
        if x.dtype is not dtype and (x.dtype.is_float or dtype.is_float):
            if x.constant is None:
                raise AscendError(f"takes the bits of {x.dtype} as {dtype}, which AscIR cannot")
            code = encode_number(x.constant, x.dtype).reshape(1).view(dtype.storage)
            return self.constant(decode(code, dtype).item(), dtype)
        return self.cast(x, dtype)

    # Element functions

    def mapped(self, element: Element, nodes: Sequence[SketchOp]) -> SketchOp:
        """Return the node for `element` applied to `nodes`, or raise if AscIR has no such op."""
        function, to = element.function, element.result
        x = [
            self.retyped(node, graph_dtype(n))
            for node, n in zip(nodes, element.sources, strict=True)
        ]
        if all(operand.constant is not None for operand in x):
            return self._folded(element, x)
        if function is convert:
            mode, saturate = element.options["mode"], element.options["saturate"]
            return self.truth_of(x[0]) if to is BOOL else self.cast(x[0], to, mode, saturate)
        if (simpler := self._simplified(function, x, to)) is not None:
            return simpler
        if function is label_if_extreme:
            return self._label_if_extreme(*x)
        if (kind := KINDS.get(function)) is not None:
            is_true_quotient = function is maths.divide and to.is_float
            return self._rounded_once(OPS["true_div"] if is_true_quotient else kind, x, to)
        if function is maths.remainder and to.is_integer:
            multiple = self.apply("mul", self.apply("floor_div", *x), x[1])
            return self.apply("sub", x[0], multiple)
        raise AscendError("has no AscIR form")

    def _folded(self, element: Element, constants: Sequence[SketchOp]) -> SketchOp:
        pairs = zip(constants, element.sources, strict=True)
        codes = (encode_number(x.constant, dtype) for x, dtype in pairs)
        number = decode(element.over_arrays(*(x.reshape(1) for x in codes)), element.result)
        return self.constant(number.item(), element.result)

    def _simplified(self, function: Any, x: Sequence[SketchOp], to: DType) -> SketchOp | None:
        """Return a simpler node for what front ends spell out at length, or `None`."""
        if function is maths.select:
            if x[0].constant is not None:
                return x[1] if x[0].constant else x[2]
            if to is BOOL and x[0].is_mask and (x[1].constant, x[2].constant) == (1, 0):
                return x[0]
            if x[0].kind is logic.LogicalNotOp:
                return self._rounded_once(logic.WhereOp, [x[0].operands[0], x[2], x[1]], to)
        for constant, other in (x, x[::-1]) if len(x) == 2 else ():
            if constant.constant is None:
                continue
            if function is maths.logical_xor and to is BOOL:
                return self.apply("logical_not", other, to=BOOL) if constant.constant else other
            if function in (maths.logical_and, maths.logical_or) and other.is_mask:
                is_neutral = bool(constant.constant) == (function is maths.logical_and)
                return other if is_neutral else constant
            if function in COMBINER_OF and self._is_neutral(constant, COMBINER_OF[function], other):
                return self.cast(other, to)
        return None

    def _is_neutral(self, constant: SketchOp, combiner: str, other: SketchOp) -> bool:
        """Return whether `constant` leaves `other` unchanged. Adding +0 changes only a -0."""
        is_harmless = other.is_non_negative or other.is_product or self._allow_lossy
        if combiner == "sum" and constant.constant == 0 and is_harmless:
            return True
        neutral = identity(combiner, constant.dtype.computed_in.storage)
        return repr(type(neutral)(constant.constant)) == repr(neutral)  # So that 0.0 is not -0.0.

    def _rounded_once(self, kind: Any, x: Sequence[SketchOp], to: DType) -> SketchOp:
        """Apply `kind`, widening mixed operands as an element function does, and round to `to`."""
        if issubclass(kind, logic.SelectLike | logic.MaskedFillOp):
            return self.apply(kind, *x, to=to)
        is_predicate = issubclass(kind, logic.Predicate)
        dtypes = {operand.dtype for operand in x if not _fits(operand, to)}
        dtypes.add(x[0].dtype if is_predicate else to)
        x = [self.cast(operand, to if dtypes == {to} else operand.dtype) for operand in x]
        if len(dtypes) > 1:
            x = [self.cast(operand, operand.dtype.computed_in) for operand in x]
        if is_predicate:  # MLIR's i8 has no sign, and a predicate gives u8.
            return self.cast(self.apply(kind, *x, to=U8 if to is I8 else to), graph_dtype(to))
        is_quotient = kind is OPS["true_div"] and not x[0].dtype.is_float
        return self.cast(self.apply(kind, *x, to=to if is_quotient else None), to)

    def _label_if_extreme(self, x: SketchOp, extreme: SketchOp, label: SketchOp) -> SketchOp:
        x = self.cast(x, extreme.dtype)
        wins = self.apply("eq", x, extreme, to=BOOL)
        if x.dtype.is_float:
            wins = self.apply("logical_or", wins, self.apply("ne", x, x, to=BOOL), to=BOOL)
        last = self.constant(label.dtype.integer_range[1], label.dtype)
        node = self.apply("where", wins, label, last, to=label.dtype)
        counts = label.loaded and label.loaded.buffer.kind is IotaOp and len(label.extents) == 1
        if counts and extreme.kind is reduce.MaxOp and len(self._reduced[extreme]) == 1:
            self._searches[node] = extreme
        return node

    # Reductions

    def reduce(self, x: SketchOp, combiner: str, gone: Mapping[Loop, Size]) -> SketchOp:
        """Return `x` reduced over the loops that are `gone`, which come with their extents."""
        if combiner == "min" and (extreme := self._searches.get(x)):
            return self._reduction(
                reduce.ArgMaxOp, extreme.operands[0], self._reduced[extreme], I64
            )
        roots = {loop.root for loop in gone}
        if not roots.issubset(loop.root for loop in x.extents):
            extents = {loop: n for loop, n in x.extents.items() if loop.root not in roots}
            spread = self.sketch.add(Site.spread, [x], x.dtype, extents | dict(gone))
            spread.is_mask, spread.is_non_negative = x.is_mask, x.is_non_negative
            x = spread
        on_masks = {"max": reduce.AnyOp, "min": reduce.AllOp} if x.is_mask else {}
        node = self._reduction(on_masks.get(combiner, OPS[combiner]), x, list(gone), x.dtype)
        node.is_mask = combiner in on_masks
        return node

    def _reduction(self, kind: Any, x: SketchOp, gone: Sequence[Loop], dtype: DType) -> SketchOp:
        roots = {loop.root for loop in gone}
        kept = {loop: n for loop, n in x.extents.items() if loop.root not in roots}
        node = self.sketch.add(lambda site, y: kind(y, dims=site.dims(gone)), [x], dtype, kept)
        node.kind, self._reduced[node] = kind, gone
        node.is_non_negative = x.is_non_negative and dtype.is_float
        return node

    def _reduced_in(self, x: SketchOp, dtype: DType) -> SketchOp | None:
        """Return the reduction `x` on its operand from before widening to f32, or `None`.

        A reduction of a narrow float widens it and rounds once by itself, so it needs no casts.
        """
        if x not in self._reduced or x.dtype is not dtype.computed_in:
            return None
        narrow, rules = before_widening(x.operands[0]), support(x.kind.upstream_name(), self.arch)
        if narrow.dtype is not dtype or not (rules and rules.allows([dtype])):
            return None
        return self._reduction(x.kind, narrow, self._reduced[x], dtype)


def before_widening(x: SketchOp) -> SketchOp:
    """Return the operand of `x` if that is a cast which loses nothing, and else `x`."""
    is_widened = x.kind is cast.CastOp and is_exact(x.operands[0].dtype, x.dtype)
    return x.operands[0] if is_widened else x


def _fits(x: SketchOp, dtype: DType) -> bool:
    """Return whether `x` is a float constant that `dtype` holds as well."""
    if x.constant is None or not (x.dtype.is_float and dtype.is_float):
        return False
    with np.errstate(all="ignore"):
        return decode(encode_number(x.constant, dtype).reshape(1), dtype).item() == x.constant


def _is_non_negative(kind: Any, operands: Sequence[SketchOp]) -> bool:
    """Return whether the op gives floats of which none is negative or -0."""
    name, last = kind.name.removeprefix("ascir."), operands[-1]
    values = operands[1:] if name == "where" else operands
    non_negative = [value.is_non_negative for value in values]
    match name:
        case "exp" | "exp2" | "abs" | "square" | "sigmoid":
            found = True
        case "mul":
            found = operands[0] is last or all(non_negative)
        case "pow":
            found = non_negative[0] or (last.constant is not None and last.constant % 2 == 0)
        case "maximum":
            found = any(non_negative)
        case _:
            found = name in ("add", "true_div", "sqrt", "rsqrt", "where") and all(non_negative)
    return found and last.dtype.is_float
