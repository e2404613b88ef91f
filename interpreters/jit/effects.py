"""What a run must do in the order of the program. All else is computed when it is needed.

`recorder.py` records these, `planner.py` puts kernels between them, and `control.py` compiles them.
"""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...dialects.ascend.sizes import Shape, Size, Variable
from ..sites import Site
from .nests import Nest
from .nodes import Buffer, Host, Memory, Mutable, Node, NumpyType, next_serial

Assignments = Sequence[tuple[Variable, Size]]


class Check(NamedTuple):
    """Fail unless `condition` is 1, as `Backend.require` does."""

    condition: Size
    message: str
    sizes: Sequence[Size | Shape]
    site: Site
    raises: type[Exception] | None = None
    """What to raise in the place of an error with `message`."""


class Assign(NamedTuple):
    """Give all these variables their values at once."""

    assignments: Assignments
    site: Site


class Load(NamedTuple):
    """Give a variable the one element of `source`."""

    variable: Variable
    source: Node
    site: Site


class Put(NamedTuple):
    """Store a size as the one element of `target`."""

    target: Node
    size: Size
    site: Site


class Keep(NamedTuple):
    """Compute `node` now, because memory that it reads is about to change."""

    node: Node


@dataclass
class Region:
    """The body of a function or a loop, or one side of a branch."""

    first_serial: int = field(default_factory=next_serial)
    """The nodes with a lower serial are from outside."""
    arguments: Sequence[Any] = ()
    effects: list[Effect] = field(default_factory=list)
    results: Sequence[Any] | None = None
    """Its results, or `None` if one of its checks is sure to fail."""
    known: ChainMap[Any, Any] = field(default_factory=ChainMap)
    """What is known here or further out: the capacities of extents, and elements of tensors."""
    steps: list[Step] = field(default_factory=list)
    """The effects with the kernels between them, once they are planned."""


class Carried(NamedTuple):
    """A tensor that a loop carries."""

    initial: Node
    argument: Mutable
    following: Node
    """What the body gives for the next step."""
    result: Mutable
    is_in_place: bool
    """Whether `following` lies in the memory of `argument`."""


class Loop(NamedTuple):
    """A loop over `range(*bounds)`.

    It carries `tensors`, and sizes that are assigned by `first` before the loop and by `following`
    after each step.
    """

    iterator: Variable
    bounds: Shape
    body: Region
    tensors: Sequence[Carried]
    first: Assignments
    following: Assignments
    site: Site


class Branch(NamedTuple):
    """An if-else, whose `sides` are the regions for true and for false."""

    condition: Size
    sides: Sequence[Region]
    tensors: Sequence[tuple[int, Mutable]]
    """The position and the node of each result that is a tensor, unless both sides agree on it."""
    assignments: Sequence[Assignments]
    """For each side, the values that it gives to the sizes among the results."""
    site: Site


class HostStep(NamedTuple):
    """A call of a numpy function on memory."""

    node: Host
    inputs: Sequence[tuple[Memory, NumpyType]]
    output: Memory


class Swap(NamedTuple):
    """Exchange the memory of two buffers of one size."""

    one: Buffer
    other: Buffer


Effect = Check | Assign | Load | Put | Keep | Loop | Branch
Step = Check | Assign | Load | Put | Loop | Branch | Nest | HostStep | Swap
