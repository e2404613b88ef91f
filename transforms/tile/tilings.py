"""How each kind of op is computed tile by tile."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from xdsl.ir import SSAValue

from ...dialects.ascend.types import dtype_in, with_dtype
from ...dialects.tile import create, elementwise, layout, logic, matmul, reduce, scalar, views
from ...dialects.tile.base import OnAxis, TileOp, computes_in
from ...dialects.tile.cast import CastOp
from ...dialects.tile.pointwise import BinaryOp, Pointwise
from ...dialects.tile.tiling import Axes, IterationSpace
from ...numerics.dtypes import BF16, F32
from .auto_cast import round_scalars
from .tiler import Span, Tiler, Window, grid, shape_of, spans, tile_type, whole

_TREES: dict[str, tuple[type[TileOp], type[TileOp], type[TileOp]]] = {
    "sum": (reduce.PairSumOp, reduce.RowSumSingleOp, reduce.RowSumLineOp),
    "prod": (reduce.PairProdOp, reduce.RowProdSingleOp, reduce.RowProdLineOp),
    "max": (reduce.PairMaxOp, reduce.RowMaxSingleOp, reduce.RowMaxLineOp),
    "min": (reduce.PairMinOp, reduce.RowMinSingleOp, reduce.RowMinLineOp),
}
_SEARCHES: dict[str, tuple[type[TileOp], type[TileOp], type[TileOp]]] = {
    "max": (
        reduce.PairArgMaxOp,
        reduce.RowArgMaxWithValueSingleOp,
        reduce.RowArgMaxWithValueLineOp,
    ),
    "min": (
        reduce.PairArgMinOp,
        reduce.RowArgMinWithValueSingleOp,
        reduce.RowArgMinWithValueLineOp,
    ),
}
"""By combiner: the op on two tiles, the op along the last axis, and the op along any other."""

_MX_BLOCK = 64


def tile_independent(t: Tiler, op: TileOp, space: IterationSpace, vec: Sequence[int]) -> None:
    """Emit `op` once for each block of its iteration space."""
    extents = dict(zip(space.results[0], whole(op.results[0]), strict=True))
    loops = [spans(extents.get(loop, Span(0, 1)), step) for loop, step in enumerate(vec)]
    clauses = op.clause_values()
    for block in grid(*loops):
        inputs = [
            _window(operand, axes, block)
            for operand, axes in zip(op.tensors, space.operands, strict=True)
        ]
        outputs = [
            _window(result, axes, block)
            for result, axes in zip(op.results, space.results, strict=True)
        ]
        placed = {
            **clauses,
            "type": list(map(tile_type, outputs, map(dtype_in, op.results))),
            "valid": t.valid_in(outputs[0]),
        }
        part = _part(t, op, inputs, outputs[0], placed)
        for result, window, tile in zip(op.results, outputs, part.results, strict=True):
            t.write(result, window, tile)


def _window(value: SSAValue, axes: Axes, block: Window) -> Window:
    def cut(span: Span, extent: int) -> Span:
        return Span(span.start, max(min(span.size, extent - span.start), 0))

    extents = zip(axes, shape_of(value), strict=True)
    return tuple(Span(0, n) if loop is None else cut(block[loop], n) for loop, n in extents)


def _part(
    t: Tiler, op: TileOp, inputs: list[Window], output: Window, clauses: dict[str, Any]
) -> TileOp:
    """Emit and return `op` for one window of its result."""
    if isinstance(op, layout.PadOp):
        if any(span.size == 0 for span in inputs[0]):
            return t.emit(
                create.VecDupOp, **{key: clauses[key] for key in ("scalar", "type", "valid")}
            )
        if inputs[0] == output and clauses["valid"] is None:
            return t.emit(views.RegisterCopyOp, t.read(op.x, output))
        growth = [0, *(out.size - held.size for out, held in zip(output, inputs[0], strict=True))]
        clauses["bottom"], clauses["right"] = growth[-2:]
    elif isinstance(op, layout.TriulOp):
        clauses["diagonal"] = op.diagonal + output[-2].start - output[-1].start
    elif isinstance(op, create.Series):
        clauses["first"] = op.first + output[0].start
    operands = list(map(t.read, op.tensors, inputs))
    if isinstance(op, Pointwise):
        operands[1:] = [_padded(t, n, tile, output) for n, tile in enumerate(operands[1:], 1)]
    if _needs_whole_operands(op):
        operands = [
            tile if shape_of(source) == shape_of(op.results[0]) else _expanded(t, tile, output)
            for source, tile in zip(op.tensors, operands, strict=True)
        ]
    if isinstance(op, logic.CompareOp):  # The instruction has no bf16.
        operands = [
            t.emit(CastOp, x, to=F32).result if dtype_in(x) is BF16 else x for x in operands
        ]
    part = t.emit(type(op), *operands, **clauses)
    if isinstance(op, logic.CmpsOp) and dtype_in(op.x) is BF16:
        round_scalars(part, BF16)
    return part


def _padded(t: Tiler, position: int, tile: SSAValue, output: Window) -> SSAValue:
    """Return a `tile` of the operand at `position`, with the result's valid block if it needs it.

    An operand with a smaller valid block is read with its padding. But an empty tile of extent 1
    would pass for an empty broadcast, and leave the result's tile empty too.
    """
    source, result = t.op.tensors[position], t.op.results[0]
    space = t.op.iteration_space()
    if space is None or source not in t.valid:
        return tile
    shared = {  # For each dimension that is not broadcast, that of the result.
        own: dim
        for own, loop in enumerate(space.operands[position])
        for dim, result_loop in enumerate(space.results[0])
        if loop == result_loop and shape_of(source)[own] == shape_of(result)[dim] > 1
    }
    short = (dim for own, dim in shared.items() if t.valid[source][own] != t.valid[result][dim])
    if all(output[dim].size != 1 for dim in short):
        return tile
    wanted = t.valid_in(output) or [span.size for span in output]
    valid = [wanted[shared[own]] if own in shared else n for own, n in enumerate(shape_of(tile))]
    return t.add(views.ViewOp(tile, valid=valid, type=tile.type)).result


def _needs_whole_operands(op: TileOp) -> bool:
    """Return whether the instruction of `op` cannot broadcast, so that `tile.expand` must."""
    if isinstance(op, logic.CompareOp | logic.WhereOp):
        return not op.packed
    broadcasts = isinstance(op, elementwise.PreluOp | elementwise.ExpandExpDifOp)
    return isinstance(op, BinaryOp) and not broadcasts and not op.name.endswith("_brc")


def _expanded(t: Tiler, tile: SSAValue, window: Window) -> SSAValue:
    return t.emit(layout.ExpandOp, tile, type=tile_type(window, dtype_in(tile))).result


def _rows(op: OnAxis, vec: Sequence[int]) -> Iterator[tuple[Window, list[Window]]]:
    """Yield each block of the other axes, as a window of extent 1 and its chunks on the axis."""
    axes = list(map(spans, whole(op.operands[0]), vec))
    before, chunks, after = axes[: op.dim], axes[op.dim], axes[op.dim + 1 :]
    for window in grid(*before, [Span(0, 1)], *after):
        yield window, [(*window[: op.dim], chunk, *window[op.dim + 1 :]) for chunk in chunks]


def tile_reduction(t: Tiler, op: reduce.Reduction, vec: Sequence[int]) -> None:
    """Emit a reduction as upstream's tree: 2^n chunks fold by halves, and take in the others."""
    pair, single, line = _TREES[op.COMBINER]
    last = single if op.dim == len(vec) - 1 else line
    dtype = dtype_in(op.x)
    if op.COMBINER in ("sum", "prod"):
        dtype = computes_in(dtype, dtype_in(op.result))

    def fold(left: list[SSAValue], right: list[SSAValue]) -> list[SSAValue]:
        return [t.emit(pair, *two, to=dtype).results[0] for two in zip(left, right, strict=True)]

    for window, chunks in _rows(op, vec):
        tiles = [t.read(op.x, chunk) for chunk in chunks]
        width = 1 << (len(tiles).bit_length() - 1)
        tiles, rest = tiles[:width], tiles[width:]
        while width > 1:
            width //= 2
            tiles = fold(tiles[:width], tiles[width:])
            if len(rest) >= width:
                tiles, rest = fold(tiles, rest[:width]), rest[width:]
        part = t.emit(last, *tiles, axis=op.dim, to=dtype_in(op.result), valid=t.valid_in(window))
        t.write(op.result, window, part.results[0])


