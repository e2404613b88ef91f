"""How to add each family of `ascir` ops to a random graph, and the motifs that passes look for."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.irdl import VariadicDef
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.functions import body_of, functions_in, returned
from ...dialects.ascend.sizes import Expr, Shape, product
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir import cast, elementwise, indexing, layout, logic, memory, reduce, tables
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.convolution import ConvolutionOp, DataFormat
from ...dialects.ascir.cube import BatchMatMulLike, ProductOp
from ...dialects.ascir.dtype_support import declares_dtypes, support_of
from ...dialects.ascir.graph import CallOp, GraphOp
from ...dialects.ascir.opaque import VectorFuncOp
from ...dialects.ascir.special import PolynomialOp
from ...dialects.ascir.transcendental import ExpOp
from ...dialects.ascir.types import BufferType, TensorType, tensor, tensor_of
from ...numerics.architectures import ARCHITECTURES
from ...numerics.casts.rules import modes_for
from ...numerics.dtypes import BOOL, F32, I8, I64, U8, DType
from ...numerics.rounding import encode_number
from .ascir_builder import AscirBuilder, empty_graph, stores_densely
from .builder import Unsuitable, sources_of, terminator_of
from .catalogue import Catalogue, Recipes
from .choices import FLOATS, Choices, Feature

RECIPES = Recipes()
_ARITHMETIC = (elementwise.AddOp, elementwise.SubOp, elementwise.MulOp, elementwise.MaximumOp)
_COMPARISONS = (logic.LtOp, logic.LeOp, logic.GtOp, logic.GeOp, logic.EqOp, logic.NeOp)
COMMON = (
    *_ARITHMETIC,
    *(elementwise.DivOp, elementwise.TrueDivOp, elementwise.PowOp, elementwise.MinimumOp),
    *(elementwise.AbsOp, elementwise.NegOp, elementwise.ReluOp, ExpOp, cast.CastOp),
    *(logic.WhereOp, logic.MaskedFillOp, logic.LtOp, reduce.SumOp, reduce.MaxOp),
)
Kind = type[AscirOp]


def _signature(b: AscirBuilder, kind: Kind, dtype: DType) -> tuple[list[DType], list[DType]]:
    """Dtypes for the operands and the results of an op, with `dtype` among them if it can be."""
    declared = [each for _, each in kind.get_irdl_definition().operands]
    if not declares_dtypes(kind):
        counts = (b.draw.between(0, 2) if isinstance(x, VariadicDef) else 1 for x in declared)
        return [dtype] * sum(counts), []
    is_loose = Feature.LOOSE in b.draw.features
    chips = [b.draw.architecture, *(ARCHITECTURES.values() if is_loose else ())]
    if not (support := next(filter(None, (support_of(kind, chip) for chip in chips)), None)):
        raise Unsuitable
    fitting = [each for each in support.combinations if dtype in (each[i] for i in support.inputs)]
    dtypes = list(b.draw.pick(fitting or support.combinations))
    if is_loose and not fitting and dtype.kind in getattr(kind, "KINDS", [dtype.kind]):
        dtypes[support.inputs[issubclass(kind, logic.SelectLike)]] = dtype
    inputs = [dtypes[i] for i in support.inputs]
    # A plug-in's `T -> T` stands for any number of operands.
    inputs += inputs[-1:] * (sum(not isinstance(x, VariadicDef) for x in declared) - len(inputs))
    return inputs, [dtypes[i] for i in support.outputs]


def _operands(b: AscirBuilder, x: SSAValue, dtypes: list[DType]) -> list[SSAValue]:
    """Operands of these dtypes for an elementwise op. `x` is one of them, and mostly the first."""
    places = [n for n, dtype in enumerate(dtypes) if dtype is dtype_in(x)] or [0]
    place = places[0] if b.draw.chance(0.3) else b.draw.pick(places)
    return [
        b.converted(x, dtype) if n == place else _partner(b, x, dtype)
        for n, dtype in enumerate(dtypes)
    ]


def _partner(b: AscirBuilder, x: SSAValue, dtype: DType) -> SSAValue:
    if dtype in (U8, BOOL) and dtype is not dtype_in(x) and b.draw.flip():
        comparison = b.draw.pick(_COMPARISONS)
        if b.allows(comparison, [dtype_in(x)] * 2, [dtype]):
            return b.make(comparison, x, b.operand_like(x), to=dtype)
    return b.operand_like(x, dtype)


@RECIPES.register(AscirOp, weight=12)
def _from_declaration(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """Any op whose operands have one shape: the elementwise ones, and those of a plug-in."""
    inputs, outputs = _signature(b, kind, dtype_in(x))
    operands = _operands(b, x, inputs)
    if issubclass(kind, PolynomialOp):  # Its second operand is a degree, and so a count of steps.
        degree = memory.ScalarOp(value=b.draw.between(0, 4), type=tensor(inputs[1]))
        operands = [b.converted(x, inputs[0]), b.add(degree)]
    results = outputs or [dtype_in(x)] * len(kind.get_irdl_definition().results)
    must_be_told = kind.infer is AscirOp.infer
    if must_be_told or b.draw.chance(0.2 if outputs else 0):
        return b.make(kind, *operands, type=list(map(tensor_of(x).with_dtype, results)))
    return b.make(kind, *operands, to=outputs[0] if outputs else None)


def _cast_to(b: AscirBuilder, x: SSAValue, dtype: DType) -> SSAValue:
    if not b.allows(cast.CastOp, [dtype_in(x)], [dtype]):
        raise Unsuitable
    mode = b.draw.pick(modes_for(dtype_in(x), dtype)) if b.draw.chance(0.5, Feature.LOOSE) else None
    saturate = b.draw.chance(0.7) if b.draw.chance(0.4, Feature.LOOSE) else None
    return b.make(cast.CastOp, x, to=dtype, mode=mode, saturate=saturate)


@RECIPES.register(cast.CastOp, weight=3)
def _cast(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    earlier = [each for source in sources_of(x) for each in (source, *sources_of(source))]
    if earlier and b.draw.chance(0.4 if isinstance(x.owner, cast.CastOp) else 0.15):
        return _cast_to(b, x, dtype_in(b.draw.pick(earlier[:2])))
    return _cast_to(b, x, b.draw.dtype())


# Values from outside


@RECIPES.register(memory.ScalarOp, memory.ScalarDataOp, memory.IndexExprOp, weight=0.7)
def _scalar(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """A scalar is offered by itself, or is at once the operand of an op that the pass mentions."""
    type_ = tensor(dtype_in(x))
    if kind is memory.ScalarDataOp:
        scalar = b.add(kind(b.argument(BufferType(type_.dtype))))
    elif kind is memory.IndexExprOp and b.allows(kind, outputs=[type_.dtype]):
        scalar = b.add(kind(expr=b.draw.pick((3, *tensor_of(x).shape)), type=type_))
    else:
        scalar = b.add(memory.ScalarOp(value=b.draw.number(type_.dtype), type=type_))
    user = b.catalogue.binary_user(b.draw) or b.draw.pick(_ARITHMETIC)
    assert issubclass(user, AscirOp)
    if b.draw.chance(0.25) or not b.allows(user, [type_.dtype] * 2):
        b.pool.append(scalar)
        return scalar
    scalar = b.broadcast(scalar, tensor_of(x)) if b.draw.chance(0.3) else scalar
    return b.make(user, *((x, scalar) if b.draw.chance(0.7) else (scalar, x)))


@RECIPES.register(memory.LoadLike, weight=0.5)
def _load(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """One more load, which mostly reads the buffer of an earlier one."""
    if not b.allows(kind):
        raise Unsuitable
    loads = [each.owner for each in b.pool if isinstance(each.owner, memory.LoadOp)]
    loads = [load for load in loads if load.buffer in body_of(b.function).args]
    if loads and b.may_reread and b.draw.chance(0.7):
        type_, buffer = (load := b.draw.pick(loads)).view, load.buffer
    else:
        type_, buffer = tensor_of(x), b.buffer(dtype_in(x))
    return b.make(kind, buffer, type=type_, **{"offset": 0} | b.view(type_))


@RECIPES.register(memory.StoreOp, memory.WorkspaceOp, weight=0.7)
def _through_memory(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """`x` is stored and loaded again, perhaps after another store, or through another view."""
    type_, buffer = tensor_of(x), b.add(memory.StoreOp(x))
    if b.draw.chance(0.3):
        other = b.tensor_like(type_, x)
        buffer = b.add(memory.StoreOp(other, into=buffer, offset=b.draw.pick((0, 1))))
    if kind is memory.WorkspaceOp:
        labels = {op.label for op in b.module.walk() if isinstance(op, memory.WorkspaceOp)}
        label = next(name for n in range(len(labels) + 1) if (name := f"scratch{n}") not in labels)
        buffer = b.add(memory.WorkspaceOp(buffer, label=label))
        if b.draw.flip():
            buffer = b.add(memory.WorkspaceOp(label=label, type=buffer.type))
    strides, offset = None, 0
    if type_.rank and b.draw.chance(0.5, Feature.VIEWS):
        first, *rest = type_.shape
        if isinstance(first, int) and first > 1 and b.draw.flip():
            type_, offset = type_.with_shape((first - 1, *rest)), b.draw.pick((0, 1))
        else:
            strides = [product(type_.shape[:dim]) for dim in range(type_.rank)]
    return b.make(memory.LoadOp, buffer, type=type_, offset=offset, strides=strides)


@RECIPES.register(tables.TableOp, weight=0.3)
def _table(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    type_ = tensor_of(x)
    length = product(type_.shape)
    if kind is tables.IotaOp:
        return b.make(
            memory.LoadOp, b.add(kind(count=length)), type=type_.with_dtype(I64), offset=0
        )
    if not isinstance(length, int):
        raise Unsuitable
    few = [encode_number(b.draw.number(type_.dtype), type_.dtype).tobytes() for _ in range(3)]
    content = b"".join(b.draw.rng.choices(few, k=length))
    buffer = b.add(kind(hex=content.hex(), type=BufferType(type_.dtype)))
    return b.make(memory.LoadOp, buffer, type=type_, offset=0)


# Layout


@RECIPES.register(layout.BroadcastOp, weight=2)
def _broadcast(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    type_ = tensor_of(x)
    if type_.rank and 1 not in type_.shape and b.draw.chance(0.9):
        x = b.smaller(type_)
    elif not type_.rank:
        type_ = tensor(type_.dtype, b.shape())
    else:
        known = [
            tensor_of(each) for each in (*reversed(b.pool), *sources_of(x)) if b.is_tensor(each)
        ]
        extents = {
            a: n for each in known for a, n in zip(each.axes, each.shape, strict=True) if n != 1
        }
        pairs = zip(type_.axes, type_.shape, strict=True)
        type_ = type_.with_shape(
            extents.get(axis, 3) if n == 1 and b.draw.chance(0.8) else n for axis, n in pairs
        )
    b.pool.append(b.broadcast(x, type_))
    return b.pool[-1]


@RECIPES.register(layout.TransposeOp, weight=2)
def _transpose(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    if isinstance(inner := x.owner, layout.TransposeOp) and b.draw.chance(0.3):
        return b.make(kind, x, perm=sorted(range(len(inner.perm)), key=inner.perm.__getitem__))
    return b.make(kind, x)


def _pieces(draw: Choices, type_: TensorType, dim: int) -> list[TensorType]:
    """Types that add up to `type_` along `dim`."""
    extent = type_.shape[dim]
    if isinstance(extent, Expr):
        extents = list(extent.args) if extent.op == "+" else [extent]
    elif extent % 2 == 0 and draw.chance(0.3):
        extents = [extent // 2] * 2
    else:
        places = range(0 if draw.chance(0.1, Feature.LOOSE) else 1, extent)
        cuts = sorted(draw.shuffled(places)[: draw.pick((1, 1, 2, 3))])
        extents = [end - start for start, end in pairwise([0, *cuts, extent])]
    return [type_.with_shape((*type_.shape[:dim], n, *type_.shape[dim + 1 :])) for n in extents]


def _dim(b: AscirBuilder, x: SSAValue) -> int:
    """A dimension of `x`, which is mostly the one along which it was joined or split."""
    if not b.rank(x):
        raise Unsuitable
    if isinstance(x.owner, layout.ConcatOp | layout.SplitOp) and b.draw.chance(0.6):
        return x.owner.dim
    return b.draw.between(0, b.rank(x) - 1)


@RECIPES.register(layout.ConcatOp, weight=3)
def _concat(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw, type_, dim = b.draw, tensor_of(x), _dim(b, x)
    if isinstance(x.owner, layout.SplitOp) and draw.chance(0.7):
        pieces = list(x.owner.results)
        pieces = draw.pick([pieces, pieces, draw.shuffled(pieces), pieces[:-1] or pieces])
    elif draw.flip():
        others = [b.tensor_like(type_, x) for _ in range(draw.pick((0, 1, 1, 1, 2)))]
        pieces = draw.shuffled([x, *others])
    else:
        pieces = [b.tensor_like(each, x) for each in _pieces(draw, type_, dim)]
    target = draw.dtype()
    if draw.chance(0.2):  # Casts on both sides of a concat.
        share = draw.pick((0.5, 1))
        pieces = [
            _cast_to(b, b.converted(each, target), type_.dtype) if draw.chance(share) else each
            for each in pieces
        ]
        return _cast_to(b, b.make(kind, *pieces, dim=dim), target)
    return b.make(kind, *pieces, dim=dim)


@RECIPES.register(layout.SplitOp, weight=1.5)
def _split(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    if not b.allows(kind):
        raise Unsuitable
    dim = _dim(b, x)
    types = _pieces(b.draw, tensor_of(x), dim)
    if isinstance(inner := x.owner, layout.ConcatOp) and inner.dim == dim and b.draw.flip():
        types = [tensor_of(x).with_shape(tensor_of(each).shape) for each in inner.operands]
        types = b.draw.pick([types, types, types[::-1]])
    if len(types) > 1 and b.draw.chance(0.15):
        types.pop()
    pieces = b.insert(kind(x, dim=dim, type=types)).results
    b.pool += [each for each in pieces if 0 not in tensor_of(each).shape]
    return b.draw.pick(pieces)


# Reductions, gathers and products


@RECIPES.register(reduce.ReduceOp, reduce.ArgReduceOp, weight=3)
def _reduce(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    (dtype, *others), _ = _signature(b, kind, dtype_in(x))
    positions = [b.input_like(tensor_of(x).with_dtype(each)) for each in others]
    return b.make(kind, b.converted(x, dtype), *positions)


@RECIPES.register(reduce.SoftmaxOp)
def _softmax(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    """The op itself, or the ops that it is made of."""
    x = x if dtype_in(x) in FLOATS else b.converted(x, b.draw.pick(FLOATS))
    if b.draw.chance(0.4) and b.allows(kind):
        return b.make(kind, x)
    x = x if b.allows(reduce.SumOp, [dtype_in(x)]) else b.converted(x, F32)
    type_, dims = tensor_of(x), [b.rank(x) - 1 if b.draw.chance(0.75) else _dim(b, x)]
    largest = b.broadcast(b.add(reduce.MaxOp(x, dims=dims)), type_)
    weights = b.make(ExpOp, b.add(elementwise.SubOp(x, largest)))
    total = b.broadcast(b.add(reduce.SumOp(weights, dims=dims)), type_)
    return b.make(elementwise.TrueDivOp, weights, total)


@RECIPES.register(indexing.IndexingOp, weight=0.7)
def _gather(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    (dtype, index_dtype), _ = _signature(b, kind, dtype_in(x))
    table, dim = b.converted(x, dtype), _dim(b, x)
    type_, count = tensor_of(table), b.draw.pick((tensor_of(x).shape[dim], b.draw.between(1, 5)))
    result = type_.with_shape((*type_.shape[:dim], count, *type_.shape[dim + 1 :]))
    where = tensor(dtype, [count], [type_.axes[dim]]) if kind is indexing.GatherOp else result
    indices = b.input_like(where.with_dtype(index_dtype))
    return b.make(kind, table, indices, axis=dim - type_.rank * b.draw.chance(0.2), type=result)


def _cube_op(
    b: AscirBuilder, kind: Kind, x: SSAValue, shapes: list[Any], outputs: Any, **clauses: Any
) -> SSAValue:
    """A product or a convolution of two operands of these shapes. `x` is the first if it fits."""
    dtype = dtype_in(x) if dtype_in(x) in FLOATS else b.draw.pick(FLOATS)
    fits = dtype_in(x) is dtype and tensor_of(x).shape == tuple(shapes[0])
    first = x if fits else b.tensor_like(tensor(dtype, shapes[0]), x)
    second = b.tensor_like(tensor(dtype, shapes[1]), x)
    if len(shapes[1]) == 2 and b.draw.chance(0.2):
        source = b.load(tensor(dtype, shapes[1][::-1], (1, 0)))
        second = b.add(layout.TransposeOp(source, perm=(1, 0)))
    names = [name for name, _ in kind.get_irdl_definition().operands[2:]]
    extras = [b.load(tensor(dtype if name == "bias" else I8, [outputs])) for name in names]
    return b.make(kind, first, second, *extras, offset_x=0, **clauses)


@RECIPES.register(ProductOp)
def _product(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    is_batched = issubclass(kind, BatchMatMulLike)
    left = tensor_of(x).shape if b.rank(x) == 2 + is_batched else b.draw.shape(2 + is_batched, 100)
    flips = b.draw.chance(0.3), b.draw.chance(0.3)
    k, n = left[-2 if flips[0] else -1], b.draw.pick((*left[-2:], b.draw.between(1, 5)))
    right = (*left[:-2], *((n, k) if flips[1] else (k, n)))
    names = ("adj_x1", "adj_x2") if is_batched else ("transpose_x1", "transpose_x2")
    return _cube_op(b, kind, x, [left, right], n, **dict(zip(names, flips, strict=True)))


@RECIPES.register(ConvolutionOp, weight=0.3)
def _convolution(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    draw = b.draw
    groups, data_format = draw.pick((1, 1, 2)), draw.pick(list(DataFormat))
    share, outputs = draw.between(1, 3), groups * draw.between(1, 3)
    image = (draw.between(1, 2), groups * share, draw.between(3, 5), draw.between(3, 6))
    filters = (outputs, share, draw.between(1, 2), draw.between(1, 3))
    shapes = [[shape["NCHW".index(each)] for each in data_format] for shape in (image, filters)]
    return _cube_op(b, kind, x, shapes, outputs, groups=groups, data_format=data_format)


# Graphs within graphs


def _new_graph(b: AscirBuilder, prefix: str) -> AscirBuilder:
    graph = empty_graph(f"{prefix}{len(functions_in(b.module))}")
    b.insert(graph, InsertPoint.before(b.function))
    return AscirBuilder(b.draw, b.catalogue, terminator_of(body_of(graph)))


@RECIPES.register(VectorFuncOp, weight=0.3)
def _vector_func(b: AscirBuilder, kind: Kind, x: SSAValue) -> SSAValue:
    if b.draw.architecture.generation == 1 or dtype_in(x) is BOOL:
        raise Unsuitable
    inner = _new_graph(b, "body")
    loaded = inner.input_like(tensor(dtype_in(x), tensor_of(x).shape))
    inner.expose(inner.add(memory.StoreOp(inner.add(b.draw.pick(_ARITHMETIC)(loaded, loaded)))))
    return b.make(kind, x, callee=inner.graph.sym_name.data, type=x.type)


def _reread(draw: Choices, shape: Shape) -> Shape:
    """A shape in which a later subgraph reads a buffer that was stored in `shape`."""
    count = product(shape)
    options = [shape, shape, (count,), shape[::-1], (*shape, 1), (product(shape[:-1]), *shape[-1:])]
    if isinstance(count, int):
        options += [(n, count // n) for n in (2, 3) if count % n == 0]
    return draw.pick(options)


def _fuse_subgraphs(main: AscirBuilder, steps: int) -> None:
    """Fill a graph with calls of a few subgraphs. Each may read what the earlier ones stored."""
    draw, filled = main.draw, list[tuple[SSAValue, TensorType]]()
    results: list[SSAValue] = []
    for _ in range(draw.between(2, 3)):
        b, given = _new_graph(main, "part"), list[SSAValue]()
        for buffer, type_ in draw.shuffled(filled)[: draw.pick((1, 1, 1, 2, 0))]:
            b.pool.append(b.input_like(tensor(type_.dtype, _reread(draw, type_.shape))))
            given.append(buffer)
        b.grow_some(draw.between(1, steps))
        b.finish()
        given += [main.argument(each.type) for each in body_of(b.graph).args[len(given) :]]
        stored = returned(b.graph)
        call = main.insert(CallOp(b.graph.sym_name.data, given, [each.type for each in stored]))
        for result, buffer in zip(call.results, stored, strict=True):
            results.append(result)
            if stores_densely(buffer):
                filled.append((result, buffer.owner.view))  # pyright: ignore[reportAttributeAccessIssue]
    for result in results:
        if not result.first_use or draw.chance(0.15):
            main.expose(result)


def random_module(draw: Choices, catalogue: Catalogue, steps: int) -> ModuleOp:
    """A hint graph of about `steps` ops besides its loads and stores, or a fused graph."""
    graph: GraphOp = empty_graph("main")
    module = ModuleOp([graph])
    b = AscirBuilder(draw, catalogue, terminator_of(body_of(graph)))
    if draw.chance(0.25, Feature.CONTROL):
        _fuse_subgraphs(b, -(-steps // 2))
    else:
        b.grow_some(steps)
        b.finish()
    return module
