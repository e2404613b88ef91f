"""For each op, the same work in PyTorch. Most are found by name."""

import re

import torch
from torch.nn import functional

_RENAMED = {
    **{"ln": "log", "expm": "expm1", "lrelu": "leakyrelu", "mod": "fmod", "rem": "remainder"},
    **{"floordiv": "floordivide", "truediv": "div", "xor": "bitwisexor", "max": "maximum"},
    **{"min": "minimum", "lshift": "bitwiseleftshift", "rshift": "bitwiserightshift", "cmp": "lt"},
    **{"select": "where", "clipbyvalue": "clamp", "fma": "addcmul", "remr": "remainder"},
}
_REDUCTIONS = {"sum": torch.sum, "max": torch.amax, "min": torch.amin, "prod": torch.prod}


def _conv(x, weights, *others):
    return functional.conv2d(x, weights, *(each for each in others if each.is_floating_point()))


def _matmul(a, b, *others):
    return a @ b + others[0] if others and others[0].is_floating_point() else a @ b


def _online_softmax(scores):
    most = (scaled := scores * 3).amax(0)
    return (weights := (scaled - most).exp_()), most, weights.sum(0)


def _online_update(most, total, output, new_most, new_total, new_output):
    both = torch.maximum(most, new_most)
    old, new = (most - both).exp_(), (new_most - both).exp_()
    return both, total * old + new_total * new, output * old + new_output * new


def _pair(x, i, y, j):
    return torch.where(keeps := x >= y, x, y), torch.where(keeps, i, j)


def _quant_mx(x):
    groups = functional.pad(x, (0, -x.shape[1] % 32)).view(len(x), -1, 32)
    scales = groups.abs().amax(2, keepdim=True).log2_().floor_().exp2_()
    return (groups / scales).to(torch.float8_e4m3fn), scales


# By a part of the name, the first that matches.
_WRITTEN = {
    r"\.cast": lambda x: x.half(),
    "outcast": lambda updates, i, cache: cache.index_copy(0, i[:, 0], updates),
    "sbitwise": lambda x: 3 << x,
    "_to_int|2_int": lambda x: x.round().int(),
    "topk$|radix": lambda x: x.topk(8),
    "bitsort|topk_sort": lambda x: functional.pad(x, (0, -x.shape[1] % 32)).view(-1, 32).sort(),
    "mrgsort|topk_merge": lambda *rows: torch.cat(rows, 1)[:, ::2].sort(),
    "sort|merge": lambda x, *_: x.sort(),
    "extract|gather_mask": lambda x: x[:, ::2].contiguous(),
    "deinterleave": lambda *x: [torch.cat(x, 1)[:, first::2].contiguous() for first in (0, 1)],
    "interleave": lambda x, y: torch.stack((x, y), 2),
    "gather_in": lambda x, i, pages: x[pages[0, i[0] // 4] * 4 + i[0] % 4],
    "gather_element|indirect": lambda x, i: x.gather(1, i),
    "gather": lambda x, i: x.index_select(0, i),
    "scatter": lambda x, i, updates=3: x.scatter(1, i, updates),
    "index_add": lambda x, updates, i: x.index_add(0, i, updates),
    "index_put": lambda x, updates, i: x.index_put((i,), updates),
    "onehot": lambda i: functional.one_hot(i, len(i)),
    "conv2d": _conv,
    "mat_mul|tile.at?_mul": _matmul,
    "cum_sum": lambda x: x.cumsum(1),
    "cum_prod": lambda x: x.cumprod(1),
    "pairarg|comp_swap": _pair,
    "arg_?(max|min)": lambda x, *_: x.max(1),
    "rowexpsum": lambda x: x.sum(1, keepdim=True).expand_as(x).contiguous(),
    "rowexpmax": lambda x: x.amax(1, keepdim=True).expand_as(x).contiguous(),
    **{rf"row{n}|ascir\.{n}$": lambda x, f=f: f(x, 1) for n, f in _REDUCTIONS.items()},
    **{rf"ascir\.{n}$": lambda x, n=n: getattr(x, n)(1) for n in ("mean", "any", "all", "softmax")},
    "pair(sum|prod)|reduce_acc": torch.add,
    "softmax_update": _online_update,
    "online_softmax": _online_softmax,
    "transpose|permute|l0[ab]t": lambda x: x.T.contiguous(),
    "concat": lambda *x: torch.cat(x, 1),
    "expand$|broadcast": lambda x: x.expand(len(x), len(x)).contiguous(),
    "brcb": lambda x: x.expand(len(x), 8).contiguous(),
    "expandexpdif": lambda x, y: (x - y).exp_(),
    "axpy": lambda x, y: x.add(y, alpha=2),
    "trunc_div": lambda x, y: x.div(y, rounding_mode="trunc"),
    "masked_fill": lambda x, mask, y: torch.where(mask, y, x),
    "where_": lambda mask, x=3.0, y=3.0: torch.where(mask, x, y),
    "prelu": lambda x, slopes: functional.prelu(x, slopes),
    "triul": torch.tril,
    "dequantize": lambda x, scale, zero: (x - zero[:, None]) * scale[:, None],
    "quantize": lambda x, scale, *_: (x * scale[:, None]).round_().clamp_(-128, 127).char(),
    "quant_mx": _quant_mx,
    "chebyshev": lambda x: torch.special.shifted_chebyshev_polynomial_t(x, 3),
    "tile.(max|min)s|s_(max|min)s": lambda x: x.clamp(min=3),
    "copy|_to_|view|slice|assemble|contract|rmw|reshape|pad|pack": torch.clone,
    "convert|duplicate|hub|nop|ub2|split": torch.clone,
}
_CREATED = {"vec_dup": torch.ones, "range": torch.arange, "uniform": torch.rand}
_BY_NAME = {
    name.replace("_", ""): getattr(module, name)
    for module in (functional, torch.special, torch)
    for name in dir(module)
    if not name.startswith("_") and not name.endswith("_")
}


def _function(name):
    stem = re.sub(r"^(s_|pair)|_brc$|_", "", name.partition(".")[2])
    written = [each for part, each in _WRITTEN.items() if re.search(part, name)]
    if written and stem != "copysign":
        return written[0]
    if function := _BY_NAME.get(_RENAMED.get(stem, stem)):
        return function
    with_scalar = _BY_NAME[_RENAMED.get(stem[:-1], stem[:-1])]
    return lambda x: with_scalar(x, torch.tensor(3) if "gcd" in name else 3)


def job_of(example, size):
    """A call that does the work of `example`, whose tensors have about `size` elements."""
    if create := _CREATED.get(example.name.partition(".")[2]):
        return lambda: create(size)
    tensors, function = [torch.from_numpy(x) for x in example.arrays], _function(example.name)
    if re.search("gather|scatter|indirect|onehot|index", example.name):
        tensors = [each.long() if each.dtype is torch.int32 else each for each in tensors]
    return lambda: function(*tensors)