def tile_search(t: Tiler, op: reduce.ArgOnly, vec: Sequence[int]) -> None:
    """Emit an arg-max or arg-min of each chunk, then join neighbours, so the first wins a tie."""
    pair, single, line = _SEARCHES[op.COMBINER]
    search = single if op.dim == len(vec) - 1 else line
    for window, chunks in _rows(op, vec):
        found: list[Sequence[SSAValue]] = []
        valid, dtype = t.valid_in(window), dtype_in(op.x).computed_in
        for chunk in chunks:
            value, index = t.emit(
                search, t.read(op.x, chunk), axis=op.dim, to=dtype, valid=valid
            ).results
            if start := chunk[op.dim].start:
                index = t.emit(scalar.AddsOp, index, scalar=start).result
            found.append((value, index))
        while len(found) > 1:
            twos = zip(found[::2], found[1::2], strict=False)
            odd_one = found[-1:] if len(found) % 2 else []
            found = [*(t.emit(pair, *a, *b).results for a, b in twos), *odd_one]
        index = found[0][1]
        if dtype_in(index) is not dtype_in(op.index):
            index = t.emit(CastOp, index, to=dtype_in(op.index)).result
        t.write(op.index, window, index)


def tile_scan(t: Tiler, op: reduce.Scan, vec: Sequence[int]) -> None:
    """Emit a scan of each chunk, combined with the last slice of the chunk before it."""
    combine = elementwise.AddOp if op.COMBINER == "sum" else elementwise.MulOp
    wide = computes_in(dtype_in(op.x), dtype_in(op.result))
    for _, chunks in _rows(op, vec):
        running: SSAValue | None = None
        for chunk in chunks:
            valid = t.valid_in(chunk)
            tile = t.emit(type(op), t.read(op.x, chunk), axis=op.dim, to=wide, valid=valid).result
            if running is not None:
                end = list(whole(running))
                end[op.dim] = Span(end[op.dim].size - 1, 1)
                carry = _expanded(t, t.read(running, tuple(end)), chunk)
                tile = t.emit(combine, tile, carry, valid=valid).result
            running = tile
            if wide is not dtype_in(op.result):
                tile = t.emit(CastOp, tile, to=dtype_in(op.result)).result
            t.write(op.result, chunk, tile)


