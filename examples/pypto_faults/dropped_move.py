"""pypto 0.2.0 compiles this to a program that writes nothing."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([2, 8], pypto.DT_FP32), out: pypto.Tensor([2, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(2, 8)
    out[:] = x


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
