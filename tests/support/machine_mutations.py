"""Seeded faults in late dumps, judged by `ascend-diff` and by running the pipes. For a sweep:

PYTHONPATH=tests python -m support.machine_mutations 50
"""

import json
import random
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from ascend_xdsl.validation.diff.dumps import Dumps
from support.hostile_pipes import CAPACITY, GLOBAL, is_at_fault, outcomes
from support.optional import unpack_sample

STATIC_SAMPLES = ("attention", "many_tiles", "mlp_chain", "spill_ub", "topk")
PASSES = (
    "AddAlloc",
    "OoOSchedule",
    "CopyOutResolve",
    "InsertSync",
    "GlobalMemoryReuse",
    "CodegenPreproc",
)


class Stage:
    """The dumps of one body after one pass."""

    def __init__(self, folder, name):
        self.name = name
        self.texts = {x.name: x.read_text() for x in next(folder.rglob(f"Pass_*_{name}")).iterdir()}
        self.reset()

    def reset(self):
        self.files = {name: json.loads(text) for name, text in sorted(self.texts.items())}
        (self.root,) = (x["functions"][0] for name, x in self.files.items() if "_ROOT" in name)
        self.leaves = [x["functions"][0] for name, x in self.files.items() if "_LEAF" in name]

    def write(self, folder):
        (home := folder / f"Pass_00_{self.name}").mkdir(exist_ok=True)
        for name, content in self.files.items():
            (home / name).write_text(json.dumps(content))
        return home / next(x for x in self.files if "_ROOT" not in x and "_LEAF" not in x)

    def machine(self):
        is_synchronised = PASSES.index(self.name) >= PASSES.index("InsertSync")
        return self.root, {str(x["hash"]): x for x in self.leaves}, is_synchronised


def _ops(stage, *opcodes):
    return [
        (n, op)
        for n, x in enumerate(stage.leaves)
        for op in x["operations"]
        if op["opcode"] in opcodes
    ]


def _dropping(leaf, magics):
    def apply(stage):
        ops = stage.leaves[leaf]["operations"]
        ops[:] = [op for op in ops if op["opmagic"] not in magics]

    return apply


def _drop(*opcodes):
    def draw(stage, rng):
        leaf, op = rng.choice(_ops(stage, *opcodes))
        return _dropping(leaf, [op["opmagic"]])

    return draw


def _drop_pair(stage, rng):
    leaf, chosen = rng.choice(_ops(stage, "SYNC_SRC"))
    ops = stage.leaves[leaf]["operations"]
    later = ops[ops.index(chosen) + 1 :]
    wait = next(
        x for x in later if x["opcode"] == "SYNC_DST" and x["sync_queue"] == chosen["sync_queue"]
    )
    return _dropping(leaf, [chosen["opmagic"], wait["opmagic"]])


def _editing(leaf, magic, edit):
    return lambda stage: edit(
        next(x for x in stage.leaves[leaf]["operations"] if x["opmagic"] == magic)
    )


def _change_event(stage, rng):
    leaf, op = rng.choice(_ops(stage, "SYNC_SRC", "SYNC_DST"))
    event = (op["sync_queue"]["event_id"] + rng.randrange(1, 8)) % 8
    return _editing(leaf, op["opmagic"], lambda x: x["sync_queue"].update(event_id=event))


def _move_buffer(stage, rng):
    leaf = rng.randrange(len(stage.leaves))
    tiles = [x for x in stage.leaves[leaf]["tensors"] if x["mem_type"]["asis"] != GLOBAL]
    moved = rng.choice(tiles)
    memory, size = moved["mem_type"]["asis"], moved["mem_range"][1] - moved["mem_range"][0]
    start = rng.choice([x["mem_range"][0] for x in tiles if x["mem_type"]["asis"] == memory])
    start = min(start + rng.choice([0, 0, 32, 256]), CAPACITY[memory] - size)

    def apply(stage):
        for each in stage.leaves[leaf]["tensors"]:
            if each.get("mem_id") == moved["mem_id"] and each["mem_type"]["asis"] == memory:
                each["mem_range"] = [start, start + size]

    return apply


