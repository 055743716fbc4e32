"""Deployed models come out equal, and PyTorch's own tools still take the result."""

import copy
import subprocess

import pytest
import torch

import real_models
from archive import operators
from behaviour import first_difference, observe, stride_difference

USES = {
    "module": lambda program: program.module(),
    "unflatten": torch.export.unflatten,
    "run_decompositions": lambda program: program.run_decompositions().module(),
}


def behaviour(path, use, calls):
    """Each use gets a program of its own, because calls change its state."""
    with torch.no_grad():
        module = USES[use](torch.export.load(path))
    return observe(module, lambda index: (copy.deepcopy(calls[index]), {}))


@pytest.mark.parametrize(
    "pretrained",
    [pytest.param(False, id="small"), pytest.param(True, id="whole", marks=pytest.mark.pretrained)],
)
@pytest.mark.parametrize("name", real_models.MODELS)
def test_model(name, pretrained, reknit, tmp_path):
    module, calls = real_models.build(name, pretrained)
    before, after = tmp_path / "before.pt2", tmp_path / "after.pt2"
    program = torch.export.export(module, copy.deepcopy(calls[0]))
    torch.export.save(program, before)
    subprocess.run([reknit, "opt", before, "-o", after], check=True)

    original, result = operators(program), operators(torch.export.load(after))
    # What could go from the quantized model is next to a quantize, and so stays.
    assert result.total() < original.total() + (name == "quantized")
    for kept in "while_loop", "quantize_per_tensor", "dequantize_per_channel", "index_copy_":
        assert result[kept] == original[kept]

    for use in USES:
        try:
            expected = behaviour(before, use, calls)
        except Exception as error:
            # PyTorch 2.14 cannot decompose this program even before it is rewritten.
            if (name, use) != ("static_cache", "run_decompositions"):
                raise
            print(f"{name}: {use} fails on the input too: {error!r:.200}")
            continue
        actual = behaviour(after, use, calls)
        assert not first_difference(expected, actual, exact=False), use
        assert not stride_difference(expected, actual), use
