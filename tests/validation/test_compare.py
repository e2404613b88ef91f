import json
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from support import cast_oracle as oracle

from ascend_xdsl.formats.tensors import open_tensor
from ascend_xdsl.numerics.dtypes import DTYPES
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.validation.compare import compare
from ascend_xdsl.validation.compare.cast_explanation import explain_cast
from ascend_xdsl.validation.compare.criteria import Close
from ascend_xdsl.validation.printing import format_tensor
from ascend_xdsl.validation.values import ulp_at, ulp_distance

INF, NAN = np.inf, np.nan


def f32(*values):
    return np.array(values, np.float32)


def ones_but(count, value, size=1000, dtype="f2"):
    array = np.ones(size, dtype)
    array[:count] = value
    return array


def test_bits_takes_nans_as_a_class_and_tells_zeros_apart():
    nans = np.array([0x7FC00000, 0xFFC00001], "u4").view("f4")
    assert compare(nans, nans[::-1]).passed
    zeros = compare(f32(0.0, 1), f32(-0.0, 1))
    assert not zeros.passed and zeros.notes == ["only the signs of zeros differ"]
    assert compare(f32(0.0), f32(-0.0), rtol=0).passed
    assert not compare(np.array([1 << 62]), np.array([(1 << 62) + 1]), atol=0.5).passed
    assert not compare(np.array([-1]), np.array([(1 << 64) - 1], "u8"), atol=1e9).passed


def test_bits_rounds_a_wider_golden():
    golden = f32(1 + 2**-11, 1 + 3 * 2**-11, 1e6)
    assert compare(np.array([1, 1 + 2**-9, INF], "f2"), golden).passed
    assert compare(np.array([1, 1 + 2**-10, INF], "f2"), golden).first.index == (1,)


@pytest.mark.parametrize("name", ["f16", "bf16", "hif8", "e4m3fn", "e5m2", "e2m1", "e1m2"])
def test_ulps_count_the_values_in_between(name):
    values = oracle.numbers(oracle.inputs(name), name)
    grid = np.unique(values[np.isfinite(values)])
    one, other = np.random.default_rng(0).integers(0, grid.size - 1, (2, 3000))
    dtype = DTYPES[name]
    assert (ulp_distance(grid[one], grid[other], dtype) == abs(one - other)).all()
    assert (ulp_distance(grid[one], (3 * grid[one] + grid[one + 1]) / 4, dtype) == 0.25).all()


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_ulps_of_wide_floats(dtype):
    facts = np.finfo(dtype)
    golden = np.array([1, -facts.smallest_subnormal, facts.smallest_normal, facts.max], dtype)
    toward = np.array([0, 1, 0, 0], dtype)
    actual = np.nextafter(np.nextafter(golden, toward), toward)
    assert compare(actual, golden, ulps=1.9).outside == 4
    assert compare(actual, golden, ulps=2).passed


def test_a_step_of_an_integer_dtype_is_one():
    assert ulp_at(np.float64([0, -3e9]), DTYPES["i64"]).tolist() == [1, 1]


def test_close_and_the_error_figures_agree_with_numpy():
    rng = np.random.default_rng(0)
    golden = rng.normal(size=(3, 100_001))
    actual = golden.astype(ml_dtypes.bfloat16)
    a, error = actual.astype("f8"), abs(actual.astype("f8") - golden)
    result = compare(actual, golden.ravel(), rtol=1e-3, atol=1e-4)
    assert result.outside == (~np.isclose(a, golden, 1e-3, 1e-4)).sum()
    assert result.worst.index == np.unravel_index(error.argmax(), error.shape)
    errors, norm = result.errors, np.linalg.norm
    assert (errors.max_absolute, errors.max_relative) == (error.max(), (error / abs(golden)).max())
    assert errors.rms == pytest.approx(np.sqrt(np.mean(error**2)))
    assert errors.snr_db == pytest.approx(20 * np.log10(norm(golden) / norm(error)))
    assert errors.cosine == pytest.approx(np.vdot(a, golden) / norm(a) / norm(golden), 1e-12)


