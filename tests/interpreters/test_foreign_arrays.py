"""What users hand in and get back: lists, masked arrays, PyTorch's tensors, narrow dtypes."""

import subprocess
import sys

import numpy as np
import pytest
from support.graphs import ENGINES
from support.optional import module

from ascend_xdsl.formats import loads
from ascend_xdsl.formats.tensors import write_tensors
from ascend_xdsl.interpreters import adds, cast, prepare
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.validation.compare import compare


def copying(dtype, engine="numpy"):
    type_ = f"tensor<?x{dtype}>"
    text = (
        f"func.func @f(%x: {type_}) -> {type_} {{ %y = tile.register_copy %x return %y : {type_} }}"
    )
    return prepare(loads(text.replace(" return", "\nreturn")), engine=engine)


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: np.asarray(x, "f4"),
        lambda x: np.array(x).astype("f4"),
        lambda x: np.float32(x),
        lambda x: np.array([x, x], "f4"),
        lambda x: np.zeros(2, "f4").__setitem__(..., x),
        lambda x: float(x.flat[0]),
    ],
)
def test_hifloat8_never_converts_as_its_codes(convert):
    with pytest.raises(TypeError):
        convert(cast(np.float32([1, 2]), "hif8"))


def test_a_file_gives_numbers_in_a_process_without_ml_dtypes(tmp_path):
    write_tensors([(path := tmp_path / "x.npy", "x", cast(np.float32([1, -3]), "bf16"))])
    code = (
        "import sys; from ascend_xdsl.formats.tensors import read_tensor;"
        "print(read_tensor(sys.argv[1]).astype('f4').tolist())"
    )
    assert subprocess.check_output([sys.executable, "-c", code, path], text=True) == "[1.0, -3.0]\n"
    with pytest.raises(TypeError):
        np.load(path).astype("f4")


@pytest.mark.parametrize(
    ("dtype", "numbers"),
    [("ui64", [2**63 + 1, 1]), ("ui64", [2**64 - 1, 2.0]), ("i64", [-(2**62) - 1, 1.0])],
)
def test_large_integers_in_a_list_keep_their_bits(dtype, numbers):
    assert copying(dtype)(numbers)[0].tolist() == numbers
    assert cast([2**63 + 1, 1], "u64").tolist() == [2**63 + 1, 1]


@pytest.mark.parametrize("numbers", [[300], [-129.0], [np.nan]])
def test_a_list_must_fit_an_integer_dtype(numbers):
    with pytest.raises(AscendError, match="not a value of i8"):
        copying("i8")(numbers)


def test_a_mask_is_never_dropped():
    kernel, x = copying("f32", "jit"), np.ma.masked_array(np.float32([1, 2]), [False, False])
    assert kernel(x)[0].tolist() == [1, 2]
    x[0] = np.ma.masked
    for use in (kernel, lambda x: cast(x, "f16"), lambda x: adds(x, 1), lambda x: compare(x, x)):
        with pytest.raises(AscendError, match="masked elements"):
            use(x)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "dtype"), [("bfloat16", "bf16"), ("float8_e4m3fn", "f8E4M3FN"), ("float32", "f32")]
)
def test_pytorch_tensors_are_used_in_place(name, dtype, engine):
    torch = module("torch")
    x = torch.tensor([1.0, 9, -2.5, 9]).to(getattr(torch, name))[::2]
    out = torch.zeros(2).to(x.dtype)
    for _ in range(2):
        assert copying(dtype, engine)(x, out=out)[0] is out
    assert out.float().tolist() == [1, -2.5]
    assert cast(x, "f32", engine=engine).tolist() == [1, -2.5]
    assert cast(np.float32([4, 8]), name, out=out, engine=engine).float().tolist() == [4, 8]
    assert compare(x, x).passed
