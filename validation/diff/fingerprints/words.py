"""One element's fingerprint: a u64 with 59 bits of hash above 5 bits of *kind*.

The hash stands for a value, whatever dtype holds it. The kind says what else is known: that the
value is a constant, or undefined, or that some narrow dtype has it exactly.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from ....numerics.dtypes import DTYPES, F32, DType, dtype_of
from ...values import nearest, values_of

KIND_BITS = 5
KIND, HASH = np.uint64((1 << KIND_BITS) - 1), np.uint64((1 << 64) - (1 << KIND_BITS))

CONSTANT = 0
"""The hash of a constant can be turned back into its value."""
NOT_MINUS_ZERO = 1
"""An f32 that is never -0, such as a matrix product's total. Adding +0 leaves it as it is."""
UNDEFINED = 31
HELD_IN = {dtype: kind for kind, dtype in enumerate(DTYPES.values(), 2)}
"""The kind of a value that a dtype has exactly."""
HOLDER = {kind: dtype for dtype, kind in HELD_IN.items()} | {NOT_MINUS_ZERO: F32}

UNDEFINED_WORD = HASH | np.uint64(UNDEFINED)
_ODD = (0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
_MULTIPLIERS = [np.uint64(each) for each in _ODD]
_INVERSES = [np.uint64(pow(each, -1, 1 << 64)) for each in reversed(_ODD)]
_SALT = np.uint64(0x9E3779B97F4A7C00)
_HALF = np.uint64(30)
_NUMBERS: dict[object, int] = {}


def key_of(*parts: object) -> np.uint64:
    """A number that is unrelated to that of any other `parts`, and has no kind."""
    digest = hashlib.blake2b(repr(parts).encode(), digest_size=8).digest()
    return np.uint64(int.from_bytes(digest)) & HASH


def name_of(function: Callable[..., Any]) -> object:
    """What tells `function` from every other. Closures may share their qualified name."""
    name = getattr(function, "__qualname__", "<unnamed>")
    if "<" in name or getattr(function, "__closure__", None):
        return _NUMBERS.setdefault(function, len(_NUMBERS))
    return function.__module__, name


def _fold_halves(hashes: np.ndarray) -> None:
    """Mix the high half of each hash into the low one.

    This undoes itself, since the shift is over half of the hash's bits.
    """
    upper = hashes >> _HALF
    upper &= HASH
    hashes ^= upper


def scramble(hashes: np.ndarray, multipliers: Sequence[np.uint64] = _MULTIPLIERS) -> np.ndarray:
    """Apply, in place, a bijection of hashes that keeps 0 and has no law in common with sums."""
    for multiplier in multipliers:
        _fold_halves(hashes)
        hashes *= multiplier
    _fold_halves(hashes)
    return hashes


def unscramble(hashes: np.ndarray) -> np.ndarray:
    return scramble(hashes, _INVERSES)


def hashes_in(words: np.ndarray) -> np.ndarray:
    """A new array of the hashes alone."""
    return np.bitwise_and(words, HASH, out=np.empty(words.shape, np.uint64))


def combined(key: np.uint64, operands: Sequence[np.ndarray], commutes: bool = False) -> np.ndarray:
    """The hashes of the function `key` of `operands`, which broadcast."""
    total = np.empty(np.broadcast_shapes(*(each.shape for each in operands)), np.uint64)
    total[...] = key
    weight = int(key) >> KIND_BITS | 1
    for each in operands:
        term = hashes_in(each)
        term *= np.uint64(weight)
        total += term
        weight = weight if commutes else (weight * _ODD[0] + 2) % (1 << 64)
    # The operands are hashes already, so one round is enough.
    return scramble(total, _MULTIPLIERS[:1])


def numbered(key: np.uint64, count: int) -> np.ndarray:
    """`count` unrelated hashes."""
    return scramble((np.arange(count, dtype=np.uint64) << np.uint64(KIND_BITS)) + key)


def along(vector: np.ndarray, axis: int, rank: int) -> np.ndarray:
    return vector.reshape([-1 if each == axis else 1 for each in range(rank)])


@lru_cache(64)
def place_weights(count: int) -> np.ndarray:
    """An odd number for each place in a row."""
    return numbered(key_of("place"), count) >> np.uint64(KIND_BITS) | np.uint64(1)


def row_hashes(words: np.ndarray, axes: Sequence[int], ignored: int | np.uint64 = 0) -> np.ndarray:
    """A hash of the elements along `axes`, in their order. Those equal to `ignored` add nothing."""
    extents, every = [words.shape[axis] for axis in axes], list(range(words.ndim))
    weights = place_weights(math.prod(extents)).reshape(extents)
    kept = [axis for axis in every if axis not in axes]
    totals = np.asarray(np.einsum(words & HASH, every, weights, list(axes), kept))
    totals -= weights.sum() * np.uint64(ignored)
    return scramble(np.expand_dims(totals, tuple(axes)))


def of_constants(array: np.ndarray) -> np.ndarray:
    """The words of an array's values.

    A NaN, whose payload may show, and a number with more than 59 bits are named by their encoding.
    They are then like inputs, and nothing is folded on them.
    """
    dtype = dtype_of(array)
    flat = np.ascontiguousarray(array.reshape(-1).view(dtype.storage))
    if dtype.kind == "complex":
        parts = flat.view(np.uint16).reshape(flat.size, -1).astype(np.uint64)
        return _named(dtype, list(parts.T)).reshape(array.shape)
    values = values_of(flat.view(dtype.sealed))
    if dtype.is_float:
        bits = values.astype(np.float64).view(np.uint64)
        fits = (bits & KIND == 0) & ~np.isnan(values)
    else:
        bits = values.astype(np.int64).view(np.uint64) << np.uint64(KIND_BITS)
        fits = bits.view(np.int64) >> KIND_BITS == values
    words = scramble((bits & HASH) + _SALT)
    if not fits.all():
        codes = flat.view(f"u{dtype.itemsize}").astype(np.uint64)
        words = np.where(fits, words, _named(dtype, np.divmod(codes, np.uint64(1 << 32))))
    return words.reshape(array.shape)


def _named(dtype: DType, pieces: Sequence[np.ndarray]) -> np.ndarray:
    operands = [scramble(each << np.uint64(KIND_BITS)) for each in pieces]
    return combined(key_of("encoding", dtype), operands) | np.uint64(HELD_IN[dtype])


def to_constants(words: np.ndarray, dtype: DType) -> np.ndarray:
    """The array whose words these are, with zero for each that is not a constant."""
    if dtype.kind == "complex":
        return np.zeros(words.shape, dtype.storage).view(dtype.sealed)
    flat = words.reshape(-1)
    bits = np.where(flat & KIND == CONSTANT, unscramble(hashes_in(flat)) - _SALT, np.uint64(0))
    values = bits.view(np.float64) if dtype.is_float else bits.view(np.int64) >> KIND_BITS
    return nearest(values, dtype).reshape(words.shape)


def of_number(number: int | float) -> np.uint64:
    """The word of a constant. An integer and a float have different ones."""
    return of_constants(np.array([number]))[0]
