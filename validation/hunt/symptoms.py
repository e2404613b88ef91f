"""Judges what pypto has compiled a kernel to, and finds the pass that brought a fault in."""

from __future__ import annotations

import bisect
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...dialects.ascend.sizes import NOT_BOUND
from ...dialects.symbols import ARG_PREFIX, Symbols
from ...formats import load
from ...formats.pypto.files import last_dumps
from ...formats.pypto.folders import FIRST_STAGE, ONLY_ON_3510
from ...formats.pypto.machine_leaves import MIXES_CORES
from ...interpreters import cast, prepare
from ...interpreters.undefined import UndefinedData
from ...numerics.errors import AscendError, CannotRun
from ...transforms.machine.check import check
from ...transforms.machine.findings import Kind
from ..diff.finding import Verdict
from ..diff.judge import judge
from ..diff.plans import folder_plan
from ..diff.settings import Given
from .eager import DTYPES, FLOATS
from .kernels import Kernel
from .reference import expected_values

FRONT_END = "the front end"
"""Stands for the pass, where the first graph is already wrong."""
AFTERPASSES = "after the passes"
WRONG_VALUES, UNDEFINED, ILL_FORMED = "wrong-values", "undefined", "ill-formed"
MIXED = "mixed-cores"
"""On 2201 the cube core and the vector core are apart, so no core can run such a leaf."""
CRASH, HANG = "crash", "hang"
REFUSED, UNCHECKED = "refused", "unchecked"
"""These two are no faults of pypto."""
Recompile = Callable[[Sequence[str]], AbstractContextManager[Path | None]]
"""Compiles the kernel with dumps of some passes, and gives its `program.json`."""

PASSES = """
    RemoveRedundantReshape AutoCast InferMemoryConflict RemoveUndrivenView ExpandFunction
    MergeViewAssemble SplitReshape SplitRawTensor SplitLargeFanoutTensor DuplicateOp
    AssignMemoryType InferDiscontinuousInput RemoveRedundantOp InsertOpForViewAssemble SplitK
    GraphPartition ReduceCopyMerge NBufferMerge L1CopyInReuseMerge IntraSubgraphAdapter
    GenerateMoveOp CommonOperationEliminate AxisCombine PadLocalBuffer RemoveUnalignedReshape
    ReplaceTensor PreGraphProcess InferDynShape SubgraphToFunction InferParamIndex
    SrcDstBufferMerge AddAlloc OoOSchedule TuneTileOpSeqForVF RemoveAlloc CopyOutResolve InsertSync
    TuneSyncForVF MixSubgraphSplit GlobalMemoryReuse LoopaxesProc CodegenPreproc
""".split()  # noqa: SIM905
"""Those of pypto 0.2.0, in order."""
_OF_MACHINE = {*Kind, MIXED}
_FIRST_WITH_ADDRESSES = "ReplaceTensor"
_MOVES = {"VIEW", "ASSEMBLE", "RESHAPE"}
"""The other ops of a finding are mostly there by chance, so they do not tell faults apart."""


@dataclass(frozen=True)
class Symptom:
    """Two are equal if they may be one fault in two kernels."""

    kind: str
    """One of the names above, or a `Kind` of `ascend-check`."""
    detail: str
    message: str = field(compare=False)

    @property
    def is_fault(self) -> bool:
        return self.kind not in (REFUSED, UNCHECKED)

    @staticmethod
    def of(kind: str, message: str) -> Symptom:
        """A symptom that only its message tells from others, but for the numbers and names."""
        message = re.sub(r"^Errcode: \w+!\s*", "", message.strip()).partition("\n")[0]
        gist = re.sub(r"\[[^]]*\]|\([^)]*\)|\S*\d\S*", "_", message)
        return Symptom(kind, gist, message)