@pytest.mark.parametrize(
    ("criterion", "passes", "fails"),
    [
        ("cann", ones_but(1000, 1 + 2**-8), ones_but(11, 1 + 5 * 2**-10)),
        ("cann", ones_but(10, 1.09), ones_but(1, 1.11)),
        ("cann", ones_but(999, 1 + 2**-10, dtype="f4"), ones_but(1, 1.011, dtype="f4")),
        ("cann-old", ones_but(1, 1 + 9 * 2**-10), ones_but(1, 1 + 11 * 2**-10)),
        ("cann-old", ones_but(499, 1 + 2**-9), ones_but(501, 1 + 2**-9)),
        ("pypto", ones_but(1, 1.27), ones_but(1, 1.28)),
        ("pypto", ones_but(1000, 1 + 2**-9), ones_but(2, 1 + 3 * 2**-10)),
        ("pypto", ones_but(5, 1.01, size=100), ones_but(6, 1.01, size=100)),
        ("msprobe", ones_but(1, 2), ones_but(1, 2.01)),
        ("msprobe", ones_but(19, 0), ones_but(21, 0)),
        ("msprobe-ulp", ones_but(1000, 1 + 2**-10), ones_but(1, 1 + 2**-9)),
        ("msprobe-ulp", ones_but(49, 2, dtype="f4"), ones_but(50, 2, dtype="f4")),
        ("msprobe-ulp", *(ones_but(1000, 1 + n * 2**-23, dtype="f4") for n in (63, 64))),
    ],
)
def test_standards_at_their_limits(criterion, passes, fails):
    golden = np.ones(passes.size)
    assert compare(passes, golden, criterion).passed
    assert not compare(fails, golden, criterion).passed


def test_cann_cap_is_32_ulps_where_that_is_more():
    golden = np.full(1000, 1024.0)
    assert compare(ones_but(1, 1 + 32 / 1024) * 1024, golden, "cann").passed
    assert not compare(ones_but(1, 1 + 33 / 1024) * 1024, golden, "cann").passed


def test_pypto_does_not_count_elements_that_are_zero_on_both_sides():
    actual, golden = np.zeros((2, 10_000), "f4")
    actual[:3], golden[:16] = 1.01, 1
    actual[3:16] = 1
    assert compare(actual, golden, "pypto").checks[0].limit == 2


def test_ratios():
    golden = np.array([1, 1, 1, 1, 0, 0, 0.0])
    benchmark = np.array([1.25, 1.25, 1, 1, 1e-4, 0, 0], "f2")
    actual = np.array([1.5, 1.25, 1, 1, 1e-4, 1e-4, 0], "f2")
    results = [compare(actual, golden, f"ratio-l{n}", benchmark=benchmark) for n in range(3)]
    assert [check.value for check in results[0].checks] == pytest.approx([2, 1.5, 2.5**0.5, 2, 0])
    assert [each.passed for each in results] == [True, False, False]
    actual[6] = 1e-4
    assert not compare(actual, golden, "ratio-l0", benchmark=benchmark).passed


@pytest.mark.parametrize(
    "criterion", ["bits", "ulp", "cann", "cann-old", "pypto", "msprobe", "msprobe-ulp", "ratio-l0"]
)
def test_nan_and_infinity_pass_only_if_matched(criterion):
    golden = np.append([NAN, INF], np.ones(5000))
    extra = {"benchmark": golden.astype("f2")} if "ratio" in criterion else {}
    assert compare(golden.astype("f2"), golden, criterion, **extra).passed
    for at, value in [(0, 1), (1, -INF), (1, 65504), (2, NAN), (2, INF)]:
        actual = golden.astype("f2")
        actual[at] = value
        result = compare(actual, golden, criterion, **extra)
        assert (result.passed, result.errors.unmatched_non_finite) == (False, 1)
        json.dumps(result.to_json(), allow_nan=False)


def test_integers_complex_and_empty():
    assert not compare(np.arange(1000), np.arange(1000).clip(1), "cann").passed
    assert compare(np.array([1 + 2j], "c8"), np.array([1 + 3j])).worst.index == (0, 1)
    assert compare(np.zeros((0, 3), "f2"), f32(), "cann-old").passed
    assert compare(np.array(1.0), np.array(2.0)).worst.index == ()


@pytest.mark.parametrize(
    ("golden", "settings", "message"),
    [
        (f32(1, 2), {}, r"f64\[1\] with the golden, f32\[2\]: their sizes differ"),
        (f32(1), {"criterion": "can"}, "did you mean 'cann'"),
        (f32(1), {"criterion": "cann"}, "no rule for f64"),
        (f32(1), {"criterion": "cann", "rtol": 1}, "takes no rtol"),
        (f32(1), {"criterion": Close(rtol=0.1), "rtol": 1e-6}, "has its own tolerances"),
        (f32(1), {"atol": NAN}, "finite number"),
        (f32(1), {"criterion": "ratio-l2"}, "needs a benchmark"),
    ],
)
def test_refusals(golden, settings, message):
    with pytest.raises(AscendError, match=message):
        compare(np.ones(1), golden, **settings)


