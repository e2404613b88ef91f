"""The rows of upstream's operator tables give NumPy's results, whole and in tiles.

A seeded sample runs by default. TILE_ROWS=all runs every row, which takes some minutes.
"""

import math
import os
import random

import numpy as np
import pytest
from support.graphs import run
from support.optional import module, sample
from support.tile_tables import rows

from ascend_xdsl.numerics.dtypes import as_dtype
from ascend_xdsl.validation.values import ulp_at, values_of


def tile_count(row):
    tile = [each[0] for each in row.tile] if row.table == "Matmul" else row.tile[0]
    return math.prod(
        -(-n // step) for n, step in zip(max(row.shapes, key=math.prod), tile, strict=False)
    )


def chosen():
    every = list(rows())
    if os.environ.get("TILE_ROWS") == "all":
        return every
    random.Random(0).shuffle(every)
    quick = (row for row in every if tile_count(row) <= 64 and math.prod(row.shapes[0]) <= 1 << 17)
    return list({row.table: row for row in quick}.values())


@pytest.mark.parametrize("row", chosen() or [None], ids=repr)
def test_row(row):
    sample("tile/cases")
    module("en_dtypes")
    graph, inputs, wanted, slack = row.build()
    for passes in ("", row.expand):
        for actual, expected in zip(run(graph, *inputs, passes=passes), wanted, strict=True):
            got, want = values_of(actual), values_of(expected)
            assert got.shape == want.shape
            with np.errstate(all="ignore"):
                agrees = (got == want) | (np.isnan(got) & np.isnan(want))
                if slack is not None:
                    bound = slack + ulp_at(want.astype(float), as_dtype(row.dtype))
                    agrees |= (np.abs(got - want) <= bound) & np.isfinite(want)
                    agrees |= np.isposinf(slack) & (row.table == "Prod")
            assert agrees.all(), f"{passes}: {got[~agrees][:3]} for {want[~agrees][:3]}"
