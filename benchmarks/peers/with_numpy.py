"""The cases in NumPy, with ml_dtypes and en_dtypes. Temporaries are reused where they can be."""

import numpy as np
from cases import EPSILON, NUMPY, SCALAR
from scipy import special


def _wide(x):
    return x.astype(np.float32, copy=False)


def swiglu(gate, up):
    y = np.exp(-(gate := _wide(gate)))
    y += 1
    np.divide(gate, y, out=y)
    y *= _wide(up)
    return y


def gelu(x):
    y = special.ndtr(x := _wide(x))
    y *= x
    return y


def softmax(x):
    y = (x := _wide(x)) - x.max(1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(1, keepdims=True)
    return y


def rmsnorm(x, weight):
    x = _wide(x)
    y = x / np.sqrt(np.vecdot(x, x)[:, None] / x.shape[1] + EPSILON)
    y *= _wide(weight)
    return y


def layernorm(x, weight, bias):
    y = rmsnorm((x := _wide(x)) - x.mean(1, keepdims=True), weight)
    y += _wide(bias)
    return y


def rope(x, cos, sin):
    (a, b), cos, sin = np.split(_wide(x), 2, 1), _wide(cos), _wide(sin)
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], 1)


def _scaled(x, limit):
    scale = np.abs(x := _wide(x)).max(1, keepdims=True) / np.float32(limit)
    return x / scale, scale


def quant_i8(x):
    y, scale = _scaled(x, 127)
    return np.rint(y, out=y), scale


WORK = {
    **{each.__name__: each for each in (swiglu, gelu, softmax, rmsnorm, layernorm, rope, quant_i8)},
    "quant_hif8": lambda x: _scaled(x, 15),
    "cast_add_cast": lambda x, y: _wide(x) + _wide(y),
    "transpose_cast": np.transpose,
    "sum_first": lambda x: _wide(x).sum(0),
    "sum_last": lambda x: _wide(x).sum(1),
    "sum_all": lambda x: np.asarray(_wide(x).sum(dtype=np.float32)),
    "cast": lambda x: x,
    "adds": lambda x: _wide(x) + np.float32(SCALAR),
}


def jobs(case, arrays):
    if case.family == "layer":
        return None
    names = {"cast": case.target, "quant_i8": "i8", "quant_hif8": "hif8"}
    names |= dict.fromkeys(("cast_concat", "transpose_cast"), case.other)
    dtypes = (NUMPY[names.get(case.work, case.dtype)], np.float32)
    if case.work == "cast_concat":
        return (
            lambda: [np.concatenate(arrays, 1, dtype=dtypes[0], casting="unsafe")],
            lambda out: lambda: [np.concatenate(arrays, 1, out=out[0], casting="unsafe")],
        )
    if case.dtype == "f32" and case.work in ("adds", "cast_add_cast"):
        x, y = (*arrays, np.float32(SCALAR))[:2]
        return (lambda: [x + y]), lambda out: lambda: [np.add(x, y, out=out[0])]

    def compute():
        results = WORK[case.work](*arrays)
        return results if isinstance(results, tuple) else (results,)

    def allocating():
        pairs = zip(compute(), dtypes, strict=False)
        return [each.astype(dtype, order="C", copy=False) for each, dtype in pairs]

    def into(out):
        for target, each in zip(out, compute(), strict=True):
            np.copyto(target, each, casting="unsafe")
        return out

    return allocating, lambda out: lambda: into(out)


def as_numbers(result):
    return np.asarray(result).astype(np.float32)
