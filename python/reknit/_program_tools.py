"""The tools that look at a program. None changes it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeAlias, Unpack

from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.export import ExportedProgram

from reknit import _native
from reknit._host import Host
from reknit._native import Error
from reknit._optimize import Optimizer, check_program
from reknit._options import FilePath, Options, choose, deliver
from reknit._results import Explanation, Firing, Listing, Match, Results, Trace, diagnostics

_Program: TypeAlias = ExportedProgram | fx.GraphModule
_Inputs = Sequence[Any] | None


@contextmanager
def _loaded(
    program: _Program, inputs: _Inputs, options: Options
) -> Iterator[tuple[_native.Pipeline, _native.Mirror, Host]]:
    check_program(program, inputs)
    optimizer = Optimizer(choose(options), None)
    with unset_fake_temporarily():
        reading = optimizer.read(program, inputs)
        yield optimizer.pipeline, reading.mirror, Host(reading)


def show(program: _Program, example_inputs: _Inputs = None) -> Listing:
    """The program as rules see it, under the names that the other tools use."""
    with _loaded(program, example_inputs, {}) as (_, mirror, _):
        pictures = partial(_native.graph_dot, mirror), partial(_native.graph_svg, mirror)
        return Listing(_native.graph_text(mirror), *pictures)


def match(
    program: _Program,
    example_inputs: _Inputs = None,
    *,
    cases: FilePath | None = None,
    **options: Unpack[Options],
) -> Results[Match]:
    """Lists where rules match in the program as it is. The gate is not asked.

    With `rules` and no other choice, only those are tried. `cases` names a `.cases` file that gets
    a regression case for each distinct match.
    """
    only_own = options.get("rules") and not (options.get("only") or options.get("enable"))
    with _loaded(program, example_inputs, options) as loaded:
        rules = [
            r for r in _native.rules_of(loaded[0]) if r.enabled and not (only_own and r.shipped)
        ]
        rows, text = _native.match(*loaded, rules)
        if cases is not None:
            _native.add_cases(os.fspath(cases), _native.cut_cases(*loaded, rules))
    return Results((Match(*row) for row in rows), text)


def explain(
    program: _Program,
    example_inputs: _Inputs = None,
    *,
    rule: str | None = None,
    node: str | fx.Node | None = None,
    **options: Unpack[Options],
) -> Results[Explanation]:
    """Says whether a rule fires and where it comes nearest, or what becomes of a node.

    With neither `rule` nor `node`, it explains each of your own rules.
    """
    with _loaded(program, example_inputs, options) as loaded:
        own = [r for r in _native.rules_of(loaded[0]) if r.enabled and not r.shipped]
        asked: dict[str, str | None] = {rule: rule} if rule else {}
        if not rule and not node:
            asked = {f"{each.set}.{each.name}": each.name for each in own}
        if not asked and not node:
            raise Error("`explain` needs `rule`, `node` or rules of your own")
        rows = _native.explain(*loaded, list(asked), str(node or ""))
    explanations = [
        Explanation(name, firings, diagnostics(misses), text)
        for name, (firings, misses, text) in zip(asked.values() or [None], rows, strict=True)
    ]
    return Results(explanations, "\n".join(each.text for each in explanations))


def trace(program: _Program, example_inputs: _Inputs = None, **options: Unpack[Options]) -> Trace:
    """Each edit that `optimize` would make, in order."""
    with _loaded(program, example_inputs, options) as loaded:
        rows, report = _native.trace(*loaded)
    return Trace([Firing(*row) for row in rows], deliver(report, options.get("on_report")))
