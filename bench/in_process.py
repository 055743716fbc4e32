"""The whole of `reknit.optimize`, beside PyTorch's own ways to the same kind of result."""

import copy
import gc
import importlib
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram

import zoo
from figure import Figure
from programs import short
from split_cat import dynamo_module, inductor_seconds

REPEATS = 3


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _reknit_seconds(reknit: Any, nodes: int, **options: Any) -> float:
    module = dynamo_module("blocks", nodes)
    seconds, result = _timed(partial(reknit.optimize, module, **options))
    x = torch.randn(4, 16)
    if "cat" in result.code or not torch.equal(result(x)[0], module(x)[0]):
        raise AssertionError("blocks: reknit's result is wrong")
    return seconds


def _blocks_figures(reknit: Any, nodes: int) -> Iterator[Figure]:
    """Both sides recompile."""
    peer = statistics.median(
        inductor_seconds("blocks", nodes, recompile=True) for _ in range(REPEATS)
    )
    # The default pipeline also merges the `relu`s, which leaves next to nothing to recompile.
    for rules, only in (("default rules", None), ("split/cat rules", ["normalize", "split_cat"])):
        ours = statistics.median(_reknit_seconds(reknit, nodes, only=only) for _ in range(REPEATS))
        work = f"Blocks from Python, {short(nodes)} nodes, {rules}"
        yield Figure(work, "ms", 1000 * ours, "Inductor", 1000 * peer, 3)


def _empty_pass(program: ExportedProgram) -> ExportedProgram:
    """The least that a pass does in PyTorch if its argument is to stay as it was."""
    return ExportedProgram(
        program.graph_module,
        copy.deepcopy(program.graph),
        copy.deepcopy(program.graph_signature),
        program.state_dict,
        program.range_constraints,
        program.module_call_graph,
        program.example_inputs,
        program.constants,
        verifiers=program.verifiers,
    )


def _llama_figures(reknit: Any, layers: int) -> Iterator[Figure]:
    torch.manual_seed(0)
    model, arguments, _ = zoo.llama(layers)
    export = partial(torch.export.export, model.eval(), arguments)
    static, dynamic = export(), export(dynamic_shapes=zoo.llama_dynamic().dynamic_shapes)
    forms = {"as exported": static, "decomposed": static.run_decompositions(), "dynamic": dynamic}
    for form, program in forms.items():
        ours, peer = [], []
        for _ in range(REPEATS):
            seconds, result = _timed(partial(reknit.optimize, program))
            ours.append(seconds)
            peer.append(_timed(partial(_empty_pass, program))[0])
        if len(result.graph.nodes) >= len(program.graph.nodes):
            raise AssertionError(f"llama, {form}: nothing was rewritten")
        expected = model(*arguments)
        torch.testing.assert_close(result.module()(*arguments), expected, rtol=1e-4, atol=1e-4)
        work = f"Llama from Python, {layers} layers, {form}"
        yield Figure(work, "ms", 1000 * min(ours), "a pass that only copies", 1000 * min(peer), 1)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    sys.path.insert(0, str(build / "python"))
    reknit = importlib.import_module("reknit")
    yield from _blocks_figures(reknit, 1000 if quick else 3000)
    yield from _llama_figures(reknit, 2 if quick else 8)
