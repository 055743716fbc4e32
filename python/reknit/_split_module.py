"""What `split_const` returns: a module that keeps the results of its constant part."""

from itertools import compress
from operator import not_
from typing import Any, Self

import torch
from torch import fx


class SplitModule(torch.nn.Module):
    """Behaves as the program that was split, and runs its constant part only once.

    It folds at its first call, and at the first after `load_state_dict` or `to` on itself, or
    after a backward pass through its constant part.

    Attributes:
        constant: Takes nothing, and returns a tuple of the values that do not depend on the inputs.
        main: Takes those values, and then the program's own inputs.
    """

    def __init__(
        self, constant: fx.GraphModule, main: fx.GraphModule, device: torch.device | None = None
    ) -> None:
        super().__init__()
        self.constant, self.main = constant, main
        self._device = device
        self._folded: tuple[torch.Tensor, ...] | None = None
        # Which weights, and so which results, required grad when it folded.
        self._trainable: list[bool] = []
        self._differentiable: list[bool] = []

    def fold(self) -> tuple[torch.Tensor, ...]:
        """Runs the constant part now, and keeps the results. Call it when weights have changed."""
        self._folded = None  # So that two sets never take memory at once.
        tracking = torch.is_grad_enabled()
        # The results outlast whatever mode the first caller happens to be in.
        with torch.inference_mode(False), torch.set_grad_enabled(tracking):
            values = self._compute()
            folded = tuple(value.detach() for value in values)
        self._trainable = [tracking and w.requires_grad for w in self.constant.parameters()]
        self._differentiable = [tracking and value.requires_grad for value in values]
        self._folded = folded
        return folded

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        weights = list(self.constant.parameters()) if torch.is_grad_enabled() else []
        trainable = [weight.requires_grad for weight in weights]
        if not any(trainable):
            values = self.fold() if self._folded is None else self._folded
        elif torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
            values = tuple(value.to(self._device) for value in self.constant())
        else:
            if self._folded is None or trainable != self._trainable:
                self.fold()
            values = _Kept.apply(self, *compress(weights, trainable))
        return self.main(*values, *args, **kwargs)

    def _compute(self) -> tuple[torch.Tensor, ...]:
        with torch._C._DisableAutocast():
            return tuple(value.to(self._device) for value in self.constant())

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        self._folded = None
        super()._apply(*args, **kwargs)
        return self

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._folded = None
        super()._load_from_state_dict(*args, **kwargs)


class _Kept(torch.autograd.Function):
    """Gives the kept results, and runs the constant part again if gradients are asked for."""

    @staticmethod
    def forward(ctx: Any, split: SplitModule, *weights: torch.Tensor) -> tuple[torch.Tensor, ...]:
        ctx.split = split
        ctx.save_for_backward(*weights)
        values = tuple(value.detach() for value in split._folded or ())
        ctx.mark_non_differentiable(*compress(values, map(not_, split._differentiable)))
        return values

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        ctx.split._folded = None  # The weights are about to be trained.
        with torch.enable_grad():
            pairs = zip(ctx.split._compute(), gradients, strict=True)
            live = [(value, gradient) for value, gradient in pairs if value.requires_grad]
        if not live:
            return (None,) * (1 + len(ctx.saved_tensors))
        values, seeds = zip(*live, strict=True)
        return None, *torch.autograd.grad(
            values,
            ctx.saved_tensors,
            seeds,
            create_graph=torch.is_grad_enabled(),
            allow_unused=True,
        )
