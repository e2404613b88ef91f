"""From a function's records to SSA: one op for each node, and a value for each write."""

from __future__ import annotations

import json
from typing import Any

from xdsl.dialects.builtin import StringAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from ...dialects.ascend.functions import set_names
from ...dialects.ascend.places import OpError, location, name_value
from ...dialects.ascend.shapes import swap_last_two
from ...dialects.ascend.sizes import Shape, apply, symbol
from ...dialects.ascend.types import tensor_type
from ...dialects.tile import create, index, layout, matmul, opaque
from ...dialects.tile.extents import clamp, or_unknown
from ...dialects.tile.views import Reading, ReshapeOp, Writing
from ...numerics.errors import AscendError
from .clauses import clauses_of
from .dataflow import UPDATED_OPERAND, make_explicit
from .files import LOST
from .records import DumpedOp, Function, Tensor

_SIZED_BY_TYPE = (ReshapeOp, layout.Broadcast, layout.PadOp, layout.FillPadOp)
"""The ops whose operands do not tell how much of the result is valid."""


def build(function: Function, file: str) -> FuncOp:
    make_explicit(function)
    inputs = list(dict.fromkeys(function.inputs))
    outputs = list(dict.fromkeys(function.outputs))
    names = _names(inputs, "in")
    builder = _Builder(function, dict(zip(inputs, names, strict=True)))
    for node in function.nodes:
        try:
            builder.add(node)
        except AscendError as error:
            cause = error.cause.replace("' ", f"' ({node.name}) ", isinstance(error, OpError))
            raise AscendError(cause, node.place or function.place) from None
    for output in outputs:
        if output not in builder.values:
            raise AscendError(f"no op writes the outcast {output}", function.place)
    results = [builder.values[each] for each in outputs]
    block = builder.block
    block.add_op(ReturnOp(*results))
    built = FuncOp(function.name, (block.arg_types, [each.type for each in results]), Region(block))
    built.location = location(file)
    set_names(built, names, _names(outputs, "out"))
    return built


def _names(tensors: list[Tensor], prefix: str) -> list[str]:
    names: dict[str, None] = {}
    for position, tensor in enumerate(tensors):
        name = tensor.symbol or f"{prefix}{position}"
        names[f"{name}@{tensor.magic}" if name in names else name] = None
    return list(names)


def _type(tensor: Tensor) -> Attribute:
    return tensor_type(tensor.shape, tensor.dtype)


def _within(valid: Shape, tensor: Tensor) -> Shape:
    return tuple(
        n if room is None else clamp(n, room) for n, room in zip(valid, tensor.shape, strict=False)
    )


