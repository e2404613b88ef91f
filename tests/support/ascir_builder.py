"""The state of one random `ascir` graph as it grows: its values, arguments and stores."""

from dataclasses import dataclass, field
from itertools import count
from random import Random

from xdsl.ir import Block

from ascend_xdsl.dialects.ascend.places import name_op
from ascend_xdsl.dialects.ascend.shapes import dense_strides, span
from ascend_xdsl.dialects.ascend.sizes import evaluate, symbol
from ascend_xdsl.dialects.ascir.axes import Axis
from ascend_xdsl.dialects.ascir.cast import CastOp
from ascend_xdsl.dialects.ascir.dtype_support import support
from ascend_xdsl.dialects.ascir.graph import GraphOp, OutputOp
from ascend_xdsl.dialects.ascir.layout import BroadcastOp
from ascend_xdsl.dialects.ascir.memory import (
    IndexExprOp,
    LoadOp,
    NddmaOp,
    ScalarDataOp,
    ScalarOp,
    StoreOp,
)
from ascend_xdsl.dialects.ascir.types import BufferType, tensor
from ascend_xdsl.numerics.architectures import Architecture
from ascend_xdsl.numerics.dtypes import BF16, DTYPES, F16, F32, I8, I16, I32, I64, U8

_USUAL_DTYPES = (F16, F16, F16, BF16, BF16, F32, F32, F32, I32, I8, U8, I16, I64)
_ALL_DTYPES = [each for each in DTYPES.values() if each.kind != "complex"]
_CONSTANTS = (0, 1, 2, 3, -1, 0.5, 0.1, -2.5, 1e-3, -0.0, 300)


@dataclass
class World:
    """What the graphs of one module share."""

    rng: Random
    arch: Architecture
    features: set
    bindings: dict = field(default_factory=dict)
    graphs: list = field(default_factory=list)
    numbers: count = field(default_factory=count)

    def chance(self, probability, feature=None):
        return (feature is None or feature in self.features) and self.rng.random() < probability

    def evaluate(self, size):
        return evaluate(size, self.bindings)

    def extent(self):
        if not self.chance(0.3, "symbols"):
            return self.rng.choice((1, 1, 2, 3, 4, 4, 5, 6, 7, 8, 17, 33))
        name = f"s{self.rng.randrange(3)}"
        self.bindings.setdefault(name, self.rng.choice((1, 2, 3, 5, 8, 19)))
        return self.rng.choice((1, 1, 1, 2)) * symbol(name) + self.rng.choice((0, 0, 0, 3))

    def shape(self):
        rank = 0 if self.chance(0.08, "loose") else self.rng.choice((1, 2, 2, 2, 3, 3, 4))
        shape = [self.extent() for _ in range(rank)]
        while self.evaluate(span(shape, dense_strides(shape))) > 1500:
            shape[self.rng.randrange(rank)] = 2
        return tuple(shape)

    def dtype(self):
        return self.rng.choice(_ALL_DTYPES if self.chance(0.3, "loose") else _USUAL_DTYPES)

    def allows(self, op_class, inputs=(), outputs=()):
        """Whether we may use the op: the chip has it, or the graph is `loose`."""
        found = support(op_class.upstream_name(), self.arch)
        return "loose" in self.features or (found is not None and found.allows(inputs, outputs))


