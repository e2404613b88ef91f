"""How to add each family of `tile` ops to a random function. `tile_control` has the loops."""

from __future__ import annotations

import math
from collections.abc import Sequence

from xdsl.ir import SSAValue
from xdsl.irdl import VariadicDef

from ...dialects.ascend.sizes import Size
from ...dialects.ascend.types import dtype_in, static_shape, tensor_type
from ...dialects.tile import (
    create,
    elementwise,
    index,
    layout,
    logic,
    lowered,
    matmul,
    quant,
    reduce,
    scalar,
    sort,
    unary,
    views,
)
from ...dialects.tile.base import TileOp
from ...dialects.tile.cast import CastOp
from ...dialects.tile.pointwise import Pointwise
from ...numerics.casts.rules import modes_for
from ...numerics.dtypes import BOOL, DTYPES, E4M3FN, E8M0, F32, HIF8, I8, I32, U8, DType
from ...numerics.modes import Mode
from .builder import Unsuitable, sources_of
from .catalogue import Recipes
from .choices import FLOATS, Feature
from .tile_builder import TileBuilder, room_of

RECIPES = Recipes()
COMMON = (
    *(elementwise.AddOp, elementwise.SubOp, elementwise.MulOp, elementwise.DivOp),
    *(elementwise.MaximumOp, scalar.AddsOp, scalar.MulsOp, unary.AbsOp, unary.NegOp, unary.ExpOp),
    *(CastOp, views.ViewOp, views.AssembleOp, views.ReshapeOp, logic.CmpOp, logic.WhereTTOp),
    *(reduce.RowSumSingleOp, reduce.RowMaxSingleOp, matmul.AMulBOp),
)
Kind = type[TileOp]


def _with_dtype(b: TileBuilder, x: SSAValue, dtypes: Sequence[DType]) -> SSAValue:
    """`x` if it has one of `dtypes`, and else a value like it that has."""
    return x if dtype_in(x) in dtypes else b.like(x, b.draw.pick(dtypes))


def _with_rank(b: TileBuilder, x: SSAValue, rank: int) -> SSAValue:
    return x if b.rank(x) == rank else b.fresh(b.draw.shape(rank), dtype_in(x))


def _with_last_extent(b: TileBuilder, x: SSAValue, multiple: int) -> SSAValue:
    *rows, last = room_of(x) or [1]
    return x if last % multiple == 0 else b.input([*rows[-2:], multiple], dtype_in(x))


def _axis(b: TileBuilder, x: SSAValue) -> int:
    if not b.rank(x):
        raise Unsuitable
    return b.draw.between(0, b.rank(x) - 1)


def _replaced(shape: Sequence[int], axis: int, extent: int) -> list[int]:
    return [*shape[:axis], extent, *shape[axis + 1 :]]


def _unusual(b: TileBuilder, x: SSAValue) -> dict[str, object]:
    """Now and then, the clauses that any op takes: a dtype, a valid block or a tile shape."""
    draw, clauses = b.draw, dict[str, object]()
    if draw.chance(0.06, Feature.LOOSE):
        clauses["to"] = draw.dtype()
    if draw.chance(0.06, Feature.VIEWS):
        clauses["valid"] = b.valid(room_of(x))
    if draw.chance(0.5, Feature.TILES):
        clauses["vec"] = b.tile_shape(b.rank(x))
    return clauses


