"""The states in which a PyPTO program comes to each of its bodies, as settings for their steps."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...dialects.ascend.sizes import Bindings, Shape
from ...dialects.symbols import ARG_PREFIX
from ...transforms.machine.iterations import State
from ..values import nearest
from .demands import Demands, base_name
from .graphs import Origin, Pair, Setting, of_shape
from .settings import LOST_CONSTANTS, Given, inputs_that_give_sizes

_MOST_STATES = 24
_OWED_KINDS = 2
"""So many kinds of iteration, the largest and a tail, are checked however dear the body is."""
_COMPUTED_SIZES = "tensor_data"


@dataclass(frozen=True)
class States:
    """Those of one body, the most telling first."""

    bindings: Sequence[Bindings]
    """Each has the iterators, and an array for every tensor that a size may look into."""
    owed: int
    origin: Origin
    tables: Collection[str] = ()
    """The arguments whose elements the program's sizes read, as `ARG_x`."""

    @staticmethod
    def of(
        states: Sequence[State], demands: Demands, origin: Origin, tables: Collection[str]
    ) -> States:
        """One of each kind of iteration, and then more. Later ones come first, since an offset of 0
        hides faults. A kind is a set of extents: first the fullest, then tails, then empty ones."""
        by_kind: dict[Shape, list[State]] = {}
        for state in reversed(states):
            by_kind.setdefault(tuple(map(state, demands.extents)), []).append(state)
        kinds = sorted(by_kind, key=lambda kind: (0 in kind, -_fullness(kind)))
        laps = itertools.zip_longest(*(by_kind[each] for each in kinds))
        chosen = itertools.islice(filter(None, itertools.chain(*laps)), _MOST_STATES)
        bindings = [_with_shapes(state, demands) for state in chosen]
        return States(bindings, min(len(kinds), _OWED_KINDS), origin, tables)

    def settings(self, pair: Pair, given: Given) -> Iterator[Setting]:
        parameters = dict(
            zip(pair.before.input_names, pair.before.graph.kernel.inputs, strict=True)
        )
        symbols = [side.graph.kernel.symbols for side in (pair.before, pair.after)]
        lost = {x: np.resize(LOST_CONSTANTS, n) for each in symbols for x, n in each.lost.items()}
        tables = [name for name in parameters if ARG_PREFIX + name in self.tables]
        shown = pair.open_names()
        computed: list[str] | None = None
        for number, state in enumerate(self.bindings):
            arrays = {name: state.get(ARG_PREFIX + base_name(name)) for name in parameters}
            shapes = {name: _shape(parameters[name].shape or (), x) for name, x in arrays.items()}
            sizing = {x: _table(arrays[x], shapes[x], parameters[x].dtype) for x in tables}
            bindings = {**lost, **state, **given.bindings}
            setting = Setting(bindings, shapes, sizing, self.origin, number < self.owed, shown)
            if computed is None:
                computed = inputs_that_give_sizes(pair, setting)
            # An earlier body has computed these, so all that is known is what the loops made of them.
            steering = [x for name, x in state.items() if name.startswith(_COMPUTED_SIZES)]
            guess = steering[0] if steering else (number + 1) % 2
            made = {x: _table(arrays[x], shapes[x], parameters[x].dtype, guess) for x in computed}
            yield replace(setting, sizing=sizing | made)


def _fullness(extents: Shape) -> float:
    return sum(math.log(each) for each in extents if isinstance(each, int) and each > 0)


def _with_shapes(state: State, demands: Demands) -> Bindings:
    """A late dump forgets how a tensor got its extents, and takes it for an argument."""
    bindings = dict(state.bindings)
    for name, sizes in demands.shapes.items():
        shape: Any = tuple(map(state, sizes))
        is_known = all(isinstance(each, int) and each >= 0 for each in shape)
        if is_known and np.shape(bindings.get(ARG_PREFIX + name)) != shape:
            bindings[ARG_PREFIX + name] = of_shape(shape)
    return bindings


def _shape(declared: Sequence[int | None], array: np.ndarray | None) -> tuple[int, ...]:
    held = () if array is None else array.shape
    return tuple((held[n:] or (1,))[0] if x is None else x for n, x in enumerate(declared))


def _table(
    array: np.ndarray | None, shape: tuple[int, ...], dtype: Any, otherwise: int = 0
) -> np.ndarray:
    has_elements = array is not None and any(array.strides) and array.shape == shape
    return nearest(array if has_elements else np.full(shape, otherwise), dtype)  # pyright: ignore
