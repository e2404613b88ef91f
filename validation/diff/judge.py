"""The verdict on one step."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ...dialects.ascend.places import OpError
from ...numerics.errors import AscendError
from .contracts import Licence, as_written, under_contract
from .exhaustive import NotElementwise, search_all
from .graphs import Graph, Incomparable, Pair, Trial
from .steps import Step
from .trials import Given, trials

_OUR_LIMITS = ("cannot be run", "is not bound", "has lost its", "ASCEND_XDSL_MAX")
"""In an error's text, these say that we cannot run a graph, and not that it is faulty."""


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


def judge(step: Step, given: Given | None = None, *, exhaustive: bool = False) -> Finding:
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
        is_resized = None not in (old.shape, new.shape) and _count(old.shape) != _count(new.shape)
        if old.dtype is not new.dtype or is_resized:
            return f"the output {old} has become {new}"
    return None


def _count(shape: Sequence[int | None] | None) -> list[int | None]:
    return [extent for extent in shape or () if extent != 1]


def judge_trials(pair: Pair, licence: Licence, inputs: Iterable[Trial]) -> Finding:
    tried, explained = 0, 0
    witness: Trial | None = None
    refusal: AscendError | None = None
    agreeing: list[Trial] = []
    for trial in inputs:
        try:
            pair.before.run(trial)
        except AscendError as error:  # These values are not for this graph.
            refusal = refusal or error
            continue
        tried += 1
        try:
            if as_written(pair, trial).agrees:
                agreeing = agreeing or [trial]
                continue
        except AscendError as error:
            if any(each in str(error) for each in _OUR_LIMITS):
                raise
            return Finding(Verdict.WRONG, f"its result fails{_where(trial)}: {error}", tried)
        if not licence.contracts:
            return Finding(Verdict.WRONG, "values change, and it must be exact", tried, trial, pair)
        witness = witness or trial
        if (reading := under_contract(pair, trial, licence)) is None:
            continue
        if not reading.agrees:
            reason = f"values change in a way that {licence} does not explain"
            return Finding(Verdict.WRONG, reason, tried, trial, pair)
        explained += 1
    if not tried:
        raise refusal or Incomparable("there is no input to try")
    if witness is None:
        return Finding(Verdict.IDENTICAL, f"the same bits on {_inputs(tried)}", tried)
    if not explained:
        readings = (under_contract(pair, trial, licence) for trial in agreeing)
        if not any(each and each.agrees for each in readings):
            raise Incomparable("values change, and sums or products overflow on every input tried")
    return Finding(
        Verdict.BY_DESIGN, f"{licence} explains it on {_inputs(tried)}", tried, witness, pair
    )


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


def _inputs(count: int) -> str:
    return f"{count} input{'s' * (count != 1)}"


def _where(trial: Trial) -> str:
    sizes = [f"{name}={x}" for name, x in sorted(trial.bindings.items()) if isinstance(x, int)]
    return f" at {', '.join(sizes)}" if sizes else ""
