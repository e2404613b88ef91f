"""Time every op that runs, on each engine and at two sizes, beside PyTorch.

pip install ".[peers]" && python benchmarks/ops [--only REGEX]
"""

import argparse
import re
import time
from statistics import geometric_mean, median

from ascend_xdsl.interpreters import prepare
from examples import example_of, is_special, running_ops

SIDES = {"small": 64, "large": 1000}
ENGINES = ("jit", "numpy")
_BUDGET, _FLOOR, _DOUBTFUL = 0.006, 0.5, 0.7
_ROUNDS, _SETTLE = 5, 0.015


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


def ratio_in_turns(op, side, job_of):
    """The JIT's ratio from several rounds, which a moment's load on the machine does not move."""
    example = example_of(op, side, side)
    kernel, theirs = prepare(example.module, engine="jit"), job_of(example, side * side)
    times = []
    for job in (lambda: kernel(*example.arrays), theirs) * _ROUNDS:
        time.sleep(_SETTLE)
        seconds(job)  # This wakes the threads.
        times.append(seconds(job))
    return median(times[1::2]) / median(times[::2])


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
        ratios[op, size] = {engine: theirs / own[engine] for engine in ENGINES}
        cells = (f"{x} {own[x] * 1e6:9.1f} us {theirs / own[x]:6.2f}x" for x in ENGINES)
        print(f"{op.name:<42}{size:<7}{'   '.join(cells)}")
    for size, side in SIDES.items():
        rows = {op: ratios[op, size] for op in ops}
        means = (f"{x} {geometric_mean(row[x] for row in rows.values()):.2f}x" for x in ENGINES)
        print(f"\n{len(rows)} ops, {size}: {', '.join(means)}")
        special = {op.name: row["jit"] for op, row in rows.items() if is_special(op)}
        doubtful = (op for op, row in rows.items() if row["jit"] < _DOUBTFUL and not is_special(op))
        others = {op.name: ratio_in_turns(op, side, job_of) for op in doubtful}
        for title, group in ("SciPy's functions", special), ("Others, timed again", others):
            slowest = sorted(group, key=group.get)
            count = sum(ratio < _FLOOR for ratio in group.values())
            shown = ", ".join(f"{name} {group[name]:.2f}" for name in slowest[: count + 3])
            print(f"{title}: {count} under {_FLOOR}x on the JIT. The slowest: {shown or 'none'}")


if __name__ == "__main__":
    main()
