"""Seeded calls of PyTorch's operators on awkward tensors, and their JSON for tests/probe."""

import importlib
import json
import math
import random
from dataclasses import dataclass

import torch

importlib.import_module("torch.ao.quantization.fx._decomposed")

FLOATS = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
DTYPES = [*FLOATS, *INTEGERS, torch.bool]

# Schemas give these types as plain integers in c10's numbering.
ENUM_DEFAULTS = {("MemoryFormat", 0): torch.contiguous_format, ("ScalarType", 4): torch.int64}


def find_op(name):
    space, base, overload = name.split(".")
    return getattr(getattr(getattr(torch.ops, space), base), overload)


def type_name(parameter):
    """`Tensor`, `List[int]`, `number`, `ScalarType`..., whether optional or not."""
    text = str(parameter.real_type)
    return text[len("Optional[") : -1] if text.startswith("Optional[") else text


@dataclass
class Call:
    op: torch._ops.OpOverload
    arguments: list  # One for each parameter.

    @classmethod
    def bind(cls, op, positional, options):
        """Fills in defaults. Options that this overload lacks are dropped."""
        arguments = list(positional)
        for parameter in op._schema.arguments[len(arguments) :]:
            default = parameter.default_value
            if isinstance(default, int):
                default = ENUM_DEFAULTS.get((type_name(parameter), default), default)
            arguments.append(options.get(parameter.name, default))
        return cls(op, arguments[: len(op._schema.arguments)])

    def run(self):
        """The results as a list. An in-place op writes to the arguments."""
        pairs = list(zip(self.op._schema.arguments, self.arguments, strict=True))
        result = self.op(
            *(value for parameter, value in pairs if not parameter.kwarg_only),
            **{parameter.name: value for parameter, value in pairs if parameter.kwarg_only},
        )
        if result is None:
            return []
        return list(result) if isinstance(result, list | tuple) else [result]

    def with_tensors(self, change):
        def visit(value):
            if isinstance(value, list):
                return [visit(item) for item in value]
            return change(value) if isinstance(value, torch.Tensor) else value

        return Call(self.op, visit(self.arguments))

    def tensors(self):
        found = []
        self.with_tensors(found.append)
        return found


def describe(tensor):
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "sizes": list(tensor.shape),
        "strides": list(tensor.stride()),
        "offset": tensor.storage_offset(),
    }


def encode(call, describe_tensor=describe):
    """One line for tests/probe/call_decoder.h. `describe_tensor` may add keys, such as data."""

    def visit(value):
        if isinstance(value, list):
            return [visit(item) for item in value]
        if isinstance(value, torch.Tensor):
            return describe_tensor(value)
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format | torch.device):
            return {type(value).__name__: str(value).removeprefix("torch.")}
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        return value

    return json.dumps({"op": str(call.op), "arguments": visit(call.arguments)})


class Source(random.Random):
    """Draws arguments, a few of which are invalid."""

    def __init__(self, seed):
        super().__init__(seed)
        self.generator = torch.Generator().manual_seed(self.getrandbits(32))

    def chance(self, probability):
        return self.random() < probability

    def flag(self):
        return self.chance(0.5)

    def maybe(self, value):
        return value if self.flag() else None

    def size(self):
        return self.choices([0, 1, 2, 3, 4, 5], [1, 6, 7, 5, 4, 6])[0]

    def shape(self, least=0, most=5):
        return [self.size() for _ in range(self.randint(least, most))]

    def spoiled(self, shape):
        """Nearly always `shape`."""
        if self.chance(0.97):
            return list(shape)
        return [*shape[:-1], self.size()] if self.flag() else [*shape, 2]

    def broadcastable(self, shape):
        if self.flag():
            return self.spoiled(shape)
        kept = shape[self.randint(0, len(shape)) :] if self.flag() else shape
        return [1 if self.chance(0.3) else size for size in kept]

    def dim(self, rank):
        count = max(rank, 1)
        return count if self.chance(0.02) else self.randrange(-count, count)

    def dims(self, rank, count=None):
        if count is None:
            count = self.randint(0, rank)
        if self.chance(0.04):
            return [self.dim(rank) for _ in range(count)]
        return [dim - rank * self.flag() for dim in self.sample(range(rank), count)]

    def dtype(self):
        return torch.float32 if self.chance(0.4) else self.choice(DTYPES)

    def floating(self):
        return self.choice(FLOATS) if self.chance(0.95) else self.dtype()

    def near(self, dtype):
        return dtype if self.chance(0.7) else self.dtype()

    def number(self):
        return self.choice([0, 1, 2, 3, -1, 0.0, 0.5, 2.0, -1.5, True, False])

    def memory_format(self):
        formats = [torch.contiguous_format, torch.preserve_format, torch.channels_last]
        return self.choice([None, None, None, *formats, torch.channels_last_3d])

    def tensor(self, shape=None, dtype=None, within=None):
        """Contiguous, permuted, channels-last, sliced or expanded, with values `within` a range."""
        shape = self.shape() if shape is None else shape
        strides, offset = self.layout(shape)
        reach = sum(max(size - 1, 0) * stride for size, stride in zip(shape, strides, strict=True))
        storage = self.elements(offset + reach + 1, dtype or self.dtype(), within)
        return storage.as_strided(shape, strides, offset).detach()

    def layout(self, shape):
        order = list(range(len(shape)))
        if self.chance(0.3):
            self.shuffle(order)
        elif len(shape) > 2 and self.chance(0.4):
            order.append(order.pop(1))
        irregular = self.chance(0.35)
        strides, step = [0] * len(shape), 1
        for dim in reversed(order):
            if irregular and self.chance(0.15):
                continue
            step *= 2 if irregular and self.chance(0.15) else 1
            strides[dim] = step
            step *= max(shape[dim], 1) + (irregular and self.chance(0.3))
        return strides, self.randrange(4) if irregular else 0

    def elements(self, count, dtype, within):
        if dtype.is_floating_point and within is None:
            return torch.randn(count, generator=self.generator).mul(2).to(dtype)
        low, high = within or ((-4, 8) if dtype.is_signed else (0, 2 if dtype == torch.bool else 8))
        return torch.randint(low, max(high, low + 1), [count], generator=self.generator).to(dtype)
