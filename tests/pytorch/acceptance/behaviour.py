"""Everything a caller can see of two successive calls, and how two such records differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch.utils._pytree import TreeSpec, tree_flatten, tree_leaves

CALLS = 2

Arguments = Callable[[int], tuple[tuple[Any, ...], dict[str, Any]]]
"""Gives new positional and keyword arguments for the call with this index."""

# (relative, absolute). Other dtypes are always compared exactly.
_TOLERANCES = {
    torch.float64: (1e-10, 1e-10),
    torch.float32: (1e-4, 1e-4),
    torch.complex64: (1e-4, 1e-4),
    torch.float16: (2e-3, 2e-3),
    torch.bfloat16: (1.6e-2, 1.6e-2),
}


@dataclass(frozen=True)
class Call:
    structure: TreeSpec
    outputs: list[Any]
    strides: list[tuple[int, ...]]
    inputs: list[Any]  # As the call left them.
    mutated: dict[str, torch.Tensor]  # Parameters and buffers that differ from their start.
    aliases: set[str]


@dataclass(frozen=True)
class Difference:
    kind: Literal["wrong shape", "wrong dtype", "wrong values", "wrong strides", "new alias"]
    detail: str

    def __str__(self) -> str:
        return f"{self.kind}: {self.detail}"


def observe(module: torch.nn.Module, arguments: Arguments) -> list[Call]:
    initial = {name: _snapshot(tensor) for name, tensor in _named_state(module).items()}
    calls: list[Call] = []
    earlier: list[Any] = []  # Kept alive, so that a shared address means shared memory.
    for index in range(CALLS):
        args, kwargs = arguments(index)
        torch.manual_seed(index)
        with torch.no_grad():
            outputs, structure = tree_flatten(module(*args, **kwargs))
        inputs = tree_leaves((args, kwargs))
        state = _named_state(module)
        calls.append(
            Call(
                structure=structure,
                outputs=[_snapshot(output) for output in outputs],
                strides=[output.stride() for output in outputs if torch.is_tensor(output)],
                inputs=[_snapshot(value) for value in inputs],
                mutated={
                    name: _snapshot(tensor)
                    for name, tensor in state.items()
                    if not _same_bits(tensor, initial[name])
                },
                aliases=set(_aliases(outputs, inputs, [*state.values(), *earlier])),
            )
        )
        earlier += outputs
    return calls


def first_difference(expected: list[Call], actual: list[Call], exact: bool) -> Difference | None:
    """Reports a wrong result in any call in preference to a new alias."""
    pairs = list(enumerate(zip(expected, actual, strict=True), start=1))
    for number, (want, got) in pairs:
        if want.structure != got.structure:
            return Difference("wrong shape", "the outputs are nested differently")
        if names := want.mutated.keys() ^ got.mutated.keys():
            return Difference("wrong values", f"only one side mutates {min(names)}, call {number}")
        values = [
            *(
                (f"output {i}", *pair)
                for i, pair in enumerate(zip(want.outputs, got.outputs, strict=False))
            ),
            *(
                (f"input {i}", *pair)
                for i, pair in enumerate(zip(want.inputs, got.inputs, strict=False))
            ),
            *((f"state {name}", value, got.mutated[name]) for name, value in want.mutated.items()),
        ]
        for label, wanted, found in values:
            if difference := _compare(f"{label}, call {number}", wanted, found, exact):
                return difference
    for _, (want, got) in pairs:
        if added := got.aliases - want.aliases:
            return Difference("new alias", min(added))
    return None


def stride_difference(expected: list[Call], actual: list[Call]) -> Difference | None:
    """Only a stride that is ever stepped along counts: not that of a dimension of size one."""
    for want, got in zip(expected, actual, strict=True):
        tensors = [output for output in want.outputs if torch.is_tensor(output)]
        for i, (tensor, wanted, found) in enumerate(
            zip(tensors, want.strides, got.strides, strict=False)
        ):
            steps = zip(tensor.shape, wanted, found, strict=False)
            if tensor.numel() and any(size > 1 and a != b for size, a, b in steps):
                return Difference("wrong strides", f"output {i}: {found}, not {wanted}")
    return None


def _compare(label: str, want: Any, got: Any, exact: bool) -> Difference | None:
    if not (torch.is_tensor(want) and torch.is_tensor(got)):
        same = type(want) is type(got) and want == got
        return None if same else Difference("wrong values", label)
    if want.shape != got.shape:
        return Difference("wrong shape", f"{label}: {list(got.shape)}, not {list(want.shape)}")
    if want.dtype != got.dtype:
        return Difference("wrong dtype", f"{label}: {got.dtype}, not {want.dtype}")
    if exact or want.dtype not in _TOLERANCES:
        same = _same_bits(want, got)
    else:
        rtol, atol = _TOLERANCES[want.dtype]
        same = torch.allclose(got, want, rtol=rtol, atol=atol, equal_nan=True)
    return None if same else Difference("wrong values", label)


def _aliases(outputs: list[Any], inputs: list[Any], lasting: list[Any]) -> Iterator[str]:
    """Folding renames state, so all memory that outlives a call counts as one thing."""
    for i, output in enumerate(outputs):
        if (address := _address(output)) is None:
            continue
        for kind, values in (("input", inputs), ("output", outputs[:i])):
            for j, value in enumerate(values):
                if _address(value) == address:
                    yield f"output {i} shares memory with {kind} {j}"
        if any(_address(value) == address for value in lasting):
            yield f"output {i} shares memory with state or with an earlier call's output"
        if any(
            step == 0 and size > 1
            for size, step in zip(output.shape, output.stride(), strict=False)
        ):
            yield f"output {i} overlaps itself"


def _address(value: Any) -> int | None:
    return value.untyped_storage().data_ptr() if torch.is_tensor(value) and value.numel() else None


def _named_state(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    return {
        **dict(module.named_parameters(remove_duplicate=False)),
        **dict(module.named_buffers(remove_duplicate=False)),
    }


def _snapshot(value: Any) -> Any:
    return value.detach().clone() if torch.is_tensor(value) else value


def _same_bits(a: torch.Tensor, b: torch.Tensor) -> bool:
    def bits(tensor: torch.Tensor) -> torch.Tensor:
        flat = torch.empty(tensor.numel(), dtype=tensor.dtype)
        return flat.copy_(tensor.detach().reshape(-1)).view(torch.uint8)

    return torch.equal(bits(a), bits(b))
