"""The default pipeline on splits and cats, beside Inductor's passes for them."""

import operator
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import fx
from torch._inductor.fx_passes.split_cat import PRE_GRAD_PATTERNS

from figure import Figure
from inductor import PASSES
from programs import run_reknit, short


class _Writer:
    """Builds the graphs of workloads.cpp as Dynamo would hand them over."""

    def __init__(self) -> None:
        self.graph = fx.Graph()

    def input(self, width: int) -> fx.Node:
        node = self.graph.placeholder(f"x{len(self.graph.nodes)}")
        node.meta["example_value"] = torch.empty(4, width)
        return node

    def call(self, target: Callable[..., Any], *args: Any, **kwargs: Any) -> fx.Node:
        node = self.graph.call_function(target, args, kwargs)
        examples = fx.node.map_arg(args, lambda arg: arg.meta["example_value"])
        node.meta["example_value"] = target(*examples, **kwargs)
        return node

    def split(self, x: fx.Node, width: int) -> list[fx.Node]:
        parts = self.call(torch.split, x, width, dim=1)
        count = len(parts.meta["example_value"])
        return [self.call(operator.getitem, parts, i) for i in range(count)]

    def joined(self, operands: list[fx.Node]) -> fx.Node:
        return self.call(torch.relu, self.call(torch.cat, operands, dim=1))


def _blocks(w: _Writer, nodes: int) -> list[fx.Node]:
    x = w.input(16)
    for _ in range(nodes // 3):
        x = w.joined(w.split(x, 2))
    return [x]


def _wide(w: _Writer, pieces: int) -> list[fx.Node]:
    x, other = w.input(pieces), w.input(1)
    parts = w.split(x, 1)
    return [w.joined([t for i in range(0, pieces, 4) for t in (*parts[i : i + 4], other)])]


def _fan(w: _Writer, pieces: int) -> list[fx.Node]:
    parts = w.split(w.input(pieces), 1)
    return [w.joined(parts[i : i + 4]) for i in range(0, pieces, 4)]


WORKLOADS = {"blocks": _blocks, "wide": _wide, "fan": _fan}


def _cat_operands(graph: fx.Graph) -> int:
    cats = graph.find_nodes(op="call_function", target=torch.cat)
    return sum(len(node.args[0] if node.args else node.kwargs["tensors"]) for node in cats)


def dynamo_module(workload: str, size: int) -> fx.GraphModule:
    writer = _Writer()
    writer.graph.output(WORKLOADS[workload](writer, size))
    return fx.GraphModule({}, writer.graph)


def inductor_seconds(workload: str, size: int, recompile: bool = False) -> float:
    """CPU time of the passes, without any other pre-grad work."""
    module = dynamo_module(workload, size)
    graph = module.graph
    operands = _cat_operands(graph)
    options = {f"{name}_pass": {"threshold_to_cat": 2} for name in PASSES}
    with torch._inductor.config.patch(pre_grad_fusion_options=options):
        start = time.process_time()
        for name in options:
            PRE_GRAD_PATTERNS[name].apply(graph)
        if recompile:
            module.recompile()
        seconds = time.process_time() - start
    if _cat_operands(graph) > operands / 2:
        raise AssertionError(f"{workload}: Inductor did not merge the runs")
    return seconds


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    for workload, unit, size in (
        ("blocks", "nodes", 3000),
        ("wide", "pieces", 5000),
        ("fan", "pieces", 5000),
    ):
        if quick:
            size = 1000
        ours = run_reknit(build, workload, size).seconds
        peer = inductor_seconds(workload, size)
        work = f"{workload.capitalize()}, {short(size)} {unit}"
        goal = 50 if workload == "blocks" else None
        yield Figure(work, "ms", 1000 * ours, "Inductor", 1000 * peer, goal)
