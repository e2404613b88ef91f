"""The result of each step, as JSON and as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.locations import node_name, place_of
from ...formats.dot import printable
from ...numerics.dtypes import dtype_of
from ...numerics.errors import AscendError
from ..printing import format_elements, format_table
from .evidence import Evidence, gather_evidence, nonzero_places
from .finding import Finding, Verdict, worst
from .fingerprints.backend import TooMuchWork
from .first_ops import FirstOps, first_ops_on_terms
from .licence import Licence
from .proof import WrongGuess
from .rereading import mismatch
from .steps import Step

Json = dict[str, Any]
_ELEMENTS_SHOWN = 6
_PASSING = (Verdict.IDENTICAL, Verdict.BY_DESIGN)


@dataclass(frozen=True)
class Result:
    step: Step
    finding: Finding
    evidence: Evidence | None = None
    first_ops: FirstOps | None = None

    @staticmethod
    def of(step: Step, finding: Finding) -> Result:
        if finding.pair and finding.witness:
            licence = step.licence if finding.verdict is Verdict.WRONG else Licence()
            evidence = gather_evidence(finding.pair, finding.witness, licence)
            return Result(step, finding, evidence, (evidence.first_op, evidence.first_lost))
        if finding.pair and finding.doubt:
            # The fingerprints may not have been within reach at all.
            with suppress(AscendError, TooMuchWork, WrongGuess):
                first_ops = first_ops_on_terms(finding.pair, finding.doubt, step.licence)
                return Result(step, finding, None, first_ops)
        return Result(step, finding)

    def to_json(self) -> Json:
        step, finding, evidence = self.step, self.finding, self.evidence
        row: Json = {"pass": step.name, "verdict": finding.verdict.value}
        row |= {"function": step.function} if step.function else {}
        row |= {"contract": str(step.licence), "reason": finding.reason}
        row |= {"inputs_tried": finding.tried, "proof": finding.is_proof}
        row["same_graph"] = finding.is_same_graph
        row |= {"proved_at": [x.sizes() for x in finding.settings]} if finding.settings else {}
        row |= {"tried_with": list(finding.labels)} if finding.labels else {}
        row |= {"faults": [x.to_json() for x in finding.faults]} if finding.faults else {}
        if self.first_ops:
            row["first_op"], row["first_lost_op"] = map(_op, self.first_ops)
        if evidence and finding.pair:
            row["counterexample"] = _counterexample(evidence, finding.pair.output_names)
        return row


def to_json(rows: Sequence[Json], faults: Sequence[str] = ()) -> Json:
    """The whole report, from the row of each step and the `faults` of the first graph."""
    verdict = worst(Verdict(each["verdict"]) for each in rows)
    return {"verdict": verdict.value, "first_graph_faults": list(faults), "steps": list(rows)}


def _op(op: Operation | None) -> Json | None:
    return op and {"op": op.name, "name": node_name(op), "at": place_of(op)}


def _value(x: np.ndarray) -> Json:
    return {"value": format_elements(x)[0], "bits": format_elements(x, bits=True)[0]}


def _counterexample(evidence: Evidence, outputs: Sequence[str]) -> Json:
    def described(x: np.ndarray) -> Json:
        places = nonzero_places(x)
        indices = [np.unravel_index(each, x.shape) for each in places[:_ELEMENTS_SHOWN]]
        return {
            "dtype": dtype_of(x).name,
            "shape": list(x.shape),
            "nonzero": int(places.size),
            "elements": [{"index": list(map(int, i)), **_value(x[(*i, ...)])} for i in indices],
        }

    trial, mask = evidence.trial, mismatch(*evidence.whole)
    return {
        "bindings": trial.setting.sizes(),
        **({"junk": str(trial.junk)} if trial.junk else {}),
        "inputs": {name: described(x) for name, x in trial.inputs.items()},
        "output": outputs[evidence.output],
        "index": list(evidence.index),
        "before": _value(evidence.before),
        "after": _value(evidence.after),
        **({} if evidence.allowed is None else {"allowed": _value(evidence.allowed)}),
        "found_with": trial.label,
        "differing": int(mask.sum()),
        "elements": mask.size,
    }


def details(row: Json) -> list[list[str]]:
    """Labelled lines on a step's difference, from its JSON."""
    example, lines = row.get("counterexample"), list[list[str]]()
    if example:
        share = f"{example['differing']} of {example['elements']} elements of '{example['output']}'"
        lines.append(["differs", f"{share}, on {example['found_with']}"])
    if "tried_with" in row:
        lines.append(["tried", "; ".join(row["tried_with"])])
    for label, key in (("first new", "first_op"), ("first lost", "first_lost_op")):
        if op := row.get(key):
            name, place = f" ({op['name']})" * bool(op["name"]), f" at {op['at']}" * bool(op["at"])
            lines.append([label, f"{op['op']}{name}{place}"])
    if not example:
        return lines
    if "junk" in example:
        lines.append(["junk", f"{example['junk']} in padding, and in the outputs before the run"])
    if example["bindings"]:
        lines.append(["sizes", ", ".join(f"{k}={v}" for k, v in example["bindings"].items())])
    inputs = [line for name, x in example["inputs"].items() for line in _input_lines(name, x)]
    if any(x["nonzero"] < np.prod(x["shape"]) for x in example["inputs"].values()):
        inputs.append("0 elsewhere" if inputs else "all 0")
    lines += [["" if n else "input", line] for n, line in enumerate(inputs)]
    for key in ("before", "after", "allowed"):
        if key in example:
            lines.append([key, _element(example["output"], {**example, **example[key]})])
    return lines


