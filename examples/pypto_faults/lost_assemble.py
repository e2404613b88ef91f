"""pypto 0.2.0 deletes the write of `x` into `joined`."""

import pypto


@pypto.frontend.jit
def kernel(
    x: pypto.Tensor([5, 20], pypto.DT_FP32),
    y: pypto.Tensor([5, 64], pypto.DT_FP32),
    out: pypto.Tensor([5, 52], pypto.DT_FP32),
):
    pypto.set_vec_tile_shapes(5, 56)
    joined = pypto.tensor([5, 52], pypto.DT_FP32)
    pypto.assemble(x, [0, 0], joined)
    pypto.assemble(pypto.view(y, [5, 32], [0, 32]), [0, 20], joined)
    pypto.assemble(joined, [0, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
