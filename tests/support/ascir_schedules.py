"""Holds tiled runs to whole-tensor runs, on random graphs.

PYTHONPATH=tests python -m support.ascir_schedules 5000
"""

import random
import sys
from collections import Counter

from ascend_xdsl.dialects import verify
from ascend_xdsl.dialects.ascend.locations import OpError
from ascend_xdsl.dialects.ascir.graph import GraphOp
from ascend_xdsl.dialects.ascir.memory import WorkspaceOp
from ascend_xdsl.dialects.ascir.opaque import VectorFuncOp
from ascend_xdsl.dialects.ascir.reduce import ReduceOp
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.transforms.base import Contract
from ascend_xdsl.transforms.pipelines import apply_pipeline
from ascend_xdsl.transforms.scheduling.auto import auto_schedule
from ascend_xdsl.transforms.scheduling.buffers import buffer_use, reserved_bytes
from ascend_xdsl.transforms.scheduling.check import problems, schedule_problems
from ascend_xdsl.transforms.scheduling.ordering import tiled_ops
from ascend_xdsl.transforms.scheduling.primitives import Scheduler
from ascend_xdsl.transforms.scheduling.reduce_params import node_params
from ascend_xdsl.transforms.scheduling.tiling import Target
from ascend_xdsl.validation.diff.graphs import Graph
from ascend_xdsl.validation.diff.judge import judge_graphs
from ascend_xdsl.validation.diff.licence import Licence
from ascend_xdsl.validation.diff.settings import Given
from ascend_xdsl.validation.fuzz.choices import Feature
from support.random_graphs import random_graph


def assert_same_values(graph, scheduled):
    """But for the order of sums and products, which a schedule may change."""
    licence, given = Licence.of(Contract.REASSOCIATES), Given(graph.bindings, effort=0.01)
    finding = judge_graphs(Graph(graph.module), Graph(scheduled), licence, given)
    assert finding.verdict in ("identical", "by-design"), f"{finding.reason}\n{scheduled}"


def kernels(module):
    bodies = {op.callee for op in module.walk() if isinstance(op, VectorFuncOp)}
    graphs = (op for op in module.ops if isinstance(op, GraphOp) and op.sym_name.data not in bodies)
    return [graph for graph in graphs if tiled_ops(graph.body.ops)]


def _attach_params(kernel):
    for op, record in node_params(kernel).items():
        if record.reduce:
            op.params = record.reduce


def _features(kernel, spills):
    ops = list(kernel.body.ops)
    reduces = [op for op in ops if isinstance(op, ReduceOp)]
    found = {
        "loops": any(op.schedule.loops for op in tiled_ops(ops)),
        "a reduce of several steps": any(
            op.params and op.params.merge_times != 1 for op in reduces
        ),
        "a spill": sum(isinstance(op, WorkspaceOp) for op in ops) > spills,
    }
    return {f"with {name}" for name, is_present in found.items() if is_present}


def check_automatic(seed):
    """`auto_schedule` gives a legal schedule that fits and keeps values. Says what was in it."""
    rng = random.Random(seed)
    graph = random_graph("ascir", seed, steps=rng.choice((2, 5, 9)))
    if rng.random() < 0.3:
        apply_pipeline(graph.module, "ascir-optimize")
    module, found = graph.module.clone(), {"automatic"}
    for kernel in kernels(module):
        ub_bytes = reserved_bytes(kernel.body.ops) + rng.choice((400, 700, 1500, 4000))
        target = Target(ub_bytes, rng.choice((1, 2, 3, 48)), rng.choice(({}, graph.bindings)))
        spills = sum(isinstance(op, WorkspaceOp) for op in kernel.body.ops)
        try:
            auto_schedule(kernel, ub_bytes=ub_bytes, cores=target.cores, sizes=target.sizes)
        except OpError as error:
            assert "at its smallest tile" in error.cause
            found.add("needing more buffer")
            target = Target(1 << 20, target.cores, target.sizes)
            auto_schedule(kernel, ub_bytes=target.ub_bytes, cores=target.cores)
        if rng.random() < 0.8:
            _attach_params(kernel)
        assert not problems(kernel, target), f"{problems(kernel, target)[0]}\n{kernel}"
        if buffer_use(kernel).in_bytes(graph.bindings) > target.ub_bytes:
            assert not target.sizes, f"overflows\n{kernel}"
            found.add("over the buffer, for an unknown extent that is held whole")
        found |= _features(kernel, spills)
    verify(module)
    assert_same_values(graph, module)
    return found


def _schedule_at_random(kernel, rng):
    scheduler = Scheduler(kernel)
    order = [axis.name for axis in scheduler.table.axes]
    for _ in range(rng.randint(1, 4)):
        at, step = rng.randrange(len(order)), rng.random()
        if step < 0.6:
            split = scheduler.tile_split if at or step < 0.4 else scheduler.block_split
            order[at : at + 1] = split(order[at], rng.choice((1, 2, 3, 5)))
        elif step < 0.85 and order[at + 1 :]:
            order[at : at + 2] = [scheduler.merge(order[at : at + 2])]
        else:
            scheduler.reorder(order := rng.sample(order, len(order)))
    scheduler.vectorize(order[rng.randrange(len(order)) :], align=rng.random() < 0.8)
    _attach_params(kernel)


def check_arbitrary(seed):
    """An arbitrary schedule either keeps values or is found illegal. Says which."""
    rng = random.Random(seed)
    graph = random_graph("ascir", seed, steps=3, without=[Feature.CONTROL])
    module = graph.module.clone()
    try:
        for kernel in kernels(module):
            _schedule_at_random(kernel, rng)
        faults = [e for each in kernels(module) for e in schedule_problems(each, Target(0, 0))]
    except AscendError:
        return {"arbitrary, refused"}
    verify(module)
    if faults:
        return {"arbitrary, illegal"}
    assert_same_values(graph, module)
    return {"arbitrary, legal"}


def check_seed(seed):
    try:
        return check_automatic(seed) | check_arbitrary(seed)
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise


def main(count):
    seeds = range(count)
    found = Counter(name for seed in seeds for name in check_seed(seed))
    print(f"Tiled and whole runs agree on {len(seeds)} graphs. Schedules:")
    for name, count in sorted(found.items()):
        print(f"{count:6} {name}")


if __name__ == "__main__":
    main(int(sys.argv[1]))
