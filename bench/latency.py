"""How long pretrained models take after `reknit opt`, beside the original, and their files."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

import deployments
from figure import Figure

NOISE = 1.05


class Trial(NamedTuple):
    name: str
    make: Callable[[], deployments.Deployment]
    most: float = NOISE  # Of the original's time.
    flags: Sequence[str] = ()


TRIALS = [
    Trial("ResNet-18", deployments.resnet),
    Trial("ResNet-18, `channels_last`", deployments.resnet, 0.85, ["--enable", "channels_last"]),
    Trial("MiniLM", deployments.minilm),
    Trial("DINOv2-small", deployments.dinov2),
    Trial("distilgpt2, last token", deployments.distilgpt2, 0.65),
    Trial("SmolLM2, one step", deployments.smollm2, 0.8),
]


def _milliseconds(
    modules: Sequence[nn.Module], inputs: Sequence[Tensor], turns: int
) -> list[float]:
    """They take turns, so that a change in the machine's load meets both."""
    times: list[list[float]] = [[] for _ in modules]
    for _ in range(turns):
        for module, taken in zip(modules, times, strict=True):
            start = time.process_time()
            module(*inputs)
            taken.append(1000 * (time.process_time() - start))
    return [statistics.median(taken) for taken in times]


def _measure(trial: Trial, reknit: Path, folder: Path, quick: bool) -> Iterator[Figure]:
    torch.manual_seed(0)
    module, inputs = trial.make()
    exported = torch.export.export(module.eval(), inputs)
    exported.example_inputs = None
    paths = source, target = folder / "in.pt2", folder / "out.pt2"
    for form in ["as exported"] if quick else ["as exported", "decomposed"]:
        program = exported.run_decompositions() if form == "decomposed" else exported
        torch.export.save(program, source)
        subprocess.run([reknit, "opt", source, "-o", target, "-q", *trial.flags], check=True)
        # Both come from a file, so that their weights lie alike in memory.
        before, after = (torch.export.load(path).module() for path in paths)
        with torch.no_grad():
            torch.testing.assert_close(after(*inputs), before(*inputs), rtol=1e-3, atol=1e-3)
            other, ours = _milliseconds([before, after], inputs, 5 if quick else 21)
        yield Figure(f"{trial.name}, {form}", "ms", ours, "the original", other, 1 / trial.most)
        if not trial.flags:
            other, ours = (path.stat().st_size / 1e6 for path in paths)
            yield Figure(f"{trial.name}, {form}: file", "MB", ours, "the original", other)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with tempfile.TemporaryDirectory() as folder:
            for trial in TRIALS[:3] if quick else TRIALS:
                yield from _measure(trial, build / "reknit", Path(folder), quick)
    finally:
        torch.set_num_threads(threads)
