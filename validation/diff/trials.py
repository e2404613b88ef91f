"""The inputs on which a step is tried."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.sizes import Bindings, symbols_in
from ...dialects.symbols import Symbols
from ...dialects.tile.views import Placed, Reading
from ...interpreters.numpy_backend import NumpyBackend
from ...numerics.errors import AscendError
from ..runs import Sweep
from ..runs.needs import SMALL_SIZE, Need, find_needs
from .graphs import Graph, Pair, Plain, Trial
from .hostile import FAMILIES, hostile_input
from .symbols import last_iteration, variants

_ENOUGH_ELEMENTS, _OP_RUNS, _MOST_ROUNDS = 4096, 4000, 32
"""Small inputs are drawn again and again, until one of these is reached."""


@dataclass(frozen=True)
class Given:
    """What the user has fixed. All else is generated."""

    bindings: Bindings = field(default_factory=dict[str, Any])
    loop: Sweep = field(default_factory=Sweep)
    inputs: Callable[[Graph], dict[int, np.ndarray]] = lambda _: {}
    """By position. An array of rank 0 fills its input."""
    seed: int = 0


@dataclass(frozen=True)
class _Setting:
    """Values of all symbols, and the inputs that go with them."""

    bindings: Bindings
    needs: list[Need]

    @property
    def key(self) -> str:
        sizes = {name: (np.shape(x), np.ravel(x)[:2].tolist()) for name, x in self.bindings.items()}
        return repr((sorted(sizes.items()), self.needs))


def trials(pair: Pair, given: Given) -> Iterator[Trial]:
    """Each family of values, and each setting of the symbols, at least once."""
    fixed = given.inputs(pair.before.graph)
    settings = _Settings(pair, given, fixed).all()
    count = len(settings)
    if len(fixed) < len(pair.before.input_names):
        elements = max(1, *(need.size for each in settings for need in each.needs))
        affordable = _OP_RUNS // (len(pair.before.graph.ops) + len(pair.after.graph.ops))
        wanted = min(_ENOUGH_ELEMENTS // elements, affordable, _MOST_ROUNDS * len(FAMILIES))
        count = max(wanted, len(FAMILIES) * min(count, 2), count)
    for number in range(count):
        lap, place = divmod(number, len(FAMILIES))
        shift = lap if count > len(settings) else 0  # so that a family meets other settings
        setting = settings[(number + shift) % len(settings)]
        label = "the given inputs" if len(fixed) == len(setting.needs) else FAMILIES[place]
        seed = (given.seed * 1000 + number) % 2**32
        arrays = [
            _filled(fixed[n], need) if n in fixed else hostile_input(need, label, seed, n)
            for n, need in enumerate(setting.needs)
        ]
        inputs = dict(zip(pair.before.input_names, arrays, strict=True))
        yield Trial(label, inputs, setting.bindings, (number, setting.key, *inputs))


def _filled(array: np.ndarray, need: Need) -> np.ndarray:
    return array if array.ndim else NumpyBackend({}).copy(np.broadcast_to(array, need.shape))


class _Settings:
    def __init__(self, pair: Pair, given: Given, fixed: dict[int, np.ndarray]) -> None:
        self._pair, self._given = pair, given
        self._graph = graph = pair.before.graph
        self._symbols = Symbols.of([*graph.ops, *pair.after.graph.ops])
        positions = range(len(graph.kernel.inputs))
        self._whole = [x if (x := fixed.get(n)) is not None and x.ndim else None for n in positions]

    def all(self) -> list[_Setting]:
        given, symbols, inputs = self._given, self._symbols, self._graph.kernel.inputs
        bound = {*given.bindings, *given.loop.ranges}
        is_open = (symbols.plain - symbols.iterators | symbols.ranks.keys()) - bound or any(
            None in (each.shape or ()) for each in inputs
        )
        guesses = list(variants(symbols, {each.name for each in inputs}))
        found: dict[str, _Setting] = {}
        errors: list[AscendError] = []
        for extent, guessed in guesses if is_open else guesses[:1]:
            for step in given.loop:
                try:
                    first = self._setting({**guessed, **given.bindings, **step}, extent)
                    for each in self._iterations(first, sorted(symbols.iterators - bound)):
                        found.setdefault(each.key, each)
                except AscendError as error:
                    errors.append(error)
        if not found:
            raise errors[0]
        return list(found.values())

    def _setting(self, bindings: Bindings, extent: int) -> _Setting:
        kernel = self._graph.kernel
        key = ("needs", _Setting(bindings, []).key, extent)
        if key not in self._graph.memo:
            self._graph.memo[key] = find_needs(kernel, [bindings], self._whole, extent).inputs
        needs = self._graph.memo[key]
        for need, parameter in zip(needs, kernel.inputs, strict=True):
            if parameter.name in self._symbols.tables:
                need.index_limit = min(need.index_limit or SMALL_SIZE, SMALL_SIZE)
        return _Setting(bindings, needs)

    def _iterations(self, first: _Setting, iterators: list[str]) -> Iterator[_Setting]:
        """The first, second and last values of each iterator."""
        yield first
        for name in iterators:
            last = last_iteration(partial(self._is_useful, first, name))
            for value in sorted({min(1, last), last} - {0}):
                yield _Setting({**first.bindings, name: value}, first.needs)

    def _is_useful(self, first: _Setting, name: str, value: int) -> bool:
        """Whether the graph runs, and reads something through the views that `name` moves."""
        sizes: list[int] = []

        def note(op: Operation, results: tuple[np.ndarray, ...]) -> None:
            if isinstance(op, Reading) and _moves_with(op, name):
                sizes.append(results[0].size)

        backend = Plain()
        arrays = [
            backend.zeros(need.shape, need.dtype) if x is None else x
            for need, x in zip(first.needs, self._whole, strict=True)
        ]
        inputs = dict(zip(self._pair.before.input_names, arrays, strict=True))
        try:
            self._pair.before.run(Trial("", inputs, {**first.bindings, name: value}), backend, note)
        except AscendError:
            return False
        return not sizes or any(sizes)


def _moves_with(op: Placed, name: str) -> bool:
    return name in symbols_in(op.offsets)
