"""The values of a script that are not records, and the checks on what a script passes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ...dialects.ascend.sizes import Expr, Shape, Size
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from . import expressions
from .records import AscNode, Graph, Tensor

_T = TypeVar("_T")


@dataclass(frozen=True)
class AxisHandle:
    """What `create_axis` gives a script."""

    id: int
    name: str
    size: Size


_KINDS: dict[type, str] = {
    Graph: "a graph",
    AxisHandle: "an axis",
    AscNode: "a node",
    Tensor: "a node's output",
    DType: "a dtype",
    Expr: "a size",
    str: "a string",
    int: "a whole number",
    list: "a list",
    dict: "a dict",
}


@dataclass(frozen=True)
class Member:
    """A dotted name that has no value of its own yet, such as `ascir.ops` or a node's `attr`."""

    owner: Any
    path: str


def describe(value: Any) -> str:
    """Return how an error message refers to a value of a script, such as `a list of 3`."""
    if isinstance(value, Member):
        return f"'{value.path}'"
    if isinstance(value, list):
        return f"a list of {len(value)}"
    if isinstance(value, AscNode):
        return str(value)
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**64):
        return repr(value)
    return _KINDS.get(type(value), "this value")


def expect(value: Any, kind: type[_T]) -> _T:
    """Return `value` if it is of `kind`, and otherwise raise an error that names both."""
    if not isinstance(value, kind):
        raise AscendError(f"expected {_KINDS[kind]}, found {describe(value)}")
    return value


def as_size(value: Any) -> Size:
    """Return a script's number or size expression as a size."""
    return expressions.constant(value) if isinstance(value, int | float) else expect(value, Expr)


def as_sizes(value: Any) -> Shape:
    """Return a script's list of numbers and size expressions as a shape."""
    return tuple(map(as_size, expect(value, list)))


def as_axis(value: Any) -> int:
    """Return the id of an axis, which a script gives as a handle or as a number."""
    return value if isinstance(value, int) else expect(value, AxisHandle).id


def as_axes(value: Any) -> tuple[int, ...]:
    """Return the ids of a script's list of axes."""
    return tuple(map(as_axis, expect(value, list)))


def remap_axes(
    tensor: Tensor, new: dict[int, tuple[int, ...]], size: Callable[[int], Size]
) -> None:
    """Replace the axes of `tensor` as `new` maps them, which is what `set_axis_map` does.

    One axis in the place of another keeps its extent. Several for one take their own sizes.
    """
    if not len(tensor.axes) == len(tensor.repeats) == len(tensor.strides):
        raise AscendError(f"{tensor.node} needs as many sizes and strides as axes")
    view: list[tuple[int, Size, Size]] = []
    for old, repeat, stride in zip(tensor.axes, tensor.repeats, tensor.strides, strict=True):
        axes, parts = new.get(old, (old,)), []
        for axis in reversed(axes):
            parts.append((axis, size(axis) if len(axes) > 1 else repeat, stride))
            stride = expressions.multiply(stride, parts[-1][1])
        view += reversed(parts)
    if view:
        tensor.axes, tensor.repeats, tensor.strides = zip(*view, strict=True)  # pyright: ignore[reportAttributeAccessIssue]
