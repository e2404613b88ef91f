"""Seeded faults in PyPTO's JSON dumps, and how many of them `ascend-diff` blames on their step.

PYTHONPATH=tests python -m support.dump_mutations 300 FOLDER...

Each folder is a run's dumps. A fault counts only if the dump still loads and runs, and the plain
interpreter gives other bits for it than for both of the step's own dumps, on inputs made here.
"""

import argparse
import copy
import json
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from ascend_xdsl.formats import load
from ascend_xdsl.formats.pypto import dump_steps
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError
from ascend_xdsl.numerics.rounding import encode
from ascend_xdsl.tools.diff import main as diff
from ascend_xdsl.validation.values import values_of
from support.commands import invoke

FP16, FP32, BF16 = 6, 7, 8
ALIKE = [
    "ADD SUB MUL DIV MAXIMUM",
    "ADDS SUBS MULS DIVS MAXS MINS",
    "EXP ABS SQRT LN RECIPROCAL",
    "PAIRSUM PAIRMAX PAIRMIN",
    "ROWSUM_SINGLE ROWMAX_SINGLE ROWMIN_SINGLE",
    "ROWSUMLINE ROWMAXLINE ROWMINLINE",
]
GROUPS = {opcode: group.split() for group in ALIKE for opcode in group.split()}
MOVES = ("VIEW", "ASSEMBLE", "COPY_IN", "COPY_OUT")


def _pick(rng, function, wanted):
    """Raises IndexError if there is no such op."""
    return rng.choice([op for op in function["operations"] if wanted(op)])


def _raw(function, magic):
    tensor = next(each for each in function["tensors"] if each["magic"] == magic)
    return tensor, next(x for x in function["rawtensors"] if x["rawmagic"] == tensor["rawtensor"])


def _dtype(function, magic):
    return _raw(function, magic)[1]["datatype"]


def _tensor_like(function, magic, dtype):
    tensor, raw = copy.deepcopy(_raw(function, magic))
    fresh = 900_000 + len(function["tensors"])
    tensor.update(magic=fresh, rawtensor=fresh)
    raw.update(rawmagic=fresh, datatype=dtype)
    function["tensors"].append(tensor)
    function["rawtensors"].append(raw)
    return fresh


def swapped_opcode(rng, function):
    op = _pick(rng, function, lambda op: op["opcode"] in GROUPS)
    op["opcode"] = rng.choice([each for each in GROUPS[op["opcode"]] if each != op["opcode"]])


def wrong_mode(rng, function):
    attributes = _pick(rng, function, lambda op: op["opcode"] == "CAST")["op_attr"]
    attributes["op_attr_mode"] = rng.choice(
        [n for n in range(1, 6) if n != attributes["op_attr_mode"]]
    )


def added_rounding(rng, function):
    def is_wide(op):
        computes = op["opcode"] in GROUPS or op["opcode"].startswith("A_MUL")
        return computes and _dtype(function, op["ooperands"][0]) == FP32

    op = _pick(rng, function, is_wide)
    result = op["ooperands"][0]
    wide, narrow = (_tensor_like(function, result, x) for x in (FP32, rng.choice([FP16, BF16])))
    op["ooperands"][0] = wide
    place = function["operations"].index(op) + 1
    function["operations"][place:place] = [
        {**op, "opcode": "CAST", "opmagic": target + 1_000_000, "op_attr": {"op_attr_mode": 0}}
        | {"ioperands": [source], "ooperands": [target]}
        for source, target in ((wide, narrow), (narrow, result))
    ]


def dropped_rounding(rng, function):
    def rounds(op):
        computes = op["opcode"] in GROUPS or op["opcode"] == "CAST"
        return computes and _dtype(function, op["ooperands"][0]) in (FP16, BF16)

    op = _pick(rng, function, rounds)
    _raw(function, op["ooperands"][0])[1]["datatype"] = FP32


