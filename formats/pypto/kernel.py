"""A whole program as one function: its bodies inlined in `scf` loops and branches.

Each storage is an SSA value. A loop carries those that it writes and that are needed afterwards.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet

from xdsl.dialects import scf, tensor
from xdsl.dialects.builtin import IndexType, UnitAttr
from xdsl.dialects.func import FuncOp, ReturnOp
from xdsl.ir import Attribute, Block, Region, SSAValue

from ...dialects.ascend.functions import (
    NZ_KEY,
    UNORDERED_KEY,
    WRITE_ONLY_KEY,
    set_name_list,
    set_names,
)
from ...dialects.ascend.index_operands import index_value
from ...dialects.ascend.locations import name_value
from ...dialects.ascend.sizes import Expr, Size, apply, symbol
from ...dialects.ascend.types import static_shape, tensor_type
from ...dialects.symbols import ARG_PREFIX, Symbols
from ...numerics.dtypes import I32
from ...numerics.errors import AscendError
from .aliases import is_covered
from .arguments import (
    Argument,
    Boundaries,
    by_spelling,
    inferred_arguments,
    named_arguments,
)
from .builder import BodyBuilder, reshaped, type_of
from .control import Branch, Loop, Step, walk
from .dataflow import keep_needed
from .indices import Indices
from .records import Function, Tensor
from .slots import Slots, Storage

Live = AbstractSet[Storage]
"""The storages whose content is still needed at some point of the program."""


def build_kernel(name: str, steps: Sequence[Step], names: Sequence[str] | None) -> FuncOp:
    """Return a function that takes the arguments which the kernel uses, and gives those it writes.

    `names` are the kernel's tensor arguments in order. Without them, they are inferred.
    """
    bodies = list(dict.fromkeys(each for each in walk(steps) if isinstance(each, Function)))
    boundaries, symbols = Boundaries(bodies), Symbols.in_sizes(_sizes_in(steps))
    if names is None:
        looked_into = [
            x.removeprefix(ARG_PREFIX) for x in symbols.ranks if x.startswith(ARG_PREFIX)
        ]
        arguments, is_ordered = inferred_arguments(boundaries, looked_into)
    else:
        arguments, is_ordered = named_arguments(names, boundaries), True
    spelt = by_spelling(arguments)
    if unknown := sorted(symbols.tables - spelt.keys()):
        missing = unknown[0].removeprefix(ARG_PREFIX)
        raise AscendError(
            f"the kernel reads its argument '{missing}', which is not among those given"
        )
    ranks = {spelt[each]: symbols.ranks[each] for each in symbols.tables}
    slots = Slots(bodies, boundaries, arguments, list(ranks))
    forms = {x: boundaries.tensors[x.slot][0] for x in arguments if x.slot in boundaries.tensors}
    written = [x for x in forms if x.slot in boundaries.written or _is_changed(x, slots, forms)]

    builder = _KernelBuilder(slots, arguments)
    inputs: list[Argument] = []
    for each in arguments:
        if each in forms or each in ranks:
            form = forms.get(each)
            type_ = type_of(form) if form else tensor_type([None] * ranks[each], I32)
            if builder.take(each, type_):
                inputs.append(each)
    builder.run(steps, {slots[each.slot] for each in written})
    results = [builder.content(slots[each.slot], forms[each]) for each in written]

    block = builder.indices.block
    block.add_op(ReturnOp(*results))
    function = FuncOp(name, (block.arg_types, [each.type for each in results]), Region(block))
    set_names(function, [each.name for each in inputs], [each.name for each in written])
    set_name_list(function, NZ_KEY, [each.name for each, form in forms.items() if form.is_nz])
    set_name_list(
        function, WRITE_ONLY_KEY, [x.name for x in inputs if slots[x.slot] not in slots.read]
    )
    if not is_ordered:
        function.attributes[UNORDERED_KEY] = UnitAttr()
    return function


def _is_changed(argument: Argument, slots: Slots, forms: dict[Argument, Tensor]) -> bool:
    """Return whether `argument` is written through a scratch tensor that shares its memory."""
    storage = slots[argument.slot]
    is_written = storage.form is not None
    return is_written and [x for x in storage.arguments if x in forms] == [argument]


def _sizes_in(steps: Sequence[Step]) -> Iterator[Size]:
    for step in walk(steps):
        if isinstance(step, Function):
            yield from step.sizes()
        else:
            yield from step.bounds if isinstance(step, Loop) else [step.condition]


class _KernelBuilder:
    def __init__(self, slots: Slots, arguments: Sequence[Argument]) -> None:
        self._slots, self._spelt = slots, by_spelling(arguments)
        self.indices = Indices(Block(), self._table)
        self._values: dict[Storage, SSAValue] = {}

    def take(self, argument: Argument, type_: Attribute) -> bool:
        """Add `argument` to the function, and return whether that was needed.

        It is not if an earlier argument is the same tensor.
        """
        storage, block = self._slots[argument.slot], self.indices.block
        if is_new := storage not in self._values:
            self._values[storage] = block.insert_arg(type_, len(block.args))
            name_value(self._values[storage], argument.name)
        value = self._values[storage]
        for axis in range(len(static_shape(value)) if value.type == type_ else 0):
            extent = self.indices.extent(value, axis)
            for spelling in (name for name, each in self._spelt.items() if each is argument):
                self.indices.define(Expr("dim", (symbol(spelling), axis)), extent)
        return is_new

    def _table(self, name: str) -> SSAValue | None:
        return self._values.get(self._slots[self._spelt[name].slot])

    def content(self, storage: Storage | None, form: Tensor) -> SSAValue:
        """Return what `storage` holds in the shape of `form`. It is undefined until written."""
        if storage in self._values:
            return reshaped(self.indices, self._values[storage], form)
        pairs = zip(form.shape, form.extents(), strict=True)
        extents = [self.indices.value(extent) for room, extent in pairs if room is None]
        empty = self.indices.add(tensor.EmptyOp(extents, type_of(form))).tensor
        name_value(empty, storage.name if storage else form.given_name)
        return empty

    def run(self, steps: Sequence[Step], live_at_end: Live) -> None:
        """Append the ops of `steps`, without those that the storages `live_at_end` do not need."""
        live, live_after = live_at_end, list[Live]()
        for use in map(self._slots.use, reversed(steps)):
            live_after.append(live)
            live = (live - use.replaces) | use.needs
        for step, live in zip(steps, reversed(live_after), strict=True):
            try:
                if isinstance(step, Loop):
                    self._loop(step, live)
                elif isinstance(step, Branch):
                    self._branch(step, live)
                else:
                    self._body(step, live)
            except AscendError as error:
                raise AscendError(error.cause, error.place or step.place) from None
            self.indices.forget()

    def _body(self, body: Function, live: Live) -> None:
        stored = {x: each for x, each in self._slots.stored(body).items() if live & {*each}}
        loaded = self._slots.loaded(body)
        needed = keep_needed(body, list(stored))
        inputs = {x: self.content(loaded.get(x), x) for x in needed.inputs}
        builder = BodyBuilder(needed, self.indices, inputs)
        first_outcasts: dict[Storage, Tensor] = {}
        for outcast, (storage, *_) in stored.items():
            if (first := first_outcasts.setdefault(storage, outcast)) is not outcast:
                builder.share(outcast, first)
            elif not is_covered(body, outcast):
                held = self._values.get(storage)
                builder.start_from(outcast, held or self.content(storage, storage.form or outcast))
        for outcast, value in builder.build().items():
            self._values.update(dict.fromkeys(stored[outcast], value))

    def _loop(self, loop: Loop, live_after: Live) -> None:
        indices, iterator = self.indices, symbol(loop.iterator)
        begin, end, step = map(indices.lowered, loop.bounds)
        match begin, end, step:
            case int(), int(), int() if step > 0 and end - begin <= step:
                indices.define(iterator, begin)
                return self.run(loop.body if begin < end else (), live_after)
        use = self._slots.use(loop)
        live = live_after | use.needs
        carried = [x for x in _in_order(use.writes & live) if not x.lives_within(loop)]
        lower, upper, stride = map(indices.value, loop.bounds)
        initial = self._contents(carried)
        block = Block(arg_types=[IndexType(), *(each.type for each in initial)])
        name_value(block.args[0], loop.iterator)
        outer = dict(self._values)
        with indices.inside(block):
            indices.define(iterator, index_value(block.args[0]))
            self._hold(carried, block.args[1:])
            self.run(loop.body, live)
            block.add_op(scf.YieldOp(*self._contents(carried)))
        self._values = outer
        self._hold(carried, indices.add(scf.ForOp(lower, upper, stride, initial, block)).results)
        # The valid extents of a tensor that leaves the loop name the iterator's last value.
        if step != 0:
            indices.define(iterator, begin + apply("truncdiv", end - begin - 1, step) * step)

    def _branch(self, branch: Branch, live_after: Live) -> None:
        if isinstance(condition := self.indices.lowered(branch.condition), int):
            return self.run(branch.sides[0 if condition else 1], live_after)
        truth = self.indices.condition(branch.condition)
        changed = _in_order(self._slots.use(branch).writes & live_after)
        blocks, outer = [Block(), Block()], self._values
        for block, side in zip(blocks, branch.sides, strict=True):
            self._values = dict(outer)
            with self.indices.inside(block):
                self.run(side, live_after)
                block.add_op(scf.YieldOp(*self._contents(changed)))
        self._values = outer
        types = [type_of(each.form) for each in changed if each.form]
        chosen = self.indices.add(scf.IfOp(truth, types, Region(blocks[0]), Region(blocks[1])))
        self._hold(changed, chosen.results)

    def _contents(self, storages: Sequence[Storage]) -> list[SSAValue]:
        return [self.content(each, each.form) for each in storages if each.form]

    def _hold(self, storages: Sequence[Storage], values: Sequence[SSAValue]) -> None:
        for storage, value in zip(storages, values, strict=True):
            self._values[storage] = value
            name_value(value, storage.name)


def _in_order(storages: Live) -> list[Storage]:
    return sorted(storages, key=lambda each: each.slot)
