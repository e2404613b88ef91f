"""pypto 0.2.0 gives most views of `y` buffers of their own, which nothing writes."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([1, 48], pypto.DT_FP32),
    out: pypto.Tensor([1, 48], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(1, 48)
    y = x + 1.0
    pypto.set_vec_tile_shapes(1, 32)
    out[:] = pypto.where(pypto.gt(y, 1.0), x, y)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
