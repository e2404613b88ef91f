"""pypto 0.2.0 merges two views of `x`, loses the valid shape of the second, and copies too much."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([8, 16], pypto.DT_FP32),
    copy: pypto.Tensor([8, 16], pypto.DT_FP32),
    out: pypto.Tensor([8, 16], pypto.DT_FP32),
):
    left = pypto.view(x, [8, 16], [0, 0], valid_shape=[8, 8])
    pypto.set_vec_tile_shapes(4, 16)
    y = left + 1.0
    pypto.assemble(left, [0, 0], copy)
    pypto.assemble(y, [0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
