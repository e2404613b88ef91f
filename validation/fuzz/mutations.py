"""Small random changes to a graph, near the ops that a pass rewrote.

A pass that is right on one graph is likeliest to be wrong on a neighbour: the same pattern with a
second user, another constant, dtype or clause, or inside a loop.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from random import Random
from typing import Any

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, ModuleOp
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import verify
from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.clauses import REQUIRED, Sizes
from ...dialects.ascend.functions import body_of, callee_name, entry_point
from ...dialects.ascend.types import dtype_in, with_dtype
from ...dialects.ascir.memory import Access
from ...dialects.tile.base import TileOp
from ...dialects.tile.views import ViewOp
from ..diff.edits import extents_in, with_extent
from ..diff.graphs import structure_of
from .ascir_builder import AscirBuilder
from .builder import REFUSALS, Builder, Unsuitable, sources_of, terminator_of, visible_values
from .choices import Feature
from .clauses import draw_clause, draw_clauses, open_clauses
from .edits import (
    infer_again,
    inner_ops,
    redirect,
    set_operand,
    sweep,
    unused_ops,
    update_signatures,
)
from .graphs import Generator
from .tile_builder import INDEX, TileBuilder, room_of
from .tile_control import new_branch, new_loop

Mutation = Callable[[Builder, Any], None]
"""Is given a builder whose anchor is an op, and that op."""
_WEIGHTS: dict[Mutation, float] = {}
_ATTEMPTS = 12


def _mutation(weight: float) -> Callable[[Mutation], Mutation]:
    def register(mutation: Mutation) -> Mutation:
        _WEIGHTS[mutation] = weight
        return mutation

    return register


def _need(condition: object) -> None:
    if not condition:
        raise Unsuitable


def _some_operand(b: Builder, op: Operation) -> tuple[int, SSAValue]:
    return b.draw.pick([(n, x) for n, x in enumerate(op.operands) if b.is_tensor(x)])


def _some_result(b: Builder, op: Operation) -> SSAValue:
    return b.draw.pick(list(filter(b.is_tensor, op.results)))


def _some_kind(b: Builder, op: Operation) -> type[Operation]:
    """An op that the pass mentions, one that is like `op` or undoes it, or any other."""
    draw, catalogue = b.draw, b.catalogue
    if draw.chance(0.25):
        return draw.pick(
            [type(op), catalogue.sibling(draw, type(op)), *catalogue.inverses(type(op))]
        )
    return catalogue.mentioned_kind(draw) if draw.chance(0.8) else catalogue.any_kind(draw)


def _grown(b: Builder, kind: type[Operation], x: SSAValue) -> SSAValue:
    if (result := b.grow(kind, x)) is None:
        raise Unsuitable
    return result


def _move_past(b: Builder, op: Operation) -> None:
    _need(op.next_op)
    b.anchor = op.next_op  # pyright: ignore[reportAttributeAccessIssue]
    b.pool += filter(b.is_tensor, op.results)


# Other ops


@_mutation(3)
def _change_kind(b: Builder, op: AscendOp) -> None:
    """Another op on the same operands, with the same clauses as far as it has them."""
    kind = b.catalogue.sibling(b.draw, type(op)) if b.draw.flip() else _some_kind(b, op)
    _need(isinstance(op, AscendOp) and issubclass(kind, AscendOp) and kind is not type(op))
    assert issubclass(kind, AscendOp)
    old, (_, x) = _some_result(b, op), _some_operand(b, op)
    clauses = draw_clauses(b.draw, kind, b.rank(x), dtype_in(x))
    clauses |= {name: each for name, each in op.clause_values().items() if name in kind.clauses()}
    keeps_type = type(op).__mro__[1] is kind.__mro__[1]
    redirect(old, b.add(kind(*op.tensors, type=op.result_types if keeps_type else None, **clauses)))


@_mutation(3)
def _grow_again(b: Builder, op: Operation) -> None:
    """A new op, or a new one of the same kind, on one of the operands and in the place of `op`."""
    old, (_, x) = _some_result(b, op), _some_operand(b, op)
    redirect(old, _grown(b, type(op) if b.draw.flip() else _some_kind(b, op), x))


@_mutation(4)
def _put_op_before(b: Builder, op: Operation) -> None:
    position, x = _some_operand(b, op)
    # It may also work on another operand, which the two then share.
    source = x if b.draw.chance(0.7) else _some_operand(b, op)[1]
    set_operand(op, position, _grown(b, _some_kind(b, op), source))


@_mutation(3)
def _put_op_after(b: Builder, op: Operation) -> None:
    old = _some_result(b, op)
    users = [use.operation for use in old.uses]
    _move_past(b, op)
    redirect(old, _grown(b, _some_kind(b, op), old), users)


@_mutation(1.5)
def _bypass(b: Builder, op: Operation) -> None:
    redirect(_some_result(b, op), _some_operand(b, op)[1])


# Other users and operands


@_mutation(3)
def _add_user(b: Builder, op: Operation) -> None:
    """One more user of an operand or a result: an output, or an op that leads to one."""
    values = [x for x in (*op.operands, *op.results) if x.type != INDEX]
    x = b.draw.pick(values)
    if op.next_op and (x in op.results or b.draw.flip()):
        _move_past(b, op)
    if op.parent is body_of(b.function) and (b.draw.chance(0.6) or not b.is_tensor(x)):
        b.expose(x)
    else:
        _use(b, _grown(b, _some_kind(b, op), x))


def _use(b: Builder, value: SSAValue) -> None:
    """Have `value` reach an output: by itself, or in the place of one that a region yields."""
    block = b.anchor.parent
    assert block is not None
    if block is body_of(b.function):
        b.expose(value)
        return
    end = terminator_of(block)
    end.operands[b.draw.pick([n for n, x in enumerate(end.operands) if x.type == value.type])] = (
        value
    )


@_mutation(2.5)
def _add_twin(b: Builder, op: Operation) -> None:
    """A copy of `op` that differs in one thing at most."""
    _need(op.results)
    _move_past(b, op)
    twin = b.insert(op.clone())
    if b.draw.chance(0.8):
        with b.before(twin):
            b.draw.pick((_change_clause, _change_clause, _swap_operands, _change_dtype))(b, twin)
    _use(b, b.draw.pick(twin.results))


@_mutation(3)
def _share_operand(b: Builder, op: Operation) -> None:
    position = b.draw.between(0, len(op.operands) - 1)
    old, near = op.operands[position], b.draw.pick(op.operands)
    if b.is_tensor(old):
        new = b.earlier(near, lambda x: x is not old and (x.type == old.type or b.draw.chance(0.1)))
    else:
        new = b.draw.pick([x for x in visible_values(op) if x.type == old.type])
    if new is None:
        raise Unsuitable
    set_operand(op, position, new)


@_mutation(3.5)
def _swap_operands(b: Builder, op: Operation) -> None:
    first, second = b.draw.shuffled(range(len(op.operands)))[:2]
    one, other = op.operands[first], op.operands[second]
    op.operands[first], op.operands[second] = other, one
    if one.type != other.type:
        infer_again([op])


@_mutation(3)
def _new_operand(b: Builder, op: Operation) -> None:
    """A scalar, a broadcast or an input in the place of an operand."""
    position, x = _some_operand(b, op)
    like = b.draw.pick([each for each in (x, *op.operands, *op.results) if b.is_tensor(each)])
    set_operand(op, position, b.operand_like(like, dtype_in(x)))


# Other clauses and types


@_mutation(6)
def _change_clause(b: Builder, op: Operation) -> None:
    draw = b.draw
    if isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
        op.properties["value"] = IntegerAttr(draw.between(-1, 5), op.value.type)
        return
    if not isinstance(op, AscendOp):
        raise Unsuitable
    clauses, inferred = op.clauses(), op.infer()
    lists = [name for name, x in clauses.items() if isinstance(x, Sizes) and getattr(op, name)]
    name = draw.pick([*open_clauses(type(op)), *lists])
    if name in op.properties and clauses[name].default is not REQUIRED and draw.chance(0.25):
        setattr(op, name, None)
    elif name in lists:
        sizes = list(getattr(op, name))
        at = draw.between(0, len(sizes) - 1)
        sizes[at] = draw.pick((0, 1, sizes[at] + 1, sizes[at] - 1, draw.pick(sizes)))
        setattr(op, name, sizes)
    else:
        typed = list(filter(b.is_tensor, (*op.operands, *op.results)))
        setattr(op, name, draw_clause(draw, type(op), name, b.rank(typed[0]), dtype_in(typed[0])))
    if op.infer() != inferred:
        infer_again([op])


@_mutation(3)
def _change_view(b: Builder, op: Operation) -> None:
    """Other strides for a load or a store, or a smaller valid block for a tensor."""
    if isinstance(b, AscirBuilder):
        access = op if isinstance(op, Access) else _some_operand(b, op)[1].owner
        _need(isinstance(access, Access))
        assert isinstance(access, Access)
        for name, value in b.view(access.view).items():
            setattr(access, name, value)
    elif isinstance(b, TileBuilder) and isinstance(op, TileOp) and b.draw.chance(0.4):
        op.valid = tuple(b.valid(room_of(op.results[0])))
    elif isinstance(b, TileBuilder):
        # All inputs of one type get it, as the tails of a kernel's tiles do.
        x, body = _some_operand(b, op)[1], body_of(b.function)
        alike = [each for each in body.args if b.is_tensor(each) and room_of(each) == room_of(x)]
        users = {each: [use.operation for use in each.uses] for each in alike}
        with b.before(next(iter(body.ops))):
            b.pool = []
            valid = b.valid(room_of(x))
            for each in alike if b.draw.chance(0.7) else [b.draw.pick(alike)]:
                redirect(each, b.add(ViewOp(each, valid=valid, type=each.type)), users[each])


@_mutation(2)
def _change_dtype(b: Builder, op: Operation) -> None:
    """Another dtype for one result, such as a cast's, or for one input of a `tile` function."""
    old = b.draw.pick([*op.results, *(x for x in op.operands if x in body_of(b.function).args)])
    new = Rewriter.replace_value_with_new_type(old, with_dtype(old.type, b.draw.dtype()))
    infer_again([use.operation for use in new.uses])


