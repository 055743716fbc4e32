"""Keeps true what `torch.export.unflatten` reads: module stacks and the signatures of submodules.

The engine does the same for an archive, as docs/archives.md describes.
"""

import copy
import dataclasses
from collections import defaultdict
from typing import Any

from torch import fx
from torch.export import ExportedProgram

from reknit._writer import Written

_STACK = "nn_module_stack"

_Stack = dict[str, tuple[str, str]]
"""The path and type of each call by its key, outermost first. A second call's key ends in `@1`."""


def repair_modules(program: ExportedProgram, written: Written, state: set[str]) -> list[Any]:
    """Repairs the stacks of the written graph, and returns its `module_call_graph`."""
    nodes = [node for node in written.graph.nodes if node.op != "output" and node.meta.get(_STACK)]
    _keep_calls_whole(nodes, written)
    lost = _set_unlike_calls_apart(nodes, state)
    entries = [
        dataclasses.replace(entry, signature=entry.signature and copy.deepcopy(entry.signature))
        for entry in program.module_call_graph
    ]
    preserved = [(e, e.fqn.partition("@")[0]) for e in entries if e.fqn and e.signature]
    if preserved:
        before = _crossings(program.graph, {node: node for node in program.graph.nodes})
        after = _crossings(written.graph, written.copies)
        names = {node.name for node in written.copies.values()}
        for entry, path in preserved:
            arguments = [*entry.signature.inputs, *entry.signature.outputs]
            named = all(not argument.name or argument.name in names for argument in arguments)
            if not named or before[path] != after[path]:
                lost.add(path)
    for entry, path in preserved:
        if path in lost:  # In all its calls, or PyTorch would run the graph of one for another.
            entry.signature = None
    return entries


def note_lost_signatures(program: ExportedProgram, result: ExportedProgram) -> list[str]:
    pairs = zip(program.module_call_graph, result.module_call_graph, strict=True)
    lost = (old.fqn.partition("@")[0] for old, new in pairs if old.signature and not new.signature)
    return [
        f"The call signature of `{path}` is no longer preserved: a rewrite crossed that boundary."
        for path in dict.fromkeys(lost)
    ]


def _keep_calls_whole(nodes: list[fx.Node], written: Written) -> None:
    """A new node stays in no call that lies elsewhere, and joins those that span its place."""
    taken: set[str] = set()
    following: dict[fx.Node, _Stack] = {}
    after: _Stack = {}
    for node in reversed(nodes):
        if node in written.copies:
            after = node.meta[_STACK]
            taken.update(after)
        else:
            following[node] = after

    before: _Stack = {}
    for node in nodes:
        if node in following:
            after = following[node]
            stack = {}
            for key, call in node.meta[_STACK].items():
                if key in taken and key not in before and key not in after:
                    break
                stack[key] = call
            spanning = {key: call for key, call in before.items() if key in after}
            stack = stack if spanning.keys() <= stack.keys() else spanning
            node.meta[_STACK] = stack or node.meta[_STACK]
            taken.update(stack)
        before = node.meta[_STACK]


def _set_unlike_calls_apart(nodes: list[fx.Node], state: set[str]) -> set[str]:
    """PyTorch runs one graph for calls that differ only in a submodule, unless their keys differ.

    Returns the paths of the modules within those calls.
    """
    if not any("@" in key for node in nodes for key in node.meta[_STACK]):
        return set()
    calls: dict[str, list[fx.Node]] = defaultdict(list)
    for node in nodes:
        for key in node.meta[_STACK]:
            calls[key].append(node)
    repeated = {key.partition("@")[0] for key in calls if "@" in key}
    parents = {key for node in nodes for key in list(node.meta[_STACK])[:-1]}
    earliest: dict[str, str] = {}
    apart = set()
    for key, members in calls.items():
        if key in parents and (module := key.partition("@")[0]) in repeated:
            work = _work_of(members, state)
            if earliest.setdefault(module, work) != work:
                apart.add(key)

    inside = set()
    for node in {node for key in apart for node in calls[key]}:
        stack, mark = {}, ""
        for key, (path, kind) in node.meta[_STACK].items():
            module, at, number = key.partition("@")
            if mark:
                inside.add(path)
            if key in apart:
                mark = f"#{path}#{number}"
            stack[module + mark + at + number] = (path, kind)
        node.meta[_STACK] = stack
    return inside


def _work_of(call: list[fx.Node], state: set[str]) -> str:
    """A text that is the same for two calls only if they compute the same in the same modules."""
    members = set(call)
    numbers: dict[fx.Node, int] = {}

    def name(node: fx.Node) -> str:
        return node.name if node.name in state else f"%{numbers.setdefault(node, len(numbers))}"

    return repr(
        [
            (
                name(node),
                node.target,
                fx.node.map_arg((node.args, node.kwargs), name),
                [path for path, _ in node.meta[_STACK].values()],
                members.issuperset(node.users),
            )
            for node in call
        ]
    )


def _crossings(graph: fx.Graph, originals: dict[fx.Node, fx.Node]) -> dict[str, set[Any]]:
    crossings = defaultdict(set)
    for node in graph.nodes:
        here = node.meta.get(_STACK, {})
        for operand in node.all_input_nodes:
            there = operand.meta.get(_STACK, {})
            for call in here.keys() ^ there.keys() if operand.op == "call_function" else ():
                crossings[(here | there)[call][0]].add(originals.get(operand))
    return crossings
