"""A kernel of the hunt, and the Python file that holds it."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Shape = tuple[int, ...]
_WIDTH = 100
_INDENT = " " * 4
_DECLARATION = re.compile(
    r"pypto\.Tensor\(\[(?P<extents>((\d+|pypto\.DYNAMIC)(, )?)+)\], pypto\.(?P<dtype>DT_\w+)\)"
)


class InvalidKernel(Exception):
    """The kernel breaks a rule, so pypto owes it nothing."""


@dataclass(frozen=True)
class Argument:
    name: str
    dtype: str
    """As pypto names it, such as `DT_FP32`."""
    shape: Shape
    """That of the tensor with which the kernel is called."""
    dynamic_axes: frozenset[int] = frozenset()

    def declaration(self) -> str:
        """The parameter with its annotation."""
        extents = (
            "pypto.DYNAMIC" if axis in self.dynamic_axes else str(extent)
            for axis, extent in enumerate(self.shape)
        )
        return f"{self.name}: pypto.Tensor([{', '.join(extents)}], pypto.{self.dtype})"


@dataclass(frozen=True)
class Kernel:
    arguments: tuple[Argument, ...]
    body: str
    """Python statements, not indented."""
    arch: str

    def function(self) -> str:
        """The decorated function, which is named `kernel`."""
        parameters = "".join(f"{_INDENT}{each.declaration()},\n" for each in self.arguments)
        body = textwrap.indent(self.body.strip(), _INDENT)
        return f"@pypto.frontend.jit\ndef kernel(\n{parameters}):\n{body}\n"

    def script(self, description: str) -> str:
        """A file that holds the kernel, and that checks its compilation when it is run."""
        shapes = "".join(f", {x.name}={list(x.shape)}" for x in self.arguments if x.dynamic_axes)
        comment = textwrap.fill(description, _WIDTH, initial_indent="# ", subsequent_indent="# ")
        return (
            f"{comment}\n\nimport pypto\n\n\n{self.function()}\n\n"
            'if __name__ == "__main__":\n'
            "    from ascend_xdsl.tools.hunt import replay\n\n"
            f'    replay(__file__, arch="{self.arch}"{shapes})\n'
        )

    @staticmethod
    def from_script(text: str, arch: str, shapes: Mapping[str, Sequence[int]]) -> Kernel:
        """The kernel in a `script`. `shapes` has those of the arguments with a dynamic axis."""
        function = next(each for each in ast.parse(text).body if isinstance(each, ast.FunctionDef))
        arguments = tuple(_argument(each, shapes.get(each.arg)) for each in function.args.args)
        return Kernel(arguments, "\n".join(map(ast.unparse, function.body)), arch)


def _argument(parameter: ast.arg, shape: Sequence[int] | None) -> Argument:
    """The argument that a parameter declares. `shape` gives the extents of its dynamic axes."""
    name, annotation = parameter.arg, ast.unparse(parameter.annotation or ast.Name(""))
    if not (declared := _DECLARATION.fullmatch(annotation)):
        raise InvalidKernel(f"'{name}' is declared like pypto.Tensor([8, 16], pypto.DT_FP32)")
    extents = declared["extents"].split(", ")
    dynamic = frozenset(axis for axis, each in enumerate(extents) if not each.isdigit())
    if not dynamic:
        shape = [int(each) for each in extents]
    if shape is None or len(shape) != len(extents):
        raise InvalidKernel(f"'{name}' has a dynamic axis, so replay needs {name}=[...]")
    return Argument(name, declared["dtype"], tuple(shape), dynamic)
