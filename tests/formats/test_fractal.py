"""The format NZ, in raw files."""

import numpy as np
import pytest
from support.commands import invoke

from ascend_xdsl.formats.tensors.fractal import read_nz, to_nz
from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.tools.run import main as ascend_run


def device_order(x, width):
    """Element by element: columns of blocks, each padded to a multiple of 16 rows."""
    *batch, rows, columns = x.shape
    height, across = -(-rows // 16) * 16, -(-columns // width)
    flat = np.zeros((*batch, across * height * width), x.dtype)
    for row, column in np.ndindex(rows, columns):
        flat[..., (column // width * height + row) * width + column % width] = x[..., row, column]
    return flat.ravel()


@pytest.mark.parametrize(("dtype", "width"), [("i8", 32), ("f16", 16), ("f32", 8), ("i32", 16)])
@pytest.mark.parametrize("shape", [(32, 64), (2, 19, 37), (1, 1)])
def test_both_ways(dtype, width, shape, tmp_path):
    dtype = as_dtype(dtype)
    x = np.random.default_rng(0).integers(1, 100, shape).astype(dtype.numpy)
    assert np.array_equal(to_nz(x).ravel(), device_order(x, width))
    device_order(x, width).tofile(path := tmp_path / "x.bin")
    assert np.array_equal(read_nz(str(path), dtype, shape), x)


def test_a_dynamic_extent_must_be_whole_blocks(tmp_path):
    np.zeros((20, 16), np.float16).tofile(path := tmp_path / "x.bin")
    with pytest.raises(AscendError, match="is not whole blocks of NZ"):
        read_nz(str(path), as_dtype("f16"), (-1, 16))


def test_only_raw_files_hold_device_bytes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    type_ = "tensor<20x32xf16>"
    (tmp_path / "g.mlir").write_text(f"""
        func.func @f(%w: {type_}) -> ({type_}, {type_}) attributes {{ascend.nz = ["w", "twice"]}} {{
          %twice = tile.muls %w, 2.0
          %plain = tile.muls %w, 3.0
          return %twice, %plain : {type_}, {type_}
        }}""")
    w = np.arange(640, dtype=np.float16).reshape(20, 32)
    device_order(w, 16).tofile("w.bin")
    np.save("w.npy", w)
    for source in ("w.bin", "w.npy"):
        assert invoke(ascend_run, f"g.mlir --input {source} --output a.bin --output b.bin")[0] == 0
        assert np.array_equal(np.fromfile("a.bin", np.float16), device_order(w * 2, 16))
        assert np.array_equal(np.fromfile("b.bin", np.float16), (w * 3).ravel())
    assert invoke(ascend_run, "g.mlir --input w.bin --expect a.bin --expect b.bin")[0] == 0
