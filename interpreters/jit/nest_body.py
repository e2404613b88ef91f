"""Builds the body of one loop nest, by walking from the values it stores back to memory."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

from ...numerics.reductions import BLOCK
from . import nodes
from .access import Access, Bounded, Ints, combine, coordinates, helpful_split, is_static, row_major
from .nests import Axis, Nest, Operand, Role, Term
from .nodes import Node
from .products import WIDEST_PANEL

_MAX_DEPTH, _MAX_COST, _MAX_TERMS = 64, 800, 128
"""Past these a kernel is cut in two: compile time grows faster than the code."""
_CHEAP, _REPEATS, _SMALL = 14, 2.5, 1 << 14
"""A value that costs more than `_CHEAP` is stored, not computed `_REPEATS` times over."""
_WORTH_A_KERNEL, _CACHED = 1 << 15, 1 << 16
"""A value of this much work, and at most this size, is kept for other kernels that need it."""
_FEW_ROWS, _LONG_ROW = 8, 16 * BLOCK


class Store(NamedTuple):
    """A write of the elements of `node` at `access` to `target`."""

    node: Node
    access: Access
    target: Operand


@dataclass
class Split(Exception):
    """Make `loop` two loops, and try again."""

    loop: int
    inner: int


@dataclass
class Cut(Exception):
    """Make a nest for each of these ranges of `loop`: it runs over the pieces of a concat."""

    loop: int
    ranges: list[tuple[int, int]]


@dataclass
class Extend(Exception):
    """Add an innermost loop, for a reduction to run over."""

    extent: int


class Body:
    """One attempt to build the body of a nest with loops of `extents`.

    It has succeeded if `needed` is empty. Otherwise the caller puts those nodes in memory, and
    tries again.
    """

    def __init__(
        self, extents: Ints, first_serial: int, *, may_reduce: bool, may_cut: bool = True
    ) -> None:
        """Nodes from before `first_serial` are computed once, outside the region."""
        self.extents, self._first_serial = extents, first_serial
        self._volume = math.prod(extents)
        self.needed: dict[Node, None] = {}
        self.reductions: list[nodes.Reduce] = []
        self.outer_loops: int | None = None
        """How many loops lie outside the rows, once a reduction has fixed that."""
        self._may_reduce, self._may_cut = may_reduce, may_cut
        self._operands: list[Operand] = []
        self._terms: list[Term] = []
        self._known: dict[object, int] = {}
        self._evaluations: Counter[Node] = Counter()
        self._cost = 0
        self._forced: Node | None = None
        self._computed: dict[Node, int] = {}
        """The nodes that are computed here, each with one of its terms."""
        self._products: list[nodes.Product] = []
        self._scanned_loop: int | None = None

    def nest(self, stores: Sequence[Store], forced: Node | None = None) -> Nest:
        """Return the nest that does `stores`, or raise `Split`, `Cut` or `Extend`.

        `forced` is the node that is being put in memory, so it is computed whatever it costs.
        """
        self._forced = forced
        pairs = [(self._term(store.node, store.access, 0), store.target) for store in stores]
        if self._products and self.reductions:  # The two want tiles of different shapes.
            self.needed.update(dict.fromkeys(map(self._with_epilogue, self._products)))
        if not self.needed and (shared := self._first_shared(stores)):
            self._need(shared)
        first = len(self._operands)
        operands = (*self._operands, *(target for _, target in pairs))
        written = tuple((term, first + i) for i, (term, _) in enumerate(pairs))
        return Nest(self.extents, operands, tuple(self._terms), written)

    def _first_shared(self, stores: Sequence[Store]) -> Node | None:
        """Return the earliest value that another kernel needs too, and should not compute again."""
        costs: list[float] = []
        for term in self._terms:
            costs.append(self._own_cost(term) + sum(costs[i] for i in term.arguments))
        stored = Counter(store.node for store in stores)
        for node, term in sorted(self._computed.items(), key=lambda item: item[0].serial):
            is_per_row = node.row_length and node.size < self._volume
            cost, elements = costs[term], node.size * (node.row_length if is_per_row else 1)
            is_costly = cost > _CHEAP and cost * elements >= _WORTH_A_KERNEL and elements <= _CACHED
            if node is self._forced or not (is_costly or cost == math.inf):
                continue
            others = [x for x in node.readers if not (x and (x.memory or x in self._computed))]
            if len(others) > stored[node]:
                return node
        return None

    def _own_cost(self, term: Term) -> float:
        role = None if term.operand is None else self._operands[term.operand].role
        if role is Role.LEFT_FACTOR or role is Role.SCANNED:
            return math.inf
        if term.function:
            return nodes.cost_of(term.function)
        return _CHEAP if term.combiner else 0

    def commit(self) -> None:
        """Add the evaluations of this body to the count of each node, once the nest is accepted."""
        for node, count in self._evaluations.items():
            node.evaluations += count

    def _add(self, term: Term) -> int:
        self._terms.append(term)
        return len(self._terms) - 1

    def _add_operand(self, operand: Operand) -> int:
        self._operands.append(operand)
        return len(self._operands) - 1

    def _need(self, node: Node) -> int:
        """Note that `node` must be put in memory first, and return a placeholder for its term."""
        self.needed[node] = None
        return -1

    def _load(self, operand: Operand) -> int:
        if operand not in self._known:
            term = Term(operand.dtype, operand=self._add_operand(operand))
            self._known[operand] = self._add(term)
        return self._known[operand]

    def _term(self, node: Node, access: Access, depth: int) -> int:
        """Return the index of the term for `node` at `access`, which is built if it is new."""
        if (key := (node, access)) not in self._known:
            self._known[key] = self._build(node, access, depth + 1)
            if node.memory is None:
                self._computed[node] = self._known[key]
        return self._known[key]

    def _build(self, node: Node, access: Access, depth: int) -> int:
        if node.memory is not None:
            buffer, layout = node.memory
            if (place := layout.compose(access, self.extents)) is None:
                return self._split_or_need(node, access, layout.coalesced().shape)
            return self._load(Operand(buffer, node.dtype, place))
        if isinstance(node, nodes.Iota):
            return self._load(Operand(None, node.dtype, access))
        if node is not self._forced and not self._affordable(node, access, depth):
            return self._need(node)
        match node:
            case nodes.View():
                if (inner := node.layout.compose(access, self.extents)) is None:
                    return self._split_or_need(node, access, node.layout.coalesced().shape)
                return self._term(node.source, inner, depth)
            case nodes.Copy():
                return self._term(node.source, access, depth)
            case nodes.Map():
                self._cost += nodes.cost_of(node.function)
                arguments = tuple(self._term(operand, access, depth) for operand in node.operands)
                return self._add(Term(node.dtype, arguments, function=node.function))
            case nodes.Concat():
                return self._concat(node, access, depth)
            case nodes.Reduce() if self._may_reduce:
                return self._reduce(node, access, depth)
            case nodes.Product() if self._may_reduce:
                return self._product(node, access)
            case nodes.Scan() if self._may_reduce and not (self._products or self.reductions):
                return self._scan(node, access, depth)
            case nodes.Gather():
                return self._gather(node, access, depth)
            case nodes.Product() | nodes.Scan():
                return self._need(self._with_epilogue(node))
        return self._need(node)

    def _affordable(self, node: Node, access: Access, depth: int) -> bool:
        """Return whether `node` is cheap enough to compute here, and count its evaluations."""
        if isinstance(node, nodes.View):
            return depth < 2 * _MAX_DEPTH
        if node.serial < self._first_serial:
            return False
        if depth > _MAX_DEPTH or self._cost > _MAX_COST or len(self._terms) > _MAX_TERMS:
            return False
        # What does not change along the inner loops is computed outside them.
        moving = [loop for loop, step in enumerate(access.steps) if step]
        count = math.prod(self.extents[: moving[-1] + 1]) if moving else 1
        self._evaluations[node] += count
        total = node.evaluations + self._evaluations[node]
        if isinstance(node, nodes.Product):
            return node.evaluations + self._volume <= node.size and node not in self._products
        slack = 0 if isinstance(node, nodes.Reduce) else _SMALL
        return node.cost <= _CHEAP or total <= _REPEATS * node.size + slack

    def _split_or_need(self, node: Node, access: Access, shape: Ints) -> int:
        """Deal with an access that is not affine: split a loop if that helps, or store `node`."""
        split = helpful_split(access, self.extents, shape)
        if split and split[0] != self._scanned_loop:
            raise Split(*split)
        return self._need(node)

    def _concat(self, node: nodes.Concat, access: Access, depth: int) -> int:
        axis = node.axis
        shape = (math.prod(node.shape[:axis]), node.shape[axis], math.prod(node.shape[axis + 1 :]))
        if (indices := coordinates(access, self.extents, shape)) is None:
            return self._split_or_need(node, access, shape)
        along = indices[1]
        low, high = along.bounds(self.extents)
        edges = list(accumulate((piece.shape[axis] for piece in node.pieces), initial=0))
        for piece, (start, end) in zip(node.pieces, pairwise(edges), strict=True):
            if start <= low and high < end:
                strides = ((end - start) * shape[2], shape[2], 1)
                inner = combine(indices, strides, -start * shape[2], len(self.extents))
                return self._term(piece, inner, depth)
        moving = [loop for loop, step in enumerate(along.steps) if step]
        if not self._may_cut or len(moving) != 1 or (step := along.steps[moving[0]]) < 0:
            return self._need(node)
        if isinstance(self.extents[moving[0]], Bounded):
            return self._need(node)
        # A row that is reduced must stay whole.
        if self.outer_loops is not None and moving[0] >= self.outer_loops:
            return self._need(node)
        starts = sorted({-((low - edge) // step) for edge in edges if low < edge <= high})
        raise Cut(moving[0], list(pairwise([0, *starts, self.extents[moving[0]]])))

    def _reduce(self, node: nodes.Reduce, access: Access, depth: int) -> int:
        length = node.row_length
        if not length or (length > _LONG_ROW and node.size < _FEW_ROWS):
            return self._need(node)
        rank = len(self.extents)
        fixed = max((loop + 1 for loop, step in enumerate(access.steps) if step), default=0)
        starts = range(fixed, rank) if self.outer_loops is None else [self.outer_loops]
        outer = next((i for i in starts if i >= fixed and _is_row(self.extents[i:], length)), None)
        if outer is None:
            if self.outer_loops is None and math.prod(self.extents) <= node.size:
                raise Extend(length)
            return self._need(node)
        self.outer_loops = outer
        self.reductions.append(node)
        steps = (
            *(step * length for step in access.steps[:outer]),
            *row_major(self.extents[outer:]),
        )
        argument = self._term(node.operand, Access(access.offset * length, steps), depth)
        return self._add(Term(node.dtype, (argument,), combiner=node.combiner))

    def _product(self, node: nodes.Product, access: Access) -> int:
        if (indices := coordinates(access, self.extents, node.shape)) is None:
            return self._split_or_need(node, access, node.shape)
        *batch, row, column = indices
        runs_along_rows = column.steps[-1:] == access.steps[-1:] == (1,)
        is_wide = runs_along_rows and self.extents[-1] >= min(node.shape[-1], WIDEST_PANEL)
        if not is_wide and node is not self._forced:
            return self._need(node)
        left, right = self._factor(node.left, [-1]), self._factor(node.right, [-1, -2])
        if left is None or right is None:
            return -1
        rank, depth, first = len(self.extents), node.left.shape[-1], len(self._operands)
        for is_left, (buffer, (_, offset, strides)) in (True, left), (False, right):
            *outer, down, across = strides
            own, step, along = (row, down, across) if is_left else (column, across, down)
            place = combine([*batch, own], [*outer, step], offset, rank)
            encoding = node.encodings[not is_left]
            axis = Axis(Role.LEFT_FACTOR if is_left else Role.RIGHT_FACTOR, depth, along, encoding)
            self._operands.append(Operand(buffer, encoding.storage, place, axis))
        self._products.append(node)
        return self._add(Term(node.dtype, operand=first))

    def _scan(self, node: nodes.Scan, access: Access, depth: int) -> int:
        """Return the term of a scan, if one loop runs along its axis from the start.

        Nothing else may then change the loops of the nest.
        """
        if (indices := coordinates(access, self.extents, node.shape)) is None:
            return self._split_or_need(node, access, node.shape)
        offset, steps = along = indices[node.axis]
        loop = steps.index(1) if 1 in steps else None
        is_alone = loop is not None and sum(bool(x.steps[loop]) for x in indices) == 1
        if offset or sum(map(abs, steps)) != 1 or not is_alone:
            return self._need(node)
        self._scanned_loop, self._may_reduce, self._may_cut = loop, False, False
        argument = self._term(node.operand, access, depth)
        mark = self._add_operand(Operand(None, node.dtype, along, Axis(Role.SCANNED)))
        return self._add(Term(node.dtype, (argument,), mark, running=node.combiner))

    def _gather(self, node: nodes.Gather, access: Access, depth: int) -> int:
        if (indices := coordinates(access, self.extents, node.shape)) is None:
            return self._split_or_need(node, access, node.shape)
        if (memory := nodes.existing_memory(node.source)) is None:
            return self._need(_to_read(node.source))
        index = self._term(node.positions, access, depth)
        source = self._add_operand(indexed(node.source, memory, indices, node.axis))
        return self._add(Term(node.dtype, (index,), source))

    def _with_epilogue(self, node: Node) -> Node:
        """Return the last of the elementwise steps that alone follow `node` and are no wider."""
        while len(node.readers) == 1 and isinstance(reader := node.readers[0], nodes.Map):
            is_wider = reader.dtype.itemsize > node.dtype.itemsize
            if is_wider or reader.row_length or reader is self._forced:
                break
            node = reader
        return node

    def _factor(self, node: Node, axes: Sequence[int]) -> nodes.Memory | None:
        """Return memory in which `node` is dense along one of `axes`, or `None` if it has none."""
        if (memory := nodes.existing_memory(node)) is None:
            self._need(_to_read(node))
        elif any(memory.layout.strides[axis] == 1 for axis in axes) or memory.layout.is_dense:
            return memory
        else:
            self._need(node)
        return None


def indexed(node: Node, memory: nodes.Memory, indices: Sequence[Access], axis: int) -> Operand:
    """Return `node` as an operand whose `indices` come from the loops, except that on `axis`."""
    buffer, (_, offset, strides) = memory
    others = [0 if dim == axis else stride for dim, stride in enumerate(strides)]
    place = combine(indices, others, offset, len(indices[0].steps))
    return Operand(buffer, node.dtype, place, Axis(Role.INDEXED, 0, strides[axis]))


def _to_read(node: Node) -> Node:
    """Return what to put in memory, so that `node` can be read there."""
    if not isinstance(node, nodes.View) or node.source.memory:
        return node
    is_lazy = isinstance(node.source, nodes.Map | nodes.Concat | nodes.Copy | nodes.Iota)
    return node if is_lazy and node.size < node.source.size else node.source


def _is_row(extents: Ints, length: int) -> bool:
    """Return whether these loops together run along a row of `length`."""
    return extents == (length,) or (is_static(extents) and math.prod(extents) == length)
