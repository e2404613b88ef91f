"""Follows a page of the manual as a reader would, in the current folder.

Each `sh` and `python` block runs, and the Python blocks share their names. A `text` block straight
after one is an excerpt of its output, in which `...` stands for anything and lines may be wrapped.
A comment on the line before a block holds notes, separated by semicolons:

    needs: dot module:torch   Optional programs and modules.
    status: 1                 The exit status of an `sh` block that is meant to fail.
    quote: NAME               The block is a part of this file, and is not run.
    file: NAME                The reader saves the block under this name.
    edit: NAME                The reader applies the `diff` block to this file.
    install: FOLDER           The block installs this plug-in with pip, which a test must not do.
    not run: WHY              Set-up, and benchmarks.

`python -P tests/support/manual.py PAGE [LINE...]` leaves out the blocks at those lines.
"""

import io
import linecache
import os
import re
import subprocess
import sys
import tomllib
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

BLOCK = re.compile(
    r"^(?:<!-- (?P<notes>.*) -->\n)?```(?P<language>\w+)\n(?P<code>(?:.*\n)*?)```$"
    r"(?:\n\n```text\n(?P<output>(?:.*\n)*?)```$)?",
    re.MULTILINE,
)


@dataclass
class Block:
    line: int
    language: str
    code: str
    output: str
    notes: dict[str, str]


def blocks_of(page):
    """The blocks of a page that the reader runs, saves or applies."""
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        notes = dict(re.findall(r"(\w[\w ]*): ([^;]*)", match["notes"] or ""))
        if "not run" not in notes and (notes or match["language"] in ("sh", "python")):
            line = text.count("\n", 0, match.start("code"))
            yield Block(line, match["language"], match["code"], match["output"] or "", notes)


def follow(block, place, names):
    """Do what the block asks of the reader, and return what that prints."""
    if "quote" in block.notes:
        quoted = Path(block.notes["quote"])
        assert block.code in quoted.read_text(encoding="utf-8"), f"{quoted} lacks these lines"
    elif "file" in block.notes:
        Path(block.notes["file"]).write_text(block.code, encoding="utf-8")
    elif "edit" in block.notes:
        edit(Path(block.notes["edit"]), block.code)
    elif "install" in block.notes:
        install(Path(block.notes["install"]))
    elif block.language == "python":
        # pypto reads the source of a kernel.
        linecache.cache[place] = (0, None, block.code.splitlines(True), place)
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(block.code, place, "exec"), names)
        return printed.getvalue()
    else:
        return run_shell(block.code, int(block.notes.get("status", 0)))
    return ""


def run_shell(code, status):
    command = ["bash", "-euo", "pipefail", "-c", code]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{done.stdout}\nThe status is {done.returncode}."
    for folder in re.findall(r"(?m)^cd (\S+)$", code):  # The reader's shell would stay there.
        os.chdir(folder)
    return done.stdout


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old = "".join(line[1:] or "\n" for line in lines if not line.startswith("+"))
    new = "".join(line[1:] or "\n" for line in lines if not line.startswith("-"))
    text = path.read_text(encoding="utf-8")
    assert text.count(old) == 1, f"{path} must hold these lines once:\n{old}"
    path.write_text(text.replace(old, new), encoding="utf-8")


def install(folder):
    """Make the project's modules and entry points visible to later commands, as pip would."""
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    entries = [" = ".join(entry) for entry in project["entry-points"]["xdsl.universe"].items()]
    (record := folder / "plug_in-0.dist-info").mkdir()
    (record / "METADATA").write_text("Name: plug_in\nVersion: 0\n")
    (record / "entry_points.txt").write_text("\n".join(["[xdsl.universe]", *entries]))
    earlier = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder.resolve()), earlier]))


def check_excerpt(excerpt, printed):
    rest = " ".join(printed.split())
    for part in re.split(r"\n|\.\.\.", excerpt):
        if words := " ".join(part.split()):
            _, found, rest = rest.partition(words)
            assert found, f"{printed}\nThe page shows this, which was not printed there: {words}"


def main(page, *left_out):
    names = {"__name__": "__main__"}
    for block in blocks_of(Path(page)):
        if str(block.line) not in left_out:
            place = f"{Path(page).name}:{block.line}"
            print("running", place, file=sys.stderr, flush=True)
            printed = follow(block, place, names)
            print(printed, end="", flush=True)
            check_excerpt(block.output, printed)


if __name__ == "__main__":
    main(*sys.argv[1:])
