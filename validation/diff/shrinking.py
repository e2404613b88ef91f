"""Shrinking a difference to a small lit test."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Operation, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...dialects.ascend.functions import (
    ENTRY_KEY,
    body_of,
    callee_name,
    function_name,
    input_names,
    output_names,
    set_names,
)
from ...dialects.ascend.locations import node_name
from ...dialects.ascir.memory import WorkspaceOp
from ...dialects.symbols import ARG_PREFIX
from ...formats import loads
from ...numerics.errors import AscendError
from ..printing import format_elements, format_tensor
from .edits import drop_unused_inputs, extents_in, set_outputs, with_extent
from .evidence import nonzero_places
from .finding import Finding
from .graphs import Graph, Pair, Setting, Side, Trial
from .judge import judge_graphs
from .report import Result, details
from .rereading import Plain
from .settings import Given
from .steps import Step, applied

_OP_BUDGET = 30_000
"""Each attempt costs the ops of the graphs that it tries, so large graphs get fewer attempts."""
_EFFORT = 1 / 12
"""Most attempts lose the difference, and a full search would then go on for seconds."""
_DIRECTIVE = re.compile(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE|END(?=\.))([:.])")
_FAILURES = (AscendError, VerifyException)

Graphs = Sequence[Graph]
Edit = Callable[[Operation], None]
"""Changes a function in place."""


@dataclass
class _Reducer:
    """Shrinks the graphs of a step for as long as its verdict holds.

    It holds the graph before the step and, unless the pass can be run again, the one after.
    """

    result: Result
    given: Given
    graphs: Graphs
    finding: Finding
    budget: int = _OP_BUDGET

    def run(self) -> Finding:
        while sum(map(self.accepts, takewhile(lambda _: self.budget > 0, self._attempts()))):
            pass
        self._shrink_sizes()
        return self.finding

    def _shrink_sizes(self) -> None:
        witness = self.finding.witness
        sizes = (
            {k: v for k, v in witness.setting.bindings.items() if isinstance(v, int)}
            if witness
            else {}
        )
        for name in sizes:
            for value in (each for each in (1, 2) if each < sizes[name]):
                bindings = {**self.given.bindings, **sizes, name: value}
                if self._still_differs(self.graphs, replace(self.given, bindings=bindings)):
                    sizes[name] = value
                    break

    def _attempts(self) -> Iterator[Callable[[], Graphs]]:
        """Functions that each make smaller graphs, from the graphs as they are by then."""
        for name in (outputs := output_names(self.graphs[0].function)) * (len(outputs) > 1):
            yield partial(self.edited, partial(_keep_output, name))
        values = [{name for name, _ in _named_values(each.function)} for each in self.graphs]
        for name, _ in _named_values(self.graphs[0].function):
            if name in values[-1]:
                yield partial(self.edited, partial(_end_at, name))
        yield partial(self.edited, lambda _: None)
        for name in dict.fromkeys(map(node_name, reversed(self.graphs[0].ops))):
            namesakes = [_named(each.function, name) for each in self.graphs]
            first = namesakes[0]
            if first and all(
                x and (x.name, x.properties) == (first.name, first.properties) for x in namesakes
            ):
                for position in range(len(first.operands)):
                    yield partial(self.edited, partial(_bypass, name, position))
        extents = [extents_in(str(each.module)) for each in self.graphs]
        if extents[0] == extents[-1]:  # Tiles, which only one graph has, would no longer fit.
            for old in sorted(extents[0], reverse=True):
                yield from (
                    partial(self.resized, old, new) for new in (1, 2, old // 2) if new < old
                )

    def accepts(self, make: Callable[[], Graphs]) -> bool:
        self.budget -= sum(len(each.ops) for each in self.graphs)
        try:
            graphs = make()
        except _FAILURES:
            return False
        is_new = [each.structure for each in graphs] != [each.structure for each in self.graphs]
        return is_new and self._still_differs(graphs, self.given)

    def _still_differs(self, graphs: Graphs, given: Given) -> bool:
        step, before, after = self.result.step, graphs[0], graphs[-1]
        self.budget -= 4 * len(after.ops)
        try:
            if step.rewrite:
                after = Graph(applied(step.rewrite, before.module), function_name(before.function))
            finding = judge_graphs(before, after, step.licence, given, states=step.states)
        except _FAILURES:
            return False
        if finding.verdict is not self.result.finding.verdict or finding.witness is None:
            return False
        self.graphs, self.finding = graphs, finding
        return True

    def edited(self, edit: Edit) -> Graphs:
        copies = [Graph(each.module.clone(), function_name(each.function)) for each in self.graphs]
        functions = [each.function for each in copies]
        for function in functions:
            edit(function)
            _drop_dead_ops(function)
        drop_unused_inputs(functions)
        return [_read(str(each.module), each) for each in copies]

    def resized(self, old: int, new: int) -> Graphs:
        return [_read(with_extent(str(each.module), old, new), each) for each in self.graphs]


def _read(text: str, like: Graph) -> Graph:
    return Graph(loads(text), function_name(like.function))


def _named(function: Operation, name: str | None) -> Operation | None:
    return next((op for op in body_of(function).ops if op.results and node_name(op) == name), None)


def _keep_output(name: str, function: Operation) -> None:
    names, terminator = output_names(function), body_of(function).last_op
    if terminator and name in names:
        set_outputs(function, [terminator.operands[names.index(name)]], [name])


def _named_values(function: Operation) -> list[tuple[str, SSAValue]]:
    """The named values that could be returned. An AscIR graph can return only buffers."""
    ops = body_of(function).ops if isinstance(function, func.FuncOp) else ()
    return [(x.name_hint, x) for op in ops for x in op.results if x.name_hint]


def _end_at(name: str, function: Operation) -> None:
    if (value := dict(_named_values(function)).get(name)) is None:
        raise AscendError("the value is gone")
    set_outputs(function, [value], ["out"])


def _bypass(name: str | None, position: int, function: Operation) -> None:
    op = _named(function, name)
    if (
        op is None
        or position >= len(op.operands)
        or op.operands[position].type != op.results[0].type
    ):
        raise AscendError("the operand cannot stand for the result")
    outputs = output_names(function)
    op.results[0].replace_all_uses_with(op.operands[position])
    set_names(function, input_names(function), outputs)


def _drop_dead_ops(function: Operation) -> None:
    block = body_of(function)
    for op in list(reversed(block.ops))[1:]:
        if not isinstance(op, WorkspaceOp) and not any(each.first_use for each in op.results):
            block.erase_op(op)


def reduced_test(result: Result, given: Given) -> str:
    """A lit test that shows `result`'s difference, and passes for as long as that is there."""
    step, pair = result.step, result.finding.pair
    assert pair is not None
    graphs = [pair.before.graph, pair.after.graph][: 1 if step.rewrite else 2]
    # Names must outlive printing, so the graphs are read back from their own text at the start.
    reducer = _Reducer(
        result,
        replace(given, effort=_EFFORT),
        [_read(str(each.module), each) for each in graphs],
        result.finding,
    )
    finding = reducer.run()
    if finding is result.finding:
        reducer.graphs = graphs
    small = Result.of(step, finding)
    assert small.evidence is not None and finding.pair is not None
    trial, row = small.evidence.trial, small.to_json()
    lines = [f"{step.name}: {row['verdict']}: {row['reason']}"]
    lines += [f"  {label:<11}{text}" for label, text in details(row)[1:] if "first" not in label]
    lines = list(map(as_comment_text, lines))
    module = reducer.graphs[0].module if step.rewrite else _joined(reducer.graphs)
    if trial.junk:
        runs, checks = _diff_run(step, trial.setting), [f"// CHECK: {row['verdict']}"]
    else:
        runs, checks = _both_runs(step, finding.pair, trial, small.evidence.output)
    return lit_text([*lines, *runs], str(module), checks)


