"""The options that say how a whole PyPTO program is read."""

import argparse
from typing import Any


def add_program_options(parser: argparse.ArgumentParser) -> None:
    """Add `--arguments` and `--stage` to `parser`."""
    add = parser.add_argument_group("a PyPTO folder or program.json").add_argument
    add(
        "--arguments",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="A,B,...",
        help="the kernel's tensor arguments in order; B=A passes one tensor as both",
    )
    add(
        "--stage", metavar="PASS", help="take the bodies after this pass, or 'input' for before all"
    )


def program_options(options: argparse.Namespace) -> dict[str, Any]:
    """Return those two options as keyword arguments for `formats.load`."""
    return {"arguments": options.arguments, "stage": options.stage}
