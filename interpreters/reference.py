"""The reference engine: xDSL's interpreter with our numpy functions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreter import Interpreter, InterpreterFunctions
from xdsl.ir import Operation

from ..dialects.ascend.functions import first_writers
from ..dialects.ascend.sizes import Bindings
from ..transforms.semantics import has_meaning
from .functions import OUR_OPS, FuncFunctions, NumpyFunctions, functions_for
from .numpy_backend import encodings
from .signature import check_fills


class ReferenceEngine:
    def __init__(
        self,
        module: ModuleOp,
        function: Operation,
        functions: Sequence[InterpreterFunctions] = (),
        listeners: Sequence[Interpreter.Listener] = (),
    ) -> None:
        self._module, self._function = module, function
        self._functions, self._listeners = functions, tuple(listeners)
        self._writers = first_writers(module, function)
        foreign = {type(op) for op in module.walk()} - OUR_OPS - {func.CallOp}
        self._foreign = frozenset(filter(has_meaning, foreign))

    def run(
        self, inputs: Sequence[np.ndarray], out: Sequence[np.ndarray] | None, bindings: Bindings
    ) -> list[np.ndarray]:
        destinations = {
            writer: array for writer, array in zip(self._writers, out or (), strict=False) if writer
        }
        interpreter = Interpreter(self._module, listeners=self._listeners)
        interpreter.register_implementations(NumpyFunctions(bindings, destinations))
        for kind in (FuncFunctions, functions_for(self._foreign)):
            interpreter.register_implementations(kind(bindings))
        for functions in self._functions:
            interpreter.register_implementations(functions, override=True)
        results = interpreter.call_op(self._function, tuple(inputs))
        if out is None:
            return _unshared(results, inputs)
        for position, (target, result) in enumerate(zip(out, results, strict=True)):
            check_fills(position, result.shape, target.shape)
            if not _same_memory(target, result):
                encodings(target)[...] = encodings(result).reshape(target.shape)
        return list(out)


def _same_memory(a: np.ndarray, b: np.ndarray) -> bool:
    return a.__array_interface__ == b.__array_interface__


def _unshared(results: Sequence[np.ndarray], inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The results as dense arrays that the caller may change."""
    owned: list[np.ndarray] = []
    for result in results:
        shared = any(np.may_share_memory(result, other) for other in (*inputs, *owned))
        is_plain = result.flags.c_contiguous and result.flags.writeable and not shared
        owned.append(result if is_plain else encodings(result).copy().view(result.dtype))
    return owned
