"""What a step may do, and the runs that show whether it did only that."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from xdsl.ir import Operation

from ...transforms.base import Contract
from .excess import Guided, Listed, fingerprint
from .graphs import Pair, Plain, Trial, agree
from .orders import Grid, OrderFree

_GRID_ATTEMPTS = 8
Maker = Callable[[], Plain]


@dataclass(frozen=True)
class Licence:
    contracts: frozenset[Contract] = frozenset()
    is_auto_cast: bool = False
    """Then the roundings that go follow from a list of opcodes."""
    chains: bool = False
    """Whether elementwise sums and products may be reordered, besides reductions."""

    @staticmethod
    def of(*contracts: Contract, is_auto_cast: bool = False, chains: bool = False) -> Licence:
        return Licence(frozenset(contracts) - {Contract.EXACT}, is_auto_cast, chains)

    def __str__(self) -> str:
        return ", ".join(sorted(self.contracts)) or Contract.EXACT.value


@dataclass(frozen=True)
class Reading:
    """Both graphs' outputs under one interpretation, and the backends that give them again."""

    expected: list[np.ndarray]
    actual: list[np.ndarray]
    before: Maker = Plain
    after: Maker = Plain
    is_order_free: bool = False

    @property
    def agrees(self) -> bool:
        return agree(self.expected, self.actual)


def as_written(pair: Pair, trial: Trial) -> Reading:
    return Reading(pair.before.run(trial), pair.after.run(trial))


def under_contract(pair: Pair, trial: Trial, licence: Licence) -> Reading | None:
    """A reading that agrees if the licence has one, else the first. None if sums overflow."""
    first = None
    for reading in _readings(pair, trial, licence):
        if reading is None or reading.agrees:
            return reading
        first = first or reading
    return first


def _readings(pair: Pair, trial: Trial, licence: Licence) -> Iterator[Reading | None]:
    if Contract.REASSOCIATES not in licence.contracts:
        actual = pair.after.run(trial)
        for oracle in _oracles(pair, trial, licence, Plain):
            yield Reading(pair.before.run(trial, oracle()), actual, oracle)
        return
    for chains in (False, True)[: 1 + licence.chains]:
        # The graph from before the step sets the grid, so that a later one cannot coarsen it.
        grid, expected = Grid(), list[np.ndarray]()
        for _ in range(_GRID_ATTEMPTS):
            expected = pair.before.run(trial, _order_free(Plain, grid, chains))
            if grid.needed <= grid.step or math.isinf(grid.needed):
                break
            grid.coarsen()
        if not 0 <= grid.needed <= grid.step:
            yield None
            return
        after = partial(_order_free, Plain, Grid(grid.step), chains)
        actual = pair.after.run(trial, after())
        yield Reading(expected, actual, after, after, grid.needed > 0)
        if Contract.EXCESS_PRECISION in licence.contracts:
            for oracle in _oracles(pair, trial, licence, after):
                before = partial(_order_free, oracle, Grid(grid.step), chains)
                yield Reading(pair.before.run(trial, before()), actual, before, after, True)


def _oracles(pair: Pair, trial: Trial, licence: Licence, after: Maker) -> Iterator[Maker]:
    if Contract.EXCESS_PRECISION not in licence.contracts:
        yield Plain
        return
    if licence.is_auto_cast or Contract.REASSOCIATES in licence.contracts:
        yield partial(Listed, pair.after.graph)
    if not licence.is_auto_cast:
        known: set[int] = set()

        def note(_: Operation, results: tuple[np.ndarray, ...]) -> None:
            known.update(map(fingerprint, results))

        pair.after.run(trial, after(), note)
        yield from (partial(Guided, known, eager) for eager in (False, True))


class _ListedOrderFree(OrderFree, Listed):
    pass


class _GuidedOrderFree(OrderFree, Guided):
    pass


def _order_free(oracle: Maker, grid: Grid, chains: bool) -> OrderFree:
    kinds = {Listed: _ListedOrderFree, Guided: _GuidedOrderFree}
    backend = kinds[oracle.func](*oracle.args) if isinstance(oracle, partial) else OrderFree()  # pyright: ignore[reportArgumentType]
    backend.grid, backend.chains = grid, chains
    return backend
