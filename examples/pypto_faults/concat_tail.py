"""pypto 0.2.0 takes all eight rows of the concat for valid, and so stores them."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([8, 8], pypto.DT_FP32), y: pypto.Tensor([8, 8], pypto.DT_FP32), out: pypto.Tensor([8, 16], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(2, 16)
    left = pypto.view(x, [8, 8], [0, 0], valid_shape=[2, 8])
    right = pypto.view(y, [8, 8], [0, 0], valid_shape=[2, 8])
    pypto.assemble(pypto.concat([left, right], 1) + 1.0, [0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
