"""Buffers whose content the graph itself gives.

Upstream has no such nodes: there a weight or a range of positions is one more Data node, which the
host fills. So these ops run on no core, and take no schedule.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...numerics.dtypes import I64
from ..ascend.base import AscendOp
from ..ascend.clauses import OneSize, Text
from ..ascend.types import dtype_in
from .types import BufferType


class _Digits(Text):
    """A string of hex digits."""

    def format(self, value: str) -> str:
        """Quote the digits directly, because xDSL's escaping is too slow for a model's weights."""
        return f'"{value}"' if value.isalnum() else super().format(value)


class TableOp(AscendOp):
    buffer = result_def(BufferType)
    traits = traits_def(Pure())


@irdl_op_definition
class ConstantOp(TableOp):
    """`%w = ascir.constant hex "003C0040" : !ascir.buffer<f16>` holds 1 and 2, low byte first."""

    name = "ascir.constant"
    hex = _Digits()

    @property
    def content(self) -> bytes:
        """The elements as little-endian bytes."""
        return _decoded(self.hex)

    def verify_(self) -> None:
        dtype = dtype_in(self.buffer)
        if len(self.content) % dtype.itemsize:
            raise VerifyException(f"has {len(self.content)} bytes, which are no whole {dtype}")


@lru_cache(maxsize=16)
def _decoded(digits: str) -> bytes:
    try:
        return bytes.fromhex(digits)
    except ValueError:
        raise VerifyException("needs pairs of hex digits") from None


@irdl_op_definition
class IotaOp(TableOp):
    """`%i = ascir.iota s0` holds 0, 1, ... as i64, and has that many elements."""

    name = "ascir.iota"
    count = OneSize(bare=True)

    def infer(self) -> Sequence[Attribute]:
        return [BufferType(I64)]

    def verify_(self) -> None:
        if dtype_in(self.buffer) is not I64:
            raise VerifyException(f"gives i64, but its result is {dtype_in(self.buffer)}")
