"""Keeps a loop's smallest tensors on the stack, from where LLVM moves them into registers.

A step that hands a few elements to the next would otherwise wait for them to pass through memory.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from .frame import DATA_POINTER
from .ir import POINTER, Function, Type, Value
from .nodes import Buffer

_MOST_BYTES = 256
_BYTE = Type("i8")


class Registers:
    """Copies of small buffers on the stack.

    Every kernel that uses these buffers must be inlined, and get them from `array`.
    """

    def __init__(
        self, code: Function, buffers: Iterable[Buffer], data_in: Callable[[int], Value]
    ) -> None:
        """`data_in` gives the address of the memory in a slot."""
        self._code, self._data_in = code, data_in
        sizes = defaultdict[int, list[int]](list)
        self._constants: set[int] = set()
        for buffer in buffers:
            sizes[buffer.slot].append(
                buffer.size if buffer.constant is None else buffer.constant.nbytes
            )
            if buffer.constant is not None:
                self._constants.add(buffer.slot)
        # The caller's arrays have no size here, and stay in memory.
        self._sizes = {slot: max(x) for slot, x in sizes.items() if 0 < max(x) <= _MOST_BYTES}
        self._homes = {slot: code.variable(_BYTE, size) for slot, size in self._sizes.items()}

    def __contains__(self, slot: int) -> bool:
        return slot in self._homes

    def fill(self) -> None:
        """Copy each buffer from memory to the stack."""
        for slot, home in self._homes.items():
            self._code.copy(home, self._data_in(slot), self._sizes[slot])

    def spill(self) -> None:
        """Copy each buffer that is no constant back to memory."""
        for slot, home in self._homes.items():
            if slot not in self._constants:
                self._code.copy(self._data_in(slot), home, self._sizes[slot])

    def swap(self, one: int, other: int) -> None:
        """Exchange the contents of two slots."""
        code, size = self._code, self._sizes[one]
        first, second, held = self._homes[one], self._homes[other], code.variable(_BYTE, size)
        for target, source in ((held, first), (first, second), (second, held)):
            code.copy(target, source, size)

    def array(self, slot: int) -> Value:
        """Return a stand-in for the array object in `slot`, with only its data pointer set."""
        array = self._code.variable(POINTER, DATA_POINTER // 8 + 1)
        self._code.store(self._homes[slot], self._code.offset(array, "i8", DATA_POINTER))
        return array
