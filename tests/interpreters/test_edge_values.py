"""Edge values that upstream's kernels and tables settle. Each expected value is worked by hand."""

import json

import numpy as np
import pytest
from support.graphs import ENGINES, assert_same_bits, run
from support.optional import sample
from support.single_ops import run_ascir, run_tile

from ascend_xdsl.formats import load, loads
from ascend_xdsl.numerics.errors import AscendError

inf, nan = np.inf, np.nan
f16, f32, i8, i16, i32, i64 = np.float16, np.float32, np.int8, np.int16, np.int32, np.int64
TINY = 2.0**-130

# The op, the chips, the operands, and the result.
TILE = [
    ("sign %a", "both", [f32([nan, -0.0, -2])], f32([0, 0, -1])),
    ("lrelu %a, -2.0", "both", [f32([0.0, -0.0, -1])], f32([0.0, 0.0, 2])),
    ("prelu %a, %b", "both", [f32([0.0, -1]), f32([inf])], f32([0.0, -inf])),
    ("floor %a", "both", [f32([-0.0, -0.5])], f32([0.0, -1])),
    ("mod %a, %b", "both", [f32([1, 1e8, 5, -4]), f32([0.1, 3, inf, 2])], f32([0, 0, nan, 0])),
    ("mod %a, %b precise", "3510", [f32([1e8, 5, -4]), f32([3, inf, 2])], f32([1, 5, -0.0])),
    ("rem %a, %b", "both", [f32([1e8, -1, 4]), f32([3, 3, -2])], f32([0, 2, 0])),
    ("rem %a, %b", "2201", [i32([2**24 + 1, -7]), i32([2, 3])], i32([0, 2])),
    ("rem %a, %b", "3510", [i32([2**24 + 1, -7]), i32([2, 3])], i32([1, 2])),
    ("floordiv %a, %b", "both", [f32([1, -7]), f32([0.1, 2])], f32([10, -4])),
    ("floordiv %a, %b", "2201", [i8([5, -5, 0, -128]), i8([0, 0, 0, -1])], i8([127, -128, 0, 127])),
    ("floordivs %a, 0", "3510", [i32([5, -5])], i32([0x7FFF7F7F, -0x7FFF7F80])),
    ("adds %a, 1.0004", "both", [f16([2048])], f16([2048])),
    ("cast %a to i8", "both", [f16([inf, -inf, nan, 200])], i8([-1, 0, 0, -56])),
    ("cast %a to i16", "2201", [f32([3e9, -3e9, 40000, inf])], i16([-1, 0, -25536, -1])),
    ("cast %a to i16", "3510", [f32([3e9, -3e9, 40000, inf])], i16([24064, -24064, -25536, -1])),
    ("cast %a to i32", "2201", [f32([3e9])], i32([2**31 - 1])),
    ("cast %a to i32", "3510", [f32([3e9])], i32([3_000_000_000 - 2**32])),
    ("cast %a to f16 saturate", "both", [f32([1e5, -inf, nan])], f16([65504, -65504, 0])),
    ("div %a, %b", "3510", [f32([1, TINY, 2**-100]), f32([-TINY, 1, 2**30])], f32([-inf, 0, 0])),
    ("div %a, %b precise", "3510", [f32([TINY]), f32([2])], f32([TINY / 2])),
    ("div %a, %b", "2201", [f32([TINY]), f32([2])], f32([TINY / 2])),
    ("sqrt %a", "3510", [f16([2**-16, 2**-14])], f16([0, 2**-7])),
    ("add %a, %a", "3510", [f32([TINY])], f32([2 * TINY])),
    # A wider result is computed in.
    ("rowsum_single %a axis 0 to i32", "both", [i16([30000, 30000])], i32([60000])),
    ("rowsum_single %a axis 0 to i32", "2201", [np.ones(300, bool)], i32([300])),
    ("cum_sum %a axis 0 to i32", "2201", [i16([30000, 30000])], i32([30000, 60000])),
    ("cum_prod %a axis 0 to f32", "2201", [i16([300, 300])], f32([300, 90000])),
    ("add %a, %a to i32", "2201", [i16([30000])], i32([60000])),
    ("pairsum %a, %a to i32", "2201", [i16([30000])], i32([60000])),
    ("neg %a to i16", "2201", [i8([-128])], i16([128])),
    ("adds %a, 0.5 to f32", "2201", [i16([1])], f32([1.5])),
    ("a_mul_b %a, %a to i64", "2201", [i32([[100000]])], i64([[10**10]])),
]
ASCIR = [
    ("sign %a", "both", [f32([nan, -2])], f32([0, -1])),
    ("leaky_relu %a negative_slope -0.5", "both", [f32([0.0, -2])], f32([0.0, 1])),
    ("cast %a to i8", "3510", [f32([300.7, -200, nan])], i8([127, -128, 0])),
    ("cast %a to i32", "both", [i64([2**32 + 5])], i32([2**31 - 1])),
    ("trunc_to_int %a", "both", [f32([3e9])], i32([2**31 - 1])),
    ("exp %a", "3510", [f16([-10, 0])], f16([0, 1])),
    ("ln %a", "3510", [f32([TINY])], f32([-inf])),
    ("reciprocal %a", "3510", [f16([32768, 2])], f16([0, 0.5])),
    ("reciprocal %a", "2201", [f16([32768, 2])], f16([2**-15, 0.5])),
    ("mean %a dims [0]", "2201", [i16([30000, 30000])], i16([30000])),
]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("runner", "op", "chips", "operands", "expected"),
    [(run_tile, *row) for row in TILE] + [(run_ascir, *row) for row in ASCIR],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_value(runner, op, chips, operands, expected, engine):
    for arch in ("2201", "3510") if chips == "both" else [chips]:
        assert_same_bits([runner(op, *operands, engine=engine, arch=arch)], [expected])


