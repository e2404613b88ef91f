"""Running a tool's command line in this process."""

import contextlib
import io
import shlex

import pytest


def invoke(main, line):
    """The exit status, and all that was printed."""
    text = io.StringIO()
    streams = contextlib.redirect_stdout(text), contextlib.redirect_stderr(text)
    with streams[0], streams[1], pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    return stop.value.code, text.getvalue()
