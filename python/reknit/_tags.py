"""What rules know as `value.meta[...]`, in FX nodes."""

import dataclasses
import functools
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
RESERVED = _BOOKKEEPING | {"custom"}
# What a node says of its own result, which a replacement must not inherit.
OF_THE_RESULT = ("val", "example_value", "tensor_meta", "eager_input_vals")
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
        key: meta[key] for key in meta.keys() - RESERVED
    }


class Tags:
    """Carries tags back from the engine, which has made lists of all plain sequences."""

    def __init__(self) -> None:
        self._read: dict[int, dict[str, Any]] = {}

    def note(self, value: int, tags: Mapping[str, Any]) -> None:
        self._read.setdefault(value, {}).update(tags)

    def write(self, value: int, tags: Mapping[str, Any], node: fx.Node) -> None:
        """Gives the value's node the tags that it has gained."""
        present = tags_of(node) or {}
        for key, given in tags.items():
            if _holds(present, key, given):
                continue
            tag = self._sequences.get(_identity(given), given) if type(given) is list else given
            custom = node.meta.get("custom", {})
            if _is_json(tag):
                # Backends read `meta[key]`, while only `meta["custom"][key]` outlasts saving.
                node.meta["custom"] = {**custom, key: tag}
            elif _holds(self._read.get(value, {}), key, tag):
                continue  # It is on the call that the value is picked from.
            elif key in custom:
                node.meta["custom"] = {other: custom[other] for other in custom if other != key}
            if key not in RESERVED:
                node.meta[key] = tag

    @functools.cached_property
    def _sequences(self) -> dict[Hashable, Any]:
        """Those that were read, so that a tuple that is copied stays one."""
        tags = (tag for tags in self._read.values() for tag in tags.values())
        return {_identity(tag): tag for tag in tags if isinstance(tag, list | tuple)}


def _holds(tags: Mapping[str, Any], key: str, tag: Any) -> bool:
    return key in tags and are_equal(tags[key], tag)


def _is_json(tag: Any) -> bool:
    if type(tag) is list:
        return all(map(_is_json, tag))
    return type(tag) in (bool, int, float, str, type(None))


# The engine calls the next four.


def are_equal(a: Any, b: Any) -> bool:
    return a is b or _identity(a) == _identity(b)


def plain_number(number: Any) -> Any:
    """Python's number for one of NumPy's, and anything else as it is."""
    is_scalar = type(number).__module__ == "numpy" and type(number).__name__ != "ndarray"
    return number.item() if is_scalar and hasattr(number, "item") else number


def item_of(container: Any, key: Any) -> Any:
    if isinstance(container, Mapping):
        key = tuple(key) if isinstance(key, list) else key
        if key not in container:  # A `defaultdict` would gain it.
            raise KeyError(key)
    return container[key]


def items_of(container: Any) -> list[Any]:
    len(container)  # An iterator would be used up.
    return list(container)


def _identity(tag: Any, depth: int = _DEEPEST) -> Hashable:
    """What is equal for two objects only if they are."""
    tag = plain_number(tag)
    kind: Any = type(tag)
    if kind is int or kind in _LITERALS:
        return repr(tag)
    if depth == 0 or isinstance(tag, torch.Tensor):
        return id(tag)
    if isinstance(tag, list | tuple):
        items = (_identity(item, depth - 1) for item in tag)
        return kind if hasattr(kind, "_fields") else list, *items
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
