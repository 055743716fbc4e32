"""Graphs of `torch.*` calls, methods and modules resolve to the ops that rules name."""

import copy

import numpy as np
import pytest
import torch
from torch import fx, nn
from torch.nn import functional as F

import reknit
from behaviour import first_difference, observe
from python_checks import Function, assert_examples_true, calls, optimized, snapshot

X = torch.randn(4, 6)

# Each is `x` in the end.
SPELLINGS = {
    "function": lambda x: torch.cat(torch.split(x, 2, dim=1), dim=1),
    "method": lambda x: torch.cat(x.split([1, 3]), 0),
    "keywords": lambda x: torch.cat(tensors=x.split(split_size=4, dim=-1), dim=-1),
    "axis": lambda x: torch.concat(torch.chunk(x, 3, axis=1), axis=1),
    "concatenate": lambda x: torch.concatenate(torch.tensor_split(x, 2, 1), 1),
    "slices": lambda x: torch.cat([x[:, :2], x[..., 2:]], 1),
    "integers": lambda x: torch.stack([x[0], x[1], x[2, :], x[-1]]),
    "new axes": lambda x: torch.cat([x[i, None] for i in range(4)]),
    "part of a tuple": lambda x: torch.cat([torch.cat((p := x.split(1))[:2]), *(p[2], p[3])]),
    "attributes": lambda x: x.T.mT,
    "variadic": lambda x: x.permute(1, 0).permute((1, 0)).view(2, 12).reshape(4, 6),
    "sizes": lambda x: x.view(x.size(0), x.size(1)),
    "operators": lambda x: (-(1 * x)).neg() / 1,
    "functional": lambda x: F.dropout(F.pad(x, (0, 0)), training=False).float().contiguous(),
    "packet": lambda x: torch.ops.aten.cat(torch.ops.aten.split(x, 2), 0),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(spelling):
    module = fx.symbolic_trace(lambda x: SPELLINGS[spelling](x).sin())
    untouched = snapshot(module)
    result = reknit.optimize(module, (X,))
    assert calls(result) == ["sin"]
    assert torch.equal(result(X), X.sin())
    assert snapshot(module) == untouched


def fill(tensor):
    tensor.fill_(7)


fx.wrap("fill")


def after_rejoin(effect):
    def body(x):
        y = torch.cat(x.split(2, 1), 1)
        effect(y)
        return x + y

    return body


# In each the `cat` is a copy that something writes to.
WRITES = {
    "method": lambda y: y.add_(1),
    "keyword": lambda y: F.relu(y, inplace=True),
    "out": lambda y: torch.neg(y, out=y),
    "index": lambda y: y.__setitem__(0, 1.0),
    "view": lambda y: y.T[None, 1].zero_(),
    "data": lambda y: y.data.zero_(),
    "hidden view": lambda y: torch.einsum("ij->ji", y).zero_(),
    "python": lambda y: fill(y),
}


@pytest.mark.parametrize("write", WRITES)
def test_writes(write):
    module = fx.symbolic_trace(after_rejoin(WRITES[write]))
    result = reknit.optimize(module, (X,))
    expected, actual = (observe(m, lambda _: ((X.clone(),), {})) for m in (module, result))
    assert first_difference(expected, actual, exact=True) is None


def test_random_calls_are_neither_merged_nor_dropped():
    def body(x):
        F.gumbel_softmax(x)
        return F.dropout(x) - F.dropout(x) + torch.rand_like(x) - torch.rand_like(x)

    module = fx.symbolic_trace(body)
    assert calls(reknit.optimize(module, (X,))) == calls(module)


def test_calls_that_stay_keep_their_spelling():
    module = fx.symbolic_trace(lambda x: F.softplus(x[1:, None, 2].sin() * 1).max(0).values)
    result = reknit.optimize(module, (X,))
    assert calls(result) == ["getitem", "sin", "softplus", "max", "getitem"]
    assert torch.equal(result(X), module(X))
    assert_examples_true(result, [X])


@pytest.mark.parametrize("disable", [None, "dce"])
def test_an_index_that_is_only_partly_understood(disable):
    def body(x, end):
        return x[0, :end].sin(), x[0].cos()

    graph = fx.symbolic_trace(body)
    inputs = X, np.int64(3)
    torch.testing.assert_close(
        reknit.optimize(graph, inputs, disable=disable)(*inputs), body(*inputs)
    )


def test_a_size_that_the_engine_spells_as_a_number():
    module = fx.symbolic_trace(lambda x: x[1 : x.size(0) + 3, x.size(1) - 7].sin())
    assert torch.equal(reknit.optimize(module, (X,))(X), module(X))


def test_attributes_and_submodules_fold():
    def body(m, x):
        return m.head(x @ F.normalize(m.w).t()) + m.inner(m.w).sum(0)

    model = Function(body, w=torch.randn(3, 6), head=nn.Linear(3, 2), inner=nn.Linear(6, 2))
    result = reknit.optimize(fx.symbolic_trace(model_of_one_input(model)), (X,), disable="fuse")
    assert calls(result) == ["matmul", "model", "add"]
    assert [p.data_ptr() for p in result.parameters()] == [
        p.data_ptr() for p in model.head.parameters()
    ]
    torch.testing.assert_close(result(X), model(X))
    torch.testing.assert_close(copy.deepcopy(result)(X), model(X))


def model_of_one_input(model):
    class Outer(nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, x):
            return self.model(x)

    return Outer()


@pytest.mark.parametrize("training", [False, True])
def test_batch_norm_module(training):
    model = nn.Sequential(nn.Conv2d(2, 3, 1), nn.BatchNorm2d(3), nn.Dropout(), nn.ReLU(True))
    x = torch.randn(2, 2, 3, 3)
    model(x)  # Gives it statistics.
    model.train(training)
    result, report = optimized(fx.symbolic_trace(copy.deepcopy(model)), x)
    assert report.nodes_after == (4 if training else 2)
    expected, actual = (observe(m, lambda _: ((x,), {})) for m in (model, result))
    assert first_difference(expected, actual, exact=False) is None


def test_a_hooked_submodule_is_still_called():
    model, seen = nn.Sequential(nn.Identity(), nn.Tanh()), []
    module = fx.symbolic_trace(model)
    model[0].register_forward_hook(lambda *_: seen.append(1))
    result = reknit.optimize(module, (X,))
    seen.clear()
    result(X)
    assert seen == [1]