def offset_off_by_one(rng, function):
    op = _pick(rng, function, lambda op: op["opcode"] in MOVES and "attr" in op)
    attr, step = op["attr"], rng.choice([-1, 1])
    if op["opcode"].startswith("COPY"):
        offsets = [attr[4 + 2 * rng.randrange(attr[2])]]
    else:
        axis = rng.randrange(rank := attr[1])
        attr[2 + axis] += step
        offsets = [attr[3 + rank + axis]] if attr[2 + rank] else []
    for each in offsets:
        each[:] = [0, each[1] + step] if each[0] == 0 else [2, 3, *each, 0, step]


KINDS = (swapped_opcode, wrong_mode, added_rounding, dropped_rounding, offset_off_by_one)


def _outputs(path):
    kernel, rng, results = prepare(load(path), engine="numpy"), np.random.default_rng(0), []
    for scale, grain in ((1, 2.0**-30), (40, 2.0**-6)):
        inputs = []
        for each in kernel.inputs:
            shape = [extent or 19 for extent in each.shape]
            numbers = np.rint(rng.normal(0, scale, shape) / grain) * grain
            inputs.append(
                encode(numbers if each.dtype.is_float else rng.integers(0, 4, shape), each.dtype)
            )
        results += kernel.run(inputs, bindings={"i": 1})
    return [(x.dtype, x.shape, repr(values_of(x).tolist())) for x in results]


def _changes_values(original, mutated):
    try:
        pairs = list(zip(_outputs(original), _outputs(mutated), strict=True))
    except AscendError:
        return False
    return all(old[:2] == new[:2] for old, new in pairs) and any(old != new for old, new in pairs)


def mutate(seed, runs, folder):
    """Write two steps into `folder`, the second with a fault. Gives its kind and its pass."""
    rng = random.Random(seed)
    kind = KINDS[seed % len(KINDS)]
    while True:
        steps = rng.choice(runs)
        name = rng.choice(["AutoCast", "ExpandFunction", rng.choice(steps).name])
        number = next((n for n, each in enumerate(steps) if each.name == name), 0)
        step = steps[number]
        dump = json.loads(step.after.read_text())
        if not number or step.after.with_name(f"{step.after.stem}_ROOT.json").exists():
            continue
        try:
            kind(rng, dump["functions"][0])
        except (IndexError, KeyError):
            continue
        shutil.rmtree(folder, ignore_errors=True)
        for each in steps[number - 1 : number + 1]:
            shutil.copytree(each.after.parent, folder / each.after.parent.name, dirs_exist_ok=True)
        mutated = folder / step.after.parent.name / step.after.name
        mutated.write_text(json.dumps(dump))
        # Putting back the one rounding that AutoCast has dropped is no fault.
        if _changes_values(step.after, mutated) and _changes_values(step.before, mutated):
            return kind.__name__, step.name


def blamed(folder):
    """The passes that `ascend-diff` calls wrong."""
    steps = json.loads(invoke(diff, f"{folder} --json")[1])["steps"]
    return [each["pass"] for each in steps if each["verdict"] == "wrong"]


def as_run(case, folder):
    """A sample's three dumps, laid out as the steps of a run."""
    stages = ["before_autocast", "before_autocast", "after_autocast", "after_expand"]
    for number, name in enumerate(["RemoveRedundantReshape", "AutoCast", "ExpandFunction"]):
        (home := folder / f"Pass_{number:02}_{name}").mkdir(parents=True)
        for side, stage in (("Before", stages[number]), ("After", stages[number + 1])):
            shutil.copy(case / f"{stage}.json", home / f"{side}_{number:03}_{name}_f_1.json")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("count", type=int)
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    runs, tried, found = list(map(dump_steps, options.folders)), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "run")
        for seed in range(options.first_seed, options.first_seed + options.count):
            kind, name = mutate(seed, runs, folder)
            keys = [kind, name if re.match("AutoCast|Expand", name) else "exact passes", "all"]
            tried.update(keys)
            if (names := blamed(folder)) == [name]:
                found.update(keys)
            else:
                print(f"seed {seed}: {kind} in {name}, but blamed {names}", flush=True)
    for key, count in sorted(tried.items()):
        print(f"{found[key]:4} of {count:4} {key}")


if __name__ == "__main__":
    main()
