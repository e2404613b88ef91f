"""The base of AscIR's ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType
from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list
from ..ascend.base import AscendOp
from ..ascend.sizes import Size
from ..ascend.types import dtype_in, parse_dtype
from .schedule import ScheduleClause
from .types import BufferType, TensorType, parse_view, tensor_of


class AscirOp(AscendOp):
    """Result types are written `f16[s0, 4]`, or `[s0, 4]` to keep the first operand's dtype."""

    UPSTREAM: ClassVar[str] = ""
    """The op's type upstream, where that is not the name of the class without `Op`."""

    DTYPES: ClassVar[Mapping[str, Any] | None] = None
    """For an op of a plug-in, its dtypes by chip, as in a row of `dtype_support.toml`."""

    schedule = ScheduleClause().optional()

    @classmethod
    def upstream_name(cls) -> str:
        """Return the op's type in AscIR's dumps and scripts, such as `TrueDiv`."""
        return cls.UPSTREAM or cls.__name__.removesuffix("Op")

    def _implied_dtype(self) -> DType | None:
        return dtype_in(self.operands[0]) if self.operands else None

    def parse_results(self, parser: Parser) -> Sequence[Attribute]:
        def parse_one() -> Attribute:
            if parser._current_token.text.startswith("!"):  # pyright: ignore[reportPrivateUsage]
                return parser.parse_type()
            bracket = parser._current_token.text == "["  # pyright: ignore[reportPrivateUsage]
            dtype = (bracket and self._implied_dtype()) or parse_dtype(parser)
            if parser._current_token.text != "[":  # pyright: ignore[reportPrivateUsage]
                return self.type_of_bare_dtype(dtype)
            return TensorType(parse_view(parser, dtype))

        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parse_one)

    def type_of_bare_dtype(self, dtype: DType) -> Attribute:
        """Return the result type that a dtype without a shape, as in `: f16`, means on this op."""
        return BufferType(dtype)

    def print_results(self, printer: Printer) -> None:
        def text(type_: Attribute) -> str:
            dtype = dtype_in(type_)
            if type_ == self.type_of_bare_dtype(dtype):
                return dtype.name
            if not isinstance(type_, TensorType):
                return str(type_)
            return ("" if dtype is self._implied_dtype() else dtype.name) + type_.layout_text()

        printer.print_string(", ".join(map(text, self.result_types)))

    def check_same_dtype(self, *typed: Attribute) -> None:
        """Raise `VerifyException` unless all these types have the same dtype."""
        found = [dtype_in(type_) for type_ in typed]
        if len(set(found)) > 1:
            raise VerifyException(f"needs one dtype throughout, found {format_list(found)}")

    def check_result_dtype(self, *allowed: DType) -> None:
        """Raise `VerifyException` unless the first result has one of the `allowed` dtypes."""
        if (found := dtype_in(self.results[0])) not in allowed:
            choices = " or ".join(map(str, dict.fromkeys(allowed)))
            raise VerifyException(f"gives {choices}, but its result is {found}")

    def check_result_shape(self, shape: Sequence[Size]) -> None:
        """Refuse a result whose shape provably differs from `shape`. Its axes may be any."""
        found = tensor_of(self.results[0]).shape
        if len(found) != len(shape) or any(map(provably_differ, found, shape)):
            raise VerifyException(
                f"gives {format_list(shape)}, but its result is {format_list(found)}"
            )

    def check_result_is_inferred(self) -> None:
        """Refuse a result that is provably not the one that `infer` gives.

        An extent of 1 is broadcast, so a symbol cannot stand for it, nor it for a symbol.
        """
        for result, inferred in zip(self.results, self.infer() or (), strict=False):
            actual, expected = tensor_of(result), tensor_of(inferred)
            if (
                actual.dtype is not expected.dtype
                or actual.axes != expected.axes
                or any(map(provably_differ, actual.shape, expected.shape))
                or [n == 1 for n in actual.shape] != [n == 1 for n in expected.shape]
            ):
                raise VerifyException(
                    f"gives {expected.dtype}{expected.layout_text()}, "
                    f"but its result is {actual.dtype}{actual.layout_text()}"
                )


def check_broadcasts(operand: TensorType, result: TensorType) -> None:
    """Raise `VerifyException` unless `operand` can be broadcast to `result`.

    Dimensions are matched by axis. An extent of 1, or an axis that is absent, is repeated.
    """
    extents = dict(zip(result.axes, result.shape, strict=True))
    for axis, extent in zip(operand.axes, operand.shape, strict=True):
        if extent != 1 and (axis not in extents or provably_differ(extent, extents[axis])):
            raise VerifyException(
                f"cannot broadcast {operand.layout_text()} to {result.layout_text()}"
            )


def check_dims(dims: Sequence[int], rank: int) -> None:
    """Raise `VerifyException` unless `dims` are distinct dimensions of a tensor of `rank`."""
    if len(set(dims)) != len(dims) or not all(0 <= dim < rank for dim in dims):
        raise VerifyException(f"names dimensions {format_list(dims)} of a tensor of rank {rank}")
