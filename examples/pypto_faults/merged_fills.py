"""pypto 0.2.0 fills only the right half of each row of `twos`."""

import pypto


@pypto.frontend.jit
def kernel(
    out: pypto.Tensor([4, 16], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(2, 8)
    twos = pypto.full([4, 16], 2.0, pypto.DT_FP32)
    pypto.set_vec_tile_shapes(2, 16)
    out[:] = twos + 1.0


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
