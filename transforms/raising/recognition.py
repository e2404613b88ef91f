"""Recognises the private functions that `ascend-lower-to-linalg` writes.

A name only suggests what a function is. It counts if lowering that anew gives the same code.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product

from xdsl.dialects import func
from xdsl.dialects.builtin import TensorType

from ...dialects.ascend.types import dtype_in
from ...interpreters.semantics.element_maps import keywords
from ...interpreters.tracer.elements import function_stem, lowered_type, trace
from ...interpreters.tracer.scalars import EXACT_OPS, MATH_OPS, NotTraceable
from ...numerics.architectures import Architecture
from ...numerics.casts.convert import convert
from ...numerics.casts.rules import modes_for
from ...numerics.dtypes import DTYPES
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from ..lowering.function import same_code
from ..lowering.scalar_code import ordered_reduction
from .elements import KINDS


def reduction_in(function: func.FuncOp) -> tuple[str, tuple[int, ...]] | None:
    """Return the combiner and the axes if `function` is an `ordered_reduction`, or `None`."""
    match = re.match(r"ordered_(sum|prod)_f(?:32|64)_dims_(\d+(?:_\d+)*)", function.sym_name.data)
    source = next(iter(function.function_type.inputs), None)
    if not match or not isinstance(source, TensorType):
        return None
    axes = tuple(map(int, match[2].split("_")))
    if max(axes) >= len(source.shape) or not dtype_in(source).is_float:
        return None
    expected = ordered_reduction(source, dtype_in(source), match[1], axes)
    return (match[1], axes) if same_code(function, expected) else None


def element_in(function: func.FuncOp, arch: Architecture) -> Element | None:
    """Return the cast or the elementwise op that `function` computes, or `None`."""
    for element, whole_ops in product(_guesses(function, arch), (EXACT_OPS, MATH_OPS)):
        try:
            if same_code(function, trace(element, whole_ops)):
                return element
        except (NotTraceable, TypeError, ValueError):  # A guess may be ill-typed.
            continue
    return None


def _guesses(function: func.FuncOp, arch: Architecture) -> Iterator[Element]:
    name, signature = function.sym_name.data, function.function_type
    if len(signature.outputs) != 1 or not 0 < len(signature.inputs) <= 3:
        return
    words = dict.fromkeys(re.split(r"[_.]", name))
    named = [DTYPES[word] for word in words if word in DTYPES]
    types = (*signature.inputs, *signature.outputs)
    for *sources, result in product(*([d for d in named if lowered_type(d) == t] for t in types)):
        if name.startswith("convert_") and len(sources) == 1:
            mode = next(
                (known for known in modes_for(*sources, result) if known in words), Mode.NONE
            )
            cast = {"src": sources[0], "dst": result, "mode": mode, "saturate": "saturate" in words}
            yield Element(convert, tuple(sources), result, cast)
        context = {"dtype": result, "arch": arch}
        for maths in KINDS:
            if name.startswith(f"{function_stem(maths)}_") and context.keys() >= {*keywords(maths)}:
                options = {key: context[key] for key in keywords(maths)}
                yield Element(maths, tuple(sources), result, options)
