"""The shape of the repository."""

import ast
import tomllib

import pytest
from support.optional import ROOT

FOLDERS = ["numerics", "dialects", "interpreters", "transforms", "formats", "validation", "tools"]


def imported_folders(path):
    """Also those that a function imports when it is called."""
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.split(".")[0]] if node.module else (a.name for a in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)


@pytest.mark.parametrize("folder", FOLDERS)
def test_imports_go_one_way(folder):
    forbidden = {*FOLDERS[FOLDERS.index(folder) + 1 :], "ascend_xdsl"}
    forbidden |= {"xdsl"} if folder == "numerics" else set()
    found = {
        (path.name, name)
        for path in (ROOT / folder).rglob("*.py")
        for name in imported_folders(path)
    }
    assert found
    assert not {pair for pair in found if pair[1] in forbidden}


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")}
    assert set(listed) == {
        ".".join(("ascend_xdsl", *each.relative_to(ROOT).parts)) for each in folders
    }


def test_the_example_of_a_new_op_quotes_the_tree():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    block = page.partition("## Adding an elementwise op")[2].split("```")[1].removeprefix("text\n")
    for quotation in block.split("\n\n"):
        path, *lines = map(str.strip, quotation.strip().splitlines())
        source = map(str.strip, (ROOT / path).read_text("utf-8").splitlines())
        assert "\n".join(lines) in "\n".join(source)
