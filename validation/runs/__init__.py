"""One run of a graph: its inputs, and the steps of the loop whose body it is."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...dialects.ascend.sizes import Bindings
from ...interpreters import Kernel
from ...interpreters.evaluator import Observer
from ...interpreters.numpy_backend import NumpyBackend
from ...numerics.errors import AscendError
from ...numerics.limits import OPS
from .needs import find_needs
from .wide import WideBackend, widened


@dataclass(frozen=True)
class Sweep:
    """Symbols that each take a range of values, for one call each. The last one varies fastest."""

    ranges: Mapping[str, range] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, values in self.ranges.items():
            if not values:
                raise AscendError(f"the range of '{name}' is empty")
        counts = ((values[-1] - values[0]) // values.step + 1 for values in self.ranges.values())
        OPS.check(math.prod(counts), "the loop")

    def __iter__(self) -> Iterator[Bindings]:
        for values in itertools.product(*self.ranges.values()):
            yield dict(zip(self.ranges, values, strict=True))


@dataclass(frozen=True)
class Run:
    """A kernel with its inputs, called once for each step of `loop`."""

    kernel: Kernel
    inputs: Sequence[np.ndarray]
    loop: Sweep = field(default_factory=Sweep)

    def outputs(self) -> list[np.ndarray]:
        """Run the kernel, and return its outputs after the last step."""
        inputs, outputs = self.inputs, self._blank_outputs()
        for step in self.loop:
            outputs = self.kernel.run(inputs, outputs, step)
            inputs = self._carried(inputs, outputs)
        return outputs or []

    def wide_outputs(self, observers: Sequence[Observer] = ()) -> list[np.ndarray]:
        """Run with every float in f64, and return the outputs."""
        blank = self._blank_outputs()
        inputs = list(map(widened, self.inputs))
        return self._on(WideBackend({}), observers, inputs, blank and list(map(widened, blank)))

    def observe(self, backend: NumpyBackend, observer: Observer) -> None:
        """Run on the numpy engine, for `observer` to watch."""
        self._on(backend, [observer], self.inputs, self._blank_outputs())

    def _on(
        self,
        backend: NumpyBackend,
        observers: Sequence[Observer],
        inputs: Sequence[np.ndarray],
        outputs: list[np.ndarray] | None,
    ) -> list[np.ndarray]:
        kernel = self.kernel
        by_name = {
            parameter.name: x for parameter, x in zip(kernel.inputs, self.inputs, strict=True)
        }
        evaluator, writers = kernel.evaluator(backend, observers), kernel.writers
        results = outputs or []
        for step in self.loop:
            backend.bindings = {**by_name, **kernel.bindings, **step}
            backend.destinations = {op: results[n] for op, n in writers.items() if results}
            results = evaluator.run(kernel.function, inputs)
            inputs = self._carried(inputs, results)
        return results

    def _carried(
        self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Return the inputs of the next step, in which an output replaces the input of its name."""
        latest = {
            (parameter.name, parameter.dtype, parameter.shape): x
            for parameter, x in zip(self.kernel.outputs, outputs, strict=True)
        }
        return [
            latest.get((parameter.name, parameter.dtype, parameter.shape), x)
            for parameter, x in zip(self.kernel.inputs, inputs, strict=True)
        ]

    def _blank_outputs(self) -> list[np.ndarray] | None:
        """Return zeroed outputs for the steps of a loop to write into, or `None` with no loop."""
        if not self.loop.ranges:
            return None
        shapes = [output.shape for output in self.kernel.outputs]
        if any(shape is None or None in shape for shape in shapes):
            shapes = find_needs(self.kernel, self.loop, self.inputs).output_shapes
        return [
            NumpyBackend({}).zeros(tuple(n or 0 for n in shape or ()), output.dtype)
            for output, shape in zip(self.kernel.outputs, shapes, strict=True)
        ]
