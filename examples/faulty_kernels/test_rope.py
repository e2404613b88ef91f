"""A correct kernel that pypto 0.2.0 miscompiles. `docs/tutorials/kernel.md` finds the pass."""

import pypto
import torch

SHAPE, F32 = [192, 128], pypto.DT_FP32


@pypto.frontend.jit
def rope(
    x: pypto.Tensor(SHAPE, F32),
    cos: pypto.Tensor(SHAPE, F32),
    sin: pypto.Tensor(SHAPE, F32),
    out: pypto.Tensor(SHAPE, F32),
):
    pypto.set_vec_tile_shapes(192, 128)
    y = x * pypto.rsqrt(pypto.sum(x * x, -1, True))
    rotated = pypto.concat([y[:, 64:] * -1.0, y[:, :64]], -1)
    out[:] = y * cos + rotated * sin


def test_rope():
    x, cos, sin, out = (torch.rand(SHAPE) for _ in range(4))
    rope(x, cos, sin, out)
    y = torch.nn.functional.normalize(x)
    torch.testing.assert_close(out, y * cos + torch.cat([-y[:, 64:], y[:, :64]], -1) * sin)
