"""The work that every contender does, and its inputs."""

from functools import cache
from typing import NamedTuple

import en_dtypes
import ml_dtypes
import numpy as np

NUMPY = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3fn": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "hif8": en_dtypes.hifloat8,
    **{f"i{bits}": np.dtype(f"i{bits // 8}").type for bits in (8, 16, 32, 64)},
}
FUSED = (
    *("swiglu", "gelu", "softmax", "rmsnorm", "layernorm", "rope", "quant_i8", "quant_hif8"),
    *("cast_add_cast", "cast_concat", "transpose_cast", "sum_first", "sum_last", "sum_all"),
)
CASTS = (
    *(("f32", "f16"), ("f16", "f32"), ("f32", "bf16"), ("bf16", "f32"), ("f64", "f32")),
    *(("f32", "e4m3fn"), ("e4m3fn", "f32"), ("f32", "e5m2"), ("f32", "hif8"), ("hif8", "f32")),
    *(("f32", "i32"), ("i32", "f32"), ("f16", "i8"), ("i64", "i32")),
)
POWERS = (12, 16, 20, 24)
SHORT_ROW, LONG_ROW = 72, {12: 1030, 16: 1010, 20: 4090, 24: 4090}
EPSILON, SCALAR = 1e-6, 1.5


class Case(NamedTuple):
    work: str
    dtype: str
    power: int
    columns: int
    target: str = ""

    @property
    def rows(self):
        return round(2**self.power / self.columns)

    @property
    def shape(self):
        return self.rows, self.columns

    @property
    def family(self):
        return "fused" if self.work in FUSED else "plain"

    @property
    def label(self):
        return f"{self.work} {self.dtype}" + (f" to {self.target}" if self.target else "")

    @property
    def other(self):
        """What the casts in a fused graph go to."""
        return "bf16" if self.dtype == "f32" else "f32"


def all_cases(powers=POWERS):
    """Short and long rows alternate, so that each work has both at every size."""
    for power in powers:
        long = LONG_ROW[power]
        for work in FUSED:
            for position, dtype in enumerate(("f16", "bf16", "f32")):
                yield Case(work, dtype, power, SHORT_ROW if (position + power // 4) % 2 else long)
        yield from (Case("cast", source, power, long, target) for source, target in CASTS)
        yield from (
            Case("adds", t, power, long) for t in ("f16", "bf16", "f32", "i16", "i32", "i64")
        )


@cache
def _noise():
    return np.random.default_rng(0).standard_normal((1 << 24) + (1 << 16), np.float32)


def inputs_of(case):
    whole, row = (case.rows, case.columns), (case.columns,)
    half = (case.rows, case.columns // 2)
    shapes = {
        "swiglu": [whole, whole],
        "rmsnorm": [whole, row],
        "layernorm": [whole, row, row],
        "rope": [whole, half, half],
        "cast_add_cast": [whole, whole],
        "cast_concat": [half, half],
    }.get(case.work, [whole])
    scale = 10 if case.family == "plain" else 2
    arrays = []
    for position, shape in enumerate(shapes):
        values = _noise()[1000 * position :][: np.prod(shape)].reshape(shape) * scale
        arrays.append(values.astype(NUMPY[case.dtype]))
    return arrays
