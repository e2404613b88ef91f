"""Time the same work in ascend-xdsl, NumPy, PyTorch, torch.compile and XLA, and check the results.

pip install ".[peers]" && python benchmarks/peers [--only REGEX] [--powers 20 24]

With `--powers` and no number, only the layers run.
"""

import argparse
import json
import multiprocessing
import re
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
import report
from cases import POWERS, all_cases
from layers import all_layers
from worker import CONTENDERS, ROUND, serve

_NEEDS = {"PyTorch": "torch", "torch.compile": "torch", "XLA": "jax"}
_ROUNDS, _FAR_BEHIND = 5, 3
"""Contenders take turns, because a shared machine changes its speed from moment to moment."""
_SETTLE = 0.015
"""Seconds for the last contender's threads to stop spinning."""


def check(case, name, ours, theirs):
    """Casts and Adds must be equal. Peers round fused graphs in other places, or sum otherwise."""
    coarsest = "bf16" if case.work in ("cast_concat", "transpose_cast") else case.dtype
    tolerance = {"f16": 4e-3, "bf16": 3e-2}.get(coarsest, 1e-4) if case.family != "plain" else 0
    for got, want in zip(ours, theirs, strict=True):
        slack = tolerance * max(1, np.abs(want).max()) + (case.work == "quant_i8")
        if case.work == "sum_all":
            slack += 1e-5 * 2 ** (case.power / 2)
        if not np.allclose(got, want, rtol=0, atol=slack):
            sys.exit(f"{name} disagrees on {case}: by up to {np.abs(got - want).max()}")


def measure(case, workers):
    def ask(name, request):
        time.sleep(_SETTLE)
        workers[name].send(request)
        return workers[name].recv()

    answers = {name: answer for name in workers if (answer := ask(name, case))}
    samples = {name: answer.pop("samples") for name, answer in answers.items()}
    for name, theirs in samples.items():
        check(case, name, samples["ours"], theirs)
    rounds = {name: [ask(name, ROUND)] for name in answers}
    fastest = {
        kind: min((rounds[name][0][kind] for name in rounds if name != "ours"), default=0)
        for kind in rounds["ours"][0]
    }
    close = [
        name
        for name, (times,) in rounds.items()
        if name == "ours" or any(times[kind] < _FAR_BEHIND * fastest[kind] for kind in fastest)
    ]
    for name in close * (_ROUNDS - 1):
        rounds[name].append(ask(name, ROUND))
    for name, answer in answers.items():
        answer |= {kind: median(times[kind] for times in rounds[name]) for kind in fastest}
    copiers = [name for name in ("NumPy", "PyTorch") if name in workers] or ["ours"]
    copy = min(ask(name, answers["ours"]["bytes"] // 2) for name in copiers)
    facts = {"label": case.label, "family": case.family, "shape": case.shape}
    return {**facts, "power": getattr(case, "power", None), "copy": copy, "times": answers}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose label matches")
    parser.add_argument("--powers", nargs="*", type=int, choices=POWERS, default=POWERS)
    parser.add_argument(
        "--peers", nargs="*", choices=list(CONTENDERS)[1:], default=list(CONTENDERS)[1:]
    )
    parser.add_argument("--vary", type=int, metavar="SEED", help="give the layers random shapes")
    parser.add_argument("--json", type=Path, help="save every figure here")
    parser.add_argument("--chart", type=Path, help="draw the ratios in this SVG file")
    args = parser.parse_args()

    spawn, workers = multiprocessing.get_context("spawn"), {}
    for name in ("ours", *args.peers):
        if name in _NEEDS and not find_spec(_NEEDS[name]):
            print(f"{name} is not installed, and is left out", file=sys.stderr)
            continue
        workers[name], theirs = spawn.Pipe()
        spawn.Process(target=serve, args=(name, theirs)).start()
        theirs.close()
    rows = []
    try:
        for worker in workers.values():  # wait until all have started
            worker.send(1)
            worker.recv()
        for case in (*all_cases(args.powers), *all_layers(args.vary)):
            if re.search(args.only, case.label):
                rows.append(measure(case, workers))
                print(report.line(rows[-1]), flush=True)
    finally:
        for child in multiprocessing.active_children():
            child.terminate()
    if args.json:
        args.json.write_text(json.dumps(rows))
    layers = [row for row in rows if row["family"] == "layer"]
    rows = [row for row in rows if row["family"] != "layer"]
    if len(workers) > 1 and rows:
        print(f"\n{report.summary(rows)}")
        if args.chart:
            args.chart.write_text(report.chart(rows))
    if len(workers) > 1 and layers:
        print(f"\n{report.layer_summary(layers)}")


if __name__ == "__main__":
    main()
