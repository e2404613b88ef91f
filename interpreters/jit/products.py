"""One tile of a matrix product, computed into a kernel's scratch memory.

    for each block of the shared axis:
        pack the right factor's block as words, in panels of a few vectors' width
        for each strip of a few rows:
            pack the left factor's strip as words
            for each panel, with the totals of the strip in registers:
                for each word along the shared axis: add its products

Only these blocks are ever widened, and they stay in the cache. The left factor is dense along the
shared axis, and the right one along that or along its rows.

With very few rows, packing would take longer than multiplying. Each vector of the right factor is
then used as it is read, and the totals stay in memory.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ...numerics.dtypes import DType
from .ir import I64, POINTER, Function, Integer, Type, Value, constant
from .lanes import Lanes
from .multipliers import Multiplier, multiplier_for
from .native import Library, Target, made_once
from .staging import transposed_lines

THIN_ROWS = 4
MOST_STRIP_ROWS, WIDEST_PANEL = 6, 64
"""The totals are padded by this much, so that the last strip and the last panel are whole."""
_SIZES = ("pitch", "left_pitch", "right_pitch", "rows", "columns", "depth")
_BLOCK_WORDS, _SMALL_BLOCK_WORDS = 1 << 16, 1 << 13
"""A block fits the second cache, or the first if a single strip is to use it."""
_SHORTEST_SPAN = 4
_ROWS_AHEAD = 4


class Recipe(NamedTuple):
    """All that the code of a product depends on."""

    left: DType
    right: DType
    is_transposed: bool
    """Whether the right factor is dense along the shared axis."""
    strip_rows: int
    panel_vectors: int
    is_thin: bool = False
    """Whether there is one strip of at most `THIN_ROWS`."""
    prefetches: bool = True
    """Whether the right factor is fetched ahead of its use."""


def strip_rows(rows: int) -> int:
    """Return the height of a strip: the least that covers `rows` in the fewest strips."""
    return math.ceil(rows / math.ceil(rows / MOST_STRIP_ROWS))


def panel_vectors(columns: int, target: Target) -> int:
    """Return how many vectors wide a panel is, for a result with `columns` columns."""
    most = 4 if target.has_masks else 2
    return min(most, math.ceil(columns / target.words_per_vector))


@made_once
def multiplication(recipe: Recipe, target: Target) -> Library:
    """Return the library whose function `multiply` computes one tile of a product."""
    return Library(product_text(recipe, target), target, "multiply")


def product_text(recipe: Recipe, target: Target) -> str:
    """Return the LLVM IR of `multiply(totals, left, right, ...)`, which then takes `_SIZES`."""
    has_plain_words = multiplier_for(recipe.left, recipe.right, target).PER_WORD == 1
    if not (recipe.is_thin and has_plain_words):
        return _Product(recipe, target).text()
    prefetches = recipe.prefetches and not recipe.is_transposed
    return _ThinProduct(recipe._replace(prefetches=prefetches), target).text()


class _Product:
    LONGEST_SPAN = 512

    def __init__(self, recipe: Recipe, target: Target) -> None:
        self.recipe, self.target = recipe, target
        self.code = code = Function()
        self.multiplier = multiplier_for(recipe.left, recipe.right, target)(code, target)
        self.vector, self.per_word = self.multiplier.vector, self.multiplier.PER_WORD
        self.word, self.panel = self.vector.element, self.vector.width * recipe.panel_vectors
        self.pitch, self.rows, self.columns, self.depth = (
            Value(I64, f"%{name}") for name in ("pitch", "rows", "columns", "depth")
        )
        self.width = code.rounded_up(self.columns, self.panel)
        self.span = self._span()
        """The words of a block along the shared axis."""
        # One more word keeps the panels from falling on the same lines of the cache.
        self.panel_pitch = code.binary("add", self.span, 1)
        self.block = code.allocate(self.word, self._block_size())
        self.strip = code.variable(Type(self.word), recipe.strip_rows * self.LONGEST_SPAN)
        self.excess = [code.variable(self.vector) for _ in range(recipe.strip_rows)]
        """For each row of a strip, what the multiplier's `RIGHT_ZERO` adds to its totals."""

    def _span(self) -> Value:
        code = self.code
        is_one_strip = code.compare("sle", self.rows, self.recipe.strip_rows)
        words = code.select(is_one_strip, _SMALL_BLOCK_WORDS, _BLOCK_WORDS)
        multiple = self.vector.width if self.recipe.is_transposed else _SHORTEST_SPAN
        span = code.rounded_up(code.binary("udiv", words, self.width), multiple)
        return code.intrinsic("umin", span, self.LONGEST_SPAN)

    def _block_size(self) -> Value:
        return self.code.binary("mul", self.panel_pitch, self.width)

    def text(self) -> str:
        code = self.code
        step = code.binary("mul", self.span, self.per_word)
        # With no depth at all, one empty block gives the zeros.
        with code.loop(0, code.intrinsic("smax", self.depth, 1), step) as first:
            count = code.intrinsic("smin", code.binary("sub", self.depth, first), step)
            self._add_block(first, count)
        sizes = ", ".join(f"i64 %{name}" for name in _SIZES)
        pointers = "ptr noalias %totals, ptr %left, ptr %right"
        return code.text(f"define void @multiply({pointers}, {sizes}) nounwind")

    def _add_block(self, first: Value, count: Value) -> None:
        code = self.code
        words = code.binary("udiv", code.rounded_up(count, self.per_word), self.per_word)
        if self.recipe.is_transposed:
            self._pack_columns(first, count)
        else:
            self._pack_rows(first, count, words)
        with code.loop(0, self.rows, self.recipe.strip_rows) as row:
            self._pack_strip(row, first, count)
            self._multiply_strip(row, words, is_first=code.compare("eq", first, 0))

    # Packing

    def _line(self, factor: str, line: Integer, first: Integer) -> Value:
        """Return the address of a factor's element `first` in one of its dense lines."""
        code = self.code
        position = code.binary("mul", line, Value(I64, f"%{factor}_pitch"))
        element = f"i{8 * getattr(self.recipe, factor).itemsize}"
        return code.offset(
            Value(POINTER, f"%{factor}"), element, code.binary("add", position, first)
        )

    def _lines(
        self, factor: str, start: Integer, count: int, end: Value, first: Integer
    ) -> list[Value]:
        """Return `count` lines from `start` on. The last before `end` stands in for any beyond."""
        code, last = self.code, self.code.binary("sub", end, 1)
        lines = (code.intrinsic("smin", code.binary("add", start, i), last) for i in range(count))
        return [self._line(factor, line, first) for line in lines]

    def _load(self, factor: str, lanes: Lanes, lines: list[Value], ahead: int) -> list[Value]:
        """Load a piece of each line, and prefetch that piece of the line that is `ahead` of it."""
        code, dtype = self.code, getattr(self.recipe, factor).storage
        distance = code.binary("mul", Value(I64, f"%{factor}_pitch"), ahead * dtype.itemsize)
        if factor == "left" or self.recipe.prefetches:
            for line in lines:
                lanes.prefetch(dtype, code.offset(line, "i8", distance))
        return lanes.load([(dtype, line) for line in lines])

    def _right_words(self, elements: Value) -> Value:
        words, zero = self.multiplier.words(elements, self.recipe.right), self.multiplier.RIGHT_ZERO
        return self.code.binary("xor", words, zero) if zero else words

    def _in_block(self, column: Value, word: Integer) -> Value:
        """Return the address of a packed word of the right factor."""
        code = self.code
        within = code.binary("urem", column, self.panel)
        start = code.binary("mul", code.binary("sub", column, within), self.panel_pitch)
        position = code.binary("add", start, code.binary("mul", word, self.panel))
        position = code.binary("add", position, within)
        return code.offset(self.block, self.word, position)

    def _pack_rows(self, first: Value, count: Value, words: Value) -> None:
        """Pack a right factor with dense rows. The rows that share a word are interleaved."""
        code, end = self.code, self.code.binary("add", first, count)
        # LLVM makes slow code of a vector whose width is no power of two.
        step = self.panel if self.panel.bit_count() == 1 else self.vector.width
        with code.loop(0, words) as word:
            row = code.binary("add", first, code.binary("mul", word, self.per_word))
            lines = self._lines("right", row, self.per_word, end, 0)
            exist = [
                code.compare("slt", code.binary("add", row, i), end)
                for i in range(1, self.per_word)
            ]
            with code.loop(0, self.columns, step) as column:
                lanes = Lanes(code, self.target, step, column, self.columns)
                pieces = self._load("right", lanes, lines, _ROWS_AHEAD)
                for i, exists in enumerate(exist, 1):
                    pieces[i] = code.select(exists, pieces[i], constant(pieces[i].type, 0))
                code.store(
                    self._right_words(self._interleaved(pieces)), self._in_block(column, word)
                )

    def _interleaved(self, pieces: list[Value]) -> Value:
        if len(pieces) == 1:
            return pieces[0]
        even, odd = self._interleaved(pieces[::2]), self._interleaved(pieces[1::2])
        width = even.type.width
        return self.code.shuffle(even, odd, (i // 2 + i % 2 * width for i in range(2 * width)))

    def _pack_columns(self, first: Value, count: Value) -> None:
        """Pack a right factor with dense columns, which are transposed in squares of words."""
        code, side = self.code, self.vector.width
        with code.loop(0, self.width, side) as column:
            lines = self._lines("right", column, side, self.columns, first)
            with code.loop(0, count, side * self.per_word) as k:
                square = self._square(lines, k, count)
                corner = self._in_block(column, code.binary("udiv", k, self.per_word))
                for i, words in enumerate(square):
                    code.store(words, code.offset(corner, self.word, i * self.panel))

    def _square(self, lines: list[Value], k: Value, count: Value) -> list[Value]:
        """Return, for each word from element `k` on, a vector of that word in every line."""
        lanes = Lanes(self.code, self.target, len(lines) * self.per_word, k, count)
        pieces = self._load("right", lanes, lines, len(lines))
        return transposed_lines(self.code, list(map(self._right_words, pieces)))

    def _left(self, row: int, word: Value) -> Value:
        scalar = self.code.load(Type(self.word), self._in_strip(row, word))
        return self.code.splat(scalar, self.vector.width)

    def _in_strip(self, row: int, word: Value) -> Value:
        position = self.code.binary("add", word, row * self.LONGEST_SPAN)
        return self.code.offset(self.strip, self.word, position)

    def _pack_strip(self, row: Integer, first: Value, count: Value) -> None:
        code, multiplier, height = self.code, self.multiplier, self.recipe.strip_rows
        lines = self._lines("left", row, height, self.rows, first)
        for excess in self.excess:
            code.store(constant(self.vector, 0), excess)
        with code.loop(0, count, step := self.vector.width * self.per_word) as k:
            pieces = self._load("left", Lanes(code, self.target, step, k, count), lines, height)
            for i, (piece, excess) in enumerate(zip(pieces, self.excess, strict=True)):
                words = multiplier.words(piece, self.recipe.left)
                code.store(words, self._in_strip(i, code.binary("udiv", k, self.per_word)))
                if multiplier.RIGHT_ZERO:
                    zeros = constant(self.vector, multiplier.RIGHT_ZERO)
                    so_far = code.load(self.vector, excess)
                    code.store(multiplier.add_products(so_far, words, zeros), excess)

    # Multiplying

    def _multiply_strip(self, row: Value, words: Value, is_first: Value) -> None:
        if (fallback := self.multiplier.fallback()) is None:
            return self._multiply_panels(self.multiplier, row, words, is_first)
        is_needed, slower = fallback
        for is_slow in self.code.branches(is_needed, is_likely=False):
            self._multiply_panels(slower if is_slow else self.multiplier, row, words, is_first)

    def _multiply_panels(
        self, multiplier: Multiplier, row: Value, words: Value, is_first: Value
    ) -> None:
        code, vector, recipe = self.code, self.vector, self.recipe
        rows, across = range(recipe.strip_rows), range(0, self.panel, vector.width)
        totals = {(i, j): code.variable(vector) for i in rows for j in across}
        excess = [code.load(vector, variable) for variable in self.excess if multiplier.RIGHT_ZERO]
        excess = [code.splat(code.folded("add", lanes), vector.width) for lanes in excess]
        starts = [code.binary("mul", code.binary("add", row, i), self.pitch) for i in rows]
        with code.loop(0, self.columns, self.panel) as column:
            corner = code.offset(Value(POINTER, "%totals"), self.word, column)
            lines = [code.offset(corner, self.word, start) for start in starts]
            homes = {(i, j): code.offset(lines[i], self.word, j) for i, j in totals}
            for starts_at_zero in code.branches(is_first, is_likely=False):
                for at, total in totals.items():
                    so_far = constant(vector, 0) if starts_at_zero else code.load(vector, homes[at])
                    code.store(so_far, total)
            panel = self._in_block(column, 0)
            with code.loop(0, words) as word:
                line = code.offset(panel, self.word, code.binary("mul", word, self.panel))
                right = {j: code.load(vector, code.offset(line, self.word, j)) for j in across}
                for i in rows:
                    left = self._left(i, word)
                    for j in across:
                        so_far = code.load(vector, totals[i, j])
                        code.store(multiplier.add_products(so_far, left, right[j]), totals[i, j])
            for (i, j), total in totals.items():
                value = multiplier.finished(code.load(vector, total))
                code.store(code.binary("sub", value, excess[i]) if excess else value, homes[i, j])


class _ThinProduct(_Product):
    """A product of very few rows, which packs no right factor. Its words hold one element."""

    # It packs no block, and the CPU prefetches long runs by itself.
    LONGEST_SPAN = 4096

    def _span(self) -> Value:
        return constant(I64, self.LONGEST_SPAN)

    def _block_size(self) -> Value:
        return constant(I64, 0)

    def _add_block(self, first: Value, count: Value) -> None:
        code, side = self.code, self.vector.width
        with code.when(code.compare("eq", first, 0)), code.loop(0, self.columns, side) as column:
            for home in self._homes(column):
                code.store(constant(self.vector, 0), home)
        self._pack_strip(0, first, count)
        if self.recipe.is_transposed:
            with code.loop(0, self.columns, side) as column:
                lines = self._lines("right", column, side, self.columns, first)
                with code.loop(0, count, side) as k:
                    self._add(self._square(lines, k, count), k, column)
            return
        end = code.binary("add", first, count)
        with code.loop(0, count, _SHORTEST_SPAN) as k:
            lines = self._lines("right", code.binary("add", first, k), _SHORTEST_SPAN, end, 0)
            exist = [
                code.compare("slt", code.binary("add", k, i), count) for i in range(len(lines))
            ]
            with code.loop(0, self.columns, side) as column:
                lanes = Lanes(code, self.target, side, column, self.columns)
                words = map(self._right_words, self._load("right", lanes, lines, _ROWS_AHEAD))
                zero = constant(self.vector, 0)
                self._add(
                    [code.select(*pair, zero) for pair in zip(exist, words, strict=True)], k, column
                )

    def _homes(self, column: Value) -> list[Value]:
        code = self.code
        corner = code.offset(Value(POINTER, "%totals"), self.word, column)
        rows = range(self.recipe.strip_rows)
        return [code.offset(corner, self.word, code.binary("mul", self.pitch, i)) for i in rows]

    def _add(self, rights: list[Value], k: Value, column: Value) -> None:
        """Add the products with `rights`, the right factor's rows from `k` on, at `column`."""
        code, multiplier = self.code, self.multiplier
        for row, home in enumerate(self._homes(column)):
            total = code.load(self.vector, home)
            for i, right in enumerate(rights):
                total = multiplier.add_products(
                    total, self._left(row, code.binary("add", k, i)), right
                )
            code.store(multiplier.finished(total), home)
