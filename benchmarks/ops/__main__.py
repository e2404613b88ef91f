"""Time every op that runs, on each engine and at two sizes, beside PyTorch.

pip install ".[peers]" && python benchmarks/ops [--only REGEX]
"""

import argparse
import re
import time
from statistics import geometric_mean, median

from ascend_xdsl.interpreters import prepare
from examples import example_of, running_ops

SIDES = {"small": 64, "large": 1000}
ENGINES = ("jit", "numpy")
_BUDGET, _FLOOR = 0.006, 0.5


def seconds(job):
    job()
    times, deadline = [], time.perf_counter() + _BUDGET
    while not times or time.perf_counter() < deadline or (len(times) < 5 and times[0] < _BUDGET):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def ours(op, side):
    example, times = example_of(op, side, side), {}
    for engine in ENGINES:
        kernel = prepare(example.module, engine=engine)
        times[engine] = seconds(lambda kernel=kernel: kernel(*example.arrays))
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="time the ops whose name matches")
    only = parser.parse_args().only
    ops = [op for op in running_ops() if re.search(only, op.name)]
    times = {(op, size): ours(op, side) for op in ops for size, side in SIDES.items()}
    # Only now, because the threads of each side spin for a while after their work.
    from in_torch import job_of

    ratios = {}
    for (op, size), own in times.items():
        side = SIDES[size]
        theirs = seconds(job_of(example_of(op, side, side), side * side))
        ratios[op.name, size] = {engine: theirs / own[engine] for engine in ENGINES}
        cells = (f"{x} {own[x] * 1e6:9.1f} us {theirs / own[x]:6.2f}x" for x in ENGINES)
        print(f"{op.name:<42}{size:<7}{'   '.join(cells)}")
    for size in SIDES:
        rows = {name: each for (name, own), each in ratios.items() if own == size}
        means = (f"{x} {geometric_mean(each[x] for each in rows.values()):.2f}x" for x in ENGINES)
        slow = sorted((each["jit"], name) for name, each in rows.items() if each["jit"] < _FLOOR)
        print(f"\n{len(rows)} ops, {size}: {', '.join(means)}. Under {_FLOOR}x on the JIT:")
        print(", ".join(f"{name} {ratio:.2f}" for ratio, name in slow) or "none")


if __name__ == "__main__":
    main()
