"""pypto 0.2.0 writes one copy of `y` beyond the end of its buffer."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([8, 8], pypto.DT_FP32),
    out: pypto.Tensor([16, 8], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(4, 8)
    y = x + 1.0
    t = pypto.tensor([16, 8], pypto.DT_FP32)
    pypto.assemble(y, [0, 0], t)
    pypto.assemble(y, [8, 0], t)
    pypto.set_vec_tile_shapes(8, 8)
    out[:] = t + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
