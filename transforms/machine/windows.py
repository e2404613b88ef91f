"""The bytes that a tensor covers, once its sizes have values."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...dialects.ascend.locations import OpError
from ...dialects.ascend.sizes import Expr, Shape, Size, interval, symbols_in
from ...dialects.ascend.types import dtype_in, static_shape
from ...dialects.machine.hardware import Memory
from ...dialects.machine.ops import TensorOp

_MOST_RUNS = 1 << 22
_ROOM_FOR_UNKNOWN = 1 << 40
"""Unknown extents of a raw tensor share this many elements, so that its rows lie far apart."""


class Block(NamedTuple):
    """Elements at regular steps. All is counted in bits, since some elements are half a byte."""

    start: int
    extents: tuple[int, ...]
    strides: tuple[int, ...]
    element: int

    @property
    def is_empty(self) -> bool:
        return 0 in self.extents

    @property
    def span(self) -> tuple[int, int]:
        """Its first byte, and the one after its last."""
        reach = sum((n - 1) * step for n, step in zip(self.extents, self.strides, strict=True))
        return self.start // 8, -(-(self.start + reach + self.element) // 8)

    def runs(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of each unbroken stretch of its bytes."""
        length = self.element
        axes = [pair for pair in zip(self.extents, self.strides, strict=True) if pair[0] != 1]
        while axes and axes[-1][1] == length:
            length *= axes.pop()[0]
        if math.prod(extent for extent, _ in axes) > _MOST_RUNS or self.span[1] >> 59:
            raise OverflowError
        starts = np.array([self.start])
        for extent, stride in axes:
            starts = np.add.outer(starts, np.arange(extent) * stride).ravel()
        return starts // 8, (starts + length + 7) // 8


@dataclass(frozen=True, eq=False)
class Declaration:
    """A `machine.tensor` with its clauses read, and those that it leaves out filled in."""

    op: TensorOp
    memory: Memory
    buffer: Hashable
    address: int | None
    size: int | None
    shape: tuple[int | None, ...]
    raw: tuple[Size | None, ...]
    at: Shape
    valid: tuple[Size | None, ...]
    bits: int
    is_given: bool

    @staticmethod
    def of(op: TensorOp) -> Declaration:
        shape, memory = static_shape(op.result), op.memory
        return Declaration(
            op,
            memory,
            op if (buffer := op.buffer) is None else buffer,
            None if memory is Memory.GM else op.address,
            op.size,
            shape,
            op.raw or shape,
            op.at or (0,) * len(shape),
            op.valid or shape,
            dtype_in(op.result).bits,
            op.given,
        )

    @cached_property
    def space(self) -> Hashable:
        """What its addresses count in: a memory, or else its own buffer."""
        return self.memory if self.address is not None else (self.memory, self.buffer)

    @property
    def label(self) -> str:
        name = self.op.label
        return f"'{name}'" if name else f"%{self.op.result.name_hint or 'tensor'}"

    @cached_property
    def symbols(self) -> frozenset[str]:
        return symbols_in(each or 0 for each in (*self.raw, *self.at, *self.valid))


class Window(NamedTuple):
    tensor: Declaration
    """For a window on an operand of a call, the root's tensor."""
    touched: Block
    valid: Block
    room: Block
    """With the padding beyond the valid block."""
    raw: tuple[int | None, ...]
    offsets: tuple[int, ...]
    anchor: Shape
    """The parts of its offsets that are unknown. Only windows with one anchor can be compared."""
    is_exact: bool

    @property
    def raw_bytes(self) -> int:
        return -(-math.prod(filter(None, self.raw)) * self.tensor.bits // 8)

    @property
    def fits(self) -> bool:
        """Whether it lies inside its raw tensor, as far as is known."""
        axes = zip(self.offsets, self.valid.extents, self.raw, strict=True)
        is_inside = all(at >= 0 and (room is None or at + n <= room) for at, n, room in axes)
        return is_inside or self.valid.is_empty or not self.is_exact


def window(own: Declaration, whole: Declaration, value: Callable[[Size], Size]) -> Window:
    """The place of `own` in `whole`. An extent that stays unknown is taken at its largest."""
    if len(own.shape) != len(whole.raw):
        raise OpError(own.op, f"has another rank than {whole.label}, which a call passes for it")
    raw = tuple(n if isinstance(n := x and value(x), int) else None for x in whole.raw)
    stand_in = int(_ROOM_FOR_UNKNOWN ** (1 / max(raw.count(None), 1)))
    rooms = [stand_in if extent is None else extent for extent in raw]
    strides = tuple(math.prod(rooms[axis + 1 :]) * whole.bits for axis in range(len(rooms)))
    at = [value(each) for each in own.at]
    offsets = tuple(map(_constant_term, at))
    anchor = tuple(each - offset for each, offset in zip(at, offsets, strict=True))
    stated = [each if each is None else value(each) for each in own.valid]
    left = [room if x else room - n for room, n, x in zip(rooms, offsets, anchor, strict=True)]
    valid = tuple(map(_extent, stated, own.shape, left))
    start = 8 * (whole.address or 0) + sum(
        n * step for n, step in zip(offsets, strides, strict=True)
    )
    defined = Block(start, valid, strides, whole.bits)
    is_padded = whole.memory not in (Memory.GM, Memory.WORKSPACE)
    clipped = (max(min(n or m, most), m) for n, m, most in zip(own.shape, valid, left, strict=True))
    room = defined._replace(extents=own.shape if is_padded else tuple(clipped))
    touched = room if is_padded else defined
    is_exact = not any(anchor) and not any(isinstance(each, Expr) for each in stated)
    return Window(
        whole, touched, defined, room, raw, offsets, anchor if any(anchor) else (), is_exact
    )


def _extent(valid: Size | None, room: int | None, left: int) -> int:
    largest = left if valid is None else int(min(interval(valid)[1], left))
    extent = valid if isinstance(valid, int) else largest
    return max(extent if room is None else min(extent, room), 0)


def _constant_term(size: Size) -> int:
    if isinstance(size, int):
        return size
    return last if size.op == "+" and isinstance(last := size.args[-1], int) else 0
