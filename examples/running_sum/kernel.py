"""The sum of the rows so far, for each row. `program.json` is what pypto 0.2.0 compiles this to."""

import pypto
import torch

ROWS = pypto.DYNAMIC


@pypto.frontend.jit(runtime_options={"run_mode": pypto.RunMode.SIM})
def running_sum(
    x: pypto.Tensor([ROWS, 8], pypto.DT_FP32), sums: pypto.Tensor([ROWS, 8], pypto.DT_FP32)
):
    pypto.set_vec_tile_shapes(1, 8)
    total = pypto.tensor([1, 8], pypto.DT_FP32, "total")
    for i in pypto.loop(x.shape[0], name="rows", idx_name="i"):
        row = pypto.view(x, [1, 8], [i, 0])
        if pypto.is_loop_begin(i):
            total[:] = row * 1.0
        else:
            total[:] = total + row
        pypto.assemble(total, [i, 0], sums)


if __name__ == "__main__":
    running_sum(torch.zeros(3, 8), torch.zeros(3, 8))
