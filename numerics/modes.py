"""The names of the rounding modes and of the three casts."""

from enum import StrEnum


class Mode(StrEnum):
    NONE = "none"
    RINT = "rint"
    FLOOR = "floor"
    CEIL = "ceil"
    ROUND = "round"
    TRUNC = "trunc"
    ODD = "odd"
    HYBRID = "hybrid"


class Unit(StrEnum):
    AICORE = "aicore"
    AICPU = "aicpu"
    OPERATOR = "operator"