@_mutation(4)
def _change_dtype_throughout(b: Builder, op: Operation) -> None:
    old = dtype_in(b.draw.pick(list(filter(b.is_tensor, (*op.operands, *op.results)))))
    new = b.draw.dtype()
    for each in b.module.walk():
        arguments = [x for region in each.regions for block in region.blocks for x in block.args]
        for value in (*arguments, *each.results):
            with suppress(*REFUSALS):  # Such as an `index`, which has no dtype.
                if dtype_in(value) is old:
                    Rewriter.replace_value_with_new_type(value, with_dtype(value.type, new))


# Loops and branches


@_mutation(2)
def _enclose(b: Builder, op: Operation) -> None:
    """Move `op`, and some ops before it, into a new loop or one side of a new branch."""
    if not isinstance(b, TileBuilder):
        raise Unsuitable
    result, moved = _some_result(b, op), [op]
    while b.draw.flip() and moved[0].prev_op:
        moved.insert(0, moved[0].prev_op)
    outside = [x for each in moved for x in each.operands if x.owner not in moved]
    b.anchor, b.pool = moved[0], [x for x in b.pool if x.owner not in moved]
    start = b.draw.pick([x for x in outside if x.type == result.type] or [b.argument(result.type)])
    around = new_loop(b, [start]) if b.draw.chance(0.6) else new_branch(b, [start])
    block = b.draw.pick(around.regions).block
    redirect(result, around.results[0])
    for each in moved:
        each.detach()
        Rewriter.insert_op(each, InsertPoint.before(terminator_of(block)))
    terminator_of(block).operands = [result]
    if block.args and b.draw.chance(0.7):
        redirect(start, block.args[1], moved)


