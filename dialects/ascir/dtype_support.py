"""Which dtypes each chip takes for each op. Ops go by their upstream names, such as `TrueDiv`."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from ...numerics.architectures import Architecture
from ...numerics.dtypes import DTYPES, DType

_GROUPS = {"signed": "i8 i16 i32 i64", "unsigned": "u8 u16 u32 u64", "floats": "f16 bf16 f32"}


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
        return _distinct(self.combinations, _variable(self.inputs, position))

    def output_dtypes(self, inputs: Sequence[DType] = (), position: int = 0) -> list[DType]:
        """What an output can be for these inputs, or for any."""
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
        return [each for each in self.combinations if all(each[i] is t for i, t in wanted)]


def _variable(variables: tuple[int, ...], position: int) -> int:
    """The last variable also stands for all further inputs or outputs of a variadic op."""
    return variables[min(position, len(variables) - 1)]


def _distinct(combinations: Sequence[tuple[DType, ...]], variable: int) -> list[DType]:
    return list(dict.fromkeys(each[variable] for each in combinations))


def support(op_type: str, architecture: Architecture) -> Support | None:
    """`None` if the chip lacks the op, and for ops without type rules: see `has_type_rules`."""
    return _support(op_type, architecture.generation)


def has_type_rules(op_type: str) -> bool:
    """False for `VectorFunc`, which takes any dtype, and for `FlashSoftmax`, which no chip has."""
    return op_type in _table()


@cache
def _support(op_type: str, generation: int) -> Support | None:
    entry = _table().get(op_type, {})
    alternatives = entry.get("2201" if generation == 1 else "3510")
    if alternatives is None:
        return None
    inputs, outputs = (
        tuple("TUV".index(variable[0]) for variable in side.split())
        for side in entry["types"].split("->")
    )
    combinations = tuple(
        combination
        for text in alternatives
        for combination in product(*map(_dtypes, text.split(";")))
    )
    widened = entry.get("computed_in", {}) if generation == 2 else {}
    return Support(
        inputs, outputs, combinations, {DTYPES[a]: DTYPES[b] for a, b in widened.items()}
    )


def _dtypes(text: str) -> list[DType]:
    return [DTYPES[name] for word in text.split() for name in _GROUPS.get(word, word).split()]


@cache
def _table() -> dict[str, dict[str, Any]]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["ops"]
    return {name: entry for entry in entries for name in entry["names"].split()}
