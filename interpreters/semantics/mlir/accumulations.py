"""Recognises the body of a `linalg` op as a sum, a product, an extreme or an argmax."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import permutations, product
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects import arith
from xdsl.ir import Block, Operation, SSAValue

from ....numerics.dtypes import BOOL, F64
from ...numpy_backend import NumpyBackend
from .values import as_tensor, dtype_of

_COMBINERS = {
    **dict.fromkeys(("arith.addf", "arith.addi"), "sum"),
    **dict.fromkeys(("arith.mulf", "arith.muli"), "prod"),
    **dict.fromkeys(("arith.maximumf", "arith.maxnumf", "arith.maxsi", "arith.maxui"), "max"),
    **dict.fromkeys(("arith.minimumf", "arith.minnumf", "arith.minsi", "arith.minui"), "min"),
}
_ON_TRUTHS = {"arith.ori": "max", "arith.andi": "min", "arith.maxui": "max", "arith.minui": "min"}
_ORDERING = ("cmpf", "cmpi", "select", "maximumf", "minimumf", "maxsi", "minsi", "maxui", "minui")
_LOGIC = ("andi", "ori", "xori")


def dependent_ops(block: Block, accumulators: Sequence[SSAValue]) -> list[Operation]:
    """Return the ops that depend on an accumulator, in order and without the terminator."""
    values, ops = set(accumulators), []
    for op in list(block.ops)[:-1]:
        if any(value in values for inner in op.walk() for value in inner.operands):
            ops.append(op)
            values.update(op.results)
    return ops


class Combination(NamedTuple):
    """An op `step` that combines an accumulator with a `term` which depends on no accumulator."""

    step: Operation
    term: SSAValue
    combiner: str


def combination(accumulator: SSAValue, result: SSAValue, others: set[Any]) -> Combination | None:
    """Return how `result` is combined from `accumulator`, or `None` if it is no plain reduction.

    `others` holds all the accumulators, and the ops that depend on one.
    """
    step, known = result.owner, _ON_TRUTHS if dtype_of(result) is BOOL else _COMBINERS
    if not (isinstance(step, Operation) and step.name in known and accumulator in step.operands):
        return None
    left, right = step.operands
    term = right if left is accumulator else left
    is_free = term not in others and term.owner not in others
    return Combination(step, term, known[step.name]) if is_free else None


class Search(NamedTuple):
    """A maximum or a minimum, with the label of the element that has it."""

    combiner: str
    position: int
    """The position of the extreme among the two results. The label is the other one."""
    value: SSAValue
    label: SSAValue
    is_unsigned: bool
    stops_at_nan: bool
    """Whether the label changes only for a better number, as in torch-mlir.

    Otherwise a NaN beats any number, and the least label wins a tie, as in JAX.
    """


def search(
    ops: Sequence[Operation], accumulators: Sequence[SSAValue], results: Sequence[SSAValue]
) -> Search | None:
    """Return the argmax or argmin that `ops` compute, or `None` if they do something else.

    Ops that only compare and select are fully described by their results on a few inputs, so they
    are run on those.
    """
    inner = {*accumulators, *(value for op in ops for value in op.results)}
    outer = dict.fromkeys(value for op in ops for value in op.operands if value not in inner)
    terms = [value for value in outer if not _is_truth_constant(value)]
    if len(accumulators) != 2 or len(terms) != 2 or not inner.issuperset(results):
        return None
    for (first, second), (value, label) in product(permutations(range(2)), permutations(terms)):
        roles = (value, accumulators[first]), (label, accumulators[second])
        signs = _signs(ops, roles) if dtype_of(label).is_integer else None
        if signs is None or len(signs[0]) > 1 or "u" in signs[1]:
            continue
        if found := _behaviour(ops, roles, (results[first], results[second])):
            return Search(found[0], first, value, label, "u" in signs[0], found[1])
    return None


def _is_truth_constant(value: SSAValue) -> bool:
    return isinstance(value.owner, arith.ConstantOp) and dtype_of(value) is BOOL


def _signs(ops: Sequence[Operation], roles: Sequence[Sequence[SSAValue]]) -> list[set[str]] | None:
    """How `ops` order the values and the labels: `s` with a sign, and `u` without.

    `None` if they mix the two, or do more than order them.
    """
    role_of = {value: role for role, pair in enumerate(roles) for value in pair}
    signs: list[set[str]] = [set(), set()]
    for op in ops:
        name = op.name.removeprefix("arith.")
        compared = op.operands[1:] if name == "select" else op.operands
        role, *others = {role_of.get(operand) for operand in compared} or [None]
        if others or name not in (_LOGIC if role is None else _ORDERING):
            return None
        if role is None:
            continue
        if isinstance(op, arith.CmpiOp):
            signs[role] |= {"s", "u"} & {*arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data]}
        elif name != "cmpf":
            signs[role] |= {name[-2]} if name.endswith(("si", "ui")) else set()
            role_of[op.results[0]] = role
    return signs


def _behaviour(
    ops: Sequence[Operation], roles: Sequence[Sequence[SSAValue]], results: Sequence[SSAValue]
) -> tuple[str, bool] | None:
    """Run `ops` on every order of two values and two labels, to learn which search they are.

    Returns the combiner and `Search.stops_at_nan`, or `None` if they match no search.
    """
    numbers = [0.0, 1.0, math.nan] if dtype_of(roles[0][0]).is_float else [0.0, 1.0]
    cases = np.array(list(product(numbers, numbers, (3.0, 4.0), (3.0, 4.0)))).T
    b, values = NumpyBackend({}), {}
    for value, column in zip((*roles[0], *roles[1]), cases, strict=True):
        values[value] = b.cast(column, dtype_of(value))
    for op in ops:
        constants = (x for x in op.operands if isinstance(x.owner, Operation) and x not in values)
        for value in constants:
            values[value] = as_tensor(b, b.compute(value.owner, ())[0], BOOL)  # pyright: ignore[reportArgumentType]
        (values[op.results[0]],) = b.compute(op, tuple(values[operand] for operand in op.operands))
    extreme, label = (b.cast(values[result], F64) for result in results)
    new, old, new_label, old_label = cases
    for combiner, pick, beats in (("max", np.maximum, np.greater), ("min", np.minimum, np.less)):
        if not np.array_equal(extreme, pick(new, old), equal_nan=True):
            continue
        if np.array_equal(label, np.where(beats(new, old), new_label, old_label)):
            return combiner, True
        stays = beats(old, new) | np.isnan(old) | ((old == new) & (old_label < new_label))
        if np.array_equal(label, np.where(stays, old_label, new_label)):
            return combiner, False
    return None