def _move_spill(stage, rng):
    """Either one copy goes astray, or a slot moves with all its copies."""
    copies = _ops(stage, "COPY_IN", "COPY_OUT")
    spills = [(n, x) for n, x in copies if "workspace_base_offset" in x.get("op_attr", {})]
    leaf, chosen = rng.choice(spills)
    old = chosen["op_attr"]["workspace_base_offset"]
    new = rng.choice(spills)[1]["op_attr"]["workspace_base_offset"] + 512 * rng.randrange(8)
    alike = [x for n, x in spills if n == leaf and x["op_attr"]["workspace_base_offset"] == old]
    edits = [
        _editing(leaf, each["opmagic"], lambda x: x["op_attr"].update(workspace_base_offset=new))
        for each in rng.choice([[chosen], alike])
    ]
    return lambda stage: [edit(stage) for edit in edits]


def _move_workspace(stage, rng):
    inner = [x for x in stage.root["tensors"] if "storage" in x]
    moved = rng.choice(inner)["rawtensor"]
    start = rng.choice(inner)["storage"]["start"] + rng.choice([0, 0, 512, 1024])

    def apply(stage):
        for each in stage.root["tensors"]:
            if each["rawtensor"] == moved:
                each["storage"]["start"] = start

    return apply


def _drop_dependence(stage, rng):
    """A call reads the same bytes under a new tensor id."""
    calls = stage.root["operations"]
    written = {magic for call in calls for magic in call["ooperands"]}
    links = [(n, x) for n, call in enumerate(calls) for x in call["ioperands"] if x in written]
    number, magic = rng.choice(links)

    def apply(stage):
        tensors, call = stage.root["tensors"], stage.root["operations"][number]
        tensors.append({**next(x for x in tensors if x["magic"] == magic), "magic": 999_999})
        call["ioperands"] = [999_999 if each == magic else each for each in call["ioperands"]]

    return apply


KINDS = {
    "dropped set": ("InsertSync", _drop("SYNC_SRC")),
    "dropped wait": ("InsertSync", _drop("SYNC_DST")),
    "dropped pair": ("InsertSync", _drop_pair),
    "dropped barrier": ("InsertSync", _drop("BAR.V", "BAR.M")),
    "changed event": ("InsertSync", _change_event),
    "moved buffer": ("OoOSchedule", _move_buffer),
    "moved spill": ("OoOSchedule", _move_spill),
    "moved work space": ("GlobalMemoryReuse", _move_workspace),
    "dropped dependence": ("GlobalMemoryReuse", _drop_dependence),
}


class Compilation:
    def __init__(self, name, folder):
        unpack_sample(f"machine/{name}.tar.gz", folder)
        self.stages = [Stage(folder, each) for each in PASSES]
        self.expected = next(outcomes(*self.stages[-1].machine()))

    def trial(self, kind, seed, folder):
        """The passes that each judge blames, or `None` if the kind of fault has no place here."""
        first, draw = KINDS[kind]
        start = PASSES.index(first)
        stages = self.stages[start - 1 : start + 3]
        for stage in stages:
            stage.reset()
        try:
            mutate = draw(stages[1], random.Random(seed))
        except IndexError:
            return None
        for stage in stages[1:]:
            mutate(stage)
        paths, change = [stage.write(folder) for stage in stages], Dumps(None).machine_change
        steps = zip(stages[1:], paths, paths[1:], strict=False)
        blamed = [stage.name for stage, before, after in steps if change([before], after).brought]
        real = (x.name for x in stages[1:] if is_at_fault(*x.machine(), self.expected))
        return blamed, [*filter(None, [next(real, None)])]


def sweep(kind, wanted, folder):
    """Trials until `wanted` have made a real fault."""
    compilations = [Compilation(name, folder / name) for name in STATIC_SAMPLES]
    tally = Counter()
    for seed in count():
        (scratch := folder / f"mutated{seed % len(compilations)}").mkdir(exist_ok=True)
        if (result := compilations[seed % len(compilations)].trial(kind, seed, scratch)) is None:
            continue
        blamed, real = result
        tally[
            f"{seed}: {blamed} for {real}" if blamed != real else "found" if real else "harmless"
        ] += 1
        if tally["found"] >= wanted or tally.total() > 20 * wanted:
            return tally


if __name__ == "__main__":
    for kind in sys.argv[2:] or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            print(f"{kind}: {dict(sweep(kind, int(sys.argv[1]), Path(folder)))}", flush=True)
