"""What unknown Python code can get at besides its operands."""

import functools
import gc
import logging
import sys
import types
from collections.abc import Iterator, Mapping
from typing import Any

import torch

# Through these, everything in the process could be reached.
_LEAVES = (torch.Tensor, types.ModuleType, types.FrameType, logging.Logger)


def is_foreign(callee: Any) -> bool:
    """Whether a function or class is no op, and neither PyTorch's nor the standard library's."""
    if isinstance(callee, torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
        return False
    if isinstance(callee, functools.partial):
        return is_foreign(callee.func)
    if hasattr(callee, "_schema"):  # An op of another dialect.
        return False
    home = getattr(callee, "__module__", None)
    if home is None:
        return not isinstance(callee, types.MethodDescriptorType | types.WrapperDescriptorType)
    return not _is_library(home)


def _is_library(module: str) -> bool:
    package = module.partition(".")[0]
    return package == "torch" or package in sys.stdlib_module_names


class Reach:
    """The objects that some code can get at: by attributes, containers, closures and globals."""

    def __init__(self, roots: list[Any]) -> None:
        self._objects: dict[int, Any] = {}
        pending = list(roots)
        while pending:
            held = pending.pop()
            if id(held) not in self._objects:
                self._objects[id(held)] = held
                pending.extend(_referents(held))
        self._storages = set(map(_storage_of, self._objects.values())) - {None}

    def __contains__(self, held: object) -> bool:
        """A tensor counts if any that shares its memory does."""
        return id(held) in self._objects or _storage_of(held) in self._storages


def _storage_of(held: object) -> int | None:
    has_storage = isinstance(held, torch.Tensor) and torch._C._has_storage(held)
    return held.untyped_storage()._cdata if has_storage else None  # type: ignore[attr-defined]


def _referents(held: Any) -> Iterator[Any]:
    if isinstance(held, _LEAVES):
        return
    if isinstance(held, types.FunctionType):
        yield from _captured(held)
    elif isinstance(held, torch.fx.Graph):
        yield from (node.target for node in held.nodes)
    elif isinstance(held, type):
        for base in filter(is_foreign, held.__mro__):
            yield from vars(base).values()
    else:
        # It reads fields and items without running any of the object's own code.
        yield from gc.get_referents(held)


def _captured(function: types.FunctionType) -> Iterator[Any]:
    yield from (function.__closure__, function.__defaults__, function.__kwdefaults__)
    if not is_foreign(function):
        return
    names = set(_names_in(function.__code__))
    for held in _select(function.__globals__, names):
        yield held
        if isinstance(held, types.ModuleType) and not _is_library(held.__name__):
            yield from _select(vars(held), names)


def _names_in(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names_in(constant)


def _select(scope: Mapping[str, Any], names: set[str]) -> list[Any]:
    return [scope[name] for name in names if name in scope]
