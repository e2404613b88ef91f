"""Random graphs of either dialect."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...dialects import new_context, plug_ins
from ...dialects.ascend.attributes import architecture_of, set_architecture
from ...dialects.ascir import Ascir
from ...dialects.ascir.graph import CallOp, OutputOp
from ...dialects.tile import Tile
from ...formats import loads
from ...numerics.architectures import Architecture, as_architecture
from ...numerics.errors import AscendError, unknown_name
from . import ascir_recipes, tile_control, tile_recipes
from .ascir_builder import AscirBuilder
from .builder import Builder
from .catalogue import Catalogue, Kind, Recipes
from .choices import Choices, Feature
from .tile_builder import TileBuilder
from .vocabulary import Vocabulary


@dataclass(frozen=True)
class _Dialect:
    builder: type[Builder]
    recipes: Recipes
    ops: Sequence[Kind]
    common: Sequence[Kind]
    random_module: Callable[[Choices, Catalogue, int], ModuleOp]
    architectures: Sequence[str]


DIALECTS = {
    "ascir": _Dialect(
        AscirBuilder,
        ascir_recipes.RECIPES,
        [kind for kind in Ascir.operations if kind not in (CallOp, OutputOp)],
        ascir_recipes.COMMON,
        ascir_recipes.random_module,
        ("2201", "3510"),
    ),
    "tile": _Dialect(
        TileBuilder,
        tile_recipes.RECIPES,
        [*Tile.operations, *tile_control.MLIR_OPS],
        tile_recipes.COMMON,
        tile_control.random_module,
        ("2201", "2201", "3510", "3510", "3003"),
    ),
}
_SHARE_OF_GRAPHS = {
    Feature.SYMBOLS: 0.25,
    Feature.VIEWS: 0.4,
    Feature.CONTROL: 0.25,
    Feature.TILES: 0.2,
    Feature.FORMULA: 0.3,
    Feature.LOOSE: 0.6,
}


class Generator:
    """Makes graphs of one dialect, with many of the ops and numbers in `vocabulary`.

    `without` holds features, ops and families of ops that no graph may have. The graphs verify,
    but a few do not run, or have an output that depends on undefined data.
    """

    def __init__(
        self,
        dialect: str,
        vocabulary: Vocabulary | None = None,
        architecture: str | None = None,
        without: Collection[Feature | type] = (),
    ) -> None:
        if dialect not in DIALECTS:
            raise AscendError(unknown_name("dialect", dialect, DIALECTS))
        self._dialect, self._vocabulary = DIALECTS[dialect], vocabulary or Vocabulary()
        chips = [architecture] if architecture else self._dialect.architectures
        self._architectures = list(map(as_architecture, chips))
        self._features = [each for each in Feature if each not in without]
        own, families = self._dialect, [each for each in without if isinstance(each, type)]
        self.catalogue = Catalogue(own.recipes, own.ops, own.common, self._vocabulary, families)

    def architecture(self, rng: Random) -> Architecture:
        return rng.choice(self._architectures)

    def choices(
        self, rng: Random, architecture: Architecture, features: Collection[Feature] = ()
    ) -> Choices:
        """Those for one graph, which has `features` and perhaps others."""
        drawn = {each for each in self._features if rng.random() < _SHARE_OF_GRAPHS[each]}
        return Choices(rng, architecture, self._vocabulary, drawn | set(features))

    def builder(self, anchor: Operation, draw: Choices | None = None) -> Builder:
        """One that adds ops before `anchor`. Without `draw` it adds them in their plainest form."""
        draw = draw or Choices(Random(0), architecture_of(anchor), Vocabulary(), ())
        return self._dialect.builder(draw, self.catalogue, anchor)

    def read(self, text: str, name: str = "", architecture: str | None = None) -> ModuleOp:
        """The graph in `text`, which may hold ops that only the pass knows of."""
        context, known = new_context(), plug_ins().all_dialects
        for kind in self.catalogue.kinds:
            if kind.dialect_name() not in known:
                context.load_op(kind)
        return loads(text, name=name, arch=architecture, context=context)

    def module(
        self, rng: Random, steps: int | None = None, features: Collection[Feature] = ()
    ) -> ModuleOp:
        """A new graph of about `steps` ops, besides those that bring values in and out."""
        draw = self.choices(rng, self.architecture(rng), features)
        steps = steps or rng.choice((1, 2, 2, 3, 3, 4, 5, 7))
        module = self._dialect.random_module(draw, self.catalogue, steps)
        set_architecture(module, draw.architecture)
        return module
