"""pypto 0.2.0 loads the reshaped rows with the strides of `x`, and so reads beyond its end."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([1, 8, 8], pypto.DT_FP32),
    out: pypto.Tensor([8, 1, 8], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(8, 8, 8)
    rows = pypto.view(x, [1, 8, 8], [0, 0, 0], valid_shape=[1, 2, 8])
    pypto.assemble(pypto.reshape(rows, [8, 1, 8], valid_shape=[2, 1, 8]) + 1.0, [0, 0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
