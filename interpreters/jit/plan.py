"""A run of a graph for fixed layouts of its arrays: kernels, and what lies between them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...dialects.ascend.sizes import Expr, Size, Variable
from ...numerics.errors import AscendError
from ..sites import failure
from .access import actual
from .allocation import allocator
from .control import Control
from .effects import Check, HostStep, Step
from .launches import LONGEST_CALL, Launch, launch_of, native_program
from .native import host_target
from .nests import Nest
from .nodes import Buffer, Memory, NumpyType
from .slots import assign_slots, walk
from .threads import pool

ValueOf = Callable[[Size], int]
"""Gives the value that a size has at some point of a run."""


class Plan:
    """Compiled steps, which `run` runs on an array for each of the buffers `given`, in order.

    Several threads may run a plan at once.

    A straight run with static sizes is a table of launches. Any other has a `Control`, which costs
    one more compilation.
    """

    def __init__(
        self, steps: Sequence[Step], given: Sequence[Buffer], parameters: Sequence[Variable] = ()
    ) -> None:
        self._kept: list[object] = []
        self.constants, sizes = assign_slots(steps, given)
        self.temporaries = [allocator((size,), np.dtype(np.uint8)) for size in sizes]
        self._table = struct.Struct(f"{len(given) + len(sizes)}Q").pack
        self._constant_table = struct.pack(f"{len(self.constants)}Q", *map(id, self.constants))
        self._pool = pool()
        launches = {id(x): launch_of(x) for x in walk(steps) if isinstance(x, Nest)}
        self.is_shared = any(launch.chunks > 1 for launch in launches.values())
        is_straight = all(isinstance(step, Nest | HostStep) for step in steps) and not parameters
        self._segments = list(self._segments_of(steps, launches)) if is_straight else []
        slots = len(given) + len(sizes) + len(self.constants)
        self._control = None if is_straight else Control(steps, launches, slots, parameters)

    @property
    def native_call(self) -> tuple[int, bytes]:
        """The address and program of a native call that runs it all, or 0 if Python is needed."""
        if self._control:
            return self._control.at_once, b""
        is_native = len(self._segments) == 1 and type(self._segments[0]) is bytes
        return (self._pool.run_address, self._segments[0]) if is_native else (0, b"")

    def _segments_of(self, steps: Sequence[Step], launches: Mapping[int, Launch]) -> Iterator[Any]:
        """Yield the host steps, and between them the launches as programs of limited work."""
        pending, work = list[Launch](), 0
        for step in (*steps, None):
            if isinstance(step, Nest):
                pending.append(launches[id(step)])
                work += pending[-1].work
            if pending and (not isinstance(step, Nest) or work > LONGEST_CALL):
                yield native_program(pending, self._kept, host_target())
                pending, work = [], 0
            if isinstance(step, HostStep):
                yield step

    def run(self, *arrays: np.ndarray, parameters: Sequence[int] = ()) -> ValueOf:
        """Fill the outputs among `arrays`, and return the values that sizes have at the end."""
        if self.temporaries:
            arrays = (*arrays, *[allocate() for allocate in self.temporaries])
        if self.is_shared and not self._pool.is_started:
            self._pool.start()
        table = self._table(*map(id, arrays)) + self._constant_table
        if self._control is not None:
            return self._run_control(self._control, (*arrays, *self.constants), table, parameters)
        for segment in self._segments:
            if type(segment) is bytes:
                self._pool.run(segment, table)
            else:
                _run_on_host(segment, (*arrays, *self.constants).__getitem__, int)  # pyright: ignore[reportArgumentType]
        # Without a control function every size is an integer already.
        return int  # pyright: ignore[reportReturnType]

    def _run_control(
        self,
        control: Control,
        arrays: Sequence[np.ndarray],
        table: bytes,
        parameters: Sequence[int],
    ) -> ValueOf:
        state = control.start(table, parameters)

        def array_in(slot: int) -> np.ndarray:
            return by_identity[state.array_identity(slot)]

        by_identity = {id(array): array for array in arrays}
        for stop in state.stops():
            if isinstance(stop, HostStep):
                _run_on_host(stop, array_in, state.value_of)
            elif isinstance(stop, Check):
                if stop.raises:
                    raise stop.raises
                error = failure(stop.message, [_resolved(x, state.value_of) for x in stop.sizes])
                raise stop.site.resolved(state.value_of).diagnostic_for(error)
        return state.value_of


def _resolved(option: Any, value_of: ValueOf) -> Any:
    """Return a size, or a tuple of them, with the values of this run.

    Anything else stays as it is.
    """
    if isinstance(option, tuple):
        return tuple(_resolved(item, value_of) for item in option)
    return value_of(option) if isinstance(option, Expr) else option


def _run_on_host(step: HostStep, array_in: Callable[[int], np.ndarray], value_of: ValueOf) -> None:
    def view(memory: Memory, dtype: NumpyType) -> np.ndarray:
        buffer, (capacities, offset, strides) = memory
        shape = tuple(map(value_of, actual(capacities)))
        if 0 in shape:
            return np.empty(shape, dtype)
        interface = {
            "version": 3,
            "data": (array_in(buffer.slot).ctypes.data + value_of(offset) * dtype.itemsize, False),
            "shape": shape,
            "strides": tuple(stride * dtype.itemsize for stride in strides),
            "typestr": dtype.str,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))

    node, operands = step.node, [view(*operand) for operand in step.inputs]
    options = {name: _resolved(option, value_of) for name, option in node.options.items()}
    try:
        with np.errstate(all="ignore"):
            result = node.function(*operands, **options)
    except AscendError as error:
        raise node.site.resolved(value_of).diagnostic_for(error) from None
    output = view(step.output, node.dtype)
    output[...] = np.reshape(result, output.shape)
