"""Each file of examples/rules on an exported model, with PyTorch as the oracle."""

import collections
import functools
import math
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.
from torch import Tensor, nn

import reknit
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


@torch.library.custom_op("mylib::pool_nhwc", mutates_args=())
def pool_nhwc(x: Tensor, size: int) -> Tensor:
    return nn.functional.avg_pool2d(x.permute(0, 3, 1, 2), size).permute(0, 2, 3, 1).contiguous()


@pool_nhwc.register_fake
def _(x, size):
    n, h, w, channels = x.shape
    return x.new_empty(n, h // size, w // size, channels)


@torch.library.custom_op("mylib::choose", mutates_args=())
def choose(mask: Tensor, a: float, b: float) -> Tensor:
    return torch.where(mask, a, b)


@choose.register_fake
def _(mask, a, b):
    return torch.empty_like(mask, dtype=torch.float32)


@torch.library.custom_op("mylib::silu_and_mul", mutates_args=["out"])
def silu_and_mul(out: Tensor, gate: Tensor, up: Tensor) -> None:
    out.copy_(nn.functional.silu(gate) * up)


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


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, *inputs):
        return self.function(*inputs)


def exported(function, *inputs, form="pt2", dynamic_shapes=None):
    program = torch.export.export(
        Function(function), inputs, dynamic_shapes=dynamic_shapes and [dynamic_shapes]
    )
    return program if form == "pt2" else program.run_decompositions()


def optimized(program, example, tolerance=1e-5, **options):
    """Like `rewrite`, for a program in memory."""
    result = reknit.optimize(program, rules=EXAMPLES / f"{example}.rules", **options)
    inputs, _ = program.example_inputs
    actual, expected = result.module()(*inputs), program.module()(*inputs)
    torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance)
    return result


def counts(program):
    packets = (getattr(node.target, "overloadpacket", None) for node in program.graph.nodes)
    return collections.Counter(packet.__name__ for packet in packets if packet)


def quantize(x, scale, zero=0):
    return torch.ops.quantized_decomposed.quantize_per_tensor(x, scale, zero, -128, 127, torch.int8)


def dequantize(q, scale, zero=0):
    library = torch.ops.quantized_decomposed
    return library.dequantize_per_tensor(q, scale, zero, -128, 127, torch.int8)


def ramp(*shape):
    return torch.linspace(-1, 1, math.prod(shape)).view(shape)


@FORMS
def test_contiguous_operands(form):
    program = exported(lambda x: (x.t().sum([0]), x.sum([0])), ramp(2, 3), form=form)
    copied, plain = calls(optimized(program, "contiguous_operands"), "sum")
    assert copied.args[0].target is torch.ops.aten.clone.default
    assert copied.args[0].meta["val"].is_contiguous()
    assert plain.args[0].op == "placeholder"


@FORMS
def test_stable_softmax(form):
    program = exported(lambda x: x.softmax(-1), ramp(2, 3), form=form)
    assert counts(optimized(program, "stable_softmax"))["amax"] == 1


@FORMS
def test_recompose_channel_shuffle(form):
    def shuffle(x):
        return x.view(1, 2, 3, 2, 2).transpose(1, 2).contiguous().view(1, 6, 2, 2).relu()

    result = optimized(exported(shuffle, ramp(1, 6, 2, 2), form=form), "recompose_channel_shuffle")
    assert counts(result) == {"channel_shuffle": 1, "relu": 1}


@FORMS
def test_sizes_to_tensors(form):
    program = exported(
        lambda x: (x * (2 * x.shape[0]), x < x.shape[0], x + 3),
        torch.arange(4),
        form=form,
        dynamic_shapes=({0: torch.export.Dim("n")},),
    )
    result = optimized(program, "sizes_to_tensors")
    assert counts(result)["scalar_tensor"] == 2
    longer = torch.arange(7)
    torch.testing.assert_close(result.module()(longer), program.module()(longer))


@FORMS
def test_merge_views(form):
    program = exported(lambda x: x.mm(x).view(16).tanh().neg().view(2, 8), ramp(4, 4), form=form)
    assert counts(optimized(program, "merge_views")) == {"mm": 1, "view": 1, "tanh": 1, "neg": 1}


@pytest.mark.parametrize(("zero", "readers"), [(-128, 0), (0, 2)])
def test_relu_into_quantize(zero, readers):
    def model(x):
        h = x.relu()
        return quantize(h, 0.01, -128), quantize(h, 0.02, zero)

    result = optimized(exported(model, ramp(8)), "relu_into_quantize", tolerance=0)
    assert sum(len(relu.users) for relu in calls(result, "relu")) == readers


