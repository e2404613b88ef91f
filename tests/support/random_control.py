"""Loops, branches and offsets for `random_tile`, whose builder each function takes as `g`."""

from xdsl.dialects import arith, scf, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr
from xdsl.ir import Block, Region

from ascend_xdsl.dialects.ascend.index_operands import index_value
from ascend_xdsl.dialects.ascend.sizes import apply
from ascend_xdsl.dialects.ascend.types import dtype_in, static_shape, tensor_type
from ascend_xdsl.dialects.tile import views
from ascend_xdsl.numerics.errors import AscendError

INDEX = IndexType()
DEEPEST = 2


def constant(g, number):
    return g.append(arith.ConstantOp(IntegerAttr(number, INDEX)))


def integer(g):
    """An `index` value that is not negative: an iterator if there is one, or one from a tensor."""
    match g.rng.randrange(8) if g.iterators else g.rng.randrange(2):
        case 0:
            table = g.input([5], g.rng.choice(["i32", "i64"]), range(5))
            at = g.rng.choice([constant(g, 2), *g.iterators])
            at = g.append(arith.RemUIOp(at, constant(g, 5)))
            return g.append(arith.IndexCastOp(g.append(extract(table, at)), INDEX))
        case 1:
            extent = g.append(tensor.DimOp(g.value(), constant(g, 0)))
            return g.append(arith.MinSIOp(extent, constant(g, 3)))
        case 2:
            kind = g.rng.choice([arith.AddiOp, arith.MuliOp, arith.MaxSIOp, arith.XOrIOp])
            return g.append(kind(g.rng.choice(g.iterators), constant(g, g.rng.randint(1, 3))))
    return g.rng.choice(g.iterators)


def extract(table, position):
    return tensor.ExtractOp(table, [position], table.type.element_type)


def offset(g, most):
    """A size from 0 to `most`."""
    if g.rng.random() < 0.3:
        return g.rng.randint(0, most)
    moving = g.rng.randint(1, 3) * index_value(integer(g)) + g.rng.randint(0, 1)
    return g.rng.choice([moving % (most + 1), apply("min", moving, most)])


def window(g, x=None):
    x = x or g.value()
    rooms = static_shape(x)
    shape = [g.rng.choice([n, g.rng.randint(1, n)]) for n in rooms]
    at = [offset(g, room - n) for room, n in zip(rooms, shape, strict=True)]
    valid = [g.rng.choice([n, n - offset(g, n)]) for n in shape] if g.rng.random() < 0.3 else None
    return g.add("view view slice", x, at=at, valid=valid, type=tensor_type(shape, dtype_in(x)))


def write(g, into=None):
    into = into or g.value()
    x = window(g, g.rng.choice([into, g.like(into)]))
    if g.flip():
        x = g.add("add maximum", x, x)
    at = [offset(g, m - n) for m, n in zip(static_shape(into), static_shape(x), strict=True)]
    return g.add(
        "assemble", x, into=into, at=at, atomic=g.rng.choice([None] * 9 + [*views.Combiner])
    )


def _successor(g, x):
    """A value of the type of `x`, to take its place in the next step or after a branch."""
    if x.type == INDEX:
        return g.append(arith.AddiOp(x, integer(g)))
    try:
        match g.rng.randrange(6):
            case 0 | 1:
                return write(g, x)
            case 2:
                return g.add("add sub maximum", *g.rng.sample([x, g.like(x)], 2))
            case 3 if g.depth < DEEPEST:
                return g.rng.choice([loop, branch])(g, [x])[0]
    except AscendError:
        pass
    return g.rng.choice([each for each in (x, *g.pool[-8:]) if each.type == x.type])


def _fill(g, block, places):
    """Add a few ops to `block`, and yield a successor for each of `places`."""
    for _ in range(g.rng.randint(0, 2)):
        g.grow()
    block.add_op(end := scf.YieldOp(*(_successor(g, each) for each in places)))
    return [g.arrays[each] for each in end.operands]


def _tensors(g):
    x = g.value()
    others = [g.rng.choice([g.like(x), g.value()]) for _ in range(g.rng.randint(0, 2))]
    return [write(g, x) if g.flip() else x, *others]


def loop(g, initial=None):
    if initial is None:
        initial = [*_tensors(g), *[constant(g, 1)] * (g.rng.random() < 0.2)]
    stop = integer(g) if g.rng.random() < 0.4 else constant(g, g.rng.randint(0, 5))
    start, step = (constant(g, g.rng.choice(each)) for each in ([0, 0, 1], [1, 1, 2]))
    body = Block(arg_types=[INDEX, *(each.type for each in initial)])
    with g.inside(body, [g.arrays[each] for each in (start, *initial)]):
        results = _fill(g, body, body.args[1:])
    return g.append_region_op(scf.ForOp(start, stop, step, initial, body), results)


def branch(g, places=None):
    places = places or _tensors(g)
    relation = g.rng.choice(["eq", "ne", "slt", "uge"])
    condition = g.append(arith.CmpiOp(integer(g), constant(g, g.rng.randint(0, 2)), relation))
    sides, results = [Block(), Block()], []
    for side in sides:
        with g.inside(side, []):
            results = _fill(g, side, places)
    types = [each.type for each in places]
    return g.append_region_op(scf.IfOp(condition, types, *map(Region, sides)), results)
