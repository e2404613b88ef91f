"""Ops that appear once a graph is lowered: moves between memories, allocation and ordering."""

from __future__ import annotations

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, var_operand_def, var_result_def
from xdsl.utils.exceptions import VerifyException

from ..ascend.attributes import format_list
from .base import TileOp, declare
from .views import Reading, Writing


class MoveIn(Reading):
    """A `tile.view` that copies its block into another memory."""

    CONVERTS = True


class TransposingMoveIn(MoveIn):
    """A `tile.view ... transpose` that copies its block into another memory."""

    TRANSPOSED = True


class MoveOut(Writing):
    """A `tile.assemble` that copies its block into another memory."""

    CONVERTS = True


class Marker(TileOp):
    """Reserves memory or orders the core's pipes. It computes nothing."""


@irdl_op_definition
class HubOp(TileOp):
    """Gives back its operands. Upstream uses it to tie tensors together for the scheduler."""

    name = "tile.hub"
    inputs = var_operand_def(TensorType)
    outputs = var_result_def(TensorType)

    def infer(self) -> list[Attribute]:
        return list(self.tensor_types)

    def verify_(self) -> None:
        super().verify_()
        if self.result_types != self.tensor_types:
            raise VerifyException(f"must give its operands' types {format_list(self.infer())}")


OPS = (
    *declare(
        MoveIn,
        """COPY_IN UB_COPY_IN L1_COPY_IN L1_COPY_IN_DMA L1_COPY_IN_A_SCALE L1_COPY_IN_B_SCALE
        RESHAPE_COPY_IN L1_RESHAPE_COPY_IN FIX_COPY_IN FIX_COPY_IN_QUANT_PRE FIX_COPY_IN_QUANT_POST
        FIX_COPY_IN_RELU_PRE FIX_COPY_IN_RELU_POST FIX_COPY_IN_ELT_ANTIQ FIX_COPY_IN_MTE2_ANTIQ
        L1_TO_L0A L1_TO_L0B L1_TO_L0A_SCALE L1_TO_L0B_SCALE L1_TO_BT L1_TO_L1 L1_COPY_UB
        L0C_COPY_L1 L0C_COPY_UB UB_COPY_L1 UB_COPY_L1_ND UB_COPY_ND2NZ UB_TO_UB CONVERT
        DUPLICATE""",
    ),
    *declare(TransposingMoveIn, "L1_TO_L0At L1_TO_L0Bt"),
    *declare(
        MoveOut,
        """COPY_OUT UB_COPY_OUT L1_COPY_OUT L1_COPY_OUT_DMA L0C_COPY_OUT RESHAPE_COPY_OUT
        L0C_RESHAPE_COPY_OUT""",
    ),
    *declare(
        Marker,
        """UB_ALLOC REG_ALLOC L1_ALLOC L0A_ALLOC L0AMX_ALLOC L0B_ALLOC L0BMX_ALLOC L0C_ALLOC
        FIX_ALLOC BT_ALLOC SYNC_SRC SYNC_DST CV_SYNC_SRC CV_SYNC_DST FFTS_CROSS_CORE_SYNC
        WAIT_FLAG_DEV PHASE1 PHASE2 BAR.V BAR.M BAR.ALL NOP OP_DUMP PRINT""",
    ),
)
