"""The check of one leaf: its flags, and then its own memories for each set of sizes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.sizes import Size, interval, symbols_in
from ...dialects.machine.hardware import Memory, Pipe
from ...dialects.machine.ops import (
    AliasOp,
    BarrierOp,
    FlagOp,
    LeafOp,
    Stage,
    TensorOp,
    WaitOp,
    WorkOp,
)
from .findings import Finding, Kind, Party, Report
from .iterations import State
from .memory_faults import alias_fault, bounds_fault, space_faults
from .pipe_order import PipeOrder
from .spaces import Access, Mode
from .windows import Declaration, Window, window

_WRITTEN_TWICE = (
    "a pipe writes bytes twice with no barrier; that they land in order is not verified"
)
_ISSUE_ORDER = "some ops are ordered only if a wait on S holds up all pipes, which is not verified"
_EARLY_SET = (
    "a flag may be set again before its last wait has run; what hardware does then is not verified"
)
_STALE = "a view reads a buffer that has been spilled, and relies on its bytes being left alone"
_LARGEST = 1 << 40


class Use(NamedTuple):
    """One operand of one work op."""

    op: WorkOp
    position: int
    mode: Mode
    tensor: Declaration


class LeafCheck:
    def __init__(self, leaf: LeafOp, report: Report) -> None:
        self.leaf, self.name, self._report = leaf, leaf.label, report
        self._ops, self._chip = list(leaf.body.ops), architecture_of(leaf)
        self._tensors = {op: Declaration.of(op) for op in self._ops if isinstance(op, TensorOp)}
        uses = list(self._uses())
        self._aliases: list[AliasOp] = []
        self._aliased = defaultdict[TensorOp, list[TensorOp]](list)
        self._link_aliases(uses)
        self._sources = cache(self._find_sources)
        self.operand_uses = [each for each in uses if each.tensor.op.operand is not None]
        """Those of the tensors that a call passes, which are checked with its root."""
        self._own_uses = [each for each in uses if each.tensor.op.operand is None]
        own = [each for each in self._tensors.values() if each.op.operand is None]
        self._offsets = symbols_in(x for each in (*own, *self._aliases) for x in each.at or ())
        self.parameters = sorted(self._offsets.union(*(each.symbols for each in own)))
        """The sizes on which its own memories depend."""
        self._checked: set[tuple[int, ...]] = set()
        self._stage, self.order = leaf.stage, PipeOrder(self._ops, leaf.core, self._chip)
        self.findings = list(self._flag_faults())
        self.is_ordered = self._stage is Stage.FINAL and not self.order.stuck()
        if self.order.has_early_set():
            report.note(_EARLY_SET)

    def _uses(self) -> Iterator[Use]:
        for position, op in enumerate(op for op in self._ops if isinstance(op, WorkOp)):
            for tensor in dict.fromkeys(op.reads):
                yield Use(op, position, Mode.READ, self._tensors[tensor])
            for tensor in map(self._tensors.__getitem__, dict.fromkeys(op.writes)):
                is_update = op.updates and tensor.memory is Memory.GM
                yield Use(op, position, Mode.UPDATE if is_update else Mode.WRITE, tensor)

    def _link_aliases(self, uses: Sequence[Use]) -> None:
        """A view may stay in the buffer that a spill has left. It then sees what is still there."""
        written = defaultdict[Hashable, list[TensorOp]](list)
        for tensor in (each.tensor for each in uses if each.mode is Mode.WRITE):
            written[tensor.memory, tensor.buffer].append(tensor.op)
        for op in (op for op in self._ops if isinstance(op, AliasOp)):
            source, target = (self._tensors[each] for each in (*op.reads, *op.writes))
            is_left = op.subject != "ASSEMBLE" and source.buffer != target.buffer
            if is_left and (earlier := written.get((target.memory, target.buffer))):
                self._aliased[target.op] += earlier
                self._report.note(_STALE)
            else:
                self._aliased[target.op].append(source.op)
                self._aliases.append(op)

    def _flag_faults(self) -> Iterator[Finding]:
        unmatched = list(self.order.unmatched())
        for op in unmatched:
            yield self._flag_fault(op, "has no set" if isinstance(op, WaitOp) else "has no wait")
        if (stuck := self.order.stuck()) and not any(isinstance(x, WaitOp) for x in unmatched):
            first = min(stuck, key=self._ops.index)
            yield self._flag_fault(first, "has a set that itself lies behind a wait")

    def _flag_fault(self, op: FlagOp, problem: str) -> Finding:
        """It names the work that the flag was to guard, which has a line in the kernel."""
        is_wait, position = isinstance(op, WaitOp), self._ops.index(op)
        pipe = op.target if is_wait else op.source
        near = self._ops[position:] if is_wait else self._ops[position::-1]
        guarded = [Party(x, pipe) for x in near if isinstance(x, WorkOp) and pipe in x.pipes()][:1]
        parties = [Party(op, pipe), *guarded]
        beside = f", {'before' if is_wait else 'after'} {guarded[0]}," if guarded else ""
        pipes = f"from {op.source.name} to {op.target.name}"
        message = f"the {parties[0]} for flag {op.event} {pipes}{beside} {problem}"
        if is_wait:
            return Finding(Kind.DEADLOCK, self.name, f"{message}, so it never ends", parties, pipes)
        return Finding(Kind.FLAG_LEFT_SET, self.name, message, parties, f"no flag {pipes}")

    def missing(self, earlier: Access, later: Access) -> str | None:
        """What lacks for one access of this leaf to finish before a later one starts."""
        first, second = earlier.position, later.position
        if not self.is_ordered:
            return None
        source, (target, finish) = self.order.pipes[first][1], self.order.pipes[second]
        if earlier.mode is later.mode is Mode.WRITE and source in (target, finish):
            if not self.order.precedes(first, second):
                self._report.note(_WRITTEN_TWICE)
            return None
        if self.order.rely_on(first, second):
            return None
        if self._lenient_order and self._lenient_order.rely_on(first, second):
            self.order.needed |= self._lenient_order.needed
            self._report.note(_ISSUE_ORDER)
            return None
        if source is target:
            return f"no barrier on {source.name}"
        return f"no flag from {source.name} to {target.name}"

    @cached_property
    def _lenient_order(self) -> PipeOrder | None:
        if not any(target is Pipe.S for _, target, _ in self.order.flags):
            return None
        order = PipeOrder(self._ops, self.leaf.core, self._chip, holds_issue=True)
        return None if order.stuck() else order

    def check(self, passed: dict[str, Size]) -> list[Finding]:
        """The faults in its own memories, unless it has been checked at these sizes before."""
        values = tuple(self._number(name, passed.get(name)) for name in self.parameters)
        if self._stage is Stage.UNSCHEDULED or values in self._checked:
            return []
        self._checked.add(values)
        state = State(dict(zip(self.parameters, values, strict=True)))
        placed = cache(lambda tensor: window(tensor, tensor, state))
        found: list[Finding | None] = [*self._alias_faults(placed, state)]
        misplaced = {each.cause for each in found if each}
        spaces = defaultdict[Hashable, list[Access]](list)
        for op, position, mode, tensor in self._own_uses:
            contents = [tensor.op] if mode is not Mode.READ else self._sources(tensor.op)
            is_outside = tensor.memory is Memory.GM
            access = Access(op, position, mode, placed(tensor), None if is_outside else contents)
            spaces[tensor.space].append(access)
            found.append(bounds_fault(self.name, access, self._chip))
        for space, accesses in spaces.items():
            self._report.note_use(self.name, accesses)
            for each in space_faults(self.name, accesses, self.missing, self._report):
                if (cause := (Kind.MISPLACED, space)) in misplaced:
                    each.cause = cause
                found.append(each)
        return [_with_picture(each, spaces) for each in found if each]

    def _alias_faults(self, placed: Callable[[Declaration], Window], state: State) -> list[Finding]:
        """A tile that is assembled twice into one tensor lies in one place, and leaves a hole."""
        faults: dict[tuple[TensorOp, TensorOp], list[Finding | None]] = {}
        for op in self._aliases:
            source, target = pair = op.reads[0], op.writes[0]
            windows = [placed(self._tensors[each]) for each in pair]
            at = [each for each in map(state, op.at or ()) if isinstance(each, int)]
            users = self._first_users.get((source, True)), self._first_users.get((target, False))
            faults.setdefault(pair, []).append(alias_fault(self.name, op, windows, at, *users))
        return [each[0] for each in faults.values() if each[0] and all(each)]

    @cached_property
    def _first_users(self) -> dict[tuple[TensorOp, bool], Party]:
        """By a tensor and whether it is written."""
        return {
            (tensor.op, is_write := mode is not Mode.READ): Party(op, op.pipes()[is_write])
            for op, _, mode, tensor in reversed(self._own_uses)
        }

    def _number(self, name: str, size: Size | None) -> int:
        """An offset that is not known is taken as 0, and an extent at its largest."""
        if isinstance(size, int):
            return size
        largest = _LARGEST if size is None else min(interval(size)[1], _LARGEST)
        return 0 if name in self._offsets else int(largest)

    def _find_sources(self, tensor: TensorOp) -> set[TensorOp]:
        """The tensors whose writes a read of `tensor` is meant to see."""
        found, pending = {tensor}, [tensor]
        while pending:
            fresh = set(self._aliased.get(pending.pop(), ())) - found
            found |= fresh
            pending += fresh
        return found

    def count(self) -> None:
        """Add the leaf's ops to the report, once all checks have told which syncs are needed."""
        counts = self._report.counts
        counts["leaves"] += 1
        is_judged = self.is_ordered and self._checked
        counts["ops"] += len(self.order.pipes)
        for op in self._ops:
            if isinstance(op, WaitOp | BarrierOp):
                noun = "flags" if isinstance(op, WaitOp) else "barriers"
                counts[noun] += 1
                counts[f"needless_{noun}"] += bool(is_judged) and op not in self.order.needed


def _with_picture(finding: Finding, spaces: dict[Hashable, list[Access]]) -> Finding:
    if finding.bytes and not finding.accesses:
        finding.accesses = spaces.get(finding.bytes.memory, ())
    return finding
