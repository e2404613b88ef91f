import json

import numpy as np
import pytest
from support import cast_oracle as oracle
from support.graphs import ENGINES, assert_same_bits, run
from support.optional import sample

from ascend_xdsl.interpreters import adds
from ascend_xdsl.numerics.adds_tiling import DTYPE_IDS, tile_adds, tiling_key
from ascend_xdsl.numerics.dtypes import DTYPES
from ascend_xdsl.numerics.errors import AscendError

NAMES = ["f16", "bf16", "f32", "i16", "i32", "i64"]


def graph(name, shape, value):
    tensor = f"tensor<{'x'.join(map(str, (*shape, name)))}>"
    return f"""
    func.func @f(%x: {tensor}) -> {tensor} {{
      %y = ascend.adds %x, {value}
      return %y : {tensor}
    }}"""


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "value"),
    # test_fp32_basic, test_fp16_basic, ... of ops-math's test_adds_apt.cpp
    [("f32", 1.5), ("f16", 2), ("bf16", 0.5), ("i32", 10), ("i16", 5), ("i64", 20)],
)
def test_upstream_case(name, value, engine):
    step = np.float32(0.01 if name in oracle.FLOATS else 1)
    x = ((np.arange(256) % 100).astype(np.float32) * step).astype(oracle.library_dtype(name))
    expected = (x.astype(np.float32) + np.float32(value)).astype(x.dtype)
    assert_same_bits([adds(x, value, engine=engine)], [expected])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", NAMES)
def test_against_the_definition(name, engine):
    x = oracle.inputs(name)
    single = oracle.to_float(oracle.numbers(x, name), "f32", "rint", False).astype(np.float32)
    for value in (-0.0, 1.0004, -70000.5, 3e9, np.inf, np.nan):
        with np.errstate(all="ignore"):
            total = (single + np.float32(value)).astype(np.float64)
        result = adds(x, value, engine=engine)
        if name in oracle.FLOATS:
            expected = oracle.to_float(total, name, "rint", False)
            oracle.assert_same_numbers(oracle.numbers(result, name), expected, x, value)
        else:
            expected = oracle.to_integer_bits(total, name, "trunc", name != "i16")
            assert (oracle.bits_of(result) == expected).all(), value


@pytest.mark.parametrize("engine", ENGINES)
def test_sample_vectors(engine):
    vectors = json.loads(sample("numerics/adds.json").read_text())
    for case in vectors["seed_tests"] + vectors["edge_cases"]:
        x, y = ([int(each, 16) for each in np.ravel(case[key])] for key in ("x_bits", "y_bits"))
        result = adds(x, case["scalar"], src=case["dtype"], engine=engine)
        assert oracle.bits_of(result).tolist() == y, case


def test_sample_tilings():
    vectors = json.loads(sample("numerics/adds.json").read_text())
    for case in vectors["seed_tests"]:
        dtype = DTYPES[case["dtype"]]
        assert (DTYPE_IDS[dtype], tiling_key(dtype)) == (case["seed_key"], case["host_key"])
    for case in vectors["tiling"]:
        dtype, *chip = (case.pop(key) for key in ("dtype", "dim0", "platform_cores", "ub_bytes"))
        tiling = tile_adds(DTYPES[dtype], *chip)
        assert case == {
            "coreNum": tiling.cores,
            "blockFormer": tiling.blocks.size,
            "blockNum": tiling.blocks.pieces,
            "ubFormer": tiling.buffer_size,
            "ubLoopOfFormerBlock": tiling.full_block_passes.pieces,
            "ubTailOfFormerBlock": tiling.full_block_passes.tail,
            "ubLoopOfTailBlock": tiling.tail_block_passes.pieces,
            "ubTailOfTailBlock": tiling.tail_block_passes.tail,
        }


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("name", "shape"), [("f16", (3, 4099)), ("f32", ()), ("i16", (8192,)), ("i64", (7, 11, 101))]
)
def test_tiling_keeps_the_bits(name, shape, engine):
    x = np.random.default_rng(0).normal(0, 999, shape).astype(oracle.library_dtype(name))
    text = graph(name, shape, -2.7)
    tiled = run(text, x, passes="ascend-tile-adds{cores=4 ub-bytes=7000}", engine=engine)
    assert_same_bits(tiled, run(text, x))
    assert_same_bits(tiled, [(x.astype(np.float32) - np.float32(2.7)).astype(x.dtype)])


def test_in_place_and_on_lists():
    x = np.float16([2048, 1])
    assert adds(x, 1.0004, out=x) is x
    assert x.tolist() == [2050, 2]
    assert adds([0.5], 1).dtype == np.float32


def test_bad_input():
    with pytest.raises(AscendError, match="Adds takes f16, bf16, f32, i16, i32, i64, not f64"):
        adds(np.zeros(1), 1)
    for value in ("1", None, 1j, np.ones(2)):
        with pytest.raises(AscendError, match="must be one real number"):
            adds(np.float32([1]), value)
