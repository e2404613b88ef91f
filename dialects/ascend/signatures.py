"""What a function's attributes say of its inputs and outputs, beyond their types.

A graph that was raised from `linalg` takes buffers, and keeps the shapes of its function here. A
function that was lowered from a graph keeps the names of its sizes, and the dtypes that MLIR lacks.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ArrayAttr, IndexType, StringAttr
from xdsl.ir import Operation, SSAValue

from ...numerics.dtypes import DType, as_dtype
from .attributes import SizeAttr, SizesAttr
from .functions import body_of, input_names, name_list, output_names, returned
from .locations import OpError
from .sizes import Expr, Shape, Size

INPUT_SHAPES_KEY, OUTPUT_SHAPES_KEY = "ascend.input_shapes", "ascend.output_shapes"
CHECKS_KEY = "ascend.checks"
"""Pairs of a condition on the sizes, and the message for when it does not hold."""
SIZES_KEY = "ascend.sizes"
"""Names the sizes whose values the last arguments take."""
DTYPE_KEY = "ascend.dtype"
"""On an argument or a result: the dtype whose encodings its integers are."""


class Port(NamedTuple):
    """An input or an output."""

    name: str
    value: SSAValue
    shape: Shape | None
    """The shape of the tensor that a flat buffer holds, if it is recorded."""
    dtype: DType | None
    """The true dtype, where the value's type only has integers for its encodings."""


@dataclass(frozen=True)
class Signature:
    """The inputs and outputs of a function, its size arguments, and its checks on sizes."""

    inputs: Sequence[Port]
    outputs: Sequence[Port]
    sizes: Sequence[str]
    checks: Sequence[tuple[Size, str]]

    @staticmethod
    def of(function: Operation) -> Signature:
        """Read the signature from the attributes of `function`, and refuse ill-formed ones."""
        arguments, sizes = body_of(function).args, name_list(function, SIZES_KEY)
        count = len(arguments) - len(sizes)
        if count < 0 or not all(
            isinstance(argument.type, IndexType) for argument in arguments[count:]
        ):
            raise OpError(function, f"needs a last argument of type index for each of {sizes}")
        inputs = _ports(function, input_names(function), arguments, INPUT_SHAPES_KEY, "arg_attrs")
        outputs = _ports(
            function, output_names(function), returned(function), OUTPUT_SHAPES_KEY, "res_attrs"
        )
        return Signature(inputs[:count], outputs, sizes, _checks(function))

    @property
    def measured(self) -> set[str]:
        """The names of the sizes that a run can read off the shapes of the inputs."""
        extents = (extent for port in self.inputs for extent in port.shape or ())
        return {
            extent.name for extent in extents if isinstance(extent, Expr) and extent.op == "symbol"
        }


def set_shapes(function: Operation, inputs: Sequence[Shape], outputs: Sequence[Shape]) -> None:
    """Record the shapes of the tensors that the function's flat buffers hold."""
    function.attributes[INPUT_SHAPES_KEY] = ArrayAttr(map(SizesAttr, inputs))
    function.attributes[OUTPUT_SHAPES_KEY] = ArrayAttr(map(SizesAttr, outputs))


def set_checks(function: Operation, checks: dict[Size, str]) -> None:
    """Record conditions on the sizes, each with the message for when it does not hold."""
    if checks:
        pairs = ([SizeAttr(condition), StringAttr(text)] for condition, text in checks.items())
        function.attributes[CHECKS_KEY] = ArrayAttr(map(ArrayAttr, pairs))


def _ports(
    function: Operation, names: Sequence[str], values: Sequence[SSAValue], key: str, notes: str
) -> list[Port]:
    shapes: Any = function.attributes.get(key)
    if shapes is not None and not _is_list(shapes, [SizesAttr] * len(values)):
        raise OpError(function, f"needs {len(values)} lists of sizes as '{key}', found {shapes}")
    noted: Any = function.properties.get(notes)
    hidden = {n: attributes.data.get(DTYPE_KEY) for n, attributes in enumerate(noted or ())}
    return [
        Port(
            name,
            value,
            shapes.data[n].data if shapes else None,
            as_dtype(dtype.data) if isinstance(dtype := hidden.get(n), StringAttr) else None,
        )
        for n, (name, value) in enumerate(zip(names, values, strict=True))
    ]


def _checks(function: Operation) -> list[tuple[Size, str]]:
    pairs: Any = function.attributes.get(CHECKS_KEY, ArrayAttr(()))
    if not isinstance(pairs, ArrayAttr) or not all(
        _is_list(pair, [SizeAttr, StringAttr]) for pair in pairs
    ):
        raise OpError(function, f"needs pairs of a size and a message as '{CHECKS_KEY}'")
    return [(condition.data, text.data) for condition, text in pairs]


def _is_list(attribute: object, kinds: list[type]) -> bool:
    return isinstance(attribute, ArrayAttr) and [type(item) for item in attribute] == kinds
