"""How `auto` chooses: numpy, until the time that it costs would have paid for compiling."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute

from ..dialects.ascend.sizes import Bindings, evaluate
from ..dialects.ascir import types as ascir
from ..dialects.ascir.graph import GraphOp
from ..numerics.errors import AscendError

# Seconds, as measured on one core. Only their ratios matter.
_NUMPY_PER_ELEMENT = 2e-9
_JIT_IMPORTS, _JIT_START, _JIT_PER_OP = 0.25, 0.02, 3e-4
_RUNS_PER_PLAN = 10
"""Planning an op takes as long as interpreting it this often, on a small tile."""
_CASES_KEPT = 256


class Choice:
    def __init__(self, module: ModuleOp) -> None:
        self._types = [type_ for op in module.walk() for type_ in op.result_types]
        self._runs_in_tiles = any(isinstance(op, GraphOp) and op.is_scheduled for op in module.ops)
        self._spent: defaultdict[Hashable, list[float]] = defaultdict(list)

    @staticmethod
    def _case(inputs: Sequence[np.ndarray], bindings: Bindings) -> Hashable:
        """The JIT plans anew for each of these, so each must pay for itself."""
        sizes = frozenset(pair for pair in bindings.items() if isinstance(pair[1], int))
        return tuple(each.shape for each in inputs), sizes

    def prefers_jit(self, inputs: Sequence[np.ndarray], bindings: Bindings) -> bool:
        compiling = _JIT_START + _JIT_PER_OP * len(self._types)
        compiling += 0 if "llvmlite.binding" in sys.modules else _JIT_IMPORTS
        runs = self._spent.get(self._case(inputs, bindings), [])
        if self._runs_in_tiles and len(runs) < _RUNS_PER_PLAN:  # each tile is planned apart
            return False
        if runs:
            return sum(runs) > compiling
        largest = max((each.size for each in inputs), default=0)
        elements = sum(_elements(type_, bindings, largest) for type_ in self._types)
        return elements > compiling / _NUMPY_PER_ELEMENT

    def record(self, inputs: Sequence[np.ndarray], bindings: Bindings, seconds: float) -> None:
        if len(self._spent) > _CASES_KEPT:
            self._spent.clear()
        self._spent[self._case(inputs, bindings)].append(seconds)


def _elements(type_: Attribute, bindings: Bindings, guess: int) -> int:
    if isinstance(type_, TensorType):
        return math.prod(shape) if min(shape := type_.get_shape(), default=0) >= 0 else guess
    try:
        shape = type_.shape if isinstance(type_, ascir.TensorType) else (0,)
        return math.prod(evaluate(extent, bindings) for extent in shape)
    except AscendError:
        return guess
