"""Runs the command on generated text, within limits, and checks what it gives."""

import json
import re
import resource
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

LIMITS = {resource.RLIMIT_CPU: 30, resource.RLIMIT_DATA: 4_000_000_000}
REPEATS = 3


class RunError(Exception):
    """The command failed, reached a limit, or gave a wrong result."""


@dataclass(frozen=True)
class Job:
    graph: str
    arguments: Sequence[str]
    printed: Mapping[str, int]
    """How often each regular expression must match in the output."""
    rules: str = ""
    """The set `own`."""
    left: int | None = None
    """For `opt`: the calls that must be left."""
    fired: Mapping[str, int] = field(default_factory=dict)
    """For `opt`: how often these rules must fire."""
    needs: str = ""
    """Another program that the command runs."""


def opt(
    graph: str,
    left: Mapping[str, int],
    *flags: str,
    rules: str = "",
    fired: Mapping[str, int] | None = None,
) -> Job:
    """A rewrite that must leave just these calls, by op."""
    printed = {rf"\b{op}\(": count for op, count in left.items()}
    arguments = ["opt", "-o", "-", "--report", "report.json", *flags]
    return Job(graph, arguments, printed, rules, sum(left.values()), fired or {})


@dataclass(frozen=True)
class Seconds:
    command: float  # CPU time.
    rewriting: float  # By the report of `opt`.


def run(build: Path, job: Job) -> Seconds:
    """The best of a few runs. Raises `RunError`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "in.graph").write_text(job.graph)
        (folder / "own.rules").write_text(job.rules)
        runs = [_run_once(build, job, folder)]
        while len(runs) < REPEATS and runs[-1].command < 1:
            runs.append(_run_once(build, job, folder))
    return Seconds(min(each.command for each in runs), min(each.rewriting for each in runs))


def _run_once(build: Path, job: Job, folder: Path) -> Seconds:
    rules = ["--rules", "own.rules"] if job.rules else []
    start = _seconds_of_children()
    output = _output([str(build / "reknit"), *job.arguments, "in.graph", "--quiet", *rules], folder)
    seconds = _seconds_of_children() - start
    for pattern, count in job.printed.items():
        _require(f"matches of `{pattern}`", len(re.findall(pattern, output)), count)
    if job.left is None:
        return Seconds(seconds, 0)
    report = json.loads((folder / "report.json").read_text())
    _require("calls left", report["nodes"]["after"], job.left)
    for rule, count in job.fired.items():
        _require(f"firings of `{rule}`", report["fired"].get(rule, 0), count)
    return Seconds(seconds, report["seconds"]["rewrite"])


def _output(command: list[str], folder: Path) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdout=pipe, stderr=pipe, text=True) as process:
        # With `preexec_fn`, the child would be charged for a copy of this process.
        for kind, limit in LIMITS.items():
            resource.prlimit(process.pid, kind, (limit, limit + 1))
        output, errors = process.communicate()
    if process.returncode < 0:
        raise RunError(signal.strsignal(-process.returncode))
    if process.returncode > 0:
        raise RunError(errors.partition("\n")[0] or f"exit status {process.returncode}")
    return output


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _require(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise RunError(f"{found:,} {what}, not {expected:,}")
