"""What a builtin tensor stands for while it is raised. Layout ops change these and emit nothing."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from xdsl.ir import SSAValue

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, product, total
from ...dialects.ascir import cube, layout, memory
from ...dialects.ascir.types import tensor
from ...numerics.dtypes import DType
from .sketch import Loop, Site, Sketch, SketchOp

Loops: TypeAlias = Sequence[Loop | None]
"""One for each dimension; `None` where the extent is 1 or the elements repeat."""


@dataclass(frozen=True)
class InMemory:
    shape: Shape
    node: SketchOp
    offset: Size
    strides: Shape


@dataclass(frozen=True)
class Computed:
    shape: Shape
    node: SketchOp
    loops: Loops


@dataclass(frozen=True, eq=False)
class Written:
    """`base`, dense in a new buffer, with `piece` stored over it."""

    shape: Shape
    base: Value
    piece: Value
    offset: Size
    strides: Shape


@dataclass(frozen=True, eq=False)
class Reshaped:
    shape: Shape
    source: Computed | Written


Value: TypeAlias = InMemory | Computed | Written | Reshaped


def _without_ones(shape: Shape, items: Sequence[Any]) -> list[Any]:
    return [item for extent, item in zip(shape, items, strict=True) if extent != 1]


def repeated(node: SketchOp, shape: Shape) -> Computed:
    return Computed(shape, node, [None] * len(shape))


def extents_of(loops: Loops, shape: Shape) -> dict[Loop, Size]:
    return {loop: extent for loop, extent in zip(loops, shape, strict=True) if loop}


def _placement(site: Site, offset: Size, steps: Mapping[Loop, Size]) -> dict[str, Any]:
    strides = tuple(site.listed(steps, 0))
    return {"offset": offset, "strides": None if is_dense(site.type().shape, strides) else strides}


class Values(Sketch):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._buffers: dict[Written, SketchOp] = {}
        self._workspaces: dict[SketchOp, SketchOp] = {}

    def loops_over(self, shape: Shape) -> Loops:
        loops = iter(self.nest(_without_ones(shape, shape)))
        return [None if extent == 1 else next(loops) for extent in shape]

    def on_loops(self, x: Value, loops: Loops) -> SketchOp:
        """`x` with each dimension on its loop. A dimension that has none is read at 0."""
        if isinstance(x, Computed) and all(
            own is None or (loop and own.merge(loop))
            for own, loop in zip(x.loops, loops, strict=True)
        ):
            return x.node
        view = self.in_memory(x)
        steps: dict[Loop, Size] = {}
        extents: dict[Loop, Size] = {}
        for loop, extent, stride in zip(loops, view.shape, view.strides, strict=True):
            if loop and stride != 0:
                steps[loop], extents[loop] = steps.get(loop, 0) + stride, extent

        def load(site: Site, buffer: SSAValue) -> memory.LoadOp:
            return memory.LoadOp(buffer, type=site.type(), **_placement(site, view.offset, steps))

        return self.add(load, [view.node], view.node.dtype, extents)

    def computed(self, x: Value) -> Computed:
        if isinstance(x, Computed):
            return x
        loops = self.loops_over(x.shape)
        return self.result(self.on_loops(x, loops), loops, x.shape)

    def result(self, node: SketchOp, loops: Loops, shape: Shape) -> Computed:
        varying = {loop.root for loop in node.extents}
        return Computed(shape, node, [n if n and n.root in varying else None for n in loops])

    def in_memory(self, x: Value) -> InMemory:
        """`x` as a view, of a workspace if it was computed."""
        if isinstance(x, InMemory):
            return x
        return self._dense_view(self.buffer_of(x), x.shape)

    def _dense_view(self, buffer: SketchOp, shape: Shape) -> InMemory:
        if buffer not in self._workspaces:
            label = f"{self._name}_{len(self._workspaces)}"
            self._workspaces[buffer] = self.add(
                lambda site, held: memory.WorkspaceOp(held, label=label), [buffer], buffer.dtype
            )
        return InMemory(shape, self._workspaces[buffer], 0, dense_strides(shape))

    def buffer_of(self, x: Value) -> SketchOp:
        """A buffer that holds `x` alone, in row-major order."""
        x = x.source if isinstance(x, Reshaped) else x
        if not isinstance(x, Written):
            return self._store(x, None, 0, dense_strides(x.shape))
        if x not in self._buffers:
            writes, base = [], x
            while isinstance(base, Written):
                writes.append(base)
                base = base.base
            buffer = None if _cover(writes, product(x.shape)) else self.buffer_of(base)
            for each in reversed(writes):
                buffer = self._store(each.piece, buffer, each.offset, each.strides)
            assert buffer is not None
            self._buffers[x] = buffer
        return self._buffers[x]

    def _store(self, x: Value, into: SketchOp | None, offset: Size, strides: Shape) -> SketchOp:
        if isinstance(x, Reshaped) and is_dense(x.shape, strides):
            x, strides = x.source, dense_strides(x.source.shape)
        loops = self.loops_over(x.shape)
        node, steps = self.on_loops(x, loops), extents_of(loops, strides)

        def store(site: Site, value: SSAValue, buffer: SSAValue | None = None) -> memory.StoreOp:
            return memory.StoreOp(
                site.spread(value), into=buffer, **_placement(site, offset, steps)
            )

        operands = [node, into] if into else [node]
        return self.add(store, operands, node.dtype, extents_of(loops, x.shape))

    def reshape(self, x: Value, shape: Shape) -> Value:
        x = x.source if isinstance(x, Reshaped) else x
        if isinstance(x, InMemory) and is_dense(x.shape, x.strides):
            return replace(x, shape=shape, strides=dense_strides(shape))
        if isinstance(x, Written):
            return Reshaped(shape, x)
        if isinstance(x, Computed) and not any(x.loops):
            return repeated(x.node, shape)
        if _without_ones(x.shape, x.shape) != _without_ones(shape, shape):
            return Reshaped(shape, self.computed(x))
        kept = iter(_without_ones(x.shape, x.strides if isinstance(x, InMemory) else x.loops))
        if isinstance(x, InMemory):
            return replace(
                x, shape=shape, strides=tuple(0 if n == 1 else next(kept) for n in shape)
            )
        return Computed(shape, x.node, [None if n == 1 else next(kept) for n in shape])

    def slice(self, x: Value, offsets: Shape, shape: Shape, steps: Shape) -> Value:
        if shape == x.shape and not any(offsets) and set(steps) <= {1}:
            return x
        view = self.in_memory(x)
        offset, strides = within(view.strides, offsets, steps)
        return InMemory(shape, view.node, view.offset + offset, strides)

    def concat(self, pieces: Sequence[Value], axis: int) -> Value:
        first = pieces[0].shape
        shape = (*first[:axis], total(x.shape[axis] for x in pieces), *first[axis + 1 :])
        loops = self.loops_over(shape)
        if (joined := loops[axis]) is None:
            return next(each for each in pieces if each.shape[axis] == 1)
        nodes = [self.on_loops(each, loops) for each in pieces]
        joined.root.size = shape[axis]

        def concat(site: Site, *values: SSAValue) -> layout.ConcatOp:
            pairs = zip(values, pieces, strict=True)
            whole = (site.spread(value, extents_of(loops, x.shape)) for value, x in pairs)
            return layout.ConcatOp(*whole, dim=site.dims([joined])[0])

        node = self.add(concat, nodes, nodes[0].dtype, extents_of(loops, shape))
        return Computed(shape, node, loops)

    def matmul(self, a: Value, b: Value, dtype: DType) -> Value:
        """The cube unit matches dimensions by position, so it works from memory to memory."""
        views = [self.in_memory(a), self.in_memory(b)]
        shape = (*a.shape[:-1], b.shape[-1])
        *batch, m, n, k = loops = self.nest((*shape, a.shape[-1]))

        def multiply(site: Site, *buffers: SSAValue) -> memory.StoreOp:
            def axes(*last: Loop) -> list[int]:
                return [site.axes[loop] for loop in (*batch, *last)]

            loads = (
                memory.LoadOp(
                    buffer,
                    type=tensor(view.node.dtype, view.shape, axes(*last)),
                    offset=view.offset,
                    strides=None if is_dense(view.shape, view.strides) else view.strides,
                )
                for buffer, view, last in zip(buffers, views, ((m, k), (k, n)), strict=True)
            )
            kind = cube.BatchMatMulOp if batch else cube.MatMulOp
            op = kind(*map(site.emit, loads), type=tensor(dtype, shape, axes(m, n)))
            return memory.StoreOp(site.emit(op))

        extents = {loop: loop.size for loop in loops}
        return self._dense_view(self.add(multiply, [x.node for x in views], dtype, extents), shape)


def within(strides: Shape, offsets: Shape, steps: Shape) -> tuple[Size, Shape]:
    """The offset and the strides of a slice of a view."""
    offset = total(map(product, zip(offsets, strides, strict=True)))
    return offset, tuple(map(product, zip(steps, strides, strict=True)))


def _cover(writes: Sequence[Written], length: Size) -> bool:
    """Whether dense pieces lie end to end over the whole buffer."""
    ends = {
        each.offset: each.offset + product(each.piece.shape)
        for each in writes
        if is_dense(each.piece.shape, each.strides)
    }
    reached: Size = 0
    while reached in ends:
        reached = ends.pop(reached)
    return reached == length
