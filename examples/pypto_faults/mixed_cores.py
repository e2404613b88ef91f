"""pypto 0.2.0 puts the addition into a leaf for the cube core, which on 2201 cannot do it."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([32, 32], pypto.DT_FP32), out: pypto.Tensor([32, 32], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(32, 32)
    pypto.set_cube_tile_shapes([32, 32], [32, 32], [16, 32])
    y = pypto.matmul(x, x, pypto.DT_FP32)
    pypto.set_pass_options(sg_set_scope=1)
    pypto.set_vec_tile_shapes(32, 32)
    out[:] = y + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
