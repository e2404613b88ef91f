"""The result of each step, as JSON and as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.places import node_name, place_of
from ...formats.dot import printable
from ...numerics.dtypes import dtype_of
from ..printing import format_elements, format_table
from .contracts import Licence
from .evidence import Evidence, gather_evidence, nonzero_places
from .graphs import mismatch
from .judge import Finding, Verdict, worst
from .steps import Step

Json = dict[str, Any]
_ELEMENTS_SHOWN = 6


@dataclass(frozen=True)
class Result:
    step: Step
    finding: Finding
    evidence: Evidence | None = None

    @staticmethod
    def of(step: Step, finding: Finding) -> Result:
        if finding.pair is None or finding.witness is None:
            return Result(step, finding)
        licence = step.licence if finding.verdict is Verdict.WRONG else Licence()
        return Result(step, finding, gather_evidence(finding.pair, finding.witness, licence))

    def to_json(self) -> Json:
        step, finding, evidence = self.step, self.finding, self.evidence
        row: Json = {"pass": step.name, "verdict": finding.verdict.value}
        row |= {"function": step.function} if step.function else {}
        row |= {"contract": str(step.licence), "reason": finding.reason}
        row |= {"inputs_tried": finding.tried, "proof": finding.is_proof}
        row |= {"faults": [x.to_json() for x in finding.faults]} if finding.faults else {}
        if evidence and finding.pair:
            row["first_op"], row["first_lost_op"] = _op(evidence.first_op), _op(evidence.first_lost)
            row["counterexample"] = _counterexample(evidence, finding.pair.output_names)
        return row


def to_json(results: Sequence[Result]) -> Json:
    verdict = worst(each.finding.verdict for each in results)
    return {"verdict": verdict.value, "steps": [each.to_json() for each in results]}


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
        "bindings": {name: x for name, x in sorted(trial.bindings.items()) if isinstance(x, int)},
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
    if not (example := row.get("counterexample")):
        return []
    share = f"{example['differing']} of {example['elements']} elements of '{example['output']}'"
    lines = [["differs", f"{share}, on {example['found_with']}"]]
    for label, key in (("first new", "first_op"), ("first lost", "first_lost_op")):
        if op := row[key]:
            name, place = f" ({op['name']})" * bool(op["name"]), f" at {op['at']}" * bool(op["at"])
            lines.append([label, f"{op['op']}{name}{place}"])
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
    first = next((each for each in steps if each["verdict"] == Verdict.WRONG), None)
    blame = f"; the first wrong step is {first['pass']}" if first and len(steps) > 1 else ""
    return f"{report['verdict']}: {len(steps)} step{'s' * (len(steps) != 1)}, {text}{blame}"


def to_text(report: Json) -> str:
    steps = report["steps"]
    table = format_table(
        [[x["verdict"], printable(x["pass"]), printable(x["reason"])] for x in steps]
    )
    lines: list[str] = []
    function = None
    for row, line in zip(steps, table.split("\n"), strict=True):
        if row.get("function") != function:
            lines.append(f"function {printable(function := row['function'])}")
        lines.append(line)
        lines += [f"    {label:<11}{printable(text)}" for label, text in details(row)]
    return "\n".join([*lines, summary(report)])
