"""What a call does to memory, judged without examples, as after `symbolic_trace`.

A call that may not be pure gets no seal.
"""

import operator

import torch
from torch import fx

from reknit import _native
from reknit._examples import Examples
from reknit._native import Seal
from reknit._torch_level import OPERATORS, TYPE_QUERIES
from reknit._tracing import is_pytorchs

# Arguments with which a function that is otherwise pure writes.
_WRITING = ("inplace", "max_norm", "out")


def call_by_name(node: fx.Node, examples: Examples) -> Seal | None:
    """For a `call_function` or `call_method` node: the worst that an op of its name can do."""
    target = node.target
    if target is getattr:
        return Seal.FRESH if node.args[1] in TYPE_QUERIES else Seal.VIEW
    if node.op == "call_method" and target in TYPE_QUERIES:
        return Seal.FRESH
    if target is operator.getitem:
        return Seal.FRESH if _gathers(node.args[1], examples) else Seal.VIEW
    if node.op != "call_method" and not is_pytorchs(target):
        return None
    if any(node.kwargs.get(key) not in (None, False) for key in _WRITING):
        return None
    name = target if node.op == "call_method" else OPERATORS.get(target, target.__name__)
    ops = _native.overloads_of(name.partition(".")[0])
    if ops.may_write:
        return None
    joins_lists = target in OPERATORS and any(isinstance(arg, list | tuple) for arg in node.args)
    return Seal.VIEW if ops.may_alias or joins_lists else Seal.FRESH


def _gathers(index: object, examples: Examples) -> bool:
    """An index that holds a tensor copies, unless that tensor has no dimensions."""
    operands: list[fx.Node] = []
    fx.map_arg(index, operands.append)
    return any(getattr(examples.of(operand), "ndim", 0) > 0 for operand in operands)


def module_by_kind(module: torch.nn.Module) -> Seal | None:
    if not is_pytorchs(module) or any(map(_writes, module.modules())):
        return None
    # None of PyTorch's layers that has parameters hands an operand back.
    return Seal.FRESH if any(True for _ in module.parameters()) else Seal.VIEW


def _writes(layer: torch.nn.Module) -> bool:
    updates_statistics = layer.training and any(True for _ in layer.buffers(recurse=False))
    return updates_statistics or any(vars(layer).get(key) for key in _WRITING)
