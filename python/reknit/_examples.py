"""The example values that FX nodes record, to and from the engine's types."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import Any

import sympy
import torch
from torch import fx
from torch._subclasses.fake_tensor import (
    DataDependentOutputException,
    DynamicOutputShapeException,
    FakeTensor,
    FakeTensorMode,
    UnsupportedOperatorException,
)
from torch.fx.experimental.symbolic_shapes import _ShapeEnvGuardError, free_unbacked_symbols
from torch.utils._pytree import tree_leaves
from torch.utils._sympy import functions

from reknit._fakes import factory_for

SymbolFields = tuple[str, int | None, int | None, int | None, bool, bool]
"""A symbol's name, bounds and hint, whether it comes from data, and whether it is guarded."""

UNKNOWN = object()
"""The example of a node that records none."""

_INT64_MAX = 2**63 - 1
_FROM_DATA = "the size of its result depends on the data"


class UnknownTypeError(Exception):
    """A fake kernel cannot tell the type of a call. The message is a clause on why."""


class Examples:
    """The examples of one program.

    New ones are made from the engine's types rather than by running ops, which could add guards and
    symbols to a shape environment that the caller's program shares.
    """

    def __init__(self, module: fx.GraphModule, traced: dict[fx.Node, Any] | None = None) -> None:
        """`traced` outranks what the nodes record."""
        self.traced = traced or {}
        inputs = module.graph.find_nodes(op="placeholder") or list(module.graph.nodes)
        by_dynamo = traced is None and any("example_value" in node.meta for node in inputs)
        self.key = "example_value" if by_dynamo else "val"
        self.guarded = by_dynamo
        """Whether Dynamo checks that the inputs of each call are like their examples."""
        self.cover_inputs = any(self.of(node) is not UNKNOWN for node in inputs)
        self.ranges: Mapping[sympy.Expr, Any] = {}
        """Declared ranges, which outrank those of the shape environment."""
        recorded = (self.of(node) for node in module.graph.nodes)
        tensor = next((value for value in recorded if isinstance(value, torch.Tensor)), None)
        self._fake_mode = tensor.fake_mode if isinstance(tensor, FakeTensor) else None
        self._shape_env: Any = self._fake_mode and self._fake_mode.shape_env
        self._factory = factory_for(self._fake_mode)
        self._symbols: dict[str, sympy.Symbol] = {}
        self._spellings: dict[sympy.Basic, str] = {}
        self._sizes: dict[str, Any] = {}

    def of(self, node: fx.Node) -> Any:
        if self.traced and node in self.traced:
            return self.traced[node]
        return node.meta.get(self.key, UNKNOWN)

    def spell_size(self, size: Any) -> tuple[str, list[SymbolFields]]:
        """The `srepr` of a symbolic scalar, and the symbols in it that the engine has not met."""
        expression = size.node.expr
        if (spelling := self._spellings.get(expression)) is not None:
            return spelling, []
        self._shape_env = size.node.shape_env
        new = sorted((s for s in expression.free_symbols if s.name not in self._symbols), key=str)
        self._symbols.update({symbol.name: symbol for symbol in new})
        spelling = self._spellings[expression] = sympy.srepr(expression)
        self._sizes[spelling] = size
        return spelling, [self._fields(symbol) for symbol in new if symbol.is_integer]

    def _fields(self, symbol: sympy.Symbol) -> SymbolFields:
        environment = self._shape_env
        from_data = environment.is_unbacked_symint(symbol)
        bounds = self.ranges.get(symbol) or environment.var_to_range.get(symbol)
        low, high = (_bound(bounds.lower), _bound(bounds.upper)) if bounds else (None, None)
        hint = _bound(environment.backed_var_to_val.get(symbol))
        return symbol.name, low, high, hint, from_data, self.guarded

    def unguarded(self) -> AbstractContextManager[Any]:
        """The context for `make`, in which what PyTorch asks about sizes leaves no guards."""
        return self._shape_env.suppress_guards() if self._shape_env else nullcontext()

    def make(self, description: Any, base: Any, needs_grad: Iterable[Any]) -> Any:
        """An example of this type, as a view of `base` if that is a tensor that can have it.

        It requires grad if one of `needs_grad` does.
        """
        if description is None:
            return None
        if len(description) == 2:
            kind, value = description
            return self._scalar(kind, value)
        dtype, device, sizes, strides, offset = description
        sizes, strides = self._integers(sizes), self._integers(strides)
        if isinstance(base, torch.Tensor) and (base.dtype, base.device) == (dtype, device):
            return self._factory.view(base, sizes, strides, self._scalar(int, offset))
        fresh = self._factory.empty(sizes, strides, dtype, device)
        if offset != 0 and self._fake_mode:
            fresh = self._factory.view(fresh, sizes, strides, self._scalar(int, offset))
        if dtype.is_floating_point or dtype.is_complex:
            fresh.requires_grad = any(getattr(v, "requires_grad", False) for v in needs_grad)
        return fresh

    def call(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """What the op's fake kernel makes of examples, whatever the dynamic sizes are."""
        mode = self._fake_mode or FakeTensorMode(allow_non_fake_inputs=True)
        try:
            with ExitStack() as stack, mode, torch.no_grad():
                if environment := mode.shape_env:
                    stack.enter_context(environment.error_on_new_guards())
                    stack.enter_context(environment.ignore_fresh_unbacked_symbols())
                results = op(*args, **kwargs)
        except _ShapeEnvGuardError:
            raise UnknownTypeError("its fake kernel assumes something of a dynamic size") from None
        except (UnsupportedOperatorException, NotImplementedError):
            raise UnknownTypeError("it has neither a body nor a fake kernel") from None
        except (DataDependentOutputException, DynamicOutputShapeException):
            raise UnknownTypeError(_FROM_DATA) from None
        except RuntimeError as error:
            if "no fake impl" not in str(error):
                raise
            raise UnknownTypeError("it has neither a body nor a fake kernel") from None
        if _from_data(results) - _from_data((args, kwargs)):
            raise UnknownTypeError(_FROM_DATA)
        return results

    def _integers(self, values: list[int | str]) -> list[Any]:
        return [value if isinstance(value, int) else self._scalar(int, value) for value in values]

    def _scalar(self, kind: type, value: int | str) -> Any:
        if isinstance(value, int):
            return kind(value)
        if value not in self._sizes:
            expression = sympy.sympify(value, locals=dict(vars(functions)))
            # The same names, but with the assumptions that PyTorch gave them.
            own = {symbol: self._symbols[symbol.name] for symbol in expression.free_symbols}
            self._sizes[value] = self._symbolic(kind, expression.xreplace(own))
        return self._sizes[value]

    def _symbolic(self, kind: type, expression: sympy.Basic) -> Any:
        if not expression.free_symbols:
            return kind(expression)
        if kind is bool:
            return self._shape_env.create_symboolnode(expression)
        if kind is float:
            return self._shape_env.create_symfloatnode(expression, hint=None)
        return self._shape_env.create_symintnode(expression, hint=None)


def _from_data(values: Any) -> set[sympy.Symbol]:
    sized = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool)
    return set(free_unbacked_symbols([v for v in tree_leaves(values) if isinstance(v, sized)]))


def _bound(number: Any) -> int | None:
    finite = isinstance(number, int | sympy.Integer) and abs(number) < _INT64_MAX - 1
    return int(number) if finite else None
