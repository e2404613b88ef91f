"""Random graphs, and the search among them for one that a pass gets wrong.

1. `vocabulary` reads from the pass's code which ops and numbers it may match on.
2. `graphs` makes new graphs from the `*_recipes`, and `mutations` changes those in the `corpus`.
3. `trial` runs the passes on a graph and judges them, and `coverage` says what was new in that.
4. `campaign` shares the graphs among `processes`, and `reduction` turns a fault into a lit test.
"""

from .campaign import fuzz
from .report import Report

__all__ = ["Report", "fuzz"]
