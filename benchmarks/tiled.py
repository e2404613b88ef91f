"""The time of a graph that `tile-expand` has cut into tiles, over that of the graph itself."""

import sys
import time
from pathlib import Path

import numpy as np

from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

sys.path.insert(0, str(Path(__file__).with_name("peers")))
from layer_graphs import graph_of
from layers import Layer, inputs_of_layer
from worker import median_time

LAYERS = (
    Layer("attention", "", (256, 1024, 128)),
    Layer("gated_mlp", "", (16, 1024, 1024)),
    Layer("gated_mlp", "", (256, 512, 1024)),
    Layer("int8_product", "", (256, 1024, 1024)),
    Layer("f32_product", "", (500, 500, 500)),
    Layer("embedding", "", (1024, 5000, 512)),
    Layer("top_k", "", (128, 1024, 8)),
    Layer("scan_rows", "", (512, 1024)),
    Layer("scan_columns", "", (512, 1024)),
)
TILING = "tile-expand{vec=64,128 cube=128,128,128,128,128,128}"


def measure(module, arrays):
    kernel, start = prepare(module, engine="jit"), time.perf_counter()
    results = kernel(*arrays)
    first = time.perf_counter() - start
    return median_time(lambda: kernel(*arrays)), first, results[0].astype(np.float32)


def main():
    print("| Layer | Sizes | Ops when tiled | Untiled µs | Tiled / untiled | First call, s |")
    print("|---|---|---|---|---|---|")
    for layer in LAYERS:
        arrays = inputs_of_layer(layer)
        tiled = apply_pipeline(graph_of(layer, arrays), TILING)
        whole, _, expected = measure(graph_of(layer, arrays), arrays)
        parts, first, found = measure(tiled, arrays)
        np.testing.assert_allclose(found, expected, atol=0.02 * np.abs(expected).max())
        sizes, ops = " x ".join(map(str, layer.shape)), len(list(tiled.walk()))
        figures = f"{ops} | {whole * 1e6:.0f} | {parts / whole:.1f} | {first:.2f}"
        print(f"| {layer.work} | {sizes} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
