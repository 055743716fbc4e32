"""The whole command on real archives, beside PyTorch's load and save and a plain copy."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import torch

import zoo
from figure import Figure
from instructions import count_instructions
from programs import run_reknit, short

ROOT = Path(__file__).parents[1]

TURNS = 3  # For each side, since a shared machine changes its pace.


def _wall_seconds(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return statistics.median(once() for _ in range(repeats))


def _opt(build: Path, source: Path, target: Path) -> list[str | Path]:
    return [build / "reknit", "opt", source, "-o", target, "--quiet"]


def _llama(build: Path, layers: int) -> Path:
    """A decomposed llama, exported once and kept in the build directory."""
    path = build / f"exports/llama-{layers}-{torch.__version__}.pt2"
    if not path.exists():
        torch.manual_seed(0)
        module, arguments, _ = zoo.llama(layers)
        program = torch.export.export(module.eval(), arguments).run_decompositions()
        path.parent.mkdir(exist_ok=True)
        torch.export.save(program, path.with_suffix(".partial.pt2"))
        path.with_suffix(".partial.pt2").rename(path)
    return path


def _require_equal(source: Path, target: Path) -> None:
    before, after = torch.export.load(source), torch.export.load(target)
    arguments = before.example_inputs[0]
    expected = before.module()(*arguments)
    torch.testing.assert_close(after.module()(*arguments), expected, rtol=1e-4, atol=1e-4)


def _instructions(name: str, limit: float, build: Path, source: Path, target: Path) -> Figure:
    """In millions. `target` holds a result that has been checked."""
    work, checked = f"{name}, instructions", target.read_bytes()
    target.unlink()
    count = count_instructions(_opt(build, source, target))
    if count is None:
        return Figure(work, "M", None, "valgrind")
    if target.read_bytes() != checked:  # Valgrind's processor may round otherwise.
        _require_equal(source, target)
    return Figure(work, "M", count / 1e6, "the limit", limit, 1)


def _model_figures(build: Path, quick: bool, target: Path) -> Iterator[Figure]:
    layers = 4 if quick else 32
    source = _llama(build, layers)
    rewrite = partial(subprocess.check_call, _opt(build, source, target))
    ours, peer = [], []
    for _ in range(TURNS):
        peer.append(_wall_seconds(lambda: torch.export.save(torch.export.load(source), target), 1))
        ours.append(_wall_seconds(rewrite, 9))
    _require_equal(source, target)
    name = f"Llama, {layers} layers"
    instructions = _instructions(name, 130, build, source, target)
    work = f"{name}, whole command"
    yield Figure(work, "ms", 1000 * min(ours), "torch.export load and save", 1000 * min(peer), 400)
    yield instructions

    nodes = 100_000 if quick else 1_000_000
    once = run_reknit(build, source, 1).nanoseconds_a_node
    repeated = run_reknit(build, source, nodes).nanoseconds_a_node
    yield Figure(f"Llama repeated, {short(nodes)} nodes", "ns a node", repeated, "one copy", once)

    tiny = ROOT / "examples/demo.pt2"
    seconds = _wall_seconds(lambda: subprocess.check_call(_opt(build, tiny, target)), 51)
    _require_equal(tiny, target)
    yield Figure("A tiny model, whole command", "ms", 1000 * seconds, "the limit", 10, 1)
    yield _instructions("A tiny model", 15, build, tiny, target)


class _Tables(torch.nn.Module):
    """Large weights that no rule touches."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.tables = torch.nn.ParameterList(
            torch.full((250_000, 250), k / 8) for k in range(count)
        )

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return torch.cat([torch.cat(table[ids].chunk(2)) for table in self.tables])


def _copy_figures(build: Path, quick: bool, source: Path, target: Path) -> Iterator[Figure]:
    torch.export.save(torch.export.export(_Tables(2 if quick else 20), (torch.arange(4),)), source)

    def fresh(command: list[str | Path]) -> float:
        target.unlink(missing_ok=True)
        os.sync()
        return _wall_seconds(lambda: subprocess.check_call(command), 1)

    with tempfile.NamedTemporaryFile("r") as peak:
        measured: list[str | Path] = [shutil.which("time") or "time", "-f%M", "-o", peak.name]
        rounds = [
            (fresh(["cp", source, target]), fresh(measured + _opt(build, source, target)))
            for _ in range(3)
        ]
        megabytes = int(peak.read()) / 1000
    _require_equal(source, target)
    copy, ours = map(statistics.median, zip(*rounds, strict=True))
    work = f"A {source.stat().st_size / 1e9:.1f} GB archive"
    yield Figure(work, "s", ours, "cp", copy, 1 / 1.5)
    yield Figure(f"{work}, peak memory", "MB", megabytes, "the limit", 200, 1)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(dir=build) as scratch:
        target = Path(scratch) / "out.pt2"
        yield from _model_figures(build, quick, target)
        yield from _copy_figures(build, quick, Path(scratch) / "large.pt2", target)
