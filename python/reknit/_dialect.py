"""How a kind of graph names the engine's ops."""

import functools
import math
import operator
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch._higher_order_ops.effects import _get_effect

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
    preserved: Sequence[Any] = ()
    """With `core`, the other ops that new calls may have."""
    respelled: Collection[Any] = ()
    """The targets of the calls that are written anew even if no rule touches them."""

    def verifiers(self, program: torch.export.ExportedProgram) -> list[Any]:
        """For the result of rewriting `program`."""
        return list(program.verifiers)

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


def registered_overloads(space: str, base: str) -> list[tuple[str, bool, bool, bool]]:
    """The schema of each, and whether it is pointwise, is random, and has other effects."""
    rows = []
    for schema in torch._C._jit_get_schemas_for_operator(f"{space}::{base}"):
        if any(argument.is_out for argument in schema.arguments):
            continue
        op = target_named(f"torch.ops.{space}.{base}.{schema.overload_name or 'default'}")
        is_random = torch.Tag.nondeterministic_seeded in op.tags
        has_effects = op in torch.fx.node._side_effectful_functions or _get_effect(op) is not None
        rows.append((str(schema), torch.Tag.pointwise in op.tags, is_random, has_effects))
    return rows
