"""The ops, dtypes and numbers that a pass's code mentions, which are what it may match on.

They only steer the choice of graphs. A pass whose code shows nothing is still tried on every op.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, UnionType
from typing import Any, Union, get_args, get_origin

from xdsl.ir import Operation
from xdsl.traits import OpTrait

from ...dialects.ascend.base import AscendOp
from ...numerics.dtypes import DTYPES, DType

_LIBRARIES = {*sys.stdlib_module_names, "xdsl", "numpy", "scipy", "sympy", "ascend_xdsl"}
_OUR_PASSES = "ascend_xdsl.transforms."
_SHARED_BY_ALL_PASSES = (f"{_OUR_PASSES}base", f"{_OUR_PASSES}ascir.graph_pass")
_MOST_OBJECTS = 20_000
"""A pass may refer to a large library that is not listed above."""


@dataclass
class Vocabulary:
    classes: set[type] = field(default_factory=set[type])
    """Ops, families of ops, and traits."""
    words: set[str] = field(default_factory=set[str])
    numbers: set[int | float] = field(default_factory=set[int | float])
    files: set[str] = field(default_factory=set[str])
    """Those that hold the pass's own code."""

    @staticmethod
    def of(rewrites: Iterable[object]) -> Vocabulary:
        """Everything that the code of these passes can reach, outside the libraries."""
        found, pending, seen = Vocabulary(), list(rewrites), dict[int, object]()
        for item in pending:
            if id(item) not in seen and len(seen) < _MOST_OBJECTS:
                seen[id(item)] = item
                found._note(item)
                pending += _reachable_from(item)
        return found

    def _note(self, item: object) -> None:
        if isinstance(item, type) and issubclass(item, Operation | OpTrait):
            self.classes.add(item)
        elif isinstance(item, OpTrait):
            self.classes.add(type(item))
        elif isinstance(item, DType | str):
            self.words.update(re.findall(r"[\w.]+", str(item).lower()))
        elif type(item) in (int, float) and item == item:  # NaN would not sort.
            self.numbers.add(item)  # pyright: ignore[reportArgumentType]
        elif isinstance(item, FunctionType) and _belongs_to_pass(item):
            self.files.add(item.__code__.co_filename)

    @property
    def dtypes(self) -> list[DType]:
        return [x for x in DTYPES.values() if x.name in self.words and x.kind != "complex"]

    def groups(self, kinds: Iterable[type[Operation]]) -> list[list[type[Operation]]]:
        """For each op, family, trait or clause that is mentioned, the `kinds` that it picks."""
        kinds = list(kinds)
        groups = {
            tuple(kind for kind in kinds if issubclass(kind, named) or _has_trait(kind, named))
            for named in self.classes
        }
        groups |= {(kind,) for kind in kinds if self.words & _spellings(kind)}
        clauses = {kind: kind.clauses() for kind in kinds if issubclass(kind, AscendOp)}
        groups |= {tuple(kind for kind in clauses if word in clauses[kind]) for word in self.words}
        prefixes = (word for word in self.words if "." in word.strip("."))
        groups |= {tuple(kind for kind in kinds if kind.name.startswith(x)) for x in prefixes}
        groups = {group for group in groups if len(group) < len(kinds) / 2}  # Others tell nothing.
        return sorted((list(x) for x in groups if x), key=lambda x: [kind.name for kind in x])


def _has_trait(kind: type[Operation], trait: type) -> bool:
    return issubclass(trait, OpTrait) and kind.has_trait(trait)


def _spellings(kind: type[Operation]) -> set[object]:
    names = {kind.name.partition(".")[2], kind.__name__, kind.__name__.removesuffix("Op")}
    return {kind.name, getattr(kind, "MATHS", None), *map(str.lower, names)}


def _belongs_to_pass(item: Any) -> bool:
    module = item.__module__ or ""
    if module.startswith(_OUR_PASSES):
        return module not in _SHARED_BY_ALL_PASSES
    return module.partition(".")[0] not in _LIBRARIES


def _reachable_from(item: Any) -> Iterator[object]:
    if isinstance(item, Mapping):
        yield from (*item, *item.values())
    elif isinstance(item, tuple | list | set | frozenset):
        yield from item
    elif isinstance(item, UnionType) or get_origin(item) is Union:
        yield from get_args(item)
    elif isinstance(item, FunctionType):
        yield from _reachable_from_function(item)
    elif isinstance(item, MethodType | classmethod):
        yield item.__func__
    elif isinstance(item, property):
        yield item.fget
    elif isinstance(item, partial):
        yield from (item.func, item.args, item.keywords)
    elif isinstance(item, type):
        for base in () if issubclass(item, Operation) else filter(_belongs_to_pass, item.__mro__):
            yield from (value for name, value in vars(base).items() if not name.startswith("__"))
    elif _belongs_to_pass(type(item)):
        yield from (type(item), *getattr(item, "__dict__", {}).values())
    elif callable(item):
        yield getattr(item, "__wrapped__", None)


def _reachable_from_function(function: FunctionType) -> Iterator[object]:
    # A library's decorator keeps what it wraps in its closure, as `op_type_rewrite_pattern` does.
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # Nothing has been assigned to it.
            continue
    if not _belongs_to_pass(function):
        return
    yield function.__defaults__
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        yield from (each for each in code.co_consts if each != function.__doc__)
        scopes = [function.__globals__]
        for scope in scopes:
            for value in (scope[name] for name in code.co_names if name in scope):
                if not isinstance(value, ModuleType):
                    yield value
                elif all(vars(value) is not each for each in scopes):
                    scopes.append(vars(value))
