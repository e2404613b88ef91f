"""The options that choose a criterion, for every tool that compares tensors."""

import argparse

from ..validation.compare.criteria import Criterion
from ..validation.compare.standards import CRITERIA, make_criterion


def add_criterion_options(parser: argparse.ArgumentParser) -> None:
    """Add `--criterion`, `--ulps`, `--rtol` and `--atol` to `parser`."""
    group = parser.add_argument_group("criterion")
    group.add_argument("--criterion", metavar="NAME", help=f"{', '.join(CRITERIA)} (default: bits)")
    group.add_argument("--ulps", type=float, metavar="N", help="allow N ULPs")
    group.add_argument("--rtol", type=float, metavar="R", help="allow A + R |golden|")
    group.add_argument("--atol", type=float, metavar="A", help="either is 0 if not given")


def chosen_criterion(options: argparse.Namespace) -> Criterion:
    """Return the criterion that those options describe, or raise if they contradict each other."""
    return make_criterion(
        options.criterion, ulps=options.ulps, rtol=options.rtol, atol=options.atol
    )
