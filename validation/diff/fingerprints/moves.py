"""The primitives that move fingerprints about, and those that move them by unknown indices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import add
from typing import Any

import numpy as np

from ....dialects.ascend.shapes import dense_strides
from ....dialects.ascend.sizes import Shape, Size
from ....interpreters.backend import ResultType
from ....interpreters.numpy_backend import NumpyBackend
from ....numerics import layout
from ....numerics.dtypes import I64, DType
from ..rereading import Rereading
from . import words
from .terms import Patched, Terms, Unread, narrowest_holder, positions_of
from .words import HELD_IN, UNDEFINED_WORD, along, name_of, row_hashes

_SIZES_FROM_DATA = 3
"""A size that comes out of an unknown element is taken to be below this."""
_WORTH_PATCHING, _SPARSE = 1 << 20, 8
"""Writes are kept as patches if a tensor is this large, and this many times as large as they."""
_BASE = 0xD1342543DE82EF95


class Moves(Rereading):
    """A backend that moves `Terms` about. It takes loops and branches from the numpy engine."""

    def __init__(self) -> None:
        super().__init__()
        self.numpy = NumpyBackend({})
        """Moves arrays of words, and computes on constants."""
        self.has_guessed_sizes = False
        self._tables: dict[object, np.ndarray] = {}

    def shape(self, x: Any) -> Shape:
        return x.shape

    def dtype(self, x: Any) -> DType:
        return x.dtype

    def copy(self, x: Any) -> Any:
        return x.frozen()

    def detached(self, x: Any, written: Any) -> Any:
        return x.frozen()

    def padding(self, shape: Any, dtype: DType) -> Any:
        return Terms.filled(UNDEFINED_WORD, shape, dtype)

    def earlier_content(self, output: int, shape: Any, dtype: DType) -> Any:
        """An element is known by its position, whatever the extents are."""
        strides = tuple(pow(_BASE, n, 1 << 64) for n in reversed(range(len(shape))))
        return Terms.unknown(("output", output), shape, dtype, strides)

    def _zeros(self, shape: Any, dtype: DType) -> Any:
        return self._broadcast(self.constant(0, dtype), shape)

    def _constant(self, encoding: np.ndarray, dtype: DType) -> Any:
        return Terms.constants(encoding.view(dtype.sealed))

    def table(self, encodings: np.ndarray, dtype: DType) -> Any:
        return Terms.constants(encodings.view(dtype.sealed))

    def _iota(self, count: Size) -> Any:
        return Terms.constants(self.numpy.iota(count))

    def _element(self, x: Any, position: Shape) -> Size:
        one = self._slice(x, position, (1,) * len(position))
        if one.constant_places():
            return int(one.values().item())
        self.has_guessed_sizes = True
        return (one.words.item() >> 32) % _SIZES_FROM_DATA

    def _broadcast(self, x: Any, shape: Any) -> Any:
        return x.moved(np.broadcast_to(x.frozen().words, shape))

    def _transpose(self, x: Any, permutation: tuple[int, ...]) -> Any:
        return x.moved(x.words.transpose(permutation))

    def _reshape(self, x: Any, shape: Any) -> Any:
        if isinstance(x.content, Unread) and x.content.strides == dense_strides(x.shape):
            return replace(x, content=x.content._replace(strides=dense_strides(shape)), shape=shape)
        if isinstance(x.content, Patched):
            return replace(x, shape=shape)
        return x.moved(x.words.reshape(shape))

    def _slice(self, x: Any, offsets: Any, shape: Any) -> Any:
        if isinstance(x.content, Unread):
            return replace(x, content=x.content.block(offsets), shape=shape)
        if isinstance(x.content, Patched):
            return x.moved(x.content.at(positions_of(offsets, shape, x.shape)))
        return x.moved(x.words[(*map(slice, offsets, map(add, offsets, shape)), ...)])

    def _read(self, flat: Any, offset: Any, shape: Any, strides: Any) -> Any:
        if isinstance(flat.content, Unread) and flat.content.strides == (1,):
            block = flat.content.block((offset,))._replace(strides=strides)
            return replace(flat, content=block, shape=shape)
        return flat.moved(self.numpy.read(flat.words, offset, shape, strides))

    def _insert(self, into: Any, x: Any, offsets: Any) -> Any:
        held = into.content
        if isinstance(held, Unread) and into.size > max(_WORTH_PATCHING, _SPARSE * x.size):
            held = Patched.over(held, into.shape, *into.kinds)
        if isinstance(held, Patched) and _SPARSE * x.size * len(held.patches) < into.size:
            patch = positions_of(offsets, x.shape, into.shape).ravel(), x.words.flatten()
            patched = held._replace(patches=(*held.patches, patch))
            return replace(into.moved(patch[1], x), content=patched, shape=into.shape)
        array = into.own_words()
        array[(*map(slice, offsets, map(add, offsets, x.shape)), ...)] = x.words
        return into.moved(array, x)

    def _write(self, buffer: Any, x: Any, offset: Any, strides: Shape) -> Any:
        return buffer.moved(self.numpy.write(buffer.own_words(), x.words, offset, strides), x)

    def _concat(self, pieces: Sequence[Any], axis: int, shape: Shape) -> Any:
        return pieces[0].moved(np.concatenate([each.words for each in pieces], axis), *pieces[1:])

    def _gather(self, x: Any, indices: Any, axis: int) -> Any:
        """An unknown index gives a function of itself and of the whole row that it picks from."""
        is_constant = indices.constant_places()
        if is_constant is True:
            return x.moved(layout.gather(x.words, indices.values(), axis=axis))
        rows = self._rows_of(x, axis)[tuple(map(slice, indices.shape))]
        hashes = words.combined(words.key_of("gather"), [rows, indices.words])
        picked = Terms.computed(hashes, x.dtype, HELD_IN[narrowest_holder(x)])
        array = np.where(indices.undefined_places(), UNDEFINED_WORD, picked.words)
        if is_constant is not False and x.size:
            array = np.where(
                is_constant, layout.gather(x.words, indices.values(), axis=axis), array
            )
        return replace(x.moved(array), kinds=x.kinds | picked.kinds | {words.UNDEFINED})

    def _rows_of(self, table: Terms, axis: int) -> np.ndarray:
        """Each tile of a gather reads the whole table, which is mostly a block of an input."""
        if not isinstance(table.content, Unread):
            return row_hashes(table.words, [axis])
        if (key := (table.content, table.shape, axis)) not in self._tables:
            self._tables[key] = row_hashes(table.own_words(), [axis])
        return self._tables[key]

    def _scatter(self, x: Any, indices: Any, updates: Any, axis: int, combiner: str | None) -> Any:
        """Each update is one step of a linear recurrence, so that tiles of updates join up."""
        if combiner is None and indices.constant_places() is True:
            where = {"axis": axis, "combiner": None}
            return x.moved(
                layout.scatter(x.words, indices.values(), updates.words, **where), updates
            )
        key, count = words.key_of("scatter", combiner, combiner and x.dtype), indices.shape[axis]
        if not indices.size:
            return x
        powers = np.cumprod(np.full(count, _BASE, np.uint64))
        steps = words.combined(key, [indices.words, updates.words])
        added = (steps * along(powers[::-1], axis, steps.ndim)).sum(axis, keepdims=True)
        places = words.place_weights(x.shape[axis])
        result = x.words.copy()
        met = result[tuple(slice(None if n == axis else m) for n, m in enumerate(indices.shape))]
        state = words.scramble(words.hashes_in(met)) * powers[-1]
        state += added * along(places, axis, steps.ndim)
        met[...] = words.unscramble(state) | np.uint64(HELD_IN[x.dtype])
        scattered = x.moved(result, updates)
        scattered.kinds |= {HELD_IN[x.dtype]}
        scattered.is_computed |= bool(combiner)
        return scattered

    def _sort_order(self, keys: Any, axis: int, ascending: bool, shape: Any) -> Any:
        if keys.constant_places() is True:
            order = self.numpy.sort_order(keys.values(), axis, ascending, shape[axis])
            return Terms.constants(order)
        key = words.key_of("sort", ascending, keys.dtype.is_float)
        ranks = along(words.numbered(key, shape[axis]), axis, len(shape))
        return Terms.computed(words.combined(key, [row_hashes(keys.words, [axis]), ranks]), I64)

    def call(
        self,
        function: Callable[..., Any],
        operands: Sequence[Any],
        result: ResultType,
        /,
        **options: Any,
    ) -> Any:
        """Nothing is known of the function, so each element depends on all of every operand."""
        wholes = [row_hashes(x.words.reshape(-1), [0]).item() for x in operands]
        types = [(x.shape, x.dtype) for x in operands]
        arguments = [
            np.asarray(x).tobytes() if hasattr(x, "shape") else x for x in options.values()
        ]
        name = name_of(function), [*options], arguments, wholes, types
        return replace(Terms.unknown(name, *result), is_computed=True)  # pyright: ignore[reportArgumentType]
