"""Running graphs: `prepare` for any graph, on the numpy interpreter or the JIT."""

from .functions import FuncFunctions, NumpyFunctions
from .kernel import Kernel, prepare
from .operators import adds, cast

__all__ = ["FuncFunctions", "Kernel", "NumpyFunctions", "adds", "cast", "prepare"]
