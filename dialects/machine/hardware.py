"""The memories and the pipes of a core, and which pipe runs which op."""

from __future__ import annotations

from enum import StrEnum

from ...numerics.architectures import Architecture


class Memory(StrEnum):
    """A memory in which a tensor can lie. All but the last three are on the core."""

    UB = "ub"
    L1 = "l1"
    L0A = "l0a"
    L0B = "l0b"
    L0C = "l0c"
    L0AMX = "l0amx"
    L0BMX = "l0bmx"
    BT = "bt"
    FIX = "fix"
    FIX_QUANT = "fix_quant"
    STACK = "stack"
    """The part of global memory, private to a core, that takes its spills."""
    WORKSPACE = "workspace"
    """The part of global memory in which the calls of a root pass tensors to each other."""
    GM = "gm"
    """Global memory at an address that no dump has. Each buffer in it stands apart."""

    def capacity(self, architecture: Architecture) -> int | None:
        """Return the size of the memory in bytes, or `None` if it is unlimited or not known."""
        return {
            Memory.UB: architecture.ub_bytes,
            Memory.L1: architecture.l1_bytes,
            Memory.L0A: architecture.l0ab_bytes,
            Memory.L0B: architecture.l0ab_bytes,
            Memory.L0C: architecture.l0c_bytes,
        }.get(self)

    @property
    def title(self) -> str:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The memory's name as it stands in a sentence."""
        words = {"stack": "the stack", "workspace": "the work space", "gm": "global memory"}
        return words.get(self.value, self.name)


class Core(StrEnum):
    """The kind of core that runs a leaf."""

    VECTOR = "vector"
    CUBE = "cube"


class Pipe(StrEnum):
    """A unit of a core that runs its own queue of ops, in parallel with the others.

    `S` is the scalar unit, `V` the vector unit and `M` the cube. The others move data.
    """

    S = "s"
    V = "v"
    M = "m"
    MTE1 = "mte1"
    MTE2 = "mte2"
    MTE3 = "mte3"
    FIX = "fix"
    ALL = "all"
    """Every pipe at once. Only a barrier may name it."""

    def finishes_in_order(self, core: Core, architecture: Architecture) -> bool:
        """Whether an op on this pipe always starts after the one before has finished."""
        return self is Pipe.S or (core is Core.VECTOR and architecture.generation > 1)


_PIPES = {
    (Pipe.S, Pipe.S): """SCATTER SCATTER_ELEMENT S_ADD S_SUB S_MUL S_DIV S_MAX S_MIN S_ADDS S_SUBS
        S_MULS S_DIVS S_MAXS S_MINS""",
    (Pipe.S, Pipe.V): "BITSORT SORTUB RANGE",
    (Pipe.S, Pipe.MTE2): "GATHER",
    (Pipe.M, Pipe.M): """A_MUL_B A_MULACC_B A_MUL_Bt A_MULACC_Bt At_MUL_B At_MUL_Bt CONV
        CONV_ADD""",
    (Pipe.MTE1, Pipe.MTE1): """IMG2COL LOAD2D L1_TO_L0A L1_TO_L0B L1_TO_L0At L1_TO_L0Bt L1_TO_L1
        L1_TO_BT L1_TO_L0A_SCALE L1_TO_L0B_SCALE FIX_COPY_IN FIX_COPY_IN_RELU_PRE
        FIX_COPY_IN_RELU_POST FIX_COPY_IN_QUANT_POST FIX_COPY_IN_ELT_ANTIQ
        FIX_COPY_IN_MTE2_ANTIQ""",
    (Pipe.MTE1, Pipe.FIX): "CONCAT_C",
    (Pipe.MTE2, Pipe.MTE2): """COPY_IN UB_COPY_IN TRANSPOSE_MOVEIN RESHAPE_COPY_IN GATHER_IN_UB
        GATHER_IN_L1 L1_COPY_IN L1_COPY_IN_CONV L1_COPY_IN_FractalZ L1_COPY_IN_DMA
        L1_COPY_IN_A_SCALE L1_COPY_IN_B_SCALE""",
    (Pipe.MTE3, Pipe.MTE3): """COPY_OUT UB_COPY_OUT TRANSPOSE_MOVEOUT RESHAPE_COPY_OUT INDEX_PUT
        INDEX_OUTCAST ASSEMBLE_SSA UB_COPY_L1 UB_COPY_L1_ND L1_COPY_OUT_DMA""",
    (Pipe.FIX, Pipe.FIX): """L0C_COPY_OUT L0C_COPY_OUT_CONV L0C_COPY_UB L0C_COPY_L1 L1_COPY_OUT
        L1_COPY_UB L1_LOOP_ENHANCE CONV_D2S FIX_COPY_IN_QUANT_PRE""",
}
_BY_OPCODE = {opcode: pipes for pipes, names in _PIPES.items() for opcode in names.split()}


def pipes_of(opcode: str, source: Memory | None) -> tuple[Pipe, Pipe]:
    """Return the pipe on which an op is waited for, and the pipe on which it finishes."""
    if opcode == "COPY_OUT" and source is Memory.L0C:
        return Pipe.FIX, Pipe.FIX
    return _BY_OPCODE.get(opcode, (Pipe.V, Pipe.V))
