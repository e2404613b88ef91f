"""What upstream's Python builder can say, which is less than the IR can."""

from __future__ import annotations

import math
from typing import Any

from xdsl.ir import Operation

from ...dialects.ascend import clauses as kinds
from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.sizes import Expr
from ...dialects.ascir.base import AscirOp
from ...dialects.ascir.cast import CastOp
from ...dialects.ascir.cube import CubeOp
from ...dialects.ascir.dtype_support import has_type_rules, support
from ...dialects.ascir.graph import CallOp
from ...dialects.ascir.indexing import GatherOp
from ...dialects.ascir.layout import ConcatOp, SplitOp
from ...dialects.ascir.memory import (
    IndexExprOp,
    ScalarDataOp,
    ScalarOp,
    StoreOp,
    WorkspaceOp,
)
from ...dialects.ascir.tables import TableOp
from ...dialects.ascir.types import tensor_of
from ...numerics.architectures import DEFAULT_ARCHITECTURE
from ...numerics.casts.rules import ascir_default, default_mode, is_exact, saturation_matters
from ...numerics.errors import AscendError
from ...numerics.modes import Mode
from .clauses import DERIVED, joined_dim

_NOT_IN_PYTHON = ("Nddma", "Ub2ub", "VectorFunc", "FlashSoftmax", "Conv2D", "MultiR", "Offset")
"""Parts of the names of the ops that `ascir.ops` lacks."""


def needs_platform(module: Operation) -> bool:
    """Whether a reader would take the script for one of another chip than the default."""
    types = {op.upstream_name() for op in module.walk() if isinstance(op, AscirOp)}
    return any(
        has_type_rules(op_type) and not support(op_type, DEFAULT_ARCHITECTURE) for op_type in types
    )


def check_scriptable(op: Operation, in_fused_graph: bool) -> AscirOp:
    """Return `op` if a script can express it, and otherwise raise an error that says why not."""
    if isinstance(op, TableOp):
        raise AscendError("cannot be written to a script: upstream takes such a table as an input")
    if not isinstance(op, AscirOp):
        raise AscendError("cannot be written to a script, which holds only ascir ops")
    if obstacle := _obstacle(op, in_fused_graph):
        raise AscendError(f"cannot be written to a script: {obstacle}")
    return op


def _obstacle(op: AscirOp, in_fused_graph: bool) -> str | None:
    if op.schedule:
        return "the builder takes no schedule; apply ascir-unschedule first"
    if any(part in op.upstream_name() for part in _NOT_IN_PYTHON):
        return f"ascir.ops has no {op.upstream_name()}"
    if in_fused_graph and not isinstance(op, CallOp | WorkspaceOp):
        return "a fused graph holds only calls"
    match op:
        case CastOp():
            return _other_rounding(op)
        case StoreOp(into=into) if into and not (
            isinstance(into.owner, StoreOp) and into.has_one_use()
        ):
            return "'into' must be the result of a store that nothing else uses"
        case ScalarDataOp() if op.offset != 0:
            return "ScalarData has no 'offset'"
        case GatherOp(negative_index_support=True):
            return "the builder cannot set Gather's 'negative_index_support'"
        case IndexExprOp(expr=expr) if not isinstance(expr, Expr) or expr.op != "symbol":
            return f"IndexExpr takes the name of one size, not {expr}"
        case ConcatOp() | SplitOp():
            pieces, whole = (op.operands, op.y) if isinstance(op, ConcatOp) else (op.results, op.x)
            found = joined_dim([*map(tensor_of, pieces)], tensor_of(whole))
            if found != op.dim and len(pieces) > 1:
                return f"upstream would take 'dim {op.dim}' for dimension {found}"
    return None


def _other_rounding(op: CastOp) -> str | None:
    """Return how `op` differs from upstream's Cast for its dtypes, or `None` if it does not."""
    source, target, chip = op.source, op.target, architecture_of(op)
    (mode, saturate), (usual_mode, usual) = op.rounding(), ascir_default(source, target, chip)
    mode = default_mode(target) if mode is Mode.NONE else mode
    pair = f"from {source} to {target} on {chip.name}"
    if (
        mode is not usual_mode
        and not is_exact(source, target)
        and (source.is_float or target.is_float)
    ):
        return f"it has 'mode {mode}', and upstream's Cast {pair} has 'mode {usual_mode}'"
    if saturate != usual and saturation_matters(source, target):
        return f"upstream's Cast {pair} has 'saturate {str(usual).lower()}'"
    return None


def attributes_of(op: AscirOp) -> dict[str, Any]:
    """Return the op's IR attributes, with defaults, as the Python types that upstream demands."""
    if isinstance(op, ScalarOp):
        return {"value": repr(op.value)}
    if isinstance(op, SplitOp):
        return {}  # `index` and `gid` are the optimiser's own.
    if isinstance(op, GatherOp):
        return {"axis": op.axis}
    found: dict[str, Any] = {}
    for name, clause in op.clauses().items():
        value = getattr(op, name)
        if name in DERIVED or name == "strides" or value is None:
            continue
        if isinstance(clause, kinds.Number) and not math.isfinite(value := float(value)):
            raise AscendError(f"cannot be written to a script: '{name}' is {value}")
        found[name] = int(value) if isinstance(op, CubeOp) else value
    return found
