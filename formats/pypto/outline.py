"""A program's loops and branches alone, and the dynamic extents of each body's tensors."""

from __future__ import annotations

from ...dialects.ascend.sizes import Shape
from .control import ControlReader, Step, kernel_in
from .decode import decode
from .fields import Fields
from .files import Dump
from .records import Function


def control_of(program: Dump) -> list[Step] | None:
    """The steps of a whole program. Each body has its name, and nothing else."""
    kernel = kernel_in(program)
    return kernel and ControlReader(program, _named_only).steps(kernel)


def _named_only(body: Fields) -> Function:
    return Function(body.get("func_magicname", str), [], [], [], body.place)


def dynamic_extents(body: Dump) -> dict[str, Shape]:
    """By name, the shape of each incast and outcast that has a dynamic extent."""
    function = decode(body, body.functions[0])
    boundary = (*function.outputs, *function.inputs)
    return {x.symbol or str(x.magic): x.extents() for x in boundary if None in x.shape}
