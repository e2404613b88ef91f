"""The functions of a dump, how they call each other, and which of them is the one to run."""

from __future__ import annotations

from functools import cache

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ...dialects.ascend.functions import ENTRY_KEY
from ...dialects.tile.views import Memory
from ...numerics.errors import AscendError
from .builder import build
from .decode import decode
from .fields import Fields
from .files import Dump
from .leaves import inline_leaves, resolve_extents
from .records import Function

_ROOT = 2
"""The `graphtype` of the function that calls the leaves of a partitioned graph."""


def read_program(dump: Dump) -> ModuleOp:
    if not dump.functions:
        raise AscendError("'functions' is empty", dump.fields.place)
    reader = _Reader(dump)
    functions = [reader.function(each) for each in dump.functions]
    by_hash = {_hash(source): each for source, each in zip(dump.functions, functions, strict=True)}
    # A call names the root, where users know the function that it was made from.
    for source, function in zip(dump.functions, functions, strict=True):
        if root := reader.roots.get(source.get("root_func_magic", int, -1)):
            by_hash[_hash(root)] = function
    calls = {
        function.name: [node for node in function.nodes if node.opcode == "CALL"]
        for function in functions
    }
    if len(calls) < len(functions):
        raise AscendError("two functions have the same name", dump.fields.place)
    for call in (call for each in calls.values() for call in each):
        call.callee = by_hash[call.callee].name if call.callee in by_hash else call.callee
    module = ModuleOp([build(each, dump.fields.place) for each in functions])
    # A program that has a single loop body stands for that body.
    entry, seen = functions[0].name, set()
    while entry not in seen and len(callees := {call.callee for call in calls[entry]}) == 1:
        seen.add(entry)
        entry = callees.pop() if callees <= calls.keys() else entry
    if calls[functions[0].name]:
        module.attributes[ENTRY_KEY] = StringAttr(entry)
    return module


def _hash(function: Fields) -> str:
    return str(function.values.get("hash"))


def _is_parametric(function: Function) -> bool:
    """Whether its moves take their offsets from a call. Those of a static graph do not."""
    return any(node.placement and node.placement.parameter for node in function.nodes)


class _Reader:
    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self.by_hash = {_hash(each): each for each in dump.functions}
        self.roots = {
            each.get("funcmagic", int): each
            for each in dump.functions
            if each.get("graphtype", int, 0) == _ROOT
        }

    def function(self, source: Fields) -> Function:
        dump, function = self.dump, decode(self.dump, source)
        root = source.get("root_func_magic", int, None)
        if root is not None and _is_parametric(function):
            if root in self.roots:
                source = self.roots[root]
            else:
                source = (dump := dump.root()).only_function()
            name, function = function.name, decode(dump, source)
            function.name = name
        elif root is not None:  # A static graph has whole tiles, whatever InferDynShape says.
            for each in (
                *function.tensors(),
                *(n.placement for n in function.nodes if n.placement),
            ):
                each.valid = None
        resolve_extents(function)
        if source.get("graphtype", int, 0) == _ROOT:
            self._resolve_calls(function, dump)
        if all(node.opcode == "CALL" for node in function.nodes):
            # Calls may pass tensors that no call gives, and the program's entry lists no incasts.
            given = {t for node in function.nodes for t in node.outputs if t not in node.inputs}
            read = (each for node in function.nodes for each in node.inputs)
            function.inputs += [each for each in read if each not in given]
        return function

    def _resolve_calls(self, root: Function, dump: Dump) -> None:
        @cache
        def find(callee: str) -> tuple[Dump, Fields]:
            if callee in self.by_hash:
                return self.dump, self.by_hash[callee]
            return (leaf := dump.leaf(callee)), leaf.only_function()

        for callee in dict.fromkeys(node.callee for node in root.nodes if node.opcode == "CALL"):
            leaf = decode(*find(callee))
            moves = any(n.placement and n.placement.memory is not Memory.DDR for n in leaf.nodes)
            if moves and not _is_parametric(leaf):
                return  # It holds the offsets of one of its calls only.
        inline_leaves(root, find)
