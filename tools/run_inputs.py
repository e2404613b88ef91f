"""The arrays that `ascend-run` gives a graph: from files, from values, random, or zeros."""

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..dialects.ascend.attributes import format_list
from ..dialects.symbols import ARG_PREFIX
from ..formats.tensors import file_format, open_tensor
from ..formats.tensors.fractal import read_nz
from ..formats.tensors.literals import is_literal, parse_literal
from ..interpreters import Kernel
from ..interpreters.parameters import Parameter
from ..numerics.dtypes import BOOL, I32, U8
from ..numerics.errors import AscendError
from ..numerics.layout import of_shape
from ..numerics.limits import TENSOR_BYTES
from ..validation.runs import Run, Sweep
from ..validation.runs.inputs import random_input
from ..validation.runs.needs import Need, find_needs
from .run_arguments import measured_arguments

RANDOM = "random"
Shape = tuple[int, ...]
Shapes = Mapping[str, Shape]


def bound_run(
    kernel: Kernel,
    loop: Sweep,
    sources: dict[int, str],
    others: Mapping[str, str],
    shapes: Shapes,
    seed: int,
) -> Run:
    """Return a run of `kernel` on its inputs, after binding the tensors that its sizes look into.

    `others` are the files of those arguments of a PyPTO kernel that only sizes may use.
    """
    measured = measured_arguments(kernel)
    kernel.bind(looked_into(measured, others, shapes))
    inputs = gather_inputs(kernel, loop, sources, shapes, seed)
    tensors = dict(zip((each.name for each in kernel.inputs), inputs, strict=True))
    kernel.bind({ARG_PREFIX + name: tensors[name] for name in measured if name in tensors})
    return Run(kernel, inputs, loop)


def looked_into(
    names: Sequence[str], files: Mapping[str, str], shapes: Shapes
) -> dict[str, np.ndarray]:
    """Return bindings for those arguments among `names` that have a file or a shape."""
    tensors = {name: _shaped(shape) for name, shape in shapes.items()}
    tensors |= {name: _table(name, text, shapes) for name, text in files.items() if name in names}
    return {ARG_PREFIX + name: tensors[name] for name in names if name in tensors}


def _shaped(shape: Shape) -> np.ndarray:
    """Return a stand-in for a tensor of this shape, which must be within the limit."""
    TENSOR_BYTES.check(math.prod(filter(None, shape)), f"the shape {format_list(shape)}")
    return of_shape(shape)


def _table(name: str, text: str, shapes: Shapes) -> np.ndarray:
    """Return the tensor that `text` gives. Values and raw files are i32, as all that sizes read."""
    if is_literal(text):
        return parse_literal(text, I32)
    return open_tensor(text, I32 if file_format(text) == "raw" else None, shapes.get(name)).read()


def gather_inputs(
    kernel: Kernel, loop: Sweep, sources: dict[int, str], shapes: Shapes, seed: int
) -> list[np.ndarray]:
    """Return the inputs. Those that `sources` lacks are random, and one number fills a tensor.

    An output's earlier content is zeros unless it is given.
    """
    parameters = [with_shape(each, shapes) for each in kernel.inputs]
    texts = [sources.get(n, "0" if x.is_optional else RANDOM) for n, x in enumerate(parameters)]
    given = list(map(read_input, parameters, texts))
    whole = [None if is_fill(text) else x for text, x in zip(texts, given, strict=True)]
    if all(x is not None for x in whole):
        return [x for x in whole if x is not None]
    known = _known_shapes(kernel.inputs, parameters, whole)
    if RANDOM in texts or None in known:
        stand_ins = [
            _shaped(shape) if x is None and shape is not None and each.fixed_shape is None else x
            for each, x, shape in zip(kernel.inputs, whole, known, strict=True)
        ]
        needs = find_needs(kernel, loop, stand_ins).inputs
    else:
        needs = [
            Need(each.dtype, shape or ()) for each, shape in zip(parameters, known, strict=True)
        ]
    inputs: list[np.ndarray] = []
    for n, (x, need) in enumerate(zip(given, needs, strict=True)):
        if x is None:
            x = random_input(need, seed, n)
        elif whole[n] is None:
            TENSOR_BYTES.check(need.size * need.dtype.itemsize, f"input {n}")
            x = np.full(need.shape, x)
        inputs.append(x)
    return inputs


def with_shape(parameter: Parameter, shapes: Shapes) -> Parameter:
    """Return `parameter` with the extents that the user has stated."""
    if (shape := shapes.get(parameter.name)) is None:
        return parameter
    own = parameter.shape
    if own is None or len(own) != len(shape) or any(map(_contradicts, own, shape)):
        raise AscendError(f"the shape {format_list(shape)} does not fit {parameter}")
    return replace(parameter, shape=shape)


