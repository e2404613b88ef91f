"""A node's schedule: its loops, and how each result lies in the on-core buffer.

    %e = ascir.exp %x schedule [z0TB, z0Tb | z0t, z1] vector [z0t: 88, z1: 1] in buffer(id 2)

The bar follows the loop axis. A schedule only annotates: types keep their whole extents, on the
axes that they had before any split.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any

from xdsl.ir import Data
from xdsl.irdl import irdl_attr_definition
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.errors import unknown_name
from ..ascend.attributes import format_list, parse_size
from ..ascend.clauses import Clause
from ..ascend.sizes import Shape, Size
from .axes import AxisTable, axis_text

PLACES = ("queue", "buffer", "global", "l1", "l2")
POSITIONS = ("gm", "vecin", "vecout", "veccalc")
CACHES = ("fused", "original")


@dataclass(frozen=True)
class Placement:
    """Where upstream's allocator has put a tensor: `queue(id 0, buffers 2, position vecin)`."""

    kind: str
    """One of `PLACES`."""
    id: int | None = None
    """The number of the queue or the buffer."""
    buffers: int | None = None
    depth: int | None = None
    reuse: int | None = None
    """Tensors of one queue or buffer that have the same `reuse` lie in it side by side."""
    tensor: int | None = None
    position: str | None = None
    """One of `POSITIONS`."""

    def __str__(self) -> str:
        given = ((name, getattr(self, name)) for name in _PLACEMENT_KEYS)
        return f"{self.kind}({', '.join(f'{k} {v}' for k, v in given if v is not None)})"


_PLACEMENT_KEYS = [field.name for field in fields(Placement) if field.name != "kind"]


@dataclass(frozen=True)
class Layout:
    """The vectorised axes of a result, and their strides in the buffer. `None` means dense."""

    axes: tuple[str, ...]
    strides: Shape | None = None
    placement: Placement | None = None

    def __str__(self) -> str:
        items = [axis_text(name) for name in self.axes]
        if self.strides is not None:
            items = [f"{name}: {stride}" for name, stride in zip(items, self.strides, strict=True)]
        return format_list(items) + (f" in {self.placement}" if self.placement else "")


@dataclass(frozen=True)
class Scratch:
    """One of a node's temporary buffers: `8192 id 0 during z0T`."""

    size: Size
    id: int | None = None
    during: str | None = None

    def __str__(self) -> str:
        number = "" if self.id is None else f" id {self.id}"
        during = f" during {axis_text(self.during)}" if self.during else ""
        return f"{self.size}{number}{during}"


@dataclass(frozen=True)
class Schedule:
    """The loops around one op, and the layouts of its results."""

    order: tuple[str, ...]
    """The loop nest, outermost first."""
    loop_axis: str | None = None
    """The innermost loop that really runs. Without one the node runs once."""
    layouts: tuple[Layout, ...] = ()
    """One per result, or none before vectorisation. That of a store is for the view it writes."""
    scratch: tuple[Scratch, ...] = ()
    cache: str | None = None
    """Upstream's execution condition, one of `CACHES`. It changes no value."""

    @property
    def loops(self) -> tuple[str, ...]:
        """The loops around the node. A loop axis that is not in `order` has no nest."""
        if self.loop_axis not in self.order:
            return ()
        return self.order[: self.order.index(self.loop_axis) + 1]

    def verify(self, table: AxisTable, results: int) -> None:
        """Raise if the schedule is ill-formed. `ascir-check-schedule` says whether it is legal."""
        if len(self.layouts) not in (0, results):
            raise VerifyException(f"has {len(self.layouts)} vector layouts for {results} result(s)")
        lists = [self.order, *(layout.axes for layout in self.layouts)]
        for names in lists:
            if len(set(names)) != len(names):
                raise VerifyException(f"names an axis twice in {format_list(names)}")
        for name in chain(*lists, [self.loop_axis], (scratch.during for scratch in self.scratch)):
            if name is not None and name not in table.ids:
                raise VerifyException(f"is scheduled on an {unknown_name('axis', name, table.ids)}")

    def __str__(self) -> str:
        def names(axes: Iterable[str]) -> str:
            return ", ".join(map(axis_text, axes))

        if loops := self.loops:
            words = ["[" + f"{names(loops)} | {names(self.order[len(loops) :])}".rstrip() + "]"]
        else:
            words = [f"[{names(self.order)}]"]
            words += [f"at {axis_text(self.loop_axis)}"] if self.loop_axis else []
        words += [f"vector {', '.join(map(str, self.layouts))}"] if self.layouts else []
        words += [f"scratch {format_list(self.scratch)}"] if self.scratch else []
        words += [f"cache {self.cache}"] if self.cache else []
        return " ".join(words)


