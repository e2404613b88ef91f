"""The manual's snippets run and print what it shows, and its links lead somewhere.

`support/manual.py` describes the notes that a page may give a block.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest
from support import manual
from support.optional import ROOT, module, tool

from ascend_xdsl.tools.lit import search_path

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def follow(page, folder, left_out=()):
    """The finished process that followed the page, in a folder with a copy of `examples/`."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    return subprocess.run(
        [sys.executable, "-P", manual.__file__, page, *(str(block.line) for block in left_out)],
        cwd=folder,
        env={**os.environ, "PATH": search_path()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("page", [x for x in PAGES if any(manual.blocks_of(x))], ids=name_of)
def test_page(page, tmp_path):
    """A block that lacks what it needs skips the test, once the other blocks have passed."""
    left_out, skip = [], None
    for block in manual.blocks_of(page):
        try:
            for need in block.notes.get("needs", "").split():
                module(need.removeprefix("module:")) if need.startswith("module:") else tool(need)
        except pytest.skip.Exception as reason:
            left_out.append(block)
            skip = reason
        else:
            if skip and page.parent.name == "tutorials":  # Each step builds on the one before.
                left_out.append(block)
    done = follow(page, tmp_path, left_out)
    assert done.returncode == 0, done.stderr[-4000:]
    if skip:
        raise skip


def anchors(page):
    """The anchors that GitHub makes of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link within the repository."""
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text("utf-8"))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / name).resolve() if name else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    for target, anchor in links(page):
        assert target.exists(), target
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert not set(others) - {target for target, _ in links(readme)}


@pytest.mark.parametrize(
    ("block", "complaint"),
    [
        ("```sh\nfalse | cat\ntrue\n```", "The status is 1"),
        ("<!-- status: 1 -->\n```sh\ntrue\n```", "The status is 0"),
        ("```sh\necho one two\n```\n\n```text\ntwo ... one\n```", "not printed there: one"),
        ("```python\nprint(1 + 1)\n```\n\n```text\n3\n```", "not printed there: 3"),
        ("<!-- quote: examples/variance.mlir -->\n```text\nabsent\n```", "lacks these lines"),
        ("<!-- edit: page.md -->\n```diff\n-absent\n-lines\n```", "must hold these lines once"),
    ],
)
def test_a_page_that_is_untrue_fails(block, complaint, tmp_path):
    (page := tmp_path / "page.md").write_text(
        f"<!-- not run: set-up -->\n```sh\nexit 3\n```\n{block}"
    )
    done = follow(page, tmp_path)
    assert done.returncode
    assert complaint in done.stderr
