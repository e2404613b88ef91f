"""A dump's leaf as a `machine.leaf`: its buffers, pipes and flags, once for all of its calls."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.locations import location
from ...dialects.ascend.sizes import Shape, Size, symbol
from ...dialects.ascend.types import tensor_type
from ...dialects.machine.hardware import Core, Memory, Pipe, pipes_of
from ...dialects.machine.ops import (
    AliasOp,
    BarrierOp,
    LeafOp,
    SetOp,
    Stage,
    TensorOp,
    WaitOp,
    WorkOp,
)
from ...dialects.tile.matmul import Matmul
from ...dialects.tile.opaque import Opaque
from ...numerics.errors import AscendError
from .dataflow import inherit_lines, swapped
from .decode import decode
from .expressions import CallArguments, Listed
from .fields import Fields, expect
from .files import Dump
from .leaves import resolve_extents
from .records import UPDATED_OPERAND, DumpedOp, Tensor, is_marker

MIXES_CORES = "it mixes cube and vector ops, and no dump says which core runs each"
_MEMORIES = {
    **dict(enumerate(map(Memory, ("ub", "l1", "l0a", "l0b", "l0c", "fix", "fix_quant")))),
    12: Memory.BT,
    15: Memory.GM,
    21: Memory.L0AMX,
    22: Memory.L0BMX,
}
_PIPES = dict(
    zip(
        (0, 1, 2, 3, 4, 5, 6, 10),
        map(Pipe, ["s", "v", "m", "mte1", "mte2", "mte3", "all", "fix"]),
        strict=True,
    )
)
_ALIASES = {"VIEW": "VIEW", "ASSEMBLE": "ASSEMBLE", "RESHAPE": "RESHAPE", "VIEW_TYPE": "RESHAPE"}
_ACROSS_CORES = ("CV_SYNC_SRC", "CV_SYNC_DST", "FFTS_CROSS_CORE_SYNC", "WAIT_FLAG_DEV")


class _CannotTell(Exception):
    """The leaf does something that the dialect has no words for."""


class Leaf(NamedTuple):
    op: LeafOp
    passes: dict[CallArguments, Shape]
    """What each call passes as the leaf's sizes `p0`, `p1`..."""
    operand_counts: tuple[int, int]


def read_leaf(dump: Dump, source: Fields, calls: Sequence[CallArguments], stage: Stage) -> Leaf:
    """A parameter that is the same number in all `calls` is filled in."""
    reader = _LeafReader(dump, source, calls, stage)
    clauses: dict[str, Any] = {"label": reader.function.name, "stage": stage}
    try:
        core = reader.core()
        op = LeafOp(reader.ops(), core=core, **clauses)
    except _CannotTell as reason:
        op = LeafOp(unchecked=str(reason), **clauses)
    op.location = location(source.place.partition(": ")[0])
    passes = {call: tuple(each[n] for each in reader.distinct) for n, call in enumerate(calls)}
    return Leaf(op, passes, (len(reader.function.inputs), len(reader.function.outputs)))


def memory_of(tensor: Tensor) -> Memory:
    number = tensor.fields.object("mem_type").get("asis", int, 15)
    if number not in _MEMORIES:
        raise _CannotTell(f"it uses memory number {number}, which is not known")
    return Memory.STACK if tensor.is_spilled else _MEMORIES[number]


