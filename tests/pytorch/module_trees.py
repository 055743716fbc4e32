"""Random trees of modules, with work for the rules within them and across their boundaries."""

import random

import torch
from torch import nn

SIZE = 4  # Every module maps a square matrix to another.


class Leaf(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.weight = nn.Parameter(torch.randn(SIZE, SIZE) / 2)

    def forward(self, x):
        return self.function(x, self.weight)


class Branch(nn.Module):
    def __init__(self, function, left, right):
        super().__init__()
        self.function, self.left, self.right = function, left, right

    def forward(self, x):
        return self.function(x, self.left, self.right)


LEAVES = [
    lambda: nn.Linear(SIZE, SIZE),
    lambda: nn.BatchNorm1d(SIZE),
    nn.Dropout,
    nn.Identity,
    nn.Tanh,
    lambda: Leaf(lambda x, w: x.t()),
    lambda: Leaf(lambda x, w: x.t().sin()),
    lambda: Leaf(lambda x, w: x @ w.t()),
    lambda: Leaf(lambda x, w: (x + w).view(SIZE, SIZE)),
    lambda: Leaf(lambda x, w: torch.cat(x.split(2)) * 1),
    lambda: Leaf(lambda x, w: torch.cat([x[:2].cos(), x[2:]])),
    lambda: Leaf(lambda x, w: torch.cat([x[:2], w[:1], w[1:2]])),
    lambda: Leaf(lambda x, w: w * 2),
    lambda: Leaf(lambda x, w: x.sin() + x.sin() * w.exp()),
]

BRANCHES = [
    lambda x, f, g: g(f(x)),
    lambda x, f, g: g(f(x)) + x,
    lambda x, f, g: f(x) * g(x),
    lambda x, f, g: f(g(f(x))),
    lambda x, f, g: f(x) - g(f(x)),
    lambda x, f, g: g(f(x.t())) + f(x.cos()),
    lambda x, f, g: f(g(x).t()) - f(x.sin()),
    lambda x, f, g: f(torch.eye(SIZE)) + f(g(x)),
    lambda x, f, g: torch.cat([f(x)[:2], g(x)[2:]]),
    lambda x, f, g: torch.cat([torch.cat([x[:1], f(x)[1:2]]), g(x)[2:]]),
]


def tree(choices, depth):
    if depth == 0 or choices.random() < 0.2 * (depth < 2):
        return choices.choice(LEAVES)()
    children = [tree(choices, depth - 1) for _ in range(2)]
    return Branch(choices.choice(BRANCHES), *children)


def export(seed):
    """Every other program preserves the signatures of some modules."""
    choices = random.Random(seed)
    torch.manual_seed(seed)
    model = tree(choices, 3 if seed % 4 > 1 else 2).eval()
    preserved = [p for p, _ in model.named_modules() if p and seed % 2 and choices.random() < 0.4]
    example = (torch.randn(SIZE, SIZE),)
    return torch.export.export(model, example, preserve_module_call_signature=tuple(preserved))
