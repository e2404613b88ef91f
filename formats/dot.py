"""Graphviz pictures of any module: a colour for each dtype, and a shape of their own for casts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from io import StringIO
from typing import IO

from xdsl.context import Context
from xdsl.dialects import arith, scf
from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp, TensorType
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.target import Target

from ..dialects.ascend import operators
from ..dialects.ascend.attributes import format_list
from ..dialects.ascend.base import AscendOp
from ..dialects.ascend.families import CastLike
from ..dialects.ascend.functions import blocks_of, callee_name, function_name
from ..dialects.ascend.index_operands import tensors_of
from ..dialects.ascend.locations import node_name
from ..dialects.ascend.types import dtype_in, static_shape
from ..dialects.ascend.writes import destination_of
from ..dialects.ascir import types as ascir_types
from ..numerics.casts.rules import is_exact
from ..numerics.dtypes import DType

# Wide floats are cool and narrow ones warm. Integers are green, and bool is grey.
_FLOAT_COLOURS = {
    **{"f64": "#b3b8f0", "f32": "#b9dcf7", "f16": "#fdf0a6", "bf16": "#fdd0a2"},
    **{"hif8": "#f9aeae", "e4m3fn": "#f8bfdd", "e5m2": "#ecc0f2", "e8m0": "#dcc9bb"},
    **{"e2m1": "#e59aa8", "e1m2": "#d5a0c8"},
}
_INTEGER_COLOURS = {4: "#f0f9dc", 8: "#def3cf", 16: "#c5e9bd", 32: "#a9dbb0", 64: "#8fcdb4"}
_LOSSY, _MARKED = "#b2182b", "#ff0000"
_LINE = 60


@dataclass(frozen=True)
class DotTarget(Target):
    """The target that prints `to_dot` of a module."""

    name = "ascend-dot"

    def emit(self, ctx: Context, module: ModuleOp, output: IO[str]) -> None:
        output.write(to_dot(module))


@dataclass(frozen=True)
class ShortDotTarget(DotTarget):
    """The same target as `-t dot`, for `ascend-opt` alone.

    It is no part of the plug-in, because xDSL refuses to start if two plug-ins claim one name.
    """

    name = "dot"


def to_dot(module: Operation, marked: Collection[Operation] = ()) -> str:
    """Return a module as the text of a Graphviz graph.

    `marked` ops get a thick red border, and a cast that can change a value gets a dark red one.
    """
    drawing = _Drawing(frozenset(marked))
    lines = [
        "digraph {",
        '  graph [fontname="Helvetica", ranksep=0.3, ordering=in, color="#999999", labeljust=l];',
        '  node [fontname="Helvetica", fontsize=10, shape=box, style="filled,rounded"];',
        '  edge [fontname="Helvetica", fontsize=8, color="#555555", arrowsize=0.7];',
        *drawing.inside(module, "  "),
        *drawing.edges(module),
    ]
    return "\n".join(lines) + "\n}\n"


class _Drawing:
    def __init__(self, marked: frozenset[Operation]) -> None:
        self._marked = marked
        self._ids: dict[Operation | SSAValue, str] = {}

    def inside(self, parent: Operation, indent: str) -> Iterator[str]:
        """Yield the nodes for the regions of `parent`, with a cluster for an op with regions."""
        for block in blocks_of(parent):
            for argument in block.args:
                lines = [
                    argument.name_hint or f"argument {argument.index}",
                    value_type_text(argument),
                ]
                yield indent + self._node(argument, lines, dtype_of(argument), "shape=ellipse")
            for op in block.ops:
                if not op.regions:
                    yield indent + self._op(op)
                    continue
                title = (
                    f"{op.name} @{function_name(op)}" if "sym_name" in op.properties else op.name
                )
                yield f"{indent}subgraph cluster_{self._id(op)} {{"
                yield f"{indent}  label={_quoted([title])};"
                if op.operands or op.results:
                    yield f"{indent}  {self._op(op)}"
                yield from self.inside(op, indent + "  ")
                yield indent + "}"

    def edges(self, module: Operation) -> Iterator[str]:
        """Yield an edge for each use of a value. One into a written tensor is dashed."""
        for op in module.walk():
            into, last = destination_of(op), len(tensors_of(op)) - 1
            for position, value in enumerate(op.operands):
                source = value if isinstance(value, BlockArgument) else value.owner
                style = ""
                if into is value and position == last:
                    style = " [style=dashed]"
                elif isinstance(value.type, IndexType) and isinstance(op, AscendOp):
                    style = " [style=dotted]"
                elif len(tensors_of(op)) - (into is not None) > 1:
                    style = f' [headlabel="{position} ", labeldistance=1.6]'
                if isinstance(source, Operation | BlockArgument):
                    yield f"  {self._id(source)} -> {self._id(op)}{style};"
            if isinstance(op, scf.YieldOp) and op.operands and (parent := op.parent_op()):
                yield f"  {self._id(op)} -> {self._id(parent)} [style=dashed, constraint=false];"
            if isinstance(op, scf.ForOp):
                for argument in op.body.block.args:
                    yield f"  {self._id(op)} -> {self._id(argument)};"

    def _op(self, op: Operation) -> str:
        name, callee = node_name(op), callee_name(op)
        lines = [f"{name} = {op.name}" if name else op.name]
        lines += [f"@{callee}"] if callee else []
        style: list[str] = []
        if isinstance(op, CastLike | operators.CastOp):
            source, target = dtype_in(op.operands[0]), dtype_in(op.results[0])
            style.append("shape=hexagon, style=filled, margin=0")
            if not is_exact(source, target):
                style.append(f'color="{_LOSSY}", penwidth=2')
            lines.append(f"{source} → {target}{_rounding(op, source, target)}")
        elif isinstance(op, arith.ConstantOp) and isinstance(op.value, IntegerAttr):
            lines.append(str(op.value.value.data))
        elif clauses := clauses_of(op):
            lines.append(clauses)
        if op in self._marked:
            style.append(f'color="{_MARKED}", penwidth=5, class=marked')
        lines += map(value_type_text, op.results)
        return self._node(op, lines, dtype_of(op.results[0]) if op.results else None, *style)

    def _node(
        self, key: Operation | SSAValue, lines: list[str], dtype: DType | None, *style: str
    ) -> str:
        attributes = [f"label={_quoted(lines)}", f'fillcolor="{colour_of(dtype)}"', *style]
        return f"{self._id(key)} [{', '.join(attributes)}];"

    def _id(self, key: Operation | SSAValue) -> str:
        return self._ids.setdefault(key, f"n{len(self._ids)}")


def _rounding(op: CastLike | operators.CastOp, source: DType, target: DType) -> str:
    if not isinstance(op, CastLike) or is_exact(source, target):
        return f" {clauses_of(op)}".rstrip()
    mode, saturate = op.rounding()
    return f", {mode}{', saturating' * saturate}"


def clauses_of(op: Operation) -> str:
    """Return the text of the clauses that `op` has, which is empty for an op that is not ours."""
    printer = Printer(text := StringIO())
    if isinstance(op, AscendOp):
        for name, clause in op.clauses().items():
            if name in op.properties:
                clause.print(printer, op)
    return text.getvalue().strip()


def dtype_of(value: SSAValue) -> DType | None:
    """Return the dtype of a value's elements, or `None` if its type has none of Ascend's."""
    try:
        return dtype_in(value)
    except VerifyException:
        return None


def value_type_text(value: SSAValue) -> str:
    """Return a value's type in short form, such as `f16[s0, 4]`."""
    if (dtype := dtype_of(value)) is None:
        return str(value.type)
    if isinstance(value.type, TensorType):
        return f"{dtype}{format_list(static_shape(value))}"
    if isinstance(value.type, ascir_types.TensorType):
        return f"{dtype}{value.type.layout_text()}"
    return dtype.name


def colour_of(dtype: DType | None) -> str:
    """Return the fill colour for a dtype, as `#rrggbb`."""
    if dtype is None:
        return "#ffffff"
    if dtype.is_integer:
        return _INTEGER_COLOURS[dtype.bits]
    return _FLOAT_COLOURS.get(dtype.name, "#e0e0e0")


def printable(text: str) -> str:
    """Return `text` with its control characters escaped, so that no name can steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _quoted(lines: list[str]) -> str:
    """Graphviz reads backslashes and HTML entities even within quotes."""

    def escaped(line: str) -> str:
        line = line if len(line) <= _LINE else f"{line[: _LINE - 1]}…"
        return printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")

    return '"' + "\\n".join(map(escaped, lines)) + '"'
