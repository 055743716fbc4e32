"""Puts new calls into the form that Inductor's lowering expects."""

import functools
from typing import Any

import torch
from torch import fx
from torch._inductor.decomposition import select_decomp_table
from torch._inductor.fx_passes.post_grad import view_to_reshape
from torch._inductor.lowering import lowerings
from torch._inductor.pattern_matcher import CallFunctionVarArgs
from torch.utils._pytree import TreeSpec, tree_flatten


def decompose(graph: fx.Graph, nodes: list[fx.Node]) -> None:
    """Inductor cannot lower an op that it means to have decomposed, though it be core ATen."""
    table = select_decomp_table()
    pending = [
        node
        for node in nodes
        if isinstance(node.target, torch._ops.OpOverload)
        and (
            node.target in table or (node.target not in lowerings and node.target._can_decompose())
        )
    ]
    for node in pending:
        args, shape = tree_flatten((node.args, node.kwargs))
        call = functools.partial(_call_with, node.target, args, shape)
        operands = [arg for arg in args if isinstance(arg, fx.Node)]
        match = CallFunctionVarArgs(node.target).match(node)
        match.replace_by_example(call, operands, run_functional_passes=False)
    if pending:
        view_to_reshape(graph.owning_module)


def _call_with(op: Any, leaves: list[Any], shape: TreeSpec, *operands: Any) -> Any:
    given = iter(operands)
    args, kwargs = shape.unflatten([next(given) if isinstance(x, fx.Node) else x for x in leaves])
    return op(*args, **kwargs)
