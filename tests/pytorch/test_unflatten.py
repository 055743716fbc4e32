"""`torch.export.unflatten` makes true modules of a rewritten program."""

import subprocess
from itertools import pairwise

import pytest
import torch
from torch import nn
from torch.testing import assert_close

import module_trees
from module_trees import SIZE, Branch, Leaf
from reknit import optimize

X = torch.linspace(-1, 2, SIZE * SIZE).reshape(SIZE, SIZE)


def in_turn(x, first, second):
    return second(first(x))


def export(model, *preserved):
    return torch.export.export(model.eval(), (X,), preserve_module_call_signature=preserved)


def signatures(module):
    return {entry.fqn for entry in module.module_call_graph if entry.fqn and entry.signature}


@pytest.fixture
def rewrite(reknit, tmp_path):
    """Checks the command and `optimize`. Gives the command's unflattened result and its words."""

    def run(program, **options):
        flags = [word for name, value in options.items() for word in (f"--{name}", *value)]
        paths = [tmp_path / f"{name}.pt2" for name in ("source", "first", "second")]
        torch.export.save(program, paths[0])
        said, _ = (
            subprocess.check_output([reknit, "opt", source, "-o", target, *flags], text=True)
            for source, target in pairwise(paths)
        )
        assert paths[1].read_bytes() == paths[2].read_bytes()
        module = torch.export.unflatten(torch.export.load(paths[1]))
        for result in module, torch.export.unflatten(optimize(program, **options)):
            assert_close(result(X), program.module()(X), rtol=1e-4, atol=1e-4)
        return module, said

    return run


def test_a_signature_follows_the_values_that_it_names(rewrite):
    block = nn.Sequential(nn.Linear(SIZE, SIZE), nn.Dropout())
    model = Branch(in_turn, nn.Sequential(nn.Tanh(), nn.Dropout()), block)
    module, said = rewrite(export(model, "left", "right"))
    assert "dropout" in said
    assert signatures(module) == {"left", "right"}
    assert_close(module.right(X), block(X))
    module.left = nn.ReLU()
    assert_close(module(X), block(X.relu()))


def test_a_folded_constant_is_no_argument_of_its_module(rewrite):
    model = Branch(in_turn, Leaf(lambda x, w: x + w.exp()), nn.Tanh())
    module, said = rewrite(export(model, "left"))
    assert "fold" in said
    assert_close(module.left(X), model.left(X))


def test_a_signature_that_a_rewrite_crosses_is_dropped_with_a_note(rewrite):
    model = Branch(in_turn, Leaf(lambda x, w: x.cos().t()), Leaf(lambda x, w: x.t().sin()))
    module, said = rewrite(export(model, "right"))
    assert not signatures(module)
    assert "The call signature of `right` is no longer preserved" in said


def test_all_calls_of_a_module_lose_their_signatures_together(rewrite):
    def thrice(x, f, g):
        return g(f(x) * f(x) + f(x.abs()))  # Nothing is left of the second call.

    module, _ = rewrite(export(Branch(thrice, Leaf(lambda x, w: x.t().sin()), nn.Tanh()), "left"))
    assert not signatures(module)


def test_calls_that_differ_only_in_a_submodule_do_not_share_a_graph(rewrite):
    shared = Branch(in_turn, Leaf(lambda x, w: x.t().sin()), nn.Linear(SIZE, SIZE))
    rewrite(export(Branch(lambda x, f, g: f(g(x).t()) - f(x.cos()), shared, nn.Tanh())))


def test_calls_that_were_rewritten_alike_still_share_a_module(rewrite):
    shared = nn.Sequential(nn.Linear(SIZE, SIZE), nn.Dropout(), nn.Tanh())
    module, _ = rewrite(export(Branch(lambda x, f, g: f(g(f(x))), shared, nn.ReLU())))
    assert [name for name, _ in module.named_children()] == ["left", "right"]


def test_a_node_that_stands_for_several_splits_no_call(rewrite, tmp_path):
    rules = tmp_path / "mine.rules"
    rules.write_text(
        "rule both:\n"
        "    match:\n"
        "        late = cos(x)\n"
        "        early = sin(x)\n"
        "    rewrite: late, early = sin(add(x, 1.5707963)), cos(sub(x, 1.5707963))\n"
    )
    left = Leaf(lambda x, w: (x @ w).tanh() + x.sin() * w)
    right = Leaf(lambda x, w: (x @ w).relu() - x.cos())
    program = export(Branch(lambda x, f, g: f(x) * g(x), left, right))
    _, said = rewrite(program, rules=[rules], only=["mine"])
    assert "both" in said


@pytest.mark.parametrize("seed", range(8))
def test_tree_of_modules(rewrite, seed):
    rewrite(module_trees.export(seed), enable=["fuse_linears"])
