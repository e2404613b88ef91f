"""Proving, at one setting of the sizes, that a step keeps its contract for all values."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from xdsl.ir import Operation

from ...numerics.errors import AscendError
from .fingerprints.backend import Fingerprints
from .fingerprints.elements import Laws, ShowsPayloads
from .fingerprints.terms import Terms, Unread, written_parts
from .fingerprints.words import HASH, KIND, KIND_BITS, UNDEFINED
from .graphs import Note, Origin, Pair, Setting, Side
from .licence import IsKnown, Licence, MakeOracle, no_oracle

_KEPT_ELEMENTS = 1 << 24
"""So many elements of a graph's outputs are kept for the next step, which starts from it."""
_SMALL_TENSOR, _SAMPLED = 1 << 12, np.uint64(63 << KIND_BITS)
"""Of a larger tensor, the hashes that have none of these bits stand for all."""


class Proved(IntEnum):
    NOTHING = 0
    UNDER_CONTRACT = 1
    EXACT = 2


class WrongGuess(Exception):
    """A run has failed after it guessed a size from unknown data, so only numbers can tell."""

    def __init__(self, work: int) -> None:
        self.work = work


@dataclass(frozen=True)
class Run:
    """A graph's outputs as fingerprints, and what it took to get them."""

    outputs: list[Terms]
    work: int
    multiplications: int
    has_guessed_sizes: bool
    has_integer_products: bool


def unknown_inputs(side: Side, setting: Setting) -> dict[str, Terms]:
    return {
        name: Terms.constants(setting.sizing[name])
        if name in setting.sizing
        else Terms.unknown(("input", name), setting.shapes[name], parameter.dtype)
        for name, parameter in side.inputs.items()
    }


class Prover:
    """Runs the two graphs of a step on fingerprints. A run may raise `AscendError`."""

    def __init__(self, pair: Pair, licence: Licence) -> None:
        self.pair, self.licence = pair, licence
        self.limit = math.inf
        """A run that needs more work than this raises `TooMuchWork`."""
        self._work = 0

    def take_work(self) -> int:
        """The work of the runs since the last call, also of those that an earlier step made."""
        work, self._work = self._work, 0
        return work

    def laws(self, *, under_contract: bool) -> Laws:
        is_literal = any("literal" in x.graph.memo for x in (self.pair.before, self.pair.after))
        reorders = under_contract and self.licence.reorders
        return Laws(reorders, reorders and self.licence.chains, is_literal=is_literal)

    def run(
        self,
        side: Side,
        setting: Setting,
        laws: Laws,
        oracle: MakeOracle = no_oracle,
        note: Note | None = None,
        inputs: Mapping[str, Terms] | None = None,
    ) -> Run:
        memo, key = side.graph.memo, (setting.key, laws, side.input_names, side.output_order)
        is_plain = oracle is no_oracle and note is None and inputs is None
        if is_plain and key in memo:
            self._work += memo[key].work
            return memo[key]
        b = Fingerprints(laws, self.limit)
        b.oracle = oracle()
        try:
            outputs = side.evaluate(b, inputs or unknown_inputs(side, setting), setting, note)
        except ShowsPayloads:
            memo["literal"] = True
            raise
        except AscendError:
            if b.has_guessed_sizes:
                raise WrongGuess(b.work) from None
            raise
        run = Run(outputs, b.work, b.multiplications, b.has_guessed_sizes, b.has_integer_products)
        self._work += b.work
        kept = memo.get("kept", 0) + sum(each.size for each in outputs if each.is_read)
        if is_plain and kept <= _KEPT_ELEMENTS:
            memo[key], memo["kept"] = run, kept
        return run

    def exact_run(self, side: Side, setting: Setting) -> Run:
        try:
            return self.run(side, setting, self.laws(under_contract=False))
        except ShowsPayloads:
            return self.run(side, setting, self.laws(under_contract=False))

    def prove(self, setting: Setting, before: Run, after: Run) -> Proved:
        """How much can be proved at `setting`, given the exact runs `before` and `after`."""
        if (
            before.has_guessed_sizes or after.has_guessed_sizes
        ) and setting.origin is Origin.CHOSEN:
            return Proved.NOTHING
        try:
            return self._prove(setting, before, after)
        except ShowsPayloads:
            return self._prove(setting, *self._both(setting, self.laws(under_contract=False)))

    def _prove(self, setting: Setting, before: Run, after: Run) -> Proved:
        if self.agree(before.outputs, after.outputs):
            return Proved.EXACT
        if before.has_integer_products and not self.licence.reorders:
            laws = replace(self.laws(under_contract=False), splits_products=True)
            if self.agree(*(each.outputs for each in self._both(setting, laws))):
                return Proved.EXACT
        if any(self.agree(*each) for each in self.readings(setting)):
            return Proved.UNDER_CONTRACT
        return Proved.NOTHING

    def _both(self, setting: Setting, laws: Laws) -> list[Run]:
        return [self.run(side, setting, laws) for side in (self.pair.before, self.pair.after)]

    def readings(self, setting: Setting) -> Iterator[tuple[list[Terms], list[Terms]]]:
        """The outputs of both graphs, under each reading that the contract allows."""
        pair, laws = self.pair, self.laws(under_contract=True)
        actual = None
        for oracle in self.licence.oracles(pair.after.graph, lambda: self._known(setting, laws)):
            actual = actual or self.run(pair.after, setting, laws).outputs
            yield self.run(pair.before, setting, laws, oracle).outputs, actual

    def _known(self, setting: Setting, laws: Laws) -> IsKnown:
        samples = [_sample(each) for each in unknown_inputs(self.pair.after, setting).values()]

        def note(_: Operation, results: tuple[Terms, ...]) -> None:
            samples.extend(map(_sample, results))

        self.run(self.pair.after, setting, laws, note=note)
        known = np.unique(np.concatenate([[HASH], *samples]))

        def is_known(x: Terms) -> bool:
            own = _sample(x)
            return bool((known[np.searchsorted(known, own)] == own).all())

        return is_known

    def agree(self, expected: Sequence[Terms], actual: Sequence[Terms]) -> bool:
        return not any(self.differences(expected, actual))

    def differences(self, expected: Sequence[Terms], actual: Sequence[Terms]) -> Iterator[bool]:
        """For each output, whether its terms differ. What was undefined may become anything."""
        b = Fingerprints(Laws())
        for position, both in enumerate(zip(expected, actual, strict=True)):
            with np.errstate(all="ignore"):
                old, new = self.pair.aligned(b, position, *both)
                is_untouched = (
                    all(isinstance(x.content, Unread) for x in (old, new))
                    and old.content == new.content
                )
                was, now = (HASH, HASH) if is_untouched else written_parts(old, new)
            is_same = np.array_equal(was, now)
            yield not (is_same or np.all(((was ^ now) & HASH == 0) | (was & KIND == UNDEFINED)))


def _sample(x: Terms) -> np.ndarray:
    hashes = np.ravel(x.words & HASH)
    return hashes if x.size <= _SMALL_TENSOR else hashes[hashes & _SAMPLED == 0]
