"""Small recommenders whose branches do like work, each in the spelling that is usual for it."""

import torch
from torch import nn

BATCH, WIDTH, BRANCHES = 5, 8, 6


def branches(make, count=BRANCHES):
    return nn.ModuleList(make() for _ in range(count))


def mlp(middle=nn.Identity, activation=nn.ReLU):
    return nn.Sequential(nn.Linear(WIDTH, 12), middle(12), activation(), nn.Linear(12, WIDTH))


class PerFeature(nn.Module):
    """Each piece of a split has a network of its own."""

    shapes = ((BATCH, BRANCHES * WIDTH),)

    def __init__(self):
        super().__init__()
        self.nets = branches(lambda: mlp(nn.LayerNorm, nn.Tanh))

    def forward(self, x):
        pieces = x.split(WIDTH, -1)
        return torch.cat([net(piece) for net, piece in zip(self.nets, pieces, strict=True)], -1)


class Sequences(nn.Module):
    """Residual blocks on the rows of an `unbind`, with a sequence in each."""

    shapes = ((BATCH, BRANCHES, 3, WIDTH),)

    def __init__(self):
        super().__init__()
        self.norms = branches(lambda: nn.LayerNorm(WIDTH))
        self.nets = branches(lambda: mlp(activation=nn.GELU))

    def forward(self, x):
        blocks = zip(self.norms, self.nets, x.unbind(1), strict=True)
        return torch.stack([row + net(norm(row)) for norm, net, row in blocks], 1)


class Towers(nn.Module):
    """Separate inputs, whose results go both to an interaction and to a deep layer."""

    shapes = ((BATCH, WIDTH),) * BRANCHES

    def __init__(self):
        super().__init__()
        self.towers = branches(lambda: mlp(nn.BatchNorm1d, lambda: nn.ReLU(inplace=True)))
        self.deep = nn.Linear(BRANCHES * WIDTH, 1)

    def forward(self, *inputs):
        vectors = [tower(x) for tower, x in zip(self.towers, inputs, strict=True)]
        return torch.stack(vectors, 1).sum(1).square() + self.deep(torch.cat(vectors, 1))


class Experts(nn.Module):
    """A mixture of experts with a gate and a tower for each of three tasks."""

    shapes = ((BATCH, WIDTH),)

    def __init__(self):
        super().__init__()
        self.experts = branches(mlp)
        self.gates = branches(lambda: nn.Linear(WIDTH, BRANCHES, bias=False), 3)
        self.towers = branches(mlp, 3)

    def forward(self, x):
        opinions = torch.stack([expert(x) for expert in self.experts], 1)
        mixes = [(gate(x).softmax(-1).unsqueeze(-1) * opinions).sum(1) for gate in self.gates]
        scores = [tower(mix).sigmoid() for tower, mix in zip(self.towers, mixes, strict=True)]
        return torch.cat(scores, 1)


class WeightedExperts(nn.Module):
    """The experts are added up, so no join leads to them."""

    shapes = ((BATCH, 3, WIDTH),)

    def __init__(self):
        super().__init__()
        self.gate = nn.Linear(WIDTH, BRANCHES)
        self.experts = branches(lambda: mlp(activation=nn.SiLU))

    def forward(self, x):
        shares = self.gate(x).softmax(-1)
        return sum(shares[..., k : k + 1] * expert(x) for k, expert in enumerate(self.experts))


class Fields(nn.Module):
    """Fields are indexed, and their scores added up: there is neither a split nor a join."""

    shapes = ((BATCH, BRANCHES, WIDTH),)

    def __init__(self):
        super().__init__()
        self.nets = branches(lambda: mlp(nn.BatchNorm1d))

    def forward(self, x):
        return sum(net(x[:, k]) for k, net in enumerate(self.nets))


class SharedTower(nn.Module):
    """One tower is called on each input."""

    shapes = ((BATCH, WIDTH),) * BRANCHES

    def __init__(self):
        super().__init__()
        self.tower = mlp(nn.LayerNorm)

    def forward(self, *inputs):
        return torch.stack([self.tower(x) for x in inputs], 1)


class Recurrent(nn.Module):
    """Like layers whose results are stacked, but each needs the one before."""

    shapes = ((BATCH, WIDTH),)

    def __init__(self):
        super().__init__()
        self.steps = branches(lambda: nn.Linear(WIDTH, WIDTH))

    def forward(self, x):
        return torch.stack([x := step(x).tanh() for step in self.steps])


def build(kind):
    """The model, with no two norms alike, and its inputs."""
    torch.manual_seed(0)
    model = kind().eval()
    for tensor in model.state_dict().values():
        if tensor.ndim == 1:
            tensor.uniform_(0.5, 1.5)
    return model, tuple(torch.randn(shape) for shape in kind.shapes)
