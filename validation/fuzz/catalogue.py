"""The ops that a graph of one dialect may hold, and how likely each is to be chosen."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects import get_all_dialects
from xdsl.ir import Operation, SSAValue

from ...dialects import all_dialects, plug_ins
from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.families import Elementwise
from ...dialects.tile.opaque import Opaque
from ...interpreters.registry import has_semantics
from .choices import Choices
from .vocabulary import Vocabulary

Kind = type[Operation]
Recipe = Callable[[Any, Any, SSAValue], SSAValue | None]
"""Is given a builder, a kind of op and a value. It adds such an op, on that value if it can, and
returns the last tensor that it made."""
_R = TypeVar("_R", bound=Recipe)


class Recipes:
    """How to add the ops of one dialect. An op takes the recipe of its nearest base class."""

    def __init__(self) -> None:
        self._by_class: dict[type, Recipe] = {}
        self.weights: dict[Recipe, float] = {}

    def register(self, *classes: type, weight: float = 1) -> Callable[[_R], _R]:
        def register(recipe: _R) -> _R:
            self._by_class |= dict.fromkeys(classes, recipe)
            self.weights[recipe] = weight
            return recipe

        return register

    def find(self, kind: type) -> Recipe | None:
        return next((self._by_class[x] for x in kind.__mro__ if x in self._by_class), None)


@cache
def _ops_of(load: Callable[[], Any]) -> list[Kind]:
    return list(load().operations)


def _plug_in_ops(vocabulary: Vocabulary) -> list[Kind]:
    """Those of the installed plug-ins, and any others that the pass itself mentions."""
    known = {*get_all_dialects(), *all_dialects()}
    dialects = sorted(plug_ins().all_dialects.items())
    installed = [op for name, load in dialects if name not in known for op in _ops_of(load)]
    mentioned = (x for x in vocabulary.classes if "get_irdl_definition" in vars(x))
    others = (x for x in mentioned if issubclass(x, AscendOp) and x.dialect_name() not in known)
    return [*installed, *sorted(others, key=lambda kind: kind.name)]


def _runs(kind: Kind) -> bool:
    if not issubclass(kind, AscendOp):
        return True
    return has_semantics(kind) and not issubclass(kind, Opaque)


class Catalogue:
    def __init__(
        self,
        recipes: Recipes,
        ops: Iterable[Kind],
        common: Sequence[Kind],
        vocabulary: Vocabulary,
        without: Collection[type] = (),
    ) -> None:
        """`common` are the ops that real graphs are full of. `without` has ops and families."""
        self.recipes = recipes
        self.kinds = [
            kind
            for kind in dict.fromkeys([*ops, *_plug_in_ops(vocabulary)])
            if recipes.find(kind) and _runs(kind) and not issubclass(kind, tuple(without))
        ]
        self._common = [kind for kind in common if kind in self.kinds]
        self.favour(vocabulary.groups(self.kinds))
        self._families: dict[Any, dict[type, list[Kind]]] = {}
        for kind in self.kinds:
            families = self._families.setdefault(recipes.find(kind), {})
            families.setdefault(kind.__mro__[1], []).append(kind)

    def favour(self, groups: Sequence[Sequence[Kind]]) -> None:
        """Take these for the ops that the pass mentions. Each group is chosen equally often."""
        self._mentioned = groups
        self.mentioned_kinds = {kind for group in groups for kind in group}

    def any_kind(self, draw: Choices) -> Kind:
        """A large family is chosen more often than a small one, but each of its ops less often."""
        if draw.chance(0.25):
            return draw.pick(self._common)
        recipes = list(self._families)
        (recipe,) = draw.rng.choices(recipes, [self.recipes.weights[x] for x in recipes])
        families = list(self._families[recipe].values())
        return draw.pick(draw.rng.choices(families, [len(x) ** 0.5 for x in families])[0])

    def mentioned_kind(self, draw: Choices) -> Kind:
        """An op that the pass mentions, if it mentions any."""
        if not self._mentioned:
            return self.any_kind(draw)
        group = draw.pick(self._mentioned)
        common = [kind for kind in self._common if kind in group]
        return draw.pick(common if common and draw.chance(0.3) else group)

    def binary_user(self, draw: Choices) -> type[AscendOp] | None:
        """An elementwise op of two operands that the pass mentions, if a few tries find one."""
        for kind in (self.mentioned_kind(draw) for _ in range(3)):
            if issubclass(kind, Elementwise) and len(kind.get_irdl_definition().operands) == 2:
                return kind
        return None

    def sibling(self, draw: Choices, kind: Kind) -> Kind:
        """An op of the same family as `kind`."""
        family = self._families.get(self.recipes.find(kind), {}).get(kind.__mro__[1])
        return draw.pick(family or [kind])

    def inverses(self, kind: Kind) -> list[Kind]:
        """The elementwise ops that undo `kind`, or nearly."""
        own = getattr(kind, "MATHS", None)
        names = {name for pair in _INVERSES if own in pair for name in pair} - {own}
        return [each for each in self.kinds if getattr(each, "MATHS", None) in names]


_INVERSES = (
    ("add", "subtract"),
    ("multiply", "divide"),
    ("maximum", "minimum"),
    ("exp", "log"),
    ("exp2", "log2"),
    ("expm1", "log1p"),
    ("sqrt", "square"),
    ("sqrt", "reciprocal"),
    ("absolute", "negative"),
    ("left_shift", "right_shift"),
    *((name, f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")),
)
