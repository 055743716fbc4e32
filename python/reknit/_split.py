"""Folding that is left for later: a program as its constant part and the rest."""

import copy
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import fx
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.export import ExportedProgram
from torch.fx.graph import _PyTreeCodeGen
from torch.utils import _pytree as pytree

from reknit._dialect import Dialect
from reknit._examples import UNKNOWN, Examples
from reknit._guards import guard, input_checks, mode_checks
from reknit._modules import assemble, copy_hooks
from reknit._native import Call, Pipeline
from reknit._optimize import check_program
from reknit._options import Names, Rules, choose, load_pipeline
from reknit._reader import Reading
from reknit._split_module import SplitModule
from reknit._tracing import trace_examples


def split_const(
    program: ExportedProgram | fx.GraphModule,
    example_inputs: Sequence[Any] | None = None,
    *,
    skip: Callable[[fx.Node], object] | None = None,
    device: torch.device | str | None = None,
    keep: Names = (),
    rules: Rules = (),
    settings: Mapping[str, object] | None = None,
) -> SplitModule:
    """Separates what a program computes from its weights alone, for weights that change later.

    The argument stays as it was, and the two share their weights. It warns if nothing is constant.

    Args:
        program: An exported program, or any `GraphModule`, such as `symbolic_trace` gives.
        example_inputs: For a `GraphModule` whose nodes record no values. They let more be proved
            constant, and the result then rejects other sizes, dtypes, devices and plain numbers.
        skip: Is asked of each call that could move. One that it accepts stays in the main part,
            with all that depends on it.
        device: Where the constant values are kept; by default, where they are computed.
        keep: Globs for the parameters and buffers that stay in the main part.
        rules: Only their `op` declarations count, which say that a custom op is pure.
        settings: Only `fold.skip` and `fold.transposes` count.
    """
    check_program(program, example_inputs)
    place = None if device is None else torch.device(device)
    pipeline = load_pipeline(choose({"keep": keep, "rules": rules, "settings": settings or {}}))
    module = program.module() if isinstance(program, ExportedProgram) else program
    with unset_fake_temporarily():
        examples = Examples(module)
        if example_inputs is not None or not examples.cover_inputs:
            examples = Examples(module, trace_examples(module, example_inputs))
        reading = Reading(module, examples, Dialect(), trust_names=True)
        reading.audit()
        parts = _Parts(reading, pipeline, skip)
    if not parts.edge:
        warnings.warn("reknit: nothing in the program is constant", stacklevel=2)
    split = SplitModule(parts.constant_module(), parts.main_module(), place)
    split.training = module.training
    checks = [] if example_inputs is None else input_checks(module.graph, examples)
    checks += mode_checks(module, dict(split.constant.named_modules()).__contains__)
    guard(split.main, checks, weights=False)
    split.constant.recompile()
    split.main.recompile()
    # An exported module's hooks check the arguments against its graph.
    copy_hooks(module, split.main if "range_constraints" in vars(module) else split)
    return split


_EdgeValue = tuple[fx.Node, int | None]
"""A node, and which of its results is meant if it has several."""


