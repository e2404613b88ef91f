"""The ops of AscendNPU-IR that xDSL lacks. They can be printed, and no more."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import StringAttr, UnregisteredOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, irdl_op_definition, result_def, var_operand_def
from xdsl.parser import Parser
from xdsl.printer import Printer


class _NamedOp(IRDLOperation):
    arguments = var_operand_def()
    result = result_def()

    def print(self, printer: Printer) -> None:
        printer.print_op_attributes(self.attributes)
        for keyword, values in (("ins", self.operands[:-1]), ("outs", self.operands[-1:])):
            printer.print_string(f" {keyword}")
            with printer.in_parens():
                printer.print_list(values, printer.print_ssa_value)
                printer.print_string(f" : {', '.join(str(value.type) for value in values)}")
        printer.print_string(f" -> {self.result.type}")


@cache
def _op_class(name: str) -> Any:
    return irdl_op_definition(type(name, (_NamedOp,), {"name": name}))


@cache
def attribute(text: str) -> Attribute:
    """Return the attribute that `text` spells, even of a dialect that xDSL lacks."""
    return Parser(Context(allow_unregistered=True), text).parse_attribute()


def named_op(name: str, inputs: Sequence[SSAValue], init: SSAValue, **attributes: str) -> Operation:
    """Return the op `name ins(inputs) outs(init)`. The attributes are given as text."""
    return _op_class(name)(
        operands=[[*inputs, init]],
        result_types=[init.type],
        attributes={key: attribute(text) for key, text in attributes.items()},
    )


def saturation_mark(value: SSAValue) -> Operation:
    """Return the annotation that makes the cast which gave `value` saturate."""
    return UnregisteredOp.with_name("annotation.mark").create(
        operands=[value], attributes={"overflow_mode": StringAttr("saturate")}
    )


def _functions(op: str, key: str, enum: str, names: str) -> dict[str, tuple[str, dict[str, str]]]:
    """Return entries of `ELEMENTWISE`.

    Each of `names` is `scalar=function`, or one word for both.
    """
    pairs = ((word.partition("=")[0], word.rpartition("=")[2]) for word in names.split())
    return {scalar: (op, {key: f"#{enum}<{function}>"}) for scalar, function in pairs}


ELEMENTWISE = {
    **_functions(
        "linalg.elemwise_unary", "fun", "linalg.unary_fn", "exp log absf=abs ceil floor negf"
    ),
    **_functions(
        "linalg.elemwise_binary",
        "fun",
        "linalg.binary_fn",
        "addf=add addi=add subf=sub subi=sub mulf=mul muli=mul divf=div divsi=div "
        "divui=div_unsigned maxsi=max_signed minsi=min_signed "
        "maxui=max_unsigned minui=min_unsigned",
    ),
    **_functions(
        "hfusion.elemwise_unary",
        "fun",
        "hfusion.unary_fn",
        "sqrt tanh sin cos tan atan absi erf log2 log10 log1p exp2 expm1",
    ),
    **_functions(
        "hfusion.elemwise_binary",
        "fun",
        "hfusion.binary_fn",
        "ori=vor andi=vand xori=vxor maximumf=maxf minimumf=minf powf shli shrsi shrui",
    ),
    **_functions(
        "hfusion.compare",
        "compare_fn",
        "hfusion.compare_fn",
        "oeq=veq une=vne olt=vlt ole=vle ogt=vgt oge=vge eq=veq ne=vne slt=vlt sle=vle sgt=vgt "
        "sge=vge ult=vult ule=vule ugt=vugt uge=vuge",
    ),
    "select": ("hfusion.select", {}),
    "bitcast": ("hfusion.bitcast", {}),
}
"""By `arith` or `math` op, or by predicate: the op on tensors and its function."""
