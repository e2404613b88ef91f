"""An example of every op that runs, made from its declaration: the first that verifies and runs."""

import re
from itertools import product
from typing import NamedTuple

import numpy as np
from xdsl.irdl import OptionalDef

from ascend_xdsl.dialects.ascend.base import AscendOp
from ascend_xdsl.dialects.ascend.clauses import REQUIRED
from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.dialects.ascir import Ascir
from ascend_xdsl.dialects.tile import Tile
from ascend_xdsl.dialects.tile.opaque import Opaque
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare, registry
from ascend_xdsl.numerics.dtypes import dtype_of
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.numerics.maths import special

_FRAMEWORK = r"ascir\.(call|vector_func|load|nddma|store|scalar|index_expr|workspace|constant|iota)"
_DTYPES = ("f4", "i4", "?", "f2", "i2", "i1", "u1")
# What follows the operands, for each clause that has no default.
_CLAUSES = {
    **dict.fromkeys(("scalar", "first", "second"), ", 3"),
    **{"axis": " axis 1", "dim": " dim 1", "dims": " dims [1]", "relation": ", lt"},
    **{"perm": " perm [1, 0]", "axes": " axes [0, 1]", "pattern": " pattern 1", "n": " n 3"},
    **{"alpha": " alpha 2.0", "negative_slope": " negative_slope 0.25"},
    **{"classes": " classes {n}", "block_size": " block_size 4"},
}
# By a part of an op's name: its clauses, and its operands where `_OPERANDS` does not serve.
_SPECIAL = {
    "atomic_rmw": (" atomic add : tensor<{m}x{n}xf32>", None),
    r"\.cast": (" to f16", None),
    "topk$|radix_select": (" k 8", None),
    "tile.gather$|gather_from_ub": (" axis 0", "x rows"),
    "ascir.gather": (" axis 0", "x rows"),
    "indirect_load": (" axis 1", "x indices"),
    "index_add": (" axis 0", "x x rows"),
    "index_put": ("", "x x rows"),
    "index_outcast": ("", "x column_of_rows x"),
    "gather_in": (None, "x row_of_rows pages"),
    "onehot": (None, "rows"),
    "select|where$": ("", "mask x x"),
    "masked_fill": ("", "x mask x"),
    "mulacc": (None, "square square square"),
    "tile.at?_mul": (None, "square square"),
    "batch_mat_mul.*bias": ("", "squares squares side offset"),
    "batch_mat_mul": ("", "squares squares offset"),
    "mat_mul.*bias": ("", "square square side offset"),
    "mat_mul": ("", "square square offset"),
    "conv2d.*bias": ("", "image filter channels offset"),
    "conv2d": ("", "image filter offset"),
    "unpack": (" : tensor<{m}x{quarter}xf32>", "bytes"),
    "l1_to_l0[ab]t": (" : tensor<{n}x{m}xf32>", None),
    "cmps": (", 0.5, lt", None),
    "concat|reduce_acc|tiledmrgsort": (None, "x x"),
    "tile.expand$": (" : tensor<{m}x{n}xf32>", "column"),
    "ascir.broadcast": (" : [{m}, {n}]", "column"),
    "ascir.(remove_)?pad": ("", None),
    "ascir.split": (" dim 1 : [{m}, {half}], [{m}, {half}]", None),
    "tile.reshape$": (" : tensor<{n}x{m}xf32>", None),
    "brcb": (" : tensor<{m}x8xf32>", "column"),
    "prelu": ("", "x line"),
    "quantize_asym|dequantize": ("", "x per_row per_row"),
    "quantize_sym": ("", "x per_row"),
    "softmax_update": ("", "row row x row row x"),
    "vec_dup": (" 3.0 : tensor<{m}x{n}xf32>", ""),
    "tile.range": (" : tensor<{size}xi32>", ""),
    "tile.uniform": (" key 7 : tensor<{size}xf32>", ""),
}
_OPERANDS = {
    **dict.fromkeys(("condition", "mask"), "mask"),
    **dict.fromkeys(("indices", "labels", "index", "first_index", "second_index"), "indices"),
}


class Example(NamedTuple):
    name: str
    module: object
    arrays: list[np.ndarray]


