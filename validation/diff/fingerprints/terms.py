"""A tensor of fingerprints."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ....dialects.ascend.shapes import dense_strides
from ....numerics.dtypes import DType, dtype_of
from ....numerics.layout import without_repeats
from ....numerics.typed_element import CHUNK
from ...values import nearest
from . import words
from .words import CONSTANT, HELD_IN, KIND, KIND_BITS, UNDEFINED

Places = np.ndarray | bool
"""Where in a tensor something holds. A plain bool stands for all elements."""


class Unread(NamedTuple):
    """A block of an input. Inputs can be huge, so words are made only for the blocks in use."""

    key: np.uint64
    offset: int
    strides: tuple[int, ...]

    def block(self, offsets: tuple[int, ...]) -> Unread:
        return self._replace(offset=self.offset + sum(map(int.__mul__, offsets, self.strides)))

    def words(self, shape: tuple[int, ...], kind: int) -> np.ndarray:
        return self.at(np.indices(shape, sparse=True), kind)

    def at(self, index: Sequence[np.ndarray], kind: int) -> np.ndarray:
        """The words at one array of positions for each axis. Those broadcast."""

        def scaled(number: int) -> np.uint64:
            return np.uint64((number << KIND_BITS) % (1 << 64))

        places = np.array(self.key + scaled(self.offset))
        for positions, stride in zip(index, self.strides, strict=True):
            places = places + positions.astype(np.uint64) * scaled(stride)
        flat = places.reshape(-1)
        for start in range(0, flat.size, CHUNK):
            words.scramble(flat[start : start + CHUNK])
        flat |= np.uint64(kind)
        return flat.reshape(places.shape)


class Patched(NamedTuple):
    """A large `Unread` with a few blocks written over it, as a loop's body leaves its output.

    Positions count in row-major order, so it stays as it is when it is reshaped.
    """

    base: Unread
    base_shape: tuple[int, ...]
    kind: int
    patches: tuple[tuple[np.ndarray, np.ndarray], ...] = ()
    """The positions and the words of each block, in the order of writing."""

    @staticmethod
    def over(base: Unread, shape: tuple[int, ...], kind: int) -> Patched:
        if base.strides == dense_strides(shape):
            return Patched(base._replace(strides=(1,)), (math.prod(shape),), kind)
        return Patched(base, shape, kind)

    def written(self) -> tuple[np.ndarray, np.ndarray]:
        """The positions that were written, in rising order, and their last words."""
        positions, latest = (np.concatenate(x)[::-1] for x in zip(*self.patches, strict=True))
        positions, firsts = np.unique(positions, return_index=True)
        return positions, latest[firsts]

    def at(self, positions: np.ndarray) -> np.ndarray:
        written, latest = self.written()
        places = np.searchsorted(written, positions).clip(max=written.size - 1)
        earlier = self.base.at(np.unravel_index(positions, self.base_shape), self.kind)
        return np.where(written[places] == positions, latest[places], earlier)

    def whole(self) -> np.ndarray:
        flat = self.base.words(self.base_shape, self.kind).reshape(-1)
        for positions, latest in self.patches:
            flat[positions] = latest
        return flat


def positions_of(offsets: Sequence[int], block: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """The positions of a block's elements in a tensor of `shape`, in row-major order."""
    ranges = (np.arange(start, start + n) for start, n in zip(offsets, block, strict=True))
    return np.ravel_multi_index(np.ix_(*ranges), tuple(shape))