class _Parts:
    """The engine's division of a mirror, carried over to the FX graph."""

    def __init__(
        self, reading: Reading, pipeline: Pipeline, skip: Callable[[fx.Node], object] | None
    ) -> None:
        self._reading, self._skip = reading, skip
        self._graph = reading.module.graph
        state, constant, moved = pipeline.constant_calls(reading.mirror, self._stays)
        self._constant = self._nodes(set(state), constant)
        self._moved = self._nodes(set(state), moved)
        self.edge: list[_EdgeValue] = [
            value
            for node in self._graph.nodes
            if node in self._moved and not self._moved.issuperset(node.users)
            for value in self._values(node)
        ]

    def _stays(self, call: Call) -> bool:
        node, reading = call.source, self._reading
        assert node is not None
        if call.is_sealed and reading.examples.of(node) is UNKNOWN:
            return True
        return node in reading.pinned or bool(self._skip and self._skip(node))

    def _nodes(self, state: set[int], calls: list[Call]) -> set[fx.Node]:
        """These calls, with the nodes that fetch the state or pick out their results."""
        reading = self._reading
        # A node that became a chain of calls belongs only if the last of them does.
        nodes = {call.source for call in calls if call.results == reading.values[call.source]}
        for node in self._graph.nodes:
            fetches_state = node.op == "get_attr" and reading.values.get(node) in state
            if fetches_state or (node in reading.picks and node.args[0] in nodes):
                nodes.add(node)
        return nodes

    def _values(self, node: fx.Node) -> list[_EdgeValue]:
        results = self._reading.values[node]
        return (
            [(node, None)] if isinstance(results, int) else [(node, i) for i in range(len(results))]
        )

    def constant_module(self) -> fx.GraphModule:
        graph = _Copy(self._reading.examples)
        for node in self._graph.nodes:
            if node in self._constant and node.op != "get_attr":
                graph.add(node)
        outputs = [
            graph.of(node)
            if i is None
            else graph.graph.call_function(operator.getitem, (graph.of(node), i))
            for node, i in self.edge
        ]
        graph.graph.output(tuple(outputs))
        return assemble(self._reading.module, graph.graph, {})

    def main_module(self) -> fx.GraphModule:
        graph = _Copy(self._reading.examples)
        taken = {node.target.lstrip("*") for node in self._graph.find_nodes(op="placeholder")}
        if isinstance(self._graph._codegen, _PyTreeCodeGen):
            taken.update(self._graph._codegen.pytree_info.orig_args)
        names = [graph.add_input(node, position, taken) for node, position in self.edge]
        graph.graph.set_codegen(_with_leading_inputs(self._graph._codegen, names))
        for node in self._graph.nodes:
            # What unknown code may replace is fetched where it was.
            on_demand = node.op == "get_attr" and node not in self._reading.volatile
            if node not in self._moved and not on_demand:
                graph.add(node)
        return assemble(self._reading.module, graph.graph, {})


class _Copy:
    """A part of a graph. It fetches an attribute when that is first read."""

    def __init__(self, examples: Examples) -> None:
        self.graph = fx.Graph()
        self._examples = examples
        self._copies: dict[fx.Node, Any] = {}

    def of(self, node: fx.Node) -> Any:
        if node not in self._copies:
            assert node.op == "get_attr", node
            self.add(node)
        return self._copies[node]

    def add(self, node: fx.Node) -> None:
        self._copies[node] = self.graph.node_copy(node, self.of)

    def add_input(self, node: fx.Node, position: int | None, taken: set[str]) -> str:
        """A placeholder for an edge value, with a name that is not `taken`."""
        name = node.name if position is None else f"{node.name}_{position}"
        placeholder = self.graph.placeholder(name)
        while placeholder.name in taken:  # FX may itself have changed the name.
            self.graph.erase_node(placeholder)
            placeholder = self.graph.placeholder(name)
        placeholder.target = placeholder.name
        taken.add(placeholder.name)
        example = self._examples.of(node)
        if example is not UNKNOWN:
            placeholder.meta[self._examples.key] = (
                example if position is None else example[position]
            )
        earlier = self._copies.get(node, ())
        self._copies[node] = placeholder if position is None else (*earlier, placeholder)
        return str(placeholder.name)


def _with_leading_inputs(codegen: Any, names: list[str]) -> Any:
    """An exported module's code flattens its arguments, and so must know of the new ones."""
    codegen = copy.copy(codegen)
    if isinstance(codegen, _PyTreeCodeGen):
        info = codegen.pytree_info
        inputs = info.in_spec.unflatten(range(info.in_spec.num_leaves))
        has_keywords = [type(part) for part in inputs] == [tuple, dict]
        inputs = (
            ((*names, *inputs[0]), inputs[1]) if has_keywords else type(inputs)((*names, *inputs))
        )
        codegen.pytree_info = info._replace(
            orig_args=[*names, *info.orig_args], in_spec=pytree.tree_structure(inputs)
        )
    return codegen
