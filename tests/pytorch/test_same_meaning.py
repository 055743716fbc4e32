"""Programs whose record misleads, or whose tensors are more than their elements, beside PyTorch."""

import pytest
import torch
from torch import fx, nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan
from torch.export import Dim
from torch.testing import assert_close

import reknit as package
from python_checks import Function, calls
from reknit._inductor import backend

pytestmark = pytest.mark.usefixtures("rare_collections")


def ramp(*shape):
    return torch.linspace(0.25, 2, torch.Size(shape).numel()).view(shape)


def export(model, x, rows=None):
    shapes = rows and (({0: rows},),)
    return torch.export.export(model, (x,), dynamic_shapes=shapes)


@pytest.fixture
def rewritten(run, tmp_path):
    """What the command and `optimize` each make of an exported program."""

    def rewritten(program):
        torch.export.save(program, tmp_path / "in.pt2")
        run("opt", "in.pt2", "-o", "out.pt2")
        return torch.export.load(tmp_path / "out.pt2"), package.optimize(program)

    return rewritten


def compiled(function):
    torch.compiler.reset()
    options = {"backend": "aot_eager"}
    return torch.compile(function, backend=backend, options=options, fullgraph=True)


SMALL_SIZES = {
    "negative dimension behind squeeze": lambda x: x.squeeze(0).cumsum(-2),
    "idle squeeze": lambda x: x.squeeze(0).sin(),
    "like a slice": lambda x: torch.ones_like(x[:2]) * 3,
    "slice of a slice": lambda x: x[-2:][:1].sin(),
    "cond": lambda x: torch.cond(x.shape[0] >= 2, torch.sin, torch.cos, (x,)),
}


@pytest.mark.parametrize("name", SMALL_SIZES)
def test_a_dynamic_size_of_zero_or_one(name, rewritten):
    """Export assumes a size of 2 or more, and the program then runs with less."""
    body = SMALL_SIZES[name]
    program = export(Function(lambda x: body(x.tanh().neg().neg())), ramp(5, 3, 4), Dim.AUTO)
    original = program.module(check_guards=False)
    for result in rewritten(program):
        assert "neg" not in calls(result)
        module = result.module(check_guards=False)
        for rows in (0, 1, 2, 5):
            assert_close(module(ramp(rows, 3, 4)), original(ramp(rows, 3, 4)))


def test_an_untouched_call_keeps_its_spelling(rewritten):
    def body(x):
        return x.neg().neg()[:, -3:].transpose(-1, -2).softmax(-1)

    def spelling(program):
        nodes = program.graph.find_nodes
        ops = torch.ops.aten.slice.Tensor, torch.ops.aten.transpose.int, torch.ops.aten.softmax.int
        return [node.args[1:] for op in ops for node in nodes(op="call_function", target=op)]

    program = export(Function(body), ramp(2, 5))
    for result in rewritten(program):
        assert "neg" not in calls(result)
        assert spelling(result) == spelling(program)


def packed(x):
    return x.clone(memory_format=torch.contiguous_format)


OTHER_STRIDES = {
    "view of a copy": lambda x: packed(x).view(-1).sin(),
    "view behind elementwise ops": lambda x: packed(x.cos()).sin().view(-1),
    "write behind a reshape": lambda x: x.clone().mT.flatten().mul_(3),
    "rejoined pieces": lambda x: torch.cat(x.split(2), 0).view(-1).sin(),
}


@pytest.mark.parametrize("name", OTHER_STRIDES)
def test_an_input_with_other_strides(name, rewritten):
    body = OTHER_STRIDES[name]
    for result in rewritten(export(Function(body), ramp(4, 6))):
        for x in ramp(6, 4).T, ramp(4, 12)[:, ::2], ramp(6).expand(4, 6):
            before = x.clone()
            assert_close(result.module()(x), body(before.clone()))
            assert_close(x, before)


def flat_rows_by_map(x):
    return map_rows(lambda row: packed(row).view(-1).sin(), x.mT)


def flat_rows_by_scan(x):
    def step(total, row):
        flat = packed(row).view(-1)
        return total + flat, flat.sin()

    return scan(step, torch.zeros(12), x.mT)


