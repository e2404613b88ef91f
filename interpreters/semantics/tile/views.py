"""What the tile framework's views, assembles and moves compute."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue

from ....dialects.ascend.functions import function_name, functions_in
from ....dialects.ascend.shapes import swap_last_two
from ....dialects.ascend.sizes import Shape, product, variables_in
from ....dialects.ascend.types import dtype_in, static_shape
from ....dialects.ascend.writes import is_continued
from ....dialects.tile import lowered, opaque, views
from ....dialects.tile.extents import clamp
from ....numerics import maths
from ....numerics.errors import AscendError, CannotRun
from ...backend import Backend, Tensor
from ...bounds import are_equal, common_block
from ...registry import semantics
from .layout import pack, unpack
from .valid import valid_shape, with_valid_shape

_COMBINERS = {
    views.Combiner.ADD: maths.add,
    views.Combiner.MAX: maths.maximum,
    views.Combiner.MIN: maths.minimum,
}


def _capacity(value: SSAValue, held: Shape) -> Shape:
    """Return the shape of the type of `value`, with the extents `held` where it has a `?`."""
    return tuple(m if n is None else n for m, n in zip(held, static_shape(value), strict=True))


@semantics.register
def _read(op: views.Reading, b: Backend, x: Tensor) -> Tensor:
    dtype, capacity = dtype_in(op.result), _capacity(op.x, b.shape(x))
    if op.reinterprets:
        capacity = (*capacity[:-1], capacity[-1] * b.dtype(x).itemsize // dtype.itemsize)
        x = unpack(b, pack(b, x), dtype)
    order = swap_last_two(range(len(capacity)), op.transposes)
    offsets, held, extents = b.sizes(op.offsets), b.shape(x), static_shape(op.result)
    present = tuple(clamp(held[i] - offsets[i], extents[j]) for i, j in enumerate(order))
    shape = present if op.valid is None else tuple(map(valid_shape(op, b).__getitem__, order))
    b.require_inside("reads", offsets, shape, capacity, op.x.name_hint)
    common = shape if held == capacity or op.valid is None else common_block(shape, present)
    return b.cast(b.transpose(b.padded(b.slice(x, offsets, common), shape), order), dtype)


@semantics.register
def _write(op: views.Writing, b: Backend, x: Tensor, into: Tensor = None) -> Tensor:
    offsets, dtype = b.sizes(op.offsets), dtype_in(op.result)
    x = b.cast(x, dtype)
    if op.into is not None and op.valid is not None:
        raise AscendError("has 'valid', which belongs on the first write of a tensor")
    if op.into is None and (into := b.destination(op)) is None:
        shape = valid_shape(op, b)
        if shape == b.shape(x) and not (any(offsets) or op.atomic or is_continued(op.result)):
            return x
        into = b.cleared(op, shape, dtype) if op.atomic else b.undefined(shape, dtype)
    capacity = _capacity(op.result, held := b.shape(into))
    b.require_inside("writes", offsets, b.shape(x), capacity, (op.into or op.result).name_hint)
    if held != capacity:  # What lies beyond the valid block is dropped.
        left = (extent - offset for extent, offset in zip(held, offsets, strict=True))
        x = b.slice(x, (0,) * len(held), tuple(map(clamp, left, b.shape(x))))
    if op.atomic:
        x = b.map(_COMBINERS[op.atomic], [b.slice(into, offsets, b.shape(x)), x], dtype)
    return b.insert(into, x, offsets)


@semantics.register
def _reshape(op: views.ReshapeOp, b: Backend, x: Tensor) -> Tensor:
    shape, held = valid_shape(op, b), b.shape(x)
    fills = are_equal([product(held)], [product(shape)])

    def in_their_places() -> list[Tensor]:
        """If one valid block does not fill the other, the elements keep their addresses."""
        return [
            b.padded(
                b.reshape(b.padded(x, _capacity(op.x, held)), _capacity(op.result, shape)), shape
            )
        ]

    if fills != 0 and not variables_in([fills]):  # Symbols are taken to agree.
        return b.reshape(x, shape)
    return b.branch(fills, lambda: [b.reshape(x, shape)], in_their_places)[0]


@semantics.register
def _identity(op: views.Identity, b: Backend, x: Tensor) -> Tensor:
    return with_valid_shape(op, b, x)


@semantics.register
def _hub(op: lowered.HubOp, b: Backend, *operands: Tensor) -> tuple[Tensor, ...]:
    return (*(with_valid_shape(op, b, x) for x in operands[:1]), *operands[1:])


@semantics.register
def _marker(op: lowered.Marker, b: Backend) -> tuple[Tensor, ...]:
    return ()


@semantics.register
def _refuse(op: opaque.Opaque, b: Backend, *operands: Tensor) -> Tensor:
    opcode = f"{op.opcode} " if isinstance(op, opaque.UnknownOp) else ""
    raise CannotRun(f"{opcode}cannot be run: {op.REASON}")


@semantics.register
def _refuse_call(op: opaque.CallOp, b: Backend, *operands: Tensor) -> Tensor:
    module = op.get_toplevel_object()
    assert isinstance(module, ModuleOp)
    calls = [other for other in module.walk() if isinstance(other, opaque.CallOp)]
    bodies = {call.callee for call in calls} & functions_in(module).keys()
    bodies -= {function_name(call.parent_op() or call) for call in calls}
    advice = f"; choose a body with --function: {', '.join(sorted(bodies))}" if bodies else ""
    raise CannotRun(f"cannot be run: {op.REASON}{advice}")
