"""Compiles a plan's control function, and holds the state of each run of it."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...dialects.ascend.sizes import Size, Variable, evaluate
from .control_code import TABLE, ControlWriter, Stop
from .effects import Step
from .launches import LONGEST_CALL, Launch
from .native import Library, host_target


class Control:
    def __init__(
        self,
        steps: Sequence[Step],
        launches: Mapping[int, Launch],
        slots: int,
        parameters: Sequence[Variable],
    ) -> None:
        """`launches` has one for the identity of each nest. `slots` is the length of the table."""
        target = host_target()
        self._writer = writer = ControlWriter(launches, slots, parameters, target)
        text = writer.text(steps)
        self._library = Library(text, target, "control", optimised=bool(writer.inlined))
        self.call = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(self._library["control"])
        self.slots, self.stops, self.positions = slots, writer.stops, writer.positions

    def start(self, table: bytes, parameters: Sequence[int]) -> State:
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
        return evaluate(size, self)

    def array_identity(self, slot: int) -> int:
        """That of the array which is now in `slot`. Swaps move arrays from slot to slot."""
        return self._words[TABLE + slot]

    def stops(self) -> Iterator[Stop]:
        """Run on, and yield each stop. The caller deals with it before it asks for the next."""
        while number := self._control.call(self._words):
            yield self._control.stops[number - 1]
