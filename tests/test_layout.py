"""The shape of the repository."""

import ast
import tomllib
from graphlib import TopologicalSorter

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


def modules_in(folder):
    return {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / folder).rglob("*.py")
    }


@pytest.mark.parametrize("folder", FOLDERS)
def test_no_modules_import_each_other_in_a_circle(folder):
    modules, needs = modules_in(folder), {}
    for name, path in modules.items():
        needs[name] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                package = path.relative_to(ROOT).parts[: -node.level]
                source = ".".join(filter(None, (*package, node.module)))
                named = (f"{source}.{alias.name}" for alias in node.names)
                needs[name] |= {each if each in modules else source for each in named}
    assert len(list(TopologicalSorter(needs).static_order())) >= len(modules)


def test_only_slow_libraries_and_the_jit_are_imported_on_demand():
    late = {
        node.module if isinstance(node, ast.ImportFrom) else node.names[0].name
        for folder in FOLDERS
        for path in modules_in(folder).values()
        if path.name != "pytest_plugin.py"  # Every suite loads it, so it imports nothing early.
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom) and node.col_offset
    }
    assert {name.partition(".")[0] for name in late} == {
        "jit",
        "lit",
        "llvmlite",
        "ml_dtypes",
        "sympy",
        "tqdm",
    }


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
