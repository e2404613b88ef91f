"""What `linalg`'s ops compute. Each is a nest of loops, with a map for each operand and a body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, MemRefType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.ir.affine import AffineConstantExpr, AffineDimExpr, AffineMap

from ....dialects.ascend.functions import body_of, returned
from ....dialects.ascend.sizes import Shape, Size, apply
from ....dialects.mlir.linalg import SoftmaxOp, without_loops
from ....dialects.mlir.linalg_syntax import rank_of
from ....numerics import maths
from ....numerics.errors import AscendError, CannotRun
from ...backend import Backend, Steps, Tensor, Value
from ...evaluator import Evaluator
from ...registry import control, semantics
from ..composites import replaced
from . import accumulations, reductions
from .accesses import Linear, regrouped
from .accumulations import Search
from .lanes import Lanes
from .values import as_tensor, dtype_of


def _maps_of(op: Any) -> list[AffineMap]:
    if isinstance(op, LinalgStructuredOperation):
        return [attribute.data for attribute in op.get_indexing_maps()]
    is_reduce = isinstance(op, linalg.ReduceOp)
    rank = rank_of(op.input if is_reduce else op.init)
    maps = [AffineMap.identity(rank), without_loops(rank, op.dimensions.get_values())]
    return maps if is_reduce else maps[::-1]


def _loops_in(map_: AffineMap) -> set[int]:
    return {loop for loop, is_used in enumerate(map_.used_dims_bit_vector()) if is_used}


class _Nest:
    """The loop nest of one structured op, for one run on given operands."""

    def __init__(self, op: Operation, evaluator: Evaluator, operands: Sequence[Value]) -> None:
        self._op, self._evaluator, self._b = op, evaluator, evaluator.backend
        self._operands, self._maps, self._block = operands, _maps_of(op), body_of(op)
        self._inputs = len(operands) - len(op.results)
        self._accumulators = self._block.args[self._inputs :]
        if any(isinstance(operand_type, MemRefType) for operand_type in op.operand_types):
            raise CannotRun("cannot be run on memrefs, but only on tensors")
        given = [value.type for value in returned(op)]
        wanted = [accumulator.type for accumulator in self._accumulators]
        if given != wanted or len(self._maps) != len(operands):
            raise AscendError("must yield one element of each of its outputs")
        self._shape = self._extents()
        self._reduced = [
            [n for n, extent in enumerate(self._shape) if extent != 1 and n not in _loops_in(map_)]
            for map_ in self._maps[self._inputs :]
        ]

    def _extents(self) -> Shape:
        extents: dict[int, Size] = {}
        for x, map_ in zip(self._operands, self._maps, strict=True):
            for dim, index in enumerate(map_.results):
                if isinstance(index, AffineDimExpr):
                    own = self._b.shape(x)[dim]
                    known = extents.setdefault(index.position, own)
                    if known != own:
                        message = f"has operands of the extents {{}} and {{}} on its loop {index}"
                        self._b.require(apply("eq", known, own), message, known, own)
        return tuple(extents[loop] for loop in range(self._maps[0].num_dims))

    def _lanes(self, shape: Shape, origin: Shape | None = None, count: int | None = None) -> Lanes:
        """The body, with the elements of the first `count` operands as its arguments."""
        lanes = Lanes(self._evaluator, shape, origin)
        at = [lanes.position(loop) for loop in range(len(shape))]
        for number, argument in enumerate(self._block.args[:count]):
            x, indices = self._operands[number], self._maps[number].results
            if not isinstance(self._op.operands[number].type, TensorType):
                lanes.values[argument] = x
            elif argument.first_use:
                lanes.values[argument] = lanes.read(
                    x, [lanes.affine(index, at) for index in indices]
                )
        return lanes

    def results(self) -> tuple[Tensor, ...]:
        """Run the nest, and return a tensor for each output."""
        outputs = self._operands[self._inputs :]
        if 0 in self._shape:
            return tuple(outputs)
        if any(self._reduced):
            found = self._at_once() or self._step_by_step()
        else:
            found = self._lanes(self._shape).yielded(self._block)
        return tuple(map(self._placed, found, outputs, self._maps[self._inputs :]))

    def _placed(self, x: Tensor, output: Tensor, map_: AffineMap) -> Tensor:
        """Return the op's result for `output`, from the lanes `x` that its body yields."""
        b, indices, kept = self._b, map_.results, _loops_in(map_)
        loops = [[index.position] if isinstance(index, AffineDimExpr) else [] for index in indices]
        offsets = [index.value if isinstance(index, AffineConstantExpr) else 0 for index in indices]
        is_plain = all(isinstance(index, AffineDimExpr | AffineConstantExpr) for index in indices)
        if not is_plain or sum(map(len, loops)) != len(kept):
            raise CannotRun(f"cannot be run: the map {map_} of an output does more than pick loops")
        whole = tuple(extent if loop in kept else 1 for loop, extent in enumerate(self._shape))
        x = regrouped(b, b.broadcast(x, whole), loops)
        if all(loop or extent == 1 for loop, extent in zip(loops, b.shape(output), strict=True)):
            return x
        return b.insert(b.copy(output), x, tuple(offsets))

    # Reductions

    def _at_once(self) -> list[Tensor] | None:
        """The results, if the body is one of the reductions that a backend has."""
        ops = accumulations.dependent_ops(self._block, self._accumulators)
        given, dependent = returned(self._op), {*ops, *self._accumulators}
        if not all(op.results and not op.regions for op in ops):
            return None
        pairs = zip(self._accumulators, given, strict=True)
        combinations = [accumulations.combination(*pair, dependent) for pair in pairs]
        if None in combinations:
            search = accumulations.search(ops, self._accumulators, given)
            return self._search(search, ops) if search else None
        lanes = self._lanes(self._shape)
        loops_of = dict(zip(self._block.args, map(_loops_in, self._maps), strict=False))
        steps = list(zip(filter(None, combinations), self._reduced, strict=True))
        factors = [reductions.factors_of(found, loops_of, loops) for found, loops in steps]
        products = (found.term.owner for (found, _), x in zip(steps, factors, strict=True) if x)
        lanes.run(self._block, {*ops, *products})
        starts = (
            lanes.tensor(lanes[accumulator], accumulator) for accumulator in self._accumulators
        )
        return [
            reductions.contracted(lanes, pair, start, loops)
            if pair
            else reductions.combined(lanes, found, start, loops)
            for (found, loops), pair, start in zip(steps, factors, starts, strict=True)
        ]

    def _search(self, found: Search, ops: Sequence[Operation]) -> list[Tensor] | None:
        loops, order = self._reduced[0], (found.position, 1 - found.position)
        if loops != self._reduced[1]:
            return None
        lanes = self._lanes(self._shape)
        lanes.run(self._block, ops)
        labels = lanes[found.label]
        counts = isinstance(labels, Linear) and labels == reductions.counting(loops, self._shape)
        counts = counts or [_counted_loop(found.label)] == loops
        if found.stops_at_nan and not counts:
            return None
        extreme, label, best = reductions.searched(lanes, found, loops, counts)
        starts = [_splat_of(self._op.operands[self._inputs + n]) for n in order]
        if counts and reductions.starts_afresh(found, *starts):
            return [(extreme, label)[n] for n in order]

        def joined_with_start(value: Tensor, position: int) -> Tensor:
            lanes.values.update({found.value: value, found.label: label})
            lanes.run(self._block, {*self._block.ops}.difference(ops))
            return lanes[returned(self._op)[position]]

        joined = joined_with_start(extreme, order[0]), joined_with_start(best, order[1])
        return [joined[n] for n in order]

    def _step_by_step(self) -> Sequence[Tensor]:
        """Run the reduced loops in order, and the points of all other loops at once."""
        b, (loops, *others) = self._b, self._reduced
        if any(other != loops for other in others):
            raise CannotRun("cannot be run: its outputs are reduced along different loops")
        shape = tuple(1 if loop in loops else n for loop, n in enumerate(self._shape))

        def run(depth: int, origin: Shape, carried: Sequence[Tensor]) -> Sequence[Tensor]:
            if depth == len(loops):
                lanes = self._lanes(shape, origin, self._inputs)
                lanes.values.update(zip(self._accumulators, carried, strict=True))
                return [b.broadcast(x, shape) for x in lanes.yielded(self._block)]
            loop = loops[depth]

            def body(at: Size, values: Sequence[Tensor]) -> Sequence[Tensor]:
                return run(depth + 1, replaced(origin, loop, at), values)

            steps = Steps(f"d{loop}", 0, self._shape[loop], 1)
            return b.loop(steps, carried, body, [False] * len(carried))

        first = self._lanes(shape).values
        starts = (
            first.get(accumulator, b.constant(0, dtype_of(accumulator)))
            for accumulator in self._accumulators
        )
        return run(0, (0,) * len(shape), [b.broadcast(start, shape) for start in starts])


