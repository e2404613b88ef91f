"""The `.tifwkgr` text beside a dump, which keeps some attributes that the JSON has lost."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from .shelf import Shelf

_HEADER = re.compile(r"Function (\S+)\[\d+\] ")
_COMMENT = re.compile(r"\s*/\* .*:(\d{1,9}) \*/\s*")
_OP = re.compile(r"= !(\d{1,18}) (?:TILE_)?([\w.]+)\(")
_ATTRIBUTE = re.compile(r"#((?:DYN_)?SCALAR)\{([^}]*)\}")
NOT_FINITE = ("inf", "-inf", "nan", "-nan")


def may_have_lost_constants(dump: str) -> bool:
    """Return whether a dump's JSON may lack an infinity or an expression that its twin has."""
    return "null" in dump or "DYN_SCALAR" in dump


def twin_files(dump: Path, is_program: bool) -> list[Path]:
    """Return the twin with a dump's name. A program without one gets those of the latest pass."""
    if (own := dump.with_name(f"{dump.stem}.tifwkgr")).is_file():
        return [own]
    found = sorted(dump.parent.glob("Pass_*/After_*.tifwkgr")) if is_program else []
    return [each for each in found if each.parent == found[-1].parent]


class Twins:
    """The scalar attributes of the ops in some `.tifwkgr` files."""

    def __init__(self, paths: Iterable[Path], shelf: Shelf) -> None:
        self._by_op: dict[tuple[str, int, str], str] = {}
        self._by_line: dict[tuple[str, int], set[str]] = {}
        for path in paths:
            self._read(shelf.text(path))

    def _read(self, text: str) -> None:
        function, line = "", 0
        for row in text.splitlines():
            if header := _HEADER.match(row):
                function = header[1]
            elif comment := _COMMENT.fullmatch(row):
                line = int(comment[1])
            elif op := _OP.search(row):
                for key, value in _ATTRIBUTE.findall(row):
                    self._by_op[function, int(op[1]), key] = value
                    if key == "SCALAR" and value in NOT_FINITE:
                        self._by_line.setdefault((op[2], line), set()).add(value)
                line = 0

    def attribute(self, function: str, opmagic: int, key: str) -> str:
        """Return the text of an op's attribute `key`, or "" if no twin has it."""
        return self._by_op.get((function, opmagic, key), "")

    def not_finite_on(self, opcode: str, line: int) -> str:
        """Return the one infinity or NaN that such ops have on a source line, or else "".

        The twin may be from another pass, whose ops have other ids but the same lines.
        """
        values = self._by_line.get((opcode, line), ())
        return next(iter(values)) if len(values) == 1 else ""
