"""`batch_fusion` on recommenders, with PyTorch as the oracle and Inductor's fusions as the peer."""

import copy
from collections import Counter

import pytest
import torch
from torch._inductor.fx_passes.group_batch_fusion import list_group_batch_fusions
from torch._inductor.fx_passes.pre_grad import pre_grad_passes
from torch.utils._python_dispatch import TorchDispatchMode

import recommenders
import reknit
import zoo
from archive import beyond_core, operators
from inductor import PASSES

KINDS = {
    "products": ("linear", "addmm", "mm", "bmm", "baddbmm"),
    "norms": ("layer_norm", "native_layer_norm", "batch_norm"),
    "activations": ("relu", "relu_", "tanh", "sigmoid", "gelu", "silu"),
}
# The products, norms and activations that are left.
LEFT = {
    recommenders.PerFeature: (2, 1, 1),
    recommenders.Sequences: (2, 1, 1),
    recommenders.Towers: (3, 0, 1),
    recommenders.Experts: (4, 0, 3),
    recommenders.WeightedExperts: (2, 0, 1),
    recommenders.Fields: (2, 0, 1),
    recommenders.SharedTower: (2, 1, 1),
    recommenders.Recurrent: (6, 0, 6),
}


def work_in(program):
    counts = operators(program)
    return tuple(sum(counts.get(name, 0) for name in names) for names in KINDS.values())


@pytest.mark.parametrize("kind", LEFT, ids=lambda kind: kind.__name__)
def test_like_branches_become_one(kind):
    """The batch is dynamic, and each form runs on two sizes of it."""
    model, inputs = recommenders.build(kind)
    shapes, batch = torch.export.ShapesCollection(), torch.export.Dim("batch")
    for tensor in inputs:
        shapes[tensor] = {0: batch}
    exported = torch.export.export(model, inputs, dynamic_shapes=shapes)
    decomposed = exported.run_decompositions()
    for program in (exported, decomposed):
        result = reknit.optimize(program, enable="batch_fusion")
        assert work_in(result) == LEFT[kind]
        assert program is exported or not beyond_core(result)
        for rows in (recommenders.BATCH, 2):
            arguments = [tensor[:rows].clone() for tensor in inputs]
            torch.testing.assert_close(
                result.module()(*arguments), model(*arguments), rtol=1e-4, atol=1e-4
            )


class Calls(TorchDispatchMode):
    """Counts the kernels that run, whichever way a graph spells them."""

    def __init__(self):
        super().__init__()
        self.all, self.working = Counter(), Counter()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.all[op] += 1
        self.working[op] += not op.is_view
        return op(*args, **(kwargs or {}))


def calls_of(function, inputs):
    with torch.no_grad(), Calls() as calls:
        outputs = function(*inputs)
    return outputs, calls


def run_with_inductors_fusions(model, inputs):
    """All its batch fusions, from two calls up, with its split/cat passes. No code is generated."""
    # `cat_linear` is no batching: it makes one layer several.
    fusions = [name for name in list_group_batch_fusions() if name.startswith("batch_")]
    options = {name: {"min_fuse_set_size": 2} for name in fusions}
    # Beside `unbind_stack`, this pass gives wrong values on the recommender.
    passes = [name for name in PASSES if name != "unbind_stack_to_slices"]
    options |= {f"{name}_pass": {"threshold_to_cat": 2} for name in passes}
    counted = []

    def backend(graph, examples):
        with torch._inductor.config.patch(pre_grad_fusion_options=options):
            rewritten = pre_grad_passes(copy.deepcopy(graph), examples)

        def run(*arguments):
            outputs, calls = calls_of(rewritten, arguments)
            counted.append(calls)
            return outputs

        return run

    torch._dynamo.reset()
    with torch.no_grad():
        outputs = torch.compile(model, backend=backend, fullgraph=True)(*inputs)
    return outputs, counted[0]


def test_no_more_calls_are_left_than_by_inductors_fusions(run, tmp_path):
    case = zoo.dlrm()
    model, inputs = case.module.eval(), case.args
    expected, original = calls_of(model, inputs)
    outputs, peer = run_with_inductors_fusions(model, inputs)
    torch.testing.assert_close(outputs, expected)
    aten = torch.ops.aten
    assert peer.all[aten.addmm.default] < original.all[aten.addmm.default], "the peer did nothing"

    exported = torch.export.export(model, inputs)
    for program in (exported, exported.run_decompositions()):
        torch.export.save(program, tmp_path / "in.pt2")
        run("opt", "in.pt2", "-o", "out.pt2", "--enable", "batch_fusion")
        outputs, ours = calls_of(torch.export.load(tmp_path / "out.pt2").module(), inputs)
        torch.testing.assert_close(outputs, expected)
        assert ours.all.total() <= peer.all.total()
        assert ours.working.total() <= peer.working.total()
        assert ours.all[aten.addmm.default] <= peer.all[aten.addmm.default]
