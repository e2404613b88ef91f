"""Knowing the private functions of `ascend-lower-to-linalg` again.

A name only suggests what a function is. It counts if lowering that anew gives the same code.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import TensorType

from ...dialects.ascend.families import Elementwise
from ...dialects.ascend.types import dtype_in
from ...dialects.ascir.logic import MaskedFillOp, Predicate, SelectLike
from ...dialects.ascir.pointwise import Pointwise
from ...interpreters.semantics.element_maps import element_function, keywords
from ...interpreters.tracer.elements import function_stem, lowered_type, trace
from ...interpreters.tracer.scalars import EXACT_OPS, MATH_OPS, NotTraceable
from ...numerics.casts.convert import convert
from ...numerics.casts.rules import default_mode, modes_for
from ...numerics.dtypes import BOOL, DTYPES, U8, DType
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from ..lowering.function import same_code
from ..lowering.scalar_code import ordered_reduction
from .elements import OPS, Elements
from .sketch import SketchOp

Raiser = Callable[..., SketchOp]


def reduction_in(function: func.FuncOp) -> tuple[str, tuple[int, ...]] | None:
    """The combiner and the axes, if `function` is an `ordered_reduction`."""
    match = re.match(r"ordered_(sum|prod)_f(?:32|64)_dims_(\d+(?:_\d+)*)", function.sym_name.data)
    source = next(iter(function.function_type.inputs), None)
    if not match or not isinstance(source, TensorType):
        return None
    axes = tuple(map(int, match[2].split("_")))
    if max(axes) >= len(source.shape) or not dtype_in(source).is_float:
        return None
    expected = ordered_reduction(source, dtype_in(source), match[1], axes)
    return (match[1], axes) if same_code(function, expected) else None


def element_op_in(function: func.FuncOp, elements: Elements) -> Raiser | None:
    """What makes the node for a call of `function`, if it is a cast or an elementwise op."""
    for (element, make), whole_ops in product(_guesses(function, elements), (EXACT_OPS, MATH_OPS)):
        try:
            if same_code(function, trace(element, whole_ops)):
                return partial(_call, elements, element, make)
        except (NotTraceable, TypeError, ValueError):  # A guess may be ill-typed.
            continue
    return None


def _call(elements: Elements, element: Element, make: Raiser, *operands: SketchOp) -> SketchOp:
    result = make(*map(elements.retyped, operands, element.sources))
    return elements.cast(result, U8) if result.dtype is BOOL else result


def _guesses(function: func.FuncOp, elements: Elements) -> Iterator[tuple[Element, Raiser]]:
    name, signature = function.sym_name.data, function.function_type
    if len(signature.outputs) != 1 or not 0 < len(signature.inputs) <= 3:
        return
    words = dict.fromkeys(re.split(r"[_.]", name))
    named = [DTYPES[word] for word in words if word in DTYPES]
    types = (*signature.inputs, *signature.outputs)
    for *sources, result in product(*([d for d in named if lowered_type(d) == t] for t in types)):
        if name.startswith("convert_") and len(sources) == 1:
            yield from _casts(elements, sources[0], result, "saturate" in words, words)
        context = {"dtype": result, "arch": elements.arch}
        for kind in OPS.values():
            if not (issubclass(kind, Elementwise) and issubclass(kind, Pointwise)):
                continue
            maths = element_function(kind)
            if name.startswith(f"{function_stem(maths)}_") and context.keys() >= {*keywords(maths)}:
                options = {key: context[key] for key in keywords(maths)}
                element = Element(maths, tuple(sources), result, options)
                yield element, partial(_apply, elements, kind, result)


def _casts(
    elements: Elements, src: DType, dst: DType, saturate: bool, words: Any
) -> Iterator[tuple[Element, Raiser]]:
    mode = next((each for each in modes_for(src, dst) if each in words), Mode.NONE)
    options = {"src": src, "dst": dst, "mode": mode, "saturate": saturate}
    mode = default_mode(dst) if mode is Mode.NONE else mode
    yield (
        Element(convert, (src,), dst, options),
        partial(elements.cast, to=dst, mode=mode, saturate=saturate),
    )


def _apply(elements: Elements, kind: Any, result: DType, *operands: SketchOp) -> SketchOp:
    """An element function computes in a wide type and rounds once, whatever its operands are."""
    dtypes = {each.dtype for each in operands}
    if issubclass(kind, SelectLike | MaskedFillOp):
        return elements.apply(kind, *operands, to=result)
    is_predicate = issubclass(kind, Predicate)
    if len(dtypes if is_predicate else {*dtypes, result}) > 1:
        operands = tuple(elements.cast(each, each.dtype.computed_in) for each in operands)
    if is_predicate:
        return elements.apply(kind, *operands, to=result)
    return elements.cast(elements.apply(kind, *operands), result, default_mode(result))
