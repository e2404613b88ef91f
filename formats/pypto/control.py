"""The loops and branches of `program.json`, where each is a function that calls others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...dialects.ascend.sizes import Size, symbols_in
from ...numerics.errors import AscendError
from ...numerics.limits import NESTING, OPS
from ..ordering import needs_first
from .decode import decode
from .expressions import Expressions
from .fields import Fields, excerpt
from .files import Dump
from .records import Function

_KERNEL, _LOOP = 2, 3
"""Values of `functype`."""
_CALLS_ONLY = 0
"""The `graphtype` of the kernel, of a loop, and of a path through a loop's body."""


@dataclass(eq=False)
class Loop:
    """A loop, whose `bounds` are its begin, its end and its step."""

    iterator: str
    bounds: tuple[Size, Size, Size]
    body: Sequence[Step]
    place: str


@dataclass(eq=False)
class Branch:
    """A choice between two lists of steps."""

    condition: Size
    sides: tuple[Sequence[Step], Sequence[Step]]
    """What runs if the condition holds, and what runs if not."""
    place: str


Step = Function | Loop | Branch
"""A `Function` is a body: straight-line code."""

_Path = tuple[Fields, list[tuple[Size, bool]]]


def kernel_in(dump: Dump) -> Fields | None:
    """Return the kernel's own function, if `dump` is a whole program with control flow."""
    kernels = [
        each
        for each in dump.functions
        if (each.values.get("functype"), each.values.get("graphtype")) == (_KERNEL, _CALLS_ONLY)
    ]
    if not kernels or len(dump.functions) == 1:
        return None
    entry = str(dump.fields.values.get("entryhash"))
    if all(each.hash != entry for each in dump.functions):
        raise AscendError("no function has the program's 'entryhash'", dump.fields.place)
    return next((each for each in kernels if each.hash == entry), None)


def _check_calls(dump: Dump) -> None:
    """Refuse a program that recurses, or whose calls multiply past the limit once inlined."""
    by_hash = {each.hash: each for each in dump.functions}
    callees: dict[Fields, list[Fields]] = {}
    for each in by_hash.values():
        ops = (op for op in each.get("operations", list, []) if type(op) is dict)
        hashes = (str(op["calleehash"]) for op in ops if "calleehash" in op)
        callees[each] = [by_hash[callee] for callee in hashes if callee in by_hash]

    def recursion_error(_: Fields, function: Fields) -> AscendError:
        return AscendError(f"{function.get('func_magicname', str)} calls itself", function.place)

    calls: dict[Fields, int] = {}
    for each in needs_first(callees, lambda caller: iter(callees[caller]), recursion_error):
        calls[each] = sum(1 + calls[callee] for callee in callees[each])
        OPS.check(calls[each], "the function with its calls", each.place)


