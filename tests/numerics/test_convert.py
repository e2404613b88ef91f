"""`convert` against the definitions: every input of 16 bits or fewer, every pair, every mode."""

import math
from fractions import Fraction

import numpy as np
import pytest
from support import cast_oracle as oracle
from support.optional import module

from ascend_xdsl.numerics.casts.convert import convert
from ascend_xdsl.numerics.casts.rules import is_exact, modes_for, saturation_matters
from ascend_xdsl.numerics.dtypes import DTYPES, F16, F32, HIF8
from ascend_xdsl.numerics.modes import Mode
from ascend_xdsl.numerics.rounding import decode, encode


@np.errstate(all="ignore")
def run(x, src, dst, mode, saturate):
    src, dst = DTYPES[src], DTYPES[dst]
    result = convert(x.view(src.storage), src=src, dst=dst, mode=Mode(mode), saturate=saturate)
    assert result.dtype == dst.storage
    return result


def keeps_every_value(values, dst):
    if dst in oracle.FLOATS:
        kept = oracle.to_float(values, dst, "trunc", False)
        rough = values.astype(np.float64)
        same = (kept == values) & (np.signbit(kept) == np.signbit(rough))
        return (same | (np.isnan(kept) & np.isnan(rough))).all()
    least, greatest = oracle.integer_range(dst)
    with np.errstate(invalid="ignore"):
        return ((values >= least) & (values <= greatest) & (values % 1 == 0)).all()


@pytest.mark.parametrize("src", oracle.REALS)
def test_every_pair_in_every_mode(src):
    x = oracle.inputs(src)
    values = oracle.numbers(x, src)
    for dst in oracle.REALS:
        if dst == src:
            continue
        pair = DTYPES[src], DTYPES[dst]
        exact = keeps_every_value(values, dst)
        assert is_exact(*pair) == exact, pair
        never_saturates = exact or dst in ("f32", "f64") or (src, dst) == ("f16", "bf16")
        flag_shows = False
        for mode in set(modes_for(*pair)) - {Mode.HYBRID}:
            meant = {"hif8": "round", "e8m0": "trunc"}.get(dst, "rint") if mode == "none" else mode
            results = [run(x, src, dst, mode, saturate) for saturate in (False, True)]
            flag_shows |= results[0].tobytes() != results[1].tobytes()
            for saturate, result in enumerate(results):
                what = f"{src} to {dst}, {mode}, saturate={saturate}"
                if dst == "bool":
                    assert (result == (values != 0)).all(), what
                elif dst in oracle.FLOATS:
                    expected = oracle.to_float(values, dst, meant, saturate and not never_saturates)
                    oracle.assert_same_numbers(oracle.numbers(result, dst), expected, values, what)
                else:
                    clamps = bool(saturate) or (src, dst) == ("i16", "u32")
                    expected = oracle.to_integer_bits(values, dst, meant, clamps)
                    assert (oracle.bits_of(result) == expected).all(), what
        assert saturation_matters(*pair) == flag_shows, pair


@pytest.mark.parametrize("dst", ["f16", "bf16", "e4m3fn", "e5m2"])
def test_gfloat_agrees(dst):
    gfloat, formats = module("gfloat"), module("gfloat.formats")
    names = {"f16": "binary16", "bf16": "bfloat16", "e4m3fn": "ocp_e4m3", "e5m2": "ocp_e5m2"}
    info = getattr(formats, f"format_info_{names[dst]}")
    modes = {
        "rint": "TiesToEven",
        "round": "TiesToAway",
        "floor": "TowardNegative",
        "ceil": "TowardPositive",
        "trunc": "TowardZero",
    }
    x = oracle.inputs("f32")
    x = x[np.isfinite(x)]
    for mode, name in modes.items():
        for saturate in (False, True):
            with np.errstate(all="ignore"):
                expected = gfloat.round_ndarray(
                    info, x.astype("f8"), gfloat.RoundMode[name], saturate
                )
            actual = oracle.numbers(run(x, "f32", dst, mode, saturate), dst)
            oracle.assert_same_numbers(actual, expected, x, mode)


def hybrid(value, source_mantissa):
    """The vendor's rule for one finite magnitude, or None where it is ties away."""
    exponent = math.frexp(value)[1] - 1
    if value == 0 or abs(exponent) <= 3 or not -23 <= exponent <= 15:
        return None
    kept = 2 if abs(exponent) < 8 else 1 if abs(exponent) < 16 else -1 if exponent == -23 else 0
    step = Fraction(2) ** (exponent - kept)
    steps, dropped = divmod(Fraction(value) / step, 1)
    mantissa = int(math.ldexp(value, source_mantissa - exponent))
    if source_mantissa == 23:
        steps_up = int(dropped * 2**14) >= mantissa % 2**14
    else:
        steps_up = int(dropped * 4) >= mantissa % 2 * 2 + 1
    return float((steps + steps_up) * step)


@pytest.mark.parametrize("src", [F16, F32])
def test_hybrid(src):
    x = oracle.inputs(src.name)
    if src is F32:
        rng = np.random.default_rng(0)
        x = np.append(x, rng.integers(0x3300_0000, 0x4800_0000, 5000, dtype="u4").view("f4"))
    values = oracle.numbers(x, src.name)
    sizes = np.unique(np.abs(values[np.isfinite(values)])).tolist()
    stepped = {size: hybrid(size, np.finfo(x.dtype).nmant) for size in sizes}
    chosen = np.array([stepped.get(abs(each)) for each in values.tolist()], np.float64)
    chosen = np.where(np.isnan(chosen), values, np.copysign(chosen, values))
    for saturate in (False, True):
        actual = oracle.numbers(run(x, src.name, "hif8", "hybrid", saturate), "hif8")
        expected = oracle.to_float(chosen, "hif8", "round", saturate)
        oracle.assert_same_numbers(actual, expected, values, "hybrid")


def test_hybrid_moves_an_exact_f32_up():
    codes = run(np.float32([16, 32768, 2]), "f32", "hif8", "hybrid", False)
    assert decode(codes, HIF8).tolist() == [20, np.inf, 2]


@pytest.mark.parametrize("name", oracle.REALS)
def test_decode_and_encode(name):
    dtype, x = DTYPES[name], oracle.inputs(name)
    with np.errstate(all="ignore"):
        values = decode(x.view(dtype.storage), dtype)
        assert values.dtype == dtype.computed_in.storage
        again = encode(values, dtype)
    expected = oracle.numbers(x, name).astype(np.float64)
    for actual in (oracle.numbers(values, dtype.computed_in.name), oracle.numbers(again, name)):
        oracle.assert_same_numbers(actual.astype(np.float64), expected, x, name)


def test_encode_into_other_kinds():
    i8 = DTYPES["i8"]
    assert encode(np.float32([-1.9, 300, np.nan]), i8).tolist() == [-1, 127, 0]
    assert encode(np.int32([300, -129]), i8).tolist() == [44, 127]
    assert encode(np.array([True, False]), DTYPES["bf16"]).tolist() == [0x3F80, 0]
    assert encode(np.float32([-0.0, np.nan]), DTYPES["bool"]).tolist() == [False, True]
