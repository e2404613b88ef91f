"""PyPTO's JSON dumps: those of any pass, and `program.json`."""

from __future__ import annotations

from functools import cache

from xdsl.dialects.builtin import ModuleOp, StringAttr

from ...dialects.ascend.functions import ENTRY_KEY
from ...numerics.architectures import Architecture
from ...numerics.errors import AscendError
from .builder import build
from .decode import decode
from .fields import Fields
from .files import Dump, DumpStep, dump_steps
from .leaves import inline_leaves, resolve_extents
from .records import Function

__all__ = ["DumpStep", "dump_steps", "read"]

_ROOT = 2
"""The `graphtype` of a function that only calls leaves."""


def read(text: str, name: str, architecture: Architecture | None = None) -> ModuleOp:
    """A `func.func` for each function of the dump. Dumps do not record the architecture."""
    try:
        return _Reader(Dump(text, name)).module()
    except RecursionError:
        raise AscendError("it is nested too deeply", name) from None


def _hash(function: Fields) -> str:
    return str(function.values.get("hash"))


def _callees(function: Fields) -> list[str]:
    calls = (op.values.get("calleehash") for op in function.objects("operations"))
    return [str(callee) for callee in calls if callee is not None]


class _Reader:
    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self.by_hash = {_hash(each): each for each in dump.functions}
        self.roots = {
            each.get("funcmagic", int, 0): each
            for each in dump.functions
            if each.get("graphtype", int, 0) == _ROOT
        }

    def module(self) -> ModuleOp:
        functions = [self._function(each) for each in self.dump.functions]
        if not functions:
            raise AscendError("'functions' is empty", self.dump.fields.place)
        names = {_hash(s): f.name for s, f in zip(self.dump.functions, functions, strict=True)}
        for node in (node for function in functions for node in function.nodes if node.callee):
            node.callee = names.get(node.callee, node.callee)
        module = ModuleOp([build(each, self.dump.fields.place) for each in functions])
        bodies = {names[each] for each in self._bodies()}
        if len(functions) > 1 and len(bodies) == 1:
            module.attributes[ENTRY_KEY] = StringAttr(bodies.pop())
        return module

    def _bodies(self) -> set[str]:
        """The functions that compute, of those that the program's loops call."""
        loops = {
            key: callees
            for key, each in self.by_hash.items()
            if each.get("graphtype", int, 0) != _ROOT and (callees := _callees(each))
        }
        return {callee for each in loops.values() for callee in each} & self.by_hash.keys() - {
            *loops
        }

    def _function(self, source: Fields) -> Function:
        name, dump = source.get("func_magicname", str), self.dump
        if (root := source.get("root_func_magic", int, None)) is not None:
            if root in self.roots:
                source = self.roots[root]
            elif len((dump := dump.root()).functions) == 1:
                source = dump.functions[0]
        function = decode(dump, source)
        function.name = name
        resolve_extents(function)
        if source.get("graphtype", int, 0) == _ROOT:
            inline_leaves(function, cache(lambda callee: self._leaf(dump, callee)))
        elif all(node.opcode == "CALL" for node in function.nodes):
            # The program's entry lists no incasts.
            written = function.writers()
            read = (each for node in function.nodes for each in node.inputs)
            function.inputs += [each for each in read if each not in written]
        return function

    def _leaf(self, dump: Dump, callee: str) -> tuple[Dump, Fields]:
        if callee in self.by_hash:
            return self.dump, self.by_hash[callee]
        leaf = dump.leaf(callee)
        if len(leaf.functions) != 1:
            raise AscendError("a leaf's dump must hold one function", leaf.fields.place)
        return leaf, leaf.functions[0]
