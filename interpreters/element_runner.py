"""One element function over whole arrays of any layout, in bounded memory, on either engine."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..numerics.errors import AscendError, unknown_name
from ..numerics.typed_element import CHUNK, Element
from .jit.native import NoNativeCode
from .kernel import ENGINES
from .parameters import is_addressable

if TYPE_CHECKING:
    from .jit.engine import CompiledElement
    from .jit.plan import Plan

_Loop = Callable[..., Any]
"""Takes the result, the operand and any scalars. The arrays are addressable and apart."""

_COMPILED_CHUNK = 1 << 18
_WORTH_COMPILING = 1 << 18
"""`auto` compiles once it has been given this many elements, a call counting as `_CALL_COST`."""
_CALL_COST = 1 << 10


class ElementRunner:
    """Runs one element function on an array, and on scalars that are arrays of one element."""

    def __init__(self, element: Element) -> None:
        self.element = element
        self._work: float = 0

    def run(self, engine: str, out: np.ndarray, x: np.ndarray, *scalars: np.ndarray) -> Plan | None:
        """Fill `out`. Both arrays hold encodings, have one shape, and may overlap.

        Returns the compiled plan, if one did it all.
        """
        if engine not in ENGINES:
            raise AscendError(unknown_name("engine", str(engine), ENGINES))
        self._work += x.size + _CALL_COST
        if engine == "jit" or (engine == "auto" and self._work >= _WORTH_COMPILING):
            try:
                if _is_plain(x) and _is_plain(out) and not np.may_share_memory(x, out):
                    return self._compiled(out, x, *scalars)
                self._in_chunks(self._compiled, _COMPILED_CHUNK, out, x, scalars)
                return None
            except NoNativeCode:  # The first compilation fails, so nothing has been written.
                if engine == "jit":
                    raise
                self._work = -math.inf
        self._in_chunks(self._interpreted, CHUNK, out, x, scalars)
        return None

    def _interpreted(self, out: np.ndarray, *operands: np.ndarray) -> None:
        with np.errstate(all="ignore"):
            out[...] = self.element(*operands)

    def _compiled(self, out: np.ndarray, x: np.ndarray, *scalars: np.ndarray) -> Plan:
        plan = self._compiler.plan(x, scalars, out)
        plan.run(x, *scalars, out)
        return plan

    @cached_property
    def _compiler(self) -> CompiledElement:
        from .jit.engine import CompiledElement

        return CompiledElement(self.element)

    def _in_chunks(
        self, loop: _Loop, size: int, out: np.ndarray, x: np.ndarray, scalars: tuple[Any, ...]
    ) -> None:
        flags: Any = ["contig", "aligned", "nbo", "overlap_assume_elementwise"]
        with np.nditer(
            [out, x],
            ["external_loop", "buffered", "zerosize_ok", "copy_if_overlap"],
            [["writeonly", *flags], ["readonly", *flags]],
            buffersize=size,
        ) as chunks:
            for result, chunk in chunks:
                operand = chunk.copy() if np.may_share_memory(chunk, result) else chunk
                loop(result, operand, *scalars)


def _is_plain(array: np.ndarray) -> bool:
    return array.dtype.isnative and (array.flags.c_contiguous or is_addressable(array))
