"""Folding beside eager PyTorch, at equal thread counts."""

import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from figure import Figure

WORKLOADS = {
    "transpose": "a transpose",
    "to_bfloat16": "a cast to bfloat16",
    "times_row": "a product with a row",
    "cat": "a cat of three",
    "product": "a matrix product",
}


def weight(seed: int, *sizes: int) -> torch.Tensor:
    """The numbers of bench/fold_workloads.h."""
    index = torch.arange(torch.Size(sizes).numel())
    return (((index * 7 + seed) % 251 - 125) / 64).reshape(sizes)


def operation(name: str, side: int) -> Callable[[], torch.Tensor]:
    if name == "product":
        side //= 4
    w = weight(0, side, side)
    if name == "transpose":
        return lambda: w.t().contiguous()
    if name == "to_bfloat16":
        return lambda: w.to(torch.bfloat16)
    if name == "times_row":
        row = weight(1, side)
        return lambda: w * row
    second = weight(1, side, side)
    if name == "cat":
        parts = [w, second, weight(2, side, side)]
        return lambda: torch.cat(parts)
    return lambda: w @ second


def _time_here(name: str, side: int, threads: int, repeats: int) -> dict[str, float]:
    run = operation(name, side)
    torch.set_num_threads(threads)
    wall, cpu = [], []
    for _ in range(repeats):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = run()
        wall.append(time.perf_counter() - wall_start)
        cpu.append(time.process_time() - cpu_start)
        del result  # Neither side counts freeing.
    return {"wall": min(wall), "cpu": min(cpu)}


def time_torch(name: str, side: int, threads: int, repeats: int) -> dict[str, float]:
    """In a new process, like reknit: the time depends on what free memory the heap holds."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_time_here, name, side, threads, repeats).result()


def time_reknit(build: Path, arguments: list[object], expected: torch.Tensor) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as file:
        command = [str(part) for part in [build / "bench/fold_bench", *arguments, file.name]]
        seconds: dict[str, float] = json.loads(subprocess.check_output(command))
        if file.read() != expected.view(torch.uint8).numpy().tobytes():
            raise AssertionError(f"{arguments[0]}: the result differs from PyTorch's")
    return seconds


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    """One thread is judged by CPU time, which a busy machine disturbs least; more, by wall time."""
    side, repeats = (1024, 3) if quick else (4096, 7)
    for name, description in WORKLOADS.items():
        expected = operation(name, side)()
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            clock = "cpu" if threads == 1 else "wall"
            peer = time_torch(name, side, threads, repeats)[clock]
            ours = time_reknit(build, [name, side, threads, repeats], expected)[clock]
            work = f"Folding {description}, {threads} thread{'s' * (threads > 1)}"
            goal = 1 / 1.5 if name == "product" else 1
            yield Figure(work, "ms", 1000 * ours, "PyTorch", 1000 * peer, goal)
