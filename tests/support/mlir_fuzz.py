"""Damages `.mlir` text at random: `python -m support.mlir_fuzz SECONDS [FIRST_SEED]`

What still verifies is printed and read back, run on both engines, and given to passes.
"""

import contextlib
import io
import os
import random
import re
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import cache
from itertools import count

from xdsl.printer import Printer

from ascend_xdsl.dialects import new_context, verify
from ascend_xdsl.formats import loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.dtypes import dtype_of
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms import PASSES
from ascend_xdsl.transforms.pipelines import parse_passes
from ascend_xdsl.validation.runs.inputs import random_input
from ascend_xdsl.validation.runs.needs import find_needs
from support.ascir_fuzz import damaged
from support.graphs import assert_same_bits
from support.optional import ROOT
from support.random_graphs import random_graph

SMALL_LIMITS = {
    "ASCEND_XDSL_MAX_TENSOR_BYTES": str(1 << 22),
    "ASCEND_XDSL_MAX_OPS": "3000",
    "ASCEND_XDSL_MAX_TILE_STEPS": "20000",
}
"""Below the real limits a damaged graph may rightly take minutes."""

_NUMBERS = (0, 0, 1, 1, 2, 3, 5, 33, -1, -2, -7, 2**31, 2**40, 2**63 - 1, -(2**63), 2**64, 10**90)
_DTYPE = r"(?:bf|f|ui|u|i)(?:8|16|32|64)\b"
_DTYPES = "f16 bf16 f32 f64 i1 i4 i8 ui8 i32 i64 ui64 f8E5M2 !ascend.hif8 complex<f32> index"
_WORDS = r"""2.5 1.0e999 nan -inf true unit ? * [] [[]] [0,0] "" "名" "\FF" s0 (1/0) (1/2)
2**2**2**40 pow(s0,200) pow(2,pow(2,40)) min() dim(x,9) element(x,0) (s0*s0) (s0/3) (-s0)
{ } ( ) [ ] < > , : = @f %x
^bb1 tensor<f32> tensor<0xf32> tensor<*xf32> tensor<?xf32> array<i64> array<i32:1> #ascend.sizes<[]>
into to valid loc(unknown)""".split()  # noqa: SIM905
_OPTIONS = {
    "ascir-tile-split": "axis=z0 size=2",
    "ascir-block-split": "axis=z0 size=2",
    "ascir-merge-loops": "axes=z0,z1",
    "ascir-reorder-loops": "axes=z1,z0",
    "ascir-vectorize": "axes=z1",
    "tile-expand": "vec=4,8 cube=16,16,16,16,16,16",
    "tile-compile": "vec=4,8 cube=16,16,16,16,16,16",
}
_ALIKE = [  # Swaps that mostly still parse, and so reach the verifiers and the engines.
    re.compile(r"%\w+"),
    re.compile(r"\b(?:ascir|tile)\.[a-z_0-9]+\b(?!<)"),
    re.compile(r"\[[^][\n]*\]"),
    re.compile(r"!?[\w.]*(?:tensor|buffer)<[^<>\n]*>"),
]


@cache
def _lit_texts():
    paths = sorted(ROOT.glob("lit_tests/**/*.mlir"))
    chunks = (chunk for path in paths for chunk in path.read_text().split("// -----"))
    return [re.sub(r"(?m)^\s*//.*\n", "", chunk) for chunk in chunks]


def _printed(module, generic):
    stream = io.StringIO()
    Printer(stream, print_generic_format=generic).print_op(module)
    return stream.getvalue()


def _content(module):
    """The same whether a clause that has its default is written or not."""

    def clauses(op):
        if not hasattr(op, "clauses"):
            return []
        stored = op.size_clauses() if op.index_operands else ()  # They name values by position.
        return [op.properties.get(x) if x in stored else getattr(op, x) for x in op.clauses()]

    return [(op.name, op.result_types, op.attributes, repr(clauses(op))) for op in module.walk()]


def _original(rng):
    """A text, and its bindings."""
    kind, seed, generic = rng.random(), rng.randrange(10**6), rng.random() < 0.3
    if kind < 0.5:
        text = rng.choice(_lit_texts())
        with contextlib.suppress(AscendError):
            text = _printed(loads(text), True) if generic else text
        return text, {}
    if kind < 0.75:
        graph = random_graph("ascir", seed, steps=2)
    else:
        graph = random_graph("tile", seed, steps=3)
    return _printed(graph.module, generic), dict(graph.bindings)


