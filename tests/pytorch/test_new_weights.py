"""What is folded or fused behaves as the weights that it replaces, beside PyTorch."""

import pytest
import torch
from torch import nn
from torch.export.experimental import _export_forward_backward
from torch.testing import assert_close

import reknit as package
from python_checks import Function, calls, lifted_inputs

pytestmark = pytest.mark.usefixtures("rare_collections")

X = torch.linspace(-1, 2, 12).view(3, 4)


@pytest.fixture(params=["command", "optimize"])
def rewritten(request, run, tmp_path):
    """What one of the two doors makes of a model, once it is exported."""

    def rewritten(model, x, keep=()):
        program = torch.export.export(model, (x,))
        if request.param == "optimize":
            return package.optimize(program, keep=keep)
        torch.export.save(program, tmp_path / "in.pt2")
        run("opt", "in.pt2", "-o", "out.pt2", *(f"--keep={glob}" for glob in keep))
        return torch.export.load(tmp_path / "out.pt2")

    return rewritten


def normed_layer_and_head():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Tanh(), nn.Linear(5, 2))
    model(X)  # Gives it statistics.
    return model.eval()


def test_folded_weights_follow_a_conversion(rewritten):
    model = normed_layer_and_head()
    result = rewritten(model, X)
    assert "batch_norm" not in calls(result)
    found = result.module().double()(X.double())
    assert_close(found, model.double()(X.double()), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("keep", "trainable"), [((), []), (("3.bias",), ["3.bias"])], ids=["none", "kept"]
)
def test_only_kept_parameters_stay_trainable(rewritten, keep, trainable):
    module = rewritten(normed_layer_and_head(), X, keep).module()
    assert [name for name, value in module.named_parameters() if value.requires_grad] == trainable


def read_and_folded(m, x):
    return x * m.weight + m.weight.square()


def decided_and_read(m, x):
    return torch.cond(m.weight, torch.relu, torch.tanh, (x,)) * m.weight


@pytest.mark.parametrize(
    ("body", "weight", "gone"),
    [(read_and_folded, X[0].clone(), "square"), (decided_and_read, torch.tensor(True), "cond")],
    ids=["folded", "flag"],
)
def test_the_old_state_dict_is_rejected(rewritten, body, weight, gone):
    """A load would change only one of the weight's two uses."""
    model = Function(body, weight=weight)
    result = rewritten(model, X)
    assert gone not in calls(result)
    module = result.module()
    assert_close(module(X), model(X))
    module.load_state_dict(module.state_dict())
    with pytest.raises(RuntimeError, match="Missing key"):
        module.load_state_dict(model.state_dict())


def test_a_parameter_with_a_gradient_output_is_not_constant():
    model = Function(lambda m, x: (x * m.gain.exp()).sum(), gain=nn.Parameter(X[0].clone()))
    joint = _export_forward_backward(torch.export.export(model, (X,)))
    result = package.optimize(joint)
    assert result.graph_signature.parameters == ("gain",)
    trained, (_, *others) = X[1], lifted_inputs(result, [X])
    assert_close(result.graph_module(trained, *others), joint.graph_module(trained, X))


@pytest.mark.parametrize(
    ("row", "scale", "x", "fuses"),
    [
        ([100, -99], 512, 1, True),
        ([500, -499], 512, 1, False),
        ([0.003, 0.005], 1e-5, 30000, False),
        ([3, -2], torch.inf, 1, False),
    ],
    ids=["in range", "overflow", "underflow", "infinite"],
)
def test_a_scale_goes_into_halves_only_within_their_range(rewritten, row, scale, x, fuses):
    model = Function(
        lambda m, x: nn.functional.linear(x, m.weight) * m.scale,
        weight=torch.tensor([row]).half(),
        scale=torch.tensor([scale]).half(),
    )
    x = torch.full((1, 2), x).half()
    result = rewritten(model, x)
    assert ("mul" not in calls(result)) == fuses
    assert_close(result.module()(x), model(x), rtol=1e-2, atol=0)


@pytest.mark.parametrize("op", ["mm", "bmm", "addmm"])
def test_a_decomposed_product_has_terms_beyond_the_range_of_halves(op):
    a, b = torch.tensor([512.0, -511.0]).repeat(3, 1).half(), torch.full((2, 2), 256.0).half()
    inputs = {"mm": (a, b), "bmm": (a[:, None], b.repeat(3, 1, 1)), "addmm": (b[0].clone(), a, b)}
    program = torch.export.export(Function(getattr(torch, op)), inputs[op])
    settings = {"decompose_mm.min_first": 3}
    result = package.optimize(program, enable="decompose_mm", settings=settings)
    assert op not in calls(result)
    assert_close(result.module()(*inputs[op]), getattr(torch, op)(*inputs[op]))


INTEGERS = {
    "arange": lambda: (torch.arange(0, 30, 0.3) / 0.3).long(),
    "linspace": lambda: (torch.linspace(0, 1, 101)[:100] * 100).floor().long(),
    "logarithm": lambda: (torch.arange(100.0).mul(0.1).exp().log() * 10).long(),
}


@pytest.mark.parametrize("name", INTEGERS)
def test_a_last_bit_that_decides_an_integer_is_eagers(rewritten, name):
    x = torch.zeros(100, dtype=torch.int64)
    result = rewritten(Function(lambda x: x + INTEGERS[name]()), x)
    assert torch.equal(result.module()(x), INTEGERS[name]())


def test_the_command_tells_what_left_the_state_dict_and_what_kept_nothing(run, tmp_path):
    model = normed_layer_and_head()
    torch.export.save(torch.export.export(model, (X,)), tmp_path / "in.pt2")
    done = run("opt", "in.pt2", "-o", "out.pt2", "--keep", "3.*", "--keep", "4.*")
    left = model.state_dict().keys() - torch.export.load(tmp_path / "out.pt2").state_dict.keys()
    assert f"{len(left)} weights left the state dict" in done.stdout + done.stderr
    assert "nothing is kept by `4.*`" in done.stderr
    assert "`3.*`" not in done.stderr


def test_an_inlined_branch_can_be_unflattened(rewritten):
    model = nn.Sequential(Function(decided_and_read, weight=torch.tensor(True)))
    result = rewritten(model, X)
    assert "cond" not in calls(result)
    assert_close(torch.export.unflatten(result)(X), model(X))
