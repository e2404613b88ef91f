"""The reductions, products and searches that the body of a `linalg` op may stand for.

MLIR leaves their order open. They take that of the engines, in which a narrow float accumulates
in f32 and rounds once.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue

from ....dialects.ascend.shapes import dense_strides
from ....dialects.ascend.sizes import Shape, product
from ....numerics import maths
from ....numerics.dtypes import BOOL, DType
from ....numerics.reductions import COMBINE, identity
from ...backend import Backend, Tensor
from ..composites import first_extreme
from .accesses import Linear, regrouped, ungrouped
from .accumulations import Combination, Search
from .arithmetic import chosen, compared
from .lanes import Lanes
from .values import dtype_of, unsigned

Loops = Sequence[int]


def _spread(b: Backend, x: Tensor, loops: Loops, shape: Shape) -> Tensor:
    """`x`, repeated along those of `loops` on which it does not vary."""
    return b.broadcast(x, tuple(shape[k] if k in loops else n for k, n in enumerate(b.shape(x))))


def _neutral(b: Backend, combiner: str, dtype: DType) -> Tensor:
    if dtype.is_float:
        return b.constant(identity(combiner, dtype.computed_in.storage), dtype)
    least, greatest = dtype.integer_range
    return b.constant(greatest if combiner == "min" else least, dtype)


def combined(lanes: Lanes, found: Combination, start: Tensor, loops: Loops) -> Tensor:
    """Return the result of a plain reduction over `loops`, combined with its initial `start`."""
    b, (step, term, combiner) = lanes.b, found
    x, dtype = _spread(b, lanes.tensor(lanes[term], term), loops, lanes.shape), dtype_of(term)
    if combiner in ("sum", "prod"):
        return b.map(COMBINE[combiner], [start, b.reduce(x, combiner, loops)], dtype)
    if step.name.endswith("numf"):
        is_nan, wide = compared(b, "ne", x, x), dtype.computed_in
        numbers = b.reduce(chosen(b, is_nan, _neutral(b, combiner, dtype), x), combiner, loops)
        are_all_nan = b.cast(b.reduce(is_nan, "min", loops), BOOL)
        partial = chosen(b, are_all_nan, b.constant(float("nan"), wide), numbers)
    else:
        is_unsigned = step.name.endswith("ui")
        partial = b.reduce(b.cast(x, unsigned(dtype)) if is_unsigned else x, combiner, loops)
    return b.compute(step, (start, b.cast(partial, dtype)))[0]


def factors_of(
    found: Combination, loops_of: Mapping[Any, set[int]], reduced: Loops
) -> list[tuple[SSAValue, set[int]]] | None:
    """Return the two factors and their loops if the sum is a matrix product, else `None`."""
    multiply = found.term.owner
    if found.combiner != "sum" or not isinstance(multiply, arith.MulfOp | arith.MuliOp):
        return None
    casts = [operand.owner if _is_cast(operand.owner) else None for operand in multiply.operands]
    pairs = zip(casts, multiply.operands, strict=True)
    sources = [cast.operands[0] if isinstance(cast, Operation) else x for cast, x in pairs]
    if not (found.term.has_one_use() and all(source in loops_of for source in sources)):
        return None
    left, right = (loops_of[source] for source in sources)
    if (left ^ right).issubset(reduced):
        return None
    is_widening = all(isinstance(cast, arith.ExtFOp | arith.ExtSIOp) for cast in casts)
    is_exact = is_widening and dtype_of(sources[0]) is dtype_of(sources[1]) is not BOOL
    return list(zip(sources if is_exact else multiply.operands, (left, right), strict=True))


def _is_cast(op: object) -> bool:
    return isinstance(op, Operation) and op.name.startswith(
        ("arith.ext", "arith.trunc", "arith.sitofp", "arith.uitofp")
    )


def contracted(
    lanes: Lanes, factors: Sequence[tuple[SSAValue, set[int]]], start: Tensor, loops: Loops
) -> Tensor:
    """Return `start` plus the matrix product of `factors`, summed over `loops`."""
    b, shape, ((left, on_left), (right, on_right)) = lanes.b, lanes.shape, factors
    batch, rows, columns = (
        sorted(group.difference(loops))
        for group in (on_left & on_right, on_left - on_right, on_right - on_left)
    )

    def matrices(value: SSAValue, *last: Loops) -> Tensor:
        x = _spread(b, lanes.tensor(lanes[value], value), [*batch, *last[0], *last[1]], shape)
        return regrouped(b, x, [*([loop] for loop in batch), *last])

    dtype = b.dtype(start)
    total = b.matmul(
        matrices(left, rows, loops), matrices(right, loops, columns), dtype.computed_in
    )
    return b.map(maths.add, [start, ungrouped(b, total, [*batch, *rows, *columns], shape)], dtype)


def counting(loops: Loops, shape: Shape) -> Linear:
    """Return the index that numbers the points along `loops`, in row-major order."""
    steps = dict(zip(loops, dense_strides(shape[loop] for loop in loops), strict=True))
    return Linear(0, tuple(steps.get(loop, 0) for loop in range(len(shape))))


def searched(lanes: Lanes, found: Search, loops: Loops, counts: bool) -> tuple[Tensor, ...]:
    """Return the extreme, its label, and the element with that label, ignoring the initial ones.

    `counts` says that the labels are the numbers of the points.
    """
    b, shape, dtype = lanes.b, lanes.shape, dtype_of(found.value)
    x = _spread(b, lanes.tensor(lanes[found.value], found.value), loops, shape)
    x = b.cast(x, unsigned(dtype)) if found.is_unsigned else x
    labels = None if counts else lanes.tensor(lanes[found.label], found.label)
    candidates = x
    if found.stops_at_nan and dtype.is_float:
        at = counting(loops, shape).lanes(b, shape)
        end = b.size_value(product(shape[loop] for loop in loops))
        first_nan = b.reduce(chosen(b, compared(b, "ne", x, x), at, end), "min", loops)
        is_before = compared(b, "lt", at, first_nan)
        candidates = chosen(b, is_before, x, _neutral(b, found.combiner, dtype))
    best, label = first_extreme(b, candidates, found.combiner, loops, labels)
    extreme = best if candidates is x else b.reduce(x, found.combiner, loops)
    return b.cast(extreme, dtype), b.cast(label, dtype_of(found.label)), b.cast(best, dtype)


def starts_afresh(found: Search, extreme: object, label: object) -> bool:
    """Whether these initial values cannot change a search whose labels number the points."""
    dtype = dtype_of(found.value)
    if dtype.is_float:
        return (extreme, label) == (identity(found.combiner, dtype.computed_in.storage), 0)
    least, greatest = (0, -1) if found.is_unsigned else dtype.integer_range
    return (extreme, label) == (greatest if found.combiner == "min" else least, 0)
