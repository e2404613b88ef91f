"""The clean-up passes keep every bit, also of what an output held before."""

import os
import random
from collections import Counter

import numpy as np
import pytest
from support.graphs import assert_same_bits
from support.optional import sample_names
from support.pypto import Case

from ascend_xdsl.dialects.ascend.sizes import apply, evaluate, symbol
from ascend_xdsl.dialects.tile.extents import clamp
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.transforms.pipelines import apply_pipeline

FIRST, COUNT = map(int, os.environ.get("TILE_SEEDS", "0:60").split(":"))
PASSES = (
    "tile-merge-views",
    "tile-remove-redundant-reshapes",
    "tile-remove-redundant-ops",
    "tile-eliminate-common-ops",
    "tile-duplicate-views",
)


class Moves:
    """A random graph of ops that mostly move data, with gaps, overlaps and short valid blocks."""

    def __init__(self, seed):
        self.rng, self.lines, self.shapes = random.Random(seed), [], {"%x": (4, 4)}
        for _ in range(10):
            x = self.rng.choice(list(self.shapes)[-5:])
            self.rng.choice([self.view, self.view, self.tiles, self.tiles, self.other])(x)
        self.results = list(dict.fromkeys(self.rng.choices(list(self.shapes)[-6:], k=2)))

    def add(self, text, shape):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = tile.{text} : {self.type(shape)}")
        self.shapes[name] = shape
        return name

    def type(self, shape):
        return f"tensor<{shape[0]}x{shape[1]}xf32>"

    def valid(self, shape):
        rows = self.rng.choice([shape[0], shape[0] - 1, "n"])
        return f" valid [{rows}, {shape[1]}]" if self.rng.random() < 0.2 else ""

    def view(self, x):
        shape = tuple(self.rng.choice([n, n, (n + 1) // 2]) for n in self.shapes[x])
        at = [self.rng.randint(0, n - m) for n, m in zip(self.shapes[x], shape, strict=True)]
        extra = self.rng.choice(["", "", "", " memory l1", " transpose"])
        shape = shape[::-1] if extra == " transpose" else shape
        self.add(f"view {x} at {at}{extra}{self.valid(shape)}", shape)

    def tiles(self, x):
        rows, columns = shape = self.shapes[x]
        step, hidden = self.rng.choice([rows, (rows + 1) // 2]), []
        room = (rows + self.rng.choice([0, 0, 0, 1]), columns)
        into = self.valid(shape)
        for start in range(0, rows, step):
            block = (min(step, rows - start), columns)
            tile = x if step == rows else self.add(f"view {x} at [{start}, 0]", block)
            if self.rng.random() < 0.3:
                tile = self.add(f"adds {tile}, 1.0", block)
            at = start if self.rng.random() < 0.9 else 0
            hidden.append(self.add(f"assemble {tile}{into} at [{at}, 0]", room))
            into = f" into {hidden[-1]}"
        for name in hidden[:-1]:
            del self.shapes[name]

    def other(self, x):
        rows, columns = shape = self.shapes[x]
        text = self.rng.choice([f"register_copy {x}", f"add {x}, {x}", *[f"reshape {x}"] * 2])
        if text.startswith("reshape"):
            shape = self.rng.choice([shape, (columns, rows), (rows * columns, 1)])
        self.add(text + self.valid(shape), shape)

    def module(self):
        types = ", ".join(self.type(self.shapes[each]) for each in self.results)
        body = "\n".join([*self.lines, f"func.return {', '.join(self.results)} : {types}"])
        return loads(f"func.func @f(%x: tensor<4x4xf32>) -> ({types}) {{\n{body}\n}}")


def outputs(module, n):
    """What the graph gives, and what it leaves in arrays of the caller's that were not empty."""
    x = np.arange(1, 17, dtype=np.float32).reshape(4, 4)
    kernel = prepare(module, engine="numpy", bindings={"n": n}, undefined="zero")
    fresh = kernel(x)
    if any(a.shape != b.shape for a, b in zip(fresh, kernel.outputs, strict=True)):
        return [each.tolist() for each in fresh]
    return [each.tolist() for each in fresh + kernel(x, out=[np.full_like(y, -1) for y in fresh])]


def test_random_moves():
    changed = Counter()
    for seed in range(FIRST, FIRST + COUNT):
        module = Moves(seed).module()
        expected = outputs(module, n := seed % 4)
        for name in PASSES:
            after = apply_pipeline(module.clone(), name)
            assert outputs(after, n) == expected, (seed, name)
            changed[name] += not after.is_structurally_equivalent(module)
    assert COUNT < 60 or all(changed[name] for name in PASSES)


@pytest.mark.parametrize("name", sample_names("pypto")[::2])
def test_real_tile_graphs(name):
    case = Case(name)
    expected = case.outputs(module := case.load("after_expand"))
    assert_same_bits(case.outputs(apply_pipeline(module, ",".join(PASSES))), expected)


def test_a_clamp_of_clamps_keeps_its_value():
    rng = random.Random(0)
    for _ in range(300):
        size, value = symbol("n"), (n := rng.randint(-3, 12))
        for _ in range(3):
            bound, shift, pick = rng.randint(-2, 9), rng.randint(-4, 4), rng.choice([min, max])
            size, value = apply(pick.__name__, size, bound) + shift, pick(value, bound) + shift
        room = rng.randint(0, 8)
        assert evaluate(clamp(size, room), {"n": n}) == max(min(value, room), 0)
