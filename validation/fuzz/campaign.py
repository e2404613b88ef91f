"""The search for a graph that a pass gets wrong.

Graphs are numbered, and tried in batches. Each batch runs in a new process, and mutates what a
fixed set of earlier batches has found. So a seed and a count give the same graphs on any number of
cores, and whichever batch ends first.
"""

from __future__ import annotations

import math
import os
import time
from collections import abc, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from random import Random

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...numerics.errors import AscendError
from ...numerics.float_mode import default_float_mode
from ...transforms.pipelines import parse_passes
from ..diff.runner import core_count
from ..diff.steps import flattened
from .corpus import Corpus, Entry
from .edits import inner_ops
from .graphs import Generator
from .mutations import mutant, trimmed
from .processes import Death, Task, Watchdog
from .reduction import Reducer, Reproducer
from .report import Report, Tally
from .seeds import read_seeds
from .trial import Case, Fault, Trial, fault_of
from .vocabulary import Vocabulary

DEFAULT_SECONDS = 60
_BATCH = 50
_SIBLINGS = 5
"""So many mutants are made of one graph, which then has to be parsed only once."""
_SHARE_OF_MUTANTS = 0.65
_EFFORT, _EFFORT_IF_NEW = 0.01, 0.04
"""The share of `ascend-diff`'s work that a graph gets, and one on which a pass does a new thing."""
_MOST_NEW_OPS = 40


