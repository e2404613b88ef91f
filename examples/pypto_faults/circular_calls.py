"""pypto 0.2.0 makes two calls, each of which waits for the other."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([2, 1, 16, 16], pypto.DT_FP32),
    turned: pypto.Tensor([2, 16, 16, 1], pypto.DT_FP32),
    padded: pypto.Tensor([2, 16, 17, 9], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(2, 1, 16, 8)
    y = pypto.transpose(x, 1, 3)
    pypto.set_vec_tile_shapes(2, 8, 17, 16)
    z = pypto.pad(y, [0, 8, 0, 1])
    turned[:] = y
    padded[:] = z


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
