"""Times `ascend-diff` on dump folders beside another installation of it, and counts its verdicts.

python benchmarks/diff_folders.py [--beside OTHER/bin/ascend-diff] FOLDER...

The memory is that of all its processes together, with shared pages counted once. Linux only.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Measurement(NamedTuple):
    seconds: float
    megabytes: int
    steps: Counter[str]


def kilobytes_of(pid: str) -> int:
    total = 0
    with suppress(OSError):  # It may end at any moment.
        own = re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
        total += int(own[1]) if own else 0
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        total += sum(map(kilobytes_of, children))
    return total


def kind_of(step: dict[str, object]) -> str:
    if step["verdict"] in ("wrong", "unchecked"):
        return str(step["verdict"])
    if str(step["reason"]).startswith("the same graph"):
        return "same graph"
    return "proved" if step["proof"] else "not proved"


def measured(tool: str, folder: str) -> Measurement:
    with tempfile.TemporaryFile() as report:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([tool, folder, "--json"], stdout=report)
        while process.poll() is None:
            peak = max(peak, kilobytes_of(str(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        seconds = time.perf_counter() - start
        report.seek(0)
        return Measurement(seconds, peak // 1024, Counter(map(kind_of, json.load(report)["steps"])))


def main() -> None:
    parser = argparse.ArgumentParser(description="Times ascend-diff on dump folders.")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--beside", help="another ascend-diff, such as that of an earlier release")
    options = parser.parse_args()
    for folder in options.folders:
        size = sum(each.stat().st_size for each in Path(folder).rglob("*")) // 10**6
        own = measured(str(Path(sys.executable).with_name("ascend-diff")), folder)
        print(f"{folder} ({size} MB)\n  {own.seconds:.1f} s, {own.megabytes} MB, {dict(own.steps)}")
        if options.beside:
            other = measured(options.beside, folder)
            ratio = other.seconds / own.seconds
            print(
                f"  beside: {other.seconds:.1f} s, {ratio:.1f} times as long, {dict(other.steps)}"
            )
        sys.stdout.flush()


if __name__ == "__main__":
    main()
