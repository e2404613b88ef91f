"""What a kernel is made of. Each feature writes a few lines, or raises `InvalidKernel`."""

from __future__ import annotations

import math
from collections.abc import Callable

from .eager import DTYPES, FLOATS, Trait, require
from .eager_ops import CASTS, PRODUCTS, cube_alignment
from .reference import LARGEST_SCALAR
from .writer import Extent, Value, Writer, listed, replaced

Feature = Callable[[Writer], object]
_ARITHMETIC = ("{} + {}", "{} - {}", "{} * {}", "pypto.maximum({}, {})", "pypto.minimum({}, {})")


def unary(w: Writer) -> None:
    x = w.pick()
    number = w.random.choice([1, 2, 3]) * (1.0 if x.dtype in FLOATS else 1)
    forms = [f"{x} + {number}", f"{x} * {number}", f"{x} - {number}"]
    forms += [f"pypto.{name}({x})" for name in ("abs", "neg", "relu", "clone")]
    w.tile(x.shape, x.dtype)
    w.define(w.random.choice(forms))


def binary(w: Writer) -> None:
    x = w.pick()
    _combine(w, x, w.operand(x.dtype, x.shape, x.valid))


def _combine(w: Writer, x: Value, y: Value) -> Value:
    w.used |= {x.name, y.name}
    w.tile(tuple(map(max, x.shape, y.shape)), x.dtype)
    form = w.random.choices(_ARITHMETIC, [4, 4, 1, 1, 1])[0]
    return w.define(form.format(*w.random.sample([x, y], 2)))


def broadcast(w: Writer) -> None:
    x = w.pick()
    axis = w.random.randrange(x.rank)
    extent = 1 if x.shape[axis] > 1 else w.new_extent(axis == x.rank - 1)
    shape, valid = replaced(x.shape, axis, extent), replaced(x.valid, axis, w.extent(extent))
    _combine(w, x, w.operand(x.dtype, shape, valid))


def expand(w: Writer) -> None:
    like = w.pick()
    axis = w.random.randrange(like.rank)
    if like.shape[axis] == 1:
        x, extent = like, w.new_extent(axis == like.rank - 1)
        shape, valid = replaced(x.shape, axis, extent), replaced(x.valid, axis, w.extent(extent))
    else:
        shape, valid = like.shape, like.valid
        x = w.operand(like.dtype, replaced(shape, axis, 1), replaced(valid, axis, w.extent(1)))
    w.tile(shape, x.dtype)
    result = w.define(f"pypto.expand_clone({x}, {listed(shape)}{w.valid_shape(shape, valid)})")
    if x is not like:
        _combine(w, like, result)


def fan_in(w: Writer) -> None:
    """Use all tensors of one type again, the newest first, so that all are live at once."""
    total = w.pick()
    alike = [x for x in map(w.value, w.live) if x[1:] == total[1:] and x != total]
    require(alike, "there is something to combine")
    for each in reversed(alike[-9:]):
        total = _combine(w, total, each)


def select(w: Writer) -> None:
    x = w.pick(FLOATS)
    y = w.operand(x.dtype, x.shape, x.valid)
    w.tile(x.shape, x.dtype, "DT_BOOL")
    w.define(f"pypto.where(pypto.gt({x}, {w.random.choice([y, 1.0])}), {y}, {x})")


def cast(w: Writer) -> None:
    x = w.pick(list(CASTS))
    dtype = w.random.choice(CASTS[x.dtype])
    w.tile(x.shape, x.dtype, dtype)
    w.define(f"pypto.cast({x}, pypto.{dtype})")


def fill(w: Writer) -> None:
    like = w.pick(FLOATS)
    w.tile(like.shape, like.dtype)
    valid = w.valid_shape(like.shape, like.valid)
    filled = w.define(f"pypto.full({listed(like.shape)}, 2.0, pypto.{like.dtype}{valid})")
    _combine(w, like, filled)


def reduction(w: Writer) -> None:
    x = w.pick(FLOATS)
    name = w.random.choice(["amax", "amin", *["sum"] * 3 * (x.dtype == "DT_FP32")])
    keeps = x.rank == 2 or w.chance(0.7)
    w.tile(x.shape, x.dtype)
    result = w.define(f"pypto.{name}({x}, {w.random.randrange(x.rank)}, {keeps})")
    if keeps and w.chance(0.4):
        _combine(w, x, result)


def scan(w: Writer) -> None:
    x = w.pick(FLOATS)
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.cumsum({x}, {w.random.randrange(x.rank)})")


def top_k(w: Writer) -> None:
    x = w.pick(["DT_FP32"])
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.topk({x}, {w.random.choice([1, 3, 8, 16])})[0]")


def triangle(w: Writer) -> None:
    x = w.pick()
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.{w.random.choice(['tril', 'triu'])}({x}, {w.random.randint(-2, 4)})")


def pad(w: Writer) -> None:
    x = w.pick(FLOATS)
    bottom, right = w.random.choice([0, 1, 8]), w.random.choice([0, 3, 8, 16])
    w.tile((*x.shape[:-2], x.shape[-2] + bottom, x.shape[-1] + right), x.dtype)
    w.define(f"pypto.pad({x}, [0, {right}, 0, {bottom}])")


