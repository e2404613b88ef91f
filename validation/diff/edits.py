"""Edits that make a graph smaller, for the reducers of `ascend-diff` and `ascend-fuzz`."""

import re
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.ir import Operation, SSAValue

from ...dialects.ascend.functions import body_of, input_names, output_names, set_names

_EXTENTS = re.compile(r"(?<=tensor<)[\dx?]+(?=x[a-z!])|\[[^\[\]\"]*\]")
_NUMBER = re.compile(r"(?<![\w.])\d+(?![\d.])|(?<=[\d?]x)\d+")


def extents_in(text: str) -> set[int]:
    """The numbers in the types and the lists of a graph's text."""
    return {int(each) for found in _EXTENTS.findall(text) for each in _NUMBER.findall(found)}


def with_extent(text: str, old: int, new: int | str) -> str:
    """A graph's text with `new` for each `old` in a type or a list. It may no longer be valid."""

    def in_list(found: re.Match[str]) -> str:
        return _NUMBER.sub(lambda x: str(new) if int(x[0]) == old else x[0], found[0])

    return _EXTENTS.sub(in_list, text)


def set_outputs(function: Operation, values: Sequence[SSAValue], names: Sequence[str]) -> None:
    """Make `function` return `values`, under `names`."""
    inputs = input_names(function)
    if terminator := body_of(function).last_op:
        terminator.operands = values
    if isinstance(function, func.FuncOp):
        function.update_function_type()
    set_names(function, inputs, names)


def drop_unused_inputs(functions: Sequence[Operation]) -> None:
    """Drop the inputs that none of `functions` uses, if they all have the same ones."""
    named = [list(zip(input_names(x), body_of(x).args, strict=True)) for x in functions]
    if len({tuple(name for name, _ in each) for each in named}) > 1:
        return
    used = {name for each in named for name, value in each if value.first_use}
    for function, pairs in zip(functions, named, strict=True):
        outputs = output_names(function)
        for value in (value for name, value in pairs if name not in used):
            body_of(function).erase_arg(value)
        if isinstance(function, func.FuncOp):
            function.update_function_type()
        set_names(function, [name for name, _ in pairs if name in used], outputs)
