"""The names of the rounding modes and of the three casts."""

from enum import StrEnum


class Mode(StrEnum):
    """How a cast rounds.

    `rint` is to nearest with ties to even, and `round` with ties away from zero. `odd` sets the
    last bit of an inexact result, and `hybrid` is HiFloat8's own mode. `none` is the default of the
    target type.
    """

    NONE = "none"
    RINT = "rint"
    FLOOR = "floor"
    CEIL = "ceil"
    ROUND = "round"
    TRUNC = "trunc"
    ODD = "odd"
    HYBRID = "hybrid"


class Unit(StrEnum):
    """What does a cast: the AI Core's instruction, the AI CPU, or the 950's Cast operator."""

    AICORE = "aicore"
    AICPU = "aicpu"
    OPERATOR = "operator"
