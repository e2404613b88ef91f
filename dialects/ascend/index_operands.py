"""Sizes that name `index` values, as `affine.apply` does.

The text has `at [8 * %i, 0]`, and Python has `at=[8 * index_value(i), 0]`. The op holds the value
as an operand after its tensors, and the attribute refers to it by position: `8 * operand(0)`. So
xDSL's own passes see the use, and replacing the value changes the size.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary, ref

from xdsl.dialects.builtin import IndexType
from xdsl.ir import Operation, SSAValue, SSAValues

from .sizes import Shape, Size, Variable, substitute, variables_in

_variables: WeakKeyDictionary[SSAValue, Variable] = WeakKeyDictionary()
_next_serial = count()


def index_value(value: SSAValue) -> Variable:
    """Return the size that stands for an SSA value of type `index`."""
    if (variable := _variables.get(value)) is None:
        name = f"%{next(_next_serial):012}"
        variable = _variables[value] = Variable(name=name, reference=ref(value))
    return variable


@cache
def placeholder(position: int) -> Variable:
    """Return the size that stands, in an attribute, for the index operand at `position`."""
    return Variable(name=f"operand({position})")


def tensor_count(operands: Sequence[SSAValue]) -> int:
    """How many operands come before the trailing ones of type `index`."""
    found = len(operands)
    while found and type(operands[found - 1].type) is IndexType:
        found -= 1
    return found


def tensors_of(op: Operation) -> Sequence[SSAValue]:
    """An op's operands, without the `index` values that its sizes name."""
    operands = tuple(op.operands)
    return operands[: tensor_count(operands)]


def sizes_in(value: Size | Shape) -> Shape:
    """Return a clause's value as a tuple of sizes, whether it is one size or a list."""
    return value if isinstance(value, tuple) else (value,)


def _map_sizes(change: Callable[[Size], Size], value: Size | Shape) -> Any:
    return tuple(map(change, value)) if isinstance(value, tuple) else change(value)


def with_values(stored: Size | Shape, indices: Sequence[SSAValue]) -> Size | Shape:
    """Return the sizes of an attribute, with `indices` in the place of its placeholders."""
    values = {placeholder(n).name: index_value(index) for n, index in enumerate(indices)}
    return _map_sizes(lambda size: substitute(size, values), stored)


def with_placeholders(clauses: dict[str, Any]) -> tuple[dict[str, Any], list[SSAValue]]:
    """Return an op's size clauses as they are stored, and the index operands that they need."""
    named: dict[Variable, None] = {}
    for size in (size for value in clauses.values() for size in sizes_in(value)):
        named.update(dict.fromkeys(sorted(variables_in([size]), key=repr)))
    variables = [variable for variable in named if isinstance(variable.source, SSAValue)]
    positions = {variable.name: placeholder(n) for n, variable in enumerate(variables)}
    stored = {
        name: _map_sizes(lambda size: substitute(size, positions), value)
        for name, value in clauses.items()
    }
    return stored, [variable.source for variable in variables]


@cache
def let_accessors_skip_indices(op_class: Any) -> None:
    """IRDL finds an optional operand by counting all operands. Have it count only tensors."""
    for name, _ in op_class.get_irdl_definition().operands:
        pick = vars(op_class)[name].index
        setattr(op_class, name, property(lambda op, pick=pick: pick(SSAValues(tensors_of(op)))))
