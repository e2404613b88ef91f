"""`ascend-lower-to-linalg`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from xdsl.builder import Builder
from xdsl.context import Context
from xdsl.dialects import arith, func
from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.linalg import attrs as linalg_attrs
from xdsl.dialects.linalg import ops as linalg
from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import all_dialects
from ...dialects.ascend.attributes import format_list
from ...dialects.ascend.functions import ENTRY_KEY, callee_name, entry_point, functions_in
from ...dialects.ascend.locations import OpError
from ...dialects.ascend.shapes import dense_strides
from ...dialects.ascend.sizes import Shape, Size, product
from ...interpreters.registry import has_semantics
from ...interpreters.tracer.elements import function_stem, is_evident, lowered_type, trace
from ...interpreters.tracer.scalars import EXACT_OPS, MATH_OPS, NotTraceable
from ...numerics import reductions
from ...numerics.dtypes import DType
from ...numerics.typed_element import Element
from ..base import AscendPass, Contract, parse_bind
from .builder import PARALLEL, Groups, Indexing, indexing_map, tensor_type
from .checks import CheckedLowering
from .function import Helpers
from .scalar_code import Code, Index, ordered_reduction
from .views import read_range, write_range

_INLINED_OPS = 6
_REDUCTION = linalg_attrs.IteratorTypeAttr.reduction()


@dataclass(frozen=True)
class LowerToLinalg(AscendPass):
    """Leave only `func`, `tensor`, `linalg`, `arith`, `math`, `scf` and `cf.assert`."""

    name = "ascend-lower-to-linalg"

    KEEPS_UNWRITTEN = False  # A function's results are new tensors.
    math: bool = False
    """Emit `math.exp` and the like in place of our approximations."""
    reassociate: bool = False
    """Emit float sums and products as `linalg` reductions, whose order is the toolchain's."""
    bind: str = ""
    """Sizes to fix, as `"s0=4 s1=8"`."""
    destinations: bool = False
    """Take each output's earlier content as an argument, for a kernel that writes part of it."""
    checks: bool = True
    """Emit a `cf.assert` for each size and index that the engines would refuse."""

    @property
    def contract(self) -> Contract:
        return Contract.REASSOCIATES if self.reassociate or self.math else Contract.EXACT

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        helpers, sizes = Helpers(set(functions_in(op))), parse_bind(self.bind, op)
        lower_functions(
            op, lambda graph: LinalgLowering(self, helpers, sizes).lower(graph, self.destinations)
        )
        called = {callee_name(nested) for nested in op.walk()}
        op.body.block.add_ops(
            helper for helper in helpers.functions if helper.sym_name.data in called
        )


def lower_functions(module: ModuleOp, lower: Callable[[Operation], func.FuncOp]) -> None:
    """Replace each graph by `lower` of it. One that is only called is inlined in its callers."""
    functions, dialects = functions_in(module), all_dialects()

    def is_ours(op: Operation) -> bool:
        return has_semantics(type(op)) or op.dialect_name() in dialects

    callees = {
        name: {callee_name(op) for op in function.walk()} for name, function in functions.items()
    }
    ours = {name for name, function in functions.items() if any(map(is_ours, function.walk()))}
    calls = [
        {name, callee} for name in functions for callee in callees[name] if callee in functions
    ]
    while linked := {name for call in calls if call & ours for name in call - ours}:
        ours |= linked
    called = {callee for name in ours for callee in callees[name] - {name}}
    roots = [function for name, function in functions.items() if name in ours - called]
    if ours and (ENTRY_KEY in module.attributes or not roots):
        roots = [entry_point(module)]
    block = module.body.block
    for op in block.ops:
        if is_ours(op) and op not in functions.values():
            raise OpError(op, "has no lowering outside a function")
    for function, lowered in [(root, lower(root)) for root in roots]:
        block.insert_op_before(lowered, function)
    for name in ours:
        block.erase_op(functions[name])


