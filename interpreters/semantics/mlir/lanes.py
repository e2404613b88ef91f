"""Running the body of a `linalg` op for all the points of its loops at once.

A scalar of the body is a size if it is the same at all points, a `Linear` if it is an index that
moves evenly, and else lanes. So an op in a body has the semantics that it has on tensors.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from copy import copy
from typing import Any

from xdsl.dialects import affine, arith, cf, func, scf, tensor
from xdsl.dialects.builtin import IndexType, TensorType
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineDimExpr, AffineExpr

from ....dialects.ascend.functions import body_of
from ....dialects.ascend.sizes import Expr, Shape, Size, apply, maximum, minimum
from ....numerics import maths
from ....numerics.dtypes import BOOL, I64
from ....numerics.errors import AscendError, CannotRun
from ....numerics.limits import NESTING
from ...backend import Tensor, Value
from ...evaluator import Evaluator, recursion_error
from ..composites import replaced
from ..control_flow import checked_steps
from .accesses import Linear, extract, holds_throughout, with_rank
from .arithmetic import SIZE_FUNCTIONS, chosen
from .values import as_tensor, dtype_of

_AFFINE = {"Add": "+", "Mul": "*", "Mod": "mod", "FloorDiv": "floordiv", "CeilDiv": "ceildiv"}
_UNIFORM = (arith.ConstantOp, tensor.DimOp)
_ON_BITS = ("arith.sh", "arith.divui", "arith.remui", "arith.ceildivui")
"""Ops that run on lanes even where their operands are sizes.

