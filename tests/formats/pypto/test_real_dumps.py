"""Dumps that PyPTO wrote, against outputs that PyTorch or numpy computed."""

import json
from collections import Counter

import ml_dtypes
import numpy as np
import pytest
from support.graphs import assert_same_bits, run
from support.optional import SAMPLES, sample, sample_names, unpack_sample
from support.pypto import Case

from ascend_xdsl.dialects.tile.base import TileOp
from ascend_xdsl.formats import load, loads
from ascend_xdsl.formats.pypto import dump_steps
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

NAMES = sample_names("pypto")
BF16 = ml_dtypes.bfloat16


def opcodes(module):
    return Counter(op.upstream_name() for op in module.walk() if isinstance(op, TileOp))


def published(pattern):
    return next(sample("tile/dumps").glob(pattern))


@pytest.mark.parametrize("name", NAMES)
def test_each_stage_gives_the_expected_outputs(name):
    case = Case(name)
    expected = case.tensors("outputs")
    case.check(case.outputs(case.load("before_autocast")), expected)
    widened = case.outputs(module := case.load("after_autocast"))
    if not case.facts["autocast_changes_values"]:
        case.check(widened, expected)
    assert_same_bits(case.outputs(module, "jit"), widened)
    case.check(case.outputs(tiled := case.load("after_expand")), widened)
    (function,) = json.loads((case.folder / "after_expand.json").read_text())["functions"]
    assert opcodes(tiled) == Counter(op["opcode"] for op in function["operations"])


def test_every_pass_of_a_compilation_keeps_the_bits(tmp_path):
    unpack_sample("pypto/whole_run.tar.gz", tmp_path)
    case, steps = Case("bf16_chain"), dump_steps(tmp_path)
    names = [step.name for step in steps]
    assert names[:2] + names[-2:] == [
        "RemoveRedundantReshape",
        "AutoCast",
        "CodegenPreproc",
        "DynAttrToStatic",
    ]
    expected = case.outputs(case.load("after_autocast"))
    for path in [*(step.after for step in steps[1:]), *tmp_path.rglob("program.json")]:
        assert_same_bits(case.outputs(load(path)), expected)
    assert_same_bits(case.outputs(load(steps[-1].after), "jit"), expected)


@pytest.mark.parametrize("length", [512, 300])
def test_glm_attention(length):
    rng = np.random.default_rng(0)
    q, k, v = (rng.normal(size=(rows, 128)).astype(BF16) for rows in (12, 512, 512))
    pages = [2, 0, 3, 1]
    bindings = {
        **dict.fromkeys(("b_idx", "s1_idx", "s2_idx", "n2_idx", "g_idx"), 0),
        **dict.fromkeys(("ARG_q", "ARG_atten_out"), q.reshape(1, 12, 128)),
        "ARG_k": k.reshape(4, 128, 1, 128),
        "ARG_block_table": [pages],
        "ARG_kv_act_seqs": [length],
    }
    before, after = load(published("After_004*")), load(published("After_005*"))
    outputs = run(before, q, k, v, **bindings)
    assert_same_bits(run(after, q, k, v, **bindings), outputs)
    assert_same_bits(run(before, q, k, v, passes="tile-merge-views", **bindings), outputs)
    assert opcodes(before).total() == 90
    assert opcodes(apply_pipeline(before, "tile-merge-views")) == opcodes(after)

    k, v = (x.reshape(4, 128, 128)[pages].reshape(512, 128)[:length].astype(float) for x in (k, v))
    weights = np.exp(q.astype(float) @ k.T / np.sqrt(128))
    attention = weights / weights.sum(1, keepdims=True) @ v
    np.testing.assert_allclose(outputs[3][0].astype(float), attention, atol=2e-3)


def test_deepseek_indexer_prologue():
    module, rng = load(published("After_000*")), np.random.default_rng(0)
    assert opcodes(module).total() == 231 - 2  # Two caches are updated in place, with no copy.
    kernel = prepare(module, engine="numpy", bindings={"tIdx": 0})
    inputs = {}
    for each in kernel.inputs:
        shape = [n or (2 if len(each.shape) == 4 else 32) for n in each.shape]
        inputs[each.name] = rng.integers(-3, 4, shape, np.int8).astype(each.dtype.numpy)
    inputs["INCAST_SYMBOL13"] = slots = np.arange(32).reshape(32, 1) * 7
    weights, _, cache, _, query = kernel(*inputs.values())

    # Each row is scaled so that its largest element becomes 127, less what truncation takes.
    assert query.shape == (32, 64, 128)
    assert np.abs(query.astype(int)).max(2).min() >= 126
    untouched = np.delete(np.arange(256), slots)
    old = inputs["IN_13"].reshape(256, 128)
    assert np.array_equal(cache.reshape(256, 128)[untouched], old[untouched])
    assert np.abs(cache.reshape(256, 128)[slots].astype(int)).max(2).min() >= 126
    product = inputs["IN_0"].astype(float) @ inputs["INCAST_SYMBOL12"].astype(float)
    np.testing.assert_allclose(weights, product / np.sqrt(64 * 128), rtol=1e-2)


def test_a_static_program():
    rng = np.random.default_rng(0)
    kernel = prepare(load(published("program.json")), engine="numpy")
    x, w, o = (rng.integers(-2, 3, each.shape).astype(np.float32) for each in kernel.inputs)
    assert np.array_equal(kernel(x, w, o)[0], (x[0] @ w).swapaxes(0, 1).reshape(1, 128, 256) @ o)


@pytest.mark.parametrize(
    "name", sorted(p.name for p in SAMPLES.glob("tile/legacy/*")) or ["absent"]
)
def test_an_old_dump_loads_and_reads_back(name):
    module = load(sample(f"tile/legacy/{name}"))
    assert loads(str(module)).is_structurally_equivalent(module)


def test_an_old_tiled_dump_runs():
    x, y = np.random.default_rng(0).uniform(1, 2, (2, 64, 64)).astype(np.float32)
    assert_same_bits(run(load(sample("tile/legacy/dead_operation_eliminate.json")), x, y), [x / y])
