"""A reduction as nests over its blocks, which threads can share, and one that joins them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

from ...numerics.reductions import BLOCK, LANES
from .access import Access, Bounded, is_static, row_major
from .nests import Nest, Operand, Term
from .nodes import Buffer

_SHORT_ROW, _WORTH_TWO_KERNELS = 256, 1 << 18


def by_blocks(nest: Nest, combiner: str) -> Iterator[Nest]:
    """Yield the nests that reduce the one value that `nest` stores over its last loop.

    The target of `nest` must not move along that loop.
    """
    *inputs, output = nest.operands
    *kept, length = nest.extents
    last, size = len(kept), math.prod(kept)
    steps = [operand.access.steps for operand in inputs]
    by_column = bool(kept) and sum(s[-2] == 1 for s in steps) > sum(s[-1] == 1 for s in steps)
    whole_nest = nest
    nest = replace(nest, column_combiner=combiner) if by_column else _along_rows(nest, combiner)

    if isinstance(length, Bounded) and length > BLOCK:  # One kernel takes the blocks in turn.
        yield _along_rows(whole_nest, combiner)
        return
    whole, rest = (0, length) if isinstance(length, Bounded) else divmod(length, BLOCK)
    blocks = whole + bool(rest)
    partials = output.buffer if blocks == 1 else Buffer(blocks * size * output.dtype.itemsize)
    for first, count, extent in ((0, whole, BLOCK), (whole, 1, rest)):
        if not count or not extent:
            continue
        moved = (
            operand._replace(access=operand.access.split(last, BLOCK).shifted(last, first))
            for operand in inputs
        )
        place = Access(first * size, (*output.access.steps[:last], size, 0))
        operands = (*moved, Operand(partials, output.dtype, place))
        part = replace(nest, extents=(*kept, count, extent), operands=operands)
        if by_column:
            yield from _down_columns(part.reordered([*range(last - 1), last, last + 1, last - 1]))
        else:
            yield part

    if blocks > 1:
        operands = (
            Operand(partials, output.dtype, Access(0, (1, size))),
            output._replace(access=Access(0, (1, 0))),
        )
        joining = Nest((size, blocks), operands, (Term(output.dtype, operand=0),), ((0, 1),))
        yield replace(_along_rows(joining, combiner), block=1)


def _down_columns(nest: Nest) -> Iterator[Nest]:
    """Yield the nests of a reduction down columns.

    Short rows that follow each other in memory are taken `LANES` at a time, as one long row.
    """
    *inputs, output = nest.operands
    *outer, height, length = nest.extents
    is_flat = all(
        operand.access.steps[-2] == length * operand.access.steps[-1] for operand in inputs
    )
    is_flat = is_flat and is_static(nest.extents)
    if not is_flat or height != BLOCK or length >= _SHORT_ROW or nest.volume < _WORTH_TWO_KERNELS:
        yield nest
        return
    shape = (*outer, LANES, length)
    lanes, steps = Buffer(math.prod(shape) * output.dtype.itemsize), row_major(shape)

    def with_row_step(operand: Operand, step: int) -> Operand:
        offset, (*before, _, last) = operand.access
        return operand._replace(access=Access(offset, (*before, step, last)))

    stored = Operand(lanes, output.dtype, Access(0, steps))
    widened = (with_row_step(operand, LANES * operand.access.steps[-2]) for operand in inputs)
    extents = (*outer, height // LANES, LANES * length)
    yield replace(nest, extents=extents, operands=(*widened, with_row_step(stored, 0)), lanes=1)
    yield Nest(
        shape, (stored, output), (Term(output.dtype, operand=0),), ((0, 1),), nest.column_combiner
    )


def _along_rows(nest: Nest, combiner: str) -> Nest:
    """Return `nest` with its stored value reduced over the last loop."""
    ((term, target),) = nest.stores
    terms = (*nest.terms, Term(nest.terms[term].dtype, (term,), combiner=combiner))
    return replace(nest, terms=terms, stores=((len(terms) - 1, target),))
