"""The base of our ops: one constructor, one syntax, and result types that are inferred.

%result = dialect.op %operands, bare-clause [into %value] keyword-clauses [to dtype | : types]
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, NoReturn, Self

from xdsl.ir import Attribute, Operation, OpResult, SSAValue, SSAValues
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import EffectInstance, MemoryEffect, MemoryEffectKind
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError, unknown_name
from .clauses import Clause, print_clause
from .places import blame
from .types import dtype_in, parse_dtype, with_dtype


class FreshResult(MemoryEffect):
    """The result is memory of its own: `dce` may drop the op, but `cse` must not merge two."""

    @classmethod
    def get_effects(cls, op: Operation) -> AbstractSet[EffectInstance]:
        return {EffectInstance(MemoryEffectKind.ALLOC, result) for result in op.results}


class AscendOp(IRDLOperation):
    """A subclass declares operands and results with IRDL, and properties as clauses.

    An optional last operand named `into` is written, and passed, by that keyword.
    """

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        for name, value in list(vars(cls).items()):
            if isinstance(value, Clause):
                setattr(cls, f"{name}_attr", opt_prop_def(value.attribute, prop_name=name))
            elif name.isupper():
                # IRDL wants each class that sets a constant to annotate it again.
                cls.__annotations__[name] = ClassVar[Any]

    def __init__(
        self,
        *operands: SSAValue | Operation,
        into: SSAValue | Operation | None = None,
        to: DType | str | None = None,
        type: Attribute | Sequence[Attribute] | None = None,
        **clauses: Any,
    ) -> None:
        """Result types are `type`, or else inferred; `to` sets the dtype of the first."""
        self._start([SSAValue.get(each) for each in (*operands, into) if each is not None])
        try:
            known = self.clauses()
            for name, value in clauses.items():
                if name not in known:
                    raise AscendError(unknown_name("clause", name, known))
                setattr(self, name, value)
            given = [type] if isinstance(type, Attribute) else type
            self._finish(given, None if to is None else as_dtype(to))
        except (AscendError, VerifyException) as error:
            self.drop_all_references()
            raise blame(self, error) from None

    def _start(self, operands: Sequence[SSAValue]) -> None:
        Operation.__init__(self, operands=operands)

    def _finish(self, types: Sequence[Attribute] | None, dtype: DType | None) -> None:
        if types and dtype is not None and dtype is not dtype_in(types[0]):
            raise VerifyException(f"has 'to {dtype}', but the result type {types[0]}")
        if types is None:
            types = self._inferred()
        if types is None:
            raise VerifyException("needs its result type, after a ':'")
        if dtype is not None:
            if not types:
                raise VerifyException(f"has 'to {dtype}', but no result")
            types = [with_dtype(types[0], dtype), *types[1:]]
        self.results = SSAValues(OpResult(each, self, i) for i, each in enumerate(types))

    def infer(self) -> Sequence[Attribute] | None:
        """The result types that operands and clauses imply, or `None` if they must be given.

        Raise `VerifyException` where the op is ill-formed.
        """
        return None if self.get_irdl_definition().results else ()

    def _inferred(self) -> Sequence[Attribute] | None:
        self._check_operand_count()
        for operand, (_, definition) in zip(
            self.operands, self.get_irdl_definition().operands, strict=False
        ):
            if not definition.constr.verifies((operand.type,)):
                raise VerifyException(f"cannot take an operand of type {operand.type}")
        return self.infer()

    def _check_operand_count(self) -> None:
        definitions = [each for _, each in self.get_irdl_definition().operands]
        least = sum(not isinstance(each, VariadicDef) for each in definitions)
        unbounded = is_unbounded(self.get_irdl_definition().operands)
        count = len(self.operands)
        if count < least or (count > len(definitions) and not unbounded):
            expected = f"{least} or more" if unbounded else str(least)
            raise VerifyException(f"expects {expected} operand{'s' * (least != 1)}, found {count}")

    @classmethod
    @cache
    def clauses(cls) -> dict[str, Clause[Any]]:
        """By name, in the order in which they print: an op's own before its family's."""
        found: dict[str, Clause[Any]] = {}
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if isinstance(value, Clause):
                    found.setdefault(name, value)
        return found

    def clause_values(self) -> dict[str, Any]:
        """The clauses that are present, as the constructor takes them."""
        return {name: getattr(self, name) for name in self.clauses() if name in self.properties}

    def verify(self, verify_nested_ops: bool = True) -> None:
        try:
            self._check_operand_count()
            super().verify(verify_nested_ops)
            for name in self.clauses():
                getattr(self, name)
                if name in self.attributes:
                    raise VerifyException(f"has '{name}' in braces, but it is a clause")
            for typed in (*self.operands, *self.results):
                dtype_in(typed)
        except (AscendError, VerifyException) as error:
            raise blame(self, error) from None

    def emit_error(self, message: str, underlying_error: Exception) -> NoReturn:
        """xDSL would print the whole module; we give the place and the cause."""
        raise blame(self, underlying_error)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        op = cls.__new__(cls)
        op._start(())
        try:
            op._parse_operands(parser)
            keywords = {name: each for name, each in cls.clauses().items() if not each.bare}
            dtype = None
            given: set[str] = set()
            while word := parser.parse_optional_keyword_in((*keywords, "to")):
                if word in given:
                    raise VerifyException(f"has '{word}' twice")
                given.add(word)
                if word == "to":
                    dtype = parse_dtype(parser)
                else:
                    setattr(op, word, keywords[word].parse(parser))
            op._refuse_unknown_keyword(parser, keywords)
            op.attributes.update(parser.parse_optional_attr_dict())
            types = op.parse_results(parser) if parser.parse_optional_punctuation(":") else None
            op._finish(types, dtype)
        except (AscendError, VerifyException) as error:
            parser.raise_error(f"'{cls.name}' {error}", start)
        return op

    def _parse_operands(self, parser: Parser) -> None:
        operands: list[SSAValue] = []
        more = True
        if self.get_irdl_definition().operands and _on_same_line(parser):
            while more and (operand := parse_optional_value(parser)):
                operands.append(operand)
                more = parser.parse_optional_punctuation(",") is not None
        for name, clause in self.clauses().items():
            if clause.bare:
                if not more:
                    raise VerifyException(f"needs its {name}, after a ','")
                setattr(self, name, clause.parse(parser))
                more = parser.parse_optional_punctuation(",") is not None
        names = [name for name, _ in self.get_irdl_definition().operands]
        if "into" in names and parser.parse_optional_keyword("into"):
            operands.append(parser.expect(lambda: parse_optional_value(parser), "expected a value"))
        self.operands = operands

    def _refuse_unknown_keyword(self, parser: Parser, keywords: dict[str, Clause[Any]]) -> None:
        word = parser._current_token.text  # pyright: ignore[reportPrivateUsage]
        if word.isidentifier() and word != "loc" and _on_same_line(parser):
            raise VerifyException(f"has an {unknown_name('keyword', word, ('to', *keywords))}")

    def parse_results(self, parser: Parser) -> Sequence[Attribute]:
        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)

    def print(self, printer: Printer) -> None:
        into = getattr(self, "into", None)
        operands = self.operands[:-1] if into else self.operands
        if operands:
            printer.print_string(" ")
            printer.print_list(operands, printer.print_operand)
        present = [each for name, each in self.clauses().items() if name in self.properties]
        for position, clause in enumerate(each for each in self.clauses().values() if each.bare):
            printer.print_string("," if operands or position else "")
            print_clause(printer, clause, self)
        if into:
            printer.print_string(" into ")
            printer.print_operand(into)
        try:
            inferred = self._inferred()
        except (AscendError, VerifyException):
            inferred = None
        inferred = None if inferred is None else tuple(inferred)
        retyped = self._differs_in_dtype_alone(inferred)
        if retyped:
            printer.print_string(f" to {dtype_in(self.results[0])}")
        for clause in present:
            if not clause.bare:
                print_clause(printer, clause, self)
        printer.print_op_attributes(self.attributes)
        if self.results and not retyped and inferred != tuple(self.result_types):
            printer.print_string(" : ")
            self.print_results(printer)

    def _differs_in_dtype_alone(self, inferred: tuple[Attribute, ...] | None) -> bool:
        actual = tuple(self.result_types)
        if not inferred or not actual or (inferred == actual and not self.always_names_dtype()):
            return False
        return (with_dtype(inferred[0], dtype_in(actual[0])), *inferred[1:]) == actual

    def always_names_dtype(self) -> bool:
        return False

    def print_results(self, printer: Printer) -> None:
        printer.print_list(self.result_types, printer.print_attribute)


def is_unbounded(declared: Iterable[tuple[str, object]]) -> bool:
    """Whether an IRDL definition's operands, or its results, may be any number."""
    return any(
        isinstance(each, VariadicDef) and not isinstance(each, OptionalDef) for _, each in declared
    )


def parse_optional_value(parser: Parser) -> SSAValue | None:
    """An operand, which is written without its type and so must be defined before its use."""
    if (operand := parser.parse_optional_unresolved_operand()) is None:
        return None
    values = parser.ssa_values.get(operand.operand_name, ())
    if operand.index >= len(values):
        known = (f"%{name}" for name in parser.ssa_values if name != operand.operand_name)
        parser.raise_error(unknown_name("value", operand.span.text, known), operand.span)
    return values[operand.index]


def _on_same_line(parser: Parser) -> bool:
    """Whether the next token is on the line of the one before it."""
    text, position = parser.lexer.input.content, parser.pos
    while position > 0 and text[position - 1] in " \t":
        position -= 1
    return text[position - 1] != "\n"


def ops_in(*modules: ModuleType) -> list[type[Operation]]:
    """The ops that these modules define."""
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and "get_irdl_definition" in vars(value)
        and value.__module__ == module.__name__
    ]
