"""The verdict on one step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ...dialects.ascend.places import OpError
from ...dialects.tile.opaque import CallOp, Opaque
from ...interpreters.registry import has_semantics
from ...numerics.errors import AscendError
from ...transforms.machine import findings as machine
from .contracts import Licence, as_written, under_contract
from .exhaustive import NotElementwise, search_all
from .graphs import Graph, Incomparable, Pair, Trial
from .machine import MachineChange
from .steps import Step
from .trials import Given, trials
from .unspecified import unspecified


class Verdict(StrEnum):
    """From the best to the worst."""

    IDENTICAL = "identical"
    BY_DESIGN = "by-design"
    UNCHECKED = "unchecked"
    WRONG = "wrong"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index, default=Verdict.IDENTICAL)


@dataclass
class Finding:
    verdict: Verdict
    reason: str
    tried: int = 0
    witness: Trial | None = None
    """An input on which the graphs differ; for `wrong`, beyond the contract."""
    pair: Pair | None = field(default=None, repr=False)
    is_proof: bool = False
    faults: Sequence[machine.Finding] = ()
    """Those of memory and of synchronisation that the step brings in."""


def judge(step: Step, given: Given | None = None, *, exhaustive: bool = False) -> Finding:
    """A broken rule of memory or of synchronisation makes a step wrong, whatever its values."""
    try:
        change = step.machine() if step.machine else MachineChange([], [], {})
    except AscendError as error:
        change = MachineChange([], [], {"its machine form": str(error)})
    if change.brought:
        return Finding(Verdict.WRONG, f"{step.lone_dump}{change.brought[0]}", faults=change.brought)
    finding = _judge_values(step, given, exhaustive)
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


def _judge_values(step: Step, given: Given | None, exhaustive: bool) -> Finding:
    if step.is_unchanged():
        return Finding(Verdict.IDENTICAL, "the same graph", is_proof=True)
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
    return judge_graphs(before, after, step.licence, given or Given(), exhaustive=exhaustive)


def judge_graphs(
    before: Graph, after: Graph, licence: Licence, given: Given, *, exhaustive: bool = False
) -> Finding:
    given.inputs(before)  # A fault in the user's own files is an error, and not a verdict.
    if before.structure == after.structure:
        after.memo = before.memo
        return Finding(Verdict.IDENTICAL, "the same graph", is_proof=True)
    try:
        pair = Pair.of(before, after)
        if fault := _retyped_output(pair):
            return Finding(Verdict.WRONG, fault)
        finding = judge_trials(pair, licence, trials(pair, given))
        if exhaustive and finding.verdict in (Verdict.IDENTICAL, Verdict.BY_DESIGN):
            finding = _exhausted(pair, licence, next(trials(pair, given)), finding)
    except AscendError as error:
        return Finding(Verdict.UNCHECKED, str(error))
    finally:
        before.memo.clear()
    return finding


def _retyped_output(pair: Pair) -> str | None:
    now = pair.after.graph.kernel.outputs
    for old, position in zip(
        pair.before.graph.kernel.outputs, pair.after.output_order, strict=True
    ):
        new = now[position]
        is_resized = None not in (old.shape, new.shape) and _extents(old.shape) != _extents(
            new.shape
        )
        if old.dtype is not new.dtype or is_resized:
            return f"the output {old} has become {new}"
    return None


def _extents(shape: Sequence[int | None] | None) -> list[int | None]:
    return [extent for extent in shape or () if extent != 1]


def judge_trials(pair: Pair, licence: Licence, inputs: Iterable[Trial]) -> Finding:
    tried = 0
    explained: list[Trial] = []
    overflowing: list[Trial] = []
    agreeing: list[Trial] = []
    refusals: list[AscendError] = []
    excuses: list[str] = []
    for trial in inputs:
        try:
            pair.before.run(trial)
        except AscendError as error:  # These values are not for this graph.
            refusals.append(error)
            continue
        tried += 1
        try:
            reading = as_written(pair, trial)
        except AscendError as error:
            if not _is_the_graphs_fault(error):
                raise
            return Finding(Verdict.WRONG, f"its result fails{_where(trial)}: {error}", tried)
        if reading.agrees:
            agreeing = agreeing or [trial]
        elif licence.contracts and (reading := under_contract(pair, trial, licence)) is None:
            overflowing.append(trial)
        elif reading and reading.agrees:
            explained.append(trial)
        elif excuse := unspecified(pair.before, trial):
            excuses.append(excuse)
        else:
            fault = f" in a way that {licence} does not explain"
            fault = fault if licence.contracts else ", and it must be exact"
            return Finding(Verdict.WRONG, f"values change{fault}", tried, trial, pair)
    if not tried:
        raise refusals[0]
    if len(excuses) * 2 > tried:
        raise Incomparable(f"values change, but {excuses[0]}, which has no defined result")
    tried -= len(excuses)
    extent = f"{tried} input{'s' * (tried != 1)}"
    extent += f"; {len(excuses)} left out, as {excuses[0]}" if excuses else ""
    if not explained and not overflowing:
        return Finding(Verdict.IDENTICAL, f"the same bits on {extent}", tried)
    readings = (under_contract(pair, trial, licence) for trial in agreeing)
    if not explained and not any(each and each.agrees for each in readings):
        raise Incomparable("values change, and sums or products overflow on every input tried")
    extent += f", but for {len(overflowing)} on which sums overflow" if overflowing else ""
    witness = (explained or overflowing)[0]
    return Finding(Verdict.BY_DESIGN, f"{licence} explains it on {extent}", tried, witness, pair)


def _is_the_graphs_fault(error: AscendError) -> bool:
    """Whether `error` is a fault of the graph, and not an op that we cannot run."""
    if not isinstance(error, OpError) or error.op is None:
        return False
    return has_semantics(type(error.op)) and not isinstance(error.op, Opaque | CallOp)


def _exhausted(pair: Pair, licence: Licence, sample: Trial, sampled: Finding) -> Finding:
    try:
        bits, witness = search_all(pair, sample)
    except NotElementwise as error:
        sampled.reason += f"; not exhaustive, as {error.cause}"
        return sampled
    if witness is None:
        reason = f"the same bits on all 2^{bits} inputs: a proof"
        return Finding(Verdict.IDENTICAL, reason, 1 << bits, is_proof=True)
    finding = judge_trials(pair, licence, [witness])
    if finding.verdict is Verdict.WRONG:
        return finding
    finding = sampled if sampled.witness else finding
    finding.reason += "; not exhaustive, as only equality can be proved"
    return finding


def _where(trial: Trial) -> str:
    sizes = [f"{name}={x}" for name, x in sorted(trial.bindings.items()) if isinstance(x, int)]
    return f" at {', '.join(sizes)}" if sizes else ""
