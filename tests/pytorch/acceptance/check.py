"""Checks `reknit opt` against PyTorch. README.md says what has to hold.

Prints one line per failure and then `N passed, N failed`. Exits with 1 if anything failed.
"""

import argparse
import json
import logging
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

from archive import DEFAULT_CACHE
from cost import Cost
from improvable_programs import improvable_case
from judge import Bar, Failure, Judge
from random_programs import random_case
from registry import Case, load_cases

DEFAULT_CASES = Path(__file__).with_name("cases.py")

Check = tuple[str, Callable[[], object]]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--reknit", default="reknit", metavar="PATH", help="default: reknit on the PATH")
    add("--cases", type=Path, metavar="FILE", help="default: cases.py beside this script")
    add("--group", choices=("rewrite", "trap", "fold"), help="only the cases of this group")
    add("--random", type=int, default=0, metavar="N", help="check N generated programs")
    add("--improvable", type=int, default=0, metavar="N", help="check N that must improve")
    add("--seed", type=int, default=0, metavar="S", help="for generated programs and for inputs")
    add("--archives", type=Path, metavar="DIR", help="check every .pt2 under DIR")
    add("--cache", type=Path, default=DEFAULT_CACHE, metavar="DIR", help="for exported cases")
    add("names", nargs="*", metavar="NAME", help="only these cases, programs or archives")
    return parser.parse_args()


def inductor_bars(cases_file: Path, cases: list[Case]) -> dict[str, Bar]:
    """Inductor's result for each `rewrite` case that it got right."""
    names = [case.name for case in cases if case.group == "rewrite"]
    path = cases_file.with_name("inductor.json")
    records = json.loads(path.read_text())["cases"] if path.exists() else {}
    if missing := [name for name in names if name not in records]:
        sys.exit(f"{path} has no record of {missing[0]}: run inductor.py --cases {cases_file}")
    return {
        name: Bar(Cost(**cost), records[name]["changes_output_strides"])
        for name in names
        if (cost := records[name]["inductor"])
    }


def checks(options: argparse.Namespace, judge: Judge) -> Iterator[Check]:
    """Beside generated programs or archives, written cases run only if --cases or --group asks."""
    cases: list[Case] = []
    inductor: dict[str, Bar] = {}
    others = options.random or options.improvable or options.archives
    if options.cases or options.group or not others:
        file = options.cases or DEFAULT_CASES
        cases = [case for case in load_cases(file) if options.group in (None, case.group)]
        inductor = inductor_bars(file, cases)
    cases += [random_case(options.seed, index) for index in range(options.random)]
    cases += [improvable_case(options.seed, index) for index in range(options.improvable)]
    for case in cases:
        yield case.name, partial(judge.check_case, case, inductor.get(case.name))
    for path in sorted(options.archives.rglob("*.pt2")) if options.archives else ():
        yield path.stem, partial(judge.check_archive, path)


def main() -> int:
    options = parse_options()
    reknit = shutil.which(options.reknit)
    if reknit is None:
        sys.exit(f"{options.reknit} is not an executable: use --reknit PATH")
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)

    with tempfile.TemporaryDirectory() as scratch:
        judge = Judge(reknit, options.cache, Path(scratch), options.seed)
        selected = [c for c in checks(options, judge) if not options.names or c[0] in options.names]
        if unknown := set(options.names) - {name for name, _ in selected}:
            sys.exit(f"unknown name: {', '.join(sorted(unknown))}")
        if not selected:
            sys.exit("nothing to check")
        failed = 0
        for name, check in selected:
            try:
                check()
            except Failure as failure:
                failed += 1
                print(f"FAIL {name}: {failure}", flush=True)
    print(f"{len(selected) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
