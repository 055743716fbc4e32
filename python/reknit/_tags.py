"""What rules know as `value.meta[...]`, in FX nodes."""

from typing import Any

from torch import fx

# PyTorch's own keys, which no tag may stand for.
_RESERVED = frozenset(
    [
        "custom",
        "debug_handle",
        "eager_input_vals",
        "example_value",
        "from_node",
        "grapharg",
        "nn_module_stack",
        "original_aten",
        "seq_nr",
        "source_fn_stack",
        "stack_trace",
        "tensor_meta",
        "torch_fn",
        "unbacked_bindings",
        "val",
    ]
)


def tags_of(node: fx.Node) -> dict[str, Any] | None:
    meta = node.meta
    if "custom" not in meta and _RESERVED.issuperset(meta):
        return None
    custom = meta.get("custom")
    own = {key: meta[key] for key in meta.keys() - _RESERVED}
    return {**custom, **own} if isinstance(custom, dict) else own


def set_tags(node: fx.Node, tags: dict[str, Any]) -> None:
    """Backends read `meta[key]`, while only `meta["custom"][key]` outlasts saving."""
    present = tags_of(node) or {}
    new = {
        key: tag
        for key, tag in tags.items()
        if key not in present or (type(present[key]), present[key]) != (type(tag), tag)
    }
    if new:
        node.meta["custom"] = {**node.meta.get("custom", {}), **new}
        node.meta.update({key: tag for key, tag in new.items() if key not in _RESERVED})
