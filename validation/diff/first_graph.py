"""Whether the graph from before every step is itself at fault. No pass is to blame for that."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np

from ...numerics.errors import AscendError, CannotRun
from .fingerprints.backend import TooMuchWork
from .graphs import Pair, Setting
from .licence import Licence
from .proof import Prover

_MOST_WORK = 100_000_000
_SETTINGS_TRIED = 6


def fault_in(pair: Pair, settings: Iterable[Setting]) -> str | None:
    """A fault that shows at each of the first few settings, since those may be made up."""
    faults: list[str] = []
    for setting in islice(settings, _SETTINGS_TRIED):
        if (fault := _fault_at(pair, setting)) is None:
            return None
        faults.append(fault)
    return next(iter(faults), None)


def _fault_at(pair: Pair, setting: Setting) -> str | None:
    """That the earlier graph reaches outside a tensor, or that an output is undefined."""
    prover = Prover(pair, Licence())
    prover.limit = _MOST_WORK
    try:
        run = prover.exact_run(pair.before, setting)
        if run.has_guessed_sizes or not any(np.any(x.undefined_places()) for x in run.outputs):
            return None
        # Only a run on numbers can say where the undefined data comes from.
        kernel, names = pair.before.graph.kernel, pair.before.input_names
        zeros = [
            np.zeros(setting.shapes[x], each.dtype.sealed)
            for x, each in zip(names, kernel.inputs, strict=True)
        ]
        kernel.run(
            [setting.sizing.get(x, each) for x, each in zip(names, zeros, strict=True)],
            None,
            setting.bindings,
        )
    except (CannotRun, TooMuchWork):
        return None
    except AscendError as error:
        return f"{error}{setting.where(' (at ', ')')}"
    return None
