"""Resolving a root function's calls: each becomes its leaf's ops, with the parameters filled in."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from itertools import takewhile

from ...dialects.ascend.shapes import swap_last_two
from ...dialects.ascend.sizes import Expr, Shape, Size, apply, product, substitute, symbols_in
from ...dialects.tile.extents import clamp
from ...dialects.tile.pointwise import Pointwise
from ...dialects.tile.views import Placed, Reading, Writing
from ...numerics.errors import AscendError
from ...numerics.limits import NESTING, OPS
from .decode import decode
from .expressions import CallArguments, Listed
from .fields import Fields
from .files import LOST, Dump
from .records import DumpedOp, Function, Placement, Tensor

PassedExtent = Callable[[Listed, int], Size | None]
"""It finds what is passed for a tensor, as `CallArguments.valid_extent` does for one call."""
_SIZED_BY_CALL = ("VEC_DUP", "EXPAND", "RESHAPE", "GATHER", "GATHER_IN_UB", "GATHER_IN_L1")
"""The ops whose valid extents the call passes, in a list that the leaf does not name."""
_PARAMETER_INDEX = 0x0FFFFFFF
"""The bits of an op's `in_param_loc` that say which of the leaf's operands it reads."""


def inline_leaves(
    root: Function, find: Callable[[str], tuple[Dump, Fields]], names: list[str]
) -> None:
    """`find` gives the leaf that has a hash. Expressions may name the inputs `names`."""
    calls = [node for node in root.nodes if node.opcode == "CALL"]
    sizes = (len(find(call.callee)[1].get("operations", list)) for call in calls)
    OPS.check(sum(sizes), "the function with its leaves", root.place)
    nodes: list[DumpedOp] = []
    for node in root.nodes:
        nodes += _instance(node, *find(node.callee), names) if node.opcode == "CALL" else [node]
    root.nodes = nodes


def _instance(call: DumpedOp, dump: Dump, source: Fields, input_names: list[str]) -> list[DumpedOp]:
    arguments = call.arguments
    assert arguments is not None

    def parameter(number: int) -> Size:
        try:
            return arguments[number]
        except AscendError as error:
            raise AscendError(error.cause, call.place) from None

    leaf = decode(dump, source, parameter, input_names)
    actual, formal = [*call.inputs, *call.outputs], [*leaf.inputs, *leaf.outputs]
    if (len(call.inputs), len(actual)) != (len(leaf.inputs), len(formal)):
        counts = f"{len(leaf.inputs)} inputs and {len(leaf.outputs)} outputs"
        raise AscendError(f"the call does not match the {counts} of {leaf.name}", call.place)
    passed = dict(zip(formal, actual, strict=True))
    gathered = {x for node in leaf.nodes if node.opcode == "GATHER" for x in node.inputs}
    for node in leaf.nodes:
        node.name = f"{node.name} in call {call.name}"
        _place_windows(node, passed)
        if gathered.intersection(node.outputs).difference(passed):
            _place_gathered_view(node, formal, arguments)
        if node.attributes.get("DYN_SCALAR") == LOST and (scalar := arguments.scalar()) is not None:
            node.attributes["DYN_SCALAR"] = scalar
    resolve_extents(leaf, arguments.valid_extent)
    for node in leaf.nodes:
        by_operand: dict[Tensor, Tensor] = {}
        # A leaf may list one tensor twice where another of its calls passes two different ones.
        if node.placement and node.placement.parameter is not None:
            position = arguments.list_of(node.placement.parameter)
            by_operand = dict(
                zip(formal[position : position + 1], actual[position : position + 1], strict=True)
            )
        for tensors in (node.inputs, node.outputs):
            tensors[:] = [by_operand.get(each) or passed.get(each, each) for each in tensors]
    return leaf.nodes


def _place_windows(node: DumpedOp, passed: dict[Tensor, Tensor]) -> None:
    """Calls share a leaf, so only what is a parameter holds for all. The rest is the first's."""
    if not issubclass(node.kind, Placed) or not node.placement:
        return
    if node.placement.parameter is None:
        source, target = node.inputs[0], node.outputs[0]
        node.placement.valid = None
        if source.raw == target.raw and len(source.shape) == len(target.shape):
            window = source if issubclass(node.kind, Writing) else target
            node.placement.offsets = passed.get(window, window).origin


