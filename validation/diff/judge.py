"""The verdict on one step: a proof if there is one, and else what a search finds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ...dialects.ascend.places import OpError
from ...numerics.errors import AscendError, CannotRun
from ...transforms.machine import findings as machine
from .contracts import as_written, under_contract
from .dumps import MachineChange
from .exhaustive import NotElementwise, search_all
from .fingerprints.backend import TooMuchWork
from .graphs import Graph, Incomparable, Origin, Pair, Setting, Trial
from .licence import Licence
from .proof import Proved, Prover
from .search import Doubt, Search
from .settings import Given, Settings
from .states import States
from .steps import Step
from .unspecified import unspecified

_PROOF_BUDGET, _FIRST_RUN_LIMIT = 60_000_000, 3_000_000_000
"""The work of all settings after the first, and of one run at the first: about 1 s and 1 min."""
_BUDGET_OF_A_BODY = 4_000_000
"""A folder has hundreds of steps, so each gets less."""
_WORK_PER_MULTIPLICATION = 0.2
_EXAMPLE_TRIALS, _EXAMPLE_WORK = 8, 10_000_000
"""A change that is proved to be by design gets an example only if that is cheap."""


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
    settings: Sequence[Setting] = ()
    """Those at which it is proved."""
    doubt: Setting | None = None
    """One at which the fingerprints differ, though no input was found to show it."""
    labels: Sequence[str] = ()
    """The kinds of input that were tried, if it rests on those."""
    is_same_graph: bool = False
    faults: Sequence[machine.Finding] = ()
    """Those of memory and of synchronisation that the step brings in."""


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
    """`states` are those of a loop's body in its program. Without them, sizes are made up."""
    given.inputs(before)  # A fault in the user's own files is an error, and not a verdict.
    if before.structure == after.structure:
        after.memo = before.memo
        return _same_graph()
    try:
        pair = Pair.of(before, after)
        if fault := _changed_interface(pair):
            return Finding(Verdict.WRONG, fault)
        settings = states.settings(pair, given) if states else Settings(pair, given)
        budget = _BUDGET_OF_A_BODY if states else _PROOF_BUDGET
        return _Case(pair, licence, given, budget).finding(settings, exhaustive)
    except AscendError as error:
        return Finding(Verdict.UNCHECKED, str(error))
    finally:
        before.memo.clear()


def _changed_interface(pair: Pair) -> str | None:
    for old, new in pair.outputs():
        is_resized = None not in (old.shape, new.shape) and _extents(old.shape) != _extents(
            new.shape
        )
        if old.dtype is not new.dtype or is_resized:
            return f"the output {old} has become {new}"
    for old, new in (*pair.inputs(), *pair.outputs()):
        if old.is_nz != new.is_nz:
            formats = "from NZ to ND" if old.is_nz else "from ND to NZ"
            return f"the format of the {old.role} {old} has changed {formats}"
    return None


def _extents(shape: Sequence[int | None] | None) -> list[int | None]:
    return [extent for extent in shape or () if extent != 1]