def _batches_known_to(batch: int) -> int:
    """How many batches have to be finished first. Ever more of them can run at the same time."""
    return max(batch * 3 // 4 - 2, 0)


@dataclass
class _Batch:
    tally: Tally = field(default_factory=Tally)
    corpus: Corpus = field(default_factory=Corpus)
    found: tuple[Case, Fault] | None = None


@dataclass
class _Campaign:
    passes: Sequence[ModulePass]
    generator: Generator
    vocabulary: Vocabulary
    seed: int
    seeds: Sequence[str]
    count: float
    deadline: float

    def batches(self) -> abc.Generator[_Batch]:
        """The result of each batch, in their order."""
        running, finished, corpus = deque[Task[_Batch]](), deque[_Batch](), Corpus()
        started, merged, most_running = 0, 0, core_count() * 3 // 2
        try:
            while True:
                needed = _batches_known_to(started)
                has_work = started * _BATCH < self.count and time.monotonic() < self.deadline
                if has_work and len(running) < most_running and started - len(running) >= needed:
                    for _ in range(needed - merged):
                        corpus.merge(finished.popleft().corpus)
                    running.append(Task(partial(self._run, started, corpus)))
                    started, merged = started + 1, needed
                elif running:
                    finished.append(_batch_from(running.popleft().result()))
                    yield finished[-1]
                else:
                    return
        finally:
            for task in running:
                task.cancel()

    def _run(self, index: int, earlier: Corpus, watchdog: Watchdog) -> _Batch:
        batch, known, rng = _Batch(), Corpus(), Random(f"{self.seed} {index}")
        known.merge(earlier)
        numbers = range(index * _BATCH, int(min((index + 1) * _BATCH, self.count)))
        for number, module in zip(numbers, self._graphs(numbers.start, known, rng), strict=False):
            if time.monotonic() > self.deadline:
                break
            case = Case(str(module), rng.randrange(1000), number)
            trial = Trial(module, case, self.passes, watchdog)
            trial.apply(self.vocabulary.files)
            is_new = not known.has_all(trial.signals)
            trial.check(_EFFORT_IF_NEW if is_new else _EFFORT)
            _count(trial, batch.tally)
            if trial.fault:
                batch.found = case, trial.fault
                break
            if not (trial.is_flawed or trial.unchecked):
                entry = Entry(case.text, trial.focus or self._mentioned_ops(module))
                known.add(trial.signals, entry)
                batch.corpus.add(trial.signals, entry)
        return batch

    def _mentioned_ops(self, module: ModuleOp) -> list[int]:
        kinds = self.generator.catalogue.mentioned_kinds
        return [position for position, op in enumerate(inner_ops(module)) if type(op) in kinds]

    def _graphs(self, first: int, known: Corpus, rng: Random) -> Iterator[ModuleOp]:
        """The seeds as they are, from number `first` on, and then mutants and new graphs."""
        generator = self.generator
        yield from map(generator.read, self.seeds[first:])
        largest = max((each.count("\n") for each in self.seeds), default=0) + _MOST_NEW_OPS
        while True:
            entry = known.pick(rng) if rng.random() < _SHARE_OF_MUTANTS else None
            if self.seeds and (entry is None or entry.size > largest):
                entry = Entry(rng.choice(self.seeds))
            if entry is None or entry.size > largest:
                yield from (self._new_graph(rng) for _ in range(_SIBLINGS))
                continue
            parent, focus = generator.read(entry.text), entry.focus
            if focus and rng.random() < 0.6:
                parent, focus = trimmed(generator, parent, focus, rng)
            for _ in range(_SIBLINGS):
                module = mutant(generator, parent, focus, rng) or parent
                while rng.random() < 0.35:
                    module = mutant(generator, module, self._mentioned_ops(module), rng) or module
                yield module

    def _new_graph(self, rng: Random) -> ModuleOp:
        module = self.generator.module(rng)
        if rng.random() < 0.25:
            return mutant(self.generator, module, self._mentioned_ops(module), rng) or module
        return module


def _count(trial: Trial, tally: Tally) -> None:
    tally.graphs += 1
    tally.changed += bool(trial.steps) and not trial.unchecked
    tally.by_pass.update(() if trial.unchecked else trial.steps.keys())
    tally.refused.update(filter(None, [trial.refusal]))
    tally.unchecked.update(filter(None, [trial.unchecked]))
    tally.flawed.update(filter(None, [trial.flaw if trial.is_flawed else None]))


def _batch_from(outcome: _Batch | Death) -> _Batch:
    if not isinstance(outcome, Death):
        return outcome
    if outcome.note is None:
        raise AscendError(f"a worker of the fuzzer ended with {outcome.cause}")
    batch, case = _Batch(), outcome.note.case
    batch.tally.graphs = case.number % _BATCH + 1
    if fault := fault_of(outcome):
        batch.found = case, fault
    else:
        batch.tally.unchecked[f"the judge ended with {outcome.cause}"] = 1
    return batch


@default_float_mode()
def fuzz(
    passes: str | ModulePass | Sequence[ModulePass],
    dialect: str,
    *,
    count: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    seeds: Sequence[str | os.PathLike[str]] = (),
    arch: str | None = None,
    progress: Callable[[Tally], object] = lambda _: None,
) -> Report:
    """Try `passes` on random graphs of `dialect`, until the first fault.

    It stops after `count` graphs or after `seconds`, whichever is first, and after a minute if
    neither is given. With `seeds`, the graphs are those in these files and their mutants.
    `progress` is shown the counts of each batch. A failed `assert fuzz(...)` prints the fault.
    """
    if isinstance(passes, str):
        passes = parse_passes(passes)
    if not (steps := flattened([passes] if isinstance(passes, ModulePass) else passes)):
        raise AscendError("the pipeline has no passes")
    if count is None and seconds is None:
        seconds = DEFAULT_SECONDS
    vocabulary = Vocabulary.of(steps)
    generator = Generator(dialect, vocabulary, arch)
    texts = [text for path in seeds for text in read_seeds(generator, path, dialect, arch)]
    deadline = math.inf if seconds is None else time.monotonic() + seconds
    limit = math.inf if count is None else count
    batches = _Campaign(steps, generator, vocabulary, seed, texts, limit, deadline).batches()
    report = Report([each.name for each in steps], seed)
    with closing(batches):
        for batch in batches:
            report.tally.add(batch.tally)
            progress(batch.tally)
            if batch.found:
                case, fault = batch.found
                report.reproducer = Reproducer(case, steps[: fault.position + 1], fault)
                break
    if report.reproducer and (reduced := Reducer(generator).reduce(report.reproducer)):
        report.reproducer, report.is_reduced = reduced, True
    return report
