"""The tile framework's elementwise ops whose operands need arranging, and packed truth values."""

import numpy as np

from ....dialects.ascend.sizes import apply
from ....dialects.ascend.types import dtype_in, static_shape, tensor_type
from ....dialects.tile import elementwise, logic, scalar
from ....dialects.tile.pointwise import ScalarOp
from ....numerics import maths
from ....numerics.dtypes import BOOL, F32, F64, U8
from ....numerics.element import Values
from ...backend import Backend, Tensor
from ...registry import semantics
from ..element_maps import map_elements
from .operands import as_declared, scalar_for
from .pointwise import arithmetic_operand
from .valid import conformed, with_valid_shape


@semantics.register
def _pows(op: scalar.PowsOp, b: Backend, x: Tensor) -> Tensor:
    plain = maths.PLAIN_POWERS.get(op.scalar)
    if plain is None or op.reverse or b.dtype(x).computed_in is not F32:
        return semantics.dispatch(ScalarOp)(op, b, x)
    return with_valid_shape(op, b, b.map(plain, [x], dtype_in(op.result)))


@semantics.register
def _axpy(op: elementwise.AxpyOp, b: Backend, *operands: Tensor) -> Tensor:
    y, x = (arithmetic_operand(op, b, operand) for operand in conformed(b, op.tensors, operands))
    scale = scalar_for(b, op.scalar, b.dtype(x) if b.dtype(x).is_float else b.dtype(y))
    return with_valid_shape(op, b, map_elements(op, b, y, x, scale))


@semantics.register
def _prelu(op: elementwise.PreluOp, b: Backend, x: Tensor, slopes: Tensor) -> Tensor:
    axes = range(len(b.shape(x)))
    capacity = tensor_type([static_shape(op.rhs)[0] if axis == 1 else 1 for axis in axes], BOOL)
    slopes = b.reshape(slopes, tuple(b.shape(slopes)[0] if axis == 1 else 1 for axis in axes))
    operands = [
        arithmetic_operand(op, b, operand)
        for operand in conformed(b, [op.lhs, capacity], [x, slopes])
    ]
    return with_valid_shape(op, b, map_elements(op, b, *operands))


def _bit_value(truth: Values, position: Values) -> Values:
    return truth.astype(np.uint8) << position


def _bit_at(byte: Values, position: Values) -> Values:
    return (byte >> position) & 1


def _packed(b: Backend, truths: Tensor) -> Tensor:
    *outer, extent = b.shape(truths)
    count = apply("ceildiv", extent, 8)
    eights = b.reshape(b.zero_padded(truths, (*outer, count * 8)), (*outer, count, 8))
    bits = b.map(_bit_value, [eights, b.cast(b.iota(8), U8)], U8)
    return b.reshape(b.reduce(bits, "sum", [len(outer) + 1]), (*outer, count))


def _unpacked(b: Backend, packed: Tensor) -> Tensor:
    *outer, count = b.shape(packed)
    bits = b.map(_bit_at, [b.reshape(packed, (*outer, count, 1)), b.cast(b.iota(8), U8)], BOOL)
    return b.reshape(bits, (*outer, count * 8))


@semantics.register
def _compare(op: logic.CompareOp, b: Backend, *operands: Tensor) -> Tensor:
    values = conformed(b, op.tensors, operands)
    if isinstance(op, logic.CmpsOp):
        dtype = b.dtype(values[0])
        least, greatest = dtype.integer_range
        is_held = dtype.is_float or (least <= op.scalar <= greatest and op.scalar % 1 == 0)
        values.append(b.constant(op.scalar, dtype if is_held else F64))
    if not op.packed:
        return with_valid_shape(op, b, map_elements(op, b, *values))
    truths = b.map(maths.compare, values, BOOL, relation=op.relation)
    return with_valid_shape(op, b, as_declared(b, _packed(b, truths), op.result))


@semantics.register
def _where(op: logic.WhereOp, b: Backend, condition: Tensor, *tensors: Tensor) -> Tensor:
    condition = _unpacked(b, condition) if op.packed else condition
    # The choices come first: a packed condition's valid extent is rounded to eights.
    types = op.broadcast_types()
    *tensors_left, condition = conformed(b, [*types[1:], types[0]], [*tensors, condition])
    choices = (
        tensors_left.pop(0) if number is None else b.constant(number, dtype_in(op.result))
        for number in op.scalars
    )
    return with_valid_shape(op, b, map_elements(op, b, condition, *choices))
