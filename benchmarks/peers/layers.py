"""Whole layers of a model, each at a small and a large size, and their inputs."""

from typing import NamedTuple

import numpy as np
from cases import NUMPY

SIZES = {
    # Queries, keys, and the size of a head.
    "attention": ((40, 300, 64), (1000, 2100, 128)),
    # Rows, features, and hidden features. The weights are [out, in], or else [in, out].
    "gated_mlp": ((3, 1100, 2900), (330, 1100, 2900)),
    "gated_mlp_in_out": ((3, 1100, 2900), (330, 1100, 2900)),
    # Rows, features in, and features out.
    "int8_product": ((5, 1000, 1500), (500, 2000, 3000)),
    "f32_product": ((20, 200, 300), (700, 1500, 1900)),
    # Tokens, rows of the table, and features.
    "embedding": ((50, 5000, 200), (4000, 50000, 1000)),
    "index_add": ((50, 100, 200), (8000, 1000, 500)),
    # Rows, their length, and how many are kept.
    "top_k": ((100, 250, 8), (30, 60000, 50)),
    "sort": ((30, 200, 200), (60, 10000, 10000)),
    # Rows and columns.
    "scan_columns": ((60, 300), (3000, 1500)),
    "scan_rows": ((60, 300), (3000, 1500)),
}


class Layer(NamedTuple):
    work: str
    size: str
    shape: tuple[int, ...]
    family = "layer"

    @property
    def label(self):
        return f"{self.work} {self.size}"

    @property
    def dtype(self):
        """That of the first result."""
        is_narrow = self.work.startswith(("attention", "gated", "int8", "embedding"))
        return "bf16" if is_narrow else "f32"


def all_layers(seed=None):
    """With a seed, each extent is scaled at random, to shapes that nothing was tuned to."""
    rng = np.random.default_rng(seed)
    for work, shapes in SIZES.items():
        for size, shape in zip(("small", "large"), shapes, strict=True):
            factors = {n: 1 if seed is None else 2 ** rng.uniform(-1, 1) for n in shape}
            yield Layer(work, size, tuple(round(n * factors[n]) for n in shape))


def inputs_of_layer(layer):
    rng = np.random.default_rng(0)

    def normal(*shape, scale=1.0, dtype=layer.dtype):
        return (rng.standard_normal(shape, np.float32) * scale).astype(NUMPY[dtype])

    a, b, c = (*layer.shape, 0)[:3]
    match layer.work:
        case "attention":
            return [normal(a, c), normal(b, c), normal(b, c)]
        case "gated_mlp" | "gated_mlp_in_out":
            order = -1 if layer.work == "gated_mlp_in_out" else 1
            shapes = ((c, b), (c, b), (b, c))
            return [normal(a, b), *(normal(*x[::order], scale=x[1] ** -0.5) for x in shapes)]
        case "int8_product":
            factors = (rng.integers(-128, 128, shape, np.int8) for shape in ((a, b), (b, c)))
            return [*factors, *(normal(*x, scale=0.01, dtype="f32") for x in ((a, 1), (1, c)))]
        case "f32_product":
            return [normal(a, b), normal(b, c), normal(1, c)]
        case "embedding":
            return [normal(b, c), rng.integers(0, b, a, np.int32)]
        case "index_add":
            return [normal(b, c), normal(a, c), rng.integers(0, b, a, np.int32)]
        case "top_k" | "sort":  # Peers put equal values in any order, so there are none.
            return [rng.permuted(np.tile(np.linspace(-4, 4, b, dtype="f4"), (a, 1)), axis=1)]
    return [normal(a, b)]
