"""The layers as `tile` graphs."""

from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.dtypes import dtype_of

_GATED_MLP = """
    %gate = tile.a_mul_b %x0, %x1 to f32 {flag}
    %up = tile.a_mul_b %x0, %x2 to f32 {flag}
    %negated = tile.neg %gate
    %e = tile.exp %negated
    %more = tile.adds %e, 1.0
    %silu = tile.div %gate, %more
    %both = tile.mul %silu, %up
    %hidden = tile.cast %both to bf16
    %y = tile.a_mul_b %hidden, %x3 {flag}
"""
BODIES = {
    "attention": """
        %dots = tile.a_mul_b %x0, %x1 to f32 trans_b
        %scores = tile.muls %dots, 0.125
        %most = tile.rowmax_single %scores axis 1
        %shifted = tile.sub %scores, %most
        %e = tile.exp %shifted
        %total = tile.rowsum_single %e axis 1
        %share = tile.div %e, %total
        %weights = tile.cast %share to bf16
        %y = tile.a_mul_b %weights, %x2
    """,
    "gated_mlp": _GATED_MLP.format(flag="trans_b"),
    "gated_mlp_in_out": _GATED_MLP.format(flag=""),
    "int8_product": """
        %total = tile.a_mul_b %x0, %x1
        %wide = tile.cast %total to f32
        %by_row = tile.mul %wide, %x2
        %scaled = tile.mul %by_row, %x3
        %y = tile.cast %scaled to bf16
    """,
    "f32_product": "%y = tile.a_mul_b %x0, %x1, %x2 has_bias relu",
    "embedding": "%rows = tile.gather %x0, %x1 axis 0\n%y = tile.muls %rows, 1.5",
    "index_add": "%y = tile.index_add %x0, %x1, %x2 axis 0",
    "top_k": "%y, %places = tile.topk %x0 k {k}",
    "sort": "%y, %places = tile.sort %x0",
    "scan_columns": "%y = tile.cum_sum %x0 axis 0",
    "scan_rows": "%y = tile.cum_sum %x0 axis 1",
}


def function_of(body, arrays, results=("y",)):
    """A module whose function takes `arrays` as %x0, %x1 and so on."""
    types = (tensor_type(each.shape, dtype_of(each)) for each in arrays)
    arguments = ", ".join(f"%x{i}: {each}" for i, each in enumerate(types))
    probe = loads(f"func.func @layer({arguments}) {{\n{body}\nfunc.return\n}}")
    inferred = {x.name_hint: str(x.type) for op in probe.walk() for x in op.results}
    returned = ", ".join(inferred[name] for name in results)
    ending = f"func.return {', '.join(f'%{name}' for name in results)} : {returned}"
    return loads(f"func.func @layer({arguments}) -> ({returned}) {{\n{body}\n{ending}\n}}")


def graph_of(layer, arrays):
    body = BODIES[layer.work].format(k=layer.shape[-1])
    return function_of(body, arrays, ("y", "places") if "%places" in body else ("y",))
