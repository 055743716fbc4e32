"""Names and metadata of Edge programs pass through `ExecuTorchPass`."""

import torch
from executorch.exir import to_edge
from executorch.runtime import Runtime
from torch import nn

import reknit
from reknit._tags import tags_of

X = torch.randn(2, 3)


def edge_of(model):
    return to_edge(torch.export.export(model, (X,)))


def test_an_argument_called_input():
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU())
    pte = edge_of(model).transform([reknit.ExecuTorchPass()]).to_executorch().buffer
    method = Runtime.get().load_program(pte).load_method("forward")
    torch.testing.assert_close(method.execute([X])[0], model(X))


def test_bookkeeping_is_no_tag():
    graph = edge_of(nn.Linear(3, 3)).exported_program().graph
    assert not any(tags_of(node) for node in graph.nodes)


def test_a_rule_sees_a_back_ends_metadata():
    rule = """
rule own:
    match:   y = tanh(x)
    where:   "input_qparams" in y.meta
    rewrite: y = sin(x)
"""
    edge, qparams = edge_of(nn.Tanh()), {0: object()}
    for node in edge.exported_program().graph.nodes:
        node.meta["input_qparams"] = qparams
    result = edge.transform([reknit.ExecuTorchPass(rules={"own": rule})])
    _, call, _ = result.exported_program().graph.nodes
    assert (call.target.__name__, call.meta["input_qparams"]) == ("aten.sin.default", qparams)