def _contradicts(declared: int | None, extent: int) -> bool:
    return declared not in (None, extent)


def _known_shapes(
    declared: Sequence[Parameter], stated: Sequence[Parameter], arrays: Sequence[np.ndarray | None]
) -> list[Shape | None]:
    """Return the shape of each input, or `None` for one whose shape may be chosen."""
    shapes: list[Shape | None] = [
        each.fixed_shape if x is None else x.shape for each, x in zip(stated, arrays, strict=True)
    ]
    pairs = list(zip(declared, shapes, strict=True))
    dynamic = [(each, x) for each, x in pairs if x is not None and each.fixed_shape is None]
    if any(x is None and not each.is_optional for each, x in pairs):
        return shapes
    return [_like_the_inputs(each, dynamic) if x is None else x for each, x in pairs]


def _like_the_inputs(output: Parameter, inputs: Sequence[tuple[Parameter, Shape]]) -> Shape:
    """Return the one shape that the inputs suggest for `output`, and print a note on it.

    It is that of the inputs which are declared like it, or else has their one dynamic extent.
    """
    found = {shape for each, shape in inputs if each.shape == output.shape}
    if not found:
        extents = {
            extent
            for each, shape in inputs
            for declared, extent in zip(each.shape or (), shape, strict=False)
            if declared is None
        }
        found = {
            tuple(extent if n is None else n for n in output.shape or ()) for extent in extents
        }
    if len(found) != 1:
        name = output.name
        advice = f"give it with --shape {name}=D0,D1,... or --input {name}=FILE"
        raise AscendError(f"the inputs do not tell the shape of the output {output}; {advice}")
    shape = found.pop()
    note = f"'{output.name}' is taken to be {format_list(shape)}, as the inputs suggest"
    print(f"note: {note}; --shape gives another", file=sys.stderr)
    return shape


def blame_short_input(job: Run, sources: dict[int, str]) -> None:
    """Raise an error that names the file, if an input is too short for what the graph reads."""
    needs = find_needs(job.kernel, job.loop, job.inputs).inputs
    for position, source in sources.items():
        each = job.kernel.inputs[position]
        size, needed = job.inputs[position].size, needs[position].size
        if size < needed:
            cause = f"input '{each.name}' has {size} elements of {each.dtype}"
            place = None if is_literal(source) else source
            raise AscendError(f"{cause}, but the graph reads {needed}", place)


def is_fill(text: str) -> bool:
    """Return whether `text` is a single number, which fills a whole tensor."""
    return is_literal(text) and "[" not in text


def holds_device_bytes(parameter: Parameter, path: str) -> bool:
    """Return whether the file is in the format NZ. One that states its shape is row-major."""
    return parameter.is_nz and file_format(path) == "raw"


def shape_in(parameter: Parameter, text: str) -> Shape:
    """Return the shape of the tensor that `text` gives, whatever dtype its file names."""
    if not is_literal(text) and file_format(text) != "raw":
        parameter = replace(
            parameter, dtype=open_tensor(text, parameter.dtype, name=parameter.name).dtype
        )
    if (array := read_input(parameter, text)) is None:
        raise AscendError(f"a result cannot be compared with '{RANDOM}'")
    return array.shape


def read_input(parameter: Parameter, text: str) -> np.ndarray | None:
    """Return the array that `text` gives for an input, or `None` if it is to be random."""
    if text == RANDOM:
        return None
    if is_literal(text):
        array = parse_literal(text, parameter.dtype)
        return array if is_fill(text) else parameter.accept(array)
    shape = None if parameter.shape is None else [-1 if n is None else n for n in parameter.shape]
    if shape and shape.count(-1) > 1:
        if file_format(text) == "raw":
            cause = f"a raw file cannot give the extents of {parameter}; use .npy or --shape"
            raise AscendError(cause, text)
        shape = None
    try:
        if holds_device_bytes(parameter, text):
            return parameter.accept(read_nz(text, parameter.dtype, shape or ()))
        tensor = open_tensor(text, parameter.dtype, shape, parameter.name)
        if (tensor.dtype, parameter.dtype) != (BOOL, U8):  # AscIR keeps masks in u8
            tensor.require(parameter.dtype)
        return parameter.accept(tensor.read())
    except AscendError as error:
        raise AscendError(
            f"{error.cause} (for input '{parameter.name}')", error.place or text
        ) from None
