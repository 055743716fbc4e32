"""Seeded random programs that take tensors apart and join the pieces again.

`python random_programs.py SEED INDEX` prints the program named random_SEED_INDEX.

Statements are run as they are drawn, and those that PyTorch rejects are dropped, so every program
is valid. All arithmetic is exact whatever the memory layout, so results compare bit for bit.
"""

import itertools
import random
import sys
from typing import Any

import torch

from registry import Case, Spec


class _Builder:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        # Few distinct sizes, so that confusing two dimensions often keeps the shape.
        shape = tuple(rng.choice((2, 3, 4, 4, 6)) for _ in range(rng.randint(2, 4)))
        self.inputs = {name: Spec(shape) for name in ("x", "y")}
        self.scope: dict[str, Any] = {"torch": torch, **{n: torch.ones(shape) for n in self.inputs}}
        self.lines: list[str] = []
        self.outputs: list[str] = []

    def build(self) -> str:
        source = "x"
        while not self.outputs:
            for _ in range(self.rng.randint(1, 2)):
                source = self._round(source)
        lines = [*self.lines, f"return {', '.join(self.outputs)}"]
        return "def program(x, y):\n" + "".join(f"    {line}\n" for line in lines)

    def _round(self, source: str) -> str:
        """Cuts `source` and joins some pieces. Returns the source for the next round."""
        cut = self._cut(source)
        pieces = self._pieces(source, cut)
        if not pieces:
            return source
        others = self._pieces("y", cut) if self._chance(0.3) else []
        if self._chance(0.15):
            index = self.rng.randrange(len(pieces))
            inner = self._pieces(pieces[index], self._cut(pieces[index]))
            pieces[index : index + 1] = inner or [pieces[index]]
        joins = [self._join(pieces, others) for _ in range(self.rng.choice((1, 1, 1, 2)))]
        joined = [name for name in joins if name]
        for name in joined:
            self._consume(name, source)
        if joined and self._chance(0.3):
            self.outputs.append(f"{self.rng.choice(pieces)} * 3")
        return joined[-1] if joined and self._chance(0.6) else source

    def _cut(self, source: str) -> str:
        """An expression that cuts `{0}` into a sequence of pieces."""
        rng = self.rng
        shape = self._value(source).shape
        dim = self._dim(len(shape))
        size = shape[dim] if shape else 0
        bounds = sorted([0, size, *(rng.randint(0, size) for _ in range(rng.randint(1, 3)))])
        if self._chance(0.8):
            bounds = sorted(set(bounds))
        sizes = [end - start for start, end in itertools.pairwise(bounds)]
        selects = ", ".join(f"{{0}}.select({dim}, {i})" for i in range(size))
        weights = {
            f"torch.split({{0}}, {sizes}, {dim})": 3,
            f"{{0}}.split({rng.choice((1, 1, 2, 2, 3))}, {dim})": 6,
            f"{{0}}.unbind({dim})": 6,
            f"{{0}}.chunk({rng.randint(2, 3)}, {dim})": 1,
            f"{{0}}.tensor_split({rng.randint(2, 3)}, {dim})": 1,
            f"[{selects}]": 1,
        }
        return rng.choices(list(weights), list(weights.values()))[0]

    def _pieces(self, source: str, cut: str) -> list[str]:
        name = self._assign(cut.format(source))
        return [f"{name}[{i}]" for i in range(len(self.scope[name]))] if name else []

    def _join(self, pieces: list[str], others: list[str]) -> str | None:
        for _ in range(8):
            operands = self._pick(pieces)
            if others:
                at = self.rng.choice((0, len(operands), self.rng.randint(0, len(operands))))
                extra = self._pick(others) if self._chance(0.5) else [f"-{self.rng.choice(others)}"]
                operands[at:at] = extra
            if self._chance(0.25):
                suffix = self._view(self._value(operands[0]))
                operands = [f"({o}){suffix}" if o[0] == "-" else o + suffix for o in operands]
            join = self.rng.choice(("cat", "cat", "stack"))
            dim = self._dim(self._value(pieces[0]).dim() + (join == "stack"))
            if name := self._assign(f"torch.{join}([{', '.join(operands)}], {dim})"):
                return name
        return None

    def _pick(self, pieces: list[str]) -> list[str]:
        rng = self.rng
        start = rng.randrange(len(pieces))
        run = pieces[start : rng.randint(min(start + 2, len(pieces)), len(pieces))]
        options = [
            pieces,
            run,
            pieces[start:] + pieces[:start],
            rng.sample(pieces, len(pieces)),
            rng.choices(pieces, k=len(pieces)),
        ]
        return list(rng.choices(options, (5, 3, 1, 1, 1))[0])

    def _view(self, piece: torch.Tensor) -> str:
        shape = list(piece.shape)
        return self.rng.choice(
            (
                f".reshape({self.rng.sample(shape, len(shape))})",
                f".reshape({[*shape[:1], -1]})",
                f".squeeze({shape.index(1) if 1 in shape else self._dim(len(shape))})",
                f".unsqueeze({self._dim(len(shape) + 1)})",
            )
        )

    def _consume(self, joined: str, source: str) -> None:
        if self._chance(0.06):
            self._assign(f"{self.rng.choice((joined, source))}.add_(1)")
        if self._chance(0.15):
            view = self.rng.choice((".view(-1)", ".reshape(-1)", ".transpose(0, -1)"))
            joined = self._assign(joined + view) or joined
        self.outputs.append(joined if self._chance(0.06) else f"{joined} * 2")

    def _assign(self, expression: str) -> str | None:
        try:
            value = self._value(expression)
        except (IndexError, RuntimeError, ValueError):
            return None
        if isinstance(value, (tuple, list)) and not value:
            return None  # torch.export.load cannot read a node that has no outputs.
        name = f"v{len(self.lines)}"
        self.scope[name] = value
        self.lines.append(f"{name} = {expression}")
        return name

    def _value(self, expression: str) -> Any:
        return eval(expression, self.scope)

    def _dim(self, rank: int) -> int:
        dim = self.rng.randrange(max(rank, 1))
        return dim - rank if self._chance(0.25) else dim

    def _chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def random_case(seed: int, index: int) -> Case:
    name = f"random_{seed}_{index}"
    builder = _Builder(random.Random(name))
    source = builder.build()
    scope: dict[str, Any] = {"torch": torch, "__name__": name}
    exec(compile(source, name, "exec"), scope)
    return Case(name, "random", scope["program"], tuple(builder.inputs.values()), source=source)


if __name__ == "__main__":
    case = random_case(int(sys.argv[1]), int(sys.argv[2]))
    print(f"# x, y: float32{list(case.inputs[0].shape)}\n{case.source}", end="")
