"""How a kind of graph names the engine's ops."""

import functools
import math
import operator
from typing import Any

import torch

from reknit._native import Error, Gradients, Guarantee, exact_op, overloads_of

Spelled = tuple[Any, tuple[Any, ...], dict[str, Any]]
"""A call's target, args and kwargs."""

_ROOTS = {"_operator": operator, "math": math, "torch": torch}

op_named = functools.cache(exact_op)
ops_with_base = functools.cache(overloads_of)


class Dialect:
    """ATen, as `torch.export` spells it. Subclasses translate to and from that."""

    core = False
    """Whether new calls must be core ATen, whatever the graph holds."""
    copying_views = False
    """With `core`, whether new views must be `*_copy` ops."""
    guarantee: Guarantee | None = None
    """What whoever runs such graphs sees to, however they were traced."""
    gradients: Gradients | None = None

    def read(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelled:
        return target, args, kwargs

    def write(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelled:
        return target, args, kwargs


def name_of(target: Any) -> str:
    """A target as archives spell it, which is how the engine knows it."""
    if isinstance(target, torch._ops.OpOverloadPacket) and target.overloads() == ["default"]:
        target = target.default
    if isinstance(target, torch._ops.OpOverload):
        return f"torch.ops.{target.namespace}.{target.__name__}"
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"torch.ops.higher_order.{target.name()}"
    name = getattr(target, "__name__", type(target).__name__)
    return f"{getattr(target, '__module__', None) or 'python'}.{name}"


@functools.cache
def target_named(name: str) -> Any:
    root, *path = name.split(".")
    try:
        return functools.reduce(getattr, path, _ROOTS[root])
    except (AttributeError, KeyError):
        raise Error(f"a rule emits `{name}`, which is not registered in this process") from None
