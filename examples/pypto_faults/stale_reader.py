"""pypto 0.2.0 spills `a` and gives its bytes away, but one op still reads it at the old address."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([64, 96], pypto.DT_FP32),
    y: pypto.Tensor([64, 96], pypto.DT_FP32),
    row: pypto.Tensor([1, 96], pypto.DT_FP32),
    z: pypto.Tensor([64, 96], pypto.DT_FP32),
    column: pypto.Tensor([64, 1], pypto.DT_FP32),
    out: pypto.Tensor([64, 96], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(32, 96)
    a = x + y
    b = pypto.neg(a)
    c = pypto.maximum(row, x)
    d = c - z
    e = a + d
    f = d - z
    g = f - column
    pypto.set_vec_tile_shapes(50, 96)
    out[:] = x + (pypto.maximum(g - f + e - d - c + b, a) + y)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="3510")
