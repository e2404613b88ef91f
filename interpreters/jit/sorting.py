"""The least keys of each row, in order. A full sort is the case in which all are wanted.

    for each vector of a row:
        append to the row's output the keys that may still be among the least
        if that is getting full: sort it, keep the least, and lower the bound for the others
    sort the output

An entry is a key of 32 bits above its position, so no two are equal and the sort is stable. The
sort is a bitonic network on vectors, which has no branch that depends on the keys.
"""

from __future__ import annotations

from collections.abc import Sequence

from .frame import Place, Tile
from .ir import I32, I64, POINTER, Function, Type, Value, constant, integers
from .lanes import Lanes
from .native import Library, Target, made_once
from .tiling import MAX_ROWS, WIDEST_VECTOR

_ENTRIES = Type("i64", 16)
_APPENDED_AT_ONCE, _FEWEST_SORTED = 8, 32


def capacity_for(wanted: int, length: int) -> int:
    """Return how many entries a row of the output needs while it is being sorted."""
    return min(length, max(2 * wanted, _FEWEST_SORTED) + WIDEST_VECTOR) + _ENTRIES.width


class SortSink:
    """The sink of a sort, which takes a key for each element.

    The extent of the axis of `place` is the number of keys that are wanted.
    """

    def __init__(self, code: Function, place: Place, length: Value) -> None:
        self.code, self.place, self._length, self._wanted = code, place, length, place.axis[0]
        self._full = code.intrinsic("smax", code.binary("mul", self._wanted, 2), _FEWEST_SORTED)
        self._count, self._bound = code.variable(I64), code.variable(I32)
        # A long row that is staged comes in several tiles.
        self._counts, self._bounds = code.variable(I64, MAX_ROWS), code.variable(I32, MAX_ROWS)

    def start_row(self, tile: Tile, row: Value) -> None:
        code, self._tile, self._entries = self.code, tile, self.place.row_start(tile, row)
        self._saved = code.offset(self._counts, "i64", row), code.offset(self._bounds, "i32", row)
        is_new = code.compare("eq", tile.first_column, 0)
        code.store(code.select(is_new, 0, code.load(I64, self._saved[0])), self._count)
        bound = code.select(is_new, constant(I32, -1), code.load(I32, self._saved[1]))
        code.store(bound, self._bound)

    def add(self, values: Sequence[Value], lanes: Lanes) -> None:
        code, (keys,) = self.code, values
        passes = code.compare("ule", keys, code.splat(code.load(I32, self._bound), lanes.width))
        passes = lanes.filled(passes, constant(passes.type, 0))
        with code.when(code.any(passes)):
            count = self._append(
                keys, passes, code.binary("add", self._tile.first_column, lanes.column)
            )
            code.store(count, self._count)
            with code.when(code.compare("sge", count, self._full)):
                self._keep_least(count)

    def _append(self, keys: Value, passes: Value, first: Value) -> Value:
        code, width = self.code, _APPENDED_AT_ONCE
        count, start = code.load(I64, self._count), code.splat(first, width)
        pieces = zip(code.pieces(keys, width), code.pieces(passes, width), strict=True)
        for n, (piece, mask) in enumerate(pieces):
            positions = code.binary(
                "add", start, integers("i64", range(n * width, (n + 1) * width))
            )
            entries = code.binary(
                "or", code.binary("shl", code.convert("zext", piece, "i64"), 32), positions
            )
            packed = code.intrinsic("experimental.vector.compress", entries, mask, entries)
            code.store(packed, code.offset(self._entries, "i64", count))
            bits = code.convert("zext", code.reinterpret(mask, Type(f"i{width}")), "i64")
            count = code.binary("add", count, code.intrinsic("ctpop", bits))
        return count

    def _keep_least(self, count: Value) -> None:
        """Sort and keep the least entries. A later key must be below the last, which wins a tie."""
        code = self.code
        code.run(self.place.stager.name, self._entries, count)
        code.store(self._wanted, self._count)
        last = code.load(
            I64, code.offset(self._entries, "i64", code.binary("sub", self._wanted, 1))
        )
        key = code.convert("trunc", code.binary("lshr", last, 32), "i32")
        code.store(code.intrinsic("usub.sat", key, constant(I32, 1)), self._bound)

    def finish_row(self) -> None:
        code, count = self.code, self.code.load(I64, self._count)
        code.store(count, self._saved[0])
        code.store(code.load(I32, self._bound), self._saved[1])
        end = code.binary("add", self._tile.first_column, self._tile.columns)
        with code.when(code.compare("eq", end, self._length)):
            code.run(self.place.stager.name, self._entries, count)


