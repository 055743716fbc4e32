"""Adds nodes to the FX graph that succeeds another."""

import copy
from typing import Any

from torch import fx


class GraphBuilder:
    def __init__(self, old: fx.Graph) -> None:
        self.graph = fx.Graph(tracer_cls=old._tracer_cls, tracer_extras=old._tracer_extras)
        self.graph.set_codegen(copy.copy(old._codegen))
        self.graph._co_fields = old._co_fields
        # No new node may take the name of one that is still to be copied.
        self._old_names = {node.name for node in old.nodes}
        self._names = self.graph._graph_namespace
        self._names._used_names |= self._old_names

    def add(
        self, op: str, target: Any, args: Any, kwargs: Any, name: str, old: bool, type: Any = None
    ) -> fx.Node:
        """An `old` name is kept even where FX would avoid it, as `input`: signatures use it."""
        graph = self.graph
        if not (old and name in self._old_names):
            return graph.create_node(op, target, args, kwargs, name, type)
        self._old_names.remove(name)
        # `create_node` cannot be told a name, and would search the arguments again for what FX has
        # already warned of. Going through it takes five times as long.
        node = fx.Node(graph, name, op, target, args, kwargs, type)
        self._names.associate_name_with_obj(name, node)
        graph._insert(node)
        graph._find_nodes_lookup_table.insert(node)
        graph._len += 1
        return node
