"""From a function's records to SSA: one op for each node, and a value for each write."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from xdsl.dialects.builtin import StringAttr, TensorType, UnknownLoc
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Block, Region, SSAValue

from ...dialects.ascend.functions import NZ_KEY, WRITE_ONLY_KEY, set_name_list, set_names
from ...dialects.ascend.locations import OpError, location, name_value
from ...dialects.ascend.shapes import swap_last_two
from ...dialects.ascend.sizes import Shape, Size, apply, symbol
from ...dialects.ascend.types import tensor_type
from ...dialects.tile import create, index, layout, matmul, opaque
from ...dialects.tile.extents import clamp, or_unknown, plus
from ...dialects.tile.lowered import MoveIn
from ...dialects.tile.views import Placed, Reading, ReshapeOp, ViewOp, Writing
from ...numerics.errors import AscendError
from .aliases import is_covered, whole_of, written_form
from .clauses import clauses_of
from .dataflow import grow_outputs
from .expressions import computed_size
from .files import LOST
from .indices import Indices
from .records import UPDATED_OPERAND, DumpedOp, Function, Tensor

_SIZED_BY_TYPE = (ReshapeOp, layout.Broadcast, layout.PadOp, layout.FillPadOp)
"""The ops whose operands do not tell how much of the result is valid."""
_IS_INCAST = "IS_GLOBAL_INPUT"
"""Marks the view that the front end wraps round each incast."""


def build(function: Function, file: str) -> FuncOp:
    """Return one body as a function. A tensor that its loop carries has one name, in and out."""
    grow_outputs(function)
    outputs = list(dict.fromkeys(function.outputs))
    carried = {x: incast for x in outputs if (incast := _carried_from(function, x))}
    # What is written in another shape cannot go straight into the caller's array.
    earlier = {
        each: replace(each)
        for each in outputs
        if each not in carried and not is_covered(function, each)
        if written_form(function, each).shape != each.shape
    }
    carried |= earlier
    inputs = [*dict.fromkeys(function.inputs), *earlier.values()]
    names = _names(inputs, "in")
    indices = Indices(block := Block(arg_types=map(type_of, inputs)))
    values: dict[Tensor, SSAValue] = dict(zip(inputs, block.args, strict=True))
    for tensor, name in names.items():
        name_value(values[tensor], name)
        tensor.valid = tensor.valid or tuple(
            apply("dim", symbol(name), axis) if n is None else n
            for axis, n in enumerate(tensor.shape)
        )
    builder = BodyBuilder(function, indices, values)
    for outcast, incast in carried.items():
        if not is_covered(function, outcast):
            builder.start_from(outcast, values[incast])
    written = builder.build()
    results = [reshaped(indices, written[each], each) for each in outputs]
    block.add_op(ReturnOp(*results))
    built = FuncOp(function.name, (block.arg_types, [each.type for each in results]), Region(block))
    built.location = location(file)
    slotted = {name for tensor, name in names.items() if function.slots.get(tensor)}
    names |= _names(outputs, "out", slotted) | {x: names[each] for x, each in carried.items()}
    set_names(built, [names[each] for each in inputs], [names[each] for each in outputs])
    set_name_list(built, NZ_KEY, list(dict.fromkeys(name for x, name in names.items() if x.is_nz)))
    set_name_list(built, WRITE_ONLY_KEY, [names[each] for each in earlier])
    return built


def _carried_from(function: Function, outcast: Tensor) -> Tensor | None:
    """Return the incast that receives `outcast` on the next step of the loop, if there is one."""
    slots = set(function.slots.get(outcast, ()))
    alike = (each for each in function.inputs if type_of(each) == type_of(outcast))
    return next((each for each in alike if slots & {*function.slots.get(each, ())[:1]}), None)


def _names(tensors: list[Tensor], prefix: str, taken: Collection[str] = ()) -> dict[Tensor, str]:
    names: dict[str, Tensor] = {}
    for position, tensor in enumerate(tensors):
        name = tensor.symbol or f"{prefix}{position}"
        names[f"{name}@{tensor.magic}" if name in names or name in taken else name] = tensor
    return {tensor: name for name, tensor in names.items()}


def type_of(tensor: Tensor) -> TensorType:
    """Return the IR's type for a tensor of the dump."""
    return tensor_type(tensor.shape, tensor.dtype)


def reshaped(indices: Indices, value: SSAValue, form: Tensor) -> SSAValue:
    """Return all of `value` in the shape of `form`, and append a reshape if that needs one."""
    if value.type == type_of(form):
        return value
    valid = tuple(map(indices.lowered, form.extents())) if None in form.shape else None
    result = indices.add(ReshapeOp(value, type=type_of(form), valid=valid)).result
    result.name_hint = value.name_hint
    return result


def _within(valid: Shape, tensor: Tensor) -> Shape:
    return tuple(
        n if room is None else clamp(n, room) for n, room in zip(valid, tensor.shape, strict=False)
    )


