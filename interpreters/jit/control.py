"""Compiles a plan's control function, and holds the state of each run of it."""

from __future__ import annotations

import ctypes
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ...dialects.ascend.sizes import Size, Variable, evaluate
from .control_code import TABLE, ControlWriter, Stop
from .effects import HostStep, Loop, Step
from .launches import LONGEST_CALL, Launch
from .native import Library, Target, host_target
from .slots import walk

_MANY_KERNELS, _SECONDS_PER_KERNEL = 10, 0.01
_DRAFT_RUNS = 2


class Control:
    """A plan's compiled control function, which runs its loops, branches and checks.

    A plan of many kernels starts as draft code, which may be all that it needs.

    It is compiled in full when it runs a third time, or has run for as long as that takes. Both
    forms have the same stops and the same state, so a run can change over at any stop.
    """

    def __init__(
        self,
        steps: Sequence[Step],
        launches: Mapping[int, Launch],
        slots: int,
        parameters: Sequence[Variable],
    ) -> None:
        """`launches` maps the `id` of each nest to its launch. `slots` is the number of arrays."""
        self._steps, self._launches, self._parameters = steps, launches, parameters
        self.slots, self._target = slots, host_target()
        self._kept: list[object] = []
        kernels = len({launch.signature for launch in launches.values()})
        self._runs_left, self._seconds_left = _DRAFT_RUNS, kernels * _SECONDS_PER_KERNEL
        self.at_once = 0
        """The address of a function that does a whole run, or 0 if a run may need to resume."""
        if kernels < _MANY_KERNELS:
            self.call = self._compiled(self._target)
            is_short = sum(launch.work for launch in launches.values()) < LONGEST_CALL
            if is_short and not any(isinstance(x, HostStep | Loop) for x in walk(steps)):
                self.at_once = self._library["at_once"]
        else:
            self._draft, self.call = self._compiled(self._target.draft), self._call_draft

    def _compiled(self, target: Target) -> Callable[[Any], int]:
        writer = ControlWriter(self._launches, self.slots, self._parameters, target)
        text = writer.text(self._steps)
        target, inlines = self._target if writer.inlined else target, bool(writer.inlined)
        self._library = library = Library(text, target, "control", "at_once", optimised=inlines)
        self._kept += [writer, library]
        self.stops, self.positions = writer.stops, writer.positions
        return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(library["control"])

    def _call_draft(self, words: Any) -> int:
        if self._runs_left < 0 or self._seconds_left < 0:
            self.call = self._compiled(self._target)
            return self.call(words)
        start = time.perf_counter()
        number = self._draft(words)
        self._seconds_left -= time.perf_counter() - start
        return number

    def start(self, table: bytes, parameters: Sequence[int]) -> State:
        """Return the state of a new run, given the packed `table` of arrays and the parameters."""
        self._runs_left -= 1
        words = (ctypes.c_int64 * (TABLE + self.slots + len(self.positions)))(0, LONGEST_CALL)
        ctypes.memmove(ctypes.byref(words, 8 * TABLE), table, len(table))
        words[TABLE + self.slots : TABLE + self.slots + len(parameters)] = parameters
        return State(self, words)


class State(Mapping[str, int]):
    """One run of a `Control`. It maps the name of each variable to its value."""

    def __init__(self, control: Control, words: Any) -> None:
        self._control, self._words = control, words

    def __getitem__(self, name: str) -> int:
        return self._words[self._control.positions[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._control.positions)

    def __len__(self) -> int:
        return len(self._control.positions)

    def value_of(self, size: Size) -> int:
        """Return the value that `size` has at this point of the run."""
        return evaluate(size, self)

    def array_identity(self, slot: int) -> int:
        """Return the `id` of the array that is now in `slot`. Swaps move arrays between slots."""
        return self._words[TABLE + slot]

    def stops(self) -> Iterator[Stop]:
        """Run the plan, and yield each stop. The caller handles one before it asks for the next."""
        while number := self._control.call(self._words):
            yield self._control.stops[number - 1]
