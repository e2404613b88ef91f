"""The verdict on one step, and what it rests on."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from ...transforms.machine import findings as machine
from .graphs import Pair, Setting, Trial


class Verdict(StrEnum):
    """What a step did to the values. The members go from the best to the worst."""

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
