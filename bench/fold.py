"""Folding beside eager PyTorch, at equal thread counts: python bench/fold.py [BUILD]."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

WORKLOADS = ["transpose", "to_bfloat16", "times_row", "cat", "product"]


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


def time_torch(run: Callable[[], torch.Tensor], threads: int, repeats: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    wall, cpu = [], []
    for _ in range(repeats):
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        result = run()
        wall.append(time.perf_counter() - wall_start)
        cpu.append(time.process_time() - cpu_start)
        del result  # Neither side counts freeing.
    return {"wall": min(wall), "cpu": min(cpu)}


def time_reknit(build: Path, arguments: list[object], expected: torch.Tensor) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as file:
        command = [str(part) for part in [build / "bench/fold_bench", *arguments, file.name]]
        seconds: dict[str, float] = json.loads(subprocess.check_output(command))
        if file.read() != expected.view(torch.uint8).numpy().tobytes():
            raise AssertionError(f"{arguments[0]}: the result differs from PyTorch's")
    return seconds


def measure(build: Path, quick: bool) -> list[dict[str, Any]]:
    """A row for each workload and thread count, with the best times of several runs.

    One thread is judged by CPU time, which a busy machine disturbs least, and more by wall time.
    `ratio` is reknit's time over PyTorch's, and `goal` the most that it may be.
    """
    side, repeats = (1024, 3) if quick else (4096, 7)
    rows = []
    threads_before = torch.get_num_threads()
    for name in WORKLOADS:
        run = operation(name, side)
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            clock = "cpu" if threads == 1 else "wall"
            peer = time_torch(run, threads, repeats)[clock]
            ours = time_reknit(build, [name, side, threads, repeats], run())[clock]
            rows.append(
                {
                    "workload": name,
                    "threads": threads,
                    "clock": clock,
                    "reknit_ms": 1000 * ours,
                    "torch_ms": 1000 * peer,
                    "ratio": ours / peer,
                    "goal": 1.5 if name == "product" else 1.0,
                }
            )
    torch.set_num_threads(threads_before)
    return rows


if __name__ == "__main__":
    for row in measure(Path(sys.argv[1] if len(sys.argv) > 1 else "build"), quick=False):
        print(
            "{workload:12} {threads:2} threads {reknit_ms:7.1f} ms, PyTorch {torch_ms:7.1f} ms "
            "({clock} time): {ratio:.2f}x".format(**row)
        )
