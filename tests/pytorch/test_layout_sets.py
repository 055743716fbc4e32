"""`channels_last` and `sink_permutes` on real architectures, with PyTorch as the oracle."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.export import Dim
from torchvision.models import mobilenet_v3_small
from torchvision.models.convnext import CNBlockConfig, ConvNeXt
from torchvision.models.mobilenetv2 import InvertedResidual
from torchvision.models.resnet import BasicBlock

from archive import beyond_core, operators

CONVOLUTIONS = {"conv2d", "conv3d", "conv_transpose2d", "conv_transpose3d", "convolution"}


def residual_net():
    down = nn.Sequential(nn.Conv2d(8, 16, 1, 2), nn.BatchNorm2d(16))
    stem = nn.Conv2d(3, 8, 3), nn.ReLU(inplace=True), nn.MaxPool2d(2)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, 4)
    return nn.Sequential(*stem, BasicBlock(8, 8), BasicBlock(8, 16, 2, down), *head)


def mobile_features():
    """Its output is an image, which must stay contiguous, behind two residual adds."""
    blocks = [InvertedResidual(16, 16, 1, 2) for _ in range(2)]
    return nn.Sequential(*mobilenet_v3_small().features[:2], *blocks)


def flattening_net():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Conv2d(4, 4, 3), nn.AvgPool2d(2), nn.Flatten(), nn.Tanh()
    )


def volume_net():
    return nn.Sequential(
        nn.Conv3d(3, 4, 3), nn.ReLU(), nn.Conv3d(4, 4, 3, groups=2), nn.ConvTranspose3d(4, 2, 2, 2)
    )


def convnext():
    return ConvNeXt([CNBlockConfig(8, 16, 1), CNBlockConfig(16, None, 1)], 0, 0.5, num_classes=4)


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.top = nn.Sequential(nn.Conv2d(3, 4, 3, padding=1), nn.GroupNorm(2, 4), nn.SiLU())
        self.bottom = nn.Sequential(
            nn.MaxPool2d(2), nn.Conv2d(4, 8, 3, padding=1), nn.ConvTranspose2d(8, 4, 2, 2)
        )
        self.out = nn.Conv2d(8, 2, 1)

    def forward(self, x):
        top = self.top(x)
        return self.out(torch.cat([self.bottom(top), top], 1))


class Conformer(nn.Module):
    """The convolution module, which transposes around each of its layers."""

    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(8)
        self.widen = nn.Conv1d(8, 16, 1)
        self.mix = nn.Sequential(nn.Conv1d(8, 8, 3, groups=8), nn.BatchNorm1d(8))
        self.out = nn.Conv1d(8, 8, 1)

    def forward(self, x):
        h = F.glu(self.widen(self.norm(x).mT).mT)
        h = F.silu(self.mix(F.pad(h, (0, 0, 2, 0)).mT).mT)
        return x + self.out(h.mT).mT


class Nhwc(nn.Module):
    """A model as it comes from TensorFlow, which permutes around each convolution."""

    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(n, 8, 3, padding=1) for n in [3, 8, 8, 16, 4])
        self.scale = nn.Parameter(torch.randn(8))

    def conv(self, k, x):
        return self.layers[k](x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def forward(self, x):
        x = self.conv(0, x).relu_()
        x = x + self.conv(1, F.gelu(x * self.scale))
        x = F.hardswish(x * x.mean((1, 2), keepdim=True).sigmoid())
        a, b = self.conv(3, torch.cat([x, self.conv(2, x).softmax(-1)], -1)).chunk(2, -1)
        return self.conv(4, F.pad(a * b.tanh(), (0, 0, 1, 1))).mean((1, 2))


@pytest.fixture
def optimize(run, tmp_path):
    def optimize(rules, model, shape, form):
        """The result, once it is seen to do what the model does, and the input that it got."""
        torch.manual_seed(0)
        model, x = model().eval(), torch.randn(shape)
        dynamic = ({0: Dim.DYNAMIC},) if form == "dynamic" else None
        program = torch.export.export(model, (x,), dynamic_shapes=dynamic)
        if form == "decomposed":
            program = program.run_decompositions()
        torch.export.save(program, tmp_path / "in.pt2")
        run("opt", "in.pt2", "-o", "out.pt2", "--enable", rules)
        result = torch.export.load(tmp_path / "out.pt2")
        assert form != "decomposed" or not beyond_core(result)

        module = result.module()
        with torch.no_grad():
            for batch in [x, torch.cat([x, -x])] if dynamic else [x]:
                torch.testing.assert_close(module(batch), model(batch), check_stride=True)
            other_strides = x.movedim(1, -1).contiguous().movedim(-1, 1)
            torch.testing.assert_close(module(other_strides), model(other_strides))
        return result, x

    return optimize


class Layouts(torch.fx.Interpreter):
    """Requires the recorded strides of every value, and collects the weights of convolutions."""

    def __init__(self, program):
        super().__init__(program.module())
        self.weights = []

    def run_node(self, node):
        value, recorded = super().run_node(node), node.meta.get("val")
        if torch.is_tensor(value) and torch.is_tensor(recorded):
            steps = zip(value.shape, value.stride(), recorded.stride(), strict=True)
            assert all(size == 1 or real == wanted for size, real, wanted in steps), node
        if getattr(node.target, "__name__", "").partition(".")[0] in CONVOLUTIONS:
            self.weights.append(self.env[node.args[1]])
        return value


@pytest.mark.parametrize(
    ("model", "shape", "form", "copies"),
    [
        (residual_net, (1, 3, 18, 18), "exported", 0),
        (residual_net, (1, 3, 18, 18), "decomposed", 0),
        (residual_net, (2, 3, 18, 18), "dynamic", 0),
        (mobile_features, (1, 3, 16, 16), "exported", 1),
        (convnext, (1, 3, 16, 16), "exported", 0),
        (flattening_net, (1, 3, 12, 12), "decomposed", 1),
        (UNet, (1, 3, 8, 8), "exported", 1),
        (UNet, (1, 3, 8, 8), "decomposed", 1),
        (volume_net, (2, 3, 6, 6, 6), "exported", 1),
    ],
)
def test_channels_last(optimize, model, shape, form, copies):
    result, x = optimize("channels_last", model, shape, form)
    calls = operators(result)
    assert calls["clone"] + calls["contiguous"] == copies

    layouts = Layouts(result)
    layouts.run(x)
    assert len(layouts.weights) == sum(calls[name] for name in CONVOLUTIONS) > 0
    for weight in layouts.weights:
        assert (weight.stride(1), weight.stride(-1)) == (1, weight.shape[1])


@pytest.mark.parametrize(
    ("model", "shape", "form", "permutes"),
    [
        (Nhwc, (2, 6, 5, 3), "exported", 1),
        (Nhwc, (2, 6, 5, 3), "decomposed", 1),
        (Nhwc, (2, 6, 5, 3), "dynamic", 1),
        (Conformer, (2, 6, 8), "exported", 2),
        (Conformer, (2, 6, 8), "decomposed", 2),
        (convnext, (1, 3, 16, 16), "exported", 7),
    ],
)
def test_sink_permutes(optimize, model, shape, form, permutes):
    result, _ = optimize("sink_permutes", model, shape, form)
    calls = operators(result)
    assert calls["permute"] + calls["transpose"] + calls["mT"] == permutes
    assert calls["clone"] + calls["contiguous"] == 0
