"""What every command line shares: errors and exit statuses."""

import argparse
import atexit
import gc
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from typing import Any, NoReturn, TextIO

from xdsl.utils.exceptions import DiagnosticException, ParseError, ShrinkException

from ..numerics.errors import AscendError, Fault, Faults, unknown_name

SUCCESS, MISMATCH, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130
_ALLOCATIONS_PER_COLLECTION = 200_000
"""A graph stays alive, so Python's default of 700 wastes 0.8 s on one of 50,000 ops."""
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f]")


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Run `command` and exit with its status, turning bad input into one line on stderr."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    if os.path.basename(sys.argv[0]).startswith("ascend-"):  # The process is ours alone.
        atexit.register(gc.freeze)  # A last collection would take up to 0.15 s.
    with redirect_stdout(_Unfailing(sys.stdout)), redirect_stderr(_Unfailing(sys.stderr)):
        status = _status_of(command)
    sys.exit(status)


class _Unfailing:
    """A stream whose reader may go away, as `head` does. The tool must still finish its work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._unless_closed(partial(self._stream.write, text))
        return len(text)

    def flush(self) -> None:
        self._unless_closed(self._stream.flush)

    def _unless_closed(self, action: Callable[[], object]) -> None:
        try:
            action()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


def _status_of(command: Callable[[], int]) -> int:
    try:
        status = command()
        sys.stdout.flush()
    except AscendError as error:
        status = MISMATCH if isinstance(error, Fault) else BAD_INPUT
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
    return status


@contextmanager
def reporting(step: str, place: str) -> Iterator[None]:
    """Any failure of `step` as one line. xDSL's passes and targets refuse in many ways."""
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
    """Print an error as one line, even if it quotes a name with a line break, and return 2."""
    line = f"{place}: error: {cause}" if place else f"error: {cause}"
    print(_CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], line), file=sys.stderr)
    return BAD_INPUT


def new_parser(program: str, description: str, epilog: str) -> argparse.ArgumentParser:
    """Its help keeps the line breaks of both texts."""
    parser = argparse.ArgumentParser(program, description=description)
    adopt(parser, epilog)
    return parser


def adopt(parser: argparse.ArgumentParser, epilog: str) -> None:
    """Give `parser` the help and the usage errors that all our tools have."""
    parser.epilog = epilog
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.error = partial(_usage_error, parser)


class Once(argparse.Action):
    """For an option whose second value would replace the first in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        if getattr(namespace, self.dest):
            parser.error(f"{flag} is given twice; separate the passes with commas")
        setattr(namespace, self.dest, value)


def _usage_error(parser: argparse.ArgumentParser, message: str) -> NoReturn:
    kind, _, words = message.partition(": ")
    strays = [word.partition("=")[0] for word in words.split() if word.startswith("--")]
    if kind == "unrecognized arguments" and strays:
        flags = [each.lstrip("-") for each in parser._option_string_actions]  # pyright: ignore[reportPrivateUsage]
        message = unknown_name("option", strays[0].lstrip("-"), [x for x in flags if len(x) > 1])
        message = message.partition("; choose from")[0].replace(" '", " '--")
    elif message.startswith("the following arguments are required"):
        parser.print_usage(sys.stderr)
    sys.exit(report(message, parser.prog))


def one_of(what: str, choices: Sequence[str]) -> dict[str, Any]:
    """For `add_argument`: as `choices=`, with a suggestion for a misspelt one."""

    def checked(text: str) -> str:
        if text not in choices:
            raise argparse.ArgumentTypeError(unknown_name(what, text, choices))
        return text

    return {"type": checked, "metavar": "|".join(choices)}
