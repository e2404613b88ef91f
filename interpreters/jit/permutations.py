"""What AVX-512's permutations of two registers do in one step, and LLVM would do in several."""

from __future__ import annotations

import numpy as np

from .ir import Function, Type, Value, constant, integers
from .native import Target

_REGISTER_BYTES = 64
_SHORTS, _WORDS = _REGISTER_BYTES // 2, _REGISTER_BYTES // 4
_FEATURE_TO_HALVE = {("i32", "i16"): "avx512bw", ("i16", "i8"): "avx512vbmi"}


def _permuted(code: Function, low: Value, high: Value, lanes: Value) -> Value:
    """Return the `lanes` of two registers of i16 or i8.

    Only the low bits of a lane's number count.
    """
    name = "hi" if low.type.element == "i16" else "qi"
    return code.call(low.type, f"@llvm.x86.avx512.vpermi2var.{name}.512", low, lanes, high)


def _registers(code: Function, shorts: Value) -> list[Value]:
    """Return a vector of i16 in whole registers. One that is too short is repeated."""
    width = shorts.type.width
    lanes = (lane % width for lane in range(max(width, _SHORTS)))
    return code.pieces(code.shuffle(shorts, shorts, lanes), _SHORTS)


def looked_up(code: Function, table: np.ndarray, indices: Value) -> Value:
    """Return the entries of a table of 64 or 128 i16, at the low bits of `indices`."""
    parts = [integers("i16", part) for part in table.reshape(-1, _SHORTS)]
    results: list[Value] = []
    for index in _registers(code, indices):
        result = _permuted(code, parts[0], parts[1], index)
        if len(parts) > 2:
            is_low = code.compare("eq", code.binary("and", index, 2 * _SHORTS), 0)
            result = code.select(is_low, result, _permuted(code, parts[2], parts[3], index))
        results.append(result)
    return code.pieces(code.joined(results), indices.type.width)[0]


def can_halve(source: Type, result: Type, target: Target) -> bool:
    """Return whether `low_halves` can truncate a vector of type `source` to `result`."""
    if _FEATURE_TO_HALVE.get((source.element, result.element)) not in target.features:
        return False
    return result.width * result.element_bytes % _REGISTER_BYTES == 0


def low_halves(code: Function, x: Value) -> Value:
    """Return each integer of `x`, truncated to half its width."""
    element = f"i{4 * x.type.element_bytes}"
    halves = code.reinterpret(x, Type(element, 2 * x.type.width))
    count = _REGISTER_BYTES // halves.type.element_bytes
    registers, even = code.pieces(halves, count), integers(element, range(0, 2 * count, 2))
    pairs = zip(registers[::2], registers[1::2], strict=True)
    return code.joined([_permuted(code, *pair, even) for pair in pairs])


def as_high_halves(code: Function, shorts: Value) -> Value:
    """Return i32 lanes with `shorts`, 16 or more, in their high halves, and zeros below."""
    zeros, width = constant(Type("i16", _SHORTS), 0), shorts.type.width
    spreads = [
        integers("i16", (half for lane in lanes for half in (_SHORTS, lane)))
        for lanes in (range(_WORDS), range(_WORDS, _SHORTS))
    ]
    words = [
        _permuted(code, register, zeros, spread)
        for register in _registers(code, shorts)
        for spread in spreads
    ]
    return code.reinterpret(code.joined(words[: width // _WORDS]), Type("i32", width))
