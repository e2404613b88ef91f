"""The ops of the `machine` dialect.

As in a dump, tensors are declared with their addresses, and ops then read and write them. A leaf is
the program of one core, in the order in which its ops are issued. A root's calls may run at once on
different cores, except for those that a tensor ties together.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import irdl_op_definition, region_def, result_def, traits_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import HasParent, IsolatedFromAbove, NoTerminator
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import parse_optional_value
from ..ascend.base import AscendOp
from ..ascend.clauses import Choice, Flag, Int, Sizes, Text
from ..ascend.sizes import Expr
from ..ascend.types import static_shape
from .hardware import Core, Memory, Pipe, pipes_of


class Stage(StrEnum):
    """How far a leaf's compilation has come."""

    UNSCHEDULED = "unscheduled"
    """The leaf has no addresses yet, and its ops are in no order."""
    UNSYNCHRONISED = "unsynchronised"
    FINAL = "final"


class Scope(AscendOp):
    """A named list of ops."""

    label = Text(bare=True)
    body = region_def("single_block")
    traits = traits_def(NoTerminator(), IsolatedFromAbove())

    def __init__(self, ops: Sequence[Operation] = (), **clauses: Any) -> None:
        super().__init__(**clauses)
        self.add_region(Region(Block(ops)))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls()
        op.label = parser.parse_str_literal()
        keywords = {name: clause for name, clause in cls.clauses().items() if not clause.bare}
        while word := parser.parse_optional_keyword_in(tuple(keywords)):
            if word in op.properties:
                parser.raise_error(f"'{cls.name}' has '{word}' twice")
            try:
                setattr(op, word, keywords[word].parse(parser))
            except VerifyException as error:
                parser.raise_error(f"'{cls.name}' {error}")
        if (body := parser.parse_region()).blocks:
            op.regions = ()
            op.add_region(body)
        return op

    def print(self, printer: Printer) -> None:
        super().print(printer)
        printer.print_string(" ")
        printer.print_region(self.body)


@irdl_op_definition
class LeafOp(Scope):
    """`machine.leaf "exp" core vector { ... }`. Its sizes `p0`, `p1`... come from a call.

    `unchecked` says why its ops are left out, if they cannot be told in this dialect.
    """

    name = "machine.leaf"
    core = Choice(Core, Core.VECTOR)
    stage = Choice(Stage, Stage.FINAL)
    unchecked = Text().optional()


@irdl_op_definition
class RootOp(Scope):
    """`machine.root "body" loops [i] begin [0] end [n] step [1] when [1] { ... }`

    It runs on each step of these nested loops for which the condition of every loop holds.
    """

    name = "machine.root"
    loops = Sizes(())
    begin = Sizes(())
    end = Sizes(())
    step = Sizes(())
    when = Sizes(())

    def verify_(self) -> None:
        if len({*map(len, (self.loops, self.begin, self.end, self.step, self.when))}) > 1:
            raise VerifyException("needs a 'begin', 'end', 'step' and 'when' for each of its loops")
        if not all(isinstance(loop, Expr) and loop.op == "symbol" for loop in self.loops):
            raise VerifyException("needs names as its 'loops'")


@irdl_op_definition
class TensorOp(AscendOp):
    """`%a = machine.tensor ub address 2048 raw [32, 64] at [8, 0] valid [5, 64] : tensor<8x64xf32>`

    A window `at` an offset in a row-major `raw` tensor, which starts at `address` and has `size`
    bytes reserved. A write touches the type's whole shape, but defines only the `valid` block; in
    global memory it touches only that. Tensors with one `buffer` number are meant to share bytes.
    In a leaf, `operand` makes it a window on that tensor of the call. A root's tensor that is
    `given` comes from outside or goes there.
    """

    name = "machine.tensor"
    result = result_def(TensorType)
    traits = traits_def(HasParent(LeafOp, RootOp))
    memory = Choice(Memory, bare=True)
    label = Text("")
    operand = Int().optional()
    buffer = Int().optional()
    address = Int().optional()
    size = Int().optional()
    raw = Sizes().optional()
    at = Sizes().optional()
    valid = Sizes().optional()
    given = Flag()

    def verify_(self) -> None:
        shape = static_shape(self.result)
        for name in ("raw", "at", "valid"):
            if (sizes := getattr(self, name)) is not None and len(sizes) != len(shape):
                raise VerifyException(f"needs {len(shape)} entries in '{name}', not {len(sizes)}")
        if self.operand is not None and (self.memory is not Memory.GM or self.operand < 0):
            raise VerifyException("can be an 'operand' only in gm, counting from 0")
        if self.memory not in (Memory.GM, Memory.WORKSPACE) and None in shape:
            raise VerifyException(f"needs a static shape in {self.memory}")