@pytest.mark.parametrize(
    ("shape", "wrong", "where"),
    [
        ((1000,), np.s_[992:], "elements 992 to 999 (the last 8: a tail)"),
        ((10, 100), np.arange(1000).reshape(10, 100) >= 768, "elements 768 to 999"),
        ((64, 100), np.s_[:, 96:], "columns 96 to 99 (the last 4: a tail)"),
        ((64, 100), np.s_[7], "row 7"),
        ((64, 100), np.s_[63], "row 63 (the last)"),
        ((64, 100), np.s_[:, 5], "column 5"),
        ((64, 100), np.s_[[3, 40]], "rows 3, 40"),
        ((64, 100), np.s_[16:32, 32:64], "a tile: rows 16 to 31, columns 32 to 63"),
        ((4, 8, 16), np.s_[2], "axis-0 position 2"),
        ((300_000,), np.arange(300_000) % 256 >= 248, "elements 248 to 255 of every 256"),
        ((8, 256), np.s_[:, 31::32], "column 31 of every 32"),
        ((64, 100), np.random.default_rng(0).random((64, 100)) < 0.01, "scattered"),
        ((4, 4), np.s_[:], "everywhere"),
    ],
)
def test_where_the_errors_lie(shape, wrong, where):
    actual = np.ones(shape, "f2")
    actual[wrong] = 2
    assert compare(actual, np.ones(shape, "f2")).where.startswith(where)


def test_memory_does_not_grow_with_the_files(tmp_path):
    for name, last in (("a.bin", 1), ("b.bin", 2)):
        with open(tmp_path / name, "wb") as stream:
            stream.seek(1 << 26)
            stream.write(np.float64(last).tobytes())
    tracemalloc.start()
    result = compare(*(open_tensor(tmp_path / name, "f64") for name in ("a.bin", "b.bin")))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.outside, result.first.index) == (1, (1 << 23,))
    assert peak < 1 << 24


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("mode", ["rint", "floor", "ceil", "round", "trunc", "odd"])
def test_a_cast_is_explained(mode, saturate):
    source = oracle.inputs("f32")
    result = oracle.to_float(oracle.numbers(source, "f32"), "f16", mode, saturate).astype("f2")
    (method,) = explain_cast(result, source).matching
    assert (method.mode, method.saturate) == (mode, saturate)


def test_ambiguous_double_and_unexplained_casts():
    assert str(explain_cast(np.array([1, -1], "i1"), f32(1.2, -1.2))).splitlines() == [
        "explained: f32 to i8 is mode rint, saturating or not, on all 2 elements",
        "  or     mode round, saturating or not",
        "  or     mode trunc, saturating or not",
    ]
    source = f32(1.0625 + 2**-20, 1.1875 - 2**-20, 1.0625 + 2**-9)
    twice = source.astype("f2").astype(ml_dtypes.float8_e4m3fn)
    assert {method.through for method in explain_cast(twice, source).matching} == {"f16"}
    wrong = explain_cast(np.array([1, 5], "f2"), f32(1, 2))
    assert not wrong.passed and "element 1: 2.0 became 5.0, and not 2.0" in str(wrong)


def test_printing():
    array = np.array([[65504, -0.0, 0.1], [NAN, -INF, 2**-24]], "f2")
    assert format_tensor("x", array).splitlines() == [
        "x: f16[2, 3]",
        "  [65504.0, -0.0, 0.099975586]",
        "  [nan, -inf, 5.9604645e-08]",
    ]
    assert format_tensor("x", array[0], bits=True) == "x: f16[3]\n  [0x7bff, 0x8000, 0x2e66]"
    assert format_tensor("x", np.array(True)) == "x: bool[]\n  true"
    assert format_tensor("x", np.zeros((0, 2), "i1")) == "x: i8[0, 2]\n  []"
    lines = format_tensor("x", np.arange(10_000).reshape(100, 100)).splitlines()
    assert (lines[1], lines[4], len(lines)) == ("  [0, 1, 2, ..., 97, 98, 99]", "  ...", 8)


def test_the_worst_element_of_a_file_outlives_the_buffer_that_it_was_read_into(tmp_path):
    golden = np.ones(600_000, np.float32)
    actual = golden + 0.5
    actual[3] = 9
    np.save(tmp_path / "actual.npy", actual)
    outcome = compare(open_tensor(str(tmp_path / "actual.npy")), golden, atol=1)
    assert (outcome.worst.index, outcome.worst.actual) == ((3,), "9.0")
