"""pypto 0.2.0 crashes when it spills `c`."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([64, 128], pypto.DT_FP32),
    out: pypto.Tensor([64, 256], pypto.DT_FP32),
):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(64, 128)
    a = x + 1.0
    b = a + 1.0
    pypto.set_vec_tile_shapes(32, 256)
    c = pypto.concat([b, a], 1)
    pypto.set_vec_tile_shapes(64, 96)
    d = c + 1.0
    pypto.set_vec_tile_shapes(112, 128)
    out[:] = d + c


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