def walk(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield each step, and after it all the steps within it."""
    for step in steps:
        yield step
        if isinstance(step, Loop):
            yield from walk(step.body)
        elif isinstance(step, Branch):
            yield from walk([*step.sides[0], *step.sides[1]])


class ControlReader:
    """Turns a program's calls into loops, branches, and the bodies that `read_body` gives."""

    def __init__(self, dump: Dump, read_body: Callable[[Fields], Function]) -> None:
        _check_calls(dump)
        self._dump, self._read_body = dump, read_body
        self._expressions = Expressions(old_numbering=dump.old_numbering)
        self._callees = {each.hash: each for each in dump.functions}
        by_magic = {each.get("funcmagic", int, None): each for each in dump.functions}
        # A call names the root, but the body that it was made from has the slots.
        for each in dump.functions:
            if root := by_magic.get(each.get("root_func_magic", int, -1)):
                self._callees[root.hash] = each
        self._depth = self._ops = 0

    def steps(self, function: Fields) -> list[Step]:
        """Return the steps that one call of `function` takes."""
        if function.get("graphtype", int) != _CALLS_ONLY:
            body = self._read_body(function)
            self._count(len(body.nodes), function)
            return [body]
        NESTING.check(self._depth, "the chain of calls", function.place)
        self._depth += 1
        calls = list(function.objects("operations"))
        if function.get("functype", int) == _LOOP:
            steps: list[Step] = [self._loop(function.object("dynamic"), calls)]
        else:
            steps = [step for call in calls for step in self._called(call)]
            self._declare_extents([each for each in steps if isinstance(each, Function)], function)
        self._depth -= 1
        return steps

    def _declare_extents(self, bodies: Sequence[Function], source: Fields) -> None:
        """Give the outcasts of `bodies` the dynamic extents that their caller `source` declares.

        A pass may mix the reach of a write into an outcast's extents, but not into its caller's.
        """
        dynamic = [(body, each) for body in bodies for each in body.outputs if None in each.shape]
        if not dynamic:
            return
        caller = decode(self._dump, source, input_names=[])
        declared = {slot: each for each in caller.outputs for slot in caller.slots[each]}
        for body, own in dynamic:
            for other in filter(None, map(declared.get, body.slots[own])):
                is_alike = other.shape == own.shape and other.valid and own.valid
                if is_alike and symbols_in(other.valid or ()) <= symbols_in(own.valid or ()):
                    own.valid = other.valid

    def _count(self, ops: int, function: Fields) -> None:
        self._ops += ops
        OPS.check(self._ops, "the program", function.place)

    def _called(self, call: Fields) -> list[Step]:
        if (opcode := call.get("opcode", str)) != "CALL":
            raise AscendError(f"expected a CALL between bodies, found {opcode}", call.place)
        if (callee := self._callees.get(str(call.values.get("calleehash")))) is None:
            raise AscendError("no function has its 'calleehash'", call.place)
        self._count(1, call)
        return self.steps(callee)

    def _loop(self, dynamic: Fields, calls: Sequence[Fields]) -> Loop:
        with dynamic:
            begin, end, step = (
                self._expressions.read(dynamic.get(key, list)) for key in ("begin", "end", "step")
            )
            if isinstance(step, int) and step < 1:
                raise AscendError(f"the loop has the step {step}, which must be positive")
            by_magic = {call.get("opmagic", int): call for call in calls}
            paths: list[_Path] = [
                self._path(each, by_magic) for each in dynamic.get("paths", list, [])
            ]
            if not paths:
                paths = [(call, []) for call in calls[:1]]
            if stray := [call for call in calls if all(call is not own for own, _ in paths)]:
                raise AscendError("no entry of the loop's 'paths' leads to it", stray[0].place)
            body = self._chosen(paths, 0)
        return Loop(dynamic.get("itername", str), (begin, end, step), body, dynamic.place)

    def _path(self, entry: Any, calls: dict[int, Fields]) -> _Path:
        match entry:
            case [int(magic), [*tests]] if magic in calls:
                if all(type(x) is list and len(x) == 2 and type(x[1]) is bool for x in tests):
                    return calls[magic], [(self._expressions.read(x), taken) for x, taken in tests]
        raise AscendError(f"the path {excerpt(entry)} is not a call's opmagic and its conditions")

    def _chosen(self, paths: Sequence[_Path], depth: int) -> list[Step]:
        """Return branches that test the conditions in order, to reach the path where all hold."""
        if not paths:
            return []
        call, tests = paths[0]
        if not tests:
            if len(paths) > 1:
                raise AscendError("two paths have the same conditions")
            return self._called(call)
        NESTING.check(depth, "a path's conditions")
        self._count(1, call)
        condition = tests[0][0]

        def side(holds: bool) -> list[Step]:
            left = [
                (each, [test for test in own if test[0] != condition])
                for each, own in paths
                if (condition, not holds) not in own
            ]
            return self._chosen(left, depth + 1)

        return [Branch(condition, (side(True), side(False)), call.place)]
