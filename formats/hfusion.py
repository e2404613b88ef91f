"""`-t ascend-hfusion`: the input of AscendNPU-IR, Huawei's MLIR compiler."""

from __future__ import annotations

from dataclasses import dataclass
from typing import IO

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.printer import Printer
from xdsl.utils.target import Target

from ..transforms.base import parse_bind
from ..transforms.lowering.to_hfusion import HFusionLowering
from ..transforms.lowering.to_linalg import lower_functions


@dataclass(frozen=True)
class HFusionTarget(Target):
    """Prints a copy of the module that is lowered to `linalg` and `hfusion`."""

    name = "ascend-hfusion"

    bind: str = ""
    """Sizes to fix, as `"s0=4 s1=8"`."""

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        module, sizes = module.clone(), parse_bind(self.bind, module)
        lower_functions(module, lambda function: HFusionLowering(sizes).lower(function))
        Printer(output).print_op(module)
        output.write("\n")
