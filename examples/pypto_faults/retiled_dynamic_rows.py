"""pypto 0.2.0 works out that the tile of rows 14 and 15 has no valid rows, and skips it."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([pypto.DYNAMIC, 8], pypto.DT_FP32), out: pypto.Tensor([16, 8], pypto.DT_FP32)
):
    rows = pypto.view(x, [16, 8], [0, 0])
    pypto.set_vec_tile_shapes(8, 8)
    a = rows + 1.0
    pypto.set_vec_tile_shapes(14, 8)
    b = a + 1.0
    pypto.set_vec_tile_shapes(16, 8)
    out[:] = b + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201", x=[22, 8])
