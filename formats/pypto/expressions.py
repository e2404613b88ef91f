"""PyPTO's integer expressions, which a dump writes as flat lists in prefix order."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from ...dialects.ascend.sizes import Expr, Shape, Size, apply, symbol
from ...dialects.tile.extents import clamp
from ...numerics.errors import AscendError
from ...numerics.limits import NESTING
from .fields import excerpt, expect

_CONSTANT, _SYMBOL, _OPERATION = range(3)
_OPERATORS = "pos neg not + - * truncdiv rem eq ne lt le gt ge min max call min max and or".split()  # noqa: SIM905
_REMEMBERED = 1 << 15
_ATOMS = frozenset((int, str))
_COUNTED = (16, 17, 18)
_OLD_OPERATORS = [*_OPERATORS[:14], "and", "or", "min", "max", "call"]
_CALL = re.compile('"RUNTIME_(Get|COA_|Is)')
_OLD_CALL_HEAD = re.compile(r"\b2,\s*18,\s*\d+,\s*1,\s*$")
_PARAMETER = re.compile(r"COA_GET_PARAM(_OFFSET|_SHAPE|_RAW_?SHAPE|_VALID_SHAPE)?(_MAYBE_CONST)?")
_PARAMETER_GROUPS = {"_OFFSET": 0, "_SHAPE": 1, "_RAWSHAPE": 2, "_RAW_SHAPE": 2, "_VALID_SHAPE": 3}


def has_old_numbering(text: str) -> bool:
    """Releases of 2025 gave a call the number that `max` has now."""
    call = _CALL.search(text)
    return bool(call and _OLD_CALL_HEAD.search(text[max(call.start() - 1000, 0) : call.start()]))


def free_parameter(index: int) -> Size:
    return symbol(f"param{index}")


def computed_size(number: int) -> Expr:
    """The symbol for an element that an expression reads from a computed tensor."""
    return symbol(f"tensor_data{number}")


@dataclass
class Expressions:
    """Reads the expressions of one function."""

    inputs: Collection[str] = ()
    """`ARG_x` is the input `x` if there is one, and else a tensor that the user binds."""
    parameter: Callable[[int], Size] = free_parameter
    """An entry of the list that the root passes to a leaf."""
    old_numbering: bool = False

    def read(self, written: Any) -> Size:
        if type(written) is int:
            return _signed(written)
        items = written if type(written) is list else expect(written, list, "an expression")
        if len(items) == 2 and items[0] == _CONSTANT:
            return _signed(items[1])
        try:
            numbers, tensors = _needs(flat := tuple(items), self.old_numbering)
        except TypeError:  # A list or an object cannot be hashed.
            raise AscendError(f"the expression {excerpt(items)} is not a flat list") from None
        parameters = tuple([(number, self.parameter(number)) for number in numbers])
        inputs = tuple([name for name in tensors if name in self.inputs])
        return _size(flat, self.old_numbering, parameters, inputs)

    def parsed(self, items: Sequence[Any]) -> Size:
        if not _ATOMS.issuperset(map(type, items)):
            raise AscendError(f"the expression {excerpt(items)} is not a flat list")
        rest = iter(items)
        try:
            size = self._next(rest, 0)
        except StopIteration:
            raise AscendError(f"the expression {excerpt(items)} ends too early") from None
        if any(True for _ in rest):
            raise AscendError(f"the expression {excerpt(items)} has items left over")
        return size

    def _next(self, items: Iterator[Any], depth: int) -> Size:
        kind, head = next(items), next(items)
        if kind == _CONSTANT:
            return _signed(head)
        if kind == _SYMBOL:
            name = expect(head, str, "a symbol")
            is_input = name.startswith("ARG_") and name[4:] in self.inputs
            return symbol(name[4:] if is_input else name)
        operators = _OLD_OPERATORS if self.old_numbering else _OPERATORS
        if kind != _OPERATION or type(head) is not int or not 0 <= head < len(operators):
            raise AscendError(f"{excerpt([kind, head])} does not start an expression")
        NESTING.check(depth + 1, "an expression")
        operator = operators[head]
        if operator == "call" or (head in _COUNTED and not self.old_numbering):
            count = expect(next(items), int, "the count of an expression's operands")
        else:
            count = 1 if head < 3 else 2
        operands = [self._next(items, depth + 1) for _ in range(count)]
        match operator, operands:
            case "pos", [a]:
                return a
            case "neg", [a]:
                return -a
            case "-", [a, b]:
                return a - b
            case "call", [Expr(op="symbol", name=name), *arguments]:
                return self._call(name.removeprefix("RUNTIME_"), arguments)
            case "call", _:
                raise AscendError("a call in an expression must start with the function's name")
        return apply(operator, *operands)

    def _call(self, name: str, arguments: list[Size]) -> Size:
        if found := _PARAMETER.fullmatch(name):
            return self._parameter(found[1], bool(found[2]), arguments)
        match name, arguments:
            case "GetViewValidShapeDim", [valid, offset, extent]:
                return clamp(valid - offset, extent)
            case "GetInputShapeDim", _:
                return apply("dim", *arguments)
            case "GetInputData", [tensor, _, *index]:
                return apply("element", tensor, *index)
            case _, [tensor, *index] if name.startswith("GetInputData"):
                return apply("element", tensor, *index)
            case "IsLoopBegin", [index, begin]:
                return apply("eq", index, begin)
            case "IsLoopEnd", [following, end]:
                return apply("ge", following, end)
            case "TernaryOP", [condition, chosen, other]:
                return apply("ne", condition, 0) * chosen + apply("eq", condition, 0) * other
            case "Min" | "Max", _:
                return apply(name.lower(), *arguments)
            case _, [int(number), *_] if name.startswith("GetTensorData"):
                return computed_size(number)
        # Only the device's runtime knows the others, so the user binds each.
        return symbol(re.sub(r"\W+", "_", f"{name} {arguments}").strip("_"))

    def _parameter(self, group: str | None, may_be_constant: bool, arguments: list[Size]) -> Size:
        if may_be_constant and len(arguments) > 2:
            is_constant, value, *arguments = arguments
            if is_constant:
                return value
        match arguments:
            case [int(index)] if group is None:
                return self.parameter(index)
            case [int(rank), int(base), int(axis)] if group:
                return self.parameter(base + 1 + _PARAMETER_GROUPS[group] * rank + axis)
        raise AscendError(f"cannot tell which of a leaf's parameters {arguments} names")


# The tiles of a function, the calls of a leaf and the dumps of a run all repeat their expressions.


@lru_cache(_REMEMBERED)
def _needs(items: tuple[Any, ...], old_numbering: bool) -> tuple[list[int], list[str]]:
    """The parameters that an expression reads, and the tensors that it names."""
    numbers: list[int] = []

    def noted(number: int) -> Size:
        numbers.append(number)
        return free_parameter(number)

    Expressions((), noted, old_numbering).parsed(items)
    return numbers, [x[4:] for x in dict.fromkeys(items) if type(x) is str and x.startswith("ARG_")]


@lru_cache(_REMEMBERED)
def _size(
    items: tuple[Any, ...],
    old_numbering: bool,
    parameters: tuple[tuple[int, Size], ...],
    inputs: tuple[str, ...],
) -> Size:
    return Expressions(inputs, dict(parameters).__getitem__, old_numbering).parsed(items)


class Listed(NamedTuple):
    """What a leaf tells of the list that a call passes for one of its tensors."""

    block: Sequence[int]
    """Its offsets, and then its extents."""
    raw_shapes: Sequence[Sequence[int | None]]
    """The list has one of these."""


class CallArguments:
    """What a root's CALL passes: a list for each tensor of the leaf, and then one for each scalar.

    A tensor's list has a placeholder, and then its offsets, extents, raw shape and valid shape.
    Few entries are ever used, so each is read on demand.
    """

    def __init__(self, lists: Sequence[Sequence[Any]], expressions: Expressions) -> None:
        self._lists, self._read = lists, expressions.read
        self._entries = [entry for each in lists for entry in each]
        self._ends = list(accumulate(map(len, lists)))

    def __getitem__(self, number: int) -> Size:
        """Entries are numbered from 1, through all the lists."""
        if not 1 <= number <= len(self._entries):
            passed = len(self._entries)
            raise AscendError(f"the call passes {passed} parameters, but its leaf reads {number}")
        return self._read(self._entries[number - 1])

    def list_of(self, number: int) -> int:
        return bisect_right(self._ends, number - 1)

    def valid_extent(self, tensor: Listed, axis: int) -> Size | None:
        """Return that of a tensor whose list is not named, if all that may be its list agree."""
        rank = len(tensor.raw_shapes[0])
        wanted = [[[_CONSTANT, extent] for extent in each] for each in tensor.raw_shapes]
        alike = [x for x in self._lists if x[1 + 2 * rank : -rank] in wanted]
        block = [[_CONSTANT, each] for each in tensor.block]
        if exact := [x for x in alike if x[1 : 1 + 2 * rank] == block]:
            return _agreed(self._read(each[axis - rank]) for each in exact)
        # A 0 may be a placeholder, as in the list of a NOP.
        return _agreed(self._read(each[axis - rank]) for each in alike) or None

    def offsets(self, position: int, shape: Sequence[int | None]) -> Shape | None:
        """Those in the list at `position`, if it is for a block of this shape."""
        rank = len(shape)
        for each in self._lists[position : position + 1]:
            if each[1 + rank : 1 + 2 * rank] == [[_CONSTANT, extent] for extent in shape]:
                return tuple(map(self._read, each[1 : 1 + rank]))
        return None

    def scalar(self) -> Size | None:
        """The value of an op's dynamic scalar, if all the scalars agree on it."""
        return _agreed(self._read(each[0]) for each in self._lists if len(each) == 1)


def _agreed(sizes: Iterable[Size]) -> Size | None:
    found = set(sizes)
    return found.pop() if len(found) == 1 else None


def _signed(value: Any) -> int:
    """Negative constants are written as unsigned."""
    if type(value) is int and 0 <= value < 1 << 63:
        return value
    if not -(1 << 63) <= expect(value, int, "a constant") < 1 << 64:
        raise AscendError(f"the constant {excerpt(value)} does not fit in 64 bits")
    return value - (1 << 64) if value >= 1 << 63 else value