def running_ops():
    """Those that make a tensor of tensors. Each `ascir` example has loads and stores too."""
    for op in (*Ascir.operations, *Tile.operations):
        runs = (
            issubclass(op, AscendOp) and registry.has_semantics(op) and not issubclass(op, Opaque)
        )
        if runs and op.get_irdl_definition().results and not re.search(_FRAMEWORK, op.name):
            yield op


def is_special(op):
    """Whether SciPy computes it."""
    maths = getattr(op, "MATHS", None)
    return isinstance(maths, str) and hasattr(special, maths)


def _array(kind, dtype, m, n, seed):
    rng = np.random.default_rng(seed)
    indices = {"indices": ((m, n), n), "rows": ((m,), m), "pages": ((1, m // 4), m // 4)}
    indices |= {"column_of_rows": ((m, 1), m), "row_of_rows": ((1, m), m // 4 * 4)}
    if kind in indices:
        shape, extent = indices[kind]
        return rng.integers(0, extent, shape, np.int32)
    side = n // 2 if n > 256 else n
    shapes = {"column": (m, 1), "row": (1, n), "per_row": (m,), "square": (side, side)}
    shapes |= {
        "squares": (4, side, side),
        "side": (side,),
        "offset": (1,),
        "channels": (32,),
        "line": (n,),
    }
    shapes |= {"image": (1, 16, m // 8, n // 8), "filter": (32, 16, 3, 3)}
    dtype = {"bytes": "u1", "offset": "i1"}.get(kind, dtype)
    values = rng.random(shapes.get(kind, (m, n)), np.float32)
    if kind == "mask" or dtype == "?":
        return values < 0.5
    return (values if dtype[0] == "f" else 1 + 20 * values).astype(dtype)


def _module(op, text, arrays, results):
    names = [f"%x{i}" for i in range(len(arrays))]
    outputs = ", ".join(f"%y{i}" for i in range(results))
    line = f"{outputs} = {op.name} {', '.join(names)}{text}"
    pairs = list(zip(names, arrays, strict=True))
    if op.name.startswith("ascir"):
        arguments = ", ".join(f"{name}_in: {dtype_of(x)}" for name, x in pairs)
        lines = [f"{name} = ascir.load {name}_in : {list(x.shape)}" for name, x in pairs]
        lines += [line, *(f"%z{i} = ascir.store %y{i}" for i in range(results))]
        lines.append(f"ascir.output {outputs.replace('y', 'z')}")
        return loads(f"ascir.graph @one({arguments}) {{\n{chr(10).join(lines)}\n}}", arch="3510")
    arguments = ", ".join(f"{name}: {tensor_type(x.shape, dtype_of(x))}" for name, x in pairs)
    probe = loads(f"func.func @one({arguments}) {{\n{line}\nfunc.return\n}}")
    types = ", ".join(str(each.type) for inner in probe.walk() for each in inner.results)
    return loads(
        f"func.func @one({arguments}) -> ({types}) {{\n{line}\nreturn {outputs} : {types}\n}}"
    )


def example_of(op, m, n):
    """On tensors of about [m, n]. Raises the first error if no dtype serves."""
    definition = op.get_irdl_definition()
    matches = (form for part, form in _SPECIAL.items() if re.search(part, op.name))
    text, kinds = next(matches, (None, None))
    if text is None:
        needed = (name for name, each in op.clauses().items() if each.default is REQUIRED)
        text = "".join(_CLAUSES.get(name, "") for name in needed)
    text = text.format(m=m, n=n, half=n // 2, quarter=n // 4, size=m * n)
    names = (name for name, each in definition.operands if not isinstance(each, OptionalDef))
    kinds = [_OPERANDS.get(name, "x") for name in names] if kinds is None else kinds.split()
    results, errors = 2 if "split" in op.name else len(definition.results), []
    kinds = kinds[:-1] if "offset" in kinds and "offset" not in op.name else kinds
    for dtype, type_ in product(_DTYPES, ("", f" : tensor<{m}x{n}xf32>")):
        arrays = [_array(kind, dtype, m, n, seed) for seed, kind in enumerate(kinds)]
        try:
            module = _module(op, text + type_, arrays, results)
            prepare(module, engine="numpy")(*arrays)
        except AscendError as error:
            errors.append(error)
        else:
            return Example(op.name, module, arrays)
    raise errors[0]
