"""What rules see of the metadata of FX nodes."""

import dataclasses

import pytest
import torch
from torch._dynamo.backends.common import aot_autograd
from torch._inductor import config

import reknit
from python_checks import Function, calls
from reknit._tags import tags_of

X = torch.randn(4)


@dataclasses.dataclass
class Scale:
    factor: float


def rule(guard, rewrite="y = sub(a, b)"):
    match = "    match:\n        a = sin(x)\n        b = cos(x)\n        y = add(a, b)\n"
    return {"own": f"rule own:\n{match}    where: {guard}\n    rewrite:\n        {rewrite}\n"}


def tagged(first, second):
    program = torch.export.export(Function(lambda x: x.sin() + x.cos()), (X,))
    _, sin, cos, add, _ = program.graph.nodes
    sin.meta["key"], cos.meta["key"], add.meta["key"] = first, second, first
    return program


@pytest.mark.parametrize(
    "tag", [{0: object()}, [], X, 2**64, Scale(1.0), torch.device("cpu")], ids=type
)
def test_metadata_of_any_type_is_seen_and_stays_as_it_is(tag):
    result = reknit.optimize(tagged(tag, tag), rules=rule('"key" in y.meta'))
    assert calls(result) == ["sin", "cos", "sub"]
    for node in list(result.graph.nodes)[1:-1]:
        assert node.meta["key"] is tag
        assert "custom" not in node.meta


@pytest.mark.parametrize(
    ("first", "second", "equal"),
    [
        ({0: [Scale(1.0)]}, {0: [Scale(1.0)]}, True),
        ({0: [Scale(1.0)]}, {0: [Scale(2.0)]}, False),
        ([1], [1.0], False),
        (X, X + 1, False),
        (object(), object(), False),
    ],
)
def test_tags_are_equal_only_for_equal_values(first, second, equal):
    result = reknit.optimize(tagged(first, second), rules=rule('a.meta["key"] == b.meta["key"]'))
    assert ("sub" in calls(result)) == equal


def test_bookkeeping_is_no_tag():
    found = []

    def look(graph):
        found.append({key for n in graph.nodes if n.op != "output" for key in tags_of(n) or ()})

    def compiler(module, inputs):
        look(module.graph)
        return module

    model, x = torch.nn.Linear(4, 4, bias=False), torch.randn(2, 4)
    look(torch.export.export(model, (x,)).run_decompositions().graph)
    for backend in (compiler, aot_autograd(fw_compiler=compiler)):
        torch.compiler.reset()
        with torch.no_grad():
            torch.compile(model, backend=backend)(x)
    with config.patch(post_grad_custom_post_pass=look, fx_graph_cache=False), torch.no_grad():
        torch.compile(model)(x)
    assert found == [set()] * 4


@pytest.mark.parametrize(
    ("guard", "holds"),
    [
        ('y.meta["key"][0].factor == 2.0', True),
        ('0 in y.meta["key"] and 1 not in y.meta["key"] and len(y.meta["key"]) == 2', True),
        ('y.meta["key"]["sizes"][-1] == 3 and sum(y.meta["key"]["sizes"]) == 5', True),
        ('y.meta["key"][1].factor == 2.0', False),
        ('y.meta["key"][0].absent != 2.0', False),
        ('"nn_module_stack" in y.meta and y.meta["val"].ndim == 1', True),
    ],
)
def test_items_and_attributes_of_objects_are_read(guard, holds):
    tag = {0: Scale(2.0), "sizes": (2, 3)}
    assert ("sub" in calls(reknit.optimize(tagged(tag, tag), rules=rule(guard)))) == holds


def test_an_object_is_copied_to_another_node():
    scale = Scale(2.0)
    copying = rule('"own" not in y.meta', 'y.meta["own"] = b.meta["key"][0]')
    *_, add, _ = reknit.optimize(tagged(None, {0: scale}), rules=copying).graph.nodes
    assert add.meta["own"] is scale
