"""Ascend's own operators, on builtin tensors."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute
from xdsl.irdl import irdl_op_definition, operand_def, result_def, traits_def
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...numerics.adds_tiling import DTYPE_IDS, AddsTiling, Split, tiling_key
from ...numerics.casts.pairs import Cast, checked_cast
from ...numerics.errors import AscendError
from ...numerics.modes import Mode, Unit
from .attributes import format_list
from .base import AscendOp
from .clauses import Choice, Flag, Int, Ints, Number
from .types import dtype_in, static_shape


class Operator(AscendOp):
    """One tensor in, and one of the same shape out."""

    x = operand_def(TensorType)
    result = result_def(TensorType)
    traits = traits_def(Pure())

    def infer(self) -> Sequence[Attribute]:
        return [self.x.type]

    def verify_(self) -> None:
        if (shape := static_shape(self.x)) != (found := static_shape(self.result)):
            raise VerifyException(
                f"gives the shape {format_list(shape)}, but its result has {format_list(found)}"
            )


@irdl_op_definition
class CastOp(Operator):
    """`%y = ascend.cast %x to hif8 mode hybrid saturate`

    The cast of one `unit`: the AI Core's instruction (`aicore`, the default), the AI CPU's kernel
    (`aicpu`) or Ascend 950's Cast operator (`operator`). Only the first has a choice of `mode` and
    of `saturate`, without which integers clamp and floats do not; `saturate false` wraps.
    """

    name = "ascend.cast"
    unit = Choice(Unit, Unit.AICORE)
    mode = Choice(Mode, Mode.NONE)
    saturate = Flag().optional()

    @property
    def cast(self) -> Cast:
        """The conversion that the op stands for. Reading it raises if the unit has none such."""
        return checked_cast(
            dtype_in(self.x), dtype_in(self.result), self.unit, self.mode, self.saturate
        )

    def always_names_dtype(self) -> bool:
        return True

    def verify_(self) -> None:
        super().verify_()
        try:
            _ = self.cast
        except AscendError as error:
            raise VerifyException(f"is not possible: {error}") from None


@irdl_op_definition
class AddsOp(Operator):
    """`%y = ascend.adds %x, 1.5`

    Converts f16, bf16, f32, i16, i32 or i64 to f32, adds the value as an f32, and converts back.

    `ascend-tile-adds` adds the host's tiling, and the op then runs piece by piece. `blocks` shares
    the elements among cores; `passes` takes a full block through a core's buffer, and `tail_passes`
    the last block. Each is `[count, size, size of the last]`.
    """

    name = "ascend.adds"
    value = Number(bare=True)
    key = Int().optional()
    cores = Int().optional()
    blocks = Ints().optional()
    passes = Ints().optional()
    tail_passes = Ints().optional()

    @property
    def tiling(self) -> AddsTiling | None:
        """The tiling that the clauses describe, or `None` if the op has not been tiled."""
        if self.key is None or self.cores is None or self.blocks is None or self.passes is None:
            return None
        blocks, passes = _split("blocks", self.blocks), _split("passes", self.passes)
        return AddsTiling(self.key, blocks.elements, self.cores, blocks.size, passes.size)

    def set_tiling(self, tiling: AddsTiling) -> None:
        """Write `tiling` into the op's clauses."""
        self.key, self.cores = tiling.key, tiling.cores
        self.blocks = tiling.blocks
        self.passes = tiling.full_block_passes
        self.tail_passes = tiling.tail_block_passes

    def verify_(self) -> None:
        super().verify_()
        if (dtype := dtype_in(self.x)) not in DTYPE_IDS:
            raise VerifyException(f"takes {format_list(DTYPE_IDS)}, not {dtype}")
        if (found := dtype_in(self.result)) is not dtype:
            raise VerifyException(f"keeps the dtype {dtype}, but its result has {found}")
        names = [name for name in self.clauses() if name != "value"]
        absent = [name for name in names if name not in self.properties]
        if absent and absent != names:
            raise VerifyException(f"has a tiling without '{absent[0]}'")
        if tiling := self.tiling:
            self._verify_tiling(tiling)

    def _verify_tiling(self, tiling: AddsTiling) -> None:
        dtype = dtype_in(self.x)
        key = tiling_key(dtype)
        if tiling.key != key:
            raise VerifyException(f"has the key {tiling.key}, but that of {dtype} is {key}")
        if tiling.elements != self.elements:
            raise VerifyException(
                f"has blocks of {tiling.elements} elements in all, "
                f"for the shape {format_list(static_shape(self.x))}"
            )
        if tiling.blocks.pieces > tiling.cores:
            raise VerifyException(f"has {tiling.blocks.pieces} blocks for {tiling.cores} cores")
        for name, expected in (
            ("passes", tiling.full_block_passes),
            ("tail_passes", tiling.tail_block_passes),
        ):
            if (found := getattr(self, name)) != expected:
                raise VerifyException(
                    f"has {name} {format_list(found)}, but its blocks need {format_list(expected)}"
                )

    @property
    def elements(self) -> int | None:
        """The number of elements of the operand, or `None` if it is known only at run time."""
        shape = static_shape(self.x)
        return None if None in shape else prod(n or 0 for n in shape)


def _split(name: str, numbers: Sequence[int]) -> Split:
    if len(numbers) != 3 or min(numbers) < 1 or numbers[2] > numbers[1]:
        raise VerifyException(
            f"has {name} {format_list(numbers)}; expected [count, size, size of the last]"
        )
    return Split(*numbers)