class Builder:
    def __init__(self, world, name, shape, stores_whole=False):
        self.world, self.rng, self.name, self.shape = world, world.rng, name, shape
        self.stores_whole = stores_whole
        self.block = Block()
        self.values = []
        self.needs = {}
        """For each argument its dtype, its length, and the bound on its values if it has one."""
        self.filled = {}
        """The view of each buffer that one dense store has filled."""

    def add(self, op):
        self.block.add_op(op)
        name_op(op, f"{op.name.removeprefix('ascir.')}{next(self.world.numbers)}")
        return op.results[0]

    def keep(self, *values):
        """Offer values to later moves. Those that none takes are stored."""
        self.values += values

    def pick(self):
        return self.values[-1] if self.world.chance(0.6) else self.rng.choice(self.values)

    def whole(self, dtype):
        return tensor(dtype, self.shape)

    # New values

    def argument(self, dtype, length, limit=None):
        argument = self.block.insert_arg(BufferType(dtype), len(self.block.args))
        self.needs[argument] = (dtype, self.world.evaluate(length), limit)
        return argument

    def dense_load(self, view, limit=None):
        length = span(view.shape, dense_strides(view.shape))
        return self.add(LoadOp(self.argument(view.dtype, length, limit), type=view))

    def load(self, view):
        if self.world.chance(0.55):
            return self.dense_load(view)
        offset, strides = self.rng.choice((0, 0, 1, 7)), self._strides(view.shape)
        for dim, stride in enumerate(strides):
            if self.world.chance(0.08):
                strides[dim] = 0
            elif isinstance(stride, int) and self.world.chance(0.1, "loose"):
                offset, strides[dim] = offset + (view.shape[dim] - 1) * stride, -stride
        argument = self.argument(view.dtype, span(view.shape, strides, offset))
        kind = NddmaOp if self.world.chance(0.1) and self.world.allows(NddmaOp) else LoadOp
        return self.add(kind(argument, offset=offset, strides=strides, type=view))

    def _strides(self, shape):
        """Strides that may be permuted and have gaps, but reach no address twice."""
        order = list(reversed(range(len(shape))))
        if self.world.chance(0.25):
            self.rng.shuffle(order)
        strides, step = [0] * len(shape), self.rng.choice((1, 1, 1, 2))
        for dim in order:
            strides[dim] = step
            step = step * shape[dim] + self.rng.choice((0, 0, 0, 3))
        return strides

    def scalar(self, dtype, value=None):
        if value is None and self.world.chance(0.1):
            return self.add(ScalarDataOp(self.argument(dtype, 1)))
        takes_size = value is None and self.shape and self.world.chance(0.08)
        if takes_size and self.world.allows(IndexExprOp, outputs=[dtype]):
            return self.add(IndexExprOp(expr=self.rng.choice(self.shape), type=tensor(dtype)))
        value = self.rng.choice(_CONSTANTS) if value is None else value
        return self.add(ScalarOp(value=value, type=tensor(dtype)))

    def broadcast(self, value, view):
        view = view.with_dtype(value.type.dtype)
        if self.world.chance(0.2):
            extents = dict(zip(value.type.axes, value.type.shape, strict=True))
            between = (
                n if self.world.chance(0.5) else extents.get(axis, 1)
                for axis, n in zip(view.axes, view.shape, strict=True)
            )
            value = self.add(BroadcastOp(value, type=view.with_shape(between)))
        return self.add(BroadcastOp(value, type=view))

    def converted(self, value, dtype):
        """`value` as `dtype`, or a new value like it if there is no such cast."""
        if value.type.dtype is dtype:
            return value
        if self.world.allows(CastOp, [value.type.dtype], [dtype]):
            return self.add(CastOp(value, to=dtype))
        return self.load(value.type.with_dtype(dtype))

    def tensor_like(self, view):
        """A value of just this type: an earlier one, a broadcast, or a load."""
        earlier = [each for each in self.values if each.type.with_dtype(view.dtype) == view]
        if earlier and self.world.chance(0.5):
            return self.converted(self.rng.choice(earlier), view.dtype)
        if self.world.chance(0.35):
            return self.broadcast(self._smaller(view), view)
        return self.load(view)

    def operand_for(self, view):
        """A value that an elementwise op with this view can take."""
        if self.world.chance(0.15):
            return self.scalar(view.dtype)
        if self.world.chance(0.1, "loose"):
            return self._smaller(view)
        if self.world.chance(0.1, "loose"):
            return self.load(tensor(view.dtype, view.shape[::-1], view.axes[::-1]))
        return self.tensor_like(view)

    def _smaller(self, view):
        if self.world.chance(0.4):
            return self.scalar(view.dtype)
        return self.load(view.with_shape(n if self.world.chance(0.5) else 1 for n in view.shape))

    # Outputs

    def finish(self):
        *earlier, last = self.values
        stored = [x for x in earlier if self.world.chance(0.1 if x.first_use else 0.85)] + [last]
        outputs = []
        for value in stored:
            if (
                outputs
                and outputs[-1][0].type.dtype is value.type.dtype
                and self.world.chance(0.25)
            ):
                outputs.append(self._store(value, *outputs.pop()))
            else:
                outputs.append(self._store(value))
        self.block.add_op(OutputOp(*(buffer for buffer, _ in outputs)))
        axes = [Axis(f"z{i}", size) for i, size in enumerate(self.shape)]
        # A gather or a convolution may bring dimensions of its own.
        for view in (type_ for op in self.block.ops for type_ in op.result_types):
            for axis, size in zip(
                getattr(view, "axes", ()), getattr(view, "shape", ()), strict=True
            ):
                axes += [Axis(f"z{i}", size) for i in range(len(axes), axis + 1)]
        self.world.graphs.append(GraphOp(self.name, self.block, axes))
        return self.world.graphs[-1]

    def _store(self, value, into=None, offset=0):
        """The buffer, and how far it is written."""
        view, clauses = value.type, {}
        if not view.rank and self.shape:
            view = self.whole(view.dtype)
            clauses["shape"] = view.shape
        is_whole = into is None and self.world.chance(0.9 if self.stores_whole else 0.65)
        if is_whole or self.world.chance(0.4):
            strides = dense_strides(view.shape)
        else:
            strides = clauses["strides"] = self._strides(view.shape)
        offset += 0 if is_whole else self.rng.choice((0, 0, 5))
        buffer = self.add(StoreOp(value, into=into, offset=offset, **clauses))
        if is_whole and 0 not in view.shape:
            self.filled[buffer] = view
        return buffer, span(view.shape, strides, offset) or offset
