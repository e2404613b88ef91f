"""The loads, stores and workspaces through which views become nodes, and the ops on memory."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, product
from ...dialects.ascir import cube, indexing, layout, memory
from ...dialects.ascir.types import tensor
from ...numerics.dtypes import F32, DType
from .sketch import Loaded, Loop, Site, Sketch, SketchOp, magnitude
from .views import (
    Computed,
    InMemory,
    Loops,
    Reshaped,
    View,
    Written,
    extents_of,
    rearranged,
    reshaped,
    unloaded,
    varies,
    without_ones,
)


def _placement(site: Site, offset: Size, steps: Mapping[Loop, Size]) -> dict[str, Any]:
    strides = tuple(site.per_loop(steps, 0))
    return {"offset": offset, "strides": None if is_dense(site.type().shape, strides) else strides}


class Values(Sketch):
    """A sketch that also turns views into nodes and into memory, with loads and stores."""

    def __init__(self, name: str, origin: Callable[[], Operation | None]) -> None:
        super().__init__(origin)
        self._name = name
        self._spilled: dict[View, InMemory] = {}
        self._pieces: dict[tuple[View, int], Sequence[View]] = {}
        """The pieces of each concat, by its result and its dimension."""
        self._unclaimed: dict[SketchOp, Size] = {}
        """The length of each workspace whose buffer is no output yet."""
        self._workspaces = 0

    def loops_over(self, shape: Shape) -> Loops:
        """Return a new nest with a loop for each dimension of `shape`, or `None` for extent 1."""
        loops = iter(self.nest(len(without_ones(shape, shape))))
        return [None if extent == 1 else next(loops) for extent in shape]

    # From views to nodes

    def on_loops(self, x: View, loops: Loops) -> SketchOp:
        """Return a node for `x` with each dimension on its loop, through memory if need be."""
        if isinstance(x, Computed) and all(
            own is None or (loop and own.merge(loop))
            for own, loop in zip(x.loops, loops, strict=True)
        ):
            return x.node
        view = self.in_memory(x)
        dims = [dim for dim, loop in enumerate(loops) if loop and varies(view, dim)]
        dims.sort(key=lambda dim: (-magnitude(view.strides[dim]), magnitude(view.shape[dim])))
        own, extents, strides = (
            tuple(items[dim] for dim in dims) for items in (loops, view.shape, view.strides)
        )
        return self._load(Loaded(view.node, view.offset, extents, strides, own))  # pyright: ignore[reportArgumentType]

    def _load(self, loaded: Loaded) -> SketchOp:
        source, offset, extents, strides, loops = loaded

        def load(site: Site, buffer: SSAValue) -> memory.LoadOp:
            placement = _placement(site, offset, extents_of(loops, strides))
            return memory.LoadOp(buffer, type=site.type(), **placement)

        self.suggest_order(loops)
        node = self.add(load, [source], source.dtype, extents_of(loops, extents))
        node.loaded, node.is_mask, node.is_product = loaded, source.is_mask, source.is_product
        return node

    def computed(self, x: View) -> Computed:
        """Return `x` as a node on loops, by loading it if it is not one yet."""
        if isinstance(x, Computed):
            return x
        loops = self.loops_over(x.shape)
        return Computed.on(loops, x.shape, self.on_loops(x, loops))

    def arranged(self, x: View) -> InMemory | Computed:
        """Return `x` in a form whose dimensions can be moved."""
        return x if isinstance(x, Computed) else self.in_memory(x)

    def reshape(self, x: View, shape: Shape) -> View:
        """Return `x` in another shape. It goes through memory only when it must."""
        source = unloaded(x.source if isinstance(x, Reshaped) else x)
        return reshaped(source, shape) or Reshaped(shape, self.computed(source))

    # From nodes to memory

    def in_memory(self, x: View) -> InMemory:
        """Return `x` as a view of a buffer, by storing it to a workspace if it was computed."""
        if isinstance(x := unloaded(x), InMemory):
            return x
        if not isinstance(x, Computed):
            return InMemory.dense(x.shape, self._spill(getattr(x, "source", x)).node)
        extents = {loop.root: extent for loop, extent in x.node.extents.items()}
        loops = tuple(x.node.order)
        view = self._spill(Computed(tuple(extents[loop.root] for loop in loops), x.node, loops))
        strides = {loop.root: stride for loop, stride in zip(loops, view.strides, strict=True)}
        return InMemory(x.shape, view.node, 0, tuple(strides[n.root] if n else 0 for n in x.loops))

    def _spill(self, x: View) -> InMemory:
        if x not in self._spilled:
            self._spilled[x] = self._workspace(self._stored(x), x.shape)
        return self._spilled[x]

    def _workspace(self, buffer: SketchOp, shape: Shape) -> InMemory:
        def hold(site: Site, held: SSAValue) -> memory.WorkspaceOp:
            self._workspaces += 1
            return memory.WorkspaceOp(held, label=f"{self._name}_{self._workspaces - 1}")

        node = self.add_buffer(hold, [buffer], buffer.dtype)
        node.is_mask = buffer.is_mask
        self._unclaimed[node] = product(shape)
        return InMemory.dense(shape, node)

    def output(self, x: View) -> SketchOp:
        """Return a buffer that holds `x` alone, in row-major order."""
        is_whole = isinstance(x, InMemory) and x.offset == 0 and is_dense(x.shape, x.strides)
        if is_whole and self._unclaimed.get(node := x.node) == product(x.shape):  # pyright: ignore[reportAttributeAccessIssue]
            del self._unclaimed[node]
            return node.operands[0]
        return self._stored(x)

    def _stored(self, x: View) -> SketchOp:
        base, writes = x.source if isinstance(x, Reshaped) else x, []
        while isinstance(base, Written):
            writes.append(base)
            base = base.base.source if isinstance(base.base, Reshaped) else base.base
        buffer = None
        if not writes or not _cover(writes, product(x.shape)):
            buffer = self._store(base, None, 0, dense_strides(base.shape))
        for write in reversed(writes):
            buffer = self._store(write.piece, buffer, write.offset, write.strides)
        assert buffer is not None
        return buffer

    def _store(self, x: View, into: SketchOp | None, offset: Size, strides: Shape) -> SketchOp:
        if isinstance(x, Reshaped) and is_dense(x.shape, strides):
            x, strides = x.source, dense_strides(x.source.shape)
        loops = self.loops_over(x.shape)
        node, steps = self.on_loops(x, loops), extents_of(loops, strides)

        def store(site: Site, value: SSAValue, buffer: SSAValue | None = None) -> memory.StoreOp:
            return memory.StoreOp(
                site.spread(value), into=buffer, **_placement(site, offset, steps)
            )

        operands = [node, into] if into else [node]
        stored = self.add_buffer(store, operands, node.dtype, extents_of(loops, x.shape))
        stored.is_mask = all(operand.is_mask for operand in operands)
        return stored

    # Ops that go by positions

    def slice(self, x: View, offsets: Shape, shape: Shape) -> View:
        """Return the block of `shape` at `offsets`, through memory unless `x` repeats there."""
        cut = [dim for dim, extent in enumerate(shape) if extent != x.shape[dim]]
        if isinstance(x, Computed) and not any(varies(x, dim) for dim in cut):
            return Computed(shape, x.node, x.loops)
        view = self.in_memory(x)
        return InMemory(
            shape, view.node, view.offset + address(offsets, view.strides), view.strides
        )

    def concat(self, pieces: Sequence[View], axis: int, shape: Shape) -> View:
        """Return `pieces` joined along `axis`. A concat of concats becomes one."""
        pieces = [piece for piece in pieces if piece.shape[axis] != 0] or pieces[:1]
        if len(pieces) == 1:
            return pieces[0]
        pieces = [part for piece in pieces for part in self._pieces.get((piece, axis), [piece])]
        loops = self.loops_over(shape)
        nodes = [self.on_loops(piece, loops) for piece in pieces]
        joined: Any = loops[axis]

        def concat(site: Site, *values: SSAValue) -> layout.ConcatOp:
            pairs = zip(values, pieces, strict=True)
            whole = (site.spread(value, extents_of(loops, x.shape)) for value, x in pairs)
            return layout.ConcatOp(*whole, dim=site.dims([joined])[0])

        node = self.add(concat, nodes, nodes[0].dtype, extents_of(loops, shape))
        self._pieces[whole := Computed.on(loops, shape, node), axis] = pieces
        return whole

    def matmul(self, a: View, b: View, dtype: DType) -> View:
        """Return the matrix product of `a` and `b` in `dtype`, as a view of a workspace."""
        *batch, m, n, k = range(len(a.shape) + 1)
        kind = cube.BatchMatMulOp if batch else cube.MatMulOp
        operands = [(a, [*batch, m, k]), (b, [*batch, k, n])]
        result = self._on_memory(kind, operands, (*a.shape[:-1], b.shape[-1]), dtype)
        result.node.is_product = dtype is F32
        return result

    def gather(self, table: View, indices: View, dtype: DType) -> View:
        """Return `Backend.gather` along the first dimension, as a view of a workspace."""
        shape, rank = indices.shape, len(indices.shape)
        operands = [(table, [rank, *range(1, rank)]), (indices, [*range(rank)])]
        if table.shape[1:] != shape[1:] or any(varies(indices, dim) for dim in range(1, rank)):
            return self._on_memory(indexing.IndirectLoadOp, operands, shape, dtype)
        operands[1] = rearranged(self.arranged(indices), shape[:1], [0]), [0]
        return self._on_memory(indexing.GatherOp, operands, shape, dtype)

    def _on_memory(
        self, kind: Any, operands: Sequence[tuple[View, list[int]]], shape: Shape, dtype: DType
    ) -> InMemory:
        """Add an op that matches dimensions by position, and so works from memory to memory.

        Each operand comes with the numbers of its loops. The result has all but the last loop.
        """
        loops = self.nest(len(shape) + 1)
        views = [(self.in_memory(x), [loops[n] for n in numbers]) for x, numbers in operands]

        def build(site: Site, *buffers: SSAValue) -> memory.StoreOp:
            loads = (
                memory.LoadOp(
                    buffer,
                    type=tensor(view.node.dtype, view.shape, [site.axes[loop] for loop in own]),
                    offset=view.offset,
                    strides=None if is_dense(view.shape, view.strides) else view.strides,
                )
                for buffer, (view, own) in zip(buffers, views, strict=True)
            )
            type_ = tensor(dtype, shape, [site.axes[loop] for loop in loops[:-1]])
            return memory.StoreOp(site.emit(kind(*map(site.emit, loads), type=type_)))

        extents = {loop: n for view, own in views for loop, n in zip(own, view.shape, strict=True)}
        stored = self.add_buffer(build, [view.node for view, _ in views], dtype, extents)
        return self._workspace(stored, shape)


def address(offsets: Shape, strides: Shape) -> Size:
    """Return the position of the element at `offsets` in a view with these `strides`."""
    return sum(offset * stride for offset, stride in zip(offsets, strides, strict=True))


def _cover(writes: Sequence[Written], length: Size) -> bool:
    """Return whether dense pieces lie end to end over the whole buffer."""
    ends = {
        write.offset: write.offset + product(write.piece.shape)
        for write in writes
        if is_dense(write.piece.shape, write.strides)
    }
    reached: Size = 0
    while reached in ends:
        reached = ends.pop(reached)
    return reached == length
