"""The cases under `jax.jit`, on arrays that are already on the device. `out=` donates a buffer."""

import jax
import numpy as np
from cases import EPSILON, NUMPY, SCALAR
from jax import numpy as jnp

jax.config.update("jax_enable_x64", True)


def rmsnorm(x, weight):
    return x * jax.lax.rsqrt((x * x).mean(1, keepdims=True) + EPSILON) * weight


def rope(x, cos, sin):
    a, b = jnp.split(x, 2, 1)
    return jnp.concatenate([a * cos - b * sin, b * cos + a * sin], 1)


def quant_i8(x):
    scale = jnp.abs(x).max(1, keepdims=True) / 127
    return jnp.rint(x / scale).astype(jnp.int8), scale


WORK = {
    "swiglu": lambda gate, up: jax.nn.silu(gate) * up,
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    "softmax": jax.nn.softmax,
    "rmsnorm": rmsnorm,
    "layernorm": lambda x, weight, bias: rmsnorm(x - x.mean(1, keepdims=True), weight) + bias,
    "rope": rope,
    "cast_add_cast": jnp.add,
    "cast_concat": lambda x, y: jnp.concatenate([x, y], 1),
    "transpose_cast": jnp.transpose,
    "sum_first": lambda x: x.sum(0),
    "sum_last": lambda x: x.sum(1),
    "sum_all": jnp.sum,
    "adds": lambda x: x + SCALAR,
}


def _dot(x, y, total=jnp.float32):
    return jnp.matmul(x, y, preferred_element_type=total)


def attention(q, k, v):
    return _dot(jax.nn.softmax(_dot(q, k.T) * 0.125).astype(v.dtype), v)


def gated_mlp(x, gate, up, down):
    return _dot((jax.nn.silu(_dot(x, gate)) * _dot(x, up)).astype(x.dtype), down)


LAYERS = {
    "attention": attention,
    "gated_mlp": lambda x, *weights: gated_mlp(x, *(each.T for each in weights)),
    "gated_mlp_in_out": gated_mlp,
    "int8_product": lambda x, w, row, column: _dot(x, w, jnp.int32).astype("f4") * row * column,
    "f32_product": lambda x, w, bias: jax.nn.relu(x @ w + bias),
    "embedding": lambda table, tokens: table[tokens] * SCALAR,
    "index_add": lambda x, rows, places: x.at[places].add(rows),
    "scan_columns": lambda x: x.cumsum(0),
    "scan_rows": lambda x: x.cumsum(1),
}


def jobs(case, arrays):
    if "hif8" in case.label:
        return None
    placed = jax.block_until_ready([jnp.array(each) for each in arrays])

    def function(*inputs):
        if case.work in ("top_k", "sort"):
            return list(jax.lax.top_k(*inputs, case.shape[-1]))
        if case.family == "layer":
            return [LAYERS[case.work](*inputs).astype(NUMPY[case.dtype])]
        if case.work == "cast":
            return [inputs[0].astype(NUMPY[case.target])]
        wide = [each.astype(jnp.float32) for each in inputs]
        if case.work == "quant_i8":
            return list(quant_i8(*wide))
        converts = case.work in ("cast_concat", "transpose_cast")
        return [WORK[case.work](*wide).astype(NUMPY[case.other if converts else case.dtype])]

    allocating = jax.jit(function)
    donating = jax.jit(lambda out, *inputs: function(*inputs), donate_argnums=0, keep_unused=True)

    def finished(results):
        for each in results:
            each.block_until_ready()
        return results

    def reusing(out):
        def job():
            out[:] = finished(donating(out, *placed))
            return out

        return job

    return (lambda: finished(allocating(*placed))), reusing


def as_numbers(result):
    return np.asarray(result).astype(np.float32)
