"""Runs the benchmark's C++ programs, each of which checks its own result."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    nodes: int
    seconds: float  # CPU time; the median of the runs.
    load_seconds: float = 0
    graph_bytes: float = 0

    @property
    def nanoseconds_a_node(self) -> float:
        return 1e9 * self.seconds / self.nodes


def run_program(program: Path, *arguments: object) -> Timing:
    return Timing(**json.loads(subprocess.check_output([program, *map(str, arguments)])))


def run_peer(program: Path, *arguments: object) -> Timing | None:
    """None if the peer was not built."""
    return run_program(program, *arguments) if program.exists() else None


def run_reknit(build: Path, workload: object, size: int, rules: Path | None = None) -> Timing:
    """With `rules`, they run alone; without, the default pipeline does."""
    repeats = min(25, max(1, 3_000_000 // size))
    return run_program(
        build / "bench/rewrite_bench", workload, size, repeats, *filter(None, [rules])
    )


def short(count: int) -> str:
    return f"{count // 10**6}M" if count >= 10**6 else f"{count // 1000}k"
