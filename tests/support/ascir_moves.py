"""The moves that grow a random `ascir` graph. Each adds an op, or a motif that a pass looks for."""

from ascend_xdsl.dialects.ascend.families import Elementwise
from ascend_xdsl.dialects.ascend.sizes import Expr, product, total
from ascend_xdsl.dialects.ascir import Ascir, cast, elementwise, indexing, layout, memory, reduce
from ascend_xdsl.dialects.ascir.convolution import ConvolutionOp
from ascend_xdsl.dialects.ascir.cube import ProductOp
from ascend_xdsl.dialects.ascir.dtype_support import support
from ascend_xdsl.dialects.ascir.graph import GraphOp, OutputOp
from ascend_xdsl.dialects.ascir.logic import MaskedFillOp, WhereOp
from ascend_xdsl.dialects.ascir.opaque import VectorFuncOp
from ascend_xdsl.dialects.ascir.special import PolynomialOp
from ascend_xdsl.dialects.ascir.transcendental import ExpOp
from ascend_xdsl.dialects.ascir.types import tensor
from ascend_xdsl.numerics.architectures import ARCHITECTURES
from ascend_xdsl.numerics.casts.rules import modes_for
from ascend_xdsl.numerics.dtypes import BF16, F16, F32, I8, I32, I64
from support.ascir_builder import Builder

MOVES = {}


def _move(name, weight):
    def register(function):
        function.weight = weight
        return MOVES.setdefault(name, function)

    return register


def _family(*bases):
    return [op for op in Ascir.operations if issubclass(op, bases)]


_BY_ELEMENT = _family(Elementwise, cast.ToIntegerOp, layout.CopyOp, elementwise.FrexpOp)
_ARITHMETIC = (elementwise.AddOp, elementwise.SubOp, elementwise.MulOp, elementwise.MaximumOp)
_COMMON = (*_ARITHMETIC, elementwise.AbsOp, elementwise.TrueDivOp, ExpOp, WhereOp, MaskedFillOp)
_CLAUSES = {"alpha": (2, -0.3), "negative_slope": (0.1, 0.5), "n": (0, 1, 3)}


def _signature(b, ops, dtype):
    """One of `ops`, with dtypes that a chip takes for it; with `dtype` as the first if it can."""
    chips = [b.world.arch, *(ARCHITECTURES.values() if "loose" in b.world.features else ())]
    for op in b.rng.sample(ops, len(ops)):
        if found := next(filter(None, (support(op.upstream_name(), each) for each in chips)), None):
            break
    else:
        return None, (), ()
    fitting = [each for each in found.combinations if each[found.inputs[0]] is dtype]
    dtypes = b.rng.choice(fitting or found.combinations)
    return op, [dtypes[i] for i in found.inputs], [dtypes[i] for i in found.outputs]


@_move("elementwise", 10)
def _elementwise(b):
    x = b.pick()
    op, inputs, outputs = _signature(
        b, _COMMON if b.world.chance(0.4) else _BY_ELEMENT, x.type.dtype
    )
    if op in _ARITHMETIC and x.type.dtype.kind != "bool" and "loose" in b.world.features:
        inputs, outputs = [x.type.dtype] * 2, [x.type.dtype]
    operands = [b.converted(x, inputs[0])]
    if issubclass(op, PolynomialOp):
        operands.append(b.dense_load(x.type.with_dtype(inputs[1]), limit=5))
    operands += [b.operand_for(x.type.with_dtype(each)) for each in inputs[len(operands) :]]
    if len(operands) == 2 and inputs[0] is inputs[1] and not issubclass(op, PolynomialOp):
        b.rng.shuffle(operands)
    clauses = {name: b.rng.choice(_CLAUSES[name]) for name in _CLAUSES if name in op.clauses()}
    b.keep(*b.add(op(*operands, type=list(map(x.type.with_dtype, outputs)), **clauses)).op.results)


def _cast_to(b, x, dtype):
    if not b.world.allows(cast.CastOp, [x.type.dtype], [dtype]):
        return b.converted(x, dtype)
    clauses = {}
    if b.world.chance(0.3, "loose"):
        clauses = {"mode": b.rng.choice(modes_for(x.type.dtype, dtype))}
        clauses["saturate"] = b.world.chance(0.5)
    return b.add(cast.CastOp(x, to=dtype, **clauses))


