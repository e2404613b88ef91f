"""A damaged dump gets one error with its place and cause. PYPTO_FUZZ=first:count sets the seeds."""

import copy
import json
import os
import random
import re

import numpy as np
import pytest
from support.optional import ROOT, SAMPLES
from support.pypto import Graph, partitioned, view

from ascend_xdsl.formats import load, loads
from ascend_xdsl.interpreters import prepare
from ascend_xdsl.numerics.errors import AscendError

EXAMPLE = ROOT / "examples/bf16_chain/after_autocast.json"
FIRST, COUNT = map(int, os.environ.get("PYPTO_FUZZ", "0:400").split(":"))
ODD = [None, True, -1, 0, 1, 2, 3, 17, -2, 2**63, 2**70, 1.5, "", "VIEW", "i", [], [[]], [2], {}]


def small():
    g = Graph()
    part = g.op("VIEW", [g.input("x", [4])], g.tensor([2]), view([1]))
    g.op("CAST", [part], g.output("y", [2]), _mode=0)
    return g


def damaged(path, value):
    g = small()
    *steps, last = path
    target = g.fields
    for step in steps:
        target = target[step]
    target[last] = value
    return g.text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "dump.json:1:1: not JSON: the file ends too early"),
        (small().text()[:-9], "not JSON"),
        ("[" * 100_000, "dump.json: it is nested too deeply"),
        ("1" * 5000, "a number has too many digits"),
        ("[1]", "it must be an object, not [1]"),
        ('{"name": 1}', "this is not a PyPTO dump"),
        ('{"functions": []}', "'functions' is empty"),
        (small().text(small()), "two functions have the same name"),
        (damaged(["tensors", 0, "shape"], ["4"]), "tensors[0]: 'shape' must hold 64-bit integers"),
        (damaged(["tensors", 0, "shape"], [-4]), "tensors[0]: the shape [-4] has a negative"),
        (damaged(["tensors", 0, "rawtensor"], 9), "its raw tensor 9 is not in 'rawtensors'"),
        (damaged(["rawtensors", 1, "datatype"], 99), "rawtensors[1]: 'datatype' 99 is not"),
        (damaged(["operations", 1, "ioperands"], [8]), "operations[1]: the tensor 8 is not in"),
        (damaged(["operations", 1, "ioperands"], []), "expects 1 operand, found 0"),
        (damaged(["operations", 0, "ioperands"], [3]), "the ops form a cycle: VIEW !10000"),
        (damaged(["operations", 1, "ooperands"], [2]), "CAST gives %2, which another op gives"),
        (damaged(["incasts"], []), "operations[0]: VIEW reads %1, which nothing writes"),
        (damaged(["operations"], []), "no op writes the outcast %3"),
        (damaged(["operations", 0, "attr"], [0, 2, 0]), "operations[0]: 'attr' ends too early"),
        (damaged(["operations", 0, "attr"], view([0, 0])), "2 entries for a tensor of rank 1"),
        (damaged(["operations", 0, "attr"], view([[2, 3, 0, 1]])), "[2, 3, 0, 1] ends too early"),
        (damaged(["operations", 0, "attr"], view([[2, 99]])), "does not start an expression"),
        (damaged(["operations", 0, "attr"], view([[2, 6, 0, 1, 0, 0]])), "division by zero"),
        (damaged(["operations", 0, "attr"], view([[2, 1] * 999 + [0, 1]])), "levels of nesting"),
        (damaged(["operations", 1, "op_attr"], {"op_attr_mode": 9}), "unknown value 9"),
        (damaged(["tensors", 2, "shape"], [3]), "'tile.cast' (!10001) gives the shape [2]"),
    ],
    ids=lambda value: value[:40],
)
def test_refusals(text, message):
    with pytest.raises(AscendError, match=re.escape(message)) as caught:
        loads(text, "json", name="dump.json")
    assert caught.value.place.startswith("dump.json")


def test_too_many_ops_are_refused_before_the_leaves_are_copied(monkeypatch):
    monkeypatch.setenv("ASCEND_XDSL_MAX_OPS", "14")
    shell, *parts = partitioned()
    with pytest.raises(AscendError, match="with its leaves needs 15 ops"):
        loads(shell.text(*parts), "json")


def test_a_file_from_windows_reads_the_same(tmp_path):
    text = json.dumps(json.loads(EXAMPLE.read_text()), indent=1).replace("\n", "\r\n")
    (path := tmp_path / "转储 1.JSON").write_bytes(text.encode("utf-8-sig"))
    assert str(load(path)) == str(load(EXAMPLE))


def originals():
    shell, *parts = partitioned()
    paths = [EXAMPLE, *sorted(SAMPLES.glob("pypto/*/after_autocast.json"))]
    paths += sorted(SAMPLES.glob("tile/legacy/*"))
    paths += map(ROOT.joinpath, os.environ.get("PYPTO_FUZZ_FILES", "").split())
    return [shell.text(*parts)] * (len(paths) // 4 + 1) + [path.read_text() for path in paths]


def places(value):
    """Each container in `value` with each of its keys, but for what the reader never looks at."""
    pending = [value]
    while pending:
        container = pending.pop()
        for key in container if isinstance(container, dict) else range(len(container)):
            if key not in ("static", "sync_queue", "life_range", "mem_range"):
                yield container, key
                if isinstance(container[key], dict | list):
                    pending.append(container[key])


def mutated(text, rng):
    dump = json.loads(text)
    for _ in range(rng.randint(1, 3)):
        if not (found := list(places(dump))):
            break
        container, key = rng.choice(found)
        alike = [each[name] for each, name in found if name == key]
        if rng.random() < 0.2:
            del container[key]
        else:
            container[key] = copy.deepcopy(rng.choice(rng.choice([ODD, alike])))
    return json.dumps(dump)


def test_mutated_dumps_run_or_are_refused(monkeypatch):
    monkeypatch.setenv("ASCEND_XDSL_MAX_TENSOR_BYTES", str(1 << 24))
    texts, ran = originals(), 0
    for seed in range(FIRST, FIRST + COUNT):
        rng = random.Random(seed)
        try:
            module = loads(mutated(rng.choice(texts), rng), "json")
            str(module)
            kernel = prepare(module, engine="numpy", bindings={"i": 1, "j": 1})
            shapes = [[min(n or 3, 200) for n in each.shape] for each in kernel.inputs]
            kernel(*map(np.zeros, shapes, (each.dtype.numpy for each in kernel.inputs)))
            ran += 1
        except AscendError as error:
            assert "\n" not in str(error), seed
        except Exception as error:
            error.add_note(f"PYPTO_FUZZ={seed}:1")
            raise
    assert COUNT < 100 or 0 < ran < COUNT