def _resized(generator: Generator, module: ModuleOp, rng: Random) -> ModuleOp:
    """A copy with one extent changed throughout: to 1, to another that it has, or to a symbol."""
    text, draw = str(module), generator.choices(rng, architecture_of(module))
    extents = sorted(extents_in(text))
    old = draw.pick([each for each in extents if each > 1])
    new = draw.pick((1, draw.pick(extents) or 1, draw.extent(), old + 1, 2 * old, "s0"))
    return generator.read(with_extent(text, old, new))


def _mutated(generator: Generator, module: ModuleOp, focus: Sequence[int], rng: Random) -> ModuleOp:
    if rng.random() < 0.06:
        return _resized(generator, module, rng)
    module = module.clone()
    ops, entry, spared = inner_ops(module), entry_point(module), unused_ops(module)
    op = ops[rng.choice(focus)] if focus and rng.random() < 0.75 else rng.choice(ops)
    if rng.random() < 0.25 and op.operands:
        op = owner if isinstance(owner := rng.choice(op.operands).owner, Operation) else op
    states: dict[Operation, object] = {
        each: _state(each) for each in ops if isinstance(each, AscendOp)
    }
    (mutation,) = rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    features = [Feature.VIEWS] if mutation is _change_view else [Feature.LOOSE]
    b = generator.builder(op, generator.choices(rng, architecture_of(module), features))
    mutation(b, op)
    sweep(module, entry, spared)
    update_signatures(module)
    b.complete()
    verify(module, lambda each: each in states and states[each] == _state(each))
    return module


