"""The tile passes keep their contracts on random graphs."""

import os
import random

import pytest
from support.graphs import assert_same_bits, run, treatment
from support.random_tile import random_graph

from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline

FIRST, COUNT = map(int, os.environ.get("TILE_SEEDS", "0:40").split(":"))
SEEDS = range(FIRST, FIRST + COUNT)


@pytest.mark.parametrize("seed", SEEDS)
def test_bits_are_kept(seed):
    graph, rng = random_graph(seed, loops=seed % 3 == 0), random.Random(seed)
    vec = ",".join(str(rng.choice([2, 4, 8, 16])) for _ in range(rng.randint(1, 4)))
    cube = ",".join(str(rng.choice([8, 16, 24])) for _ in range(6))
    release = "release=" + rng.choice(["0.2.0", "2026-08"])
    options = {**graph.bindings, "undefined": treatment(graph)}
    expected = run(graph.module, *graph.inputs, **options)
    for passes in (
        f"tile-auto-cast{{keep-rounding=true {release}}},tile-check-dtypes{{{release}}}",
        f"tile-expand{{vec={vec} cube={cube}}}",
        "licm,cse,canonicalize,dce",
        "tile-remove-redundant-reshapes,tile-duplicate-views,tile-eliminate-common-ops",
        "tile-merge-views,tile-remove-redundant-ops",
        f"tile-compile{{keep-rounding=true vec={vec} cube={cube}}}",
    ):
        assert_same_bits(run(graph.module, *graph.inputs, passes=passes, **options), expected)


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_the_text_reads_back(seed):
    module = random_graph(seed, loops=seed % 8).module
    assert loads(str(module)).is_structurally_equivalent(module)


def test_auto_cast_leaves_nothing_for_the_check():
    refused = 0
    for seed in SEEDS[::4]:
        module = random_graph(seed).module
        try:
            apply_pipeline(module, "tile-check-dtypes")
        except AscendError:
            refused += 1
        legal = str(apply_pipeline(module, "tile-auto-cast,tile-check-dtypes"))
        assert str(apply_pipeline(module, "tile-auto-cast")) == legal
    assert refused
