"""The cases in PyTorch: its own fused kernels where it has them, and the same under `compile`."""

import numpy as np
import torch
from cases import EPSILON, SCALAR
from torch.nn import functional

torch.set_grad_enabled(False)
TORCH = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
    "e4m3fn": torch.float8_e4m3fn,
    "e5m2": torch.float8_e5m2,
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
}


def rope(x, cos, sin):
    a, b = x.chunk(2, 1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], 1)


def quant_i8(x):
    scale = x.abs().amax(1, keepdim=True).float() / 127
    return (x / scale).round().to(torch.int8), scale


def attention(q, k, v):
    heads = (each[None, None] for each in (q, k, v))
    return functional.scaled_dot_product_attention(*heads, scale=0.125)[0, 0]


def gated_mlp(x, gate, up, down):
    return (functional.silu(x @ gate) * (x @ up)) @ down


def layer_form(layer):
    return {
        "attention": attention,
        "gated_mlp": lambda x, *weights: gated_mlp(x, *(each.T for each in weights)),
        "gated_mlp_in_out": gated_mlp,
        "int8_product": lambda x, w, row, column: (torch._int_mm(x, w) * row * column).bfloat16(),
        "f32_product": lambda x, w, bias: torch.addmm(bias, x, w).relu_(),
        "embedding": lambda table, tokens: functional.embedding(tokens, table).mul_(SCALAR),
        "index_add": lambda x, rows, places: x.index_add(0, places, rows),
        "top_k": lambda x: tuple(x.topk(layer.shape[-1])),
        "sort": lambda x: tuple(x.sort(descending=True)),
        "scan_columns": lambda x: x.cumsum(0),
        "scan_rows": lambda x: x.cumsum(1),
    }[layer.work]


def forms(case):
    """The allocating form, and the one with `out=` if PyTorch has it."""
    if case.family == "layer":
        return layer_form(case), None
    other, target = TORCH[case.other], TORCH.get(case.target)
    dense = torch.contiguous_format
    if case.work == "adds" and case.dtype[0] == "i":
        return lambda x: (x.float() + SCALAR).to(x.dtype), lambda o, x: o.copy_(x.float() + SCALAR)
    return {
        "swiglu": (
            lambda g, u: functional.silu(g).mul_(u),
            lambda o, g, u: torch.mul(functional.silu(g), u, out=o),
        ),
        "gelu": (functional.gelu, lambda o, x: torch.ops.aten.gelu.out(x, out=o)),
        "softmax": (lambda x: x.softmax(1), lambda o, x: torch.softmax(x, 1, out=o)),
        "rmsnorm": (lambda x, w: functional.rms_norm(x, w.shape, w, EPSILON), None),
        "layernorm": (lambda x, w, b: functional.layer_norm(x, w.shape, w, b, EPSILON), None),
        "rope": (rope, None),
        "quant_i8": (quant_i8, None),
        "cast_add_cast": (torch.add, lambda o, x, y: torch.add(x, y, out=o)),
        "cast_concat": (
            lambda x, y: torch.cat([x, y], 1).to(other),
            lambda o, x, y: o.copy_(torch.cat([x, y], 1)),
        ),
        "transpose_cast": (lambda x: x.T.to(other, memory_format=dense), lambda o, x: o.copy_(x.T)),
        "sum_first": (lambda x: x.sum(0), lambda o, x: torch.sum(x, 0, out=o)),
        "sum_last": (lambda x: x.sum(1), lambda o, x: torch.sum(x, 1, out=o)),
        "sum_all": (lambda x: x.sum(), lambda o, x: torch.sum(x, (0, 1), out=o)),
        "cast": (lambda x: x.to(target), lambda o, x: o.copy_(x)),
        "adds": (lambda x: x + SCALAR, lambda o, x: torch.add(x, SCALAR, out=o)),
    }[case.work]


def _as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


def jobs(case, arrays, compiled=False):
    if "hif8" in case.label:
        return None
    dtypes = (getattr(torch, each.dtype.name) for each in arrays)
    tensors = [torch.from_numpy(x.view(np.uint8)).view(next(dtypes)).clone() for x in arrays]
    function, with_out = forms(case)

    def into(out, *inputs):
        if with_out and not compiled:
            with_out(out[0], *inputs)
        else:
            for target, result in zip(out, _as_list(function(*inputs)), strict=True):
                target.copy_(result)
        return out

    allocating, reusing = function, into
    if compiled:
        torch.compiler.reset()
        allocating = torch.compile(lambda *inputs: function(*inputs), dynamic=False)
        reusing = torch.compile(into, dynamic=False)
    return (lambda: _as_list(allocating(*tensors))), lambda out: lambda: reusing(out, *tensors)


def copy_job(size):
    source, target = torch.ones(size, dtype=torch.uint8), torch.ones(size, dtype=torch.uint8)
    wide = [each[: size // 4 * 4].view(torch.int32) for each in (source, target)]
    return lambda: wide[1].copy_(wide[0])


def as_numbers(result):
    return result.float().numpy()