@_move("cast", 4)
def _cast(b):
    b.keep(_cast_to(b, b.pick(), b.world.dtype()))


@_move("pow", 2)
def _pow(b):
    x = b.pick()
    op, (dtype, _), _ = _signature(b, [elementwise.PowOp], x.type.dtype)
    exponent = b.scalar(dtype, b.rng.choice((0, 1, 2, 3, 4, 5, 0.5, -0.5, -1, -2, 2.0001)))
    exponent = b.broadcast(exponent, x.type) if b.world.chance(0.5) else exponent
    base = b.scalar(dtype) if b.world.chance(0.1) else b.converted(x, dtype)
    b.keep(b.add(op(base, exponent, type=x.type.with_dtype(dtype))))


@_move("broadcast", 2)
def _broadcast(b):
    x = b.scalar(b.world.dtype()) if b.world.chance(0.2) else b.pick()
    if not x.type.rank:
        b.keep(x if b.world.chance(0.5) else b.broadcast(x, b.whole(x.type.dtype)))
    elif max(x.type.axes) < len(b.shape):
        extents = zip(x.type.axes, x.type.shape, strict=True)
        b.keep(b.broadcast(x, x.type.with_shape(b.shape[a] if n == 1 else n for a, n in extents)))


@_move("transpose", 2)
def _transpose(b):
    x = b.pick()
    b.keep(b.add(layout.TransposeOp(x, perm=b.rng.sample(range(x.type.rank), x.type.rank))))


def _pieces(b, view):
    """A dimension, and views that add up to `view` along it."""
    dim = b.rng.randrange(view.rank)
    extent = view.shape[dim]
    if isinstance(extent, Expr):
        extents = extent.args if extent.op == "+" else [extent]
    else:
        least = 0 if b.world.chance(0.1, "loose") else 1
        places = range(least, extent)
        cuts = sorted(b.rng.sample(places, min(len(places), b.rng.choice((1, 1, 2, 3)))))
        extents = [end - start for start, end in zip([0, *cuts], [*cuts, extent], strict=True)]
    return dim, [view.with_shape((*view.shape[:dim], n, *view.shape[dim + 1 :])) for n in extents]


@_move("concat", 5)
def _concat(b):
    x, target = b.pick(), b.world.dtype()
    if not x.type.rank:
        return
    dim, views = _pieces(b, x.type)
    reversed_share = b.rng.choice((0, 0.5, 1))
    pieces = [
        _cast_to(b, b.tensor_like(view.with_dtype(target)), view.dtype)
        if b.world.chance(reversed_share)
        else b.tensor_like(view)
        for view in views
    ]
    if b.world.chance(0.4, "loose") and b.world.evaluate(product(x.type.shape)) < 1000:
        pieces += [b.rng.choice((x, x, *pieces))]
    if b.world.chance(0.1) and 0 not in pieces[0].type.shape:
        b.keep(pieces[0])
    joined = b.add(layout.ConcatOp(*pieces, dim=dim))
    b.keep(_cast_to(b, joined, target) if b.world.chance(0.6) else joined)


@_move("split", 2)
def _split(b):
    x = b.pick()
    if x.type.rank and b.world.allows(layout.SplitOp):
        x = b.load(x.type) if b.world.chance(0.6) else x
        dim, views = _pieces(b, x.type)
        assert total(view.shape[dim] for view in views) == x.type.shape[dim]
        pieces = b.add(layout.SplitOp(x, dim=dim, type=views)).op.results
        b.keep(*(piece for piece in pieces if 0 not in piece.type.shape))


@_move("reduce", 4)
def _reduce(b):
    x = b.pick()
    if not x.type.rank:
        return
    ops = _family(reduce.ReduceOp) + ([] if b.world.chance(0.7) else _family(reduce.ArgReduceOp))
    op, inputs, _ = _signature(b, ops, x.type.dtype)
    if x.type.dtype in (F16, BF16) and "loose" in b.world.features:
        inputs[0] = x.type.dtype
    dims = sorted(b.rng.sample(range(x.type.rank), b.rng.randint(1, x.type.rank)))
    operands = [b.converted(x, inputs[0]), *(b.load(x.type.with_dtype(t)) for t in inputs[1:])]
    b.keep(*b.add(op(*operands, dims=dims)).op.results)


