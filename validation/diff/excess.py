"""The oracle for `excess-precision`: the graph from before the step, with roundings left out.

An op is done in f32, and may take such an op's result before it is rounded. Inputs, constants and
the graph's own narrowing casts always keep their rounding. Only the choice of ops and operands is
taken from the graph after the step, never a value.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.families import CastLike
from ...dialects.ascend.index_operands import tensors_of
from ...dialects.ascend.sizes import product
from ...dialects.ascend.types import dtype_in, with_dtype
from ...dialects.ascend.writes import is_write
from ...dialects.ascir.elementwise import LeakyReluOp, PowOp
from ...dialects.ascir.memory import ScalarOp
from ...dialects.ascir.scalars import before_broadcasts
from ...dialects.ascir.types import BufferType
from ...dialects.tile import cast, matmul, views
from ...interpreters.backend import Tensor
from ...numerics.casts.rules import saturation_matters
from ...numerics.dtypes import BF16, F16, F32, I32, DType
from ...numerics.errors import AscendError
from ...numerics.maths.intermediates import constant
from .graphs import Graph
from .rereading import Oracle, Rereading

_NARROW = (F16, BF16)
_NEVER_LISTED = (CastLike, views.Placed, views.Identity, views.ReshapeOp, matmul.Matmul)
_MOST_CHOICES = 4
"""An op with more unrounded operands than this takes all of them or none."""


class _Unrounded(Oracle):
    def __init__(self) -> None:
        self._unrounded: dict[SSAValue, Tensor] = {}

    def _in_f32(
        self,
        b: Rereading,
        op: Operation,
        operands: Sequence[Any],
        taken: Sequence[SSAValue],
        lacks: Sequence[DType],
    ) -> tuple[Any, ...]:
        """`op`'s results if `lacks` are f32, and the operands in `taken` are not rounded."""
        wide = [
            self._unrounded[value] if value in taken else b.cast(x, F32) if narrow else x
            for value, x in zip(tensors_of(op), operands, strict=True)
            for narrow in [dtype_in(value) in lacks]
        ]
        return b.as_written(self._twin(op, lacks), tuple(wide))

    def _twin(self, op: Any, lacks: Sequence[DType]) -> Any:
        def widened(types: Sequence[Attribute]) -> list[Attribute]:
            return [with_dtype(each, F32) if dtype_in(each) in lacks else each for each in types]

        results = op.result_types if isinstance(op, CastLike) else widened(op.result_types)
        twin = op.retyped(widened([each.type for each in op.tensors]), results)
        if isinstance(twin, LeakyReluOp):
            twin.negative_slope = float(constant(twin.negative_slope, dtype_in(op.results[0])))
        n = before_broadcasts(op.x2).owner if isinstance(op, PowOp) else None
        if isinstance(twin, PowOp) and isinstance(n, ScalarOp):
            # A power means another thing if its exponent is a constant, so the twin's must be one.
            twin.operands = [twin.x1, ScalarOp(value=n.value, type=twin.x2.type).y]
        return twin

    def _rounded(self, b: Rereading, op: Operation, results: Sequence[Any]) -> tuple[Any, ...]:
        for value, x in zip(op.results, results, strict=True):
            if b.dtype(x) is not dtype_in(value):
                self._unrounded[value] = x
        return tuple(map(b.cast, results, map(dtype_in, op.results)))

    def unrounded(self, values: Iterable[SSAValue]) -> tuple[Tensor, ...]:
        return tuple(self._unrounded[each] for each in values if each in self._unrounded)

    def _offered(self, op: AscendOp) -> list[SSAValue]:
        """The operands that `op` could take unrounded."""
        return list(dict.fromkeys(each for each in op.tensors if each in self._unrounded))


def _uses(graph: Graph) -> set[tuple[str, DType]]:
    ops = (op for op in graph.ops if isinstance(op, AscendOp))
    return {(op.name, dtype_in(each)) for op in ops for each in (*op.tensors, *op.results)}


