"""The `torch.compile` backend and the pass for Inductor's hooks."""

import copy
import pickle
import re
from pathlib import Path

import pytest
import torch
from torch import nn
from torch._inductor import config
from torch._inductor.graph import GraphLowering
from torch.utils._pytree import tree_leaves

import reknit
import zoo
from python_checks import calls
from reknit._inductor import backend

X = torch.randn(4, 6)


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


class Trainable(nn.Module):
    """Holds what would fold, fuse or merge if weights were constant and gradients did not count."""

    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(6, 6))
        self.linear, self.norm = nn.Linear(6, 6), nn.BatchNorm1d(6).eval()

    def forward(self, x):
        y = torch.cat((x @ self.w.t().tanh()).split(2, 1), 1)
        with torch.no_grad():
            frozen, copied = y.sin(), y * 1
        return self.norm(self.linear(y.sin() * frozen + copied + y.detach().clone()))


def test_training_gives_eagers_gradients_and_weights():
    eager, reports = Trainable(), []
    model = copy.deepcopy(eager)
    options = {"backend": "aot_eager", "on_report": reports.append}
    compiled = torch.compile(model, backend=backend, options=options, fullgraph=True)
    for _ in range(2):
        for each in (eager, compiled):
            optimizer = torch.optim.SGD(each.parameters(), lr=0.1)
            optimizer.zero_grad()
            each(X).square().mean().backward()
            optimizer.step()
        for expected, actual in zip(eager.parameters(), model.parameters(), strict=True):
            torch.testing.assert_close((actual, actual.grad), (expected, expected.grad))
    assert [report.copied_bytes_saved >= X.nbytes for report in reports] == [True]


def test_a_shared_step_of_an_index_stays_in_its_grad_mode():
    def body(x):
        corner, row = x[0, 1], x[0]
        with torch.no_grad():
            frozen = row.sin()
        return (row * frozen + corner).sum()

    x = X.clone().requires_grad_()
    compiled = torch.compile(body, backend=backend, options={"backend": "eager"})
    torch.testing.assert_close(*(torch.autograd.grad(each(x), x) for each in (compiled, body)))


def test_graph_breaks_and_changing_sizes():
    def body(x):
        y = torch.cat(x.split(2, 1), 1).sin()
        torch._dynamo.graph_break()
        return torch.stack(y.unbind(1), 1).view(x.shape[0], -1).cos()

    seen = []

    def record(module, inputs):
        seen.extend(calls(module))
        return module

    compiled = torch.compile(body, backend=backend, options={"backend": record})
    for rows in (4, 5, 9, 1):
        x = torch.randn(rows, 6)
        assert torch.equal(compiled(x), x.sin().cos())
    assert {"sin", "cos"} <= {*seen}
    assert not {"cat", "stack"} & {*seen}


def swap(target):
    return {"own": f"rule swap:\n  match: y = mm(a, b)\n  where: a != b\n  rewrite: y = {target}\n"}


# Inductor has only `mm` to call here, and so compiles no C++.
@pytest.mark.parametrize(
    "hook", ["pre_grad_custom_pass", "post_grad_custom_pre_pass", "post_grad_custom_post_pass"]
)
def test_hooks_and_inductors_cache_follow_the_rule_text(hook):
    a, b = torch.randn(3, 3), torch.randn(3, 3)
    for target, expected in (("mm(a, a)", a @ a), ("mm(b, b)", b @ b)):
        torch.compiler.reset()
        with config.patch({hook: reknit.InductorPass(rules=swap(target))}):
            torch.testing.assert_close(torch.compile(lambda a, b: torch.mm(a, b))(a, b), expected)


@pytest.mark.parametrize(
    "rewrite",
    [
        "clamp(x, 0, 6)",
        "hardtanh(x, 0, 6)",
        "view(gelu(leaky_relu(x, 0.5)), [4, 6]) + full_like(x, 2)",
        "native_layer_norm(x, [6], None, None, 0.1)[0]",
    ],
)
def test_inductor_can_lower_what_a_rule_emits(rewrite, monkeypatch):
    def stop(self):
        raise RuntimeError("lowering is done")

    monkeypatch.setattr(GraphLowering, "compile_to_module", stop)  # Spares the C++ compiler.
    reports = []
    rules = {"own": f"rule own:\n  match: y = sin(x)\n  rewrite: y = {rewrite}\n"}
    options = {
        "post_grad_custom_post_pass": reknit.InductorPass(rules=rules, on_report=reports.append),
        "fx_graph_cache": False,
        "cpp.vec_isa_ok": False,
    }
    with pytest.raises(Exception, match="lowering is done"):
        torch.compile(lambda x: x.sin(), options=options)(X)
    assert reports[0].fired["own"] == 1


def test_cache_key(tmp_path):
    (file := tmp_path / "own.rules").write_text(swap("mm(a, a)")["own"])
    first = reknit.InductorPass(rules=file)
    assert first.uuid() == reknit.InductorPass(rules=file).uuid()
    assert first.uuid() == pickle.loads(pickle.dumps(first)).uuid()
    assert first.uuid() != reknit.InductorPass(rules=file, disable="cse").uuid()
    file.write_text(swap("mm(b, b)")["own"])
    assert first.uuid() != reknit.InductorPass(rules=file).uuid()


@pytest.mark.slow
@pytest.mark.parametrize("hook", [None, "pre_grad_custom_pass", "post_grad_custom_pre_pass"])
def test_training_through_inductor(hook):
    eager, reports = Trainable(), []
    model = copy.deepcopy(eager)
    if hook:
        patches = {hook: reknit.InductorPass(on_report=reports.append)}
        compiled = torch.compile(model, options=patches)
    else:
        compiled = torch.compile(model, backend=backend, options={"on_report": reports.append})
    with config.patch(fx_graph_cache=False):
        for each in (eager, compiled):
            each(X).square().mean().backward()
    assert any(report.fired for report in reports)
    for expected, actual in zip(eager.parameters(), model.parameters(), strict=True):
        torch.testing.assert_close(actual.grad, expected.grad)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dlrm", "gpt2", "swin", "t5"])
def test_real_models_with_dynamic_sizes(name):
    model, inputs, _ = zoo.build(name)
    reports = []
    options = {"backend": "eager", "on_report": reports.append}
    compiled = torch.compile(model, backend=backend, options=options, dynamic=True)

    def step(each):
        outputs = tree_leaves(each(*inputs))
        loss = sum(output.square().mean() for output in outputs)
        return outputs, torch.autograd.grad(loss, [*model.parameters()], materialize_grads=True)

    torch.testing.assert_close(step(compiled), step(model))
    assert any(report.fired for report in reports)


def test_the_manuals_examples(monkeypatch):
    monkeypatch.setitem(torch._dynamo.backends.registry._COMPILER_FNS, "reknit", backend)
    monkeypatch.setitem(torch._dynamo.backends.registry._BACKENDS, "reknit", None)
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    examples = re.findall(r"(?s)```python\n(.*?)```", page)
    assert examples
    exec("\n".join(examples), {"__name__": __name__})
