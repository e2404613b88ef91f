"""Recognises the loops that `ascend-lower-to-linalg` makes of a store with strides."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from xdsl.dialects import scf, tensor
from xdsl.dialects.builtin import IndexType
from xdsl.ir import SSAValue

from ...dialects.ascend.algebra import provably_equal
from ...dialects.ascend.functions import returned
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, substitute, symbol, total
from ...interpreters.backend import Backend, Tensor, Value
from ...numerics.errors import AscendError
from .values import address


def _position(depth: int) -> Any:
    """Return a symbol for the iterator of an enclosing loop. No size has such a name."""
    return symbol(f"#{depth}")


def strided_store(op: scf.ForOp, b: Backend, outer: dict[SSAValue, Value]) -> Tensor | None:
    """Return `op` as one write, if it copies each element of a tensor to a linear address.

    The result is `None` for any other loop. `outer` has the values from outside the loop.
    """
    inner: Any = op
    known, carried, shape = dict(outer), op.operands[-1], []
    while isinstance(inner, scf.ForOp):
        start, stop, step = (known.get(value) for value in (inner.lb, inner.ub, inner.step))
        if [*inner.iter_args] != [carried] or (start, step) != (0, 1):
            return None
        block = inner.body.block
        known[block.args[0]] = _position(len(shape))
        shape.append(stop)
        for nested in block.ops:
            is_index = nested.result_types == (IndexType(),) and nested.dialect_name() == "arith"
            if is_index and all(value in known for value in nested.operands):
                (known[nested.results[0]],) = b.compute(
                    nested, tuple(map(known.get, nested.operands))
                )
        inner, carried = returned(inner)[0].owner, block.args[1]
    source = inner.scalar.owner if isinstance(inner, tensor.InsertOp) else None
    if not isinstance(source, tensor.ExtractOp) or inner.dest is not carried:
        return None
    if not all(value in known for value in (*source.operands, *inner.indices)):
        return None
    piece, *at = (known[value] for value in source.operands)
    if at != [*map(_position, range(len(shape)))] or b.shape(piece) != tuple(shape):
        return None
    into = known[op.operands[-1]]
    place = address(tuple(known[index] for index in inner.indices), dense_strides(b.shape(into)))
    return b.write(into, piece, *_as_strides(place, at))


def _as_strides(place: Size, positions: Sequence[Any]) -> tuple[Size, Shape]:
    origin: dict[str, Size] = {position.name: 0 for position in positions}
    offset = substitute(place, origin)
    strides = tuple(substitute(place, origin | {name: 1}) - offset for name in origin)
    if not provably_equal(place, total([offset, *map(operator.mul, strides, positions)])):
        raise AscendError("has an address that strides cannot express")
    return offset, strides
