"""The three casts: upstream's AI CPU tests with their values filled in, and each unit's rules."""

import json

import numpy as np
import pytest
from support import cast_oracle as oracle
from support.graphs import ENGINES, run
from support.optional import sample

from ascend_xdsl.interpreters import cast
from ascend_xdsl.numerics.casts.pairs import AICPU_PAIRS, OPERATOR_PAIRS
from ascend_xdsl.numerics.errors import AscendError

SIX = [22, 32, -78, -28, 77, 0]
WORDS = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"]
COMPLEX = ["complex64", "complex128"]
# TestCast_DT_<source>_To_DT_<target> of ops-math's test_cast.cpp, but for the five that follow.
UPSTREAM_PAIRS = [
    *(("f32", dst) for dst in ("i8", "i16", "i32", "i64")),
    *(("f64", dst) for dst in ("i8", "i16", "i64")),
    *((src, "u8") for src in ("f16", "f32", "f64")),
    *((src, dst) for src in (*WORDS, "f32", "f64", "bool", "f16") for dst in COMPLEX),
    ("complex128", "complex64"),
    ("complex64", "complex128"),
    *((src, "bf16") for src in ("bool", *WORDS, "f32", "f64", *COMPLEX)),
    *(("bf16", dst) for dst in ("bool", *WORDS, "f32", "f64", "f16", "bf16", *COMPLEX)),
]
assert len(set(UPSTREAM_PAIRS)) == 69 - 5


def typed(values, name):
    return np.array(values).astype(name if name in COMPLEX else oracle.library_dtype(name))


@pytest.mark.parametrize(("src", "dst"), UPSTREAM_PAIRS)
def test_upstream_pair(src, dst):
    given, expected = SIX, SIX
    if src == "f16" and dst in COMPLEX:
        given, expected = [22, 32.3, -78, -28.5, 77, 0], [22, 32.3125, -78, -28.5, 77, 0]
    elif "bool" in (src, dst):
        expected = [1, 1, 1, 1, 1, 0]
    elif dst[0] == "u":
        expected = [22, 32, 0, 0, 77, 0]
    elif src[0] == "u":
        # The negative inputs have wrapped. Beside a large power of two, 78 and 28 round away.
        top = 1 << oracle.width(src)
        precision = {"bf16": 8, "complex64": 24, "complex128": 53}[dst]
        lost = oracle.width(src) - precision >= 8
        expected = [22, 32, top - 78 * (not lost), top - 28 * (not lost), 77, 0]
    result = cast(typed(given, src).reshape(2, 3), dst, unit="aicpu")
    assert (result.dtype, result.shape) == (typed([], dst).dtype, (2, 3))
    assert result.ravel().tolist() == expected


def test_upstream_empty_double_to_int32():
    result = cast(np.empty(0), "DT_INT32", unit="aicpu")
    assert (result.dtype, result.shape) == (np.int32, (0,))


def test_upstream_int64_min_to_float():
    assert cast(np.int64([-(2**63)]), "f32", unit="aicpu").view("u4").tolist() == [0xDF000000]


@pytest.mark.parametrize(("src", "fifth"), [("f32", "00"), ("f16", "01"), ("bf16", "00")])
def test_upstream_hifloat8(src, fifth):
    given = [2**16, 3.1415926, 0.125999, 9.9e-6, 9.9e-8, 24, -1.25 * 2**-15, 1.5 * 2**-15, 0]
    with np.errstate(over="ignore"):
        x = typed([*given, np.nan, np.inf, -np.inf], src)
    assert (
        cast(x, "hif8", unit="aicpu").tobytes().hex(" ")
        == f"6f 15 38 06 {fifth} 42 ff 7f 00 80 6f ef"
    )


def test_pair_counts():
    assert len(AICPU_PAIRS) == 202
    assert len(OPERATOR_PAIRS) == 159 - 1


@pytest.mark.parametrize(
    ("src", "dst", "options", "message"),
    [
        ("u8", "e5m2", {"unit": "aicpu"}, "the AI CPU has no cast from u8 to e5m2"),
        ("complex64", "complex64", {"unit": "aicpu"}, "no cast from complex64 to complex64"),
        ("f64", "hif8", {"unit": "operator"}, "the Cast operator has no cast from f64 to hif8"),
        ("f32", "f16", {"unit": "aicpu", "mode": "ceil"}, "in mode 'rint' only, not 'ceil'"),
        ("f32", "f16", {"unit": "operator", "saturate": True}, "has no saturation flag"),
        ("f32", "f16", {"unit": "operator", "arch": 2201}, "that of Ascend 950, and not of 2201"),
        ("f32", "hif8", {"arch": "910b"}, "2201 has no cast from f32 to hif8; it casts f32 to i16"),
        ("f32", "e5m2", {"arch": 3510, "mode": "ceil"}, "no mode 'ceil'.*from none, rint$"),
        ("f64", "i32", {"arch": 3510}, "no mode 'none'.*from trunc$"),
        ("f32", "hif8", {"mode": "rint"}, "choose from none, round, hybrid"),
        ("f32", "i32", {"mode": "odd"}, "has no mode 'odd'"),
    ],
)
def test_what_a_unit_lacks_is_refused_even_when_empty(src, dst, options, message):
    with pytest.raises(AscendError, match=message):
        cast(typed([], src), dst, **options)


