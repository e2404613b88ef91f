"""Decides which tensors get memory, and turns all others into the bodies of loop nests."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import replace

from . import nodes
from .access import Access, Bounded, Ints, Layout, coordinates, is_static, row_major
from .blocks import by_blocks
from .effects import HostStep, Region
from .nest_body import Body, Cut, Extend, Split, Store, indexed
from .nests import Axis, Nest, Operand, Role
from .nodes import Buffer, Memory, Node

Task = Iterator[Node]
"""A generator that yields each node which must be in memory first, in place of recursion."""

_MAX_STORES, _SIDE_BY_SIDE = 8, 4


def _store(node: Node, buffer: Buffer, layout: Layout) -> Store:
    # A loop that runs at most once must still count as one along which the target moves.
    pairs = zip(layout.shape, layout.strides, strict=True)
    steps = tuple(stride or int(isinstance(extent, Bounded)) for extent, stride in pairs)
    target = Operand(buffer, node.dtype, Access(layout.offset, steps))
    return Store(node, Access(0, row_major(layout.shape)), target)


class Fuser:
    """Appends kernels to the steps of one region. Nodes from outside it are read from memory."""

    def __init__(self, region: Region) -> None:
        self.steps, self.first_serial = region.steps, region.first_serial

    def store_all(self, pairs: Sequence[tuple[Node, Memory]], occupied: Collection[Buffer]) -> Task:
        """Put each node in its memory. The nodes may read what the `occupied` buffers hold."""
        pending: list[tuple[Node, Memory]] = []
        for node, memory in pairs:
            core = nodes.through_reshapes(node)
            if node.size and isinstance(core, nodes.Mutable):
                yield core
            if not node.size or (memory.layout.is_dense and _is_at(core, memory.buffer)):
                continue
            if occupied and (yield from _reads(node, occupied)):
                node = nodes.Copy(node.shape, node.dtype, node)
                yield node
            pending.append((node, memory))
        pending.sort(key=lambda pair: -pair[0].size)
        while pending:
            node, (buffer, layout) = pending.pop(0)
            core = nodes.through_reshapes(node)
            if not layout.is_dense:  # The loops follow the output, and else the computation.
                yield from self._write(layout.shape, [_store(node, buffer, layout)])
            elif not _is_at(core, buffer):
                first = _store(core, buffer, Layout.dense(core.shape))
                yield from self._write(core.shape, [first, *self._companions(core.shape, pending)])

    def _companions(self, extents: Ints, pending: list[tuple[Node, Memory]]) -> list[Store]:
        """Take from `pending` the outputs that can be written in the same loops."""
        volume, dense = math.prod(extents), row_major(extents)
        stores: list[Store] = []
        for pair in pending[:_MAX_STORES]:
            node, (buffer, layout) = pair
            repeats, core = volume // node.size, nodes.through_reshapes(node)
            if core.shape != extents and not is_static((*core.shape, *extents)):
                continue
            per_row = repeats == node.row_length and (repeats in dense or repeats == volume)
            if layout.is_dense and node.size * repeats == volume and (repeats == 1 or per_row):
                access = Access(0, tuple(step // repeats for step in dense))
                target = Operand(buffer, node.dtype, access)
                stores.append(Store(core, access, target))
                pending.remove(pair)
        return stores

    def materialise(self, node: Node) -> Task:
        """Put `node` in memory.

        A window first shares the memory of its source, and gets its own only on a second call.
        """
        if isinstance(node, nodes.Update):
            yield from self._update(node)
            return
        if isinstance(node, nodes.Window) and node.memory is None:
            node.memory = _window(node, (yield from in_memory(node.source)))
            return
        if isinstance(node, nodes.Reinterpreted):
            source = nodes.through_reshapes(node.source)
            yield source
            assert source.memory is not None
            node.memory = Memory(source.memory.buffer, Layout.dense(node.shape))
            return
        memory = new_memory(node)
        if isinstance(node, nodes.Host):
            yield from self._call(node, memory)
        elif isinstance(node, nodes.Reduce):
            yield from self._reduce(node, memory)
        elif isinstance(node, nodes.Scatter):
            yield from self._scatter(node, memory)
        elif isinstance(node, nodes.Sort):
            yield from self._sort(node, memory)
        elif node.size:
            yield from self._write(node.shape, [_store(node, *memory)], node)
        node.memory, node.cost = memory, 0

    def _call(self, node: nodes.Host, output: Memory) -> Task:
        inputs: list[tuple[Memory, nodes.NumpyType]] = []
        for operand in node.operands:
            inputs.append(((yield from in_memory(operand)), operand.dtype))
        self.steps.append(HostStep(node, inputs, output))

    def _update(self, last: nodes.Update) -> Task:
        """Do a whole chain of writes in one buffer."""
        chain = [last]
        while isinstance(earlier := chain[-1].previous, nodes.Update):
            if earlier.memory or earlier.serial < self.first_serial:
                break
            chain.append(earlier)
        chain.reverse()
        first, versions = chain[0], [chain[0].previous, *chain[:-1]]
        is_read = any(version and version.is_read for version in versions)
        is_covered = not is_read and _covers(chain)
        if first.previous:
            yield first.previous
            assert first.previous.memory is not None
            buffer = first.previous.memory.buffer
        else:
            buffer, dense = new_memory(first)
            if not is_covered:
                yield from self._write(first.shape, [_store(first.base, buffer, dense)])
        shapes = {update.layout.shape for update in chain}
        is_side_by_side = is_covered and len(chain) <= _SIDE_BY_SIDE and len(shapes) == 1
        if is_side_by_side:
            stores = [_store(update.value, buffer, update.layout) for update in chain]
            yield from self._write(shapes.pop(), stores)
        for update in chain:
            value = update.value
            if is_read and (yield from _reads(value, {buffer})):
                value = nodes.Copy(value.shape, value.dtype, value)
                yield value
            if not is_side_by_side:
                yield from self._write(update.layout.shape, [_store(value, buffer, update.layout)])
            update.memory = Memory(buffer, Layout.dense(update.shape))

    def _write(self, extents: Ints, stores: Sequence[Store], forced: Node | None = None) -> Task:
        """Append the kernels that do `stores` in loops of `extents`, split or cut as they need."""
        first = stores[0].target.access.steps
        order = sorted((i for i, n in enumerate(extents) if n != 1), key=lambda i: -abs(first[i]))
        regions = [(tuple(extents[i] for i in order), _moved(stores, lambda a: a.picked(order)))]
        while regions:
            extents, stores = regions.pop()
            stores = [
                store for store in stores if not _is_at(store.node, store.target.buffer, store)
            ]
            if not stores:
                continue
            body = Body(extents, self.first_serial, may_reduce=True)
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
        """Append a reduction on its own, in blocks, so that the threads can share one long row."""
        kept = [axis for axis in range(len(node.shape)) if axis not in node.axes]
        operand = nodes.transposed(node.operand, [*kept, *node.axes])
        nest = yield from self._reduced_nest(operand, len(kept), memory.buffer)
        self.steps.extend(by_blocks(nest, node.combiner))

    def _sort(self, node: nodes.Sort, memory: Memory) -> Task:
        *rows, pitch = node.shape
        nest = yield from self._reduced_nest(node.keys, len(rows), memory.buffer)
        *inputs, (buffer, _, (_, steps), _) = nest.operands
        access = Access(0, tuple(step * pitch for step in steps))
        target = Operand(buffer, node.dtype, access, Axis(Role.SORTED, node.wanted))
        self.steps.append(replace(nest, operands=(*inputs, target)))

    def _scatter(self, node: nodes.Scatter, memory: Memory) -> Task:
        """Append a scatter.

        Its loops are not reordered, as updates must come in row-major order.
        """
        yield from self._write(node.shape, [_store(node.base, *memory)])
        extents, values = node.positions.shape, (node.positions, node.updates)
        dense = Access(0, row_major(extents))
        indices = coordinates(dense, extents, extents)
        assert indices is not None
        target = indexed(node, memory, indices, node.axis)
        while True:
            body = Body(extents, self.first_serial, may_reduce=False, may_cut=False)
            try:
                nest = body.nest([Store(value, dense, target) for value in values])
            except Split:
                yield from values
                continue
            if not body.needed:
                break
            yield from body.needed
        body.commit()
        nest = replace(nest, scatter_combiner=node.combiner)
        self.steps.append(nest.merged([range(len(extents))])[0])

    def _reduced_nest(
        self, operand: Node, kept: int, target: Buffer
    ) -> Generator[Node, None, Nest]:
        """Return a nest that stores `operand` at its reduction's target, the reduced loop last."""
        extents = operand.shape
        steps = (*row_major(extents[:kept]), *(0,) * (len(extents) - kept))
        standing = Operand(target, operand.dtype, Access(0, steps))
        stores = [Store(operand, Access(0, row_major(extents)), standing)]
        while True:
            body = Body(extents, self.first_serial, may_reduce=False, may_cut=False)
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
    """Return whether `node` already fills `buffer` as `store` would, or densely without one."""
    if node.memory is None or node.memory.buffer is not buffer or not node.memory.layout.is_dense:
        return False
    return store is None or store.access == store.target.access


