"""Converts a caller's tensors to the arguments of an entry point, and its results back."""

from __future__ import annotations

from collections.abc import Sequence

from ..dialects.ascend.signatures import Port, Signature
from ..dialects.ascend.sizes import Expr, symbol
from ..dialects.ascend.types import dtype_in, scalar_dtype
from ..numerics.dtypes import DType
from ..numerics.errors import AscendError
from .aliasing import is_scalar
from .backend import Backend, Tensor, Value, viewed
from .bounds import are_equal
from .sites import literal


def arguments_for(b: Backend, signature: Signature, inputs: Sequence[Tensor]) -> list[Value]:
    """Return the entry point's arguments, after binding and checking the sizes that shapes give."""
    pairs = list(zip(signature.inputs, inputs, strict=True))
    shaped = [(port, port.shape, b.shape(x)) for port, x in pairs if port.shape is not None]
    for _, declared, shape in shaped:
        for size, extent in zip(declared, shape, strict=False):
            if isinstance(size, Expr) and size.op == "symbol":
                b.bindings.setdefault(size.name, extent)
    for port, declared, shape in shaped:
        wanted = b.sizes(declared)
        message = literal(f"needs the input '{port.name}' in the shape {list(declared)}")
        b.require(are_equal(shape, wanted), message + ", which is {}, and not {}", wanted, shape)
    for condition, text in signature.checks:
        b.require(b.size(condition), literal(f"needs {condition}; otherwise {text}"))
    sizes = [b.size(symbol(name)) for name in signature.sizes]
    return [*(_argument(b, port, x) for port, x in pairs), *sizes]


def _argument(b: Backend, port: Port, x: Tensor) -> Value:
    if is_scalar(port.value):
        return b.element(x, ())
    return x if port.dtype is None else _recoded(b, x, dtype_in(port.value))


def outputs_from(b: Backend, signature: Signature, results: Sequence[Value]) -> list[Tensor]:
    """Return the entry point's results as tensors, in the shapes and dtypes of its signature."""
    outputs = []
    for position, (port, x) in enumerate(zip(signature.outputs, results, strict=True)):
        if is_scalar(port.value):
            outputs.append(b.cast(b.size_value(x), scalar_dtype(port.value)))
            continue
        x = b.output(x, position)
        x = x if port.shape is None else b.reshape(x, b.sizes(port.shape))
        outputs.append(x if port.dtype is None else _recoded(b, x, port.dtype))
    return outputs


def _recoded(b: Backend, x: Tensor, to: DType) -> Tensor:
    if (source := b.dtype(x)).itemsize != to.itemsize:
        raise AscendError(f"cannot hold the encodings of {source} and {to} in one tensor")
    return b.map(viewed, [x], to, dtype=to)
