"""The checks with which a module rejects calls that it was not specialised to.

They are lines at the head of its generated code, so its graph holds only what it computes. They
use nothing but PyTorch, and work on proxies, since unpickling a `GraphModule` traces its code.
"""

import copy
import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import torch
from torch import fx, nn
from torch.fx.graph import _format_target

from reknit._examples import Examples

# PyTorch's layers that compute otherwise in training.
_MODAL = (
    nn.modules.batchnorm._NormBase,
    nn.modules.dropout._DropoutNd,
    nn.MultiheadAttention,
    nn.RNNBase,
    nn.RReLU,
)
_DTYPE_TESTS = {bool: " == torch.bool", int: " == torch.int64", float: ".is_floating_point"}


class Check(NamedTuple):
    condition: str
    expected: str


_IN_EVAL = Check("not self.training", "eval mode")


@dataclass(frozen=True)
class _Preamble:
    """A transformer of generated code, as `Graph.on_generate_code` takes."""

    checks: tuple[Check, ...]
    of_weights: tuple[Check, ...]
    earlier: Callable[[list[str]], list[str]] | None

    def __call__(self, body: list[str]) -> list[str]:
        lines = [
            f"torch._assert({condition}, {f'reknit specialised this module to {expected}'!r})\n"
            for condition, expected in (*self.checks, *self.of_weights)
        ]
        return lines + (self.earlier(body) if self.earlier else body)


def guard(module: fx.GraphModule, checks: list[Check], *, weights: bool) -> None:
    """Adds to the module's checks. The caller recompiles.

    With `weights`, it also rejects any call after a conversion.
    """
    codegen = copy.copy(module.graph._codegen)
    earlier = codegen._body_transformer
    if isinstance(earlier, _Preamble):
        checks, earlier = [*earlier.checks, *checks], earlier.earlier
        weights = weights or bool(codegen._body_transformer.of_weights)
    elif not checks:
        return
    of_weights = tuple(_weight_checks(module)) if weights else ()
    codegen._body_transformer = _Preamble(tuple(dict.fromkeys(checks)), of_weights, earlier)
    module.graph.set_codegen(codegen)


def input_checks(graph: fx.Graph, examples: Examples) -> list[Check]:
    """That the inputs are like their examples, strides aside."""
    checks: list[Check] = []
    symbols: dict[Any, str] = {}
    pending = [(n, n.target.lstrip("*")) for n in graph.find_nodes(op="placeholder") if n.users]
    for node, code in pending:
        example = examples.of(node)
        checks += _checks(code, example, symbols)
        if not isinstance(example, torch.Tensor):  # Of other objects, what is read of them counts.
            fields = (user for user in node.users if user.target is getattr)
            pending += [(field, f"{code}.{field.args[1]}") for field in fields]
    return checks


def mode_checks(original: nn.Module, relied_on: Callable[[str], bool]) -> list[Check]:
    """That it stays in eval mode, if that of a layer at some path has been relied on."""
    layers = () if original.training else original.named_modules(remove_duplicate=False)
    modal = (path for path, layer in layers if isinstance(layer, _MODAL) and not layer.training)
    return [_IN_EVAL] if any(map(relied_on, modal)) else []


def _weight_checks(module: fx.GraphModule) -> Iterator[Check]:
    """`to` converts all weights alike, so one tells."""
    for path, weight in chain(module.named_parameters(), module.named_buffers()):
        if weight.is_floating_point():
            condition = f"{_format_target('self', path)}.dtype == {weight.dtype}"
            yield Check(condition, f"weights of dtype {weight.dtype}")
            return


def _checks(code: str, example: Any, symbols: dict[Any, str]) -> Iterator[Check]:
    if isinstance(example, torch.Tensor):
        yield from _tensor_checks(code, example, symbols)
    elif isinstance(example, list | tuple):
        length = len(example)
        yield Check(f"{code}[{length}:] == {code}[:0]", f"`{code}` of length {length}")
        for position, item in enumerate(example):
            yield from _checks(f"{code}[{position}]", item, symbols)
    elif isinstance(example, dict):
        for key, item in example.items():
            if type(key) in (str, int):
                yield from _checks(f"{code}[{key!r}]", item, symbols)
    elif isinstance(example, numbers.Real):
        yield from _number_checks(code, example)
    elif example is None or type(example) in (str, complex, torch.dtype):
        yield Check(f"{code} == {example!r}", f"`{code}` = {example!r}")
    elif isinstance(example, torch.device):
        yield Check(f"{code} == torch.{example!r}", f"`{code}` = {example}")
    elif isinstance(example, torch.SymInt):
        yield from _size_checks(code, example, symbols)


def _number_checks(code: str, example: Any) -> Iterator[Check]:
    kind = type(example)
    number = example if kind in _DTYPE_TESTS else float(example)
    same = f"{code} == {number}" if number == number else f"{code} != {code}"
    yield Check(same, f"`{code}` = {example}")
    # 1 == 1.0, but they promote differently. `type` would not see through a proxy.
    if kind in _DTYPE_TESTS and abs(number) < 2**63:
        same = f"torch.full((), {code}).dtype{_DTYPE_TESTS[kind]}"
        yield Check(same, f"`{code}` of type {kind.__name__}")


def _tensor_checks(code: str, example: torch.Tensor, symbols: dict[Any, str]) -> Iterator[Check]:
    yield Check(f"{code}.dtype == {example.dtype}", f"`{code}` of dtype {example.dtype}")
    yield Check(
        f"{code}.device == torch.device('{example.device}')", f"`{code}` on {example.device}"
    )
    if example.is_nested:
        return
    sizes = list(example.shape)
    if all(isinstance(size, int) for size in sizes):
        yield Check(f"{code}.shape == torch.Size({sizes})", f"`{code}` of shape {sizes}")
        return
    yield Check(f"{code}.dim() == {len(sizes)}", f"`{code}` of rank {len(sizes)}")
    for dim, size in enumerate(sizes):
        yield from _size_checks(f"{code}.size({dim})", size, symbols)


def _size_checks(code: str, size: Any, symbols: dict[Any, str]) -> Iterator[Check]:
    """A symbolic size must equal the first that was recorded with the same expression."""
    expression = size.node.expr if isinstance(size, torch.SymInt) else size
    is_static = isinstance(expression, int) or expression.is_number
    expected = str(expression) if is_static else symbols.setdefault(expression, code)
    if expected != code:
        yield Check(f"{code} == {expected}", f"`{code}` = {expected}")