class _LeafReader:
    def __init__(
        self, dump: Dump, source: Fields, calls: Sequence[CallArguments], stage: Stage
    ) -> None:
        self._calls, self._stage = calls, stage
        self.distinct: dict[Shape, int] = {}
        """What the calls pass for each of the leaf's sizes."""
        self._parameters: dict[int, Size] = {}
        self.function = function = decode(dump, source, self._parameter, [])
        self.formal = [*function.inputs, *function.outputs]
        resolve_extents(function, self._valid_extent)
        inherit_lines(function)
        self._memories: dict[Tensor, Memory] = {}
        self._values: dict[Tensor, SSAValue] = {}
        self._ops: list[Operation] = []
        self._slots: dict[Tensor, tuple[DumpedOp, Tensor]] = {}
        """For each spilled tensor, the copy that writes it and the tile that it holds."""

    def _parameter(self, number: int) -> Size:
        if number not in self._parameters:
            passed = tuple(call[number] for call in self._calls)
            self._parameters[number] = self._size_of(passed) if passed else self._symbol((number,))
        return self._parameters[number]

    def _valid_extent(self, tensor: Listed, axis: int) -> Size | None:
        found = [call.valid_extent(tensor, axis) for call in self._calls]
        passed = tuple(each for each in found if each is not None)
        return self._size_of(passed) if passed and len(passed) == len(found) else None

    def _size_of(self, passed: Shape) -> Size:
        """Return the leaf's size for which each call passes its item of `passed`."""
        is_fixed = len(set(passed)) == 1 and isinstance(passed[0], int)
        return passed[0] if is_fixed else self._symbol(passed)

    def _symbol(self, passed: Shape) -> Size:
        return symbol(f"p{self.distinct.setdefault(passed, len(self.distinct))}")

    def _memory(self, tensor: Tensor) -> Memory:
        if tensor not in self._memories:
            self._memories[tensor] = memory_of(tensor)
        return self._memories[tensor]

    def core(self) -> Core:
        memories = set(map(self._memory, self.function.tensors())) - {Memory.GM, Memory.STACK}
        is_linked = any(node.opcode in _ACROSS_CORES for node in self.function.nodes)
        if is_linked or (Memory.UB in memories and len(memories) > 1):
            raise _CannotTell(MIXES_CORES)
        return Core.CUBE if memories - {Memory.UB} else Core.VECTOR

    def ops(self) -> list[Operation]:
        for node in self.function.nodes:
            if node.outputs and node.outputs[0].is_spilled and node.inputs:
                self._slots[node.outputs[0]] = node, node.inputs[0]
        for node in self.function.nodes:
            with node.fields:
                op = self._sync(node) if is_marker(node.opcode) else self._work(node)
            if op is not None:
                self._add(op, node)
        return self._ops

    def _add(self, op: Operation, node: DumpedOp) -> None:
        op.location = location(node.file, node.line, name=node.name)
        self._ops.append(op)

    def _sync(self, node: DumpedOp) -> Operation | None:
        queue = node.fields.object("sync_queue")

        def pipe(key: str) -> Pipe:
            if (number := queue.get(key, int)) not in _PIPES:
                raise _CannotTell(f"it uses pipe number {number}, which is not known")
            return _PIPES[number]

        if node.opcode in ("SYNC_SRC", "SYNC_DST"):
            kind = SetOp if node.opcode == "SYNC_SRC" else WaitOp
            event = queue.get("event_id", int)
            return kind(source=pipe("pipe_id"), target=pipe("trig_pipe"), event=event)
        if node.opcode.startswith("BAR."):
            return BarrierOp(pipe=Pipe.ALL if node.opcode == "BAR.ALL" else pipe("pipe_id"))
        return None

    def _work(self, node: DumpedOp) -> Operation | None:
        if issubclass(node.kind, Opaque):
            raise _CannotTell(f"what its op {node.opcode} touches is not known")
        if node.opcode == "HUB":
            return None
        if node.opcode in _ALIASES:
            return self._alias(node)
        inputs = node.inputs
        if issubclass(node.kind, Matmul) or node.opcode in UPDATED_OPERAND:
            # These name the global tensor that they add to or update, to be ordered after it.
            inputs = [each for each in inputs if self._memory(each) is not Memory.GM]
        reads = [self._operand(each, node, False) for each in inputs]
        writes = [self._operand(each, node, True) for each in (*node.outputs, *node.scratch)]
        first, last = pipes_of(node.opcode, self._memory(inputs[0]) if inputs else None)
        is_global = any(self._memory(each) is Memory.GM for each in node.outputs)
        updates = is_global and (node.is_atomic or node.opcode in UPDATED_OPERAND)
        then = None if last is first else last
        return WorkOp.of(node.opcode, reads, writes, on=first, then=then, updates=updates)

    def _alias(self, node: DumpedOp) -> Operation | None:
        """One in global memory is left to the root: a leaf has the tensors of one call only."""
        if not (node.inputs and node.outputs):
            raise AscendError(f"{node.opcode} needs an input and an output")
        source, target, kind = node.inputs[0], node.outputs[0], _ALIASES[node.opcode]
        if Memory.GM in (self._memory(source), self._memory(target)):
            return None
        if self._stage is Stage.UNSCHEDULED:
            return None
        at = None
        if node.placement is None or source.dtype is not target.dtype:
            kind = "RESHAPE"  # It is a view in another dtype.
        if node.placement and kind != "RESHAPE":
            whole, part = (source, target) if kind == "VIEW" else (target, source)
            static = node.fields.get("attr", list)[2 : 2 + len(part.shape)]
            offsets = tuple(expect(each, int, "an offset in 'attr'") for each in static)
            at = replace(whole, origin=_static_origin(whole)).relative(offsets)
        values = [self._on_chip(source)], [self._on_chip(target)]
        return AliasOp.of(kind, *values, at=_unless_zero(at))

    def _operand(self, tensor: Tensor, node: DumpedOp, is_written: bool) -> SSAValue:
        match self._memory(tensor):
            case Memory.GM:
                return self._window(tensor, node, is_written)
            case Memory.STACK:
                return self._slot(tensor) if is_written else self._reloaded(tensor, node)
        return self._on_chip(tensor, is_scratch=tensor in node.scratch)

    def _declare(self, tensor: Tensor, shape: Sequence[int | None], **clauses: Any) -> SSAValue:
        dtype = clauses.pop("dtype", tensor.dtype)
        op = TensorOp(memory=self._memory(tensor), type=tensor_type(shape, dtype), **clauses)
        op.result.name_hint = tensor.name_hint
        self._ops.append(op)
        return op.result

    def _on_chip(self, tensor: Tensor, is_scratch: bool = False) -> SSAValue:
        if tensor not in self._values:
            fields = tensor.fields
            shape = tuple(fields.ints("shape"))
            if (
                min((*shape, *(n or 0 for n in tensor.raw_shape)), default=0) < 0
                or None in tensor.raw_shape
            ):
                raise _CannotTell(f"its tensor {tensor} has no static shape")
            clauses: dict[str, Any] = {"buffer": fields.get("mem_id", int, tensor.storage)}
            if self._stage is not Stage.UNSCHEDULED:
                if len(span := fields.ints("mem_range")) != 2:
                    raise AscendError("'mem_range' must be a start and an end", fields.place)
                clauses |= {"address": span[0], "size": span[1] - span[0]}
            valid = None if is_scratch else tensor.valid or tensor.shape
            clauses["valid"] = None if valid == shape else valid
            clauses["raw"] = None if tensor.raw_shape == shape else tensor.raw_shape
            at = _unless_zero(_static_origin(tensor))
            self._values[tensor] = self._declare(tensor, shape, at=at, **clauses)
        return self._values[tensor]

    @cached_property
    def _viewed(self) -> dict[Tensor, Tensor]:
        """For the result of each view or reshape, the tensor whose bytes it is."""
        nodes = (x for x in self.function.nodes if x.opcode in ("VIEW", "RESHAPE"))
        return {x.outputs[0]: x.inputs[0] for x in nodes if x.inputs and x.outputs}

    def _window(self, tensor: Tensor, node: DumpedOp, is_written: bool) -> SSAValue:
        """The block that a copy moves. Of a gather or a scatter, only the whole tensor is known."""
        if node.placement is None and tensor not in self.formal:
            tensor = self._viewed.get(tensor, tensor)
        if tensor not in self.formal:
            raise _CannotTell(f"its op {node.opcode} touches {tensor}, which no call passes")
        placement, position = node.placement, self.formal.index(tensor)
        if is_written and tensor in self.function.outputs:
            position = len(self.function.inputs) + self.function.outputs.index(tensor)
        unknown = [None] * len(tensor.shape)
        if placement is None or placement.shape is None or node.opcode in UPDATED_OPERAND:
            return self._declare(tensor, unknown, operand=position)
        if placement.parameter is None and len(self._calls) > 1:
            raise _CannotTell("several calls share it, and it has the offsets of only one")
        if placement.parameter is not None and self._calls:
            listed = self._calls[0].list_of(placement.parameter)
            position = listed if self.formal[listed : listed + 1] == [tensor] else position
        extents, valid = placement.shape, placement.valid or placement.shape
        if is_written:  # What InferDynShape leaves in the copy itself may be too small.
            tile, axes = node.inputs[0], node.attributes.get("op_attr_shape")
            extents, valid = swapped(tile.shape, axes), swapped(tile.valid or tile.shape, axes)
        elif node.opcode == "TRANSPOSE_MOVEIN":  # Its valid extents are those of its result.
            tile = node.outputs[0]
            valid = swapped(tile.valid or tile.shape, node.attributes.get("op_attr_shape"))
        if not len(extents) == len(valid) == len(placement.offsets):
            raise _CannotTell(f"the block of its op {node.opcode} has another rank than its tile")
        shape = [extent if isinstance(extent, int) else None for extent in extents]
        clauses = {"at": _unless_zero(placement.offsets), "operand": position}
        return self._declare(tensor, shape, valid=None if [*valid] == shape else valid, **clauses)

    def _on_stack(self, tensor: Tensor, copy: DumpedOp, tile: Tensor) -> SSAValue:
        """The generated code takes the copy's extents as its strides, and ignores its offsets."""
        address = copy.attributes.get("workspace_base_offset")
        extents = copy.placement.shape if copy.placement else None
        if type(address) is not int or not extents or not all(type(n) is int for n in extents):
            raise _CannotTell(f"its spill {copy.name} does not say which bytes it takes")
        shape: Any = extents
        return self._declare(tensor, shape, address=address, dtype=tile.dtype)

    def _slot(self, tensor: Tensor) -> SSAValue:
        if tensor not in self._values:
            self._values[tensor] = self._on_stack(tensor, *self._slots[tensor])
        return self._values[tensor]

    def _reloaded(self, tensor: Tensor, reload: DumpedOp) -> SSAValue:
        """The bytes that the copy really reads, which are meant to be a block of the slot."""
        read = self._on_stack(tensor, reload, reload.outputs[0])
        if tensor in self._slots and reload.placement:
            at = _unless_zero(reload.placement.offsets)
            self._add(AliasOp.of("VIEW", [self._slot(tensor)], [read], at=at), reload)
        return read


def _static_origin(tensor: Tensor) -> Shape:
    """The generated code places a tile by this, and not by its dynamic offset."""
    return tuple(tensor.fields.ints("offset", [0] * len(tensor.shape)))


def _unless_zero(offsets: Shape | None) -> Shape | None:
    return offsets if offsets and any(offsets) else None
