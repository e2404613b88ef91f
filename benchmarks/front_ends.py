"""Export functions with torch-mlir and JAX, and check ours against their own outputs.

Each is run as it is on both engines, raised, and then optimised and scheduled. PyTorch's is also
exported with a dynamic batch where it has one. This needs `pip install '.[frontends]'`.
"""

import sys
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from jax import lax, nn
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager
from torch_mlir import fx

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

RAISE = "ascend-raise-to-ascir"
RUNS = [
    ("", "numpy"),
    ("", "jit"),
    (RAISE, "numpy"),
    (f"{RAISE},ascir-optimize,ascir-auto-schedule,ascir-check-schedule", "jit"),
]
TO_LINALG = "func.func(chlo-legalize-to-stablehlo),stablehlo-legalize-to-linalg,canonicalize"
RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def indices(limit, *shape):
    return RNG.integers(0, limit, shape)


def torch_attention(x, w):
    q, k, v = (each.unflatten(-1, (2, 4)).transpose(1, 2) for each in (x @ w).split(8, -1))
    return F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2) + x


def jax_attention(x, w):
    q, k, v = (each.reshape(2, 5, 2, 4) for each in jnp.split(x @ w, 3, -1))
    return nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape) + x


def jax_group_norm(x):
    return nn.standardize(x.reshape(len(x), 2, -1)).reshape(x.shape)


def both(function, *inputs):
    """For a function that reads the same in both libraries."""
    return function, function, inputs


CASES = {
    "centre": both(lambda x: x - x.sum(1)[:, None], floats(4, 6)),
    "argmax": both(lambda x: (x.argmax(1), x.argmin(0), x.argmax()), floats(5, 9).round()),
    "any and all": both(lambda x: ((x > 1).any(1), (x < 1).all(0), (x > 0).sum()), floats(4, 3)),
    "embedding": both(lambda at, w: w[at] * 2, indices(11, 3, 4), floats(11, 6)),
    "two indices": both(lambda x, i, j: x[i, j], floats(5, 6), indices(5, 7) - 2, indices(6, 7)),
    "distances": both(lambda a, b: abs(a[:, None] - b[None]).sum(-1), floats(5, 8), floats(4, 8)),
    "vectors": both(lambda a, v: (a @ v, v @ v, a.T @ a), floats(5, 8), floats(8)),
    "masked mean": both(
        lambda x, mask: (x * mask[..., None]).sum(1) / (mask.sum(1)[:, None] + 1),
        floats(3, 5, 8),
        floats(3, 5) > 0,
    ),
    "a square": both(lambda x: x + x.T - x.mean(0) - x.mean(), floats(5, 5)),
    "attention": (torch_attention, jax_attention, [floats(2, 5, 8), floats(8, 24) / 3]),
    "log softmax": (lambda x: x.log_softmax(-1), nn.log_softmax, [floats(3, 9)]),
    "logsumexp": (lambda x: x.logsumexp(1), lambda x: nn.logsumexp(x, 1), [floats(3, 9)]),
    "group norm": (lambda x: F.group_norm(x, 2), jax_group_norm, [floats(3, 4, 5, 5)]),
    "one hot": (lambda x: F.one_hot(x, 7).float(), lambda x: nn.one_hot(x, 7), [indices(7, 3, 4)]),
    "gather": (
        lambda x, at: x.gather(1, at),
        lambda x, at: jnp.take_along_axis(x, at, 1),
        [floats(2, 5, 3), indices(5, 2, 4, 3)],
    ),
    "rotated pairs": (
        lambda x: torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2),
        lambda x: jnp.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape),
        [floats(3, 5, 8)],
    ),
    "shared keys": (
        lambda q, k: q @ k.repeat_interleave(2, 1).mT,
        lambda q, k: q @ jnp.repeat(k, 2, 1).mT,
        [floats(2, 4, 5, 8), floats(2, 2, 5, 8)],
    ),
    "convolution": (
        lambda x, w: F.conv2d(x, w, padding=1),
        lambda x, w: lax.conv(x, w, (1, 1), "SAME"),
        [floats(2, 3, 6, 6), floats(4, 3, 3, 3)],
    ),
    "pooling": (
        lambda x: F.max_pool2d(x, 3, 2),
        lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "VALID"),
        [floats(2, 3, 7, 7)],
    ),
    "activations": (
        lambda x: (F.silu(x), F.softplus(x), F.elu(x), F.hardswish(x), F.gelu(x)),
        lambda x: (nn.silu(x), nn.softplus(x), nn.elu(x), nn.hard_swish(x), nn.gelu(x, False)),
        [floats(4, 7)],
    ),
    "triangles": (
        lambda x: x.tril() + x.triu(2) + torch.eye(5),
        lambda x: jnp.tril(x) + jnp.triu(x, 2) + jnp.eye(5),
        [floats(3, 5, 5)],
    ),
    "flip and roll": (
        lambda x: (x.flip(1), (x + 1).roll(2, 1), x.repeat(1, 2)),
        lambda x: (x[:, ::-1], jnp.roll(x + 1, 2, 1), jnp.tile(x, (1, 2))),
        [floats(3, 7)],
    ),
    "reflection": (
        lambda x: F.pad(x, (2, 1), mode="reflect"),
        lambda x: jnp.pad(x, ((0, 0), (0, 0), (2, 1)), "reflect"),
        [floats(2, 4, 5)],
    ),
    "cache update": (
        lambda cache, x: torch.slice_scatter(cache, x, 1, 2, 4),
        lambda cache, x: lax.dynamic_update_slice(cache, x, (0, 2, 0)),
        [floats(2, 6, 4), floats(2, 2, 4)],
    ),
}
STATIC = ("a square", "two indices")
"""Their first input has no batch."""


