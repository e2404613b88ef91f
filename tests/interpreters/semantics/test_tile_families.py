"""The tile ops that are not elementwise, against NumPy, PyTorch and values worked out by hand."""

import math

import ml_dtypes
import numpy as np
import pytest
from support.graphs import assert_same_bits, run
from support.optional import module
from support.single_ops import TILE_OPS
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Region

from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.numerics.dtypes import dtype_of
from ascend_xdsl.numerics.errors import AscendError

rng = np.random.default_rng(0)
nan, inf = math.nan, math.inf
E4M3, E8M0, BF16 = ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e8m0fnu, ml_dtypes.bfloat16


def apply(name, *arrays, **clauses):
    block = Block(arg_types=[tensor_type(each.shape, dtype_of(each)) for each in arrays])
    op = TILE_OPS[name](*block.args, **clauses)
    block.add_ops([op, func.ReturnOp(*op.results)])
    graph = ModuleOp([func.FuncOp("f", (block.arg_types, op.result_types), Region(block))])
    graph.verify()
    outputs = run(graph, *arrays)
    assert [each.shape for each in outputs] == [each.get_shape() for each in op.result_types]
    return outputs


def check(name, inputs, *wanted, **clauses):
    assert_same_bits(apply(name, *inputs, **clauses), wanted)


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def whole(*shape, dtype=np.float32):
    """Small whole numbers, whose sums are exact."""
    return rng.integers(1, 5, shape).astype(np.float32).astype(dtype)


@pytest.mark.parametrize("combiner", ["sum", "prod", "max", "min"])
def test_reductions(combiner):
    x, reduced = whole(3, 5, 4), getattr(np, combiner)
    check(f"row{combiner}_single", [x], reduced(x, -1, keepdims=True), axis=-1)
    check(f"row{combiner}line", [x], reduced(x, 1, keepdims=True), axis=1)
    wanted = x.copy()
    wanted[:, :2] = reduced([x[:, :2], x[:, 3:]], 0)
    check(f"pair{combiner}", [x, x[:, 3:]], wanted)


def test_a_narrow_sum_is_rounded_once():
    x = np.array([[256, 1, 1]], BF16)
    check("rowsum_single", [x], np.array([258], BF16), axis=1)
    check("cum_sum", [x], np.array([256, 256, 258], BF16), axis=1)
    check("reduce_acc", list(x.T), np.array([258], BF16))


def test_ops_that_keep_the_shape():
    x = f32([[1, 2, 3], [4, 5, 6]])
    check("rowexpsum", [x], f32([[6] * 3, [15] * 3]))
    check("rowexpmax", [x], f32([[3] * 3, [6] * 3]))
    check("cum_prod", [x], f32([[1, 2, 3], [4, 10, 18]]), axis=0)


@pytest.mark.parametrize("combiner", ["max", "min"])
def test_the_first_extreme_or_nan_is_found(combiner):
    x = whole(6, 9)
    x[2, [4, 7]] = nan
    for form, axis in (("single", 1), ("line", 0)):
        value, index = getattr(np, combiner)(x, axis), i32(getattr(np, f"arg{combiner}")(x, axis))
        check(f"rowarg{combiner}_single", [x], index, axis=axis)
        check(f"rowarg{combiner}withvalue_{form}", [x], value, index, axis=axis)


def test_choices_between_candidates():
    inputs = [f32([1, 5, 2]), i32([0, 1, 2]), f32([3, 4, 2]), i32([7, 8, 9])]
    check("pairargmax", inputs, f32([3, 5, 2]), i32([7, 1, 2]))
    check("pairargmin", inputs, f32([1, 4, 2]), i32([0, 8, 2]))
    check("comp_swap", inputs, f32([3, 5, 2]), i32([7, 1, 2]), f32([1, 4, 2]), i32([0, 8, 9]))


def test_online_softmax_of_two_blocks_is_softmax():
    scores, values = f32(rng.normal(0, 3, (2, 8, 5))), f32(rng.normal(0, 1, (2, 4, 8)))
    state = []
    for block, v in zip(scores, values, strict=True):
        weights, maximum, total = apply("online_softmax", block, scalar=0.5)
        assert weights.dtype == BF16
        state += [maximum, total, v @ f32(weights)]
    maximum, total, output = apply("online_softmax_update", *state)
    scaled = 0.5 * np.concatenate(scores).astype(float)
    weights = np.exp(scaled - scaled.max(0))
    np.testing.assert_array_equal(maximum[0], scaled.max(0))
    np.testing.assert_allclose(total[0], weights.sum(0), rtol=1e-6)
    np.testing.assert_allclose(output, np.concatenate(values, 1) @ weights, atol=0.02)


