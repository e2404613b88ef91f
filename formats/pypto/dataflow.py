"""Making a dump's hidden flow of data explicit, so that each node is one op of ours."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...dialects.ascend.sizes import apply
from ...dialects.tile import matmul
from ...dialects.tile.opaque import Opaque
from ...dialects.tile.views import Placed, Writing
from ...numerics.dtypes import F16, F32, I32, U64
from ...numerics.errors import AscendError
from ..ordering import needs_first
from .aliases import write_outcasts_directly
from .clauses import WRITE_OUT_KEYS, lost_size
from .records import UPDATED_OPERAND, DumpedOp, Function, Placement, Tensor

_Needed = DumpedOp | tuple[Tensor, bool]
"""A node, or all the writers of a tensor, with or without the atomic ones."""


def make_explicit(function: Function) -> None:
    """Rewrite `function` so that each node is one op of ours, and follows those that it needs."""
    _drop_undriven_views(function)
    write_outcasts_directly(function)
    _place_short_transposes(function)
    writers = function.writers()
    function.nodes = [part for node in function.nodes for part in _parts(node, writers)]
    _join_reshaped_windows(function)
    _connect_aliases(function)
    function.nodes = in_order(function)
    _drop_zeroed_memory(function)
    _write_through_windows(function)
    _type_spills(function)
    _finish_products_last(function)
    _narrow_block_broadcasts(function)
    function.nodes = in_order(function)  # A product may have gained an operand.
    inherit_lines(function)


def _drop_undriven_views(function: Function) -> None:
    """Remove the destination of each ASSEMBLE_SSA that holds nothing yet, and the views of it."""
    writers = function.writers()
    known = {*function.inputs, *writers}
    undriven: set[DumpedOp] = set()
    for node in function.nodes:
        if node.opcode == "ASSEMBLE_SSA" and len(node.inputs) == 2:
            old = writers.get(node.inputs[1], [])
            views = [each for each in old if each.opcode == "VIEW" and each.inputs[0] not in known]
            if views or node.inputs[1] not in known:
                undriven.update(views)
                node.inputs.pop()
    function.nodes = [node for node in function.nodes if node not in undriven]


def _place_short_transposes(function: Function) -> None:
    """Have a transpose of a partly valid tensor move that part only, to or from global memory."""
    for node in (each for each in function.nodes if each.inputs and each.outputs):
        source, target = node.inputs[0], node.outputs[0]
        is_short = source.valid not in (None, source.shape)
        if node.opcode == "TRANSPOSE_MOVEOUT" and is_short and target in function.outputs:
            node.placement = node.placement or Placement(target.origin, writes=True)
        elif node.opcode == "TRANSPOSE_MOVEIN":
            place = node.placement or Placement(source.origin)
            if target.valid and target.valid != target.shape:
                valid = swapped(target.valid, node.attributes.get("op_attr_shape"))
            else:  # The result has a valid shape of its own only from InferDynShape on.
                valid = source.valid if is_short and place.shape in (None, source.shape) else None
            node.placement = replace(place, valid=valid) if valid or node.placement else None


def _parts(node: DumpedOp, writers: dict[Tensor, list[DumpedOp]]) -> Iterator[DumpedOp]:
    """Yield `node`, and as a node of its own any move that upstream has folded into it."""
    placement = node.placement
    if not placement or issubclass(node.kind, Writing | Opaque) or node.opcode in UPDATED_OPERAND:
        yield node
        return
    source, target = node.inputs[0], node.outputs[0]
    if placement.writes or len(writers[target]) > 1:
        node.outputs[0] = part = _local(target, placement.shape or source.shape)
        if (axes := node.attributes.get("op_attr_shape")) is not None:
            node.outputs[0] = part = _local(target, swapped(source.shape, axes))
            part.valid = source.valid and swapped(source.valid, axes)
        written = replace(placement, valid=None)
        if placement.writes:
            node.placement = None
        else:  # Of a move between two windows, a dump keeps the offset of the source alone.
            axes = range(len(target.shape))
            written.offsets = tuple(lost_size(node, f"to{axis}") for axis in axes)
        yield node
        yield node.helper("COPY_OUT", part, target, written)
    elif issubclass(node.kind, Placed):
        yield node
    else:
        node.placement = None
        valid = placement.valid if node.opcode == "TRANSPOSE_MOVEIN" else None
        if valid or placement.shape != source.shape or any(source.relative(placement.offsets)):
            node.inputs[0] = part = _local(source, placement.shape or source.shape)
            yield node.helper("COPY_IN", source, part, replace(placement, valid=valid))
        yield node


def swapped(shape: tuple[Any, ...], axes: object) -> tuple[Any, ...]:
    """Return `shape`, with two axes exchanged if `axes` is a transpose's attribute."""
    match axes:
        case [int(a), int(b)] if max(abs(a), abs(b)) < len(shape):
            extents = list(shape)
            extents[a], extents[b] = shape[b], shape[a]
            return tuple(extents)
    return shape


