"""The acceptance cases through `reknit.optimize` and `torch.compile`."""

from dataclasses import dataclass

import pytest
import torch

from archive import beyond_core
from behaviour import first_difference, observe, stride_difference
from check import DEFAULT_CASES, inductor_bars
from cost import measure
from improvable_programs import improvable_case
from judge import Judge, _Optimized
from python_checks import assert_examples_true, lifted_inputs, optimized, snapshot
from random_programs import random_case
from registry import BATCH, Case, load_cases
from reknit._inductor import backend

CASES = load_cases(DEFAULT_CASES)
BARS = inductor_bars(DEFAULT_CASES, CASES)


def each_case(*groups):
    cases = [case for case in CASES if case.group in groups]
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


def weight_bytes(program):
    storages = [t.untyped_storage() for t in {**program.state_dict, **program.constants}.values()]
    return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


@dataclass(frozen=True)
class InProcessJudge(Judge):
    case: Case = None

    def _optimize(self, source, flags):
        program = torch.export.load(source)
        relaxed = "--relax-strides" in flags
        untouched = snapshot(program.graph_module)
        result, _ = optimized(program, relax_strides=relaxed)
        assert snapshot(program.graph_module) == untouched
        assert optimized(result, relax_strides=relaxed)[1].fired == {}
        assert result.dialect == program.dialect
        if program.dialect == "ATEN":
            assert beyond_core(program) or not beyond_core(result)
        assert_examples_true(result.graph_module, lifted_inputs(result, self.case.arguments(0)))
        # The two share their state, which a run may change.
        original = torch.export.load(source) if self.case.state else program
        return _Optimized(original, result, weight_bytes(program), weight_bytes(result))


@each_case("rewrite", "trap", "fold")
def test_optimize(case, exports, tmp_path):
    InProcessJudge("", exports, tmp_path, 0, case).check_case(case, BARS.get(case.name))


def each_generated_case(test):
    makers = [(random_case, i) for i in range(100)] + [(improvable_case, i) for i in range(30)]
    return pytest.mark.slow(pytest.mark.parametrize(("make", "index"), makers)(test))


@each_generated_case
def test_optimize_generated(make, index, exports, tmp_path):
    case = make(0, index)
    InProcessJudge("", exports, tmp_path, 0, case).check_case(case, None)


class Compiled(torch.nn.Module):
    """A case under `torch.compile`, which keeps the graphs that reknit hands on."""

    def __init__(self, case, then, **options):
        super().__init__()
        torch.compiler.reset()
        self.case, self.handed_on = case, []
        self.model = case.module()

        def keep(module, inputs):
            self.handed_on.append((module, inputs))
            return torch._dynamo.lookup_backend(then)(module, inputs)

        options = {"backend": keep, **options}
        self.run = torch.compile(self.traced, backend=backend, options=options, fullgraph=True)
        shapes = enumerate(spec.shape for spec in case.inputs)
        self.batches = [(i, shape.index(BATCH)) for i, shape in shapes if BATCH in shape]

    def traced(self, *inputs):
        sizes = [inputs[i].shape[dim] for i, dim in self.batches]
        for size in sizes[1:]:  # As in the exported case, they are one size.
            torch._check(size == sizes[0])
        return self.model.forward(*inputs)

    def forward(self, *inputs):
        for i, dim in self.batches:
            torch._dynamo.mark_dynamic(inputs[i], dim)
        return self.run(*inputs)


def hints(inputs):
    return [value.node.hint if isinstance(value, torch.SymInt) else value for value in inputs]


@each_case("rewrite", "trap")
def test_compile(case):
    bar = BARS.get(case.name)
    relaxed = bool(bar and bar.changes_strides)
    compiled = Compiled(case, "eager", relax_strides=relaxed)

    def arguments(call):
        return case.arguments(call), {}

    expected, actual = observe(case.module(), arguments), observe(compiled, arguments)
    assert first_difference(expected, actual, exact=True) is None
    assert relaxed or stride_difference(expected, actual) is None

    module, inputs = compiled.handed_on[0]
    assert_examples_true(module, hints(inputs), "example_value")
    if case.group == "rewrite":
        before, after = measure(case.module(), case.arguments(0)), measure(module, hints(inputs))
        assert after.moves_less_than(before) if before.operands else after.calls < before.calls
        assert not (bar and bar.cost.within(before)) or after.within(bar.cost)


@each_generated_case
def test_compile_generated(make, index):
    test_compile(make(0, index))


@pytest.mark.slow
@each_case("rewrite")
def test_gradients(case):
    def gradients(model):
        inputs = [tensor.requires_grad_() for tensor in case.arguments(0)]
        outputs = torch.utils._pytree.tree_leaves(model(*inputs))
        return torch.autograd.grad(sum((output**2).sum() for output in outputs), inputs)

    torch.testing.assert_close(gradients(Compiled(case, "eager")), gradients(case.module()))
