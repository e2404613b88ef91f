"""The meaning of `ascend-run`'s `--bind`, `--input`, `--output`, `--expect` and `--check`."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..dialects.ascend.functions import function_name
from ..dialects.ascend.sizes import NOT_BOUND
from ..dialects.symbols import Symbols
from ..formats.tensors import (
    SafetensorsFile,
    file_format,
    is_archive,
    open_tensor,
    read_tensor,
    split_name,
)
from ..formats.tensors.literals import is_literal, parse_literal
from ..interpreters import Kernel
from ..interpreters.parameters import Parameter
from ..numerics.dtypes import BOOL, F64, I64, U8
from ..numerics.errors import AscendError, unknown_name
from ..numerics.limits import TENSOR_BYTES
from ..validation.diff.graphs import Graph
from ..validation.runs import Run, Sweep
from ..validation.runs.inputs import random_input
from ..validation.runs.needs import find_needs

RANDOM = "random"


def parse_bindings(arguments: Sequence[str]) -> tuple[dict[str, Any], Sweep]:
    """`NAME=VALUE`, where the value is an integer, a range, a list or a tensor file."""
    values: dict[str, Any] = {}
    for argument in arguments:
        name, _, text = (part.strip() for part in argument.partition("="))
        if name in values:
            raise AscendError(f"--bind gives '{name}' twice")
        values[name] = _bound_value(text) if name and text else None
        if values[name] is None:
            forms = "NAME=INTEGER, NAME=BEGIN:END[:STEP], NAME=[LIST] or NAME=FILE"
            raise AscendError(f"--bind takes {forms}, not '{argument}'")
    ranges = {name: value for name, value in values.items() if isinstance(value, range)}
    return {name: value for name, value in values.items() if name not in ranges}, Sweep(ranges)


def unused_bindings(kernel: Kernel, names: Sequence[str]) -> list[str]:
    """A note for each name that the graph lacks. It is no error: a pass may remove a size."""
    if not names:
        return []
    known = _symbols(kernel).names
    return [f"--bind ignores the {unknown_name('size', x, known)}" for x in names if x not in known]


@contextmanager
def listing_unbound(kernel: Kernel, loop: Sweep) -> Iterator[None]:
    """A run stops at the first size without a value. Have its error name them all."""
    try:
        yield
    except AscendError as error:
        if NOT_BOUND not in error.cause:
            raise
        symbols = _symbols(kernel)
        forms = dict.fromkeys(symbols.ranks, "FILE") | dict.fromkeys(symbols.lost, "[LIST]")
        forms |= dict.fromkeys(symbols.plain, "VALUE")
        bound = {*kernel.bindings, *loop.ranges, *(each.name for each in kernel.inputs)}
        missing = sorted(forms.keys() - bound)
        flags = " ".join(f"--bind {name}={forms[name]}" for name in missing) or "--bind"
        if iterators := sorted(symbols.iterators.intersection(missing)):
            flags += f", or run a whole loop with --bind {iterators[0]}=BEGIN:END"
        raise AscendError(f"{error.cause}; give {flags}", error.place) from None


def _symbols(kernel: Kernel) -> Symbols:
    return Symbols.of(Graph(kernel.module, function_name(kernel.function)).ops)


def _bound_value(text: str) -> int | range | np.ndarray | None:
    if text.startswith("["):
        return parse_literal(text, F64 if re.search("[.n]", text) else I64)
    try:
        numbers = [int(part) for part in text.split(":")]
        return numbers[0] if len(numbers) == 1 else range(*numbers)
    except (ValueError, TypeError):
        return read_tensor(text) if os.path.isfile(split_name(text)[0]) else None


def assign(
    option: str, arguments: Sequence[str], parameters: Sequence[Parameter], *, complete: bool = True
) -> dict[int, str]:
    """Which argument goes with which parameter: by `NAME=`, and the others in order.

    A safetensors file stands for all those that are left, or, if read, for those that it holds.
    """
    names = [each.name for each in parameters]
    assigned: dict[int, str] = {}
    unnamed: list[str] = []
    for argument in arguments:
        name, equals, text = argument.partition("=")
        if equals and name in names:
            if names.index(name) in assigned:
                raise AscendError(f"{option} gives '{name}' twice")
            assigned[names.index(name)] = text
        elif equals and "/" not in name and not os.path.exists(split_name(argument)[0]):
            raise AscendError(
                unknown_name(parameters[0].role if parameters else "name", name, names)
            )
        else:
            unnamed.append(argument)
    left = [position for position in range(len(names)) if position not in assigned]
    surplus = 0
    for number, text in enumerate(unnamed, 1):
        served = left[:1]
        if is_archive(text):
            if option == "--output":
                served = left if number == len(unnamed) else served
            elif len(held := SafetensorsFile(text).names) > 1:
                served = [position for position in left if names[position] in held] or served
        surplus += not served
        assigned |= dict.fromkeys(served, text)
        left = [position for position in left if position not in served]
    if surplus or (left and (unnamed or (complete and option == "--input"))):
        listed = ", ".join(map(str, parameters)) or "none"
        problem = f"{surplus} too many" if surplus else f"nothing for '{names[left[0]]}'"
        raise AscendError(f"{option} gives {problem}; the graph has {listed}")
    return dict(sorted(assigned.items()))


def check_seed(seed: int) -> None:
    if not 0 <= seed < 1 << 32:
        raise AscendError(f"--seed must be from 0 to 2^32 - 1, not {seed}")


def gather_inputs(
    kernel: Kernel, loop: Sweep, sources: dict[int, str], seed: int
) -> list[np.ndarray]:
    """Read the inputs that `sources` gives. One number fills a tensor; the others are random."""
    given = [read_input(each, sources.get(n, RANDOM)) for n, each in enumerate(kernel.inputs)]
    whole = [None if x is None or is_fill(sources[n]) else x for n, x in enumerate(given)]
    if all(x is not None for x in whole):
        return [x for x in whole if x is not None]
    needs = find_needs(kernel, loop, whole).inputs
    inputs: list[np.ndarray] = []
    for n, (x, need) in enumerate(zip(given, needs, strict=True)):
        if x is None:
            x = random_input(need, seed, n)
        elif whole[n] is None:
            TENSOR_BYTES.check(need.size * need.dtype.itemsize, f"input {n}")
            x = np.full(need.shape, x)
        inputs.append(x)
    return inputs


def blame_short_input(job: Run, sources: dict[int, str]) -> None:
    """After a failed run: if a buffer is too short for the graph's views, say which file it is."""
    needs = find_needs(job.kernel, job.loop, job.inputs).inputs
    for position, source in sources.items():
        each = job.kernel.inputs[position]
        size, needed = job.inputs[position].size, needs[position].size
        if size < needed:
            cause = f"input '{each.name}' has {size} elements of {each.dtype}"
            place = None if is_literal(source) else source
            raise AscendError(f"{cause}, but the graph reads {needed}", place)


def paths_in(*options: Sequence[str]) -> list[str]:
    """Whatever may be a path among arguments of the form `[NAME=]FILE`."""
    return [path for each in options for text in each for path in (text, text.partition("=")[2])]


def is_fill(text: str) -> bool:
    return is_literal(text) and "[" not in text


def read_input(parameter: Parameter, text: str) -> np.ndarray | None:
    if text == RANDOM:
        return None
    if is_literal(text):
        array = parse_literal(text, parameter.dtype)
        return array if is_fill(text) else parameter.accept(array)
    shape = None if parameter.shape is None else [-1 if n is None else n for n in parameter.shape]
    if shape and shape.count(-1) > 1:
        if file_format(text) == "raw":
            raise AscendError(f"a raw file cannot give the extents of {parameter}; use .npy", text)
        shape = None
    try:
        tensor = open_tensor(text, parameter.dtype, shape, parameter.name)
        if (tensor.dtype, parameter.dtype) != (BOOL, U8):  # AscIR keeps masks in u8
            tensor.require(parameter.dtype)
        return parameter.accept(tensor.read())
    except AscendError as error:
        raise AscendError(
            f"{error.cause} (for input '{parameter.name}')", error.place or text
        ) from None
