"""Late dumps and `program.json` in the `machine` dialect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.locations import location
from ...dialects.ascend.sizes import Size, all_of, apply, symbol
from ...dialects.ascend.types import tensor_type
from ...dialects.machine.hardware import Memory
from ...dialects.machine.ops import AliasOp, CallOp, RootOp, Stage, TensorOp
from ...numerics.errors import AscendError
from .control import Branch, Loop, Step
from .decode import decode
from .fields import Fields
from .files import Dump, PassDump
from .folders import PROGRAM
from .machine_leaves import Leaf, read_leaf
from .outline import control_of
from .records import DumpedOp, Function, Tensor

_ROOT, _LEAF = 2, 3
"""Values of `graphtype`."""
_LATE_PASSES: Sequence[str] = (
    "SubgraphToFunction",
    "InferParamIndex",
    "SrcDstBufferMerge",
    "AddAlloc",
    "OoOSchedule",
    "TuneTileOpSeqForVF",
    "RemoveAlloc",
    "CopyOutResolve",
    "InsertSync",
)
"""In order, up to the one that makes a leaf final."""
_GLOBAL = 15

_Level = tuple[Loop, list[Size]]
"""A loop around a body, and the conditions between it and the next one."""


def read_machine(dump: Dump) -> ModuleOp:
    """Return a module with the leaves of a dump, followed by the roots that call them."""
    with dump.fields:
        return ModuleOp(list(_Reader(dump).scopes()))


def stage_by_name(dump: Path) -> Stage | None:
    """Return how far the leaves in a file have been compiled, if the file's name tells.

    The content cannot be trusted, since a leaf that has lost its flags looks like an early one.
    """
    named = PassDump.at(dump)
    if named and named.name in _LATE_PASSES:
        position = _LATE_PASSES.index(named.name)
        done = _LATE_PASSES[: position + 1 if named.is_after else position]
        if "InsertSync" not in done:
            return Stage.UNSYNCHRONISED if "OoOSchedule" in done else Stage.UNSCHEDULED
    return Stage.FINAL if named or dump.name == PROGRAM else None


def _stage(dump: Dump, leaf: Fields) -> Stage:
    if stage := stage_by_name(dump.path):
        return stage
    ranges = [x.ints("mem_range", []) for x in leaf.objects("tensors") if not _is_global(x)]
    has_addresses = any(each[-1] > 0 for each in ranges if each)
    return Stage.UNSCHEDULED if ranges and not has_addresses else Stage.FINAL


def _is_global(tensor: Fields) -> bool:
    return tensor.object("mem_type").values.get("asis") == _GLOBAL


def _levels(
    steps: Sequence[Step], around: Sequence[_Level]
) -> Iterator[tuple[str, Sequence[_Level]]]:
    """Yield the name of each body, with the loops and the conditions around it."""
    for step in steps:
        if isinstance(step, Loop):
            yield from _levels(step.body, [*around, (step, [])])
        elif isinstance(step, Branch):
            *outer, (loop, conditions) = around
            for test, side in zip(("ne", "eq"), step.sides, strict=True):
                holds = apply(test, step.condition, 0)
                yield from _levels(side, [*outer, (loop, [*conditions, holds])])
        else:
            yield step.name, around


class _Reader:
    def __init__(self, dump: Dump) -> None:
        self._dump = dump
        self._by_hash = {each.hash: each for each in dump.functions}
        self._levels = dict(_levels(control_of(dump) or (), []))

    def scopes(self) -> Iterator[Operation]:
        roots = list(self._roots())
        calls: dict[str, list[DumpedOp]] = {}
        homes: dict[str, Dump] = {}
        for _, root, home in roots:
            for call in root.nodes if root else ():
                if call.opcode != "CALL":
                    raise AscendError(f"a root holds only CALLs, not {call.opcode}", call.place)
                calls.setdefault(call.callee, []).append(call)
                homes[call.callee] = home
        leaves = {callee: self._leaf(callee, homes[callee], each) for callee, each in calls.items()}
        yield from (each.op for each in leaves.values())
        for source in self._dump.functions if not roots else ():
            if source.values.get("graphtype") == _LEAF:
                yield read_leaf(self._dump, source, [], _stage(self._dump, source)).op
        for body, root, _ in roots:
            yield self._root(body, root, leaves)

    def _roots(self) -> Iterator[tuple[Fields, Function | None, Dump]]:
        """Yield each body, its root if it has one yet, and the dump that holds the root."""
        dump = self._dump
        left = {
            x.get("funcmagic", int): x for x in dump.functions if x.values.get("graphtype") == _ROOT
        }
        has_roots = bool(left)
        for body in dump.functions:
            if (magic := body.get("root_func_magic", int, None)) is not None:
                home = dump if has_roots else dump.root()
                if (source := left.pop(magic, None) if has_roots else home.only_function()) is None:
                    raise AscendError(f"no root has its 'root_func_magic' {magic}", body.place)
                yield body, decode(home, source, input_names=[]), home
            elif len(dump.functions) == 1 and body.values.get("graphtype") not in (_ROOT, _LEAF):
                yield body, None, dump
        for source in left.values():
            yield source, decode(dump, source, input_names=[]), dump

    def _leaf(self, callee: str, home: Dump, calls: Sequence[DumpedOp]) -> Leaf:
        dump = self._dump if callee in self._by_hash else home.leaf(callee)
        source = self._by_hash.get(callee) or dump.only_function()
        arguments = [call.arguments for call in calls if call.arguments]
        with source:
            return read_leaf(dump, source, arguments, _stage(dump, source))

    def _root(self, body: Fields, root: Function | None, leaves: dict[str, Leaf]) -> RootOp:
        ops = _calls(root, leaves) if root else []
        name = body.get("func_magicname", str)
        levels = self._levels.get(name, ())
        begin, end, step = ([loop.bounds[n] for loop, _ in levels] for n in range(3))
        op = RootOp(
            [*ops, *_reshapes_of_windows(self._dump, body)],
            label=name,
            loops=[symbol(loop.iterator) for loop, _ in levels],
            begin=begin,
            end=end,
            step=step,
            when=[all_of(conditions) for _, conditions in levels],
        )
        op.location = location(str(self._dump.path))
        return op


def _calls(root: Function, leaves: dict[str, Leaf]) -> list[Operation]:
    given = {each.storage for each in (*root.inputs, *root.outputs)}
    values = {each: _global_tensor(each, each.storage in given) for each in root.tensors()}
    ops: list[Operation] = list(values.values())
    for call in root.nodes:
        leaf, arguments = leaves[call.callee], call.arguments
        assert arguments is not None
        if (len(call.inputs), len(call.outputs)) != leaf.operand_counts:
            counts = "{} inputs and {} outputs".format(*leaf.operand_counts)
            raise AscendError(
                f"the call does not match the {counts} of {leaf.op.label}", call.place
            )
        reads, writes = ([values[x].result for x in each] for each in (call.inputs, call.outputs))
        ops.append(CallOp.of(leaf.op.label, reads, writes, passes=leaf.passes[arguments]))
        ops[-1].location = location(None, name=call.name)
    return ops


def _global_tensor(tensor: Tensor, is_given: bool) -> TensorOp:
    """Declare the whole raw tensor of `tensor`, since a leaf's copies count from its origin."""
    clauses: dict[str, Any] = {"memory": Memory.GM, "buffer": tensor.storage, "given": is_given}
    if not is_given and (slot := tensor.fields.object("storage")).values:
        place = {"address": slot.get("start", int), "size": slot.get("length", int)}
        clauses |= {"memory": Memory.WORKSPACE, **place}
    if None in tensor.raw_shape and tensor.shape == tensor.raw_shape and tensor.valid:
        clauses["raw"] = tensor.extents()
    type_ = tensor_type(tensor.raw_shape, tensor.dtype)
    op = TensorOp(label=tensor.given_name, type=type_, **clauses)
    op.result.name_hint = tensor.name_hint
    return op


