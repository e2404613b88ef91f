"""Keeping subnormals while another library has set the CPU to flush them to zero.

`torch.set_flush_denormal` does that, and so does loading a library built with `-ffast-math`. The
setting belongs to a thread, and a new thread inherits it.
"""

import ctypes
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import AscendError

_LEAST_SUBNORMAL = struct.unpack("<d", (1).to_bytes(8, "little"))[0]
"""It is built from its bits, because a literal would be flushed if the mode is already set."""
_ENVIRONMENT_BYTES = 256
"""This is more than any C library's `fenv_t` takes."""


def host_flushes_subnormals() -> bool:
    """Return whether this thread takes subnormal operands, or gives subnormal results, as zero."""
    return _LEAST_SUBNORMAL + _LEAST_SUBNORMAL == 0


@contextmanager
def default_float_mode() -> Iterator[None]:
    """Compute as IEEE 754 says within the block, and then restore the caller's setting."""
    if not host_flushes_subnormals():
        yield
        return
    if sys.platform == "linux":
        libm, default = ctypes.CDLL("libm.so.6"), ctypes.c_void_p(-1)
    elif sys.platform == "darwin":
        libm = ctypes.CDLL(None)
        default = ctypes.byref(ctypes.c_char.in_dll(libm, "_FE_DFL_ENV"))
    else:
        raise AscendError("another library has set the CPU to flush subnormals; turn that off")
    libm.fegetenv(saved := ctypes.create_string_buffer(_ENVIRONMENT_BYTES))
    libm.fesetenv(default)
    try:
        yield
    finally:
        libm.fesetenv(saved)