@_move("softmax", 1)
def _softmax(b):
    x = b.converted(b.pick(), b.rng.choice((F16, BF16, F32)))
    if not x.type.rank:
        return
    if b.world.chance(0.25) and b.world.allows(reduce.SoftmaxOp):
        b.keep(b.add(reduce.SoftmaxOp(x)))
        return
    x = x if b.world.allows(reduce.SumOp, [x.type.dtype]) else b.converted(x, F32)
    dims = [x.type.rank - 1 if b.world.chance(0.75) else b.rng.randrange(x.type.rank)]
    largest = b.broadcast(b.add(reduce.MaxOp(x, dims=dims)), x.type)
    weights = b.add(ExpOp(b.add(elementwise.SubOp(x, largest))))
    b.keep(*[weights] * b.world.chance(0.1))
    whole = b.broadcast(b.add(reduce.SumOp(weights, dims=dims)), x.type)
    b.keep(b.add(elementwise.TrueDivOp(weights, whole)))


@_move("gather", 0.5)
def _gather(b):
    view = b.pick().type
    op, inputs, _ = _signature(b, _family(indexing.IndexingOp), view.dtype)
    if not view.rank:
        return
    dim, rows = b.rng.randrange(view.rank), b.rng.randint(1, 5)
    shape = (*view.shape[:dim], rows, *view.shape[dim + 1 :])
    table = b.dense_load(view.with_dtype(inputs[0]).with_shape(shape))
    along = tensor(inputs[1], [view.shape[dim]], [view.axes[dim]])
    where = along if op is indexing.GatherOp else view.with_dtype(inputs[1])
    indices = b.dense_load(where, limit=rows)
    b.keep(b.add(op(table, indices, axis=dim, type=view.with_dtype(inputs[0]))))


@_move("cube", 1)
def _cube(b):
    op = b.rng.choice(_family(ProductOp, ConvolutionOp))
    dtype = b.rng.choice((F16, BF16, F32))
    m, k, n = (b.rng.randint(2, 5) for _ in range(3))
    if issubclass(op, ConvolutionOp):
        shapes = [(1, k, m, m + 1), (n, k, 2, 2)]
    else:
        batch = (2,) if "Batch" in op.__name__ else ()
        shapes = [(*batch, m, k), (*batch, k, n)]
    operands = [b.tensor_like(tensor(dtype, shape)) for shape in shapes]
    operands += [b.load(tensor(dtype, [n]))] if "Bias" in op.__name__ else []
    operands += [b.load(tensor(I8, [n]))] if "Offset" in op.__name__ else []
    b.keep(b.add(op(*operands, has_relu=b.world.chance(0.3))))


@_move("workspace", 0.4)
def _workspace(b):
    x = b.pick()
    label = f"scratch{next(b.world.numbers)}"
    buffer = b.add(memory.WorkspaceOp(b.add(memory.StoreOp(x)), label=label))
    if b.world.chance(0.5):
        buffer = b.add(memory.WorkspaceOp(label=label, type=buffer.type))
    b.keep(b.add(memory.LoadOp(buffer, type=x.type)))


@_move("vector_func", 0.3)
def _vector_func(b):
    if b.world.arch.generation == 1:
        return
    x = b.converted(b.pick(), b.rng.choice((F16, F32, I32, I64)))
    body = Builder(b.world, f"body{next(b.world.numbers)}", x.type.shape)
    inner = body.dense_load(body.whole(x.type.dtype))
    stored = body.add(memory.StoreOp(body.add(b.rng.choice(_ARITHMETIC)(inner, inner))))
    body.block.add_op(OutputOp(stored))
    b.world.graphs.append(GraphOp(body.name, body.block))
    b.keep(b.add(VectorFuncOp(x, callee=body.name, type=x.type)))
