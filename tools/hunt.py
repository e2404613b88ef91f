"""`ascend-fuzz --pypto`: compiles random kernels with the installed pypto, and checks them."""

from __future__ import annotations

import gc
import itertools
import math
import multiprocessing
import os
import re
import runpy
import signal
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from typing import NoReturn, TypeVar
from unittest.mock import patch

from ..formats.files import read_text, replacing
from ..formats.pypto import program_of
from ..numerics.architectures import as_architecture
from ..numerics.errors import AscendError
from ..validation.diff.runner import CAN_FORK, core_count, start_worker
from ..validation.hunt.findings import Finding, Group, Tally, report
from ..validation.hunt.generator import ARCHITECTURES, random_kernel
from ..validation.hunt.kernels import InvalidKernel, Kernel
from ..validation.hunt.processes import Ending, run_apart
from ..validation.hunt.reducer import reduced
from ..validation.hunt.reference import expected_values
from ..validation.hunt.symptoms import (
    CRASH,
    FRONT_END,
    HANG,
    PASSES,
    REFUSED,
    UNCHECKED,
    Examiner,
    Symptom,
)
from .command import BAD_INPUT, INTERRUPTED, MISMATCH, SUCCESS, exit_with
from .progress import progress
from .pypto_compiler import Call, compile_once, import_pypto

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_QUEUED_PER_WORKER = 8
"""Results are taken in order, so the others need work while one is on a slow kernel."""
_CPU_SECONDS = 4
"""A compilation that takes longer hangs: nearly all take under one. A dumped pass adds one."""
_TORCH_DTYPES = {
    "DT_FP32": "float32",
    "DT_FP16": "float16",
    "DT_BF16": "bfloat16",
    "DT_INT32": "int32",
    "DT_INT8": "int8",
}
_LOGGED_ERROR = re.compile(r"^\[ERROR\].*?\]: ?(.*)", re.MULTILINE)


def run_hunt(
    *, seed: int, count: int | None, seconds: float | None, arch: str | None, reduce: str | None
) -> int:
    """Hunt until `count` or `seconds` is reached, print the report, and return the exit status."""
    arch = None if arch is None else _chip_of_pypto(arch)
    tally, early_status = Tally(), None
    with pypto_ready():
        try:
            _search(tally, seed, count, seconds, arch)
            _reduce(tally, seconds)
        except KeyboardInterrupt:
            early_status = INTERRUPTED
        except BrokenProcessPool:
            print("error: a worker was killed, perhaps for want of memory", file=sys.stderr)
            early_status = BAD_INPUT
    tally.group_without_reducing()  # A hunt that ends early still reports what it has found.
    print(report(tally))
    if reduce and tally.groups:
        example = tally.groups[0].example
        with replacing(reduce) as stream:
            stream.write(example.kernel.script(str(example)).encode())
    elif reduce:
        print(f"{reduce}: not written, as no kernel is faulty", file=sys.stderr)
    if early_status is not None:
        return early_status
    if tally.groups:
        return MISMATCH
    return SUCCESS if tally.kernels > len(tally.skipped) else BAD_INPUT


def _search(
    tally: Tally, seed: int, count: int | None, seconds: float | None, arch: str | None
) -> None:
    seeds = itertools.islice(_seeds_from(seed), count)
    with progress("kernels", count) as advance:
        for result in _on_all_cores(partial(_examine_seed, arch, _deadline(seconds)), seeds):
            if result is None:
                break
            tally.add(*result)
            advance(1)


def _reduce(tally: Tally, seconds: float | None) -> None:
    shorten = partial(_reduced_group, _deadline(seconds))
    with progress("findings reduced", None) as advance:
        while groups := tally.next_to_reduce():
            for group in _on_all_cores(shorten, groups):
                tally.add_group(group)
                advance(1)


def replay(path: str, arch: str, **shapes: Sequence[int]) -> NoReturn:
    """Check the kernel in a file that `--reduce` wrote, print the result, and exit with its status.

    `shapes` has those of the arguments with a dynamic axis.
    """

    def command() -> int:
        try:
            kernel = Kernel.from_script(read_text(path), _chip_of_pypto(arch), shapes)
            expected_values(kernel)
        except InvalidKernel as error:
            raise AscendError(f"the kernel breaks a rule of the hunt: {error}", path) from None
        with pypto_ready():
            finding = examine(kernel)
        if finding and not finding.symptom.is_fault:
            raise AscendError(f"{finding.symptom.kind}: {finding.symptom.message}", path)
        print(finding or "sound")
        return MISMATCH if finding else SUCCESS

    exit_with(command)


def examine(kernel: Kernel, like: Finding | None = None) -> Finding | None:
    """What is wrong with the kernel's compilation, if anything.

    Dumps are dear, so they are made only to find the pass of a fault, and one pass at a time. If
    the question is whether the finding is `like` another, only that one's pass is looked at.
    """
    try:
        return _examine(kernel, like)
    except (AscendError, OSError):
        raise
    except Exception as error:  # A bug of ours on one kernel must not cost a long hunt's findings.
        if os.environ.get("ASCEND_TRACEBACK"):
            raise
        cause = f"a bug in ascend-xdsl: {type(error).__name__}: {error}"
        return Finding(kernel, Symptom.of(UNCHECKED, cause))


