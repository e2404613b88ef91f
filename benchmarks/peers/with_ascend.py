"""The cases as AscIR graphs, in Inductor's manner: f32 inside, one rounding at the end."""

import numpy as np
from cases import EPSILON, SCALAR
from layer_graphs import graph_of

from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import adds, cast, prepare

_QUANTISE = """
    %size = ascir.abs %x0
    %most = ascir.max %size dims [1]
    %limit = ascir.scalar {limit} : f32
    %scale = ascir.div %most, %limit
    %scaled = ascir.div %x0, %scale
    %codes = ascir.cast %scaled to {codes}
"""
BODIES = {
    "swiglu": """
        %gate = ascir.sigmoid %x0
        %silu = ascir.mul %x0, %gate
        %y = ascir.mul %silu, %x1
    """,
    "gelu": """
        %root = ascir.scalar 0.7071067811865476 : f32
        %one = ascir.scalar 1.0 : f32
        %half = ascir.scalar 0.5 : f32
        %z = ascir.mul %x0, %root
        %erf = ascir.erf %z
        %twice = ascir.add %erf, %one
        %halved = ascir.mul %x0, %half
        %y = ascir.mul %halved, %twice
    """,
    "softmax": """
        %most = ascir.max %x0 dims [1]
        %shifted = ascir.sub %x0, %most
        %e = ascir.exp %shifted
        %total = ascir.sum %e dims [1]
        %y = ascir.div %e, %total
    """,
    "rmsnorm": """
        %square = ascir.mul %x0, %x0
        %mean = ascir.mean %square dims [1]
        %epsilon = ascir.scalar {epsilon:f} : f32
        %safe = ascir.add %mean, %epsilon
        %scale = ascir.rsqrt %safe
        %unit = ascir.mul %x0, %scale
        %y = ascir.mul %unit, %x1
    """,
    "layernorm": """
        %mean = ascir.mean %x0 dims [1]
        %centred = ascir.sub %x0, %mean
        %square = ascir.mul %centred, %centred
        %variance = ascir.mean %square dims [1]
        %epsilon = ascir.scalar {epsilon:f} : f32
        %safe = ascir.add %variance, %epsilon
        %scale = ascir.rsqrt %safe
        %unit = ascir.mul %centred, %scale
        %weighted = ascir.mul %unit, %x1
        %y = ascir.add %weighted, %x2
    """,
    "rope": """
        %a, %b = ascir.split %x0 dim 1 : [{rows}, {half}], [{rows}, {half}]
        %ac = ascir.mul %a, %x1
        %bs = ascir.mul %b, %x2
        %bc = ascir.mul %b, %x1
        %as = ascir.mul %a, %x2
        %low = ascir.sub %ac, %bs
        %high = ascir.add %bc, %as
        %y = ascir.concat %low, %high dim 1
    """,
    "quant_i8": _QUANTISE.format(limit=127.0, codes="i8 mode rint saturate"),
    "quant_hif8": _QUANTISE.format(limit=15.0, codes="hif8"),
    "cast_add_cast": "%y = ascir.add %x0, %x1",
    "cast_concat": "%y = ascir.concat %x0, %x1 dim 1",
    "transpose_cast": "%y = ascir.transpose %x0 perm [1, 0]",
    "sum_first": "%y = ascir.sum %x0 dims [0]",
    "sum_last": "%y = ascir.sum %x0 dims [1]",
    "sum_all": "%y = ascir.sum %x0 dims [0, 1]",
}


def graph_text(case, arrays):
    lines = []
    for i, array in enumerate(arrays):
        shape = list(np.atleast_2d(array).shape)
        lines += [f"%in{i} = ascir.load %data{i} : {shape}", f"%x{i} = ascir.cast %in{i} to f32"]
    lines.append(BODIES[case.work].format(rows=case.rows, half=case.columns // 2, epsilon=EPSILON))
    results = ["%codes", "%scale"]
    if not case.work.startswith("quant"):
        converts = case.work in ("cast_concat", "transpose_cast")
        lines.append(f"%result = ascir.cast %y to {case.other if converts else case.dtype}")
        results = ["%result"]
    lines += [f"%out{i} = ascir.store {each}" for i, each in enumerate(results)]
    lines.append("ascir.output " + ", ".join(f"%out{i}" for i in range(len(results))))
    arguments = ", ".join(f"%data{i}: {case.dtype}" for i in range(len(arrays)))
    return f"ascir.graph @{case.work}({arguments}) {{\n" + "\n".join(lines) + "\n}"


def jobs(case, arrays):
    """The allocating call, and a function that makes the call that reuses its results."""
    if case.family != "plain":
        is_layer = case.family == "layer"
        graph = graph_of(case, arrays) if is_layer else loads(graph_text(case, arrays), arch="3510")
        kernel = prepare(graph, engine="jit")
        return (lambda: kernel(*arrays)), lambda out: lambda: kernel(*arrays, out=out)
    (x,) = arrays
    if case.work == "adds":
        return (
            lambda: [adds(x, SCALAR, engine="jit")],
            lambda out: lambda: [adds(x, SCALAR, out=out[0], engine="jit")],
        )
    mode = "trunc" if case.target[0] == "i" else "none"
    return (
        lambda: [cast(x, case.target, mode, engine="jit")],
        lambda out: lambda: [cast(x, case.target, mode, out=out[0], engine="jit")],
    )


def as_numbers(result):
    return result.astype(np.float32)
