"""The ATen calls that torch-level nodes stand for: `torch.concat(xs, axis=1)`, `x[:, 0]`, `a + b`.

These are only proposals. The engine takes one if it fits a schema and gives the recorded result.
"""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import fx, nn
from torch.nn import functional as F

from reknit._examples import Examples

PREVIOUS = object()
"""As a first argument: the result of the step before."""


TYPE_QUERIES = frozenset(
    [
        "device",
        "dim",
        "dtype",
        "element_size",
        "is_complex",
        "is_floating_point",
        "ndim",
        "numel",
        "shape",
        "size",
    ]
)
"""What can be asked of a tensor without learning anything of its memory."""


class Step(NamedTuple):
    """A call of some overload of `aten.<base>`."""

    base: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = {}  # noqa: RUF012


def _step(base: str, *args: Any, inplace: bool = False, **kwargs: Any) -> Step:
    return Step(f"{base}_" if inplace else base, args, kwargs)


def _activation(base: str) -> Callable[..., Step]:
    return lambda input, inplace=False: _step(base, input, inplace=inplace)


def _softmax(base: str) -> Callable[..., Step]:
    return lambda input, dim=None, _stacklevel=3, dtype=None: _step(base, input, dim, dtype)


def _batch_norm(
    input: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Step:
    state = weight, bias, running_mean, running_var
    return _step("batch_norm", input, *state, training, momentum, eps, torch.backends.cudnn.enabled)


def _embedding(
    input: Any,
    weight: Any,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Step | None:
    if max_norm is not None or (padding_idx or 0) < 0:
        return None
    padding = -1 if padding_idx is None else padding_idx
    return _step("embedding", weight, input, padding, scale_grad_by_freq, sparse)


# Functions that are written in Python, under their own parameters' names.
_FUNCTIONS: dict[Any, Callable[..., Step | None]] = {
    **{
        getattr(F, base): _activation(base)
        for base in ("relu", "relu6", "selu", "silu", "mish", "hardswish", "hardsigmoid")
    },
    F.softmax: _softmax("softmax"),
    F.log_softmax: _softmax("log_softmax"),
    F.sigmoid: lambda input: _step("sigmoid", input),
    F.tanh: lambda input: _step("tanh", input),
    F.elu: lambda input, alpha=1.0, inplace=False: _step("elu", input, alpha, inplace=inplace),
    F.leaky_relu: lambda input, negative_slope=0.01, inplace=False: _step(
        "leaky_relu", input, negative_slope, inplace=inplace
    ),
    F.hardtanh: lambda input, min_val=-1.0, max_val=1.0, inplace=False: _step(
        "hardtanh", input, min_val, max_val, inplace=inplace
    ),
    F.dropout: lambda input, p=0.5, training=True, inplace=False: _step(
        "dropout", input, p, training, inplace=inplace
    ),
    F.layer_norm: lambda input, normalized_shape, weight=None, bias=None, eps=1e-5: _step(
        "layer_norm", input, normalized_shape, weight, bias, eps
    ),
    F.group_norm: lambda input, num_groups, weight=None, bias=None, eps=1e-5: _step(
        "group_norm", input, num_groups, weight, bias, eps
    ),
    F.pad: lambda input, pad, mode="constant", value=None: _step("pad", input, pad, mode, value),
    F.batch_norm: _batch_norm,
    F.embedding: _embedding,
    torch.split: lambda tensor, split_size_or_sections, dim=0: _step(
        "split", tensor, split_size_or_sections, dim
    ),
}


def _cast(dtype: torch.dtype) -> Callable[..., Step]:
    return lambda self: _step("to", self, dtype)


_CASTS = {
    "bfloat16": torch.bfloat16,
    "bool": torch.bool,
    "double": torch.float64,
    "float": torch.float32,
    "half": torch.float16,
    "int": torch.int32,
    "long": torch.int64,
}

# Methods that are written in Python, or whose arguments are not those of the op of their name.
_METHODS: dict[str, Callable[..., Step | None]] = {
    **{name: _cast(dtype) for name, dtype in _CASTS.items()},
    "size": lambda self, dim: _step("sym_size", self, dim),
    "split": lambda self, split_size, dim=0: _step("split", self, split_size, dim),
    "unflatten": lambda self, dim, sizes: _step("unflatten", self, dim, sizes),
    "where": lambda self, condition, other: _step("where", condition, self, other),
}

OPERATORS = {
    **{
        getattr(operator, name): name
        for name in [
            "abs",
            "add",
            "eq",
            "ge",
            "gt",
            "le",
            "lt",
            "matmul",
            "mul",
            "ne",
            "neg",
            "pow",
            "sub",
        ]
    },
    operator.and_: "bitwise_and",
    operator.floordiv: "floor_divide",
    operator.iadd: "add_",
    operator.imul: "mul_",
    operator.invert: "bitwise_not",
    operator.isub: "sub_",
    operator.itruediv: "div_",
    operator.mod: "remainder",
    operator.or_: "bitwise_or",
    operator.truediv: "div",
    operator.xor: "bitwise_xor",
}
_REFLECTED = {operator.add: "add", operator.mul: "mul", operator.sub: "rsub"}

_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim", "x": "self", "a": "self", "x1": "self"}

# Where the integers begin that may be given one by one, in place of a list.
_VARIADIC = {
    **dict.fromkeys(("empty", "ones", "rand", "randn", "zeros"), 0),
    **dict.fromkeys(("expand", "flip", "new_empty", "new_ones", "new_zeros", "permute"), 1),
    **dict.fromkeys(("repeat", "reshape", "resize_", "tile", "view"), 1),
}


def _builtin(base: str, args: tuple[Any, ...], kwargs: dict[str, Any], examples: Examples) -> Step:
    first = _VARIADIC.get(base, len(args))
    if first < len(args):
        leading = args[first]
        example = examples.of(leading) if isinstance(leading, fx.Node) else leading
        if isinstance(example, int | torch.SymInt):
            args = (*args[:first], list(args[first:]))
    return Step(base, args, {_NUMPY_KEYWORDS.get(key, key): arg for key, arg in kwargs.items()})


@functools.cache
def _is_native(function: types.BuiltinFunctionType) -> bool:
    """Whether it is one of the functions that PyTorch generates from ATen's schemas."""
    c = torch._C
    homes = c._VariableFunctions, c._nn, c._linalg, c._special, c._fft
    return any(getattr(home, function.__name__, None) is function for home in homes)


def _adapt(adapter: Callable[..., Step | None], args: Any, kwargs: Any) -> list[Step]:
    try:
        step = adapter(*args, **kwargs)
    except TypeError:  # Arguments that the adapter does not know.
        return []
    return [step] if step else []


def _method(name: str, node: fx.Node, examples: Examples) -> list[Step]:
    if not (node.args and _is_tensor(node.args[0], examples)):
        return []
    if name in _METHODS:
        return _adapt(_METHODS[name], node.args, node.kwargs)
    if isinstance(getattr(torch.Tensor, name, None), types.MethodDescriptorType):
        return [_builtin(name, node.args, node.kwargs, examples)]
    return []


def _is_tensor(argument: Any, examples: Examples) -> bool:
    return isinstance(argument, fx.Node) and isinstance(examples.of(argument), torch.Tensor)


def _indexing(tensor: fx.Node, index: Any, examples: Examples) -> list[Step]:
    """Basic indexing is a chain of views."""
    items = index if isinstance(index, tuple) else (index,)
    steps, dim = [], 0
    for item in items:
        example = examples.of(item) if isinstance(item, fx.Node) else item
        if item is None:
            steps.append(_step("unsqueeze", PREVIOUS, dim))
            dim += 1
        elif item is Ellipsis:
            dim += examples.of(tensor).ndim - sum(i is not None and i is not ... for i in items)
        elif isinstance(item, slice):
            if item != slice(None):
                stride = 1 if item.step is None else item.step
                steps.append(_step("slice", PREVIOUS, dim, item.start, item.stop, stride))
            dim += 1
        elif type(example) in (int, torch.SymInt):
            steps.append(_step("select", PREVIOUS, dim, item))
        else:
            return []
    first, *rest = steps or [_step("alias", PREVIOUS)]
    return [Step(first.base, (tensor, *first.args[1:])), *rest]


def _attribute(tensor: fx.Node, name: str, examples: Examples) -> list[Step]:
    if name == "T":
        return [_step("permute", tensor, list(reversed(range(examples.of(tensor).ndim))))]
    return [_step("transpose", tensor, -2, -1)] if name == "mT" else []


def call_steps(node: fx.Node, examples: Examples) -> list[Step]:
    """For a `call_function` or `call_method` node; none if it is not recognised."""
    target, args = node.target, node.args
    if node.op == "call_method":
        return _method(target, node, examples)
    if target in _FUNCTIONS:
        return _adapt(_FUNCTIONS[target], args, node.kwargs)
    if isinstance(target, types.BuiltinFunctionType) and _is_native(target):
        return [_builtin(target.__name__, args, node.kwargs, examples)]
    if isinstance(target, torch._ops.OpOverloadPacket):
        space, base = target._qualified_op_name.split("::")
        return [Step(base, args, node.kwargs)] if space == "aten" else []
    if getattr(torch.Tensor, name := getattr(target, "__name__", ""), None) is target:
        return _method(name, node, examples)
    if node.kwargs or not args:
        return []
    if not _is_tensor(args[0], examples):
        reflected = target in _REFLECTED and _is_tensor(args[1], examples)
        return [Step(_REFLECTED[target], args[::-1])] if reflected else []
    if target is operator.getitem:
        return _indexing(args[0], args[1], examples)
    if target is getattr:
        return _attribute(args[0], args[1], examples)
    return [Step(OPERATORS[target], args)] if target in OPERATORS else []


def module_steps(module: nn.Module, x: Any, weight: Callable[[str], Any]) -> list[Step]:
    """For a call of one of PyTorch's modules on `x`. `weight` gives a tensor of it by name."""
    kind = type(module)
    step: Step | None = None
    if kind is nn.Linear:
        step = _step("linear", x, weight("weight"), weight("bias"))
    elif kind in (nn.Conv1d, nn.Conv2d, nn.Conv3d) and module.padding_mode == "zeros":
        window = module.stride, module.padding, module.dilation, module.groups
        step = _step(kind.__name__.lower(), x, weight("weight"), weight("bias"), *window)
    elif kind in (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d):
        if not module.training and module.running_mean is not None:
            mean, variance = weight("running_mean"), weight("running_var")
            step = _batch_norm(x, mean, variance, weight("weight"), weight("bias"), eps=module.eps)
    elif kind is nn.LayerNorm:
        state = map(weight, ("weight", "bias"))
        step = _step("layer_norm", x, module.normalized_shape, *state, module.eps)
    elif kind in _STATELESS:
        step = _STATELESS[kind](module, x)
    return [step] if step else []


_STATELESS: dict[type, Callable[[Any, Any], Step]] = {
    nn.Dropout: lambda m, x: _step("dropout", x, m.p, m.training, inplace=m.inplace),
    nn.Flatten: lambda m, x: _step("flatten", x, m.start_dim, m.end_dim),
    nn.GELU: lambda m, x: _step("gelu", x, approximate=m.approximate),
    nn.Identity: lambda m, x: _step("alias", x),
    nn.LeakyReLU: lambda m, x: _step("leaky_relu", x, m.negative_slope, inplace=m.inplace),
    nn.ReLU: lambda m, x: _step("relu", x, inplace=m.inplace),
    nn.SiLU: lambda m, x: _step("silu", x, inplace=m.inplace),
    nn.Sigmoid: lambda m, x: _step("sigmoid", x),
    nn.Tanh: lambda m, x: _step("tanh", x),
}
