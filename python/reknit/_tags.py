"""What rules know as `value.meta[...]`, in FX nodes."""

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any

import torch
from torch import fx

# What PyTorch and ExecuTorch note of their own accord, and which asks nothing of a back end.
_BOOKKEEPING = frozenset(
    [
        # What the result is.
        "concrete_value",
        "eager_input_vals",
        "example_value",
        "fake_result",
        "grapharg",
        "spec",
        "symbol",
        "tensor_dict",
        "tensor_meta",
        "type",
        "unbacked_bindings",
        "val",
        "view_of",
        # Where the call comes from.
        "_dynamo_source",
        "autograd_backward",
        "desc",
        "from_node",
        "fwd_nn_module_stack",
        "fwd_source_fn_stack",
        "in_grad_fn",
        "is_gradient_acc",
        "is_wrapped",
        "nn_module_stack",
        "original_aten",
        "source_fn",
        "source_fn_stack",
        "stack_trace",
        "torch_fn",
        # Serial numbers.
        "_numeric_debug_handle",
        "creation_timestamp",
        "debug_handle",
        "grad_fn_seq_nr",
        "mutation_region_id",
        "node_idx",
        "numeric_debug_handle",
        "seq_nr",
    ]
)
_RESERVED = _BOOKKEEPING | {"custom"}
_DEBUG_HANDLES = frozenset(key for key in _BOOKKEEPING if key.endswith("debug_handle"))

_LITERALS = (bool, float, complex, str, type(None), torch.dtype, torch.layout, torch.memory_format)
_DEEPEST = 16  # Metadata may hold itself.


def tags_of(node: fx.Node) -> dict[str, Any] | None:
    meta = node.meta
    if _BOOKKEEPING.issuperset(meta):
        return None
    custom = meta.get("custom")
    saved = custom if isinstance(custom, dict) else {}
    return {key: saved[key] for key in saved.keys() - _DEBUG_HANDLES} | {
        key: meta[key] for key in meta.keys() - _RESERVED
    }


class Tags:
    """Carries tags to the engine and back.

    The engine holds only literals. Any other object has a text for a stand-in, which it shares with
    just the objects that equal it.
    """

    def __init__(self) -> None:
        self._stand_ins: dict[Hashable, str] = {}
        self._objects: dict[str, Any] = {}
        self._read: dict[int, dict[str, Any]] = {}

    def read(self, value: int, tags: Mapping[str, Any]) -> dict[str, Any]:
        """The tags of a value, as literals."""
        literals = {key: self._literal(tag) for key, tag in tags.items()}
        self._read.setdefault(value, {}).update(literals)
        return literals

    def write(self, value: int, literals: Mapping[str, Any], node: fx.Node) -> None:
        """Gives the value's node the tags that it has gained."""
        present = {key: self._literal(tag) for key, tag in (tags_of(node) or {}).items()}
        for key, literal in literals.items():
            if _holds(present, key, literal):
                continue
            if literal not in self._objects:
                # Backends read `meta[key]`, while only `meta["custom"][key]` outlasts saving.
                node.meta["custom"] = {**node.meta.get("custom", {}), key: literal}
            elif _holds(self._read.get(value, {}), key, literal):
                continue  # It is on the call that the value is picked from.
            if key not in _RESERVED:
                node.meta[key] = self._objects.get(literal, literal)

    def _literal(self, tag: Any) -> Any:
        if type(tag) in _LITERALS or (type(tag) is int and -(2**63) <= tag < 2**63):
            return tag
        fresh = f"\N{OBJECT REPLACEMENT CHARACTER}{len(self._stand_ins)}"
        stand_in = self._stand_ins.setdefault(_identity(tag, _DEEPEST), fresh)
        self._objects.setdefault(stand_in, tag)
        return stand_in


def _holds(literals: Mapping[str, Any], key: str, literal: Any) -> bool:
    return key in literals and repr(literals[key]) == repr(literal)


def _identity(tag: Any, depth: int) -> Hashable:
    """What is equal for two objects only if they are."""
    kind: Any = type(tag)
    if kind is int or kind in _LITERALS:
        return repr(tag)
    if depth == 0 or isinstance(tag, torch.Tensor):
        return id(tag)
    if isinstance(tag, list | tuple):
        return kind, *(_identity(item, depth - 1) for item in tag)
    if isinstance(tag, dict):
        return kind, frozenset(
            (_identity(key, depth - 1), _identity(item, depth - 1)) for key, item in tag.items()
        )
    if dataclasses.is_dataclass(kind):
        fields = (getattr(tag, field.name) for field in dataclasses.fields(tag))
        return id(kind), *(_identity(each, depth - 1) for each in fields)
    try:
        hash(tag)
    except TypeError:
        return id(tag)
    return kind, tag
