"""Which ops of a leaf are sure to finish before others start.

Each pipe runs its own queue. It has a clock, which says how many ops of every pipe it knows to have
finished. A set sends that clock, a wait takes it in, and a barrier advances the pipe's own entry.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects.machine.hardware import Core, Pipe
from ...dialects.machine.ops import BarrierOp, FlagOp, SetOp, WaitOp, WorkOp
from ...numerics.architectures import Architecture

_PIPES = [each for each in Pipe if each is not Pipe.ALL]
Flag = tuple[Pipe, Pipe, int]
Clock = dict[Pipe, int]


class _Do(Enum):
    START = auto()
    FINISH = auto()
    DRAIN = auto()
    SEND = auto()
    SEND_WHEN_DONE = auto()
    RECEIVE = auto()


class _Event(NamedTuple):
    do: _Do
    subject: Hashable
    """The position of a work op, or the token under which a clock is sent."""
    sync: Operation | None = None


class _Lesson(NamedTuple):
    """A pipe has learnt from `teacher`, by `sync`, that `count` ops of a pipe have finished."""

    count: int  # pyright: ignore[reportIncompatibleMethodOverride]
    teacher: Pipe
    sync: Operation | None


class PipeOrder:
    def __init__(
        self, ops: Sequence[Operation], core: Core, chip: Architecture, holds_issue: bool = False
    ) -> None:
        """With `holds_issue`, a wait on S also holds up the ops after it on every other pipe."""
        self.pipes: list[tuple[Pipe, Pipe]] = []
        """Of each work op: where it is waited for, and where it finishes."""
        self.flags = defaultdict[Flag, list[FlagOp]](list)
        self.needed: set[Operation | None] = set()
        """The waits and barriers on which some order has been found to rely."""
        self._queues = {pipe: deque[_Event]() for pipe in _PIPES}
        self._enqueue(ops, {x for x in _PIPES if x.finishes_in_order(core, chip)}, holds_issue)
        self._clocks: dict[Pipe, Clock] = {pipe: dict.fromkeys(_PIPES, 0) for pipe in _PIPES}
        self._counts = dict.fromkeys(_PIPES, 0)
        self._lessons = defaultdict[tuple[Pipe, Pipe], list[_Lesson]](list)
        self._sent: dict[Hashable, tuple[Pipe, Clock]] = {}
        self._known: dict[Hashable, Clock] = {}
        self._ranks: dict[Hashable, int] = {}
        while any([self._advance(pipe) for pipe in _PIPES]):  # noqa: C419
            pass

    def _enqueue(self, ops: Sequence[Operation], in_order: set[Pipe], holds_issue: bool) -> None:
        queues, seen = self._queues, Counter[Hashable]()

        def link(
            token: Hashable,
            source: Pipe,
            targets: Sequence[Pipe],
            do: _Do,
            sync: Operation | None = None,
        ) -> None:
            queues[source].append(_Event(do, token))
            for target in targets:
                queues[target].append(_Event(_Do.RECEIVE, token, sync))

        for op in ops:
            if isinstance(op, WorkOp):
                position, (first, last) = len(self.pipes), op.pipes()
                self.pipes.append((first, last))
                if first in in_order:
                    queues[first].append(_Event(_Do.DRAIN, None))
                queues[first].append(_Event(_Do.START, position))
                if first is not last:
                    link(op, first, [last], _Do.SEND)
                queues[last].append(_Event(_Do.FINISH, position))
            elif isinstance(op, FlagOp):
                source, target, _ = flag = op.source, op.target, op.event
                self.flags[flag].append(op)
                token = flag, seen[type(op), flag]
                seen[type(op), flag] += 1
                if isinstance(op, SetOp):
                    queues[source].append(_Event(_Do.SEND_WHEN_DONE, token))
                    continue
                queues[target].append(_Event(_Do.RECEIVE, token, op))
                if holds_issue and target is Pipe.S:
                    link(op, target, [x for x in _PIPES if x is not target], _Do.SEND)
            elif isinstance(op, BarrierOp) and op.pipe is Pipe.ALL:
                for pipe in _PIPES:
                    link((op, pipe), pipe, _PIPES, _Do.SEND_WHEN_DONE, op)
            elif isinstance(op, BarrierOp):
                queues[op.pipe].append(_Event(_Do.DRAIN, None, op))

    def _advance(self, pipe: Pipe) -> bool:
        """Run `pipe` until it must wait, and say whether it has moved."""
        queue, left = self._queues[pipe], len(self._queues[pipe])
        while queue and (queue[0].do is not _Do.RECEIVE or queue[0].subject in self._sent):
            do, subject, sync = queue.popleft()
            if do is _Do.START:
                self._known[subject] = self._clocks[pipe]
            elif do is _Do.DRAIN:
                self._learn(pipe, pipe, {pipe: self._counts[pipe]}, sync)
            elif do is _Do.SEND:
                self._sent[subject] = pipe, self._clocks[pipe]
            elif do is _Do.SEND_WHEN_DONE:
                self._sent[subject] = pipe, {**self._clocks[pipe], pipe: self._counts[pipe]}
            else:  # A wait counts as an op of its pipe, so that others can be ordered after it.
                if do is _Do.RECEIVE:
                    self._learn(pipe, *self._sent[subject], sync)
                self._counts[pipe] += 1
                self._ranks[subject] = self._counts[pipe]
        return len(queue) < left

    def _learn(self, pipe: Pipe, teacher: Pipe, clock: Clock, sync: Operation | None) -> None:
        own = self._clocks[pipe]
        if news := {each: count for each, count in clock.items() if count > own[each]}:
            self._clocks[pipe] = own | news
            for each, count in news.items():
                self._lessons[pipe, each].append(_Lesson(count, teacher, sync))

    def has_early_set(self) -> bool:
        """Whether a set may fire before the last wait for the same flag has run."""
        for flag, uses in self.flags.items():
            for number in range(1, len(uses) // 2):
                if (flag, number) in self._sent and (flag, number - 1) in self._ranks:
                    _, clock = self._sent[flag, number]
                    if clock[flag[1]] < self._ranks[flag, number - 1]:
                        return True
        return False

    def stuck(self) -> list[WaitOp]:
        """The waits at which pipes stand for ever."""
        heads = (queue[0].sync for queue in self._queues.values() if queue)
        return [each for each in heads if isinstance(each, WaitOp)]

    def unmatched(self) -> Iterator[FlagOp]:
        """Of each flag whose sets and waits differ in number, the first that is out of turn."""
        for uses in self.flags.values():
            if surplus := sum(1 if isinstance(each, SetOp) else -1 for each in uses):
                kind, is_up = SetOp if surplus > 0 else WaitOp, False
                for number, each in enumerate(uses):
                    if isinstance(each, kind) and is_up == (kind is SetOp):
                        yield uses[number - is_up]
                        break
                    is_up = isinstance(each, SetOp)
                else:
                    yield uses[-1]

    def precedes(self, earlier: int, later: int) -> bool:
        """Whether the work op at `earlier` has finished when that at `later` starts."""
        return self._known[later][self.pipes[earlier][1]] >= self._ranks[earlier]

    def rely_on(self, earlier: int, later: int) -> bool:
        """As `precedes`, and the first chain of syncs that tells so becomes `needed`."""
        if not self.precedes(earlier, later):
            return False
        source, pipe, rank = self.pipes[earlier][1], self.pipes[later][0], self._ranks[earlier]
        while True:
            lessons = self._lessons[pipe, source]
            _, pipe, sync = lessons[bisect_left(lessons, rank, key=lambda each: each.count)]
            self.needed.add(sync)
            if pipe is source:
                return True