def new_memory(node: Node) -> Memory:
    """Return dense memory for `node`: the output that is its home, or else a new temporary."""
    return Memory(node.home or Buffer(node.size * node.dtype.itemsize), Layout.dense(node.shape))


def in_memory(node: Node) -> Generator[Node, None, Memory]:
    """Return the memory in which `node` can be read. It is copied only if no strides fit it."""
    source = node.source if isinstance(node, nodes.View) else None
    if isinstance(source, nodes.Host | nodes.Update | nodes.Window) and not source.memory:
        yield source
    if (memory := nodes.existing_memory(node)) is None:
        yield node
        memory = node.memory
    assert memory is not None
    return memory


def _window(node: nodes.Window, source: Memory) -> Memory:
    _, offset, strides = source.layout
    offset += sum(start * stride for start, stride in zip(node.starts, strides, strict=True))
    steps = tuple(strides[axis] * step for axis, step in node.moves)
    return Memory(source.buffer, Layout(node.shape, offset, steps))


def _reads(value: Node, buffers: Collection[Buffer]) -> Generator[Node, None, bool]:
    """Return whether a kernel that computes `value` would read one of `buffers`."""
    pending, seen = [value], {value}
    while pending:
        node = pending.pop()
        if node.memory is None and isinstance(node, nodes.Update | nodes.Host):
            yield node
        if node.memory is None:
            fresh = [source for source in node.sources if source not in seen]
            pending += fresh
            seen.update(fresh)
        elif node.memory.buffer in buffers:
            return True
    return False


