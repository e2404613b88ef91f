"""The inputs that are tried where fingerprints differ, guided by the graphs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from ...numerics.errors import AscendError
from ..runs.needs import Need
from .fingerprints.backend import TooMuchWork
from .fingerprints.elements import ShowsPayloads, overlaid
from .fingerprints.terms import Terms
from .graphs import Setting, Trial
from .hostile import FAMILIES, NORMAL, SMALL_WHOLE, SPARSE, hostile_input
from .needles import Needles
from .proof import Prover, WrongGuess, unknown_inputs
from .rereading import Plain
from .settings import Given, needs_of

_BUDGET = 150_000_000
"""The work that the trials of one step may take together, which is a few seconds."""
_FEWEST_TRIALS, _MOST_ROUNDS = 2, 400
_GUIDED_BELOW = _BUDGET // 40
"""Guidance runs the graphs dozens of times, so dearer ones go without."""
_JUNK = (0.0, 3.0, math.nan, 0.0, -1000.0, 1000.0)
_ALIKE, _MIXED, _GIVEN = "equal inputs", "mixed values", "the given inputs"


class Doubt(NamedTuple):
    """A setting at which there is no proof, and the work of running both graphs at it."""

    setting: Setting
    work: float


class Search:
    def __init__(self, prover: Prover, doubts: Sequence[Doubt], given: Given) -> None:
        self._prover, self._pair, self._doubts = prover, prover.pair, doubts
        self._fixed, self._seed = given.fixed(prover.pair), given.seed
        self._budget = _BUDGET * given.effort
        self._needs: dict[object, dict[str, Need]] = {}
        self._constants: list[int | float] = []

    def trials(self) -> Iterator[Trial]:
        """The most telling first, for as long as the budget lasts."""
        spent = 0.0
        for count, (trial, work) in enumerate(self._all()):
            if (spent := spent + work) > self._budget and count >= _FEWEST_TRIALS:
                return
            yield trial

    def _all(self) -> Iterator[tuple[Trial, float]]:
        first, numbers = self._doubts[0], itertools.count()
        if self._fixed_at(first.setting).keys() >= set(self._pair.before.input_names):
            for doubt in self._doubts:
                yield self._drawn(doubt.setting, _GIVEN, 0), doubt.work
            return
        yield self._drawn(first.setting, NORMAL, next(numbers)), first.work
        is_guided = first.work < _GUIDED_BELOW
        needles = Needles(self._pair, first.setting)
        self._constants = needles.constants() if is_guided else []
        # Where sums may be reordered, it takes such values to pin one down.
        plainest = [SMALL_WHOLE, SPARSE] * self._prover.licence.reorders
        for family in (*plainest, *FAMILIES[1:]):
            yield self._drawn(first.setting, family, next(numbers)), first.work
        for doubt in self._doubts[1:]:
            for family in (NORMAL, *plainest):
                yield self._drawn(doubt.setting, family, next(numbers)), doubt.work
        if is_guided:
            for fills in needles.guesses(RandomState(self._seed), self._constants):
                yield from ((each, first.work) for each in self._filled(first.setting, fills))
            for doubt in (x for x in self._doubts[:3] if x.work < _GUIDED_BELOW):
                yield from ((each, doubt.work) for each in self._located(doubt.setting))
        families = itertools.cycle((*FAMILIES, _ALIKE, _MIXED, _MIXED, _MIXED))
        for number, family in zip(itertools.islice(numbers, _MOST_ROUNDS), families, strict=False):
            # Half of the trials go to the first setting, where most differences show.
            doubt = self._doubts[number // 2 % len(self._doubts) if number % 2 else 0]
            yield self._drawn(doubt.setting, family, number), doubt.work

    def _fixed_at(self, setting: Setting) -> dict[str, np.ndarray]:
        """The user's arrays, but for a body that they do not reach, and that needs other shapes."""
        return {name: x for name, x in self._fixed.items() if x.shape in ((), setting.shapes[name])}

    def _needs_at(self, setting: Setting) -> dict[str, Need]:
        if setting.key not in self._needs:
            found = needs_of(self._pair, setting)
            shapes = setting.shapes
            self._needs[setting.key] = {n: replace(x, shape=shapes[n]) for n, x in found.items()}
        return self._needs[setting.key]

    def _drawn(self, setting: Setting, family: str, number: int) -> Trial:
        inputs: dict[str, np.ndarray] = {}
        shared = RandomState([self._seed, number]).choice(FAMILIES)
        for position, (name, need) in enumerate(self._needs_at(setting).items()):
            if name not in self._fixed_at(setting) and name not in setting.sizing:
                rng = RandomState([self._seed, number, 0 if family == _ALIKE else position])
                own = {_ALIKE: shared, _MIXED: rng.choice(FAMILIES)}.get(family, family)
                inputs[name] = hostile_input(need, own, rng, self._constants)
        return self._trial(family, inputs, setting, _JUNK[number % len(_JUNK)])

    def _trial(
        self, label: str, inputs: dict[str, np.ndarray], setting: Setting, junk: float = 0.0
    ) -> Trial:
        """An array of rank 0 fills its input."""
        arrays = inputs | self._fixed_at(setting) | setting.sizing
        whole = {
            name: x if (x := arrays[name]).ndim else Plain().copy(np.broadcast_to(x, shape))
            for name, shape in setting.shapes.items()
        }
        return Trial(label, whole, setting, junk)

    def _filled(self, setting: Setting, fills: dict[str, np.ndarray]) -> Iterator[Trial]:
        needs = self._needs_at(setting)
        usual = self._drawn(setting, NORMAL, 0).inputs
        arrays = {name: usual[name] if needs[name].index_limit else x for name, x in fills.items()}
        yield self._trial("values that the graphs' formulas suggest", arrays, setting)

    def _located(self, setting: Setting) -> Iterator[Trial]:
        """Inputs that are zero but for the few elements on which the fingerprints still differ."""
        needs = self._needs_at(setting)
        names = [x for x in needs if not (x in self._fixed or needs[x].index_limit)]
        kept = {name: np.ones(setting.shapes[name], bool) for name in names}
        if not self._differs_on(setting, kept):
            return
        for name in names:
            while (places := np.flatnonzero(kept[name])).size:
                halves = np.array_split(places, 2) if places.size > 1 else [places[:0]]
                masks = (
                    np.isin(np.arange(kept[name].size), x).reshape(kept[name].shape) for x in halves
                )
                mask = next((x for x in masks if self._differs_on(setting, kept | {name: x})), None)
                if mask is None:
                    break
                kept[name] = mask
        for number, family in enumerate((NORMAL, SMALL_WHOLE, *FAMILIES)):
            inputs = dict(self._drawn(setting, family, number).inputs)
            for name, mask in kept.items():
                inputs[name] = np.where(mask, inputs[name], np.zeros((), inputs[name].dtype))
            yield self._trial("the elements whose terms differ", inputs, setting)

    def _differs_on(self, setting: Setting, kept: dict[str, np.ndarray]) -> bool:
        prover, inputs = self._prover, unknown_inputs(self._pair.before, setting)
        for name, mask in kept.items():
            zero = Terms.constants(np.zeros((), inputs[name].dtype.sealed))
            inputs[name] = overlaid(inputs[name], ~mask, zero)
        laws = replace(prover.laws(under_contract=True), drops_zeros=True)
        with suppress(AscendError, ShowsPayloads, TooMuchWork, WrongGuess):
            sides = (self._pair.before, self._pair.after)
            runs = [prover.run(side, setting, laws, inputs=inputs) for side in sides]
            return not prover.agree(*(each.outputs for each in runs))
        return False