def _counted_loop(value: SSAValue) -> int | None:
    """The loop whose position `value` is, perhaps by way of a tensor of positions."""
    if isinstance(value.owner, arith.IndexCastOp):
        index = value.owner.input.owner
        return index.dim.value.data if isinstance(index, linalg.IndexOp) else None
    nest = value.block.parent_op() if isinstance(value, BlockArgument) else None
    if not isinstance(nest, LinalgStructuredOperation) or not isinstance(value, BlockArgument):
        return None
    source = nest.operands[value.index].owner
    if not isinstance(source, linalg.GenericOp) or len(source.operands) != 1:
        return None
    loop, filled = _counted_loop(returned(source)[0]), _maps_of(source)[0].results
    if loop is None or AffineDimExpr(loop) not in filled:
        return None
    index = _maps_of(nest)[value.index].results[filled.index(AffineDimExpr(loop))]
    return index.position if isinstance(index, AffineDimExpr) else None


def _splat_of(value: SSAValue) -> object:
    """The one number that a tensor is plainly filled with."""
    owner = value.owner.inputs[0].owner if isinstance(value.owner, linalg.FillOp) else value.owner
    constant: Any = owner.value if isinstance(owner, arith.ConstantOp) else None
    if isinstance(constant, DenseIntOrFPElementsAttr):
        return next(constant.iter_values()) if len(constant) and constant.is_splat() else None
    return constant.value.data if hasattr(constant, "value") else None


@control.register(LinalgStructuredOperation | linalg.ReduceOp | linalg.BroadcastOp)
def _structured(op: Operation, evaluator: Evaluator, *operands: Value) -> tuple[Tensor, ...]:
    if isinstance(op, linalg.FillOp) and len(operands) == 2 and op.results:
        # xDSL's body leaves out the cast to the output's type.
        b, value = evaluator.backend, op.inputs[0]
        element = b.cast(as_tensor(b, operands[0], dtype_of(value)), dtype_of(op.results[0]))
        return (b.broadcast(element, b.shape(operands[1])),)
    return _Nest(op, evaluator, operands).results()


@semantics.register
def _softmax(op: SoftmaxOp, b: Backend, x: Tensor, output: Tensor) -> Tensor:
    if not op.results:
        raise CannotRun("cannot be run on memrefs, but only on tensors")
    x, dims = b.widen(x), [op.dimension.value.data]
    wide = b.dtype(x)
    weights = b.map(maths.exp, [b.map(maths.subtract, [x, b.reduce(x, "max", dims)], wide)], wide)
    shares = b.map(maths.divide, [weights, b.reduce(weights, "sum", dims)], wide, dtype=wide)
    return b.cast(shares, dtype_of(op.results[0]))
