"""How to add loops, branches, calls and integer arithmetic to a random `tile` function."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i1
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.functions import body_of, defining_block, functions_in
from ...dialects.ascend.index_operands import index_value
from ...dialects.ascend.types import dtype_in, tensor_type
from ...dialects.tile import elementwise, views
from ...dialects.tile.base import TileOp
from .builder import Unsuitable, ancestors, terminator_of
from .catalogue import Catalogue
from .choices import Choices, Feature
from .tile_builder import INDEX, TileBuilder, empty_function, room_of
from .tile_recipes import RECIPES, window, write

_DEEPEST = 2
_DIVISIONS = (arith.DivSIOp, arith.RemSIOp, arith.FloorDivSIOp, arith.CeilDivSIOp)
_ARITHMETIC = (
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.MinSIOp, arith.MaxSIOp),
    *(arith.AndIOp, arith.OrIOp, arith.XOrIOp, *_DIVISIONS),
)
_ACCUMULATIONS = (elementwise.AddOp, elementwise.SubOp, elementwise.MulOp, elementwise.MaximumOp)
MLIR_OPS = (
    *(scf.ForOp, scf.IfOp, scf.YieldOp, func.CallOp, tensor.DimOp, tensor.ExtractOp),
    *(tensor.EmptyOp, arith.CmpiOp, arith.SelectOp, arith.ConstantOp, *_ARITHMETIC),
)
"""The ops of MLIR's dialects that a `tile` function may hold."""


def _check_room(b: TileBuilder) -> None:
    if len(ancestors(b.anchor)) - 3 >= _DEEPEST:
        raise Unsuitable


def _successor(b: TileBuilder, x: SSAValue, others: Sequence[SSAValue]) -> SSAValue:
    """A value of the type of `x`, to take its place in the next step or after a branch."""
    draw = b.draw
    if x.type == INDEX:
        return b.add(arith.AddiOp(x, b.integer()))
    made = [each for each in b.pool if defining_block(each) is b.anchor.parent]
    made = [each for each in made if each.type == x.type and not each.first_use and each is not x]
    if made and draw.chance(0.6):
        return made[-1]
    with suppress(Unsuitable):
        match draw.between(0, 5):
            case 0 | 1:
                block = b.first_of(lambda: window(b, views.ViewOp, draw.pick((x, b.like(x)))))
                if draw.flip():
                    block = b.grow(b.catalogue.mentioned_kind(draw), block) or block
                return b.first_of(lambda: write(b, views.AssembleOp, block, x))
            case 2 | 3:
                return b.make(draw.pick(_ACCUMULATIONS), *draw.shuffled([x, b.like(x)]))
    return draw.pick([each for each in (x, x, *others, *b.pool[-6:]) if each.type == x.type])


def _fill(b: TileBuilder, block: Block, places: Sequence[SSAValue]) -> None:
    """Add a few ops to the body of a loop or a branch, and yield a successor for each place."""
    end = terminator_of(block)
    with b.before(end, list(filter(b.is_tensor, block.args))[::-1]):
        b.grow_some(b.draw.pick((0, 1, 1, 2, 3)))
        end.operands = [_successor(b, each, places) for each in places]


def _carried(b: TileBuilder, x: SSAValue) -> list[SSAValue]:
    others = [b.draw.pick((b.like, b.like, lambda _: b.value()))(x) for _ in range(2)]
    return b.draw.shuffled([x, *others[: b.draw.pick((0, 0, 0, 1, 1, 2))]])


def _offer(b: TileBuilder, op: Operation) -> SSAValue:
    tensors = list(filter(b.is_tensor, op.results))
    b.pool += tensors
    return tensors[-1]


def new_loop(b: TileBuilder, initial: Sequence[SSAValue]) -> scf.ForOp:
    """A loop that carries `initial` and does nothing. It may take no step, or end within one."""
    draw = b.draw
    stop = b.integer() if draw.chance(0.3) else b.constant(draw.pick((0, 1, 1, 2, 2, 3, 4, 5, 7)))
    start, step = b.constant(draw.pick((0, 0, 0, 1, 2))), b.constant(draw.pick((1, 1, 1, 2, 3)))
    body = Block(arg_types=[INDEX, *(each.type for each in initial)])
    body.add_op(scf.YieldOp(*body.args[1:]))
    return b.insert(scf.ForOp(start, stop, step, initial, body))


@RECIPES.register(scf.ForOp, scf.YieldOp, weight=0.5)
def _loop(b: TileBuilder, kind: Any, x: SSAValue) -> SSAValue:
    _check_room(b)
    counters = [b.constant(1)] if b.draw.chance(0.15) else []
    loop = new_loop(b, [*_carried(b, x), *counters])
    _fill(b, loop.body.block, loop.body.block.args[1:])
    return _offer(b, loop)


def _condition(b: TileBuilder) -> SSAValue:
    draw = b.draw
    if draw.chance(0.15):
        return b.add(arith.ConstantOp(IntegerAttr(draw.between(0, 1), i1)))
    left = b.integer() if draw.chance(0.8) else b.constant(draw.between(-1, 3))
    right = b.constant(draw.between(-1, 3)) if draw.chance(0.8) else b.integer()
    relations = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    return b.add(arith.CmpiOp(left, right, draw.pick(relations)))


