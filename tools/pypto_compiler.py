"""Compiles a kernel with the installed pypto, and leaves its options and the disk as they were.

pypto has no public way to compile without running, so this file alone uses its private members.
"""

from __future__ import annotations

import copy
import ctypes
import os
import re
import shutil
import struct
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from ..formats.pypto import program_of
from ..formats.pypto.failures import TILING_PASS, oversized_tile
from ..formats.pypto.folders import PROGRAM
from ..formats.pypto.twins import may_have_lost_constants
from ..numerics.architectures import DEFAULT_ARCHITECTURE, Architecture
from ..numerics.errors import AscendError

KNOWN_RELEASES = ("0.2.0",)
_INSTALL = "install it with: pip install 'ascend-xdsl[pypto]'"
_PASS_FAILED = "Run pass failed"
"""All that pypto says when a pass fails, whatever the cause."""
_STRATEGY = "PVC2_OOO"
_PARSER_BYTES = 256
"""Ample room for pypto's `INIParser`, which holds one `std::map`."""
_LOCK = threading.Lock()
"""pypto compiles into one global program."""


def import_pypto() -> Any:
    """Return the module `pypto`, or raise an error unless we know its release's private members."""
    try:
        release, pypto = metadata.version("pypto"), import_module("pypto")
    except ImportError as error:
        raise AscendError(f"this needs pypto and torch ({error}); {_INSTALL}") from None
    if release not in KNOWN_RELEASES:
        known = " and ".join(KNOWN_RELEASES)
        raise AscendError(f"pypto {release} is installed, and only {known} is known; {_INSTALL}")
    return pypto


def kernel_class() -> Any:
    """Return the class of a `@pypto.frontend.jit` function."""
    import_pypto()
    return import_module("pypto.frontend.parser.entry").JitCallableWrapper


