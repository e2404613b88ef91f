"""The folder of one compilation: its `program.json`, and the dumps of each body at each pass."""

from __future__ import annotations

import re
from pathlib import Path

from ...numerics.architectures import ARCHITECTURES, Architecture
from ...numerics.errors import AscendError, unknown_name
from .files import Dump, last_dumps, pass_dumps
from .shelf import Shelf

PROGRAM = "program.json"
FIRST_STAGE = "input"
"""The stage before the first pass whose dumps are there."""
ONLY_ON_3510 = ("TuneTileOpSeqForVF", "TuneSyncForVF", "MixSubgraphSplit", "LoopaxesProc")


def program_in(folder: Path) -> Path | None:
    """Return the `program.json` in or under `folder`, if there is one. Several are an error."""
    found = [folder / PROGRAM] if (folder / PROGRAM).is_file() else sorted(folder.rglob(PROGRAM))
    if len(found) > 1:
        listed = ", ".join(str(each.parent.relative_to(folder)) for each in found[:3])
        more = ", ..." if len(found) > 3 else ""
        cause = f"it holds {len(found)} compilations; choose one: {listed}{more}"
        raise AscendError(cause, str(folder))
    return found[0] if found else None


def latest_dumps(folder: str) -> list[str]:
    """Return the path of the folder's `program.json`, or else those of each body's last dump."""
    if program := program_in(Path(folder)):
        return [str(program)]
    if not (latest := last_dumps(Path(folder))):
        raise AscendError(f"it holds neither {PROGRAM} nor the After_*.json of a pass", folder)
    return list(map(str, latest))


def architecture_beside(dump: Path) -> Architecture | None:
    """Return 3510 if a pass that runs only there has a folder beside `dump`, or else `None`."""
    folder = dump.absolute().parent
    home = folder.parent if folder.name.startswith("Pass_") else folder
    passes = {each.name.rpartition("_")[2] for each in home.glob("Pass_*")}
    return None if passes.isdisjoint(ONLY_ON_3510) else ARCHITECTURES["3510"]


class Stage:
    """The dumps of every body at one point of a compilation."""

    def __init__(self, folder: Path, name: str) -> None:
        """`name` is a pass, such as `AutoCast` or `Pass_01_AutoCast`, or else `FIRST_STAGE`."""
        passes: dict[str, dict[tuple[str, str], Path]] = {}
        for each in pass_dumps(folder):
            side = "after" if each.is_after else "before"
            passes.setdefault(each.name, {})[side, each.function] = each.path
        if not passes:
            cause = "it holds no dumps of passes; compile with compile_debug_mode=1 to have stages"
            raise AscendError(cause, str(folder))
        spellings = {each.lower(): ("after", each) for each in passes}
        spellings[FIRST_STAGE] = "before", next(iter(passes))
        if (key := re.sub(r"^pass_\d+_", "", name.lower())) not in spellings:
            raise AscendError(unknown_name("stage", name, [FIRST_STAGE, *passes]), str(folder))
        self._side, self._pass = spellings[key]
        self._files, self._folder = passes[self._pass], folder

    def dump_of(self, body: str, shelf: Shelf) -> Dump:
        """Return the dump of the body with this name. It is an error if the stage has none."""
        if (path := self._files.get((self._side, body))) is None:
            cause = f"it holds no dump of {body} {self._side} {self._pass}"
            raise AscendError(cause, str(self._folder))
        return Dump.at(path, shelf)
