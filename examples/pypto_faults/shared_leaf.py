"""pypto 0.2.0 runs one leaf for both tiles, and so takes two columns of the empty one for valid."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([6, 16], pypto.DT_FP32),
    out: pypto.Tensor([2, 16], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(6, 8)
    y = pypto.view(x, [6, 16], [0, 0], valid_shape=[6, 2]) + 1.0
    pypto.assemble(pypto.view(y, [2, 16], [2, 0]) + 1.0, [0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
