"""Holds the `ascir` graph passes to their contracts, on random graphs.

PYTHONPATH=tests python -m support.ascir_contracts 5000
"""

import random
from collections import Counter

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block

from ascend_xdsl.dialects import new_context, verify
from ascend_xdsl.dialects.ascend.attributes import ARCHITECTURE_KEY, architecture_of
from ascend_xdsl.dialects.ascend.functions import entry_point, input_names, output_names
from ascend_xdsl.dialects.ascend.places import node_name
from ascend_xdsl.dialects.ascend.types import dtype_in
from ascend_xdsl.dialects.ascir.cast import CastOp
from ascend_xdsl.dialects.ascir.elementwise import LeakyReluOp, PowOp
from ascend_xdsl.dialects.ascir.graph import CallOp
from ascend_xdsl.dialects.ascir.memory import ScalarOp
from ascend_xdsl.dialects.ascir.scalars import before_broadcasts
from ascend_xdsl.dialects.ascir.types import TensorType
from ascend_xdsl.interpreters.evaluator import Evaluator
from ascend_xdsl.interpreters.numpy_backend import NumpyBackend
from ascend_xdsl.numerics.arrays import present
from ascend_xdsl.numerics.casts.rules import saturation_matters
from ascend_xdsl.numerics.dtypes import BF16, F16, F32
from ascend_xdsl.transforms.ascir.optimize import Optimize
from ascend_xdsl.transforms.base import Contract
from ascend_xdsl.transforms.pipelines import parse_passes
from support.graphs import assert_same_bits
from support.random_ascir import random_graph

from .sweeps import seeds_from_command_line

STEPS = Optimize().passes()
PASSES = list(dict.fromkeys(STEPS)) + parse_passes(
    "ascir-sink-casts{concat-alg=transpose},ascir-sink-casts{concat-alg=gather},"
    "ascir-concat-to-stores{any-dim=true},ascir-split-to-loads{any-dim=true},"
    "ascir-unify-concat-inputs{concat-alg=gather},"
    "ascir-unify-dtypes{keep-rounding=true},ascir-optimize{keep-rounding=true}"
)
_NARROW = (F16, BF16)


class ExcessPrecision(NumpyBackend):
    """Runs the graph as it was before a pass, with the one freedom that the contract gives.

    A node that the pass has moved to f32 is computed in f32, and takes the unrounded results of
    other such nodes. Only which nodes those are is read from the pass's result.
    """

    def __init__(self, bindings, after):
        super().__init__(bindings)
        self.after = {node_name(op): op for op in after.walk() if not isinstance(op, CallOp)}
        self.unrounded = {}

    def compute(self, op, operands):
        narrow = (isinstance(x, TensorType) and x.dtype in _NARROW for x in op.operand_types)
        if not any(narrow) or not self._is_widened(op):
            return super().compute(op, operands)
        if isinstance(op, CastOp) and op.is_copy():
            if op.x in self.unrounded:
                self.unrounded[op.y] = self.unrounded[op.x]
            return operands
        wide = [
            self.unrounded.get(value, self.cast(x, F32)) if dtype_in(value) in _NARROW else x
            for value, x in zip(op.operands, operands, strict=True)
        ]
        results = super().compute(self._in_f32(op), tuple(wide))
        if not isinstance(op, CastOp) and f"{node_name(op)}_softmax" not in self.after:
            self.unrounded.update(zip(op.results, results, strict=True))
        return tuple(map(self.cast, results, map(dtype_in, op.results)))

    def _is_widened(self, op):
        if (now := self.after.get(node_name(op))) is None:
            return not isinstance(op, CastOp) or op.is_copy() or op.target is F32
        pairs = zip(op.operands, now.operands, strict=True)
        return any(dtype_in(old) in _NARROW and dtype_in(new) is F32 for old, new in pairs)

    def _in_f32(self, op):
        def widened(types):
            return [each.with_dtype(F32) if each.dtype in _NARROW else each for each in types]

        twin = op.create(
            operands=Block(arg_types=widened(op.operand_types)).args,
            result_types=op.result_types if isinstance(op, CastOp) else widened(op.result_types),
            properties=dict(op.properties),
            attributes={ARCHITECTURE_KEY: StringAttr(architecture_of(op).name)},
        )
        if isinstance(op, CastOp):
            twin.mode, twin.saturate = op.rounding()
            twin.saturate |= op.target.is_integer and not saturation_matters(op.source, op.target)
        elif isinstance(op, PowOp) and isinstance(n := before_broadcasts(op.x2).owner, ScalarOp):
            # 3510 flushes subnormals in a power of -1 only if the exponent is a constant.
            twin.operands = [twin.x1, ScalarOp(value=n.value, type=twin.x2.type).y]
        elif isinstance(op, LeakyReluOp):
            slope = self.constant(op.negative_slope, dtype_in(op.y))
            twin.negative_slope = self.cast(slope, F32).item()
        return twin


def _types(module):
    return [op.result_types for op in module.walk()]


def _outputs(backend, module, inputs):
    return [
        present(each).reshape(-1) for each in Evaluator(backend).run(entry_point(module), inputs)
    ]


def check_pass(step, graph, before):
    """The module that `step` makes of `before`, or `None` if it changes nothing."""
    after = before.clone()
    step.apply(new_context(), after)
    if _types(after) == _types(before) and after.is_structurally_equivalent(before):
        return None
    verify(after)
    for names in (input_names, output_names):
        assert names(entry_point(after)) == names(entry_point(before))
    exact = step.contract is Contract.EXACT
    oracle = NumpyBackend(graph.bindings) if exact else ExcessPrecision(graph.bindings, after)
    assert_same_bits(
        _outputs(NumpyBackend(graph.bindings), after, graph.inputs),
        _outputs(oracle, before, graph.inputs),
    )
    return after


def check_seed(seed, alone=PASSES):
    """Check each step of the pipeline, and each of `alone`. Gives those that changed the graph."""
    graph = random_graph(seed, steps=random.Random(seed).choice((2, 5, 12)))
    changed, module = set(), graph.module
    for step, is_chained in [*((each, False) for each in alone), *((each, True) for each in STEPS)]:
        try:
            after = check_pass(step, graph, module)
        except Exception as error:
            error.add_note(f"seed {seed}, {step.spec()} on\n{module}")
            raise
        if after:
            changed.add(str(step.spec()))
            module = after if is_chained else module
    return changed


def main():
    seeds = seeds_from_command_line(__doc__)
    changed = Counter(name for seed in seeds for name in check_seed(seed))
    print(f"No contract is broken on {len(seeds)} graphs. The graphs that each pass changed:")
    for step in PASSES:
        print(f"{changed[str(step.spec())]:6} {step.spec()}")


if __name__ == "__main__":
    main()
