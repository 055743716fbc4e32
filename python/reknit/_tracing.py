"""Runs calls on fake tensors, to learn what a graph does not say of them."""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import torch
from torch import fx
from torch._C._functorch import get_unwrapped
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeCopyMode, FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode, ShapeEnv
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from reknit._dialect import name_of, op_named
from reknit._examples import UNKNOWN
from reknit._modes import is_wrapped
from reknit._native import Error, Seal

_NEEDS_DATA = (
    GuardOnDataDependentSymNode,
    fake_tensor.DataDependentOutputException,
    fake_tensor.DynamicOutputShapeException,
    fake_tensor.UnsupportedOperatorException,
)


def is_pytorchs(callee: Any) -> bool:
    """Whether PyTorch wrote all the code that a call runs, so that ATen sees all that it does."""
    if isinstance(callee, torch.nn.Module):
        return not any(
            not type(module).__module__.startswith("torch.nn.modules.")
            or "forward" in vars(module)
            or module._forward_hooks
            or module._forward_pre_hooks
            or module._backward_hooks
            or module._backward_pre_hooks
            for module in callee.modules()
        )
    if getattr(callee, "__objclass__", None) is torch._C.TensorBase:
        return True
    if isinstance(callee, torch._ops.OpOverload):
        return bool(callee.namespace == "aten")
    return getattr(callee, "__module__", None) in _PUBLIC_MODULES


_PUBLIC_MODULES = frozenset(
    [
        "_operator",
        "torch",
        "torch._C._fft",
        "torch._C._linalg",
        "torch._C._nn",
        "torch._C._special",
        "torch._tensor",
        "torch.functional",
        "torch.nn.functional",
    ]
)


def _fake_copy(callee: Any, mode: FakeTensorMode) -> Any:
    """A module may assign to its own attributes, which must not reach the caller's."""
    if not isinstance(callee, torch.nn.Module):
        return callee
    with FakeCopyMode(mode):
        return copy.deepcopy(callee)


def _works_on_data(callee: Any, args: Any, kwargs: Any, error: Exception) -> bool:
    """Whether a call failed on fake tensors only for being fake. Few ops say so in their errors."""
    if isinstance(error, _NEEDS_DATA):
        return True
    for fill in (0, 1):
        stand_in = partial(_filled, fill=fill)
        with suppress(Exception), torch.random.fork_rng(devices=()):
            real_args, real_kwargs = tree_map_only(torch.Tensor, stand_in, (args, kwargs))
            copy.deepcopy(callee)(*real_args, **real_kwargs)
            return True
    return False


def _filled(example: torch.Tensor, fill: int) -> torch.Tensor:
    tensor = torch.empty_strided(
        example.shape, example.stride(), dtype=example.dtype, device=example.device
    )
    return tensor.fill_(fill)


class _ExampleTracer(fx.Interpreter):
    def __init__(self, module: fx.GraphModule, has_inputs: bool) -> None:
        super().__init__(module, garbage_collect_values=False)
        self.has_inputs = has_inputs
        self.extra_traceback = False
        self.mode = FakeTensorMode(
            allow_non_fake_inputs=True, shape_env=ShapeEnv(), static_shapes=True
        )

    def fake(self, values: Any) -> Any:
        return tree_map_only(torch.Tensor, self.mode.from_tensor, values)

    def run_node(self, node: fx.Node) -> Any:
        if node.op == "output":
            return None
        if any(self.env[operand] is UNKNOWN for operand in node.all_input_nodes):
            return UNKNOWN
        if not node.op.startswith("call_"):
            return self.fake(super().run_node(node))
        args, kwargs = self.fetch_args_kwargs_from_env(node)
        callee = node.target
        if node.op == "call_module":
            callee = self.fetch_attr(node.target)
        elif node.op == "call_method":
            callee = getattr(type(args[0]), node.target)
        try:
            runnable = _fake_copy(callee, self.mode)
            with self.mode:
                return runnable(*args, **kwargs)
        except Exception as error:
            if is_pytorchs(callee) and not _works_on_data(callee, args, kwargs, error):
                raise Error(f"{node.name}: it fails on the example inputs: {error}") from error
            return UNKNOWN

    def placeholder(self, target: str, args: Any, kwargs: Any) -> Any:
        if not self.has_inputs or target.startswith("**"):
            return UNKNOWN
        try:
            return super().placeholder(target, args, kwargs)
        except RuntimeError as error:
            raise Error(f"{target}: the example inputs have no value for it") from error


