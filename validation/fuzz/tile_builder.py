"""The values of a random `tile` function: inputs, partly valid views, offsets and indices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from xdsl.dialects import arith, func, scf, tensor
from xdsl.dialects.builtin import IndexType, IntegerAttr, TensorType
from xdsl.ir import SSAValue

from ...dialects.ascend.functions import body_of
from ...dialects.ascend.index_operands import index_value
from ...dialects.ascend.sizes import Size, apply, symbol
from ...dialects.ascend.types import dtype_in, element_type, static_shape, tensor_type
from ...dialects.tile.base import TileOp
from ...dialects.tile.create import VecDupOp
from ...dialects.tile.matmul import Matmul
from ...dialects.tile.pointwise import Pointwise
from ...dialects.tile.views import ViewOp
from ...numerics.dtypes import I32, I64, DType
from .builder import Builder, ancestors, terminator_of, visible_values
from .choices import Feature

INDEX = IndexType()
_TABLE_LENGTH = 5


def empty_function(name: str, inputs: Sequence[Any] = ()) -> func.FuncOp:
    function = func.FuncOp(name, (inputs, ()))
    function.body.block.add_op(func.ReturnOp())
    return function


def room_of(x: SSAValue) -> list[int]:
    """The extents of a tensor's type, with a guess for each `?`."""
    return [4 if extent is None else extent for extent in static_shape(x)]


