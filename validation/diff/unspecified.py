"""Inputs whose result a device leaves open, so that a difference on them shows no fault."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.sizes import Shape
from ...dialects.tile import index, sort
from ..values import values_of
from .graphs import Side, Trial
from .rereading import Plain


class _Watcher(Plain):
    def __init__(self) -> None:
        super().__init__()
        self.cause: str | None = None
        self._written: set[Hashable] = set()

    def compute(self, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        if isinstance(op, sort.Sort | sort.MakePairs) and np.isnan(values_of(operands[0])).any():
            self.cause = "a NaN is sorted"
        elif isinstance(op, index.IndexPutOp) and not op.accumulate:
            self._note_rows(op, operands[0], operands[2:])
        elif isinstance(op, index.IndexOutcastOp):
            self._note_rows(op, operands[2], [operands[1][operands[1] >= 0]])
        return super().compute(op, operands)

    def _write(self, buffer: np.ndarray, x: np.ndarray, offset: Any, strides: Shape) -> np.ndarray:
        addresses = self._read(np.arange(buffer.size), offset, x.shape, strides)
        if np.unique(addresses).size < x.size:
            self.cause = "a store overlaps itself"
        return super()._write(buffer, x, offset, strides)

    def _note_rows(self, op: Operation, target: np.ndarray, indices: Any) -> None:
        """The tiles of one such op run in any order. They are known by their target's type."""
        for row in zip(*(each.ravel().tolist() for each in indices), strict=False):
            if (key := (op.name, target.shape, target.dtype, row)) in self._written:
                self.cause = "a row is written twice"
            self._written.add(key)


def unspecified(side: Side, trial: Trial) -> str | None:
    """Why the graph has no one right result for `trial`, if so."""
    side.run(trial, watcher := _Watcher())
    return watcher.cause
