"""Folds a call that reknit has no kernel for, by calling PyTorch on the CPU."""

from typing import Any

import torch
from torch import fx

from reknit._dialect import target_named
from reknit._native import Call
from reknit._reader import Reading
from reknit._weights import Weights, tensor_over


def evaluate(reading: Reading, call: Call, lent: dict[int, Any]) -> list[Any] | None:
    if call.source in reading.pinned:
        return None
    operands = {
        value: tensor_over(*operand) if isinstance(operand, tuple) else operand
        for value, operand in lent.items()
    }
    try:
        callee, args, kwargs = _spell(reading, call, operands)
        args, kwargs = fx.node.map_aggregate((args, kwargs), _on_cpu)
        with torch.no_grad(), torch._C._DisableAutocast():
            answer = callee(*args, **kwargs)
    except Exception:  # The call then stays in the graph, and raises there if it must.
        return None
    results = answer if isinstance(answer, tuple | list) else [answer]
    return [
        Weights().lend(result.resolve_neg()) if isinstance(result, torch.Tensor) else result
        for result in results
    ]


def _spell(reading: Reading, call: Call, operands: dict[int, Any]) -> tuple[Any, Any, Any]:
    if not call.is_sealed:
        return target_named(call.target), *reading.mirror.spell(call, operands.__getitem__)
    source, substitutes = call.source, call.substitutes
    assert source is not None and substitutes is not None

    def operand(node: fx.Node) -> Any:
        read = reading.values[node]
        if isinstance(read, int):
            return operands[substitutes.get(read, read)]
        return tuple(operands[substitutes.get(value, value)] for value in read)

    args, kwargs = fx.map_arg((source.args, source.kwargs), operand)
    if source.op == "call_method":
        return getattr(args[0], source.target), args[1:], kwargs
    if source.op == "call_module":
        return reading.module.get_submodule(source.target), args, kwargs
    return source.target, args, kwargs


def _on_cpu(argument: Any) -> Any:
    return torch.device("cpu") if isinstance(argument, torch.device) else argument
