"""What the Cast and Adds operators compute."""

from collections.abc import Callable

from ...dialects.ascend.operators import AddsOp, CastOp
from ...numerics.adds import adds_element
from ...numerics.adds_tiling import Split
from ...numerics.casts.units import cast_element
from ...numerics.dtypes import F32
from ...numerics.typed_element import Element
from ..backend import Backend, Tensor
from ..registry import semantics

_Step = Callable[[Tensor], Tensor]


def _apply(b: Backend, element: Element, *operands: Tensor) -> Tensor:
    return b.map(element.function, operands, element.result, **element.options)


@semantics.register
def _cast(op: CastOp, b: Backend, x: Tensor) -> Tensor:
    return _apply(b, cast_element(op.cast), x)


@semantics.register
def _adds(op: AddsOp, b: Backend, x: Tensor) -> Tensor:
    element, value = adds_element(b.dtype(x)), b.constant(op.value, F32)

    def add(piece: Tensor) -> Tensor:
        return _apply(b, element, piece, value)

    if (tiling := op.tiling) is None:
        return add(x)
    full_block = _in_pieces(b, tiling.full_block_passes, add, add)
    tail_block = _in_pieces(b, tiling.tail_block_passes, add, add)
    whole = _in_pieces(b, tiling.blocks, full_block, tail_block)
    return b.reshape(whole(b.reshape(x, (tiling.elements,))), b.shape(x))


def _in_pieces(b: Backend, split: Split, on_full: _Step, on_tail: _Step) -> _Step:
    """Return a step that cuts the last axis as `split` says, and works on the pieces.

    The full pieces go side by side along a new axis, as the cores do.
    """

    def run(x: Tensor) -> Tensor:
        outer = b.shape(x)[:-1]
        origin, start = (0,) * len(outer), split.elements - split.tail
        tail = on_tail(b.slice(x, (*origin, start), (*outer, split.tail)))
        if not start:
            return tail
        full = b.slice(x, (*origin, 0), (*outer, start))
        full = on_full(b.reshape(full, (*outer, split.pieces - 1, split.size)))
        return b.concat([b.reshape(full, (*outer, start)), tail], len(outer))

    return run
