"""Puts a written graph into a new module, or into the graph that it was read from."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import fx
from torch.fx.graph_module import _assign_attr, _copy_attr

from reknit._deferred import deferred_module
from reknit._native import StateKind
from reknit._reader import Weight

_HOOKS = (
    "_forward_pre_hooks",
    "_forward_pre_hooks_with_kwargs",
    "_forward_hooks",
    "_forward_hooks_with_kwargs",
    "_forward_hooks_always_called",
)


def gather(
    target: torch.nn.Module, original: torch.nn.Module, graph: fx.Graph, new: Mapping[str, Any]
) -> None:
    """Gives `target` the attributes that the graph names: new ones, or else the original's own."""
    named = [node.target for op in ("get_attr", "call_module") for node in graph.find_nodes(op=op)]
    for path in sorted(set(named) - new.keys(), key=lambda path: (path.count("."), path)):
        _copy_attr(original, target, path)
    for path, attribute in new.items():
        _unshare(target, original, path)
        _assign(target, path, attribute)
    target.training = original.training


def _unshare(target: torch.nn.Module, original: torch.nn.Module, path: str) -> None:
    """Replaces the submodules of the original on the way to `path` by shallow copies."""
    for name in path.split(".")[:-1]:
        if (own := getattr(target, name, None)) is None:
            return
        if own is (original := getattr(original, name, None)):
            own = copy.copy(own)
            for members in ("_parameters", "_buffers", "_modules", "_non_persistent_buffers_set"):
                vars(own)[members] = copy.copy(vars(own)[members])
            setattr(target, name, own)
        target = own


def _assign(target: torch.nn.Module, path: str, attribute: Any) -> None:
    if not isinstance(attribute, Weight):
        _assign_attr(attribute, target, path)
        return
    _assign_attr(attribute.tensor, target, path)
    if attribute.kind in (StateKind.TRANSIENT_BUFFER, StateKind.CONSTANT):
        prefix, _, name = path.rpartition(".")
        target.get_submodule(prefix)._non_persistent_buffers_set.add(name)


def assemble(original: fx.GraphModule, graph: fx.Graph, new: Mapping[str, Any]) -> fx.GraphModule:
    """A module like the original, which shares the weights and submodules that it still needs.

    Its code is deferred.
    """
    root = torch.nn.Module()
    gather(root, original, graph, new)
    module = deferred_module(root, graph, type(original).__name__)
    module.meta.update(original.meta)
    return module


def copy_hooks(original: torch.nn.Module, module: torch.nn.Module) -> None:
    for hooks in _HOOKS:
        getattr(module, hooks).update(getattr(original, hooks))
    # What the hooks of `ExportedProgram.module()` check inputs with.
    for name in ("range_constraints", "validate_inputs"):
        if name in vars(original):
            setattr(module, name, getattr(original, name))


def transplant(
    graph: fx.Graph, written: fx.Graph, copies: Mapping[fx.Node, fx.Node], new: Mapping[str, Any]
) -> None:
    """Makes `graph` equal to `written`. Nodes that were copied from it stay the same objects."""
    for path, attribute in new.items():
        _assign(graph.owning_module, path, attribute)
    output = graph.output_node()
    stale = dict.fromkeys(graph.nodes)
    own: dict[fx.Node, fx.Node] = {}
    for node in written.nodes:
        kept = copies.get(node)
        if kept is None:
            with graph.inserting_before(output):
                own[node] = graph.node_copy(node, own.__getitem__)
            continue
        own[node] = kept
        del stale[kept]
        args, kwargs = fx.map_arg((node.args, node.kwargs), own.__getitem__)
        # Inductor traces a node again if these are other objects.
        if (args, kwargs) != (kept.args, kept.kwargs):
            kept.args, kept.kwargs = args, kwargs
        object.__setattr__(kept, "meta", node.meta)  # FX would index the node again.
        if kept is not output:
            output.prepend(kept)
    for node in reversed(stale):
        graph.erase_node(node)
