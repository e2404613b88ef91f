"""How `auto` chooses: numpy, until the time that it costs would have paid for compiling."""

from __future__ import annotations

import math
import sys
import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Attribute, Operation

from ..dialects.ascend.loops import trip_count
from ..dialects.ascend.sizes import Bindings, evaluate
from ..dialects.ascir import types as ascir
from ..dialects.ascir.cube import CubeOp
from ..dialects.ascir.graph import GraphOp
from ..dialects.ascir.loop_nest import loop_nest
from ..dialects.tile.matmul import Matmul
from ..numerics.errors import AscendError
from .semantics.scheduled.geometry import Geometry, has_loops

# Seconds, as measured on one core. Only their ratios matter.
_NUMPY_PER_ELEMENT, _NUMPY_PER_PRODUCT, _NUMPY_PER_OP = 2e-9, 4e-10, 3e-5
_JIT_IMPORTS, _JIT_START, _JIT_PER_OP = 0.15, 0.02, 3e-4
_JIT_PER_OP_IN_LOOP = 1e-3
_CASES_KEPT = 256


class Choice:
    """Compares the time that numpy takes for a module with the time to compile it."""

    def __init__(self, module: ModuleOp) -> None:
        self._types = [(x, _runs(op)) for op in module.walk() for x in op.result_types]
        self._multiplications = [(op, _runs(op)) for op in module.walk() if _is_product(op)]
        self._scheduled = [op for op in module.ops if isinstance(op, GraphOp) and has_loops(op)]
        in_loops = sum(_is_in_loop(op) for op in module.walk())
        self._compiling = _JIT_PER_OP * len(self._types) + _JIT_PER_OP_IN_LOOP * in_loops
        self.has_loops = in_loops > 0
        self._spent = defaultdict[Hashable, float](float)

    @staticmethod
    def _case(inputs: Sequence[np.ndarray]) -> Hashable:
        """Return the shapes of a call. The JIT plans anew for each, so each must pay for itself."""
        return tuple(array.shape for array in inputs)

    def prefers_jit(self, inputs: Sequence[np.ndarray], bindings: Bindings) -> bool:
        """Return whether numpy's time for such inputs, so far or estimated, exceeds compiling's."""
        numpy = self._spent.get(self._case(inputs)) or self._estimate(inputs, bindings)
        return numpy > self.compiling()

    def compiling(self) -> float:
        """Return the seconds that compiling would take."""
        imports = 0 if "llvmlite.binding" in sys.modules else _JIT_IMPORTS
        return imports + _JIT_START + self._compiling

    def _estimate(self, inputs: Sequence[np.ndarray], bindings: Bindings) -> float:
        """Return the seconds that numpy would take."""
        largest = max((array.size for array in inputs), default=0)
        seconds = sum(
            runs * (_NUMPY_PER_OP + _NUMPY_PER_ELEMENT * _elements(type_, bindings, largest))
            for type_, runs in self._types
        )
        seconds += _NUMPY_PER_PRODUCT * sum(
            runs * _products(op, bindings, largest) for op, runs in self._multiplications
        )
        return seconds + _NUMPY_PER_OP * sum(_tile_runs(x, bindings) for x in self._scheduled)

    def record(self, inputs: Sequence[np.ndarray], seconds: float) -> None:
        """Add `seconds` to the time that numpy has spent on inputs of these shapes."""
        if len(self._spent) > _CASES_KEPT:
            self._spent.clear()
        self._spent[self._case(inputs)] += seconds


class TooSlow(Exception):
    """The rest of a run on numpy would take longer than compiling."""


class Pace:
    """Times the steps of a run's loops, whose number may only now be known."""

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._left: list[int] = []
        """The steps that each running loop still has, the current one included."""

    def steps(self, iterators: range) -> Iterator[int]:
        """Yield a loop's `iterators`, and raise `TooSlow` if the rest would outlast the limit."""
        total, start = len(iterators) * math.prod(self._left), 0.0
        self._left.append(0)
        for done, iterator in enumerate(iterators):
            if done == 1:  # The first step also pays for imports and analyses.
                start = time.perf_counter()
            elif done > 1:
                seconds_per_step = (time.perf_counter() - start) / (done - 1)
                if seconds_per_step * (total - done) > self._limit:
                    raise TooSlow
            self._left[-1] = len(iterators) - done
            yield iterator
        self._left.pop()


def _is_product(op: Operation) -> bool:
    if op.dialect_name() == "linalg" and len(op.operands) == 3 and op.results and op.regions:
        return [inner.name for inner in op.regions[0].ops][-3:-1] == ["arith.mulf", "arith.addf"]
    return isinstance(op, CubeOp | Matmul)


def _is_in_loop(op: Operation) -> bool:
    parent = op.parent_op()
    return parent is not None and (isinstance(parent, scf.ForOp) or _is_in_loop(parent))


def _runs(op: Operation) -> float:
    """Return how often `op` runs. A loop with unknown bounds counts once, and is left to `Pace`."""
    if (parent := op.parent_op()) is None:
        return 1
    if not isinstance(parent, scf.ForOp):
        return _runs(parent)
    return _runs(parent) * max(trip_count(parent) or 1, 1)


def _tile_runs(graph: GraphOp, bindings: Bindings) -> int:
    try:
        return Geometry(graph, partial(evaluate, bindings=bindings)).runs(loop_nest(graph))
    except AscendError:  # The run reports it.
        return 0


def _products(op: Operation, bindings: Bindings, guess: int) -> float:
    """Estimate the products of a matmul: matrices of m k, k n and m n elements take m k n."""
    matrices = (*op.operand_types[:2], op.result_types[0])
    return math.sqrt(math.prod(_elements(type_, bindings, guess) for type_ in matrices))


def _elements(type_: Attribute, bindings: Bindings, guess: int) -> int:
    """Return the number of elements of a tensor type, or `guess` if that is not known."""
    if isinstance(type_, TensorType):
        return math.prod(shape) if min(shape := type_.get_shape(), default=0) >= 0 else guess
    try:
        shape = type_.shape if isinstance(type_, ascir.TensorType) else (0,)
        return math.prod(evaluate(extent, bindings) for extent in shape)
    except AscendError:
        return guess
