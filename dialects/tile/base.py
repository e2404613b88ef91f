"""The base of the tile framework's ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import BOOL, I64, DType
from ..ascend.attributes import format_list
from ..ascend.base import AscendOp
from ..ascend.clauses import Int, Ints, Number, Sizes, Text
from ..ascend.types import dtype_in, static_shape, tensor_type
from .speculation import PureIfReached
from .tiling import IterationSpace

StaticShape = Sequence[int | None]


class TileOp(AscendOp):
    """An op on builtin tensors, inside a `func.func`. Its operands may differ in dtype.

    A type's shape is the capacity of a tensor. At run time a value is its valid block alone: the
    leading part that holds data. `valid` gives the first result's where the operands do not.
    `bound` names a binding that holds the op's constants, where a dump has lost them.
    """

    TAKES_INDICES = True
    UPSTREAM: ClassVar[str] = ""
    """The opcode in dumps, where that is not the op's name in upper case."""

    RETYPES: ClassVar[bool] = True
    """Whether `to` may give a result another dtype than the one that is inferred."""

    valid = Sizes().optional()
    vec = Ints().optional()
    cube = Ints().optional()
    bound = Text().optional()

    @property
    def tensor_types(self) -> tuple[Attribute, ...]:
        """The types of the operands, without the `index` operands."""
        return tuple(tensor.type for tensor in self.tensors)

    @property
    def never_fails(self) -> bool:
        """Whether it runs on any operands of its types, and at any values of its sizes."""
        return False

    def iteration_space(self) -> IterationSpace | None:
        """Return how `tile-expand` may cut the op into tiles, or `None` if it stays whole."""
        return None

    @classmethod
    def upstream_name(cls) -> str:
        """Return the op's opcode in PyPTO's dumps."""
        return cls.UPSTREAM or cls.name.partition(".")[2].upper()

    def verify_(self) -> None:
        """Check the results against `infer`, and the clauses `valid` and `bound`."""
        for result, inferred in zip(self.results, self.infer() or (), strict=False):
            actual, expected = static_shape(result), static_shape(inferred)
            if not shapes_agree(actual, expected):
                raise VerifyException(
                    f"gives the shape {format_list(expected)}, "
                    f"but its result has {format_list(actual)}"
                )
            if not self.RETYPES and dtype_in(result) is not dtype_in(inferred):
                raise VerifyException(f"gives {dtype_in(inferred)}, not {dtype_in(result)}")
        if self.valid is not None:
            if not self.results:
                raise VerifyException("has 'valid', but no result")
            check_rank("valid", self.valid, len(static_shape(self.results[0])))
        if self.bound is not None and not self.constant_names():
            raise VerifyException("has 'bound', but takes no constant")

    @classmethod
    def constant_names(cls) -> list[str]:
        """Return the names of the clauses whose values a `bound` binding supplies."""
        clauses = cls.clauses().items()
        return [name for name, clause in clauses if isinstance(clause, Number) and clause.bare]


def declare(family: type[TileOp], opcodes: str) -> list[type[TileOp]]:
    """Define and return an op of `family` for each of `opcodes`. They differ in name alone."""
    return [
        irdl_op_definition(
            type(
                f"{opcode.title().replace('_', '').replace('.', '')}Op",
                (family,),
                {
                    "name": f"tile.{opcode.lower().replace('.', '_')}",
                    "UPSTREAM": opcode,
                    "__module__": family.__module__,
                    "__annotations__": {},
                },
            )
        )
        for opcode in opcodes.split()
    ]


def shapes_agree(a: StaticShape, b: StaticShape) -> bool:
    """Whether two shapes have one rank and equal extents. `None` agrees with any extent."""
    return len(a) == len(b) and all(m == n or None in (m, n) for m, n in zip(a, b, strict=True))


def check_rank(name: str, values: Sequence[object], rank: int) -> None:
    """Raise `VerifyException` unless the list `name` has one entry for each of `rank` axes."""
    if len(values) != rank:
        raise VerifyException(f"has {name} {format_list(values)} for a tensor of rank {rank}")


def check_axis(axis: int, rank: int) -> None:
    """Raise `VerifyException` unless `axis` is from 0 to `rank - 1`."""
    if not 0 <= axis < rank:
        raise VerifyException(f"names axis {axis} of a tensor of rank {rank}")


def check_shape_of(name: str, value: SSAValue, expected: StaticShape) -> None:
    """Raise unless the operand `name` has the `expected` shape, where `None` is any extent."""
    if not shapes_agree(shape := static_shape(value), expected):
        raise VerifyException(
            f"needs {name} of shape {format_list(expected)}, found {format_list(shape)}"
        )


def check_holds_indices(value: SSAValue) -> None:
    """Raise `VerifyException` if the dtype of `value` is too narrow to hold indices."""
    if dtype_in(value).bits < 32:
        raise VerifyException(f"needs 32 or 64 bits for its indices, not {dtype_in(value)}")


def resized(
    value: SSAValue, axis: int, extent: int | None, dtype: DType | None = None
) -> TensorType:
    """The type of `value` with another extent on one axis, and perhaps another dtype."""
    shape = list(static_shape(value))
    shape[axis] = extent
    return tensor_type(shape, dtype or dtype_in(value))


class PureOp(TileOp):
    traits = traits_def(PureIfReached())


class OnAxis(PureOp):
    """An op along one `axis` of its first operand. A negative axis counts from the end."""

    axis = Int()

    @property
    def dim(self) -> int:
        """The axis, counted from the front even if `axis` is negative."""
        rank = len(static_shape(self.operands[0]))
        check_axis(self.axis + rank if -rank <= self.axis < 0 else self.axis, rank)
        return self.axis % rank


def computes_in(source: DType, result: DType) -> DType:
    """The dtype in which an op works on `source` values to give `result`.

    Integers are widened first if the result is wider, so that they wrap at its width.
    """
    if source.is_float or result is source or result is BOOL:
        return source.computed_in
    if result.is_float:
        return result.computed_in
    if source is not BOOL and result.bits <= source.bits:
        return source.computed_in
    return I64 if source.kind == "signed" and result.kind == "unsigned" else result.computed_in


def check_keeps_dtype(op: TileOp) -> None:
    """Raise `VerifyException` unless the first result has the dtype of the first operand."""
    source, target = dtype_in(op.operands[0]), dtype_in(op.results[0])
    if source is not target:
        raise VerifyException(f"cannot turn {source} into {target}")
