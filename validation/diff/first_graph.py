"""Whether the graph from before every step is itself at fault. No pass is to blame for that."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np

from ...numerics.errors import AscendError, CannotRun
from .fingerprints.backend import TooMuchWork
from .graphs import Pair, Setting
from .licence import Licence
from .proof import Prover, WrongGuess

_MOST_WORK, _MOST_SETTINGS = 100_000_000, 200


def fault_in(pair: Pair, settings: Iterable[Setting]) -> str | None:
    """Say how the earlier graph reaches outside a tensor or gives undefined data, if it does.

    Most sizes are made up, so the fault must show at all of them, or at one that is owed.
    """
    prover, faulty, is_ever_sound = Prover(pair, Licence()), list[Setting](), False
    prover.limit = _MOST_WORK
    try:
        for setting in islice(settings, _MOST_SETTINGS):
            if not setting.is_owed and (is_ever_sound or prover.limit <= 0):
                break
            if not _is_faulty(prover, setting):
                is_ever_sound = True
            elif setting.is_owed:
                return _message(pair, setting)
            else:
                faulty.append(setting)
            prover.limit -= prover.take_work()
    except CannotRun:
        return None
    except AscendError as error:  # No sizes at all suit it.
        return str(error)
    return _message(pair, faulty[0]) if faulty and not is_ever_sound else None


def _is_faulty(prover: Prover, setting: Setting) -> bool:
    try:
        run = prover.exact_run(prover.pair.before, setting)
    except (CannotRun, TooMuchWork, WrongGuess):
        return False
    except AscendError:
        return True
    return any(np.any(each.undefined_places()) for each in run.outputs)


def _message(pair: Pair, setting: Setting) -> str | None:
    """The fault as a run on numbers gives it, which says where undefined data comes from."""
    inputs = pair.before.inputs
    zeros = {name: np.zeros(setting.shapes[name], x.dtype.sealed) for name, x in inputs.items()}
    try:
        pair.before.graph.kernel.run([*(zeros | setting.sizing).values()], None, setting.bindings)
    except CannotRun:
        return None
    except AscendError as error:
        return f"{error}{setting.where(' (at ', ')')}"
    return None