def _reshapes_of_windows(dump: Dump, body: Fields) -> Iterator[Operation]:
    """Yield an alias for each reshape of a window on global memory, which only the body shows."""
    tensors = body.objects_by_id("tensors", "magic")

    def is_global_window(magic: Any) -> bool:
        fields = tensors.get(magic) if type(magic) is int else None
        return fields is not None and _is_global(fields) and any(fields.ints("offset", []))

    reshapes = [
        op.values
        for op in body.objects("operations")
        if op.values.get("opcode") == "RESHAPE"
        if any(map(is_global_window, (*op.get("ioperands", list), *op.get("ooperands", list))))
    ]
    if not reshapes:
        return
    kept = {*(x for op in reshapes for x in (*op["ioperands"], *op["ooperands"]) if type(x) is int)}
    only = {"operations": reshapes, "incasts": [], "outcasts": []}
    only["tensors"] = [x.values for magic, x in tensors.items() if magic in kept]
    for node in decode(dump, Fields(body.values | only, body.place), input_names=[]).nodes:
        pair = [*node.inputs[:1], *node.outputs[:1]]
        is_static = all(None not in (*x.shape, *x.raw_shape) for x in pair)
        if len(pair) == 2 and pair[0].storage == pair[1].storage and is_static:
            yield from (windows := [_static_window(each) for each in pair])
            values: list[list[SSAValue]] = [[each.result] for each in windows]
            yield (alias := AliasOp.of("RESHAPE", *values))
            alias.location = location(node.file, node.line, name=node.name)


def _static_window(tensor: Tensor) -> TensorOp:
    place = {"buffer": tensor.storage, "raw": tensor.raw_shape, "at": tensor.fields.ints("offset")}
    op = TensorOp(memory=Memory.GM, type=tensor_type(tensor.shape, tensor.dtype), **place)
    op.result.name_hint = tensor.name_hint
    return op
