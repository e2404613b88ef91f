"""What every command line shares: errors and exit statuses."""

import os
import sys
from collections.abc import Callable
from typing import NoReturn

from ..numerics.errors import AscendError, Faults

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
        status = BAD_INPUT
        for each in error.faults if isinstance(error, Faults) else [error]:
            report(each.cause, each.place)
    except OSError as error:
        status = report(error.strerror or str(error), error.filename)
    except MemoryError:
        status = report("out of memory", None)
    except KeyboardInterrupt:
        status = INTERRUPTED
    sys.exit(status)


def report(cause: str, place: str | None) -> int:
    print(f"{place}: error: {cause}" if place else f"error: {cause}", file=sys.stderr)
    return BAD_INPUT
