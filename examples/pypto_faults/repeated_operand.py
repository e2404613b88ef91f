"""pypto 0.2.0 reads past the end of a list of arguments here, and mostly crashes."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([1, 4], pypto.DT_FP32),
    y: pypto.Tensor([1, 4, 1], pypto.DT_FP32),
    z: pypto.Tensor([1, 4, 1], pypto.DT_FP32),
    index: pypto.Tensor([4], pypto.DT_INT32),
    joined: pypto.Tensor([3, 4, 1], pypto.DT_FP32),
    out: pypto.Tensor([1, 4, 1], pypto.DT_FP32),
):
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(3, 2, 8)
    column = pypto.reshape(x, [1, 4, 1])
    joined[:] = pypto.concat([y, column, z], 0)
    out[:] = pypto.index_select(column, 1, index)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
