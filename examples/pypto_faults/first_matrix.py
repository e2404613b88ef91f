"""pypto 0.2.0 multiplies the first matrix of the batch twice, and the second never."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([1, 2, 16, 16], pypto.DT_FP32),
    out: pypto.Tensor([2, 16, 16], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(1, 2, 16, 16)
    y = pypto.amin(x, 0, False)
    pypto.set_vec_tile_shapes(2, 16, 16)
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
    out[:] = pypto.matmul(y, y, pypto.DT_FP32)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