@RECIPES.register(TileOp, weight=4)
def _from_declaration(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """Any op whose operands all have one type, such as a transpose, a sort or a plug-in's op."""
    declared = kind.get_irdl_definition()
    counts = (
        b.draw.between(0, 2) if isinstance(d, VariadicDef) else 1 for _, d in declared.operands
    )
    count = sum(counts) or len(declared.operands)
    operands = [x, *(b.like(x) for _ in range(count - 1))][:count]
    operands = b.draw.shuffled(operands) if b.draw.chance(0.3) else operands
    must_be_told = kind.infer is TileOp.infer
    return b.make(kind, *operands, type=[x.type] * len(declared.results) if must_be_told else None)


@RECIPES.register(lowered.Marker, weight=0.2)
def _marker(b: TileBuilder, kind: Kind, x: SSAValue) -> None:
    b.insert(kind())


# Elementwise ops


@RECIPES.register(Pointwise, weight=12)
def _elementwise(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    if dtype_in(x).kind not in (kinds := getattr(kind, "KINDS", [dtype_in(x).kind])):
        x = b.like(x, b.draw.pick([each for each in (*FLOATS, I32, I8, U8) if each.kind in kinds]))
    if kind is elementwise.PreluOp:
        return b.make(kind, x, b.tensor_like(x, static_shape(x)[1:2] or [1], dtype_in(x)))
    others = [b.operand_like(x) for _ in kind.get_irdl_definition().operands[1:]]
    operands = b.draw.shuffled([x, *others]) if b.draw.chance(0.7) else [x, *others]
    return b.make(kind, *operands, **_unusual(b, x))


@RECIPES.register(logic.WhereOp, weight=1.5)
def _where(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw, count = b.draw, len(kind.get_irdl_definition().operands) - 1
    if isinstance(x.owner, logic.Predicate) and draw.chance(0.8):
        condition, x = x, x.owner.operands[0]
    elif draw.flip():
        condition = b.make(logic.CmpOp, x, b.operand_like(x))
    elif room_of(x)[-1:] in ([8], [16], [32]) and draw.flip():
        condition = b.input([*room_of(x)[:-1], room_of(x)[-1] // 8], U8)
    else:
        condition = b.operand_like(x, BOOL)
    choices = [x, b.operand_like(x)]
    if isinstance(condition.owner, logic.CmpOp) and draw.flip():
        choices = list(condition.owner.tensors)
    return b.make(kind, condition, *draw.shuffled(choices[:count]), **_unusual(b, x))


@RECIPES.register(CastOp, weight=3)
def _cast(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw, target = b.draw, b.draw.dtype()
    earlier = [each for source in sources_of(x) for each in (source, *sources_of(source))]
    earlier = list(filter(b.is_tensor, earlier))
    if earlier and draw.chance(0.4 if isinstance(x.owner, CastOp) else 0.15):
        target = dtype_in(draw.pick(earlier[:2]))
    mode = draw.pick(modes_for(dtype_in(x), target)) if draw.flip() else Mode.NONE
    return b.make(kind, x, **_unusual(b, x) | {"to": target, "mode": mode})


# Views


def _part(b: TileBuilder, room: Sequence[int]) -> list[int]:
    """The shape of a block within `room`."""
    if b.draw.chance(0.2):
        return list(room)
    return [b.draw.pick((n, -(-n // 2), b.draw.between(min(n, 1), n))) for n in room]


def _offsets(b: TileBuilder, room: Sequence[int], block: Sequence[int]) -> list[Size] | None:
    offsets = [b.offset(whole - part) for whole, part in zip(room, block, strict=True)]
    return offsets if any(offsets) or b.draw.flip() else None


@RECIPES.register(views.Reading, weight=4)
def window(b: TileBuilder, kind: type[views.Reading], x: SSAValue) -> SSAValue:
    """A block of `x`. After a write, it is often the block that was written."""
    draw, dtype, room = b.draw, dtype_in(x), room_of(x)
    shape = _part(b, room)
    at = _offsets(b, room, shape)
    if isinstance(write := x.owner, views.Writing) and draw.flip():
        shape = room_of(write.x)
        at = write.at if draw.chance(0.7) else _offsets(b, room, shape)
    transpose = len(shape) > 1 and draw.chance(0.12)
    if transpose or kind.TRANSPOSED:
        shape[-2:] = shape[-2:][::-1]
    if kind.CONVERTS and draw.chance(0.2):
        dtype = draw.dtype()
    elif kind is views.ViewTypeOp or draw.chance(0.05, Feature.LOOSE):
        alike = [each for each in DTYPES.values() if each.bits == dtype.bits]
        dtype = draw.pick([each for each in alike if each.kind not in ("complex", "bool")])
    return b.make(
        kind,
        x,
        at=at,
        valid=b.valid(shape) if draw.chance(0.3, Feature.VIEWS) else None,
        transpose=transpose,
        memory=draw.pick(list(views.Memory)) if draw.chance(0.1) else None,
        type=tensor_type(shape, dtype),
    )


def write(b: TileBuilder, kind: Kind, x: SSAValue, into: SSAValue) -> SSAValue:
    """`into` with `x` written over a part of it, which is often the part that `x` came from."""
    at = _offsets(b, room_of(into), room_of(x))
    if isinstance(view := x.owner, views.Reading) and view.x.type == into.type and b.draw.flip():
        at = at if view.transposes else view.at
    return b.make(kind, x, into=into, at=at, atomic=_combiner(b, kind))


def _combiner(b: TileBuilder, kind: Kind) -> views.Combiner | None:
    is_atomic = kind is views.AtomicRmwOp or b.draw.chance(0.2)
    return b.draw.pick(list(views.Combiner)) if is_atomic else None


@RECIPES.register(views.Writing, weight=3)
def _assemble(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw, room, dtype = b.draw, room_of(x), dtype_in(x)
    match draw.between(0, 4):
        case 0:  # A part of `x` is written over.
            return write(b, kind, b.tensor_like(x, _part(b, room), dtype), x)
        case 1 if isinstance(view := x.owner, views.Reading) and dtype_in(view.x) is dtype:
            return write(b, kind, x, draw.pick((view.x, b.like(view.x))))
        case 2 if isinstance(last := x.owner, views.Writing):  # One more write of the same size.
            block = b.like(last.x, dtype)
            if draw.flip():
                return b.make(kind, block, into=x, at=last.at, atomic=_combiner(b, kind))
            return write(b, kind, block, x)
        case 1 | 2:
            larger = [n + draw.pick((0, 0, 1, n)) for n in room]
            return write(b, kind, x, b.tensor_like(x, larger, dtype))
    # A new tensor is made of blocks that lie side by side, or of `x` alone.
    axis, count = _axis(b, x), draw.pick((1, 2, 2, 2, 3))
    type_, whole = tensor_type(_replaced(room, axis, count * room[axis]), dtype), None
    places = draw.shuffled(range(count)) if draw.chance(0.3) else list(range(count))
    for place in places[: -1 if count > 1 and draw.chance(0.15) else None]:
        at = _replaced([0] * len(room), axis, place * room[axis])
        block, atomic = x if whole is None else b.like(x), None
        if kind is views.AtomicRmwOp:
            whole, atomic = whole or b.argument(type_), _combiner(b, kind)
        whole = b.add(kind(block, into=whole, at=at, atomic=atomic, type=type_))
    assert whole is not None
    b.pool.append(whole)
    return whole


@RECIPES.register(views.ReshapeOp, weight=1.5)
def _reshape(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    room = room_of(x)
    count, earlier = math.prod(room), filter(b.is_tensor, sources_of(x))
    shapes = [room, room[::-1], [count], [1, count], [count, 1], [1, *room], [*room, 1]]
    shapes += [[n, count // n] for n in (2, 3, 4) if count % n == 0]
    shapes += [[n for n in room if n != 1] or [1], [math.prod(room[:-1]), *room[-1:]]]
    shapes += [shape for shape in map(room_of, earlier) if math.prod(shape) == count] * 4
    shape = b.draw.pick(shapes)
    valid = b.valid(shape) if b.draw.chance(0.25, Feature.VIEWS) else None
    return b.make(kind, x, valid=valid, type=tensor_type(shape, dtype_in(x)))


# Layout


@RECIPES.register(layout.Broadcast)
def _expand(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    shape = room_of(x)
    if 1 in shape or b.draw.chance(0.1):
        shape = [min(b.draw.extent(), 9) if n == 1 and b.draw.chance(0.8) else n for n in shape]
    else:
        x = b.tensor_like(x, _replaced(shape, _axis(b, x), 1), dtype_in(x))
    return b.make(kind, x, type=tensor_type(shape, dtype_in(x)))


@RECIPES.register(layout.Permute, weight=0.7)
def _permute(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    if isinstance(x.owner, layout.Reordering) and b.draw.chance(0.3):
        order = x.owner.permutation()
        return b.make(kind, x, perm=sorted(range(len(order)), key=order.__getitem__))
    return b.make(kind, x)


@RECIPES.register(layout.ConcatOp)
def _concat(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    room, axis = room_of(x), _axis(b, x)
    shapes = [room, room, _replaced(room, axis, b.draw.between(1, 5))]
    count = b.draw.pick((0, 1, 1, 1, 2))
    others = [b.tensor_like(x, b.draw.pick(shapes), dtype_in(x)) for _ in range(count)]
    return b.make(kind, *b.draw.shuffled([x, *others]), axis=axis - len(room) * b.draw.chance(0.2))


@RECIPES.register(layout.UnpackOp, weight=0.2)
def _unpack(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    packed = x if isinstance(x.owner, layout.PackOp) else b.add(layout.PackOp(x))
    dtype = dtype_in(sources_of(packed)[0]) if b.draw.flip() else b.draw.pick((*FLOATS, I32, I8))
    return b.make(kind, packed, type=layout.divided(packed, dtype.itemsize, dtype))


@RECIPES.register(layout.DeinterleaveSingleOp, index.MaskedGather, weight=0.3)
def _every_other(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    return b.make(kind, _with_last_extent(b, x, 4), pattern=b.draw.between(1, 7))


@RECIPES.register(create.VecDupOp)
def _fill(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """A filled tensor is offered by itself, or at once goes with `x` into an op of the pass's."""
    dynamic = b.offset(5) if b.draw.chance(0.1) else None
    valid = b.valid(room_of(x)) if b.draw.chance(0.3, Feature.VIEWS) else None
    filled = b.make(kind, dynamic=dynamic, valid=valid, type=tensor_type(room_of(x), dtype_in(x)))
    if b.draw.chance(0.8) and (user := b.catalogue.binary_user(b.draw)):
        return b.make(user, *b.draw.shuffled([x, filled]))
    return filled


@RECIPES.register(create.Series, weight=0.5)
def _series(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    dtype = dtype_in(x) if kind is create.RangeOp else b.draw.pick(FLOATS)
    clauses = {"key": b.draw.rng.getrandbits(64), "rounds": b.draw.pick((7, 10))}
    clauses |= {name: b.draw.pick((0, 0, 7)) for name in ("first", "counter", "counter_high")}
    return b.make(kind, type=tensor_type(b.draw.shape(1), dtype), **clauses)


# Reductions and products


@RECIPES.register(reduce.Reduction, reduce.AlongAxis, reduce.ArgReduction, weight=3)
def _reduce(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    widens = not issubclass(kind, reduce.ArgReduction) and b.draw.chance(0.1, Feature.LOOSE)
    return b.make(kind, x, to=(F32 if dtype_in(x).is_float else I32) if widens else None)


@RECIPES.register(reduce.Candidates, sort.MergeOp, weight=0.3)
def _labelled(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    operands = [x, b.like(x, I32)]
    return b.make(kind, *operands, *([] if kind is sort.MergeOp else map(b.like, operands)))


@RECIPES.register(reduce.OnlineSoftmaxOp, reduce.OnlineSoftmaxUpdateOp, weight=0.3)
def _online_softmax(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    x = _with_dtype(b, _with_rank(b, x, 2), [F32])
    if kind is reduce.OnlineSoftmaxOp:
        return b.make(kind, x)
    rows = [b.tensor_like(x, [1, static_shape(x)[1]], F32) for _ in range(4)]
    return b.make(kind, *rows[:2], x, *rows[2:], b.like(x))


@RECIPES.register(matmul.Matmul, weight=1.5)
def _matmul(b: TileBuilder, kind: type[matmul.Matmul], x: SSAValue) -> SSAValue:
    draw = b.draw
    x = _with_dtype(b, _with_rank(b, x, 2), (*FLOATS, *FLOATS, I8, I8, E4M3FN, HIF8))
    dtype, scales = dtype_in(x), list[SSAValue]()
    wide = F32 if dtype.is_float else I32
    trans_a, trans_b, has_bias = (draw.chance(0.3) for _ in range(3))
    swaps_a, swaps_b = trans_a or kind.TRANSPOSED[0], trans_b or kind.TRANSPOSED[1]
    m, k = room_of(x)[:: -1 if swaps_a else 1]
    n = draw.pick((m, k, draw.extent()))
    if dtype is E4M3FN and draw.flip():
        k, x = 128, b.input((128, m) if swaps_a else (m, 128), dtype)
        scales = [b.input(shape, E8M0) for shape in ([m, 2, 2], [2, n, 2])]
    right = [n, k] if swaps_b else [k, n]
    if draw.chance(0.2):
        other = b.add(layout.TransposeVnchwconvOp(b.input(right[::-1], dtype), axes=(0, 1)))
    else:
        other = b.tensor_like(x, right, dtype)
    addends = [[m, n]] * kind.ACCUMULATES + [[1, n]] * has_bias
    return b.make(
        kind,
        *(x, other, *scales),
        *(b.tensor_like(x, shape, wide) for shape in addends),
        trans_a=trans_a,
        trans_b=trans_b,
        has_bias=has_bias,
        trans_a_scale=False,
        trans_b_scale=False,
        scale=draw.pick((0.3, 2, -0.5)) if draw.chance(0.5 if dtype is I8 else 0.1) else None,
        tf32=draw.pick((Mode.RINT, Mode.ROUND)) if draw.chance(0.15) else Mode.NONE,
        to=wide if draw.chance(0.3) else None,
    )


# Indices


@RECIPES.register(index.Indexed, index.IndexAdd, weight=1.5)
def _along_axis(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw, axis, dtype = b.draw, _axis(b, x), dtype_in(x)
    room, count = room_of(x), draw.between(1, 5)
    if issubclass(kind, index.Take):
        others = [b.indices(draw.pick(([count], [room[axis]], [2, count])))]
    elif issubclass(kind, index.IndexAdd):
        others = [b.tensor_like(x, _replaced(room, axis, count), dtype), b.indices([count])]
    else:
        others = [b.indices(_part(b, room))]
        others += [b.like(x)] if kind is index.ScatterOp else []
    if kind is index.ScatterElementOp:
        return b.make(kind, x, *others, axis=axis, scalar=draw.number(dtype))
    return b.make(kind, x, *others, axis=axis, alpha=draw.pick((1, draw.number(dtype))))


@RECIPES.register(
    index.IndexPutOp, index.OneHotOp, index.IndexOutcastOp, index.PagedGather, weight=0.7
)
def _by_rows(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    count, dtype = b.draw.between(1, 5), dtype_in(x)
    if kind is index.OneHotOp:
        return b.make(kind, b.indices(b.draw.shape(2, 40)), classes=count)
    if kind is index.IndexPutOp:
        indexed = _axis(b, x) + 1
        updates = b.tensor_like(x, [count, *room_of(x)[indexed:]], dtype)
        return b.make(kind, x, updates, *(b.indices([count]) for _ in range(indexed)))
    x = _with_rank(b, x, 2)
    width = room_of(x)[1]
    if kind is index.IndexOutcastOp:
        return b.make(kind, b.tensor_like(x, [count, width], dtype), b.indices([1, count]), x)
    start = b.draw.pick((0, b.draw.between(0, width - 1)))
    operands = b.input([8, width], dtype), b.indices([1, count]), b.indices([1, 4])
    return b.make(kind, *operands, block_size=2, start=start, width=width - start)


# Quantisation and sorts


@RECIPES.register(quant.RowScaled, quant.QuantMxOp, weight=0.7)
def _quantise(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    x = _with_dtype(b, x, [I8, U8] if kind is quant.DequantizeOp else [F32])
    if kind is quant.QuantMxOp:
        return b.make(kind, x, axis=b.draw.pick((-1, -2)))
    room, axis = room_of(x), _axis(b, x)
    rows = b.draw.pick((_replaced(room, axis, 1), [*room[:axis], *room[axis + 1 :]] or [1]))
    count = {quant.QuantizeSymOp: 1, quant.QuantizeAsymOp: 2}.get(kind) or b.draw.between(1, 2)
    return b.make(kind, x, *(b.tensor_like(x, rows, F32) for _ in range(count)), axis=axis)


@RECIPES.register(sort.OnPairs, weight=0.5)
def _tiled_sort(b: TileBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """All three steps, since pairs mean nothing to other ops."""
    x, steps = _with_dtype(b, x, [F32]), (sort.MakePairs, sort.MergePairs, sort.Extract)
    k = b.draw.pick((None, b.draw.between(1, max(room_of(x)[-1:], default=1))))
    for family in steps:
        kinds = [each for each in b.catalogue.kinds if issubclass(each, family)]
        chosen = kind if issubclass(kind, family) else b.draw.pick(kinds)
        x = b.make(chosen, x, k=k, count=None, tile=0, offset=0)
        b.pool.pop()
    b.pool.append(x)
    return x
