"""How the time of `ascend-check` grows, beside that of reading the dump.

Both shapes are made from a leaf of `examples/running_sum`: one long leaf that repeats its ops,
and a root with many calls of it, each on another row. Growth is the time per op over that at 1,000.

python benchmarks/check_scaling.py [OPS]
"""

import gc
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from ascend_xdsl.formats import load
from ascend_xdsl.transforms.machine.check import check

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "running_sum" / "program.json"
ROOT_GRAPH, GLOBAL = 2, 15


def root_and_leaf():
    """Those of the first step, which loads a row, scales it and stores it twice."""
    functions = json.loads(EXAMPLE.read_text())["functions"]
    leaf = next(
        x
        for x in functions
        if any(op["opcode"] == "MULS" for op in x["operations"]) and x["graphtype"] == 3
    )
    root = next(
        x
        for x in functions
        if x["graphtype"] == ROOT_GRAPH and x["operations"][0]["calleehash"] == leaf["hash"]
    )
    return root, leaf


def long_leaf(ops):
    root, leaf = root_and_leaf()
    step = [*leaf["operations"], {**leaf["operations"][0], "opcode": "BAR.ALL"}]
    tiles = [each for each in leaf["tensors"] if each["mem_type"]["asis"] != GLOBAL]
    own, leaf["operations"] = {each["magic"] for each in tiles}, []
    for copy in range(ops // len(step)):
        shift = 1000 * (copy + 1)
        leaf["tensors"] += ({**each, "magic": each["magic"] + shift} for each in tiles)
        for op in step:
            links = {k: [x + shift * (x in own) for x in op[k]] for k in ("ioperands", "ooperands")}
            leaf["operations"].append({**op, **links, "opmagic": len(leaf["operations"])})
    return root, leaf


def many_calls(ops):
    root, leaf = root_and_leaf()
    (call,), count = root["operations"], ops // len(leaf["operations"])
    for raw in root["rawtensors"]:
        raw["rawshape"][0] = count
    root["operations"] = []
    for row in range(count):
        attr = list(call["attr"])
        for first_offset in range(4, 4 + 10 * attr[1], 10):
            attr[first_offset] = [0, row]
        root["operations"].append({**call, "attr": attr, "opmagic": row})
    return root, leaf


def measure(shape, ops):
    with TemporaryDirectory() as folder:
        path = Path(folder, "program.json")
        path.write_text(json.dumps({"functions": shape(ops)}))
        start = time.process_time()
        module = load(path, machine=True)
        middle = time.process_time()
        report = check(module)
        assert not report.findings and not report.unchecked, report
        return middle - start, time.process_time() - middle


if __name__ == "__main__":
    gc.set_threshold(200_000)  # As the command line does.
    largest = int(sys.argv[1]) if sys.argv[1:] else 100_000
    for shape in (long_leaf, many_calls):
        base = min(measure(shape, 1000)[1] for _ in range(3)) / 1000
        for ops in (10_000, largest):
            reading, checking = measure(shape, ops)
            print(
                f"{shape.__name__}, {ops} ops: reading {reading:.2f} s, checking {checking:.2f} s,"
                f" growth {checking / ops / base:.2f}",
                flush=True,
            )
