"""Whether a step keeps its contract: a proof if there is one, and else what a search finds."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...numerics.errors import AscendError, CannotRun
from .contracts import as_written, under_contract
from .exhaustive import NotElementwise, search_all
from .finding import Finding, Verdict
from .fingerprints.backend import TooMuchWork
from .graphs import Incomparable, Origin, Pair, Setting, Trial
from .licence import Licence
from .proof import Proved, Prover, WrongGuess
from .search import Doubt, Search
from .settings import Given
from .unspecified import unspecified

# Work is counted and not timed, so that a verdict is the same on every machine.
_PROOF_BUDGET, _FIRST_RUN_LIMIT = 24_000_000, 3_000_000_000
"""The work of all settings after the first, and of one run at the first: about 1 s and 1 min."""
_LONGEST_SIZES = 48
_WORK_PER_MULTIPLICATION = 0.2
_EXAMPLE_TRIALS, _EXAMPLE_WORK = 8, 10_000_000
"""A change that is proved to be by design gets an example only if that is cheap."""


class ValueCheck:
    """The proofs and the trials of one step."""

    def __init__(self, pair: Pair, licence: Licence, given: Given, effort: float) -> None:
        self._pair, self._licence, self._given = pair, licence, given
        self._budget = _PROOF_BUDGET * effort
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
            prover.limit = _FIRST_RUN_LIMIT if is_owed else _PROOF_BUDGET
            try:
                proved, work = self._prove(setting)
            except TooMuchWork:
                spent += self._budget / 16
                self._at[Proved.NOTHING] += [Doubt(setting, math.inf)] * is_owed
            except WrongGuess as failure:
                spent += failure.work
                self._at[Proved.NOTHING].append(Doubt(setting, 4 * failure.work + 1))
            except AscendError as error:  # These sizes are not for the earlier graph.
                if is_owed and isinstance(error, CannotRun):
                    raise
                spent += self._budget / 1000
                refusals.append(error)
            else:
                spent += prover.take_work()
                self._at[proved].append(Doubt(setting, work))
        if not any(self._at.values()):
            raise refusals[0]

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
        pair, licence = self._pair, self._licence
        labels, explained = list[str](), None
        refusals, excuses = list[AscendError](), list[str]()
        for trial in trials:
            try:
                pair.before.run(trial)
            except AscendError as error:  # These values are not for this graph.
                refusals.append(error)
                continue
            if (error := self._failure(trial)) is not None:
                # Junk may have become an index that no output needs.
                if trial.junk and self._failure(replace(trial, junk=0.0)) is None:
                    continue
                reason = f"its result fails{trial.setting.where()}: {error}"
                return _if_reached(trial, Finding(Verdict.WRONG, reason, len(labels) + 1))
            labels.append(trial.label)
            # The second reading passes over what was undefined, which may become anything.
            if as_written(pair, trial).agrees or under_contract(pair, trial, Licence()).agrees:
                continue
            if licence.contracts and under_contract(pair, trial, licence).agrees:
                explained = explained or trial
            elif excuse := unspecified(pair.before, trial):
                excuses.append(excuse)
            else:
                fault = f" in a way that {licence} does not explain"
                reason = "values change" + (
                    fault if licence.contracts else ", and it must be exact"
                )
                return _if_reached(trial, Finding(Verdict.WRONG, reason, len(labels), trial, pair))
        if not labels:
            raise refusals[0] if refusals else Incomparable("no input suits both graphs")
        if len(excuses) * 2 > len(labels):
            raise Incomparable(f"values change, but {excuses[0]}, which has no defined result")
        tried, kinds = len(labels) - len(excuses), list(dict.fromkeys(labels))
        inputs = f"the {tried} input{'s' * (tried != 1)} tried"
        inputs += f"; {len(excuses)} left out, as {excuses[0]}" if excuses else ""
        if explained:
            reason = f"not proved, but {licence} explains it on {inputs}"
            return Finding(Verdict.BY_DESIGN, reason, tried, explained, pair, labels=kinds)
        reason = f"not proved, but the same bits on {inputs}"
        return Finding(Verdict.IDENTICAL, reason, tried, labels=kinds)

    def _failure(self, trial: Trial) -> AscendError | None:
        """Why the later graph fails on `trial`, if that is its own fault."""
        try:
            self._pair.after.run(trial)
        except CannotRun:
            raise
        except AscendError as error:
            return error
        return None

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


def _if_reached(trial: Trial, finding: Finding) -> Finding:
    """`finding`, or `unchecked` if the program is not known to reach the trial's state."""
    if trial.setting.origin is not Origin.UNREACHED:
        return finding
    return Finding(Verdict.UNCHECKED, f"{finding.reason}; no run was found that reaches this body")


def _sizes_text(settings: Sequence[Setting]) -> str:
    """The JSON lists them all. A line names them if they are short."""
    if len(settings) == 1 and len(text := settings[0].where(", at ")) < _LONGEST_SIZES:
        return text or ", at the sizes of its types"
    return f", at {len(settings)} setting{'s' * (len(settings) > 1)} of the sizes"
