"""Saying where in a tensor the errors lie: a tail, some rows or columns, a tile, a period."""

import math

import numpy as np

_LISTED = 4
_TRACKED = 1 << 16
"""A longer axis is tracked by its first and last error, and by indices modulo this."""
_BY_CHANCE = math.log(1e-3)


class _Axis:
    """Where along one axis the errors lie."""

    def __init__(self, extent: int) -> None:
        self.extent = extent
        self.first, self.last = extent, -1
        self.hit = np.zeros(min(extent, _TRACKED), bool)

    def add(self, indices: np.ndarray) -> None:
        self.first = min(self.first, int(indices.min()))
        self.last = max(self.last, int(indices.max()))
        self.hit[indices & (_TRACKED - 1)] = True

    @property
    def span(self) -> int:
        return self.last - self.first + 1

    def range(self, noun: str, count: int) -> str | None:
        """Describe the stretch that holds all `count` errors, unless that may be chance."""
        if not _unlikely(self.span / self.extent, count - 1):
            return None
        if self.span == 1:
            return f"{noun} {self.first}" + (" (the last)" if self.last == self.extent - 1 else "")
        tail = f" (the last {self.span}: a tail)" if self.last == self.extent - 1 else ""
        return f"{noun}s {self.first} to {self.last}{tail}"

    def few(self, noun: str, count: int) -> str | None:
        """List the positions of all `count` errors, if those are few and that is no chance."""
        hit = np.flatnonzero(self.hit)
        listable = self.extent <= _TRACKED and hit.size <= _LISTED and hit.size < self.span
        if listable and _unlikely(hit.size / self.extent, count - hit.size):
            return f"{noun}s {', '.join(map(str, hit))}"
        return None

    def period(self, noun: str) -> str | None:
        """Describe errors that recur in every block of 2^n, as when a kernel drops a remainder."""
        hit = np.flatnonzero(self.hit)
        best, text = 1.0, None
        for period in (1 << n for n in range(1, 15) if 2 << n < self.span):
            low, high = int((hit % period).min()), int((hit % period).max())
            share = (high - low + 1) / period
            if share < best and _unlikely(share, hit.size - 2):
                place = f"{noun} {low}" if low == high else f"{noun}s {low} to {high}"
                best, text = share, f"{place} of every {period}"
        return text


def _unlikely(share: float, draws: int) -> bool:
    """Return whether so many random `draws` would hardly ever all land in this share of an axis."""
    return draws * math.log(share) < _BY_CHANCE


class Region:
    """Collects the positions of errors in bounded memory, and describes them."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape = shape
        self._count = 0
        self._flat = _Axis(math.prod(shape))
        self._axes = [_Axis(extent) for extent in shape]

    def add(self, flat_indices: np.ndarray) -> None:
        if flat_indices.size == 0:
            return
        self._count += flat_indices.size
        self._flat.add(flat_indices)
        rest = flat_indices
        for axis in reversed(self._axes):
            outer = rest // axis.extent
            axis.add(rest - outer * axis.extent)
            rest = outer

    def describe(self) -> str | None:
        """Return a phrase that says where the errors lie, or `None` if there are fewer than two."""
        count, flat = self._count, self._flat
        if count < 2:
            return None
        if count == flat.extent:
            return "everywhere"
        nouns = [f"axis-{n} position" for n in range(len(self._shape) - 2)] + ["row", "column"]
        parts: list[str] = []
        if len(self._shape) > 1:
            for axis, noun in zip(self._axes, nouns, strict=True):
                part = axis.few(noun, count) or axis.period(noun) or axis.range(noun, count)
                parts += [part] if part else []
        dense = 2 * count > flat.span
        ragged = flat.span % self._axes[-1].extent != 0
        if not parts and dense and 10 * flat.span > 9 * flat.extent:
            return flat.period("element") or "almost everywhere"
        if not parts or (dense and ragged and flat.last == flat.extent - 1 and flat.span > 1):
            along = flat.range("element", count) if dense else flat.period("element")
            return along or flat.range("element", count) or "scattered"
        is_tile = len(self._shape) > 1 and all(
            1 < axis.span < axis.extent and axis.hit.sum() == axis.span for axis in self._axes[-2:]
        )
        return ("a tile: " if is_tile and len(parts) > 1 else "") + ", ".join(parts)
