"""How the whole command's time grows from size N to 10N, on shapes that invite quadratic work."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from command import Job, RunError, run
from figure import Figure
from shapes import SIZES

MOST_GROWTH = 15


def growth(build: Path, shape: Callable[[int], Job], size: int) -> Figure:
    work = f"Growth of `{shape.__name__}`, at {10 * size:,}"
    beside = f"{MOST_GROWTH} times that at {size:,}"
    job = shape(size)
    if job.needs and not shutil.which(job.needs):
        return Figure(work, "ms", None, job.needs)
    try:
        small, large = run(build, job).command, run(build, shape(10 * size)).command
    except RunError as error:
        return Figure(work, "ms", None, beside, failure=str(error))
    return Figure(work, "ms", 1000 * large, beside, 1000 * MOST_GROWTH * small, 1)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    for shape, size in SIZES.items():
        yield growth(build, shape, max(2, size // 10) if quick else size)
