"""The ops of the numpy model that compute, each with the rules that pypto's manual gives it."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ...numerics.architectures import Architecture
from .eager import (
    BLOCK_BYTES,
    DTYPES,
    FLOATS,
    LARGEST_TILE_BYTES,
    NUMBERS,
    EagerCore,
    Tensor,
    Trait,
    count_tiles,
    require,
)

CASTS = {
    "DT_FP32": ("DT_FP16", "DT_BF16", "DT_INT32"),
    "DT_FP16": ("DT_FP32", "DT_INT32", "DT_INT8"),
    "DT_BF16": ("DT_FP32", "DT_INT32"),
    "DT_INT32": ("DT_FP32",),
    "DT_INT8": ("DT_FP16",),
}
PRODUCTS = {
    "DT_FP32": ("DT_FP32",),
    "DT_FP16": ("DT_FP32", "DT_FP16"),
    "DT_BF16": ("DT_FP32", "DT_BF16"),
    "DT_INT8": ("DT_INT32",),
}
"""By the dtype of the operands, those that a matrix product may give. The first has the sums."""
CUBE_ROWS = 16
_MOST_CUBE_TILES = 32
_MOST_BIAS_COLUMNS = 256


def cube_alignment(dtype: str) -> int:
    """The number of elements of which a cube tile's extents are multiples."""
    return max(CUBE_ROWS, BLOCK_BYTES // DTYPES[dtype].bytes)


class Eager(EagerCore):
    """Stands for the module `pypto`."""

    def __init__(self, architecture: Architecture, avoided: Collection[Trait] = ()) -> None:
        super().__init__(avoided)
        self.experimental, self._chip, self._splits_k = self, architecture, False
        self.undrawn: set[Tensor] = set()
        """Arguments that no op has used as indices yet, and whose values are still open."""
        self.drawn: dict[Tensor, np.ndarray] = {}

    def set_operation_options(self, *, combine_axis: bool) -> None:
        """It has no effect on values."""

    def set_cube_tile_shapes(
        self, m: Sequence[int], k: Sequence[int], n: Sequence[int], enable_split_k: bool = False
    ) -> None:
        for inner, outer in (m, k, n):
            require(0 < inner <= outer and outer % inner == 0, "an L1 tile is some L0 tiles")
        self.cube_tile, self._splits_k = (m, k, n), enable_split_k

    def _unary(
        self, function: Callable[..., Any], x: Tensor, dtypes: Sequence[str] = FLOATS
    ) -> Tensor:
        require(x.dtype in dtypes, "the op takes this dtype")
        self.require_tile(x.shape, x.dtype)
        return self.result(x.dtype, x.shape, function(self.read(x)))

    def abs(self, x: Tensor) -> Tensor:
        return self._unary(np.abs, x)

    def neg(self, x: Tensor) -> Tensor:
        return self._unary(np.negative, x, NUMBERS)

    def relu(self, x: Tensor) -> Tensor:
        return self._unary(lambda values: np.maximum(values, 0), x)

    def clone(self, x: Tensor) -> Tensor:
        return self._unary(np.copy, x, NUMBERS)

    def tril(self, x: Tensor, diagonal: int) -> Tensor:
        return self._unary(lambda values: np.tril(values, diagonal), x, NUMBERS)

    def triu(self, x: Tensor, diagonal: int) -> Tensor:
        return self._unary(lambda values: np.triu(values, diagonal), x, NUMBERS)

    def cumsum(self, x: Tensor, axis: int) -> Tensor:
        self.require_exact(x.dtype, np.abs(x.values).sum(axis))
        return self._unary(lambda values: np.cumsum(values, axis), x)

    def maximum(self, x: Tensor, y: Tensor) -> Tensor:
        return self.binary(np.maximum, x, y)

    def minimum(self, x: Tensor, y: Tensor) -> Tensor:
        return self.binary(np.minimum, x, y)

    def gt(self, x: Tensor, y: Tensor | float) -> Tensor:
        require(x.dtype in FLOATS, "a comparison takes floats")
        return self.binary(np.greater, x, y, "DT_BOOL")

    def where(self, condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
        require(condition.dtype == "DT_BOOL" and x.dtype in FLOATS, "it chooses among floats")
        result = self.binary(lambda *sides: np.where(self.read(condition), *sides), x, y)
        require((condition.shape, condition.valid) == (result.shape, result.valid), "one shape")
        self.require_tile(result.shape, "DT_BOOL")
        return result

    def cast(self, x: Tensor, dtype: str) -> Tensor:
        require(dtype in CASTS.get(x.dtype, ()), "pypto has this cast")
        self.require_tile(x.shape, x.dtype, dtype)
        return self.result(dtype, x.shape, self.read(x))

    def full(
        self,
        shape: Sequence[int],
        value: float,
        dtype: str,
        *,
        valid_shape: Sequence[int] | None = None,
    ) -> Tensor:
        require(dtype in FLOATS, "the number has the tensor's kind")
        self.require_tile(tuple(shape), dtype)
        return self.result(dtype, shape, np.full(valid_shape or shape, float(value)))

    def expand_clone(
        self, x: Tensor, shape: Sequence[int], *, valid_shape: Sequence[int] | None = None
    ) -> Tensor:
        valid = valid_shape or shape
        spread = [
            n for n, pair in enumerate(zip(x.shape, shape, strict=True)) if len(set(pair)) > 1
        ]
        require(len(spread) == 1 and x.shape[spread[0]] == 1, "one axis of extent 1 is spread")
        kept = np.delete(x.valid, spread), np.delete(valid, spread)
        require(np.array_equal(*kept), "the other axes keep their valid extents")
        self.require_tile(tuple(shape), x.dtype)
        return self.result(x.dtype, shape, np.broadcast_to(self.read(x), valid))

    def pad(self, x: Tensor, widths: Sequence[int]) -> Tensor:
        left, right, top, bottom = widths
        require(x.dtype in FLOATS and left == top == 0, "floats are padded at their ends")
        require(not x.is_padded and right + bottom, "a whole tensor is padded")
        values = np.pad(self.read(x), [(0, 0)] * (len(x.shape) - 2) + [(0, bottom), (0, right)])
        self.require_tile(values.shape, x.dtype)
        return self.result(x.dtype, values.shape, values)

    def transpose(self, x: Tensor, first: int, second: int) -> Tensor:
        is_refused = len(x.shape) == 4 and {first, second} in ({0, 1}, {0, 3})
        require(first != second and not is_refused, "pypto swaps these axes")
        require(x.dtype in NUMBERS, "the op takes this dtype")
        self.require_tile(x.shape, x.dtype)
        *outer, rows, columns = self.vector_tile
        room = math.prod(outer) * -(-rows // CUBE_ROWS) * CUBE_ROWS * columns
        require(room * DTYPES[x.dtype].bytes <= LARGEST_TILE_BYTES, "its scratch fits the buffer")
        shape = list(x.shape)
        shape[first], shape[second] = shape[second], shape[first]
        return self.result(x.dtype, shape, self.read(x).swapaxes(first, second))

    def _reduce(self, function: Callable[..., Any], x: Tensor, axis: int, keep: bool) -> Tensor:
        self.require_tile(x.shape, x.dtype)
        require(x.dtype in FLOATS and self.vector_tile[-2] <= 255, "a tile has up to 255 rows")
        require(keep or len(x.shape) > 2, "the result has two axes or more")
        shape = (*x.shape[:axis], *[1] * keep, *x.shape[axis + 1 :])
        return self.result(x.dtype, shape, function(self.read(x), axis, keepdims=keep))

    def sum(self, x: Tensor, axis: int, keepdim: bool = False) -> Tensor:
        require(x.dtype == "DT_FP32", "a sum takes f32")
        self.require_exact(x.dtype, np.abs(x.values).sum(axis))
        return self._reduce(np.sum, x, axis, keepdim)

    def amax(self, x: Tensor, axis: int, keepdim: bool = False) -> Tensor:
        return self._reduce(np.max, x, axis, keepdim)

    def amin(self, x: Tensor, axis: int, keepdim: bool = False) -> Tensor:
        return self._reduce(np.min, x, axis, keepdim)

    def topk(self, x: Tensor, count: int) -> tuple[Tensor]:
        """Only the values, since pypto does not say which of equal elements it picks."""
        self.require_tile(x.shape, x.dtype)
        require(x.dtype == "DT_FP32", "top-k takes f32")
        require(count <= min(self.vector_tile[-1], x.valid[-1]), "a tile holds k elements")
        values = -np.sort(-self.read(x))[..., :count]
        return (self.result(x.dtype, (*x.shape[:-1], count), values),)

    def _indices(self, index: Tensor, limit: int, distinct_along: int | None = None) -> np.ndarray:
        """Indices below `limit`. An argument gets its values here, where their range is known."""
        require(index.dtype == "DT_INT32" and not index.is_padded, "indices are int32")
        if index in self.undrawn:
            require(index.read_in < 0, "an argument holds either indices or numbers")
            self.undrawn.remove(index)
            random, axis = np.random.default_rng(limit), distinct_along
            if axis is None:
                drawn = random.integers(limit, size=index.shape)
            else:
                wide = (*index.shape[:axis], limit, *index.shape[axis + 1 :])
                drawn = random.random(wide).argsort(axis).take(range(index.shape[axis]), axis)
            index.values = self.drawn[index] = drawn.astype(float)
        values = self.read(index).astype(int)
        require(index in self.drawn and values.max() < limit, "indices are in range")
        if distinct_along is not None:
            gaps = np.diff(np.sort(values, distinct_along), axis=distinct_along)
            require(gaps.all(), "no element is written twice")
        return values

    def _require_indexable(self, x: Tensor, *others: Tensor) -> None:
        require(x.dtype in NUMBERS, "the op takes this dtype")
        for each in (x, *others):
            require(not each.is_padded and each.dtype == x.dtype, "operands are whole")

    def index_select(self, x: Tensor, axis: int, index: Tensor) -> Tensor:
        self._require_indexable(x)
        require(len(index.shape) <= 2, "the index has one or two axes")
        values = self.read(x).take(self._indices(index, x.shape[axis]), axis)
        self.require_tile(values.shape, x.dtype)
        return self.result(x.dtype, values.shape, values)

    def gather(self, x: Tensor, axis: int, index: Tensor) -> Tensor:
        self._require_indexable(x)
        self._require_along(x, axis, index)
        values = np.take_along_axis(self.read(x), self._indices(index, x.shape[axis]), axis)
        return self.result(x.dtype, index.shape, values)

    def scatter(self, x: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
        self._require_indexable(x, source)
        self._require_along(x, axis, index)
        require(x.dtype in FLOATS[:2] and source.shape == index.shape, "each index has an update")
        values = self.read(x).copy()
        places = self._indices(index, x.shape[axis], distinct_along=axis)
        np.put_along_axis(values, places, self.read(source), axis)
        return self.result(x.dtype, x.shape, values)

    def index_add(self, x: Tensor, axis: int, index: Tensor, source: Tensor) -> Tensor:
        self._require_indexable(x, source)
        self._require_along(x, axis, source)
        require(index.shape == (source.shape[axis],), "each index has an update")
        values, places = self.read(x).copy(), self._indices(index, x.shape[axis], distinct_along=0)
        values.swapaxes(0, axis)[places] += self.read(source).swapaxes(0, axis)
        return self.result(x.dtype, x.shape, values)

    def _require_along(self, x: Tensor, axis: int, other: Tensor) -> None:
        rest = np.delete(x.shape, axis), np.delete(other.shape, axis)
        require(np.array_equal(*rest), "the other extents are equal")
        require(other.shape[axis] <= x.shape[axis], "there are no more indices than places")
        self.require_tile(x.shape, x.dtype, "DT_INT32", whole=[axis])

    def scatter_update(self, cache: Tensor, axis: int, index: Tensor, rows: Tensor) -> Tensor:
        self._require_indexable(cache, rows)
        require(axis == -2 and len(cache.shape) == len(index.shape) == 2, "it replaces rows")
        require(rows.shape == (math.prod(index.shape), cache.shape[1]), "each index has a row")
        require(index.shape[0] == 1 and cache.is_writable, "the rows go into storage")
        require(cache.read_in != self.body, "a body does not write a tensor that it has read")
        self.require_tile(rows.shape, rows.dtype, whole=[1])
        require(self.vector_tile[1] == rows.shape[1], "a tile is as wide as a row")
        require(index.shape[1] % self.vector_tile[0] == 0, "a tile divides a row of the index")
        values = cache.values.copy()
        values[self._indices(index, cache.shape[0], distinct_along=1).ravel()] = self.read(rows)
        cache.values = values
        return self.result(cache.dtype, cache.shape, values)

    def matmul(
        self,
        a: Tensor,
        b: Tensor,
        dtype: str,
        *,
        a_trans: bool = False,
        b_trans: bool = False,
        extend_params: Mapping[str, Tensor] | None = None,
    ) -> Tensor:
        require(a.dtype == b.dtype and dtype in PRODUCTS.get(a.dtype, ()), "it has these dtypes")
        require(2 <= len(a.shape) == len(b.shape) <= 4, "operands have one rank, of 2 to 4")
        for each in (x for x in (a, b) if x.is_view):
            require(len(each.shape) == 2, "a batched product takes no view")
            is_aligned = each.shape[-1] % cube_alignment(a.dtype) == each.shape[-2] % CUBE_ROWS == 0
            require(is_aligned, "a view that is multiplied is aligned")
        m, k = reversed(a.shape[-2:]) if a_trans else a.shape[-2:]
        other_k, n = reversed(b.shape[-2:]) if b_trans else b.shape[-2:]
        require(k == other_k, "the inner extents are equal")
        batch = tuple(map(max, a.shape[:-2], b.shape[:-2]))
        for axis in range(len(batch)):
            agree = (a.shape[axis], a.valid[axis]) == (b.shape[axis], b.valid[axis])
            require(agree or 1 in (a.shape[axis], b.shape[axis]), "batches agree or are spread")
        self._require_cube_tile((m, k, n), math.prod(batch), a.dtype)
        if batch:
            self.require_tile((*batch, m, n), dtype, a.dtype)
            self.note(Trait.PADDED_BATCH, any(x.valid[:-2] != x.shape[:-2] for x in (a, b)))
        if self._splits_k:
            is_plain = not batch and not extend_params and dtype == PRODUCTS[a.dtype][0]
            require(is_plain, "K is split only in a plain product of two matrices")
            self.require_tile((m, n), dtype)
            self.note(Trait.PADDED_SPLIT_K, a.is_padded or b.is_padded)
        left = self.read(a).swapaxes(-1, -2) if a_trans else self.read(a)
        right = self.read(b).swapaxes(-1, -2) if b_trans else self.read(b)
        self.require_exact(dtype, np.abs(left) @ np.abs(right))
        values = left @ right
        if bias := (extend_params or {}).get("bias_tensor"):
            require(not batch and a.dtype != "DT_BF16", "this product takes a bias")
            require(bias.dtype == PRODUCTS[a.dtype][0], "a bias has the dtype of the sums")
            require((bias.shape, bias.valid) == ((1, n), (1, values.shape[1])), "a bias is a row")
            require(self.cube_tile[2][0] <= _MOST_BIAS_COLUMNS, "a bias fits its buffer")
            values = values + self.read(bias)
        return self.result(dtype, (*batch, m, n), values)

    def _require_cube_tile(self, extents: Sequence[int], batch: int, dtype: str) -> None:
        require(self.cube_tile, "a cube tile is set")
        (m, m_l1), (k, k_l1), (n, n_l1) = self.cube_tile
        size, chip = DTYPES[dtype].bytes, self._chip
        require(not any(x % cube_alignment(dtype) for x in (m, k, n)), "a cube tile is aligned")
        require(max(m, n) * k * size <= chip.l0ab_bytes, "operands fit L0A and L0B")
        require(m * n * 4 <= chip.l0c_bytes, "sums fit L0C")
        require((m_l1 + n_l1) * k_l1 * size <= chip.l1_bytes, "operands fit L1")
        count = batch * count_tiles(extents, (m, k, n))
        require(count <= _MOST_CUBE_TILES, "there are few tiles")
        self.work += count