@made_once
def sorter(target: Target) -> Library:
    """Return the library whose function `sort` sorts a row of entries."""
    return Library(sorter_text(), target, "sort")


def sorter_text() -> str:
    """Return the IR of `sort(entries, count)`, which pads its last vector with greatest entries."""
    code, entries, count = Function(), Value(POINTER, "%entries"), Value(I64, "%count")
    code.store(constant(_ENTRIES, -1), code.offset(entries, "i64", count))
    vectors = code.binary("udiv", code.rounded_up(count, _ENTRIES.width), _ENTRIES.width)
    code.run("@order", entries, vectors)
    header = "define void @sort(ptr %entries, i64 %count) nounwind"
    return "\n".join([code.text(header), _network("order"), _network("merge")])


def _network(name: str) -> str:
    """Return the IR of `order`, which sorts vectors, or `merge`, for a bitonic sequence of them.

    Every comparison leaves the lesser entry first. So the network for a power of two serves any
    smaller number, without the comparisons that reach beyond the end.
    """
    code, entries, count = Function(), Value(POINTER, "%entries"), Value(I64, "%count")

    def at(vector: Value) -> Value:
        return code.offset(entries, str(_ENTRIES), vector)

    def turned(x: Value) -> Value:
        return code.shuffle(x, x, reversed(range(_ENTRIES.width))) if name == "order" else x

    for is_one in code.branches(code.compare("ule", count, 1), is_likely=False):
        if is_one:
            code.store(_within_vector(code, code.load(_ENTRIES, entries), name), entries)
            continue
        zeros = code.intrinsic("ctlz", code.binary("sub", count, 1), constant(Type("i1"), 0))
        half = code.binary("shl", 1, code.binary("sub", 63, zeros))
        rest = code.binary("sub", count, half)
        parts = (entries, half), (at(half), rest)
        for part in parts if name == "order" else ():
            code.run("@order", *part)
        with code.loop(0, rest) as i:
            mirrored = code.binary("sub", code.binary("sub", half, 1), i)
            first, second = at(mirrored if name == "order" else i), at(code.binary("add", half, i))
            a, b = code.load(_ENTRIES, first), turned(code.load(_ENTRIES, second))
            code.store(code.intrinsic("umin", a, b), first)
            code.store(turned(code.intrinsic("umax", a, b)), second)
        for part in parts:
            code.run("@merge", *part)
    return code.text(f"define internal void @{name}(ptr %entries, i64 %count) nounwind")


def _within_vector(code: Function, x: Value, name: str) -> Value:
    """Emit that network on the lanes of `x`. In each step, lane `i` meets lane `i ^ flipped`."""
    width = _ENTRIES.width

    def merging(lanes: int) -> list[int]:
        return [lanes >> n for n in range(1, lanes.bit_length())]

    def ordering(lanes: int) -> list[int]:
        return [*ordering(lanes // 2), lanes - 1, *merging(lanes // 2)] if lanes > 1 else []

    for flipped in ordering(width) if name == "order" else merging(width):
        other = code.shuffle(x, x, (lane ^ flipped for lane in range(width)))
        lesser, greater = (code.intrinsic(op, x, other) for op in ("umin", "umax"))
        # The higher lane of each pair takes the greater entry.
        lanes = (i + width if (i ^ flipped) < i else i for i in range(width))
        x = code.shuffle(lesser, greater, lanes)
    return x
