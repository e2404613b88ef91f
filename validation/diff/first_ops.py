"""Where two graphs begin to differ: the first op of each whose elements the other lacks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from xdsl.dialects import scf, tensor
from xdsl.ir import Operation, OpResult

from ...dialects.ascend.functions import returned
from ...dialects.ascend.locations import node_name
from ...dialects.ascend.writes import is_write
from ...dialects.tile import matmul, reduce, views
from ...interpreters.backend import Tensor
from ...interpreters.definedness import value_of
from .contracts import Reading
from .fingerprints.words import HASH, scramble
from .graphs import Note, Pair, Setting, Side, Trial
from .licence import Licence
from .proof import Prover, unknown_inputs
from .rereading import Plain, value_bits

_PARTIAL_RESULTS = (reduce.Reduction, reduce.Scan, reduce.Pair, reduce.ReduceAccOp, matmul.Matmul)
"""The tile ops that a long sum is cut into."""
_MOST_ELEMENTS, _MOST_WORK = 1 << 23, 1_000_000_000
_Codes = Callable[[Tensor], np.ndarray]
FirstOps = tuple[Operation | None, Operation | None]
"""That of the later graph, and that of the earlier one."""


def first_ops_on_numbers(pair: Pair, trial: Trial, reading: Reading, output: int) -> FirstOps:
    """The first op of each graph that `output` depends on and whose values differ on `trial`."""
    old, new = (
        _Values(side, trial.inputs.values(), partial(side.run, trial, b), _codes_of_numbers)
        for side, b in ((pair.before, reading.before()), (pair.after, Plain()))
    )
    return _first_ops(old, new, output, reading.is_order_free)


def first_ops_on_terms(pair: Pair, setting: Setting, licence: Licence) -> FirstOps:
    """The first op of each graph whose terms the other graph does not have."""
    prover = Prover(pair, licence)
    prover.limit = _MOST_WORK
    for side in (pair.before, pair.after):
        prover.exact_run(side, setting)  # It finds out whether the laws must be literal.
    laws, outputs = prover.laws(under_contract=True), list[list[Tensor]]()

    def run(side: Side, note: Note) -> None:
        outputs.append(prover.run(side, setting, laws, note=note).outputs)

    old, new = (
        _Values(side, unknown_inputs(side, setting).values(), partial(run, side), _codes_of_terms)
        for side in (pair.before, pair.after)
    )
    differing = (n for n, each in enumerate(prover.differences(*outputs)) if each)
    if (output := next(differing, None)) is None:
        return None, None
    return _first_ops(old, new, output, licence.reorders)


def _first_ops(old: _Values, new: _Values, output: int, skips_sums: bool) -> FirstOps:
    first_new = new.first_unlike(old, output, skips_sums) or new.writer(output)
    return first_new, old.first_unlike(new, output, skips_sums)


def _codes_of_numbers(x: Tensor) -> np.ndarray:
    return value_bits(value_of(x))


def _codes_of_terms(x: Tensor) -> np.ndarray:
    return np.ravel(x.words & HASH)


class _Values:
    """What each op of a graph gave in one run, as `codes` of the elements."""

    def __init__(
        self, side: Side, inputs: Iterable[Tensor], run: Callable[[Note], object], codes: _Codes
    ) -> None:
        self._side = side
        self.digests: dict[Operation, list[tuple[int, int]]] = {}
        self._times: dict[Operation, list[int]] = {}
        """When each of an op's results was made."""
        self._pieces: dict[Operation | None, list[np.ndarray]] = {}
        """The scrambled codes up to `bound`, by op. The inputs' are under `None`."""
        self.bound, self._count = np.iinfo(np.uint64).max, 0
        clock = itertools.count()

        def note(op: Operation, results: tuple[Tensor, ...]) -> None:
            self._times.setdefault(op, []).extend(next(clock) for _ in results)
            if not (is_write(op) or isinstance(op, scf.ForOp | scf.IfOp | tensor.EmptyOp)):
                for coded in map(codes, results):
                    self.digests.setdefault(op, []).append((coded.size, hash(coded.tobytes())))
                    self._keep(op, coded)

        run(note)
        for coded in itertools.chain([np.zeros(1, np.uint64)], map(codes, inputs)):
            self._keep(None, coded)
        self.all = np.unique(np.concatenate([x for each in self._pieces.values() for x in each]))

    def _keep(self, op: Operation | None, coded: np.ndarray) -> None:
        """A large run keeps a sample. It goes by value, so that both graphs sample alike."""
        scrambled = scramble(coded.copy())
        self._pieces.setdefault(op, []).append(kept := scrambled[scrambled <= self.bound])
        self._count += kept.size
        if self._count > _MOST_ELEMENTS:
            self.bound //= 4
            for pieces in self._pieces.values():
                pieces[:] = [np.unique(each[each <= self.bound]) for each in pieces]
            self._count = sum(each.size for pieces in self._pieces.values() for each in pieces)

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
        known = {each for digests in other.digests.values() for each in digests}
        namesakes = {(node_name(op), op.name): op for op in other._side.graph.ops if node_name(op)}

        def time_of_first_unknown(op: Operation) -> float:
            """In a loop, an early op may only inherit what a later one did in the step before."""
            times = self._times.get(op, [math.inf])
            pairs = zip(times, self.digests.get(op, ()), strict=False)
            return next((time for time, each in pairs if each not in known), times[0])

        last_part = None
        for op in sorted(self._feeding(output), key=time_of_first_unknown):
            namesake = namesakes.get((node_name(op), op.name))
            if op not in self.digests:
                if namesake and namesake.properties.get("at") != op.properties.get("at"):
                    return op
            elif not known.issuperset(self.digests[op]):
                counterpart = other.digests.get(namesake) if namesake else None
                if counterpart and counterpart[0][0] == self.digests[op][0][0]:
                    return op
                own = np.concatenate(self._pieces[op])
                places = np.searchsorted(other.all, own).clip(max=other.all.size - 1)
                if ((other.all[places] == own) | (own > other.bound)).all():
                    continue
                is_part = isinstance(op, (*_PARTIAL_RESULTS, views.Reading))
                if not (skips_sums and is_part):
                    return op
                last_part = op
        return last_part