def _local(like: Tensor, shape: tuple[object, ...]) -> Tensor:
    static = tuple(extent if isinstance(extent, int) else None for extent in shape)
    return replace(like, shape=static, origin=(0,) * len(shape), valid=None, raw=-1, storage=-1)


def _join_reshaped_windows(function: Function) -> None:
    """Have moves that fill a tensor in another shape write one tensor, which is reshaped once.

    From PreGraphProcess on, each matrix of a batched product is moved into a window of its own,
    at offsets that count from the raw tensor, and each window is "reshaped" into the whole result.
    """
    writers, outcasts = function.writers(), {each.storage for each in function.outputs}
    for target, reshapes in writers.items():
        windows = [x.inputs[0] for x in reshapes if x.opcode == "RESHAPE" and x.inputs]
        if len(windows) < max(2, len(reshapes)) or target.storage in outcasts:
            continue
        moves = [move for each in windows for move in writers.get(each, ())]
        forms = {(each.storage, each.raw_shape) for each in windows}
        shape = windows[0].raw_shape
        if forms == {(target.storage, shape)} and all(x.opcode == "COPY_OUT" for x in moves):
            whole = replace(windows[0], shape=shape, origin=(0,) * len(shape), valid=None)
            for each in moves:
                each.outputs[0] = whole
            reshapes[0].inputs[0], target.valid = whole, None
            function.nodes = [each for each in function.nodes if each not in reshapes[1:]]


def _connect_aliases(function: Function) -> None:
    """Put back each reshape or view that a late pass dropped because it moves no data."""
    filled = dict.fromkeys([*function.inputs, *function.writers()])
    by_storage: dict[int, list[Tensor]] = {}
    for tensor in filled:
        by_storage.setdefault(tensor.storage, []).append(tensor)
    outputs = set(function.outputs)
    for tensor in function.tensors():
        if tensor in filled:
            continue
        # An output is what was written last, and an operand what was there first.
        others = by_storage.get(tensor.storage, [])
        if tensor in outputs:
            others = others[::-1]
        if link := next(filter(None, (_link(other, tensor) for other in others)), None):
            function.nodes.append(link)


def _link(source: Tensor, target: Tensor) -> DumpedOp | None:
    if source.dtype is not target.dtype or source.shape != source.raw_shape:
        return None
    name = f"alias {target} of {source}"
    if source.raw_shape == target.raw_shape:
        placement = Placement(target.origin)
        return DumpedOp("VIEW", [source], [target], name, "", placement=placement)
    counts = {math.prod(filter(None, each.shape)) for each in (source, target)}
    if len(counts) == 1 or None in source.shape + target.shape:
        return DumpedOp("RESHAPE", [source], [target], name, "")
    return None


def in_order(function: Function) -> list[DumpedOp]:
    """Return the nodes in their stored order, but with each after the writers of its operands."""
    writers = function.writers()

    def needs(item: _Needed) -> Iterator[_Needed]:
        if isinstance(item, DumpedOp):
            yield from ((each, True) for each in item.inputs if each not in item.outputs)
            if item.is_atomic:
                yield from ((each, False) for each in item.outputs)
        else:
            tensor, with_atomic = item
            yield from (n for n in writers.get(tensor, ()) if with_atomic or not n.is_atomic)

    def cycle_error(item: _Needed, needed: _Needed) -> AscendError:
        node = needed if isinstance(needed, DumpedOp) else item
        assert isinstance(node, DumpedOp)
        cause = f"the ops form a cycle: {node.opcode} {node.name} needs its own result"
        return AscendError(cause, node.place or function.place)

    # No operand ties an op to an element that its offsets read, so those come first.
    sizes = [each for each in function.nodes if each.size_given is not None]
    first = sorted(sizes, key=lambda each: each.size_given or 0)
    ordered = needs_first([*first, *function.nodes], needs, cycle_error)
    return [each for each in ordered if isinstance(each, DumpedOp)]


def keep_needed(function: Function, outputs: Sequence[Tensor]) -> Function:
    """Return `function` with only these outputs, and only the ops and inputs that they need."""
    storages, needed, kept = {each.storage for each in outputs}, set[Tensor](), list[DumpedOp]()
    for node in reversed(function.nodes):
        has_effect = issubclass(node.kind, Opaque) or node.size_given is not None
        if has_effect or any(x in needed or x.storage in storages for x in node.outputs):
            needed.update(node.inputs)
            kept.append(node)
    inputs = [each for each in function.inputs if each in needed or each in outputs]
    return replace(function, inputs=inputs, outputs=list(outputs), nodes=kept[::-1])


def inherit_lines(function: Function) -> None:
    """Give a write without a source line that of its operand's op, and a read that of its user."""
    origins: dict[Tensor, DumpedOp] = {}
    for node in function.nodes:
        if not node.line and issubclass(node.kind, Writing) and node.inputs[0] in origins:
            node.file, node.line = origins[node.inputs[0]].file, origins[node.inputs[0]].line
        origins.update(dict.fromkeys(node.outputs if node.line else (), node))
    users: dict[Tensor, DumpedOp] = {}
    for node in reversed(function.nodes):
        if not node.line and node.outputs and (user := users.get(node.outputs[0])):
            node.file, node.line = user.file, user.line
        users.update(dict.fromkeys(node.inputs if node.line else (), node))


