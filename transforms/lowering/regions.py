"""Loops and branches, lowered to `scf` on tensors."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from xdsl.dialects import scf, tensor
from xdsl.ir import Block, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.sizes import Bindings, Expr, Shape, Size, Variable, interval
from ...interpreters.backend import Steps, Value
from ...interpreters.symbolic_backend import Form, Joined
from ...interpreters.tracer.scalars import NotTraceable
from .builder import TensorBuilder, tensor_type
from .indices import INDEX, Indices
from .scalar_code import Code

_RESHAPES = (tensor.CollapseShapeOp, tensor.ExpandShapeOp, tensor.CastOp)
_VIEWS = (*_RESHAPES, tensor.ExtractSliceOp)


@dataclass
class _Body:
    block: Block
    indices: Indices
    results: Sequence[Value] | None = None


class RegionBuilder(TensorBuilder):
    """Emits `scf.for` and `scf.if` on tensors.

    A loop carries each tensor in a type that holds its largest shape, and its extents beside it.
    Each step's result is written over the carried tensor, so that one-shot bufferization keeps one
    buffer for it and needs no option that lets a loop return new ones.
    """

    def __init__(self, block: Block, bindings: Bindings, leaf: Callable[[Expr], SSAValue]) -> None:
        super().__init__(block, bindings)
        self.indices, self.code = Indices(self.builder, leaf), Code(self.builder)
        self._buffers: dict[SSAValue, SSAValue] = {}
        """For the result of a loop or a branch that works in place, the tensor it started as."""
        self._choices: dict[SSAValue, set[SSAValue]] = {}
        """For any other result of a branch, the tensors whose memory it may share."""

    def index(self, size: Size) -> SSAValue:
        return self.indices[size]

    def _define(self, variable: Variable, size: Size) -> None:
        self.indices.define(variable, self.index(size))

    def copy(self, x: SSAValue) -> SSAValue:
        """Copy `x` only within a loop.

        Bufferization adds other copies, but not of carried tensors.
        """
        return self._copied(x) if self.iterations else x

    def in_place(self, result: SSAValue, x: SSAValue) -> SSAValue:
        """Declare and return `result`, which a loop of our own gives by writing into `x`."""
        self._buffers[result] = x
        return self.declare(result, self.shape(x), self.dtype(x))

    def detached(self, x: SSAValue, written: SSAValue) -> SSAValue:
        return self._copied(x) if self._shares(x) & self._shares(written) else x

    def _insert(self, into: SSAValue, x: SSAValue, offsets: Shape) -> SSAValue:
        return super()._insert(into, self.detached(x, into) if self.iterations else x, offsets)

    def _shares(self, x: SSAValue) -> set[SSAValue]:
        """Return the first tensors of the buffers in which `x` may lie."""
        first = self._buffer_of(x, _VIEWS)
        return self._choices.get(first) or {first}

    def _copied(self, x: SSAValue) -> SSAValue:
        """Return `x` in a tensor that bufferization gives memory of its own."""
        shape = self.shape(x)
        return self._insert(self.empty(shape, self.dtype(x)), x, (0,) * len(shape))

    def _buffer_of(self, x: SSAValue, through: tuple[type, ...] = _RESHAPES) -> SSAValue:
        """Return the first tensor from which writes and ops of the kinds `through` give `x`."""
        while isinstance(x, OpResult):
            if isinstance(x.op, tensor.InsertSliceOp):
                earlier = x.op.dest
            else:
                earlier = x.op.operands[0] if isinstance(x.op, through) else self._buffers.get(x)
            if earlier is None:
                break
            x = earlier
        return x

    @contextmanager
    def _inside(self, body: _Body) -> Iterator[None]:
        outer = self.builder.insertion_point, self.indices, self.code
        self.builder.insertion_point = InsertPoint.at_end(body.block)
        self.indices, self.code = body.indices, Code(self.builder)
        try:
            yield
        finally:
            self.builder.insertion_point, self.indices, self.code = outer

    def _record(
        self, forms: Sequence[Form], body: Callable[[Sequence[Value]], Sequence[Value]]
    ) -> _Body:
        recorded = _Body(Block(arg_types=self._types_of(forms)), self.indices.nested())
        with self._inside(recorded):
            recorded.results = body(self._unpacked(forms, recorded.block.args))
        return recorded

    # What is carried: first the variables of all forms, then the tensors.

    def _types_of(self, forms: Sequence[Form]) -> list[Any]:
        capacities = [tensor_type(_capacity(x), x.dtype) for x in forms if isinstance(x, Joined)]
        return [*[INDEX] * len(_variables(forms)), *capacities]

    def _unpacked(self, forms: Sequence[Form], packed: Sequence[SSAValue]) -> list[Value]:
        rest = iter(packed)
        for variable in _variables(forms):
            self.indices.define(variable, next(rest))

        def valid_block(form: Joined) -> SSAValue:
            x = self.declare(next(rest), _capacity(form), form.dtype)
            return self._slice(x, (0,) * len(form.shape), form.shape) if form.varying else x

        return [valid_block(form) if isinstance(form, Joined) else form for form in forms]

    def _packed(
        self, forms: Sequence[Form], values: Sequence[Value], over: Sequence[SSAValue] = ()
    ) -> list[SSAValue]:
        """Return `values` as they are carried. The tensors are written `over` others, if given."""
        sizes = [self.index(size) for _, size in self.sizes_for(forms, values)]
        pairs = [
            (form, x) for form, x in zip(forms, values, strict=True) if isinstance(form, Joined)
        ]
        targets: Sequence[SSAValue | None] = over[len(sizes) :] or [None] * len(pairs)
        # A value that is a view of one target must be read before any target is written.
        tensors = [
            x
            if self._buffer_of(x) is into or self._shares(x).isdisjoint(targets)
            else self._copied(x)
            for (_, x), into in zip(pairs, targets, strict=True)
        ]
        for position, ((form, _), into) in enumerate(zip(pairs, targets, strict=True)):
            x = tensors[position]
            if form.varying or (into is not None and self._buffer_of(x) is not into):
                into = self.empty(_capacity(form), form.dtype) if into is None else into
                tensors[position] = self._insert(into, x, (0,) * len(form.shape))
        return [*sizes, *tensors]

    def _loop(
        self,
        steps: Steps,
        iterator: Variable,
        forms: Sequence[Form],
        initial: Sequence[Value],
        body: _Body,
        owned: Sequence[bool],
    ) -> list[Value]:
        with self._inside(body):
            carried = self._packed(forms, body.results or (), body.block.args[1:])
            self.builder.insert(scf.YieldOp(*carried))
        body.block.args[0].name_hint = steps.name.removeprefix("%")
        # The loop writes over all that it carries, also where the graph does not.
        pairs = zip(initial, owned, strict=True)
        starts = self._packed(
            forms, [x if owns or isinstance(x, Size) else self.copy(x) for x, owns in pairs]
        )
        start, stop, step = map(self.index, steps[1:])
        op = self.placed(scf.ForOp(start, stop, step, starts, body.block))
        self._buffers.update(zip(op.results, starts, strict=True))
        return self._unpacked(forms, op.results)

    def _branch(
        self, condition: Expr, forms: Sequence[Form], sides: Sequence[_Body], owned: Sequence[bool]
    ) -> list[Value]:
        given: list[list[SSAValue]] = []
        for side in sides:
            with self._inside(side):
                given.append(self._packed(forms, side.results or ()))
                self.builder.insert(scf.YieldOp(*given[-1]))
        if_true, if_false = (Region(side.block) for side in sides)
        op = self.placed(
            scf.IfOp(self.indices.condition(condition), self._types_of(forms), if_true, if_false)
        )
        for result, *values in zip(op.results, *given, strict=True):
            if len(starts := set(map(self._buffer_of, values))) == 1:
                self._buffers[result] = starts.pop()
            else:
                self._choices[result] = set[SSAValue]().union(*map(self._shares, values))
        return self._unpacked(forms, op.results)


def _variables(forms: Sequence[Form]) -> list[Any]:
    by_form = ([x.shape[n] for n in x.varying] if isinstance(x, Joined) else [x] for x in forms)
    return [variable for own in by_form for variable in own]


def _capacity(form: Joined) -> Shape:
    capacity = tuple(interval(x)[1] if n in form.varying else x for n, x in enumerate(form.shape))
    if math.inf in capacity:
        raise NotTraceable("a bound on the extents of what it carries; give them in the type")
    return capacity
