"""The check of one root: the global memory that its calls share, in each kind of iteration."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ...dialects.ascend.attributes import architecture_of
from ...dialects.ascend.locations import OpError, node_name
from ...dialects.ascend.sizes import Bindings, Expr, Size, symbols_in
from ...dialects.machine.ops import AliasOp, CallOp, RootOp, TensorOp
from ...interpreters.bounds import block_fits
from ...numerics.errors import unknown_name
from .call_order import CallOrder
from .findings import Finding, Kind, Party, Report
from .iterations import Iterations, State
from .leaves import LeafCheck, Use
from .memory_faults import alias_fault, bounds_fault, space_faults
from .spaces import Access, Mode
from .windows import Declaration, Window, window

_UNKNOWN = "sizes that no input tells are taken at their largest; --input gives those of a run"
_INDEXED = "which rows a scatter writes is not in a dump, so two scatters are not compared"


class _Passed(NamedTuple):
    """What a leaf does to a tensor that a call passes."""

    call: CallOp
    use: Use
    tensor: Declaration


class RootCheck:
    def __init__(
        self, root: RootOp, leaves: Mapping[str, LeafCheck], report: Report, checks_arguments: bool
    ) -> None:
        """Without `checks_arguments`, the bounds of the tensors from outside are left to a run."""
        self._root, self.name, self._report = root, root.label, report
        self._ops, self._chip = list(root.body.ops), architecture_of(root)
        self._tensors = {op: Declaration.of(op) for op in self._ops if isinstance(op, TensorOp)}
        calls = [op for op in self._ops if isinstance(op, CallOp)]
        for call in calls:
            if call.subject not in leaves:
                raise OpError(call, f"calls an {unknown_name('leaf', call.subject, leaves)}")
        self._leaves = {call: leaves[call.subject] for call in calls}
        self._parameters = {x: {f"p{n}": size for n, size in enumerate(x.passes)} for x in calls}
        self._order = CallOrder(calls)
        passed = [each for call in self._order.calls for each in self._passed(call)]
        self._written = {x.tensor.space for x in passed if x.use.mode is not Mode.READ}
        self._bounded = {x for x in self._tensors.values() if checks_arguments or not x.is_given}
        self._uses = [
            x for x in passed if x.tensor.space in self._written or x.tensor in self._bounded
        ]
        # What a call of an unchecked leaf writes is not known.
        self._opaque = {
            self._tensors[tensor].space
            for call in calls
            if self._leaves[call].leaf.unchecked
            for tensor in call.writes
        }
        report.counts["calls"] += len(calls)
        scatters = Counter(
            x.tensor.space
            for x in passed
            if x.use.mode is Mode.UPDATE and None in x.use.tensor.valid
        )
        if max(scatters.values(), default=0) > 1:
            report.note(_INDEXED)

    def _passed(self, call: CallOp) -> Iterator[_Passed]:
        tensors = [*call.reads, *call.writes]
        for use in self._leaves[call].operand_uses:
            if (position := use.tensor.op.operand or 0) >= len(tensors):
                raise OpError(
                    call, f"passes {len(tensors)} tensors, but its leaf uses {position + 1}"
                )
            yield _Passed(call, use, self._tensors[tensors[position]])

    def _deciding_sizes(self) -> set[Expr]:
        """All that the result depends on. Moving every access to a tensor alike changes nothing."""
        sizes: set[Size | None] = set()
        for call, leaf in self._leaves.items():
            sizes.update(map(self._parameters[call].get, leaf.parameters))
        origins: dict[Hashable, Sequence[Size]] = {}
        passed = cache(lambda call: State(self._parameters[call]))
        varying = {call for call, each in self._parameters.items() if symbols_in(each.values())}
        spaces = {each.space for each in self._tensors.values() if each.symbols}
        spaces |= {
            each.tensor.space
            for each in self._uses
            if each.call in varying or each.use.tensor.symbols - self._parameters[each.call].keys()
        }
        for call, use, tensor in (each for each in self._uses if each.tensor.space in spaces):
            value = passed(call)
            at, valid = [*map(value, use.tensor.at)], [value(x or 0) for x in use.tensor.valid]
            if tensor.space in self._written:
                origin = origins.setdefault((tensor.space, tensor.raw), at)
                sizes.update((*valid, *(a - b for a, b in zip(at, origin, strict=False))))
                sizes.update(tensor.raw[1:] if tensor.is_given else (*tensor.raw, *origin))
            if tensor in self._bounded and None not in tensor.raw:
                sizes.add(block_fits(tuple(at), tuple(valid), tensor.raw))  # pyright: ignore[reportArgumentType]
        return {each for each in sizes if isinstance(each, Expr)}

    def findings(self, bindings: Bindings) -> Iterator[Finding]:
        if cycle := self._order.cycle:
            names = ", ".join(node_name(each) or each.subject for each in cycle)
            message = f"the calls {names} each read what another writes, so none can start"
            yield Finding(Kind.DEADLOCK, self.name, message, [Party(x) for x in cycle], self.name)
        yield from filter(None, map(self._alias_fault, self._ops))
        yield from self._split_buffers()
        iterations = Iterations(self._root, self._deciding_sizes(), bindings)
        for state in iterations:
            known = (name for name in iterations.varying if name in state.bindings)
            sizes = ", ".join(f"{name} = {state.bindings[name]}" for name in known)
            for finding in self._faults_in(state):
                finding.sizes = sizes
                yield finding
        if iterations.has_unknowns:
            self._report.note(_UNKNOWN)
        if not iterations.is_complete:
            self._report.note(f"{self.name} has too many kinds of iteration to check them all")

    def _split_buffers(self) -> Iterator[Finding]:
        """The shapes of one buffer must all start at one byte."""
        firsts: dict[Hashable, Declaration] = {}
        for each in self._tensors.values():
            first = firsts.setdefault(each.buffer, each)
            if None not in (first.address, each.address) and first.address != each.address:
                message = (
                    f"{each.label} is another shape of {first.label}, but starts at byte "
                    f"{each.address} of {each.memory.title} and not at {first.address}"
                )
                parties = [Party(first.op), Party(each.op)]
                yield Finding(Kind.MISPLACED, self.name, message, parties, frozenset([each.buffer]))

    def _alias_fault(self, op: object) -> Finding | None:
        if not isinstance(op, AliasOp):
            return None
        tensors = (self._tensors[each] for each in (*op.reads, *op.writes))
        windows = [window(each, each, State({})) for each in tensors]
        at = [each for each in op.at or () if isinstance(each, int)]
        return alias_fault(self.name, op, windows, at)

    def _faults_in(self, state: State) -> Iterator[Finding]:
        values: dict[CallOp, State] = {}
        for call, leaf in self._leaves.items():
            passed = {name: state(size) for name, size in self._parameters[call].items()}
            values[call] = State({**state.bindings, **passed})
            yield from leaf.check(passed)
        spaces = defaultdict[Hashable, dict[Hashable, list[Access]]](dict)
        for call, (op, position, mode, own), tensor in self._uses:
            placed = window(own, tensor, values[call])
            contents = None if tensor.is_given or tensor.space in self._opaque else [tensor.buffer]
            access = Access(op, position, mode, placed, contents, call)
            if tensor in self._bounded and (fault := bounds_fault(self.name, access, self._chip)):
                yield fault
            elif tensor.space in self._written or contents:
                spaces[tensor.space].setdefault(_frame(placed), []).append(access)
        for frames in spaces.values():
            yield from self._space_faults(list(frames.values()))

    def _space_faults(self, frames: Sequence[list[Access]]) -> Iterator[Finding]:
        for accesses in frames:
            if len(frames) > 1:  # Another frame may hold the write that a read is meant to see.
                accesses = [
                    x._replace(contents=None) if x.mode is Mode.READ else x for x in accesses
                ]
            self._report.note_use(self.name, accesses)
            yield from space_faults(self.name, accesses, self._missing, self._report)
        if len(frames) > 1:
            label = frames[-1][0].window.tensor.label
            self._report.note(f"blocks of {label} at offsets that are not known are not compared")

    def _missing(self, earlier: Access, later: Access) -> str | None:
        assert earlier.call and later.call
        if earlier.call is later.call:
            return self._leaves[later.call].missing(earlier, later)
        if self._order.precedes(earlier.call, later.call):
            return None
        return "no dependence between the calls, which may run on different cores"


def _frame(placed: Window) -> Hashable:
    """Windows in one frame have offsets that differ by known amounts."""
    return placed.anchor and (placed.anchor, placed.raw, placed.tensor.address)
