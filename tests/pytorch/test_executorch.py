"""`reknit.ExecuTorchPass` under the real ExecuTorch."""

import operator

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.runtime import Runtime
from torch import nn

import reknit
from pipelines.quantization import quantize
from python_checks import Function


class Model(nn.Module):
    """A split that is joined again, a weight that folds, and a scalar read from an input."""

    def __init__(self):
        super().__init__()
        self.w = nn.Parameter(torch.randn(5, 6))

    def forward(self, x, position):
        start = position[0].item()
        torch._check(start >= 0)
        torch._check(start <= 2)
        y = torch.cat(x.split(2, 1), 1) @ self.w.tanh().t()
        return y.narrow(0, start, 2)


INPUTS = torch.randn(4, 6), torch.tensor([1])


def lower(model, inputs, *passes, **rest):
    program = torch.export.export(model, inputs)
    return to_edge_transform_and_lower(program, transform_passes=passes or None, **rest)


def ops(edge):
    """The tensor ops, which must all be of the Edge dialect."""
    targets = [n.target for n in edge.exported_program().graph.nodes if n.op == "call_function"]
    strangers = [t for t in targets if isinstance(t, torch._ops.OpOverload) and t._schema.returns]
    assert {*strangers} <= {torch.ops.aten._local_scalar_dense.default}
    return [
        (target._op if isinstance(target, EdgeOpOverload) else target).__name__.partition(".")[0]
        for target in targets
        if target is not operator.getitem
    ]


def run(edge, *inputs):
    program = Runtime.get().load_program(edge.to_executorch().buffer)
    return program.load_method("forward").execute(inputs)


def test_the_runtime_gives_eagers_output():
    model = Model()
    removable = {"split_with_sizes_copy", "cat", "tanh", "permute_copy"}
    assert removable <= {*ops(lower(model, INPUTS))}
    edge = lower(model, INPUTS, reknit.ExecuTorchPass())
    assert not removable & {*ops(edge)}
    inputs = torch.randn(4, 6), torch.tensor([2])
    torch.testing.assert_close(run(edge, *inputs)[0], model(*inputs))


def test_scalar_tensor():
    chain = {"select_copy", "_local_scalar_dense"}
    assert chain <= {*ops(lower(Model(), INPUTS, reknit.ExecuTorchPass()))}
    lowering = reknit.ExecuTorchPass(enable="scalar_tensor")
    # ExecuTorch's verifier runs the graph, where a tensor now stands for the start of a slice.
    with pytest.raises(Exception, match="ExecuTorchPass") as raised:
        lower(Model(), INPUTS, lowering)
    assert "_check_ir_validity=False" in str(raised.value.__cause__)
    unchecked = EdgeCompileConfig(_check_ir_validity=False)
    with pytest.warns(UserWarning, match="for its backend only"):
        edge = lower(Model(), INPUTS, lowering, compile_config=unchecked)
    assert not chain & {*ops(edge)}
    nodes = edge.exported_program().graph.nodes
    assert [node.name for node in nodes if node.meta.get("vkdg_is_scalar_tensor")] == ["position"]


@pytest.mark.parametrize("dim_order", [True, False])
@pytest.mark.parametrize(
    "body",
    [
        lambda x: torch.stack(x.unbind(1)).sin(),
        lambda x: torch.cat(x.split(2, 1), 1),
        lambda x: torch.cat([x[i] for i in (1, 2, 3)]).cos(),
    ],
    ids=["permute", "output", "slice"],
)
def test_new_ops_are_of_the_edge_dialect(body, dim_order):
    x, config = INPUTS[0], EdgeCompileConfig(_skip_dim_order=not dim_order)
    edge = lower(Function(body), (x,), reknit.ExecuTorchPass(), compile_config=config)
    assert "cat" not in ops(edge)
    torch.testing.assert_close(run(edge, x)[0], body(x))


def test_with_a_delegate():
    layers = nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Linear(36, 3)
    model, x, reports = nn.Sequential(*layers), torch.randn(2, 2, 5, 5), []
    model(x)  # Gives it statistics.
    rewrite = reknit.ExecuTorchPass(on_report=reports.append)
    edge = lower(model.eval(), (x,), rewrite, partitioner=[XnnpackPartitioner()])
    assert reports[0].nodes_after < reports[0].nodes_before
    assert "executorch_call_delegate" in ops(edge)
    torch.testing.assert_close(run(edge, x)[0], model(x))


def assert_lowers_as_well(model, x, door, **options):
    """With the same output, in no more partitions."""
    original = lower(model, (x,), **options)
    if door == "pass":
        result = lower(model, (x,), reknit.ExecuTorchPass(), **options)
    else:
        program = reknit.optimize(torch.export.export(model, (x,)))
        result = to_edge_transform_and_lower(program, **options)
    delegate = "executorch_call_delegate"
    assert ops(result).count(delegate) <= ops(original).count(delegate)
    torch.testing.assert_close(run(result, x), run(original, x))


def test_a_change_of_dim_order_stays():
    """The runtime takes a view for a reinterpretation of memory, whatever the dim order."""
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Flatten(), nn.Linear(80, 4))
    x = torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last)
    assert_lowers_as_well(model.to(memory_format=torch.channels_last).eval(), x, "pass")


@pytest.mark.parametrize("door", ["pass", "optimize"])
def test_a_quantized_residual_block_lowers(door):
    """The quantizer gives each reader a dequantize of its own, and the partitioner needs that."""
    model = Function(lambda m, x: x + m.b(m.a(x)), a=nn.Conv2d(4, 4, 1), b=nn.Conv2d(4, 4, 1))
    x = torch.randn(1, 4, 6, 6)
    quantized = quantize(torch.export.export(model.eval(), (x,)).module(), (x,), {})
    assert_lowers_as_well(quantized, x, door, partitioner=[XnnpackPartitioner()])
