"""Reading `.mlir` text."""

from __future__ import annotations

import re
from itertools import islice

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import ParseError, VerifyException

from ...dialects import all_dialects, new_context
from ...dialects.mlir.foreign import ADVICE
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import OPS
from .parser import LocatingParser

_DEFINITION = re.compile(r'%[\w$.:-]+ *= *["a-z]')
_CODE = re.compile(r"^[ \t]*(?!//)\S", re.MULTILINE)
_UNKNOWN_OP = re.compile(r"Operation (.*) is not registered", re.DOTALL)
_FOREIGN_OP = rf'(?m)^[ \t]*((?:%[^=\n]*= *)?"?(({"|".join(ADVICE)})\.[\w.]+))'


def parse(
    text: str,
    name: str = "<text>",
    context: Context | None = None,
    *,
    first_line: int = 1,
    implicit_module: bool = True,
) -> ModuleOp:
    """Return the module in `text`, not yet verified.

    Any failure is an `AscendError` with a location.
    """
    if not _CODE.search(text):
        return ModuleOp([])
    if text.count("=") > OPS.value:  # Parsing up to the limit would take minutes.
        first = islice(_DEFINITION.finditer(text), OPS.value + 1)
        OPS.check(sum(1 for _ in first), "the start of the file", name)
    parser = LocatingParser.__new__(LocatingParser)
    try:
        parser.__init__(context or new_context(), text, name, first_line)
        return parser.parse_module(implicit_module)
    except ParseError as error:
        raise _explained(error, parser, text) from None
    except AscendError as error:
        raise AscendError(error.cause, error.place or parser.place(parser.position)) from None
    except RecursionError:
        raise AscendError("the text is nested too deeply", parser.place(parser.position)) from None
    except (
        VerifyException,
        TypeError,
        ValueError,
        LookupError,
        ArithmeticError,
        AssertionError,
        NotImplementedError,
    ) as error:
        # xDSL's attribute and op constructors refuse some malformed text in these ways.
        cause = str(error).partition("\n")[0] or "malformed text"
        raise AscendError(cause, parser.place(parser.position)) from None


def _explained(error: ParseError, parser: LocatingParser, text: str) -> AscendError:
    # Such a file may fail at one of that dialect's types, before any of its ops.
    if foreign := re.search(_FOREIGN_OP, text):
        return AscendError(f"'{foreign[2]}' {ADVICE[foreign[3]]}", parser.place(foreign.start(1)))
    if unknown := _UNKNOWN_OP.fullmatch(error.msg):
        ours = (op for load in all_dialects().values() for op in load().operations)
        known = dict.fromkeys(op.name for op in (*parser.ctx.loaded_ops, *ours))
        return AscendError(unknown_name("op", unknown[1], known), parser.place(parser.position))
    return AscendError(error.msg, parser.place(error.span.start))
