"""Copies of a tile between strided memory and dense scratch memory."""

from __future__ import annotations

from .ir import I64, POINTER, Function, Integer, Type, Value
from .native import Library, Target, made_once

_SIDE = 16
_NAMES = ("target_row", "target_column", "source_row", "source_column", "rows", "columns")


@made_once
def stager(itemsize: int, pattern: str, target: Target) -> Library:
    return Library(stager_text(itemsize, pattern), target, "stage")


def pattern_of(row_stride: int, column_stride: int, *, is_read: bool, is_far: bool) -> str:
    if is_read and column_stride == 2:
        return "alternate"
    if is_read and row_stride == 1:
        return "transposed, far" if is_far else "transposed"
    return "any"


def stager_text(itemsize: int, pattern: str) -> str:
    """`stage(target, its strides, source, its strides, rows, columns)`; strides count elements."""
    code, element = Function(), f"i{8 * itemsize}"
    target_row, target_column, source_row, source_column, rows, columns = (
        Value(I64, f"%{name}") for name in _NAMES
    )
    vector = Type(element, _SIDE)

    def place(
        name: str, row_stride: Value, column_stride: Value, row: Integer, column: Integer
    ) -> Value:
        index = code.binary(
            "add", code.binary("mul", row, row_stride), code.binary("mul", column, column_stride)
        )
        return code.offset(Value(POINTER, name), element, index)

    def source(row: Integer, column: Integer) -> Value:
        return place("%source", source_row, source_column, row, column)

    def target(row: Integer, column: Integer) -> Value:
        return place("%target", target_row, target_column, row, column)

    def one_by_one(top: Integer, bottom: Integer, left: Integer) -> None:
        with code.loop(top, bottom) as row, code.loop(left, columns) as column:
            code.store(code.load(Type(element), source(row, column)), target(row, column))

    if pattern == "any":
        one_by_one(0, rows, 0)
    elif pattern == "alternate":
        # The second load starts one early, so that it ends on the last element that is wanted.
        whole = code.binary("and", columns, -_SIDE)
        with code.loop(0, rows) as row, code.loop(0, whole, _SIDE) as column:
            start = source(row, column)
            low, high = (code.load(vector, code.offset(start, element, i)) for i in (0, _SIDE - 1))
            lanes = (2 * i + (2 * i >= _SIDE) for i in range(_SIDE))
            code.store(code.shuffle(low, high, lanes), target(row, column))
        one_by_one(0, rows, whole)
    else:
        whole_rows, whole_columns = (code.binary("and", each, -_SIDE) for each in (rows, columns))
        with code.loop(0, whole_columns, _SIDE) as column, code.loop(0, whole_rows, _SIDE) as row:
            lines = [
                code.load(vector, source(row, code.binary("add", column, i))) for i in range(_SIDE)
            ]
            for i in range(_SIDE if pattern == "transposed, far" else 0):  # the next tile
                code.prefetch(
                    source(row, code.binary("add", code.binary("add", column, i), columns))
                )
            for i, line in enumerate(transposed_lines(code, lines)):
                code.store(line, target(code.binary("add", row, i), column))
        one_by_one(0, whole_rows, whole_columns)
        one_by_one(whole_rows, rows, 0)
    sizes = [f"i64 %{name}" for name in _NAMES]
    parameters = ", ".join(("ptr %target", *sizes[:2], "ptr %source", *sizes[2:]))
    return code.text(f"define void @stage({parameters}) nounwind")


def transposed_lines(code: Function, lines: list[Value]) -> list[Value]:
    """Interleaving each line with the one half a block below, log2 times over, transposes."""
    side, half = len(lines), len(lines) // 2
    for _ in range(half.bit_length()):
        lines = [
            code.shuffle(
                lines[i], lines[i + half], (start + k // 2 + k % 2 * side for k in range(side))
            )
            for i in range(half)
            for start in (0, half)
        ]
    return lines
