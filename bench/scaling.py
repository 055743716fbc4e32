"""How time grows with size, on the shapes of graph that turn a rewriter quadratic."""

import json
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from figure import Figure
from peephole import RULES
from programs import run_reknit, short

# Each is described beside its generator in workloads.cpp.
SHAPES = ["blocks", "hub", "cascade", "ladder", "writes", "subgraphs", "weights"]
LISTS = ["wide", "fan"]

Curve = dict[int, float]  # Nanoseconds for each node or piece, by size.


def _curve(build: Path, workload: str, sizes: list[int], rules: Path | None = None) -> Curve:
    return {size: 1e9 * run_reknit(build, workload, size, rules).seconds / size for size in sizes}


def _growth(name: str, unit: str, curve: Curve, sizes: tuple[int, int], most: float) -> Figure:
    small, large = sizes
    work = f"{name.capitalize()}, {short(large)} {unit}s"
    return Figure(work, f"ns a {unit}", curve[large], f"at {short(small)}", curve[small], 1 / most)


def _plot(curves: dict[str, Curve], path: Path) -> None:
    lines = [
        "set terminal svg size 720,400 font 'sans,12' background 'white'",
        "set logscale xy; set format x '%.0s%c'; set grid; set key outside right",
        "set xlabel 'nodes or pieces'; set ylabel 'nanoseconds for each'; set yrange [10:10000]",
        "plot "
        + ", ".join(f"'-' with linespoints linewidth 2 title {json.dumps(n)}" for n in curves),
    ]
    for curve in curves.values():
        lines += [*(f"{size} {cost}" for size, cost in curve.items()), "e"]
    path.write_bytes(subprocess.check_output(["gnuplot"], input="\n".join(lines).encode()))


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    sizes = [10**power for power in range(3, 6 if quick else 8)]
    curves = {"peephole": _curve(build, "peephole", sizes, RULES)}
    yield _growth("peephole", "node", curves["peephole"], (10_000, sizes[-1]), 2)
    sizes = sizes[:4]
    for name in SHAPES:
        curves[name] = _curve(build, name, sizes)
        yield _growth(name, "node", curves[name], (10_000, sizes[-1]), 2)
    pieces = [5000, 50_000] if quick else [5000, 50_000, 500_000]
    for name in LISTS:
        curves[name] = _curve(build, name, pieces)
        for small in pieces[:-1]:
            yield _growth(name, "piece", curves[name], (small, 10 * small), 1.5)
    if shutil.which("gnuplot"):
        _plot(curves, build / "scaling.svg")
