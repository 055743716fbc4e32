"""A generated program as Python text, and the draft from which the families write one.

The text defines `Model` and `inputs`, a list of functions that each give the arguments of a call.
The first are the examples. It may define `dynamic_shapes`, and whatever else its family reads.
"""

import random
import textwrap
from collections.abc import Mapping
from typing import Any

import torch

_HEAD = """\
import torch
from torch import nn
from torch.export import Dim

def whole(*shape):
    return torch.randint(-50, 50, shape).float()
"""


def text(state: Mapping[str, str], parameters: str, body: list[str], rest: str) -> str:
    members = ["super().__init__()", *(f"self.{name} = {value}" for name, value in state.items())]
    methods = function("__init__(self)", members) + function(f"forward(self, {parameters})", body)
    return f"{_HEAD}\nclass Model(nn.Module):{textwrap.indent(methods, '    ')}\n{rest}"


def function(signature: str, body: list[str]) -> str:
    return f"\ndef {signature}:\n" + textwrap.indent("\n".join(body), "    ") + "\n"


def input_list(calls: list[str]) -> str:
    return "inputs = [\n" + "".join(f"    lambda: ({call},),\n" for call in calls) + "]\n"


class Script:
    """The text, run. Models and arguments are new every time, and have the same values."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.names: dict[str, Any] = {"__name__": "generated"}
        exec(compile(source, "generated", "exec"), self.names)
        self.calls = range(len(self.names["inputs"]))

    def model(self) -> torch.nn.Module:
        torch.default_generator.manual_seed(0)
        return self.names["Model"]().eval()

    def arguments(self, call: int, repeat: int = 0) -> tuple[torch.Tensor, ...]:
        torch.default_generator.manual_seed(1 + 2 * call + repeat)
        return self.names["inputs"][call]()


class Draft:
    """Runs statements as they are drawn, and drops those that PyTorch rejects.

    In a step, `{v}` is the value that it starts from and `{u}` another of that shape. `{d}` and
    `{e}` are dimensions of `{v}`, and `{new}` is a place for one more; each may be negative.
    """

    def __init__(self, rng: random.Random, /, **values: Any) -> None:
        self.rng = rng
        self.scope = {"torch": torch, **values}
        self.values = [name for name, value in values.items() if torch.is_tensor(value)]
        self.lines: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fill(self, step: str, value: str) -> str:
        shape = self.scope[value].shape
        others = [name for name in self.values if self.scope[name].shape == shape]
        d, e, new = (self._dim(len(shape) + more) for more in (0, 0, 1))
        return step.format(v=value, u=self.rng.choice(others), d=d, e=e, new=new)

    def step(self, steps: tuple[str, ...], value: str) -> str:
        """Gives the new value, or the old one if no step that was tried suits it."""
        for _ in range(4):
            if name := self.assign(self.fill(self.rng.choice(steps), value)):
                return name
        return value

    def assign(self, expression: str, within: str = "") -> str | None:
        name = f"v{len(self.lines)}"
        line = f"{name} = {expression}"
        if not self.run(f"with {within}:\n    {line}" if within else line):
            return None
        self.values.append(name)
        return name

    def run(self, statement: str) -> bool:
        try:
            exec(statement, self.scope)
        except (IndexError, RuntimeError, ValueError):
            return False
        self.lines.append(statement)
        return True

    def _dim(self, rank: int) -> int:
        dim = self.rng.randrange(max(rank, 1))
        return dim - rank if self.chance(0.4) else dim
