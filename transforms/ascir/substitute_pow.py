"""`ascir-substitute-pow`: a power with a small constant exponent, as cheaper ops."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.elementwise import DivOp, MulOp, PowOp, SqrtOp, TrueDivOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp
from ...dialects.ascir.memory import ScalarOp
from ...dialects.ascir.scalars import broadcast_sources
from ...dialects.ascir.types import tensor
from ...numerics.dtypes import F64, DType
from ..base import held_as, rewrite
from .check_dtypes import chip_takes
from .graph_pass import GraphPass, NodeNames, erase_unused, producer

_WHOLE_EXPONENTS = (0, 1, 2, 3, 4)
_FLOAT_EXPONENTS = (*_WHOLE_EXPONENTS, 0.5, -0.5, -1, -2)


@dataclass(frozen=True)
class SubstitutePow(GraphPass):
    """Replace a power with a small constant exponent by products, roots and quotients."""

    name = "ascir-substitute-pow"

    allow_lossy: bool = False
    """Also take the float exponents 3, 4, -2, 0.5 and -0.5, whose forms round differently."""

    def rewrite_graph(self, graph: GraphOp) -> None:
        rewrite(graph, _SubstitutePow(self.allow_lossy, broadcast_sources(graph), NodeNames(graph)))


@dataclass
class _SubstitutePow(RewritePattern):
    allow_lossy: bool
    sources: dict[SSAValue, SSAValue]
    names: NodeNames

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: PowOp, rewriter: PatternRewriter) -> None:
        constant, dtype = self.sources.get(op.x2, op.x2).owner, dtype_in(op.y)
        if not isinstance(constant, ScalarOp):
            return
        exponent = held_as(constant.value, dtype)
        if exponent not in self._exponents(dtype):
            return

        def emit(new: Operation) -> SSAValue:
            pattern = f"{{}}_{new.name.removeprefix('ascir.')}"
            return self.names.insert(rewriter, new, op, pattern).results[0]

        def one() -> SSAValue:
            return emit(ScalarOp(value=1, type=tensor(dtype)))

        def spread(x: SSAValue) -> SSAValue:
            return x if x.type == op.y.type else emit(BroadcastOp(x, type=op.y.type))

        def power(x: SSAValue, n: float) -> SSAValue:
            if n < 0:
                # 3510 has bf16 only in the other division, whose floats are the same.
                division = DivOp if chip_takes(op, DivOp, dtype) else TrueDivOp
                return emit(division(spread(one()), power(x, -n)))
            if n == 0.5:
                return emit(SqrtOp(x))
            if n <= 1:
                return x
            if n == 3:
                return emit(MulOp(power(x, 2), x))
            root = power(x, n // 2)
            return emit(MulOp(root, root))

        base = spread(one() if exponent == 0 else op.x1)
        inputs = [producer(operand) for operand in op.operands]
        rewriter.replace(op, [], [power(base, exponent)])
        erase_unused(rewriter, *inputs)

    def _exponents(self, dtype: DType) -> tuple[float, ...]:
        if not dtype.is_float:
            return _WHOLE_EXPONENTS
        if self.allow_lossy:
            return _FLOAT_EXPONENTS
        # In f64 the power is the C library's, which need not round correctly.
        return (0, 1) if dtype is F64 else (0, 1, 2, -1)
