"""Writes a kernel line by line, and runs each line on the numpy model to see that it is valid."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random
from typing import NamedTuple, TypeVar

from ...numerics.architectures import as_architecture
from .eager import BLOCK_BYTES, DTYPES, NUMBERS, Trait, count_tiles, require
from .eager_ops import Eager
from .kernels import Argument, InvalidKernel, Kernel, Shape
from .reference import LARGEST_SCALAR, Names, evaluate, execute, new_argument, run

_T = TypeVar("_T")
Extent = tuple[int, ...]
"""A valid extent in each step of the loops around the line that is being written."""


@dataclass(frozen=True)
class Style:
    """What the parts of one kernel have in common. Few sizes make shapes meet by chance."""

    arch: str
    dtypes: Sequence[str]
    ranks: Sequence[int]
    extents: Sequence[int]
    last_extents: Sequence[int]
    most_elements: int
    most_tiles: int
    tile_bytes: int
    retiling: float
    """The chance that an op gets a new tile, though the last one would do."""
    partial: float
    """The chance that a view has a smaller valid shape for no other reason."""
    avoided: frozenset[Trait]


class Value(NamedTuple):
    name: str
    dtype: str
    shape: Shape
    valid: tuple[Extent, ...]

    def __str__(self) -> str:
        return self.name

    @property
    def rank(self) -> int:
        return len(self.shape)


class Loop(NamedTuple):
    """A loop whose steps each take `block` elements of an axis of `extent`."""

    iterator: str
    extent: int
    block: int
    is_dynamic: bool
    offset: str
    valid: str
    """The name of the number of elements that a step has."""


def replaced(items: Sequence[_T], position: int, item: _T) -> tuple[_T, ...]:
    """The items with one of them replaced."""
    return (*items[:position], item, *items[position + 1 :])


def listed(items: Sequence[object]) -> str:
    """The source of a list."""
    return f"[{', '.join(map(str, items))}]"


class Writer:
    def __init__(self, random: Random, style: Style) -> None:
        self.random, self.style = random, style
        self.loops: list[Loop] = []
        self.lines: list[str] = []
        self.live: list[str] = []
        """The tensors that the next line may use."""
        self.used: set[str] = set()
        self._pypto = Eager(as_architecture(style.arch), style.avoided)
        self._arguments: list[Argument] = []
        self._steps: list[Names] = [{"pypto": self._pypto}]
        """The variables in each step of the loops around the next line."""
        self._scalars: list[str] = []
        self._picked = ""
        self._depth = self._names = 0

    def kernel(self) -> Kernel:
        """What has been written so far."""
        return Kernel(tuple(self._arguments), "\n".join(self.lines), self.style.arch)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def new_name(self, prefix: str) -> str:
        self._names += 1
        return f"{prefix}{self._names}"

    def attempt(self, write: Callable[[Writer], object]) -> bool:
        """Call `write`, and take its lines back if they break a rule. Returns whether they stay."""
        lists = self.lines, self.live, self._arguments, self._scalars
        lengths, used, pypto = list(map(len, lists)), set(self.used), self._pypto
        tiles = pypto.vector_tile, pypto.cube_tile
        try:
            write(self)
        except InvalidKernel:
            for each, length in zip(lists, lengths, strict=True):
                del each[length:]
            self.used, (pypto.vector_tile, pypto.cube_tile) = used, tiles
            return False
        return True

    def write(self, line: str) -> None:
        """Add a line that is not run now. The run of the whole kernel checks it."""
        self.lines.append("    " * self._depth + line)

    def statement(self, line: str) -> None:
        """Add a line, and run it in each step."""
        for names in self._steps:
            execute(line, names)
        self.write(line)

    def define(self, expression: str, prefix: str = "v") -> Value:
        """Add a line that gives a new tensor a name."""
        name = self.new_name(prefix)
        self.statement(f"{name} = {expression}")
        self.live.append(name)
        return self.value(name)

    def scalar(self, expression: str) -> str:
        """Add a line that names a size, for use in valid shapes. Returns the name."""
        name = self.new_name("n")
        self.statement(f"{name} = {expression}")
        self._scalars.append(name)
        return name

    def argument(
        self, prefix: str, dtype: str, shape: Sequence[int], dynamic_axes: Collection[int] = ()
    ) -> str:
        """Add an argument, and return its name."""
        argument = Argument(self.new_name(prefix), dtype, tuple(shape), frozenset(dynamic_axes))
        self._arguments.append(argument)
        tensor = new_argument(self._pypto, argument)
        for names in self._steps:
            names[argument.name] = tensor
        return argument.name

    def value(self, name: str) -> Value:
        tensors = [names[name] for names in self._steps]
        valid = tuple(zip(*(each.valid for each in tensors), strict=True))
        return Value(name, tensors[0].dtype, tensors[0].shape, valid)

    def is_view(self, x: Value) -> bool:
        return self._steps[0][x.name].is_view

    def extent(self, expression: object) -> Extent:
        """The value of a number or an expression in each step."""
        return tuple(evaluate(str(expression), names) for names in self._steps)

    def whole(self, shape: Sequence[int]) -> tuple[Extent, ...]:
        """The valid extents of a tensor that has no padding."""
        return tuple((each,) * len(self._steps) for each in shape)

    def valid_shape(self, shape: Sequence[int], valid: Sequence[Extent]) -> str:
        """The source of a keyword argument after others, or nothing if all is valid."""
        if tuple(valid) == self.whole(shape):
            return ""
        return f", valid_shape={listed([self._source_of(each) for each in valid])}"

    def _source_of(self, extent: Extent) -> str:
        if len(set(extent)) == 1:
            return str(extent[0])
        for name in self._scalars:
            factor = extent[0] // self.extent(name)[0]
            if self.extent(source := name if factor == 1 else f"{name} * {factor}") == extent:
                return source
        raise InvalidKernel("the extent has a name")

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Indent what is written inside. Its tensors and its tiles end with it."""
        self.write(header)
        live, scalars = list(self.live), list(self._scalars)
        self._depth += 1
        self._pypto.vector_tile = ()
        yield
        self._depth -= 1
        self.live, self._scalars, self._pypto.vector_tile = live, scalars, ()

    @contextmanager
    def loop(self, iterator: str, steps: range, header: str) -> Iterator[None]:
        """`block`, for a loop. The caller adds to `loops` what it goes over."""
        outer, depth = self._steps, len(self.loops)
        self._steps = [{**names, iterator: step} for names in outer for step in steps]
        self._pypto.body += 1
        with self.block(header):
            yield
        inner, self._steps = self._steps[0], outer
        del self.loops[depth:]
        for names in outer:
            names.update({each.name: inner[each.name] for each in self._arguments})

    def catch_up(self) -> None:
        """Run the whole kernel so far, so that what its loops have stored can be used."""
        self._pypto = Eager(as_architecture(self.style.arch), self.style.avoided)
        names: Names = {each.name: new_argument(self._pypto, each) for each in self._arguments}
        self._steps = [{"pypto": self._pypto, **names}]
        run("\n".join(self.lines), self._steps[0])

    def new_extent(self, is_last: bool) -> int:
        return self.random.choice(self.style.last_extents if is_last else self.style.extents)

    def new_shape(self, rank: int) -> Shape:
        shape = [self.new_extent(axis == rank - 1) for axis in range(rank)]
        while math.prod(shape) > self.style.most_elements:
            axis = self.random.randrange(rank - 1)
            shape[axis] = -(-shape[axis] // 2)
        return tuple(shape)

    def pick(self, dtypes: Sequence[str] = NUMBERS, ranks: Sequence[int] = (2, 3, 4)) -> Value:
        """An operand: the last result, the last operand again, an older tensor or a new input."""
        values = [x for x in map(self.value, self.live) if x.dtype in dtypes and x.rank in ranks]
        if values and self.chance(0.93):
            again = next((x for x in values if x.name == self._picked), values[-1])
            choices = [values[-1], again, self.random.choice(values)]
            chosen = self.random.choices(choices, [2, 1, 1])[0]
        else:
            chosen = self.new_input(dtypes, ranks)
        self.used.add(chosen.name)
        self._picked = chosen.name
        return chosen

    def new_input(self, dtypes: Sequence[str] = NUMBERS, ranks: Sequence[int] = (2, 3, 4)) -> Value:
        """A tensor of any shape. In a loop it is mostly the step's block of a larger one."""
        random, style = self.random, self.style
        dtype = random.choice([each for each in style.dtypes if each in dtypes] or dtypes)
        shape = self.new_shape(random.choice([x for x in style.ranks if x in ranks] or ranks))
        valid = self.whole(shape)
        if self.chance(style.partial):
            axis = random.randrange(len(shape))
            valid = replaced(valid, axis, self.extent(random.randint(1, shape[axis])))
        axes = sorted(range(len(shape)), key=lambda axis: axis + 3 * random.random())
        for loop, axis in zip(self.loops, axes, strict=False):
            shape = replaced(shape, axis, loop.block)
            valid = replaced(valid, axis, self.extent(loop.valid))
        return self.load(dtype, shape, valid)

    def operand(self, dtype: str, shape: Sequence[int], valid: Sequence[Extent]) -> Value:
        """A tensor of just this type: one that is there already, or else a new input."""
        wanted = dtype, tuple(shape), tuple(valid)
        values = [each for each in map(self.value, self.live) if each[1:] == wanted]
        is_old = values and self.chance(0.8)
        chosen = self.random.choice(values) if is_old else self.load(dtype, shape, valid)
        self.used.add(chosen.name)
        return chosen

    def load(self, dtype: str, shape: Sequence[int], valid: Sequence[Extent]) -> Value:
        """A new argument, or a view of one."""
        require(math.prod(shape) <= 16 * self.style.most_elements, "tensors are small")
        whole, offsets, dynamic = list(shape), list[object]([0] * len(shape)), list[int]()
        implied = list(self.whole(shape))
        for loop in self.loops:
            step = loop.block, self.extent(loop.valid)
            axes = [n for n, x in enumerate(zip(shape, valid, strict=True)) if x == step]
            if free := [axis for axis in axes if offsets[axis] == 0]:
                axis = self.random.choice(free)
                whole[axis], offsets[axis], implied[axis] = loop.extent, loop.offset, valid[axis]
                dynamic += [axis] * loop.is_dynamic
        axis = self.random.randrange(len(shape))
        if offsets[axis] == 0 and self.chance(0.15):
            whole[axis], offsets[axis] = self._window(shape[axis])
        name = self.argument("x", dtype, whole, dynamic)
        if whole == list(shape) and implied == list(valid) and not any(offsets):
            self.live.append(name)
            return self.value(name)
        is_given = implied != list(valid) or self.chance(0.5)
        keyword = self.valid_shape(shape, valid) * is_given
        return self.define(f"pypto.view({name}, {listed(shape)}, {listed(offsets)}{keyword})")

    def _window(self, extent: int) -> tuple[int, object]:
        """The extent of a larger axis, and an offset in it, which in a loop a table may give."""
        if self.loops and self.chance(0.5):
            loop = self.loops[-1]
            table = self.argument("table", "DT_INT32", [max(self.extent(loop.iterator)) + 1])
            return extent * (LARGEST_SCALAR + 1), f"{table}[{loop.iterator}] * {extent}"
        return 2 * extent, self.random.choice([0, extent // 2, extent])

    def tile(self, shape: Sequence[int], *dtypes: str, whole: Collection[int] = ()) -> None:
        """See to it that the vector tile suits an op on `shape`, and leaves the axes `whole`."""
        random, style, sizes = self.random, self.style, [DTYPES[each].bytes for each in dtypes]
        units = (*[1] * (len(shape) - 1), BLOCK_BYTES // min(sizes))

        def fits(tile: Sequence[int]) -> bool:
            return math.prod(tile) * max(sizes) <= style.tile_bytes

        def suits(tile: Sequence[int]) -> bool:
            is_whole = all(tile[axis] >= shape[axis] for axis in whole)
            is_few = count_tiles(shape, tile) <= style.most_tiles
            return is_whole and is_few and fits(tile) and tile[-1] % units[-1] == 0

        current = self._pypto.vector_tile
        if len(current) == len(shape) and suits(current) and not self.chance(style.retiling):
            return
        tile = tuple(-(-extent // unit) * unit for extent, unit in zip(shape, units, strict=True))
        axes = [axis for axis in range(len(shape)) if axis not in whole]
        cuts = random.randint(0, 4)
        for number in range(40):
            if number >= cuts and fits(tile):
                break
            axis = random.choice(axes)
            count = tile[axis] // units[axis]
            count = -(-count // 2) if self.chance(0.7) else random.randint(1, count)
            finer = replaced(tile, axis, count * units[axis])
            tile = finer if suits(finer) or not fits(tile) else tile
        self.statement(f"pypto.set_vec_tile_shapes({', '.join(map(str, tile))})")