def test_products_with_transposes_and_addends():
    a, b, acc, bias = whole(3, 4), whole(4, 5), whole(3, 5), -10 * whole(1, 5)
    check("a_mul_bt", [a, b.T], a @ b)
    check("at_mul_b", [a.T, b], a @ b)
    check("at_mul_bt", [a.T, b.T], a @ b)
    check("a_mulacc_b", [a, b, acc], a @ b + acc)
    check("a_mulacc_bt", [a, b.T, acc], a @ b + acc)
    wanted = np.maximum(a @ b + acc + bias, 0)
    check("a_mul_b", [a.T, b, acc, bias], wanted, trans_a=True, has_bias=True, relu=True)


@pytest.mark.parametrize("name", ["float8_e4m3fn", "float8_e5m2", "hifloat8"])
def test_products_of_8_bit_floats(name):
    dtype = getattr(ml_dtypes, name, None) or getattr(module("en_dtypes"), name)
    a, b = whole(3, 70), whole(70, 2)
    check("a_mul_b", [a.astype(dtype), b.astype(dtype)], a @ b)


def test_quantised_products():
    a, b = np.full((1, 100), 100, np.int8), np.array([[100, -1]] * 100, np.int8)
    check("a_mul_b", [a, b], i32([1_000_000, -10_000]))
    # The scale's 11th mantissa bit is cut off.
    check("a_mul_b", [a, b], f32([15625, -156.25]), scale=(1 + 2**-11) / 64, to="f32")
    scales = f32([[2**-6, 0.5]]).view(np.uint32).astype(np.uint64)
    check("a_mul_b", [a, b, scales], np.float16([15625, -5000]))
    check("a_mul_b", [a, b], np.int8([127, -78]), scale=2**-7, to="i8")


def test_tf32_rounds_ties_as_asked():
    a, one = f32([[1 + 2**-11], [1 + 3 * 2**-11], [-inf]]), f32([[1]])
    check("a_mul_b", [a, one], f32([1, 1 + 2**-9, -inf]), tf32="rint")
    check("a_mul_b", [a, one], f32([1 + 2**-10, 1 + 2**-9, -inf]), tf32="round")


def test_microscaled_products():
    a, b = whole(3, 128), whole(128, 5)
    of_a, of_b = 2 ** whole(3, 4), 2 ** -whole(4, 5)
    wanted = (a * of_a.repeat(32, 1)) @ (b * of_b.repeat(32, 0))
    operands = [a.astype(E4M3), b.astype(E4M3)]
    by_row, by_column = of_a.reshape(3, 2, 2).astype(E8M0), of_b.T.reshape(5, 2, 2).astype(E8M0)
    check("a_mul_b", [*operands, by_row, by_column.swapaxes(0, 1)], wanted)
    flipped = {"trans_a_scale": True, "trans_b_scale": True}
    check("a_mul_b", [*operands, by_row.swapaxes(0, 1), by_column], wanted, **flipped)


def test_indexing_agrees_with_torch():
    torch = module("torch")
    x, updates, rows = whole(5, 4), whole(3, 4), np.array([4, 0, 4])
    indices = np.argsort(rng.random((5, 4)), 0)[:3, :3].copy()
    tx, tu, tr, ti = map(torch.from_numpy, (x, updates, rows, indices))
    check("gather_element", [x, indices], tx.gather(0, ti).numpy(), axis=0)
    check("scatter", [x, indices, updates], tx.scatter(0, ti, tu).numpy(), axis=0)
    wanted = tx.scatter_reduce(0, ti, tu, "prod").numpy()
    check("scatter", [x, indices, updates], wanted, axis=0, mode="multiply")
    check("scatter_element", [x, indices], tx.scatter(0, ti, 2.5).numpy(), scalar=2.5, axis=0)
    for name in ("index_add", "index_add_ub"):
        check(name, [x, updates, rows], tx.index_add(0, tr, tu, alpha=3).numpy(), axis=0, alpha=3)
    check("index_put", [x, updates, rows], tx.index_put((tr,), tu, True).numpy(), accumulate=True)
    check("onehot", [indices], torch.nn.functional.one_hot(ti, 6).numpy(), classes=6)
    for name in ("gather", "gather_from_ub"):
        check(name, [x.T, indices], np.take(x.T, indices, 1), axis=1)


