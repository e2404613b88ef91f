"""What to show of a difference: one small input, its results, and the op where it starts."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from xdsl.ir import Operation, OpResult

from ...dialects.ascend.functions import returned
from ...dialects.ascend.places import node_name
from ...dialects.ascend.writes import is_write
from ...dialects.tile import views
from ...interpreters.numpy_backend import encodings
from ...numerics.errors import AscendError
from ..values import values_of
from .contracts import Licence, Maker, Reading, as_written, under_contract
from .excess import fingerprint, value_bits
from .graphs import Pair, Side, Trial, aligned, mismatch
from .orders import PARTIAL_RESULTS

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
    """Of a difference that `licence` does not explain."""

    def read(each: Trial) -> Reading | None:
        return under_contract(pair, each, licence) if licence.contracts else as_written(pair, each)

    plain = as_written(pair, trial)
    reading = read(trial) or plain
    output, index = _clearest(reading, plain)
    were_zeros = _are_zeros(plain, output, index)  # A real error must not dwindle to a sign.

    def persists(each: Trial) -> bool:
        try:
            now = as_written(pair, each)
            if not _differs_at(now, output, index) or _are_zeros(now, output, index) > were_zeros:
                return False
            return not licence.contracts or _differs_at(read(each), output, index)
        except AscendError:
            return False

    elements = sum(each.size for each in trial.inputs.values())
    ops = len(pair.before.graph.ops) + len(pair.after.graph.ops)
    probes = min(_PROBED_OPS // ops, _PROBED_ELEMENTS // max(elements * ops, 1), _MOST_PROBES)
    shape = aligned(plain.expected[output], plain.actual[output])[0].shape
    small = _zeroed(
        trial, persists, probes, int(np.ravel_multi_index(index, shape)) if index else 0
    )
    shown = as_written(pair, small)
    oracle = read(small) or shown
    values = aligned(shown.expected[output], shown.actual[output], oracle.expected[output])
    before, after, allowed = (each[(*index, ...)] for each in values)
    is_third = not oracle.is_order_free and bool(mismatch(allowed, before))
    old, new = _Values(pair.before, small, oracle.before), _Values(pair.after, small, oracle.after)
    whole = aligned(plain.expected[output], plain.actual[output])
    return Evidence(
        *(output, index, small, before, after, allowed if is_third else None),
        *(trial, (whole[0], whole[1])),
        first_op=new.first_unlike(old, output, oracle.is_order_free) or new.writer(output),
        first_lost=old.first_unlike(new, output, oracle.is_order_free),
    )


def _differs_at(reading: Reading | None, output: int, index: tuple[int, ...]) -> bool:
    if reading is None:
        return False
    mask = mismatch(reading.expected[output], reading.actual[output])
    return all(i < n for i, n in zip(index, mask.shape, strict=True)) and bool(mask[index])


def _are_zeros(reading: Reading, output: int, index: tuple[int, ...]) -> bool:
    results = aligned(reading.expected[output], reading.actual[output])
    return not any(values_of(each[(*index, ...)]) for each in results)


def _clearest(reading: Reading, plain: Reading) -> tuple[int, tuple[int, ...]]:
    """An element that differs under the contract and, if there is one, without it too."""
    masks = list(map(mismatch, reading.expected, reading.actual))
    visible = list(map(mismatch, plain.expected, plain.actual))
    both = [a & b if a.shape == b.shape else b for a, b in zip(masks, visible, strict=True)]
    choices = ((n, mask) for each in (both, visible) for n, mask in enumerate(each))
    output, mask = next((n, mask) for n, mask in choices if mask.any())
    return output, tuple(map(int, np.unravel_index(mask.argmax(), mask.shape)))


def _zeroed(trial: Trial, persists: Callable[[Trial], bool], probes: int, hint: int) -> Trial:
    """`trial` with ever smaller runs of its inputs set to zero, where the difference stays."""

    def attempts() -> Iterator[tuple[str, np.ndarray]]:
        for name, x in trial.inputs.items():
            yield name, np.arange(x.size)
            yield (
                name,
                np.delete(np.arange(x.size), hint % max(x.size, 1)) if x.size else np.arange(0),
            )
        for name in trial.inputs:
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
        if persists(smaller := replace(trial, inputs=inputs, key=None)):
            trial = smaller
    return trial


def nonzero_places(x: np.ndarray) -> np.ndarray:
    """Flat positions of the elements that have any bit set."""
    as_bytes = encodings(x).copy().reshape(-1).view(np.uint8)
    return np.flatnonzero(as_bytes.reshape(x.size, x.itemsize).any(1))


class _Values:
    """What each op of a graph gave on one input."""

    def __init__(self, side: Side, trial: Trial, maker: Maker) -> None:
        self._side = side
        self.prints: dict[Operation, list[tuple[int, int]]] = {}
        self._times: dict[Operation, list[int]] = {}
        """When each of an op's results was made."""
        pieces: dict[Operation, list[np.ndarray]] = {}
        clock = itertools.count()

        def note(op: Operation, results: tuple[np.ndarray, ...]) -> None:
            self._times.setdefault(op, []).extend(next(clock) for _ in results)
            if not is_write(op) and not op.regions:
                self.prints.setdefault(op, []).extend((x.size, fingerprint(x)) for x in results)
                pieces.setdefault(op, []).extend(map(value_bits, results))

        side.run(trial, maker(), note)
        self.elements = {op: np.concatenate(each) for op, each in pieces.items()}
        others = [np.zeros(1, np.uint64), *map(value_bits, trial.inputs.values())]
        self.all = np.unique(np.concatenate([*others, *self.elements.values()]))

    def writer(self, output: int) -> Operation | None:
        value = returned(self._side.graph.function)[self._side.output_order[output]]
        return value.op if isinstance(value, OpResult) else None

    def _feeding(self, output: int) -> list[Operation]:
        """In order, the ops that an output may depend on."""
        graph, live = self._side.graph, {self.writer(output)}
        for op in reversed(graph.ops):
            if op in live:
                operands = (each for inner in op.walk() for each in inner.operands)
                live.update(each.op for each in operands if isinstance(each, OpResult))
        return [op for op in graph.ops if op in live or op.parent_op() is not graph.function]

    def first_unlike(self, other: _Values, output: int, skips_sums: bool) -> Operation | None:
        """The first op with an element that `other` has nowhere, or with another result than its
        namesake there. Tiling moves elements about, so neither test is enough alone."""
        known = {each for prints in other.prints.values() for each in prints}
        namesakes = {(node_name(op), op.name): op for op in other._side.graph.ops if node_name(op)}

        def time_of_first_unknown(op: Operation) -> float:
            """In a loop, an early op may only inherit what a later one did in the step before."""
            times = self._times.get(op, [math.inf])
            pairs = zip(times, self.prints.get(op, ()), strict=False)
            return next((time for time, each in pairs if each not in known), times[0])

        last_part = None
        for op in sorted(self._feeding(output), key=time_of_first_unknown):
            namesake = namesakes.get((node_name(op), op.name))
            if op not in self.prints:
                if namesake and namesake.properties.get("at") != op.properties.get("at"):
                    return op
            elif not known.issuperset(self.prints[op]):
                counterpart = other.prints.get(namesake) if namesake else None
                if counterpart and counterpart[0][0] == self.prints[op][0][0]:
                    return op
                places = np.searchsorted(other.all, self.elements[op]).clip(max=other.all.size - 1)
                if (other.all[places] == self.elements[op]).all():
                    continue
                is_part = isinstance(op, (*PARTIAL_RESULTS, views.Reading))
                if not (skips_sums and is_part):
                    return op
                last_part = op
        return last_part
