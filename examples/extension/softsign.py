"""A project of your own on top of ascend-xdsl: an op, a pass, and an interpreter function.

After `pip install -e .` in this folder, all the ascend tools and `xdsl-opt` have the op and the
pass. Without that, `python softsign.py graph.mlir -p my-fuse-softsign` is `ascend-opt` with both.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from xdsl.interpreter import InterpreterFunctions, impl, register_impls
from xdsl.ir import Dialect
from xdsl.irdl import irdl_op_definition
from xdsl.pattern_rewriter import RewritePattern, op_type_rewrite_pattern
from xdsl.universe import Universe

from ascend_xdsl.dialects.ascir.elementwise import AbsOp, AddOp, DivOp
from ascend_xdsl.dialects.ascir.memory import ScalarOp
from ascend_xdsl.dialects.ascir.pointwise import UnaryOp
from ascend_xdsl.tools.command import exit_with
from ascend_xdsl.tools.opt import AscendOptMain
from ascend_xdsl.transforms.base import AscendPass, Contract, replace, rewrite


def softsign(x):
    return x / (np.abs(x) + 1)


@irdl_op_definition
class SoftsignOp(UnaryOp):
    """Its family gives it syntax and checks; `MATHS` gives it both engines and the lowerings."""

    name = "my.softsign"
    MATHS = softsign
    DTYPES: ClassVar = {"2201": "f16 f32", "3510": "f16 bf16 f32"}  # For `ascir-check-dtypes`.


My = Dialect("my", [SoftsignOp])


class FuseDivision(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: DivOp, rewriter):
        if not isinstance(add := op.x2.owner, AddOp):
            return
        magnitude, one = add.x1.owner, add.x2.owner
        is_one = isinstance(one, ScalarOp) and one.value == 1
        if is_one and isinstance(magnitude, AbsOp) and magnitude.x is op.x1:
            replace(rewriter, op, SoftsignOp(op.x1, type=op.y.type))


@dataclass(frozen=True)
class FuseSoftsign(AscendPass):
    name = "my-fuse-softsign"
    CONTRACT = Contract.EXCESS_PRECISION  # In f16, the sum is no longer rounded.

    def apply(self, ctx, op):
        rewrite(op, FuseDivision())


@register_impls
class ByReciprocal(InterpreterFunctions):
    """`prepare(module, functions=[ByReciprocal()])` models a kernel that has no division."""

    @impl(SoftsignOp)
    def run_softsign(self, interpreter, op, operands):
        (x,) = operands
        return (x * np.reciprocal(np.abs(x) + 1),)


UNIVERSE = Universe(
    all_dialects={My.name: lambda: My}, all_passes={FuseSoftsign.name: lambda: FuseSoftsign}
)


class MyOpt(AscendOptMain):
    def register_all_dialects(self):
        super().register_all_dialects()
        if My.name not in self.ctx.registered_dialect_names:
            self.ctx.register_dialect(My.name, lambda: My)

    def register_all_passes(self):
        super().register_all_passes()
        self.register_pass(FuseSoftsign.name, lambda: FuseSoftsign)


if __name__ == "__main__":
    exit_with(lambda: MyOpt().status())
