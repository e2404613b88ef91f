"""What to show of a difference: one small input, its results, and the op where it starts."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Operation

from ...interpreters.numpy_backend import encodings
from ...numerics.errors import AscendError
from ..values import values_of
from .contracts import Reading, as_written, under_contract
from .first_ops import first_ops_on_numbers
from .graphs import Pair, Trial
from .licence import Licence
from .rereading import mismatch

_PROBED_OPS, _PROBED_ELEMENTS, _MOST_PROBES = 12_000, 1 << 26, 80
"""How much work may go into making an input smaller."""


@dataclass(frozen=True)
class Evidence:
    output: int
    index: tuple[int, ...]
    trial: Trial
    """With as many elements set to zero as the difference at `index` allows."""
    before: np.ndarray
    after: np.ndarray
    allowed: np.ndarray | None
    """What the contract would give, if that is a third value."""
    found_on: Trial
    whole: tuple[np.ndarray, np.ndarray]
    """The output before and after, on the input that was found."""
    first_op: Operation | None
    """The first in the later graph to give values that the earlier one does not."""
    first_lost: Operation | None
    """The same, the other way round."""


def gather_evidence(pair: Pair, trial: Trial, licence: Licence) -> Evidence:
    """The evidence for a difference that `licence` does not explain."""
    if trial.junk and _is_shown_by(pair, clean := replace(trial, junk=0.0), licence):
        trial = clean
    plain = as_written(pair, trial)
    output, index = _clearest(under_contract(pair, trial, licence), plain)
    were_zeros = _are_zeros(plain, output, index)  # A real error must not dwindle to a sign.

    def persists(each: Trial) -> bool:
        try:
            now = as_written(pair, each)
            if not _differs_at(now, output, index) or _are_zeros(now, output, index) > were_zeros:
                return False
            return _differs_at(under_contract(pair, each, licence), output, index)
        except AscendError:
            return False

    elements = sum(each.size for each in trial.inputs.values())
    ops = len(pair.before.graph.ops) + len(pair.after.graph.ops)
    probes = min(_PROBED_OPS // ops, _PROBED_ELEMENTS // max(elements * ops, 1), _MOST_PROBES)
    whole = plain.expected[output], plain.actual[output]
    place = int(np.ravel_multi_index(index, whole[0].shape)) if index else 0
    small = _zeroed(trial, persists, probes, place)
    shown, oracle = as_written(pair, small), under_contract(pair, small, licence)
    values = shown.expected[output], shown.actual[output], oracle.expected[output]
    before, after, allowed = (each[(*index, ...)] for each in values)
    is_third = bool(licence.contracts and mismatch(allowed, before))
    return Evidence(
        *(output, index, small, before, after, allowed if is_third else None),
        *(trial, whole),
        *first_ops_on_numbers(pair, small, oracle, output),
    )


def _is_shown_by(pair: Pair, trial: Trial, licence: Licence) -> bool:
    try:
        return not (as_written(pair, trial).agrees or under_contract(pair, trial, licence).agrees)
    except AscendError:
        return False


def _differs_at(reading: Reading, output: int, index: tuple[int, ...]) -> bool:
    mask = reading.differences[output]
    fits = len(index) == mask.ndim and all(map(operator.lt, index, mask.shape))
    return fits and bool(mask[index])


def _are_zeros(reading: Reading, output: int, index: tuple[int, ...]) -> bool:
    results = reading.expected[output], reading.actual[output]
    return not any(values_of(each[(*index, ...)]) for each in results)


def _clearest(reading: Reading, plain: Reading) -> tuple[int, tuple[int, ...]]:
    """An element that differs under the contract and, if there is one, without it too."""
    both = list(map(np.logical_and, reading.differences, plain.differences))
    choices = ((n, mask) for each in (both, plain.differences) for n, mask in enumerate(each))
    output, mask = next((n, mask) for n, mask in choices if mask.any())
    return output, tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def _zeroed(trial: Trial, persists: Callable[[Trial], bool], probes: int, hint: int) -> Trial:
    """`trial` with ever smaller runs of its inputs set to zero, where the difference stays."""

    def attempts() -> Iterator[tuple[str, np.ndarray]]:
        names = [name for name in trial.inputs if name not in trial.setting.sizing]
        for name in names:
            x = trial.inputs[name]
            yield name, np.arange(x.size)
            yield (
                name,
                np.delete(np.arange(x.size), hint % max(x.size, 1)) if x.size else np.arange(0),
            )
        for name in names:
            parts = 2
            while parts <= (left := nonzero_places(trial.inputs[name])).size * 2 > 2:
                count = left.size
                yield from ((name, each) for each in np.array_split(left, min(parts, count)))
                parts = 2 if nonzero_places(trial.inputs[name]).size < count else parts * 2

    for name, places in attempts():
        codes = encodings(trial.inputs[name]).copy()
        codes.reshape(-1)[places] = 0
        if codes.tobytes() == encodings(trial.inputs[name]).tobytes():
            continue
        if (probes := probes - 1) < 0:
            break
        inputs = {**trial.inputs, name: codes.view(trial.inputs[name].dtype)}
        if persists(smaller := replace(trial, inputs=inputs)):
            trial = smaller
    return trial


def nonzero_places(x: np.ndarray) -> np.ndarray:
    """Flat positions of the elements that have any bit set."""
    as_bytes = encodings(x).copy().reshape(-1).view(np.uint8)
    return np.flatnonzero(as_bytes.reshape(x.size, x.itemsize).any(1))