class _Case:
    """The proofs and the trials of one step."""

    def __init__(self, pair: Pair, licence: Licence, given: Given, budget: int) -> None:
        self._pair, self._licence, self._given, self._budget = pair, licence, given, budget
        self._prover = Prover(pair, licence)
        self._at: dict[Proved, list[Doubt]] = {each: [] for each in Proved}
        """The settings that were run, by how much was proved at each."""

    def finding(self, settings: Iterable[Setting], exhaustive: bool) -> Finding:
        self._prove_all(settings)
        if not (doubts := self._at[Proved.NOTHING]):
            return self._proved()
        search = Search(self._prover, doubts, self._given)
        finding = self._tried(search.trials())
        if finding.verdict in (Verdict.IDENTICAL, Verdict.BY_DESIGN):
            finding.doubt, finding.pair = doubts[0].setting, self._pair
            finding = self._exhausted(next(search.trials()), finding) if exhaustive else finding
        return finding

    def _prove_all(self, settings: Iterable[Setting]) -> None:
        prover, spent, refusals = self._prover, 0.0, list[AscendError]()
        for setting in settings:
            is_owed = setting.is_owed or not any(self._at.values())
            if spent > self._budget and not is_owed:
                break
            prover.limit = _FIRST_RUN_LIMIT if is_owed else _PROOF_BUDGET / 2
            try:
                proved, work = self._prove(setting)
            except TooMuchWork:
                spent += self._budget / 16
                self._at[Proved.NOTHING] += [Doubt(setting, math.inf)] * is_owed
            except AscendError as error:  # These sizes are not for the earlier graph.
                if is_owed and isinstance(error, CannotRun):
                    raise
                spent += self._budget / 1000
                refusals.append(error)
            else:
                spent += prover.take_work()
                self._at[proved].append(Doubt(setting, work))
        if not any(self._at.values()):
            raise [*refusals, *getattr(settings, "errors", ())][0]

    def _prove(self, setting: Setting) -> tuple[Proved, float]:
        """What is proved at `setting`, and the work of one trial at it."""
        before = self._prover.exact_run(self._pair.before, setting)
        work = 2 * (before.work + before.multiplications * _WORK_PER_MULTIPLICATION)
        try:
            after = self._prover.exact_run(self._pair.after, setting)
            return self._prover.prove(setting, before, after), work + after.work
        except CannotRun:
            raise
        except AscendError:  # A trial will show that the later graph fails.
            return Proved.NOTHING, work

    def _proved(self) -> Finding:
        changed = self._at[Proved.UNDER_CONTRACT]
        settings = [each.setting for each in (*changed, *self._at[Proved.EXACT])]
        reason = f"proved for all values{_sizes_text(settings)}"
        if not changed:
            return Finding(Verdict.IDENTICAL, reason, is_proof=True, settings=settings)
        finding = Finding(Verdict.BY_DESIGN, f"{self._licence}, {reason}", is_proof=True)
        finding.settings, finding.pair = settings, self._pair
        count = min(_EXAMPLE_TRIALS, int(_EXAMPLE_WORK / changed[0].work))
        for trial in itertools.islice(Search(self._prover, changed, self._given).trials(), count):
            finding.tried += 1
            try:
                if not as_written(self._pair, plain := replace(trial, junk=0.0)).agrees:
                    return replace(finding, witness=plain)
            except AscendError:
                continue
        return finding

    def _tried(self, trials: Iterable[Trial]) -> Finding:
        pair, licence, tried = self._pair, self._licence, 0
        explained: list[Trial] = []
        refusals: list[AscendError] = []
        excuses: list[str] = []
        labels: dict[str, None] = {}
        for trial in trials:
            try:
                expected = pair.before.run(trial)
            except AscendError as error:  # These values are not for this graph.
                refusals.append(error)
                continue
            tried, labels[trial.label] = tried + 1, None
            try:
                if as_written(pair, trial, expected).agrees:
                    continue
                if under_contract(pair, trial, Licence()).agrees:
                    continue  # Only what was undefined has changed.
                is_explained = licence.contracts and under_contract(pair, trial, licence).agrees
            except CannotRun:
                raise
            except AscendError as error:
                if trial.junk and not self._fails(replace(trial, junk=0.0)):
                    continue  # Junk has become an index that no output needs.
                return _wrong(
                    trial,
                    Finding(
                        Verdict.WRONG, f"its result fails{trial.setting.where()}: {error}", tried
                    ),
                )
            if is_explained:
                explained.append(trial)
            elif excuse := unspecified(pair.before, trial):
                excuses.append(excuse)
            else:
                fault = f" in a way that {licence} does not explain"
                fault = fault if licence.contracts else ", and it must be exact"
                return _wrong(
                    trial, Finding(Verdict.WRONG, f"values change{fault}", tried, trial, pair)
                )
        if not tried:
            raise refusals[0]
        if len(excuses) * 2 > tried:
            raise Incomparable(f"values change, but {excuses[0]}, which has no defined result")
        tried -= len(excuses)
        extent = f"{tried} input{'s' * (tried != 1)} tried"
        extent += f"; {len(excuses)} left out, as {excuses[0]}" if excuses else ""
        if explained:
            reason = f"not proved, but {licence} explains it on the {extent}"
            return Finding(Verdict.BY_DESIGN, reason, tried, explained[0], pair, labels=[*labels])
        return Finding(
            Verdict.IDENTICAL,
            f"not proved, but the same bits on the {extent}",
            tried,
            labels=[*labels],
        )

    def _fails(self, trial: Trial) -> bool:
        try:
            self._pair.after.run(trial)
        except AscendError:
            return True
        return False

    def _exhausted(self, sample: Trial, sampled: Finding) -> Finding:
        try:
            bits, witness = search_all(self._pair, sample)
        except NotElementwise as error:
            sampled.reason += f"; not exhaustive, as {error.cause}"
            return sampled
        if witness is None:
            reason = f"proved on all 2^{bits} inputs{_sizes_text([sample.setting])}"
            settings = [sample.setting]
            return Finding(Verdict.IDENTICAL, reason, 1 << bits, is_proof=True, settings=settings)
        finding = self._tried([witness])
        if finding.verdict is Verdict.WRONG:
            return finding
        finding = sampled if sampled.witness else replace(finding, doubt=sampled.doubt)
        finding.reason += "; not exhaustive, as only equality can be proved"
        return finding


def _wrong(trial: Trial, finding: Finding) -> Finding:
    """A difference counts only in a state that the program is known to come to."""
    if trial.setting.origin is not Origin.UNREACHED:
        return finding
    return Finding(Verdict.UNCHECKED, f"{finding.reason}; no run was found that reaches this body")


def _sizes_text(settings: Sequence[Setting]) -> str:
    if len(settings) > 1:
        return f", at {len(settings)} settings of the sizes"
    return settings[0].where(", at ") or ", at the sizes of its types"
