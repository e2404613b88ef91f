"""Making the graph of a fault as small as it can be, and writing it as a lit test."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ...dialects import verify
from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.functions import body_of, callee_name, entry_point
from ..diff.edits import extents_in, with_extent
from ..diff.shrinking import as_comment_text, lit_text
from ..diff.steps import applied
from .builder import REFUSALS, ancestors, terminator_of
from .edits import (
    infer_again,
    inner_ops,
    narrow_call,
    redirect,
    sweep,
    unused_ops,
    update_signatures,
)
from .graphs import Generator
from .processes import Death, Task, Watchdog
from .tile_builder import INDEX, TileBuilder
from .trial import Case, Fault, Kind, Trial, fault_of

_EFFORT = 0.15
_MOST_ATTEMPTS = 1500
_TIMEOUT = 30
_SYMBOL = re.compile(r"(?<![\w%@.])(s\d|n|i)\b")
_LIST, _TYPE = re.compile(r"(?<=\[)[^\[\]]+(?=\])"), re.compile(r"(?<=tensor<)[\d?x]+x(?=[a-z!])")

Edit = Callable[[Operation], Operation | None]
"""Changes a graph at one of its ops. It returns the new entry point if it picks one."""


@dataclass(frozen=True)
class Reproducer:
    """A graph, and passes of which the last is at fault on it."""

    case: Case
    passes: Sequence[ModulePass]
    fault: Fault

    @property
    def op_count(self) -> int:
        return sum(not line.lstrip().startswith("}") for line in self.case.text.splitlines()) - 2

    def lit_test(self) -> str:
        """A test that fails for as long as the fault is there."""
        fault, pipeline = self.fault, ",".join(map(_spelled, self.passes))
        lines = [f"{self.passes[-1].name}: {fault.kind}: {fault.reason}"]
        lines += [f"  {each}" for each in fault.details]
        words = ["timeout", str(_TIMEOUT)] if fault.kind is Kind.HANG else []
        words += ["ascend-diff", "%s", "-p", pipeline.replace("%", "%%")]
        words += ["--seed", str(self.case.seed)] if self.case.seed else []
        comments = [*map(as_comment_text, lines), "", f"RUN: {shlex.join(words)}"]
        return lit_text(comments, self.case.text)


class Reducer:
    """Each attempt runs in a process of its own, so crashes and hangs are reduced too."""

    def __init__(self, generator: Generator) -> None:
        self._generator, self._attempts = generator, 0

    def reduce(self, found: Reproducer) -> Reproducer | None:
        """The smallest form of `found` that `ascend-diff` shows, or `None` if it shows none."""
        history = self._shrink(found)
        if len(found.passes) > 1 and (alone := self._last_pass_alone(history[-1])):
            shrunk = self._shrink(alone)
            history += shrunk if shrunk[-1].op_count <= max(history[-1].op_count, 12) else []
        for each in dict.fromkeys([len(history) - 1, len(history) // 2, 0]):
            for seed in dict.fromkeys([0, found.case.seed]):
                candidate = replace(history[each], case=history[each].case._replace(seed=seed))
                if confirmed := self._tried(candidate, is_final=True):
                    return confirmed
        return None

    def _shrink(self, found: Reproducer) -> list[Reproducer]:
        """Ever smaller forms of `found`, from itself on."""
        history, seen, start = [found], {found.case.text}, 0
        while self._attempts < _MOST_ATTEMPTS:
            best = history[-1]
            makers = list(enumerate(self._candidates(best.case.text)))
            # Going on from the last success saves trying the same failures again and again.
            for number, make in makers[start:] + makers[:start]:
                try:
                    text = make()
                except REFUSALS:
                    continue
                if text not in seen and _size(text) < _size(best.case.text):
                    seen.add(text)
                    if smaller := self._tried(replace(best, case=best.case._replace(text=text))):
                        history.append(smaller)
                        start = number
                        break
            else:
                break
        return history

    def _tried(self, candidate: Reproducer, is_final: bool = False) -> Reproducer | None:
        """`candidate` with the fault that it has now, if that is of the same kind."""
        is_hasty = candidate.fault.kind is Kind.HANG and not is_final

        def work(watchdog: Watchdog) -> Fault | None:
            module = self._generator.read(candidate.case.text)
            trial = Trial(module, candidate.case, candidate.passes, watchdog)
            if trial.flaw:
                return None
            trial.apply(is_hasty=is_hasty)
            trial.check(1 if is_final else _EFFORT, explain=is_final)
            return trial.fault

        self._attempts += 1
        outcome = Task(work).result()
        fault = fault_of(outcome) if isinstance(outcome, Death) else outcome
        wanted = candidate.fault.kind, len(candidate.passes) - 1
        if fault is None or (fault.kind, fault.position) != wanted:
            return None
        return replace(candidate, fault=fault)

    def _last_pass_alone(self, found: Reproducer) -> Reproducer | None:
        def work(_: Watchdog) -> str:
            module = self._generator.read(found.case.text)
            for rewrite in found.passes[:-1]:
                module = applied(rewrite, module)
            return str(module)

        if isinstance(text := Task(work).result(), Death):
            return None
        return self._tried(
            Reproducer(found.case._replace(text=text), found.passes[-1:], found.fault)
        )

    def _candidates(self, text: str) -> Iterator[Callable[[], str]]:
        """Functions that each give the text of a graph that may be smaller, the boldest first."""
        module = self._generator.read(text)
        ops = list(enumerate(inner_ops(module)))
        for edits_of in (self._cuts, self._simplifications):
            for position, op in reversed(ops):
                yield from (partial(_edited, module, position, edit) for edit in edits_of(op))
        for name in dict.fromkeys(_SYMBOL.findall(text)):
            for value in ("0", "1", "2", "3"):
                yield partial(self._reprinted, re.sub(rf"(?<![\w%@.]){name}\b", value, text))
        for old in sorted(extents_in(text), reverse=True):
            for new in (each for each in dict.fromkeys((1, 2, 3, old // 2)) if 0 < each < old):
                yield partial(self._reprinted, with_extent(text, old, new))

        yield from (partial(self._reprinted, each) for each in _plainer_texts(text))

    def _reprinted(self, text: str) -> str:
        return str(self._generator.read(text))

    def _cuts(self, op: Operation) -> Iterator[Edit]:
        """Edits that may each drop many ops."""
        function = ancestors(op)[-2]
        if op is body_of(function).last_op:
            yield lambda end: ancestors(end)[-2]
            for n in range(len(op.operands)) if len(op.operands) > 1 else ():
                yield partial(_keep_operands, [n])
                yield partial(_keep_operands, [m for m in range(len(op.operands)) if m != n])
        for n in range(len(op.results)):
            yield from [partial(self._end_at, n)] if op.parent is body_of(function) else ()
            yield partial(self._take_from_input, n)
        yield from (partial(_inline, n) for n in range(len(op.regions)))

    def _simplifications(self, op: Operation) -> Iterator[Edit]:
        if not any(each.first_use for each in op.results) and op.next_op:
            yield Rewriter.erase_op
        if callee_name(op):
            yield narrow_call
        if isinstance(op, scf.ForOp | scf.IfOp):
            yield from (partial(_drop_result, x.index) for x in op.results if not x.first_use)
        for result in op.results:
            yield from (partial(_bypass, result.index, n) for n in range(len(op.operands)))
            if result.type == INDEX and op.operands:
                yield from (partial(self._fix, result.index, number) for number in (0, 1, 2, 3))
        if isinstance(op, AscendOp):
            yield from (partial(_drop_clause, name) for name in op.clause_values())
            positions = range(len(op.tensors))
            for n in positions if len(positions) > 1 else ():
                yield partial(_keep_operands, [m for m in positions if m != n])

    def _end_at(self, index: int, op: Operation) -> Operation:
        b = self._generator.builder(terminator_of(body_of(ancestors(op)[-2])))
        b.anchor.operands = []
        b.expose(op.results[index])
        return b.function

    def _take_from_input(self, index: int, op: Operation) -> None:
        b, old = self._generator.builder(op), op.results[index]
        redirect(old, b.input_like(old.type) if b.is_tensor(old) else b.argument(old.type))

    def _fix(self, index: int, number: int, op: Operation) -> None:
        b = self._generator.builder(op)
        assert isinstance(b, TileBuilder)
        redirect(op.results[index], b.constant(number))


def _spelled(rewrite: ModulePass) -> str:
    """A pass as the manual would write it, with dashes in the names of its options."""
    spec = rewrite.spec()
    options = {name.replace("_", "-"): value for name, value in spec.parameters.items()}
    return str(replace(spec, parameters=options))


def _plainer_texts(text: str) -> Iterator[str]:
    """Without the names of axes, without the chip, and with one dimension fewer throughout."""
    yield re.sub(r" axes \[\w+ = .*\] \{", " {", text)
    yield re.sub(r" attributes \{ascend.arch = \S+\}", "", text)
    ranks = {len(each.split(",")) for each in _LIST.findall(text)}
    for rank in sorted(ranks | {each.count("x") for each in _TYPE.findall(text)}, reverse=True):
        for dim in range(rank * (rank > 1)):
            lists = _LIST.sub(partial(_without_item, ", ", rank, dim), text)
            yield _TYPE.sub(partial(_without_item, "x", rank + 1, dim), lists)


def _without_item(separator: str, length: int, position: int, found: re.Match[str]) -> str:
    items = found[0].split(separator)
    if len(items) == length:
        del items[position]
    return separator.join(items)


def _size(text: str) -> tuple[int, ...]:
    return text.count("\n"), len(_SYMBOL.findall(text)), len(text), sum(extents_in(text))


def _edited(module: ModuleOp, position: int, edit: Edit) -> str:
    module = module.clone()
    entry, spared = entry_point(module), unused_ops(module)
    sweep(module, edit(inner_ops(module)[position]) or entry, spared)
    update_signatures(module)
    verify(module)
    return str(module)


def _keep_operands(positions: Sequence[int], op: Operation) -> None:
    indices = op.index_operands if isinstance(op, AscendOp) else ()
    op.operands = [*(op.operands[each] for each in positions), *indices]
    infer_again([op])


def _bypass(result: int, operand: int, op: Operation) -> None:
    redirect(op.results[result], op.operands[operand])


def _drop_clause(name: str, op: Operation) -> None:
    setattr(op, name, None)


def _inline(side: int, op: Operation) -> None:
    """Put one side of a branch in its place, or the first step of a loop."""
    block = op.regions[side].block
    arguments = [op.lb, *op.iter_args] if isinstance(op, scf.ForOp) else []
    end = terminator_of(block)
    Rewriter.inline_block(block, InsertPoint.before(op), arguments)
    Rewriter.replace_op(op, [], list(end.operands))
    Rewriter.erase_op(end)


def _drop_result(index: int, op: Operation) -> None:
    """Have a loop or a branch yield one value fewer."""
    operands = list(op.operands)
    for block in (region.block for region in op.regions):
        end = terminator_of(block)
        end.operands = [x for n, x in enumerate(end.operands) if n != index]
        if isinstance(op, scf.ForOp):
            block.args[index + 1].replace_all_uses_with(operands.pop(index + 3))
            block.erase_arg(block.args[index + 1])
    types = [each.type for each in op.results if each.index != index]
    regions = [op.detach_region(0) for _ in list(op.regions)]
    new = op.create(operands=operands, result_types=types, regions=regions)
    Rewriter.replace_op(op, new, [*new.results[:index], None, *new.results[index:]])
