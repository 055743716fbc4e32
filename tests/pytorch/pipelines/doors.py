"""The ways into reknit. Each door runs a use with reknit in the pipeline, and without."""

import functools
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

import reknit
from pipelines import uses
from pipelines.models import exported
from reknit._inductor import backend

PROGRAM_USES = (
    *(uses.module, uses.to_dtype, uses.save_and_load, uses.decompose, uses.unflatten, uses.pt2e),
    *(uses.portable, uses.xnnpack, uses.aot_inductor),
)


@dataclass(frozen=True)
class Door:
    uses: tuple[Callable, ...]
    original: Callable
    """Takes a subject and a use."""
    result: Callable
    """Takes the path of the command too."""


def as_exported(subject, use):
    return use(exported(subject), subject)


@functools.lru_cache(maxsize=1)
def _from_command(subject, command):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.pt2"), Path(folder, "out.pt2")
        torch.export.save(exported(subject), source)
        subprocess.run([command, "opt", source, "-o", target], check=True)
        return torch.export.load(target)


def through_command(subject, use, command):
    return use(_from_command(subject, command), subject)


def as_loaded(subject, use):
    """What the archive format loses is not the command's fault."""
    return use(uses.reloaded(exported(subject)), subject)


@functools.lru_cache(maxsize=1)
def _from_optimize(subject):
    return reknit.optimize(exported(subject))


def through_optimize(subject, use, _):
    return use(_from_optimize(subject), subject)


def _reporting(run):
    """Hands `run` an `on_report`, so that a pipeline that passes reknit by does not pass."""

    def checked(subject, use, _):
        reports = []
        answer = run(subject, use, reports.append)
        assert reports, "reknit did not run"
        return answer

    return checked


@_reporting
def through_executorch_pass(subject, use, on_report):
    return use(exported(subject), subject, [reknit.ExecuTorchPass(on_report=on_report)])


def _compiled(subject, use, **options):
    torch.compiler.reset()
    with torch._dynamo.config.patch(allow_rnn=True):
        return use(torch.compile(subject.module(), **options), subject)


def with_aot_eager(subject, use):
    return _compiled(subject, use, backend="aot_eager")


@_reporting
def through_backend(subject, use, on_report):
    options = {"backend": "aot_eager", "on_report": on_report}
    return _compiled(subject, use, backend=backend, options=options)


def with_inductor(subject, use, **hooks):
    # On a hit in its caches, Inductor would run no pass.
    with (
        torch._inductor.config.patch({**uses.QUICK_INDUCTOR, "fx_graph_cache": False, **hooks}),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        return _compiled(subject, use)


@_reporting
def through_inductor_pass(subject, use, on_report):
    rewrite = reknit.InductorPass(on_report=on_report)
    hooks = "pre_grad_custom_pass", "post_grad_custom_pre_pass", "post_grad_custom_post_pass"
    return with_inductor(subject, use, **dict.fromkeys(hooks, rewrite))


DOORS = {
    "command": Door(PROGRAM_USES, as_loaded, through_command),
    "optimize": Door(PROGRAM_USES, as_exported, through_optimize),
    "backend": Door((uses.call, uses.call_widened, uses.backward), with_aot_eager, through_backend),
    "inductor_pass": Door((uses.call,), with_inductor, through_inductor_pass),
    "executorch_pass": Door((uses.portable, uses.xnnpack), as_exported, through_executorch_pass),
}
