"""The ways from a generated script through reknit, each beside the same way without it."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch._dynamo.exc import UserError

from judge import Judge
from script import Script


class Unjudged(Exception):
    """PyTorch fails on the original, so the program proves nothing."""


@dataclass(frozen=True)
class Modules:
    original: torch.nn.Module
    result: Callable[[], torch.nn.Module]
    """Runs reknit."""
    control: Callable[[], torch.nn.Module] | None = None
    """The original after PyTorch's part of the route. It is dear, so only a difference needs it."""


def modules(script: Script, route: str, judge: Judge) -> Modules:
    door, _, variant = route.partition(" ")
    if door == "compile":
        return _compiled(script, variant)
    try:
        program = _export(script)
        if variant == "decomposed":
            program = program.run_decompositions()
        if door == "command":
            torch.export.save(program, judge.scratch / "in.pt2")
        original = program.module()
    except Exception as error:
        raise Unjudged(f"PyTorch cannot export it: {type(error).__name__}") from error
    if door == "optimize":
        import reknit

        # `w` is the weight whose gradient is compared.
        keep = [name for name in program.state_dict if name == "w"]
        return Modules(original, lambda: reknit.optimize(program, keep=keep).module())

    source, target = judge.scratch / "in.pt2", judge.scratch / "out.pt2"

    def result() -> torch.nn.Module:
        judge.run(source, target, [])
        return torch.export.load(target).module()

    return Modules(original, result, lambda: torch.export.load(source).module())


def _export(script: Script) -> torch.export.ExportedProgram:
    def export(**options) -> torch.export.ExportedProgram:
        shapes = script.names.get("dynamic_shapes")
        return torch.export.export(
            script.model(), script.arguments(0), dynamic_shapes=shapes, **options
        )

    try:
        return export()
    except UserError:  # Tracing needed a guard that a named `Dim` does not allow.
        return export(prefer_deferred_runtime_asserts_over_guards=True)


def _compiled(script: Script, then: str) -> Modules:
    from reknit._inductor import backend

    def compiled(**options) -> torch.nn.Module:
        torch.compiler.reset()
        return torch.compile(script.model(), **options)

    return Modules(
        script.model(),
        lambda: compiled(backend=backend, options={"backend": then}),
        lambda: compiled(backend=then),
    )
