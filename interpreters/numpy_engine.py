"""The reference engine: the evaluator on numpy arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import Operation

from ..dialects.ascend.writes import Writers
from .backend import Backend
from .evaluator import Evaluator
from .numpy_backend import NumpyBackend, encodings
from .parameters import check_fills


class NumpyEngine:
    """Runs one function op by op. `writers` are the ops that may write straight into `out`."""

    def __init__(
        self,
        function: Operation,
        writers: Writers,
        evaluator_for: Callable[[Backend], Evaluator],
    ) -> None:
        self._function, self._writers, self._evaluator_for = function, writers, evaluator_for

    def run(
        self, backend: NumpyBackend, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None
    ) -> list[np.ndarray]:
        """Run the function, and return its outputs: in `out`, or else in new arrays."""
        backend.destinations = {op: out[n] for op, n in self._writers.items() if out}
        results = list(map(np.asarray, self._evaluator_for(backend).run(self._function, inputs)))
        if out is None:
            return _unshared(results, inputs)
        for position, target in enumerate(out):
            check_fills(position, results[position].shape, target.shape)
            for later in range(position + 1, len(results)):
                results[later] = backend.detached(results[later], target)
            if results[position].__array_interface__ != target.__array_interface__:
                encodings(target)[...] = encodings(results[position]).reshape(target.shape)
        return list(out)


def _unshared(results: Sequence[np.ndarray], inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The results as dense arrays that the caller may change."""
    owned: list[np.ndarray] = []
    for result in results:
        shared = any(np.may_share_memory(result, other) for other in (*inputs, *owned))
        is_plain = result.flags.c_contiguous and result.flags.writeable and not shared
        owned.append(result if is_plain else encodings(result).copy().view(result.dtype))
    return owned