def _covers(chain: Sequence[nodes.Update]) -> bool:
    """Return whether the writes join up into one dense block, which overwrites everything."""
    layouts = [update.layout for update in chain]
    if not all(isinstance(layout.offset, int) and is_static(layout.shape) for layout in layouts):
        return False
    blocks = sorted(layouts, key=lambda layout: layout.offset)
    joined: list[Layout] = []
    for block in blocks:
        while joined and (both := joined[-1].joined(block)):
            joined.pop()
            block = both
        joined.append(block)
    return len(joined) == 1 and joined[0].is_dense and math.prod(joined[0].shape) == chain[0].size


def _moved(stores: Sequence[Store], change: Callable[[Access], Access]) -> list[Store]:
    """Return `stores` with `change` applied to each of their accesses."""
    return [
        Store(node, change(access), target._replace(access=change(target.access)))
        for node, access, target in stores
    ]


def _changed(
    extents: Ints, stores: Sequence[Store], change: Split | Cut | Extend
) -> list[tuple[Ints, list[Store]]]:
    """Return the extents and the stores of the nests that replace one nest after `change`."""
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
    loops = [
        i for i in range(len(extents)) if any(store.target.access.steps[i] for store in stores)
    ]
    return tuple(extents[i] for i in loops), _moved(stores, lambda a: a.picked(loops))
