"""Writes the table of ops: `python -m ascend_xdsl.tools.op_table > docs/ops.md`."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any

from xdsl.irdl import IRDLOperation, OptionalDef, VariadicDef
from xdsl.traits import CallableOpInterface, IsTerminator

from ..dialects import all_dialects
from ..dialects.ascend.base import AscendOp
from ..dialects.ascend.clauses import REQUIRED
from ..dialects.ascend.families import Elementwise
from ..dialects.ascir.base import AscirOp
from ..dialects.ascir.dtype_support import has_type_rules, support
from ..dialects.tile.base import TileOp
from ..dialects.tile.opaque import Opaque
from ..interpreters import registry, semantics
from ..interpreters.semantics.element_maps import element_function, keywords
from ..interpreters.tracer.elements import trace
from ..interpreters.tracer.scalars import NotTraceable
from ..numerics.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE
from ..numerics.dtypes import F32, I32
from ..numerics.typed_element import Element

_INTRODUCTION = """\
# Ops

Generated from the dialects by `python -m ascend_xdsl.tools.op_table > docs/ops.md`.

| Column | Meaning |
|---|---|
| Takes | Operands as `%name`, then clauses. Those in brackets may be left out. |
| Verifier | `types`: shapes and dtypes are checked. `arity`: only the count and kind of operands. |
| numpy | Whether the numpy interpreter runs it. |
| JIT | `compiled`, or what the JIT hands to numpy between its kernels. |
| 2201, 3510 | The first operand's dtypes, as upstream registers them; `-` if the chip lacks it. |

An op is not kept from running by a chip that lacks it. AscIR's `Data` nodes are the arguments of
`ascir.graph`. The tile framework does not register opcodes by chip, and each of its ops also takes
{tile_clauses}. [Element maths](numerics.md#element-maths) gives the accuracy."""

_CHIPS = ("2201", "3510")


def _takes(op: type[IRDLOperation]) -> str:
    words = []
    for name, definition in op.get_irdl_definition().operands:
        if isinstance(definition, OptionalDef):
            words.append(f"[%{name}]")
        else:
            words.append(f"%{name}..." if isinstance(definition, VariadicDef) else f"%{name}")
    if issubclass(op, AscendOp):
        family = next((base for base in (AscirOp, TileOp) if issubclass(op, base)), AscendOp)
        for name, clause in op.clauses().items():
            if name not in family.clauses():
                words.append(name if clause.default is REQUIRED else f"[{name}]")
    return f"`{' '.join(words)}`" if words else ""


def _verifier(op: type[IRDLOperation]) -> str:
    # IRDL wraps the op's `verify_` in one of its own.
    wrapped = inspect.getclosurevars(op.verify_).nonlocals["custom_verify"]
    has_rules = not wrapped.__module__.startswith("xdsl.")
    return "types" if has_rules and not issubclass(op, Opaque) else "arity"


def _is_traceable(op: type[Elementwise]) -> bool:
    function = element_function(op)
    dtype = F32 if "float" in op.KINDS else I32
    count = len(inspect.signature(function).parameters) - len(keywords(function))
    sources = (dtype,) * count
    known = {"dtype": dtype, "arch": DEFAULT_ARCHITECTURE, "relation": "eq"}
    options = {name: known.get(name, 1) for name in keywords(function)}
    try:
        trace(Element(function, sources, dtype, options))
    except NotTraceable:
        return False
    return True


@cache
def _host_steps(function: Callable[..., Any]) -> set[str]:
    """What an op's semantics may leave to numpy, going by their source and their helpers'."""
    steps: set[str] = set()
    found = [function]
    for current in found:  # The list grows as helpers are found.
        source = inspect.getsource(current)
        steps.update(re.findall(r"\bb\.call\(\s*([\w.]+)", source))
        for name in re.findall(r"(?<![\w.@])\w+", source):
            helper: Any = current.__globals__.get(name)
            is_ours = inspect.isfunction(helper) and helper.__module__.startswith(
                semantics.__name__
            )
            if is_ours and helper not in found:
                found.append(helper)
    return steps


@cache
def _engines(op: type[IRDLOperation]) -> tuple[str, str]:
    """Return the op's cells in the columns `numpy` and `JIT`."""
    if op.has_trait(IsTerminator) or op.has_trait(CallableOpInterface):
        return "yes", "compiled"
    if not registry.has_semantics(op) or issubclass(op, Opaque):
        return "no", "no"
    if issubclass(op, Elementwise) and not _is_traceable(op):
        return "yes", "numpy"
    steps = sorted(_host_steps(registry.semantics.dispatch(op)))
    return "yes", f"{', '.join(steps)} in numpy" if steps else "compiled"


def _dtypes(op: type[IRDLOperation], chip: str) -> str:
    if not issubclass(op, AscirOp) or not has_type_rules(op.upstream_name()):
        return ""
    if (found := support(op.upstream_name(), ARCHITECTURES[chip])) is None:
        return "-"
    return " ".join(map(str, found.input_dtypes() if found.inputs else found.output_dtypes()))


def _row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _sections(name: str) -> Iterator[str]:
    ops: list[Any] = sorted(all_dialects()[name]().operations, key=lambda op: op.__module__)
    chips = _CHIPS if name == "ascir" else ()
    columns = ("Op", "Upstream", "Takes", "Verifier", "numpy", "JIT", *chips)
    running = sum(_engines(op)[0] == "yes" for op in ops)
    yield f"## `{name}`\n\n{len(ops)} ops, of which {running} run."
    for module, family in groupby(ops, lambda op: op.__module__):
        rows = [_row(*columns), "|---" * len(columns) + "|"]
        for op in family:
            upstream = op.upstream_name() if issubclass(op, AscirOp | TileOp) else ""
            facts = (_takes(op), _verifier(op), *_engines(op), *(_dtypes(op, c) for c in chips))
            rows.append(_row(f"`{op.name}`", upstream, *facts))
        yield f"### {name}: {module.rpartition('.')[2]}\n\n" + "\n".join(rows)


def page() -> str:
    """Return the whole of `docs/ops.md`."""
    clauses = ", ".join(f"`{name}`" for name in TileOp.clauses())
    names = (name for name in all_dialects() if name != "machine")  # Its ops compute no values.
    sections = (section for name in names for section in _sections(name))
    return "\n\n".join((_INTRODUCTION.format(tile_clauses=clauses), *sections)) + "\n"


if __name__ == "__main__":
    sys.stdout.write(page())
