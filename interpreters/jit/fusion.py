"""Decides which tensors get memory, and turns all others into the bodies of loop nests."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import NamedTuple

from . import nodes
from .access import Access, Ints, Layout, row_major
from .blocks import by_blocks
from .gathering import Body, Cut, Extend, Split, Store
from .nests import Nest, Operand
from .nodes import Buffer, Memory, Node

Task = Iterator[Node]
"""Yields each node that must be in memory before it can go on. So nothing here recurses."""

_MAX_STORES, _SIDE_BY_SIDE = 8, 4


class HostStep(NamedTuple):
    node: nodes.Host
    inputs: Sequence[tuple[Memory, nodes.NumpyType]]
    output: Memory


Step = Nest | HostStep


def fuse(results: Sequence[Node], outputs: Sequence[Memory]) -> list[Step]:
    """The steps that fill `outputs` with `results`."""
    planner = _Planner()
    tasks = [planner.fill_outputs(results, outputs)]
    while tasks:
        if (node := next(tasks[-1], None)) is None:
            tasks.pop()
        elif not _is_dense_in_memory(node):
            tasks.append(planner.materialise(node))
    return planner.steps


def _is_dense_in_memory(node: Node) -> bool:
    return node.memory is not None and node.memory.layout.is_dense


def _store(node: Node, buffer: Buffer, layout: Layout) -> Store:
    return Store(
        node, Access(0, row_major(layout.shape)), Operand(buffer, node.dtype, layout.access)
    )


class _Planner:
    def __init__(self) -> None:
        self.steps: list[Step] = []

    def fill_outputs(self, results: Sequence[Node], outputs: Sequence[Memory]) -> Task:
        pending = [
            (node, memory) for node, memory in zip(results, outputs, strict=True) if node.size
        ]
        for node, (buffer, layout) in pending:
            if (core := nodes.through_reshapes(node)).home is None and layout.is_dense:
                core.home = buffer
        # What is computed from an output's old contents must not be computed again afterwards.
        yield from (nodes.through_reshapes(node) for node, _ in pending if node.reads_output)
        pending.sort(key=lambda pair: -pair[0].size)
        while pending:
            node, (buffer, layout) = pending.pop(0)
            core = nodes.through_reshapes(node)
            if not _is_at(core, buffer):
                # Loops follow the computation if the output is dense, and the output if it is not.
                layout = Layout.dense(core.shape) if layout.is_dense else layout
                stores = [_store(core, buffer, layout), *self._companions(layout.shape, pending)]
                yield from self._write(layout.shape, stores)

    def _companions(self, extents: Ints, pending: list[tuple[Node, Memory]]) -> list[Store]:
        """Take from `pending` the outputs that can be written in the same loops."""
        volume, dense = math.prod(extents), row_major(extents)
        stores: list[Store] = []
        for pair in pending[:_MAX_STORES]:
            node, (buffer, layout) = pair
            repeats = volume // node.size
            per_row = repeats == node.row_length and (repeats in dense or repeats == volume)
            if layout.is_dense and node.size * repeats == volume and (repeats == 1 or per_row):
                access = Access(0, tuple(step // repeats for step in dense))
                target = Operand(buffer, node.dtype, access)
                stores.append(Store(nodes.through_reshapes(node), access, target))
                pending.remove(pair)
        return stores

    def materialise(self, node: Node) -> Task:
        memory = Memory(
            node.home or Buffer(node.size * node.dtype.itemsize), Layout.dense(node.shape)
        )
        if isinstance(node, nodes.Host):
            yield from self._call(node, memory)
        elif isinstance(node, nodes.Update):
            yield from self._update(node, memory)
        elif isinstance(node, nodes.Reduce):
            yield from self._reduce(node, memory)
        elif node.size:
            yield from self._write(node.shape, [_store(node, *memory)], node)
        node.memory, node.cost = memory, 0

    def _call(self, node: nodes.Host, output: Memory) -> Task:
        inputs: list[tuple[Memory, nodes.NumpyType]] = []
        for operand in node.operands:
            if isinstance(operand, nodes.View) and isinstance(
                operand.source, nodes.Host | nodes.Update
            ):
                yield operand.source
            if (memory := _in_place(operand)) is None:
                yield operand
                memory = operand.memory
            assert memory is not None
            inputs.append((memory, operand.dtype))
        self.steps.append(HostStep(node, inputs, output))

    def _update(self, last: nodes.Update, memory: Memory) -> Task:
        """Do a whole chain of writes in one buffer."""
        chain, base = [last], last.base
        while not base.is_shared:
            core = nodes.through_reshapes(base)
            if not isinstance(core, nodes.Update) or core.is_shared or core.memory or core.home:
                break
            chain.append(core)
            base = core.base
        if base.is_shared and base.reads_output:
            yield nodes.through_reshapes(base)
        is_covered = _covers(chain)
        if not _is_at(nodes.through_reshapes(base), memory.buffer) and not is_covered:
            yield from self._write(
                base.shape, [_store(base, memory.buffer, Layout.dense(base.shape))]
            )
        stores = [_store(each.value, memory.buffer, each.layout) for each in reversed(chain)]
        shapes = [each.layout.shape for each in reversed(chain)]
        if (
            is_covered
            and len(chain) <= _SIDE_BY_SIDE
            and len(set(shapes)) == 1
            and not any(each.node.reads_output for each in stores)
        ):
            yield from self._write(shapes[0], stores)
        else:
            for shape, store in zip(shapes, stores, strict=True):
                yield from self._write(shape, [store])

    def _write(self, extents: Ints, stores: Sequence[Store], forced: Node | None = None) -> Task:
        first = stores[0].target.access.steps
        order = sorted((i for i, n in enumerate(extents) if n != 1), key=lambda i: -abs(first[i]))
        regions = [(tuple(extents[i] for i in order), _moved(stores, lambda a: a.picked(order)))]
        while regions:
            extents, stores = regions.pop()
            stores = [each for each in stores if not _is_at(each.node, each.target.buffer, each)]
            if not stores:
                continue
            body = Body(extents, may_reduce=True)
            try:
                nest = body.nest(stores, forced)
            except (Split, Cut, Extend) as change:
                regions.extend(_changed(extents, stores, change))
                continue
            if not body.needed:
                outer = len(extents) if body.outer_loops is None else body.outer_loops
                nest, counts = nest.merged([range(outer), range(outer, len(extents))])
                if counts[1] <= 1:
                    body.commit()
                    self.steps.append(nest)
                    continue
            yield from body.needed or body.reductions
            regions.append(_without_idle_loops(extents, stores))

    def _reduce(self, node: nodes.Reduce, memory: Memory) -> Task:
        """A reduction on its own, block by block so that the threads can share one long row."""
        kept = [axis for axis in range(len(node.shape)) if axis not in node.axes]
        operand = nodes.transposed(node.operand, [*kept, *node.axes])
        nest = yield from self._reduced_nest(operand, len(kept), memory.buffer)
        self.steps.extend(by_blocks(nest, node.combiner))

    def _reduced_nest(
        self, operand: Node, kept: int, target: Buffer
    ) -> Generator[Node, None, Nest]:
        """A nest that stores `operand` where its reduction goes, with one reduced loop, last."""
        extents = operand.shape
        steps = (*row_major(extents[:kept]), *(0,) * (len(extents) - kept))
        stores = [_store(operand, target, Layout(extents, 0, steps))]
        while True:
            body = Body(extents, may_reduce=False, may_cut=False)
            try:
                nest = body.nest(stores)
            except Split as split:
                ((extents, stores),) = _changed(extents, stores, split)
                kept += split.loop < kept
                continue
            if not body.needed:
                nest, counts = nest.merged([range(kept), range(kept, len(extents))])
                if counts[1] == 1:
                    body.commit()
                    return nest
            yield from body.needed or [operand]


def _is_at(node: Node, buffer: Buffer | None, store: Store | None = None) -> bool:
    """Whether `node` already fills `buffer` as `store` would, or densely if there is no store."""
    if node.memory is None or node.memory.buffer is not buffer or not node.memory.layout.is_dense:
        return False
    return store is None or store.access == store.target.access


def _in_place(node: Node) -> Memory | None:
    """Where `node` can be read without a copy."""
    if node.memory is None and isinstance(node, nodes.View) and node.source.memory:
        buffer, layout = node.source.memory
        access = layout.compose(node.layout.access, node.shape)
        return access and Memory(buffer, Layout(node.shape, *access))
    return node.memory


def _covers(chain: Sequence[nodes.Update]) -> bool:
    """Whether the writes leave nothing of what was there: they join up into one dense block."""
    blocks = sorted((update.layout for update in chain), key=lambda each: each.offset)
    joined: list[Layout] = []
    for block in blocks:
        while joined and (both := joined[-1].joined(block)):
            joined.pop()
            block = both
        joined.append(block)
    return len(joined) == 1 and joined[0].is_dense and math.prod(joined[0].shape) == chain[0].size


def _moved(stores: Sequence[Store], change: Callable[[Access], Access]) -> list[Store]:
    return [
        Store(node, change(access), target._replace(access=change(target.access)))
        for node, access, target in stores
    ]


def _changed(
    extents: Ints, stores: Sequence[Store], change: Split | Cut | Extend
) -> list[tuple[Ints, list[Store]]]:
    if isinstance(change, Extend):
        loops = [*range(len(extents)), None]
        return [((*extents, change.extent), _moved(stores, lambda a: a.picked(loops)))]
    loop = change.loop
    before, after = extents[:loop], extents[loop + 1 :]
    if isinstance(change, Split):
        parts = (extents[loop] // change.inner, change.inner)
        return [((*before, *parts, *after), _moved(stores, lambda a: a.split(loop, change.inner)))]
    regions: list[tuple[Ints, list[Store]]] = []
    for start, end in reversed(change.ranges):
        region = (*before, end - start, *after)
        moved = _moved(stores, lambda a, i=start: a.shifted(loop, i))
        # Pieces of one size, such as the halves of a rotation, share their loops and their loads.
        if (
            regions
            and regions[-1][0] == region
            and len(change.ranges) * len(stores) <= _SIDE_BY_SIDE
        ):
            regions[-1][1].extend(moved)
        else:
            regions.append((region, moved))
    return regions


def _without_idle_loops(extents: Ints, stores: Sequence[Store]) -> tuple[Ints, list[Store]]:
    """Drop a loop that was added for a reduction which is now in memory."""
    loops = [i for i in range(len(extents)) if any(each.target.access.steps[i] for each in stores)]
    return tuple(extents[i] for i in loops), _moved(stores, lambda a: a.picked(loops))