def _swapped(text, pattern, choices, rng):
    if not (found := list(re.finditer(pattern, text))):
        return text
    old, new = rng.choice(found), rng.choice(choices or [each[0] for each in found])
    return f"{text[: old.start()]}{new}{text[old.end() :]}"


def case(seed):
    rng = random.Random(seed)
    text, bindings = _original(rng)
    for _ in range(rng.choice((1, 1, 1, 2))):
        kind = rng.random()
        if kind < 0.2:
            text = damaged(text, rng, _WORDS)
        elif kind < 0.5:
            text = _swapped(text, r"(?<![\w%.])-?\d+(?![\d.])", _NUMBERS, rng)
        elif kind < 0.6:
            text = _swapped(text, _DTYPE, _DTYPES.split(), rng)
        elif kind < 0.67:
            dtype = rng.choice(re.findall(_DTYPE, text) or ["f32"])
            text = text.replace(dtype, rng.choice(_DTYPES.split()))
        elif kind < 0.72:
            text = _swapped(text, r", [^][,\n]+(?=\])|(?<=\[)[^][\n]+(?=\])", ("", ", 1, 1"), rng)
        else:
            text = _swapped(text, rng.choice(_ALIKE), None, rng)
    for name in re.findall(r"\b(?:k?s\d|[a-z]|\w+_size)\b", text):
        bindings.setdefault(name, rng.choice(_NUMBERS) if rng.random() < 0.1 else 4)
    return text, bindings, rng


def _outputs(module, engine, bindings):
    with contextlib.suppress(AscendError):
        kernel = prepare(module, engine=engine, bindings=bindings)
        needs = find_needs(kernel).inputs
        outputs = kernel(*(random_input(need, 0, n) for n, need in enumerate(needs)))
        assert list(map(dtype_of, outputs)) == [each.dtype for each in kernel.outputs], "dtypes"
        return outputs


def _apply(name, module):
    (each,) = parse_passes(f"{name}{{{_OPTIONS.get(name, '')}}}")
    with contextlib.redirect_stderr(io.StringIO()):
        try:
            each.apply(new_context(), module)
        except AscendError:
            return
    try:
        verify(module)
    except AscendError as error:
        raise AssertionError(f"{name} broke the graph: {error}") from None


def try_one(seed, jit_share=0.3):
    """How far the damaged text gets. Anything but an `AscendError` on the way raises."""
    text, bindings, rng = case(seed)
    try:
        module = loads(text, name="file")
    except AscendError as error:
        assert error.place and "\n" not in str(error), str(error)
        return "refused"
    for generic in (False, True):
        assert _content(loads(_printed(module, generic))) == _content(module), "reread"
    outputs = _outputs(module, "numpy", bindings)
    if rng.random() < jit_share:
        compiled = _outputs(module, "jit", bindings)
        assert (outputs is None) == (compiled is None), "one engine refuses"
        if outputs and not re.search("mat_?mul|conv|mul_b|mulacc", text):
            assert_same_bits(compiled, outputs)
    dialect = "ascir" if "ascir." in text else "tile"
    for name in rng.sample([each for each in PASSES if each.startswith((dialect, "ascend"))], 4):
        _apply(name, module.clone())
    return "verified" if outputs is None else "ran"


def _too_slow(*_):
    raise TimeoutError


def sweep(attempt, seconds, first_seed=0):
    os.environ.update(SMALL_LIMITS)
    warnings.simplefilter("error", RuntimeWarning)
    signal.signal(signal.SIGPROF, _too_slow)
    end, outcomes = time.monotonic() + seconds, Counter()
    for seed in count(first_seed):
        signal.setitimer(signal.ITIMER_PROF, 10)
        try:
            outcomes[attempt(seed)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            ours = [each for each in frames if each.filename.startswith(str(ROOT))]
            last = ours[-1 - isinstance(error, TimeoutError)]
            place = f"{os.path.relpath(last.filename, ROOT)}:{last.lineno}"
            print(f"seed {seed}: {place}: {error!r}"[:300], flush=True)
        if time.monotonic() > end:
            break
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)


if __name__ == "__main__":
    sweep(try_one, *map(int, sys.argv[1:]))
