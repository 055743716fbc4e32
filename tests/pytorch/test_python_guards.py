"""A module that is specialised to its examples rejects other inputs."""

import copy
import pickle

import pytest
import torch
from torch import fx, nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import reknit

X = torch.randn(4, 6)


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.w, self.head = nn.Parameter(torch.randn(6)), nn.Linear(6, 2)

    def forward(self, input, rest, scale=2):
        joined = torch.cat(rest)[:8] + input[:8].float()
        return self.head(joined * self.w.exp() * scale)


def rejects(expected):
    return pytest.raises(AssertionError, match=f"reknit specialised this module to {expected}")


MISFITS = {
    r"`input` of shape \[4, 6\]": (X[:1], [X], 2),
    "`input` of dtype torch.float32": (X.double(), [X], 2),
    "`input` on cpu": (X.to("meta"), [X], 2),
    "`rest` of length 1": (X, [X, X], 2),
    r"`rest\[0\]` of shape": (X, [X[:1]], 2),
    "`scale` = 2": (X, [X], 3),
    "`scale` of type int": (X, [X], 2.0),
}

COPIES = {
    "itself": lambda module: module,
    "deepcopy": copy.deepcopy,
    "pickle": lambda module: pickle.loads(pickle.dumps(module)),
    "trace": fx.symbolic_trace,
    "optimize": reknit.optimize,
    "optimize a trace": lambda module: reknit.optimize(fx.symbolic_trace(module), (X, [X])),
    "split": lambda module: reknit.split_const(module, settings={"fold.transposes": True}),
}


@pytest.mark.filterwarnings("ignore:reknit. nothing in the program is constant")
@pytest.mark.parametrize("then", COPIES)
@pytest.mark.parametrize("door", [reknit.optimize, reknit.split_const])
def test_other_inputs_are_rejected(door, then):
    model = Model()
    result = door(fx.symbolic_trace(model), (X, [X]))
    if door is reknit.optimize or then in ("deepcopy", "pickle"):
        result = COPIES[then](result)
    strided = X.T.contiguous().T
    assert_close(result(strided, [X]), model(X, [X]))
    for expected, inputs in MISFITS.items():
        with rejects(expected):
            result(*inputs)


def test_the_result_can_be_exported_and_compiled():
    model = Model()
    result = reknit.optimize(fx.symbolic_trace(model), (X, [X]))
    exported = torch.export.export(result, (X, [X], 2)).module()
    compiled = torch.compile(result, backend="eager", fullgraph=True)
    for each in (exported, compiled):
        assert_close(each(X, [X], 2), model(X, [X]))


def test_the_result_can_be_scripted():
    result = reknit.optimize(fx.symbolic_trace(nn.Sequential(nn.Linear(6, 2))), (X,))
    with pytest.warns(FutureWarning):
        assert_close(torch.jit.script(result)(X), result(X))


def test_converted_weights_are_rejected():
    class Table(nn.Embedding):
        def forward(self, ids):
            return self.weight[ids].float() + 1

    ids = torch.tensor([0, 1])
    result = reknit.optimize(fx.symbolic_trace(Table(2, 3)), (ids,))
    with rejects("weights of dtype torch.float32"):
        result.half()(ids)


def test_training_is_rejected_once_eval_mode_was_relied_on():
    model = nn.Sequential(nn.Dropout(), nn.Tanh()).eval()
    result = reknit.optimize(fx.symbolic_trace(model), (X,))
    assert_close(result(X), X.tanh())
    with rejects("eval mode"):
        result.train()(X)


def test_recorded_sizes_are_checked_as_far_as_they_are_static():
    def body(x, y):
        return x[:, :8] + y * 1

    with rejects("`x_1` of shape"):
        reknit.optimize(make_fx(body, tracing_mode="fake")(X, X.clone()))(X[:2], X[:2])
    result = reknit.optimize(make_fx(lambda x, y: x * 1 + y, tracing_mode="symbolic")(X, X.clone()))
    assert_close(result(X[:2], X[:2]), 2 * X[:2])
    with rejects(r"`y_1.size\(0\)` = x_1.size\(0\)"):
        result(X, X[:1])


class Configured(nn.Module):
    def forward(self, batch, dtype, device):
        return torch.cat(batch["x"].split(2)).to(device, dtype)


@pytest.mark.parametrize(
    ("expected", "misfit"),
    [
        (r"`batch\['x'\]` of shape", ({"x": X[:2]}, torch.float64, X.device)),
        ("`dtype` = torch.float64", ({"x": X}, torch.float16, X.device)),
        ("`device` = cpu", ({"x": X}, torch.float64, torch.device("meta"))),
    ],
)
def test_dicts_dtypes_and_devices(expected, misfit):
    examples = ({"x": X}, torch.float64, X.device)
    optimized = reknit.optimize(fx.symbolic_trace(Configured()), examples)
    assert_close(optimized(*examples), X.double())
    with rejects(expected):
        optimized(*misfit)
