"""The tools that need no program, and so no PyTorch."""

import os
import shutil
import sysconfig
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

from reknit import _native
from reknit._native import Error
from reknit._options import FilePath, Options, choose, load_pipeline, registry
from reknit._results import CaseResult, CaseResults, Location, Proof, Verdict, Verdicts, diagnostics

OwnRules = FilePath | Iterable[FilePath] | Mapping[str, str] | None


def search_path() -> str:
    """The PATH, and where pip has put z3 if this environment is not activated."""
    return os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])


def check(
    own_rules: OwnRules = None,
    /,
    *,
    strict: bool = False,
    seed: int = 0,
    tries: int | None = None,
    max_rank: int = 4,
    max_size: int = 8,
    cases: FilePath | None = None,
    **options: Unpack[Options],
) -> Verdicts[Verdict]:
    """Searches rules for counterexamples.

    It checks your `rules`, which may also be the first argument, or the sets and rules that `only`
    names. `cases` names a `.cases` file that gets each counterexample. The other arguments follow
    the flags of `reknit check`.
    """
    _require_within(
        seed=(seed, 0, 2**31 - 1),
        max_rank=(max_rank, 1, 8),
        max_size=(max_size, 1, 256),
        tries=(1 if tries is None else tries, 1, 2**31 - 1),
    )
    pipeline, rules = _load(own_rules, options)
    bounds = _native.Bounds(seed, tries or 0, max_rank, max_size)
    rows = (_native.check(pipeline, rule, bounds) for rule in rules)
    verdicts = [Verdict(name, Location(*place), *rest) for name, place, *rest in rows]
    _save_counterexamples(verdicts, cases)
    return Verdicts(verdicts, "passed", "unchecked", strict)


def prove(
    own_rules: OwnRules = None,
    /,
    *,
    strict: bool = False,
    max_rank: int = 3,
    max_pieces: int = 2,
    cases: FilePath | None = None,
    **options: Unpack[Options],
) -> Verdicts[Proof]:
    """Proves rules for all sizes and values, with the program z3.

    It takes rules as `check` does. The other arguments follow the flags of `reknit prove`.
    """
    _require_within(max_rank=(max_rank, 1, 8), max_pieces=(max_pieces, 1, 16))
    pipeline, rules = _load(own_rules, options)
    solver = shutil.which("z3", path=search_path()) or "z3"
    rows = _native.prove(pipeline, rules, _native.ProofBounds(max_rank, max_pieces, solver))
    proofs = [Proof(name, Location(*place), *rest) for name, place, *rest in rows]
    _save_counterexamples(proofs, cases)
    return Verdicts(proofs, "proved", "unproved", strict)


def _require_within(**limits: tuple[int, int, int]) -> None:
    for name, (number, least, most) in limits.items():
        if not isinstance(number, int) or not least <= number <= most:
            raise Error(f"{name}: expected an integer from {least} to {most}, not {number!r}")


def _load(own_rules: OwnRules, options: Options) -> tuple[_native.Pipeline, list[_native.Rule]]:
    choice = choose(options if own_rules is None else {**options, "rules": own_rules})
    pipeline = load_pipeline(choice)

    def is_named(rule: _native.Rule, names: tuple[str, ...]) -> bool:
        return not {rule.name, rule.set, f"{rule.set}.{rule.name}"}.isdisjoint(names)

    rules = [
        rule
        for rule in _native.rules_of(pipeline)
        if (is_named(rule, choice.only) if choice.only else not rule.shipped)
        and not is_named(rule, choice.disable)
    ]
    if not rules:
        raise Error("there is no rule to check: pass `rules`, or name some in `only`")
    return pipeline, rules


def _save_counterexamples(verdicts: Iterable[Verdict | Proof], cases: FilePath | None) -> None:
    if cases is not None:
        found = [verdict.counterexample for verdict in verdicts if verdict.counterexample]
        _native.add_cases(os.fspath(cases), found)


def test(
    paths: FilePath | Iterable[FilePath],
    *,
    refresh: bool = False,
    filter: str | Iterable[str] = (),
    coverage: bool = False,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> CaseResults:
    """Runs `.cases` files, and folders of them. The arguments follow the flags of `reknit test`.

    A case that fails raises nothing: see `ok` of the result.
    """
    files = [paths] if isinstance(paths, str | os.PathLike) else paths
    options = _native.TestOptions(
        refresh, coverage, [filter] if isinstance(filter, str) else [*filter]
    )
    supplied = dict(choose({"functions": functions or {}}).functions)
    rows, gaps, summary, junit = _native.run_cases(
        [os.fspath(path) for path in files], options, supplied, registry
    )
    cases = [CaseResult(name, Location(*place), *rest) for name, place, *rest in rows]
    return CaseResults(cases, diagnostics(gaps), summary, junit)


test.__test__ = False  # type: ignore[attr-defined]  # For pytest, wherever it is imported.