class Listed(_Unrounded):
    """AutoCast's rule: a listed op reads the result of a listed op in its block unrounded.

    The list depends on the chip and the release, which dumps do not record. It is read off the
    graph after the step: the opcodes that no longer touch a dtype.
    """

    def __init__(self, after: Graph) -> None:
        super().__init__()
        if "uses" not in after.memo:
            casts = {(op.source, op.target) for op in after.ops if isinstance(op, CastLike)}
            after.memo["uses"] = _uses(after), casts
        self._left, self._casts = after.memo["uses"]

    def compute(self, b: Rereading, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        if isinstance(op, cast.CastOp) and (op.source, op.target) == (I32, F16):
            if (I32, F16) not in self._casts:  # The chip goes through f32, where a mode counts.
                return self._in_f32(b, op, operands, (), [I32])
        elif isinstance(op, AscendOp) and not isinstance(op, _NEVER_LISTED):
            own = {dtype_in(each) for each in (*op.tensors, *op.results)}
            if lacks := [x for x in _NARROW if x in own and (op.name, x) not in self._left]:
                nearby = (x for x in self._offered(op) if x.owner.parent is op.parent)
                taken = [x for x in nearby if dtype_in(x) in lacks]
                return self._rounded(b, op, self._in_f32(b, op, operands, taken, lacks))
        return b.as_written(op, operands)


class Guided(_Unrounded):
    """Any set of kept roundings: each op takes the choice whose result the later graph also has.

    An op whose result is nowhere in that graph was fused with others, and so rounds nothing.
    `eager` says whether the first op of such a group also takes its operands unrounded.

    A cast to f32 makes no new value, so the later graph may have its result for both choices.
    `rounds_for_casts` says which one it then takes.
    """

    def __init__(
        self, is_known: Callable[[Tensor], bool], rounds_for_casts: bool, eager: bool
    ) -> None:
        super().__init__()
        self._is_known, self._rounds_for_casts, self._eager = is_known, rounds_for_casts, eager
        self._fused: set[SSAValue] = set()

    def compute(self, b: Rereading, op: Operation, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        if not isinstance(op, AscendOp) or not _can_widen(op):
            return b.as_written(op, operands)
        for value in op.results:  # In a loop, an earlier step may have left one.
            self._unrounded.pop(value, None)
        offered = self._offered(op)
        try:
            tried = {taken: self._try(b, op, operands, taken) for taken in _subsets(offered)}
        except AscendError:  # It is defined on bits, and has no counterpart in f32.
            return b.as_written(op, operands)
        is_rounded_first = self._rounds_for_casts and isinstance(op, CastLike)
        for results in reversed(tried.values()) if is_rounded_first else tried.values():
            if self._are_known(results):
                return self._rounded(b, op, results)
        if self._are_known(plain := b.as_written(op, operands)) and not self._eager:
            self._rounded(b, op, tried[()])
            return plain
        for results in tried.values():
            if self._are_known(list(map(b.cast, results, map(dtype_in, op.results)))):
                return self._rounded(b, op, results)
        self._fused.update(op.results)
        taken = tuple(x for x in offered if self._eager or x in self._fused)
        return self._rounded(b, op, tried.get(taken, tried[()]))

    def _are_known(self, results: Sequence[Any]) -> bool:
        return all(map(self._is_known, results))

    def _try(
        self, b: Rereading, op: Any, operands: tuple[Any, ...], taken: Sequence[SSAValue]
    ) -> tuple[Any, ...]:
        if not isinstance(op, CastLike):
            return self._in_f32(b, op, operands, taken, _NARROW)
        results = b.as_written(op, operands)
        if not taken or product(b.shape(results[0])) != product(b.shape(operands[0])):
            return results
        x = b.reshape(self._unrounded[taken[0]], b.shape(results[0]))
        if op.is_copy():
            return (x,)
        mode, saturate = op.rounding()
        saturate |= op.target.is_integer and not saturation_matters(op.source, op.target)
        return (b.cast(x, op.target, mode, saturate),)


def _can_widen(op: AscendOp) -> bool:
    if is_write(op) or any(
        isinstance(each, BufferType) for each in (*op.operand_types, *op.result_types)
    ):
        return False
    return bool(op.results) and any(dtype_in(each) in _NARROW for each in op.tensors)


def _subsets(values: Sequence[SSAValue]) -> Iterator[tuple[SSAValue, ...]]:
    """The largest first."""
    sizes = range(len(values), -1, -1) if len(values) <= _MOST_CHOICES else (len(values), 0)
    for size in sizes:
        yield from itertools.combinations(values, size)
