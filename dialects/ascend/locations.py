"""Locations of ops, which hold a node name and a source line, and errors that quote them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from xdsl.dialects.builtin import (
    FileLineColLoc,
    IntAttr,
    LocationAttr,
    NameLoc,
    NoneAttr,
    StringAttr,
    UnknownLoc,
)
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.utils.exceptions import VerifyException

from ...numerics.errors import AscendError, CannotRun


class OpError(AscendError, VerifyException):
    """An `AscendError` about one op. xDSL's own tools take it for a diagnostic."""

    def __init__(self, op: Operation, cause: str) -> None:
        name = node_name(op)
        subject = f"'{op.name}' ({name})" if name else f"'{op.name}'"
        super().__init__(f"{subject} {cause}", place_of(op))
        self.op: Operation | None = op
        self.reason = cause
        """The cause, without the name of the op before it."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the error without its op, which would take the whole module along."""
        rebuild, arguments, state = super().__reduce__()
        return rebuild, arguments, {**state, "op": None}


class OpCannotRun(OpError, CannotRun):
    """A `CannotRun` that names the op which cannot run."""


class Located(IRDLOperation):
    """An op that hands its location on to those that replace it, which xDSL's rewriter does not.

    A new op that is put in front of it takes its source line, and the last of them takes its node
    name once it is erased. So this holds in any driver.
    """

    def _insert_prev_op(self, new_op: Operation) -> None:
        super()._insert_prev_op(new_op)
        if isinstance(new_op.location, UnknownLoc):
            new_op.location = source_line(self) or new_op.location
            self._heir = new_op

    def erase(self, safe_erase: bool = True, drop_references: bool = True) -> None:
        heir = vars(self).pop("_heir", None)
        if heir is not None and not isinstance(heir.location, NameLoc):
            heir.location = self.location
        super().erase(safe_erase, drop_references)


@contextmanager
def errors_at(op: Operation) -> Iterator[None]:
    """Turn an error that is raised within into a diagnostic about `op`, as `as_op_error` does."""
    try:
        yield
    except (AscendError, VerifyException) as error:
        raise as_op_error(op, error) from None


def as_op_error(op: Operation, error: Exception) -> Exception:
    """Return `error` as an `OpError` with the name and the location of `op`.

    An error that already names an op comes back unchanged, and so does one that is no diagnostic.
    """
    if isinstance(error, OpError) or not isinstance(error, AscendError | VerifyException):
        return error
    cause = str(error).replace("\n", " ").removeprefix(f"'{op.name}' ")
    kind = OpCannotRun if isinstance(error, CannotRun) else OpError
    if cause[1:2].islower():  # The cause now continues a sentence, but an acronym keeps its case.
        cause = cause[0].lower() + cause[1:]
    return kind(op, cause)


@lru_cache(1 << 14)
def location(file: str | None, line: int = 0, column: int = 0, name: str = "") -> LocationAttr:
    """Return the location for a position in a file, a node name, or both."""
    source = FileLineColLoc(StringAttr(file), IntAttr(line), IntAttr(column)) if file else None
    if source and not name:
        return source
    return NameLoc(StringAttr(name), source or NoneAttr())


def source_line(op: Operation) -> FileLineColLoc | None:
    """Return the file, line and column within the location of `op`, if it has them."""
    found: Attribute = op.location
    while isinstance(found, NameLoc):
        found = found.location
    return found if isinstance(found, FileLineColLoc) else None


def place_of(op: Operation) -> str | None:
    """Return `file:line:column` of `op`, or of the nearest op around it that has a location."""
    enclosing: Operation | None = op
    while enclosing is not None:
        if source := source_line(enclosing):
            numbers = (str(n.data) for n in (source.line, source.column) if n.data)
            return ":".join((source.filename.data, *numbers))
        enclosing = enclosing.parent_op()
    return None


def node_name(op: Operation) -> str | None:
    """Return the name that the op had upstream, or else that of its first result."""
    if isinstance(op.location, NameLoc):
        return op.location.desc.data
    return op.results[0].name_hint if op.results else None


def name_value(value: SSAValue, name: str) -> None:
    """Print `value` under the nearest thing to `name` that MLIR allows."""
    hint = re.sub(r"\W+", "_", name.rpartition("/")[2], flags=re.ASCII)
    # xDSL would take a final `_1` for its own numbering, and drop it.
    hint = re.sub(r"_+(?=\d)", "", hint)
    if hint.strip("_"):
        value.name_hint = f"v{hint}" if hint[0].isdecimal() else hint


def name_op(op: Operation, name: str, like: Operation | None = None) -> None:
    """Give `op` a node name, and the source line of `like` if there is one."""
    op.location = NameLoc(StringAttr(name), source_line(like or op) or NoneAttr())
    for result in op.results:
        name_value(result, name)
