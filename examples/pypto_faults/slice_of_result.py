"""pypto 0.2.0 stores all eight rows of `y`, where the kernel asks for the last four."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([8, 8], pypto.DT_FP32), out: pypto.Tensor([8, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(6, 8)
    y = x + 1.0
    pypto.assemble(pypto.view(y, [4, 8], [4, 0]), [4, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
