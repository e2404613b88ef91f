"""From a dump's sizes to `index` values: what varies during a run must be an SSA value."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import Any, TypeVar

from xdsl.dialects import arith, tensor
from xdsl.dialects.builtin import IntegerAttr, LocationAttr, UnknownLoc
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.ascend.index_operands import index_value
from ...dialects.ascend.locations import name_value
from ...dialects.ascend.sizes import PREDICATES, Expr, Size, Variable, apply
from ...dialects.ascend.types import static_shape, tensor_type
from ...dialects.tile.create import VecDupOp
from ...dialects.tile.extents import clamp
from ...numerics.dtypes import I32
from ...numerics.errors import AscendError
from ...transforms.lowering.indices import INDEX, INDEX_OPS

_Op = TypeVar("_Op", bound=Operation)


class Indices:
    """Appends ops to a block, and knows the integers that are in scope there."""

    def __init__(
        self, block: Block, argument: Callable[[str], SSAValue | None] = lambda _: None
    ) -> None:
        """`argument` gives the present content of the tensor that a name such as `ARG_x` means."""
        self.block, self._argument = block, argument
        self.location: LocationAttr = UnknownLoc()
        """That of the ops which are added without one."""
        self._defined = ChainMap[Expr, Size]()
        self._lowered: dict[Expr, Size] = {}

    def add(self, op: _Op) -> _Op:
        """Append `op` to the block, and return it."""
        if isinstance(op.location, UnknownLoc):
            op.location = self.location
        self.block.add_op(op)
        return op

    def define(self, name: Expr, size: Size) -> None:
        """Let the symbol or look-up `name` stand for `size` in the rest of the block."""
        self._defined[name] = size
        self.forget()

    def forget(self) -> None:
        """Read each element again from here on, since its tensor may have been written."""
        self._lowered = {}

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Append to `block` for a while. What is defined in it does not outlast it."""
        outer = self.block, self._defined, self.location
        self.block, self._defined = block, self._defined.new_child()
        self.forget()
        yield
        self.block, self._defined, self.location = outer
        self.forget()

    def lowered(self, size: Size) -> Size:
        """Return `size`, with values for its iterators and for what it reads from tensors."""
        if isinstance(size, int):
            return size
        if (known := self._lowered.get(size)) is None:
            known = self._lowered[size] = self._lower(size)
        return known

    def _lower(self, size: Expr) -> Size:
        if size in self._defined or not size.args:
            return self._defined.get(size, size)
        arguments = tuple(map(self.lowered, size.args))
        subject: Any = arguments[0]
        if size.op == "element" and (table := self._argument(subject.name)):
            return self.element(table, arguments[1:])
        return size if arguments == size.args else _applied(size.op, arguments)

    def element(self, table: SSAValue, position: tuple[Size, ...]) -> Size:
        """Append ops that read one integer from `table`, and return it as a size."""
        if len(position) != (rank := len(static_shape(table))):
            raise AscendError(f"a size reads a tensor of rank {rank} with {len(position)} indices")
        indices, dtype = list(map(self._value, position)), table.type.element_type  # pyright: ignore[reportAttributeAccessIssue]
        number = self.add(tensor.ExtractOp(table, indices, dtype)).result
        index = self.add(arith.IndexCastOp(number, INDEX)).result
        name_value(index, f"{table.name_hint}_item")
        return index_value(index)

    def extent(self, x: SSAValue, axis: int) -> Size:
        """Return an extent of `x` as a size, and append a `tensor.dim` if it is dynamic."""
        if (static := static_shape(x)[axis]) is not None:
            return static
        found = self.add(tensor.DimOp(x, self._value(axis))).result
        name_value(found, f"{x.name_hint}_dim{axis}")
        return index_value(found)

    def value(self, size: Size) -> SSAValue:
        """Return an `index` value that holds a size of the dump."""
        return self._value(self.lowered(size))

    def condition(self, size: Size) -> SSAValue:
        """Return an `i1` value that says whether a size of the dump is other than 0."""
        return self._truth(self.lowered(size))

    def _value(self, size: Size) -> SSAValue:
        if isinstance(size, int):
            return self.add(arith.ConstantOp(IntegerAttr(size, INDEX))).result
        if isinstance(size, Variable):
            return size.source
        if size.op in INDEX_OPS:
            kind = INDEX_OPS[size.op]
            return reduce(lambda x, y: self.add(kind(x, y)).result, map(self._value, size.args))
        if size.op in (*PREDICATES, "not", "and", "or"):
            return self.add(arith.SelectOp(self._truth(size), *map(self._value, (1, 0)))).result
        if size.op == "dim":
            # The kernel uses only the shape of this argument, which a run binds by name. No op
            # turns such a size into a value, so an empty tensor with that extent is measured.
            empty = VecDupOp(scalar=0, valid=(size, 0), type=tensor_type([None, 0], I32))
            return self._value(self.extent(self.add(empty).result, 0))
        raise AscendError(f"a loop or a branch needs the size {size}, which only a device knows")

    def _truth(self, size: Size) -> SSAValue:
        op, arguments = (size.op, size.args) if isinstance(size, Expr) else ("ne", (size, 0))
        if op in ("and", "or"):
            kind = arith.AndIOp if op == "and" else arith.OrIOp
            return self.add(kind(*map(self._truth, arguments))).result  # pyright: ignore[reportArgumentType]
        if op not in PREDICATES:
            op, arguments = ("eq", (arguments[0], 0)) if op == "not" else ("ne", (size, 0))
        left, right = map(self._value, arguments)
        return self.add(arith.CmpiOp(left, right, PREDICATES[op])).result


def _applied(op: str, arguments: tuple[Size, ...]) -> Size:
    """Return `op(*arguments)`. A valid extent keeps the form of `clamp`, to be comparable."""
    if op == "max" and len(arguments) == 2 and arguments[1] == 0:
        return clamp(arguments[0], None)
    return apply(op, *arguments)
