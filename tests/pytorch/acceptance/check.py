"""Checks `reknit opt` against PyTorch. README.md says what has to hold.

Prints one line per failure, with the text of a random program, and then `N passed, N failed`.
Exits with 1 if anything failed.
"""

import argparse
import json
import multiprocessing
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from archive import DEFAULT_CACHE
from cost import Cost
from families import FAMILIES, draw, named
from improvable_programs import improvable_case
from judge import Bar, Failure, Judge
from process import prepare_process
from registry import Case, load_cases
from routes import Unjudged

DEFAULT_CASES = Path(__file__).with_name("cases.py")

Check = tuple[str, Callable[[Judge], object]]

# Workers inherit these, since a case cannot be pickled.
_selected: list[Check] = []


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--reknit", default="reknit", metavar="PATH", help="default: reknit on the PATH")
    add("--cases", type=Path, metavar="FILE", help="default: cases.py beside this script")
    add("--group", choices=("rewrite", "trap", "fold"), help="only the cases of this group")
    add("--random", type=int, default=0, metavar="N", help="check N generated programs")
    add("--family", choices=FAMILIES, action="append", help="draw --random from these only")
    add("--improvable", type=int, default=0, metavar="N", help="check N that must improve")
    add("--seed", type=int, default=0, metavar="S", help="for generated programs and for inputs")
    add("--archives", type=Path, metavar="DIR", help="check every .pt2 under DIR")
    add("--cache", type=Path, default=DEFAULT_CACHE, metavar="DIR", help="for exported cases")
    add("--jobs", type=int, default=1, metavar="N", help="processes to check in")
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


def checks(options: argparse.Namespace) -> Iterator[Check]:
    """Beside generated programs or archives, written cases run only if --cases or --group asks."""
    cases: list[Case] = []
    inductor: dict[str, Bar] = {}
    others = options.random or options.improvable or options.archives
    if options.cases or options.group or not others:
        file = options.cases or DEFAULT_CASES
        cases = [case for case in load_cases(file) if options.group in (None, case.group)]
        inductor = inductor_bars(file, cases)
    cases += [improvable_case(options.seed, index) for index in range(options.improvable)]
    for case in cases:
        yield case.name, partial(Judge.check_case, case=case, inductor=inductor.get(case.name))
    programs = draw(options.seed, options.random, tuple(options.family or FAMILIES))
    for program in dict.fromkeys([*programs, *filter(None, map(named, options.names))]):
        yield program.name, program.check
    for path in sorted(options.archives.rglob("*.pt2")) if options.archives else ():
        yield path.stem, partial(Judge.check_archive, path=path)


def outcome(reknit: str, options: argparse.Namespace, position: int) -> tuple[str, str]:
    """A word of the tally, and what to print."""
    name, check = _selected[position]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            check(Judge(reknit, options.cache, Path(scratch), options.seed))
        except Unjudged as reason:
            return "skipped", f"SKIP {name}: {reason}\n"
        except Failure as failure:
            report = f"FAIL {name}: {failure}\n"
            if program := named(name):
                again = (
                    f"# Again: check.py --reknit {options.reknit} --seed {options.seed} {name}\n"
                )
                report += textwrap.indent(again + program.listing(), "    ")
            return "failed", report
    return "passed", ""


def outcomes(reknit: str, options: argparse.Namespace) -> Iterator[tuple[str, str]]:
    run, positions = partial(outcome, reknit, options), range(len(_selected))
    if options.jobs <= 1:
        yield from map(run, positions)
        return
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("fork")) as workers:
        yield from workers.map(run, positions)


def main() -> int:
    options = parse_options()
    reknit = prepare_process(options.reknit)
    _selected[:] = [c for c in checks(options) if not options.names or c[0] in options.names]
    if unknown := set(options.names) - {name for name, _ in _selected}:
        sys.exit(f"unknown name: {', '.join(sorted(unknown))}")
    if not _selected:
        sys.exit("nothing to check")
    tally: Counter[str] = Counter()
    for word, report in outcomes(reknit, options):
        tally[word] += 1
        print(report, end="", flush=True)
    skipped = f", {tally['skipped']} skipped" if tally["skipped"] else ""
    print(f"{tally['passed']} passed, {tally['failed']} failed{skipped}")
    return 1 if tally["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
