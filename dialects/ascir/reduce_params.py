"""What the code generator needs to know about a scheduled reduction.

params <AR, merge copy, size s0 of [s0, 1], times s1 of [s1], dims [s0, 16], reuse>
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ..ascend.algebra import provably_differ
from ..ascend.attributes import format_list, parse_size, parse_sizes
from ..ascend.clauses import Clause
from ..ascend.sizes import Shape, Size, product
from .schedule import parse_word


class Pattern(StrEnum):
    """The order of the kept (A) and the reduced (R) dimension of the instruction's operand."""

    AR = "AR"
    RA = "RA"


class MergeMode(StrEnum):
    """What becomes of the partial results of a reduction that takes several steps."""

    NONE = "none"
    """Each step's result replaces the one before."""
    COPY = "copy"
    """The first step's result is copied, and the later ones are combined with it."""


@dataclass(frozen=True)
class ReduceParams:
    """The parameters with which upstream's code generator emits one reduction."""

    pattern: Pattern
    merge_mode: MergeMode
    merge_size: Size
    """How many elements a step merges, at most."""
    size_factors: Shape
    """Upstream's semantic expression for `merge_size`: the result's vectorised extents."""
    merge_times: Size
    """How many steps are merged."""
    times_factors: Shape
    dims: tuple[Size, Size] | None
    """The 2-D shape of the instruction's operand, padding included; `None` for one element."""
    reuse_source: bool
    """Whether the instruction may overwrite its operand."""

    def verify(self) -> None:
        """Raise unless the size and the times are the products of their factors."""
        for what, value, factors in (
            ("size", self.merge_size, self.size_factors),
            ("times", self.merge_times, self.times_factors),
        ):
            if not factors or provably_differ(value, product(factors)):
                raise VerifyException(
                    f"has the merge {what} {value}, "
                    f"which is not the product of {format_list(factors)}"
                )

    def __str__(self) -> str:
        items = [
            self.pattern,
            f"merge {self.merge_mode}",
            f"size {self.merge_size} of {format_list(self.size_factors)}",
            f"times {self.merge_times} of {format_list(self.times_factors)}",
        ]
        items += [f"dims {format_list(self.dims)}"] if self.dims else []
        items += ["reuse"] if self.reuse_source else []
        return f"<{', '.join(items)}>"


@irdl_attr_definition
class ReduceParamsAttr(Data[ReduceParams]):
    name = "ascir.reduce_params"

    def verify(self) -> None:
        self.data.verify()

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> ReduceParams:
        def parse_product(keyword: str) -> tuple[Size, Shape]:
            parser.parse_punctuation(",")
            parser.parse_keyword(keyword)
            value = parse_size(parser)
            parser.parse_keyword("of")
            return value, parse_sizes(parser)

        with parser.in_angle_brackets():
            pattern = Pattern(parse_word(parser, "pattern", list(Pattern)))
            parser.parse_punctuation(",")
            parser.parse_keyword("merge")
            mode = MergeMode(parse_word(parser, "merge mode", list(MergeMode)))
            size, times = parse_product("size"), parse_product("times")
            dims, reuse = None, False
            while parser.parse_optional_punctuation(","):
                if parse_word(parser, "parameter", ("dims", "reuse")) == "reuse":
                    reuse = True
                elif len(shape := parse_sizes(parser)) == 2:
                    dims = (shape[0], shape[1])
                else:
                    parser.raise_error(f"'dims' takes two sizes, found {format_list(shape)}")
        return ReduceParams(pattern, mode, *size, *times, dims, reuse)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(str(self.data))


class ReduceParamsClause(Clause[ReduceParams]):
    attribute = ReduceParamsAttr

    def encode(self, value: ReduceParams) -> ReduceParamsAttr:
        return ReduceParamsAttr(value)

    def parse(self, parser: AttrParser) -> ReduceParams:
        return ReduceParamsAttr.parse_parameter(parser)
