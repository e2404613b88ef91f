"""Damaged copies of a `program.json`, through the tools that read it. For a long run:

PYTHONPATH=tests python -m support.program_fuzz SECONDS [PROGRAM.json]
"""

import json
import random
import sys
import tempfile
import time
import traceback
from itertools import count
from pathlib import Path

from ascend_xdsl.tools import check, run
from support.commands import invoke
from support.optional import ROOT

EXAMPLE = ROOT / "examples" / "running_sum" / "program.json"
ODD = (None, 0, -1, 1, 2, 15, 99, 1 << 40, 1 << 70, 0.5, "", "x", "VIEW", "CALL", [], [0], [[]], {})
IGNORED = ("static", "tile", "subfunc_param", "life_range")


def slots(value):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, each in items:
        if key not in IGNORED and not str(key).startswith("_"):
            yield value, key
            if isinstance(each, dict | list):
                yield from slots(each)


def attempt(seed, text, folder):
    """A tool that raises anything but its own error fails the attempt."""
    rng, program = random.Random(seed), json.loads(text)
    everywhere = list(slots(program))
    holder, key = rng.choice(everywhere)
    other, place = rng.choice(
        [x for x in rng.sample(everywhere, 200) if x[1] == key] or [(holder, key)]
    )
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = json.loads(
            json.dumps(other[place] if rng.random() < 0.4 else rng.choice(ODD))
        )
    (folder / "program.json").write_text(json.dumps(program))
    lines = {check: f"--html {folder}/page.html", run: "--no-check --engine numpy"}
    return [invoke(tool.main, f"{folder} {options}")[0] for tool, options in lines.items()]


def main(seconds, path=EXAMPLE):
    text, end, failures = Path(path).read_text(), time.monotonic() + float(seconds), {}
    with tempfile.TemporaryDirectory() as folder:
        for seed in count():
            try:
                attempt(seed, text, Path(folder))
            except Exception as error:
                place = str(traceback.extract_tb(error.__traceback__)[-1])
                if failures.setdefault(place, seed) == seed:
                    print(f"seed {seed}: {traceback.format_exc(limit=-2)}", flush=True)
            if time.monotonic() > end:
                print(f"{seed + 1} programs, {len(failures)} distinct failures")
                return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
