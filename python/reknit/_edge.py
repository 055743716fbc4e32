"""ExecuTorch's Edge dialect, which wraps ATen's ops and has no views."""

import operator
from typing import Any

import torch
from executorch.exir import EdgeCompileConfig
from executorch.exir.dialects._ops import ops
from executorch.exir.dialects.backend._ops import _BACKEND_OP_LIB
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.exir.dim_order_utils import get_dim_order, get_memory_format
from executorch.exir.passes import dim_order_ops_registry
from executorch.exir.passes.replace_aten_with_edge_pass import aten_to_edge, should_lower_to_edge
from executorch.exir.verification.verifier import EXIREdgeDialectVerifier
from torch import fx
from torch.export import ExportedProgram

from reknit._dialect import Dialect, Spelled
from reknit._native import Gradients, Guarantee


def is_edge(program: ExportedProgram | fx.GraphModule) -> bool:
    if isinstance(program, ExportedProgram):
        return bool(program.dialect == "EDGE")
    return any(isinstance(target, EdgeOpOverload) for target in _targets_in(program))


def _targets_in(module: fx.GraphModule) -> set[Any]:
    graphs = (each.graph for each in module.modules() if isinstance(each, fx.GraphModule))
    return {node.target for graph in graphs for node in graph.nodes if node.op == "call_function"}


def _wrapped(op: torch._ops.OpOverload) -> Any:
    """Patterns are bound to a few of PyTorch's own ops too, but passes know those as Edge's."""
    if op.namespace in _BACKEND_OP_LIB and op.namespace not in ("aten", "quantized_decomposed"):
        return operator.attrgetter(f"{op.namespace}.{op.__name__}")(ops.backend)
    return aten_to_edge(op)


def _taking_numbers(op: torch._ops.OpOverload, args: tuple[Any, ...]) -> Any:
    """`mul.Scalar` for `mul.Tensor(x, 2)`, which export emits and Edge's verifier rejects."""
    is_number = [
        not isinstance(each.meta.get("val") if isinstance(each, fx.Node) else each, torch.Tensor)
        for each in args[:2]
    ]
    overload = op._overloadname.replace("Tensor", "Scalar", 1)
    takes_tensors = all(str(each.type) == "Tensor" for each in op._schema.arguments[:2])
    if not takes_tensors or overload not in op.overloadpacket.overloads():
        return op
    return getattr(op.overloadpacket, overload) if is_number == [False, True] else op


class Edge(Dialect):
    core = True
    copying_views = True
    guarantee = Guarantee.ALL_STRIDES
    gradients = Gradients.NEVER

    def __init__(
        self, program: ExportedProgram | fx.GraphModule, dim_order: bool | None = None
    ) -> None:
        is_exported = isinstance(program, ExportedProgram)
        self._verifier = program.verifier() if is_exported else None
        targets = _targets_in(program.graph_module if is_exported else program)
        self._wrappers = {each._op: each for each in targets if isinstance(each, EdgeOpOverload)}
        # Unless told otherwise, `to_edge` replaces the ops that take a memory format. A back end
        # may have brought them back.
        self._by_dim_order = getattr(self._verifier, "use_dim_order", True) and targets.isdisjoint(
            dim_order_ops_registry.DimOrderOpsMap
        )
        if dim_order is not None:
            self._by_dim_order = dim_order
            maps = dim_order_ops_registry.MemoryFormatOpsMap, dim_order_ops_registry.DimOrderOpsMap
            self.respelled = targets.intersection(maps[dim_order])
        self.preserved = [
            *getattr(self._verifier, "_preserve_ops", ()),
            *getattr(self._verifier, "_core_aten_ops_exception_list", ()),
        ]
        self._emitted: set[torch._ops.OpOverload] = set()

    def verifiers(self, program: ExportedProgram) -> list[Any]:
        """They take the ops outside core ATen that the gate has let a rule emit."""
        verifier: Any = self._verifier
        others = [
            op
            for op in self._emitted.difference(self.preserved)
            if op.namespace == "aten" and {torch.Tag.core, torch.Tag.view_copy}.isdisjoint(op.tags)
        ]
        if not (others or self.respelled) or not getattr(verifier, "enable", False):
            return super().verifiers(program)
        config = EdgeCompileConfig(
            _skip_dim_order=not (self._by_dim_order if self.respelled else verifier.use_dim_order),
            _core_aten_ops_exception_list=list(verifier._core_aten_ops_exception_list),
            preserve_ops=[*verifier._preserve_ops, *others],
        )
        return [EXIREdgeDialectVerifier(config, class_only=True)]

    def read(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelled:
        if not isinstance(target, EdgeOpOverload):
            return target, args, kwargs
        plain = dim_order_ops_registry.MemoryFormatOpsMap.get(target)
        if plain is None:
            return target._op, args, kwargs
        rest = {key: value for key, value in kwargs.items() if key != "dim_order"}
        try:
            return (
                plain._op,
                args,
                {**rest, "memory_format": get_memory_format(kwargs.get("dim_order"))},
            )
        except AssertionError:  # An order that no memory format has.
            return target._op, args, kwargs

    def write(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelled:
        if not should_lower_to_edge(target):
            return target, args, kwargs
        if getattr(self._verifier, "enable", False):
            target = _taking_numbers(target, args)
        self._emitted.add(target)
        edge = self._wrappers.get(target) or _wrapped(target)
        if not self._by_dim_order or edge not in dim_order_ops_registry.DimOrderOpsMap:
            return edge, args, kwargs
        is_factory = edge is ops.edge.aten.empty.memory_format
        rank = len(args[0]) if is_factory else args[0].meta["val"].ndim
        rest = dict(kwargs)
        layout = rest.pop("memory_format", torch.preserve_format)
        rest["dim_order"] = get_dim_order(layout, rank)
        return dim_order_ops_registry.DimOrderOpsMap[edge], args, rest
