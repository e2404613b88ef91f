"""`ascir-remove-dangling-nodes`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter

from ...dialects.ascir.graph import CallOp, GraphOp
from ...dialects.ascir.memory import WorkspaceOp
from .graph_pass import GraphPass, is_unused


@dataclass(frozen=True)
class RemoveDanglingNodes(GraphPass):
    """Delete the ops on which no output depends. Arguments and workspaces stay."""

    name = "ascir-remove-dangling-nodes"

    def rewrite_graphs(self, graphs: Sequence[GraphOp]) -> None:
        # A call whose results nothing uses may still fill a workspace.
        keeps_calls = any(isinstance(op, WorkspaceOp) for graph in graphs for op in graph.body.ops)
        for graph in graphs:
            rewriter = PatternRewriter(graph)
            for op in reversed(list(graph.body.ops)):
                if is_unused(op) and not (keeps_calls and isinstance(op, CallOp)):
                    rewriter.erase(op)
