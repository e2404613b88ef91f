"""The base of our ops: one constructor, one syntax, and result types that are inferred.

%result = dialect.op %operands, bare-clause [into %value] keyword-clauses [to dtype | : types]
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from types import ModuleType
from typing import Any, ClassVar, NoReturn, Self

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef, opt_prop_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError, unknown_name
from .attributes import ARCHITECTURE_KEY, architecture_of, parse_optional_value
from .clauses import Clause, SizeClause
from .index_operands import (
    let_accessors_skip_indices,
    placeholder,
    sizes_in,
    tensor_count,
    tensors_of,
)
from .locations import Located, as_op_error
from .sizes import variables_in
from .types import dtype_in, parse_dtype, with_dtype
from .writes import destination_of, is_write

_GAP = r"(?:\s|//[^\n]*+)*+"
_RESULT = rf"%[\w$.-]+{_GAP}(?::{_GAP}\d+{_GAP})?"
_RESULTS = re.compile(rf"{_RESULT}(?:,{_GAP}{_RESULT})*+=")
"""Matches `%a, %b:2 =`, with any white space and comments between the tokens."""


class AscendOp(Located):
    """A subclass declares operands and results with IRDL, and properties as clauses.

    An op with the trait `WritesInto` takes its last tensor, `into`, by that keyword.
    """

    TAKES_INDICES: ClassVar[bool] = False
    """Whether its sizes may name `index` values, which are then operands after its tensors."""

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
        self._start([SSAValue.get(operand) for operand in (*operands, into) if operand is not None])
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
            raise as_op_error(self, error) from None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.index_operands:
            let_accessors_skip_indices(type(self))

    @property
    def tensors(self) -> Sequence[SSAValue]:
        """The operands, without the trailing `index_operands`."""
        return tensors_of(self) if self.TAKES_INDICES else self.operands

    @property
    def index_operands(self) -> tuple[SSAValue, ...]:
        """The `index` values that the op's sizes name."""
        operands = tuple(self.operands) if self.TAKES_INDICES else ()
        return operands[tensor_count(operands) :]

    def set_index_operands(self, indices: Sequence[SSAValue]) -> None:
        """Replace the trailing `index` operands. A clause calls this when its sizes change."""
        if indices and not self.TAKES_INDICES:
            raise VerifyException("cannot have a size that names a value")
        let_accessors_skip_indices(type(self))
        self.operands = [*self.tensors, *indices]

    def _start(self, operands: Sequence[SSAValue]) -> None:
        """Initialise the op without results, so that clauses can be set and types inferred."""
        Operation.__init__(self, operands=operands)

    def _finish(self, types: Sequence[Attribute] | None, dtype: DType | None) -> None:
        """Create the results: of `types` or the inferred ones, and with `dtype` for the first."""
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
        self.results = SSAValues(
            OpResult(result_type, self, i) for i, result_type in enumerate(types)
        )

    def infer(self) -> Sequence[Attribute] | None:
        """The result types that operands and clauses imply, or `None` if they must be given.

        Raise `VerifyException` where the op is ill-formed.
        """
        return None if self.get_irdl_definition().results else ()

    def _inferred(self) -> Sequence[Attribute] | None:
        self._check_operand_count()
        for operand, (_, definition) in zip(
            self.tensors, self.get_irdl_definition().operands, strict=False
        ):
            if not definition.constr.verifies((operand.type,)):
                raise VerifyException(f"cannot take an operand of type {operand.type}")
        return self.infer()

    def _check_operand_count(self) -> None:
        definitions = [definition for _, definition in self.get_irdl_definition().operands]
        least = sum(not isinstance(definition, VariadicDef) for definition in definitions)
        unbounded = is_unbounded(self.get_irdl_definition().operands)
        count = len(self.tensors)
        if count < least or (count > len(definitions) and not unbounded):
            expected = f"{least} or more" if unbounded else str(least)
            raise VerifyException(f"expects {expected} operand{'s' * (least != 1)}, found {count}")

    @classmethod
    @cache
    def clauses(cls) -> dict[str, Clause[Any]]:
        """Return the clauses by name, in print order: the op's own come before its family's."""
        found: dict[str, Clause[Any]] = {}
        for base in cls.__mro__:
            for name, value in vars(base).items():
                if isinstance(value, Clause):
                    found.setdefault(name, value)
        return found

    @classmethod
    @cache
    def size_clauses(cls) -> list[str]:
        """Return the names of the clauses that hold sizes."""
        return [name for name, clause in cls.clauses().items() if isinstance(clause, SizeClause)]

    def clause_values(self) -> dict[str, Any]:
        """Return the values of the clauses that are present, as the constructor takes them."""
        return {name: getattr(self, name) for name in self.clauses() if name in self.properties}

    def verify(self, verify_nested_ops: bool = True) -> None:
        try:
            self._check_operand_count()
            if self.index_operands:
                IRDLOperation.verify(self.retyped(), False)  # IRDL knows nothing of the indices.
            else:
                super().verify(verify_nested_ops)
            self._check_indices()
            for name in self.clauses():
                getattr(self, name)  # Reading a clause raises if it is missing or ill-formed.
                if name in self.attributes:
                    raise VerifyException(f"has '{name}' in braces, but it is a clause")
            for typed in (*self.tensors, *self.results):
                dtype_in(typed)  # This raises for an element type that Ascend lacks.
        except (AscendError, VerifyException) as error:
            raise as_op_error(self, error) from None

    def _check_indices(self) -> None:
        properties: dict[str, Any] = self.properties
        stored = (properties[name].data for name in self.size_clauses() if name in properties)
        sizes = (size for value in stored for size in sizes_in(value))
        named, given = variables_in(sizes), len(self.index_operands)
        if named != set(map(placeholder, range(given))):
            listed = ", ".join(sorted(map(str, named))) or "none"
            raise VerifyException(f"has {given} index operands, but its sizes name {listed}")

    def retyped(
        self, tensors: Sequence[Attribute] | None = None, results: Sequence[Attribute] | None = None
    ) -> Self:
        """A copy that stands apart from the graph, perhaps with other operand and result types.

        It has the op's architecture, location and names, but not its indices.
        """
        copy = self.create(
            operands=Block(arg_types=tensors or [tensor.type for tensor in self.tensors]).args,
            result_types=results or self.result_types,
            properties=dict(self.properties),
            attributes={ARCHITECTURE_KEY: StringAttr(architecture_of(self).name)},
        )
        copy.location = self.location
        for new, old in zip(copy.results, self.results, strict=True):
            new.name_hint = old.name_hint
        return copy

    def emit_error(self, message: str, underlying_error: Exception) -> NoReturn:
        """Raise the error with the op's location, where xDSL would print the whole module."""
        raise as_op_error(self, underlying_error)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        op = cls.__new__(cls)
        op._start(())
        try:
            op._parse_operands(parser)
            keywords = {name: clause for name, clause in cls.clauses().items() if not clause.bare}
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
        if self.get_irdl_definition().operands and not _starts_next_op(parser):
            while more and (operand := parse_optional_value(parser)):
                operands.append(operand)
                more = parser.parse_optional_punctuation(",") is not None
        for name, clause in self.clauses().items():
            if clause.bare:
                if not more:
                    raise VerifyException(f"needs its {name}, after a ','")
                setattr(self, name, clause.parse(parser))
                more = parser.parse_optional_punctuation(",") is not None
        if is_write(self) and parser.parse_optional_keyword("into"):
            operands.append(parser.expect(lambda: parse_optional_value(parser), "expected a value"))
        self.operands = operands

    def _refuse_unknown_keyword(self, parser: Parser, keywords: dict[str, Clause[Any]]) -> None:
        word = parser._current_token.text  # pyright: ignore[reportPrivateUsage]
        if not word.isidentifier() or word == "loc":
            return
        # The next op may go without the prefix of these dialects, as `return` does.
        unprefixed = {
            f"{prefix}.{word}" for prefix in ("func", "scf", "builtin", self.dialect_name())
        }
        if word != "return" and unprefixed.isdisjoint(op.name for op in parser.ctx.loaded_ops):
            raise VerifyException(f"has an {unknown_name('keyword', word, ('to', *keywords))}")

    def parse_results(self, parser: Parser) -> Sequence[Attribute]:
        """Parse the result types that follow the colon."""
        return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)

    def print(self, printer: Printer) -> None:
        into = destination_of(self)
        operands = self.tensors[:-1] if into else self.tensors
        if operands:
            printer.print_string(" ")
            printer.print_list(operands, printer.print_operand)
        present = [clause for name, clause in self.clauses().items() if name in self.properties]
        for position, clause in enumerate(
            clause for clause in self.clauses().values() if clause.bare
        ):
            printer.print_string("," if operands or position else "")
            clause.print(printer, self)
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
                clause.print(printer, self)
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
        """Whether `to dtype` is printed even where the inferred type already has that dtype."""
        return False

    def print_results(self, printer: Printer) -> None:
        """Print the result types as `parse_results` reads them."""
        printer.print_list(self.result_types, printer.print_attribute)


def is_unbounded(declared: Iterable[tuple[str, object]]) -> bool:
    """Whether an IRDL definition's operands, or its results, may be any number."""
    return any(
        isinstance(definition, VariadicDef) and not isinstance(definition, OptionalDef)
        for _, definition in declared
    )


def _starts_next_op(parser: Parser) -> bool:
    """Whether the values that come next are the results of the next op, and not operands."""
    return _RESULTS.match(parser.lexer.input.content, parser.pos) is not None


def ops_in(*modules: ModuleType) -> list[type[Operation]]:
    """Return the op classes that these modules define, without those that they import."""
    return [
        value
        for module in modules
        for value in vars(module).values()
        if isinstance(value, type)
        and "get_irdl_definition" in vars(value)
        and value.__module__ == module.__name__
    ]
