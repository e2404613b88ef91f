"""Puts kernels between a program's effects, and gives memory to what loops and branches carry."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from . import nodes
from .access import Layout, row_major
from .effects import Assign, Branch, Carried, Keep, Load, Loop, Region, Swap
from .fusion import Fuser, Task, in_memory, new_memory
from .nodes import Buffer, Memory, Mutable, Node
from .readers import note_readers

Pairs = Sequence[tuple[Node, Memory]]
"""Nodes, each with the memory that it must end up in."""


def plan_steps(program: Region, outputs: Pairs, occupied: Collection[Buffer] = ()) -> None:
    """Fill in the steps of `program`, so that each of `outputs` ends up in its memory.

    The program also reads the earlier content of the buffers that are `occupied`.
    """
    note_readers(program, [node for node, _ in outputs])
    _Planner().region(program, outputs, occupied)


class _Planner:
    def __init__(self) -> None:
        self._fusers: list[Fuser] = []
        """One for each region around the effect that is being planned, the outermost first."""

    def _do(self, task: Task) -> None:
        """Run `task`. A node that it needs is computed in the region in which the node was made."""
        tasks = [(task, len(self._fusers) - 1)]
        while tasks:
            current, depth = tasks[-1]
            if (node := next(current, None)) is None:
                tasks.pop()
            elif node.memory is None or not node.memory.layout.is_dense:
                while depth and node.serial < self._fusers[depth].first_serial:
                    depth -= 1
                tasks.append((self._fusers[depth].materialise(node), depth))

    def region(self, region: Region, results: Pairs, occupied: Collection[Buffer] = ()) -> None:
        """Fill in the steps of `region`, which end by storing its `results`."""
        self._fusers.append(fuser := Fuser(region))
        for node, (buffer, layout) in results:
            core = nodes.through_reshapes(node)
            core = core.storage if isinstance(core, Mutable) else core
            is_free = layout.is_dense and buffer not in occupied
            if is_free and core.home is None and core.serial > region.first_serial:
                core.home = buffer
        for effect in region.effects:
            if isinstance(effect, Keep):
                self._do(iter([effect.node] if effect.node.memory is None else []))
                continue
            if isinstance(effect, Load):
                self._do(_in_memory(effect.source))
            elif isinstance(effect, Loop):
                self._loop(effect, fuser)
            elif isinstance(effect, Branch):
                self._branch(effect)
            region.steps.append(effect)
        self._do(fuser.store_all(results, occupied))
        self._fusers.pop()

    def _memory_for(self, result: Mutable) -> Memory:
        if result.previous is None:
            return new_memory(result)
        self._do(iter([result.previous]))
        assert result.previous.memory is not None
        return Memory(result.previous.memory.buffer, Layout.dense(result.shape))

    def _loop(self, loop: Loop, fuser: Fuser) -> None:
        """Plan a loop.

        A tensor that is not written in place gets two buffers, swapped each step.
        """
        for carried in loop.tensors:
            if not carried.is_in_place:
                carried.result.home = None
            carried.argument.memory = carried.result.memory = self._memory_for(carried.result)
        fresh = [tensor for tensor in loop.tensors if tensor.result.previous is None]
        self._do(fuser.store_all([_within(x.initial, x.argument) for x in fresh], ()))

        swapped = [tensor for tensor in loop.tensors if not tensor.is_in_place]
        holders = _holders(swapped)
        results = [_within(x.following, x.argument, holders.get(x.argument)) for x in loop.tensors]
        self.region(loop.body, results)
        for argument in list(holders):
            own, holder = _buffer(argument), holders.pop(argument)
            if holder is not own:
                loop.body.steps.append(Swap(own, holder))
                holders.update(
                    {other: holder for other, buffer in holders.items() if buffer is own}
                )
        loop.body.steps.append(Assign(loop.following, loop.site))

    def _branch(self, branch: Branch) -> None:
        for _, result in branch.tensors:
            result.memory = self._memory_for(result)
        occupied = {_buffer(result) for _, result in branch.tensors if result.previous}
        for side, assignments in zip(branch.sides, branch.assignments, strict=True):
            given = side.results
            results = [_within(given[slot].node, x) for slot, x in branch.tensors] if given else []
            self.region(side, results, occupied)
            side.steps.append(Assign(assignments, branch.site))


def _in_memory(node: Node) -> Task:
    node.memory = yield from in_memory(node)


def _buffer(node: Node) -> Buffer:
    assert node.memory is not None
    return node.memory.buffer


def _within(node: Node, whole: Node, buffer: Buffer | None = None) -> tuple[Node, Memory]:
    """Pair `node` with the leading block of the memory of `whole`, or of a `buffer` like it."""
    return node, Memory(buffer or _buffer(whole), Layout(node.shape, 0, row_major(whole.shape)))


def _holders(swapped: Sequence[Carried]) -> dict[Node, Buffer]:
    """Map each swapped argument of a loop to the buffer with its next value after a step.

    That is a second buffer, unless the step only moves one carried tensor into another's place.
    """
    movable = {carried.argument for carried in swapped}
    holders: dict[Node, Buffer] = {}
    for carried in swapped:
        following, size = nodes.as_mutable(carried.following), _buffer(carried.argument).size
        source = following.storage if following else None
        is_alike = list(map(int, carried.following.shape)) == list(map(int, carried.argument.shape))
        if source is not None and source in movable and is_alike and _buffer(source).size == size:
            movable.remove(source)
            holders[carried.argument] = _buffer(source)
        else:
            holders[carried.argument] = Buffer(size)
    return holders
