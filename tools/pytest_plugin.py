"""`pytest --pypto-on-cpu`. pytest loads this file for every suite, so it imports little."""

from __future__ import annotations

from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--pypto-on-cpu`, and the options that go with it, to pytest's."""
    group = parser.getgroup("ascend-xdsl")
    group.addoption(
        "--pypto-on-cpu",
        action="store_true",
        help="compute the values of every @pypto.frontend.jit kernel on the CPU",
    )
    group.addoption(
        "--pypto-no-check",
        action="store_true",
        help="with --pypto-on-cpu, compute them even if a kernel has a race or a wrong address",
    )
    group.addoption(
        "--pypto-dump",
        metavar="FOLDER",
        help="with --pypto-on-cpu, keep the dumps of each compilation there, for ascend-diff",
    )


def pytest_configure(config: pytest.Config) -> None:
    """With `--pypto-on-cpu`, send every call of a PyPTO kernel through `on_cpu`."""
    check, dump = not config.getoption("pypto_no_check"), config.getoption("pypto_dump")
    if not config.getoption("pypto_on_cpu"):
        if dump is not None or not check:
            raise pytest.UsageError("--pypto-dump and --pypto-no-check need --pypto-on-cpu")
        return
    from ..numerics.errors import AscendError
    from .pypto import on_cpu
    from .pypto_compiler import kernel_class

    def call(kernel: Any, *args: Any, **kwargs: Any) -> None:
        __tracebackhide__ = True
        try:
            on_cpu(kernel, check=check, dump=dump)(*args, **kwargs)
        except AscendError as error:  # It names the kernel's line, and our frames add nothing.
            raise error.with_traceback(None) from None

    patches = pytest.MonkeyPatch()
    config.add_cleanup(patches.undo)
    try:
        patches.setattr(kernel_class(), "__call__", call)
    except AscendError as error:
        raise pytest.UsageError(f"--pypto-on-cpu: {error}") from None