class Call(NamedTuple):
    """The arguments of one call of a kernel."""

    tensors: Sequence[Any]
    constants: Mapping[str, Any]
    """The arguments that are no tensors, which pypto compiles in."""
    annotations: Sequence[Any]

    @classmethod
    def of(cls, kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call:
        """Return the arguments of `kernel(*args, **kwargs)`, as pypto sorts them."""
        try:
            return cls(*kernel._parse_call_args(args, kwargs))
        except RuntimeError as error:
            raise AscendError(str(error), place_of_kernel(kernel)) from None

    def compiled_shapes(self) -> Iterator[tuple[int | None, ...]]:
        """Yield each tensor's shape, with `None` for an axis that the kernel leaves dynamic."""
        pypto = sys.modules["pypto"]
        for tensor, annotation in zip(self.tensors, self.annotations, strict=True):
            dynamic = [
                axis
                for axis, extent in enumerate(annotation.shape)
                if isinstance(extent, pypto.SymbolicScalar) or extent in (pypto.DYN, pypto.DYNAMIC)
            ]
            yield tuple(None if axis in dynamic else n for axis, n in enumerate(tensor.shape))


class Compiled(NamedTuple):
    """The result of one compilation."""

    program: Path
    lost_constants: dict[str, list[float]]
    """Bindings for the constants that no dump has."""


def is_cached(kernel: Any) -> bool:
    """Return whether the kernel lets a compilation be used for later calls."""
    return kernel._use_cache


def place_of_kernel(kernel: Any) -> str:
    """Return the file and the line of the kernel's definition, for a message."""
    code = kernel._original_func.__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


@contextmanager
def compiling(kernel: Any, call: Call, dump: Path | None = None) -> Iterator[Compiled]:
    """Compile, and give the `program.json`, which lasts until the block ends.

    With `dump`, every pass is dumped, and the compilation's folder is copied into that one.
    """
    pypto = import_pypto()
    with _LOCK, tempfile.TemporaryDirectory(prefix="ascend-xdsl-") as folder:
        output = Path(folder, "output")
        with patch.dict(os.environ, TILE_FWK_OUTPUT_DIR=str(output), PYPTO_HOME=folder):
            try:
                with _noting_constants(pypto) as constants:
                    _compile(pypto, kernel, call, dumps_all=dump is not None)
            except Exception as error:
                if _PASS_FAILED not in str(error):
                    raise
                raise _failure(pypto, kernel, call, output) from None
        program = _completed_program(pypto, output)
        if dump is not None:
            shutil.copytree(program.parent, dump / program.parent.name)
        yield Compiled(program, constants)


def compile_once(
    kernel: Any, call: Call, folder: Path, architecture: Architecture, dumped: Sequence[str]
) -> None:
    """Compile into `folder`, with dumps of the passes in `dumped`.

    This is for a process that then ends, since it leaves pypto's settings changed.
    """
    pypto = import_pypto()
    os.environ.update(TILE_FWK_OUTPUT_DIR=str(folder / "output"), PYPTO_HOME=str(folder))
    if architecture != DEFAULT_ARCHITECTURE:
        _choose_platform(pypto, architecture, folder / "platform.ini")
    for name in dumped:
        for key in ("dump_graph", "print_graph"):  # The text keeps constants that the JSON loses.
            pypto.pypto_impl.SetPassConfig(_STRATEGY, name, key, True)
    _compile(pypto, kernel, call)
    _completed_program(pypto, folder)


def _completed_program(pypto: Any, folder: Path) -> Path:
    """Return the path of `program.json`. If it lacks constants, put its text form beside it."""
    program = Path(program_of(str(folder)))
    if may_have_lost_constants(program.read_text("utf-8")):
        program.with_suffix(".tifwkgr").write_text(pypto.pypto_impl.Dump(), "utf-8")
    return program


def _choose_platform(pypto: Any, architecture: Architecture, path: Path) -> None:
    """Have pypto compile for `architecture`, by giving it an edited copy of its file for 2201."""
    libraries = Path(pypto.__file__).with_name("lib")
    text = (libraries / "configs" / "A2A3.ini").read_text("utf-8")
    settings = {
        "NpuArch": architecture.name,
        "ai_core_cnt": architecture.vector_cores // 2,
        "cube_core_cnt": architecture.vector_cores // 2,
        "vector_core_cnt": architecture.vector_cores,
        "ub_size": architecture.ub_bytes,
        "l0_c_size": architecture.l0c_bytes,
    }
    for key, value in settings.items():
        text = re.sub(rf"^{key}=.*", f"{key}={value}", text, flags=re.MULTILINE)
    path.write_text(text, "utf-8")
    library = ctypes.CDLL(str(libraries / "libtile_fwk_platform.so"))
    # A std::string of the old ABI points at its text, after a length, a capacity and a use count.
    name = os.fsencode(path)
    header = struct.pack("NNq", len(name), len(name), 1)
    storage = ctypes.create_string_buffer(header + name)
    string = ctypes.c_void_p(ctypes.addressof(storage) + len(header))
    parser = ctypes.create_string_buffer(_PARSER_BYTES)
    library._ZN3npu8tile_fwk8Platform8InstanceEv.restype = ctypes.c_void_p
    platform = ctypes.c_void_p(library._ZN3npu8tile_fwk8Platform8InstanceEv())
    library._ZN3npu8tile_fwk8PlatformC1Ev(platform)  # This forgets the data paths of 2201.
    library._ZN3npu8tile_fwk9INIParserC1Ev(parser)
    library._ZN3npu8tile_fwk9INIParser10InitializeERKSs(parser, ctypes.byref(string))
    library._ZN3npu8tile_fwk8Platform16LoadPlatformInfoERKNS0_14PlatformParserE(platform, parser)
    if pypto.platform.npuarch != f"DAV_{architecture.name}":
        raise AscendError(f"pypto does not take the architecture {architecture.name}")


def _compile(pypto: Any, kernel: Any, call: Call, dumps_all: bool = False) -> None:
    """Compile up to the program, and leave out the control code, the kernels and the cost model."""
    own = copy.copy(kernel)
    own.kwargs = dict(call.constants)
    own._runtime_options = {**kernel._runtime_options, "run_mode": pypto.RunMode.SIM.value}
    own._host_options = {
        **(kernel._host_options or {}),
        "compile_stage": pypto.CompStage.EXECUTE_GRAPH,
    }
    own._debug_options = {"compile_debug_mode": int(dumps_all), "runtime_debug_mode": 0}
    own._verify_options = {"enable_pass_verify": False}
    own._run_with_cpu = lambda *tensors: None
    try:
        with _silent_on_failed_passes():
            own._execute_kernel([x.detach().contiguous() for x in call.tensors], call.annotations)
    except BaseException:
        _recover(pypto)
        raise


def _silent_on_failed_passes() -> AbstractContextManager[Any]:
    """Return a context in which a failed pass prints no C++ backtrace. Other diagnostics stay."""
    diagnostic = import_module("pypto.frontend.parser.diagnostics").DiagnosticItem
    render = diagnostic.render_to_console

    def render_others(item: Any) -> None:
        if _PASS_FAILED not in item.message:
            render(item)

    return patch.object(diagnostic, "render_to_console", render_others)


def _recover(pypto: Any) -> None:
    """Reset pypto after a failure, or it takes the next kernel for a nested one, or hangs.

    Its compiling thread has ended, and its queue still holds functions that are then freed.
    """
    pypto._controller.Controller.end_function()
    pypto._utils._source_location_depth = 0
    library = ctypes.CDLL(str(Path(pypto.__file__).with_name("lib") / "libtile_fwk_interface.so"))

    def call(owner: str, method: str, parameters: str = "v", *arguments: int | None) -> None:
        """Call a method of the C++ singleton `owner`, by its mangled name."""
        prefix = f"_ZN3npu8tile_fwk{len(owner)}{owner}"
        get_instance = library[f"{prefix}11GetInstanceEv"]
        get_instance.restype = ctypes.c_void_p
        function = library[f"{prefix}{len(method)}{method}E{parameters}"]
        function(ctypes.c_void_p(get_instance()), *arguments)

    call("HostMachine", "ClearStashFuncQueue")
    call("HostMachine", "DestroyThread")
    for current in (1, None):  # It aborts if given what it holds, which may be null already.
        call("Program", "SetCurrentDynamicFunction", "PNS0_8FunctionE", current)


@contextmanager
def _noting_constants(pypto: Any) -> Iterator[dict[str, list[float]]]:
    """Collect bindings for the two numbers of each traced `where`, since dumps lack them."""
    native, line = pypto.pypto_impl, 0
    found: dict[str, list[float]] = {}
    where, set_location = native.Where, native.SetLocation

    def note_location(file: str, number: int, *rest: Any) -> Any:
        nonlocal line
        line = number
        return set_location(file, number, *rest)

    def note_where(condition: Any, *choices: Any) -> Any:
        if all(isinstance(each, native.Element) for each in choices):
            numbers = list(map(_number_in, choices))
            first = found.setdefault(f"where_ss_line{line}", numbers)
            if repr(first) != repr(numbers):  # As text, NaN equals NaN, and -0 differs from 0.
                cause = "'where' gets two pairs of numbers on this line, and pypto dumps neither"
                raise AscendError(f"{cause}; make one of them a tensor, with pypto.full")
        return where(condition, *choices)

    with patch.multiple(native, Where=note_where, SetLocation=note_location):
        yield found


def _number_in(element: Any) -> float:
    return element._get_float_data() if element._is_float() else element._get_signed_data()


def _failure(pypto: Any, kernel: Any, call: Call, output: Path) -> AscendError:
    """Return the error for a failed pass, after compiling again with dumps of the tiled graph."""
    setting = _STRATEGY, TILING_PASS, pypto.PassConfigKey.KEY_DUMP_GRAPH
    was_on = pypto.get_pass_config(*setting, False)
    pypto.set_pass_config(*setting, True)
    try:
        with suppress(Exception):
            _compile(pypto, kernel, call)  # It fails in the same way.
    finally:
        pypto.set_pass_config(*setting, was_on)
    cause = f"a pass of pypto failed before it wrote {PROGRAM}, and no tile is too large"
    return oversized_tile(output, DEFAULT_ARCHITECTURE) or AscendError(
        cause, place_of_kernel(kernel)
    )
