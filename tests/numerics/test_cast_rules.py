"""Each compiler's defaults, from its documents and kernels."""

import pytest

from ascend_xdsl.numerics.architectures import as_architecture
from ascend_xdsl.numerics.casts.rules import ascir_default, tile_mode
from ascend_xdsl.numerics.dtypes import DTYPES
from ascend_xdsl.numerics.modes import Mode


@pytest.mark.parametrize(
    ("src", "dst", "on_2201", "on_3510"),
    [
        ("f32", "f16", ("rint", False), ("rint", False)),
        ("f32", "i32", ("trunc", True), ("trunc", False)),
        ("f32", "i64", ("trunc", True), ("trunc", True)),
        ("bf16", "i32", ("rint", True), ("trunc", False)),
        ("f16", "i4", ("rint", True), ("trunc", False)),
        ("i32", "f32", ("rint", False), ("trunc", False)),
        ("i32", "i16", ("rint", True), ("rint", False)),
        ("i16", "i8", ("rint", True), ("rint", True)),
        ("u8", "i8", ("rint", False), ("rint", False)),
    ],
)
def test_ascir(src, dst, on_2201, on_3510):
    for arch, expected in ((2201, on_2201), (3510, on_3510)):
        assert ascir_default(DTYPES[src], DTYPES[dst], as_architecture(arch)) == expected


@pytest.mark.parametrize(
    ("src", "dst", "requested", "used"),
    [
        ("f32", "i32", "none", "trunc"),
        ("f32", "i32", "ceil", "ceil"),
        ("f32", "f16", "odd", "odd"),
        ("f32", "bf16", "odd", "odd"),
        ("f32", "e5m2", "floor", "floor"),
        ("f32", "hif8", "rint", "round"),
        ("i32", "f16", "floor", "rint"),
        ("bf16", "e2m1", "ceil", "ceil"),
    ],
)
def test_tile(src, dst, requested, used):
    assert tile_mode(DTYPES[src], DTYPES[dst], Mode(requested)) == used
