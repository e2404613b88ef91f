"""The checks that the engines make during a run, as `cf.assert` ops."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xdsl.dialects import cf
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.locations import OpError
from ...dialects.ascend.sizes import (
    INFIX,
    Expr,
    Shape,
    Size,
    apply,
    at_most,
    interval,
    maximum,
    variables_in,
)
from ...interpreters.bounds import block_fits
from ...interpreters.sites import failure
from ...numerics.dtypes import DType
from .builder import Groups, Indexing
from .function import FunctionLowering
from .indices import is_fraction

_DIVISIONS = (*INFIX, "truncdiv", "rem")


class CheckedLowering(FunctionLowering):
    """A lowering that emits an assertion for each condition that only a run can decide."""

    LIMITS_LOOPS = False

    def __init__(self, bindings: dict[str, int], checks: bool) -> None:
        super().__init__(bindings)
        self._checks = checks

    def require(self, condition: Size, message: str, *sizes: Size | Shape) -> None:
        super().require(condition, message, *sizes)
        if not self._checks or condition == 1 or condition in self.indices.asserted:
            return
        holds = self.indices.condition(condition)
        self.placed(cf.AssertOp(holds, self._message_text(message, *sizes)))
        self.indices.asserted[condition] = True

    @contextmanager
    def already_checked(self) -> Iterator[None]:
        """Emit no checks within this block, for an access that was checked as a whole."""
        checks, self._checks = self._checks, False
        try:
            yield
        finally:
            self._checks = checks

    def stray_index_message(self, extent: Size) -> str | None:
        """Return the message for an index out of range, or `None` if there are to be no checks."""
        message = "has an index outside an axis of extent {}"
        return self._message_text(message, extent) if self._checks else None

    def _message_text(self, message: str, *sizes: Size | Shape) -> str:
        """Return an assertion's fixed text, with sizes by name and `?` for those of the run."""
        cause, iterators = str(failure(message, sizes)), {x: name for name, x in self.iterations}
        for size in sizes:
            for variable in variables_in(size if isinstance(size, tuple) else [size]):
                cause = cause.replace(variable.name, iterators.get(variable, "?"))
        return str(OpError(self.op, cause)) if self.op else cause

    # The engines see a number for each size, and so need no `require` for what follows.

    def size(self, size: Size) -> Size:
        resolved = super().size(size)
        self._require_divisors(resolved)
        if is_fraction(resolved):
            is_whole = apply("eq", apply("floor", resolved), resolved)
            self.require(is_whole, "has the size {}, which is not a whole number", resolved)
        return resolved

    def _require_divisors(self, size: Size) -> None:
        if isinstance(size, int):
            return
        for argument in size.args:
            self._require_divisors(argument)
        if size.op in _DIVISIONS:
            self.require(apply("ne", size.args[1], 0), "divides by {}, which is 0", size.args[1])

    def _look_up(self, size: Expr, position: Shape) -> Size:
        subject: Any = size.args[0]
        x = self._inputs.get(subject.name)
        if size.op == "element" and x is not None and len(self.shape(x)) == len(position):
            fits = block_fits(position, (1,) * len(position), self.shape(x))
            self.require(fits, "reads {} of a tensor of shape {}", size, self.shape(x))
        return super()._look_up(size, position)

    def _require_extents(self, shape: Shape) -> None:
        for extent in shape:
            if not self._is_non_negative(extent):
                self.require(at_most(0, extent), "has the negative extent {}", extent)

    def _is_non_negative(self, size: Size) -> bool:
        """Return whether `size` cannot be negative, as far as that is plain or has been checked."""
        if interval(size)[0] >= 0 or at_most(0, size) in self.indices.asserted:
            return True
        if not isinstance(size, Expr) or size.op not in ("+", "*", "min"):
            return False
        return all(map(self._is_non_negative, size.args))

    def read(self, buffer: SSAValue, offset: Size, shape: Shape, strides: Shape) -> SSAValue:
        self._require_extents(shape)
        return super().read(buffer, offset, shape, strides)

    def cleared(self, writer: Operation, shape: Shape, dtype: DType) -> SSAValue:
        # The length that a store with gaps needs comes out below 0 if its view is empty.
        shape = tuple(n if self._is_non_negative(n) else maximum(n, 0) for n in shape)
        return super().cleared(writer, shape, dtype)

    def empty(self, shape: Shape, dtype: DType) -> SSAValue:
        self._require_extents(shape)
        return super().empty(shape, dtype)

    def _slice(self, x: SSAValue, offsets: Shape, shape: Shape) -> SSAValue:
        self._require_extents(shape)
        return super()._slice(x, offsets, shape)

    def _expand(self, x: SSAValue, shape: Shape, groups: Groups) -> SSAValue:
        self._require_extents(shape)
        return super()._expand(x, shape, groups)

    def _broadcasting(self, x: SSAValue, shape: Shape) -> tuple[SSAValue, Indexing]:
        self._require_broadcast(self.shape(x), shape)
        return super()._broadcasting(x, shape)
