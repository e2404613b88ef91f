"""A program's loops and branches alone, and the dynamic extents of each body's tensors."""

from __future__ import annotations

from ...dialects.ascend.sizes import Shape
from .control import ControlReader, Step, kernel_in
from .decode import decode
from .fields import Fields
from .files import Dump
from .records import Function


def control_of(program: Dump) -> list[Step] | None:
    """Return the steps of a whole program, with empty bodies, or `None` for any other dump."""
    kernel = kernel_in(program)
    return ControlReader(program, _named_only).steps(kernel) if kernel else None


def _named_only(body: Fields) -> Function:
    return Function(body.get("func_magicname", str), [], [], [], body.place)


def dynamic_extents(body: Dump) -> dict[str, Shape]:
    """Return the shape of each incast and outcast that has a dynamic extent, by its name."""
    function = decode(body, body.functions[0])
    boundary = (*function.outputs, *function.inputs)
    return {x.symbol or str(x.magic): x.extents() for x in boundary if None in x.shape}
