"""Each file of examples/rules on an exported model, with PyTorch as the oracle."""

import functools
import warnings
from pathlib import Path

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.
from torch import Tensor, nn

from archive import beyond_core, operators

EXAMPLES = Path(__file__).parents[2] / "examples/rules"
FORMS = pytest.mark.parametrize("form", ["pt2", "core.pt2"])


@torch.library.custom_op("mylib::conv_relu", mutates_args=())
def conv_relu(
    x: Tensor,
    w: Tensor,
    b: Tensor | None,
    stride: list[int],
    pad: list[int],
    dilation: list[int],
    groups: int,
) -> Tensor:
    return nn.functional.conv2d(x, w, b, stride, pad, dilation, groups).relu()


@torch.library.custom_op("mylib::rms_norm", mutates_args=())
def rms_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return nn.functional.rms_norm(x, weight.shape, weight, eps)


@functools.cache
def behaviour_of(path):
    original = torch.export.load(path)
    inputs, _ = original.example_inputs
    return inputs, original.module()(*inputs)


@pytest.fixture
def rewrite(run, tmp_path):
    """Gives the rewritten program, which computes what the model as exported does."""

    def rewrite(source, example, tolerance=1e-4):
        target = tmp_path / "out.pt2"
        rules = EXAMPLES / f"{example}.rules"
        run("opt", source, "-o", target, "--rules", rules)
        result = torch.export.load(target)
        inputs, expected = behaviour_of(source.with_name(source.name.replace(".core", "")))
        actual = result.module()(*inputs)
        torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)
        return result

    return rewrite


def calls(program, *names):
    packets = {node: getattr(node.target, "overloadpacket", None) for node in program.graph.nodes}
    return [node for node, packet in packets.items() if packet and packet.__name__ in names]


@FORMS
def test_decompose_layer_norm(rewrite, zoo_archive, form):
    result = rewrite(zoo_archive(f"whisper.{form}"), "decompose_layer_norm")
    assert not calls(result, "layer_norm", "native_layer_norm")
    assert len(calls(result, "rsqrt")) == 12
    assert form == "pt2" or not beyond_core(result)


@FORMS
def test_fuse_activation(rewrite, zoo_archive, form):
    result = rewrite(zoo_archive(f"shufflenet_v2.{form}"), "fuse_activation")
    assert not calls(result, "relu", "relu_")
    assert operators(result)["conv_relu"] == 17


@FORMS
def test_recompose_rms_norm(rewrite, zoo_archive, form):
    result = rewrite(zoo_archive(f"llama_dynamic.{form}"), "recompose_rms_norm")
    assert not calls(result, "rsqrt")
    assert operators(result)["rms_norm"] == 5


@FORMS
def test_conv1d_as_conv2d(rewrite, zoo_archive, form):
    result = rewrite(zoo_archive(f"whisper.{form}"), "conv1d_as_conv2d")
    weights = [node.args[1] for node in calls(result, "conv1d", "conv2d", "convolution")]
    assert [weight.meta["val"].ndim for weight in weights] == [4, 4]


@FORMS
def test_scalars_to_tensors(rewrite, zoo_archive, form):
    result = rewrite(zoo_archive(f"llama_dynamic.{form}"), "scalars_to_tensors")
    with_tensors = [
        node
        for node in calls(result, "add", "sub", "mul", "div")
        if node.meta["val"].is_floating_point()
    ]
    assert with_tensors
    assert [node for node in with_tensors if not isinstance(node.args[1], torch.fx.Node)] == []


@pytest.fixture(scope="module")
def quantized(tmp_path_factory):
    """The folder with both archives of a network that PyTorch's own quantizer has converted."""
    from torch.ao.quantization import get_default_qconfig_mapping, quantize_fx
    from torchvision.models.resnet import BasicBlock

    torch.manual_seed(0)
    stem = nn.Conv2d(3, 8, 3), nn.MaxPool2d(2), nn.ReLU()
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(), nn.Linear(8, 10)
    model, inputs = nn.Sequential(*stem, BasicBlock(8, 8), *head), (torch.randn(4, 3, 16, 16),)
    with warnings.catch_warnings(action="ignore"):
        observed = quantize_fx.prepare_fx(
            model.eval(), get_default_qconfig_mapping("qnnpack"), inputs
        )
        observed(*inputs)
        converted = quantize_fx._convert_to_reference_decomposed_fx(observed)
    program = torch.export.export(converted, inputs)
    folder = tmp_path_factory.mktemp("quantized")
    torch.export.save(program, folder / "net.pt2")
    torch.export.save(program.run_decompositions(), folder / "net.core.pt2")
    return folder


@FORMS
def test_quantize_pairs(rewrite, quantized, form):
    result = rewrite(quantized / f"net.{form}", "quantize_pairs", tolerance=0)
    [clamp] = calls(result, "clamp")
    assert clamp.meta["val"].dtype == torch.uint8
    dequantized = calls(result, "dequantize_per_tensor")
    assert not [
        node for node in calls(result, "quantize_per_tensor") if node.args[0] in dequantized
    ]


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.rules")), ids=lambda path: path.stem)
def test_is_formatted_and_checked(run, path):
    run("fmt", "--check", path)
    run("check", path, "--tries", "2000", "--strict")
