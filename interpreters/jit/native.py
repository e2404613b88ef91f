"""From LLVM IR to code that this process can call."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache, wraps
from itertools import count
from typing import Any, TypeVar, cast

from ...numerics.errors import AscendError, unknown_name

CPU_VARIABLE = "ASCEND_XDSL_CPU"
_LOCK = threading.RLock()
_LIBRARY_NUMBERS, _LIBRARIES_PER_LINKER = count(), 32
_Maker = TypeVar("_Maker", bound=Callable[..., Any])


class NoNativeCode(AscendError):
    """LLVM is missing on this host, or the host does not let us run what it makes."""


def at_fork(**handlers: Callable[[], Any]) -> None:
    """Call `os.register_at_fork`, on the systems that fork."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**handlers)


# A child must not inherit LLVM in the middle of a compilation.
at_fork(before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release)


def made_once(make: _Maker) -> _Maker:
    """Cache `make` under a lock, so that all threads get one result, whose address stays valid."""
    cached = cache(make)

    @wraps(make)
    def locked(*arguments: Any) -> Any:
        with _LOCK:
            return cached(*arguments)

    return cast(_Maker, locked)


@contextmanager
def _using_llvm() -> Iterator[None]:
    try:
        with _LOCK:
            yield
    except (ImportError, OSError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise NoNativeCode(
            f"the JIT cannot make code here: {cause}; use the numpy engine"
        ) from error


_X86_LEVELS = {
    "x86-64": (),
    "x86-64-v2": ("sse4.2",),
    "x86-64-v3": ("avx", "avx2", "f16c", "fma"),
    "x86-64-v4": ("avx", "avx2", "f16c", "fma", "avx512bw"),
}


@dataclass(frozen=True)
class Target:
    """The CPU that code is made for, with its features as LLVM names them."""

    triple: str
    cpu: str
    features: frozenset[str]
    disabled: frozenset[str] = frozenset()
    is_draft: bool = False
    """Draft code compiles about four times as fast, and runs more slowly."""

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86")

    @property
    def converts_f16(self) -> bool:
        return not self.is_x86 or "f16c" in self.features

    @property
    def has_masks(self) -> bool:
        """Whether a load or store of any element type can be masked at no cost."""
        return "avx512bw" in self.features

    @property
    def masks_words(self) -> bool:
        """Whether a load or store of 32-bit elements can be masked."""
        return self.features.issuperset(("avx", "avx2"))

    @property
    def fuses_multiply_add(self) -> bool:
        return not self.is_x86 or "fma" in self.features

    @property
    def words_per_vector(self) -> int:
        """How many values of 32 bits a register holds."""
        return 16 if self.has_masks else 8 if "avx2" in self.features else 4

    @property
    def draft(self) -> Target:
        return replace(self, is_draft=True)

    @property
    def unmasked(self) -> Target:
        """This target without masked accesses, which would keep a small tensor out of registers."""
        return replace(self, features=self.features - {"avx512bw", "avx"})


def host_target() -> Target:
    """Return this CPU, or the older x86-64 level that `ASCEND_XDSL_CPU` names."""
    return _host_target(os.environ.get(CPU_VARIABLE))


@cache
@_using_llvm()
def _host_target(level: str | None) -> Target:
    import llvmlite.binding as llvm

    found = llvm.get_host_cpu_features()
    enabled = frozenset(name for name, present in found.items() if present)
    if not level:
        return Target(
            llvm.get_process_triple(), llvm.get_host_cpu_name(), enabled, frozenset(found) - enabled
        )
    if level not in _X86_LEVELS:
        raise AscendError(unknown_name("CPU level", level, _X86_LEVELS), CPU_VARIABLE)
    if not enabled.issuperset(("sse2", *_X86_LEVELS[level])):
        raise AscendError(f"this CPU cannot run code for {level}", CPU_VARIABLE)
    return Target(llvm.get_process_triple(), level, frozenset(_X86_LEVELS[level]))


@cache
def _machine(target: Target) -> Any:
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    features = [
        *(f"-{name}" for name in target.disabled),
        *(f"+{name}" for name in target.features),
    ]
    if target.is_x86:
        features.append("-prefer-256-bit")
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu,
        ",".join(features),
        opt=0 if target.is_draft else 2,
        reloc="pic",
        codemodel="small",
    )


@lru_cache(maxsize=1)
def _linker(generation: int) -> Any:
    """Return the linker for a generation of libraries.

    A linker keeps 9 KB for each library that it has ever held, so it is replaced now and then.
    """
    import llvmlite.binding as llvm

    return llvm.create_lljit_compiler()


def object_code(text: str, target: Target, *, optimised: bool = False) -> bytes:
    """Compile LLVM IR to an object file, and return its bytes.

    Kernels are written as vectors and already hoisted, so only inlined ones need `optimised`.
    """
    import llvmlite.binding as llvm

    with _LOCK:
        machine = _machine(target)
        module = llvm.parse_assembly(text, llvm.create_context())
        module.triple, module.data_layout = target.triple, str(machine.target_data)
        tuning = llvm.create_pipeline_tuning_options(2 if optimised else 0)
        tuning.loop_vectorization = tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(machine, tuning)
        if optimised:
            passes = builder.getModulePassManager()
        else:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
        passes.run(module, builder)
        # llvmlite's own clean-up of a pass manager is hidden by an empty one of another base class.
        llvm.NewPassManager._dispose(passes)
        passes.detach()
        return machine.emit_object(module)


def _unload(code: Any, linker: Any) -> None:
    """Free `code`. `linker` is an argument so that it stays alive until then."""
    code.close()


class Library:
    """LLVM IR, compiled and linked. `library[name]` is the address of one of the `names`.

    The code is freed with this object.
    """

    @_using_llvm()
    def __init__(self, text: str, target: Target, *names: str, optimised: bool = False) -> None:
        import llvmlite.binding as llvm

        code = object_code(text, target, optimised=optimised)
        builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
        for name in names:
            builder.export_symbol(name)
        number = next(_LIBRARY_NUMBERS)
        linker = _linker(number // _LIBRARIES_PER_LINKER)
        self._code = builder.link(linker, f"library{number}")
        self._finaliser = weakref.finalize(self, _unload, self._code, linker)
        self._finaliser.atexit = False

    def __getitem__(self, name: str) -> int:
        return self._code[name]
