"""`reknit.split_const`: what moves to the constant part, and when that part runs."""

import copy
import pickle
import warnings

import pytest
import torch
from torch import fx, nn
from torch.nn import functional as F

import reknit
from behaviour import first_difference, observe
from check import DEFAULT_CASES
from python_checks import calls, snapshot
from registry import load_cases

X = torch.randn(4, 6)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(6, 6))
        self.inner, self.head, self.act = nn.Linear(6, 6), nn.Linear(6, 6), nn.ReLU(inplace=True)
        self.scale = nn.Parameter(torch.rand(6) + 1)  # Training must leave it a square root.

    def forward(self, x, shift=1.0):
        low, high = self.inner(self.w).tanh().t().chunk(2)
        y = self.act(self.head(x.view(x.size(0), -1) @ torch.cat([high, low])))
        return y * self.scale + self.scale.sqrt() + shift


FORMS = {
    "traced": lambda model: (fx.symbolic_trace(model),),
    "traced with inputs": lambda model: (fx.symbolic_trace(model), (X,)),
    "exported": lambda model: (torch.export.export(model, (X,)),),
}


@pytest.mark.parametrize("form", FORMS)
def test_folds_at_the_first_call_and_on_request(form):
    model, runs = Model(), []
    program, *inputs = FORMS[form](model)
    module = getattr(program, "graph_module", program)
    untouched = snapshot(module)
    split = reknit.split_const(program, *inputs)
    assert snapshot(module) == untouched
    assert {"tanh", "cat", "sqrt"} <= {*calls(split.constant)} - {*calls(split.main)}
    assert not any("inner" in name for name in split.main.state_dict())

    split.constant.register_forward_hook(lambda *_: runs.append(1))
    for _ in range(2):
        assert torch.equal(split(X), model(X))
    assert len(runs) == 1
    model.load_state_dict(Model().state_dict())
    assert not torch.equal(split(X), model(X))
    split.fold()
    assert torch.equal(split(X), model(X))
    assert torch.equal(split.main(*split.constant(), X), model(X))


def test_follows_loading_and_conversion_and_can_be_copied():
    model, other = Model(), Model()
    split = reknit.split_const(fx.symbolic_trace(model))
    with torch.inference_mode(), torch.autocast("cpu"):
        split(X)
    split(x := X.clone().requires_grad_()).sum().backward()
    assert x.grad is not None
    for each in (split, copy.deepcopy(split), pickle.loads(pickle.dumps(split))):
        assert torch.equal(each(X[:3], shift=2.0), model(X[:3], shift=2.0))
    split.load_state_dict(reknit.split_const(fx.symbolic_trace(other)).state_dict())
    assert torch.equal(split(X), other(X))
    assert torch.equal(split.double()(X.double()), other.double()(X.double()))


def test_training_reaches_the_weights_behind_folded_values():
    eager = Model()
    model = copy.deepcopy(eager)
    split = reknit.split_const(fx.symbolic_trace(model))
    for each in (eager, split):
        optimizer = torch.optim.SGD(each.parameters(), lr=0.01)
        for _ in range(2):
            optimizer.zero_grad()
            each(X).mean().backward()
            optimizer.step()
    torch.testing.assert_close(model.state_dict(), eager.state_dict())
    torch.testing.assert_close(torch.vmap(split)(X[None])[0], eager(X))


def test_values_from_buffers_need_no_gradient():
    model = nn.Sequential(nn.Linear(6, 3), nn.BatchNorm1d(3)).eval()
    split = reknit.split_const(torch.export.export(model, (X,)))
    gradients = [
        torch.autograd.grad(each(X).sum(), [*model.parameters()]) for each in (split, model)
    ]
    torch.testing.assert_close(*gradients)


