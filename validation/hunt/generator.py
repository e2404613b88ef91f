"""Random kernels: their style, their loops and branches, and where their results go."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from random import Random

from .eager import FLOATS, Trait, require
from .features import FEATURES, Feature, binary, concat, fan_in, product, scope, unary
from .kernels import InvalidKernel, Kernel
from .reference import expected_values
from .writer import Loop, Style, Value, Writer, listed, replaced

ARCHITECTURES = ("2201", "3510")
"""Those for which pypto 0.2.0 compiles."""
_EXTENTS = (1, 2, 2, 3, 4, 4, 5, 8, 8, 12, 16, 16, 32, 32, 48)
_LAST_EXTENTS = (1, 4, 8, 12, 16, 16, 20, 24, 32, 32, 33, 48, 64, 64, 96, 128)
_MERGING = ("vec_nbuffer_setting", "cube_nbuffer_setting", "cube_l1_reuse_setting")
_KIB = 1024
_CHANCE_OF_A_TRAIT = 0.12
_MOST_WORK = 200
_LEADS_TO = {
    Trait.PADDED_BATCH: product,
    Trait.PADDED_SPLIT_K: product,
    Trait.REPEATED_PART: concat,
}
"""A kernel that may have a trait draws on the feature that it needs, or it would seldom have it."""
_PADDED = {Trait.PADDING_FROM_ELSEWHERE, Trait.PADDED_BATCH, Trait.PADDED_SPLIT_K}


def random_kernel(seed: int, arch: str | None = None) -> Kernel:
    """The valid kernel of this seed. It is the same for each `arch`, where their buffers allow."""
    random = Random(seed)
    drawn = random.choices(ARCHITECTURES, [3, 1])[0]
    avoided = frozenset(each for each in Trait if random.random() > _CHANCE_OF_A_TRAIT)
    while True:
        with suppress(InvalidKernel):
            kernel = _Generator(random, arch or drawn, avoided).kernel()
            if expected_values(kernel, avoided).work <= _MOST_WORK:
                return kernel


def _style(random: Random, arch: str, avoided: frozenset[Trait], is_crowded: bool) -> Style:
    """A crowded kernel has tiles so large that a few of them fill a buffer."""
    return Style(
        arch,
        dtypes=random.choices([*FLOATS, "DT_INT32", "DT_INT8"], [12, 4, 2, 1, 1], k=2),
        ranks=[2, 2, 3] if is_crowded else random.choices([2, 3, 4], [3, 2, 1.5], k=2),
        extents=random.sample([32, 48, 64, 64, 128] if is_crowded else _EXTENTS, 3),
        last_extents=random.sample([64, 96, 128, 128, 256] if is_crowded else _LAST_EXTENTS, 2),
        most_elements=8 * _KIB if is_crowded else 4 * _KIB,
        most_tiles=random.choice([1, 1, 2] if is_crowded else [1, 2, 4, 4, 6, 8]),
        tile_bytes=random.choice([32, 32, 48] if is_crowded else [32]) * _KIB,
        retiling=random.choice([0, 0.1, 0.5]),
        partial=random.choice([0, 0, 0.3] if avoided >= _PADDED else [0.3, 0.6]),
        avoided=avoided,
    )


class _Generator:
    def __init__(self, random: Random, arch: str, avoided: frozenset[Trait]) -> None:
        self._random, self._is_crowded = random, random.random() < 0.2
        self._writer = Writer(random, _style(random, arch, avoided, self._is_crowded))
        # A kernel draws on a few features only, so that each meets the others often.
        chosen = random.choices(list(FEATURES), list(FEATURES.values()), k=random.randint(2, 6))
        self._features: list[Feature] = [*chosen, unary]
        self._features += [each for trait, each in _LEADS_TO.items() if trait not in avoided]
        if self._is_crowded:
            self._features += [unary, binary, binary, binary]

    def kernel(self) -> Kernel:
        w, random = self._writer, self._random
        w.statement("pypto.set_vec_tile_shapes(16, 32)")  # The copies that pypto adds need one.
        for option in _MERGING:
            if w.chance(0.15):
                w.statement(f"pypto.set_pass_options({option}={{-1: {random.choice([1, 2, 4])}}})")
        if w.chance(0.08):
            w.statement("pypto.experimental.set_operation_options(combine_axis=True)")
        plans = ["code", "loop", "code loop", "loop code", "code loop code", "loop loop"]
        for section in random.choices(plans, [10, 6, 1, 2, 1, 1])[0].split():
            if section == "code":
                self._code()
            else:
                self._top_loop()
        for name in [each for each in w.live if each not in w.used]:
            self._output(w.value(name))
        return w.kernel()

    def _code(self) -> None:
        """Straight-line code. Now and then it marks a result in the middle as an output."""
        w, random = self._writer, self._random
        if w.chance(0.8 if self._is_crowded else 0.08):
            scope(w)
        wanted = random.randint(7, 14) if self._is_crowded else random.randint(1, 6)
        for _ in range(4 * wanted):
            wanted -= w.attempt(random.choice(self._features))
            if not wanted:
                break
        if self._is_crowded:
            w.attempt(fan_in)
        require(w.live, "the code has a result")
        if w.chance(0.25) and not (name := random.choice(w.live)).startswith(("x", "cache")):
            w.used.discard(name)

    def _output(self, x: Value) -> None:
        """Write a tensor outside any loop to an argument, which may be one that has been read."""
        w = self._writer
        w.tile(x.shape, x.dtype)
        inputs = [y for y in map(w.value, w.live) if y.name.startswith("x") and y[1:] == x[1:]]

        def move(w: Writer) -> None:
            is_update = inputs and w.chance(0.1)
            out = self._random.choice(inputs) if is_update else w.argument("out", x.dtype, x.shape)
            w.statement(f"{out}[:] = {x}")

        if not (w.chance(0.7) and w.attempt(move)):
            axis = self._random.randrange(x.rank)
            offset = self._random.choice([0, 0, x.shape[axis]])
            out = w.argument("out", x.dtype, replaced(x.shape, axis, x.shape[axis] + offset))
            w.write(f"pypto.assemble({x}, {listed(replaced([0] * x.rank, axis, offset))}, {out})")

    def _top_loop(self) -> None:
        """A nest of loops. The scratch tensors that it fills are declared before it."""
        w, start = self._writer, len(self._writer.lines)
        if w.chance(0.3):
            w.new_input()
            start = len(w.lines)
        scratch: dict[str, str] = {}
        self._loop(2 if w.chance(0.2) else 1, scratch)
        w.lines[start:start] = [f"{name} = {source}" for name, source in scratch.items()]
        w.catch_up()
        w.live += scratch

    def _loop(self, depth: int, scratch: dict[str, str]) -> None:
        w, random = self._writer, self._random
        block, iterator = w.new_extent(is_last=w.chance(0.2)), w.new_name("i")
        count = random.choice([2, 2, 3] if w.loops or depth > 1 else [1, 2, 3, 3, 4, 5])
        extent = count * block - (random.randrange(block) if w.chance(0.6) else 0)
        is_dynamic, size = w.chance(0.6), str(extent)
        if is_dynamic:
            size = f"{w.argument('sized', 'DT_FP32', [extent, 8], [0])}.shape[0]"
        if w.chance(0.25):
            steps, bounds, offset = range(0, extent, block), f"0, {size}, {block}", iterator
        else:
            bounds = f"({size} + {block - 1}) // {block}" if is_dynamic else str(count)
            steps, offset = range(count), f"{iterator} * {block}"
        if depth == 1 and w.chance(0.2):
            bounds += f", unroll_list={random.choice([[2, 1], [2, 1], [3, 1]])}"
        with w.loop(iterator, steps, f"for {iterator} in pypto.loop({bounds}):"):
            outer = set(w.live)
            valid = w.scalar(f"pypto.min({size} - {offset}, {block})")
            w.loops.append(Loop(iterator, extent, block, is_dynamic, offset, valid))
            if depth > 1:
                if w.chance(0.5):
                    w.new_input()
                self._loop(depth - 1, scratch)
                return
            self._blocks_of(sorted(outer))
            if count > 1 and w.chance(0.15):
                self._branches(outer, scratch)
            else:
                self._code()
                self._store_results(outer, scratch)

    def _blocks_of(self, names: Sequence[str]) -> None:
        """Start a step with a block of an earlier result, or else of a new input."""
        w, iterator = self._writer, self._writer.loops[-1].iterator
        if not names or w.chance(0.4):
            w.new_input()
            return
        x, last = w.value(self._random.choice(names)), max(w.extent(iterator))
        axis = self._random.randrange(x.rank)
        if (stride := min(x.valid[axis]) // (last + 1)) and w.chance(0.8):
            offsets = replaced([0] * x.rank, axis, f"{iterator} * {stride}")
            w.define(
                f"pypto.view({x}, {listed(replaced(x.shape, axis, stride))}, {listed(offsets)})"
            )
            w.used.add(x.name)

    def _branches(self, outer: set[str], scratch: dict[str, str]) -> None:
        """Each branch has code and outputs of its own."""
        w, loop = self._writer, self._writer.loops[-1]
        tests = ["pypto.is_loop_begin({})", "pypto.is_loop_end({})", "{} == 0", "{} > 0"]
        for header in (f"if {self._random.choice(tests).format(loop.iterator)}:", "else:"):
            with w.block(header):
                self._code()
                self._store_results(outer, None)

    def _store_results(self, outer: set[str], scratch: dict[str, str] | None) -> None:
        """Store what the step has not used. With `scratch`, later code may go on with it."""
        w = self._writer
        for name in [x for x in w.live if x not in w.used and x not in outer] or w.live[-1:]:
            x = w.value(name)
            w.tile(x.shape, x.dtype)
            can_carry = len(w.loops) == 1 and x.valid == w.whole(x.shape) and x.dtype != "DT_INT8"
            if scratch is not None and can_carry and w.chance(0.3):
                self._carry(x, scratch)
            else:
                self._store_block(x, scratch)

    def _carry(self, x: Value, scratch: dict[str, str]) -> None:
        """Keep a total from step to step, or let each step write over the last one's result."""
        w, iterator = self._writer, self._writer.loops[-1].iterator
        if w.chance(0.2):
            out = w.argument("out", x.dtype, x.shape)
            w.write(self._random.choice([f"{out}[:] = {x}", f"{out}[:] = {out} + {x}"]))
            return
        total = w.new_name("total")
        scratch[total] = f"pypto.tensor({listed(x.shape)}, pypto.{x.dtype})"
        w.write(f"if pypto.is_loop_begin({iterator}):")
        w.write(f"    {total}[:] = {x}")
        w.write("else:")
        w.write(f"    {total}[:] = {total} {self._random.choice('+-')} {x}")

    def _store_block(self, x: Value, scratch: dict[str, str] | None) -> None:
        """Each loop moves the block along an axis: if it can, one whose valid extent it varies."""
        w = self._writer
        offsets, shape, dynamic = ["0"] * x.rank, list(x.shape), list[int]()
        covered = [max(each) for each in x.valid]
        for loop in w.loops:
            free = [axis for axis in range(x.rank) if offsets[axis] == "0"]
            own = [axis for axis in free if x.valid[axis] == w.extent(loop.valid)]
            axis = self._random.choice(own or free)
            offsets[axis] = loop.offset
            if x.shape[axis] != loop.block:
                step = loop.iterator + f" // {loop.block}" * (loop.offset == loop.iterator)
                offsets[axis] = f"{step} * {x.shape[axis]}"
            ends = map(int.__add__, w.extent(offsets[axis]), x.valid[axis])
            shape[axis] = covered[axis] = max(ends)
            dynamic += [axis] * loop.is_dynamic
        if scratch is not None and w.chance(0.35):
            target = w.new_name("t")
            scratch[target] = f"pypto.tensor({listed(covered)}, pypto.{x.dtype})"
        else:
            target = w.argument("out", x.dtype, shape, dynamic)
        w.write(f"pypto.assemble({x}, {listed(offsets)}, {target})")
