"""What one run of a pass did that may be new: the paths through its code, and what it rewrote.

Both are sets of strings, called signals. A graph that gives a rare one is worth mutating. Paths
lead to a match one guard at a time, and rewrites then lead to its variants.
"""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.sizes import Expr
from ...dialects.ascend.types import HasDType
from .builder import sources_of
from .edits import inner_ops

PATH, REWRITE = "path ", "rewrite "
_MOST_CALLS = 3000
"""Tracing is slow, and a pass that makes more calls than this mostly repeats itself."""
_MOST_DESCRIBED = 8
_NOTABLE_NUMBERS = ("0", "0.0", "-0.0", "1", "-1", "2", "0.5", "inf", "-inf", "nan")


@contextmanager
def tracing(files: Collection[str], signals: set[str]) -> Iterator[None]:
    """Add a signal for each call of a function in `files`, by the instructions that it ran.

    Lines would be too coarse, since one line often holds several guards.
    """
    calls: list[tuple[Any, set[int]]] = []

    def on_call(frame: FrameType, *_: Any) -> Any:
        if frame.f_code.co_filename not in files:
            return None
        if len(calls) >= _MOST_CALLS:
            sys.settrace(None)
            return None
        calls.append((frame.f_code, ran := set[int]()))

        def on_instruction(frame: FrameType, *_: Any) -> Any:
            ran.add(frame.f_lasti)
            return on_instruction

        frame.f_trace = on_instruction
        frame.f_trace_lines, frame.f_trace_opcodes = False, True
        return on_instruction

    outer = sys.gettrace()
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports none unless some frame has asked.  # pyright: ignore[reportPrivateUsage]
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(outer)
        for code, ran in calls:
            signals.add(f"{PATH}{code.co_name}:{code.co_firstlineno}:{hash(frozenset(ran))}")


class Snapshot:
    """A module as it is before a pass, to tell afterwards which ops the pass rewrote."""

    def __init__(self, module: ModuleOp) -> None:
        self._states = [(op, _state(op)) for op in inner_ops(module)]

    def rewritten(self) -> list[int]:
        """The positions of the ops that were erased, moved, changed or left without users."""
        return [
            position for position, (op, state) in enumerate(self._states) if _state(op) != state
        ]


def _state(op: Operation) -> object:
    used = [each.first_use is not None for each in op.results]
    return op.parent, tuple(op.operands), dict(op.properties), used


def rewrite_signals(pass_name: str, module: ModuleOp, positions: Collection[int]) -> Iterator[str]:
    """Each fact about the rewritten ops that a guard might have to look at."""
    ops = inner_ops(module)
    for op in [ops[each] for each in positions if ops[each].results][:_MOST_DESCRIBED]:
        yield from (f"{REWRITE}{pass_name} {op.name} {fact}" for fact in _facts(op))


def _facts(op: Operation) -> Iterator[str]:
    yield f"in {(parent := op.parent_op()) and parent.name}"
    yield f"types {[_dtype(each) for each in (*op.operands[:1], *op.results[:1])]}"
    yield f"shape {_kind_of_shape(op.results[0])}"
    yield f"users {[each.has_more_than_one_use() for each in op.results]}"
    yield f"operands {len(op.operands)} {len(set(op.operands))}"
    sources = [x for operand in op.operands[:3] for x in (operand, *sources_of(operand)[:3])]
    if len(set(sources)) < len(sources):
        yield f"shares {[sources.index(each) for each in sources]}"
    for position, operand in enumerate(op.operands[:3]):
        if _kind_of_shape(operand) != _kind_of_shape(op.results[0]):
            yield f"operand {position} has another shape"
        if isinstance(owner := operand.owner, Operation) and "valid" in owner.properties:
            yield f"operand {position} is partly valid"
    for name, value in op.clause_values().items() if isinstance(op, AscendOp) else ():
        yield f"{name} {_kind_of_value(value)}"


def _dtype(value: SSAValue) -> object:
    type_: Any = value.type
    return type_.dtype if isinstance(type_, HasDType) else str(getattr(type_, "element_type", ""))


def _kind_of_shape(value: SSAValue) -> object:
    shape = [getattr(extent, "data", extent) for extent in getattr(value.type, "shape", ())]
    return len(shape), 1 in shape, any(isinstance(extent, Expr) for extent in shape)


def _kind_of_value(value: object) -> object:
    if isinstance(value, tuple):
        return any(value), any(isinstance(each, Expr) for each in value)
    if isinstance(value, int | float):
        return (
            value if str(value) in _NOTABLE_NUMBERS else (value < 0, abs(value) > 4, value % 1 > 0)
        )
    return value if isinstance(value, str) and len(value) < 12 else "is given"
