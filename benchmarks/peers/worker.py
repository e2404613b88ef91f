"""One contender, in a process of its own, timing each case that it is sent."""

import time
import warnings
from functools import partial
from importlib import import_module
from statistics import median

import numpy as np
from cases import Case, inputs_of
from layers import inputs_of_layer

CONTENDERS = {
    "ours": ("with_ascend", {}),
    "NumPy": ("with_numpy", {}),
    "PyTorch": ("with_torch", {}),
    "torch.compile": ("with_torch", {"compiled": True}),
    "XLA": ("with_xla", {}),
}
ROUND = "round"
"""The request to time the latest case once more."""
_BUDGET, _LEAST_RUNS, _SAMPLES = 0.015, 3, 5000


def median_time(job):
    """After as long again for warming up. Each result is dropped before the next call."""
    for _ in range(2):
        times, deadline = [], time.perf_counter() + _BUDGET
        while len(times) < _LEAST_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            job()
            times.append(time.perf_counter() - start)
            if times[-1] > 4 * _BUDGET:
                break
    return median(times)


def _prepare(module, jobs, case):
    """What the first call shows, and the calls to be timed. A contender may lack the case."""
    is_layer = case.family == "layer"
    arrays = inputs_of_layer(case) if is_layer else inputs_of(case)
    start = time.perf_counter()
    if (pair := jobs(case, arrays)) is None:
        return None, {}
    allocating, reusing = pair
    results = allocating()
    first = time.perf_counter() - start
    size = sum(each.nbytes for each in (*arrays, *results))
    into = allocating if is_layer else reusing(results)
    numbers = [module.as_numbers(each).ravel() for each in (*allocating(), *into())]
    samples = [each[:: max(1, each.size // _SAMPLES) | 1].copy() for each in numbers]
    calls = {"new": allocating} if is_layer else {"new": allocating, "out": into}
    return {"first": first, "bytes": size, "samples": samples}, calls


def _copy_time(module, size):
    if hasattr(module, "copy_job"):
        return median_time(module.copy_job(size))
    return median_time(partial(np.copyto, np.ones(size, np.uint8), np.ones(size, np.uint8)))


def serve(name, connection):
    warnings.simplefilter("ignore")
    module_name, options = CONTENDERS[name]
    module = import_module(module_name)
    jobs = partial(module.jobs, **options)
    _, calls = _prepare(module, jobs, Case("cast_add_cast", "f32", 10, 32))  # pays for the imports
    for request in iter(connection.recv, None):
        if isinstance(request, int):
            answer = _copy_time(module, request)
        elif request == ROUND:
            answer = {kind: median_time(call) for kind, call in calls.items()}
        else:
            calls.clear()
            answer, calls = _prepare(module, jobs, request)
        connection.send(answer)
