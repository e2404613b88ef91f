"""Traces an element function into a `func.func` on scalars."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np
from xdsl.builder import Builder
from xdsl.dialects import arith, func
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects.ascend.types import element_type
from ...numerics.dtypes import DType
from ...numerics.modes import Mode
from ...numerics.typed_element import Element
from .scalars import EXACT_OPS, Scalar, Scalars, scalar_type


def lowered_type(dtype: DType) -> Attribute:
    """Return an element's MLIR type: a float type where one fills its bytes, else an integer."""
    if dtype.library == "ml_dtypes" and dtype.is_float and dtype.bits >= 8:
        return element_type(dtype)
    return element_type(dtype) if dtype.storage.kind == "c" else scalar_type(dtype.storage)


def is_evident(dtype: DType) -> bool:
    """Whether `lowered_type` tells the dtype, with an integer taken as signed."""
    return lowered_type(dtype) == element_type(dtype)


def as_encoding(scalars: Scalars, value: SSAValue, dtype: DType) -> Scalar:
    """Return a value of `lowered_type` as element functions take it: as its encoding."""
    if (storage := scalar_type(dtype.storage)) == value.type:
        return Scalar(scalars, value, dtype.storage)
    return scalars.emit(arith.BitcastOp(value, storage), dtype.storage)


def from_encoding(scalars: Scalars, encoding: object, dtype: DType) -> SSAValue:
    """Return what an element function gave as a value of `lowered_type`."""
    value = scalars.convert(encoding, dtype.storage).value
    if (type_ := lowered_type(dtype)) == value.type:
        return value
    return scalars.builder.insert(arith.BitcastOp(value, type_)).result


def trace(
    element: Element, whole_ops: Mapping[str, Callable[..., Operation]] = EXACT_OPS
) -> func.FuncOp:
    """Return a private function that computes one element, or raise `NotTraceable`."""
    block = Block(arg_types=[lowered_type(source) for source in element.sources])
    scalars = Scalars(Builder(InsertPoint.at_end(block)), whole_ops)
    encodings = [
        as_encoding(scalars, *pair) for pair in zip(block.args, element.sources, strict=True)
    ]
    with np.errstate(all="ignore"):
        result = from_encoding(scalars, element(*encodings), element.result)
    block.add_op(func.ReturnOp(result))
    for op in reversed(list(block.ops)[:-1]):
        if not op.results[0].uses:
            block.erase_op(op)
    dtypes = dict.fromkeys(dtype.name for dtype in (*element.sources, element.result))
    name = "_".join((function_stem(element.function), *dtypes, *_flags(element.options)))
    return func.FuncOp(name, (block.arg_types, [result.type]), Region(block), "private")


def function_stem(function: Callable[..., object]) -> str:
    """Return the part of a traced function's name that comes from the Python function."""
    return function.__name__.strip("_<>")


def _flags(options: Mapping[str, object]) -> list[str]:
    """The options that a reader wants in a function's name: its mode, and what is switched on."""
    modes = [option.value for option in options.values() if isinstance(option, Mode)]
    switches = [name for name, value in options.items() if value is True]
    return [mode for mode in modes if mode != Mode.NONE] + switches
