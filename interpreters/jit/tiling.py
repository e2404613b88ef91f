"""How a nest is cut into tiles and shared among threads, and the kernel that it needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...numerics.reductions import BLOCK, LANES
from .access import is_static
from .lanes import WIDEST_VECTOR
from .native import Target
from .nests import Nest, Operand, Role
from .products import MOST_STRIP_ROWS, THIN_ROWS, WIDEST_PANEL, strip_rows
from .signature import Kind, Signature

MAX_ROWS = 128
"""The most rows in a tile. They are worked on together, so that their latencies overlap."""
_ROWS_PER_PANEL = 64
MAX_PRODUCT_ROWS = 768
"""A product packs its right factor once for each tile, so its tiles are tall."""
_PRODUCT_TILES, _PRODUCT_COLUMNS = 3 << 16, 2048
# Sizes in elements: tiles that fit the first cache, and a row whose values fit the second.
_REDUCED_TILE, _STAGED_TILE, _ACCUMULATED_COLUMNS, _CACHED_ROW = 4096, 8192, 512, 1 << 15
_SCRATCH_BYTES = 1 << 18
_PREFETCHED_BYTES, _STREAMED_BYTES = 12 << 20, 40 << 20
_LONG_ROW, _STREAMED_ROW = 128, 1024
_LONG_BODY = 20
_MANY_SHORT_ROWS, _LEAST_UNROLLED_HEIGHT = 256, LANES
_INSTRUCTIONS_PER_BYTE = 3.5
"""Above this a kernel does not wait for memory, and streaming only costs."""


class Tiling(NamedTuple):
    """The parameters of a kernel that come before its extents and its operands."""

    shared_loop: int
    """The loop whose range the threads divide."""
    rows: int
    columns: int
    lanes: int
    """The rows of accumulators in a reduction by columns: a power of two."""


def arranged(nest: Nest) -> Nest:
    """Return `nest` with at least two loops, in the order that its kernel needs.

    If an operand is transposed, its dense loop becomes the last but one.
    """
    rank = len(nest.extents)
    loops: list[int | None] = [*[None] * (2 - rank), *range(rank)]
    if products := nest.products:
        # A left factor must stand still along the last loop, and a right one along that before.
        if not all(_runs_along_rows(*factors) for factors in products):
            loops.append(None)
        still = [
            i
            for i in loops[:-1]
            if i is not None and not any(x.access.steps[i] for _, x in products)
        ]
        row = max(still, key=nest.extents.__getitem__, default=None)
        loops = [*(i for i in loops[:-1] if i not in (row, None)), row, loops[-1]]
    elif nest.operands[-1].role:
        pass  # A sink takes the elements in the order of the loops.
    elif (ordered := nest.ordered_loops) and ordered[0] != rank - 1:
        loops.remove(ordered[0])
        loops.insert(-1, ordered[0])
    elif not nest.column_combiner:
        strided = (
            operand.access.steps for operand in nest.operands if _kind(operand, nest) is Kind.STAGED
        )
        dense = next((steps.index(1) for steps in strided if 1 in steps), None)
        if dense is not None:
            loops.remove(dense)
            loops.insert(-1, dense)
    return nest.reordered(loops)


def _runs_along_rows(left: Operand, right: Operand) -> bool:
    is_transposed = right.axis is not None and right.axis.step == 1
    return not any(left.access.steps[-1:]) and (is_transposed or right.access.steps[-1:] == (1,))


def _kind(operand: Operand, nest: Nest) -> Kind:
    steps = operand.access.steps
    last = steps[-1] if steps else 0
    match operand.role:
        case Role.INDEXED:
            return {0: Kind.INDEXED_PER_ROW, 1: Kind.INDEXED_DENSE}.get(last, Kind.INDEXED_STRIDED)
        case Role.SCANNED:
            return Kind.ROW_SCAN if last else Kind.COLUMN_SCAN
        case Role() as role:
            return Kind[role.name]
    if operand.buffer is None:
        return Kind.POSITION if last else Kind.ROW_POSITION
    if nest.extents[-1:] == (1,) and nest.products:
        return Kind.DENSE  # A product is a vector, however short.
    if not any(steps):
        return Kind.UNIFORM
    if not last:
        return Kind.PER_ROW
    return Kind.DENSE if last == 1 or nest.block == 1 else Kind.STAGED


def is_far(nest: Nest) -> bool:
    """Return whether the operands of `nest` are too large to be in the caches."""
    return nest.footprint >= _PREFETCHED_BYTES


def signature_of(nest: Nest, target: Target) -> Signature:
    """Return the signature of the kernel for a nest that has been `arranged`."""
    length, footprint = nest.extents[-1], nest.footprint
    signature = Signature(
        len(nest.extents),
        LANES,
        tuple((operand.dtype, _kind(operand, nest)) for operand in nest.operands),
        nest.terms,
        nest.stores,
        nest.column_combiner,
        nest.scatter_combiner,
        may_cache=nest.reduces_rows and length <= _CACHED_ROW // max(1, len(nest.terms) // 16),
        has_short_rows=nest.reduces_rows and length < _LONG_ROW and nest.block > 1,
    )
    if _unrolls_rows(nest, signature, target):
        signature = replace(signature, width=_in_lanes(length), unrolls_rows=True)
    elif not signature.has(Kind.ROW_SCAN):  # A row scan takes the lanes one by one in any case.
        signature = replace(signature, width=_width(length, signature.cost, target))
    if not is_far(nest) or nest.products or nest.operands[-1].role:
        return signature
    is_memory_bound = signature.cost * nest.volume <= _INSTRUCTIONS_PER_BYTE * footprint
    outputs = (nest.operands[operand] for _, operand in nest.stores)
    rows_stay_aligned = all(
        step * output.dtype.itemsize % 16 == 0
        for output in outputs
        for step in output.access.steps[:-1]
    )
    is_large = footprint >= _STREAMED_BYTES and length >= _STREAMED_ROW
    return replace(
        signature,
        prefetches=bool(nest.column_combiner) or nest.reduces_rows,
        streams=is_memory_bound and rows_stay_aligned and is_large,
    )


def _in_lanes(count: int) -> int:
    return math.ceil(count / LANES) * LANES


def _unrolls_rows(nest: Nest, signature: Signature, target: Target) -> bool:
    """Return whether short rows are so many that unrolled code is worth compiling."""
    *_, height, length = nest.extents
    is_plain = nest.block > 1 and not (signature.has_sink or any(x.role for x in nest.operands))
    is_short = length <= _LONG_ROW and is_static([length])
    is_worthwhile = height >= _LEAST_UNROLLED_HEIGHT and nest.volume >= _MANY_SHORT_ROWS * length
    return target.has_masks and is_plain and is_short and is_worthwhile


def _width(length: int, cost: int, target: Target) -> int:
    """Return the lanes of a step. More hide a long body's latency, unless they would be idle."""
    if length >= 4 * _LONG_ROW and cost >= _LONG_BODY and target.has_masks:
        return WIDEST_VECTOR
    fills_two = -(-length // LANES) % 2 == 0 or (length > 2 * LANES and cost >= 3 * _LONG_BODY)
    return 2 * LANES if length >= _LONG_ROW or fills_two else LANES


def tiling_of(nest: Nest, signature: Signature, threads: int) -> tuple[Tiling, int]:
    """Return the tiling, and the multiple in which the shared loop is divided."""
    if nest.products:
        return _product_tiling(nest, threads)
    *outer, height, length = nest.extents
    staged = [operand for operand in nest.operands if _kind(operand, nest) is Kind.STAGED]
    steps = [operand.access.steps for operand in staged]
    transposes = height > 1 and any(abs(step[-2]) < abs(step[-1]) for step in steps)
    most = _STAGED_TILE * (2 if transposes and is_far(nest) else 1)
    area = min(most, _SCRATCH_BYTES // max(1, sum(operand.dtype.itemsize for operand in staged)))
    # For each loop, the multiple in which threads may divide it, or `None` if they may not.
    grains: list[int | None] = [*[1] * len(outer), LANES if transposes else 1, 4 * LANES]
    lanes = 1
    if nest.reduces_rows:
        columns = min(length, nest.block)
        grains[-1] = None
        in_squares = transposes and length <= BLOCK and len(staged) < 3
        rows = LANES if in_squares else min(_REDUCED_TILE // length, MAX_ROWS // 2)
    elif nest.column_combiner:
        if nest.operands[-1].dtype.kind == "f":
            lanes = min(nest.lanes, 1 << (height - 1).bit_length())
        columns = min(length, area // LANES if staged else _ACCUMULATED_COLUMNS * LANES // lanes)
        rows = area // columns
        grains[-2:] = None, max(4 * LANES, min(columns, length // threads))
    elif signature.has(Kind.COLUMN_SCAN):
        columns = min(length, area // LANES if staged else _ACCUMULATED_COLUMNS * LANES)
        rows = area // columns
        grains[-1] = max(4 * LANES, min(columns, length // threads))
    elif staged:
        columns = min(length, max(LANES, area // MAX_ROWS) if transposes else area)
        rows = area // columns
    else:
        columns, rows = length, MAX_ROWS
    if signature.unrolls_rows:
        rows, columns = _in_lanes(rows), length
        grains[-1] = None
    for loop in nest.ordered_loops:
        grains[loop] = None
    shared = _shared_loop(nest, grains, threads)
    return Tiling(shared, max(1, min(rows, MAX_ROWS, height)), columns, lanes), grains[shared] or 1


def _shared_loop(nest: Nest, grains: Sequence[int | None], threads: int) -> int:
    """Return the outermost loop that divides evenly enough, so that threads share no memory."""
    units = {i: math.ceil(nest.extents[i] / grain) for i, grain in enumerate(grains) if grain}
    even = (loop for loop, count in units.items() if count >= 8 * threads or count % threads == 0)
    return next(even, max(units, key=units.__getitem__))


def _product_tiling(nest: Nest, threads: int) -> tuple[Tiling, int]:
    """Return `tiling_of` for a product. Each tile packs both factors, so tiles are large."""
    *outer, height, length = map(int, nest.extents)
    shared = _shared_loop(nest, [*[1] * len(outer), None, None], threads) if outer else 0
    if (
        not outer
        or outer[shared] < threads
        or (outer[shared] % threads and outer[shared] < 4 * threads)
    ):
        shares_columns = length >= max(height, 2 * WIDEST_PANEL)
        shared = len(outer) + 1 if shares_columns else len(outer)
    in_scratch = len(nest.products) + sum(_kind(x, nest) is Kind.STAGED for x in nest.operands)
    area = _PRODUCT_TILES // in_scratch
    most_rows = min(MAX_PRODUCT_ROWS, area // WIDEST_PANEL)
    rows = _even_part(height, most_rows, strip_rows(height), threads if shared == len(outer) else 1)
    most_columns = min(area // (rows + MOST_STRIP_ROWS), _PRODUCT_COLUMNS)
    if any(x.axis and x.axis.step == 1 for _, x in nest.products):
        # Fewer columns of a transposed factor are read in longer runs.
        most_columns = min(most_columns, WIDEST_PANEL * math.ceil(height / _ROWS_PER_PANEL))
    multiple = LANES if height <= THIN_ROWS else WIDEST_PANEL
    columns = _even_part(length, most_columns, multiple, threads if shared > len(outer) else 1)
    return Tiling(shared, rows, columns, 1), [*[1] * len(outer), rows, columns][shared]


def _even_part(extent: int, most: int, multiple: int, threads: int) -> int:
    """Return the length of parts of about one size, such that each thread gets as many."""
    units, most_units = math.ceil(extent / multiple), max(1, most // multiple)
    parts = math.ceil(units / (most_units * threads)) * threads
    return min(math.ceil(units / parts) * multiple, extent)
