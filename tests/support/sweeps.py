"""The command line of a long sweep over seeded random graphs."""

import argparse


def seeds_from_command_line(documentation):
    parser = argparse.ArgumentParser(description=documentation.splitlines()[0])
    parser.add_argument("graphs", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    return range(options.first_seed, options.first_seed + options.graphs)
