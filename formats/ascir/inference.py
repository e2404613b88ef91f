"""What a file leaves to upstream's tables: the dtypes of most nodes, and the chip."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from ...dialects.ascir.dtype_support import has_type_rules, support
from ...numerics.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, Architecture
from ...numerics.dtypes import BOOL, F32, U8, DType
from .records import INPUT_TYPES, AscNode, NodeError, Tensor

_NEWER = ARCHITECTURES["3510"]


def infer_dtypes(nodes: Sequence[AscNode], architecture: Architecture) -> None:
    """Fill in each dtype that is not given. `nodes` are in dependency order.

    A dtype that the chip lacks is no error here; `ascir-check-dtypes` reports it.
    """
    workspaces: dict[str, DType | None] = {}
    for node in nodes:
        inputs = tuple(map(dtype_of, node.sources))
        for position, tensor in enumerate(node.outputs):
            if node.type == "Output" and tensor.dtype is F32 and inputs:
                tensor.dtype = inputs[0]  # Upstream stores a dtype that was never set as f32.
            elif tensor.dtype is None and node.type == "Workspace" and not inputs:
                tensor.dtype = workspaces.get(node.name)
            elif tensor.dtype is None:
                tensor.dtype = _result(node.type, inputs, position, architecture)
            if node.type == "Workspace":
                workspaces[node.name] = tensor.dtype
            dtype_of(tensor)  # This raises if the dtype is still unknown.


def dtype_of(tensor: Tensor) -> DType:
    """Return the dtype of a tensor, or raise at its node if it has none."""
    if tensor.dtype is None:
        raise NodeError(tensor.node, "needs a dtype for its output")
    return tensor.dtype


@cache
def _result(
    op_type: str, inputs: tuple[DType, ...], position: int, architecture: Architecture
) -> DType | None:
    if op_type in INPUT_TYPES:
        return F32
    chips = (architecture, DEFAULT_ARCHITECTURE, _NEWER)
    rules = [rule for chip in chips if (rule := support(op_type, chip))]
    if not rules:
        return next(iter(inputs), None)
    if (like := rules[0].input_like(position)) is not None:
        return inputs[like] if like < len(inputs) else None
    choices = next(
        filter(None, (rule.output_dtypes(inputs, position) for rule in rules)),
        rules[0].output_dtypes((), position),
    )
    if len(choices) == 1:
        return choices[0]
    if set(choices) == {BOOL, U8}:
        return U8
    return inputs[0] if inputs and op_type != "Cast" and inputs[0].is_float else None


def implied_architecture(nodes: Sequence[AscNode], dtypes_are_legal: bool) -> Architecture | None:
    """Return 3510 if the nodes suit it and not 2201, and otherwise `None`.

    Dtypes count only if `dtypes_are_legal`, because a dump may come before they are made legal.
    """
    uses = {
        (node.type, tuple(map(dtype_of, node.sources)), tuple(map(dtype_of, node.outputs)))
        for node in nodes
        if has_type_rules(node.type)
    }

    def fits(chip: Architecture, with_dtypes: bool) -> bool:
        return all(
            (rule := support(op_type, chip)) and (not with_dtypes or rule.allows(inputs, outputs))
            for op_type, inputs, outputs in uses
        )

    for with_dtypes in (False, dtypes_are_legal):
        if not fits(DEFAULT_ARCHITECTURE, with_dtypes) and fits(_NEWER, with_dtypes):
            return _NEWER
    return None
