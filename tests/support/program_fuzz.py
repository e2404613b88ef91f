"""Damages PyPTO's dump folders at random, and gives them to the tools that read them.

    PYTHONPATH=tests python -m support.program_fuzz values|machine SECONDS [FIRST_SEED]

`values` runs the programs of `samples/programs`, and `machine` checks those of `samples/machine`.
"""

import json
import random
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from ascend_xdsl.tools import check, diff, opt, run
from support.commands import invoke
from support.mlir_fuzz import sweep
from support.optional import ROOT, SAMPLES, unpack_sample

EXAMPLE = ROOT / "examples" / "running_sum"
ODD = (None, True, 0.5, 1e999, "", "x", "a\nb", "VIEW", "CALL", [], [0], [[]], [2, 3, 0], {})
NUMBERS = (0, -1, 1, 2, 3, 15, 99, 10**6, 1 << 31, 1 << 40, (1 << 63) - 1, -(1 << 63), 1 << 70)
IGNORED = ("static", "tile", "subfunc_param", "life_range")


def slots(value, field=()):
    """Yield each place in a JSON value as its field, which is its path without indices, the list
    or object that holds it, and its key there."""
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in IGNORED:
            inner = (*field, key if isinstance(key, str) and not key.isdecimal() else 0)
            yield inner, value, key
            if isinstance(child, dict | list):
                yield from slots(child, inner)


def edit(dump, rng):
    """Change one place of a dump. A rare field, such as a loop's step, is as likely as any."""
    by_field = defaultdict(list)
    for field, holder, key in slots(dump):
        by_field[field].append((holder, key))
    alike = rng.choice(list(by_field.values()))
    (holder, key), (other, other_key) = rng.choice(alike), rng.choice(alike)
    old, kind = holder[key], rng.random()
    if kind < 0.12:
        del holder[key]
    elif kind < 0.2 and isinstance(holder, list):
        holder.insert(key, old)
    elif kind < 0.5 and other[other_key] != old:
        holder[key] = json.loads(json.dumps(other[other_key]))
    elif kind < 0.9 and isinstance(old, int):
        holder[key] = rng.choice((old - 1, old + 1, old * 2, *NUMBERS))
    else:
        holder[key] = json.loads(json.dumps(rng.choice(ODD + NUMBERS[:3])))


def damage(path, rng):
    """Edit, cut, remove or replace one JSON file of a folder."""
    kind = rng.random()
    if kind < 0.9:
        dump = json.loads(path.read_bytes())
        for _ in range(rng.choice((1, 1, 2, 3))):
            edit(dump, rng)
        path.write_text(json.dumps(dump))
    elif kind < 0.93:
        path.write_bytes(path.read_bytes()[: rng.choice((0, rng.randrange(path.stat().st_size)))])
    elif kind < 0.97:
        path.write_bytes(rng.choice(sorted(path.parent.rglob("*.json"))).read_bytes())
    else:
        path.unlink()
        if rng.random() < 0.3:
            path.mkdir()


def status_of(tool, line):
    """Return a tool's exit status. Its refusal must be one line, and not for want of resources."""
    status, text = invoke(tool.main, line)
    assert "out of memory" not in text and "nested too deeply" not in text, text
    if status == 2 and "error: " in text:
        assert "error: " in text.splitlines()[-1], text
    return status


def as_values(folder, rng, options=""):
    """Damage a folder, run or print its program, and return the exit status."""
    stage = rng.choice(("Before", "After")) if rng.random() < 0.25 else None
    dumps = sorted(folder.glob(f"Pass_*_AutoCast/{stage}_*.json"))
    damage(rng.choice([folder / "program.json", *dumps]), rng)
    line = f"{folder} --stage {'input' if stage == 'Before' else 'AutoCast'}" if dumps else folder
    kind = rng.random()
    if kind < 0.1:
        return status_of(opt, f"{line}")
    if kind < 0.2 and dumps:
        return status_of(diff, f"{folder}")
    engine = "jit" if kind > 0.92 else "numpy"
    return status_of(run, f"{line} --engine {engine} {options} {'--no-check' * (kind > 0.4)}")


def as_machine(folder, rng):
    """Damage a folder, check its program or one pass's dumps, and return the exit status."""
    passes = sorted(folder.glob("Pass_*"))
    if passes and rng.random() < 0.6:
        files = sorted(rng.choice(passes).glob("*.json"))
        damage(damaged := rng.choice(files), rng)
        body = damaged.stem.partition("_LEAF")[0].removesuffix("_ROOT")
        target = damaged if rng.random() < 0.2 else damaged.with_stem(body)
    else:
        damage(folder / "program.json", rng)
        target = folder
    if rng.random() < 0.15:
        return status_of(opt, f"{target} --machine")
    return status_of(check, f"{target} --html {folder}/page.html")


def _input_options(case):
    """Return the options of `ascend-run` that give a sample program its inputs."""
    facts = json.loads((case / "case.json").read_text())
    options = [f"--input {x['name']}={case / x['file']}" for x in facts["inputs"]]
    shapes = {x["name"]: ",".join(map(str, x["shape"])) for x in facts["inputs"] + facts["outputs"]}
    return " ".join(options + [f"--shape {name}={shape}" for name, shape in shapes.items()])


def main(reader, seconds, first_seed=0):
    with tempfile.TemporaryDirectory() as scratch:
        originals = {EXAMPLE: "--shape x=3,8"}
        for case in sorted(SAMPLES.glob("programs/*/case.json")):
            folder = unpack_sample(case.with_name("dump.tar.gz"), Path(scratch, case.parent.name))
            originals[folder] = _input_options(case.parent)
        if reader == "machine":
            for archive in sorted(SAMPLES.glob("machine/**/*.tar.gz")):
                name = archive.name.removesuffix(".tar.gz")
                originals[unpack_sample(archive, Path(scratch)) / name] = ""
        # Small programs are chosen more often, since they take less time.
        weights = [1 / (folder / "program.json").stat().st_size for folder in originals]

        def attempt(seed):
            rng, copy = random.Random(seed), Path(scratch, "damaged")
            (original,) = rng.choices(list(originals), weights)
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(original, copy)
            if reader == "machine":
                return as_machine(copy, rng)
            return as_values(copy, rng, originals[original])

        sweep(attempt, int(seconds), int(first_seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
