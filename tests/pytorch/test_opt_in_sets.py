"""`scalar_tensor`, `decompose_mm` and `pad_mm` on real exports, with PyTorch as the oracle."""

import subprocess
from dataclasses import dataclass

import pytest
import torch
from torch.export import ExportedProgram

from archive import beyond_core, operators
from behaviour import first_difference, observe, stride_difference

TAG = "vkdg_is_scalar_tensor"
WARNING = "plain PyTorch could not run it"
SCALAR_CHAIN = {"item", "_local_scalar_dense", "_assert_scalar", "sym_constrain_range_for_size"}
PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.bmm.default, torch.ops.aten.addmm.default)


class Function(torch.nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body

    def forward(self, *inputs):
        return self.body(*inputs)


@dataclass
class Run:
    before: ExportedProgram
    path: object
    said: str

    def load(self):
        return torch.export.load(self.path)

    def same_behaviour(self, exact):
        """The result, once it is seen to do what the original does."""
        after = self.load()
        expected, actual = (
            observe(program.module(), lambda _: self.before.example_inputs)
            for program in (self.before, after)
        )
        assert first_difference(expected, actual, exact) is None
        assert stride_difference(expected, actual) is None
        return after


@pytest.fixture(params=["exported", "decomposed"])
def form(request):
    return request.param


@pytest.fixture
def optimize(reknit, tmp_path, form):
    def run(body, inputs, *flags):
        program = torch.export.export(Function(body), inputs)
        if form == "decomposed":
            program = program.run_decompositions()
        source, target = tmp_path / "in.pt2", tmp_path / "out.pt2"
        torch.export.save(program, source)
        process = subprocess.run(
            [reknit, "opt", source, "-o", target, *flags], capture_output=True, text=True
        )
        assert process.returncode == 0, process.stderr
        return Run(program, target, process.stdout + process.stderr)

    return run


def randn(*shapes):
    generator = torch.Generator().manual_seed(0)
    return tuple(torch.randn(shape, generator=generator) for shape in shapes)


def tagged_calls(program, tag=TAG):
    return [str(n.target) for n in program.graph.nodes if n.meta.get("custom", {}).get(tag)]


def checked(scalar):
    torch._check(scalar >= 0)
    torch._check(2 * scalar + 1 <= 99)
    return scalar


INTEGERS = torch.arange(6).reshape(2, 3)


def test_a_selected_scalar_gives_way_to_its_tagged_tensor(optimize):
    def body(t, x):
        return x * checked(t.abs()[0].item())

    run = optimize(body, (torch.tensor([3]), INTEGERS), "--enable", "scalar_tensor")
    assert "_assert_scalar" in operators(run.before)
    after = run.same_behaviour(exact=True)
    assert set(operators(after)) == {"abs", "mul"}
    assert tagged_calls(after) == ["aten.abs.default"]
    assert WARNING not in run.said


def test_an_input_is_tagged_under_the_name_that_the_option_gives(optimize):
    flags = ["--enable", "scalar_tensor", "--set", "scalar_tensor.tag=etvk_is_scalar_tensor"]
    run = optimize(lambda t, x: x + t[0].item(), randn(1, (2, 3)), *flags)
    after = run.same_behaviour(exact=True)
    assert set(operators(after)) == {"add"}
    assert "etvk_is_scalar_tensor" in str(after.graph_module.meta["custom"])
    assert TAG not in str(after.graph_module.meta["custom"])


def test_other_scalars_give_way_to_their_operand_untagged(optimize):
    def body(many, one, x):
        return x * checked(many.abs()[1].item()) + one.abs().item()

    inputs = (torch.tensor([3, 4]), torch.tensor(5), INTEGERS)
    after = optimize(body, inputs, "--enable", "scalar_tensor").same_behaviour(exact=True)
    assert operators(after) == {"abs": 2, "slice": 1, "squeeze": 1, "mul": 1, "add": 1}
    assert not tagged_calls(after)


def test_scalars_stay_unless_the_set_is_enabled(optimize):
    run = optimize(lambda t, x: x * checked(t[0].item()), (torch.tensor([3]), INTEGERS))
    after = run.same_behaviour(exact=True)
    assert SCALAR_CHAIN & set(operators(after)) == SCALAR_CHAIN & set(operators(run.before))


@pytest.mark.parametrize(
    "body",
    [lambda t, x: x.clamp(min=t[0].item()), lambda t, x: torch.full([2], t[0].item())],
    ids=["clamp", "full"],
)
def test_a_result_that_pytorch_cannot_run_is_warned_of(optimize, body):
    inputs = (torch.tensor([3]), INTEGERS)
    run = optimize(body, inputs, "--enable", "scalar_tensor")
    assert WARNING in run.said
    after = run.load()
    assert not SCALAR_CHAIN & set(operators(after))
    with pytest.raises(RuntimeError, match="Expected a value of type"):
        after.module()(*inputs)


def test_a_result_of_another_dtype_is_warned_of(optimize):
    inputs = (torch.tensor([3]), INTEGERS.int())
    run = optimize(lambda t, x: x * t[0].item(), inputs, "--enable", "scalar_tensor")
    assert WARNING in run.said
    assert run.load().module()(*inputs).dtype != run.before.module()(*inputs).dtype


def products(a, b, bias, p, q):
    return (
        a.mm(b),
        torch.addmm(bias, a, b.neg()).relu(),
        torch.addmm(bias * torch.nan, a, b.abs(), beta=0, alpha=0.5),
        torch.addmm(a[:, :1], a, b.sin(), beta=2).view(-1),
        p.bmm(q),
    )


def product_shapes(program):
    """Those of the two matrices of each product."""
    calls = [node for node in program.graph.nodes if node.target in PRODUCTS]
    return [[tuple(t.meta["val"].shape) for t in node.args[-2:]] for node in calls]


def test_tall_products_are_decomposed(optimize, form):
    inputs = randn((10240, 31), (31, 2), 2, (10240, 2, 3), (10240, 3, 2))
    after = optimize(products, inputs, "--enable", "decompose_mm").same_behaviour(exact=False)
    assert product_shapes(after) == []
    assert form == "exported" or not beyond_core(after)


def test_products_just_beyond_the_limits_are_not_decomposed(optimize):
    def body(short, deep, b, c):
        return short.mm(b), deep.mm(c), deep[:, :2].mm(c.t())

    inputs = randn((10239, 2), (10240, 32), (2, 2), (32, 2))
    after = optimize(body, inputs, "--enable", "decompose_mm").same_behaviour(exact=True)
    assert len(product_shapes(after)) == 3


def test_ragged_products_are_padded(optimize, form):
    inputs = randn((9, 5), (5, 3), 3, (3, 8, 7), (3, 7, 17))
    after = optimize(products, inputs, "--enable", "pad_mm").same_behaviour(exact=False)
    assert product_shapes(after) == [*4 * [[(16, 8), (8, 8)]], [(3, 8, 8), (3, 8, 24)]]
    assert form == "exported" or not beyond_core(after)
