"""What a call does to memory, judged without examples, as after `symbolic_trace`."""

import operator

import torch
from torch import fx

from reknit import _native
from reknit._examples import Examples
from reknit._torch_level import OPERATORS, TYPE_QUERIES
from reknit._tracing import Behaviour, is_pytorchs

# Arguments with which a function that is otherwise pure writes.
_WRITING = ("inplace", "max_norm", "out")


def call_by_name(node: fx.Node, examples: Examples) -> Behaviour:
    """For a `call_function` or `call_method` node: the worst that an op of its name can do."""
    target = node.target
    if target is getattr:
        return Behaviour.FRESH if node.args[1] in TYPE_QUERIES else Behaviour.VIEW
    if node.op == "call_method" and target in TYPE_QUERIES:
        return Behaviour.FRESH
    if target is operator.getitem:
        return Behaviour.FRESH if _gathers(node.args[1], examples) else Behaviour.VIEW
    if node.op != "call_method" and not is_pytorchs(target):
        return Behaviour.UNKNOWN
    if any(node.kwargs.get(key) not in (None, False) for key in _WRITING):
        return Behaviour.UNKNOWN
    name = target if node.op == "call_method" else OPERATORS.get(target, target.__name__)
    ops = _native.overloads_of(name.partition(".")[0])
    if ops.may_write:
        return Behaviour.UNKNOWN
    joins_lists = target in OPERATORS and any(isinstance(arg, list | tuple) for arg in node.args)
    return Behaviour.VIEW if ops.may_alias or joins_lists else Behaviour.FRESH


def _gathers(index: object, examples: Examples) -> bool:
    """An index that holds a tensor copies, unless that tensor has no dimensions."""
    operands: list[fx.Node] = []
    fx.map_arg(index, operands.append)
    return any(getattr(examples.of(operand), "ndim", 0) > 0 for operand in operands)


def module_by_kind(module: torch.nn.Module) -> Behaviour:
    if not is_pytorchs(module) or any(map(_writes, module.modules())):
        return Behaviour.UNKNOWN
    # None of PyTorch's layers that has parameters hands an operand back.
    return Behaviour.FRESH if any(True for _ in module.parameters()) else Behaviour.VIEW


def _writes(layer: torch.nn.Module) -> bool:
    updates_statistics = layer.training and any(True for _ in layer.buffers(recurse=False))
    return updates_statistics or any(vars(layer).get(key) for key in _WRITING)
