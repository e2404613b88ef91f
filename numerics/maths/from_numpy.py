"""Lets an element function from outside call `np.exp` and the like, and get ours.

numpy's own cannot be traced, and their last bits depend on the CPU. So the function is given
stand-ins that redirect those calls, both when it runs on arrays and when it is traced.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, wraps
from typing import Any

import numpy as np

from ..element import Values
from . import activations, arithmetic, division, exponential, logic, trigonometric

_F32 = np.dtype(np.float32)


def _sign(x: Values) -> Values:
    """Return `np.sign(x)`, which keeps a NaN."""
    return np.where(x != x, x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


def _skipping_nan(choose: Callable[..., Values]) -> Callable[..., Values]:
    return lambda x, y: np.where(x != x, y, np.where(y != y, x, choose(x, y)))


def _floor_divide(x: Values, y: Values) -> Values:
    """Return `np.floor_divide(x, y)`, which gives NaN for an infinite dividend."""
    return np.where(np.isinf(x) & (y != 0), np.nan, division.floor_divide(x, y))


def _log_add_exp(x: Values, y: Values) -> Values:
    # Equal infinities would give a NaN as their difference.
    gap = np.where(x == y, np.zeros_like(x), -np.abs(x - y))
    return arithmetic.maximum(x, y) + exponential.log1p(activations.exp(gap))


_EXACT: dict[str, Callable[..., Values]] = {
    "maximum": arithmetic.maximum,
    "minimum": arithmetic.minimum,
    "fmax": _skipping_nan(arithmetic.maximum),
    "fmin": _skipping_nan(arithmetic.minimum),
    "square": arithmetic.square,
    "sign": _sign,
    "fabs": np.abs,
    "logical_and": logic.logical_and,
    "logical_or": logic.logical_or,
    "logical_xor": logic.logical_xor,
    "logical_not": logic.logical_not,
}
"""Our replacements for operands of any real dtype, by the ufunc's name."""

_IN_F32: dict[str, Callable[..., Values]] = {
    "exp": activations.exp,
    "exp2": exponential.exp2,
    "expm1": exponential.expm1,
    "log": activations.log,
    "log2": exponential.log2,
    "log10": exponential.log10,
    "log1p": exponential.log1p,
    "logaddexp": _log_add_exp,
    "power": exponential.power,
    "reciprocal": division.reciprocal,
    "floor_divide": _floor_divide,
    "remainder": division.remainder,
    "sin": trigonometric.sin,
    "cos": trigonometric.cos,
    "tan": trigonometric.tan,
    "arcsin": trigonometric.asin,
    "arccos": trigonometric.acos,
    "arctan": trigonometric.atan,
    "arctan2": trigonometric.atan2,
    "hypot": trigonometric.hypot,
    "sinh": exponential.sinh,
    "cosh": exponential.cosh,
    "tanh": activations.tanh,
    "arcsinh": exponential.asinh,
    "arccosh": exponential.acosh,
    "arctanh": exponential.atanh,
    # These are in `scipy.special`.
    "erf": activations.erf,
    "erfc": exponential.erfc,
    "expit": activations.sigmoid,
    "ndtr": exponential.ndtr,
}
"""Our replacements that apply only where numpy would compute in f32."""


@cache
def with_our_maths(function: Callable[..., Values]) -> Callable[..., Values]:
    """Return `function`, with its calls of the ufuncs above redirected.

    It may be such a ufunc itself.
    """

    def redirecting(*values: Values, **options: Any) -> Values:
        return _bare(function(*map(_StandIn, values), **options))

    if isinstance(function, np.ufunc):
        # Its own keywords, such as `dtype`, must not pass for the op's clauses.
        redirecting.__name__ = function.__name__
        return redirecting
    return wraps(function)(redirecting)


def _apply(ufunc: np.ufunc, inputs: Sequence[Any]) -> Values:
    """Return `ufunc(*inputs)`, computed by our replacement if one applies."""
    name = ufunc.__name__
    if name not in _EXACT and name not in _IN_F32:
        return ufunc(*inputs)
    # numpy says which type its own loop would have, with Python's numbers weak.
    given = [type(x) if type(x) in (int, float) else _dtype_of(x) for x in inputs]
    common = ufunc.resolve_dtypes((*given, None))[0]
    like = next(x for x in inputs if not np.isscalar(x))
    if name == "power" and np.isscalar(inputs[1]) and inputs[1] == 2 and like.dtype == common:
        return like * like
    if common.kind not in "biuf" or (name in _IN_F32 and common != _F32):
        return ufunc(*inputs)
    operands = [
        np.full_like(like, x, dtype=common) if np.isscalar(x) else x.astype(common) for x in inputs
    ]
    if name == "power" and np.isscalar(inputs[1]) and inputs[1] in exponential.PLAIN_POWERS:
        return exponential.PLAIN_POWERS[inputs[1]](operands[0])
    return (_EXACT.get(name) or _IN_F32[name])(*operands)


def _dtype_of(x: Any) -> np.dtype[Any]:
    return x.dtype if hasattr(x, "dtype") else np.asarray(x).dtype


def _bare(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(_bare, x))
    return x.values if isinstance(x, _StandIn) else x


def _wrapped(x: Any) -> Any:
    if type(x) in (list, tuple):
        return type(x)(map(_wrapped, x))
    return _StandIn(x) if hasattr(type(x), "__array_ufunc__") else x


def _call(function: Callable[..., Any], args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    return _wrapped(function(*_bare(args), **{name: _bare(x) for name, x in options.items()}))


class _StandIn(np.lib.mixins.NDArrayOperatorsMixin):
    """An array or a tracer value. An assignment replaces it, so an op's operand never changes."""

    def __init__(self, values: Values) -> None:
        self.values = values

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options.keys() - {"out"} or ufunc.nout != 1:
            return _call(getattr(ufunc, method), inputs, options)
        result = _apply(ufunc, _bare(inputs))
        if "out" not in options:
            return _wrapped(result)
        (target,) = options["out"]
        if isinstance(target, _StandIn):
            target.values = result.astype(target.dtype)
        else:
            target[...] = result
        return target

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any],
        options: Mapping[str, Any],
    ) -> Any:
        if function is np.clip and len(args) == 3 and not options:
            return _clip(*args)
        if function in (np.round, np.around) and len(args) == 1 and not options:
            return np.rint(self) if self.dtype.kind == "f" else self
        return _call(function, args, options)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        return _clip(self, min, max)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if callable(attribute := getattr(self.values, name)):
            return lambda *args, **options: _call(attribute, args, options)
        return _wrapped(attribute)

    # What follows needs whole arrays. A tracer value refuses the conversion.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        return _wrapped(np.asarray(self.values)[_bare(key)])

    def __setitem__(self, key: Any, x: Any) -> None:
        self.values = np.array(self.values)
        self.values[_bare(key)] = _bare(x)

    def __len__(self) -> int:
        return len(np.asarray(self.values))

    def __bool__(self) -> bool:
        return bool(self.values)


def _clip(x: Any, low: Any, high: Any) -> Any:
    """Return `np.clip(x, low, high)`, in which `high` wins where the bounds cross."""
    x = x if low is None else np.maximum(x, low)
    return x if high is None else np.minimum(x, high)