class _Builder:
    def __init__(self, function: Function, inputs: dict[Tensor, str]) -> None:
        self.block = Block(arg_types=map(_type, inputs))
        self.values: dict[Tensor, SSAValue] = dict(zip(inputs, self.block.args, strict=True))
        self.outputs = set(function.outputs)
        self.written: set[Tensor] = set()
        self.held: dict[Tensor, Shape] = {}
        """The valid extents that each value will have, to tell which ones need not be written."""
        boundary = (*function.inputs, *function.outputs)
        self.last_early_raw = max((each.raw for each in boundary), default=0) + 1
        for tensor, name in inputs.items():
            name_value(self.values[tensor], name)
            given = tensor.valid or [
                apply("dim", symbol(name), i) for i in range(len(tensor.shape))
            ]
            self.held[tensor] = tuple(
                n if room is None else room for n, room in zip(given, tensor.shape, strict=True)
            )

    def add(self, node: DumpedOp) -> None:
        kind, clauses = node.kind, clauses_of(node)
        operands = [self._value(each, node) for each in node.inputs]
        shared = [self.values[each] for each in node.outputs if each in self.written]
        if issubclass(kind, Writing):
            clauses |= self._writing(node, operands)
        elif issubclass(kind, Reading) and not shared:
            clauses |= self._reading(node, clauses)
        elif issubclass(kind, opaque.Opaque):
            operands += dict.fromkeys(shared)
            clauses |= {"opcode": node.opcode} if kind is opaque.UnknownOp else {}
            clauses |= {"callee": node.callee} if kind is opaque.CallOp else {}
        elif shared and len(operands) > UPDATED_OPERAND.get(node.opcode, len(operands)):
            operands[UPDATED_OPERAND[node.opcode]] = shared[0]
        elif shared:
            raise AscendError(f"{node.opcode} gives {node.outputs[0]}, which another op gives too")
        elif node.outputs:
            clauses |= self._computing(node)
        op = kind(*operands, type=[_type(each) for each in node.outputs], **clauses)
        op.location = location(node.file, node.line, name=node.name)
        if isinstance(op, opaque.Opaque) and node.attributes:
            op.attributes["upstream"] = StringAttr(json.dumps(node.attributes, default=str))
        self.block.add_op(op)
        for tensor, result in zip(node.outputs, op.results, strict=True):
            result.name_hint = f"t{abs(tensor.magic)}"
            self.values[tensor] = result
            self.written.add(tensor)
            if tensor not in self.held:
                self.held[tensor] = _within(self._stated(tensor), tensor)

    def _value(self, tensor: Tensor, reader: DumpedOp) -> SSAValue:
        if tensor not in self.values:
            raise AscendError(f"{reader.opcode} reads {tensor}, which nothing writes")
        return self.values[tensor]

    def _stated(self, tensor: Tensor) -> Shape:
        return tensor.valid or tuple(
            tensor.outer_extent(axis) if n is None else n for axis, n in enumerate(tensor.shape)
        )

    def _writing(self, node: DumpedOp, operands: list[SSAValue]) -> dict[str, Any]:
        target = node.outputs[0]
        offsets = target.relative(node.placement.offsets) if node.placement else ()
        clauses: dict[str, Any] = {"at": offsets if any(offsets) else None}
        if target in self.values:
            operands[1:] = [self.values[target]]
        elif len(operands) == 1:
            valid = self._stated(target)
            # A move writes to memory, whatever upstream has inferred to be valid there.
            if target in self.outputs or node.opcode == "COPY_OUT":
                valid = tuple(room or n for n, room in zip(valid, target.shape, strict=True))
            self.held[target] = _within(valid, target)
            clauses["valid"] = None if self.held[target] == target.shape else valid
        return clauses

    def _reading(self, node: DumpedOp, clauses: dict[str, Any]) -> dict[str, Any]:
        source, target, placement = node.inputs[0], node.outputs[0], node.placement
        offsets = source.relative(placement.offsets) if placement else (0,) * len(source.shape)
        left = [n - offset for n, offset in zip(self.held[source], offsets, strict=False)]
        if clauses.get("transpose") or getattr(node.kind, "TRANSPOSED", False):
            left = swap_last_two(left)
        implied = or_unknown(_within(tuple(left), target), symbol(f"extent of {node.name}"))
        valid = (placement and placement.valid) or target.valid
        if valid is None or _within(valid, target) == implied:
            valid = None
        self.held[target] = implied if valid is None else _within(valid, target)
        memory = target.memory or (placement and placement.memory)
        return {
            "at": offsets if any(offsets) else None,
            "valid": valid,
            "memory": memory if node.opcode in ("VIEW", "SLICE", "COPY_IN") else None,
            "transpose": clauses.get("transpose") and not getattr(node.kind, "TRANSPOSED", False),
        }

    def _computing(self, node: DumpedOp) -> dict[str, Any]:
        kind, target = node.kind, node.outputs[0]
        clauses = self._position(node)
        tile = ("cube", node.cube) if issubclass(kind, matmul.Matmul) else ("vec", node.vec)
        if min(tile[1], default=0) > 0 and kind is not ReshapeOp:
            clauses[tile[0]] = tile[1]
        if issubclass(kind, index.PagedGather) and target.shape:
            clauses["width"] = target.shape[-1]
        inherited = {n for each in node.inputs for n in self.held[each]}
        if target.valid is None and len(node.inputs) > 0 and node.inputs[0].shape == target.shape:
            self.held[target] = self.held[node.inputs[0]]
        elif issubclass(kind, _SIZED_BY_TYPE) or not node.inputs:
            is_full = all(self.held[each] == each.shape for each in node.inputs)
            valid = self._stated(target)
            if _within(valid, target) != target.shape or (target.valid and not is_full):
                clauses["valid"] = valid
        elif target.valid and any(
            n != room and n not in inherited
            for n, room in zip(_within(target.valid, target), target.shape, strict=True)
        ):
            clauses["valid"] = target.valid
        return clauses

    def _position(self, node: DumpedOp) -> dict[str, Any]:
        """A tile of a RANGE starts at its window, until a pass gives it storage of its own."""
        target = node.outputs[0]
        if node.kind is not create.RangeOp or node.attributes.get("DYN_SCALAR") != LOST:
            return {}
        is_window = target.memory is None and target.shape != target.raw_shape
        is_whole = target.shape == target.raw_shape and target.raw <= self.last_early_raw
        return {"first": sum(target.origin)} if is_window or is_whole else {}