def test_an_index_must_fit_its_own_axis():
    with pytest.raises(AscendError, match="has the index 4 on an axis of extent 4"):
        apply("index_put", whole(5, 4), whole(1), i32([0]), i32([4]))


@pytest.mark.parametrize("rows", [[5, 0, 2, 1], [0, -1, 3, -1], [-1, 2, 2, -1], [-1] * 4])
def test_cache_updates_skip_padding(rows):
    cache, updates = whole(6, 3), -whole(4, 3)
    wanted = cache.copy()
    for row, update in zip(rows, updates, strict=True):
        if row >= 0:
            wanted[row] = update
    rows = i32(rows).reshape(2, 2)
    check("index_outcast", [updates, rows, cache], wanted)
    check("index_outcast", [updates.reshape(2, 2, 1, 3), rows, cache.reshape(2, 3, 1, 3)], wanted)


def test_paged_and_masked_gathers():
    x, inputs = f32(np.arange(48).reshape(6, 8)), [i32([[0, 3, 5]]), i32([[2, 0, 1]])]
    check("gather_in_ub", [x, *inputs], x[[4, 1, 3]], block_size=2)
    check("gather_in_l1", [x, *inputs], x[[4, 1, 3], 2:5], block_size=2, start=2, width=3)
    check("gather_mask", [x], x[:, 1::2], pattern=2)
    check("gather_mask_buildin", [x], x[:, 2::4], pattern=5)


def test_layouts():
    x = f32(np.arange(1, 25).reshape(2, 3, 4))
    for name in ("transpose_vnchwconv", "transpose_movein", "transpose_moveout"):
        check(name, [x], x.swapaxes(0, 2), axes=[0, 2])
    for name in ("permute", "permute_element"):
        check(name, [x], x.transpose(2, 0, 1), perm=[2, 0, 1])
    for name in ("expand", "brcb"):
        check(name, [x[..., :1]], x[..., :1].repeat(8, 2), type=tensor_type([2, 3, 8], "f32"))
    check(
        "pad",
        [x],
        np.pad(x, [(0, 0), (0, 1), (0, 2)], constant_values=7),
        scalar=7,
        right=2,
        bottom=1,
    )
    check("triul", [x], np.triu(x, 1), upper=True, diagonal=1)
    check("triul", [x], np.tril(x, -1), diagonal=-1)
    check("concat", [x, -x], np.concatenate([x, -x], 1), axis=1)


def test_fillpad_fills_outside_the_valid_block():
    text = """func.func @f(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {
      %v = tile.view %x valid [1, 2] : tensor<2x3xf32>
      %y = tile.fillpad %v, 9
      func.return %y : tensor<2x3xf32>
    }"""
    assert_same_bits(run(text, [[1, 2, 3], [4, 5, 6]]), [f32([1, 2, 9, 9, 9, 9])])


def test_shuffles_and_bytes():
    a, b = i32([1, 2, 3, 4]), i32([5, 6, 7, 8])
    check("interleave", [a, b], i32([1, 5, 2, 6]), i32([3, 7, 4, 8]))
    check("deinterleave", [a, b], i32([1, 3, 5, 7]), i32([2, 4, 6, 8]))
    check("deinterleave_single", [a], i32([1, 3]), i32([2, 4]))
    check("pack", [i32([0x03040506])], np.uint8([6, 5, 4, 3]))
    check(
        "unpack",
        [np.uint8([0x80, 0x3F, 0, 0xC0])],
        np.array([1, -2], BF16),
        type=tensor_type([2], "bf16"),
    )


def test_fills_and_ranges():
    check("vec_dup", [], np.full(3, 0.1, BF16), scalar=0.1, type=tensor_type([3], "bf16"))
    check("vec_dup", [], f32([7, 7]), scalar=0, dynamic=7, type=tensor_type([2], "f32"))
    check(
        "range", [], f32([-1.5, -1.25]), start=-2, step=0.25, first=2, type=tensor_type([2], "f32")
    )
    check("range", [], np.array([2**60, 2**60 + 1]), start=2**60, type=tensor_type([2], "i64"))


