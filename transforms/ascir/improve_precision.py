"""`ascir-improve-precision`: compute f16 and bf16 in f32."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.ascend.locations import OpError
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir import Ascir
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.cast import CastOp, ToIntegerOp
from ...dialects.ascir.cube import ProductOp
from ...dialects.ascir.elementwise import FrexpOp, LeakyReluOp
from ...dialects.ascir.graph import GraphOp
from ...dialects.ascir.layout import BroadcastOp, ConcatOp, SplitOp, TransposeOp
from ...dialects.ascir.memory import ScalarOp
from ...dialects.ascir.pointwise import Pointwise
from ...dialects.ascir.reduce import ArgReduceOp, ReduceOp, SoftmaxOp
from ...numerics.dtypes import BF16, F16, F32
from ...numerics.errors import AscendError, unknown_name
from ..base import Contract, held_as, report, rewrite
from .check_dtypes import chip_takes, dtype_problems
from .graph_pass import GraphPass, NodeNames, same_layout
from .widening import Widener, change_source, chip_casts

_ALL = "all"
_WIDER = {F16: F32, BF16: F32}
_FLOATS = (F16, BF16, F32)
_COMPUTING = (Pointwise, FrexpOp, ReduceOp, ArgReduceOp, SoftmaxOp)
_WIDENED = (*_COMPUTING, ScalarOp, BroadcastOp, TransposeOp)


@dataclass(frozen=True)
class ImprovePrecision(GraphPass):
    """Widen after loads, and narrow before stores.

    A graph that concatenates, splits or has a matrix product stays as it is.
    """

    name = "ascir-improve-precision"
    CONTRACT = Contract.EXCESS_PRECISION

    allow_lossy: bool = False
    """Also delete the graph's own casts to f16 and bf16, and widen constants unrounded."""
    blacklist: tuple[str, ...] = ()
    """Upstream's names of ops, or `all`. A graph that computes with no others stays as it is."""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _check_blacklist(self.blacklist, op)
        super().apply(ctx, op)

    def rewrite_graph(self, graph: GraphOp) -> None:
        ops = list(graph.body.ops)
        if any(isinstance(op, ProductOp | ConcatOp | SplitOp) for op in ops):
            return
        if self._is_exempt(graph):
            return
        widener = Widener(NodeNames(graph))
        rewrite(graph, _WidenOp(widener, self.allow_lossy))
        widener.erase_unused_narrowings(PatternRewriter(graph))

    def _is_exempt(self, graph: GraphOp) -> bool:
        computing = [op for op in graph.body.ops if isinstance(op, _COMPUTING)]
        if _ALL in self.blacklist:
            return not computing or not any(dtype_problems(graph))
        if any(op.upstream_name() not in self.blacklist for op in computing):
            return False
        report(
            OpError(op, f"{problem.reason}; take {op.upstream_name()} off the blacklist")
            for op in computing
            for problem in dtype_problems(op)
        )
        return True


def _check_blacklist(names: Sequence[str], module: ModuleOp) -> None:
    """Refuse a name that is neither one of AscIR's ops nor that of a plug-in's op in `module`."""
    if not names:
        return
    op_types = {*Ascir.operations, *map(type, module.walk())}
    known = {_ALL, *(kind.upstream_name() for kind in op_types if issubclass(kind, AscirOp))}
    for name in names:
        if name not in known:
            raise AscendError(f"blacklist names an {unknown_name('op', name, sorted(known))}")


@dataclass
class _WidenOp(RewritePattern):
    widener: Widener
    allow_lossy: bool

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: AscirOp, rewriter: PatternRewriter) -> None:
        if isinstance(op, CastOp):
            self._widen_cast(op, rewriter)
        elif isinstance(op, _WIDENED) and not isinstance(op, ToIntegerOp):
            if op.DTYPES is not None and not chip_takes(op, type(op), F32):
                return
            if not self.allow_lossy:
                _round_constant(op)
            self.widener.widen(op, _WIDER, rewriter)

    def _widen_cast(self, op: CastOp, rewriter: PatternRewriter) -> None:
        between_floats = op.source in _FLOATS and op.target in _FLOATS and same_layout(op.x, op.y)
        if between_floats and (op.is_copy() or op.target is F32):
            same = op.x if op.is_copy() else self.widener.known_as(op.x, F32)
            if same:
                rewriter.replace(op, [], [same])
            else:
                self.widener.share(op)
        elif between_floats and self.allow_lossy:
            self.widener.widen_operands(op, _WIDER, rewriter)
            self.widener.see_through(op)
        elif (wide := self.widener.unrounded(op.x)) and chip_casts(op, F32, op.target):
            change_source(rewriter, op, wide)


def _round_constant(op: AscirOp) -> None:
    """Round a constant to its narrow dtype, so that widening keeps its value: 0.09997 for 0.1."""
    if isinstance(op, ScalarOp) and (dtype := dtype_in(op.y)) in _WIDER:
        op.value = held_as(op.value, dtype)
    elif isinstance(op, LeakyReluOp) and (dtype := dtype_in(op.y)) in _WIDER:
        op.negative_slope = held_as(op.negative_slope, dtype)