class Examiner:
    """Holds compilations of one kernel to the values that the numpy model gives it."""

    def __init__(self, kernel: Kernel) -> None:
        self._arch, expected = kernel.arch, expected_values(kernel)
        self._before, self._after = expected.before, expected.after
        self._inputs = {x.name: _stored(self._before[x.name], x.dtype) for x in kernel.arguments}

    def symptom(self, program: Path) -> Symptom | None:
        """What is wrong with a `program.json`: first its values, then its memory and order."""
        of_values = self._of_values(program, None)
        if of_values and of_values.is_fault:
            return of_values
        return next(iter(self._of_machine([program])), of_values)

    def culprit(self, symptom: Symptom, recompile: Recompile, suspect: str | None = None) -> str:
        """A pass before which the dumps lack the symptom, and after which they have it.

        With a `suspect`, only that one is tried, and the result is empty if it is innocent.
        """
        passes = [x for x in PASSES if self._arch == "3510" or x not in ONLY_ON_3510]
        stages = [FRONT_END, *passes, AFTERPASSES]

        def shows(stage: str) -> bool:
            if stage == AFTERPASSES:
                return True
            with recompile([passes[0] if stage == FRONT_END else stage]) as program:
                return program is not None and self._shows(symptom, program, stage)

        if suspect:
            earlier = stages[: stages.index(suspect)]
            clean = dict.fromkeys(earlier[-1:] + earlier[:1] * (symptom.kind not in _OF_MACHINE))
            return suspect if shows(suspect) and not any(map(shows, clean)) else ""
        if symptom.kind in _OF_MACHINE:
            stages = stages[stages.index(_FIRST_WITH_ADDRESSES) :]
        elif shows(FRONT_END):
            return FRONT_END
        return stages[bisect.bisect_left(stages, True, key=shows)]

    def diff_verdict(self, program: Path) -> str:
        """What `ascend-diff` says of the dumps of all passes. It does not know the source."""
        given = Given(arguments=lambda _, measured: self._bindings(measured))
        try:
            plan = folder_plan(str(program.parent), self._arch, None, given)
        except AscendError as error:
            return f"{Verdict.UNCHECKED}: {error.cause}"
        if plan.faults:
            return "the first graph is at fault"
        wrong = (step for step in plan.steps if judge(step, given).verdict is Verdict.WRONG)
        return next((f"{Verdict.WRONG} at {step.name}" for step in wrong), "no pass is wrong")

    def _shows(self, symptom: Symptom, program: Path, stage: str) -> bool:
        """Wrong values may turn into undefined ones or an error on their way, so all count."""
        if symptom.kind in _OF_MACHINE:
            has_addresses = stage in PASSES[PASSES.index(_FIRST_WITH_ADDRESSES) :]
            return has_addresses and symptom in self._of_machine(last_dumps(program.parent))
        found = self._of_values(program, FIRST_STAGE if stage == FRONT_END else stage)
        return found is not None and found.is_fault

    def _bindings(self, names: Collection[str]) -> dict[str, np.ndarray]:
        """The arguments among `names`, as the sizes of a program call them."""
        wanted = {each.removeprefix(ARG_PREFIX) for each in names}
        return {ARG_PREFIX + name: x for name, x in self._inputs.items() if name in wanted}

    def _of_values(self, program: Path, stage: str | None) -> Symptom | None:
        try:
            module = load(program, arch=self._arch, arguments=[*self._inputs], stage=stage)
            runner = prepare(module, engine="numpy")
            inputs = [self._inputs[each.name] for each in runner.inputs]
            sized = set(runner.symbols.ranks) - {ARG_PREFIX + x.name for x in runner.inputs}
            results = runner.run(inputs, None, self._bindings(sized))
        except UndefinedData as error:
            return Symptom(UNDEFINED, "", error.cause)
        except CannotRun as error:
            return Symptom.of(UNCHECKED, error.cause)
        except AscendError as error:
            # A size that the dump has lost is no fault of the program.
            return Symptom.of(UNCHECKED if NOT_BOUND in error.cause else ILL_FORMED, error.cause)
        outputs = {x.name: y for x, y in zip(runner.outputs, results, strict=True)}
        for name, expected in self._after.items():
            found = self._before[name]
            if name in outputs and outputs[name].size != expected.size:
                shapes = f"{list(outputs[name].shape)}, and not {list(expected.shape)}"
                return Symptom(ILL_FORMED, "shape", f"the output '{name}' has the shape {shapes}")
            if name in outputs:
                found = cast(outputs[name], "f32").reshape(expected.shape)
            if (is_wrong := found != expected).any():
                first = tuple(np.argwhere(is_wrong)[0].tolist())
                message = (
                    f"{is_wrong.sum()} of {expected.size} elements of '{name}' are wrong; "
                    f"{name}{list(first)} is {found[first]:g} and not {expected[first]:g}"
                )
                is_untouched = np.array_equal(found[is_wrong], self._before[name][is_wrong])
                return Symptom(WRONG_VALUES, "not written" if is_untouched else "", message)
        return None

    def _of_machine(self, dumps: Sequence[Path]) -> list[Symptom]:
        """The faults that `ascend-check` finds, and after them what it cannot check."""
        faults: list[Symptom] = []
        unchecked: list[Symptom] = []
        for path in dumps:
            try:
                module = load(path, arch=self._arch, machine=True)
                report = check(module, self._bindings(Symbols.of(module.walk()).names))
            except AscendError as error:
                unchecked.append(Symptom.of(UNCHECKED, error.cause))
                continue
            for each in report.faults:
                moves = {x.opcode for x in each.parties} & _MOVES
                where = [each.bytes.memory.value] if each.bytes else []
                faults.append(Symptom(each.kind, " ".join([*where, *sorted(moves)]), str(each)))
            for reason in report.unchecked.values():
                if reason == MIXES_CORES and self._arch == "2201":
                    faults.append(Symptom(MIXED, "", "one leaf has ops for both kinds of core"))
                else:
                    unchecked.append(Symptom.of(UNCHECKED, reason))
        return faults + unchecked


def _stored(values: np.ndarray, dtype: str) -> np.ndarray:
    """The numbers in an array of pypto's dtype."""
    if dtype in FLOATS:
        return cast(values.astype(np.float32), DTYPES[dtype].ours)
    return values.astype(f"int{8 * DTYPES[dtype].bytes}")
