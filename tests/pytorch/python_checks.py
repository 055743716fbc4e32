"""What the tests of the Python package share."""

import torch
from torch import fx
from torch.utils._pytree import tree_leaves

import reknit


class Function(torch.nn.Module):
    """A module around a function, which takes the module first if there is state."""

    def __init__(self, body, **state):
        super().__init__()
        self.body, self.stateful = body, bool(state)
        for name, value in state.items():
            if type(value) is torch.Tensor:
                self.register_buffer(name, value)
            else:
                setattr(self, name, value)

    def forward(self, *inputs):
        return self.body(self, *inputs) if self.stateful else self.body(*inputs)


def optimized(program, *example_inputs, **options):
    """The result and its report."""
    reports = []
    result = reknit.optimize(program, example_inputs or None, on_report=reports.append, **options)
    return result, *reports


def graphs(module):
    return [m.graph for m in module.modules() if isinstance(m, fx.GraphModule)]


def calls(program):
    """The names of the calls, without namespace and overload."""
    module = getattr(program, "graph_module", program)
    return [
        getattr(node.target, "__name__", node.target).removeprefix("aten.").partition(".")[0]
        for graph in graphs(module)
        for node in graph.nodes
        if node.op.startswith("call_")
    ]


def snapshot(module):
    """Everything in the graphs that a rewrite could disturb."""
    return [
        (node, node.name, node.target, node.args, node.kwargs, [*node.users], ids(node.meta))
        for graph in graphs(module)
        for node in graph.nodes
    ]


def ids(mapping):
    return {key: id(value) for key, value in mapping.items()}


class _ExampleChecker(fx.Interpreter):
    def __init__(self, module, key):
        super().__init__(module)
        self.key, self.sizes = key, {}

    def number(self, size):
        return size if isinstance(size, int) else size.node.expr.xreplace(self.sizes)

    def run_node(self, node):
        result = super().run_node(node)
        if node.op == "output" or isinstance(result, torch.nn.Module | torch.autocast | None):
            return result
        recorded = tree_leaves(node.meta[self.key])
        for example, actual in zip(recorded, tree_leaves(result), strict=True):
            if isinstance(example, torch.SymInt) and example.node.expr.is_Symbol:
                self.sizes.setdefault(example.node.expr, actual)
            if isinstance(example, torch.SymInt):
                assert self.number(example) == actual, node.name
            if torch.is_tensor(actual):
                self.check_tensor(example, actual, node.name)
        return result

    def check_tensor(self, example, actual, name):
        for size, number in zip(example.shape, actual.shape, strict=True):
            if isinstance(size, torch.SymInt) and size.node.expr.is_Symbol:
                self.sizes.setdefault(size.node.expr, number)
        assert (example.dtype, example.device) == (actual.dtype, actual.device), name
        assert [self.number(size) for size in example.shape] == [*actual.shape], name
        for size, recorded, step in zip(
            actual.shape, example.stride(), actual.stride(), strict=True
        ):
            assert size == 1 or not actual.numel() or self.number(recorded) == step, name


def assert_examples_true(module, inputs, key="val"):
    """Runs the main graph, and compares what each node records with what it gives."""
    with torch.no_grad():
        _ExampleChecker(module, key).run(*inputs)


def lifted_inputs(program, user_inputs):
    """The arguments of an exported program's graph, with copies of its state."""
    state, given = {**program.state_dict, **program.constants}, iter(user_inputs)
    return [
        state[spec.target].clone() if spec.target else next(given)
        for spec in program.graph_signature.input_specs
    ]
