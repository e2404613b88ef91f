"""pypto 0.2.0 reads the last row of the transposed tensor from the place of the second."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([3, 5, 8], pypto.DT_FP32), out: pypto.Tensor([5, 3, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(2, 3, 8)
    out[:] = pypto.transpose(x, 0, 1) + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
