"""CPU time of `ascend-diff`'s verdict and evidence on ever longer chains of bf16 ops.

python benchmarks/diff_scaling.py [OPS...]
"""

import sys
import time

from ascend_xdsl.formats import loads
from ascend_xdsl.transforms.pipelines import parse_passes
from ascend_xdsl.validation.diff.judge import judge
from ascend_xdsl.validation.diff.report import Result
from ascend_xdsl.validation.diff.steps import pipeline_steps

TYPE = "tensor<4x8xbf16>"


def chain(count: int) -> str:
    ops = (f"%v{n + 1} = tile.{('add', 'sub')[n % 2]} %v{n}, %b" for n in range(count))
    head = f"func.func @chain(%v0: {TYPE}, %b: {TYPE}) -> {TYPE} {{"
    return "\n".join([head, *ops, f"func.return %v{count} : {TYPE}", "}"])


def main() -> None:
    for count in map(int, sys.argv[1:] or (1000, 10_000, 100_000)):
        (step,) = pipeline_steps(loads(chain(count)), parse_passes("tile-auto-cast"))
        start = time.process_time()
        verdict = Result.of(step, judge(step)).finding.verdict
        seconds = time.process_time() - start
        print(f"{count:7} ops  {verdict}  {seconds:.1f} s  {seconds / count * 1e3:.2f} ms an op")


if __name__ == "__main__":
    main()
