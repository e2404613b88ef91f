"""Every `sh` and `python` block of the manual runs as it is written.

A page's blocks run in order, in a folder with a copy of `examples/`, and its Python blocks share
their names. A comment on the line before a block may be `<!-- needs: dot module:torch -->`, for
optional programs and modules, or `<!-- not run: why -->`, for set-up and benchmark commands.
"""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass

import pytest
from support.optional import ROOT, module, tool

from ascend_xdsl.tools.lit import search_path

BLOCK = re.compile(
    r"^(?: *<!-- (?P<kind>needs|not run): (?P<note>.*?) -->\n+)?"
    r"(?P<indent> *)```(?P<language>sh|python)\n(?P<code>(?:.*\n)*?)(?P=indent)```$",
    re.MULTILINE,
)
DRIVER = """
import ast, linecache, subprocess, sys
names = {"__name__": "__main__"}
for place, language, code in ast.literal_eval(sys.stdin.read()):
    print("running", place, file=sys.stderr, flush=True)
    if language == "python":
        linecache.cache[place] = (0, None, code.splitlines(True), place)  # pypto reads the source.
        exec(compile(code, place, "exec"), names)
    else:
        subprocess.run(["bash", "-euo", "pipefail", "-c", code], check=True)
"""


@dataclass
class Block:
    place: str
    language: str
    code: str
    needs: list[str]


def blocks_of(name, text):
    for match in BLOCK.finditer(text):
        if match["kind"] != "not run":
            line = text.count("\n", 0, match.start("code"))
            code = re.sub(f"(?m)^{match['indent']}", "", match["code"])
            yield Block(f"{name}:{line}", match["language"], code, (match["note"] or "").split())


def run(blocks, folder):
    """The finished process. A block that lacks what it needs skips the test, after the others."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    runnable, skip = [], None
    for block in blocks:
        try:
            for need in block.needs:
                module(need[7:]) if need.startswith("module:") else tool(need)
            runnable.append((block.place, block.language, block.code))
        except pytest.skip.Exception as reason:
            skip = reason
    done = subprocess.run(
        [sys.executable, "-c", DRIVER],
        input=repr(runnable),
        cwd=folder,
        env={**os.environ, "PATH": search_path()},
        capture_output=True,
        text=True,
        check=False,
    )
    if skip and not done.returncode:
        raise skip
    return done


PAGES = {
    path.name: blocks
    for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))
    if (blocks := list(blocks_of(path.name, path.read_text(encoding="utf-8"))))
}


@pytest.mark.parametrize("page", PAGES)
def test_page(page, tmp_path):
    done = run(PAGES[page], tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]


def anchors(path):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda path: path.name
)
def test_links(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_a_failure_inside_a_pipe_is_found_and_placed(tmp_path):
    page = "<!-- not run: set-up -->\n```sh\nexit 3\n```\n\n```sh\nfalse | cat\ntrue\n```\n"
    done = run(blocks_of("page.md", page), tmp_path)
    assert done.returncode
    assert re.findall("running (.*)", done.stderr) == ["page.md:6"]
