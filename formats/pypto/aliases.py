"""Tensors of one body that are the same memory as an outcast, or as an incast."""

from __future__ import annotations

import math
from dataclasses import replace

from ...dialects.ascend.sizes import product
from ...dialects.tile.views import Writing
from .records import UPDATED_OPERAND, DumpedOp, Function, Tensor


def write_outcasts_directly(function: Function) -> None:
    """Have the ops that work in place write the outcasts themselves, as they do after late passes.

    The front end copies each result into its outcast. Later passes drop the copy, and give a tensor
    that is reshaped in place the outcast's memory.
    """
    writers, outputs = function.writers(), set(function.outputs)
    for outcast in function.outputs:
        match writers.get(outcast):
            case [copy] if copy.opcode == "ASSEMBLE" and _is_whole(copy):
                local = copy.inputs[0]
                makers = writers.get(local, [])
                is_direct = outcast.holds_size or all(map(_works_in_place, makers))
                if makers and is_direct and local not in outputs:
                    function.nodes.remove(copy)
                    for node in function.nodes:
                        for tensors in (node.inputs, node.outputs):
                            tensors[:] = [outcast if x is local else x for x in tensors]
                    writers[outcast] = makers
        match writers.get(outcast):
            case [reshape] if reshape.opcode == "RESHAPE" and _works_in_place(reshape):
                source = reshape.inputs[0]
                makers = writers.get(source, [])
                is_assembled = makers and all(issubclass(x.kind, Writing) for x in makers)
                if is_assembled and source not in outputs and source.shape == source.raw_shape:
                    source.storage = outcast.storage


def _works_in_place(node: DumpedOp) -> bool:
    if node.opcode == "RESHAPE":
        return bool(node.inputs and node.attributes.get("op_attr_isInplace"))
    if node.opcode == "INDEX_ADD" and "INPLACE_IDX" not in node.attributes:
        return False  # That of 0.2.0 computes a new tensor.
    return len(node.inputs) > UPDATED_OPERAND.get(node.opcode, len(node.inputs))


def _is_whole(move: DumpedOp) -> bool:
    is_at_origin = not (move.placement and any(move.placement.offsets))
    return is_at_origin and move.inputs[0].shape == move.outputs[0].shape


def in_place_source(function: Function, outcast: Tensor) -> tuple[Tensor, bool] | None:
    """Return the incast whose memory `outcast` is, if any, and whether only its shape differs."""
    writers, tensor, steps = function.writers(), outcast, list[DumpedOp]()
    while (makers := writers.get(tensor)) and len(steps) <= len(function.nodes):
        node = makers[0]
        if _works_in_place(node):
            steps.append(node)
        elif len(makers) > 1 or node.opcode not in ("VIEW", "ASSEMBLE") or not _is_whole(node):
            return None
        tensor = node.inputs[UPDATED_OPERAND.get(node.opcode, 0)]
    # With several dynamic extents, the types would not show that the shape has changed.
    is_hidden = tensor.shape == outcast.shape and tensor.shape.count(None) > 1
    is_reshape = all(each.opcode == "RESHAPE" for each in steps)
    if not steps or tensor not in function.inputs or (is_reshape and is_hidden):
        return None
    return tensor, is_reshape


def writes_to(function: Function, outcast: Tensor) -> list[DumpedOp]:
    """Return the assembles and moves that write into the memory of `outcast`."""
    return [
        node
        for node in function.nodes
        if issubclass(node.kind, Writing) and node.outputs[0].storage == outcast.storage
        if node.inputs[0].storage != outcast.storage
    ]


def whole_of(tensor: Tensor, outcast: Tensor) -> Tensor:
    """Return all the memory of `outcast`, in the shape of the raw tensor that `tensor` lies in."""
    if tensor is outcast or tensor.raw_shape == outcast.raw_shape:
        return outcast
    shape, valid = tensor.raw_shape, tensor.valid
    if shape.count(None) == 1:
        extent = product(outcast.extents()) // math.prod(filter(None, shape))
        valid = tuple(extent if n is None else n for n in shape)
    return replace(tensor, shape=shape, origin=(0,) * len(shape), valid=valid)


def written_form(function: Function, outcast: Tensor) -> Tensor:
    """Return `outcast` in the shape in which `function` writes it."""
    return next((whole_of(x.outputs[0], outcast) for x in writes_to(function, outcast)), outcast)


def is_covered(function: Function, outcast: Tensor) -> bool:
    """Return whether `function` is sure to overwrite every element of `outcast`."""
    writes, blocks = writes_to(function, outcast), dict[object, int]()
    for node in writes:
        source, offsets = node.inputs[0], node.placement.offsets if node.placement else ()
        is_fixed = all(isinstance(each, int) for each in (*offsets, *source.shape))
        is_full = source.valid is None or source.valid == source.shape
        if node.is_atomic or not is_fixed or not is_full:
            return False
        blocks[offsets] = math.prod(filter(None, source.shape))
    if not writes:
        return True
    return None not in outcast.shape and sum(blocks.values()) == math.prod(outcast.shape)  # pyright: ignore[reportArgumentType, reportCallIssue]
