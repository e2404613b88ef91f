"""What a graph needs of its inputs, found by running it on shapes alone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.locations import errors_at
from ...dialects.ascend.shapes import span
from ...dialects.ascend.sizes import Bindings, Shape, Size, evaluate, interval
from ...dialects.tile.index import IndexOutcastOp, PagedGather
from ...interpreters import Kernel
from ...interpreters.bounds import check_shape
from ...interpreters.parameters import Parameter
from ...interpreters.shape_backend import ShapeBackend, Shaped
from ...numerics.dtypes import DType

SMALL_SIZE = 4
"""Generated integers that become sizes, offsets or bounds stay below this."""
_ENDLESS = 1 << 62
"""The length of an input buffer, while we find out how much of it is used."""


@dataclass
class Need:
    """What an array must be like to serve as one input."""

    dtype: DType
    shape: tuple[int, ...]
    """For an AscIR buffer, the least length that holds every view of it."""
    index_limit: int | None = None
    """The extent of the shortest axis that its values index, if they index any."""
    gives_sizes: bool = False
    """Whether its elements become sizes, offsets or bounds."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass
class Needs:
    """What a graph needs of each input, and how large its outputs get."""

    inputs: list[Need]
    output_shapes: list[tuple[int, ...]] = field(default_factory=list)
    """The largest shape that each output gets."""


def find_needs(
    kernel: Kernel,
    steps: Iterable[Bindings] = ({},),
    given: Sequence[np.ndarray | None] | None = None,
    unknown_extent: int = 8,
) -> Needs:
    """Return the needs of a run with each of `steps` added to the kernel's bindings in turn.

    A `?` in an input's type stands for `unknown_extent`, unless the input is `given`.
    """
    pairs = list(zip(kernel.inputs, given or [None] * len(kernel.inputs), strict=True))
    needs = Needs(
        [Need(parameter.dtype, _shape(parameter, x, unknown_extent)) for parameter, x in pairs]
    )
    for parameter, need in zip(kernel.inputs, needs.inputs, strict=True):
        with errors_at(kernel.function):
            check_shape(need.shape, parameter.dtype, f"the input '{parameter.name}' of")
    arguments = [
        Shaped(
            (_ENDLESS,) if parameter.shape is None else need.shape, parameter.dtype, frozenset([n])
        )
        for n, (parameter, need) in enumerate(zip(kernel.inputs, needs.inputs, strict=True))
    ]
    by_name = {
        parameter.name: np.broadcast_to(np.int64(0), need.shape) if x is None else x
        for (parameter, x), need in zip(pairs, needs.inputs, strict=True)
    }
    for step in steps:
        probe = _Probe({**by_name, **kernel.bindings, **step}, needs.inputs)
        shapes = [
            probe.extents(output)
            for output in kernel.evaluator(probe).run(kernel.function, arguments)
        ]
        earlier = needs.output_shapes or shapes
        needs.output_shapes = [max(p, key=math.prod) for p in zip(earlier, shapes, strict=True)]
    return needs


def _shape(parameter: Parameter, given: np.ndarray | None, unknown: int) -> tuple[int, ...]:
    if parameter.shape is None:
        return (0,)
    if given is not None:
        return given.shape
    return tuple(unknown if extent is None else extent for extent in parameter.shape)


class _Probe(ShapeBackend):
    """Runs on shapes, and notes in `needs` how each input is indexed and used."""

    def __init__(self, bindings: Bindings, needs: Sequence[Need]) -> None:
        super().__init__(bindings)
        self._needs = needs

    def extents(self, x: Shaped) -> tuple[int, ...]:
        if x.shape == (_ENDLESS,):
            return self._needs[min(x.origins)].shape
        return tuple(min(interval(extent)[1], _ENDLESS) for extent in x.shape)

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        if isinstance(op, PagedGather):  # Its table counts whole pages of rows.
            self._limit(operands[2], self.extents(operands[0])[0] // op.block_size)
        elif isinstance(op, IndexOutcastOp):  # Its semantics also look up positions among them.
            updates, indices, cache = operands
            self._limit(indices, math.prod(self.extents(cache)[: len(cache.shape) // 2]))
            operands = updates, replace(indices, origins=frozenset()), cache
        return super().compute(op, operands)

    def element(self, x: Shaped, position: Shape) -> Size:
        self._limit(x, SMALL_SIZE)
        for origin in x.origins:
            self._needs[origin].gives_sizes = True
        return super().element(x, position)

    def read(self, buffer: Shaped, offset: Size, shape: Shape, strides: Shape) -> Shaped:
        self._reach(buffer, span(shape, strides, offset))
        return super().read(buffer, offset, shape, strides)

    def write(self, buffer: Shaped, x: Shaped, offset: Size, strides: Shape) -> Shaped:
        self._reach(buffer, span(x.shape, strides, offset))
        written = super().write(buffer, x, offset, strides)
        return buffer if buffer.shape == (_ENDLESS,) else written

    def _reach(self, buffer: Shaped, length: Size) -> None:
        if buffer.shape == (_ENDLESS,):
            need = self._needs[min(buffer.origins)]
            need.shape = max(need.shape, (evaluate(length, {}),))

    def gather(self, x: Shaped, indices: Shaped, axis: int) -> Shaped:
        self._limit(indices, self.extents(x)[axis])
        return replace(super().gather(x, indices, axis), origins=x.origins)

    def scatter(
        self,
        x: Shaped,
        indices: Shaped,
        updates: Shaped,
        axis: int,
        combiner: str | None = None,
    ) -> Shaped:
        self._limit(indices, self.extents(x)[axis])
        return super().scatter(x, indices, updates, axis, combiner)

    def sort_order(
        self, keys: Shaped, axis: int, ascending: bool, most: int | None = None
    ) -> Shaped:
        """The positions are in range whatever the keys are, so they ask nothing of an input."""
        return super().sort_order(replace(keys, origins=frozenset()), axis, ascending, most)

    def _limit(self, indices: Shaped, extent: int) -> None:
        for need in (self._needs[origin] for origin in indices.origins):
            if extent:  # An empty tile has no indices either.
                need.index_limit = min(extent, need.index_limit or extent)
