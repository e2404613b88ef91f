"""Ops that load and print, and are refused when they are run."""

from __future__ import annotations

from typing import ClassVar

from xdsl.dialects.builtin import TensorType
from xdsl.irdl import irdl_op_definition, var_operand_def, var_result_def

from ..ascend.clauses import Text
from .base import TileOp, declare


class Opaque(TileOp):
    """Any operands and results. Upstream's attributes are kept as text."""

    REASON: ClassVar[str]
    inputs = var_operand_def(TensorType)
    outputs = var_result_def(TensorType)

    def infer(self) -> tuple[()]:
        return ()


class Convolution(Opaque):
    """Loads and prints, but cannot be run."""

    REASON = "convolution and its layouts are not modelled"


class Distributed(Opaque):
    """Loads and prints, but cannot be run."""

    REASON = "it needs other devices"


class Internal(Opaque):
    """Loads and prints, but cannot be run."""

    REASON = "the dump does not say what it computes"


@irdl_op_definition
class UnknownOp(Opaque):
    """`%y = tile.unknown %x, "NEW_OP" : tensor<8xf32>`: an opcode from another release."""

    name = "tile.unknown"
    REASON = "its opcode is not known"
    opcode = Text(bare=True)


@irdl_op_definition
class CallOp(Opaque):
    """A step of a whole program. A root's calls of leaves are resolved when it is read."""

    name = "tile.call"
    REASON = "loops and branches between functions are not modelled"
    callee = Text(bare=True)


OPS = (
    *declare(
        Convolution,
        """CONV2D CONV3D CONV_ADD CONV_D2S CONCAT_C MAX_POOL NCHW2NC1HWC0 NCHW2Fractal_Z
        NC1HWC02NCHW NCDHW2NDC1HWC0 NCDHW2FRACTAL_Z_3D NDC1HWC02NCDHW FAKE_TRANS L1_COPY_IN_CONV
        IMG2COL LOAD2D L0C_COPY_OUT_CONV L1_COPY_IN_FractalZ""",
    ),
    *declare(
        Distributed,
        """SHMEM_SET SHMEM_PUT SHMEM_STORE SHMEM_SIGNAL SHMEM_WAIT_UNTIL SHMEM_GET SHMEM_LOAD
        BIND_TENSOR""",
    ),
    *declare(
        Internal,
        """BLOCK_CALL FUSED_OP AICPU_CALL_AIC AICPU_CALL_AIV VLD VST L1_LOOP_ENHANCE
        L0C_COPY_UB_DUAL_DST""",
    ),
)
