"""The pass for ExecuTorch, whose Edge dialect wraps ATen's ops and has no views."""

from typing import Any, Unpack

import torch
from executorch.exir.dialects._ops import ops
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.exir.dim_order_utils import get_dim_order, get_memory_format
from executorch.exir.error import InternalError
from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult
from executorch.exir.passes import dim_order_ops_registry
from executorch.exir.passes.replace_aten_with_edge_pass import aten_to_edge, should_lower_to_edge
from torch._export.verifier import SpecViolationError
from torch.export import ExportedProgram

from reknit._dialect import Dialect, Spelled
from reknit._native import Error, Gradients, Guarantee
from reknit._optimize import Optimizer
from reknit._options import Options, choose


class _Edge(Dialect):
    core = True
    copying_views = True
    guarantee = Guarantee.ALL_STRIDES
    gradients = Gradients.NEVER

    def __init__(self, program: ExportedProgram) -> None:
        # Unless told otherwise, `to_edge` replaces the ops that take a memory format.
        self._by_dim_order = getattr(program.verifier(), "use_dim_order", True)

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
        edge = aten_to_edge(target)
        if not self._by_dim_order or edge not in dim_order_ops_registry.DimOrderOpsMap:
            return edge, args, kwargs
        is_factory = edge is ops.edge.aten.empty.memory_format
        rank = len(args[0]) if is_factory else args[0].meta["val"].ndim
        rest = dict(kwargs)
        layout = rest.pop("memory_format", torch.preserve_format)
        rest["dim_order"] = get_dim_order(layout, rank)
        return dim_order_ops_registry.DimOrderOpsMap[edge], args, rest


class ExecuTorchPass(ExportedProgramPassBase):
    """For `to_edge_transform_and_lower(transform_passes=[...])` and `EdgeProgramManager.transform`.

    It takes `Options` and reads its rules at once. Weights are folded as by `optimize`.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._optimizer = Optimizer(choose(options), options.get("on_report"))

    def call(self, exported_program: ExportedProgram) -> ExportedProgramPassResult:
        try:
            result = self._optimizer.rewrite_program(exported_program, _Edge(exported_program))
        except (InternalError, SpecViolationError) as error:
            raise Error(
                f"the result is not valid Edge IR: {error}\nIf it is meant for one backend only, as"
                " after `scalar_tensor`, pass EdgeCompileConfig(_check_ir_validity=False)"
            ) from error
        return ExportedProgramPassResult(result, modified=True)
