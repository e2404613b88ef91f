"""What ops compute, and what runs them: `prepare` for any graph, on numpy or the JIT."""

from . import semantics
from .kernel import Kernel, prepare
from .operators import adds, cast
from .xdsl_functions import FuncFunctions, NumpyFunctions

__all__ = ["FuncFunctions", "Kernel", "NumpyFunctions", "adds", "cast", "prepare", "semantics"]
