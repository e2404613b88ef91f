"""The ops of MLIR's own dialects that xDSL lacks or misreads.

Each module that is named after a dialect lists its `OPS`, and perhaps `ATTRIBUTES`. They take the
place of xDSL's of the same name.
"""

from collections.abc import Callable
from importlib import import_module

from xdsl.dialect_interfaces.constant_materialization import ConstantMaterializationInterface
from xdsl.ir import Dialect

COMPLETED = ("arith", "linalg", "math", "tensor")


def completed(name: str, load: Callable[[], Dialect]) -> Dialect:
    """Return xDSL's dialect `name`, which `load` gives, with our ops and attributes added."""
    theirs, ours = load(), import_module(f".{name}", __name__)
    ops = {op.name: op for op in (*theirs.operations, *ours.OPS)}
    attributes = [*theirs.attributes, *getattr(ours, "ATTRIBUTES", ())]
    interface = theirs.get_interface(ConstantMaterializationInterface)
    return Dialect(name, list(ops.values()), attributes, [interface] if interface else [])