def _state(op: Operation) -> object:
    """All that the verifier looks at in most ops. For the others, nothing equals it."""
    if callee_name(op) or "params" in op.properties:
        return object()
    return op.operand_types, op.result_types, dict(op.properties)


def trimmed(
    generator: Generator, module: ModuleOp, focus: Sequence[int], rng: Random
) -> tuple[ModuleOp, Sequence[int]]:
    """A copy with little more than the ops around one in `focus`, and its own focus.

    A small graph is quicker to judge, and a change to it is likelier to matter.
    """
    copy = module.clone()
    ops, entry = inner_ops(copy), entry_point(copy)
    rewritten, body = [ops[each] for each in focus], body_of(entry)
    near = [op for op in [body.find_ancestor_op_in_block(rng.choice(rewritten))] if op]
    for op in near:
        neighbours = [use.operation for result in op.results for use in result.uses]
        neighbours += [x.owner for each in op.walk() for x in each.operands]
        for other in (x for x in neighbours if isinstance(x, Operation) and x.parent is body):
            if other not in near and (op in rewritten or other in rewritten or op is near[0]):
                near += [other] if other is not body.last_op else []
    try:
        end = terminator_of(body)
        b = generator.builder(end)
        outputs, end.operands = [x for x in end.operands if x.owner in near], []
        for op in [each for each in body.ops if each in near]:
            for result in op.results:
                users = [use.operation for use in result.uses]
                is_needed = any(body.find_ancestor_op_in_block(each) not in near for each in users)
                if result in outputs or (is_needed and b.is_tensor(result)):
                    b.expose(result)
        for op in near:
            for x in op.operands:
                if x.owner not in near and b.is_tensor(x) and any(map(b.is_tensor, sources_of(x))):
                    with b.before(x.owner):  # pyright: ignore[reportArgumentType]
                        redirect(x, b.input_like(x.type))
        _need(end.operands)
        sweep(copy, entry)
        update_signatures(copy)
        verify(copy)
    except REFUSALS:
        return module, focus
    return copy, [position for position, op in enumerate(inner_ops(copy)) if op in rewritten]


def mutant(
    generator: Generator, module: ModuleOp, focus: Sequence[int], rng: Random
) -> ModuleOp | None:
    """A well-formed copy of `module` with one change, or `None` if none was found.

    `focus` has the positions, among `inner_ops`, of the ops around which most changes are made.
    """
    original = structure_of(module, module.walk())
    for _ in range(_ATTEMPTS):
        with suppress(*REFUSALS):
            changed = _mutated(generator, module, focus, rng)
            if structure_of(changed, changed.walk()) != original:
                return changed
    return None