def tile_product(t: Tiler, op: matmul.Matmul, cube: Sequence[int]) -> None:
    """Emit a matrix product as a chain along K for each block of the result.

    The partial sums are not rounded.
    """
    m0, m1, k0, k1, *_, n0, n1 = cube
    extras = op.roles(op.extras)
    if extras.a_scale:
        k0, k1 = (-(-depth // _MX_BLOCK) * _MX_BLOCK for depth in (k0, k1))
    ms, ks, ns = (
        [span for panel in spans(Span(0, extent or 0), outer) for span in spans(panel, inner)]
        for extent, inner, outer in zip(op.extents(), (m0, k0, n0), (m1, k1, n1), strict=True)
    )
    trans_a, trans_b = op.transposed
    one, two = Span(0, 1), Span(0, 2)
    for m, n in grid(ms, ns):
        total = extras.accumulator and t.read(extras.accumulator, (m, n))
        for k in ks:
            a = t.read(op.a, (k, m) if trans_a else (m, k))
            b = t.read(op.b, (n, k) if trans_b else (k, n))
            further = [total] if total else []
            clauses: dict[str, Any] = {"trans_a": trans_a, "trans_b": trans_b, "tf32": op.tf32}
            if extras.a_scale and extras.b_scale:
                g = Span(k.start // _MX_BLOCK, -(-k.size // _MX_BLOCK))
                further.append(
                    t.read(extras.a_scale, (g, m, two) if op.trans_a_scale else (m, g, two))
                )
                further.append(
                    t.read(extras.b_scale, (n, g, two) if op.trans_b_scale else (g, n, two))
                )
                clauses.update(trans_a_scale=op.trans_a_scale, trans_b_scale=op.trans_b_scale)
            if k is ks[0] and extras.bias:
                further.append(t.read(extras.bias, (one, n)))
                clauses.update(has_bias=True)
            clauses["type"] = tile_type((m, n), op.accumulates_in)
            if k is ks[-1]:
                further += [t.read(extras.channel_scale, (one, n))] if extras.channel_scale else []
                clauses["type"] = with_dtype(clauses["type"], dtype_in(op.result))
                clauses.update(relu=op.relu, scale=op.scale, valid=t.valid_in((m, n)))
            total = t.emit(
                matmul.AMulAccBOp if total else matmul.AMulBOp, a, b, *further, **clauses
            ).result
            t.write(op.result, (m, n), total)
