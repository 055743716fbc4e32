"""The whole of `reknit.optimize` on an FX graph, beside Inductor's passes. Both recompile."""

import gc
import importlib
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from figure import Figure
from programs import short
from split_cat import dynamo_module, inductor_seconds

REPEATS = 3


def _reknit_seconds(reknit: Any, nodes: int, **options: Any) -> float:
    module = dynamo_module("blocks", nodes)
    gc.collect()
    start = time.process_time()
    result = reknit.optimize(module, **options)
    seconds = time.process_time() - start
    x = torch.randn(4, 16)
    if "cat" in result.code or not torch.equal(result(x)[0], module(x)[0]):
        raise AssertionError("blocks: reknit's result is wrong")
    return seconds


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    sys.path.insert(0, str(build / "python"))
    reknit = importlib.import_module("reknit")
    nodes = 1000 if quick else 3000
    peer = statistics.median(
        inductor_seconds("blocks", nodes, recompile=True) for _ in range(REPEATS)
    )
    # The default pipeline also merges the `relu`s, which leaves next to nothing to recompile.
    for rules, only in (("default rules", None), ("split/cat rules", ["normalize", "split_cat"])):
        ours = statistics.median(_reknit_seconds(reknit, nodes, only=only) for _ in range(REPEATS))
        work = f"Blocks from Python, {short(nodes)} nodes, {rules}"
        yield Figure(work, "ms", 1000 * ours, "Inductor", 1000 * peer, 3)
