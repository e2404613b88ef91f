"""Shortens a kernel for as long as it stays valid and keeps its fault.

The edits work on lines of text, and may give nonsense. The numpy model throws that out, which is
far cheaper than a compilation.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, takewhile

from .eager import Trait
from .kernels import Argument, InvalidKernel, Kernel
from .reference import evaluate, expected_values

_VARIABLE = re.compile(r"\b([a-z]+)\d+\b")
_NUMBER = re.compile(r"(?<![\w.-])\d+(?![\w.])")
_DEFINITION = re.compile(r"(\s*)(\w+) = (.*)")
_STORE = re.compile(r"(\s*)(?:\w+\[:\] = |pypto\.assemble\()(\w+)")
_LOOP = re.compile(r"\s*for (\w+) in ")
_OPTIONAL = re.compile(r", (unroll_list=\[.*?\]|valid_shape=\[.*?\]|extend_params=\{.*?\})")
_VECTOR_TILE = "pypto.set_vec_tile_shapes"


def reduced(kernel: Kernel, keeps_fault: Callable[[Kernel], bool]) -> Kernel:
    """A kernel that no single edit makes simpler. `keeps_fault` is asked about valid ones only."""
    tried = {kernel}

    def is_better(candidate: Kernel) -> bool:
        if candidate in tried:
            return False
        tried.add(candidate)
        # A new trait would bring a fault of its own, which could pass for this one.
        current = expected_values(kernel)
        try:
            work = expected_values(candidate, frozenset(Trait) - current.traits).work
        except InvalidKernel:
            return False
        return work <= current.work + 1 and keeps_fault(candidate)

    start = None
    while kernel != start:
        start = kernel
        for edit in _EDITS:
            # After a success an edit goes on from the same place, and not from the top.
            position = 0
            while better := next(
                (
                    (number, candidate)
                    for number, each in islice(enumerate(edit(kernel)), position, None)
                    if is_better(candidate := _pruned(each))
                ),
                None,
            ):
                position, kernel = better
    return _renumbered(kernel)


def _lines(kernel: Kernel) -> list[tuple[int, str]]:
    """With their numbers, and the last first, since little depends on that."""
    return list(enumerate(kernel.body.splitlines()))[::-1]


def _edited(kernel: Kernel, start: int, new: Sequence[str], count: int = 1) -> Kernel:
    """The kernel with `count` lines from `start` on replaced."""
    lines = kernel.body.splitlines()
    return replace(kernel, body="\n".join([*lines[:start], *new, *lines[start + count :]]))


def _substituted(kernel: Kernel, name: str, text: object) -> Kernel:
    return replace(kernel, body=re.sub(rf"\b{name}\b", str(text), kernel.body))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _block_under(lines: Sequence[str], header: int) -> list[str]:
    return list(takewhile(lambda x: _depth(x) > _depth(lines[header]), lines[header + 1 :]))


def _variables(text: str) -> list[str]:
    return list(dict.fromkeys(each[0] for each in _VARIABLE.finditer(text)))


def _pruned(kernel: Kernel) -> Kernel:
    """The kernel without unused tensors and arguments, idle tiles and empty blocks."""
    while True:
        lines = kernel.body.splitlines()
        mentions = Counter(each[0] for each in _VARIABLE.finditer(kernel.body))
        kept: list[str] = []
        for line, following in zip(lines, [*lines[1:], None], strict=False):
            defined = _DEFINITION.fullmatch(line)
            ends_block = following is None or _depth(following) < _depth(line)
            is_idle = "pypto.set_" in line and ends_block
            is_idle |= _VECTOR_TILE in line and _VECTOR_TILE in (following or "")
            is_empty = line.endswith(":") and _depth(following or "") <= _depth(line)
            if not (is_idle or is_empty or (defined and mentions[defined[2]] == 1)):
                kept.append(line)
        if kept == lines:
            return replace(kernel, arguments=tuple(x for x in kernel.arguments if mentions[x.name]))
        kernel = replace(kernel, body="\n".join(kept))


def _with_argument(kernel: Kernel, prefix: str, dtype: str, shape: Sequence[int]) -> Kernel:
    """The kernel with one more argument, under a new name."""
    taken = (int(each[0].removeprefix(each[1])) for each in _VARIABLE.finditer(kernel.body))
    argument = Argument(f"{prefix}{max(taken) + 1}", dtype, tuple(shape))
    return replace(kernel, arguments=(*kernel.arguments, argument))


def _drop_stores(kernel: Kernel) -> Iterator[Kernel]:
    for number, line in _lines(kernel):
        if _STORE.match(line):
            yield _edited(kernel, number, [])


def _drop_settings(kernel: Kernel) -> Iterator[Kernel]:
    for number, line in _lines(kernel):
        if ".set_" in line:
            yield _edited(kernel, number, [])
        for each in _OPTIONAL.finditer(line):
            yield _edited(kernel, number, [line.replace(each[0], "")])


def _store_operands(kernel: Kernel) -> Iterator[Kernel]:
    """In the place of a result, store a tensor that it comes from."""
    types = expected_values(kernel).variables
    sources = {x[2]: x[3] for _, line in _lines(kernel) if (x := _DEFINITION.fullmatch(line))}
    for number, line in _lines(kernel):
        store = _STORE.match(line)
        for name in _variables(sources.get(store[2], "")) if store else ():
            if store and name in sources and not isinstance(x := types[name], int):
                wider = _with_argument(kernel, "out", x.dtype, x.shape)
                out = wider.arguments[-1].name
                text = f"pypto.assemble({name}, {[0] * len(x.shape)}, {out})"
                tile = f"{_VECTOR_TILE}{(*x.shape[:-1], -(-x.shape[-1] // 16) * 16)}"
                for new in ([f"{out}[:] = {name}"], [text], [tile, text]):
                    yield _edited(wider, number, [store[1] + each for each in new])


def _widen_tiles(kernel: Kernel) -> Iterator[Kernel]:
    """Double an extent of a vector tile, if that leaves fewer tiles."""
    work = expected_values(kernel).work
    for number, line in _lines(kernel):
        for each in _NUMBER.finditer(line) if _VECTOR_TILE in line else ():
            wider = f"{line[: each.start()]}{2 * int(each[0])}{line[each.end() :]}"
            with suppress(InvalidKernel):
                if expected_values(candidate := _edited(kernel, number, [wider])).work < work:
                    yield candidate


def _fold_constants(kernel: Kernel) -> Iterator[Kernel]:
    class Folder(ast.NodeTransformer):
        def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
            self.generic_visit(node)
            if isinstance(node.left, ast.Constant) and isinstance(node.right, ast.Constant):
                return ast.Constant(evaluate(ast.unparse(node), {}))
            return node

    yield replace(kernel, body=ast.unparse(Folder().visit(ast.parse(kernel.body))))


def _simplify_definitions(kernel: Kernel) -> Iterator[Kernel]:
    """Let an operand, a new input, a plain sum or a constant stand for a result."""
    types = expected_values(kernel).variables
    for number, line in _lines(kernel):
        if not (defined := _DEFINITION.fullmatch(line)):
            continue
        indent, name, source = defined.groups()
        without, result = _edited(kernel, number, []), types[name]
        if isinstance(result, int):
            yield _substituted(without, name, result)
            continue
        for operand in _variables(source):
            yield _substituted(without, name, operand)
        wider = _with_argument(kernel, "x", result.dtype, result.shape)
        rest = [x for x in without.body.splitlines() if not _writes(x, name)]
        yield _substituted(replace(wider, body="\n".join(rest)), name, wider.arguments[-1].name)
        for operand in _variables(source):
            yield _edited(kernel, number, [f"{indent}{name} = {operand} + 1.0"])


def _writes(line: str, name: str) -> bool:
    return bool(re.match(rf"\s*({name}\[:\]|pypto\.assemble\(.*, {name}\)$)", line))


def _inline_blocks(kernel: Kernel) -> Iterator[Kernel]:
    """Keep one branch of a condition, or one step of a loop."""
    lines, steps = kernel.body.splitlines(), expected_values(kernel).variables
    for number, line in _lines(kernel):
        block = _block_under(lines, number)
        count, choices = 1 + len(block), [block]
        if lines[number + count : number + count + 1] == [" " * _depth(line) + "else:"]:
            choices.append(_block_under(lines, number + count))
            count += 1 + len(choices[1])
        for chosen in choices if block and line.strip() != "else:" else ():
            flat = _edited(kernel, number, [each[4:] for each in chosen], count)
            loop = _LOOP.match(line)
            yield from (
                (_substituted(flat, loop[1], n) for n in (0, steps[loop[1]])) if loop else [flat]
            )


def _simplify_arguments(kernel: Kernel) -> Iterator[Kernel]:
    """Make dynamic axes static, and narrow floats wide."""
    for position, each in enumerate(kernel.arguments):
        if each.dynamic_axes:
            arguments = list(kernel.arguments)
            arguments[position] = replace(each, dynamic_axes=frozenset())
            body = kernel.body.replace(f"{each.name}.shape[0]", str(each.shape[0]))
            yield replace(kernel, arguments=tuple(arguments), body=body)
    for narrow in ("DT_FP16", "DT_BF16"):
        wide = (replace(x, dtype=x.dtype.replace(narrow, "DT_FP32")) for x in kernel.arguments)
        yield replace(kernel, arguments=tuple(wide), body=kernel.body.replace(narrow, "DT_FP32"))


def _shrink_numbers(kernel: Kernel) -> Iterator[Kernel]:
    """Change a number wherever it stands, alone or with its multiples, so that shapes agree."""

    def mapped(new: dict[int, int]) -> Kernel:
        body = _NUMBER.sub(lambda each: str(new.get(int(each[0]), each[0])), kernel.body)
        shrunk = (replace(x, shape=tuple(new.get(n, n) for n in x.shape)) for x in kernel.arguments)
        return replace(kernel, arguments=tuple(shrunk), body=body)

    numbers = {*map(int, _NUMBER.findall(kernel.body))}
    numbers |= {extent for each in kernel.arguments for extent in each.shape}
    for number in sorted(numbers - {0, 1, 2}, reverse=True):
        for smaller in (x for x in dict.fromkeys([2, 8, number // 2]) if 1 < x < number):
            yield mapped({number: smaller})
            yield mapped({n: n // number * smaller for n in numbers if n % number == 0})


def _renumbered(kernel: Kernel) -> Kernel:
    """The kernel with its arguments in a natural order, and its other variables counted from 1.

    Arguments keep their names, from which their values follow.
    """
    counts, new = Counter[str](), {each.name: each.name for each in kernel.arguments}
    for each in _VARIABLE.finditer(kernel.body):
        if each[0] not in new:
            counts[each[1]] += 1
            new[each[0]] = f"{each[1]}{counts[each[1]]}"
    return replace(kernel, body=_VARIABLE.sub(lambda each: new[each[0]], kernel.body))


_EDITS = (
    _drop_stores,
    _inline_blocks,
    _store_operands,
    _simplify_definitions,
    _drop_settings,
    _widen_tiles,
    _fold_constants,
    _simplify_arguments,
    _shrink_numbers,
)
