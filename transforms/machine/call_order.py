"""Which calls of a root are sure to finish before others start."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from xdsl.ir import Operation

from ...dialects.machine.ops import CallOp


class CallOrder:
    """A call follows those that write a tensor which it reads. Nothing else orders calls."""

    def __init__(self, calls: Sequence[CallOp]) -> None:
        needs = defaultdict[Operation, dict[Operation, None]](dict)
        for call in calls:
            needs[call] = {}
            for tensor in call.writes:
                needs[tensor][call] = None
        for call in calls:
            for tensor in call.reads:
                is_own = call in needs[tensor]
                earlier = [x for x in needs[tensor] if x is not call] if is_own else [tensor]
                needs[call].update(dict.fromkeys(earlier))
        self._bits: dict[Operation, int] = {call: number for number, call in enumerate(calls)}
        self._ancestors: dict[Operation, int] = {}
        self.calls: list[CallOp] = []
        """In an order in which they could run."""
        self.cycle: list[CallOp] = []
        """Calls that wait for each other, if there are any."""
        try:
            ordered = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            ordered, self.cycle = [], [x for x in error.args[1][1:] if isinstance(x, CallOp)]
        for node in ordered:
            found = 0
            for each in needs[node]:
                found |= self._ancestors[each] | (
                    1 << self._bits[each] if each in self._bits else 0
                )
            self._ancestors[node] = found
            self.calls += [node] if isinstance(node, CallOp) else []

    def precedes(self, earlier: CallOp, later: CallOp) -> bool:
        return bool(self._ancestors[later] >> self._bits[earlier] & 1)
