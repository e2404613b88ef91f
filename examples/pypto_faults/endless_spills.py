"""pypto 0.2.0 never finishes compiling this."""

import pypto


@pypto.frontend.jit
def kernel(
    column: pypto.Tensor([64, 1], pypto.DT_FP32),
    x: pypto.Tensor([64, 256], pypto.DT_FP32),
    out: pypto.Tensor([64, 256], pypto.DT_FP32),
):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(32, 256)
    a = pypto.expand_clone(column, [64, 256])
    pypto.set_vec_tile_shapes(64, 128)
    b = x + a
    pypto.set_vec_tile_shapes(32, 256)
    c = pypto.minimum(a, b)
    pypto.set_vec_tile_shapes(64, 128)
    out[:] = pypto.minimum(c, x)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