def _place_gathered_view(view: DumpedOp, formal: list[Tensor], arguments: CallArguments) -> None:
    """A gather reads global memory at offsets that the call passes.

    A view without dynamic offsets does not name them, so they come from its operand's list,
    unless the call passes the window itself.
    """
    source, window = view.inputs[:1], view.outputs[0]
    if view.opcode != "VIEW" or not view.placement or window.fields.get("dynoffset", list, []):
        return
    positions = [n for n, each in enumerate(formal) if each in source]
    named = [each & _PARAMETER_INDEX for each in view.fields.ints("in_param_loc", [])]
    for position in ([n for n in positions if n in named] or positions)[:1]:
        view.placement.offsets = arguments.offsets(position, window.shape) or view.placement.offsets


def resolve_extents(function: Function, passed_extent: PassedExtent | None = None) -> None:
    """Replace the `sym_*` names of valid extents, whose table a dump leaves out."""
    tensors = function.tensors()
    owners: dict[str, tuple[Tensor, int]] = {}
    for tensor in tensors:  # A tensor that is loaded again keeps the names of the first.
        for axis, size in enumerate(tensor.valid or ()):
            if isinstance(size, Expr) and size.name.startswith("sym_"):
                is_own = size.name == f"sym_{tensor.magic}_dim_{axis}"
                owners[size.name] = (
                    (tensor, axis) if is_own else owners.get(size.name, (tensor, axis))
                )
    values: dict[str, Size] = {}

    def resolved(size: Size) -> Size:
        for depth in range(NESTING.value + 2):
            if isinstance(size, int) or size.symbols.isdisjoint(values):
                break
            NESTING.check(depth, "a valid extent", function.place)
            size = substitute(size, values)
        return size

    def equate(unknown: Shape | None, known: Shape | None) -> None:
        for name, size in zip(map(resolved, unknown or ()), known or (), strict=False):
            is_open = isinstance(name, Expr) and name.name in owners
            if is_open and repr(name) not in symbols_in([size := resolved(size)]):
                values[repr(name)] = size

    for node in function.nodes:
        if passed_extent and node.opcode in _SIZED_BY_CALL and node.outputs:
            result = node.outputs[0]
            # A list may give the raw shape that the tensor had before it was padded.
            raw_shapes = [result.raw_shape, result.raw_shape[:-1] + result.shape[-1:]]
            block = [*result.fields.ints("offset", []), *result.fields.ints("shape", [])]
            for axis, name in enumerate(result.valid or ()):
                if (extent := passed_extent(Listed(block, raw_shapes), axis)) is not None:
                    equate((name,), (extent,))
        if node.placement and not node.placement.writes:
            equate(node.outputs[0].valid, node.placement.valid or _present(node, node.placement))
        elif node.opcode == "RESHAPE" and node.inputs and node.outputs:
            equate(node.outputs[0].valid, _reshaped(node.inputs[0], node.outputs[0]))
    for node in function.nodes:
        if issubclass(node.kind, Writing) and node.placement:
            equate(node.inputs[0].valid, node.placement.valid)
    # Operands nearly always have one valid shape, but only what the call passes is certain.
    for node in function.nodes:
        if issubclass(node.kind, Pointwise):
            for a, b in zip(node.inputs, node.inputs[1:] + node.inputs[:1], strict=True):
                if a.shape == b.shape:
                    equate(a.valid, b.valid)
    for name, (tensor, axis) in owners.items():
        if name not in values:
            extent = tensor.shape[axis]
            values[name] = tensor.outer_extent(axis) if extent is None else extent
    for tensor in tensors:
        tensor.valid = tensor.valid and tuple(map(resolved, tensor.valid))


def _present(node: DumpedOp, placement: Placement) -> Shape | None:
    """How much of its source a view finds."""
    if not issubclass(node.kind, Reading) or (held := node.inputs[0].valid) is None:
        return None
    offsets = node.inputs[0].relative(placement.offsets)
    left = [extent - offset for extent, offset in zip(held, offsets, strict=False)]
    if node.kind.TRANSPOSED or node.attributes.get("op_attr_l1_to_l0_transpose"):
        left = swap_last_two(left)
    return tuple(map(clamp, left, node.outputs[0].shape))


def _reshaped(source: Tensor, target: Tensor) -> Shape | None:
    """Axes that stay keep their valid extents. Of the others, the first takes up what is short."""
    old, new = source.shape, [extent for extent in target.shape if extent]
    if source.valid is None or len(new) != len(target.shape):
        return None
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    count = product(source.valid[head : len(old) - tail])
    middle = new[head : len(new) - tail]
    first = [apply("ceildiv", count, product(middle[1:]))] if middle else []
    return (*source.valid[:head], *first, *middle[1:], *source.valid[len(old) - tail :])


def _common(a: Sequence[object], b: Sequence[object]) -> int:
    """The length of the start that two sequences share."""
    return sum(1 for _ in takewhile(bool, map(operator.eq, a, b)))
