"""Exports cases to cached .pt2 files, and counts the operators of an exported program."""

import functools
import hashlib
import inspect
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
import torch._export.utils
from torch.export import ExportedProgram

from registry import BATCH, Case

FORMS = ("exported", "decomposed")

DEFAULT_CACHE = Path(tempfile.gettempdir()) / f"reknit-acceptance-{os.getuid()}"

# Each `run_decompositions()` would list all of the dispatcher's operators some fifty times.
torch._export.utils._materialize_cpp_cia_ops = functools.cache(
    torch._export.utils._materialize_cpp_cia_ops
)


def archives(case: Case, cache: Path) -> dict[str, Path]:
    """The archive of each form of the case, exported now unless the cache has it."""
    stem = f"{case.name}-{_fingerprint(case)}"
    paths = {form: cache / f"{stem}.{form}.pt2" for form in FORMS}
    if not all(path.exists() for path in paths.values()):
        cache.mkdir(parents=True, exist_ok=True)
        program = export(case)
        _save(program, paths["exported"])
        _save(program.run_decompositions(), paths["decomposed"])
    return paths


def operators(program: ExportedProgram) -> Counter[str]:
    """How often each operator occurs, subgraphs included, by name without overload."""
    return Counter(target.__name__.partition(".")[0] for target in _targets(program))


def beyond_core(program: ExportedProgram) -> set[str]:
    """The ATen operators, asserts aside, that are not tagged `core`."""
    return {
        str(target)
        for target in _targets(program)
        if isinstance(target, torch._ops.OpOverload)
        and target.namespace == "aten"
        and torch.Tag.core not in target.tags
        and not target.__name__.startswith(("_assert", "sym_constrain_range"))
    }


def _targets(program: ExportedProgram) -> Iterator[Any]:
    return (
        node.target
        for module in program.graph_module.modules()
        if isinstance(module, torch.fx.GraphModule)
        for node in module.graph.nodes
        if node.op == "call_function"
    )


def export(case: Case) -> ExportedProgram:
    arguments = case.arguments(0)
    shapes = torch.export.ShapesCollection()
    batch = torch.export.Dim("batch", min=4, max=1024)
    for spec, argument in zip(case.inputs, arguments, strict=False):
        if BATCH in spec.shape:
            shapes[argument] = {spec.shape.index(BATCH): batch}
    return torch.export.export(case.module(), arguments, dynamic_shapes=shapes or None)


def _save(program: ExportedProgram, path: Path) -> None:
    """An interrupted or concurrent run never leaves half an archive in the cache."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        partial = Path(scratch) / path.name
        torch.export.save(program, partial)
        partial.replace(path)


def _fingerprint(case: Case) -> str:
    source = case.source or Path(inspect.getfile(case.body)).read_text()
    harness = [Path(file).read_text() for file in (inspect.getfile(Case), __file__)]
    parts = [torch.__version__, repr(case.inputs), source, *harness]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
