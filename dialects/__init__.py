"""The `ascend`, `ascir` and `tile` dialects."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute
from xdsl.utils.exceptions import VerifyException


def _load(name: str) -> Dialect:
    return getattr(import_module(f".{name}", __name__), name.capitalize())


def all_dialects() -> dict[str, Callable[[], Dialect]]:
    return {name: partial(_load, name) for name in ("ascend", "ascir", "tile")}


class _Context(Context):
    """Looks for plug-ins only when it meets an unknown dialect, because the search is slow."""

    def get_optional_op(self, name: str, **options: Any) -> type[Operation] | None:
        return super().get_optional_op(self._provide(name), **options)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        return super().get_optional_type(self._provide(name))

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        return super().get_optional_attr(self._provide(name))

    def _provide(self, name: str) -> str:
        dialect, dot, _ = name.partition(".")
        if dot and dialect not in self.registered_dialect_names:
            from xdsl.universe import Universe

            if factory := Universe.get_multiverse().all_dialects.get(dialect):
                self.register_dialect(dialect, factory)
        return name


def new_context() -> Context:
    """A context that loads our dialects, xDSL's and its plug-ins' when the text asks for them."""
    context = _Context()
    for name, factory in {**get_all_dialects(), **all_dialects()}.items():
        context.register_dialect(name, factory)
    return context


def verify(root: Operation) -> None:
    """`root.verify()`, with the place and the cause of a failure in an op of any dialect."""
    from .ascend.attributes import architecture_of
    from .ascend.functions import check_expansion, check_order
    from .ascend.places import blame, blaming

    for op in root.walk(region_first=True):
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            raise blame(op, error) from None
        if op.regions:
            check_order(op)
    if isinstance(root, ModuleOp):
        check_expansion(root)
        with blaming(root):
            architecture_of(root)
