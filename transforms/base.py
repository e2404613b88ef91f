"""What every pass shares: its contract, and rewriting that keeps names and source lines."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, TypeVar

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
)
from xdsl.rewriter import InsertPoint
from xdsl.utils.exceptions import VerifyException

from ..dialects.ascend.locations import name_op, source_line
from ..dialects.symbols import names_in
from ..numerics.dtypes import DType
from ..numerics.errors import AscendError, Faults, unknown_name
from ..numerics.rounding import decode, encode_number

_Op = TypeVar("_Op", bound=Operation)


class Contract(StrEnum):
    """What a pass may do to the values of a graph."""

    EXACT = "exact"
    EXCESS_PRECISION = "excess-precision"
    REASSOCIATES = "reassociates"


class _Faults(Faults, VerifyException):
    """Several faults as one exception, which xDSL's own tools take for a diagnostic."""


@dataclass(frozen=True)
class AscendPass(ModulePass):
    """The base of our passes, each of which promises a `contract`.

    A rewrite that would break the contract runs only under the option `allow-lossy=true`.
    """

    @property
    def contract(self) -> Contract:
        """What the pass may do to values: `CONTRACT`, unless that depends on its options."""
        return self.CONTRACT

    CONTRACT: ClassVar[Contract] = Contract.EXACT
    KEEPS_UNWRITTEN: ClassVar[bool] = True
    """Whether the parts of an output that a graph does not write stay as the caller gave them."""


def report(faults: Iterable[AscendError]) -> None:
    """Raise all the `faults` that a checking pass found, one to a line, if there are any."""
    if found := list(faults):
        raise found[0] if len(found) == 1 else _Faults(found)


def rewrite(
    root: Operation, *patterns: RewritePattern, repeat: bool = False, reverse: bool = False
) -> None:
    """Apply `patterns` once to each op in `root`, or with `repeat` until nothing matches.

    Dead ops are not erased.
    """
    applier = GreedyRewritePatternApplier(list(patterns), dce_enabled=False)
    walker = PatternRewriteWalker(applier, apply_recursively=repeat, walk_reverse=reverse)
    for region in root.regions:
        walker.rewrite_region(region)


def insert(
    rewriter: PatternRewriter,
    op: _Op,
    *,
    like: Operation,
    name: str | None = None,
    at: InsertPoint | None = None,
) -> _Op:
    """Insert `op` on the source line of `like`, and return it.

    It goes before the matched op unless `at` says where, and gets the node name `name` if given.
    """
    rewriter.insert(placed_like(op, like, name), at)
    return op


def placed_like(op: _Op, like: Operation, name: str | None = None) -> _Op:
    """Give `op` the source line of `like`, and the node name `name` if given. Return `op`."""
    if name:
        name_op(op, name, like)
    elif source := source_line(like):
        op.location = source
    return op


def replace(
    rewriter: PatternRewriter,
    old: Operation,
    new: Operation | Sequence[Operation],
    results: Sequence[SSAValue] | None = None,
) -> None:
    """Replace `old` as `rewriter.replace` does, and hand its location on to the new ops."""
    ops = [new] if isinstance(new, Operation) else new
    for op in ops:
        if isinstance(op.location, UnknownLoc):
            op.location = old.location if op is ops[-1] else source_line(old) or op.location
    rewriter.replace(old, ops, results)


def set_operands(rewriter: PatternRewriter, op: Operation, operands: Iterable[SSAValue]) -> None:
    """Give `op` other operands, and tell the driver if any of them is new."""
    if (new := tuple(operands)) != tuple(op.operands):
        op.operands = new
        rewriter.notify_op_modified(op)


class BlockOrder:
    """Tells whether one op comes before another, for a pattern that shares values.

    A driver may visit ops in any order, so the pattern must ask.

    xDSL's `is_before_in_block` walks the block, which would make a pass quadratic.
    """

    def __init__(self) -> None:
        self._positions: dict[Block, dict[Operation, int]] = {}

    def precedes(self, first: Operation, second: Operation) -> bool:
        """Return whether `first` comes before `second` in the same block.

        The answer is also False if either op is newer than the first question about that block.
        """
        if (block := second.parent) is None or first.parent is not block:
            return False
        if block not in self._positions:
            self._positions[block] = {op: position for position, op in enumerate(block.ops)}
        known = self._positions[block]
        return first in known and second in known and known[first] < known[second]


def held_as(number: int | float, dtype: DType) -> int | float:
    """Return the value that a constant has once it is converted to `dtype`."""
    return decode(encode_number(number, dtype), dtype).item()


def parse_bind(text: str, module: Operation) -> dict[str, int]:
    """Return the sizes in a pass's option `bind="s0=4 s1=8"`. `module` must use each."""
    bindings, known = {}, names_in(module) if text else []
    for pair in text.replace(",", " ").split():
        if not (match := re.fullmatch(r"(.+)=(-?\d{1,18})", pair)):
            raise AscendError(f"bind takes NAME=INTEGER pairs, not '{pair}'")
        if match[1] in bindings:
            raise AscendError(f"bind gives '{match[1]}' twice")
        if match[1] not in known:
            raise AscendError(f"bind names an {unknown_name('size', match[1], known)}")
        bindings[match[1]] = int(match[2])
    return bindings
