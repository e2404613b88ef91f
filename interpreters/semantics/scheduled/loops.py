"""A scheduled graph as a function of `scf` loops, which the evaluator runs like any other.

A value is the last tile that its op gave, as on the device. So an illegal schedule still runs, and
gives wrong values; `ascir-check-schedule` says why.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Any, TypeAlias

from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, i1
from xdsl.ir import Block, Operation, Region, SSAValue

from ....dialects.ascend.functions import returned
from ....dialects.ascend.locations import errors_at, name_value
from ....dialects.ascend.types import dtype_in
from ....dialects.ascend.writes import destination_of
from ....dialects.ascir.graph import GraphOp
from ....dialects.ascir.loop_nest import Item, Loop, loop_nest, walk
from ....dialects.ascir.memory import StoreOp
from ....dialects.ascir.reduce import ReduceOp
from ....dialects.ascir.scheduled_ops import layout_of, reads_global_memory, schedule_of
from ....dialects.ascir.types import tensor_of
from ....numerics.errors import AscendError
from ....numerics.limits import TILE_STEPS
from ...backend import Backend, Value
from ...evaluator import Evaluator
from ...registry import runnable_form
from ..ascir.memory import blank_buffer
from .actions import Action, ComputeAction, StartAction, Work, WriteAction, stand_in
from .geometry import Geometry, has_loops
from .stepped_reduce import running_dtype
from .tiled_op import Tile, TiledOp

_INDEX = IndexType()
State: TypeAlias = dict[SSAValue | Operation, tuple[SSAValue, ...]]
"""What the loops hold for a value of the graph: its tensor and, if that is a tile, where the tile
starts. For a reduce op itself they hold its running result."""


@runnable_form.register
def _graph(graph: GraphOp, b: Backend) -> Operation:
    if not (b.FOLLOWS_SCHEDULES and has_loops(graph)):
        return graph
    geometry = Geometry(graph, b.static_size)
    return _Builder(graph, geometry, b).function() if geometry.has_tiles() else graph


class _Builder:
    """Builds the function of `scf` loops that runs one scheduled graph."""

    def __init__(self, graph: GraphOp, geometry: Geometry, b: Backend) -> None:
        self._graph, self._geometry, self._b = graph, geometry, b
        self._block = Block(arg_types=graph.body.block.arg_types)
        pairs = zip(graph.body.block.args, self._block.args, strict=True)
        self._state: State = {old: (new,) for old, new in pairs}
        self._iterators: dict[str, SSAValue] = {}
        self._first_of_chain: dict[SSAValue, SSAValue] = {}
        """For a buffer that continues another in place, the first value of its chain."""
        self._whole_results: dict[Operation, Sequence[SSAValue]] = {}

    def function(self) -> func.FuncOp:
        """Return the function, whose arguments and results are those of the graph."""
        items = loop_nest(self._graph)
        TILE_STEPS.check(self._geometry.runs(items), "has a schedule that")
        for item in items:
            for op, _ in walk([item]):
                if schedule_of(op):
                    self._prepare(op)
            self._add_items([item])
        return stand_in(self._block, [self._held(value)[0] for value in returned(self._graph)])

    def _key(self, value: SSAValue) -> SSAValue:
        return self._first_of_chain.get(value, value)

    def _held(self, value: SSAValue) -> tuple[SSAValue, ...]:
        if (held := self._state.get(self._key(value))) is None:
            raise AscendError("uses a value before it is defined")
        return held

    def _act(
        self,
        kind: type[Action],
        op: Operation,
        work: Work,
        operands: Sequence[SSAValue],
        types: Any,
    ) -> tuple[SSAValue, ...]:
        self._block.add_op(action := kind(op, work, operands, types))
        return tuple(action.results)

    # Before the loops

    def _prepare(self, op: Operation) -> None:
        """Start the buffer that `op` fills, or compute whole what it only hands out in tiles."""
        if reads_global_memory(op) and not any(map(layout_of, op.operands)):
            self._whole_results[op] = self._add_whole(op)
        if not isinstance(op, StoreOp):
            return
        into = op.into
        if into is None:
            start = partial(_blank, op)
            self._state[op.buffer] = self._act(StartAction, op, start, [], op.result_types)
        elif into.has_one_use() and isinstance(into.owner, StoreOp):
            self._first_of_chain[op.buffer] = self._key(into)

    def _add_whole(self, op: Operation) -> tuple[SSAValue, ...]:
        kind = ComputeAction if destination_of(op) is None else WriteAction
        operands = [self._held(operand)[0] for operand in op.operands]
        return self._act(kind, op, partial(_whole, op), operands, op.result_types)

    # The loops

    def _add_items(self, items: Sequence[Item]) -> None:
        def is_tiled(item: Item) -> bool:
            return isinstance(item, Operation) and schedule_of(item) is not None

        for tiled, group in groupby(items, is_tiled):
            run: list[Any] = list(group)
            if tiled:
                self._add_guarded(run)
                continue
            for item in run:
                if isinstance(item, Loop):
                    self._add_loop(item)
                    continue
                with errors_at(item):
                    for old, new in zip(item.results, self._add_whole(item), strict=True):
                        self._state[old] = (new,)

    def _add_loop(self, loop: Loop) -> None:
        keys = self._changed_by([op for op, _ in walk([loop])], loop.axis)
        initial = self._values_of(keys)
        numbers = (0, self._geometry.steps(loop.axis), 1)
        start, stop, step = (arith.ConstantOp(IntegerAttr(number, _INDEX)) for number in numbers)
        body = Block(arg_types=[_INDEX, *(value.type for value in initial)])
        name_value(iterator := body.args[0], loop.axis)

        def add_body() -> None:
            self._hold(keys, body.args[1:])
            self._add_items(loop.body)

        self._iterators[loop.axis] = iterator
        self._fill(body, keys, add_body)
        del self._iterators[loop.axis]
        self._block.add_ops([start, stop, step, op := scf.ForOp(start, stop, step, initial, body)])
        self._hold(keys, op.results)

    def _add_guarded(self, ops: Sequence[Operation]) -> None:
        """Add ops that have the same loops. Past the end of a tail they do not run."""
        tiled = []
        for op in ops:
            with errors_at(op):
                tiled.append(TiledOp(self._geometry, self._b, op, tuple(self._iterators)))

        def has_tile(_: Evaluator, *iterators: Value) -> list[Value]:
            return [tiled[0].window(iterators).exists]

        def add_all() -> None:
            for tiled_op in tiled:
                with errors_at(tiled_op.op):
                    self._add_tiled(tiled_op)

        keys = self._changed_by(ops, next(reversed(self._iterators), None))
        types = [value.type for value in self._values_of(keys)]
        (exists,) = self._act(ComputeAction, ops[0], has_tile, [*self._iterators.values()], [i1])
        run, skip = (Region(self._fill(Block(), keys, add)) for add in (add_all, lambda: None))
        self._block.add_op(branch := scf.IfOp(exists, types, run, skip))
        self._hold(keys, branch.results)

    def _fill(self, block: Block, keys: Sequence[Any], add: Callable[[], None]) -> Block:
        """Have `add` append to `block`, which then yields what is held for `keys`."""
        outer = self._block, self._state
        self._block, self._state = block, dict(self._state)
        add()
        block.add_op(scf.YieldOp(*self._values_of(keys)))
        self._block, self._state = outer
        return block

    def _changed_by(self, ops: Sequence[Operation], axis: str | None) -> list[Any]:
        """The keys of what `ops` leave for other ops, or for the next step along `axis`."""
        inside, keys = set(ops), dict[Any, None]()
        for op in ops:
            schedule = schedule_of(op)
            if isinstance(op, ReduceOp) and schedule and schedule.loops[-1:] == (axis,):
                keys[op] = None
            for value in op.results:
                if isinstance(op, StoreOp) or any(u.operation not in inside for u in value.uses):
                    keys[self._key(value)] = None
        return list(keys)

    def _values_of(self, keys: Sequence[Any]) -> list[SSAValue]:
        """Return all that is held for `keys`, with placeholders for ops that have not run yet."""
        for key in (candidate for candidate in keys if candidate not in self._state):
            value = key.y if isinstance(key, ReduceOp) else key
            op: Any = value.owner
            if isinstance(op, StoreOp) and op.into is not None:
                self._state[key] = self._held(op.into)
                continue
            types = [value.type] if isinstance(key, ReduceOp) else _tile_types(value)
            self._state[key] = self._act(ComputeAction, op, partial(_no_tile, key), [], types)
        return [value for key in keys for value in self._state[key]]

    def _hold(self, keys: Sequence[Any], values: Sequence[SSAValue]) -> None:
        """Share `values` out among `keys`, in the order in which `_values_of` lists them."""
        rest = iter(values)
        self._state.update({key: tuple(islice(rest, len(self._state[key]))) for key in keys})

    # One op on one tile

    def _add_tiled(self, tiled: TiledOp) -> None:
        op, iterators = tiled.op, list(self._iterators.values())
        if op in self._whole_results:
            held = [(whole,) for whole in self._whole_results[op]]
        else:
            held = list(
                map(self._held, op.operands[:1] if isinstance(op, StoreOp) else op.operands)
            )
        kept: list[Any] = [self._key(op.buffer)] if isinstance(op, StoreOp) else []
        kept += [op] if op in self._state else []
        extra = self._values_of(kept)

        def work(evaluator: Evaluator, *values: Value) -> list[Value]:
            rest = iter(values)
            position = tuple(islice(rest, len(iterators)))
            tiles = [Tile(next(rest), tuple(islice(rest, len(group) - 1))) for group in held]
            return tiled.run(evaluator, position, tiles, *rest)

        operands = [*iterators, *(value for group in held for value in group), *extra]
        if isinstance(op, StoreOp):
            self._hold(kept, self._act(WriteAction, op, work, operands, op.result_types))
            return
        types = [*(t for x in op.results for t in _tile_types(x)), *(x.type for x in extra)]
        results = iter(self._act(ComputeAction, op, work, operands, types))
        for value in op.results:
            self._state[value] = tuple(islice(results, len(_tile_types(value))))
        self._hold(kept, list(results))


def _tile_types(value: SSAValue) -> list[Any]:
    return [value.type, *[_INDEX] * tensor_of(value).rank]


def _whole(op: Operation, evaluator: Evaluator, *operands: Value) -> Sequence[Value]:
    return evaluator.run_op(op, operands)


def _blank(first: StoreOp, evaluator: Evaluator) -> list[Value]:
    return [blank_buffer(evaluator.backend, first, dtype_in(first.buffer))]


def _no_tile(key: SSAValue | ReduceOp, evaluator: Evaluator) -> list[Value]:
    """What is held for a value, or for a running result, until its op has run."""
    b = evaluator.backend
    if isinstance(key, ReduceOp):
        return [b.zeros((0,) * tensor_of(key.y).rank, running_dtype(key))]
    origin = (0,) * tensor_of(key).rank
    return [b.zeros(origin, dtype_in(key)), *origin]
