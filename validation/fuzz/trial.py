"""One graph through the passes: what they did to it, and whether one of them is at fault."""

from __future__ import annotations

import traceback
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import DiagnosticException, VerifyException

from ...dialects import new_context
from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.locations import OpError
from ...numerics.errors import AscendError
from ..diff.finding import Verdict
from ..diff.first_graph import fault_in
from ..diff.graphs import Pair, structure_of
from ..diff.judge import judge
from ..diff.report import Result, details
from ..diff.settings import Given, Settings
from ..diff.steps import Step, graph_of, pass_step
from .coverage import Snapshot, rewrite_signals, tracing
from .processes import Death, Watchdog

HANG_SECONDS = 5.0
"""The CPU time that a pass may take on a small graph."""
_SECONDS_PER_OP, _SECONDS_TO_JUDGE = 0.01, 60
_SIZES_TO_TRY = 4


class Kind(StrEnum):
    WRONG = "wrong"
    ILL_FORMED = "ill-formed"
    CRASH = "crash"
    HANG = "hang"


@dataclass(frozen=True)
class Fault:
    kind: Kind
    position: int
    """That of the pass in the pipeline."""
    reason: str
    details: Sequence[str] = ()


class Case(NamedTuple):
    """A graph, and the seed of the inputs that the judge makes for it."""

    text: str
    seed: int
    number: int = 0


class Activity(NamedTuple):
    """What a process was doing. A `position` is that of a pass, and `None` stands for the judge."""

    case: Case
    position: int | None


def fault_of(death: Death) -> Fault | None:
    """The fault of the pass that was running when a process died, if a pass was running."""
    if death.note is None or (position := death.note.position) is None:
        return None
    if death.is_timeout:
        return Fault(Kind.HANG, position, f"it does not end in {HANG_SECONDS:g} s of CPU time")
    return Fault(Kind.CRASH, position, f"it ends the process with {death.cause}")


@dataclass
class Trial:
    """Call `apply` and then `check`. The fields after `watchdog` say what they found."""

    module: ModuleOp
    case: Case
    passes: Sequence[ModulePass]
    watchdog: Watchdog
    steps: dict[int, Step] = field(default_factory=dict[int, Step])
    """Those that changed the graph, by the position of their pass."""
    signals: set[str] = field(default_factory=set[str])
    focus: Sequence[int] = ()
    """The positions of the ops that the first of those steps rewrote."""
    refusal: str | None = None
    unchecked: str | None = None
    fault: Fault | None = None
    is_flawed: bool = False

    def __post_init__(self) -> None:
        self._first = graph_of(self.module)

    def apply(self, traced: Collection[str] = (), is_hasty: bool = False) -> None:
        """Run the passes in turn, until one refuses or fails. `traced` are their files.

        With `is_hasty`, a small part of the usual time is enough to make a hang.
        """
        seconds = HANG_SECONDS / (25 if is_hasty else 1)
        module, before, context = self.module, self._first, new_context()
        working, structure = module.clone(), structure_of(module, module.walk())
        for position, rewrite in enumerate(self.passes):
            snapshot, limit = Snapshot(working), seconds + _SECONDS_PER_OP * len(structure)
            try:
                with self._watching(position, limit), tracing(traced, self.signals):
                    rewrite.apply(context, working)
            except (Exception, SystemExit) as error:
                if _is_refusal(error):
                    self.refusal = f"{rewrite.name}: {_first_line(error)}"
                else:
                    self.fault = Fault(Kind.CRASH, position, _described(error), _frames(error))
                return
            if structure_of(working, working.walk()) == structure:
                continue
            self.steps[position] = pass_step(rewrite, before, after := graph_of(working))
            rewritten = snapshot.rewritten()
            self.signals.update(rewrite_signals(rewrite.name, module, rewritten))
            self.focus = rewritten if module is self.module else self.focus
            if reason := _why_ill_formed(after):
                self.fault = Fault(Kind.ILL_FORMED, position, reason)
                return
            if position + 1 < len(self.passes):
                module, before, working = working, after, working.clone()
                structure = structure_of(module, module.walk())

    def check(self, effort: float, explain: bool = False) -> None:
        """Judge the steps. Nothing is held against a pass on a graph that is itself at fault."""
        with self._watching(None, _SECONDS_TO_JUDGE):
            for position, step in self.steps.items():
                if self.fault is None or position < self.fault.position:
                    self._judge(position, step, effort, explain)
            if (self.fault or self.unchecked) and self.flaw:
                self.steps, self.fault, self.unchecked, self.is_flawed = {}, None, None, True

    @cached_property
    def flaw(self) -> str | None:
        """Why the graph is no fair test: it does not run, or an output is undefined."""
        try:
            pair = Pair.of(self._first(), self._first())
            return fault_in(pair, islice(Settings(pair, Given()), _SIZES_TO_TRY))
        except Exception as error:  # A plug-in's op may fail in any way.
            return _described(error)

    def _judge(self, position: int, step: Step, effort: float, explain: bool) -> None:
        old, new = (len(graph().kernel.outputs) for graph in (step.before, step.after))
        if old != new:
            self.fault = Fault(Kind.WRONG, position, f"it turns {old} outputs into {new}")
            return
        try:
            finding = judge(step, Given(seed=self.case.seed, effort=effort))
        except Exception as error:
            self.unchecked = f"the judge failed with {_described(error)}"
            return
        if finding.verdict is Verdict.UNCHECKED:
            self.unchecked = finding.reason
        elif finding.verdict is Verdict.WRONG:
            lines = details(Result.of(step, finding).to_json()) if explain else []
            shown = [f"{label:<11}{text}" for label, text in lines]
            self.fault = Fault(Kind.WRONG, position, finding.reason, shown)

    def _watching(self, position: int | None, seconds: float) -> AbstractContextManager[None]:
        return self.watchdog.watching(Activity(self.case, position), seconds)


def _why_ill_formed(graph: Callable[[], object]) -> str | None:
    try:
        graph()
    except AscendError as error:
        return error.cause
    except Exception as error:
        return _described(error)
    return None


def _is_refusal(error: BaseException) -> bool:
    """Whether the pass declines the graph on purpose, and has not just built an invalid op."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(frame.f_code is AscendOp.__init__.__code__ for frame in frames):
        return False
    if isinstance(error, OpError) and isinstance(error.__context__, VerifyException):
        return isinstance(error.__context__, AscendError)
    is_diagnostic = isinstance(error, DiagnosticException) and not isinstance(
        error, VerifyException
    )
    return is_diagnostic or isinstance(error, AscendError)


def _first_line(error: BaseException) -> str:
    return (error.cause if isinstance(error, AscendError) else str(error)).partition("\n")[0]


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {_first_line(error)}".removesuffix(": ")


def _frames(error: BaseException) -> list[str]:
    """The last few calls that led to `error`, without those within xDSL and the fuzzer."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [each for each in frames if "xdsl" not in Path(each.filename).parts]
    own = [each for each in own if each.name not in ("emit_error", "on_call", "on_instruction")]
    return [f"{Path(x.filename).name}:{x.lineno}: {x.line}" for x in own[-3:]]
