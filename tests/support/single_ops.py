"""Running one op on arrays, for tests of what it computes."""

import numpy as np

from ascend_xdsl.dialects.ascend.types import tensor_type
from ascend_xdsl.dialects.tile import Tile
from ascend_xdsl.formats import loads
from ascend_xdsl.numerics.dtypes import dtype_of

from .graphs import run

TILE_OPS = {op.name.removeprefix("tile."): op for op in Tile.operations}
OPERANDS = ("%a", "%b", "%c", "%d")


def operands(count):
    return ", ".join(OPERANDS[:count])


def run_ascir(op, *arrays, results=1, **options):
    """The results of `ascir.<op>`, whose text names the arrays as `%a`, `%b` and so on."""
    named = list(zip(OPERANDS, arrays, strict=False))
    arguments = ", ".join(f"{name}_in: {dtype_of(x)}" for name, x in named)
    outputs = [f"%r{n}" for n in range(results)]
    lines = [
        f"ascir.graph @single({arguments}) {{",
        *(f"{name} = ascir.load {name}_in : {list(x.shape)}" for name, x in named),
        f"{', '.join(outputs)} = ascir.{op}",
        *(f"{name}_out = ascir.store {name}" for name in outputs),
        f"ascir.output {', '.join(f'{name}_out' for name in outputs)}",
        "}",
    ]
    found = run("\n".join(lines), *arrays, **options)
    return found[0] if results == 1 else found


def run_tile(op, *arrays, **options):
    """The result of `tile.<op>`, likewise."""
    named = zip(OPERANDS, arrays, strict=False)
    arguments = ", ".join(f"{name}: {tensor_type(x.shape, dtype_of(x))}" for name, x in named)
    body = f"%r = tile.{op}"
    probe = loads(f"func.func @single({arguments}) {{\n{body}\nfunc.return\n}}")
    (result,) = (each.type for inner in probe.walk() for each in inner.results)
    text = f"func.func @single({arguments}) -> {result} {{\n{body}\nfunc.return %r : {result}\n}}"
    return run(text, *arrays, **options)[0]


def sample_values(dtype, seed, shape=(3, 16), scale=4):
    """Seeded values within `scale` of zero, with a few zeros, ones and halves among them."""
    rng = np.random.default_rng(seed)
    values = rng.uniform(0 if dtype.kind in ("unsigned", "bool") else -scale, scale, shape)
    values = np.where(rng.random(shape) < 0.3, np.trunc(values) / 2, values)
    return (values if dtype.is_float else np.rint(values)).astype(dtype.numpy)


def assert_rounds_to(actual, exact, ulps):
    """`actual` is `exact` in its own dtype, give or take `ulps` steps if that is a float."""
    dtype = dtype_of(actual)
    with np.errstate(all="ignore"):
        expected = np.asarray(exact).astype(actual.dtype)
    assert actual.shape == expected.shape
    if not dtype.is_float:
        return np.testing.assert_array_equal(actual, expected)
    step = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-23}[dtype.name]
    steps = ulps if dtype.name == "f32" else min(ulps, 1)
    wide = [each.astype(np.float64) for each in (actual, expected)]
    tiny = 2**-24 if dtype.name == "f16" else 0
    np.testing.assert_allclose(*wide, rtol=steps * step, atol=steps * tiny)
