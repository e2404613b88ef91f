"""Names that must differ: of nodes, axes, graphs and a script's variables."""

from collections.abc import Iterable


class Names:
    """Hands out names that are not yet taken: `name`, then `name_1`, `name_2`."""

    def __init__(self, taken: Iterable[str | None] = ()) -> None:
        self._suffixes = dict.fromkeys(taken, 0)

    def fresh(self, wanted: str) -> str:
        """Return `wanted`, with a suffix if it is taken, and mark the result as taken."""
        name = wanted
        while name in self._suffixes:
            self._suffixes[wanted] += 1
            name = f"{wanted}_{self._suffixes[wanted]}"
        self._suffixes[name] = 0
        return name
