"""Any valid name or value of an argument passes through."""

import subprocess
import sys

import pytest
import torch
from torch import fx, nn
from torch.testing import assert_close

import reknit
from python_checks import Function, calls, optimized

X = torch.randn(4, 6)


def module_with_arguments(first, second):
    scope = {"torch": torch, "__name__": __name__}
    exec(
        f"def forward(self, {first}, {second}):\n"
        f"    pieces = {first}.split(1, 1)\n"
        f"    joined = torch.cat([pieces[i] for i in range(3)], 1)\n"
        f"    return joined * {second}.narrow(1, 0, 3) + self.w.tanh().sum()",
        scope,
    )
    model = type("Named", (nn.Module,), {"forward": scope["forward"]})()
    model.w = nn.Parameter(torch.randn(3))
    return model


@pytest.mark.parametrize(
    "names",
    [("input", "slice"), ("slice_1", "sum"), ("self_1", "constant"), ("sum_1", "type")],
    ids="-".join,
)
def test_names(names):
    model, keywords = module_with_arguments(*names), {names[1]: X + 1}
    expected = model(X, **keywords)
    program, traced = torch.export.export(model, (X,), keywords), fx.symbolic_trace(model)
    result = reknit.optimize(program)
    assert result.graph_signature.user_inputs == program.graph_signature.user_inputs
    assert not {"cat", "tanh"} & {*calls(result)}
    for each in (
        result.module(),
        reknit.optimize(program.module()),
        reknit.optimize(traced, (X, X)),
        reknit.split_const(program),
        reknit.split_const(traced, (X, X)),
    ):
        assert_close(each(X, **keywords), expected)


def test_an_unsigned_64_bit_scalar():
    def body(x):
        return torch.cat((x * 0x9E3779B97F4A7C15).split(2)) + x * 0x9E3779B97F4A7C16

    x = torch.arange(4)
    program = torch.export.export(Function(body), (x,))
    for result in (
        reknit.optimize(program).module(),
        reknit.optimize(fx.symbolic_trace(body), (x,)),
    ):
        assert "cat" not in calls(result)
        assert_close(result(x), body(x))


RENAMED = """
import torch, reknit
from torch._subclasses import FakeTensorMode
torch.utils.backend_registration._setup_privateuseone_for_python_backend("npu")
aten, graph = torch.ops.aten, torch.fx.Graph()
x = graph.placeholder("x")
y = graph.call_function(aten._to_copy.default, (x,), {"device": torch.device("npu:0")})
graph.output(z := graph.call_function(aten.sin.default, (y,)))
with FakeTensorMode():
    x.meta["val"] = torch.empty(2)
    y.meta["val"], z.meta["val"] = (torch.empty(2, device="npu:0") for _ in range(2))
module = torch.fx.GraphModule({}, graph)
assert reknit.optimize(module).code == module.code
"""


@pytest.mark.slow
def test_a_renamed_device(build_directory):
    """In a process of its own, since the name is for good."""
    subprocess.run([sys.executable, "-c", RENAMED], cwd=build_directory / "python", check=True)


def test_a_call_that_needs_the_data_of_its_examples():
    traced = fx.symbolic_trace(lambda x, at: x.tensor_split(at)[0] + 1)
    result = reknit.optimize(traced, (X, torch.tensor([2, 3])))
    assert_close(result(X, torch.tensor([1, 3])), X[:1] + 1)


def test_a_signature_that_is_dropped_gets_a_note():
    model = Function(lambda m, x: x.sin() * m.inner(x), inner=Function(lambda x: x.sin() + 1))
    program = torch.export.export(model, (X,), preserve_module_call_signature=("inner",))
    _, report = optimized(program)
    assert any("call signature of `inner`" in note for note in report.notes)