@pytest.mark.parametrize("body", [flat_rows_by_map, flat_rows_by_scan])
def test_rows_that_are_only_recorded_as_contiguous(body, rewritten):
    x = ramp(2, 4, 3)
    program = export(Function(body), x)
    for result in rewritten(program):
        assert_close(result.module()(x), program.module()(x))


def test_group_norm_keeps_a_format_that_its_fake_kernel_drops():
    traced = fx.symbolic_trace(lambda x: torch.group_norm(x, 3).contiguous().view(-1).sin())
    x = ramp(2, 6, 2, 2).contiguous(memory_format=torch.channels_last)
    assert_close(package.optimize(traced, (x,))(x), traced(x))


def test_an_input_of_another_dtype_is_still_rejected(rewritten):
    """Without the check and the cast, the bytes would wrap around."""
    for result in rewritten(export(Function(lambda x: x.float() + x.float()), ramp(2))):
        with pytest.raises(RuntimeError, match="dtype mismatch"):
            result.module()(torch.tensor([130, 250], dtype=torch.uint8))


def test_a_program_that_was_exported_under_autocast(rewritten):
    model = Function(lambda m, x: m.layer(x) * m.gain, layer=nn.Linear(4, 2), gain=ramp(2))
    with torch.autocast("cpu"):
        for result in rewritten(export(model, ramp(3, 4))):
            assert_close(result.module()(ramp(3, 4)), model(ramp(3, 4)))


def test_an_output_does_not_get_the_conjugate_bit(rewritten):
    x = torch.complex(ramp(3), ramp(3))
    for result in rewritten(export(Function(lambda x: x.square().conj().clone()), x)):
        assert_close(result.module()(x).numpy(), x.square().numpy().conj())


def test_the_negative_bit_of_a_weight_is_not_folded_away():
    model = Function(lambda m, x: x * torch._neg_view(m.gain), gain=ramp(3))
    assert_close(package.optimize(export(model, ramp(3))).module()(ramp(3)), -ramp(3).square())


def test_an_input_that_is_a_view_of_written_state(rewritten):
    def tick(m, last):
        kept = last.clone()
        m.clock.add_(2)
        return m.clock.view(-1), m.clock - kept

    for result in rewritten(export(Function(tick, clock=torch.zeros(2)), torch.zeros(2))):
        module = result.module()
        now, _ = module(torch.zeros(2))
        assert module(now)[1].tolist() == [2, 2]


def gradient(function):
    x = ramp(4).requires_grad_()
    return torch.autograd.grad(function(x).sum(), x)


@pytest.mark.parametrize(
    "twin", [lambda h: h.view(4), torch.clone, lambda h: h * 1], ids=["view", "clone", "product"]
)
def test_a_hook_reaches_only_its_own_tensor(twin):
    def body(x):
        h = x.sin()
        scaled = twin(h)
        scaled.register_hook(lambda grad: grad * 10)
        return scaled * h

    assert_close(gradient(compiled(body)), gradient(body))


def test_the_caller_may_write_to_a_copy_of_a_saved_tensor(rewritten):
    def body(x):
        return x.exp().clone()

    modules = [result.module() for result in rewritten(export(Function(body), ramp(4)))]
    for function in compiled(body), *modules:
        assert_close(gradient(lambda x, f=function: f(x).add_(1)), gradient(body))


def test_a_written_slice_does_not_become_one_of_several_views(rewritten):
    def body(x):
        h = x.sin()
        low = h.chunk(2)[0].neg()
        return low + h[2:].mul_(3)

    for result in rewritten(export(Function(body), ramp(4))):
        assert_close(gradient(result.module()), gradient(body))


def test_outputs_stay_apart_across_a_graph_break():
    def function(x):
        base = x.sin()
        first, second = base.expand(3), base.expand(3)
        torch._dynamo.graph_break()
        first.requires_grad_()
        return second * 2

    torch.compiler.reset()
    result = torch.compile(function, backend=backend, options={"backend": "eager"})
    assert result(ramp(3)).requires_grad == function(ramp(3)).requires_grad
