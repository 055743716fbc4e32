"""Rewrites PyTorch graphs with rules written in text files.

    smaller = reknit.optimize(torch.export.export(model, inputs))

Importing the package does not import PyTorch; using it does.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from reknit._native import VERSION as _VERSION
from reknit._native import Error
from reknit._options import Declined, Options, Profile, Report
from reknit._results import CaseResult, Diagnostic, Explanation, Firing, Match, Proof, Verdict
from reknit._rule_tools import check, prove, test

if TYPE_CHECKING:
    from reknit._executorch import ExecuTorchPass as ExecuTorchPass
    from reknit._inductor import InductorPass
    from reknit._optimize import optimize
    from reknit._program_tools import explain, match, show, trace
    from reknit._split import split_const
    from reknit._split_module import SplitModule

__version__: str = _VERSION

# Without ExecuTorchPass, so that `import *` does not need ExecuTorch.
__all__ = [
    "CaseResult",
    "Declined",
    "Diagnostic",
    "Error",
    "Explanation",
    "Firing",
    "InductorPass",
    "Match",
    "Options",
    "Profile",
    "Proof",
    "Report",
    "SplitModule",
    "Verdict",
    "check",
    "explain",
    "match",
    "optimize",
    "prove",
    "show",
    "split_const",
    "test",
    "trace",
]

_LAZY = {
    "ExecuTorchPass": "_executorch",
    "InductorPass": "_inductor",
    "SplitModule": "_split_module",
    "explain": "_program_tools",
    "match": "_program_tools",
    "optimize": "_optimize",
    "show": "_program_tools",
    "split_const": "_split",
    "trace": "_program_tools",
}


def __getattr__(name: str) -> object:
    if name not in _LAZY:
        raise AttributeError(f"module 'reknit' has no attribute {name!r}")
    return getattr(import_module(f"reknit.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
