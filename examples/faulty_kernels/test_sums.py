"""A kernel that reads padding. `docs/tutorials/kernel.md` finds and mends that."""

import pypto
import pytest
import torch

F32 = pypto.DT_FP32


@pypto.frontend.jit
def column_sums(x: pypto.Tensor([pypto.DYNAMIC, 64], F32), out: pypto.Tensor([1, 64], F32)):
    pypto.set_vec_tile_shapes(8, 64)
    total = pypto.full([8, 64], 0.0, F32)
    for i in pypto.loop((x.shape[0] + 7) // 8, idx_name="i"):
        total[:] = total + pypto.view(x, [8, 64], [8 * i, 0])
    out[:] = pypto.sum(total, 0, True)


@pytest.mark.parametrize("rows", [16, 21])
def test_column_sums(rows):
    x, out = torch.rand(rows, 64), torch.empty(1, 64)
    column_sums(x, out)
    torch.testing.assert_close(out, x.sum(0, keepdim=True))
