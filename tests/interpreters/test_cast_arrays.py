"""`cast` on the arrays that people have."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from support.graphs import ENGINES

from ascend_xdsl.interpreters import cast
from ascend_xdsl.numerics.errors import AscendError

pytestmark = pytest.mark.parametrize("engine", ENGINES)
X = np.random.default_rng(0).normal(size=(700, 900)).astype(np.float32)


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x,
        lambda x: x.T,
        lambda x: x[::-1, 1::3],
        lambda x: np.broadcast_to(x[:, :1], (2, 700, 5)),
        lambda x: x.astype(">f4"),
        lambda x: x[:0],
        lambda x: x[3, 4],
        unaligned,
    ],
)
def test_any_layout(layout, engine):
    x = layout(X)
    result = cast(x, "bf16", engine=engine)
    assert (result.dtype, result.shape) == (ml_dtypes.bfloat16, x.shape)
    assert result.flags.c_contiguous
    assert result.tobytes() == np.asarray(x, np.float32).astype(ml_dtypes.bfloat16).tobytes()


def test_lists_and_numbers(engine):
    assert cast([[1, 300]], np.int8, engine=engine).tolist() == [[1, 127]]
    assert cast(2.5, "DT_INT32", mode="CAST_ROUND", engine=engine) == 3
    assert cast([0x08, 0x11], "f32", src="hif8", engine=engine).tolist() == [1, 2.25]
    assert cast(np.uint8([0, 2]), "i8", src="bool", engine=engine).tolist() == [0, 1]


def test_strided_out_keeps_its_gaps(engine):
    whole = np.full((700, 1800), 7, np.uint16)
    out = whole[:, ::2]
    assert cast(X, "f16", out=out, engine=engine) is out
    assert (out.view(np.float16) == X.astype(np.float16)).all()
    assert (whole[:, 1::2] == 7).all()


def test_out_may_overlap_the_input(engine):
    x = X.ravel() * 9
    expected = np.floor(x)
    same, shifted, narrow = x.copy(), x.copy(), x.copy()
    cast(same, "f32", mode="floor", out=same, engine=engine)
    assert (same == expected).all()
    cast(shifted[:-1], "f32", mode="floor", out=shifted[1:], engine=engine)
    assert (shifted[1:] == expected[:-1]).all()
    out = narrow.view(np.int16)[-len(x) :]
    assert (cast(narrow, "i16", mode="floor", out=out, engine=engine) == expected).all()


def test_the_same_dtype_is_a_copy(engine):
    result = cast(X, "f32", engine=engine)
    assert (result == X).all()
    assert not np.shares_memory(result, X)


def test_extra_memory_is_bounded(engine):
    x = np.zeros((1 << 11, 1 << 12), np.float32)[:, :-1]
    out = np.empty(x.shape, np.uint8)
    cast(x[:1], "hif8", engine=engine)
    tracemalloc.start()
    try:
        cast(x, "hif8", out=out, engine=engine)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X, {"dtype": "hif9"}, "did you mean 'hif8'"),
        (X, {"mode": "flor"}, "did you mean 'floor'"),
        (X, {"dtype": ["f16"]}, r"\['f16'\] is not a dtype"),
        (X, {"dtype": None}, "None is not a dtype"),
        (X, {"out": as_strided(np.empty(900, np.float16), X.shape, (0, 2))}, "overlaps itself"),
        (np.broadcast_to(np.float32(0), (1 << 21, 1 << 21)), {}, "needs 8796093022208 bytes"),
        (X, {"unit": "gpu"}, "unknown unit 'gpu'"),
        (X, {"saturate": "off"}, "saturate must be True, False or None"),
        (X, {"src": "hif8"}, "reads unsigned integers of 8 bits, not float32"),
        (np.uint8([0x21]), {"src": "e2m1"}, "0x21 is not an encoding of e2m1; give one element"),
        ([-1], {"src": "hif8"}, "-0x1 is not an encoding of hif8"),
        (["a"], {}, "Ascend has no dtype"),
        ([[1], [2, 3]], {}, "cannot read the input as an array"),
        (X, {"out": np.empty(X.shape, np.int16)}, "out must hold f16, not i16"),
        (X, {"out": np.empty(3, np.float16)}, r"shape \[700, 900\], not \[3\]"),
        (X, {"out": np.broadcast_to(np.float16(0), X.shape)}, "can be written"),
    ],
)
def test_bad_input(x, options, message, engine):
    with pytest.raises(AscendError, match=message):
        cast(x, **{"dtype": "f16", "engine": engine, **options})
