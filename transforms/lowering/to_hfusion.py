"""The lowering for AscendNPU-IR: `hfusion` and named `linalg` ops, which map to `hivm`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
from xdsl.dialects import arith, func, tensor
from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i1, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.shapes import span
from ...dialects.ascend.sizes import Shape, Size, product
from ...dialects.ascend.types import dtype_in
from ...interpreters.tracer.elements import trace
from ...interpreters.tracer.scalars import MATH_OPS, NotTraceable
from ...numerics import maths
from ...numerics.casts.convert import convert, round_to_whole
from ...numerics.casts.rules import default_mode, is_exact, saturation_matters
from ...numerics.dtypes import BF16, BOOL, F16, F32, DType, as_dtype
from ...numerics.maths import exponential
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from .builder import tensor_type
from .function import FunctionLowering
from .hfusion_ops import ELEMENTWISE, attribute, named_op, saturation_mark
from .views import read_range, without_repeats, write_range

_EXACT_IN_F16 = {"addf", "subf", "mulf", "divf", "maximumf", "minimumf", "absf", "negf", "sqrt"}
"""Computing these in f32 and rounding gives what the f16 instruction gives."""
_CASTS = {
    **dict.fromkeys(("extf", "truncf", "extsi", "extui", "trunci", "sitofp", "uitofp"), Mode.RINT),
    **dict.fromkeys(("fptosi", "fptoui", "trunc"), Mode.TRUNC),
    "roundeven": Mode.RINT,
}


class HFusionLowering(FunctionLowering):
    """Lowers a function with one op on whole tensors for each step of an element function."""

    def __init__(self, bindings: dict[str, int]) -> None:
        super().__init__(bindings)
        self._numbers: dict[SSAValue, np.ndarray] = {}

    def lower(self, function: Operation, destinations: bool = False) -> func.FuncOp:
        lowered = super().lower(function, destinations)
        lowered.attributes["hacc.entry"] = UnitAttr()
        lowered.attributes["hacc.function_kind"] = attribute("#hacc.function_kind<DEVICE>")
        return lowered

    def symbol_of(self, element: Element) -> str:
        raise NotTraceable("a scalar function")

    def _named(
        self, name: str, inputs: Sequence[SSAValue], dtype: DType, **options: str
    ) -> SSAValue:
        shape = self.shape(inputs[0])
        return self.emit(named_op(name, inputs, self.empty(shape, dtype), **options), shape, dtype)

    def _constant(self, encoding: np.ndarray, dtype: DType) -> SSAValue:
        self._numbers[value := super()._constant(encoding, dtype)] = encoding
        return value

    # Element maths

    def flush(self, x: SSAValue) -> SSAValue:
        """Return `x` unchanged, since the device's instruction flushes subnormals itself."""
        return x

    def _map(self, element: Element, operands: Sequence[SSAValue], shape: Shape) -> SSAValue:
        sources, result, options = element.sources, element.result, element.options
        for dtype in (*sources, result):
            if dtype.library != "numpy" and dtype is not BF16:
                raise NotTraceable(f"{dtype}, which this target does not write")
        if all(operand in self._numbers for operand in operands):
            folded = element.over_arrays(*(self._numbers[operand] for operand in operands))
            return self._constant(folded, result)
        if element.function is convert:
            return self._cast(operands[0], result, options["mode"], options["saturate"])
        if element.function is round_to_whole:
            return self._instruction(operands[0], F32, options["mode"])
        if getattr(element.function, "on_encodings", False):
            raise NotTraceable(f"'{element.function.__name__}', which rounds in its own way")

        wide = tuple(source.computed_in for source in sources)
        # bishengir has its own special cases for a power.
        is_powf = element.function is maths.power and result.is_float
        function = exponential.powf if is_powf else element.function
        body = trace(Element(function, wide, result.computed_in, options), MATH_OPS).body
        *steps, last = body.block.ops
        is_exact_in_f16 = len(steps) == 1 and _name(steps[0]) in _EXACT_IN_F16
        stays_narrow = is_exact_in_f16 and {*sources, result} == {F16}
        inputs = operands if stays_narrow else [self.widen(operand) for operand in operands]
        values: dict[SSAValue, SSAValue] = dict(zip(body.block.args, inputs, strict=True))
        for op in steps:
            dtype = F16 if stays_narrow else dtype_in(op.results[0])
            values[op.results[0]] = self._step(op, [values[x] for x in op.operands], shape, dtype)
        value = self.broadcast(values[last.operands[0]], shape)
        if self.dtype(value).is_float and self.dtype(value) is not result:
            return self._cast(value, result, Mode.RINT, False)
        return self._retyped(value, result)

    def _retyped(self, x: SSAValue, dtype: DType) -> SSAValue:
        """Return the same integers with another sign, as a value of their own."""
        if self.dtype(x) is dtype:
            return x
        return self.emit(tensor.CastOp(x, tensor_type(self.shape(x), dtype)), self.shape(x), dtype)

    def _step(self, op: Any, operands: Sequence[SSAValue], shape: Shape, dtype: DType) -> SSAValue:
        """Emit one scalar op of an element function, on whole tensors."""
        if isinstance(op, arith.ConstantOp):
            number = np.array(op.properties["value"].value.data)  # pyright: ignore[reportAttributeAccessIssue]
            return self._constant(number.astype(dtype.storage), dtype)
        name, first = _name(op), self.broadcast(operands[0], shape)
        if name in _CASTS:
            if name in ("fptoui", "extui", "uitofp") and op.operands[0].type != i1:
                if name == "fptoui":
                    dtype = as_dtype(f"u{dtype.bits}")
                else:
                    first = self._retyped(first, as_dtype(f"u{self.dtype(first).bits}"))
            elif self.dtype(first).kind == "unsigned":
                first = self._retyped(first, as_dtype(f"i{self.dtype(first).bits}"))
            return self._instruction(first, dtype, _CASTS[name])
        if name not in ELEMENTWISE:
            raise NotTraceable(f"'{op.name}', which hfusion lacks")
        kind, options = ELEMENTWISE[name]
        # bishengir crashes on a power with a scalar exponent.
        takes_scalars = kind.endswith(("binary", "compare")) and name != "powf"
        rest = (
            (takes_scalars and self.scalar_in(x)) or self.broadcast(x, shape) for x in operands[1:]
        )
        return self._named(kind, [first, *rest], dtype, **options)

    def _cast(self, x: SSAValue, to: DType, mode: Mode, saturate: bool) -> SSAValue:
        source = self.dtype(x)
        mode = default_mode(to) if mode is Mode.NONE or is_exact(source, to) else mode
        saturate = saturate and saturation_matters(source, to)
        if source.is_integer and to.is_integer and source.bits <= to.bits and saturate:
            raise NotTraceable(f"a cast from {source} to {to} that saturates")
        if source.is_integer and to.is_integer and source.bits == to.bits:
            return self._retyped(x, to)
        if saturate and to.is_float:
            raise NotTraceable(f"a cast to {to} that saturates")
        if source.is_float and to.is_integer and to.bits < 32 and mode is not Mode.TRUNC:
            # On its way to a narrow integer, bishengir replaces the mode by `trunc`.
            x, mode = self._instruction(self.widen(x), source.computed_in, mode), Mode.TRUNC
        if {source, to} == {F16, BF16}:
            x = self.widen(x)
        result = self._instruction(x, to, mode)
        if saturate and self.dtype(x).bits > to.bits:
            self.builder.insert(saturation_mark(result))
        return result

    def _instruction(self, x: SSAValue, to: DType, mode: Mode) -> SSAValue:
        options = {"round_mode": f"#hfusion.round_mode<{Mode.RINT if mode is Mode.NONE else mode}>"}
        source = self.dtype(x)
        from_mask = source is BOOL and to.bits > 8
        if source.kind == "unsigned" or from_mask or (source.is_float and to.kind == "unsigned"):
            options["cast"] = "#hfusion.type_fn<cast_unsigned>"
        return self._named("hfusion.cast", [x], to, **options)

    # Layout

    def _broadcast(self, x: SSAValue, shape: Shape) -> SSAValue:
        dtype = self.dtype(x)
        if scalar := self.scalar_in(x):
            return self.fill(scalar, shape, dtype)
        own = (1,) * (len(shape) - len(self.shape(x))) + self.shape(x)
        added = [dim for dim, extent in enumerate(shape) if own[dim] == 1 and extent != 1]
        x = self.reshape(x, tuple(n for dim, n in enumerate(shape) if dim not in added))
        if not added:
            return x
        init = self.empty(shape, dtype)
        op = linalg.BroadcastOp(x, init, DenseArrayBase.from_list(i64, added), init.type)
        return self.emit(op, shape, dtype)

    def _transpose(self, x: SSAValue, permutation: tuple[int, ...]) -> SSAValue:
        shape, dtype = tuple(self.shape(x)[axis] for axis in permutation), self.dtype(x)
        init = self.empty(shape, dtype)
        op = linalg.TransposeOp(x, init, DenseArrayBase.from_list(i64, permutation), init.type)
        return self.emit(op, shape, dtype)

    def _iota(self, count: Size) -> SSAValue:
        raise NotTraceable("a range of integers")

    def _read(self, flat: SSAValue, offset: Size, shape: Shape, strides: Shape) -> SSAValue:
        where = offset, shape, strides
        return read_range(self, flat, *where) or self._read_block(flat, *where) or _refuse("read")

    def _write(self, buffer: SSAValue, x: SSAValue, offset: Size, strides: Shape) -> SSAValue:
        written = write_range(self, self.flat(buffer), x, offset, strides) or _refuse("write")
        return self.reshape(written, self.shape(buffer))

    def _reduce(self, x: SSAValue, combiner: str, axes: tuple[int, ...], shape: Shape) -> SSAValue:
        real = [axis for axis in axes if self.shape(x)[axis] != 1]
        return self.reshape(self.reduced(x, combiner, real), shape) if real else x

    def _matmul(self, a: SSAValue, b: SSAValue, accumulator: DType, shape: Shape) -> SSAValue:
        a, b = self.cast(a, accumulator), self.cast(b, accumulator)
        if len(shape) != 2:
            _refuse("matmul")
        zeros = self.zeros(shape, dtype := self.dtype(a))
        return self.emit(linalg.MatmulOp([a, b], [zeros], [zeros.type]), shape, dtype)

    def call(self, function: Callable[..., Any], *_: Any, **__: Any) -> SSAValue:
        _refuse(function.__name__)

    def _read_block(self, buffer: SSAValue, offset: Size, shape: Shape, strides: Any) -> Any:
        """Read a view as a corner of a dense tensor, if each stride divides the next larger one."""
        distinct = without_repeats(shape, strides)
        dims = [dim for dim, extent in enumerate(distinct) if extent != 1]
        if not all(isinstance(strides[dim], int) and strides[dim] > 0 for dim in dims):
            return None
        dims.sort(key=lambda dim: -strides[dim])
        *outer, step = (strides[dim] for dim in dims)
        corner = tuple(distinct[dim] for dim in dims)
        steps = (*[1] * len(outer), step)
        x = self.slice(buffer, (offset,), (span(distinct, strides),))
        if outer:
            pairs = list(pairwise([*outer, 1]))
            capacity = (corner[0], *(larger // smaller for larger, smaller in pairs))
            reaches = zip(corner[1:], steps[1:], capacity[1:], strict=True)
            if any(larger % smaller for larger, smaller in pairs) or not all(
                isinstance(n, int) and (n - 1) * stride < limit for n, stride, limit in reaches
            ):
                return None
            x = self.reshape(self.zero_padded(x, (product(capacity),)), capacity)
        type_ = tensor_type(corner, self.dtype(x))
        op = tensor.ExtractSliceOp(x, [0] * len(corner), self._mixed(corner), steps, type_)
        x = self.emit(op, corner, self.dtype(x))
        x = self.transpose(x, [dims.index(dim) for dim in sorted(dims)])
        return self.broadcast(self.reshape(x, distinct), shape)


def _refuse(name: str) -> NoReturn:
    raise NotTraceable(f"a '{name}' that this target does not write")


def _name(op: Any) -> str:
    if isinstance(op, arith.CmpfOp):
        return arith.CMPF_COMPARISON_OPERATIONS[op.predicate.value.data]
    if isinstance(op, arith.CmpiOp):
        return arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]
    return op.name.partition(".")[2]
