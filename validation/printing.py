"""Tensors as text that stays the same from one numpy, CPU or engine to the next."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

import numpy as np

from ..formats.tensors import type_text
from ..numerics.dtypes import dtype_of
from .values import values_of

WHOLE_UP_TO = 1024
_EDGE = 3


def format_tensor(name: str, array: np.ndarray, *, bits: bool = False, whole: bool = False) -> str:
    """Return a header, then a line for each row. A large tensor is elided unless `whole`.

    A float has the fewest digits that identify it among f32 values (f64 for f64), so that the
    largest f16 reads 65504.0 and not 65500.0.
    """
    array = np.asarray(array)
    elide = array.size > WHOLE_UP_TO and not whole
    header = f"{name}: {type_text(dtype_of(array), array.shape)}"
    if array.ndim == 0:
        return f"{header}\n  {format_elements(array, bits=bits)[0]}"
    return "\n  ".join([header, *(_rows(array, bits, elide) if array.size else ["[]"])])


def format_elements(array: np.ndarray, *, bits: bool = False) -> list[str]:
    """Return each element as a number, or with `bits` as its encoding in hexadecimal."""
    dtype, flat = dtype_of(array), np.asarray(array).ravel()
    if bits:
        width = dtype.itemsize // (2 if dtype.kind == "complex" else 1)
        codes = [f"0x{code:0{min(2 * width, dtype.bits // 4)}x}" for code in flat.view(f"u{width}")]
        if dtype.kind == "complex":
            return [f"({re}, {im})" for re, im in zip(codes[::2], codes[1::2], strict=True)]
        return codes
    values = values_of(flat)
    if dtype.kind == "complex":
        return [f"({_float(value.real)}, {_float(value.imag)})" for value in values]
    if dtype.is_float:
        return [_float(value) for value in values]
    return [str(value).lower() for value in values.tolist()]


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Return `rows` with columns aligned on the left. The last cell of a short row may run on."""
    widths = [max(map(len, cells)) for cells in zip_longest(*(r[:-1] for r in rows), fillvalue="")]
    return "\n".join(
        "  ".join([*map(str.ljust, row[:-1], widths), row[-1]]).rstrip() for row in rows
    )


def _float(value: np.floating) -> str:
    return repr(float(np.format_float_scientific(value, unique=True)))


def _rows(array: np.ndarray, bits: bool, elide: bool) -> Iterator[str]:
    parts = [array[:_EDGE], array[-_EDGE:]] if elide and len(array) > 2 * _EDGE else [array]
    if array.ndim == 1:
        texts = (", ".join(format_elements(part, bits=bits)) for part in parts)
        yield f"[{', ..., '.join(texts)}]"
        return
    for position, part in enumerate(parts):
        if position:
            yield "..."
        for row in part:
            yield from _rows(row, bits, elide)