def test_skip_keep_and_device():
    model = Model()
    traced = fx.symbolic_trace(model)
    split = reknit.split_const(traced, skip=lambda node: node.target == "tanh", keep="scale")
    assert calls(split.constant) == ["inner"]
    assert torch.equal(split(X), model(X))
    split = reknit.split_const(traced, settings={"fold.skip": ["sqrt"]}, device="meta")
    assert "sqrt" in calls(split.main)
    assert {value.device.type for value in split.fold()} == {"meta"}
    with pytest.raises(ZeroDivisionError):
        reknit.split_const(traced, skip=lambda node: 1 / 0)


def test_keywords_and_nested_inputs_of_an_exported_program():
    class Keywords(Model):
        def forward(self, pair, *, shift):
            return {"y": super().forward(pair[0] + pair[1], shift)}

    model, arguments, keywords = Keywords(), ([X, X],), {"shift": X}
    split = reknit.split_const(torch.export.export(model, arguments, keywords))
    torch.testing.assert_close(split(*arguments, **keywords), model(*arguments, **keywords))


def test_says_when_nothing_is_constant():
    with pytest.warns(UserWarning, match="nothing in the program is constant"):
        split = reknit.split_const(fx.symbolic_trace(lambda x: x.sin()))
    assert torch.equal(split(X), X.sin())


def bump(tensor):
    tensor.add_(1)


fx.wrap("bump")

# In each, `c` looks constant and is not, or must not outlast the call.
HAZARDS = {
    "returned": lambda m, x, c: (x, c),
    "returned as a view": lambda m, x, c: c.view_as(x[0]),
    "returned by a cast": lambda m, x, c: c.to(x.dtype),
    "written": lambda m, x, c: x * c.add_(x[0]),
    "written through a view": lambda m, x, c: (c.expand_as(x[:1]).add_(1), x * c)[1],
    "written by keyword": lambda m, x, c: x * torch.add(x[0], c, out=c),
    "written by a module": lambda m, x, c: (x * c, m.act(c.view(x.size(1))), x * c)[::2],
    "written by Python": lambda m, x, c: (bump(c), x * c)[1],
    "statistics": lambda m, x, c: (m.norm(x), x * m.norm.weight.exp() * c)[1],
    "functional statistics": lambda m, x, c: F.batch_norm(x, c, m.w, training=True) * c,
    "random": lambda m, x, c: x * F.dropout(c) * torch.rand_like(c),
}


@pytest.mark.parametrize("typed", [False, True], ids=["untyped", "typed"])
@pytest.mark.parametrize("hazard", HAZARDS)
def test_hazards_in_a_traced_module(hazard, typed):
    class Hazard(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.linspace(0.2, 2, 6), requires_grad=False)
            self.act, self.norm = nn.ReLU(inplace=True), nn.BatchNorm1d(6)

        def forward(self, x):
            return HAZARDS[hazard](self, x, self.w.log())

    with warnings.catch_warnings(action="ignore"):
        split = reknit.split_const(fx.symbolic_trace(Hazard()), (X,) if typed else None)
    assert_same_calls(Hazard(), split, lambda call: ((X + call,), {}))


def assert_same_calls(original, split, arguments):
    """State has other names in the split module, so only its effect on outputs is compared."""
    expected, actual = observe(original, arguments), observe(split, arguments)
    for call in (*expected, *actual):
        call.mutated.clear()
    assert first_difference(expected, actual, exact=True) is None


@pytest.mark.slow
@pytest.mark.parametrize("decompose", [False, True], ids=["exported", "decomposed"])
@pytest.mark.parametrize(
    "case", [c for c in load_cases(DEFAULT_CASES) if c.group == "fold"], ids=lambda c: c.name
)
def test_fold_cases(case, decompose):
    def export():
        program = torch.export.export(case.module(), case.arguments(0))
        return program.run_decompositions() if decompose else program

    with warnings.catch_warnings(action="ignore"):
        split = reknit.split_const(export())
    assert_same_calls(export().module(), split, lambda _: (case.arguments(0), {}))
