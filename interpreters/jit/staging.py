"""Copies of a tile between strided memory and dense scratch memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .ir import I64, POINTER, Function, Integer, Type, Value
from .native import Library, Target, made_once

_SIDE, _CHEAP_SHUFFLE_BYTES = 16, 16
_NAMES = ("target_row", "target_column", "source_row", "source_column", "rows", "columns")


@made_once
def stager(itemsize: int, pattern: str, target: Target) -> Library:
    """Return the library whose function `stage` copies a tile of this `pattern`."""
    return Library(stager_text(itemsize, pattern), target, "stage")


def pattern_of(row_stride: int, column_stride: int, *, is_read: bool, is_far: bool) -> str:
    """Return the name of the fastest way to copy a tile with these strides.

    `is_far` says that the tile is not in the caches, so that the next should be prefetched.
    """
    if is_read and column_stride == 2:
        return "alternate"
    if is_read and row_stride == 1:
        return "transposed, far" if is_far else "transposed"
    return "any"


def stager_text(itemsize: int, pattern: str) -> str:
    """Return the IR of `stage(target, its strides, source, its strides, rows, columns)`.

    The strides count elements.
    """
    code, element = Function(), f"i{8 * itemsize}"
    target_row, target_column, source_row, source_column, rows, columns = (
        Value(I64, f"%{name}") for name in _NAMES
    )
    vector = Type(element, _SIDE)

    def address(
        name: str, row_stride: Value, column_stride: Value, row: Integer, column: Integer
    ) -> Value:
        index = code.binary(
            "add", code.binary("mul", row, row_stride), code.binary("mul", column, column_stride)
        )
        return code.offset(Value(POINTER, name), element, index)

    def source(row: Integer, column: Integer) -> Value:
        return address("%source", source_row, source_column, row, column)

    def target(row: Integer, column: Integer) -> Value:
        return address("%target", target_row, target_column, row, column)

    def one_by_one(first_column: Integer) -> None:
        with code.loop(0, rows) as row, code.loop(first_column, columns) as column:
            code.store(code.load(Type(element), source(row, column)), target(row, column))

    def transpose() -> None:
        with _squares(code, columns) as column, _squares(code, rows) as row:
            starts = [source(row, code.binary("add", column, i)) for i in range(_SIDE)]
            lines = [code.load(vector, start) for start in starts]
            if pattern == "transposed, far":
                to_next_tile = code.binary("mul", columns, source_column)
                for start in starts:
                    code.prefetch(code.offset(start, element, to_next_tile))
            for i, line in enumerate(transposed_lines(code, lines)):
                code.store(line, target(code.binary("add", row, i), column))

    if pattern == "any":
        one_by_one(0)
    elif pattern == "alternate":
        # The second load starts one early, so that it ends on the last element that is wanted.
        whole = code.binary("and", columns, -_SIDE)
        with code.loop(0, rows) as row, code.loop(0, whole, _SIDE) as column:
            start = source(row, column)
            low, high = (code.load(vector, code.offset(start, element, i)) for i in (0, _SIDE - 1))
            lanes = (2 * i + (2 * i >= _SIDE) for i in range(_SIDE))
            code.store(code.shuffle(low, high, lanes), target(row, column))
        one_by_one(whole)
    else:
        has_a_square = code.compare("sge", code.intrinsic("smin", rows, columns), _SIDE)
        for in_squares in code.branches(has_a_square):
            if in_squares:
                transpose()
            else:
                one_by_one(0)
    sizes = [f"i64 %{name}" for name in _NAMES]
    parameters = ", ".join(("ptr %target", *sizes[:2], "ptr %source", *sizes[2:]))
    return code.text(f"define void @stage({parameters}) nounwind")


@contextmanager
def _squares(code: Function, extent: Value) -> Iterator[Value]:
    """Emit a loop over the starts of squares. The last overlaps its neighbour, to be whole."""
    with code.loop(0, extent, _SIDE) as start:
        yield code.intrinsic("smin", start, code.binary("sub", extent, _SIDE))


def transposed_lines(code: Function, lines: list[Value]) -> list[Value]:
    """Return the columns of a square whose rows are `lines`.

    Shuffles are cheapest if they stay within 16 bytes, or move 16 bytes as a whole. So blocks of
    that width are first transposed in themselves, and then change places.
    """
    side = len(lines)
    block = min(side, _CHEAP_SHUFFLE_BYTES // lines[0].type.element_bytes)
    bands = [_blocks_transposed(code, lines[i : i + block]) for i in range(0, side, block)]
    columns = [_blocks_swapped(code, list(group)) for group in zip(*bands, strict=True)]
    return [columns[i % block][i // block] for i in range(side)]


def _blocks_transposed(code: Function, lines: list[Value]) -> list[Value]:
    """Transpose each block, by interleaving each line with that half a block below, log2 times."""
    side, block, half = lines[0].type.width, len(lines), len(lines) // 2
    low = [lane - lane % block + lane % block // 2 + lane % 2 * side for lane in range(side)]
    high = [lane + half for lane in low]
    for _ in range(half.bit_length()):
        pairs = zip(lines[:half], lines[half:], strict=True)
        lines = [code.shuffle(*pair, lanes) for pair in pairs for lanes in (low, high)]
    return lines


def _blocks_swapped(code: Function, lines: list[Value]) -> list[Value]:
    """Give line i every i-th block, by parting the even blocks from the odd, log2 times."""
    side = lines[0].type.width
    block = side // len(lines)
    even = [lane for lane in range(2 * side) if not lane & block]
    odd = [lane + block for lane in even]
    for _ in range((len(lines) // 2).bit_length()):
        pairs = list(zip(lines[::2], lines[1::2], strict=True))
        lines = [code.shuffle(*pair, lanes) for lanes in (even, odd) for pair in pairs]
    return lines