def _input_lines(name: str, described: Json) -> Iterator[str]:
    yield from (_element(name, each) for each in described["elements"])
    if more := described["nonzero"] - len(described["elements"]):
        yield f"{more} more of {name}, which --reduce writes out"


def _element(name: str, each: Json) -> str:
    return f"{name}{format_list(each['index'])} = {each['value']} ({each['bits']})"


def summary(report: Json) -> str:
    steps = report["steps"]
    counts = Counter(each["verdict"] for each in steps)
    text = ", ".join(f"{counts[each]} {each}" for each in reversed(Verdict) if counts[each])
    unproved = sum(x["verdict"] in _PASSING and not x["proof"] for x in steps)
    text += f"; {unproved} not proved" * bool(unproved)
    first = next((each for each in steps if each["verdict"] == Verdict.WRONG), None)
    blame = f"; the first wrong step is {first['pass']}" if first and len(steps) > 1 else ""
    blame += "; the first graph is at fault" * bool(report["first_graph_faults"])
    return f"{report['verdict']}: {_steps_text(len(steps))}, {text}{blame}"


def _steps_text(count: int) -> str:
    return f"{count} step{'s' * (count != 1)}"


def to_text(report: Json, every_step: bool = False) -> str:
    """The report for a terminal.

    Without `every_step`, one line stands for all steps that are proved to change no bit.
    """
    steps = report["steps"]
    shown = [x for x in steps if every_step or len(steps) == 1 or not _changes_nothing(x)]
    table = format_table(
        [[x["verdict"], printable(x["pass"]), printable(x["reason"])] for x in shown]
    )
    lines = [f"the first graph is at fault: {printable(x)}" for x in report["first_graph_faults"]]
    function = None
    for row, line in zip(shown, table.split("\n"), strict=False):
        if row.get("function") != function:
            lines.append(f"function {printable(function := row['function'])}")
        lines.append(line)
        lines += [f"    {label:<11}{printable(text)}" for label, text in details(row)]
    if len(shown) < len(steps):
        rest = [each for each in steps if _changes_nothing(each)]
        same, other = sum(each["same_graph"] for each in rest), "other " * bool(shown)
        parts = {"the same graph": same, "proved for all values": len(rest) - same}
        counts = ", ".join(f"{count} {what}" for what, count in parts.items() if count)
        how_many = f"{len(rest)} {other}step{'s' * (len(rest) != 1)}"
        lines.append(f"identical  {how_many}: {counts}; --all lists them")
    return "\n".join([*lines, summary(report)])


def _changes_nothing(row: Json) -> bool:
    return row["verdict"] == Verdict.IDENTICAL and row["proof"]
