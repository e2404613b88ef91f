"""A numpy model of pypto's tensors, loops and data movement, which computes at once.

It shares no code with pypto or with our interpreter, so it can judge both. Each `require` is a
rule from pypto's manual, or keeps a kernel away from what the manual leaves open.

All values are small integers, held in f64, and an op whose result would round is refused. So the
right output has the same bits in any order of summation and at any precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from .kernels import InvalidKernel, Shape


class DataType(NamedTuple):
    ours: str
    bytes: int
    largest: int
    """Every integer up to this magnitude is exact."""


DTYPES = {
    "DT_FP32": DataType("f32", 4, 2**24),
    "DT_FP16": DataType("f16", 2, 2**11),
    "DT_BF16": DataType("bf16", 2, 2**8),
    "DT_INT32": DataType("i32", 4, 2**24),
    "DT_INT8": DataType("i8", 1, 127),
    "DT_BOOL": DataType("bool", 1, 1),
}
FLOATS = ("DT_FP32", "DT_FP16", "DT_BF16")
NUMBERS = (*FLOATS, "DT_INT32")
BLOCK_BYTES = 32
"""The last extent of a tile is a whole number of these."""
LARGEST_TILE_BYTES = 64 * 1024
_MOST_TILES, _MOST_STEPS, _MOST_ELEMENTS = 32, 16, 2**19
"""These are ours. They keep a compilation quick."""


class Trait(StrEnum):
    """Valid things that pypto 0.2.0 mostly gets wrong, and that would hide other faults."""

    MOVED_FROM_ELSEWHERE = "a move of a tensor that its body has not computed"
    PADDING_FROM_ELSEWHERE = "a partly valid tensor from another body"
    PADDED_BATCH = "a product with a partly valid batch axis"
    PADDED_SPLIT_K = "a product of partly valid tensors with K split"
    REPEATED_PART = "one tensor as two parts of a concat"


def require(condition: object, rule: str) -> None:
    """Raise `InvalidKernel` unless the condition holds."""
    if not condition:
        raise InvalidKernel(rule)


def count_tiles(shape: Sequence[int], tile: Sequence[int]) -> int:
    """How many tiles cover a shape."""
    return math.prod(-(-extent // step) for extent, step in zip(shape, tile, strict=True))


def block_at(offsets: Sequence[int], extents: Sequence[int]) -> tuple[slice, ...]:
    """The numpy index of a block."""
    return tuple(slice(at, at + extent) for at, extent in zip(offsets, extents, strict=True))


@dataclass(eq=False)
class Tensor:
    pypto: EagerCore
    dtype: str
    shape: Shape
    values: np.ndarray
    """The valid block, with NaN where nothing has been written. It is replaced, never changed."""
    is_dynamic: bool = False
    is_view: bool = False
    is_writable: bool = False
    """Whether it is an argument, or comes from `pypto.tensor`."""
    made_in: int = -1
    """The body that has computed it."""
    read_in: int = -1
    """The last body that has read it."""
    written_in: dict[int, np.ndarray] = field(default_factory=dict)
    """By body, a mask of what has been written."""

    @property
    def valid(self) -> Shape:
        return self.values.shape

    @property
    def is_padded(self) -> bool:
        return self.valid != self.shape

    def __add__(self, other: Tensor | float) -> Tensor:
        return self.pypto.binary(np.add, self, other)

    def __sub__(self, other: Tensor | float) -> Tensor:
        return self.pypto.binary(np.subtract, self, other)

    def __mul__(self, other: Tensor | float) -> Tensor:
        return self.pypto.binary(np.multiply, self, other)

    def __getitem__(self, index: int) -> int:
        require(self.dtype == "DT_INT32" and len(self.shape) == 1, "scalars come from int32 lists")
        require(0 <= index < self.valid[0], "an index lies inside its tensor")
        return int(self.values[index])

    def __setitem__(self, everything: slice, source: Tensor) -> None:
        require(everything == slice(None) and self.is_writable, "a move replaces a whole tensor")
        require((source.dtype, source.valid) == (self.dtype, self.shape), "a move keeps the type")
        require(source.shape == self.shape and not self.is_dynamic, "a move keeps the shape")
        require(self.pypto.body not in self.written_in, "a body writes an element once")
        self.pypto.note(Trait.MOVED_FROM_ELSEWHERE, source.made_in != self.pypto.body)
        self.values = self.pypto.read(source)
        self.written_in = {self.pypto.body: np.ones(self.shape, bool)}


class _Step(int):
    """The value of a loop's iterator."""

    steps: range


