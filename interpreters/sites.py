"""Where a run is, for the errors that it raises."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Operation

from ..dialects.ascend.attributes import format_list
from ..dialects.ascend.base import AscendOp
from ..dialects.ascend.index_operands import index_value
from ..dialects.ascend.locations import OpError, as_op_error
from ..dialects.ascend.sizes import Shape, Size
from ..numerics.errors import AscendError, CannotRun, Fault


class Site(NamedTuple):
    """An op, and the name and the value of the iterator of each loop around it."""

    op: Operation | None
    iterations: tuple[tuple[str, Size], ...] = ()

    def resolved(self, value_of: Callable[[Size], Size]) -> Site:
        """The site with the values that the iterators have in one run."""
        return Site(self.op, tuple((name, value_of(size)) for name, size in self.iterations))

    def iteration_text(self) -> str:
        """Such as `%i = 2, %j = 0`. Iterators without a value are left out."""
        return ", ".join(f"{name} = {x}" for name, x in self.iterations if isinstance(x, int))

    def diagnostic_for(self, error: AscendError) -> Exception:
        """Return `error` as a diagnostic about this op and iteration, unless it has a location."""
        if self.op is None or isinstance(error, OpError | Fault):
            return error
        known = self.iteration_text()
        cause = f"{error}, in the iteration {known}" if known else str(error)
        if isinstance(self.op, AscendOp):
            for value in self.op.index_operands:
                cause = cause.replace(index_value(value).name, f"%{value.name_hint or 'index'}")
        kind = CannotRun if isinstance(error, CannotRun) else AscendError
        return as_op_error(self.op, kind(cause))


def failure(message: str, sizes: Sequence[Size | Shape]) -> AscendError:
    """Return the error with `message`, in which each `{}` is filled by one of `sizes`."""
    texts = (format_list(size) if isinstance(size, tuple) else size for size in sizes)
    return AscendError(message.format(*texts))


def literal(text: str) -> str:
    """Return `text` with its braces escaped, so that `failure` fills nothing in."""
    return text.replace("{", "{{").replace("}", "}}")
