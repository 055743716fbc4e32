"""What the engine asks of PyTorch while it runs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import fx

from reknit._dialect import target_named
from reknit._examples import UnknownTypeError
from reknit._native import Call, Error
from reknit._reader import Reading
from reknit._tags import OF_THE_RESULT, RESERVED
from reknit._weights import Weights, tensor_over


class Answer(NamedTuple):
    """What a fake kernel gives, unless there is a `cause` why it does not."""

    results: Sequence[Any] = ()
    cause: str = ""
    is_invalid: bool = False


class Host:
    BOOKKEEPING = sorted(RESERVED)
    """The keys that `metadata` is asked for."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading

    def evaluate(self, call: Call, lent: dict[int, Any]) -> list[Any] | None:
        """Folds a call that reknit has no kernel for, on the CPU."""
        reading = self._reading
        if call.source in reading.pinned:
            return None
        operands = {
            value: tensor_over(*operand) if isinstance(operand, tuple) else operand
            for value, operand in lent.items()
        }
        try:
            callee, args, kwargs = _spell(reading, call, operands)
            args, kwargs = fx.node.map_aggregate((args, kwargs), _on_cpu)
            with torch.no_grad(), torch._C._DisableAutocast():
                answer = callee(*args, **kwargs)
        except Exception:  # The call then stays in the graph, and raises there if it must.
            return None
        results = answer if isinstance(answer, tuple | list) else [answer]
        return [
            Weights().lend(result.resolve_neg()) if isinstance(result, torch.Tensor) else result
            for result in results
        ]

    def example(self, description: Any) -> Any:
        with self._reading.examples.unguarded():
            return self._reading.examples.make(description, None, ())

    def infer(self, target: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Answer:
        try:
            results = self._reading.examples.call(target_named(target), args, kwargs)
        except Error:
            return Answer(cause="it has no body, and is not registered in this process")
        except UnknownTypeError as error:
            return Answer(cause=str(error))
        except Exception as error:
            cause = f"its fake kernel raises {type(error).__name__}: {error}"
            return Answer(cause=cause.partition("\n")[0], is_invalid=True)
        return Answer(results if isinstance(results, tuple | list) else [results])

    def metadata(self, value: int, source: fx.Node | None, was_read: bool, key: str) -> list[Any]:
        """What the node of a value has under a key that is no tag, if anything."""
        reading = self._reading
        own = reading.inputs.get(value) or reading.projections.get(value)
        # A new call will inherit from its source all that is not about the result.
        nodes = (own, source if was_read or key not in OF_THE_RESULT else None)
        return [node.meta[key] for node in nodes if node is not None and key in node.meta]


def _spell(reading: Reading, call: Call, operands: dict[int, Any]) -> tuple[Any, Any, Any]:
    if not call.is_sealed:
        return target_named(call.target), *reading.mirror.spell(call, operands.__getitem__)
    source, substitutes = call.source, call.substitutes
    assert source is not None and substitutes is not None

    def operand(node: fx.Node) -> Any:
        read = reading.values[node]
        if isinstance(read, int):
            return operands[substitutes.get(read, read)]
        return tuple(operands[substitutes.get(value, value)] for value in read)

    args, kwargs = fx.map_arg((source.args, source.kwargs), operand)
    if source.op == "call_method":
        return getattr(args[0], source.target), args[1:], kwargs
    if source.op == "call_module":
        return reading.module.get_submodule(source.target), args, kwargs
    return source.target, args, kwargs


def _on_cpu(argument: Any) -> Any:
    return torch.device("cpu") if isinstance(argument, torch.device) else argument
