"""What a back end's own passes need of `reknit.ExecuTorchPass`."""

import pytest
import torch
from executorch.exir import EdgeCompileConfig, to_edge
from executorch.exir.dialects._ops import bind_pattern_to_op, ops
from executorch.exir.pass_base import ExportPass
from executorch.exir.pass_manager import PassManager
from torch import nn

import reknit
from python_checks import Function, assert_examples_true, calls

X = torch.randn(2, 4)
LIBRARY = torch.library.Library("own_backend", "DEF")


@bind_pattern_to_op(LIBRARY, "twice(Tensor x) -> Tensor")
def _twice(x):
    return x + x


def edge_of(model, **config):
    program = torch.export.export(model.eval(), (X,))
    return to_edge(program, compile_config=EdgeCompileConfig(**config))


def rule(match, rewrite, decorator=""):
    return {"mine": f"{decorator}\nrule r:\n    match: y = {match}\n    rewrite: y = {rewrite}\n"}


def targets(module):
    return [node.target for node in module.graph.nodes if node.op == "call_function"]


def test_it_stands_in_a_list_of_export_passes():
    class Doubling(reknit.ExecuTorchPass):
        def __init__(self):
            super().__init__(rules=rule("add(x, x)", "x * 2"))

    assert issubclass(Doubling, ExportPass)
    module = edge_of(Function(lambda x: (x + x).sin())).exported_program().graph_module
    result = PassManager([ExportPass(), Doubling(), ExportPass()])(module).graph_module
    assert targets(result) == [ops.edge.aten.mul.Tensor, ops.edge.aten.sin.default]
    torch.testing.assert_close(result(X)[0], (X + X).sin())
    assert not Doubling()(result).modified


def test_an_emitted_op_is_the_one_that_passes_compare_with():
    edge = edge_of(Function(lambda x: (x + x).sin()), _check_ir_validity=False)
    lowering = reknit.ExecuTorchPass(rules=rule("add(x, x)", "own_backend.twice(x)"))
    first, _ = targets(edge.transform([lowering]).exported_program())
    assert first is ops.backend.own_backend.twice.default


@pytest.mark.parametrize(
    ("decorator", "left"),
    [("", ["sigmoid", "mul"]), ("@leaves_core", ["silu"]), ("@lowering", ["silu"])],
)
def test_only_a_rule_that_says_so_leaves_core_aten(decorator, left):
    program = edge_of(Function(lambda x: x * x.sigmoid())).exported_program()
    result = reknit.optimize(program, rules=rule("x * sigmoid(x)", "silu(x)", decorator))
    assert calls(result) == left
    assert result.dialect == "EDGE"


@pytest.mark.parametrize("dim_order", [False, True])
def test_memory_formats_are_spelled_as_asked(dim_order):
    model = Function(lambda x: x.double().clone() + 1)
    program = edge_of(model, _skip_dim_order=dim_order).exported_program()
    respelling = reknit.ExecuTorchPass(dim_order=dim_order, only="dce")
    for module in (
        respelling(program).exported_program.graph_module,
        respelling(program.graph_module).graph_module,
    ):
        copies = [target for target in targets(module) if target != ops.edge.aten.add.Tensor]
        assert {target.namespace for target in copies} == {"dim_order_ops" if dim_order else "aten"}


def test_a_lowering_chooses_dim_orders_and_its_users_follow():
    model = Function(lambda x: x.view(1, 2, 2, 2).relu().lgamma().cumsum(1))
    program = edge_of(model, _check_ir_validity=False).exported_program()
    relaid = rule("relu(x)", "relu(_to_copy(x, memory_format=channels_last))", "@lowering\n@once")
    result = reknit.optimize(program, rules=relaid)
    assert calls(result) == ["view_copy", "dim_order_ops", "relu", "lgamma", "cumsum"]
    assert_examples_true(result.graph_module, [X])


def test_a_number_minus_a_tensor_is_valid_edge_ir():
    edge = edge_of(Function(lambda x: (x.neg() + x.cos()).sin()))
    complement = reknit.ExecuTorchPass(
        rules=rule("neg(x)", "(1 - x) - 1", "@approx"), disable="fold"
    )
    result = edge.transform([complement]).exported_program()
    assert "rsub" not in calls(result) and "neg" not in calls(result)
    torch.testing.assert_close(result.module()(X), (X.cos() - X).sin())


def test_a_preserved_op_may_be_emitted():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    edge = edge_of(model, preserve_ops=[torch.ops.aten.linear.default])
    result = edge.transform([reknit.ExecuTorchPass()]).exported_program()
    assert targets(result) == [ops.edge.aten.linear.default]
    torch.testing.assert_close(result.module()(X), model(X))