@dataclass(eq=False)
class Terms:
    """A tensor of fingerprints.

    Its array is read-only unless a write owns it, so other tensors may share it.
    """

    content: np.ndarray | Unread | Patched
    shape: tuple[int, ...]
    dtype: DType
    kinds: frozenset[int]
    """All the kinds that it has, and maybe more."""
    multiplicity: int = 1
    """No element is a sum of more terms than this."""
    is_computed: bool = False
    """Whether a float in it may have come out of arithmetic or a cast."""

    @staticmethod
    def of(array: np.ndarray, dtype: DType, kinds: frozenset[int] | None = None) -> Terms:
        array = np.asarray(array)
        array.flags.writeable = False
        return Terms(array, array.shape, dtype, kinds or _kinds_in(array))

    @staticmethod
    def computed(hashes: np.ndarray, dtype: DType, kind: int | None = None) -> Terms:
        """New values, of which nothing is known but their dtype, or else their `kind`."""
        kind = HELD_IN[dtype] if kind is None else kind
        hashes |= np.uint64(kind)
        return replace(Terms.of(hashes, dtype, frozenset([kind])), is_computed=True)

    @staticmethod
    def constants(array: np.ndarray) -> Terms:
        return Terms.of(words.of_constants(array), dtype_of(array))

    @staticmethod
    def filled(word: np.uint64, shape: tuple[int, ...], dtype: DType) -> Terms:
        return Terms(np.broadcast_to(word, shape), shape, dtype, frozenset([int(word & KIND)]))

    @staticmethod
    def unknown(
        name: object, shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...] | None = None
    ) -> Terms:
        """Elements that may have any values. Each is known by `name` and its place."""
        unread = Unread(words.key_of(name), 0, strides or dense_strides(shape))  # pyright: ignore[reportArgumentType]
        return Terms(unread, shape, dtype, frozenset([HELD_IN[dtype]]))

    @property
    def words(self) -> np.ndarray:
        if not isinstance(self.content, np.ndarray):
            self.content = self.own_words()
            self.content.flags.writeable = False
        return self.content

    def own_words(self) -> np.ndarray:
        """The tensor's words, in an array that a write may change."""
        if isinstance(self.content, Unread):
            return self.content.words(self.shape, *self.kinds)
        if isinstance(self.content, Patched):
            return self.content.whole().reshape(self.shape)
        return self.content if self.content.flags.writeable else self.content.copy()

    @property
    def is_read(self) -> bool:
        return isinstance(self.content, np.ndarray)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def moved(self, array: np.ndarray, *others: Terms) -> Terms:
        """A tensor whose elements, `array`, all come from this one and `others`."""
        sources = (self, *others)
        return Terms(
            array,
            array.shape,
            self.dtype,
            frozenset[int]().union(*(each.kinds for each in sources)),
            max(each.multiplicity for each in sources),
            any(each.is_computed for each in sources),
        )

    def frozen(self) -> Terms:
        """The same elements, which no later write can change."""
        if not isinstance(self.content, np.ndarray) or not self.content.flags.writeable:
            return self
        array = self.content.copy()
        array.flags.writeable = False
        return replace(self, content=array)

    def exact_kinds(self) -> frozenset[int]:
        if len(self.kinds) > 1 and self.size:
            self.kinds = _kinds_in(self.words)
        return self.kinds

    def places_of(self, kind: int) -> Places:
        if kind not in self.kinds or kind not in self.exact_kinds():
            return False
        return len(self.kinds) == 1 or self.words & KIND == kind

    def constant_places(self) -> Places:
        return self.places_of(CONSTANT)

    def undefined_places(self) -> Places:
        return self.places_of(UNDEFINED)

    def values(self) -> np.ndarray:
        """The tensor's constants, with zeros for the other elements."""
        distinct = words.to_constants(without_repeats(self.words), self.dtype)
        return np.broadcast_to(distinct, self.shape)


def written_parts(one: Terms, other: Terms) -> tuple[np.ndarray, np.ndarray]:
    """The words of two tensors of one shape, without what both are known to have left alone."""
    match one.content, other.content:
        case Patched() as a, Patched() as b if (a.base, a.base_shape) == (b.base, b.base_shape):
            (places, own), (other_places, others) = a.written(), b.written()
            if np.array_equal(places, other_places):
                return own, others
            places = np.union1d(places, other_places)
            return a.at(places), b.at(places)
    return one.words, other.words


def narrowest_holder(*tensors: Terms) -> DType:
    """A dtype that has every element of `tensors` exactly. A maximum of them is in it too."""
    kinds = frozenset[int]().union(*(each.exact_kinds() for each in tensors))
    holders, own = {words.HOLDER[x] for x in kinds if x in words.HOLDER}, tensors[0].dtype
    if len(holders) != 1 or (holder := holders.pop()) is own:
        return own
    for values in (x.values() for x in tensors if x.constant_places() is not False):
        there_and_back = nearest(nearest(values, holder), own)
        if there_and_back.tobytes() != np.ascontiguousarray(values).tobytes():
            return own
    return holder


def _kinds_in(array: np.ndarray) -> frozenset[int]:
    present = int(np.bitwise_or.reduce(np.uint64(1) << (without_repeats(array) & KIND), axis=None))
    return frozenset(kind for kind in range(1 << KIND_BITS) if present >> kind & 1) or frozenset(
        [CONSTANT]
    )