class TileBuilder(Builder):
    TENSOR = TensorType

    def rank(self, typed: Any) -> int:
        return len(static_shape(typed))

    def expose(self, value: SSAValue) -> None:
        end = terminator_of(body_of(self.function))
        end.operands = [*end.operands, value]

    def finish(self) -> None:
        super().finish()
        assert isinstance(self.function, func.FuncOp)
        self.function.update_function_type()

    def complete(self) -> None:
        """Give every op a tile shape if one has any, since a graph is tiled whole or not at all."""
        ops = [op for op in self.module.walk() if isinstance(op, TileOp)]
        shapes = [op.vec for op in ops if op.vec]
        for op in ops if shapes else ():
            op.vec = op.vec or shapes[-1]
            if isinstance(op, Matmul) and not op.cube:
                inner = [self.draw.pick((4, 8, 16, 16)) for _ in "mkn"]
                op.cube = tuple(x * y for x in inner for y in (1, self.draw.between(1, 2)))

    # Tensors

    def input_like(self, type_: Any) -> SSAValue:
        return self.argument(type_)

    def input(self, shape: Sequence[int | None], dtype: DType) -> SSAValue:
        return self.argument(tensor_type(shape, dtype))

    def indices(self, shape: Sequence[int | None]) -> SSAValue:
        """A new input of integers. The judge finds out which values it may hold."""
        return self.input(shape, self.draw.pick((I32, I32, I64)))

    def fresh(self, shape: Sequence[int] | None = None, dtype: DType | None = None) -> SSAValue:
        draw = self.draw
        shape, dtype = draw.shape() if shape is None else shape, dtype or draw.dtype()
        if shape and draw.chance(0.2, Feature.SYMBOLS):
            # One step of a kernel's loop over the rows of an argument.
            rows = self.input([None, *shape[1:]], dtype)
            at = [shape[0] * symbol("i"), *[0] * len(shape[1:])]
            return self.add(ViewOp(rows, at=at, type=tensor_type(shape, dtype)))
        x = self.input(shape, dtype)
        if draw.chance(0.5, Feature.VIEWS):
            return self.add(ViewOp(x, valid=self.valid(shape), type=x.type))
        return x

    def valid(self, shape: Sequence[int]) -> list[Size]:
        """Valid extents for a tensor of this shape."""
        draw = self.draw

        def extent(room: int) -> Size:
            if draw.chance(0.4):
                return room
            if draw.chance(0.3, Feature.CONTROL):
                return room - self.offset(room)
            return symbol("n") if draw.chance(0.5, Feature.SYMBOLS) else draw.between(1, room or 1)

        return list(map(extent, shape))

    def tile_shape(self, rank: int) -> tuple[int, ...]:
        """A `vec` clause that cuts most tensors of this rank into a few tiles, with tails."""
        return tuple(self.draw.pick((2, 3, 4, 8, 8, 16)) for _ in range(rank or 1))

    def tensor_like(self, x: SSAValue, shape: Sequence[int | None], dtype: DType) -> SSAValue:
        """A value of this shape and dtype, which may be one that is near `x`."""
        type_ = tensor_type(shape, dtype)
        if self.draw.flip() and (earlier := self.earlier(x, lambda each: each.type == type_)):
            return earlier
        if None not in shape and self.draw.chance(0.12):
            return self.add(VecDupOp(scalar=self.draw.number(dtype), type=type_))
        new = self.argument(type_)
        # An op on two tensors mostly needs the same part of both to be valid.
        valid = _valid_clause(x) if tuple(shape) == static_shape(x) else None
        return self.add(ViewOp(new, valid=valid, type=type_)) if valid and self.draw.flip() else new

    def like(self, x: SSAValue, dtype: DType | None = None) -> SSAValue:
        return self.tensor_like(x, static_shape(x), dtype or dtype_in(x))

    def operand_like(self, x: SSAValue, dtype: DType | None = None) -> SSAValue:
        if term := self.term_like(x, dtype):
            return term
        shape = static_shape(x)
        if self.draw.chance(0.2):
            shape = [1 if self.draw.flip() else extent for extent in shape]
        if dtype is None and self.draw.chance(0.04, Feature.LOOSE):
            dtype = self.draw.dtype()
        return self.tensor_like(x, shape, dtype or dtype_in(x))

    # Integers

    @property
    def loops(self) -> list[scf.ForOp]:
        """Those around the anchor."""
        return [op for op in ancestors(self.anchor)[1:] if isinstance(op, scf.ForOp)]

    def constant(self, number: int) -> SSAValue:
        return self.add(arith.ConstantOp(IntegerAttr(number, INDEX)))

    def integer(self) -> SSAValue:
        """An `index` value: mostly one that is there, such as an iterator, or else a new one."""
        values = visible_values(self.anchor)
        known = [x for x in values if x.type == INDEX and not isinstance(x.owner, arith.ConstantOp)]
        if known and self.draw.chance(0.85):
            return known[-1] if self.draw.flip() else self.draw.pick(known)
        match self.draw.between(0, 2):
            case 0:
                return self.element()
            case 1 if self.pool and self.rank(x := self.draw.pick(self.pool)):
                return self.extent(x)
        return self.add(arith.MinSIOp(self.argument(INDEX), self.constant(6)))

    def element(self) -> SSAValue:
        """A small `index` value from a table, which is a new input."""
        table = self.indices([_TABLE_LENGTH])
        iterators = [loop.body.block.args[0] for loop in self.loops]
        at = self.draw.pick([None, *iterators]) or self.constant(2)
        at = self.add(arith.RemUIOp(at, self.constant(_TABLE_LENGTH)))
        element = self.add(tensor.ExtractOp(table, [at], element_type(dtype_in(table))))
        number = self.add(arith.IndexCastOp(element, INDEX))
        return self.add(arith.MinSIOp(number, self.constant(6)))

    def extent(self, x: SSAValue) -> SSAValue:
        """An extent of `x` as an `index` value, or 5 if that is less."""
        extent = self.add(tensor.DimOp(x, self.constant(self.draw.between(0, self.rank(x) - 1))))
        return self.add(arith.MinSIOp(extent, self.constant(5)))

    def offset(self, most: int) -> Size:
        """A size from 0 to `most`. It may change from run to run, or from step to step."""
        draw = self.draw
        if most > 0 and draw.chance(0.7 if self.loops else 0.15, Feature.CONTROL):
            moving = draw.between(1, 3) * index_value(self.integer()) + draw.between(0, 1)
            return draw.pick([moving % (most + 1), apply("max", apply("min", moving, most), 0)])
        if most > 0 and draw.chance(0.15, Feature.SYMBOLS):
            return symbol("n") % (most + 1)
        return draw.pick((0, most, draw.between(0, max(most, 0))))


def _valid_clause(x: SSAValue) -> Any:
    """The clause that gives the valid block of `x`, if elementwise ops alone lie between."""
    while isinstance(x.owner, Pointwise) and x.owner.valid is None:
        x = x.owner.operands[0]
    return getattr(x.owner, "valid", None)
