"""Which ops lack which 16-bit floats, by release of PyPTO and by architecture."""

from __future__ import annotations

from dataclasses import dataclass

from ...dialects.ascend.attributes import architecture_of
from ...dialects.tile.base import TileOp
from ...numerics.dtypes import BF16, F16, DType
from ...numerics.errors import AscendError, unknown_name
from ..base import AscendPass


def _opcodes(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NEVER_BF16 = _opcodes("""
    ABS DIV DIVS EXP EXPANDEXPDIF LOGICALAND LOGICALNOT LReLU MOD MODS PRELU RELU REM REMRS REMS
    RSQRT SQRT ROWMAXLINE ROWMINLINE ROWPRODLINE ROWSUMLINE
    ROWMAX_SINGLE ROWMIN_SINGLE ROWPROD_SINGLE ROWSUM_SINGLE
""")
_ARITHMETIC = _opcodes("ADD ADDS MUL MULS SUB SUBS")
_GENERATION_1_BF16 = _opcodes("""
    COPYSIGN LN MAXIMUM MAXS MINIMUM MINS NEG RECIPROCAL SIGN TRIUL
    ADD_BRC SUB_BRC MUL_BRC DIV_BRC MAX_BRC MIN_BRC ROWMAX ROWSUM ROWEXPMAX ROWEXPSUM
    BITWISEAND BITWISEANDS BITWISEOR BITWISEORS BITWISEXOR BITWISEXORS BITWISENOT
    BITWISELEFTSHIFT BITWISELEFTSHIFTS SBITWISELEFTSHIFT
    BITWISERIGHTSHIFT BITWISERIGHTSHIFTS SBITWISERIGHTSHIFT
    S_ADD S_ADDS S_SUB S_SUBS S_MUL S_MULS S_DIV S_DIVS S_MAX S_MAXS S_MIN S_MINS
    WHERE_SS WHERE_ST WHERE_TS WHERE_TT
""")
_LATER_BF16 = _opcodes("""
    INDEX_ADD ROWARGMAX_SINGLE ROWARGMAXWITHVALUE_SINGLE ROWARGMAXWITHVALUE_LINE
    ROWARGMIN_SINGLE ROWARGMINWITHVALUE_SINGLE ROWARGMINWITHVALUE_LINE
""")
_OLDEST_BF16 = _NEVER_BF16 | _ARITHMETIC | _GENERATION_1_BF16

LACKING: dict[str, dict[tuple[int, DType], frozenset[str]]] = {
    "0.2.0": {
        (1, BF16): _OLDEST_BF16,
        (2, BF16): _NEVER_BF16,
        (1, F16): _opcodes("MOD MODS REM REMRS REMS"),
        (2, F16): frozenset(),
    },
    "2026-08": {
        (1, BF16): _OLDEST_BF16 | _LATER_BF16 | _opcodes("COSH SINH FLOORDIV FLOORDIVS"),
        (2, BF16): _NEVER_BF16 | _ARITHMETIC | _LATER_BF16 | _opcodes("RECIPROCAL SIGN"),
        (1, F16): _ARITHMETIC | _opcodes("INDEX_ADD MOD MODS"),
        (2, F16): _ARITHMETIC | _opcodes("INDEX_ADD"),
    },
}
"""The opcodes that lack a dtype on a generation of chips, by release; the newest is last."""


@dataclass(frozen=True)
class ReleasePass(AscendPass):
    """The base of the passes that follow the tables of one `release` of PyPTO."""

    release: str = list(LACKING)[-1]

    def __post_init__(self) -> None:
        if self.release not in LACKING:
            raise AscendError(unknown_name("release", self.release, LACKING), self.name)

    def lacking(self, op: TileOp) -> list[DType]:
        """Return the dtypes that `op` may neither read nor write. The lite chips keep all f16."""
        arch, tables = architecture_of(op), LACKING[self.release]
        dtypes = (BF16,) if arch.lite else (BF16, F16)
        return [dtype for dtype in dtypes if op.upstream_name() in tables[arch.generation, dtype]]
