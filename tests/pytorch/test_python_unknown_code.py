"""An unknown module or function may write to, and return, tensors that are not its operands."""

from types import SimpleNamespace

import pytest
import torch
from torch import fx, nn
from torch.testing import assert_close

import reknit
from python_checks import calls

X = torch.arange(1.0, 4)


class Leaf(nn.Module):
    def __init__(self):
        super().__init__()
        self.last, self.nested = torch.zeros(3), {"all": [SimpleNamespace(last=torch.zeros(3))]}
        self.rebound = torch.zeros(3)

    def forward(self, x):
        self.rebound = x * 2
        self.nested["all"][0].last.copy_(x)
        return self.last.copy_(x)


class Tracer(fx.Tracer):
    def is_leaf_module(self, module, name):
        return isinstance(module, Leaf) or super().is_leaf_module(module, name)


SHARED = torch.zeros(3)


def remember(x):
    return SHARED.copy_(x)


fx.wrap("remember")


class Model(nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body, self.leaf, self.linear = body, Leaf(), nn.Linear(3, 3)
        self.w = nn.Parameter(torch.randn(3))

    def forward(self, x):
        return self.body(self, x)


def traced(body):
    model = Model(body)
    return fx.GraphModule(model, Tracer().trace(model))


def reading_twice(call, held):
    def body(m, x):
        call(m, x + 1)
        first = x + held(m)
        call(m, x + 2)
        return first - (x + held(m))

    return body


BODIES = {
    "module's result": lambda m, x: m.leaf(x + 1).clone() - m.leaf(x + 2),
    "function's result": lambda m, x: remember(x + 1).clone() - remember(x + 2),
    "attribute": reading_twice(lambda m, x: m.leaf(x), lambda m: m.leaf.last),
    "replaced attribute": reading_twice(lambda m, x: m.leaf(x), lambda m: m.leaf.rebound),
    "nested": reading_twice(lambda m, x: m.leaf(x), lambda m: m.leaf.nested["all"][0].last),
    "global": reading_twice(lambda m, x: remember(x), lambda m: SHARED),
    "view of a global": reading_twice(lambda m, x: remember(x), lambda m: SHARED[:1]),
}


@pytest.mark.parametrize("body", BODIES)
def test_tensors_of_its_own(body):
    module = traced(BODIES[body])
    assert_close(reknit.optimize(module, (X,))(X), module(X))
    with pytest.warns(UserWarning, match="nothing in the program is constant"):
        assert_close(reknit.split_const(module, (X,))(X), module(X))


def test_its_own_tensor_does_not_become_an_output():
    result = reknit.optimize(traced(lambda m, x: m.leaf(x + 1).clone()), (X,))
    first = result(X)
    result(-X)
    assert_close(first, X + 1)


def test_a_weight_that_it_shares_with_a_layer_is_not_constant():
    module = traced(lambda m, x: m.leaf(x + 1) + m.linear(m.w))
    module.leaf.last = module.linear.bias.data
    result = reknit.optimize(module, (X,))
    assert_close(result(-X), module(-X))


def test_weights_out_of_its_reach_still_fold():
    module = traced(lambda m, x: m.leaf(x + 1) + m.linear(m.w.tanh()))
    result = reknit.optimize(module, (X,))
    assert calls(result) == ["add", "leaf", "add"]
    assert_close(result(X), module(X))


def test_pure_code_of_pytorch_is_folded():
    class Model(nn.Module):
        def __init__(self):
            super().__init__()
            self.w, self.softmin = nn.Parameter(torch.randn(2, 3)), nn.Softmin(1)

        def forward(self, x):
            return x * self.softmin(nn.functional.normalize(self.w)).norm(p=2, dim=0)

    model = Model().eval()
    optimized = reknit.optimize(fx.symbolic_trace(model), (X,))
    assert not any(name in optimized.code for name in ("softmin", "normalize", "norm("))
    assert_close(optimized(X), model(X))
