"""Compiles kernel files with pypto, and prints what the hunt finds in each, as JSON.

`python -m support.hunted FILE...` needs a process of its own, because a fork of one in which pypto
has compiled would wait for a thread that it lacks.
"""

import argparse
import json
import runpy
from pathlib import Path
from unittest.mock import patch

from ascend_xdsl.tools import hunt
from ascend_xdsl.validation.hunt.kernels import Kernel
from ascend_xdsl.validation.hunt.symptoms import Examiner


def kernel_in(path):
    """The kernel that running the file would replay."""
    with patch.object(hunt, "replay") as replay:
        runpy.run_path(path, run_name="__main__")
    shapes = dict(replay.call_args.kwargs)
    return Kernel.from_script(Path(path).read_text("utf-8"), shapes.pop("arch"), shapes)


def symptom_of(kernel):
    """It takes one compilation, where finding the pass takes seven."""
    with hunt.compiled(kernel, ()) as program:
        symptom = (
            Examiner(kernel).symptom(program) if isinstance(program, Path) else program.symptom
        )
    return f"{symptom.kind}: {symptom.message}" if symptom else "sound"


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("files", nargs="*")
    parser.add_argument("--passes", nargs="*", default=[], help="files whose pass is to be found")
    options = parser.parse_args()
    with hunt.pypto_ready():
        found = {x: symptom_of(kernel_in(x)) for x in options.files}
        found |= {x: str(hunt.examine(kernel_in(x)) or "sound") for x in options.passes}
    print(json.dumps({Path(path).stem: text for path, text in found.items()}))


if __name__ == "__main__":
    main()
