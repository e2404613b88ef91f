"""What every command line shares: errors and exit statuses."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

from ..numerics.errors import AscendError

SUCCESS, MISMATCH, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def exit_with(command: Callable[[], int]) -> NoReturn:
    """Run `command` and exit with its status, turning bad input into one line on stderr."""
    try:
        status = command()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = SUCCESS
    except AscendError as error:
        status = _report(error.cause, error.place)
    except OSError as error:
        status = _report(error.strerror or str(error), error.filename)
    except MemoryError:
        status = _report("out of memory", None)
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


def _report(cause: str, place: str | None) -> int:
    print(f"{place}: error: {cause}" if place else f"error: {cause}", file=sys.stderr)
    return BAD_INPUT