def _drop_zeroed_memory(function: Function) -> None:
    """Remove the operand by which the parts of a split product wait for zeroed memory."""
    has_atomics = any(x.is_atomic and issubclass(x.kind, Writing) for x in function.nodes)
    for node in function.nodes:
        if issubclass(node.kind, matmul.Matmul) and node.attributes.get("op_attr_gm_acc"):
            is_step = node.kind.ACCUMULATES
            own_operands = 3 if is_step else 2
            if (has_atomics or is_step) and len(node.inputs) > own_operands:
                node.inputs.pop()


def _write_through_windows(function: Function) -> None:
    """Have a move into a window that nothing reads write into the whole raw tensor.

    From PreGraphProcess on, the moves that zero a split product's memory name such windows, and
    their offsets count from the raw tensor.
    """
    read = {*function.outputs, *(each for node in function.nodes for each in node.inputs)}
    wholes = {x.raw: x for x in function.writers() if x in read and x.shape == x.raw_shape}
    for node in (each for each in function.nodes if each.opcode == "COPY_OUT"):
        if (target := node.outputs[0]).is_window and target not in read and not target.is_spilled:
            node.outputs[0] = wholes.get(target.raw, target)


def _finish_products_last(function: Function) -> None:
    """Keep the steps of a tiled product wide, and move its ReLU and scale to the last one.

    That is how the device computes it. Upstream puts both on the first step, and types the steps
    like the result until a late pass.
    """
    steps: dict[Tensor, DumpedOp] = {}
    for node in function.nodes:
        if issubclass(node.kind, matmul.Matmul) and len(node.inputs) > 1 and node.outputs:
            steps[node.outputs[0]] = node
            earlier = next(filter(None, map(steps.get, node.inputs[2:])), None)
            if earlier and node.kind.ACCUMULATES:
                earlier.outputs[0].dtype = F32 if node.inputs[0].dtype.is_float else I32
                for key in WRITE_OUT_KEYS:
                    node.attributes[key] = earlier.attributes.pop(key, None)
                node.inputs += [each for each in earlier.inputs[2:] if each.dtype is U64]
                earlier.inputs[2:] = [each for each in earlier.inputs[2:] if each.dtype is not U64]
        elif issubclass(node.kind, Placed) and node.opcode != "ASSEMBLE_SSA":
            if product := steps.get(node.inputs[0]):
                product.inputs += [each for each in node.inputs[1:] if each not in product.inputs]
                if product.outputs[0].dtype is I32 and node.outputs[0].dtype is F16:
                    product.outputs[0].dtype = F16
            del node.inputs[1:]


def _narrow_block_broadcasts(function: Function) -> None:
    """Keep the result of each BRCB a column, since its readers repeat it across a row anyway."""
    columns: set[Tensor] = set()
    for node in (each for each in function.nodes if each.inputs and each.outputs):
        source, target = node.inputs[0], node.outputs[0]
        is_spill = source in columns and (source.is_spilled or target.is_spilled)
        if node.opcode == "BRCB" or is_spill:
            target.shape, target.valid = source.shape, None
            node.placement = node.placement and replace(node.placement, valid=None)
            columns.add(target)


def _type_spills(function: Function) -> None:
    """Give each spill the dtype of its tile. In a dump, all spills have that of the first one."""
    for node in function.nodes:
        if issubclass(node.kind, Placed) and node.inputs and node.outputs:
            source, target = node.inputs[0], node.outputs[0]
            if target.is_spilled:
                target.dtype = source.dtype
            elif source.is_spilled:
                source.dtype = target.dtype


def grow_outputs(function: Function) -> None:
    """Enlarge each output that is declared smaller than a block which is written into it.

    A dump may have the shape from a first, smaller call of the kernel.
    """
    writers = function.writers()
    for output in function.outputs:
        blocks = [
            (node.placement.offsets, node.inputs[0].valid or node.inputs[0].shape)
            for node in writers.get(output, ())
            if issubclass(node.kind, Writing) and node.placement
            if len(node.placement.offsets) == len(node.inputs[0].shape) == len(output.shape)
        ]
        for axis, room in enumerate(output.shape):
            reaches = [(at[axis], n) for at, block in blocks if (n := block[axis]) is not None]
            if room is not None and any(isinstance(n, int) and n > room for _, n in reaches):
                valid = list(output.valid or output.shape)
                valid[axis] = apply("max", *(offset + n for offset, n in reaches))
                output.valid = tuple(
                    output.outer_extent(i) if n is None else n for i, n in enumerate(valid)
                )
                output.shape = (*output.shape[:axis], None, *output.shape[axis + 1 :])