def lit_text(comments: Sequence[str], graph: str, checks: Sequence[str] = ()) -> str:
    """Return a lit test that starts with `comments`, which include its `RUN` lines."""
    if broken := [line for line in comments if len(line.splitlines()) > 1]:
        raise AscendError(f"a lit test cannot hold a name with a line break, as in {broken[0]}")
    if _DIRECTIVE.search(graph):  # lit would obey a name such as `%RUN:`, unless it stops before.
        comments = [*comments, "END."]
    header = "".join(f"// {line}".rstrip() + "\n" for line in comments)
    return "\n".join([header, graph, *(["", *checks] if checks else []), ""])


def as_comment_text(line: str) -> str:
    """`line` in ASCII and on one line, with nothing that lit would take for a directive."""
    return _DIRECTIVE.sub(r"\1 \2", ascii(line)[1:-1].replace("\\'", "'"))


def _both_runs(step: Step, pair: Pair, trial: Trial, output: int) -> tuple[list[str], list[str]]:
    """Lines that run the graph before and after the step, and the checks of their outputs."""
    lines = ["To guard against the change, check the second run with the prefix BEFORE.", ""]
    checks: list[str] = []
    for prefix, side in (("BEFORE", pair.before), ("AFTER", pair.after)):
        arrays = side.arguments(Plain(), trial.inputs)
        words = [word for each in arrays for word in ("--input", _literal(each))]
        words += _bindings(side, trial.setting)
        if step.rewrite is None:
            source = f"ascend-run %s --function {prefix.lower()}"
        else:
            if len(side.graph.module.ops) > 1:
                words += ["--function", function_name(side.graph.function)]
            piped = f"ascend-opt %s -p {shlex.quote(str(step.rewrite.spec()))} | ascend-run -"
            source = "ascend-run %s" if prefix == "BEFORE" else piped
        options = shlex.join([*words, "--bits", "--whole"]).replace("%", "%%")
        lines.append(f"RUN: {source} {options} | filecheck %s --check-prefix={prefix}")
        rows = format_tensor("", side.run(trial)[output], bits=True, whole=True).splitlines()[1:]
        checks += [f"// {prefix}{'-NEXT' * bool(n)}: {each.strip()}" for n, each in enumerate(rows)]
    return lines, checks


