"""From an op's `op_attr` to the clauses of our op.

A clause `foo` reads the key `op_attr_foo` or `foo`, unless `SOURCES` has a row for it.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ...dialects.ascend.clauses import REQUIRED, Choice, Clause, Flag, Ints, Number, OneSize
from ...dialects.ascend.sizes import Expr, Size, symbol
from ...dialects.ascend.types import dtype_in
from ...dialects.tile.base import TileOp
from ...dialects.tile.cast import CastOp
from ...dialects.tile.pointwise import Approximate, Remainder
from ...dialects.tile.views import Combiner
from ...numerics.architectures import Architecture
from ...numerics.casts.rules import pypto_heeds_mode, pypto_heeds_saturation
from ...numerics.dtypes import F32
from ...numerics.errors import AscendError
from ...numerics.modes import Mode
from .fields import excerpt, expect
from .files import LOST
from .records import DumpedOp


class Source(NamedTuple):
    """Where a clause's value is among an op's attributes."""

    keys: str
    """The keys to try, with `@` for `op_attr_`."""
    decode: Callable[[Any], Any] | None = None
    """From upstream's value to ours. Without it an enum counts as ours does."""


def _numbered(*choices: Any) -> Callable[[Any], Any]:
    def choose(number: Any) -> Any:
        if not 0 <= (number := int(number)) < len(choices):
            raise AscendError(f"has the unknown value {number}")
        return choices[number]

    return choose


def _float_from_bits(bits: Any) -> float | None:
    return struct.unpack("<f", struct.pack("<I", int(bits) & 0xFFFFFFFF))[0] if bits else None


SOURCES: dict[str, Source] = {
    "alpha": Source("SCALAR"),
    "ascending": Source("@order", _numbered(True, False)),
    "atomic": Source("@atomic_add", lambda adds: Combiner.ADD if adds else None),
    "ATOMIC_RMW.atomic": Source("@rmw_mode"),
    "axes": Source("@shape"),
    "axis": Source("@AXIS @axis @mx_quant_axis"),
    "block_size": Source("block_size @blocksize"),
    "bottom": Source("@pad_bottom"),
    "classes": Source("@numClasses"),
    "count": Source("@validBit"),
    "counter": Source("DYN_SCALAR"),
    "diagonal": Source("DYN_SCALAR"),
    "dynamic": Source("DYN_SCALAR"),
    "RANGE.first": Source("DYN_SCALAR"),
    "WHERE_SS.first": Source("VECTORSCALAR"),
    "flat": Source("@mx_quant_performance_mode"),
    "indices": Source("@makeMode @is_index"),
    "k": Source("@kvalue @k"),
    "key": Source("VECTORSCALAR"),
    "CAST.mode": Source(
        "@mode", _numbered("none", "rint", "round", "floor", "ceil", "trunc", "odd")
    ),
    "mode": Source("@scatter_mode"),
    "packed": Source("@cmp_mode"),
    "pattern": Source("@patternMode"),
    "precise": Source("precision_type"),
    "relation": Source("@cmp_operation"),
    "relu": Source("@relu_type", _numbered(False, True)),
    "reverse": Source("@reverseOperand"),
    "right": Source("@pad_right"),
    "round_up": Source("@mx_quant_mode", lambda mode: mode == 0),
    "saturate": Source("@satmode", _numbered(True, False)),
    "scalar": Source("SCALAR"),
    "scale": Source("@scale_value", _float_from_bits),
    "second": Source("VECTORSCALAR"),
    "start": Source("@START start_offset"),
    "step": Source("@STEP"),
    "tf32": Source("@trans_mode", _numbered(Mode.NONE, Mode.RINT, Mode.ROUND)),
    "tile": Source("@start_index DYN_SCALAR"),
    "trans_a_scale": Source("@scale_a_copy_in_mode", lambda mode: mode == 3),
    "trans_b_scale": Source("@scale_b_copy_in_mode", lambda mode: mode == 3),
    "transpose": Source("@l1_to_l0_transpose"),
    "upper": Source("is_upper"),
}
"""By `clause` or `OPCODE.clause`."""

WRITE_OUT_KEYS = ("op_attr_relu_type", "op_attr_scale_value")


def clauses_of(node: DumpedOp) -> dict[str, Any]:
    """Return the clauses of `node`. One that the dump has lost names a binding to give."""
    found: dict[str, Any] = {}
    for name, clause, keys, decode in _rows(node.kind):
        if (key := next((k for k in keys if node.attributes.get(k) is not None), None)) is None:
            if name == "axis" and clause.default is REQUIRED and keys[0] in node.attributes:
                found[name] = -1  # Old dumps write null for the last axis.
        elif (value := node.attributes[key]) != LOST:
            try:
                found[name] = _decoded(value, clause, decode)
            except AscendError as error:
                raise AscendError(f"'{key}' {error.cause}") from None
        elif isinstance(clause, OneSize):
            found[name] = lost_size(node, name)
        elif isinstance(clause, Number) and clause.bare:
            origin = f"line{node.line}" if node.line else _label(node)
            found |= {name: math.nan, "bound": f"{node.opcode.lower()}_{origin}"}
        else:
            raise AscendError(f"the dump has lost '{key}' of {node.opcode}")
    return found


def drop_unheeded(op: Operation, architecture: Architecture) -> None:
    """Remove what PyPTO records but its kernel ignores, since every clause of ours is obeyed."""
    if not (op.operands and op.results):  # The verifier refuses those that need both.
        return
    if isinstance(op, CastOp):
        if not pypto_heeds_mode(op.source, op.target, op.mode):
            op.mode = Mode.NONE
        op.saturate &= pypto_heeds_saturation(op.target, architecture)
    elif isinstance(op, Approximate | Remainder):
        has_routine = isinstance(op, Approximate) or dtype_in(op.result) is F32
        op.precise &= has_routine and architecture.generation > 1


def lost_size(node: DumpedOp, what: str) -> Size:
    """Return the symbol that stands for the size `what` of `node`, which the dump has lost."""
    return symbol(f"{node.opcode.lower()}_{_label(node)}_{what}")


def _label(node: DumpedOp) -> str:
    return node.name.replace(" in call ", "_").replace("!", "")


@cache
def _rows(kind: type[TileOp]) -> Sequence[tuple[str, Clause[Any], list[str], Any]]:
    """Return the name, declaration, keys and decoder of each clause that a dump gives."""
    rows = []
    for name, clause in kind.clauses().items():
        source = SOURCES.get(f"{kind.upstream_name()}.{name}") or SOURCES.get(name)
        if source or name not in (*TileOp.clauses(), "at", "memory", "opcode", "callee"):
            keys, decode = source or Source(f"@{name} {name}")
            if not decode and isinstance(clause, Choice):
                decode = _numbered(*clause.choices.__members__.values())
            rows.append((name, clause, keys.replace("@", "op_attr_").split(), decode))
    return rows


def _decoded(value: Any, clause: Clause[Any], decode: Callable[[Any], Any] | None) -> Any:
    if isinstance(value, Expr):
        return value
    if isinstance(clause, Ints):
        return [expect(each, int, "in each entry") for each in expect(value, list, "here")]
    number = value.get("value") if isinstance(value, dict) else value
    if not isinstance(number, int | float if isinstance(clause, Number) and not decode else int):
        raise AscendError(f"has the unexpected value {excerpt(number)}")
    if decode:
        return decode(number)
    return bool(number) if isinstance(clause, Flag) else number