class EagerCore:
    """Stands for the module `pypto`. `Eager` adds the ops that compute."""

    DT_FP32, DT_FP16, DT_BF16, DT_INT32, DT_INT8, DT_BOOL = DTYPES
    min, max = staticmethod(min), staticmethod(max)

    def __init__(self, avoided: Collection[Trait]) -> None:
        self._avoided, self.traits = avoided, set[Trait]()
        self.work = 0
        """The number of tiles so far, which tells how long a compilation takes."""
        self.vector_tile: Shape = ()
        self.cube_tile: tuple[Sequence[int], ...] = ()
        self.body = 0
        """Counts the stretches of code between the starts and ends of steps of loops."""

    def note(self, trait: Trait, condition: bool) -> None:
        """Record that the kernel has a trait, if the condition holds."""
        if condition:
            require(trait not in self._avoided, f"it avoids {trait}")
            self.traits.add(trait)

    def _use(self, x: Tensor) -> None:
        self.note(Trait.PADDING_FROM_ELSEWHERE, x.is_padded and x.made_in != self.body)
        x.read_in = self.body

    def read(self, x: Tensor) -> np.ndarray:
        """The values of an operand."""
        require(not x.is_dynamic, "only a view reads a tensor with a dynamic axis")
        require(not np.isnan(x.values).any(), "a tensor is written before it is read")
        self._use(x)
        return x.values

    def result(self, dtype: str, shape: Sequence[int], values: np.ndarray) -> Tensor:
        """A new tensor, if its dtype holds the values exactly."""
        require(0 < math.prod(shape) <= _MOST_ELEMENTS and values.size, "no tensor is empty")
        fits = all(valid <= extent for valid, extent in zip(values.shape, shape, strict=True))
        require(fits, "a valid shape lies inside the shape")
        self.require_exact(dtype, values)
        return Tensor(self, dtype, tuple(shape), values, made_in=self.body)

    def require_exact(self, dtype: str, values: np.ndarray) -> None:
        require(np.abs(values).max() <= DTYPES[dtype].largest, "no op rounds")

    def require_tile(self, shape: Shape, *dtypes: str, whole: Sequence[int] = ()) -> None:
        """The vector tile must suit an op on `shape`, and must not cut the axes in `whole`."""
        tile, sizes = self.vector_tile, [DTYPES[each].bytes for each in dtypes]
        require(2 <= len(shape) <= 4, "vector ops take 2 to 4 dimensions")
        require(len(tile) == len(shape), "a tile has the rank of its tensor")
        require(tile[-1] * min(sizes) % BLOCK_BYTES == 0, "a tile's rows are aligned")
        require(math.prod(tile) * max(sizes) <= LARGEST_TILE_BYTES, "a tile fits its buffer")
        require(all(tile[axis] >= shape[axis] for axis in whole), "this axis is not cut")
        require((count := count_tiles(shape, tile)) <= _MOST_TILES, "there are few tiles")
        self.work += count

    def binary(
        self, function: Callable[..., Any], x: Tensor, y: Tensor | float, dtype: str | None = None
    ) -> Tensor:
        """An elementwise op on two tensors, or on a tensor and a number."""
        require(x.dtype in NUMBERS, "arithmetic takes floats or int32")
        shape, other = x.shape, y
        if isinstance(y, Tensor):
            require((x.dtype, len(x.shape)) == (y.dtype, len(y.shape)), "operands are alike")
            spread = [axis for axis in range(len(shape)) if x.shape[axis] != y.shape[axis]]
            require(len(spread) <= 1, "at most one axis is broadcast")
            for axis in range(len(shape)):
                is_spread = axis in spread and 1 in (x.shape[axis], y.shape[axis])
                agree = (x.shape[axis], x.valid[axis]) == (y.shape[axis], y.valid[axis])
                require(is_spread or agree, "operands have the same valid shape")
            shape, other = tuple(map(max, x.shape, y.shape)), self.read(y)
        else:
            require(isinstance(y, float) == (x.dtype in FLOATS), "a number has the tensor's kind")
        self.require_tile(shape, x.dtype, dtype or x.dtype)
        return self.result(dtype or x.dtype, shape, function(self.read(x), other).astype(float))

    def set_vec_tile_shapes(self, *extents: int) -> None:
        require(0 < len(extents) <= 4 and min(extents) > 0, "a tile has 1 to 4 positive extents")
        self.vector_tile = extents

    def set_pass_options(self, **options: Any) -> None:
        for each in options.values():
            require(not isinstance(each, dict) or each.get(-1, 0) > 0, "a count is positive")

    def loop(self, *bounds: int, unroll_list: Sequence[int] = (1,)) -> Iterator[int]:
        steps, tiles = range(*bounds), (self.vector_tile, self.cube_tile)
        require(0 < len(steps) <= _MOST_STEPS, "a loop has a few steps")
        require(1 in unroll_list and min(unroll_list) > 0, "the last steps go one by one")
        require(len(set(unroll_list)) == len(unroll_list), "unroll factors differ")
        for number in steps:
            self.body += 1
            self.vector_tile, self.cube_tile = tiles
            step = _Step(number)
            step.steps = steps
            yield step
        self.body += 1
        self.vector_tile, self.cube_tile = (), ()

    def is_loop_begin(self, step: _Step) -> bool:
        return step == step.steps[0]

    def is_loop_end(self, step: _Step) -> bool:
        return step == step.steps[-1]

    def tensor(self, shape: Sequence[int], dtype: str) -> Tensor:
        require(0 < math.prod(shape) <= _MOST_ELEMENTS, "no tensor is empty")
        return Tensor(self, dtype, tuple(shape), np.full(shape, np.nan), is_writable=True)

    def view(
        self,
        x: Tensor,
        shape: Sequence[int],
        offsets: Sequence[int],
        *,
        valid_shape: Sequence[int] | None = None,
    ) -> Tensor:
        require(len(shape) == len(offsets) == len(x.shape), "a view keeps the rank")
        require(min(offsets) >= 0, "a view starts inside its tensor")
        values = x.values[block_at(offsets, valid_shape or shape)]
        require(valid_shape in (None, list(values.shape)), "a valid block lies inside its source")
        is_inside = all(np.add(offsets, shape) <= x.shape)
        require(is_inside or x.is_writable, "only a view of storage reaches past its end")
        self._use(x)
        result = self.result(x.dtype, shape, values)
        result.is_view = True
        return result

    def assemble(self, x: Tensor, offsets: Sequence[int], into: Tensor) -> None:
        require(into.is_writable and into.dtype == x.dtype, "an assemble writes into storage")
        require(len(x.shape) == len(into.shape), "an assemble keeps the rank")
        self.require_tile(x.shape, x.dtype)
        values, block = self.read(x), block_at(offsets, x.valid)
        require(min(offsets) >= 0 and into.values[block].shape == x.valid, "it lies inside")
        require(into.read_in != self.body, "a body does not write a tensor that it has read")
        written = into.written_in.setdefault(self.body, np.zeros(into.shape, bool))
        require(not written[block].any(), "a body writes an element once")
        written[block] = True
        into.made_in = self.body
        into.values = into.values.copy()
        into.values[block] = values

    def reshape(
        self, x: Tensor, shape: Sequence[int], *, valid_shape: Sequence[int] | None = None
    ) -> Tensor:
        require(math.prod(shape) == math.prod(x.shape), "a reshape keeps the size")
        require(tuple(shape) != x.shape, "a reshape changes the shape")
        require(2 <= len(shape) <= 4 and self.vector_tile, "a tile is set")
        valid, places = valid_shape or shape, np.arange(math.prod(shape))
        before = places.reshape(x.shape)[tuple(map(slice, x.valid))]
        after = places.reshape(shape)[tuple(map(slice, valid))]
        require(np.array_equal(before.ravel(), after.ravel()), "valid elements stay in place")
        return self.result(x.dtype, shape, self.read(x).reshape(valid))

    def unsqueeze(self, x: Tensor, axis: int) -> Tensor:
        require(axis <= len(x.shape) <= 3 and self.vector_tile, "the result has up to 4 axes")
        shape = (*x.shape[:axis], 1, *x.shape[axis:])
        return self.result(x.dtype, shape, np.expand_dims(self.read(x), axis))

    def concat(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        first = parts[0]
        shape = list(first.shape)
        shape[axis] = sum(each.shape[axis] for each in parts)
        require(len(parts) >= 2, "a concat has two parts or more")
        for each in parts:
            require(each.dtype == first.dtype != "DT_BOOL", "the parts have one dtype")
            require(not each.is_padded, "a concat infers no valid shape, so its parts are whole")
            rest = np.delete(each.shape, axis), np.delete(shape, axis)
            require(np.array_equal(*rest), "the other extents are equal")
        self.require_tile(tuple(shape), first.dtype)
        self.note(Trait.REPEATED_PART, len(set(parts)) < len(parts))
        return self.result(first.dtype, shape, np.concatenate(list(map(self.read, parts)), axis))
