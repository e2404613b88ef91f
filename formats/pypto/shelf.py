"""Keeps the files of a dump folder, so that none is read twice and no content is parsed twice."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from ..files import read_text

_T = TypeVar("_T")


class Shelf:
    """A folder can be larger than memory, so it keeps only what the last two turns have used."""

    def __init__(self) -> None:
        self._current: dict[Hashable, Any] = {}
        self._previous: dict[Hashable, Any] = {}
        self._reserved: dict[Hashable, Any] = {}

    def turn(self) -> None:
        self._previous, self._current = self._current, {}

    def reserve(self) -> None:
        """Keep what this turn has used until it is asked for again, or until the next reserve."""
        self._reserved, self._current = self._current, {}

    def kept(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """What `make` gave for `key`, or gives now."""
        if key not in self._current:
            held = next((each for each in (self._previous, self._reserved) if key in each), None)
            self._current[key] = make() if held is None else held.pop(key)
        return self._current[key]

    def text(self, path: Path) -> str:
        return self.kept(("text", path), lambda: read_text(path))

    def digest(self, path: Path) -> bytes:
        return self.kept(
            ("digest", path), lambda: hashlib.sha256(self.text(path).encode()).digest()
        )

    def names_in(self, folder: Path) -> list[str]:
        return self.kept(("names", folder), lambda: sorted(os.listdir(folder)))
