"""pypto 0.2.0 lets the vector pipe read `x` before the load of it has finished."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([2, 8], pypto.DT_FP32), out: pypto.Tensor([2, 16], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(8, 16)
    y = x + 1.0
    pypto.set_vec_tile_shapes(2, 8)
    joined = pypto.tensor([2, 16], pypto.DT_FP32)
    pypto.assemble(x, [0, 0], joined)
    pypto.assemble(y, [0, 8], joined)
    out[:] = joined + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
