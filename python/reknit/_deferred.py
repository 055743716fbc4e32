"""Modules whose Python code is generated when it is first needed.

FX generates it whenever a `GraphModule` is made, which takes as long as to read, rewrite and write
the graph. That of an exported program seldom runs: `module()` generates its own, and saving and
lowering read the graph. PyTorch's `_LazyGraphModule` would not do: it stays a class apart, whose
`recompile` returns nothing and whose first call runs its hooks twice.
"""

import threading
import weakref
from typing import Any

import torch
from torch import fx

# What `recompile` derives from the nodes.
_GENERATED = ("forward", "_code", "_lineno_map", "_prologue_start")
# Threads may share a module's first call, and FX renames the nodes while it generates code.
_GENERATING = threading.RLock()


def deferred_module(
    root: torch.nn.Module, graph: fx.Graph, class_name: str = "GraphModule"
) -> fx.GraphModule:
    """As `GraphModule(root, graph, class_name)`, which it equals once it has been recompiled."""
    module = fx.GraphModule.__new__(fx.GraphModule)
    own_class: Any = type(module)  # FX makes one for each module, to hold its `forward`.
    own_class.recompile = lambda self: None
    own_class.__init__(module, root, graph, class_name)
    del own_class.recompile
    own_class.__reduce__ = _reduce
    for name in _GENERATED:
        setattr(own_class, name, _Pending(module, name))
    return module


class _Pending:
    """Stands in for an attribute until `recompile` assigns to it."""

    def __init__(self, module: fx.GraphModule, name: str) -> None:
        # Caches hold on to classes, which must not keep the weights alive.
        self._module, self._name = weakref.proxy(module), name

    def __get__(self, instance: object, owner: type) -> Any:
        if instance is None and self._name != "forward":  # The others are not the class's.
            return self
        with _GENERATING:
            self._module.recompile()
        return getattr(owner if instance is None else instance, self._name)


def _reduce(module: fx.GraphModule) -> Any:
    """FX pickles the code that it finds among the module's own attributes."""
    vars(module)["_code"] = module.code
    return fx.GraphModule.__reduce__(module)
