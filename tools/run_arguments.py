"""The meaning of `ascend-run`'s `--bind`, `--input`, `--output`, `--expect` and `--check`."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from xdsl.dialects import scf

from ..dialects.ascend.functions import UNORDERED_KEY
from ..dialects.ascend.sizes import NOT_BOUND
from ..dialects.symbols import ARG_PREFIX
from ..formats.tensors import (
    SafetensorsFile,
    is_archive,
    read_tensor,
    split_name,
)
from ..formats.tensors.literals import parse_literal
from ..interpreters import Kernel
from ..interpreters.parameters import Parameter
from ..numerics.dtypes import F64, I64
from ..numerics.errors import AscendError, unknown_name
from ..validation.runs import Sweep


def parse_bindings(arguments: Sequence[str]) -> tuple[dict[str, Any], Sweep]:
    """Return the values that `--bind NAME=VALUE` gives, and apart from them its ranges."""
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
    """Return a note for each name that the graph lacks, which a pass may have removed."""
    if not names:
        return []
    known, own = kernel.symbols.names, own_iterators(kernel)
    return [
        f"--bind ignores '{name}': the graph runs that loop itself"
        if name in own
        else f"--bind ignores the {unknown_name('size', name, known)}"
        for name in names
        if name not in known
    ]


def own_iterators(kernel: Kernel) -> set[str]:
    """Return the names of the iterators of the graph's loops, except those that are symbols too."""
    loops = [op for op in kernel.function.walk() if isinstance(op, scf.ForOp)]
    names = {loop.body.block.args[0].name_hint or "" for loop in loops}
    return names.difference(kernel.symbols.names)


@contextmanager
def listing_unbound(kernel: Kernel, loop: Sweep) -> Iterator[None]:
    """Have the error for the first size without a value say how to bind all such sizes."""
    try:
        yield
    except AscendError as error:
        if NOT_BOUND not in error.cause:
            raise
        symbols = kernel.symbols
        forms = dict.fromkeys(symbols.ranks, "FILE") | dict.fromkeys(symbols.lost, "[LIST]")
        forms |= dict.fromkeys(symbols.plain, "VALUE")
        bound = {*kernel.bindings, *loop.ranges, *(each.name for each in kernel.inputs)}
        missing = sorted(forms.keys() - bound)
        flags = " ".join(f"--bind {name}={forms[name]}" for name in missing) or "--bind"
        if iterators := sorted(symbols.iterators.intersection(missing)):
            flags += f", or run a whole loop with --bind {iterators[0]}=BEGIN:END"
        raise AscendError(f"{error.cause}; give {flags}", error.place) from None


def _bound_value(text: str) -> int | range | np.ndarray | None:
    if text.startswith("["):
        has_floats = re.search("[.n]", text)  # The n is that of inf or nan.
        return parse_literal(text, F64 if has_floats else I64)
    try:
        numbers = [int(part) for part in text.split(":")]
        return numbers[0] if len(numbers) == 1 else range(*numbers)
    except (ValueError, TypeError):
        return read_tensor(text) if os.path.isfile(split_name(text)[0]) else None


def assign(
    option: str, arguments: Sequence[str], parameters: Sequence[Parameter], *, complete: bool = True
) -> dict[int, str]:
    """Return the argument for each parameter, by position. Those without `NAME=` go in order.

    A safetensors file stands for all the parameters that are left or, if it is read, for those that
    it holds. With `complete`, `--input` must give every parameter that is not optional.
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

    def required(positions: Sequence[int]) -> list[int]:
        return [position for position in positions if not parameters[position].is_optional]

    left = [position for position in range(len(names)) if position not in assigned]
    if len(unnamed) < len(left) and not any(map(is_archive, unnamed)):
        left = required(left)
    surplus = 0
    for number, text in enumerate(unnamed, 1):
        served = left[:1]
        if is_archive(text):
            if option == "--output":
                served = left if number == len(unnamed) else served
            elif len(held := SafetensorsFile(text).names) > 1:
                served = [position for position in left if names[position] in held] or served
            else:
                served = required(left)[:1] or served
        if not served:
            surplus += 1
        assigned |= dict.fromkeys(served, text)
        left = [position for position in left if position not in served]
    left = required(left)
    if surplus or (left and (unnamed or (complete and option == "--input"))):
        listed = ", ".join(map(str, parameters)) or "none"
        problem = f"{surplus} too many" if surplus else f"nothing for '{names[left[0]]}'"
        raise AscendError(f"{option} gives {problem}; the graph has {listed}")
    return dict(sorted(assigned.items()))


def check_named(kernel: Kernel, arguments: Sequence[str]) -> None:
    """Refuse `--input`s that go by position, if the order of the inputs is only a guess."""
    names = [each.name for each in kernel.inputs]
    is_positional = any(x.partition("=")[0] not in names and not is_archive(x) for x in arguments)
    if is_positional and UNORDERED_KEY in kernel.function.attributes:
        raise AscendError(
            f"the dump does not tell the order of the arguments ({', '.join(names)}); "
            "give it with --arguments, or name each input, as in --input NAME=FILE"
        )


def parse_shapes(arguments: Sequence[str], names: Collection[str]) -> dict[str, tuple[int, ...]]:
    """Return the shapes that `--shape NAME=D0,D1,...` gives. Each name must be one of `names`."""
    shapes: dict[str, tuple[int, ...]] = {}
    for argument in arguments:
        if not (found := re.fullmatch(r"(.+)=\[?(\d{1,18}(?:[,x] ?\d{1,18})*)\]?", argument)):
            raise AscendError(f"--shape takes NAME=D0,D1,..., not '{argument}'")
        if found[1] not in names:
            raise AscendError(unknown_name("argument", found[1], names))
        shapes[found[1]] = tuple(map(int, re.split("[,x]", found[2])))
    return shapes


def measured_arguments(kernel: Kernel) -> list[str]:
    """Return the arguments of a PyPTO kernel that sizes look into, and that are not yet bound."""
    return [
        name.removeprefix(ARG_PREFIX)
        for name in kernel.symbols.ranks
        if name.startswith(ARG_PREFIX) and name not in kernel.bindings
    ]


def split_inputs(
    arguments: Sequence[str], others: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """Return the `--input`s of the graph, and the files for `others`, which it does not take."""
    own: list[str] = []
    files: dict[str, str] = {}
    for argument in arguments:
        name, equals, text = argument.partition("=")
        if equals and name in others:
            files[name] = text
            continue
        own.append(argument)
        if others and not equals and is_archive(argument):
            files |= {x: f"{argument}:{x}" for x in SafetensorsFile(argument).names if x in others}
    return own, files


def check_seed(seed: int) -> None:
    """Refuse a `--seed` that is not an unsigned 32-bit integer."""
    if not 0 <= seed < 1 << 32:
        raise AscendError(f"--seed must be from 0 to 2^32 - 1, not {seed}")


def paths_in(*options: Sequence[str]) -> list[str]:
    """Return whatever may be a path among arguments of the form `[NAME=]FILE`."""
    return [path for each in options for text in each for path in (text, text.partition("=")[2])]
