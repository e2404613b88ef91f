"""The functions of a dump, how they call each other, and which of them is the one to run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from xdsl.dialects.builtin import ModuleOp, StringAttr
from xdsl.dialects.func import FuncOp

from ...dialects.ascend.functions import ENTRY_KEY
from ...dialects.ascend.locations import location
from ...dialects.tile.views import Memory
from ...numerics.errors import AscendError
from ..files import NEEDS_PROGRAM
from .builder import build
from .control import ControlReader, kernel_in
from .dataflow import make_explicit
from .decode import decode, slots_in
from .fields import Fields
from .files import Dump
from .folders import Stage
from .kernel import build_kernel
from .leaves import inline_leaves, resolve_extents
from .records import Function

_ROOT = 2
"""The `graphtype` of the function that calls the leaves of a partitioned graph."""
_LOOP_BODY = 4
"""The `functype` of a loop's body, and of its root. Its leaves take offsets as parameters."""


def read_program(dump: Dump, arguments: Sequence[str] | None, stage: str | None) -> ModuleOp:
    """Return a module with one function for a whole program, or else one for each of the dump's."""
    if kernel := kernel_in(dump):
        with dump.fields:
            return ModuleOp([_read_kernel(dump, kernel, arguments, stage)])
    if arguments is not None or stage is not None:
        raise AscendError(NEEDS_PROGRAM, dump.fields.place)
    return _read_functions(dump)


def _read_kernel(
    dump: Dump, kernel: Fields, arguments: Sequence[str] | None, stage: str | None
) -> FuncOp:
    final, dumps = _Reader(dump, []), None if stage is None else Stage(dump.path.parent, stage)

    @cache
    def read_body(source: Fields) -> Function:
        reader = final
        if dumps:
            reader = _Reader(dumps.dump_of(source.get("func_magicname", str), dump.shelf), [])
            source = reader.dump.only_function()
        reader.dump.drops_markers = True
        make_explicit(body := reader.function(source))
        return body

    name = kernel.get("rawname", str, "kernel").removeprefix("TENSOR_")
    function = build_kernel(name, ControlReader(dump, read_body).steps(kernel), arguments)
    function.location = location(dump.fields.place)
    return function


def _read_functions(dump: Dump) -> ModuleOp:
    reader = _Reader(dump)
    functions = [reader.function(each) for each in dump.functions]
    by_hash = {source.hash: each for source, each in zip(dump.functions, functions, strict=True)}
    # A call names the root, where users know the function that it was made from.
    for source, function in zip(dump.functions, functions, strict=True):
        if root := reader.roots.get(source.get("root_func_magic", int, -1)):
            by_hash[root.hash] = function
    calls = {
        function.name: [node for node in function.nodes if node.opcode == "CALL"]
        for function in functions
    }
    if len(calls) < len(functions):
        raise AscendError("two functions have the same name", dump.fields.place)
    for call in (call for each in calls.values() for call in each):
        call.callee = by_hash[call.callee].name if call.callee in by_hash else call.callee
    for function in functions:
        make_explicit(function)
    module = ModuleOp([build(each, dump.fields.place) for each in functions])
    # A program that has a single loop body stands for that body.
    entry, seen = functions[0].name, set()
    while entry not in seen and len(callees := {call.callee for call in calls[entry]}) == 1:
        seen.add(entry)
        entry = callees.pop() if callees <= calls.keys() else entry
    if calls[functions[0].name]:
        module.attributes[ENTRY_KEY] = StringAttr(entry)
    return module


def _is_parametric(function: Function) -> bool:
    """Return whether the moves take their offsets from a call. Those of a static graph do not."""
    return any(node.placement and node.placement.parameter for node in function.nodes)


class _Reader:
    def __init__(self, dump: Dump, input_names: list[str] | None = None) -> None:
        """Expressions name an incast by its own name if it is in `input_names`: by default, all."""
        self.dump, self.input_names = dump, input_names
        self.by_hash = {each.hash: each for each in dump.functions}
        self.roots = {
            each.get("funcmagic", int): each
            for each in dump.functions
            if each.get("graphtype", int, 0) == _ROOT
        }

    def function(self, source: Fields) -> Function:
        """Return the records of `source`, or of its root with the leaves inlined if it has one."""
        root = source.get("root_func_magic", int, None)
        if root is not None and source.get("functype", int, 0) == _LOOP_BODY:
            return self._from_root(source, root)
        function = decode(self.dump, source, input_names=self.input_names)
        if root is not None and _is_parametric(function):
            return self._from_root(source, root)
        if root is not None:  # A static graph has whole tiles, whatever InferDynShape says.
            placements = (node.placement for node in function.nodes if node.placement)
            for each in (*function.tensors(), *placements):
                each.valid = None
        return self._resolved(function, source, self.dump)

    def _from_root(self, body: Fields, magic: int) -> Function:
        """Return the root `magic`, with the name and the slots of the body that it comes from."""
        dump = self.dump if magic in self.roots else self.dump.root()
        source = self.roots.get(magic) or dump.only_function()
        root = decode(dump, source, input_names=self.input_names)
        root.name = body.get("func_magicname", str)
        for key, tensors in (("incasts", root.inputs), ("outcasts", root.outputs)):
            root.slots |= zip(tensors, slots_in(body, key), strict=False)
        return self._resolved(root, source, dump)

    def _resolved(self, function: Function, source: Fields, dump: Dump) -> Function:
        resolve_extents(function)
        if source.get("graphtype", int, 0) == _ROOT:
            self._resolve_calls(function, dump, source.get("functype", int, 0) == _LOOP_BODY)
        if all(node.opcode == "CALL" for node in function.nodes):
            # Calls may pass tensors that no call gives, and the program's entry lists no incasts.
            given = {t for node in function.nodes for t in node.outputs if t not in node.inputs}
            read = (each for node in function.nodes for each in node.inputs)
            function.inputs += [each for each in read if each not in given]
        return function

    def _resolve_calls(self, root: Function, dump: Dump, is_parametric: bool) -> None:
        @cache
        def find(callee: str) -> tuple[Dump, Fields]:
            if callee in self.by_hash:
                return self.dump, self.by_hash[callee]
            return (leaf := dump.leaf(callee)), leaf.only_function()

        callees = (node.callee for node in root.nodes if node.opcode == "CALL")
        for callee in () if is_parametric else dict.fromkeys(callees):
            leaf = decode(*find(callee))
            moves = any(n.placement and n.placement.memory is not Memory.DDR for n in leaf.nodes)
            if moves and not _is_parametric(leaf):
                return  # It holds the offsets of one of its calls only.
        names = [each.symbol for each in root.inputs]
        inline_leaves(root, find, names if self.input_names is None else self.input_names)
