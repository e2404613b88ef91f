"""Trying every input of two elementwise graphs, as one compiled function of a counter."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from ...dialects.ascend.algebra import is_dense
from ...dialects.ascend.sizes import Shape, Size
from ...interpreters.backend import Backend
from ...interpreters.element_runner import ElementRunner
from ...interpreters.shape_backend import ShapeBackend, Shaped
from ...numerics.dtypes import BOOL, U8, U32, DType, dtype_of
from ...numerics.element import Values, on_encodings
from ...numerics.errors import AscendError
from ...numerics.rounding import decode
from ...numerics.typed_element import Element
from .graphs import Pair, Side, Trial
from .rereading import Plain

MOST_BITS = 32
_BLOCK = 1 << 20


class NotElementwise(AscendError):
    """The graphs are not a function of few enough bits."""


@dataclass(frozen=True, kw_only=True)
class _Term(Shaped):
    """A tensor whose every element is formula `index` of the inputs' elements at its place."""

    index: int
    varies: bool = True


class _Formulas(ShapeBackend):
    """Records element functions. Whatever would move an element to another place is refused."""

    FOLLOWS_SCHEDULES = True
    size_value = Backend.size_value  # pyright: ignore[reportAssignmentType]

    def __init__(self, dtypes: Sequence[DType]) -> None:
        super().__init__({})
        self.dtypes = dtypes
        self.steps: list[tuple[Any, list[int]]] = []
        """After the inputs: an element function and its operands, or a constant's encoding."""

    def _recorded(self, what: Any, operands: Sequence[Any], shape: Shape, dtype: DType) -> _Term:
        self.steps.append((what, [each.index for each in operands]))
        index = len(self.dtypes) + len(self.steps) - 1
        return _Term(shape, dtype, index=index, varies=any(each.varies for each in operands))

    def _constant(self, encoding: Any, dtype: DType) -> _Term:
        return self._recorded(encoding.reshape(1), (), (), dtype)

    def _map(self, element: Element, operands: Sequence[Any], shape: Shape) -> _Term:
        operands = [self.broadcast(each, shape) for each in operands]
        term = self._recorded(element, operands, shape, element.result)
        if not term.varies:
            constants = (self.steps[each.index - len(self.dtypes)][0] for each in operands)
            self.steps[-1] = element.over_arrays(*constants), []
        return term

    def _broadcast(self, x: Any, shape: Shape) -> _Term:
        if x.varies and math.prod(x.shape) != math.prod(shape):  # pyright: ignore
            self._refuse()
        return replace(x, shape=shape)

    _reshape = _broadcast

    def read(self, buffer: Any, offset: Size, shape: Shape, strides: Shape) -> _Term:
        if offset or not is_dense(shape, strides):
            self._refuse()
        return self._broadcast(buffer, shape)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise NotElementwise("a graph moves or combines elements")

    _zeros = _iota = _transpose = _slice = _insert = _concat = _element = _refuse  # pyright: ignore
    call = loop = _refuse  # pyright: ignore

    def outputs(self, side: Side, trial: Trial) -> list[_Term]:
        terms = {
            name: _Term(x.shape, dtype_of(x), index=index)
            for index, (name, x) in enumerate(trial.inputs.items())
        }
        self.bindings = {**trial.inputs, **trial.setting.bindings}
        evaluator = side.graph.kernel.evaluator(self)
        results = evaluator.run(side.graph.function, side.arguments(self, terms))
        return [results[position] for position in side.output_order]


def _width(dtype: DType) -> int:
    return 1 if dtype is BOOL else dtype.bits


def _fields(counter: Values, dtypes: Sequence[DType]) -> list[Values]:
    """Each input's encoding, cut from the counter's bits."""
    fields: list[Values] = []
    shift = 0
    for dtype in dtypes:
        bits = (counter >> shift) & ((1 << _width(dtype)) - 1)
        code = bits.astype(f"u{dtype.itemsize}")
        fields.append(code != 0 if dtype is BOOL else code.view(dtype.storage))
        shift += _width(dtype)
    return fields


def _differs(one: Values, other: Values, dtype: DType) -> Values:
    codes = f"u{dtype.itemsize}"
    if not dtype.is_float:
        return one != other
    both_nan = np.isnan(decode(one, dtype)) & np.isnan(decode(other, dtype))
    return (one.view(codes) != other.view(codes)) & ~both_nan


def search_all(pair: Pair, sample: Trial) -> tuple[int, Trial | None]:
    """The number of input bits, and an input like `sample` on which the graphs differ, if any."""
    dtypes = [dtype_of(each) for each in sample.inputs.values()]
    if (bits := sum(map(_width, dtypes))) > MOST_BITS:
        raise NotElementwise(
            f"the inputs have {bits} bits to an element, and {MOST_BITS} is the most"
        )
    formulas = _Formulas(dtypes)
    ends = list(zip(*(formulas.outputs(x, sample) for x in (pair.before, pair.after)), strict=True))
    for one, other in ends:
        if math.prod(one.shape) != math.prod(other.shape):  # pyright: ignore
            raise NotElementwise("an output changes its size")
    if any(each.kind == "complex" for each in (*dtypes, *(one.dtype for one, _ in ends))):
        raise NotElementwise("a tensor is complex")

    @on_encodings
    def any_differs(offset: Values, start: Values) -> Values:
        counter = offset + start
        values = _fields(counter, dtypes)
        for what, operands in formulas.steps:
            if isinstance(what, Element):
                values.append(what(*(values[each] for each in operands)))
            else:
                values.append(_spread(what, counter))
        found = counter != counter
        for one, other in ends:
            found = found | _differs(values[one.index], values[other.index], one.dtype)
        return found.astype(np.uint8)

    runner = ElementRunner(Element(any_differs, (U32, U32), U8))
    offsets = np.arange(min(_BLOCK, 1 << bits), dtype=np.uint32)
    flags = np.empty(offsets.size, np.uint8)
    for start in range(0, 1 << bits, offsets.size):
        runner.run("jit", flags, offsets, np.array([start], np.uint32))
        if flags.max():
            codes = _fields(offsets[[flags.argmax()]] + np.uint32(start), dtypes)
            inputs = {
                name: Plain().copy(np.broadcast_to(code.view(x.dtype).reshape(()), x.shape))
                for (name, x), code in zip(sample.inputs.items(), codes, strict=True)
            }
            return bits, Trial("an exhaustive search", inputs, sample.setting)
    return bits, None


def _spread(constant: np.ndarray, like: Values) -> Values:
    """A constant's encoding as a value that the tracer follows."""
    codes = np.dtype(f"u{constant.itemsize}")
    spread = np.zeros_like(like).astype(codes) | constant.view(codes)[0]
    return spread != 0 if constant.dtype == bool else spread.view(constant.dtype)