class LinalgLowering(CheckedLowering):
    """Lowers a function to `linalg`. Long element functions become calls of `helpers`."""

    def __init__(self, options: LowerToLinalg, helpers: Helpers, sizes: dict[str, int]) -> None:
        super().__init__(sizes, options.checks)
        self._options, self._helpers = options, helpers
        self._traces: dict[Element, func.FuncOp] = {}
        self._names: dict[Element, str] = {}

    # Element functions

    def _trace(self, element: Element) -> func.FuncOp:
        if element not in self._traces:
            try:
                traced = trace(element, MATH_OPS if self._options.math else EXACT_OPS)
            except NotTraceable as error:
                name, dtypes = function_stem(element.function), format_list(element.sources)
                cause = f"'{name}' on {dtypes}, which only numpy computes, since it uses {error}"
                raise NotTraceable(cause) from None
            self._traces[element] = traced
        return self._traces[element]

    def symbol_of(self, element: Element) -> str:
        if element not in self._names:
            self._names[element] = self._helpers.add(self._trace(element))
        return self._names[element]

    def _map(self, element: Element, operands: Sequence[SSAValue], shape: Shape) -> SSAValue:
        block = self._trace(element).body.block
        *steps, last = block.ops
        if (
            len(steps) > _INLINED_OPS
            or any(isinstance(op, arith.BitcastOp) for op in steps)
            or not all(map(is_evident, (*element.sources, element.result)))
        ):
            return super()._map(element, operands, shape)

        def inlined(builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
            values: dict[SSAValue, SSAValue] = dict(zip(block.args, elements, strict=True))
            for op in steps:
                builder.insert(op.clone(values))
            return values[last.operands[0]]

        inputs = [self._broadcasting(operand, shape) for operand in operands]
        return self.generic(inputs, shape, element.result, inlined)

    def generic(
        self,
        inputs: Sequence[tuple[SSAValue, Indexing]],
        shape: Shape,
        dtype: DType,
        body: Callable[[Builder, Sequence[SSAValue]], SSAValue],
    ) -> SSAValue:
        def with_scalars(builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
            rest = iter(elements)
            return body(builder, [self.scalar_in(x) or next(rest) for x, _ in inputs])

        tensors = [pair for pair in inputs if not self.scalar_in(pair[0])]
        return super().generic(tensors, shape, dtype, with_scalars)

    def _broadcast(self, x: SSAValue, shape: Shape) -> SSAValue:
        if scalar := self.scalar_in(x):
            return self.fill(scalar, shape, self.dtype(x))
        return super()._broadcast(x, shape)

    def _expand(self, x: SSAValue, shape: Shape, groups: Groups) -> SSAValue:
        if not self.shape(x):  # xDSL's verifier refuses an `expand_shape` from rank 0.
            return self._broadcast(x, shape)
        if any(
            sum(not isinstance(shape[i.value.data], int) for i in group) > 1 for group in groups
        ):
            # MLIR 22 crashes on one that cuts an extent into two dynamic ones.
            return self._strided(self.reshape(x, (product(shape),)), 0, shape, dense_strides(shape))
        return super()._expand(x, shape, groups)

    # Whole-array functions

    def _like(self, value: SSAValue, x: SSAValue) -> SSAValue:
        return self.declare(value, self.shape(x), self.dtype(x))

    def _operand(self, size: Size) -> Index:
        return size if size in (0, 1) and isinstance(size, int) else self.index(size)

    def _read(self, flat: SSAValue, offset: Size, shape: Shape, strides: Shape) -> SSAValue:
        where = offset, shape, strides
        with self.already_checked():
            return read_range(self, flat, *where) or self._strided(flat, *where)

    def _strided(self, buffer: SSAValue, offset: Size, shape: Shape, strides: Shape) -> SSAValue:
        first, *steps = map(self._operand, (offset, *strides))

        def element(builder: Builder, _: Sequence[SSAValue]) -> SSAValue:
            code = Code(builder)
            return code.extract(buffer, [code.address(first, code.positions(len(shape)), steps)])

        return self.generic([], shape, self.dtype(buffer), element)

    def _write(self, buffer: SSAValue, x: SSAValue, offset: Size, strides: Shape) -> SSAValue:
        with self.already_checked():
            written = self._written(self.flat(buffer), x, offset, strides)
            return self.reshape(written, self.shape(buffer))

    def _written(self, buffer: SSAValue, x: SSAValue, offset: Size, strides: Shape) -> SSAValue:
        if written := write_range(self, buffer, x, offset, strides):
            return written
        first, *steps = map(self._operand, (offset, *strides))

        def element(code: Code, at: list[SSAValue], into: SSAValue) -> SSAValue:
            return code.insert(code.extract(x, at), into, [code.address(first, at, steps)])

        return self.in_place(self.code.nest(self._mixed(self.shape(x)), buffer, element), buffer)

    def _gather(self, x: SSAValue, indices: SSAValue, axis: int) -> SSAValue:
        shape, extent = self.shape(indices), self.index(self.shape(x)[axis])
        message = self.stray_index_message(self.shape(x)[axis])

        def element(builder: Builder, elements: Sequence[SSAValue]) -> SSAValue:
            code = Code(builder)
            at = code.positions(len(shape))
            at[axis] = code.position_from(elements[0], self.dtype(indices), extent, message)
            return code.extract(x, at)

        return self.generic([(indices, range(len(shape)))], shape, self.dtype(x), element)

    def _scatter(
        self, x: SSAValue, indices: SSAValue, updates: SSAValue, axis: int, combiner: str | None
    ) -> SSAValue:
        extent = self.index(self.shape(x)[axis])
        message = self.stray_index_message(self.shape(x)[axis])

        def element(code: Code, at: list[SSAValue], into: SSAValue) -> SSAValue:
            value, target = code.extract(updates, at), list(at)
            target[axis] = code.position_from(
                code.extract(indices, at), self.dtype(indices), extent, message
            )
            if combiner:
                old = code.extract(into, target)
                value = code.combine(combiner, self.dtype(x).storage, old, value)
            return code.insert(value, into, target)

        return self._like(self.code.nest(self._mixed(self.shape(indices)), x, element), x)

    def _scan(self, x: SSAValue, combiner: str, axis: int) -> SSAValue:
        shape = self.shape(x)

        def element(code: Code, before: list[SSAValue], into: SSAValue) -> SSAValue:
            at = list(before)
            at[axis] = code.apply(arith.AddiOp, at[axis], 1)
            pair = code.extract(into, before), code.extract(into, at)
            return code.insert(code.combine(combiner, self.dtype(x).storage, *pair), into, at)

        steps = tuple(n - 1 if dim == axis else n for dim, n in enumerate(shape))
        return self._like(self.code.nest(self._mixed(steps), x, element), x)

    def _reduce(self, x: SSAValue, combiner: str, axes: tuple[int, ...], shape: Shape) -> SSAValue:
        own, dtype = self.shape(x), self.dtype(x)
        start = reductions.identity(combiner, dtype.storage)
        if 0 in own:
            return self.filled(start or 0, shape, dtype)
        if not (axes := tuple(axis for axis in axes if own[axis] != 1)):
            return x
        if dtype.is_float and combiner in ("sum", "prod") and not self._options.reassociate:
            helper = ordered_reduction(tensor_type(own, dtype), dtype, combiner, axes)
            call = func.CallOp(self._helpers.add(helper), [x], [tensor_type(shape, dtype)])
            return self.emit(call, shape, dtype)
        return self.reshape(self.reduced(x, combiner, axes), shape)

    def _matmul(self, a: SSAValue, b: SSAValue, accumulator: DType, shape: Shape) -> SSAValue:
        a, b, dtype = self.cast(a, accumulator), self.cast(b, accumulator), accumulator
        zeros, rank = self.zeros(shape, dtype), len(shape)
        if rank == 2:
            return self.emit(linalg.MatmulOp([a, b], [zeros], [zeros.type]), shape, dtype)
        block = Block(arg_types=[lowered_type(dtype)] * 3)
        code, (left, right, total) = Code.at_end(block), block.args
        term = code.combine("prod", dtype.storage, left, right)
        block.add_op(linalg.YieldOp(code.combine("sum", dtype.storage, total, term)))
        *batch, m, n, k = range(rank + 1)
        maps = [indexing_map(rank + 1, (*batch, *last)) for last in ((m, k), (k, n), (m, n))]
        loops = [*[PARALLEL] * rank, _REDUCTION]
        op = linalg.GenericOp([a, b], [zeros], Region(block), maps, loops, [zeros.type])
        return self.emit(op, shape, dtype)
