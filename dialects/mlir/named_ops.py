"""`linalg`'s named ops: one class, whose name gives its loops and its body."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from xdsl.dialects.builtin import AffineMapAttr, ArrayAttr, DenseIntOrFPElementsAttr
from xdsl.dialects.linalg.abstract_ops import NamedOperation
from xdsl.dialects.linalg.attrs import IteratorTypeAttr
from xdsl.ir import Attribute, Data, Region, SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import irdl_attr_definition, irdl_op_definition, opt_prop_def
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.errors import unknown_name
from .linalg_syntax import (
    element_type,
    parse_ins_and_outs,
    parse_results,
    print_ins_and_outs,
    print_results,
    rank_of,
)
from .named_bodies import ARITY, named_body
from .named_loops import PRODUCTS, WINDOWS, product_maps, spatial_rank, window_maps

_LEADING = ("kind", "indexing_maps")
"""The properties that are written as `name = value`, before the dictionary of all others."""
_POOLED = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_ELEMENTWISE = (
    "abs ceil copy div div_unsigned erf floor negf powf reciprocal round rsqrt square tanh"
)
"""The elementwise ops that xDSL lacks, and `copy`, whose cast xDSL leaves out."""


class _Word(Data[str]):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_attr_definition
class TypeFnAttr(_Word):
    name = "linalg.type_fn"

    def verify(self) -> None:
        if self.data not in (known := ("cast_signed", "cast_unsigned")):
            raise VerifyException(unknown_name("cast", self.data, known))


@irdl_attr_definition
class ElementwiseKindAttr(_Word):
    name = "linalg.elementwise_kind"

    def verify(self) -> None:
        if self.data not in ARITY:
            raise VerifyException(unknown_name("kind", self.data, ARITY))


def iterator_types(output_map: AffineMap) -> ArrayAttr[IteratorTypeAttr]:
    """Return the kind of each loop: a reduction if the output does not use it, else parallel."""
    parallel, reduction = IteratorTypeAttr.parallel(), IteratorTypeAttr.reduction()
    return ArrayAttr(parallel if used else reduction for used in output_map.used_dims_bit_vector())


class NamedOp(NamedOperation):
    indexing_maps = opt_prop_def(ArrayAttr[AffineMapAttr])
    cast = opt_prop_def(TypeFnAttr)
    kind = opt_prop_def(ElementwiseKindAttr)
    strides = opt_prop_def(DenseIntOrFPElementsAttr)
    dilations = opt_prop_def(DenseIntOrFPElementsAttr)

    @classmethod
    def _stem(cls) -> str:
        return cls.name.removeprefix("linalg.")

    @classmethod
    def get_hidden_region(
        cls, inputs: Sequence[SSAValue], outputs: Sequence[SSAValue], **properties: Any
    ) -> Region:
        stem = function = cls._stem()
        if stem == "elementwise":
            if not isinstance(kind := properties.get("kind"), ElementwiseKindAttr):
                raise VerifyException(f"'{cls.name}' needs a kind")
            function = kind.data
        elif stem.startswith("pooling_"):
            combiner = stem.split("_", 2)[2]
            function = f"pooling_{_POOLED.get(combiner, combiner)}"
        elif stem not in ARITY:
            function = "product"
        count = ARITY.get(function, 2)
        if len(inputs) != count or len(outputs) != 1:
            raise VerifyException(f"'{cls.name}' takes {count} in 'ins' and 1 in 'outs'")
        unsigned = "unsigned" in stem or properties.get("cast") == TypeFnAttr("cast_unsigned")
        types = [element_type(operand) for operand in (*inputs, *outputs)]
        return named_body(function, types, unsigned=unsigned)

    def get_default_indexing_maps(self) -> Sequence[AffineMap]:
        if self.indexing_maps is not None:
            return [indexing_map.data for indexing_map in self.indexing_maps]
        if (stem := self._stem()) in PRODUCTS:
            return product_maps(PRODUCTS[stem])
        if stem in WINDOWS:
            steps = (self._steps(name, WINDOWS[stem]) for name in ("strides", "dilations"))
            return window_maps(WINDOWS[stem], *steps)
        if stem == "contract":
            raise VerifyException("needs indexing_maps")
        return [AffineMap.identity(rank_of(self.operands[-1]))] * len(self.operands)

    def _steps(self, name: str, words: str) -> Sequence[int]:
        rank, given = spatial_rank(words), getattr(self, name)
        steps = [1] * rank if given is None else given.get_values()
        if len(steps) != rank or not all(type(step) is int for step in steps):
            raise VerifyException(f"needs {rank} integers as its {name}, found {given}")
        return steps

    def get_iterator_types(self) -> ArrayAttr[IteratorTypeAttr]:
        return iterator_types(self.get_default_indexing_maps()[-1])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        given: dict[str, Attribute] = {}
        for name in _LEADING:
            if parser.parse_optional_keyword(name):
                parser.parse_punctuation("=")
                given[name] = parser.parse_attribute()
        given |= parser.parse_optional_attr_dict()
        inputs, outputs = parse_ins_and_outs(parser)
        given |= parser.parse_optional_attr_dict()
        if "kind" in given and "indexing_maps" not in given:  # MLIR's generic form needs them.
            identity = AffineMapAttr(AffineMap.identity(rank_of(outputs[0])))
            given["indexing_maps"] = ArrayAttr([identity] * (len(inputs) + 1))
        known = cls.get_irdl_definition().properties
        properties = {name: value for name, value in given.items() if name in known}
        return cls.build(
            operands=(inputs, outputs),
            result_types=[parse_results(parser)],
            properties=properties,
            attributes={name: value for name, value in given.items() if name not in known},
            regions=[cls.get_hidden_region(inputs, outputs, **properties)],
        )

    def print(self, printer: Printer) -> None:
        given = {**self.properties, **self.attributes}
        for name in _LEADING:
            if name in given:
                printer.print_string(f" {name} = {given[name]}")
        implied = (*_LEADING, "operandSegmentSizes", "linalg.memoized_indexing_maps")
        printer.print_op_attributes(given, reserved_attr_names=implied)
        print_ins_and_outs(printer, self.inputs, self.outputs)
        print_results(printer, self.result_types)


def _declared(stem: str) -> type[NamedOp]:
    name = stem.title().replace("_", "") + "Op"
    return irdl_op_definition(type(name, (NamedOp,), {"name": f"linalg.{stem}"}))


NAMED_OPS = [
    _declared(stem)
    for stem in (*PRODUCTS, *WINDOWS, *_ELEMENTWISE.split(), "contract", "elementwise")
]
