"""The `ascend`, `ascir`, `tile` and `machine` dialects."""

import sys
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from itertools import filterfalse

from xdsl.context import Context
from xdsl.dialects import scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect, Operation
from xdsl.universe import Universe
from xdsl.utils.exceptions import VerifyException

from .ascend.attributes import architecture_of
from .ascend.functions import check_expansion, check_order
from .ascend.locations import OpError, as_op_error, errors_at
from .ascend.loops import check_carried_types, check_yields
from .mlir import COMPLETED, completed


def _load(name: str) -> Dialect:
    return getattr(import_module(f".{name}", __name__), name.capitalize())


def all_dialects() -> dict[str, Callable[[], Dialect]]:
    """Return a loader for each of our dialects, by the dialect's name."""
    return {name: partial(_load, name) for name in ("ascend", "ascir", "machine", "tile")}


def plug_ins() -> Universe:
    """Return the dialects and passes of xDSL and of every plug-in that is installed."""
    return _plug_ins_on(tuple(sys.path))


@cache
def _plug_ins_on(search_path: tuple[str, ...]) -> Universe:
    """Search for plug-ins once for each value of `sys.path`, which is only the cache's key."""
    return Universe.get_multiverse()


def new_context() -> Context:
    """Return a context that loads our dialects, xDSL's and the plug-ins' on first use."""
    context = Context()
    register_dialects(context)
    return context


def register_dialects(context: Context) -> None:
    """Register every known dialect, with what `dialects.mlir` adds to xDSL's own."""
    for name, load in {**plug_ins().all_dialects, **all_dialects()}.items():
        factory = partial(completed, name, load) if name in COMPLETED else load
        context.register_dialect(name, factory)


def verify(root: Operation, is_known_sound: Callable[[Operation], bool] = lambda _: False) -> None:
    """Verify `root` and the ops within it, but for those that `is_known_sound` picks.

    Unlike `root.verify()`, it reports a failure in any dialect with its location and cause, and it
    also checks dominance, the result types of `scf` ops, and the size of a module with its calls.
    """
    for op in root.walk():
        if op.regions:
            check_order(op)
    for op in filterfalse(is_known_sound, root.walk(region_first=True)):
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            raise as_op_error(op, error) from None
        except (IndexError, AssertionError):
            if op.dialect_name() not in COMPLETED:
                raise
            # xDSL's verifiers take some things for granted, such as that a permutation is one.
            raise OpError(op, "has attributes that do not fit its operands") from None
        if isinstance(op, scf.IfOp):
            check_yields(op)
        elif isinstance(op, scf.ForOp):
            check_carried_types(op)
    if isinstance(root, ModuleOp):
        check_expansion(root)
        with errors_at(root):
            architecture_of(root)
