"""pypto 0.2.0 spills a tensor that has several parts, and reloads them from the wrong bytes."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([2, 64, 64], pypto.DT_FP32),
    y: pypto.Tensor([2, 64, 64], pypto.DT_FP32),
    out: pypto.Tensor([2, 64, 64], pypto.DT_FP32),
):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(1, 64, 64)
    a = x + 1.0
    b = a + 1.0
    c = y + 1.0
    d = c + 1.0
    pypto.set_vec_tile_shapes(2, 32, 64)
    out[:] = (a + (c + 1.0)) * d - b


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
