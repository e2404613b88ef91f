"""The tile framework's comparisons, selections and scalar forms."""

import numpy as np
import pytest
from support.graphs import ENGINES, run
from support.single_ops import run_tile, sample_values

from ascend_xdsl.numerics.dtypes import F16, F32

pytestmark = pytest.mark.parametrize("engine", ENGINES)
same = np.testing.assert_array_equal
X, Y = sample_values(F32, 0), sample_values(F32, 1)
RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


def pack(truths):
    return np.packbits(truths, axis=-1, bitorder="little")


def test_comparisons(engine):
    x, y = np.float32([[1, 2, 3, np.nan, -0.0], [2, 2, 2, np.nan, 0]])
    for name, relation in RELATIONS.items():
        same(run_tile(f"cmp %a, %b, {name}", x, y, engine=engine), relation(x, y), strict=True)


def test_a_compared_scalar_is_rounded_for_floats_and_not_for_integers(engine):
    same(run_tile("cmps %a, 0.1, eq", np.float16([0.1, 0.2]), engine=engine), [True, False])
    same(run_tile("cmps %a, 2.5, lt", np.int16([2, 3]), engine=engine), [True, False])
    same(run_tile("cmps %a, 300, lt", np.int8([127, 44]), engine=engine), [True, True])


def test_packed_comparisons(engine):
    same(run_tile("cmp %a, %b, lt packed", X, Y[:, :1], engine=engine), pack(Y[:, :1] > X))
    same(run_tile("cmps %a, 0.5, ge packed", X, engine=engine), pack(X >= 0.5), strict=True)


@pytest.mark.parametrize("form", [np.asarray, pack])
def test_where(engine, form):
    c, third = X > Y, np.float16(1 / 3)
    x, y = sample_values(F16, 2), sample_values(F16, 3, (3, 1))
    for text, choices, expected in (
        ("where_tt %a, %b, %c", [x, y], np.where(c, x, y)),
        ("where_ts %a, %b, 0.33333", [x], np.where(c, x, third)),
        ("where_st %a, %b, -inf", [x], np.where(c, -np.inf, x)),
        ("where_ss %a, 0.33333, 2 to f16", [], np.where(c, third, 2)),
    ):
        same(run_tile(text, form(c), *choices, engine=engine), expected, strict=True)


def test_packing_a_ragged_valid_block(engine):
    text = """func.func @f(%x: tensor<3x16xf32>) -> tensor<3x16xf32> {
      %v = tile.neg %x valid [2, 11]
      %m = tile.cmps %v, 0.0, gt packed
      %r = tile.where_ts %m, %v, 9.0
      func.return %r : tensor<3x16xf32>
    }"""
    same(run(text, X, engine=engine)[0][:2, :11], np.where(X < 0, -X, 9)[:2, :11])


def test_predicates(engine):
    x = np.float16([0, -0.0, -2, np.inf, np.nan])
    for name in ("isnan", "isfinite", "signbit", "logical_not"):
        same(run_tile(f"{name.replace('_', '')} %a", x, engine=engine), getattr(np, name)(x))
    same(run_tile("logicaland %a, %b", x, x[::-1], engine=engine), [0, 0, 1, 0, 0])


def test_reversed_scalars_and_decimals(engine):
    x = np.float32([2, -4, 0.125])
    same(run_tile("subs %a, 1.0 reverse", x, engine=engine), [-1, 5, 0.875])
    same(run_tile("floordivs %a, 7.0 reverse", x, engine=engine), [3, -2, 56])
    same(run_tile("remrs %a, 7.0 reverse", x, engine=engine), [1, -1, 0])
    same(run_tile("round %a decimals 2", x, engine=engine), np.float32([2, -4, 0.12]))


def test_integer_division_is_exact(engine):
    x, y = np.int32([[2**30 + 1, -7, 5, -(2**31)], [1, 2, 0, -1]])
    same(run_tile("div %a, %b", x, y, engine=engine), [2**30 + 1, -3, 0, -(2**31)])
    same(run_tile("floordiv %a, %b", x, y, engine=engine), [2**30 + 1, -4, 0, -(2**31)])
