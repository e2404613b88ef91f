"""The graphs and the machine reports of a PyPTO folder, each made once for the same content."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects import verify
from ...dialects.tile.base import TileOp
from ...formats.pypto import module_of
from ...formats.pypto.files import Dump, content_of
from ...formats.pypto.machine import stage_by_name
from ...formats.pypto.shelf import Shelf
from ...numerics.architectures import as_architecture
from ...transforms.machine.check import check
from ...transforms.machine.findings import Finding, Report
from .graphs import Graph


class MachineChange(NamedTuple):
    """What a pass has done to addresses and synchronisation, which no value shows."""

    brought: list[Finding]
    """The faults in leaves and roots that had none before."""
    remaining: list[Finding]
    unchecked: dict[str, str]
    is_checked: bool = False
    """Whether there were any leaves to look at."""


class Dumps:
    def __init__(self, arch: str | None) -> None:
        self.shelf = Shelf()
        self._architecture = None if arch is None else as_architecture(arch)
        self._sound: dict[tuple[object, ...], object] = {}

    def are_same(self, one: Path, other: Path) -> bool:
        content = content_of(one, self.shelf)
        self.shelf.renew(("graph", content))  # A later step may start from it.
        return content == content_of(other, self.shelf)

    def graph(self, path: Path) -> Graph:
        key = "graph", content_of(path, self.shelf)
        return self.shelf.kept(key, lambda: Graph(self._verified(path)))

    def whole_program(self, path: Path, stage: str) -> Graph:
        return Graph(self._verified(path, stage))

    def _verified(self, path: Path, stage: str | None = None) -> ModuleOp:
        """The verified module in a dump.

        Most ops are as they were in the last dump, and share their attributes with those.
        """
        dump = Dump.at(path, self.shelf)
        dump.drops_markers = True
        module = module_of(dump, self._architecture, stage=stage)
        met: dict[tuple[object, ...], object] = {}

        def is_known_sound(op: Operation) -> bool:
            if not isinstance(op, TileOp):
                return False
            attributes = [x.type for x in (*op.operands, *op.results)] + [*op.properties.values()]
            key = type(op), len(op.results), *op.properties, *map(id, attributes)
            is_known = key in met or key in self._sound
            met[key] = attributes  # This keeps their ids from being used again.
            return is_known

        verify(module, is_known_sound)
        self._sound = met
        return module

    def report(self, path: Path) -> Report:
        def checked() -> Report:
            return check(module_of(Dump.at(path, self.shelf), self._architecture, machine=True))

        key = "report", content_of(path, self.shelf), stage_by_name(path)
        return self.shelf.kept(key, checked)

    def machine_change(
        self, before: Sequence[Path], after: Path, last: Path | None = None
    ) -> MachineChange:
        """The faults of memory and order that a step brings in, and those that remain.

        `last` is the body's last dump. Until there are leaves, a fault counts only if that has it
        too: ReplaceTensor misplaces every reshape of a window, and the next pass mends most.
        """
        now = self.report(after)
        faults, has_leaves = now.faults, bool(now.counts["leaves"])
        if faults and not has_leaves:
            is_open = "_ReplaceTensor_" in (last := last or after).name
            lasting = [] if is_open else self.report(last).faults
            faults = [each for each in faults if any(x.kind == each.kind for x in lasting)]
        earlier = [each for path in before if faults for each in self.report(path).faults]
        faulty = {each.scope for head in earlier for each in (head, *head.others)}
        brought = [each for each in faults if each.scope not in faulty]
        remaining = [each for each in faults if each.scope in faulty]
        return MachineChange(brought, remaining, now.unchecked, has_leaves)