On sizes they refuse some operands, although a later select may never choose the result.
"""


class Lanes:
    """The values of a body, on a block of points that has `shape` and starts at `origin`."""

    def __init__(self, evaluator: Evaluator, shape: Shape, origin: Shape | None = None) -> None:
        self.evaluator, self.b = evaluator, evaluator.backend
        self.shape, self._origin = shape, origin or (0,) * len(shape)
        self.values: dict[SSAValue, Any] = {}
        self._outer: Lanes | None = None
        self._mask: Tensor = None
        """Where the branch that is running is taken, if that is not everywhere."""
        self._callers: tuple[Operation, ...] = ()

    # Values

    def __getitem__(self, value: SSAValue) -> Any:
        if value in self.values:
            return self.values[value]
        if self._outer is None:
            return self.evaluator.values[value]
        x = self._outer[value]
        return x if isinstance(value.type, TensorType) else self._narrowed(x, self._outer)

    def _narrowed(self, x: Any, outer: Lanes) -> Any:
        """`x` of `outer`, on the points that this block has."""
        if outer.shape == self.shape or isinstance(x, Size):
            return x
        shifts = [own - other for own, other in zip(self._origin, outer._origin, strict=True)]
        if isinstance(x, Linear):
            moved = sum(shift * step for shift, step in zip(shifts, x.steps, strict=True))
            return Linear(x.offset + moved, x.steps)
        varies = [extent != 1 for extent in self.b.shape(x)]
        offsets = tuple(at if moves else 0 for at, moves in zip(shifts, varies, strict=False))
        shape = tuple(n if moves else 1 for n, moves in zip(self.shape, varies, strict=False))
        return self.b.slice(x, offsets, shape)

    def position(self, loop: int) -> Linear:
        """Return the iterator of the loop with this number, which is what `linalg.index` gives."""
        if not 0 <= loop < len(self.shape):
            raise AscendError(f"names the loop {loop} of {len(self.shape)}")
        return Linear.along(loop, len(self.shape), self._origin[loop])

    def tensor(self, x: Any, like: SSAValue) -> Tensor:
        """Return `x`, which stands for the SSA value `like`, as lanes of full rank."""
        return with_rank(self.b, as_tensor(self.b, self._plain(x), dtype_of(like)), len(self.shape))

    def _plain(self, x: Any) -> Value:
        """Return `x` as a size or as lanes, and never as a `Linear`."""
        if not isinstance(x, Linear):
            return x
        return x.lanes(self.b, self.shape) if x.loops(self.shape) else x.offset

    def _linear(self, x: Any) -> Any:
        return Linear(x, (0,) * len(self.shape)) if isinstance(x, Size) else x

    def read(self, x: Tensor, indices: Sequence[Any]) -> Tensor:
        """Return the element of `x` at `indices` for every point, as lanes."""
        return extract(self.b, x, list(map(self._linear, indices)), self.shape, self._mask)

    def affine(self, expr: AffineExpr, dims: Sequence[Any], symbols: Sequence[Any] = ()) -> Any:
        """Return the value of an affine expression: a size, a `Linear` or lanes."""
        if isinstance(expr, AffineConstantExpr):
            return expr.value
        if not isinstance(expr, AffineBinaryOpExpr):
            return (dims if isinstance(expr, AffineDimExpr) else symbols)[expr.position]  # pyright: ignore[reportAttributeAccessIssue]
        x, y = (self.affine(side, dims, symbols) for side in (expr.lhs, expr.rhs))
        return self._on_indices(_AFFINE[expr.kind.name], x, y)

    def _on_indices(self, name: str, x: Any, y: Any) -> Any:
        if isinstance(x, Size) and isinstance(y, Size):
            return self.b.compact_size(apply(name, x, y))
        if name == "+" and isinstance(x, Linear | Size) and isinstance(y, Linear | Size):
            return self._linear(x) + self._linear(y)
        if name == "*" and isinstance(x, Linear) and isinstance(y, Size):
            return x * y
        if name == "*" and isinstance(x, Size) and isinstance(y, Linear):
            return y * x
        if name == "ceildiv":
            floor = self._on_indices("floordiv", self._on_indices("*", x, -1), y)
            return self._on_indices("*", floor, -1)
        operands = [as_tensor(self.b, self._plain(side), I64) for side in (x, y)]
        return self.b.map(SIZE_FUNCTIONS[name], operands, I64)

    # Ops

    def run(self, block: Block, skipped: Container[object] = ()) -> None:
        """Run the ops of `block`, except its terminator and those that are `skipped`."""
        for op in block.ops:
            if op is block.last_op or op in skipped:
                continue
            results = self.evaluator.on_behalf_of(op, self._results, op)
            self.values.update(zip(op.results, results, strict=True))
            if isinstance(op, arith.CmpiOp):
                continue  # A branch may still look at the operands of its comparison.
            for value in op.operands:  # Free those that have no other user.
                is_from_here = isinstance(value, OpResult) and value.op.parent is block
                if is_from_here and value.has_one_use() and value.owner not in skipped:
                    del self.values[value]

    def yielded(self, block: Block) -> list[Tensor]:
        """Run `block`, and give the operands of its terminator as lanes."""
        self.run(block)
        given = block.last_op.operands if block.last_op else ()
        if any(isinstance(value.type, TensorType) for value in given):
            raise CannotRun("cannot be run: it gives a tensor at each point")
        return [self.tensor(self[value], value) for value in given]

    def _results(self, op: Operation) -> Sequence[Any]:
        operands = [self[operand] for operand in op.operands]
        match op:
            case linalg.IndexOp():
                return [self.position(op.dim.value.data)]
            case tensor.ExtractOp():
                return [self.read(operands[0], operands[1:])]
            case affine.ApplyOp():
                map_ = op.map.data
                return [self.affine(map_.results[0], operands, operands[map_.num_dims :])]
            case cf.AssertOp():
                return self.b.compute(op, (self._holds(operands[0], op.arg),))
            case scf.IfOp():
                return self._branch(op, self._plain(operands[0]))
            case scf.ForOp():
                return self._loop(op, list(map(self._plain, operands[:3])), operands[3:])
            case func.CallOp():
                return self._call(op, operands)
        is_arithmetic = op.dialect_name() in ("arith", "math")
        if not isinstance(op, _UNIFORM) and not (is_arithmetic and _are_scalars(op.results)):
            raise CannotRun("cannot be run in the body of another op")
        if any(isinstance(x, Linear) for x in operands) and (index := self._index(op, operands)):
            return index
        if op.name.startswith(_ON_BITS) and not isinstance(op.result_types[0], IndexType):
            operands = list(map(self.tensor, operands, op.operands))
        return self.b.compute(op, tuple(map(self._plain, operands)))

    def _index(self, op: Operation, operands: Sequence[Any]) -> list[Any] | None:
        """The result of arithmetic on a `Linear`, if it may stay one."""
        if len(op.results) != 1 or dtype_of(op.results[0]) is not I64:
            return None
        x, y = operands[0], operands[-1]
        match op:
            case arith.IndexCastOp():
                return [x]
            case arith.AddiOp():
                return [self._on_indices("+", x, y)]
            case arith.SubiOp():
                return [self._on_indices("+", x, self._on_indices("*", y, -1))]
            case arith.MuliOp():
                return [self._on_indices("*", x, y)]
            case arith.SelectOp() if isinstance(x, Size):
                sides = list(map(self._linear, operands[1:]))
                if all(isinstance(side, Linear) for side in sides):
                    return [self._either(x, *sides)]
        return None

    def _either(self, condition: Size, x: Linear, y: Linear) -> Linear:
        def select(a: Size, b: Size) -> Size:
            return a if a == b else apply("select", condition, a, b)

        # A dynamic broadcast takes `select(n == 1, 0, i)`. If `i < n`, that is `i` in any case.
        steps = (
            b if isinstance(condition, Expr) and condition == apply("eq", n, 1) else select(a, b)
            for a, b, n in zip(x.steps, y.steps, self.shape, strict=True)
        )
        return Linear(select(x.offset, y.offset), tuple(steps))

    def _holds(self, condition: Any, value: SSAValue) -> Size:
        if self._mask is None and isinstance(condition, Size):
            return condition
        truths = self.tensor(condition, value)
        if self._mask is not None:
            truths = chosen(self.b, self._mask, truths, self.b.constant(1, BOOL))
        return holds_throughout(self.b, truths)

    # Regions

    def _inner(self) -> Lanes:
        inner = copy(self)
        inner.values, inner._outer = {}, self
        return inner

    def _side(self, region: Region) -> list[Tensor]:
        return self.yielded(region.block) if region.blocks else []

    def _branch(self, op: scf.IfOp, condition: Value) -> Sequence[Tensor]:
        b = self.b
        if isinstance(condition, int):
            return self._inner()._side(op.true_region if condition else op.false_region)
        if split := self._split_by(op.cond):
            return self._branch_by_position(op, *split)
        truths, sides = self.tensor(condition, op.cond), []
        masks = truths, b.map(maths.logical_not, [truths], BOOL)
        for region, mask in zip(op.regions, masks, strict=True):
            inner = self._inner()
            is_nested = self._mask is not None
            inner._mask = b.map(maths.logical_and, [self._mask, mask], BOOL) if is_nested else mask
            sides.append(inner._side(region))
        return [chosen(b, truths, *pair) for pair in zip(*sides, strict=True)]

    def _split_by(self, condition: SSAValue) -> tuple[int, Size] | None:
        """If `condition` is `iterator < bound`, return that loop and how many steps satisfy it."""
        test = condition.owner
        if not isinstance(test, arith.CmpiOp) or condition not in self.values:
            return None
        predicate = arith.CMPI_COMPARISON_OPERATIONS[test.predicate.value.data]
        index, bound = self[test.lhs], self[test.rhs]
        if not (isinstance(index, Linear) and isinstance(bound, Size)):
            return None
        loops = index.loops(self.shape)
        if len(loops) != 1 or index.steps[loops[0]] != 1 or predicate not in ("ult", "slt"):
            return None
        is_natural = (self.b.compact_size(apply("ge", x, 0)) == 1 for x in (index.offset, bound))
        if predicate == "ult" and not all(is_natural):
            return None
        count = minimum(maximum(bound - index.offset, 0), self.shape[loops[0]])
        return loops[0], self.b.compact_size(count)

    def _branch_by_position(self, op: scf.IfOp, loop: int, count: Size) -> list[Tensor]:
        """Run each side on its own part of the loop. StableHLO's lowering writes a concat so."""
        b, sides = self.b, []
        parts = (0, count), (count, self.shape[loop] - count)
        for region, (start, extent) in zip(op.regions, parts, strict=True):
            if extent == 0:
                continue
            inner = self._inner()
            inner.shape = replaced(self.shape, loop, extent)
            inner._origin = replaced(self._origin, loop, self._origin[loop] + start)
            inner._mask = None if self._mask is None else inner._narrowed(self._mask, self)
            sides.append([b.broadcast(x, inner.shape) for x in inner._side(region)])
        return [b.concat(pieces, loop) for pieces in zip(*sides, strict=True)]

    def _loop(self, op: scf.ForOp, bounds: Sequence[Any], first: Sequence[Any]) -> Sequence[Tensor]:
        if not all(isinstance(bound, Size) for bound in bounds) or not _are_scalars(op.results):
            raise CannotRun("cannot be run: its bounds or its tensors differ from point to point")
        b, block = self.b, op.body.block

        def body(iterator: Size, carried: Sequence[Tensor]) -> list[Tensor]:
            inner = self._inner()
            inner.values.update(zip(block.args, [iterator, *carried], strict=True))
            return [b.broadcast(x, self.shape) for x in inner.yielded(block)]

        carried = [b.broadcast(x, self.shape) for x in map(self.tensor, first, op.results)]
        with checked_steps(op, b, *bounds) as steps:
            return b.loop(steps, carried, body, [False] * len(carried))

    def _call(self, op: func.CallOp, operands: Sequence[Any]) -> Sequence[Tensor]:
        function = self.evaluator.callee(op)
        if _are_scalars(op.operands) and (shortcut := self.b.shortcut(function)):
            return [shortcut(*map(self.tensor, operands, op.operands))]
        if function in self._callers:
            raise recursion_error(function)
        NESTING.check(len(self._callers), "the chain of calls")
        inner, block = self._inner(), body_of(function)
        if len(block.args) != len(operands):
            raise AscendError("does not match the function that it calls")
        inner._callers += (function,)
        inner.values.update(zip(block.args, operands, strict=True))
        return inner.yielded(block)


def _are_scalars(values: Sequence[SSAValue]) -> bool:
    return not any(isinstance(value.type, TensorType) for value in values)
