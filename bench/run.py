"""Runs reknit beside its peers, checks every result, and prints a table.

The figures also go to BUILD/bench.json, and a plot of the scaling to BUILD/scaling.svg.
"""

import argparse
import importlib
import json
import sys
from dataclasses import asdict
from pathlib import Path

from figure import HEADER, Figure, row

ROOT = Path(__file__).parents[1]

# Each is a module with `figures(build, quick)`.
PARTS = [
    "peephole",
    "many_rules",
    "scaling",
    "growth",
    "split_cat",
    "in_process",
    "fold",
    "files",
    "editor",
    "latency",
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--quick", action="store_true", help="small sizes, in about a minute")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)}")
    return options


def main() -> None:
    options = parse_options()
    build = options.build.resolve()
    sys.path.append(str(ROOT / "tests/pytorch/acceptance"))  # Its models are the workloads.
    figures: list[Figure] = []
    print(HEADER)
    for part in options.parts or PARTS:
        try:
            module = importlib.import_module(part)
        except ModuleNotFoundError as missing:
            print(f"| {part} | | {missing.name} | | peer missing |")
            continue
        for figure in module.figures(build, options.quick):
            figures.append(figure)
            print(row(figure), flush=True)
    records = [{**asdict(figure), "ratio": figure.ratio} for figure in figures]
    (build / "bench.json").write_text(json.dumps(records, indent=1) + "\n")


if __name__ == "__main__":
    main()