def expected_by_steps(values, src, dst, unit):
    """A unit's result as numbers or bits, from the oracle's single roundings."""
    if dst == "bool":
        return values != 0
    if dst in oracle.INTEGERS:
        if src in oracle.FLOATS and oracle.width(dst) < 32:
            on_aicore = "i64" if dst == "u8" and src != "f16" else "i32"
            register = f"{dst[0]}32" if unit == "aicpu" else on_aicore
            bits = oracle.to_integer_bits(values, register, "trunc", True)
            return bits % np.uint64(1 << oracle.width(dst))
        return oracle.to_integer_bits(values, dst, "trunc", src in oracle.FLOATS)
    if dst in ("f16", "bf16") and (unit == "aicpu" or src in oracle.INTEGERS):
        values = oracle.to_float(values, "f32", "rint", False)
    if dst in ("e2m1", "e1m2"):
        values = oracle.to_float(values, "bf16", "rint", False)
    return oracle.to_float(values, dst, "round" if dst == "hif8" else "rint", False)


@pytest.mark.parametrize(("unit", "pairs"), [("aicpu", AICPU_PAIRS), ("operator", OPERATOR_PAIRS)])
def test_every_real_pair(unit, pairs):
    for src, dst in ((src.name, dst.name) for src, dst in pairs):
        if src not in oracle.REALS or dst not in oracle.REALS:
            continue
        x = oracle.inputs(src)
        values, what = oracle.numbers(x, src), f"{src} to {dst}"
        result = cast(x, dst, unit=unit, engine="numpy")
        expected = expected_by_steps(values, src, dst, unit)
        if dst in oracle.FLOATS:
            oracle.assert_same_numbers(oracle.numbers(result, dst), expected, values, what)
        else:
            assert (oracle.bits_of(result) == expected).all(), what


def test_the_operator_rounds_once_or_twice_by_pair():
    above_a_tie = [1 + 2**-8 + 2**-30]
    assert cast(above_a_tie, "bf16", unit="operator").tolist() == [1 + 2**-7]
    assert cast(above_a_tie, "bf16", unit="aicpu").tolist() == [1]
    # It has no f64 to f16, and so leaves that to the AI CPU.
    assert cast([1 + 2**-11 + 2**-30], "f16", unit="operator").tolist() == [1]
    assert cast(np.float32([2.5 + 2**-10]), "e2m1", unit="operator").tolist() == [2]
    assert cast(np.float32([2.5 + 2**-10]), "e2m1").tolist() == [3]


@pytest.mark.parametrize("engine", ENGINES)
def test_complex_goes_part_by_part(engine):
    x = np.complex64([0.5 + 2**-12 - 70000j, -1.5 + 2.5j])
    narrow = cast(x, "complex32", mode="ceil", arch=3510, engine=engine)
    assert narrow.view(np.float16).tolist() == [0.5 + 2**-11, -65504, -1.5, 2.5]
    assert cast(narrow, "f16", unit="operator", engine=engine).tolist() == [0.5 + 2**-11, -1.5]
    assert cast(x, "complex64", mode="floor", engine=engine).tolist() == [-70000j, -2 + 2j]
    graph = """
    func.func @f(%x: tensor<?xcomplex<f32>>) -> tensor<?xcomplex<f64>> {
      %real = ascend.cast %x to bf16 unit aicpu
      %y = ascend.cast %real to complex128 unit aicpu
      return %y : tensor<?xcomplex<f64>>
    }"""
    assert run(graph, x, engine=engine)[0].tolist() == [0.5, -1.5]


def grouped(cases, *keys):
    groups = {}
    for case in cases:
        groups.setdefault(tuple(case[key] for key in keys), []).append(case)
    return groups.items()


def sources(cases):
    return oracle.from_bits([int(case["src_bits"], 16) for case in cases], cases[0]["src"])


@pytest.mark.parametrize("engine", ENGINES)
def test_the_vendors_examples(engine):
    examples = json.loads(sample("numerics/cast_examples.json").read_text())
    everything = examples["cases"] + examples["errata"]
    for (dst, mode, saturate, _), cases in grouped(everything, "dst", "mode", "saturate", "src"):
        result = cast(sources(cases), dst, mode, saturate, engine=engine)
        is_nan = np.isnan(oracle.numbers(result, dst).astype(float))
        for case, bits, nan in zip(cases, oracle.bits_of(result), is_nan, strict=True):
            expected = case["expected_bits"]
            assert nan if expected == "nan" else bits == int(expected, 16), case


@pytest.mark.parametrize("engine", ENGINES)
def test_the_compiled_aicpu_kernel(engine):
    measured = json.loads(sample("numerics/aicpu_cast.json").read_text())
    for (dst, _), cases in grouped(measured["cases"], "dst", "src"):
        result = cast(sources(cases), dst, unit="aicpu", engine=engine)
        expected = [int(case.get("definition_bits", case["arm64_bits"]), 16) for case in cases]
        assert oracle.bits_of(result).tolist() == expected, cases
    for case in measured["seed_hif8"]:
        codes = [int(each, 16) for each in case["src_bits"]]
        result = cast(codes, "hif8", src=case["src"], unit="aicpu", engine=engine)
        assert [f"{code:#04x}" for code in result.tobytes()] == case["expected_bits"]


@pytest.mark.parametrize("engine", ENGINES)
def test_hifloat8_tables(engine):
    for src in ("f16", "bf16"):
        result = cast(np.arange(1 << 16, dtype=np.uint16), "hif8", src=src, engine=engine)
        assert (result.view(np.uint8) == np.load(sample(f"numerics/{src}_to_hif8.npy"))).all()
    values = cast(bytes(range(256)), "f32", src="hif8", engine=engine)
    np.testing.assert_array_equal(values, np.load(sample("numerics/hif8_decode.npy")))
