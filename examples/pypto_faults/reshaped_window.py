"""pypto 0.2.0 reshapes the last tile on its own, and then reads it from the place of the first."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([4, 5, 48], pypto.DT_FP32),
    out: pypto.Tensor([2, 240], pypto.DT_FP32),
):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(2, 2, 48)
    flat = pypto.reshape(pypto.view(x, [2, 5, 48], [0, 0, 0]), [2, 240])
    pypto.set_vec_tile_shapes(2, 64)
    out[:] = flat + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
