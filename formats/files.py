"""Reading a graph's text, and writing any file without risk to the one that is there."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import IO, BinaryIO

from ..numerics.errors import AscendError
from ..numerics.limits import GRAPH_BYTES

NEEDS_PROGRAM = "--arguments and --stage are for a whole PyPTO program: a folder, or program.json"


def read_text(path: str | os.PathLike[str]) -> str:
    """Return the text of a graph's file, as `read_stream` does."""
    GRAPH_BYTES.check(os.path.getsize(path), "the file", os.fspath(path))
    with open(path, "rb") as stream:
        return read_stream(stream, os.fspath(path))


def read_stream(stream: IO[bytes], name: str) -> str:
    """Return a stream's UTF-8 text, with Unix line ends and no BOM. Too much text is an error."""
    data = bytearray()
    while block := stream.read(1 << 20):  # A pipe does not say how long it is.
        data += block
        GRAPH_BYTES.check(len(data), "the start of the file", name)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AscendError("not UTF-8 text; save the file as UTF-8", f"{name}:{line}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_not_read(targets: Iterable[str], sources: Iterable[str]) -> None:
    """Refuse to write over a file that this run reads."""
    sources = [source for source in sources if os.path.isfile(source)]
    for target in filter(os.path.isfile, targets):
        if any(os.path.samefile(target, source) for source in sources):
            raise AscendError("it is being read, and would be lost; choose another name", target)


@contextmanager
def locking_folders(paths: Iterable[str]) -> Iterator[None]:
    """Wait until no other process is in such a block for the folders of `paths`, and hold them.

    Locking the folder covers a file that does not exist yet, and leaves no lock file behind. On
    Windows, and on a file system without such locks, nothing is held.
    """
    with ExitStack() as held:
        if sys.platform != "win32":
            fcntl = import_module("fcntl")

            # All processes take the locks in one order, so that none waits for another for ever.
            for folder in sorted({Path(path).resolve().parent for path in paths}):
                with suppress(OSError):
                    descriptor = os.open(folder, os.O_RDONLY)
                    held.callback(os.close, descriptor)
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a stream whose content replaces the file `path` if the block ends without an error."""
    if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe cannot be replaced.
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise AscendError("its folder does not exist", os.fspath(path))
    if not all(
        os.access(checked, os.W_OK) for checked in (target, target.parent) if checked.exists()
    ):
        raise AscendError("it, or its folder, is read-only", os.fspath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
