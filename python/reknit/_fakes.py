"""Makes fake tensors of a known type without asking their mode.

The mode must work out what any op gives, and with symbolic sizes that takes milliseconds.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode, in_kernel_invocation_manager
from torch.utils._python_dispatch import TorchDispatchMode

_AS_STRIDED = torch.ops.aten.as_strided.default
_DEVICE = torch.ops.prim.device.default


class Factory:
    """Makes tensors by calling PyTorch: fake ones in this mode, or real ones without any."""

    def __init__(self, mode: FakeTensorMode | None) -> None:
        self._mode = mode

    def empty(
        self, sizes: Sequence[Any], strides: Sequence[Any], dtype: torch.dtype, device: torch.device
    ) -> torch.Tensor:
        with self._mode or nullcontext():
            return torch.empty_strided(sizes, strides, dtype=dtype, device=device)

    def view(
        self, base: torch.Tensor, sizes: Sequence[Any], strides: Sequence[Any], offset: Any
    ) -> torch.Tensor:
        with self._mode or nullcontext():
            return base.as_strided(sizes, strides, offset)


def factory_for(mode: FakeTensorMode | None) -> Factory:
    """A mode that does more than keep types, as that of `draft_export`, must see every call."""
    is_plain = mode is not None and type(mode) is FakeTensorMode and not mode.propagate_real_tensors
    return _Shortcut(mode) if is_plain else Factory(mode)


class _Shortcut(Factory):
    """Wraps meta tensors itself."""

    def __init__(self, mode: FakeTensorMode) -> None:
        super().__init__(mode)
        self._viewer = _Viewer()

    def empty(
        self, sizes: Sequence[Any], strides: Sequence[Any], dtype: torch.dtype, device: torch.device
    ) -> torch.Tensor:
        with in_kernel_invocation_manager(self._mode):
            meta = torch.empty_strided(sizes, strides, dtype=dtype, device="meta")
        return FakeTensor(self._mode, meta, device)

    def view(
        self, base: torch.Tensor, sizes: Sequence[Any], strides: Sequence[Any], offset: Any
    ) -> torch.Tensor:
        # The view of a constant knows its elements too.
        is_plain = type(base) is FakeTensor and base.fake_mode is self._mode
        if not is_plain or base.constant is not None:
            return super().view(base, sizes, strides, offset)
        with self._viewer:
            return base.as_strided(sizes, strides, offset)


class _Viewer(TorchDispatchMode):
    """Answers `as_strided` from below autograd, which alone can tie a view to its base."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """No compiled code runs in this mode, so it need not pay for a shield against Dynamo."""
        return False

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op is _DEVICE:
            return args[0].device
        if op is not _AS_STRIDED:
            return op(*args, **(kwargs or {}))
        base = args[0]
        with in_kernel_invocation_manager(base.fake_mode):
            meta = op(*args)
        return FakeTensor(base.fake_mode, meta, base.fake_device)
