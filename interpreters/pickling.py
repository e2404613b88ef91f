"""Pickling a module. Left to itself, pickle recurses once for each op, and fails at a thousand."""

from __future__ import annotations

from typing import Any, NamedTuple

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from ..dialects import all_dialects, new_context
from ..dialects.mlir import COMPLETED


class _Value(NamedTuple):
    type: Attribute
    name_hint: str | None


class _Op(NamedTuple):
    kind: type[Operation] | str
    """The op's class, or its name if it is ours, since pickle cannot find a generated class."""
    operands: list[int]
    """Values are numbered in the order of their definitions."""
    results: list[_Value]
    properties: dict[str, Attribute]
    attributes: dict[str, Attribute]
    location: Any
    regions: list[list[tuple[list[_Value], list[_Op]]]]


class PickledModule:
    """Stands in for a module in a pickle, and comes out of it as a copy of that module."""

    def __init__(self, module: Operation) -> None:
        self._numbers: dict[SSAValue, int] = {}
        self._ours = {*all_dialects(), *COMPLETED}
        self._record = self._op(module)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._record, [], None)

    def _value(self, value: SSAValue) -> _Value:
        self._numbers[value] = len(self._numbers)
        return _Value(value.type, value.name_hint)

    def _op(self, op: Operation) -> _Op:
        return _Op(
            op.name if op.dialect_name() in self._ours else type(op),
            [self._numbers[operand] for operand in op.operands],
            list(map(self._value, op.results)),
            op.properties,
            op.attributes,
            op.location,
            [
                [
                    (list(map(self._value, b.args)), list(map(self._op, b.ops)))
                    for b in region.blocks
                ]
                for region in op.regions
            ],
        )


def _rebuilt(record: _Op, values: list[SSAValue], context: Any) -> Operation:
    context = context or new_context()

    def define(defined: Any, described: list[_Value]) -> None:
        for value, (_, name_hint) in zip(defined, described, strict=True):
            value.name_hint = name_hint
            values.append(value)

    kind = context.get_op(record.kind) if isinstance(record.kind, str) else record.kind
    op = kind.create(
        operands=[values[number] for number in record.operands],
        result_types=[result.type for result in record.results],
        properties=record.properties,
        attributes=record.attributes,
    )
    op.location = record.location
    define(op.results, record.results)
    for blocks in record.regions:
        op.add_region(region := Region())
        for arguments, ops in blocks:
            region.add_block(block := Block(arg_types=[argument.type for argument in arguments]))
            define(block.args, arguments)
            block.add_ops([_rebuilt(op, values, context) for op in ops])
    return op
