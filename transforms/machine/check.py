"""`ascend-check`: races, flags, and memory that does not hold what an op expects."""

from __future__ import annotations

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from ...dialects.ascend.locations import OpError, place_of
from ...dialects.ascend.sizes import Bindings
from ...dialects.machine.ops import CallOp, LeafOp, RootOp, Stage
from ...numerics.errors import AscendError, Fault, Faults
from ...numerics.garbage import without_collections
from ..base import AscendPass, parse_bind, report
from .findings import Finding, Report, grouped
from .leaves import LeafCheck
from .roots import RootCheck

_STAGE_NOTES = {
    Stage.UNSCHEDULED: "the leaves have no addresses yet, so only global memory is checked",
    Stage.UNSYNCHRONISED: "the leaves have no flags yet, so their pipes are taken to run in turn",
}


class MachineFault(Faults, Fault, VerifyException):
    """A compiled kernel that would not give its graph's values on a device."""

    @staticmethod
    def of(findings: list[Finding], advice: str = "") -> MachineFault:
        errors = [Fault(f"{each}{advice}", place_of_finding(each)) for each in findings]
        return MachineFault(errors)


def place_of_finding(finding: Finding) -> str | None:
    places = (each.place for each in reversed(finding.parties))
    return next(filter(None, places), None) or place_of(finding.parties[0].op)


@without_collections()
def check(module: ModuleOp, bindings: Bindings | None = None, *, arguments: bool = True) -> Report:
    """Check a module of the `machine` dialect, at the sizes that `bindings` tell.

    Without `arguments`, it is left to a run to find a block that lies outside an argument.
    """
    result, leaves = Report(), dict[str, LeafCheck]()
    for op in module.ops:
        if isinstance(op, LeafOp):
            if op.label in leaves:
                raise OpError(op, f"has the name '{op.label}', as another leaf has")
            leaves[op.label] = LeafCheck(op, result)
    found = [each for leaf in leaves.values() for each in leaf.findings]
    roots = [op for op in module.ops if isinstance(op, RootOp)]
    called = {op.subject for root in roots for op in root.body.ops if isinstance(op, CallOp)}
    scope = None
    try:
        for scope in roots:
            found += RootCheck(scope, leaves, result, arguments).findings(bindings or {})
        for name, leaf in leaves.items():
            scope = leaf.leaf
            found += leaf.check(dict(bindings or {})) if name not in called else ()
    except OverflowError:
        raise OpError(scope or module, "has a block of too many rows or bytes to check") from None
    for name, leaf in leaves.items():
        leaf.count()
        if leaf.leaf.unchecked:
            result.unchecked[name] = leaf.leaf.unchecked
        if note := _STAGE_NOTES.get(leaf.leaf.stage):
            result.note(note)
    result.findings = grouped(found)
    return result


NOTHING_TO_CHECK = "it has no leaves; give program.json, or a dump from SubgraphToFunction on"


@dataclass(frozen=True)
class Check(AscendPass):
    """Reports races, unmatched flags, and memory that is overwritten, unwritten or outside."""

    name = "ascend-check"
    bind: str = ""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        result = check(op, parse_bind(self.bind, op))
        if result.findings:
            raise MachineFault.of(result.findings)
        if not result.counts["leaves"]:
            raise AscendError(NOTHING_TO_CHECK, place_of(op))
        report(
            OpError(each, f"'{each.label}' cannot be checked: {each.unchecked}")
            for each in op.ops
            if isinstance(each, LeafOp) and each.unchecked
        )
