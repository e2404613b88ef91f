"""A plan's loops, branches and checks as one native function, which launches the kernels.

    control(state):
        go to where the last call stopped
        for each step: compute its sizes, then check, launch, loop or branch

It returns to Python, with the number of a *stop*, to have a numpy function called or an error
raised, and now and then so that Ctrl-C is seen. All that it needs to go on is in `state`: the stop,
the work left until the next pause, the table of arrays, and the variables.

A small kernel in a loop is compiled into this function with its parameters as constants, since a
call would cost more than its work.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

import numpy as np

from ...dialects.ascend.sizes import Variable, all_of, at_most, variables_in
from ..sites import Site
from .codegen import kernel_text
from .effects import Assign, Assignments, Branch, Check, HostStep, Load, Loop, Put, Step, Swap
from .frame import DATA_POINTER, HEADER
from .ir import I64, POINTER, Function, Integer, Value, constant
from .lanes import load_value
from .launches import LONGEST_CALL, Launch, compiled, native_program
from .native import Target
from .nests import Nest
from .nodes import Node
from .registers import Registers
from .size_code import TOO_LARGE, SizeCode
from .slots import buffers_of, walk
from .threads import pool

_STOP, _WORK_LEFT, TABLE = 0, 1, 2
"""Positions in `state`."""
_WORK_OF_A_STEP = 256
_MOST_INLINED, _SMALL_WORK = 8, 1 << 13
"""So many kernels are inlined at most, each with no more work than this."""
_LIGHT_STEP = 4 * _MOST_INLINED * _SMALL_WORK
"""In a step with more work, the calls that inlining saves would not be noticed."""

Stop = HostStep | Check | None
"""Why `control` has returned. `None` is a pause."""


class ControlWriter:
    """Writes the LLVM IR of a control function.

    Afterwards `stops` lists the stops by their number less one, `positions` has the word of the
    state that holds each variable, and `inlined` has the text of each inlined kernel.
    """

    def __init__(
        self,
        launches: Mapping[int, Launch],
        slots: int,
        parameters: Sequence[Variable],
        target: Target,
    ) -> None:
        self._launches, self._target, self._first_variable = launches, target, TABLE + slots
        self.code = Function()
        self.code.do("br label %start\nsteps:")
        self.stops: list[Stop] = []
        self.positions: dict[str, int] = {}
        self.inlined: list[str] = []
        self._kept: list[object] = []
        """The objects whose addresses are in the code, which must live as long as it does."""
        self._resumable: list[int] = []
        self._site = Site(None)
        self._depth = 0
        self._inlines = False
        self._registers = self._no_registers = Registers(self.code, (), self._data_in)
        for parameter in parameters:
            self._variable(parameter)

    def text(self, steps: Sequence[Step]) -> str:
        """Return the IR of `control`, `at_once` and the inlined kernels, which run `steps`."""
        code = self.code
        self._steps(steps)
        code.do("ret i64 0\nstart:")
        cases = " ".join(f"i64 {number}, label %resume{number}" for number in self._resumable)
        code.do(f"switch {code.load(I64, self._word(_STOP))}, label %steps [{cases}]")
        body = code.text("define i64 @control(ptr noalias %state) nounwind noinline", ending="")
        return "\n".join([body, self._at_once(), *self.inlined])

    def _at_once(self) -> str:
        """Return a function that does a whole run on the stack, called as the pool's `run` is."""
        code = Function()
        state = code.variable(I64, self._first_variable + len(self.positions))
        for position, word in (_STOP, 0), (_WORK_LEFT, LONGEST_CALL):
            code.store(constant(I64, word), code.offset(state, "i64", position))
        table, size = code.offset(state, "i64", TABLE), 8 * (self._first_variable - TABLE)
        code.copy(table, Value(POINTER, "%arrays"), size)
        stop = code.call(I64, "@control", state)
        return code.text("define i64 @at_once(ptr %unused, ptr %arrays) nounwind", f"ret {stop}")

    # State

    def _word(self, position: int) -> Value:
        return self.code.offset(Value(POINTER, "%state"), "i64", position)

    def _variable(self, variable: Variable) -> Value:
        position = self._first_variable + len(self.positions)
        return self._word(self.positions.setdefault(variable.name, position))

    def _sizes(self, site: Site | None = None) -> SizeCode:
        """Return a `SizeCode` for one step. A kernel has no site, and keeps the previous one."""
        self._site = site or self._site
        return SizeCode(self.code, lambda x: self.code.load(I64, self._variable(x)), self._fail_if)

    def _address(self, node: Node, sizes: SizeCode) -> Value:
        assert node.memory is not None
        buffer, layout = node.memory
        data = self._data_of(self._array_in(buffer.slot))
        return self.code.offset(data, f"i{8 * node.dtype.itemsize}", sizes(layout.offset))

    def _array_in(self, slot: int) -> Value:
        if slot in self._registers:
            return self._registers.array(slot)
        return self.code.load(POINTER, self._word(TABLE + slot))

    def _data_of(self, array: Value) -> Value:
        return self.code.load(POINTER, self.code.offset(array, "i8", DATA_POINTER))

    def _data_in(self, slot: int) -> Value:
        return self._data_of(self.code.load(POINTER, self._word(TABLE + slot)))

    # Stops

    def _stop(self, stop: Stop) -> int:
        self.stops.append(stop)
        self.code.store(Value(I64, str(number := len(self.stops))), self._word(_STOP))
        self.code.do(f"ret i64 {number}")
        return number

    def _stop_and_resume(self, stop: HostStep | None) -> None:
        self._registers.spill()
        self._resumable.append(number := self._stop(stop))
        self.code.do(f"resume{number}:")
        self._registers.fill()

    def _fail_if(self, fails: Value, cause: str | Check) -> None:
        label = self.code.fresh()
        self.code.do(f"br {fails}, label %{label}.fails, label %{label}\n{label}.fails:")
        self._stop(cause if isinstance(cause, Check) else Check(0, cause, (), self._site))
        self.code.do(f"{label}:")

    def _spend(self, work: int) -> None:
        """Pause once enough work has been done since the last pause."""
        code = self.code
        left = code.binary("sub", code.load(I64, self._word(_WORK_LEFT)), work)
        code.store(left, self._word(_WORK_LEFT))
        for goes_on in code.branches(code.compare("sgt", left, 0)):
            if not goes_on:
                code.store(Value(I64, str(LONGEST_CALL)), self._word(_WORK_LEFT))
                self._stop_and_resume(None)

    # Steps

    def _steps(self, steps: Sequence[Step]) -> None:
        def is_tabled(step: Step) -> bool:
            """Static kernels outside loops are launched from a table, with one call for many."""
            return isinstance(step, Nest) and not self._depth and self._launches[id(step)].is_static

        for tabled, group in groupby(steps, is_tabled):
            if tabled:
                self._launch_table([self._launches[id(nest)] for nest in group])
            else:
                for step in group:
                    self._step(step)

    def _step(self, step: Step) -> None:
        code = self.code
        match step:
            case Nest():
                self._launch(self._launches[id(step)])
            case HostStep():
                self._stop_and_resume(step)
            case Check(condition=condition, site=site):
                self._fail_if(code.compare("eq", self._sizes(site)(condition), 0), step)
            case Assign(assignments, site):
                self._assign(assignments, site)
            case Load(variable, source, site):
                value = load_value(code, source.dtype, self._address(source, self._sizes(site)))
                wide = code.convert("sext" if source.dtype.kind == "i" else "zext", value, "i64")
                if source.dtype == np.uint64:
                    self._fail_if(code.compare("slt", wide, 0), TOO_LARGE)
                code.store(wide, self._variable(variable))
            case Put(target, size, site):
                sizes = self._sizes(site)
                code.store(sizes(size), self._address(target, sizes))
            case Swap(one, other) if one.slot in self._registers:
                self._registers.swap(one.slot, other.slot)
            case Swap(one, other):
                first, second = self._array_in(one.slot), self._array_in(other.slot)
                code.store(second, self._word(TABLE + one.slot))
                code.store(first, self._word(TABLE + other.slot))
            case Branch(condition=condition, sides=sides, site=site):
                for is_true in code.branches(self._sizes(site).truth(condition), is_likely=False):
                    self._steps(sides[0 if is_true else 1].steps)
            case Loop() if self._registers is self._no_registers and self._is_inlined_whole(step):
                buffers = (x for inner in walk(step.body.steps) for x in buffers_of(inner))
                self._registers = Registers(code, buffers, self._data_in)
                self._registers.fill()
                self._loop(step)
                self._registers.spill()
                self._registers = self._no_registers
            case Loop():
                self._loop(step)

    def _launches_in(self, loop: Loop) -> list[Launch]:
        return [self._launches[id(x)] for x in walk(loop.body.steps) if isinstance(x, Nest)]

    def _is_inlined_whole(self, loop: Loop) -> bool:
        launches = self._launches_in(loop)
        has_room = len(self.inlined) + len(launches) <= _MOST_INLINED
        return has_room and all(launch.work <= _SMALL_WORK for launch in launches)

    def _assign(self, assignments: Assignments, site: Site) -> None:
        sizes = self._sizes(site)
        values = [sizes(size) for _, size in assignments]
        for (variable, _), value in zip(assignments, values, strict=True):
            self.code.store(value, self._variable(variable))

    def _loop(self, loop: Loop) -> None:
        code, label, (start, stop, step) = self.code, self.code.fresh(), loop.bounds
        self._assign([*loop.first, (loop.iterator, start)], loop.site)
        is_entered = self._sizes().truth(at_most(start + 1, stop))
        code.do(f"br {is_entered}, label %{label}, label %{label}.end\n{label}:")
        work = sum(launch.work for launch in self._launches_in(loop))
        self._spend(_WORK_OF_A_STEP + work)
        inlined_outside, self._inlines = self._inlines, work <= _LIGHT_STEP
        self._depth += 1
        self._steps(loop.body.steps)
        self._depth -= 1
        self._inlines = inlined_outside
        sizes = self._sizes(loop.site)
        iterator = sizes(loop.iterator)
        # The distance to the end is compared, because the next value might not fit.
        goes_on = code.compare("ugt", code.binary("sub", sizes(stop), iterator), sizes(step))
        code.store(code.binary("add", iterator, sizes(step)), self._variable(loop.iterator))
        code.do(f"br {goes_on}, label %{label}, label %{label}.end\n{label}.end:")

    # Kernels

    def _pointer(self, address: int) -> Value:
        return Value(POINTER, f"inttoptr (i64 {address} to ptr)")

    def _array(self, words: Sequence[Integer]) -> Value:
        array = self.code.variable(I64, len(words))
        for position, word in enumerate(words):
            value = word if isinstance(word, Value) else Value(I64, str(word))
            self.code.store(value, self.code.offset(array, "i64", position))
        return array

    def _run(self, program: Value) -> None:
        run = self._pointer(pool().run_address).name
        self.code.do(f"call i64 {run}({program}, {self._word(TABLE)})")

    def _launch_table(self, launches: Sequence[Launch]) -> None:
        program = np.frombuffer(native_program(launches, self._kept, self._target), np.uint8)
        self._kept.append(program)
        self._run(self._pointer(program.ctypes.data))
        self._spend(sum(launch.work for launch in launches))

    def _launch(self, launch: Launch) -> None:
        """Emit a kernel's call, guarded so that an empty loop, with unchecked offsets, skips it."""
        has_work = all_of(at_most(1, extent) for extent in launch.extents)
        if not variables_in([has_work]):
            if has_work:
                self._call(launch)
            return
        for is_run in self.code.branches(self._sizes().truth(has_work)):
            if is_run:
                self._call(launch)

    def _parameters(self, launch: Launch, sizes: SizeCode) -> Value:
        """Return the array of a kernel's parameters.

        The constant ones are copied from a table, which takes far less code than storing each.
        """
        code, words = self.code, launch.parameters
        table = np.array([x if isinstance(x, int) else 0 for x in words], np.int64)
        self._kept.append(table)
        if launch.is_static:
            return self._pointer(table.ctypes.data)
        array = code.variable(I64, len(words))
        code.copy(array, self._pointer(table.ctypes.data), table.nbytes)
        for position, word in enumerate(words):
            if not isinstance(word, int):
                code.store(sizes(word), code.offset(array, "i64", position))
        return array

    def _call(self, launch: Launch) -> None:
        sizes = self._sizes()
        extent, table = sizes(launch.shared_extent), self._word(TABLE)
        if self._inlines and launch.work <= _SMALL_WORK and len(self.inlined) < _MOST_INLINED:
            parameters = self._array([sizes(x) for x in launch.parameters])
            name = f"@kernel{len(self.inlined)}"
            header = HEADER.replace("void @kernel", f"internal void {name}") + " alwaysinline"
            # A load must wait for a masked store to finish, and here most lengths are constants.
            self.inlined.append(
                kernel_text(launch.inlined_signature, self._target.unmasked, header)
            )
            table = self.code.variable(POINTER, max(launch.slots, default=0) + 1)
            for slot in launch.slots:
                self.code.store(self._array_in(slot), self.code.offset(table, "ptr", slot))
        else:
            parameters = self._parameters(launch, sizes)
            self._kept.append(kernel := compiled(launch.signature, self._target))
            if launch.chunks > 1:
                address = self.code.convert("ptrtoint", parameters, "i64")
                words = kernel["kernel"], address, extent, launch.chunk, launch.chunks
                return self._run(self._array([pool().address, 1, *words]))
            name = self._pointer(kernel["kernel"]).name
        self.code.do(f"call void {name}({parameters}, {table}, i64 0, {extent})")
