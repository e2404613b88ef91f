"""The graphs that are worth mutating: for each signal, the smallest graph that gave it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from random import Random

from .coverage import PATH, REWRITE


@dataclass(frozen=True)
class Entry:
    text: str
    focus: Sequence[int] = ()
    """The positions of the ops that the pass rewrote, or else of those that it mentions."""

    @property
    def size(self) -> int:
        return self.text.count("\n")


@dataclass
class Corpus:
    counts: Counter[str] = field(default_factory=Counter[str])
    """How many graphs gave each signal."""
    entries: dict[str, Entry] = field(default_factory=dict[str, Entry])

    def add(self, signals: Collection[str], entry: Entry) -> None:
        ordered = sorted(signals)
        self.merge(Corpus(Counter(ordered), dict.fromkeys(ordered, entry)))

    def merge(self, other: Corpus) -> None:
        self.counts.update(other.counts)
        for signal, entry in other.entries.items():
            if (known := self.entries.get(signal)) is None or entry.size < known.size:
                self.entries[signal] = entry

    def has_all(self, signals: Collection[str]) -> bool:
        return all(each in self.counts for each in signals)

    def pick(self, rng: Random) -> Entry | None:
        """The graph of some signal, or `None` if there is none. Rare signals are likelier."""
        for prefix in rng.choice([(REWRITE, PATH), (REWRITE, PATH), (PATH, REWRITE)]):
            if signals := [each for each in self.counts if each.startswith(prefix)]:
                (chosen,) = rng.choices(signals, [1 / self.counts[each] for each in signals])
                return self.entries[chosen]
        return None