def _examine(kernel: Kernel, like: Finding | None) -> Finding | None:
    @contextmanager
    def recompile(dumped: Sequence[str]) -> Iterator[Path | None]:
        with compiled(kernel, dumped) as program:
            yield program if isinstance(program, Path) else None

    with compiled(kernel, ()) as program:
        if isinstance(program, Finding):
            return program
        if not (symptom := (examiner := Examiner(kernel)).symptom(program)):
            return None
    if not symptom.is_fault or (like and symptom != like.symptom):
        return Finding(kernel, symptom)
    return Finding(kernel, symptom, examiner.culprit(symptom, recompile, like and like.culprit))


@contextmanager
def pypto_ready() -> Iterator[None]:
    """Import pypto once for all forks, and keep their files in a folder that goes at the end."""
    if not CAN_FORK:
        raise AscendError("the hunt runs on Linux only, as pypto does")
    with (
        tempfile.TemporaryDirectory(prefix="ascend-fuzz-", ignore_cleanup_errors=True) as folder,
        patch.object(tempfile, "tempdir", folder),
        # pypto would write to ~/.pypto and ~/ascend. Its log tells why it refuses a kernel.
        patch.dict(os.environ, PYPTO_HOME=folder, ASCEND_PROCESS_LOG_PATH=folder),
        patch.dict(os.environ, ASCEND_SLOG_PRINT_TO_STDOUT="1"),
    ):
        import_pypto()
        gc.freeze()  # A collection in a fork would copy every page of the heap.
        yield


def _chip_of_pypto(arch: str) -> str:
    if (name := as_architecture(arch).name) not in ARCHITECTURES:
        raise AscendError(f"pypto compiles for {' and '.join(ARCHITECTURES)}, and not for {name}")
    return name


def _seeds_from(first: int) -> Iterator[int]:
    """A kernel's own seed, as the first of a hunt, gives that kernel again."""
    random = Random(first)
    return itertools.chain([first], iter(partial(random.getrandbits, 32), None))


def _deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds


def _on_all_cores(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`, in worker processes, for items that may have no end."""
    workers, queued = core_count(), deque[Future[_Result]]()
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker)
    try:
        for item in items:
            queued.append(pool.submit(work, item))
            if len(queued) > workers * _QUEUED_PER_WORKER:
                yield queued.popleft().result()
        yield from (each.result() for each in queued)
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    start_worker()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it at once, and without a traceback.


def _examine_seed(
    arch: str | None, deadline: float, seed: int
) -> tuple[int, Finding | None] | None:
    """The seed and the finding on its kernel, or nothing once the time is up."""
    return (seed, examine(random_kernel(seed, arch))) if time.monotonic() < deadline else None


def _reduced_group(deadline: float, group: Group) -> Group:
    """The group with a short example, as far as there is time, and `ascend-diff`'s word on it."""
    if time.monotonic() >= deadline:
        return group
    best = group.example

    def keeps_fault(kernel: Kernel) -> bool:
        nonlocal best
        found = examine(kernel, best) if time.monotonic() < deadline else None
        is_kept = found is not None and found.is_like(best)
        best = found if found and is_kept else best
        return is_kept

    kernel, verdict = reduced(best.kernel, keeps_fault), ""
    if best.symptom.kind not in (CRASH, HANG):
        with compiled(kernel, PASSES) as program:
            verdict = Examiner(kernel).diff_verdict(program) if isinstance(program, Path) else ""
    return Group(replace(best, kernel=kernel), group.seeds, True, verdict)


@contextmanager
def compiled(kernel: Kernel, dumped: Sequence[str]) -> Iterator[Path | Finding]:
    """Compile in a process of its own. Yields the `program.json`, or else why there is none."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log = folder / "pypto.log"
        seconds = _CPU_SECONDS + len(dumped)
        ending, text = run_apart(partial(_compile, kernel, folder, dumped), log, seconds)
        if ending is Ending.RETURNED:
            yield Path(program_of(name))
        elif ending is Ending.RAISED:
            logged = _LOGGED_ERROR.search(log.read_text("utf-8", "replace"))
            yield Finding(kernel, Symptom.of(REFUSED, logged[1] if logged else text))
        elif ending is Ending.HUNG:
            message = f"pypto does not finish in {seconds} s of CPU time"
            yield Finding(kernel, Symptom(HANG, "", message), _running_pass(folder))
        else:
            symptom = Symptom(CRASH, text, f"pypto ends with {text}")
            yield Finding(kernel, symptom, _running_pass(folder))


def _running_pass(folder: Path) -> str:
    """pypto makes a folder for each pass as it starts, and removes it at the end if it is empty."""
    folders = sorted(folder.rglob("Pass_*"), key=lambda each: each.stat().st_mtime_ns)
    return folders[-1].name.rpartition("_")[2] if folders else FRONT_END


def _compile(kernel: Kernel, folder: Path, dumped: Sequence[str]) -> None:
    os.chdir(folder)
    # pypto reads a kernel's source from its file.
    Path("kernel.py").write_text(f"import pypto\n\n{kernel.function()}", "utf-8")
    function, torch = runpy.run_path("kernel.py")["kernel"], import_module("torch")
    tensors = [
        torch.empty(each.shape, dtype=getattr(torch, _TORCH_DTYPES[each.dtype]))
        for each in kernel.arguments
    ]
    call = Call.of(function, tensors, {})
    compile_once(function, call, folder, as_architecture(kernel.arch), dumped)
