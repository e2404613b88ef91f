"""Faulty kernels, in groups that probably have one cause each, and the report on them."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from .kernels import Kernel
from .reference import ingredients
from .symptoms import HANG, REFUSED, Symptom

_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Finding:
    kernel: Kernel
    symptom: Symptom
    culprit: str = ""
    """The pass that brings a fault in."""

    @cached_property
    def ingredients(self) -> frozenset[str]:
        return ingredients(self.kernel)

    def is_like(self, other: Finding) -> bool:
        """Whether both have the same symptom, from the same pass."""
        return (self.symptom, self.culprit) == (other.symptom, other.culprit)

    def __str__(self) -> str:
        kind = self.symptom.kind
        return f"{kind} at {self.culprit}: {self.symptom.message.removeprefix(f'{kind}: ')}"


@dataclass
class Group:
    example: Finding
    """The first member, which is reduced if there is time."""
    seeds: list[int]
    is_reduced: bool = False
    diff_verdict: str = ""

    def explains(self, finding: Finding) -> bool:
        """Whether the finding is like the example, and has all of its ingredients."""
        if not finding.is_like(self.example):
            return False
        # Each step in reducing a hang takes seconds, so one group for each pass must do.
        is_enough = not self.is_reduced or finding.symptom.kind == HANG
        return is_enough or self.example.ingredients <= finding.ingredients


@dataclass
class Tally:
    """What a hunt has seen."""

    kernels: int = 0
    unexplained: dict[int, Finding] = field(default_factory=dict[int, Finding])
    """By seed, the faulty kernels that are in no group yet."""
    groups: list[Group] = field(default_factory=list[Group])
    skipped: dict[int, Symptom] = field(default_factory=dict[int, Symptom])
    """By seed, the kernels that pypto has refused or that we could not check."""

    def add(self, seed: int, finding: Finding | None) -> None:
        """Count one more kernel."""
        self.kernels += 1
        if finding and finding.symptom.is_fault:
            self.unexplained[seed] = finding
        elif finding:
            self.skipped[seed] = finding.symptom

    def next_to_reduce(self) -> list[Group]:
        """For each pass and symptom, a group of the shortest kernel that is still unexplained."""
        groups: list[Group] = []
        for seed, finding in sorted(self.unexplained.items(), key=lambda x: len(x[1].kernel.body)):
            if not any(each.explains(finding) for each in groups):
                groups.append(Group(finding, [seed]))
        return groups

    def group_without_reducing(self) -> None:
        """Put the findings that are left into groups, by their pass and symptom alone."""
        for each in self.next_to_reduce():
            self.add_group(each)

    def add_group(self, new: Group) -> None:
        """Let a group take the findings that it explains. It joins one that explains it."""
        del self.unexplained[new.seeds[0]]
        group = next((each for each in self.groups if each.explains(new.example)), new)
        if group is new:
            self.groups.append(new)
        else:
            group.seeds += new.seeds
        for seed in [seed for seed, each in self.unexplained.items() if group.explains(each)]:
            group.seeds.append(seed)
            del self.unexplained[seed]


def report(tally: Tally) -> str:
    """Each group with its kernel, the commonest reasons for skipping one, and a line of totals."""
    faulty = sum(len(each.seeds) for each in tally.groups)
    refused = sum(each.kind == REFUSED for each in tally.skipped.values())
    counts = {
        "sound": tally.kernels - faulty - len(tally.skipped),
        "faulty": faulty,
        "refused by pypto": refused,
        "unchecked": len(tally.skipped) - refused,
    }
    totals = ", ".join(f"{count} {what}" for what, count in counts.items())
    summary = f"{_counted(len(tally.groups), 'group')} in {_counted(tally.kernels, 'kernel')}"
    parts = [*map(_group_text, tally.groups), *_skipped_lines(tally), f"{summary}: {totals}"]
    return "\n".join(parts)


def _group_text(group: Group) -> str:
    example = group.example
    options = f"--seed {group.seeds[0]} --count 1 --arch {example.kernel.arch}"
    rows = [
        ("found in", f"{_counted(len(group.seeds), 'kernel')}, such as {options}"),
        ("ascend-diff", group.diff_verdict),
        ("not reduced", "" if group.is_reduced else "the hunt ended first"),
    ]
    lines = [f"{label:12} {text}" for label, text in rows if text]
    lines += ["", example.kernel.function()] if group.is_reduced else [""]
    return f"{example}\n{textwrap.indent(chr(10).join(lines), '    ')}"


def _skipped_lines(tally: Tally) -> Sequence[str]:
    firsts = {symptom: seed for seed, symptom in reversed(tally.skipped.items())}
    return [
        f"note: {count} {x.kind}, such as --seed {firsts[x]}: {tally.skipped[firsts[x]].message}"
        for x, count in Counter(tally.skipped.values()).most_common(_REASONS_SHOWN)
    ]


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