def parse_word(parser: AttrParser, what: str, choices: Iterable[str]) -> str:
    """Parse an identifier that must be one of `choices`. `what` names it in the error."""
    start, word = parser.pos, parser.parse_identifier()
    if word not in choices:
        parser.raise_error(unknown_name(what, word, choices), start)
    return word


def _parse_placement(parser: AttrParser) -> Placement:
    def parse_item() -> tuple[str, Any]:
        key = parse_word(parser, "key", _PLACEMENT_KEYS)
        if key == "position":
            return key, parse_word(parser, key, POSITIONS)
        return key, parser.parse_integer(allow_boolean=False, allow_negative=False)

    kind = parse_word(parser, "place", PLACES)
    return Placement(
        kind, **dict(parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_item))
    )


def _parse_layout(parser: AttrParser) -> Layout:
    def parse_item() -> tuple[str, Size | None]:
        name = parser.parse_identifier_or_str_literal()
        return name, parse_size(parser) if parser.parse_optional_punctuation(":") else None

    start = parser.pos
    items = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_item)
    strides = tuple(stride for _, stride in items if stride is not None)
    if 0 < len(strides) < len(items):
        parser.raise_error("give a stride for every vectorised axis, or for none", start)
    placement = _parse_placement(parser) if parser.parse_optional_keyword("in") else None
    return Layout(tuple(name for name, _ in items), strides or None, placement)


def _parse_scratch(parser: AttrParser) -> Scratch:
    size = parse_size(parser)
    id_ = parser.parse_integer() if parser.parse_optional_keyword("id") else None
    during = parser.parse_optional_keyword("during") and parser.parse_identifier_or_str_literal()
    return Scratch(size, id_, during)


def parse_schedule(parser: AttrParser) -> Schedule:
    """Parse what follows the keyword `schedule`."""
    order: list[str] = []
    loop_axis = None
    parser.parse_punctuation("[")
    while (name := parser.parse_optional_identifier_or_str_literal()) is not None:
        order.append(name)
        if loop_axis is None and parser.parse_optional_punctuation("|"):
            loop_axis = name
        elif not parser.parse_optional_punctuation(","):
            break
    parser.parse_punctuation("]")
    if loop_axis is None and parser.parse_optional_keyword("at"):
        loop_axis = parser.parse_identifier_or_str_literal()

    def parse_list(keyword: str, delimiter: Any, parse_item: Any) -> tuple[Any, ...]:
        if not parser.parse_optional_keyword(keyword):
            return ()
        return tuple(parser.parse_comma_separated_list(delimiter, lambda: parse_item(parser)))

    layouts = parse_list("vector", parser.Delimiter.NONE, _parse_layout)
    scratch = parse_list("scratch", parser.Delimiter.SQUARE, _parse_scratch)
    cache = parser.parse_optional_keyword("cache") and parse_word(parser, "cache", CACHES)
    return Schedule(tuple(order), loop_axis, layouts, scratch, cache)


@irdl_attr_definition
class ScheduleAttr(Data[Schedule]):
    name = "ascir.schedule"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Schedule:
        with parser.in_angle_brackets():
            return parse_schedule(parser)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


class ScheduleClause(Clause[Schedule]):
    attribute = ScheduleAttr

    def encode(self, value: Schedule) -> ScheduleAttr:
        return ScheduleAttr(value)

    def parse(self, parser: AttrParser) -> Schedule:
        return parse_schedule(parser)