def transpose(w: Writer) -> None:
    x = w.pick()
    first, second = sorted(w.random.sample(range(x.rank), 2))
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.transpose({x}, {first}, {second})")


def reshape(w: Writer) -> None:
    """Merge two axes, split one, or both."""
    x = w.pick()
    shape, valid = list(x.shape), list(x.valid)
    merges = x.rank == 4 or w.chance(0.6)
    if merges:
        axis = w.random.randrange(x.rank - 1)
        shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
        valid[axis : axis + 2] = [tuple(map(int.__mul__, valid[axis], valid[axis + 1]))]
    if len(shape) == 1 or not merges or w.chance(0.4):
        axis = w.random.randrange(len(shape))
        common = math.gcd(shape[axis], *valid[axis])
        inner = w.random.choice([n for n in range(1, min(common, 512) + 1) if common % n == 0])
        shape[axis : axis + 1] = [shape[axis] // inner, inner]
        valid[axis : axis + 1] = [tuple(n // inner for n in valid[axis]), w.extent(inner)]
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.reshape({x}, {listed(shape)}{w.valid_shape(shape, valid)})")


def unsqueeze(w: Writer) -> None:
    x = w.pick(ranks=(2, 3))
    w.tile(x.shape, x.dtype)
    w.define(f"pypto.unsqueeze({x}, {w.random.randint(0, x.rank)})")


def view(w: Writer) -> None:
    x = w.pick()
    shape, offsets = list(x.shape), [0] * x.rank
    for axis in w.random.sample(range(x.rank), w.random.choice([1, 1, 2])):
        extent = x.shape[axis]
        shape[axis] = w.random.choice([-(-extent // 2), w.random.randint(1, extent)])
        spare = extent - shape[axis]
        offsets[axis] = w.random.choice([0, spare, w.random.randint(0, spare)])
    valid = w.whole(shape)
    if x.valid == w.whole(x.shape) and w.chance(w.style.partial):
        axis = w.random.randrange(x.rank)
        valid = replaced(valid, axis, _short_extent(w, shape[axis]))
    w.define(f"pypto.view({x}, {listed(shape)}, {listed(offsets)}{w.valid_shape(shape, valid)})")


def _short_extent(w: Writer, most: int) -> Extent:
    """A number up to `most`, which in a loop may be read from a list of lengths."""
    if w.loops and most > LARGEST_SCALAR and w.chance(0.5):
        iterator = w.loops[-1].iterator
        lengths = w.argument("lengths", "DT_INT32", [max(w.extent(iterator)) + 1])
        return w.extent(w.scalar(f"({lengths}[{iterator}] + 1) * {most // (LARGEST_SCALAR + 1)}"))
    return w.extent(w.random.randint(1, most))


def _parts(w: Writer) -> tuple[list[Value], int, list[int]]:
    """Tensors that can be joined, the axis of the join, and the shape of the whole."""
    x = w.pick()
    axis, parts = w.random.randrange(x.rank), [x]
    avoids_repeats = Trait.REPEATED_PART in w.style.avoided
    for _ in range(w.random.choice([1, 1, 2])):
        extent = x.shape[axis] if w.chance(0.6) else w.new_extent(axis == x.rank - 1)
        shape, valid = replaced(x.shape, axis, extent), replaced(x.valid, axis, w.extent(extent))
        part = w.operand(x.dtype, shape, valid)
        parts.append(w.load(*part[1:]) if part in parts and avoids_repeats else part)
        w.used.add(parts[-1].name)
    w.random.shuffle(parts)
    shape = list(replaced(x.shape, axis, sum(each.shape[axis] for each in parts)))
    require(math.prod(shape) <= 2 * w.style.most_elements, "tensors are small")
    w.tile(shape, x.dtype)
    return parts, axis, shape


def concat(w: Writer) -> None:
    parts, axis, _ = _parts(w)
    w.define(f"pypto.concat({listed(parts)}, {axis})")


def assemble(w: Writer) -> None:
    """Join tensors by writing each into one scratch tensor."""
    parts, axis, shape = _parts(w)
    whole = w.define(f"pypto.tensor({listed(shape)}, pypto.{parts[0].dtype})", "t")
    offset = 0
    for each in parts:
        require(each.valid == w.whole(each.shape), "the parts fill the whole")
        offsets = replaced([0] * each.rank, axis, offset)
        w.statement(f"pypto.assemble({each}, {listed(offsets)}, {whole})")
        offset += each.shape[axis]


def gather(w: Writer) -> None:
    x = w.pick()
    axis = w.random.randrange(x.rank)
    count = w.random.choice([x.shape[axis], w.random.randint(1, x.shape[axis])])
    shape = replaced(x.shape, axis, count)
    if w.chance(0.5):
        w.tile(shape, x.dtype)
        w.define(f"pypto.index_select({x}, {axis}, {w.argument('index', 'DT_INT32', [count])})")
    else:
        w.tile(x.shape, x.dtype, "DT_INT32", whole=[axis])
        w.define(f"pypto.gather({x}, {axis}, {w.argument('index', 'DT_INT32', shape)})")


def scatter(w: Writer) -> None:
    x = w.pick()
    axis = w.random.randrange(x.rank)
    shape = replaced(x.shape, axis, w.random.randint(1, x.shape[axis]))
    source = w.operand(x.dtype, shape, w.whole(shape))
    name, extents = w.random.choice([("scatter", shape), ("index_add", [shape[axis]])])
    w.tile(x.shape, x.dtype, "DT_INT32", whole=[axis])
    w.define(f"pypto.{name}({x}, {axis}, {w.argument('index', 'DT_INT32', extents)}, {source})")


def update_cache(w: Writer) -> None:
    """Write rows into an argument, in place. Later lines may read it."""
    require(not w.loops, "an argument is updated once")
    rows = w.pick(ranks=[2])
    count, width = rows.shape
    cache = w.argument("cache", rows.dtype, [2 * count, width])
    index = w.argument("index", "DT_INT32", [1, count])
    w.tile(rows.shape, rows.dtype, whole=[1])
    w.statement(f"{cache}[:] = pypto.scatter_update({cache}, -2, {index}, {rows})")
    w.live.append(cache)
    w.used.add(cache)


def product(w: Writer) -> None:
    """Multiply a tensor, as the left or the right operand, by one of any fitting shape."""
    random, x = w.random, w.pick(list(PRODUCTS))
    is_left, x_trans, y_trans = w.chance(0.7), w.chance(0.25), w.chance(0.35)
    inner = x.rank - 1 if is_left != x_trans else x.rank - 2
    unit = cube_alignment(x.dtype)
    outer = w.new_extent(is_last=True)
    y_axes = [(x.shape[inner], x.valid[inner]), (outer, w.extent(outer))]
    y_axes = y_axes if is_left != y_trans else y_axes[::-1]
    batch = [
        (1, w.extent(1)) if w.chance(0.2) else (x.shape[axis], x.valid[axis])
        for axis in range(x.rank - 2)
    ]
    y = w.operand(x.dtype, *zip(*batch, *y_axes, strict=True))
    x, y = _multipliable(w, x), _multipliable(w, y)
    own = x.shape[2 * x.rank - 3 - inner]
    m, n = (own, outer) if is_left else (outer, own)
    dtype = random.choice(PRODUCTS[x.dtype])
    operands, flags = ((x, y), (x_trans, y_trans)) if is_left else ((y, x), (y_trans, x_trans))
    keywords = ", a_trans=True" * flags[0] + ", b_trans=True" * flags[1]
    splits_k = x.rank == 2 and w.chance(0.25)
    if x.rank == 2 and not splits_k and w.chance(0.2):
        bias = w.operand(PRODUCTS[x.dtype][0], [1, n], w.whole([1, n]))
        keywords += f', extend_params={{"bias_tensor": {bias}}}'
    tiles: list[str] = []
    for extent in (m, x.shape[inner], n):
        units = -(-extent // unit)
        most = 512 // DTYPES[x.dtype].bytes // unit
        l0 = unit * min(most, random.choice([units, -(-units // 2), random.randint(1, units)]))
        tiles.append(listed([l0, l0 * random.choice([1, 1, 2, 4])]))
    w.tile((*x.shape[:-2], m, n), x.dtype, dtype)
    w.statement(f"pypto.set_cube_tile_shapes({', '.join(tiles)}{', True' * splits_k})")
    if is_scoped := any("sg_set_scope" in line for line in w.lines):
        # On 2201 one subgraph cannot hold both cube and vector ops.
        w.statement("pypto.set_pass_options(sg_set_scope=-1)")
    w.define(f"pypto.matmul({operands[0]}, {operands[1]}, pypto.{dtype}{keywords})")
    if is_scoped:
        scope(w)


def _multipliable(w: Writer, x: Value) -> Value:
    """A batched product takes no view, so it gets a result that is computed from the view."""
    if x.rank == 2 or not w.is_view(x):
        return x
    w.tile(x.shape, x.dtype)
    result = w.define(f"{x} + 1.0")
    w.used.add(result.name)
    return result


def scope(w: Writer) -> None:
    """Force the ops that follow into one subgraph, where they compete for its memory."""
    w.statement(f"pypto.set_pass_options(sg_set_scope={len(w.lines) + 1})")


FEATURES: dict[Feature, float] = {
    unary: 3,
    binary: 3,
    broadcast: 1.5,
    expand: 1,
    fan_in: 0.5,
    select: 0.7,
    cast: 1.5,
    fill: 0.5,
    reduction: 2,
    scan: 0.5,
    top_k: 0.5,
    triangle: 0.4,
    pad: 0.6,
    transpose: 2,
    reshape: 3,
    unsqueeze: 0.5,
    view: 2.5,
    concat: 2,
    assemble: 1,
    gather: 1,
    scatter: 1,
    update_cache: 0.7,
    product: 3,
}
"""With the weight of each."""
