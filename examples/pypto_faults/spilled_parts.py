"""pypto 0.2.0 spills a tensor that has several parts, and reloads them from the wrong bytes."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([32, 256], pypto.DT_FP32), y: pypto.Tensor([32, 256], pypto.DT_FP32), column: pypto.Tensor([32, 1], pypto.DT_FP32), out: pypto.Tensor([32, 256], pypto.DT_FP32)):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(32, 128)
    a = x + 1.0
    b = a + column
    c = y + 1.0
    pypto.set_vec_tile_shapes(16, 256)
    d = c + 1.0 - b
    pypto.set_vec_tile_shapes(13, 256)
    out[:] = a - d


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
