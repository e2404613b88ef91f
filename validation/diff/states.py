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
from ...numerics.dtypes import DType
from ...numerics.layout import of_shape
from ...transforms.machine.iterations import State
from ..values import nearest
from .demands import Demands, base_name
from .graphs import Origin, Pair, Setting
from .settings import LOST_CONSTANTS, Given, inputs_that_give_sizes
from .unknowns import Unknowns

_MOST_STATES = 48
_COMPUTED_SIZES = "tensor_data"


@dataclass(frozen=True)
class States:
    """The states in which one body is checked, the most telling first."""

    bindings: Sequence[Bindings]
    """Each has the iterators, and an array for every tensor that a size may look into."""
    owed: int
    """So many are checked however dear the body is."""
    origin: Origin
    tables: Collection[str] = ()
    """The arguments whose elements the program's sizes read, as `ARG_x`."""

    @staticmethod
    def of(states: Sequence[State], demands: Demands, origin: Origin, unknowns: Unknowns) -> States:
        """A *kind* of iteration is a set of extents. The fullest comes first, then a tail, and then
        each state that has a new kind or a new value of an iterator. Among equals the later
        iteration leads, since an offset of 0 hides faults."""
        kinds = {state: tuple(map(state, demands.extents)) for state in reversed(states)}
        ranked = sorted(kinds, key=lambda each: (0 in kinds[each], -_fullness(kinds[each])))
        tails = [each for each in ranked if kinds[each] != kinds[ranked[0]]]
        owed, seen, novel = [ranked[0], *tails[:1]], set[object](), list[State]()
        for state in (*owed, *kinds):
            iterators = ((x, n) for x, n in state.bindings.items() if x in unknowns.iterators)
            if not seen.issuperset(traits := {kinds[state], *iterators}):
                novel.append(state)
                seen |= traits
        chosen = list(dict.fromkeys([*owed, *novel, *kinds]))[:_MOST_STATES]
        bindings = [_with_shapes(state, demands) for state in chosen]
        return States(bindings, len(owed), origin, unknowns.symbols.tables)

    def settings(self, pair: Pair, given: Given) -> Iterator[Setting]:
        """What the user has bound takes the place of the program's own values."""
        parameters, shown = pair.before.inputs, pair.open_names()
        symbols = [side.graph.kernel.symbols for side in (pair.before, pair.after)]
        lost = {x: np.resize(LOST_CONSTANTS, n) for each in symbols for x, n in each.lost.items()}
        tables = [name for name in parameters if ARG_PREFIX + name in self.tables]
        computed: list[str] | None = None
        for (number, state), step in itertools.product(enumerate(self.bindings), given.loop):
            arrays = {name: state.get(ARG_PREFIX + base_name(name)) for name in parameters}
            shapes = {name: _shape(parameters[name].shape or (), x) for name, x in arrays.items()}
            sizing = {x: _table(arrays[x], shapes[x], parameters[x].dtype) for x in tables}
            bindings = {**lost, **state, **given.bindings, **step}
            setting = Setting(bindings, shapes, sizing, self.origin, number < self.owed, shown)
            computed = inputs_that_give_sizes(pair, setting) if computed is None else computed
            # An earlier body has computed these. All that is known is what steers the loops.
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
        if is_known and np.shape(bindings.get(ARG_PREFIX + name, 0)) != shape:
            bindings[ARG_PREFIX + name] = of_shape(shape)
    return bindings


def _shape(declared: Sequence[int | None], array: np.ndarray | None) -> tuple[int, ...]:
    held = () if array is None else array.shape
    return tuple((held[n:] or (1,))[0] if x is None else x for n, x in enumerate(declared))


def _table(
    array: np.ndarray | None, shape: tuple[int, ...], dtype: DType, otherwise: int = 0
) -> np.ndarray:
    if array is None or array.shape != shape or not any(array.strides):
        array = np.full(shape, otherwise)
    return nearest(array, dtype)
