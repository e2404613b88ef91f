"""What every command line shares: errors and exit statuses."""

import argparse
import atexit
import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from ..numerics.errors import AscendError, Faults

SUCCESS, MISMATCH, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
_ALLOCATIONS_PER_COLLECTION = 200_000
"""Classes and IR stay alive, so Python's default of 700 spends its time finding no garbage."""


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Run `command` and exit with its status, turning bad input into one line on stderr."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if os.path.basename(sys.argv[0]).startswith("ascend-"):  # The process is ours alone.
        atexit.register(gc.freeze)  # The system takes memory back faster than a last collection.
    try:
        status = command()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = SUCCESS
    except AscendError as error:
        status = BAD_INPUT
        for each in error.faults if isinstance(error, Faults) else [error]:
            report(each.cause, each.place)
    except OSError as error:
        status = report(error.strerror or str(error), error.filename)
    except MemoryError:
        status = report("out of memory", None)
    except RecursionError:
        status = report("the input is nested too deeply", None)
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


@contextmanager
def reporting(step: str, place: str) -> Iterator[None]:
    """Any failure of `step` as one line. xDSL's passes and targets refuse in many ways."""
    from xdsl.utils.exceptions import DiagnosticException, ParseError, ShrinkException

    try:
        yield
    except (AscendError, ShrinkException, OSError, MemoryError):
        raise
    except Exception as error:
        if os.environ.get("ASCEND_TRACEBACK"):
            raise
        text = error.msg if isinstance(error, ParseError) else str(error)
        cause = text.strip().partition("\n")[0]
        if not isinstance(error, DiagnosticException | ParseError):
            cause = f"{type(error).__name__}: {cause}" if cause else type(error).__name__
        raise AscendError(f"{step} failed: {cause}", place) from None


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Ctrl-C ends the process even inside BLAS or compiled code. Write no file in this block."""
    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def report(cause: str, place: str | None) -> int:
    print(f"{place}: error: {cause}" if place else f"error: {cause}", file=sys.stderr)
    return BAD_INPUT


def new_parser(program: str, description: str, epilog: str) -> argparse.ArgumentParser:
    """Its help keeps the line breaks of both texts."""
    formatter = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(program, None, description, epilog, formatter_class=formatter)
