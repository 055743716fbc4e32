"""Turns a rewritten mirror into a new FX graph. Calls that are still there keep their spelling."""

import functools
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import fx

from reknit._builder import GraphBuilder
from reknit._dialect import name_of, target_named
from reknit._examples import UNKNOWN
from reknit._modules import assemble
from reknit._native import MAIN, Block, Call
from reknit._reader import Reading, Results, Weight
from reknit._tags import OF_THE_RESULT
from reknit._weights import tensor_over


@dataclass
class Written:
    graph: fx.Graph
    copies: dict[fx.Node, fx.Node] = field(default_factory=dict)
    """For each node that was there before, the original."""
    attributes: dict[str, Any] = field(default_factory=dict)
    """By path: new subgraphs, and each `Weight` that is new, moved, renamed or frozen."""
    weights: dict[fx.Node, Weight] = field(default_factory=dict)
    """Such weights, where they are lifted to placeholders."""


def write_graph(reading: Reading, *, lift_constants: bool) -> Written:
    with reading.examples.unguarded():
        return _BlockWriter(reading, MAIN, reading.mirror.tags(), lift_constants).write()


class _BlockWriter:
    def __init__(
        self, reading: Reading, block: Block, tags: dict[int, dict[str, Any]], lift_constants: bool
    ) -> None:
        self._reading, self._block, self._tags = reading, block, tags
        self._lift_constants = lift_constants or block is not MAIN
        self._mirror, self._examples = reading.mirror, reading.examples
        self._module = reading.graphs[block.index]
        self._old_graph = self._module.graph
        self._builder = GraphBuilder(self._old_graph)
        self._graph = self._builder.graph
        self._written = Written(self._graph)
        self._nodes: dict[int, fx.Node] = {}
        self._tuples: dict[Results, fx.Node] = {}
        self._remade: dict[int, torch.Tensor] = {}  # By the id of the weight that was read.
        self._size_lists: dict[tuple[fx.Node, ...], fx.Node] = {}  # Calls, by their picks.
        self._steps: dict[int, Call] = {}  # The inner steps of chains.
        self._renewed: set[int] = set()  # Values whose example is not the one that was read.

    def write(self) -> Written:
        reading = self._reading
        for value in self._mirror.inputs(self._block):
            source = reading.inputs.get(value)
            is_new = source is None and value not in reading.weights
            if (is_new and self._lift_constants) or (source and source.op == "placeholder"):
                self._write_input(value)
        for call in self._mirror.calls(self._block):
            if isinstance(call.results, int) and call.results in reading.inner_steps:
                self._steps[call.results] = call
                self._write_spelled(call, fresh=True)
            else:
                self._write_call(call)
        self._write_output()
        # Those that only submodules read.
        for value in reading.weights.keys() - self._nodes.keys() if self._block is MAIN else ():
            if changed := self._changed_weight(value):
                self._written.attributes[changed.path] = changed
        # A chain that is still whole has been written as the one node that it was.
        for value in reversed(self._steps):
            if not self._nodes[value].users:
                self._graph.erase_node(self._nodes.pop(value))
        for value in self._tags.keys() & self._nodes.keys():
            reading.tags.write(value, self._tags[value], self._nodes[value])
        for picks, holder in self._size_lists.items():
            for pick in picks:
                if not pick.users and pick not in self._written.copies:
                    holder.meta = pick.meta | holder.meta
                    self._graph.erase_node(pick)
        return self._written

    def _node(self, value: int) -> fx.Node:
        """An attribute is fetched just before its first user."""
        if value not in self._nodes:
            self._write_input(value)
        return self._nodes[value]

    def _object(self, operand: int | Block) -> fx.Node:
        return self._node(operand) if isinstance(operand, int) else self._write_subgraph(operand)

    def _attribute_name(self, wish: str) -> str:
        name = wish = re.sub(r"\W", "_", wish)
        suffix = 0
        while name in self._written.attributes or hasattr(self._module, name):
            name = f"{wish}_{(suffix := suffix + 1)}"
        return name

    def _copy(self, source: fx.Node, args: Any, kwargs: Any) -> fx.Node:
        target, own = source.target, source.graph is self._old_graph
        if not own and source.op in ("get_attr", "call_module"):
            # It comes from a branch that has been inlined.
            target = self._attribute_name(target)
            owner = source.graph.owning_module
            self._written.attributes[target] = operator.attrgetter(source.target)(owner)
        node = self._builder.add(source.op, target, args, kwargs, source.name, own, source.type)
        self._inherit(node, source)
        if (traced := self._examples.traced.get(source, UNKNOWN)) is not UNKNOWN:
            node.meta["val"] = traced
        if own:
            self._written.copies[node] = source
        return node

    def _inherit(self, node: fx.Node, source: fx.Node) -> None:
        """A node that has left a subgraph joins the modules of the call that held it."""
        node.meta.update(source.meta)
        holder = self._holders.get(source.graph) if source.graph is not self._old_graph else None
        if holder is not None and "nn_module_stack" in holder.meta:
            node.meta["nn_module_stack"] = holder.meta["nn_module_stack"]

    @functools.cached_property
    def _holders(self) -> dict[fx.Graph, fx.Node]:
        """The call in this graph that holds each subgraph, at any depth."""
        holders = {}
        for node in self._old_graph.find_nodes(op="get_attr"):
            held = operator.attrgetter(node.target)(self._module)
            if isinstance(held, fx.GraphModule) and node.users:
                for inner in held.modules():
                    if isinstance(inner, fx.GraphModule):
                        holders[inner.graph] = next(iter(node.users))
        return holders

    def _write_input(self, value: int) -> None:
        source, read = self._reading.inputs.get(value), self._reading.weights.get(value)
        changed = self._changed_weight(value)
        weight = changed or read
        if source is not None:
            node = self._copy(source, source.args, source.kwargs)
            if changed and node.op == "get_attr":
                node.target = changed.path
        elif weight is None or (read is None and self._lift_constants):
            node = self._graph.placeholder(self._mirror.name(value) or "constant")
            node.target = node.name
        else:
            node = self._graph.create_node("get_attr", weight.path, name=weight.path)
        self._nodes[value] = node
        if changed and node.op == "placeholder":
            self._written.weights[node] = changed
        elif changed:
            self._written.attributes[changed.path] = changed
        if source is None or changed or not self._mirror.keeps_type(value):
            self._set_example(node, self._new_example(value, None, changed[2:] if changed else ()))

    def _changed_weight(self, value: int) -> Weight | None:
        """What the program holds for an input, unless that is what it held."""
        state, read = self._mirror.state(value), self._reading.weights.get(value)
        if state is None:
            return None
        kind, path, is_frozen = state
        if read is None:
            path = path if self._lift_constants else self._attribute_name(path)
            return Weight(kind, path, tensor_over(*self._mirror.stored(value)))
        tensor = read.tensor
        is_moved = not self._mirror.keeps_type(value)
        if is_moved or (is_frozen and tensor.requires_grad):
            device = self._mirror.describe(value)[1] if is_moved else tensor.device
            # Tied weights stay one object.
            tensor = self._remade.setdefault(id(tensor), _remade(tensor, device, is_frozen))
        return None if tensor is read.tensor and path == read.path else Weight(kind, path, tensor)

    def _new_example(self, value: int, base: Any, needs_grad: Any) -> Any:
        self._renewed.add(value)
        return self._examples.make(self._mirror.describe(value), base, needs_grad)

    def _set_example(self, node: fx.Node, example: Any) -> None:
        for key in OF_THE_RESULT:
            node.meta.pop(key, None)
        node.meta[self._examples.key] = example

    def _write_call(self, call: Call) -> None:
        substitutes = self._substitutes(call)
        source = call.source
        if substitutes is None or source is None or self._is_respelled(source):
            self._write_spelled(call, fresh=not call.was_read)
            return
        values = self._reading.values

        def operand(old: fx.Node) -> Any:
            read = values[old]
            if isinstance(read, int):
                return self._node(substitutes.get(read, read))
            return self._sequence(tuple(substitutes.get(value, value) for value in read), old)

        node = self._copy(
            source, fx.map_arg(source.args, operand), fx.map_arg(source.kwargs, operand)
        )
        self._finish(call, node, renew=bool(substitutes))

    def _is_respelled(self, source: fx.Node) -> bool:
        return source.target in self._reading.dialect.respelled

    def _substitutes(self, call: Call) -> dict[int, int] | None:
        """For the call together with the earlier steps of its chain, if that is whole."""
        substitutes = call.substitutes
        step = self._reading.earlier_steps.get(call.results)  # type: ignore[arg-type]
        while step is not None and substitutes is not None:
            earlier = self._steps[step].substitutes if step in self._steps else None
            if step in substitutes or earlier is None:
                return None
            substitutes = substitutes | earlier
            step = self._reading.earlier_steps.get(step)
        return substitutes

    def _sequence(self, values: tuple[int, ...], old: fx.Node) -> Any:
        """What stands for a node that held all these values."""
        example = self._examples.of(old)
        if values in self._tuples and self._written.copies.get(self._tuples[values]) is old:
            return self._tuples[values]
        items = [self._node(value) for value in values]
        if isinstance(example, list):
            return items
        if isinstance(example, torch.Size) or hasattr(example, "__match_args__"):
            holder = self._graph.call_function(type(example), (items,))
            self._set_example(holder, example)
            return holder
        return tuple(items)

    def _write_spelled(self, call: Call, fresh: bool) -> None:
        source = call.source
        same_op = source is not None and name_of(source.target) == call.target
        target = source.target if source and same_op else target_named(call.target)
        args, kwargs = self._mirror.spell(call, self._object)
        if self._size_lists:
            args = tuple(map(self._whole_list, args))
            kwargs = {key: self._whole_list(value) for key, value in kwargs.items()}
        target, args, kwargs = self._reading.dialect.write(target, args, kwargs)
        wish = self._mirror.name(call.results) if isinstance(call.results, int) else ""
        own = source is not None and source.graph is self._old_graph
        if source is not None and own and not fresh:
            wish = source.name
        name = wish or call.target.removeprefix("torch.ops.").split(".")[1]
        node = self._builder.add("call_function", target, args, kwargs, name, own and bool(wish))
        if source is not None:
            self._inherit(node, source)
            if source.target != target:
                node.meta.pop("unbacked_bindings", None)
        self._finish(call, node, renew=True, fresh=fresh)

    def _whole_list(self, argument: Any) -> Any:
        """The call that returns a list of sizes, in the place of all the picks from it."""
        is_picks = isinstance(argument, list) and all(isinstance(n, fx.Node) for n in argument)
        return self._size_lists.get(tuple(argument), argument) if is_picks else argument

    def _finish(self, call: Call, node: fx.Node, renew: bool, fresh: bool = False) -> None:
        """Gives a call its example, and each of its results that is used a node."""
        results, key = call.results, self._examples.key
        viewed = call.base
        # Examples share memory as the tensors do, so a view follows its base.
        rebased = viewed is not None and (renew or viewed in self._renewed)
        if fresh or rebased or not call.keeps_types:
            base = None if viewed is None else self._node(viewed).meta.get(key)
            models = [n.meta.get(key) for n in (node.all_input_nodes if fresh else [node])]
            if isinstance(results, int):
                example = self._new_example(results, base, models)
            else:
                example = [self._new_example(value, base, models) for value in results]
                if not _returns_list(node.target):
                    example = tuple(example)
            self._set_example(node, example if results != () else None)
        if isinstance(results, int):
            self._nodes[results] = node
            return
        self._tuples[results] = node
        for position, value in enumerate(results):
            if self._mirror.is_used(value):
                self._nodes[value] = self._write_projection(node, position, value)
        if results and _returns_sizes(node.target) and all(map(self._mirror.is_used, results)):
            self._size_lists[tuple(self._nodes[value] for value in results)] = node

    def _write_projection(self, holder: fx.Node, position: int, value: int) -> fx.Node:
        source = self._reading.projections.get(value)
        if source is not None and source.target is operator.getitem:
            node = self._copy(source, (holder, position), {})
        else:
            wish = self._mirror.name(value)
            node = self._builder.add(
                "call_function",
                operator.getitem,
                (holder, position),
                {},
                wish or "getitem",
                bool(wish),
            )
            node.meta.update(holder.meta)
            node.meta.pop("unbacked_bindings", None)
        examples = holder.meta.get(self._examples.key)
        if examples is not None and (node not in self._written.copies or value in self._renewed):
            self._set_example(node, examples[position])
        return node

    def _write_subgraph(self, block: Block) -> fx.Node:
        written = _BlockWriter(self._reading, block, self._tags, True).write()
        name = self._mirror.block_name(block)
        original = self._reading.graphs[block.index]
        if getattr(self._module, name, None) is not original or name in self._written.attributes:
            name = self._attribute_name(name)
        self._written.attributes[name] = assemble(original, written.graph, written.attributes)
        node = self._graph.create_node("get_attr", name)
        for source in self._old_graph.find_nodes(op="get_attr", target=name)[:1]:
            node.meta.update(source.meta)
        return node

    def _write_output(self) -> None:
        source = self._old_graph.output_node()
        if self._block is not MAIN:  # Folding may have taken some of its outputs.
            outputs = self._mirror.outputs(self._block, self._node)
            bare = len(outputs) == 1 and not isinstance(source.args[0], tuple | list)
            self._copy(source, (outputs[0] if bare else tuple(outputs),), {})
            return
        now: Iterator[Any] = iter(self._mirror.outputs(self._block, lambda value: (value,)))
        values = self._reading.values

        def leaf(old: Any) -> Any:
            read = values[old] if isinstance(old, fx.Node) else None
            if isinstance(read, tuple):
                return self._sequence(tuple(next(now)[0] for _ in read), old)
            output = next(now)
            if read is None:
                return old
            return self._node(output[0]) if isinstance(output, tuple) else output

        self._copy(source, (fx.node.map_aggregate(source.args[0], leaf),), {})


def _returns_list(target: Any) -> bool:
    return hasattr(target, "_schema") and len(target._schema.returns) == 1


def _returns_sizes(target: Any) -> bool:
    return _returns_list(target) and str(target._schema.returns[0].type) == "List[int]"


def _remade(tensor: torch.Tensor, device: torch.device, is_frozen: bool) -> torch.Tensor:
    data = tensor.detach().to(device)
    if not isinstance(tensor, torch.nn.Parameter):
        return data
    return torch.nn.Parameter(data, tensor.requires_grad and not is_frozen)
