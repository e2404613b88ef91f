"""Adding random ops to a graph, at any place in it. New graphs and mutants are both made so."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any, ClassVar, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.utils.exceptions import VerifyException

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.functions import body_of
from ...dialects.ascend.types import dtype_in
from ...numerics.dtypes import DType
from ...numerics.errors import AscendError
from .catalogue import Catalogue, Kind
from .choices import Choices, Feature
from .clauses import draw_clause, draw_clauses, open_clauses

_Op = TypeVar("_Op", bound=Operation)
REFUSALS = (VerifyException, ValueError, LookupError, ArithmeticError, AssertionError)
"""Recipes try an op and see. Ours raise the first two for what they do not take, but a plug-in's
may take a rank or a dtype for granted."""
_ATTEMPTS = 4


class Unsuitable(AscendError):
    """A recipe or a mutation cannot do its work here."""

    def __init__(self) -> None:
        super().__init__("the graph does not allow that")


class Builder(ABC):
    """Inserts ops before `anchor`. A subclass knows the values and the functions of a dialect."""

    TENSOR: ClassVar[type[Attribute]]

    def __init__(self, draw: Choices, catalogue: Catalogue, anchor: Operation) -> None:
        self.draw, self.catalogue, self.anchor = draw, catalogue, anchor
        *_, self.function, module = ancestors(anchor)
        assert isinstance(module, ModuleOp)
        self.module = module
        self.pool = list(filter(self.is_tensor, visible_values(anchor)))
        """The tensors that new ops may take, with the latest last."""
        self._added: list[Operation | BlockArgument] = []

    def is_tensor(self, value: SSAValue) -> bool:
        return isinstance(value.type, self.TENSOR)

    # What each dialect provides

    @abstractmethod
    def rank(self, typed: Any) -> int: ...

    @abstractmethod
    def fresh(self) -> SSAValue:
        """A tensor of a random type that comes from a new input."""

    @abstractmethod
    def input_like(self, type_: Any) -> SSAValue:
        """A tensor of this type that is nothing but a new input."""

    @abstractmethod
    def operand_like(self, x: SSAValue, dtype: DType | None = None) -> SSAValue:
        """A value that an elementwise op can take beside `x`: an earlier one, or a new one."""

    @abstractmethod
    def expose(self, value: SSAValue) -> None:
        """Make a tensor one more output of the function."""

    @abstractmethod
    def complete(self) -> None:
        """Bring what the whole graph declares up to date with its new ops."""

    # Adding ops

    def insert(self, op: _Op, at: InsertPoint | None = None) -> _Op:
        Rewriter.insert_op(op, at or InsertPoint.before(self.anchor))
        self._added.append(op)
        op.verify(verify_nested_ops=False)
        return op

    def add(self, op: Operation) -> SSAValue:
        """Insert `op`, and return its first result."""
        return self.insert(op).results[0]

    def make(self, kind: type[AscendOp], *operands: SSAValue, **fixed: Any) -> SSAValue:
        """Add an op whose clauses are random, but for those in `fixed`, and offer its results.

        Each of `fixed` that the op does not have is left out.
        """
        typed = list(filter(self.is_tensor, operands)) or [fixed["type"]]
        rank, dtype = self.rank(typed[0]), dtype_in(typed[-1])
        fixed = {k: v for k, v in fixed.items() if k in (*kind.clauses(), "into", "to", "type")}
        attempts = (draw_clauses(self.draw, kind, rank, dtype) for _ in count())
        op = self.first_of(lambda: self.insert(kind(*operands, **next(attempts) | fixed)))
        self.pool += filter(self.is_tensor, op.results)
        return op.results[0]

    def argument(self, type_: Attribute) -> BlockArgument:
        """One more input of the function. It has a name, by which a pass's result is paired."""
        block = body_of(self.function)
        taken = {each.name_hint for each in block.args}
        argument = block.insert_arg(type_, len(block.args))
        argument.name_hint = next(name for n in count() if (name := f"in{n}") not in taken)
        self._added.append(argument)
        return argument

    def first_of(self, attempt: Callable[[], Any]) -> Any:
        """What `attempt` gives, the first time that no op refuses. A failure leaves no trace."""
        for _ in range(_ATTEMPTS):
            added, pool = len(self._added), list(self.pool)
            try:
                return attempt()
            except REFUSALS:
                self.pool = pool
                while len(self._added) > added:
                    _erase(self._added.pop())
        raise Unsuitable

    @contextmanager
    def before(self, anchor: Operation, offered: Sequence[SSAValue] = ()) -> Iterator[None]:
        """Add ops before another anchor for a while. Their results are not offered afterwards."""
        outer = self.anchor, self.pool
        self.anchor, self.pool = anchor, [*self.pool, *offered]
        try:
            yield
        finally:
            self.anchor, self.pool = outer

    # Growing

    def value(self) -> SSAValue:
        """A tensor to work on, which is mostly the latest."""
        if not self.pool and Feature.FORMULA in self.draw.features:
            self.pool.append(first := self.fresh())
            self.pool += [self.input_like(first.type) for _ in range(self.draw.between(1, 2))]
        if self.pool and self.draw.chance(1, Feature.FORMULA):
            return self._term(self.pool)
        if not self.pool or self.draw.chance(0.08):
            self.pool.append(self.fresh())
        return self.pool[-1] if self.draw.chance(0.7) else self.draw.pick(self.pool)

    def _term(self, options: Sequence[SSAValue]) -> SSAValue:
        """Values that nothing uses yet are likelier, so that a formula grows as a tree."""
        return self.draw.rng.choices(options, [1 if x.first_use else 3 for x in options])[0]

    def term_like(self, x: SSAValue, dtype: DType | None) -> SSAValue | None:
        """In a formula, mostly another value of the type of `x`. Otherwise `None`."""
        options = [each for each in self.pool if each.type == x.type and each is not x]
        if options and dtype in (None, dtype_in(x)) and self.draw.chance(0.8, Feature.FORMULA):
            return self._term(options)
        return None

    def earlier(self, x: SSAValue, suits: Callable[[SSAValue], bool]) -> SSAValue | None:
        """A value that suits, if there is one. It is often `x` or what `x` was computed from."""
        near = [x, *sources_of(x)]
        near += [each for source in near[1:] for each in sources_of(source)]
        options = near if self.draw.flip() else self.pool
        options = [each for each in options if self.is_tensor(each) and suits(each)]
        return self.draw.pick(options) if options else None

    def grow(self, kind: Kind, x: SSAValue | None = None) -> SSAValue | None:
        """Add an op of `kind` by its recipe. It works on `x` if that is given and suits it."""
        recipe = self.catalogue.recipes.find(kind)
        if recipe is None or kind not in self.catalogue.kinds:
            raise Unsuitable
        subjects = iter([x or self.value()] * 2)
        return self.first_of(lambda: recipe(self, kind, next(subjects, None) or self.fresh()))

    def grow_some(self, steps: int) -> None:
        """Add about that many ops. Most are of a few kinds, or follow their like or inverse."""
        draw, catalogue = self.draw, self.catalogue
        favourites = [catalogue.mentioned_kind(draw) for _ in range(draw.between(1, 4))]
        share, kind = draw.pick((0.3, 0.7, 0.9, 1)), draw.pick(favourites)
        if draw.chance(1, Feature.FORMULA):
            share = 1
        for step in range(steps):
            if step and draw.chance(0.25):
                kind = draw.pick([kind, catalogue.sibling(draw, kind), *catalogue.inverses(kind)])
            else:
                kind = draw.pick(favourites) if draw.chance(share) else catalogue.any_kind(draw)
            with suppress(Unsuitable):
                made = self.grow(kind)
                if made is not None and isinstance(made.owner, AscendOp) and draw.chance(0.15):
                    self._add_near_twin(made.owner)

    def _add_near_twin(self, op: AscendOp) -> None:
        """Add a copy of `op` in which one clause is drawn again, if it has any."""
        tensors = list(filter(self.is_tensor, op.operands))
        if tensors and (names := open_clauses(type(op))):
            name, x = self.draw.pick(names), tensors[0]
            redrawn = {name: draw_clause(self.draw, type(op), name, self.rank(x), dtype_in(x))}
            twin = self.first_of(lambda: self.insert(_with_clauses(op, redrawn)))
            self.pool += filter(self.is_tensor, twin.results)

    def finish(self) -> None:
        """Make outputs of most of the new tensors that nothing uses, and of a few others."""
        body = body_of(self.function)
        ops = [op for op in self._added if isinstance(op, Operation) and op.parent is body]
        made = [x for op in ops for x in op.results if x in self.pool]
        for value in made:
            if value is made[-1] or self.draw.chance(0.1 if value.first_use else 0.9):
                self.expose(value)
        if not terminator_of(body).operands:
            self.expose(self.value())
        self.complete()


def ancestors(op: Operation) -> list[Operation]:
    """`op`, and the ops around it from the inside out. The last two are a function and a module."""
    parent = op.parent_op()
    return [op, *(ancestors(parent) if parent else ())]


def _with_clauses(op: AscendOp, clauses: dict[str, Any]) -> AscendOp:
    copy = op.clone()
    for name, value in clauses.items():
        setattr(copy, name, value)
    return copy


def _erase(added: Operation | BlockArgument) -> None:
    if isinstance(added, BlockArgument):
        added.block.erase_arg(added, safe_erase=False)
    else:
        Rewriter.erase_op(added, safe_erase=False)


def terminator_of(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def sources_of(x: SSAValue) -> Sequence[SSAValue]:
    """The operands of the op that gives `x`."""
    return x.owner.operands if isinstance(x.owner, Operation) else ()


def visible_values(anchor: Operation) -> list[SSAValue]:
    """The values that an op before `anchor` may use, in the order of their definition."""
    values: list[SSAValue] = []
    for op in reversed(ancestors(anchor)[:-2]):
        assert op.parent is not None
        values += op.parent.args
        for earlier in op.parent.ops:
            if earlier is op:
                break
            values += earlier.results
    return values
