"""The integer ops of `arith` on the scalars that bounds, offsets and conditions are made with.

Such an integer is a size. It is held as a signed number, except that an `i1` is 0 or 1.
"""

from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Operation, SSAValue

from ....dialects.ascend.sizes import Size, all_of, apply, at_most, interval
from ....dialects.mlir.arith import IndexCastUIOp
from ....numerics.errors import CannotRun
from ...backend import Backend

ON_SIZES: dict[type[Operation], Callable[..., Size]] = {}
"""What each op gives, from the op, the backend and its operands."""


def _width(value: SSAValue) -> int:
    if isinstance(value.type, IndexType):
        return 64
    if not isinstance(value.type, IntegerType) or not 1 <= value.type.bitwidth <= 64:
        raise CannotRun(f"cannot be run on {value.type}, but only on integers of up to 64 bits")
    return value.type.bitwidth


def wrapped(x: Size, result: SSAValue) -> Size:
    """Return `x` wrapped to the width of `result`, as a signed number, or 0 or 1 for an `i1`."""
    width, (low, high) = _width(result), interval(x)
    least = 0 if width == 1 else -(1 << width - 1)
    if least <= low and high < least + (1 << width):
        return x
    if width == 64:
        return apply("wrap", x)
    return apply("bitand", apply("wrap", x - least), (1 << width) - 1) + least


def _signed(x: Size, value: SSAValue) -> Size:
    return -x if _width(value) == 1 else x


def _unsigned(b: Backend, x: Size, value: SSAValue) -> Size:
    if (width := _width(value)) < 64:
        return x if interval(x)[0] >= 0 else apply("bitand", x, (1 << width) - 1)
    b.require(at_most(0, x), "takes {} as an unsigned number, which needs more than 63 bits", x)
    return x


def _unsigned_key(x: Size, value: SSAValue) -> Size:
    """A signed number that sorts as `x` does without a sign."""
    return x if _width(value) == 1 else wrapped(x - (1 << (_width(value) - 1)), value)


def _bits_and(x: Size, y: Size) -> Size:
    return apply("bitand", x, y)


_ON_BITS: dict[type[Operation], Callable[[Size, Size], Size]] = {
    arith.AddiOp: lambda x, y: x + y,
    arith.SubiOp: lambda x, y: x - y,
    arith.MuliOp: lambda x, y: x * y,
    arith.AndIOp: _bits_and,
    arith.OrIOp: lambda x, y: x + y - _bits_and(x, y),
    arith.XOrIOp: lambda x, y: x + y - 2 * _bits_and(x, y),
}
_DIVISIONS: dict[type[Operation], str] = {
    **dict.fromkeys((arith.DivSIOp, arith.DivUIOp), "truncdiv"),
    **dict.fromkeys((arith.CeilDivSIOp, arith.CeilDivUIOp), "ceildiv"),
    **dict.fromkeys((arith.RemSIOp, arith.RemUIOp), "rem"),
    arith.FloorDivSIOp: "floordiv",
}
_EXTREMES = (arith.MinSIOp, arith.MinUIOp, arith.MaxSIOp, arith.MaxUIOp)
_SHIFTS = (arith.ShLIOp, arith.ShRSIOp, arith.ShRUIOp)
_CASTS = (arith.IndexCastOp, IndexCastUIOp, arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp)


def _registered_for(*kinds: type[Operation]) -> Callable[[Callable[..., Size]], None]:
    """Register a function whose result is yet to be wrapped to the width of the op's result."""

    def register(function: Callable[..., Size]) -> None:
        def wrapping(op: Operation, b: Backend, *operands: Size) -> Size:
            for value in (*op.operands, *op.results):
                _width(value)  # This refuses any type but an integer of up to 64 bits.
            return b.compact_size(wrapped(function(op, b, *operands), op.results[0]))

        ON_SIZES.update(dict.fromkeys(kinds, wrapping))

    return register


def _as_read(op: Operation, b: Backend, x: Size) -> Size:
    """An operand of `op`, without a sign if the op's name says so."""
    value = op.operands[0]
    return _unsigned(b, x, value) if op.name.endswith("ui") else _signed(x, value)


@_registered_for(*_ON_BITS)
def _on_bits(op: Operation, b: Backend, x: Size, y: Size) -> Size:
    return _ON_BITS[type(op)](x, y)


@_registered_for(*_DIVISIONS)
def _divide(op: Operation, b: Backend, x: Size, y: Size) -> Size:
    b.require(apply("ne", y, 0), "divides {} by zero", x)
    return apply(_DIVISIONS[type(op)], _as_read(op, b, x), _as_read(op, b, y))


@_registered_for(*_EXTREMES)
def _extreme(op: Operation, b: Backend, x: Size, y: Size) -> Size:
    name, value = op.name.removeprefix("arith.")[:3], op.operands[0]
    if op.name.endswith("si"):
        return apply(name, _signed(x, value), _signed(y, value))
    is_less = _compared("ult", x, y, value)
    return apply("select", is_less, *((x, y) if name == "min" else (y, x)))


@_registered_for(*_SHIFTS)
def _shift(op: Operation, b: Backend, x: Size, count: Size) -> Size:
    most = min(_width(op.results[0]), 63) - 1
    fits = all_of([at_most(0, count), at_most(count, most)])
    b.require(fits, "shifts by {} bits, and not by 0 to {}", count, most)
    factor = apply("exp2", count)
    return x * factor if isinstance(op, arith.ShLIOp) else _as_read(op, b, x) // factor


@_registered_for(*_CASTS)
def _cast(op: Operation, b: Backend, x: Size) -> Size:
    return _as_read(op, b, x)


def _compared(predicate: str, x: Size, y: Size, value: SSAValue) -> Size:
    are_natural = interval(x)[0] >= 0 and interval(y)[0] >= 0
    if predicate[0] == "s":
        x, y = _signed(x, value), _signed(y, value)
    elif predicate[0] == "u" and not are_natural:
        x, y = _unsigned_key(x, value), _unsigned_key(y, value)
    return apply(predicate[-2:], x, y)


@_registered_for(arith.CmpiOp)
def _compare(op: arith.CmpiOp, b: Backend, x: Size, y: Size) -> Size:
    return _compared(arith.CMPI_COMPARISON_OPERATIONS[op.predicate.value.data], x, y, op.lhs)


@_registered_for(arith.SelectOp)
def _select(op: arith.SelectOp, b: Backend, condition: Size, x: Size, y: Size) -> Size:
    return apply("select", condition, x, y)