class BodyBuilder:
    """Appends the ops of one body to the block of `indices`."""

    def __init__(
        self, function: Function, indices: Indices, inputs: dict[Tensor, SSAValue]
    ) -> None:
        self.function, self.indices = function, indices
        self.values = dict(inputs)
        self.written: set[Tensor] = set()
        self.valid_extents: dict[Tensor, Shape] = {each: each.extents() for each in inputs}
        """The valid extents that each value will have, to tell which ones need not be written."""
        self.outcasts = {each.storage: each for each in function.outputs if not each.is_window}
        """By the storage of each tensor that lies in an outcast's memory."""
        self.memory: dict[Tensor, SSAValue] = {}
        """What the memory of each outcast holds so far, in any shape."""
        self.in_memory: set[Tensor] = set()
        """The tensors that are read from there."""
        boundary = (*function.inputs, *function.outputs)
        self.last_early_raw = max((each.raw for each in boundary), default=0) + 1

    def start_from(self, outcast: Tensor, earlier: SSAValue) -> None:
        """Have `outcast` keep the elements of `earlier` that the body does not write."""
        self.memory[outcast] = earlier

    def share(self, outcast: Tensor, other: Tensor) -> None:
        """Have the writes of `outcast` go into the memory of the outcast `other`."""
        self.outcasts[outcast.storage] = other

    def build(self) -> dict[Tensor, SSAValue]:
        """Append the ops, and return each outcast's value in the shape of its last write."""
        for node in self.function.nodes:
            self.indices.location = location(node.file, node.line, name=node.name)
            try:
                self._add(node)
            except AscendError as error:
                cause = error.cause
                if isinstance(error, OpError):  # Put the node's name after that of the op.
                    cause = cause.replace("' ", f"' ({node.name}) ", 1)
                raise AscendError(cause, node.place or self.function.place) from None
        self.indices.location = UnknownLoc()
        results: dict[Tensor, SSAValue] = {}
        for each in self.function.outputs:
            value = self.memory.get(self.outcasts.get(each.storage, each)) or self.values.get(each)
            if value is None:
                raise AscendError(f"no op writes the outcast {each}", self.function.place)
            results[each] = self.values.get(each, value) if each not in self.in_memory else value
        return results

    def _add(self, node: DumpedOp) -> None:
        if self._only_renames(node):
            self.in_memory.add(node.outputs[0])
            return
        kind, clauses = node.kind, clauses_of(node)
        inputs = node.inputs
        if issubclass(kind, opaque.Opaque):  # A distributed op may name a token that no op gives.
            inputs = [each for each in inputs if each in self.values or each in self.in_memory]
        operands = [self._value(each, node) for each in inputs]
        results = node.outputs
        shared = [self.values[each] for each in results if each in self.written]
        outcast = self.outcasts.get(results[0].storage) if results else None
        if issubclass(kind, Writing):
            results = [whole_of(results[0], outcast)] if outcast else results
            clauses |= self._writing(node, operands, results[0], outcast)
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
        elif results:
            clauses |= self._computing(node)
        for name in kind.size_clauses():
            if (sizes := clauses.get(name)) is not None:
                lower = self.indices.lowered
                clauses[name] = lower(sizes) if isinstance(sizes, Size) else [*map(lower, sizes)]
        op = self.indices.add(kind(*operands, type=list(map(type_of, results)), **clauses))
        if isinstance(op, opaque.Opaque) and node.attributes:
            op.attributes["upstream"] = StringAttr(json.dumps(node.attributes, default=str))
        for tensor, result in zip(node.outputs, op.results, strict=True):
            self._record(node, tensor, result)
        if (number := node.size_given) is not None:
            origin = (0,) * len(node.outputs[0].shape)
            self.indices.define(computed_size(number), self.indices.element(op.results[0], origin))

    def _only_renames(self, node: DumpedOp) -> bool:
        """Return whether `node` gives what is already in an outcast's memory, at the same place."""
        if not (node.outputs and node.inputs and node.inputs[0] in self.in_memory):
            return False
        source, target = node.inputs[0], node.outputs[0]
        if source.storage != target.storage or not issubclass(node.kind, ReshapeOp | Placed):
            return False
        offsets = node.placement.offsets if node.placement else source.origin
        is_whole = target.shape == target.raw_shape
        return is_whole and offsets == source.origin and not issubclass(node.kind, MoveIn)

    def _record(self, node: DumpedOp, tensor: Tensor, result: SSAValue) -> None:
        """Note that `result` now holds `tensor`, and name it."""
        is_write = issubclass(node.kind, Writing)
        if is_write and tensor.given_name:
            name_value(result, tensor.given_name)
        elif (
            node.opcode == "VIEW" and node.inputs[0].given_name and node.attributes.get(_IS_INCAST)
        ):
            name_value(result, node.inputs[0].given_name)
        else:
            result.name_hint = tensor.name_hint
        if is_write and (outcast := self.outcasts.get(tensor.storage)):
            self.memory[outcast] = result
            self.in_memory.add(tensor)
            return
        self.values[tensor] = result
        self.written.add(tensor)
        if tensor not in self.valid_extents:
            self.valid_extents[tensor] = _within(self._stated(tensor), tensor)

    def _value(self, tensor: Tensor, reader: DumpedOp) -> SSAValue:
        if tensor in self.in_memory:
            return self._from_memory(tensor)
        if tensor not in self.values:
            raise AscendError(f"{reader.opcode} reads {tensor}, which nothing writes")
        return self.values[tensor]

    def _from_memory(self, tensor: Tensor) -> SSAValue:
        outcast = self.outcasts[tensor.storage]
        whole = whole_of(tensor, outcast)
        value = reshaped(self.indices, self.memory[outcast], whole)
        self.valid_extents[tensor] = (
            whole.extents() if whole.shape == tensor.shape else tensor.extents()
        )
        if whole.shape == tensor.shape:
            return value
        origin = list(map(self.indices.lowered, tensor.origin))
        return self.indices.add(ViewOp(value, at=origin, type=type_of(tensor))).result

    def _stated(self, tensor: Tensor) -> Shape:
        """Return the valid extents that the dump gives `tensor`, or else its whole shape."""
        return tensor.valid or tuple(
            tensor.outer_extent(axis) if n is None else n for axis, n in enumerate(tensor.shape)
        )

    def _writing(
        self, node: DumpedOp, operands: list[SSAValue], whole: Tensor, outcast: Tensor | None
    ) -> dict[str, Any]:
        """Return the clauses of a write, and add the tensor that it writes into to `operands`.

        `whole` is the target, or all of the outcast's memory if the target lies in that.
        """
        target = node.outputs[0]
        offsets = target.relative(node.placement.offsets) if node.placement else ()
        if offsets and whole is not target and len(offsets) == len(target.origin):
            offsets = plus(offsets, target.origin)
        clauses: dict[str, Any] = {"at": offsets if any(offsets) else None}
        if outcast in self.memory:
            operands[1:] = [reshaped(self.indices, self.memory[outcast], whole)]
        elif target in self.values:
            operands[1:] = [self.values[target]]
        elif len(operands) == 1:
            valid = self._stated(whole)
            # A move writes to memory, whatever upstream has inferred to be valid there.
            if outcast or node.opcode == "COPY_OUT":
                valid = whole.extents()
            self.valid_extents[target] = _within(valid, whole)
            clauses["valid"] = None if self.valid_extents[target] == whole.shape else valid
        return clauses

    def _reading(self, node: DumpedOp, clauses: dict[str, Any]) -> dict[str, Any]:
        """Return the clauses of a view or a read, without a `valid` that its operand implies."""
        source, target, placement = node.inputs[0], node.outputs[0], node.placement
        offsets = source.relative(placement.offsets) if placement else (0,) * len(source.shape)
        left = [n - offset for n, offset in zip(self.valid_extents[source], offsets, strict=False)]
        if clauses.get("transpose") or getattr(node.kind, "TRANSPOSED", False):
            left = swap_last_two(left)
        implied = or_unknown(_within(tuple(left), target), symbol(f"extent of {node.name}"))
        valid = (placement and placement.valid) or target.valid
        if valid is None or _within(valid, target) == implied:
            valid = None
        self.valid_extents[target] = implied if valid is None else _within(valid, target)
        memory = target.memory or (placement and placement.memory)
        return {
            "at": offsets if any(offsets) else None,
            "valid": valid,
            "memory": memory if node.opcode in ("VIEW", "SLICE", "COPY_IN") else None,
            "transpose": clauses.get("transpose") and not getattr(node.kind, "TRANSPOSED", False),
        }

    def _computing(self, node: DumpedOp) -> dict[str, Any]:
        """Return the tile shape of a computing op, and `valid` unless its operands imply it."""
        kind, target = node.kind, node.outputs[0]
        clauses = self._position(node)
        unit, tile = ("cube", node.cube) if issubclass(kind, matmul.Matmul) else ("vec", node.vec)
        if min(tile, default=0) > 0 and kind is not ReshapeOp:
            clauses[unit] = tile
        if issubclass(kind, index.PagedGather) and target.shape:
            clauses["width"] = target.shape[-1]
        inherited = {n for each in node.inputs for n in self.valid_extents[each]}
        if target.valid is None and len(node.inputs) > 0 and node.inputs[0].shape == target.shape:
            self.valid_extents[target] = self.valid_extents[node.inputs[0]]
        elif issubclass(kind, _SIZED_BY_TYPE) or not node.inputs:
            is_full = all(self.valid_extents[each] == each.shape for each in node.inputs)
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
        """Return the clause `first` for a tile of a RANGE, if the dump shows it indirectly.

        Such a tile starts at its window, until a pass gives it storage of its own.
        """
        target = node.outputs[0]
        if node.kind is not create.RangeOp or node.attributes.get("DYN_SCALAR") != LOST:
            return {}
        is_window = target.memory is None and target.shape != target.raw_shape
        is_whole = target.shape == target.raw_shape and target.raw <= self.last_early_raw
        return {"first": sum(target.origin)} if is_window or is_whole else {}
