"""pypto 0.2.0 merges two views of `y`, and loses the valid shape of the second."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([12, 8], pypto.DT_FP32), y: pypto.Tensor([12, 8], pypto.DT_FP32), out: pypto.Tensor([12, 8], pypto.DT_FP32), copy: pypto.Tensor([12, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(8, 8)
    a = pypto.view(x, [12, 8], [0, 0], valid_shape=[2, 8])
    b = pypto.view(y, [12, 8], [0, 0], valid_shape=[2, 8])
    pypto.set_vec_tile_shapes(12, 8)
    pypto.assemble(pypto.minimum(b, a), [0, 0], out)
    pypto.assemble(b, [0, 0], copy)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
