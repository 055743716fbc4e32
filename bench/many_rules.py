"""Thousands of rules on one op, beside a few of them, on a graph where only those few fire."""

from collections.abc import Callable, Iterator
from pathlib import Path

from command import Job, RunError, opt, run
from figure import Figure
from graph_text import graph, names
from programs import short

ALL = range(1, 2001)
FEW = ALL[99::100]
MOST_COST = 3

# Rule `k` asks for the number `2 * k`. A graph has a chain for each of these, so one in four fires.
_NUMBERS = [2 * k - miss for k in FEW for miss in (0, 1, 51, 101)]


def _job(rules: str, widths: list[int], calls: list[str], steps: int, ops: tuple[str, str]) -> Job:
    """Chain `i` repeats `calls[i]`. The rules turn the first of `ops` into the second."""
    inputs = [f"x{i}: float32[4, {width}]" for i, width in enumerate(widths)]
    body = [f"x{i} = {call.format(f'tanh(x{i})')}" for i, call in enumerate(calls)] * steps
    total, hits = len(calls) * steps, len(FEW) * steps
    left = {"tanh": total, ops[0]: total - hits, ops[1]: hits}
    text = graph(inputs, body, names("x", len(calls)))
    return opt(text, left, "--only", "own", rules=rules, fired={f"r{k}": steps for k in FEW})


def _literals(chosen: range, steps: int) -> Job:
    rules = "".join(
        f"rule r{k}:\n    match: y = div(x, {2 * k})\n    rewrite: y = x * {0.5 / k}\n\n"
        for k in chosen
    )
    calls = [f"div({{}}, {number})" for number in _NUMBERS]
    return _job(rules, [8] * len(calls), calls, steps, ("div", "mul"))


def _shape_guards(chosen: range, steps: int) -> Job:
    rules = "".join(
        f"rule r{k}:\n    match: y = relu(x)\n    where: x.shape[-1] == {2 * k}\n"
        "    rewrite: y = clamp_min(x, 0)\n\n"
        for k in chosen
    )
    return _job(rules, _NUMBERS, ["relu({})"] * len(_NUMBERS), steps, ("relu", "clamp_min"))


def _figure(build: Path, difference: str, job: Callable[[range, int], Job], nodes: int) -> Figure:
    work = f"{len(ALL):,} rules that differ in {difference}, {short(nodes)} nodes"
    beside, steps = f"{len(FEW)} such rules", nodes // (2 * len(_NUMBERS))
    try:
        few, many = (1e9 * run(build, job(rules, steps)).rewriting / nodes for rules in (FEW, ALL))
    except RunError as error:
        return Figure(work, "ns a node", None, beside, failure=str(error))
    return Figure(work, "ns a node", many, beside, few, 1 / MOST_COST)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    nodes = 8000 if quick else 80_000
    yield _figure(build, "a literal", _literals, nodes)
    yield _figure(build, "a shape guard", _shape_guards, nodes)
