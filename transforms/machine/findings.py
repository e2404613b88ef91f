"""What a check of the machine form finds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import accumulate
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ...dialects.ascend.locations import node_name, source_line
from ...dialects.machine.hardware import Memory, Pipe
from ...dialects.machine.ops import CallOp, Linking
from .spaces import Access


class Kind(StrEnum):
    """Causes come before their usual consequences."""

    DEADLOCK = "deadlock"
    OUTSIDE = "outside"
    MISPLACED = "misplaced"
    OVERLAP = "overlap"
    OVERWRITTEN = "overwritten"
    RACE = "race"
    FLAG_LEFT_SET = "flag-left-set"
    UNWRITTEN = "unwritten"


class Party(NamedTuple):
    """An op that a finding is about."""

    op: Operation
    pipe: Pipe | None = None
    call: CallOp | None = None

    @property
    def opcode(self) -> str:
        return self.op.subject if isinstance(self.op, Linking) else self.op.name.partition(".")[2]

    @property
    def place(self) -> str | None:
        source = source_line(self.op)
        return source and f"{source.filename.data}:{source.line.data}".removesuffix(":0")

    def to_json(self) -> dict[str, Any]:
        return {
            "op": self.opcode,
            "name": node_name(self.op),
            "call": self.call and node_name(self.call),
            "pipe": self.pipe and self.pipe.name,
            "at": self.place,
        }

    def __str__(self) -> str:
        name, call = node_name(self.op), self.call and node_name(self.call)
        details = [
            f" {name}" * bool(name),
            f" in call {call}" * bool(call),
            f" on {self.pipe.name}" if self.pipe else "",
            f" ({self.place})" * bool(self.place),
        ]
        return self.opcode + "".join(details)


class Bytes(NamedTuple):
    """`count` of the bytes from `start` up to `end`."""

    memory: Memory
    start: int
    end: int
    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    label: str = ""
    """The tensor from whose start they count, where the memory has no addresses."""

    def __str__(self) -> str:
        share = f"{self.count} of the " if self.count < self.end - self.start else ""
        return f"{share}bytes {self.start} to {self.end - 1} of {self.label or self.memory.title}"


@dataclass
class Finding:
    kind: Kind
    scope: str
    """The name of the leaf or the root."""
    message: str
    parties: Sequence[Party]
    cause: Hashable
    """Findings of one scope that have the same cause are grouped."""
    bytes: Bytes | None = None
    missing: str | None = None
    """What would mend it, such as "no flag from MTE2 to V"."""
    accesses: Sequence[Access] = field(default=(), repr=False)
    """All those to its memory, for a picture."""
    sizes: str = ""
    """Those of the first iteration in which it arises."""
    is_hole: bool = False
    """Whether the graph itself leaves the bytes undefined, so that a run tells if they matter."""
    others: list[Finding] = field(default_factory=list, repr=False)

    def to_json(self) -> dict[str, Any]:
        where = self.bytes
        return {
            "kind": self.kind.value,
            "function": self.scope,
            "message": self.message,
            "missing": self.missing,
            "ops": [each.to_json() for each in self.parties],
            "bytes": where and {**where._asdict(), "memory": where.memory.value},
            "iteration": self.sizes or None,
            "others": [each.to_json() for each in self.others],
        }

    def __str__(self) -> str:
        details = [self.message, *filter(None, [self.missing])]
        more = f" (and {len(self.others)} more like it)" if self.others else ""
        return f"{self.kind}: {': '.join(details)}{f', at {self.sizes}' * bool(self.sizes)}{more}"


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    """One for each cause, with the rest of its group as its `others`."""
    notes: dict[str, None] = field(default_factory=dict)
    """What may be a fault on a device, or has not been looked at, in the order of finding."""
    unchecked: dict[str, str] = field(default_factory=dict)
    """By the name of a leaf or a root, why it could not be checked."""
    peaks: dict[Memory, int] = field(default_factory=dict)
    """The most bytes that are live at once. In global memory, the end of the highest slot."""
    counts: Counter[str] = field(default_factory=Counter)
    spaces: dict[tuple[str, Memory], Sequence[Access]] = field(default_factory=dict)
    """The accesses of each scope to each memory that has addresses, for pictures."""

    @property
    def faults(self) -> list[Finding]:
        """The findings but for holes, of which only a run can tell whether they matter."""
        return [each for each in self.findings if not each.is_hole]

    def note(self, text: str) -> None:
        self.notes[text] = None

    def note_use(self, scope: str, accesses: Sequence[Access]) -> None:
        """Take in the accesses of `scope` to one memory."""
        if (first := accesses[0].window.tensor).address is None:
            return
        lives: dict[Hashable, tuple[int, int, int]] = {}
        top = 0
        for each in accesses:
            time, tensor = each.position, each.window.tensor
            size = tensor.size or each.window.raw_bytes
            lives[tensor.buffer] = lives.get(tensor.buffer, (time,))[0], time + 1, size
            top = max(top, (tensor.address or 0) + size)
        changes = sorted(x for start, end, n in lives.values() for x in ((start, n), (end, -n)))
        live = max(accumulate(change for _, change in changes))
        peak = top if first.memory in (Memory.STACK, Memory.WORKSPACE) else min(live, top)
        self.peaks[first.memory] = max(self.peaks.get(first.memory, 0), peak)
        self.spaces.setdefault((scope, first.memory), accesses)


def grouped(findings: Sequence[Finding]) -> list[Finding]:
    """One finding for each cause. A pair of ops that meets again at other sizes counts once."""
    groups: dict[Hashable, dict[Hashable, Finding]] = {}
    for each in sorted(findings, key=lambda x: (x.is_hole, list(Kind).index(x.kind))):
        members = groups.setdefault((each.scope, each.cause), {})
        members.setdefault((each.kind, *each.parties), each)
    heads: dict[Hashable, Finding] = {}
    for first, *others in (members.values() for members in groups.values()):
        # The tiles of one line of the kernel may lie in many leaves.
        lines = tuple((each.opcode, each.place) for each in first.parties)
        key = (
            (first.kind, first.missing, first.is_hole, lines)
            if all(x for _, x in lines)
            else id(first)
        )
        head = heads.setdefault(key, first)
        head.others += others if head is first else [first, *others]
    return list(heads.values())
