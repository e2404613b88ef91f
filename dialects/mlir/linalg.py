"""The `linalg` ops that xDSL lacks or misreads. The named ones are in `named_ops.py`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseArrayBase, IntegerAttr, i64
from xdsl.dialects.linalg import ops as linalg
from xdsl.dialects.linalg.abstract_ops import LinalgStructuredOperation
from xdsl.dialects.linalg.attrs import IteratorType, IteratorTypeAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineDimExpr, AffineMap
from xdsl.irdl import (
    IRDLOperation,
    SameVariadicOperandSize,
    irdl_op_definition,
    operand_def,
    prop_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from .linalg_syntax import (
    element_type,
    parse_dimensions,
    parse_ins_and_outs,
    parse_results,
    print_ins_and_outs,
    print_results,
    rank_of,
    tensor_types,
)
from .named_ops import NAMED_OPS, ElementwiseKindAttr, TypeFnAttr, iterator_types


class GenericOp(linalg.GenericOp):
    @classmethod
    def parse(cls, parser: Parser) -> Self:
        """Parse the op. xDSL's parser takes several result types in parentheses for a function."""
        given: dict[str, Any] = dict(parser.parse_optional_attr_dict())
        maps, kinds = (given.pop(name, None) for name in ("indexing_maps", "iterator_types"))
        if not (isinstance(maps, ArrayAttr) and isinstance(kinds, ArrayAttr)):
            raise VerifyException("'linalg.generic' needs indexing_maps and iterator_types")
        loops = [IteratorTypeAttr(IteratorType(getattr(kind, "data", kind))) for kind in kinds]
        notes = [given.pop(name, None) for name in ("doc", "library_call")]
        inputs, outputs = parse_ins_and_outs(parser, needs_outs=False)
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            given |= parser.parse_optional_attr_dict()
        body = parser.parse_region()
        op = cls(inputs, outputs, body, maps, loops, parse_results(parser), *notes)
        op.attributes.update(given)
        return op


class _WithPayload(LinalgStructuredOperation):
    """An op whose body follows it, or is one op that is named first, as in `{ arith.addf }`."""

    @classmethod
    def _parse_payload(cls, parser: Parser) -> tuple[type[Operation], dict[str, Any]] | None:
        if not parser.parse_optional_punctuation("{"):
            return None
        name = parser.parse_identifier()
        if (kind := parser.ctx.get_optional_op(name)) is None:
            parser.raise_error(f"unknown op '{name}'")
        properties = parser.parse_optional_attr_dict()
        parser.parse_punctuation("}")
        return kind, dict(properties)

    @classmethod
    def _payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
        raise NotImplementedError

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload = cls._parse_payload(parser)
        inputs, outputs = parse_ins_and_outs(parser)
        has_dimensions = "dimensions" in cls.get_irdl_definition().properties
        properties = {"dimensions": parse_dimensions(parser)} if has_dimensions else {}
        attributes = parser.parse_optional_attr_dict()
        types = [element_type(operand) for operand in (*inputs, *outputs)]
        if payload:
            body = Region(block := Block(arg_types=types))
            operands = cls._payload_operands(block.args)
            op = payload[0].create(
                operands=operands, result_types=types[-1:], properties=payload[1]
            )
            block.add_ops([op, linalg.YieldOp(*op.results)])
        else:
            parens = parser.Delimiter.PAREN
            body = parser.parse_region(
                parser.parse_comma_separated_list(parens, parser.parse_argument)
            )
            if not has_dimensions and len(body.block.args) == len(inputs):
                body.block.insert_arg(types[-1], len(inputs))  # MLIR 21 has none for the output.
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=tensor_types(outputs),
            properties=properties,
            attributes=attributes,
            regions=[body],
        )

    def print(self, printer: Printer) -> None:
        print_ins_and_outs(printer, self.inputs, self.outputs)
        if isinstance(dimensions := self.properties.get("dimensions"), DenseArrayBase):
            printer.print_string(f" dimensions = {list(dimensions.get_values())}")
        printer.print_op_attributes(self.attributes)
        printer.print_string("\n")
        with printer.in_parens():
            printer.print_list(self.body.block.args, printer.print_block_argument)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterator_types(self.get_indexing_maps().data[-1].data)


def without_loops(rank: int, dropped: Sequence[int]) -> AffineMap:
    """Return the map of an operand that has a dimension for every loop except the `dropped`."""
    return AffineMap(rank, 0, tuple(AffineDimExpr(n) for n in range(rank) if n not in dropped))


@irdl_op_definition
class ReduceOp(_WithPayload):
    """Unlike xDSL's, it may have several inputs, other element types and the short form."""

    name = "linalg.reduce"
    dimensions = prop_def(DenseArrayBase.constr(i64))
    irdl_options = (SameVariadicOperandSize(),)

    @classmethod
    def _payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return [arguments[-1], *arguments[:-1]]

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        if not self.operands:
            raise VerifyException("needs an input")
        rank, count = rank_of(self.operands[0]), len(self.inputs)
        maps = AffineMap.identity(rank), without_loops(rank, self.dimensions.get_values())
        return ArrayAttr(AffineMapAttr(indexing_map) for indexing_map in maps for _ in range(count))


@irdl_op_definition
class MapOp(_WithPayload):
    name = "linalg.map"
    inputs = var_operand_def()
    outputs = operand_def()  # pyright: ignore[reportAssignmentType]

    @classmethod
    def _payload_operands(cls, arguments: Sequence[SSAValue]) -> Sequence[SSAValue]:
        return arguments[:-1]

    def get_indexing_maps(self) -> ArrayAttr[AffineMapAttr]:
        identity = AffineMapAttr(AffineMap.identity(rank_of(self.operands[-1])))
        return ArrayAttr([identity] * len(self.operands))


# Its one output is the last operand, but callers of a structured op expect a sequence.
MapOp.outputs = property(lambda op: op.operands[-1:])  # pyright: ignore[reportAttributeAccessIssue]


@irdl_op_definition
class SoftmaxOp(IRDLOperation):
    name = "linalg.softmax"
    input = operand_def()
    output = operand_def()
    result = var_result_def()
    dimension = prop_def(IntegerAttr)

    def verify_(self) -> None:
        rank, dimension = rank_of(self.input), self.dimension.value.data
        if not 0 <= dimension < rank == rank_of(self.output):
            raise VerifyException(f"needs two operands of one rank, with a dimension {dimension}")

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        parser.parse_keyword("dimension")
        with parser.in_parens():
            dimension = IntegerAttr(parser.parse_integer(), i64)
        inputs, outputs = parse_ins_and_outs(parser)
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=parse_results(parser),
            properties={"dimension": dimension},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        printer.print_string(f" dimension({self.dimension.value.data})")
        print_ins_and_outs(printer, [self.input], [self.output])
        print_results(printer, self.result_types)


OPS = [GenericOp, ReduceOp, MapOp, SoftmaxOp, *NAMED_OPS]
ATTRIBUTES = [TypeFnAttr, ElementwiseKindAttr]