def new_branch(b: TileBuilder, values: Sequence[SSAValue]) -> scf.IfOp:
    """A branch both of whose sides give `values`. It often repeats an earlier condition."""
    earlier = [op.cond for op in ancestors(b.anchor)[1:] if isinstance(op, scf.IfOp)]
    earlier += [x.owner.cond for x in b.pool if isinstance(x.owner, scf.IfOp)]
    condition = b.draw.pick(earlier) if earlier and b.draw.chance(0.4) else _condition(b)
    then, otherwise = (Region(Block([scf.YieldOp(*values)])) for _ in range(2))
    return b.insert(scf.IfOp(condition, [each.type for each in values], then, otherwise))


@RECIPES.register(scf.IfOp, weight=0.3)
def _branch(b: TileBuilder, kind: Any, x: SSAValue) -> SSAValue:
    _check_room(b)
    branch = new_branch(b, values := _carried(b, x))
    then, otherwise = (side.block for side in branch.regions)
    _fill(b, then, values)
    if b.draw.chance(0.25):  # Two sides that are alike, for a mutation to set apart.
        branch.false_region.erase_block(otherwise, safe_erase=False)
        branch.true_region.clone_into(branch.false_region)
    else:
        _fill(b, otherwise, values)
    return _offer(b, branch)


@RECIPES.register(func.CallOp, weight=0.15)
def _call(b: TileBuilder, kind: Any, x: SSAValue) -> SSAValue:
    if b.function.next_op is not None:
        raise Unsuitable
    callee = empty_function(f"callee{len(functions_in(b.module))}", [x.type])
    b.insert(callee, InsertPoint.before(b.function))
    inner = TileBuilder(b.draw, b.catalogue, terminator_of(body_of(callee)))
    inner.grow_some(b.draw.between(1, 2))
    inner.finish()
    more = list(map(b.argument, callee.function_type.inputs.data[1:]))
    name, types = callee.sym_name.data, callee.function_type.outputs.data
    if b.draw.flip():
        _offer(b, b.insert(func.CallOp(name, [b.like(x), *more], types)))
    return _offer(b, b.insert(func.CallOp(name, [x, *more], types)))


@RECIPES.register(tensor.EmptyOp, weight=0.1)
def _empty(b: TileBuilder, kind: Any, x: SSAValue) -> SSAValue:
    empty = b.add(tensor.EmptyOp([], tensor_type(room_of(x), dtype_in(x))))
    return b.make(views.AssembleOp, x, into=empty, atomic=None)


@RECIPES.register(
    *(tensor.DimOp, tensor.ExtractOp, arith.CmpiOp, arith.SelectOp, arith.ConstantOp, *_ARITHMETIC),
    weight=0.4,
)
def _moving_view(b: TileBuilder, kind: Any, x: SSAValue) -> SSAValue:
    """An integer that `kind` computes, and a view of `x` that shows its value."""
    draw, room = b.draw, room_of(x)
    if max(room, default=1) < 2:
        raise Unsuitable
    small = b.constant(draw.pick((1, 2, 3, 4, -2) if kind in _DIVISIONS else (0, 1, 2, 3, 4, -1)))
    if kind is tensor.DimOp:
        number = b.extent(x)
    elif kind is tensor.ExtractOp:
        number = b.element()
    elif kind in (arith.CmpiOp, arith.SelectOp):
        lhs, rhs = draw.shuffled([b.integer(), small])
        number = b.add(arith.SelectOp(_condition(b), lhs, rhs))
    elif kind is arith.ConstantOp:
        number = small
    else:
        other = b.integer() if draw.chance(0.7) else b.constant(draw.between(-7, 7))
        lhs, rhs = (other, small) if kind in _DIVISIONS else draw.shuffled([other, small])
        number = b.add(kind(lhs, rhs))
    at = [index_value(number) % extent if extent == max(room) else 0 for extent in room]
    shape = [1 if extent == max(room) else extent for extent in room]
    b.pool.append(b.add(views.ViewOp(x, at=at, type=tensor_type(shape, dtype_in(x)))))
    return b.pool[-1]


def random_module(draw: Choices, catalogue: Catalogue, steps: int) -> ModuleOp:
    """A function of about `steps` ops. With the feature `CONTROL`, one is a loop or a branch."""
    module = ModuleOp([function := empty_function("main")])
    b = TileBuilder(draw, catalogue, terminator_of(body_of(function)))
    first = draw.between(0, steps - 1) if draw.chance(0.7, Feature.CONTROL) else steps
    b.grow_some(first)
    if first < steps:
        with suppress(Unsuitable):
            b.grow(draw.pick((scf.ForOp, scf.ForOp, scf.IfOp)))
        b.grow_some((steps - first) // 2)
    ops = (op for op in module.walk() if isinstance(op, TileOp))
    if Feature.TILES in draw.features and (first_op := next(ops, None)):
        first_op.vec = b.tile_shape(2)
    b.finish()
    return module
