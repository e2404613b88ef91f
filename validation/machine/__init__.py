"""The check of a compilation's addresses and synchronisation: before a run, and as reports."""

import os
from collections.abc import Mapping

import numpy as np
from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.sizes import Bindings
from ...dialects.symbols import ARG_PREFIX, Symbols
from ...formats import read_unverified
from ...formats.files import read_text
from ...transforms.machine.check import MachineFault, check

_RUNS_KEPT = 256


class RunGuard:
    """Refuses to run a program that a device would get wrong, at the sizes of each run."""

    def __init__(self, module: ModuleOp, advice: str) -> None:
        """`module` is the machine form, and `advice` says how to get the values regardless."""
        self._module, self._advice = module, advice
        symbols = Symbols.of(module.walk())
        self._names, self._read = set(symbols.names), symbols.tables | symbols.plain
        self._passed: set[tuple[object, ...]] = set()

    def require_sound(
        self, arguments: Mapping[str, np.ndarray], bindings: Bindings | None = None
    ) -> list[str]:
        """Raise `MachineFault`, or return a note if a leaf cannot be checked.

        A hole that the graph has too is left to the run, which knows whether it matters.
        """
        given = {**{ARG_PREFIX + name: x for name, x in arguments.items()}, **(bindings or {})}
        used = {name: x for name, x in given.items() if name in self._names}
        key = tuple(
            (np.shape(x), np.asarray(x).tobytes() if name in self._read else None)
            for name, x in used.items()
        )
        if key in self._passed:
            return []
        report = check(self._module, used, arguments=False)
        if faults := report.faults:
            raise MachineFault.of(faults, f"; {self._advice}")
        if len(self._passed) >= _RUNS_KEPT:
            self._passed.clear()
        self._passed.add(key)
        return [f"{name} is not checked: {why}" for name, why in report.unchecked.items()][:1]


def guard_of(path: str | os.PathLike[str], arch: str | None, advice: str) -> RunGuard:
    """Return the guard for a `program.json`."""
    return RunGuard(
        read_unverified(read_text(path), "json", os.fspath(path), arch, machine=True), advice
    )
