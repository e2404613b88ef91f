"""What all the command lines share: help, and the errors of usage."""

from importlib import import_module

import pytest
from support.commands import invoke

OPERANDS = {
    "opt": "g",
    "run": "g",
    "diff": "g",
    "check": "g",
    "compare": "a b",
    "cast": "a b --to f16",
}


def call(tool, line):
    return invoke(import_module(f"ascend_xdsl.tools.{tool}").main, line)


@pytest.mark.parametrize("tool", OPERANDS)
def test_help_has_an_example(tool):
    status, text = call(tool, "--help")
    assert status == 0
    assert f"examples:\n  ascend-{tool} " in text


def test_help_lists_our_passes_unbroken():
    assert " ascir-remove-zero-stride-axes," in call("opt", "--help")[1]


@pytest.mark.parametrize(
    ("tool", "mistake", "meant"),
    [
        ("opt", "--split-inptu-file", "--split-input-file"),
        ("run", "--critrion cann", "--criterion"),
        ("run", "--reference f46", "f64"),
        ("diff", "--htlm=page.html", "--html"),
        ("diff", "--contract exactt", "exact"),
        ("compare", "--dytpe f16", "--dtype"),
        ("cast", "--saturrate", "--saturate"),
    ],
)
def test_a_misspelling_gets_one_line_with_a_suggestion(tool, mistake, meant):
    status, text = call(tool, f"{OPERANDS[tool]} {mistake}")
    assert (status, text.count("\n")) == (2, 1)
    assert f"did you mean '{meant}'?" in text


def test_a_missing_operand_shows_the_usage():
    status, text = call("compare", "")
    assert (status, text.split()[:2]) == (2, ["usage:", "ascend-compare"])
