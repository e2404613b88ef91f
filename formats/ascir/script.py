"""Reading a builder script from its syntax tree. Nothing in it is ever executed.

This module follows the Python: assignments, calls and plain functions. `script_api` plays the
part of upstream's `ascir` module.
"""

from __future__ import annotations

import ast
import warnings
from collections import ChainMap
from collections.abc import MutableMapping, Sequence
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ...dialects.ascend.sizes import Expr, Size
from ...numerics.architectures import Architecture
from ...numerics.errors import AscendError, unknown_name
from ...numerics.limits import NESTING, SCRIPT_STEPS
from . import expressions
from .builder import build
from .records import LineError, in_file
from .script_api import Api
from .script_values import Member, as_axis, as_size, describe

Scope = MutableMapping[str, Any]
_PACKAGES = ("autofuse", "pyautofuse", "compiler", "python")
_ALWAYS_THERE = ("ascir", "ascir_api", "Autofuser", "AutofuserOptions", "Schedule", "CodeGen")


def read(text: str, name: str, architecture: Architecture | None) -> ModuleOp:
    """Return the module that a builder script describes. `name` is the file's, for errors."""
    with in_file(name):
        tree = _parse(text)
        reader = _Reader(len(text), "floordiv" if _is_inductors(tree) else "/")
        api = reader.api
        try:
            reader.run(tree.body, reader.globals)
            graphs = api.finished_graphs()
        except AscendError as error:
            raise LineError(api.line, error.cause) from None
        except RecursionError:
            raise LineError(api.line, "the script is nested too deeply") from None
        chip = architecture or api.architecture
        return build(graphs, name, chip, dtypes_are_legal=api.checks_dtypes)


def _parse(text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):  # Inductor's notes hold stray escapes.
            return ast.parse(text)
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None), getattr(error, "msg", error)
        raise LineError(line or 1, f"not valid Python: {cause}") from None
    except (RecursionError, MemoryError):
        raise AscendError("the script is nested too deeply") from None


def _is_inductors(tree: ast.Module) -> bool:
    """Whether Inductor wrote the script, in which case `/` means floor division.

    Its scripts define `PythonMod` at the top, or make an `Autofuser` with `graph_type=1` at the
    end.
    """
    for statement in tree.body:
        match statement:
            case ast.FunctionDef(name="PythonMod"):
                return True
            case ast.Assign(
                value=ast.Call(func=ast.Name(id="Autofuser"), args=[ast.Call() as call])
            ):
                for keyword in call.keywords:
                    match keyword:
                        case ast.keyword(arg="graph_type", value=ast.Constant(value=1)):
                            return True
    return False


class _Return(Exception):
    def __init__(self, value: Any) -> None:
        self.value = value


