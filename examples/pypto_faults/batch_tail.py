"""pypto 0.2.0 multiplies and stores both matrices of the batch, though only one is valid."""

import pypto


@pypto.frontend.jit
def kernel(
    a: pypto.Tensor([1, 2, 16, 16], pypto.DT_FP32),
    b: pypto.Tensor([1, 1, 16, 16], pypto.DT_FP32),
    out: pypto.Tensor([1, 2, 16, 16], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(1, 1, 16, 16)
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16])
    first = pypto.view(a, [1, 2, 16, 16], [0, 0, 0, 0], valid_shape=[1, 1, 16, 16]) + 1.0
    pypto.assemble(pypto.matmul(first, b, pypto.DT_FP32), [0, 0, 0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
