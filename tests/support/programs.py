"""Seeded programs of backend operations: the tangles of views and writes that fusion must undo."""

import math
import random

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region
from xdsl.irdl import irdl_op_definition, var_operand_def, var_result_def

from ascend_xdsl.dialects.ascend.base import AscendOp
from ascend_xdsl.dialects.ascend.clauses import Int
from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.interpreters.numpy_backend import NumpyBackend
from ascend_xdsl.interpreters.registry import semantics
from ascend_xdsl.numerics import maths
from ascend_xdsl.numerics.dtypes import BF16, BOOL, F16, F32, F64, I8, I32, I64, U16, dtype_of
from ascend_xdsl.numerics.rounding import encode

DTYPES = (F32, F32, F32, F16, BF16, F64, I8, I32, I64, U16)
EXTENTS = (1, 2, 3, 4, 6, 8, 15, 16, 17, 32, 33, 48, 70, 130)
LONG_EXTENTS = (2048, 2049, 4100, 40000)


@irdl_op_definition
class ProgramOp(AscendOp):
    name = "test.program"
    inputs = var_operand_def()
    outputs = var_result_def()
    seed = Int()


@semantics.register
def _program(op: ProgramOp, b, *inputs):
    return _run(op.seed, b, inputs)


def _run(seed, b, inputs):
    rng, values = random.Random(seed), list(inputs)
    for _ in range(rng.randint(1, 9)):
        x = values[-1] if rng.random() < 0.7 else rng.choice(values)
        values.append(rng.choice(STEPS)(rng, b, x, values))
    return (values[-1], *rng.sample(values, rng.randint(0, 2)))


def _like(rng, b, x, values):
    """Another value, in the shape and dtype of `x`."""
    shape, size = b.shape(x), math.prod(b.shape(x))
    other = rng.choice([each for each in values if math.prod(b.shape(each)) >= size] or [x])
    return b.cast(b.reshape(b.read(other, 0, (size,), (1,)), shape), b.dtype(x))


def _unary(rng, b, x, values):
    if b.dtype(x) is F32 and rng.random() < 0.5:
        return b.map(rng.choice((maths.tanh, maths.sigmoid)), [x], F32)
    return b.cast(x, rng.choice(DTYPES))


def _binary(rng, b, x, values):
    function = rng.choice((maths.add, maths.multiply, maths.maximum))
    return b.map(function, [x, _like(rng, b, x, values)], b.dtype(x))


def _select(rng, b, x, values):
    other = _like(rng, b, x, values)
    return b.map(maths.select, [b.map(maths.less, [x, other], BOOL), x, other], b.dtype(x))


def _block(rng, shape):
    sizes = tuple(rng.choice((n, n, 1, rng.randint(1, n))) for n in shape)
    return tuple(rng.randint(0, n - m) for m, n in zip(sizes, shape, strict=True)), sizes


def _slice(rng, b, x, values):
    return b.slice(x, *_block(rng, b.shape(x)))


def _transpose(rng, b, x, values):
    return b.transpose(x, rng.sample(range(len(b.shape(x))), len(b.shape(x))))


def _reshape(rng, b, x, values):
    rest, shape = math.prod(b.shape(x)), []
    for _ in range(rng.randint(0, 2)):
        shape.append(rng.choice([n for n in range(1, 70) if rest % n == 0]))
        rest //= shape[-1]
    return b.reshape(x, tuple(rng.sample([*shape, rest], len(shape) + 1)))


