"""Damages `.mlir` text at random: `python -m support.mlir_fuzz SECONDS [FIRST_SEED [KIND]]`

What still verifies is printed and read back, run on both engines, and given to passes. KIND is
`linalg` for the exports of torch-mlir and JAX, which are also raised, or `machine`.
"""

import contextlib
import io
import os
import random
import re
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import cache, partial
from itertools import count

from xdsl.printer import Printer

from ascend_xdsl.dialects import new_context, verify
from ascend_xdsl.formats import load, loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.dtypes import dtype_of
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms import PASSES
from ascend_xdsl.transforms.pipelines import parse_passes
from ascend_xdsl.validation.runs.inputs import random_input
from ascend_xdsl.validation.runs.needs import find_needs
from support.ascir_fuzz import damaged
from support.graphs import assert_same_bits
from support.optional import ROOT, SAMPLES
from support.random_graphs import random_graph

SMALL_LIMITS = {
    "ASCEND_XDSL_MAX_TENSOR_BYTES": str(1 << 22),
    "ASCEND_XDSL_MAX_OPS": "3000",
    "ASCEND_XDSL_MAX_TILE_STEPS": "20000",
    "ASCEND_XDSL_MAX_LOOP_STEPS": "300",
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
    re.compile(r"\b(?:ascir|tile|arith|math|linalg|tensor)\.[a-z_0-9]+\b(?!<)"),
    re.compile(r'#map\d*|\bd\d\b|"(?:parallel|reduction)"|(?<=@)\w+'),
    re.compile(r'\b(?:ub|gm|l1|workspace|stack|mte\d|v|all|address|size|raw|at|valid)\b|"\w+"'),
    re.compile(r"\[[^][\n]*\]"),
    re.compile(r"!?[\w.]*(?:tensor|buffer)<[^<>\n]*>"),
]


@cache
def _lit_texts():
    paths = sorted(ROOT.glob("lit_tests/**/*.mlir"))
    chunks = (chunk for path in paths for chunk in path.read_text().split("// -----"))
    return [re.sub(r"(?m)^\s*//.*\n", "", chunk) for chunk in chunks]


@cache
def _texts_of(kind):
    """Return the texts of the kind `linalg` or `machine`."""
    if kind == "machine":
        program = load(ROOT / "examples/running_sum", machine=True)
        return [str(program)] * 8 + [text for text in _lit_texts() if "machine.leaf" in text]
    exported = [path.read_text() for path in sorted(SAMPLES.glob("linalg/*/graph.mlir"))]
    return exported + [text for text in _lit_texts() if re.search(r"linalg\.|scf\.", text)]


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


def case(seed, kind=None):
    rng = random.Random(seed)
    text, bindings = (rng.choice(_texts_of(kind)), {}) if kind else _original(rng)
    for _ in range(rng.choice((1, 1, 1, 2))):
        draw = rng.random()
        if draw < 0.2:
            text = damaged(text, rng, _WORDS)
        elif draw < 0.5:
            text = _swapped(text, r"(?<![\w%.])-?\d+(?![\d.])|(?<=\dx)\d+(?=x)", _NUMBERS, rng)
        elif draw < 0.6:
            text = _swapped(text, _DTYPE, _DTYPES.split(), rng)
        elif draw < 0.67:
            dtype = rng.choice(re.findall(_DTYPE, text) or ["f32"])
            text = text.replace(dtype, rng.choice(_DTYPES.split()))
        elif draw < 0.72:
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
    """Return whether the pass takes the module. What it leaves must verify."""
    (each,) = parse_passes(f"{name}{{{_OPTIONS.get(name, '')}}}")
    with contextlib.redirect_stderr(io.StringIO()):
        try:
            each.apply(new_context(), module)
        except AscendError:
            return False
    try:
        verify(module)
    except AscendError as error:
        raise AssertionError(f"{name} broke the graph: {error}") from None
    return True


def try_one(seed, jit_share=0.3, kind=None):
    """How far the damaged text gets. Anything but an `AscendError` on the way raises."""
    text, bindings, rng = case(seed, kind)
    try:
        module = loads(text, name="file")
    except AscendError as error:
        assert error.place and "\n" not in str(error), str(error)
        return "refused"
    for generic in (False, True):
        assert _content(loads(_printed(module, generic))) == _content(module), "reread"
    if kind == "machine":
        return "clean" if _apply("ascend-check", module) else "faulty"
    outputs = _outputs(module, "numpy", bindings)
    if rng.random() < jit_share:
        compiled = _outputs(module, "jit", bindings)
        assert (outputs is None) == (compiled is None), "one engine refuses"
        if outputs and not re.search("mat_?mul|conv|mul_b|mulacc", text):
            assert_same_bits(compiled, outputs)
    if kind == "linalg" and _apply("ascend-raise-to-ascir", raised := module.clone()):
        _outputs(raised, "numpy", bindings)
    dialect = "ascir" if "ascir." in text else "tile"
    for name in rng.sample([each for each in PASSES if each.startswith((dialect, "ascend"))], 4):
        _apply(name, module.clone())
    return "verified" if outputs is None else "ran"


class TooSlow(BaseException):
    """No tool catches this, as it would catch a `TimeoutError`."""


def _too_slow(*_):
    raise TooSlow


def sweep(attempt, seconds, first_seed=0):
    """Call `attempt` on one seed after another for `seconds` of CPU time, and print each failure.

    An attempt fails if it raises, takes over 10 s or brings the process past 4 GiB.
    """
    os.environ.update(SMALL_LIMITS, ASCEND_TRACEBACK="1")
    resource.setrlimit(resource.RLIMIT_AS, (1 << 32, 1 << 32))
    warnings.simplefilter("error", RuntimeWarning)
    signal.signal(signal.SIGPROF, _too_slow)
    end, outcomes = time.process_time() + seconds, Counter()
    for seed in count(first_seed):
        signal.setitimer(signal.ITIMER_PROF, 10)
        try:
            outcomes[attempt(seed)] += 1
        except (Exception, TooSlow) as error:
            outcomes["failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            ours = [each for each in frames if each.filename.startswith(str(ROOT))]
            places = [f"{os.path.relpath(x.filename, ROOT)}:{x.lineno}" for x in ours[:-4:-1]]
            print(f"seed {seed}: {' < '.join(places)}: {error!r}"[:400], flush=True)
        if time.process_time() > end:
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)


if __name__ == "__main__":
    sweep(partial(try_one, kind="".join(sys.argv[3:])), *map(int, sys.argv[1:3]))
