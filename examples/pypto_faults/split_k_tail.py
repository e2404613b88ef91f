"""With K split among cores, pypto 0.2.0 sums over all 16 rows, though only two are valid."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([16, 16], pypto.DT_FP32), out: pypto.Tensor([16, 16], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(16, 16)
    pypto.set_cube_tile_shapes([16, 16], [16, 16], [16, 16], enable_split_k=True)
    rows = pypto.view(x, [16, 16], [0, 0], valid_shape=[2, 16])
    out[:] = pypto.matmul(rows, rows, pypto.DT_FP32, a_trans=True)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
