"""The `torch.compile` backend, and the pass for Inductor's hooks."""

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack, cast

import torch
from torch import fx
from torch._dynamo.backends.registry import lookup_backend
from torch._inductor.custom_graph_pass import CustomGraphPass

from reknit import _native
from reknit._dialect import Dialect, Spelled
from reknit._optimize import Optimizer
from reknit._options import Options


def backend(
    module: fx.GraphModule,
    inputs: Sequence[Any],
    *,
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`torch.compile(model, backend="reknit")`: rewrites Dynamo's graph and hands it to Inductor.

    `options` are reknit's `Options`, and `"backend"` among them names another next compiler.
    """
    own = dict(options or {})
    next_compiler = lookup_backend(own.pop("backend", "inductor"))
    Optimizer.for_live_weights(cast(Options, own)).edit(module, Dialect())
    module.recompile()
    patches = {"config_patches": torch._inductor.list_mode_options(mode)} if mode else {}
    return cast(Callable[..., Any], next_compiler(module, inputs, **patches))


class _Decomposed(Dialect):
    """After autograd, Inductor can lower no composite op."""

    core = True
    guarantee = _native.Guarantee.INPUT_STRIDES
    gradients = _native.Gradients.NEVER

    def write(self, target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Spelled:
        # By now Inductor has replaced every `view`, to be free to choose other layouts.
        aten = torch.ops.aten
        return aten.reshape.default if target is aten.view.default else target, args, kwargs


class InductorPass(CustomGraphPass):
    """For Inductor's `pre_grad_custom_pass` and its `post_grad_custom_*_pass` hooks.

    It takes `Options`, reads its rules at once, and treats no parameter as constant.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        self._optimizer = Optimizer.for_live_weights(options)

    def __call__(self, graph: fx.Graph) -> None:
        """Rewrites the graph in place."""
        from_dynamo = any("example_value" in node.meta for node in graph.nodes)
        if from_dynamo:
            self._optimizer.edit(graph.owning_module, Dialect())
            return
        old = set(graph.nodes)
        self._optimizer.edit(graph.owning_module, _Decomposed())
        if new := [node for node in graph.nodes if node not in old]:
            from reknit._lowerable import decompose  # It imports most of Inductor.

            decompose(graph, new)

    def uuid(self) -> bytes | None:
        """For Inductor's caches. It follows the rules' text, the options and reknit itself."""
        optimizer = self._optimizer
        if optimizer.choice.functions:  # Nothing tells when their answers change.
            return None
        parts = [
            _package_digest(),
            repr(optimizer.choice).encode(),
            *optimizer.pipeline.rule_texts(),
        ]
        return _digest(parts)


def _digest(parts: Sequence[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@functools.cache
def _package_digest() -> bytes:
    files = [Path(_native.__file__), *sorted(Path(__file__).parent.glob("*.py"))]
    return _digest([file.read_bytes() for file in files])
