"""Tensors typed on a command line: `[[1.5, -0.0], [nan, 0x7bff]]`, where hexadecimal is bits."""

import json
import re

import numpy as np

from ...numerics.casts.rules import part_of
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from ...numerics.rounding import encode

_ELEMENT = re.compile(r"[^\s,\[\]]+")
_LITERAL = re.compile(
    r"\s*(\[[^/]*[^a-z]|\[\]|[-+]?(0x[0-9a-f]+|[\d.]+(e[-+]?\d+)?|nan|inf)|true|false)\s*",
    re.IGNORECASE,
)


def is_literal(text: str) -> bool:
    """Return whether `text` is meant as values, and not as the name of a file."""
    return _LITERAL.fullmatch(text) is not None


def parse_literal(text: str, dtype: DType) -> np.ndarray:
    """Return the array that `text` spells. Floats round to nearest, and integers must fit."""
    try:
        words = np.array(json.loads(_ELEMENT.sub(lambda word: json.dumps(word[0]), text)), str)
    except (ValueError, RecursionError):
        raise AscendError(
            f"'{text:.60}' is not a list of numbers with rows of one length"
        ) from None
    with np.errstate(all="ignore"):
        data = b"".join(_encoding(word.lower(), dtype).tobytes() for word in words.ravel().tolist())
    return np.frombuffer(data, dtype.sealed).reshape(words.shape)


def _encoding(word: str, dtype: DType) -> np.ndarray:
    try:
        if dtype.kind == "complex":
            return encode(np.array([complex(word)]).view(np.float64), part_of(dtype))
        if word.startswith("0x") and dtype.kind != "bool":
            if int(word, 16) < 1 << dtype.bits:
                return np.array(int(word, 16), f"u{dtype.itemsize}")
        elif dtype.is_float:
            return encode(np.array([float(word)]), dtype)
        else:
            value = int({"true": "1", "false": "0"}.get(word, word))
            least, greatest = dtype.integer_range
            if least <= value <= greatest:
                return encode(np.array([value], dtype.computed_in.storage), dtype)
    except ValueError:
        pass
    raise AscendError(f"'{word:.60}' is not a value of {dtype}")
