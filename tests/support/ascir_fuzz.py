"""Damages AscIR scripts and dumps at random: `python -m support.ascir_fuzz SECONDS [FILE]...`"""

import random
import re
import sys
import time
from itertools import count
from pathlib import Path

from ascend_xdsl.formats import loads
from ascend_xdsl.formats.ascir.writer import write_script
from ascend_xdsl.numerics.errors import AscendError
from support.optional import ROOT

FILES = [ROOT / "examples/cast_concat.py", *sorted(ROOT.glob("tests/formats/ascir/dumps/*"))]
_TOKEN = re.compile(r"""\w+|"[^"\n]*"|'[^'\n]*'|\S""")
_WORDS = r"""0 1 -1 2.5 1e999 99999999999999999999999 2**2**2**40 (1/0) None True [] [[]] {} ()
"" '名' nil { } ( ) [ ] , . : = # \ Load Store Data Output Workspace Concat Split Gather Transpose
Sum Scalar ScalarData IndexExpr Frexp MatMul Conv2D VectorFunc AscBackend NetOutput Where MERGED
""".split()  # noqa: SIM905


def damaged(text, rng, words=_WORDS):
    for _ in range(rng.choice((1, 1, 2, 4))):
        lines, tokens = text.split("\n"), list(_TOKEN.finditer(text))
        if not tokens:
            break
        at, kind = rng.randrange(len(lines)), rng.random()
        if kind < 0.05:
            text = text[: rng.randrange(len(text))]
        elif kind < 0.35:
            lines[at : at + rng.choice((0, 1, 1, 5))] = [rng.choice(lines)] * rng.randrange(2)
            text = "\n".join(lines)
        else:
            old = rng.choice(tokens)
            alike = [each[0] for each in tokens if each[0][0].isalpha() == old[0][0].isalpha()]
            new = rng.choice(words if kind < 0.65 else alike)
            new = f'"{new}"' if old[0][0] == '"' and new[0] != '"' else new
            text = text[: old.start()] + new + text[old.end() :]
    return text


def try_one(seed, files=FILES):
    """Whether the damaged file still loads. Anything but a one-line error with a place raises."""
    rng = random.Random(seed)
    path = rng.choice(files)
    try:
        module = loads(damaged(path.read_text(), rng), path.suffix[1:], name="file")
    except AscendError as error:
        assert re.fullmatch(r"file:\d+: .+", str(error)), str(error)
        return False
    assert str(loads(str(module))) == str(module)
    try:
        write_script(module)
    except AscendError as error:
        assert "script" in error.cause, str(error)
    return True


if __name__ == "__main__":
    end, files = time.monotonic() + float(sys.argv[1]), [*FILES, *map(Path, sys.argv[2:])]
    loaded = failed = 0
    for seed in count():
        try:
            loaded += try_one(seed, files)
        except Exception as error:
            failed += 1
            print(f"seed {seed}: {error!r}"[:300], flush=True)
        if time.monotonic() > end:
            break
    print(f"{seed + 1} files: {loaded} loaded, {failed} failures")
    sys.exit(failed > 0)
