"""`on_cpu`: run a `@pypto.frontend.jit` kernel on this machine, with no CANN and no NPU."""

from __future__ import annotations

import os
import pickle
import sys
import warnings
from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ..dialects.symbols import ARG_PREFIX
from ..formats import load
from ..interpreters import Kernel, prepare
from ..interpreters.kernel import EngineName, OnUndefined
from ..interpreters.numpy_backend import encodings
from ..numerics.arrays import as_array
from ..numerics.errors import AscendError
from ..numerics.garbage import without_collections
from ..numerics.layout import of_shape
from ..validation.machine import RunGuard, guard_of
from .pypto_compiler import Call, compiling, is_cached, kernel_class, place_of_kernel

__all__ = ["on_cpu"]

_ADVICE = "on_cpu(kernel, check=False) gives the values of its graph regardless"
_NO_OUTPUT = (
    "pypto has compiled the kernel to a program that writes no argument; "
    "it drops `out[:] = y` if y is an argument or comes from another loop, so write `y * 1.0`"
)
_programs = WeakKeyDictionary[Any, dict[Hashable, "_Program"]]()
"""For each kernel, by signature."""


def on_cpu(
    kernel: Any,
    *,
    engine: EngineName = "auto",
    undefined: OnUndefined = "error",
    check: bool = True,
    dump: str | os.PathLike[str] | None = None,
) -> Callable[..., None]:
    """Return a function with the signature of `kernel`, which writes into its torch tensors.

    The installed pypto compiles the kernel, once for each signature, and the final program runs on
    `engine`. If the run fails, as when an output depends on undefined data, no tensor is changed.
    With `check`, a race or a wrong address in the compiled program raises `MachineFault`. With
    `dump`, each compilation leaves the dumps of all passes in a new folder under that one.
    """
    if not isinstance(kernel, kernel_class()):
        found = type(kernel).__name__
        raise AscendError(f"on_cpu takes a @pypto.frontend.jit function, not a {found}")
    programs = _programs.setdefault(kernel, {})

    @wraps(kernel._original_func)
    @without_collections()
    def run(*args: Any, **kwargs: Any) -> None:
        call = Call.of(kernel, args, kwargs)
        try:
            arguments = _argument_names(call)
        except AscendError as error:
            raise AscendError(error.cause, place_of_kernel(kernel)) from None
        key = (engine, undefined, check, dump, *arguments, *_signature(call))
        if key not in programs or not is_cached(kernel):
            with compiling(kernel, call, None if dump is None else Path(dump)) as compiled:
                module = load(compiled.program, arguments=arguments)
                guard = guard_of(compiled.program, None, _ADVICE) if check else None
            lost = compiled.lost_constants
            prepared = prepare(module, engine=engine, bindings=lost, undefined=undefined)
            if not prepared.outputs:
                raise AscendError(_NO_OUTPUT, place_of_kernel(kernel))
            programs[key] = _Program(prepared, guard)
        programs[key].run(call)

    return run


def _signature(call: Call) -> list[Hashable]:
    """Return everything about a call that its compilation depends on."""
    try:
        constants = pickle.dumps(call.constants)
    except (pickle.PicklingError, AttributeError, TypeError):  # Such as a local class.
        constants = repr([(x, getattr(x, "__dict__", x)) for x in call.constants.values()])
    return [constants, *(each.dtype for each in call.tensors), *call.compiled_shapes()]


def _argument_names(call: Call) -> list[str]:
    """Return the tensor arguments as `load` takes them: `b=a` says that one tensor is both."""
    names: list[str] = []
    firsts: dict[Hashable, str] = {}
    for tensor, annotation in zip(call.tensors, call.annotations, strict=True):
        name = annotation.name
        if not isinstance(tensor, sys.modules["torch"].Tensor) or tensor.device.type != "cpu":
            found = getattr(tensor, "device", None) or type(tensor).__name__
            raise AscendError(f"'{name}' must be a torch tensor on the CPU; found {found}")
        layout = None if tensor.is_contiguous() else (tensor.shape, tensor.stride())
        memory = tensor.data_ptr(), tensor.numel(), tensor.dtype, layout
        first = firsts.setdefault(memory, name) if tensor.numel() else name
        names.append(name if first == name else f"{name}={first}")
    return names


class _Program:
    def __init__(self, kernel: Kernel, guard: RunGuard | None) -> None:
        self._kernel, self._guard = kernel, guard

    def run(self, call: Call) -> None:
        kernel = self._kernel
        tensors = dict(zip((each.name for each in call.annotations), call.tensors, strict=True))
        arrays = {
            each.name: np.atleast_1d(as_array(tensors[each.name], f"'{each.name}'"))
            for each in (*kernel.inputs, *kernel.outputs)
        }
        _check_apart(arrays, [each.name for each in kernel.outputs])
        # Of these arguments the kernel uses nothing but the shape.
        shapes = {
            name: of_shape(tensors[name.removeprefix(ARG_PREFIX)].shape)
            for name in kernel.symbols.ranks
            if name.removeprefix(ARG_PREFIX) in tensors
        }
        for note in self._guard.require_sound(arrays, shapes) if self._guard else ():
            warnings.warn(note, stacklevel=4)
        results = kernel.run([arrays[each.name] for each in kernel.inputs], None, shapes)
        for output, result in zip(kernel.outputs, results, strict=True):
            encodings(output.accept_destination(arrays[output.name]))[...] = encodings(result)


def _check_apart(arrays: dict[str, np.ndarray], written: Sequence[str]) -> None:
    """Refuse a written argument that overlaps another in part, which a program cannot express."""

    def memory(name: str) -> Hashable:
        return arrays[name].ctypes.data, arrays[name].size, arrays[name].dtype

    for name in written:
        for other, array in arrays.items():
            if memory(other) != memory(name) and np.shares_memory(arrays[name], array):
                raise AscendError(f"the kernel writes '{name}', which overlaps '{other}' in part")
