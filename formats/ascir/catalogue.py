"""Upstream's names for our ops and for their inputs and outputs, from the declarations."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from ...dialects.ascend.base import is_unbounded
from ...dialects.ascir import Ascir
from ...dialects.ascir.base import AscirOp
from ...numerics.errors import AscendError, unknown_name
from .records import CALL_TYPES, INPUT_TYPES, OUTPUT_TYPES


@dataclass(frozen=True)
class Ports:
    """The names of the inputs and the outputs of a type of node, as a script spells them."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    many_inputs: bool = False
    """Whether the one input takes a list of tensors."""
    many_outputs: bool = False


_IRREGULAR = {
    **dict.fromkeys(INPUT_TYPES, Ports((), ("y",))),
    **dict.fromkeys((*OUTPUT_TYPES, "Workspace"), Ports(("x",), ("y",), many_inputs=True)),
    **dict.fromkeys(CALL_TYPES, Ports(("x",), ("y",), many_inputs=True, many_outputs=True)),
    "Store": Ports(("x",), ("y",)),
    **dict.fromkeys(("LaguerrePolynomialL", "LegendrePolynomialP"), Ports(("x", "n"), ("y",))),
}
"""Nodes whose inputs are not their op's operands, name for name."""


@cache
def _classes() -> dict[str, type[AscirOp]]:
    return {op.upstream_name(): op for op in Ascir.operations if issubclass(op, AscirOp)}


def op_class(op_type: str) -> type[AscirOp]:
    """Return our op class for an upstream type such as `TrueDiv`, or raise if there is none."""
    if op_type not in _classes():
        raise AscendError(unknown_name("op", op_type, (*_classes(), *_IRREGULAR)))
    return _classes()[op_type]


@cache
def ports(op_type: str) -> Ports:
    """Return the inputs and the outputs that a node of this upstream type has."""
    if op_type in _IRREGULAR:
        return _IRREGULAR[op_type]
    definition = op_class(op_type).get_irdl_definition()

    def names(declared: list[tuple[str, object]], single: str) -> tuple[str, ...]:
        return (single,) if len(declared) == 1 else tuple(name for name, _ in declared)

    operands: list[tuple[str, object]] = [*definition.operands]
    results: list[tuple[str, object]] = [*definition.results]
    return Ports(
        names(operands, "x"), names(results, "y"), is_unbounded(operands), is_unbounded(results)
    )
