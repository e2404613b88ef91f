"""The random choices behind one graph.

A rewrite matches coincidences: two equal extents, one constant twice, an op beside its inverse. So
each graph draws a few dtypes, extents and numbers and keeps returning to them, and it lacks about
half of the features, so that rewrites which want a plain graph are reached too.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from enum import StrEnum, auto
from random import Random
from typing import TypeVar

from ...numerics.architectures import Architecture
from ...numerics.dtypes import BF16, BOOL, DTYPES, F16, F32, I8, I16, I32, I64, U8, DType
from .vocabulary import Vocabulary

_T = TypeVar("_T")
FLOATS = (F16, BF16, F32)
_USUAL_DTYPES = (F16, F16, F16, BF16, BF16, F32, F32, F32, F32, I32, I32, I8, U8, I16, I64, BOOL)
_REAL_DTYPES = [each for each in DTYPES.values() if each.kind != "complex"]
_EXTENTS = (1, 1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 8, 9, 12, 16, 17, 32, 33)
_PLAIN_NUMBERS = (0, 0, 1, 1, -1, 2, 2, 3, 4)
_ODD_FLOATS = (
    *(0.5, -0.5, -0.0, -0.0, 0.1, 0.3, -2.5, 1.5, -2, 0.25, 1 / 3, 10, 1e-3, 300, 1 + 2**-12),
    *(2049, 65504, 7e4, 2**24, 1e30, 2**-14, 2**-20, 1e-8, 2**-130, math.inf, -math.inf, math.nan),
)
_ODD_INTEGERS = (-2, -4, 5, 7, 8, 16, 100, 127, -128, 255, 256)


class Feature(StrEnum):
    SYMBOLS = auto()
    """Sizes that are known only when the graph runs."""
    VIEWS = auto()
    """Strides and offsets in `ascir`, and valid blocks that are smaller than a type in `tile`."""
    CONTROL = auto()
    """Loops and branches in `tile`, and fused graphs in `ascir`."""
    TILES = auto()
    """A tile shape on each `tile` op, as PyPTO gives it."""
    FORMULA = auto()
    """A few inputs of one type, from which nearly all operands are computed."""
    LOOSE = auto()
    """What the IR takes but no front end writes, such as dtypes that the chip lacks, implicit
    broadcasts, negative strides, and results of another dtype than their operands."""


class Choices:
    def __init__(
        self,
        rng: Random,
        architecture: Architecture,
        vocabulary: Vocabulary,
        features: Collection[Feature],
    ) -> None:
        self.rng, self.architecture, self.features = rng, architecture, features
        self._named_dtypes, self._named_numbers = vocabulary.dtypes, sorted(vocabulary.numbers)
        self._dtypes: list[DType] = []
        self._extents: list[int] = []
        self._numbers: list[int | float] = []

    def chance(self, probability: float, feature: Feature | None = None) -> bool:
        """True with that probability, unless the graph lacks `feature`."""
        return (feature is None or feature in self.features) and self.rng.random() < probability

    def flip(self) -> bool:
        return self.chance(0.5)

    def pick(self, options: Sequence[_T]) -> _T:
        return self.rng.choice(options)

    def between(self, least: int, most: int) -> int:
        return self.rng.randint(least, most)

    def shuffled(self, items: Collection[_T]) -> list[_T]:
        return self.rng.sample(list(items), len(items))

    def dtype(self) -> DType:
        if self._dtypes and self.chance(0.25):
            return self.pick(self._dtypes)
        options = _REAL_DTYPES if self.chance(0.3, Feature.LOOSE) else _USUAL_DTYPES
        if self._named_dtypes and self.chance(0.3):
            options = self._named_dtypes
        self._dtypes.append(self.pick(options))
        return self._dtypes[-1]

    def extent(self) -> int:
        if self._extents and self.chance(0.35):
            return self.pick(self._extents)
        named = [x for x in self._named_numbers if isinstance(x, int) and 2 < x <= 256]
        if named and self.chance(0.2):
            self._extents.append(self.pick(named) + self.pick((0, 0, 1, -1)))
        else:
            self._extents.append(self.pick(_EXTENTS))
        return self._extents[-1]

    def shape(self, rank: int | None = None, most_elements: int = 600) -> list[int]:
        rank = self.pick((1, 2, 2, 2, 2, 3, 3, 4)) if rank is None else rank
        shape = [self.extent() for _ in range(rank)]
        while math.prod(shape) > most_elements:
            shape[self.rng.randrange(rank)] = self.pick((1, 2, 3))
        return shape

    def number(self, dtype: DType) -> int | float:
        """A constant for an op on `dtype`. For an integer type, it is one that the type holds."""
        number = self._any_number(dtype)
        if not dtype.is_float:
            least, greatest = dtype.integer_range
            number = int(min(max(number, least), greatest)) if number == number else 0
        self._numbers.append(number)
        return number

    def _any_number(self, dtype: DType) -> int | float:
        if self._numbers and self.chance(0.25):
            earlier = self.pick(self._numbers)
            return self.pick((earlier, earlier, -float(earlier), 1 / earlier if earlier else 0))
        if self._named_numbers and self.chance(0.3):
            named = self.pick(self._named_numbers)
            return self.pick((named,) * 6 + (-named, named + 1, named - 1, named + 2**-10))
        if self.flip():
            return self.pick(_PLAIN_NUMBERS)
        if dtype.is_float:
            return self.pick(_ODD_FLOATS)
        return self.pick((*_ODD_INTEGERS, *dtype.integer_range, dtype.bits - 1, dtype.bits))
