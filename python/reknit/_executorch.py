"""The pass for ExecuTorch."""

import functools
from typing import Any, Unpack

from executorch.exir.error import InternalError
from executorch.exir.pass_base import ExportedProgramPassBase, ExportedProgramPassResult, ExportPass
from torch import fx
from torch._export.verifier import SpecViolationError
from torch.export import ExportedProgram
from torch.fx.passes.infra.pass_base import PassResult

from reknit._edge import Edge
from reknit._native import Error
from reknit._optimize import Optimizer
from reknit._options import Options, choose


class ExecuTorchPass(ExportedProgramPassBase, ExportPass):
    """For `transform_passes`, `EdgeProgramManager.transform` and a back end's own list of passes.

    It takes `Options` and reads its rules at once. Given a program, it folds weights as `optimize`
    does. Given a `GraphModule`, which holds no weights, it rewrites that in place.

    `dim_order` says whether every call with a memory format is written as one of `dim_order_ops`,
    or as ATen's. By default a new call is written as the program's others are.
    """

    def __init__(self, *, dim_order: bool | None = None, **options: Unpack[Options]) -> None:
        ExportPass.__init__(self)
        self._options, self._dim_order = options, dim_order
        self._optimizer = Optimizer(choose(options), options.get("on_report"))

    @functools.cached_property
    def _editor(self) -> Optimizer:
        return Optimizer.for_live_weights(self._options)

    def call(self, program: ExportedProgram | fx.GraphModule) -> Any:
        if isinstance(program, fx.GraphModule):
            modified = self._editor.edit(program, Edge(program, self._dim_order))
            program.recompile()
            return PassResult(program, modified)
        try:
            result = self._optimizer.rewrite_program(program, Edge(program, self._dim_order))
        except (InternalError, SpecViolationError) as error:
            raise Error(
                f"the result is not valid Edge IR: {error}\nIf it is meant for one backend only, as"
                " after `scalar_tensor`, pass EdgeCompileConfig(_check_ir_validity=False)"
            ) from error
        return ExportedProgramPassResult(result, modified=True)
