"""Terms with one fingerprint have the same values, and each known trap stays closed."""

import os
import random

import numpy as np
import pytest
from support.diffs import EXACT, ORDER, finding, tile

from ascend_xdsl.interpreters.semantics.composites import bitcast
from ascend_xdsl.numerics import maths
from ascend_xdsl.numerics.dtypes import (
    BF16,
    BOOL,
    E4M3FN,
    E5M2,
    F16,
    F32,
    F64,
    I8,
    I16,
    I32,
    U8,
    U32,
)
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.numerics.modes import Mode
from ascend_xdsl.numerics.rounding import encode
from ascend_xdsl.validation.diff.fingerprints import words
from ascend_xdsl.validation.diff.fingerprints.backend import Fingerprints
from ascend_xdsl.validation.diff.fingerprints.elements import Laws, ShowsPayloads
from ascend_xdsl.validation.diff.fingerprints.orderless import lifted_product
from ascend_xdsl.validation.diff.fingerprints.terms import Terms
from ascend_xdsl.validation.diff.hostile import FAMILIES, hostile_codes
from ascend_xdsl.validation.diff.rereading import Plain, mismatch

TERMS = int(os.environ.get("FINGERPRINT_TERMS", 4000))
INPUTS = {"x": F32, "y": F32, "h": F16, "g": BF16, "i": I32, "j": I8}
TARGETS = [F32, F32, F16, F16, BF16, F64, E5M2, E4M3FN, I32, I16, I8, U8, U32, BOOL]
NUMBERS = [0.0, -0.0, 1, -1, 2, 0.5, np.inf, -np.inf, 65504, 0.1]
BINARY = [maths.add] * 3 + [maths.multiply, maths.maximum] * 2
BINARY += [maths.subtract, maths.minimum, maths.divide, maths.less]
BITS = {F32: I32, F16: I16, BF16: I16, I32: F32}


def random_step(rng, x, y, exactly_only):
    """A function of a backend and two tensors, which have the dtypes `x` and `y`."""
    binary, number = rng.choice(BINARY[:7] if exactly_only else BINARY), rng.choice(NUMBERS)
    if exactly_only:
        number = rng.choice([0.0, -0.0, 1, -1, 2])
    result = BOOL if binary is maths.less else x
    to, saturate = rng.choice([F32, F64] if exactly_only else TARGETS), rng.random() < 0.3
    mode = rng.choice([Mode.NONE, Mode.NONE, Mode.RINT, Mode.TRUNC, Mode.ROUND])
    combiner, count = rng.choice(["sum", "sum", "prod", "max", "min"]), rng.randrange(4)

    def joined(b, p, q):
        pieces = [p, b.cast(q, x), b.broadcast(b.constant(number, x), b.shape(p))][:count]
        return b.concat(pieces or [b.slice(p, (0, 0), (b.shape(p)[0], 0))], 1)

    def product(b, p, q):
        rows = b.shape(row := joined(b, p, q))[0]
        sides = (
            b.reshape(row, (rows, 1, count)),
            b.reshape(joined(b, b.cast(q, x), p), (rows, count, 1)),
        )
        return b.reshape(b.matmul(*sides, F32 if x.is_float else I32), (rows, 1))

    def last_of_scan(b, p, q):
        totals = b.scan(b.concat([p, joined(b, p, q)], 1), "sum", 1)
        return b.slice(totals, (0, count), b.shape(p))

    steps = [
        lambda b, p, q: b.cast(p, to, mode, saturate),
        lambda b, p, q: b.cast(p, to, mode, saturate),
        lambda b, p, q: b.map(binary, [p, b.cast(q, x)], result),
        lambda b, p, q: b.map(binary, [b.cast(q, x), p], result),
        lambda b, p, q: b.map(binary, [p, b.constant(number, x)], result),
        lambda b, p, q: b.cast(b.reduce(joined(b, p, q), combiner, [1]), x),
        lambda b, p, q: b.map(maths.select, [b.constant(count, I32), p, b.cast(q, x)], x),
        lambda b, p, q: b.map(maths.square, [p], x),
        product,
        last_of_scan,
    ]
    if x in BITS and not exactly_only:
        steps.append(lambda b, p, q: bitcast(b, p, BITS[x]))
    return rng.choice(steps)


def inputs_for(laws, seed):
    """Where sums may be reordered, the numbers are so small that every order is exact."""
    rng = np.random.RandomState(seed)
    if laws.reorders:
        small = [0.0, -0.0, -0.0, 1.0, -1.0, 2.0, np.nan]
        return {name: encode(rng.choice(small, 400), F32).reshape(-1, 1) for name in "xyz"}
    return {
        name: rng.permutation(
            np.concatenate([hostile_codes(dtype, 40, each, rng, NUMBERS) for each in FAMILIES])
        )
        .view(dtype.sealed)
        .reshape(-1, 1)
        for name, dtype in INPUTS.items()
    }


