"""Values for an op's clauses, from their declarations alone, so that a plug-in's get them too."""

from __future__ import annotations

from typing import Any

from ...dialects.ascend.base import AscendOp
from ...dialects.ascend.clauses import REQUIRED, Choice, Flag, Int, Ints, Number, OneSize
from ...numerics.dtypes import DType
from .choices import Choices

_DRAWN = (Choice, Flag, Int, Ints, Number, OneSize)
_FOR_TILING = ("vec", "cube")
_AXES = ("axis", "dim")


def open_clauses(kind: type[AscendOp]) -> list[str]:
    """The names of the clauses for which `draw_clause` has values."""
    clauses = kind.clauses().items()
    return [name for name, x in clauses if isinstance(x, _DRAWN) and name not in _FOR_TILING]


def draw_clauses(draw: Choices, kind: type[AscendOp], rank: int, dtype: DType) -> dict[str, Any]:
    """A value for each clause that `kind` needs, and for about a third of the others."""
    return {
        name: draw_clause(draw, kind, name, rank, dtype)
        for name in open_clauses(kind)
        if kind.clauses()[name].default is REQUIRED or draw.chance(0.35)
    }


def draw_clause(draw: Choices, kind: type[AscendOp], name: str, rank: int, dtype: DType) -> Any:
    """A value for one clause of an op on tensors of this rank and dtype. The op may refuse it."""
    clause: Any = kind.clauses()[name]
    axes = range(max(rank, 1))
    match clause:
        case Flag():
            return draw.chance(0.8) != bool(clause.default)
        case Choice():
            return draw.pick(list(clause.choices.__members__.values()))
        case Number():
            return draw.number(dtype)
        case Int() if name in _AXES:
            counts_from_end = name == "axis" and draw.chance(0.25)
            return draw.pick(axes) - len(axes) * counts_from_end
        case Ints() if name == "perm":
            return draw.shuffled(range(rank))
        case Ints() if name == "axes":
            return (draw.shuffled(axes) * 2)[:2]
        case Ints() if clause.default not in (REQUIRED, None):
            return [each + draw.pick((0, 0, 1, 2)) for each in clause.default]
        case Ints():
            return sorted(draw.shuffled(axes)[: draw.pick((1, draw.between(1, len(axes))))])
    return draw.pick((0, 1, 1, 1, 2, 2, 3, 4, 5, 7, -1, -2))
