"""The ops that `random_tile` draws from. Each function adds a few through its builder, `g`."""

import math

from ascend_xdsl.dialects.ascend.types import dtype_in, static_shape, tensor_type
from ascend_xdsl.dialects.tile import Tile, index, logic, matmul, quant, reduce, sort, views
from ascend_xdsl.dialects.tile.elementwise import PreluOp
from ascend_xdsl.dialects.tile.pointwise import Pointwise
from ascend_xdsl.numerics.dtypes import as_dtype

OPS = {op.name.removeprefix("tile."): op for op in Tile.operations}
FLOATS = ("f32", "f16", "bf16")
DTYPES = (*FLOATS * 3, "i32", "i32", "i16", "i8", "u8", "i64", "bool", "e4m3fn", "e5m2", "hif8")


def _named(family):
    return [name for name, op in OPS.items() if issubclass(op, family)]


def _elementwise(g):
    kind = OPS[name := g.rng.choice(_named(Pointwise))]
    x = g.value()
    shape, dtype = static_shape(x), dtype_in(x)
    count = len(kind.get_irdl_definition().operands)
    thin = [1 if g.rng.random() < 0.2 else n for n in shape]
    operands = g.rng.sample([x, g.value(thin, dtype)] if count > 1 else [x], min(count, 2))
    if kind is PreluOp:
        operands = [x, g.value(shape[1:2] or [1], dtype)]
    elif issubclass(kind, logic.WhereOp):
        packed = shape[-1] % 8 == 0 and g.flip()
        condition = (
            g.value([*shape[:-1], shape[-1] // 8], "u8") if packed else g.value(thin, "bool")
        )
        operands = [condition, *operands][:count]
    choices = {
        **{key: g.scalar(dtype) for key in ("scalar", "first", "second")},
        "reverse": g.flip(),
        "packed": shape[-1] % 8 == 0 and g.flip(),
        "relation": g.rng.choice(list(logic.Relation)),
        "decimals": g.rng.randint(0, 2),
    }
    g.add(name, *operands, **{key: each for key, each in choices.items() if key in kind.clauses()})


def _arithmetic(g):
    x = g.value(dtype=g.rng.choice(FLOATS))
    g.add("add sub mul div maximum", x, g.like(x))


def _cast(g):
    mode = g.rng.choice(["none", "none", "rint", "round", "floor", "ceil", "trunc"])
    x = g.value()
    valid = g.valid(x) if g.rng.random() < 0.2 else None
    y = g.add("cast", x, to=g.rng.choice(DTYPES), mode=mode, saturate=g.flip(), valid=valid)
    if g.flip():
        g.add("cast", y, to=dtype_in(x))


def _view(g):
    x = g.value()
    for _ in range(g.rng.randint(1, 2)):
        at = [g.rng.choice([0, g.rng.randrange(n)]) for n in static_shape(x)]
        left = [n - start for n, start in zip(static_shape(x), at, strict=True)]
        shape = [g.rng.choice([n, g.rng.randint(1, n)]) for n in left]
        if transpose := len(shape) > 1 and g.rng.random() < 0.1:
            shape[-2:] = shape[-1], shape[-2]
        type_ = tensor_type(shape, dtype_in(x))
        x = g.add("view view view slice copy_in", x, at=at, transpose=transpose, type=type_)
    if dtype_in(x).bits == 32 and g.rng.random() < 0.2:
        g.add("view_type", x, type=tensor_type(static_shape(x), "u32"))


def _assemble(g):
    x = g.value()
    for _ in range(g.rng.randint(1, 2)):
        shape, axis = list(static_shape(x)), g.axis(x)
        at = [extent if each == axis else 0 for each, extent in enumerate(shape)]
        shape[axis] *= 2
        other = g.like(x)
        x = g.add(
            "assemble assemble contract copy_out",
            x,
            type=tensor_type(shape, dtype_in(x)),
            keep=False,
        )
        x = g.add(
            "assemble", other, into=x, at=at, atomic=g.rng.choice([None] * 6 + [*views.Combiner])
        )


def _reshape(g):
    x = g.value()
    for _ in range(g.rng.randint(1, 2)):
        shape = static_shape(x)
        shape = g.rng.choice([shape, shape[::-1], [math.prod(shape)], [1, math.prod(shape)]])
        x = g.add("reshape", x, type=tensor_type(shape, dtype_in(x)))


def _reduce(g):
    families = (reduce.Reduction, reduce.AlongAxis, reduce.ArgReduction)
    name = g.rng.choice(_named(families))
    among = {"sum": (1, 2, 3), "prod": (1, 1, -1, 2)}.get(OPS[name].COMBINER)
    x = (
        g.whole_numbers(g.shape(), g.rng.choice([*FLOATS, "i32", "i16"]), among)
        if among
        else g.value()
    )
    g.add(name, x, axis=g.axis(x))


def _combine(g):
    x = g.value()
    g.add([*_named(reduce.Pair), "reduce_acc", "interleave", "deinterleave"], x, g.like(x))
    labels = [g.value(static_shape(x), "i32") for _ in range(2)]
    g.add(_named(reduce.Candidates), x, labels[0], g.like(x), labels[1])


def _softmax(g):
    x = g.value(dtype="f32", rank=2)
    if g.flip():
        g.add("online_softmax", g.input([2, static_shape(x)[1]], "f32"), scalar=0.5)
    else:
        rows = [g.value([1, static_shape(x)[1]], "f32") for _ in range(4)]
        g.add("online_softmax_update", *rows[:2], x, *rows[2:], g.like(x))


def _matmul(g):
    (m, k, n), dtype = g.shape(2) + g.shape(1), g.rng.choice([*FLOATS, "i8", "e4m3fn", "hif8"])
    kind = OPS[name := g.rng.choice(["a_mul_b"] * 4 + _named(matmul.Matmul))]
    wide = "i32" if dtype == "i8" else "f32"
    clauses = {key: g.flip() for key in ("trans_a", "trans_b", "has_bias", "relu")}
    extras = [g.whole_numbers([m, n], wide)] if kind.ACCUMULATES else []
    if dtype == "e4m3fn" and g.flip():
        k = 128
        extras += [g.input(shape, "e8m0", (0.5, 1, 2)) for shape in ([m, 2, 2], [2, n, 2])]
    if clauses["has_bias"]:
        extras.append(g.whole_numbers([1, n], wide, (-41, 7)))
    if dtype == "i8" and g.flip():
        clauses["scale"] = 0.3
    a = g.whole_numbers([k, m] if clauses["trans_a"] or kind.TRANSPOSED[0] else [m, k], dtype)
    b = g.whole_numbers([n, k] if clauses["trans_b"] or kind.TRANSPOSED[1] else [k, n], dtype)
    g.add(name, a, b, *extras, **clauses)


def _index(g):
    x = g.value()
    shape, dtype, axis = list(static_shape(x)), dtype_in(x), g.axis(x)
    held = g.arrays[x].shape
    fewer = [g.rng.choice([n, g.rng.randint(1, n)]) for n in shape]
    mode = g.rng.choice(list(index.ScatterMode))
    match g.rng.randrange(8):
        case 0:
            g.add(
                _named(index.Take),
                x,
                g.indices(g.shape(g.rng.randint(1, 2)), held[axis]),
                axis=axis,
            )
        case 1:
            g.add("gather_element", x, g.indices(fewer, held[axis]), axis=axis)
        case 2:
            g.add("scatter", x, g.indices(fewer, held[axis]), g.like(x), axis=axis, mode=mode)
        case 3:
            g.add(
                "scatter_element", x, g.indices(fewer, held[axis]), scalar=2, axis=axis, mode=mode
            )
        case 4:
            g.add(
                _named(index.IndexAdd),
                x,
                g.like(x),
                g.indices([shape[axis]], held[axis]),
                axis=axis,
                alpha=2,
            )
        case 5:
            vectors = [g.indices([5], n) for n in held[: axis + 1]]
            g.add(
                "index_put",
                x,
                g.value([5, *shape[axis + 1 :]], dtype),
                *vectors,
                accumulate=g.flip(),
            )
        case 6:
            g.add("onehot", g.indices(g.shape(2), 5), classes=5)
        case _:
            cache, rows = g.input([8, 5], dtype), g.input([1, 6], "i32", range(-1, 8))
            g.add("index_outcast", g.value([6, 5], dtype), rows, cache)
            g.add(
                _named(index.PagedGather),
                cache,
                g.indices([1, 7], 8),
                g.indices([1, 4], 4),
                block_size=2,
            )


def _layout(g):
    x = g.value()
    shape, dtype, axes = static_shape(x), dtype_in(x), range(len(static_shape(x)))
    match g.rng.randrange(9):
        case 0:
            g.add(
                "transpose_vnchwconv transpose_movein transpose_moveout",
                x,
                axes=[g.axis(x), g.axis(x)],
            )
        case 1:
            g.add("permute permute_element", x, perm=g.rng.sample(axes, len(axes)))
        case 2:
            g.add(
                "expand expand brcb",
                x,
                type=tensor_type([5 if n == 1 else n for n in shape], dtype),
            )
        case 3:
            g.add("pad", x, scalar=1, right=g.rng.choice([0, 1, 9]), bottom=g.rng.choice([0, 6]))
        case 4:
            g.add("fillpad", x, scalar=2)
        case 5:
            g.add("triul", x, upper=g.flip(), diagonal=g.rng.randint(-3, 3))
        case 6:
            g.add("concat", x, g.like(x), axis=g.axis(x))
        case 7:
            g.add("unpack", g.add("pack", x, keep=False), type=x.type)
        case _:
            x = g.value([*shape[:-1], 8])
            g.add(_named(index.MaskedGather), x, pattern=g.rng.randint(1, 7))
            g.add("deinterleave_single", x)


def _create(g):
    dtype, (count,) = g.rng.choice([*FLOATS, "i32"]), g.shape(1)
    g.add("vec_dup", scalar=g.scalar(as_dtype(dtype)), type=tensor_type(g.shape(), dtype))
    if g.flip():
        g.add("range", start=-2, step=g.scalar(as_dtype(dtype)), type=tensor_type([count], dtype))
    else:
        g.add("uniform", key=g.rng.getrandbits(64), counter=7, type=tensor_type([count], dtype))


def _quantise(g):
    x = g.value(dtype="f32")
    *rows, _ = static_shape(x)
    numbers = [g.value([*rows, 1] if g.flip() or not rows else rows, "f32") for _ in range(2)]
    name = g.rng.choice(_named(quant.RowScaled))
    if g.rng.random() < 0.3:
        g.add("quant_mx", x, axis=g.rng.choice([-1, -2]), round_up=g.flip(), flat=g.flip())
    else:
        g.add(name, x, *numbers[: 1 if name == "quantize_sym" else 2])


def _sort(g):
    x = g.value()
    axis, ascending = g.axis(x), g.flip()
    if g.flip():
        name = g.rng.choice(_named(sort.Sort))
        labels = [g.value(static_shape(x), "i32")] if name == "merge" else []
        k = g.rng.choice([None, g.rng.randint(1, static_shape(x)[axis])])
        g.add(name, x, *labels, axis=axis, ascending=ascending, k=k)
    else:
        pairs = g.add(_named(sort.MakePairs), g.value(dtype="f32"), keep=False)
        pairs = g.add(_named(sort.MergePairs), pairs, k=g.rng.choice([None, 3]), keep=False)
        g.add(_named(sort.Extract), pairs, indices=g.flip(), ascending=ascending)


MAKERS = [
    *[_elementwise] * 7,
    *[_arithmetic, _reduce, _layout, _index, _cast, _view] * 2,
    *(_assemble, _reshape, _combine, _softmax, _matmul, _create, _quantise, _sort),
]
