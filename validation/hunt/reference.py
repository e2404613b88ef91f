"""Runs a kernel's source on the numpy model, which gives the values that pypto owes it."""

from __future__ import annotations

import ast
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from ...numerics.architectures import as_architecture
from .eager import NUMBERS, Tensor, Trait, require
from .eager_ops import Eager
from .kernels import Argument, InvalidKernel, Kernel

Names = dict[str, Any]
"""The variables of a kernel at one point of its run."""
LARGEST_SCALAR = 2
"""A list of int32 holds numbers from 0 to this, so that a kernel may use them in offsets."""
_LARGEST_INPUT = 4
_ORDINARY = {"abs", "neg", "relu", "maximum", "minimum", "min", "shape", "assemble", "experimental"}
_MISTAKES = (
    ArithmeticError,
    AttributeError,
    LookupError,
    NameError,
    SyntaxError,
    TypeError,
    ValueError,
)


class Expected(NamedTuple):
    before: dict[str, np.ndarray]
    """The content of each argument before the call."""
    after: dict[str, np.ndarray]
    variables: Names
    """The last value of each variable, also of those in loops and branches."""
    traits: frozenset[Trait]
    work: int
    """The number of tiles that the run has computed."""


@lru_cache(4)
def expected_values(kernel: Kernel, avoided: frozenset[Trait] = frozenset()) -> Expected:
    """Choose inputs for the kernel and run it. Raises `InvalidKernel` if it breaks a rule."""
    pypto = Eager(as_architecture(kernel.arch), avoided)
    tensors = {each.name: new_argument(pypto, each) for each in kernel.arguments}
    first = {name: x.values for name, x in tensors.items()}
    variables = run(kernel.body, {"pypto": pypto, **tensors})
    before = {name: pypto.drawn.get(x, first[name]) for name, x in tensors.items()}
    after = {name: x.values for name, x in tensors.items()}
    require(any(before[name] is not after[name] for name in tensors), "it writes an argument")
    return Expected(before, after, variables, frozenset(pypto.traits), pypto.work)


def ingredients(kernel: Kernel) -> frozenset[str]:
    """The functions, options and traits that a kernel has, but for those that nearly all have."""
    names: set[str] = set(expected_values(kernel).traits)
    for node in ast.walk(ast.parse(kernel.body)):
        match node:
            case ast.Attribute(attr=name) | ast.keyword(arg=str(name)):
                names.add(name)
    return frozenset(x for x in names - _ORDINARY if not x.startswith(("set_", "DT_")))


def new_argument(pypto: Eager, argument: Argument) -> Tensor:
    """A tensor of small integers. They follow from its name, so they last through a reduction."""
    require(argument.dtype in (*NUMBERS, "DT_INT8"), "an argument holds floats, int32 or int8")
    random = np.random.default_rng(zlib.crc32(argument.name.encode()))
    is_list = len(argument.shape) == 1
    low, high = (0, LARGEST_SCALAR) if is_list else (-_LARGEST_INPUT, _LARGEST_INPUT)
    values = random.integers(low, high, argument.shape, endpoint=True).astype(float)
    require(values.size, "no tensor is empty")
    is_dynamic = bool(argument.dynamic_axes)
    tensor = Tensor(pypto, argument.dtype, argument.shape, values, is_dynamic, is_writable=True)
    pypto.undrawn.add(tensor)
    return tensor


def run(source: str, names: Names) -> Names:
    """Run statements, and return the last value of every variable.

    Each statement must be reached, or its rules would go unchecked.
    """
    reached, variables = set[ast.stmt](), Names()

    def run_block(block: Sequence[ast.stmt], names: Names) -> None:
        """What a loop or a branch defines is gone after it, as in pypto."""
        for statement in block:
            reached.add(statement)
            match statement:
                case ast.For(target=ast.Name(id=iterator)):
                    for step in evaluate(ast.unparse(statement.iter), names):
                        run_block(statement.body, {**names, iterator: step})
                case ast.If():
                    is_true = evaluate(ast.unparse(statement.test), names)
                    run_block(statement.body if is_true else statement.orelse, dict(names))
                case _:
                    execute(ast.unparse(statement), names)
        variables.update(names)

    with _as_rules():
        run_block(body := ast.parse(source).body, names)
    statements = (x for each in body for x in ast.walk(each) if isinstance(x, ast.stmt))
    require(reached.issuperset(statements), "every statement is reached")
    return variables


def evaluate(expression: str, names: Names) -> Any:
    """The value of an expression."""
    with _as_rules():
        return eval(_compiled(expression, "eval"), names)


def execute(statement: str, names: Names) -> None:
    """Run one simple statement."""
    with _as_rules():
        exec(_compiled(statement, "exec"), names)


@lru_cache(1024)
def _compiled(source: str, mode: str) -> CodeType:
    return compile(source, "<kernel>", mode)


@contextmanager
def _as_rules() -> Iterator[None]:
    """A missing name, a wrong axis or shapes that numpy refuses also make a kernel invalid."""
    try:
        yield
    except _MISTAKES as error:
        raise InvalidKernel(f"{type(error).__name__}: {error}") from error
