"""The verdict on one step: from its memory and order, its interface, and its values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...dialects.ascend.locations import OpError
from ...numerics.errors import AscendError
from .dumps import MachineChange
from .finding import Finding, Verdict
from .graphs import Graph, Pair
from .licence import Licence
from .settings import Given, Settings
from .states import States
from .steps import Step
from .value_check import ValueCheck

_EFFORT_FOR_A_BODY, _EFFORT_FOR_NEW_BOUNDS = 1 / 6, 1
"""A folder has hundreds of steps, so each is proved at fewer settings."""


def _same_graph() -> Finding:
    return Finding(Verdict.IDENTICAL, "the same graph", is_proof=True, is_same_graph=True)


def judge(step: Step, given: Given | None = None, *, exhaustive: bool = False) -> Finding:
    """A broken rule of memory or of synchronisation makes a step wrong, whatever its values."""
    step.begin()
    try:
        change = step.machine() if step.machine else MachineChange([], [], {})
    except AscendError as error:
        change = MachineChange([], [], {"its machine form": str(error)})
    if change.brought:
        return Finding(Verdict.WRONG, f"{step.lone_dump}{change.brought[0]}", faults=change.brought)
    if step.lone_dump:  # If it cannot be read, the steps that read the same dump say so.
        return _same_graph()
    finding = _judge_values(step, given or Given(), exhaustive)
    if finding.verdict is Verdict.WRONG and change.remaining:
        return Finding(Verdict.UNCHECKED, "values change, which an earlier fault may explain")
    if finding.verdict in (Verdict.WRONG, Verdict.UNCHECKED):
        return finding
    if change.unchecked and not step.is_unchanged():
        name, reason = next(iter(change.unchecked.items()))
        return Finding(Verdict.UNCHECKED, f"{finding.reason}, but {name} is not checked: {reason}")
    if change.remaining:
        finding.reason += "; an earlier fault remains"
    elif change.is_checked:
        finding.reason += "; memory and order are sound"
    return finding


def _judge_values(step: Step, given: Given, exhaustive: bool) -> Finding:
    if step.is_unchanged():
        return _same_graph()
    try:
        before = step.before()
    except AscendError as error:
        return Finding(Verdict.UNCHECKED, str(error))
    try:
        after = step.after()
    except OpError as error:
        return Finding(Verdict.WRONG, f"its result is ill-formed: {error}")
    except AscendError as error:
        return Finding(Verdict.UNCHECKED, str(error))
    return judge_graphs(
        before, after, step.licence, given, exhaustive=exhaustive, states=step.states
    )


def judge_graphs(
    before: Graph,
    after: Graph,
    licence: Licence,
    given: Given,
    *,
    exhaustive: bool = False,
    states: States | None = None,
) -> Finding:
    """The verdict on a step from `before` to `after`, by their interfaces and their values.

    `states` are those of a loop's body in its program. Without them, sizes are made up.
    """
    given.inputs(before)  # A fault in the user's own files is an error, and not a verdict.
    if before.structure == after.structure:
        after.memo = before.memo
        return _same_graph()
    try:
        pair = Pair.of(before, after)
        if not licence.keeps_unwritten:
            before.memo.clear()
            pair.before = replace(pair.before, keeps_unwritten=False)
        if fault := _changed_interface(pair, licence):
            return Finding(Verdict.WRONG, fault)
        settings = states.settings(pair, given) if states else Settings(pair, given)
        effort = given.effort * (_effort_for_body(pair) if states else 1)
        return ValueCheck(pair, licence, given, effort).finding(settings, exhaustive)
    except AscendError as error:
        return Finding(Verdict.UNCHECKED, str(error))
    finally:
        before.memo.clear()


def _effort_for_body(pair: Pair) -> float:
    """The share of the usual work that a step on one body of a program gets.

    A step that adds a bound or a test to the sizes is the likeliest to fail in a few states.
    """
    old, new = (side.graph.kernel.symbols.constants for side in (pair.before, pair.after))
    has_new_bounds = any(uses - old.get(number, set()) - {"+", "*"} for number, uses in new.items())
    return _EFFORT_FOR_NEW_BOUNDS if has_new_bounds else _EFFORT_FOR_A_BODY


def _changed_interface(pair: Pair, licence: Licence) -> str | None:
    for old, new in pair.outputs():
        # An output that is a new tensor is only as large as its valid block.
        have_shapes = licence.keeps_unwritten and None not in (old.shape, new.shape)
        is_resized = have_shapes and _extents(old.shape) != _extents(new.shape)
        if old.dtype is not new.dtype or is_resized:
            return f"the output {old} has become {new}"
    for old, new in (*pair.inputs(), *pair.outputs()):
        if old.is_nz != new.is_nz:
            formats = "from NZ to ND" if old.is_nz else "from ND to NZ"
            return f"the format of the {old.role} {old} has changed {formats}"
    return None


def _extents(shape: Sequence[int | None] | None) -> list[int | None]:
    return [extent for extent in shape or () if extent != 1]
