"""What a run of the fuzzer found."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...formats.dot import printable
from .reduction import Reproducer


@dataclass
class Tally:
    """Counts of graphs. Those that are left out are counted by their reason."""

    graphs: int = 0
    changed: int = 0
    """Those that a pass changed, and that were judged."""
    by_pass: Counter[int] = field(default_factory=Counter[int])
    """Those, for the pass at each position."""
    refused: Counter[str] = field(default_factory=Counter[str])
    unchecked: Counter[str] = field(default_factory=Counter[str])
    flawed: Counter[str] = field(default_factory=Counter[str])
    """Those that do not run even before the passes, or that have an undefined output."""

    def add(self, other: Tally) -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


@dataclass(repr=False)
class Report:
    """It is true if the passes changed some graphs, and none of them wrongly."""

    passes: Sequence[str]
    seed: int
    tally: Tally = field(default_factory=Tally)
    reproducer: Reproducer | None = None
    """The first fault."""
    is_reduced: bool = False
    """False if the fault did not come again when its graph was tried alone."""

    @property
    def passed(self) -> bool:
        return self.reproducer is None and self.tally.changed > 0

    def __bool__(self) -> bool:
        return self.passed

    @property
    def test(self) -> str | None:
        """The text of a lit test for the fault, if there is one."""
        return self.reproducer and self.reproducer.lit_test()

    def __repr__(self) -> str:
        return "\n".join([*filter(None, [self.test]), *self._counts(), self._summary()])

    def _counts(self) -> list[str]:
        tally, lines = self.tally, list[str]()
        if len(self.passes) > 1:
            lines += [f"{tally.by_pass[n]:7} changed by {x}" for n, x in enumerate(self.passes)]
        left_out = {"refused": tally.refused, "unchecked": tally.unchecked}
        if tally.flawed.total() > tally.graphs / 5:  # Then a plug-in's op or a seed is the cause.
            left_out["at fault before any pass"] = tally.flawed
        for what, reasons in left_out.items():
            for reason, _ in reasons.most_common(1):
                lines.append(f"{reasons.total():7} {what}, such as: {printable(reason)}")
        return lines

    def _summary(self) -> str:
        subject = self.passes[0] if len(self.passes) == 1 else "the pipeline"
        tally = self.tally
        counts = f"{subject} changed {tally.changed} of {tally.graphs} graphs"
        if found := self.reproducer:
            where = f"in graph {found.case.number + 1} of seed {self.seed}"
            doubt = "" if self.is_reduced else "; it did not come again on that graph alone"
            return f"{found.fault.kind}: found {where}{doubt}; {counts}"
        if tally.changed:
            return f"no fault found: {counts}"
        if tally.unchecked:
            return f"nothing was tested: no change to any of {tally.graphs} graphs could be judged"
        return f"nothing was tested: {subject} changed none of {tally.graphs} graphs"