@pytest.mark.parametrize("op", ["rowsum_single", "cum_sum"])
def test_a_wider_sum_stays_wide_in_tiles(op):
    x = np.full(9, 30000, i16)
    total = run_tile(f"{op} %a axis 0 to i32", x, passes="tile-expand{vec=2}")
    assert total[-1] == 270000


@pytest.mark.parametrize(
    ("op", "cause"),
    [
        ("muls %a, 0.5", "the constant 0.5, which is not a value of i16"),
        ("adds %a, 70000", "the constant 70000, which is not a value of i16"),
        ("cast %a to f32 mode floor mode ceil", "has 'mode' twice"),
        ("cast %a to f16 : tensor<2xf32>", "has 'to f16', but the result type"),
        ("cast %a to f16 {saturate = true}", "has 'saturate' in braces"),
        ("cast %a to i8 mode hybrid", "has no mode 'hybrid'"),
        ('abs %a bound "k"', "takes no constant"),
        ("pack %a to f32", "gives u8, not f32"),
        ("rowargmax_single %a axis 0 to i8", "32 or 64 bits for its indices"),
        ("assemble %a into %a valid [1]", "belongs on the first write"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(op, cause):
    with pytest.raises(AscendError, match=cause):
        run_tile(op, i16([1, 2]))


def test_pairs_of_4_bit_floats_are_counted_by_element():
    module = load(sample("faults/fp4_read_as_u8/cast.json"), arch="3510")
    (y,) = run(module, [[0.5, 1.5, -3, 6]])
    assert y.tolist() == [[0.5, 1.5, -3, 6]]


@pytest.mark.parametrize(
    ("arch", "saturates"), [("2201", False), ("3510", True)], ids=["2201", "3510"]
)
def test_a_dump_keeps_only_the_flags_that_the_chip_heeds(arch, saturates):
    dump = json.loads(sample("pypto/bf16_chain/after_autocast.json").read_text())
    for op in dump["functions"][0]["operations"]:
        if op["opcode"] == "CAST":
            op["op_attr"]["op_attr_satmode"] = 0
    text = str(loads(json.dumps(dump), "json", arch=arch))
    assert ("to bf16 saturate" in text) == saturates
    assert "to f32 saturate" not in text


def test_an_unknown_version_is_refused():
    with pytest.raises(AscendError, match=r'version "3\.0"'):
        loads('{"version": "3.0", "functions": []}', "json")
