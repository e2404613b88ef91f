"""An element function with its dtypes, applied to whole arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .dtypes import DType
from .element import Values
from .rounding import decode, encode

CHUNK = 1 << 15
"""Elements per call of an element function, so that its many temporaries stay in the cache."""


@dataclass(frozen=True, eq=False)
class Element:
    """An element function with its dtypes and options fixed: encodings in, encodings out.

    Unless it is `on_encodings`, the function sees each operand in its `computed_in` type, and what
    it returns is rounded to `result`.
    """

    function: Callable[..., Values]
    sources: tuple[DType, ...]
    result: DType
    options: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, *encodings: Values) -> Values:
        if getattr(self.function, "on_encodings", False):
            return self.function(*encodings, **self.options)
        values = map(decode, encodings, self.sources)
        return encode(self.function(*values, **self.options), self.result)

    def over_arrays(self, *operands: np.ndarray) -> np.ndarray:
        """Return the results for whole arrays of encodings, which broadcast against each other."""
        result = np.empty(np.broadcast(*operands).shape, self.result.storage)
        with np.errstate(all="ignore"):
            if result.size <= CHUNK:
                # Arithmetic on rank 0 would give numpy scalars.
                np.atleast_1d(result)[...] = self(*map(np.atleast_1d, operands))
                return result
            access: Any = [["readonly"]] * len(operands) + [["writeonly"]]
            flags: Any = ["external_loop", "buffered"]
            with np.nditer([*operands, result], flags, access, buffersize=CHUNK) as chunks:
                for *inputs, output in chunks:
                    output[...] = self(*inputs)
        return result

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        # By repr, because 0.0 equals -0.0 and NaN equals nothing.
        return self.function, self.sources, self.result, repr(self.options)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Element) and self._key == other._key