class _Reader:
    """Interprets the small part of Python that builder scripts use."""

    def __init__(self, length: int, slash: str) -> None:
        self.api = Api(self.spend)
        self.globals: Scope = {}
        self._slash = slash
        self._depth, self._max_depth = 0, NESTING.value
        # Straight-line code takes fewer steps than it has characters. Functions can take more.
        self._extra_steps, self._max_extra_steps = -length, SCRIPT_STEPS.value

    def spend(self, steps: int) -> None:
        """Count `steps` of work, and refuse a script that takes too many."""
        self._extra_steps += steps
        if self._extra_steps > self._max_extra_steps:
            SCRIPT_STEPS.check(self._extra_steps, "the script")

    def run(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        """Interpret `statements`, with `scope` for their variables."""
        for statement in statements:
            self.api.line = statement.lineno
            self.spend(1)
            self._statement(statement, scope)

    def _statement(self, statement: ast.stmt, scope: Scope) -> None:
        match statement:
            case ast.Assign(targets=targets, value=value):
                result = self._value(value, scope)
                for target in targets:
                    self._assign(target, result, scope)
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                self._assign(target, self._value(value, scope), scope)
            case ast.Expr(value=ast.Call(func=ast.Name(id="print"))) | ast.Assert() | ast.Pass():
                pass
            case ast.Expr(value=value):
                self._value(value, scope)
            case ast.Import(names=aliases):
                for alias in aliases:
                    root = alias.name.partition(".")[0]
                    scope[alias.asname or root] = _imported(alias.name if alias.asname else root)
            case ast.ImportFrom(module=module, names=aliases):
                for alias in aliases:
                    scope[alias.asname or alias.name] = _imported(f"{module}.{alias.name}")
            case ast.FunctionDef(decorator_list=[]) if scope is self.globals:
                scope[statement.name] = statement
            case ast.Return(value=value) if scope is not self.globals:
                raise _Return(value and self._value(value, scope))
            case ast.If(orelse=[]) if ast.unparse(statement.test) == "__name__ == '__main__'":
                self.run(statement.body, scope)
            case _:
                raise _not_read(statement)

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope[name] = value
            case ast.Attribute(value=owner, attr=name):
                self.api.assign(self._value(owner, scope), name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                values = [value] * len(targets) if value is Api.COMPILED else value
                if not isinstance(values, list) or len(values) != len(targets):
                    raise AscendError(f"cannot unpack {describe(value)} into {len(targets)} names")
                for element, item in zip(targets, values, strict=True):
                    self._assign(element, item, scope)
            case _:
                raise _not_read(target)

    def _value(self, tree: ast.expr, scope: Scope) -> Any:
        self.spend(1)
        self._depth += 1
        if self._depth > self._max_depth:
            NESTING.check(self._depth, "the script")
        value = self._evaluate(tree, scope)
        self._depth -= 1
        if isinstance(value, list | dict):
            self.spend(len(value))
        elif isinstance(value, Expr):
            self.spend(len(repr(value)) // 8)
        return value

    def _evaluate(self, tree: ast.expr, scope: Scope) -> Any:
        match tree:
            case ast.Name(id=name):
                return self._look_up(name, scope)
            case ast.Attribute(value=owner, attr=name):
                found = self._value(owner, scope)
                if isinstance(found, Member) and found.owner is None:
                    return self.api.get_global(_imported(f"{found.path}.{name}"))
                return self.api.get(found, name)
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._value(item, scope) for item in items]
            case ast.Call():
                return self._call(tree, scope)
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=float() as number)):
                return -number
            case ast.BinOp() | ast.UnaryOp():
                return expressions.arithmetic(tree, lambda x: self._size(x, scope), self._slash)
            case ast.Subscript(value=owner, slice=index):
                return _item(self._value(owner, scope), self._value(index, scope))
            case ast.Dict(keys=keys, values=values) if all(keys):
                pairs = zip(filter(None, keys), values, strict=True)
                return {
                    as_axis(self._value(key, scope)): self._value(value, scope)
                    for key, value in pairs
                }
        raise _not_read(tree)

    def _size(self, tree: ast.expr, scope: Scope) -> Size:
        return as_size(self._value(tree, scope))

    def _look_up(self, name: str, scope: Scope) -> Any:
        if name in scope:
            return scope[name]
        if name in expressions.FUNCTION_NAMES:
            return Member(None, f"ascir.{name}")
        if name in _ALWAYS_THERE:
            return Member(None, name)
        if name in ("inf", "nan"):  # Upstream prints such a float attribute as a bare name.
            return float(name)
        raise AscendError(unknown_name("name", name, (*scope, *_ALWAYS_THERE)))

    def _call(self, call: ast.Call, scope: Scope) -> Any:
        name = call.func.id if isinstance(call.func, ast.Name) else None
        if name in expressions.ROUNDING_FUNCTIONS:
            # Division is exact in here. Inductor may also have called a node `floor`.
            slash, self._slash = self._slash, "/"
            sizes = [self._size(arg, scope) for arg in call.args]
            self._slash = slash
            return expressions.call(name, sizes)
        function = self._value(call.func, scope)
        arguments = [self._value(arg, scope) for arg in call.args]
        if not all(keyword.arg for keyword in call.keywords):
            raise _not_read(call)
        keywords = {
            str(keyword.arg): self._value(keyword.value, scope) for keyword in call.keywords
        }
        if isinstance(function, ast.FunctionDef):
            return self._enter(function, arguments, keywords)
        if not isinstance(function, Member):
            raise AscendError(f"cannot call {describe(function)}")
        return self.api.call(function, arguments, keywords)

    def _enter(self, function: ast.FunctionDef, arguments: list[Any], keywords: Scope) -> Any:
        declared = function.args
        if declared.vararg or declared.kwarg or declared.kwonlyargs or declared.posonlyargs:
            raise AscendError(f"'{function.name}' has parameters of a kind that we do not read")
        names = [arg.arg for arg in declared.args]
        self.spend(len(names))
        given = dict(zip(names, arguments, strict=False), **keywords)
        is_too_many = len(given) < len(arguments) + len(keywords)
        for name, default in zip(reversed(names), reversed(declared.defaults), strict=False):
            if name not in given:
                given[name] = self._value(default, self.globals)
        if is_too_many or set(given) != set(names):
            raise AscendError(f"'{function.name}' takes the arguments ({', '.join(names)})")
        line, result = self.api.line, None
        try:
            self.run(function.body, ChainMap(given, self.globals))
        except _Return as returned:
            result = returned.value
        self.api.line = line
        return result


def _imported(path: str) -> Member:
    """Return what an import of `path` binds. `ascir` is one module, in whichever package."""
    parts = [part for part in path.split(".") if part]
    while parts and parts[0] in _PACKAGES:
        del parts[0]
    return Member(None, ".".join(parts))


def _item(items: Any, index: Any) -> Any:
    if not isinstance(items, list) or not isinstance(index, int):
        raise AscendError(f"cannot index {describe(items)} with {describe(index)}")
    if not -len(items) <= index < len(items):
        raise AscendError(f"{describe(items)} has no item {describe(index)}")
    return items[index]


def _not_read(tree: ast.AST) -> AscendError:
    text = ast.unparse(tree).partition("\n")[0][:60]
    return AscendError(
        f"cannot read '{text}': a script is never run, so it may hold only imports, "
        "assignments, calls of the ascir API and plain functions"
    )
