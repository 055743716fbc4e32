"""An optimized program's code is generated when it is first needed, and nobody can tell."""

import copy
import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import fx
from torch._export.verifier import SpecViolationError, Verifier
from torch.export import ExportedProgram, export

import reknit
from python_checks import Function, calls
from reknit._deferred import deferred_module

X = torch.randn(4, 6)


def rejoin(x):
    return torch.cat(x.split(2, 1), 1).relu()


def branching(x):
    return torch.cond(x.sum() > 0, rejoin, lambda x: rejoin(-x), (x,))


@pytest.fixture(scope="module")
def flat():
    program = export(torch.nn.Sequential(Function(rejoin)), (X,))
    program.graph._tracer_cls = None  # PyTorch cannot unpickle with the one that `export` leaves.
    return program


@pytest.fixture(scope="module")
def nested():
    return export(Function(branching), (X,))


def rebuilt(program, **options):
    """By PyTorch's own constructor."""
    parts = program.graph, program.graph_signature, {}, {}, program.module_call_graph
    return ExportedProgram(program.graph_module, *parts, **options)


def test_no_code_is_generated_for_any_node(nested, monkeypatch):
    generate = fx.Graph.python_code

    def only_if_empty(graph, *args, **kwargs):
        assert not graph.nodes
        return generate(graph, *args, **kwargs)

    monkeypatch.setattr(fx.Graph, "python_code", only_if_empty)
    reknit.optimize(reknit.optimize(nested))


def test_it_has_all_that_pytorchs_constructors_give(flat):
    result = reknit.optimize(flat)
    expected = rebuilt(reknit.optimize(flat))
    assert (type(result), vars(result).keys()) == (ExportedProgram, vars(expected).keys())
    assert type(result.graph_module).__bases__ == (fx.GraphModule,)
    for name in vars(expected.graph_module).keys() - vars(result.graph_module).keys():
        first = getattr(reknit.optimize(flat).graph_module, name)
        assert first == getattr(expected.graph_module, name)


def holder(module):
    return torch.nn.Sequential(module)


def compiled(module):
    torch._dynamo.reset()
    return torch.compile(module, backend="eager", fullgraph=True)


USES = {
    "call": lambda module: module,
    "forward": lambda module: module.forward,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda module: pickle.loads(pickle.dumps(module)),
    "trace": fx.symbolic_trace,
    "trace_within": lambda module: fx.symbolic_trace(holder(module)),
    "compile": compiled,
    "compile_within": lambda module: compiled(holder(module)),
    "export": lambda module: export(module, (X,)).module(),
    "export_within": lambda module: export(holder(module), (X,)).module(),
    "export_strictly": lambda module: export(module, (X,), strict=True).module(),
}


@pytest.mark.parametrize("use", USES)
def test_any_first_use(flat, use):
    (answer,) = USES[use](reknit.optimize(flat).graph_module)(X)
    assert torch.equal(answer, X.relu())


@pytest.mark.filterwarnings("ignore:.*(jit.script|TorchScript)")
def test_torchscript_takes_what_it_took():
    traced = fx.symbolic_trace(rejoin)
    assert torch.equal(torch.jit.script(deferred_module(traced, traced.graph))(X), X.relu())


def test_subgraphs_run(nested):
    for x in (X, -X):
        interpreter = fx.Interpreter(reknit.optimize(nested).graph_module)
        assert torch.equal(interpreter.run(x)[0], branching(x))
        assert torch.equal(reknit.optimize(nested).module()(x), branching(x))


def test_hooks_run_once(flat):
    module, heard = reknit.optimize(flat).graph_module, []
    module.register_forward_hook(lambda *_: heard.append(True))
    module(X)
    assert heard == [True]


def test_threads_share_the_first_call(flat):
    module = reknit.optimize(flat).graph_module
    with ThreadPoolExecutor(4) as threads:
        assert all(torch.equal(y, X.relu()) for (y,) in threads.map(module, [X] * 4))


def test_the_graph_can_be_edited(flat):
    module = reknit.optimize(flat).graph_module
    (relu,) = module.graph.find_nodes(op="call_function", target=torch.ops.aten.relu.default)
    with module.graph.inserting_after(relu):
        second = module.graph.call_function(relu.target, (relu,), name="relu")
    assert (second.name, len(module.graph.nodes)) == ("relu_1", 4)
    relu.target = torch.ops.aten.neg.default
    assert "neg" in module.recompile().src
    assert torch.equal(module(X)[0], -X)


def test_its_class_does_not_keep_a_module_alive(flat):
    module = reknit.optimize(flat).graph_module
    own_class, alive = type(module), weakref.ref(module)
    del module
    gc.collect()
    assert own_class and alive() is None


class NeedsCat(Verifier):
    dialect = "REKNIT_TEST"

    def check_additional(self, module):
        if "cat" not in module.code:
            raise SpecViolationError("no cat")


def test_verifiers_run_and_see_the_code():
    program = rebuilt(export(Function(rejoin), (X,)), verifiers=[NeedsCat])
    assert "cat" in calls(reknit.optimize(program, only="cse"))
    with pytest.raises(SpecViolationError, match="no cat"):
        reknit.optimize(program)


def test_a_graph_that_python_cannot_spell():
    program = export(Function(lambda x: x.sum(0)), (X,))
    program.graph.output_node().prev.update_arg(1, object())
    with pytest.warns(UserWarning, match="Unable to execute"):
        program = rebuilt(program)
    with pytest.warns(UserWarning, match="Unable to execute"):
        assert calls(reknit.optimize(program)) == ["sum"]


def test_a_module_comes_with_its_code(flat):
    split = reknit.split_const(export(Function(lambda m, x: x + m.w.exp(), w=-X), (X,)))
    for module in (reknit.optimize(flat.module()), split.constant, split.main):
        assert "_code" in vars(module)
