"""What a step may do to the values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

from ...interpreters.backend import Tensor
from ...transforms.base import Contract
from .excess import Guided, Listed
from .graphs import Graph
from .rereading import Oracle

MakeOracle = Callable[[], Oracle | None]
IsKnown = Callable[[Tensor], bool]
"""Whether the graph after the step has a tensor's values too."""


def no_oracle() -> None:
    """The graph is read as it is written."""


@dataclass(frozen=True)
class Licence:
    contracts: frozenset[Contract] = frozenset()
    is_auto_cast: bool = False
    """Then the roundings that go follow from a list of opcodes."""
    chains: bool = False
    """Whether elementwise sums and products may be reordered, besides reductions."""
    keeps_unwritten: bool = True
    """Whether the parts of an output that the earlier graph does not write must stay unwritten."""

    @staticmethod
    def of(*contracts: Contract, is_auto_cast: bool = False, chains: bool = False) -> Licence:
        return Licence(frozenset(contracts) - {Contract.EXACT}, is_auto_cast, chains)

    def __str__(self) -> str:
        return ", ".join(sorted(self.contracts)) or Contract.EXACT.value

    @property
    def reorders(self) -> bool:
        return Contract.REASSOCIATES in self.contracts

    def oracles(self, after: Graph, look_at_after: Callable[[], IsKnown]) -> Iterator[MakeOracle]:
        """The ways to read the earlier graph. The later one must agree with one of them."""
        if self.reorders:
            yield no_oracle
        if Contract.EXCESS_PRECISION not in self.contracts:
            return
        if self.is_auto_cast or self.reorders:
            yield partial(Listed, after)
        if not self.is_auto_cast:
            is_known = look_at_after()
            for rounds_for_casts, eager in product((False, True), repeat=2):
                yield partial(Guided, is_known, rounds_for_casts, eager)
