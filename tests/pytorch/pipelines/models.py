"""Small models as their libraries make them, with no wrapper, and the forms that they come in."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from torch.utils._pytree import tree_map_only

from pipelines.quantization import quantize

FORMS = ("float", "half", "channels_last", "quantized")

Inputs = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass(frozen=True)
class Model:
    make: Callable[[], nn.Module]
    inputs: Callable[[], Inputs]

    @property
    def forms(self) -> list[str]:
        return [form for form in FORMS if form != "channels_last" or self.inputs is image]


def image() -> Inputs:
    return (torch.randn(2, 3, 16, 16),), {}


def sequence() -> Inputs:
    return (torch.randn(2, 4, 16),), {}


def tokens() -> Inputs:
    mask = torch.tensor([[1] * 6, [1] * 4 + [0] * 2])
    return (torch.randint(3, 32, (2, 6)),), {"attention_mask": mask}


def sequential():
    """ExecuTorch's portable batch norm takes no channels-last image, so there is none here."""
    features = nn.Conv2d(3, 4, 4, 5), nn.ReLU()
    head = nn.Linear(36, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 5)
    return nn.Sequential(*features, nn.Flatten(), *head)


def encoder_layer():
    return nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)


def gru():
    return nn.GRU(16, 8, batch_first=True)


def resnet_block():
    from torchvision.models.resnet import BasicBlock

    return BasicBlock(3, 3)


def shufflenet_block():
    from torchvision.models.shufflenetv2 import InvertedResidual

    return nn.Sequential(nn.Conv2d(3, 8, 1), InvertedResidual(8, 8, 1))


def mobilenet():
    from torchvision.models.mobilenetv3 import InvertedResidualConfig, MobileNetV3

    block = InvertedResidualConfig(8, 3, 8, 8, True, "HS", 1, 1, 1.0)
    return MobileNetV3([block], 16, num_classes=5)


TINY = {
    "vocab_size": 32,
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "max_position_embeddings": 16,
    "use_cache": False,
}


def bert():
    from transformers import BertConfig, BertModel

    return BertModel(BertConfig(**TINY))


def llama():
    from transformers import LlamaConfig, LlamaForCausalLM

    return LlamaForCausalLM(LlamaConfig(**TINY, num_key_value_heads=1))


MODELS = {
    model.make.__name__: model
    for model in (
        Model(sequential, image),
        Model(encoder_layer, sequence),
        Model(gru, sequence),
        Model(resnet_block, image),
        Model(shufflenet_block, image),
        Model(mobilenet, image),
        Model(bert, tokens),
        Model(llama, tokens),
    )
}


def as_if_trained(module: nn.Module) -> nn.Module:
    """Initial weights are tiny, zeros or ones, and would let a wrong rewrite pass."""
    for name, weight in module.state_dict().items():
        if weight.dim() > 1:
            weight.normal_(std=weight[0].numel() ** -0.5)
        elif name.endswith(("running_var", "weight")):
            weight.uniform_(0.5, 2)
        elif weight.is_floating_point():
            weight.normal_(std=0.3)
    return module.eval()


def cast(inputs: Inputs, dtype: torch.dtype) -> Inputs:
    return tree_map_only(
        torch.Tensor, lambda t: t.to(dtype) if t.is_floating_point() else t, inputs
    )


@dataclass(frozen=True)
class Subject:
    """One model in one form."""

    model: str
    form: str

    def inputs(self, seed: int = 1) -> Inputs:
        """Seed 0 gives the examples of the export, on which no answer is compared."""
        torch.manual_seed(seed)
        inputs = MODELS[self.model].inputs()
        if self.form == "channels_last":
            return (inputs[0][0].contiguous(memory_format=torch.channels_last),), {}
        return cast(inputs, torch.half) if self.form == "half" else inputs

    def module(self) -> nn.Module:
        """It has the same weights every time, and is new unless it is quantized."""
        if self.form == "quantized":
            return _quantized(Subject(self.model, "float"))
        torch.manual_seed(0)
        module = as_if_trained(MODELS[self.model].make())
        if self.form == "channels_last":
            return module.to(memory_format=torch.channels_last)
        return module.half() if self.form == "half" else module


@functools.lru_cache(maxsize=2)
def _quantized(subject: Subject) -> nn.Module:
    inputs = subject.inputs(0)
    return quantize(torch.export.export(subject.module(), *inputs).module(), *inputs)


@functools.lru_cache(maxsize=2)
def exported(subject: Subject) -> torch.export.ExportedProgram:
    return torch.export.export(subject.module(), *subject.inputs(0))
