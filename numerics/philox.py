"""Philox 4x32, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011)."""

import numpy as np

from .element import Values

_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = 0x9E3779B9, 0xBB67AE85
_WORD = 0xFFFFFFFF


def philox(position: Values, counter: Values, high: Values, key: Values, *, rounds: int) -> Values:
    """Return the word at `position` of the stream that starts at the 128-bit (high, counter)."""
    position, counter, high, key = (x.astype(np.uint64) for x in (position, counter, high, key))
    low = counter + (position >> 2)
    high = high + (low < counter).astype(np.uint64)
    a, b, c, d = low & _WORD, low >> 32, high & _WORD, high >> 32
    for step in range(rounds):
        first, second = a * _MULTIPLIERS[0], c * _MULTIPLIERS[1]
        a = ((second >> 32) ^ b ^ (key + step * _KEY_STEPS[0])) & _WORD
        c = ((first >> 32) ^ d ^ ((key >> 32) + step * _KEY_STEPS[1])) & _WORD
        b, d = second & _WORD, first & _WORD
    is_even = (position & 1) == 0
    words = np.where((position & 2) == 0, np.where(is_even, a, b), np.where(is_even, c, d))
    return words.astype(np.uint32)


def unit_interval(word: Values, *, bits: int) -> Values:
    """Return the low `bits` of `word` as a binary fraction."""
    return (word & ((1 << bits) - 1)).astype(np.float32) * 2.0**-bits