def _diff_run(step: Step, setting: Setting) -> list[str]:
    """No input of `ascend-run` puts junk into padding, so this test asks `ascend-diff`."""
    if step.rewrite:
        subject = f"-p {shlex.quote(str(step.rewrite.spec()))}"
    else:
        contracts = (f"--contract {each}" for each in sorted(step.licence.contracts))
        subject = " ".join(["%s --function before --function after", *contracts])
    sizes = (f"{name}={x}" for name, x in setting.sizes().items() if name in setting.bindings)
    words = [x for size in sizes if size[-1].isdecimal() for x in ("--bind", size)]
    command = f"ascend-diff %s {subject} --strict {shlex.join(words).replace('%', '%%')}".rstrip()
    hint = "To guard against the change, take away `not` and check for `identical`."
    return [hint, "", f"RUN: not {command} | filecheck %s"]


def _bindings(side: Side, setting: Setting) -> list[str]:
    """The options that give `ascend-run` the sizes which this graph uses."""
    words: list[str] = []
    symbols = side.graph.kernel.symbols
    for name in (each for each in symbols.names if each in setting.bindings):
        value = np.asarray(setting.bindings[name])
        if name.startswith(ARG_PREFIX) and value.ndim and name not in symbols.tables:
            if (argument := name.removeprefix(ARG_PREFIX)) not in side.input_names:
                words += ["--shape", f"{argument}={','.join(map(str, value.shape))}"]
        else:
            words += ["--bind", f"{name}={value.tolist()}"]
    for name, each in side.inputs.items():
        if None in (each.shape or ()):
            words += ["--shape", f"{each.name}={','.join(map(str, setting.shapes[name]))}"]
    return words


def _literal(x: np.ndarray) -> str:
    if not nonzero_places(x).size:
        return "0"
    codes = ["0" if not each.strip("0x") else each for each in format_elements(x, bits=True)]
    return str(np.array(codes).reshape(x.shape or (1,)).tolist()).replace("'", "")


def _joined(graphs: Graphs) -> ModuleOp:
    """One module with @before and @after, and what they call."""
    functions: list[Operation] = []
    for graph, name in zip(graphs, ("before", "after"), strict=True):
        copy = Graph(graph.module.clone(), function_name(graph.function))
        for op in [op for op in copy.ops if op.parent_op() is copy.module]:
            own = name if op is copy.function else f"{name}_{function_name(op)}"
            op.properties["sym_name"] = StringAttr(own)
            op.detach()
            functions.append(op)
        for op in copy.ops:
            if (callee := callee_name(op)) is not None:
                op.properties["callee"] = SymbolRefAttr(f"{name}_{callee}")
    attributes = {k: v for k, v in graphs[0].module.attributes.items() if k != ENTRY_KEY}
    return ModuleOp(functions, attributes)
