"""`opt` and `split-const` on real architectures, as exported and after `run_decompositions()`."""

import json
import subprocess
from collections import Counter

import pytest
import torch
from torch.utils import _pytree as pytree

import zoo

# For each form, the nodes of the whole zoo, and how many may be left.
FORMS = {".pt2": (2424, 1416), ".core.pt2": (3975, 2294)}


def check_split(reknit, path, original, scratch):
    """Both parts load, and together give the original's bits, also once the weights change."""
    parts = scratch / "const.pt2", scratch / "main.pt2"
    subprocess.run(
        [reknit, "split-const", path, "--const", parts[0], "--main", parts[1], "-q"], check=True
    )
    constant, main = map(torch.export.load, parts)
    assert not constant.graph_signature.user_inputs
    assert not main.state_dict
    assert not main.constants
    args, kwargs = original.example_inputs
    whole, constant, main = original.module(), constant.module(), main.module()

    def outputs():
        expected = whole(*args, **kwargs)
        torch.testing.assert_close(main(*constant(), *args, **kwargs), expected, rtol=0, atol=0)
        return pytree.tree_leaves(expected)[0]

    with torch.no_grad():
        before = outputs()
        for weight in whole.parameters():
            weight.mul_(1.25)
        constant.load_state_dict(whole.state_dict())
        assert not torch.equal(outputs(), before)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", zoo.MODELS)
def test_model(judge, reknit, zoo_archive, tmp_path, name, form):
    """The judge also sees that a second run fires nothing, and that core ATen stays core."""
    path = zoo_archive(name + form)
    check_split(reknit, path, judge.check_archive(path), tmp_path)


@pytest.mark.parametrize("form", FORMS)
def test_savings(reknit, zoo_archive, tmp_path, form):
    output, report = tmp_path / "out.pt2", tmp_path / "report.json"
    nodes = Counter()
    for name in zoo.MODELS:
        path = zoo_archive(name + form)
        subprocess.run([reknit, "opt", path, "-o", output, "--report", report, "-q"], check=True)
        nodes.update(json.loads(report.read_text())["nodes"])
        assert output.stat().st_size <= 1.02 * path.stat().st_size, name
    before, most_after = FORMS[form]
    assert nodes["before"] == before
    assert nodes["after"] <= most_after