@pytest.mark.parametrize(
    ("seed", "words"),
    [  # Random123's known answers for Philox 4x32 with 10 rounds.
        (0, [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]),
        (2**64 - 1, [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]),
    ],
)
def test_uniform_is_philox(seed, words):
    wanted = f32([word % 2**23 / 2**23 for word in words])
    four = tensor_type([4], "f32")
    check("uniform", [], wanted, key=seed, counter=seed, counter_high=seed, type=four)
    # One step earlier in the 128-bit counter, and four elements later.
    high, low = divmod((seed * (2**64 + 1) - 1) % 2**128, 2**64)
    check("uniform", [], wanted, key=seed, counter=low, counter_high=high, first=4, type=four)


def test_quantisation_by_rows():
    x, scale, zero = f32([[1, 3, -400], [0.25, 100, -9]]), f32([0.5, 2]), f32([10, 100])
    check("quantize_sym", [x, scale], np.int8([0, 2, -128, 0, 127, -18]))
    check("quantize_asym", [x, scale[:, None], zero], np.uint8([10, 12, 0, 100, 255, 82]))
    check("dequantize", [np.int8([[12, 0], [100, 1]]), scale, zero], f32([1, -5, 0, -198]))


@pytest.mark.parametrize(("name", "dtype"), [("e4m3fn", E4M3), ("e2m1", ml_dtypes.float4_e2m1fn)])
@pytest.mark.parametrize("round_up", [False, True])
def test_microscaling(name, dtype, round_up):
    x = f32(rng.normal(0, 1, (3, 4, 32)) * 10.0 ** rng.integers(-5, 5, (3, 4, 1)))
    peak, largest = np.abs(x).max(2, keepdims=True).astype(float), float(ml_dtypes.finfo(dtype).max)
    power = (
        np.ceil(np.log2(peak / largest))
        if round_up
        else np.floor(np.log2(peak)) - int(np.log2(largest))
    )
    wanted = f32(np.clip(x / 2**power, -largest, largest)).astype(dtype).reshape(3, 128)
    x, scales = x.reshape(3, 128), f32(2**power).astype(E8M0)
    check("quant_mx", [x], wanted, scales, to=name, round_up=round_up, flat=round_up)
    paired = scales.reshape(3, 2, 2).swapaxes(0, 1)
    check("quant_mx", [x.T], wanted.T, paired, to=name, round_up=round_up, axis=0)


@pytest.mark.parametrize("ascending", [False, True])
def test_sorts_agree_with_torch(ascending):
    torch = module("torch")
    x = whole(3, 40)
    x[1, :6] = nan, inf, -inf, 0.0, -0.0, nan
    values, order = torch.from_numpy(x).sort(descending=not ascending, stable=True)
    values, order, way = values.numpy(), i32(order.numpy()), {"ascending": ascending}
    for name in ("topk", "radix_select"):
        check(name, [x], values[:, :7], order[:, :7], k=7, **way)
    check("sortub", [x.T], values.T, order.T, axis=0, **way)
    check("argsort", [x], order, **way)
    check("sort", [x], values, order + 80, tile=2, **way)
    check("merge", [x, i32(-np.indices(x.shape)[1])], values, -order, **way)


@pytest.mark.parametrize("ascending", [False, True])
def test_the_steps_of_a_tiled_sort(ascending):
    x, way = whole(2, 100), {"ascending": ascending}
    order = i32(np.argsort(x if ascending else -x, kind="stable"))[:, :30]
    runs = []
    for start in (64, 0):
        (pairs,) = apply("bitsort", x[:, start : start + 64], offset=start, **way)
        runs += apply("mrgsort", pairs, k=30)
    (merged,) = apply("tiledmrgsort", *runs, runs[1], count=2, k=30)
    check("extract", [merged], np.take_along_axis(x, order, 1), **way)
    check("extractsingle", [merged], order, indices=True)
    for name in ("twotilemrgsort", "topk_merge"):
        check("topk_extract", apply(name, np.concatenate(runs, 1)), order, k=30, indices=True)


def test_pairs_are_sorted_in_runs_of_32():
    (pairs,) = apply("topk_sort", f32([np.arange(34)]), tile=1)
    order = [*range(31, -1, -1), 33, 32]
    assert pairs[0, ::2].tolist() == order
    assert (pairs[0, 1::2].view(np.int32) - 34).tolist() == order