def _strided(rng, size):
    step = rng.choice((1, 2, 2, 3, -1))
    columns = min(rng.choice(EXTENTS), (size - 1) // abs(step) + 1)
    reach, pitch = (columns - 1) * abs(step), rng.choice((0, 1, columns * abs(step), 200))
    rows = min(rng.choice(EXTENTS), (size - 1 - reach) // max(pitch, 1) + 1)
    return reach * (step < 0), (rows, columns), (pitch, step)


def _read(rng, b, x, values):
    return b.read(x, *_strided(rng, math.prod(b.shape(x))))


def _write(rng, b, x, values):
    offset, shape, strides = _strided(rng, math.prod(b.shape(x)))
    piece = b.cast(b.broadcast(b.iota(shape[1]), shape), b.dtype(x))
    return b.write(b.copy(x), piece, offset, strides)


def _insert(rng, b, x, values):
    result = b.copy(x) if rng.random() < 0.5 else b.zeros(b.shape(x), b.dtype(x))
    for _ in range(rng.randint(1, 3)):
        offsets, sizes = _block(rng, b.shape(x))
        piece = b.slice(_like(rng, b, x, values), (0,) * len(sizes), sizes)
        result = b.insert(result, piece, offsets)
    return result


def _halves(rng, b, x, values):
    """Two writes that cover their tensor, as a concat in the tile framework does."""
    shape, axis = b.shape(x), rng.randrange(len(b.shape(x)))
    whole = b.zeros(tuple(n * (1 + (i == axis)) for i, n in enumerate(shape)), b.dtype(x))
    whole = b.insert(whole, x, (0,) * len(shape))
    offsets = tuple(n * (i == axis) for i, n in enumerate(shape))
    return b.insert(whole, _like(rng, b, x, values), offsets)


def _concat(rng, b, x, values):
    others = [_like(rng, b, x, values) for _ in range(rng.randint(1, 2))]
    return b.concat([x, *others], rng.randrange(len(b.shape(x))))


def _reduce(rng, b, x, values):
    rank = len(b.shape(x))
    axes = rng.choice(([rank - 1], [0], rng.sample(range(rank), rng.randint(1, rank))))
    return b.reduce(x, rng.choice(("sum", "sum", "prod", "max", "min")), axes)


def _normalise(rng, b, x, values):
    return b.map(maths.subtract, [b.widen(x), _reduce(rng, b, x, values)], b.dtype(x))


def _scan(rng, b, x, values):
    return b.scan(x, rng.choice(("sum", "sum", "prod")), rng.randrange(len(b.shape(x))))


def _scrambled(position, *, extent):
    return (position * position + 7 * position) % (2 * extent) - extent


def _indices(rng, b, x):
    """Indices into one axis of `x`, negative ones too. They may repeat along some of the axes."""
    shape, axis = list(_block(rng, b.shape(x))[1]), rng.randrange(len(b.shape(x)))
    shape[axis] = rng.choice(EXTENTS[:11])
    own = tuple(n if i == axis else rng.choice((1, 1, n)) for i, n in enumerate(shape))
    counted = b.reshape(b.iota(math.prod(own)), own)
    indices = b.map(_scrambled, [counted], rng.choice((I32, I64)), extent=b.shape(x)[axis])
    return b.broadcast(indices, tuple(shape)), axis


def _gather(rng, b, x, values):
    return b.gather(x, *_indices(rng, b, x))


def _scatter(rng, b, x, values):
    indices, axis = _indices(rng, b, x)
    updates = _like(rng, b, x, values)
    updates = b.gather(b.flat(updates), b.flat(indices), 0)
    combiner = rng.choice((None, "sum", "prod"))
    return b.scatter(x, indices, b.reshape(updates, b.shape(indices)), axis, combiner)


def _sort(rng, b, x, values):
    axis, most = rng.randrange(len(b.shape(x))), rng.choice((None, 1, 3, 8, 50))
    order = b.sort_order(x, axis, rng.random() < 0.5, most)
    return order if rng.random() < 0.5 else b.gather(x, order, axis)


def _matmul(rng, b, x, values):
    shape = b.shape(x) if len(b.shape(x)) > 1 else (1, *b.shape(x))
    if shape[-2] > 200 or b.dtype(x) in (F64, I64):
        return x
    x, other = (b.reshape(each, shape) for each in (x, _like(rng, b, x, values)))
    columns = rng.randint(1, shape[-2])
    other = b.slice(other, (0,) * len(shape), (*shape[:-2], columns, shape[-1]))
    other = b.transpose(other, (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2))
    if rng.random() < 0.5:
        other = b.reshape(b.flat(other), b.shape(other))
    return b.matmul(x, other, F32 if b.dtype(x).is_float else I32)


STEPS = (_unary, _binary, _select, _slice, _transpose, _reshape, _read, _write, _insert, _halves)
STEPS += (_unary, _binary, _concat, _reduce, _reduce, _normalise, _normalise, _scan, _matmul)
STEPS += (_gather, _scatter, _sort)


def random_program(seed):
    """A module and its inputs, some of which are reversed, transposed or sliced."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    inputs = []
    for _ in range(2):
        shape = [rng.choice(EXTENTS) for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.2:
            shape = rng.sample([rng.choice(LONG_EXTENTS), rng.choice(EXTENTS[:9])], 2)
        values = numbers.normal(0, 4, shape)
        if rng.random() < 0.2:
            values.flat[:: rng.randint(5, 500)] = rng.choice((np.nan, -np.nan, np.inf, -0.0, 0.0))
        dtype = rng.choice(DTYPES)
        with np.errstate(all="ignore"):
            x = encode(values, dtype).view(dtype.numpy)
        inputs.append(rng.choice((x, x, x, x.T, x[::-1], x[..., ::2])))
    results = _run(seed, NumpyBackend({}), inputs)
    block = Block(arg_types=[tensor_type(x.shape, dtype_of(x)) for x in inputs])
    types = [tensor_type(x.shape, dtype_of(x)) for x in results]
    block.add_ops([op := ProgramOp(*block.args, seed=seed, type=types), func.ReturnOp(*op.results)])
    return ModuleOp([func.FuncOp("program", (block.arg_types, types), Region(block))]), inputs