class Wrapped(torch.nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def from_torch(function, inputs, *, dynamic):
    tensors = [torch.from_numpy(each) for each in inputs]
    batch = torch.export.Dim("batch")
    shapes = [{0: batch} if len(each) == len(inputs[0]) else None for each in inputs]
    options = {"dynamic_shapes": (tuple(shapes),)} if dynamic else {}
    module = fx.export_and_import(
        Wrapped(function), *tensors, output_type="linalg-on-tensors", **options
    )
    return str(module), inputs, function(*tensors)


def from_jax(function, inputs):
    inputs = [np.asarray(jnp.asarray(each)) for each in inputs]  # It narrows i64.
    cached = jax.jit(function).lower(*inputs).compiler_ir()
    module = type(cached).parse(str(cached), cached.context)
    PassManager.parse(f"builtin.module({TO_LINALG})", module.context).run(module.operation)
    return str(module), inputs, function(*map(jnp.asarray, inputs))


def is_right(text, inputs, outputs):
    expected = [np.asarray(x) for x in (outputs if isinstance(outputs, tuple) else [outputs])]
    return all(
        (got.shape, got.dtype) == (want.shape, want.dtype) and np.allclose(got, want, 1e-4, 2e-5)
        for passes, engine in RUNS
        for got, want in zip(
            prepare(apply_pipeline(loads(text), passes), engine=engine)(*inputs),
            expected,
            strict=True,
        )
    )


def main():
    warnings.simplefilter("ignore", FutureWarning)  # PyTorch's own, on each export
    stablehlo.register_stablehlo_passes()
    verdicts = []
    for name, (in_torch, in_jax, inputs) in CASES.items():
        exports = {"PyTorch": from_torch(in_torch, inputs, dynamic=False)}
        if name not in STATIC:
            exports["dynamic"] = from_torch(in_torch, inputs, dynamic=True)
        exports["JAX"] = from_jax(in_jax, inputs)
        found = {route: is_right(*each) for route, each in exports.items()}
        print(
            f"{name:16}", *(f"{route}: {'right' if x else 'WRONG'}" for route, x in found.items())
        )
        verdicts += found.values()
    print(f"{len(CASES)} functions; {sum(verdicts)} of {len(verdicts)} exports are right")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