class Linking(AscendOp):
    """`"SUBJECT" %a, %b -> %c`: an op with tensors that it reads, and tensors that it writes."""

    subject = Text(bare=True)
    read_count = Int(0)
    linked = var_operand_def(TensorType)

    @classmethod
    def of(
        cls, subject: str, reads: Sequence[SSAValue], writes: Sequence[SSAValue], **clauses: Any
    ) -> Self:
        """Build the op from the tensors that it reads and those that it writes."""
        return cls(*reads, *writes, subject=subject, read_count=len(reads), **clauses)

    @property
    def reads(self) -> list[TensorOp]:
        """The declarations of the tensors that the op reads."""
        return [cast(TensorOp, operand.owner) for operand in self.operands[: self.read_count]]

    @property
    def writes(self) -> list[TensorOp]:
        """The declarations of the tensors that the op writes."""
        return [cast(TensorOp, operand.owner) for operand in self.operands[self.read_count :]]

    def verify_(self) -> None:
        if not all(isinstance(operand.owner, TensorOp) for operand in self.operands):
            raise VerifyException("takes only the results of 'machine.tensor'")
        if not 0 <= self.read_count <= len(self.operands):
            raise VerifyException(f"cannot read {self.read_count} of its operands")

    def _parse_operands(self, parser: Parser) -> None:
        def values() -> list[SSAValue]:
            first = parse_optional_value(parser)
            found = [] if first is None else [first]
            while found and parser.parse_optional_punctuation(","):
                found.append(
                    parser.expect(lambda: parse_optional_value(parser), "expected a value")
                )
            return found

        self.subject = parser.parse_str_literal()
        reads = values()
        writes = values() if parser.parse_optional_punctuation("->") else []
        self.operands, self.read_count = [*reads, *writes], len(reads)

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_string_literal(self.subject)
        for prefix, tensors in ((" ", self.reads), (" -> ", self.writes)):
            printer.print_string(prefix if tensors else "")
            printer.print_list((tensor.result for tensor in tensors), printer.print_operand)
        for name, clause in self.clauses().items():
            if name in self.properties and name not in ("subject", "read_count"):
                clause.print(printer, self)
        printer.print_op_attributes(self.attributes)


@irdl_op_definition
class WorkOp(Linking):
    """`machine.op "COPY_IN" %x -> %a on mte2`. Without `on`, the opcode says which pipe runs it.

    An op on two pipes is waited for `on` the first, and `then` finishes on the second. One that
    `updates` global memory, atomically or at indices, needs no order with others that do.
    """

    name = "machine.op"
    traits = traits_def(HasParent(LeafOp))
    on = Choice(Pipe).optional()
    then = Choice(Pipe).optional()
    updates = Flag()

    def pipes(self) -> tuple[Pipe, Pipe]:
        """Return the pipe on which the op is waited for, and the pipe on which it finishes."""
        if (first := self.on) is None:
            return pipes_of(self.subject, next((read.memory for read in self.reads), None))
        return first, self.then or first

    def verify_(self) -> None:
        super().verify_()
        if Pipe.ALL in self.pipes() or (self.then and not self.on):
            raise VerifyException("needs one pipe after 'on', and may have another after 'then'")


@irdl_op_definition
class AliasOp(Linking):
    """`machine.alias "VIEW" %a -> %b at [8, 0]`: `%b` is meant to be bytes of `%a`, and none move.

    A "VIEW" is the block `at` an offset in `%a`, an "ASSEMBLE" makes `%a` that block of `%b`, and a
    "RESHAPE" starts at the same byte.
    """

    name = "machine.alias"
    traits = traits_def(HasParent(LeafOp, RootOp))
    at = Sizes().optional()
    KINDS: ClassVar[tuple[str, ...]] = ("VIEW", "ASSEMBLE", "RESHAPE")

    def verify_(self) -> None:
        super().verify_()
        if self.subject not in self.KINDS or (self.read_count, len(self.operands)) != (1, 2):
            raise VerifyException(f"must be a {' or '.join(self.KINDS)} of one tensor to another")
        ranks = {len(static_shape(operand)) for operand in self.operands}
        if self.subject == "RESHAPE" and self.at is not None:
            raise VerifyException("has 'at', which a RESHAPE cannot obey")
        if self.subject != "RESHAPE" and len(ranks | {len(self.at or ())} - {0}) > 1:
            raise VerifyException("needs one rank for both tensors and for 'at'")


@irdl_op_definition
class CallOp(Linking):
    """`machine.call "exp" %x -> %t passes [8, n]` runs a leaf, with its sizes `p0`, `p1`...

    It follows every other call that writes a tensor which it reads.
    """

    name = "machine.call"
    traits = traits_def(HasParent(RootOp))
    passes = Sizes(())


class FlagOp(AscendOp):
    """One end of a flag, by which the pipe `source` lets the pipe `target` go on."""

    traits = traits_def(HasParent(LeafOp))
    source = Choice(Pipe, bare=True)
    target = Choice(Pipe, bare=True)
    event = Int(bare=True)

    def verify_(self) -> None:
        if Pipe.ALL in (self.source, self.target):
            raise VerifyException("needs one pipe on each side")


@irdl_op_definition
class SetOp(FlagOp):
    """`machine.set mte2, v, 0` fires once everything before it on the first pipe has finished."""

    name = "machine.set"


@irdl_op_definition
class WaitOp(FlagOp):
    """`machine.wait mte2, v, 0` holds up the second pipe. The n-th wait takes the n-th set."""

    name = "machine.wait"


@irdl_op_definition
class BarrierOp(AscendOp):
    """`machine.barrier v`: the ops before it on that pipe finish before any after it starts."""

    name = "machine.barrier"
    traits = traits_def(HasParent(LeafOp))
    pipe = Choice(Pipe, bare=True)
