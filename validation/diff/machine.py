"""What a pass of PyPTO has done to addresses and synchronisation, which no value shows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ...formats import read_unverified
from ...formats.files import read_text
from ...transforms.machine.check import check
from ...transforms.machine.findings import Finding, Report


class MachineChange(NamedTuple):
    brought: list[Finding]
    """The faults in leaves and roots that had none before."""
    remaining: list[Finding]
    unchecked: dict[str, str]
    is_checked: bool = False
    """Whether there were any leaves to look at."""


def machine_changes(arch: str | None) -> Callable[[Sequence[Path], Path], MachineChange]:
    """A function that compares the dumps before and after a step. It keeps the last two reports."""

    @lru_cache(2)
    def report(path: Path) -> Report:
        return check(read_unverified(read_text(path), "json", str(path), arch, machine=True))

    def change(before: Sequence[Path], after: Path) -> MachineChange:
        earlier = [each for path in before for each in report(path).faults]
        faulty = {each.scope for head in earlier for each in (head, *head.others)}
        now = report(after)
        brought = [each for each in now.faults if each.scope not in faulty]
        remaining = [each for each in now.faults if each.scope in faulty]
        return MachineChange(brought, remaining, now.unchecked, bool(now.counts["leaves"]))

    return change
