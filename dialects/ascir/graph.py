"""Graphs, their outputs, and the calls that join them into a fused graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn, Self

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    IRDLOperation,
    irdl_op_definition,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    CallableOpInterface,
    HasParent,
    IsolatedFromAbove,
    IsTerminator,
    SymbolOpInterface,
    SymbolTable,
)
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list, parse_optional_value
from ..ascend.locations import OpError, as_op_error, errors_at
from ..ascend.types import dtype_in, parse_dtype
from ..ascend.writes import FreshResult
from .axes import AxesAttr, Axis, AxisTable, format_axes, parse_axes
from .base import AscirOp
from .types import BufferType, TensorType


class _GraphIsCallable(CallableOpInterface):
    @classmethod
    def get_callable_region(cls, op: Operation) -> Region:
        return op.regions[0]

    @classmethod
    def get_argument_types(cls, op: Operation) -> tuple[Attribute, ...]:
        return tuple(op.regions[0].block.arg_types)

    @classmethod
    def get_result_types(cls, op: Operation) -> tuple[Attribute, ...]:
        last = op.regions[0].block.last_op
        return tuple(last.operand_types) if last else ()


@irdl_op_definition
class GraphOp(IRDLOperation):
    """A hint, scheduled or fused graph. Its arguments are upstream's Data nodes, by index.

    ascir.graph @abs(%x: f16) axes [z0 = s0] { ... }
    """

    name = "ascir.graph"
    sym_name = prop_def(StringAttr)
    axes_attr = prop_def(AxesAttr, prop_name="axes")
    body = region_def("single_block")
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), _GraphIsCallable())

    def __init__(self, name: str, body: Block | Region, axes: Sequence[Axis] = ()) -> None:
        super().__init__(
            properties={"sym_name": StringAttr(name), "axes": AxesAttr(tuple(axes))},
            regions=[Region(body) if isinstance(body, Block) else body],
        )

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The graph's axes. A tensor's type refers to them by position."""
        return self.axes_attr.data

    @axes.setter
    def axes(self, axes: Sequence[Axis]) -> None:
        self.axes_attr = AxesAttr(tuple(axes))

    @property
    def is_scheduled(self) -> bool:
        """Whether any op of the graph has a schedule."""
        return any("schedule" in op.properties for op in self.body.ops)

    def _verify_schedules(self) -> None:
        table = AxisTable(self.axes)
        with errors_at(self):
            table.check_names_are_unique()
        for op in self.body.ops:
            if isinstance(op, AscirOp) and (schedule := op.schedule):
                with errors_at(op):
                    if not table.axes:
                        raise VerifyException("has a schedule, but the graph lists no axes")
                    schedule.verify(table, len(op.results))

    def verify_(self) -> None:
        if self.is_scheduled:
            self._verify_schedules()
        block = self.body.block
        if not all(isinstance(arg_type, BufferType) for arg_type in block.arg_types):
            raise VerifyException(f"takes buffers, found {format_list(block.arg_types)}")
        if not isinstance(block.last_op, OutputOp):
            raise VerifyException("must end with 'ascir.output'")
        count = len(self.axes)
        for op in block.ops:
            for type_ in op.result_types:
                if count and isinstance(type_, TensorType) and set(type_.axes) - set(range(count)):
                    raise OpError(
                        op, f"lies on axes {format_list(type_.axes)}, but the graph has {count}"
                    )

    def emit_error(self, message: str, underlying_error: Exception) -> NoReturn:
        raise as_op_error(self, underlying_error)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_argument() -> Parser.Argument:
            argument = parser.parse_argument(expect_type=False)
            parser.parse_punctuation(":")
            return argument.resolve(BufferType(parse_dtype(parser)))

        name = parser.parse_symbol_name().data
        arguments = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_argument)
        axes = parse_axes(parser) if parser.parse_optional_keyword("axes") else ()
        attributes = parser.parse_optional_attr_dict_with_keyword()
        graph = cls(name, parser.parse_region(arguments), axes)
        graph.attributes.update(attributes.data if attributes else {})
        return graph

    def print(self, printer: Printer) -> None:
        def print_argument(argument: SSAValue) -> None:
            printer.print_operand(argument)
            printer.print_string(f": {dtype_in(argument)}")

        printer.print_string(" ")
        printer.print_symbol_name(self.sym_name)
        with printer.in_parens():
            printer.print_list(self.body.block.args, print_argument)
        if self.axes:
            printer.print_string(f" axes {format_axes(self.axes)}")
        printer.print_op_attributes(self.attributes, print_keyword=True)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)


@irdl_op_definition
class OutputOp(AscirOp):
    """All of a graph's Output nodes: the buffers that it returns, by index."""

    name = "ascir.output"
    buffers = var_operand_def(BufferType)
    traits = traits_def(IsTerminator(), HasParent(GraphOp))


def graph_named(caller: Operation, callee: SymbolRefAttr) -> GraphOp:
    """Return the graph that `callee` names in the module around `caller`, or raise."""
    found = SymbolTable.lookup_symbol(caller, callee)
    if not isinstance(found, GraphOp):
        raise VerifyException(f"calls {callee}, which is not a graph of this module")
    return found


def check_call(caller: Operation, callee: SymbolRefAttr) -> None:
    """Raise unless the dtypes of the caller's operands and results are those of the graph."""
    graph = graph_named(caller, callee)
    takes = [dtype_in(type_) for type_ in _GraphIsCallable.get_argument_types(graph)]
    gives = [dtype_in(type_) for type_ in _GraphIsCallable.get_result_types(graph)]
    if takes != [*map(dtype_in, caller.operands)] or gives != [*map(dtype_in, caller.results)]:
        raise VerifyException(
            f"does not match {callee}, which maps {format_list(takes)} to {format_list(gives)}"
        )


@irdl_op_definition
class CallOp(AscirOp):
    """A node of a fused graph: `%y = ascir.call @inner(%a, %b) : f16`."""

    name = "ascir.call"
    UPSTREAM = "AscBackend"
    callee = prop_def(SymbolRefAttr)
    arguments = var_operand_def(BufferType)
    outputs = var_result_def(BufferType)
    traits = traits_def(FreshResult())

    def __init__(
        self, callee: str, arguments: Sequence[SSAValue], types: Sequence[Attribute]
    ) -> None:
        super().__init__(*arguments, type=types)
        self.callee = SymbolRefAttr(callee)

    @property
    def graph(self) -> GraphOp:
        """The graph that the op calls."""
        return graph_named(self, self.callee)

    def verify_(self) -> None:
        check_call(self, self.callee)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        callee = parser.parse_symbol_name().data
        arguments = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN,
            lambda: parser.expect(lambda: parse_optional_value(parser), "expected a value"),
        )
        attributes = parser.parse_optional_attr_dict()
        dtypes = (
            parser.parse_comma_separated_list(parser.Delimiter.NONE, lambda: parse_dtype(parser))
            if parser.parse_optional_punctuation(":")
            else []
        )
        call = cls(callee, arguments, [BufferType(dtype) for dtype in dtypes])
        call.attributes.update(attributes)
        return call

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.callee}")
        printer.print_operands(self.operands)
        printer.print_op_attributes(self.attributes)
        if self.results:
            printer.print_string(" : ")
            self.print_results(printer)
