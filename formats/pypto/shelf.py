"""Keeps the files of a dump folder, so that none is read twice and no content is parsed twice."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

from ..files import read_text
from .fields import parse_json

_T = TypeVar("_T")
_LARGE_TEXT = 1 << 20


class Shelf:
    """A cache of files and of what is made from them, which forgets what is no longer used.

    A folder can be larger than memory, so its reader says when a turn of its work ends.
    """

    def __init__(self) -> None:
        self._current: dict[Hashable, Any] = {}
        self._previous: dict[Hashable, Any] = {}
        self._reserved: dict[Hashable, Any] = {}
        self._bulky: list[Hashable] = []

    def turn(self) -> None:
        """End a turn. Drop what it has not used, and all large texts and their JSON."""
        for key in self._bulky:
            self._current.pop(key, None)
        self._previous, self._current, self._bulky = self._current, {}, []

    def reserve(self) -> None:
        """Keep what this turn has used until it is asked for again, or until the next reserve."""
        self._reserved, self._current, self._bulky = self._current, {}, []

    def renew(self, key: Hashable) -> None:
        """Count what is kept for `key`, if anything, as used in this turn."""
        for held in (self._previous, self._reserved):
            if key in held:
                self._current[key] = held.pop(key)

    def kept(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Return what is kept for `key`. If there is nothing, keep and return what `make` gives."""
        self.renew(key)
        if key not in self._current:
            self._current[key] = make()
        return self._current[key]

    def text(self, path: Path) -> str:
        """Return the text of a file."""
        key = "text", path
        text = self.kept(key, lambda: read_text(path))
        if len(text) > _LARGE_TEXT:
            self._bulky.append(key)
        return text

    def json(self, text: str, name: str) -> Any:
        """Return the JSON value in `text`. Equal texts share it, so it must not be changed."""
        if len(text) > _LARGE_TEXT:
            self._bulky.append(text)
        return self.kept(text, lambda: parse_json(text, name))

    def digest(self, path: Path) -> bytes:
        """Return a hash of a file's text."""

        def hashed() -> bytes:
            return hashlib.sha256(self.text(path).encode()).digest()

        return self.kept(("digest", path), hashed)

    def names_in(self, folder: Path) -> list[str]:
        """Return the sorted names of a folder's entries."""
        return self.kept(("names", folder), lambda: sorted(os.listdir(folder)))
