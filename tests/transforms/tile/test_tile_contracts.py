"""The tile passes keep their contracts on random graphs."""

import pytest
from support.random_graphs import random_graph

from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.validation.fuzz import fuzz

SEEDS = range(10)


@pytest.mark.parametrize(
    "passes",
    [
        "tile-auto-cast{keep-rounding=true}",
        "tile-expand{vec=2,8,4 cube=8,16,8,24,16,16}",
        "licm,cse,canonicalize,dce",
        "tile-remove-redundant-reshapes,tile-duplicate-views,tile-eliminate-common-ops",
        "tile-merge-views,tile-remove-redundant-ops",
        "tile-compile{vec=4,16 cube=16,16,8,8,16,24}",
    ],
)
def test_contracts_are_kept(passes):
    assert fuzz(passes, "tile", count=25)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_text_reads_back(seed):
    module = random_graph("tile", seed, loops=seed % 8).module
    assert loads(str(module)).is_structurally_equivalent(module)


def test_auto_cast_leaves_nothing_for_the_check():
    refused = 0
    for seed in SEEDS:
        module = random_graph("tile", seed).module
        try:
            apply_pipeline(module, "tile-check-dtypes")
        except AscendError:
            refused += 1
        legal = str(apply_pipeline(module, "tile-auto-cast,tile-check-dtypes"))
        assert str(apply_pipeline(module, "tile-auto-cast")) == legal
    assert refused
