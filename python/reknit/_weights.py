"""Weights as the engine borrows and returns them, without a copy."""

from typing import Any

import torch

from reknit import _native


class Weights:
    """Lends tensors to the engine. Those over one storage get one `Storage`, as tied weights."""

    def __init__(self) -> None:
        self._storages: dict[int, _native.Storage] = {}

    def lend(self, tensor: torch.Tensor) -> tuple[_native.Storage, torch.Tensor | None]:
        """The storage, and the tensor unless its elements cannot be read from there."""
        plain = type(tensor) in (torch.Tensor, torch.nn.Parameter)
        if not torch._C._has_storage(tensor) or tensor.is_nested:
            return _native.Storage(0, torch.Tensor), None
        storage = tensor.untyped_storage()
        if storage._cdata not in self._storages:
            lent = _native.Storage(storage.nbytes(), lambda: _bytes_on_cpu(storage))
            self._storages[storage._cdata] = lent
        readable = plain and not (tensor.is_meta or tensor.is_conj() or tensor.is_neg())
        return self._storages[storage._cdata], tensor if readable else None


def _bytes_on_cpu(storage: torch.UntypedStorage) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage).cpu()


def tensor_over(data: torch.Tensor, description: Any) -> torch.Tensor:
    """The tensor that lies in these bytes as described."""
    dtype, device, sizes, strides, offset = description
    # Not a view, so that in-place ops such as `detach_` work on it.
    storage = data.to(device).untyped_storage()
    return torch.empty(0, dtype=dtype, device=device).set_(storage, offset, sizes, strides)
