"""Inside the loop, pypto 0.2.0 forgets that only two columns of `part` are valid."""

import pypto


@pypto.frontend.jit
def kernel(x: pypto.Tensor([4, 8], pypto.DT_FP32), out: pypto.Tensor([8, 8], pypto.DT_FP32)):
    pypto.set_vec_tile_shapes(4, 8)
    part = pypto.view(x, [4, 8], [0, 0], valid_shape=[4, 2])
    for i in pypto.loop(2):
        pypto.assemble(part + 1.0, [i * 4, 0], out)


if __name__ == "__main__":
    from ascend_xdsl.tools.hunt import replay

    replay(__file__, arch="2201")
