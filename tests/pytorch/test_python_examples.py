"""The example values of a result are those that the program's own fake mode would have made."""

from contextlib import nullcontext

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.export import Dim, export
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_leaves

import reknit
from python_checks import Function, graphs, optimized
from reknit import _examples, _fakes

X = torch.randn(6, 8)


def views_and_weights(m, x):
    h = x @ m.folded.tanh().t() + m.frozen[2:].view(2, 4).view(8)
    band = torch.cat(h.split(2, 1)[1:3], 1)
    return band.t().unsqueeze(0).sin(), torch.stack(h.unbind(1)[2:5]).cos()


def model():
    weights = {"folded": torch.randn(8, 8), "frozen": torch.randn(10)}
    return Function(views_and_weights, **{k: torch.nn.Parameter(w) for k, w in weights.items()})


def dynamic():
    return export(model(), (X,), dynamic_shapes=[({0: Dim("n", min=3)},)])


def sized_by_data(x):
    rows = x[x[:, 0] > 0]
    return torch.cat(rows.split(2, 1)[1:3], 1).sin()


def constant_view(x):
    return x + torch.tensor([2.0]).view(1, 1).view(1, 1, 1)


def dynamo_module(body, x):
    modules = []
    torch._dynamo.reset()
    torch.compile(body, backend=lambda module, _: modules.append(module) or module)(x)
    return modules[0]


def bands(x):
    return torch.cat(x.conj().sin().split(2, 1)[1:3], 1).t().cos()


def on_a_fake_gpu():
    with FakeTensorMode():
        x = torch.empty(6, 8, device="cuda")
    return make_fx(bands, tracing_mode="fake")(x)


PROGRAMS = {
    "exported": lambda: export(model(), (X,)),
    "decomposed": lambda: export(model(), (X,)).run_decompositions(),
    "dynamic": dynamic,
    "dynamic_decomposed": lambda: dynamic().run_decompositions(),
    "unlifted": lambda: dynamic().module(),
    "sized_by_data": lambda: export(Function(sized_by_data), (X,)),
    "draft": lambda: torch.export.draft_export(model(), (X,)),
    "cuda": on_a_fake_gpu,
    "constant": lambda: make_fx(constant_view, tracing_mode="fake")(X),
    "trained": lambda: dynamo_module(bands, X.clone().requires_grad_()),
    "complex": lambda: dynamo_module(bands, X.to(torch.complex64)),
}


def examples(program):
    return [
        example
        for graph in graphs(getattr(program, "graph_module", program))
        for node in graph.nodes
        for example in tree_leaves(node.meta.get("example_value", node.meta.get("val")))
        if isinstance(example, torch.Tensor)
    ]


def facts(program):
    """Objects and storages are numbered as they come, which shows what is shared."""
    numbers = {}

    def number(identity):
        return numbers.setdefault(identity, len(numbers))

    return [
        (
            (type(t), getattr(t, "fake_mode", None), t.dtype, t.device, torch._C._dispatch_keys(t)),
            str((t.shape, t.stride(), t.storage_offset())),
            (
                number(id(t)),
                number(t.untyped_storage()._cdata),
                t._is_view() and number(id(t._base)),
            ),
            (t.requires_grad, t.is_leaf, type(t.grad_fn), t.is_inference(), t.is_conj()),
            [getattr(t, known, None) is None for known in ("constant", "real_tensor")],
        )
        for t in examples(program)
    ]


def environment(program):
    shapes = next(t for t in examples(program) if isinstance(t, FakeTensor)).fake_mode.shape_env
    parts = ["guards", "var_to_range", "replacements", "deferred_runtime_asserts"]
    return [str(getattr(shapes, part, None)) for part in [*parts, "pending_fresh_unbacked_symbols"]]


@pytest.fixture(scope="module", params=PROGRAMS)
def program(request):
    return PROGRAMS[request.param]()


@pytest.mark.parametrize("mode", [nullcontext, torch.no_grad, torch.inference_mode])
def test_examples_are_those_of_the_mode(program, mode, monkeypatch):
    before = facts(program), environment(program)
    with mode():
        result = reknit.optimize(program)
        assert (facts(program), environment(program)) == before
        monkeypatch.setattr(_examples, "factory_for", _fakes.Factory)
        expected = reknit.optimize(program)
    assert {*map(id, examples(result))} - {*map(id, examples(program))}, "this needs new examples"
    assert facts(result) == facts(expected)


def test_the_mode_is_spared(monkeypatch):
    program = dynamic().run_decompositions()
    monkeypatch.setattr(FakeTensorMode, "dispatch", None)
    assert optimized(program)[1].fired
