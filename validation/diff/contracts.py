"""Running both graphs on one input, as they are written and as the step's contract reads them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from xdsl.ir import Operation

from ...interpreters.backend import Tensor
from ...interpreters.definedness import MeetsUndefined, value_of
from ...numerics.errors import AscendError
from .excess import Guided
from .fingerprints.backend import TooMuchWork
from .fingerprints.elements import Laws, ShowsPayloads
from .graphs import Pair, Side, Trial
from .licence import IsKnown, Licence, MakeOracle, no_oracle
from .proof import unknown_inputs
from .rereading import Plain, mismatch, real, value_bits
from .settled import LaterSums, Reordering, Settled, SumsAsNumbers, SumsAsTerms

_MOST_WORK_FOR_SUMS = 50_000_000
"""Beyond this, the fingerprints and values of all sums would take too much memory."""
Maker = Callable[[], Plain]


@dataclass(frozen=True)
class Reading:
    """Both graphs' outputs, each pair in one shape, and the backend that gives the first again."""

    expected: list[np.ndarray]
    actual: list[np.ndarray]
    differences: list[np.ndarray]
    """Where they differ. An element that is open does not count."""
    before: Maker = Plain
    is_order_free: bool = False

    @property
    def agrees(self) -> bool:
        return not any(each.any() for each in self.differences)


def as_written(pair: Pair, trial: Trial) -> Reading:
    return _compared(pair, trial, pair.before.run(trial), pair.after.run(trial))


def under_contract(pair: Pair, trial: Trial, licence: Licence) -> Reading:
    """Compare both graphs as the licence reads them. A reading that agrees is preferred."""
    actual, readings = pair.after.run(trial), list[Reading]()
    oracles = licence.oracles(pair.after.graph, partial(_known_values, pair.after, trial))
    for oracle in oracles if licence.contracts else [no_oracle]:
        maker = _settling(pair, trial, licence, oracle)
        try:
            expected = pair.before.run(trial, maker())
        except MeetsUndefined:  # A size is open, and so is every output.
            expected = actual
        readings.append(_compared(pair, trial, expected, actual, maker, licence.reorders))
        if readings[-1].agrees:
            return readings[-1]
    return readings[0]


def _compared(
    pair: Pair,
    trial: Trial,
    expected: Sequence[Tensor],
    actual: Sequence[Tensor],
    before: Maker = Plain,
    is_order_free: bool = False,
) -> Reading:
    reading, b = Reading([], [], [], before, is_order_free), Settled()
    b.junk = trial.junk
    for position, both in enumerate(zip(expected, actual, strict=True)):
        old, new = pair.aligned(b, position, *both)
        is_open = b.open_places(old)
        old, new = real(value_of(old)), real(new)
        is_open = is_open if is_open.shape == old.shape else is_open[..., None]
        reading.expected.append(old)
        reading.actual.append(new)
        reading.differences.append(np.asarray(mismatch(old, new) & ~is_open))
    return reading


def _settling(pair: Pair, trial: Trial, licence: Licence, oracle: MakeOracle) -> Maker:
    """Where both graphs have a sum of the same terms, the earlier takes the later's order."""
    own, later = None, None
    # That oracle tries each op in several ways, so its sums come in no fixed sequence.
    if licence.reorders and not isinstance(oracle(), Guided):
        own = _sums_as_terms(pair.before, trial, licence, oracle)
        if own and (terms := _sums_as_terms(pair.after, trial, licence, no_oracle)):
            pair.after.run(trial, numbers := SumsAsNumbers())
            later = LaterSums(terms, numbers)

    def make() -> Settled:
        reordering = Reordering(licence.chains, own and iter(own.sums), later)
        b = Settled(reordering if licence.reorders else None)
        b.oracle = oracle()
        return b

    return make


def _sums_as_terms(
    side: Side, trial: Trial, licence: Licence, oracle: MakeOracle
) -> SumsAsTerms | None:
    memo, setting = side.graph.memo, trial.setting
    key = setting.key, oracle is no_oracle
    if memo.get("sums", (None,))[0] != key:
        b = SumsAsTerms(Laws(reorders=True, chains=licence.chains), _MOST_WORK_FOR_SUMS)
        b.oracle = oracle()
        try:
            side.evaluate(b, unknown_inputs(side, setting), setting)
        except (ShowsPayloads, TooMuchWork, AscendError):
            b = None
        memo["sums"] = key, None if b is None or b.has_guessed_sizes else b
    return memo["sums"][1]


def digest(x: Tensor) -> int:
    """A hash of a tensor's values in their order, whatever its dtype and shape."""
    return hash(value_bits(value_of(x)).tobytes())


def _known_values(side: Side, trial: Trial) -> IsKnown:
    known: set[int] = set()

    def note(_: Operation, results: tuple[np.ndarray, ...]) -> None:
        known.update(map(digest, results))

    side.run(trial, Plain(), note)
    return lambda x: digest(x) in known