def test_tag_boundary():
    def model(x):
        return dequantize(quantize(dequantize(quantize(x, 0.1), 0.1).sin(), 0.2), 0.2)

    result = optimized(exported(model, ramp(8)), "tag_boundary")
    conversions = calls(result, "quantize_per_tensor", "dequantize_per_tensor")
    assert ["on_host" in node.meta for node in conversions] == [True, False, False, True]


@FORMS
def test_quantize_bias(form):
    class Convolution(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Buffer(quantize(ramp(2, 1, 2, 2), 0.02))
            self.bias = nn.Parameter(torch.tensor([0.3013, -0.7]))

        def forward(self, q):
            return nn.functional.conv2d(
                dequantize(q, 0.1), dequantize(self.weight, 0.02), self.bias
            )

    program = exported(Convolution(), quantize(ramp(1, 1, 3, 3), 0.1), form=form)
    result = optimized(program, "quantize_bias", tolerance=0.1 * 0.02 / 2)
    [convolution] = calls(result, "conv2d", "convolution")
    assert convolution.args[2].args[0].meta["val"].dtype == torch.int32
    assert not list(result.parameters())


@FORMS
def test_sigmoid_table(form):
    def model(q):
        return quantize(dequantize(q, 0.05, 3).sigmoid(), 1 / 256, -128)

    program = exported(model, torch.arange(-128, 128, dtype=torch.int8), form=form)
    result = optimized(program, "sigmoid_table", tolerance=1)
    assert counts(result) == {"_to_copy": 1, "sub": 1, "index": 1}


@FORMS
def test_integer_power(form):
    program = exported(lambda x: (x**5, x**9), ramp(4), form=form)
    assert counts(optimized(program, "integer_power")) == {"mul": 4, "pow": 1}


@FORMS
def test_approximate_acos(form):
    result = optimized(exported(torch.acos, ramp(201), form=form), "approximate_acos", 1e-4)
    assert not calls(result, "acos")


@pytest.mark.parametrize("exact", [False, True])
def test_unguard_softmax(exact):
    attention = nn.functional.scaled_dot_product_attention
    program = exported(lambda x: attention(x, x, x), ramp(1, 2, 3, 4), form="core.pt2")
    assert bool(calls(optimized(program, "unguard_softmax", exact=exact), "where")) == exact


def test_decompose_tan():
    program = exported(lambda x: x.tan().tan().tan().tan(), ramp(4) / 2)
    of_bytes, of_words, of_floats, _ = calls(program, "tan")
    of_bytes.meta["input_qparams"] = {0: SimpleNamespace(dtype=torch.int8)}
    of_words.meta["input_qparams"] = {0: SimpleNamespace(dtype=torch.int16)}
    of_floats.meta["input_qparams"] = {}
    [left] = calls(optimized(program, "decompose_tan"), "tan")
    assert left.name == of_bytes.name


@FORMS
def test_channels_last_pool(form):
    program = exported(lambda x: nn.functional.avg_pool2d(x, 2).sum(), ramp(1, 3, 4, 6), form=form)
    [pool] = calls(optimized(program, "unchecked/channels_last_pool"), "pool_nhwc")
    assert pool.meta["val"].shape == (1, 2, 3, 3)


@FORMS
def test_where_of_numbers(form):
    def model(x):
        return torch.where(x > 0, torch.full([4], 2.0), torch.full([4], -0.5))

    result = optimized(exported(model, ramp(4), form=form), "unchecked/where_of_numbers")
    assert counts(result) == {"gt": 1, "choose": 1}


@FORMS
def test_split_permute(form):
    program = exported(lambda x: x.permute(1, 0).sum(0), ramp(8, 3), form=form)
    functions = {"can_permute": lambda shape, order: math.prod(shape) <= 6}
    result = optimized(program, "unchecked/split_permute", functions=functions)
    assert [node.meta["val"].numel() for node in calls(result, "permute")] == [6] * 4


@FORMS
def test_open_kernel(form):
    def model(gate, up):
        out = torch.empty_like(gate)
        silu_and_mul(out, gate, up)
        return out + 1

    result = optimized(exported(model, ramp(4), ramp(4) + 1, form=form), "unchecked/open_kernel")
    assert counts(result) == {"sigmoid": 1, "mul": 2, "add": 1}


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.rules")), ids=lambda path: path.stem)
def test_is_formatted_listed_and_checked(run, path):
    run("fmt", "--check", path)
    assert f"| `{path.relative_to(EXAMPLES)}` |" in (EXAMPLES / "README.md").read_text()
    if path.parent == EXAMPLES:
        run("check", path, "--tries", "2000", "--strict")