def trace_examples(module: fx.GraphModule, inputs: Sequence[Any] | None) -> dict[fx.Node, Any]:
    """The example of every node; unknown from where a call needs real data or an absent input."""
    if isinstance(inputs, torch.Tensor):
        raise TypeError("example_inputs: expected a tuple of inputs, not a tensor")
    tracer = _ExampleTracer(module, inputs is not None)
    # The graph may switch grad mode, and leave it so.
    with torch.set_grad_enabled(torch.is_grad_enabled()):
        tracer.run(*tracer.fake(tuple(inputs or ())), enable_io_processing=inputs is not None)
    return dict(tracer.env)


class _EffectError(Exception):
    pass


def _storage_id(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _tensors(values: Any) -> list[torch.Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


_IMPURE_TAGS = frozenset(
    {
        torch.Tag.nondeterministic_seeded,
        torch.Tag.data_dependent_output,
        torch.Tag.maybe_aliasing_or_mutating,
    }
)


class _Watcher(TorchDispatchMode):
    """Stops a call before its first effect. It may write to the tensors that it has made itself."""

    def __init__(self) -> None:
        super().__init__()
        self.made: dict[int, torch.Tensor] = {}
        self.saw_storage = False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        schema = op._schema
        if op.namespace not in ("aten", "prim") or not schema.returns:
            raise _EffectError
        given = dict(zip((a.name for a in schema.arguments), args, strict=False)) | kwargs
        # The norms write to their running statistics without saying so.
        updates = given.get("training", True) and given.get("running_mean") is not None
        written = [given.get(a.name) for a in schema.arguments if a.is_write]
        if updates or not _IMPURE_TAGS.isdisjoint(op.tags):
            raise _EffectError
        if any(_storage_id(tensor) not in self.made for tensor in _tensors(written)):
            raise _EffectError
        self.saw_storage |= op_named(name_of(op)).may_see_storage
        results = op(*args, **kwargs)
        if not any(result.alias_info for result in schema.returns) or op.__name__.startswith(
            "lift"
        ):
            operands = {_storage_id(t) for t in _tensors((args, kwargs)) if type(t) is FakeTensor}
            self.made |= {
                _storage_id(t): t for t in _tensors(results) if _storage_id(t) not in operands
            }
        return results


def _unwrapped(example: torch.Tensor) -> torch.Tensor:
    """A plain tensor like the one that a level of `torch.func` shows."""
    inner = example
    while is_wrapped(inner):
        inner = get_unwrapped(inner)
    return inner.new_empty_strided(example.shape, example.stride())


def observe(callee: Callable[..., Any], args: Any, kwargs: Any, result: Any) -> Seal | None:
    """What one of PyTorch's functions or modules does to these examples, which stay as they are.

    None unless it is pure.
    """
    # What returns no tensor is called for its effect, or tells of memory, as `data_ptr` does.
    results = [leaf for leaf in tree_leaves(result) if leaf is not None]
    if not results or len(_tensors(results)) < len(results):
        return None
    args, kwargs = tree_map_only(is_wrapped, _unwrapped, (args, kwargs))
    operands = _tensors((args, kwargs))
    plain = (FakeTensor, torch.Tensor, torch.nn.Parameter)
    if any(type(t) not in plain or t.layout != torch.strided for t in operands):
        return None
    modes = (t.fake_mode for t in operands if isinstance(t, FakeTensor))
    mode = next(modes, None) or FakeTensorMode(shape_env=ShapeEnv(), static_shapes=True)
    environment = mode.shape_env
    watcher = _Watcher()
    try:
        runnable = _fake_copy(callee, mode)
        args, kwargs = tree_map_only(
            lambda value: type(value) in plain[1:], mode.from_tensor, (args, kwargs)
        )
        with (
            environment.suppress_guards() if environment else nullcontext(),
            environment.ignore_fresh_unbacked_symbols() if environment else nullcontext(),
            mode,
            watcher,
        ):
            storages = [_storage_id(tensor) for tensor in _tensors(runnable(*args, **kwargs))]
    except Exception:  # Whatever stops it, nothing has been learnt.
        return None
    if watcher.saw_storage:
        return Seal.OBSERVER
    fresh = len(set(storages)) == len(storages) and all(s in watcher.made for s in storages)
    return Seal.FRESH if fresh else Seal.VIEW
