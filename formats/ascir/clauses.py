"""A node's clauses: its IR attributes, and what upstream leaves hidden in views and kernels."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Sequence
from typing import Any

from ...dialects.ascend import clauses as kinds
from ...dialects.ascend.algebra import is_dense, provably_equal
from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.sizes import Expr, Shape
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.types import TensorType
from ...numerics.architectures import ARCHITECTURES, Architecture
from ...numerics.casts.rules import ascir_default, default_mode, is_exact
from ...numerics.dtypes import F32, DType
from ...numerics.errors import AscendError, unknown_name
from .records import AscNode, Graph, Tensor

_PYTHON_TYPES: dict[type, tuple[Any, str]] = {
    kinds.Int: (int, "a whole number"),
    kinds.Flag: (int, "true or false"),
    kinds.Number: (int | float, "a number"),
    kinds.OneSize: (int | Expr, "a size"),
    kinds.Ints: (list, "a list of whole numbers"),
}
DERIVED = (
    "dim",
    "dims",
    "perm",
    "mode",
    "saturate",
    "shape",
    "axes",
    "label",
    "schedule",
    "params",
)
"""The clauses that a reader derives, because upstream has no IR attribute for them."""


def given_clauses(node: AscNode, graph: Graph, cls: type[AscirOp]) -> dict[str, Any]:
    """Return the clauses that the node's IR attributes give, after checking names and types."""
    declared = {name: clause for name, clause in cls.clauses().items() if name not in DERIVED}
    found: dict[str, Any] = {}
    for key, value in node.attributes.items():
        if key == "index" and key not in declared:
            continue
        if key not in declared:
            raise AscendError(f"has an {unknown_name('attribute', key, declared)}")
        if (node.type, key) == ("Scalar", "value") and isinstance(value, str):
            value = _constant(value)
        elif (node.type, key) == ("IndexExpr", "expr"):
            if not isinstance(value, int) or not 0 <= value < len(graph.sizes):
                raise AscendError(
                    f"needs as 'expr' the position of one of {len(graph.sizes)} sizes"
                )
            value = graph.sizes[value]
        kind, expected = _PYTHON_TYPES.get(type(declared[key]), (str, "a string"))
        items = value if isinstance(value, list) else ()
        if not isinstance(value, kind) or not all(isinstance(item, int) for item in items):
            raise AscendError(f"needs {expected} as '{key}'")
        found[key] = value
    return found


_INTEGER = re.compile(
    r"([-+]?)(0x[0-9a-f]{1,32}|0[0-7]{0,39}|[1-9][0-9]{0,38})(?:ul{0,2}|l{0,2}u?)"
)
_REAL = re.compile(
    r"([-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf(?:inity)?|nan))([fl]?)"
)


def _constant(text: str) -> int | float:
    """Return the number that a Scalar's text has in C++, into which upstream pastes it."""
    word = text.strip().lower()
    if word in ("true", "false"):
        return int(word == "true")
    if whole := _INTEGER.fullmatch(word):
        sign, digits = whole.groups()
        is_octal = digits.startswith("0")
        base = 16 if digits.startswith("0x") else 8 if is_octal else 10
        return int(sign + digits, base)
    if (real := _REAL.fullmatch(word)) is None:
        raise AscendError(f"has the value '{text[:60]}', which is not a number")
    value = float(real[1])
    return ctypes.c_float(value).value if real[2] == "f" else value


def cast_clauses(
    source: DType, target: DType, architecture: Architecture, graph: Graph
) -> dict[str, Any]:
    """Return a cast's `mode` and `saturate` on this chip.

    Each is `None` if every chip does the plain thing, which is to round to even and to overflow.
    """
    if is_exact(source, target):
        return {}
    mode, saturate = ascir_default(source, target, architecture)
    if graph.is_vector_body:  # Only the cast that stands alone clamps, or truncates to f32.
        mode, saturate = default_mode(F32) if target is F32 else mode, False
    everywhere = [ascir_default(source, target, chip) for chip in ARCHITECTURES.values()]
    return {
        "mode": mode if any(usual is not default_mode(target) for usual, _ in everywhere) else None,
        "saturate": saturate if any(saturates for _, saturates in everywhere) else None,
    }


def access_clauses(tensor: Tensor, shape: Shape) -> dict[str, Any]:
    """Return the `strides` of a load or a store unless they are dense, and its view's `offset`."""
    is_plain = not tensor.strides or is_dense(shape, tensor.strides)
    offset = {} if tensor.offset is None else {"offset": tensor.offset}
    return {**offset, "strides": None if is_plain else tensor.strides}


def joined_dim(pieces: Sequence[TensorType], whole: TensorType) -> int:
    """The first dimension in which a piece is not provably as large as the whole."""
    for piece in pieces:
        for dim, (part, extent) in enumerate(zip(piece.shape, whole.shape, strict=False)):
            if not provably_equal(part, extent):
                return dim
    return 0


def permutation(x: TensorType, y: TensorType) -> list[int]:
    """Return the `perm` of a transpose from `x` to `y`, which their axes imply."""
    if sorted(x.axes) != sorted(y.axes):
        raise AscendError(
            f"lies on axes {format_list(y.axes)}, and its input on {format_list(x.axes)}"
        )
    return [x.axes.index(axis) for axis in y.axes]


def reduced_dims(x: TensorType, source: Tensor, result: Tensor, y: TensorType) -> list[int]:
    """Return the reduced dimensions: where the stride drops to 0 (upstream's rule), or the extent
    to 1.
    """
    strides_in = dict(zip(source.axes, source.strides, strict=False))
    strides_out = dict(zip(result.axes, result.strides, strict=False))
    extents = dict(zip(y.axes, y.shape, strict=True))
    return [
        dim
        for dim, (axis, extent) in enumerate(zip(x.axes, x.shape, strict=True))
        if (strides_out.get(axis) == 0 and strides_in.get(axis, 0) != 0)
        or (extents.get(axis, 1) == 1 and extent != 1)
    ]
