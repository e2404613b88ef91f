"""Which dtypes each chip takes for each op. Ops go by their upstream names, such as `TrueDiv`."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from ...numerics.architectures import Architecture
from ...numerics.dtypes import DType, as_dtype
from ...numerics.errors import AscendError, unknown_name
from .base import AscirOp

_GROUPS = {"signed": "i8 i16 i32 i64", "unsigned": "u8 u16 u32 u64", "floats": "f16 bf16 f32"}
_KEYS = ("types", "2201", "3510", "computed_in")


@dataclass(frozen=True)
class Support:
    """One op on one chip. `inputs` and `outputs` index the type variables of a combination."""

    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    combinations: tuple[tuple[DType, ...], ...]
    computed_in: Mapping[DType, DType]
    """The dtypes that the chip widens around the op. `Ne` widens only its inputs."""

    def allows(self, inputs: Sequence[DType], outputs: Sequence[DType] = ()) -> bool:
        """Whether the op takes these input dtypes and, if they are given, these output dtypes."""
        return bool(self._matching(inputs, outputs))

    def input_dtypes(self, position: int = 0) -> list[DType]:
        """Return the dtypes that the input at `position` can have."""
        return _distinct(self.combinations, _variable(self.inputs, position))

    def output_dtypes(self, inputs: Sequence[DType] = (), position: int = 0) -> list[DType]:
        """Return the dtypes that an output can have for these inputs, or else for any."""
        return _distinct(self._matching(inputs, ()), _variable(self.outputs, position))

    def input_like(self, position: int) -> int | None:
        """The first input that must have the dtype of output `position`."""
        variable = _variable(self.outputs, position)
        return self.inputs.index(variable) if variable in self.inputs else None

    def _matching(
        self, inputs: Sequence[DType], outputs: Sequence[DType]
    ) -> list[tuple[DType, ...]]:
        wanted = {
            (_variable(variables, position), dtype)
            for variables, dtypes in ((self.inputs, inputs), (self.outputs, outputs))
            for position, dtype in enumerate(dtypes)
            if variables
        }
        return [
            combination
            for combination in self.combinations
            if all(combination[i] is t for i, t in wanted)
        ]


def _variable(variables: tuple[int, ...], position: int) -> int:
    """The last variable also stands for all further inputs or outputs of a variadic op."""
    return variables[min(position, len(variables) - 1)]


def _distinct(combinations: Sequence[tuple[DType, ...]], variable: int) -> list[DType]:
    return list(dict.fromkeys(combination[variable] for combination in combinations))


def support(op_type: str, architecture: Architecture) -> Support | None:
    """Return the dtypes that a chip takes for an op.

    It is `None` if the chip lacks the op, and for an op that fails `has_type_rules`.
    """
    return _support(op_type, architecture.generation)


def has_type_rules(op_type: str) -> bool:
    """Whether the table has the op.

    It lacks `VectorFunc`, which takes any dtype, and `FlashSoftmax`, which no chip has.
    """
    return op_type in _table()


def support_of(op: type[AscirOp], architecture: Architecture) -> Support | None:
    """Return what `support` does, given the class of an op of ours or of a plug-in."""
    if op.DTYPES is not None:
        return _declared_support(op, architecture.generation)
    return support(op.upstream_name(), architecture) if declares_dtypes(op) else None


def declares_dtypes(op: type[AscirOp]) -> bool:
    """Whether the op has its own `DTYPES`, or stands for an op of upstream's table.

    A plug-in's op does not get a row of that table merely because its class has the same name.
    """
    return op.DTYPES is not None or bool(op.UPSTREAM) or op.dialect_name() == "ascir"


@cache
def _support(op_type: str, generation: int) -> Support | None:
    return _from_row(_table().get(op_type, {}), generation)


@cache
def _declared_support(op: type[AscirOp], generation: int) -> Support | None:
    row = {"types": "T -> T"} | {str(key): value for key, value in (op.DTYPES or {}).items()}
    try:
        if unknown := row.keys() - _KEYS:
            raise AscendError(unknown_name("key", min(unknown), _KEYS))
        return _from_row(row, generation)
    except AscendError as error:
        raise AscendError(error.cause, f"the DTYPES of '{op.name}'") from None


def _from_row(row: Mapping[str, Any], generation: int) -> Support | None:
    alternatives = row.get("2201" if generation == 1 else "3510")
    if not alternatives:
        return None
    if not re.fullmatch(r"([TUV]\*? +)*->( +[TUV]\*?)+", row["types"].strip()):
        raise AscendError(f"'types' must be like 'T T -> U', not '{row['types']}'")
    inputs, outputs = (
        tuple("TUV".index(variable[0]) for variable in side.split())
        for side in row["types"].split("->")
    )
    combinations: list[tuple[DType, ...]] = []
    for text in [alternatives] if isinstance(alternatives, str) else alternatives:
        lists, count = text.split(";"), 1 + max((*inputs, *outputs))
        if len(lists) != count:
            raise AscendError(f"'{text}' has {len(lists)} lists of dtypes for {count} variables")
        combinations += product(*map(_dtypes, lists))
    widened = row.get("computed_in", {}) if generation == 2 else {}
    computed_in = {as_dtype(narrow): as_dtype(wide) for narrow, wide in widened.items()}
    return Support(inputs, outputs, tuple(combinations), computed_in)


def _dtypes(text: str) -> list[DType]:
    return [as_dtype(name) for word in text.split() for name in _GROUPS.get(word, word).split()]


@cache
def _table() -> dict[str, dict[str, Any]]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["ops"]
    return {name: entry for entry in entries for name in entry["names"].split()}