@pytest.mark.parametrize("laws", [Laws(), Laws(is_literal=True), Laws(reorders=True, chains=True)])
@np.errstate(all="ignore")
def test_random_terms_with_one_fingerprint_have_the_same_values(laws):
    rng, plain, hashing = random.Random(0), Plain(), Fingerprints(laws)
    arrays = inputs_for(laws, 0).items()
    leaves = [(Terms.unknown(name, (1, 1), plain.dtype(x)), x) for name, x in arrays]
    by_depth, buckets, equalities = [leaves, [], [], []], {}, 0
    for _ in range(TERMS):
        depths = [rng.choice([n for n in (0, 1, 1, 2) if by_depth[n]]) for _ in range(2)]
        (p, x), (q, y) = (rng.choice(by_depth[each][:200]) for each in depths)
        step = random_step(rng, p.dtype, q.dtype, laws.reorders)
        try:
            term, values = step(hashing, p, q), plain.broadcast(step(plain, x, y), x.shape)
        except (AscendError, ShowsPayloads):
            continue
        if term.dtype is not BOOL:
            by_depth[max(depths) + 1].append((term, values))
        first = buckets.setdefault((term.dtype, (term.words & words.HASH).item()), values)
        equalities += first is not values
        assert not mismatch(first, values).any()
    assert equalities > TERMS // 20


def test_the_limbs_give_the_product_of_integers():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(0, 1 << 59, shape, np.uint64) for shape in ((7, 5000), (5000, 3)))
    expected = (a.astype(object) @ b.astype(object) << words.KIND_BITS) % (1 << 64)
    assert lifted_product(a, b).tolist() == expected.tolist()


def doubled(times):
    ops = ["%v0 = register_copy %a", *(f"%v{n + 1} = add %v{n}, %v{n}" for n in range(times))]
    return ";".join([*ops, f"%r = add %v{times}, %b"])


def summed(first, second, third):
    return f"%s = add {first}, {second}; %r = add %s, {third}"


BITS_OF = "%r = view %s : tensor<4x8xi32>"
ROUND_TRIP = "%h = cast %a to f16; %w = cast %h to f32; %r = cast %w to f16"
TRAPS = {
    "64 doublings do not vanish": (doubled(64), "%r = register_copy %b", "f32", ORDER),
    "+0 is not neutral": (
        "%s = adds %a, 0.0; %r = reciprocal %s",
        "%r = reciprocal %a",
        "f32",
        ORDER,
    ),
    "x + x is not x": (summed("%a", "%a", "%b"), "%r = add %a, %b", "f32", ORDER),
    "x + x is not nothing": (summed("%a", "%a", "%b"), "%r = register_copy %b", "f32", ORDER),
    "nothing distributes": (
        "%s = add %a, %b; %r = mul %s, %a",
        "%p = mul %a, %a; %q = mul %b, %a; %r = add %p, %q",
        "f32",
        ORDER,
    ),
    "nothing cancels": ("%s = add %a, %b; %r = sub %s, %b", "%r = register_copy %a", "f32", ORDER),
    "a float zero does not annihilate": ("%r = muls %a, 0.0", "%r = muls %b, 0.0", "f32", ORDER),
    "an exact sum keeps its order": (
        summed("%a", "%b", "%b"),
        summed("%b", "%b", "%a"),
        "f32",
        EXACT,
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_a_trap_is_found_wrong(name):
    before, after, dtype, licence = TRAPS[name]
    found = finding(tile(before, dtype), tile(after, dtype), licence)
    assert (found.verdict, found.is_proof) == ("wrong", False)


def test_sums_do_not_merge_through_a_rounding():
    texts = tile(summed("%a", "%b", "%b")), tile(summed("%b", "%b", "%a"))
    found = finding(*texts, ORDER)
    assert (found.verdict, found.is_proof) == ("by-design", False)


def test_a_saturating_cast_is_never_dropped():
    def graph(body):
        return f'builtin.module attributes {{ascend.arch = "3510"}} {{\n{tile(body)}\n}}'

    there_and_back = "%w = cast %a to f32; %r = cast %w to f16"
    assert finding(graph(there_and_back), graph("%r = register_copy %a")).is_proof
    assert finding(graph(f"{there_and_back} saturate"), graph(there_and_back)).verdict == "wrong"


def test_a_nan_that_is_read_as_bits_keeps_its_terms():
    def bits(body):
        return tile(f"{body}; {BITS_OF}", "f32", result="4x8xi32")

    assert not finding(bits("%s = adds %a, -0.0"), bits("%s = register_copy %a")).is_proof
    assert not finding(bits("%s = add %a, %b"), bits("%s = add %b, %a")).is_proof
    moved = "%t = add %a, %b; %s = register_copy %t"
    assert finding(bits("%s = add %a, %b"), bits(moved)).is_proof


def test_a_product_in_f64_hashes_its_shape():
    def product(dtype, tiled):
        b, x = Fingerprints(Laws()), Terms.unknown("x", (4, 4), dtype)
        rows = b.slice(x, (0, 0), (2, 4)) if tiled else x
        return b.matmul(rows, x, dtype).words[0, 0]

    assert product(F32, True) == product(F32, False)
    assert product(F64, True) != product(F64, False)
