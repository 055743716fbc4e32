"""Models as they are deployed. Each is small with random weights, or whole and pretrained."""

from typing import NamedTuple

import torch
import torch.ao.quantization.fx._decomposed  # Registers `quantized_decomposed`.
from torch import nn

import zoo

LANGUAGE_MODEL = "distilbert/distilgpt2"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CLASSIFIER = "timm/resnet18.a1_in1k"


class Subject(NamedTuple):
    module: nn.Module
    calls: list[tuple]  # Two, in order. The first is the example.


def language_model(pretrained):
    from transformers import GPT2Config, GPT2LMHeadModel

    if pretrained:
        return GPT2LMHeadModel.from_pretrained(LANGUAGE_MODEL, attn_implementation="eager")
    sizes = {"vocab_size": 256, "n_positions": 32, "n_embd": 32, "n_layer": 1, "n_head": 4}
    options = {"bos_token_id": 1, "eos_token_id": 2, "initializer_range": 0.2}
    return GPT2LMHeadModel(GPT2Config(**sizes, **options, attn_implementation="eager"))


class DecodingStep(nn.Module):
    def __init__(self, model):
        from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

        super().__init__()
        model.generation_config.use_cache = True
        model.generation_config.cache_implementation = "static"
        self.cached = TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=16)

    def forward(self, tokens, positions):
        return self.cached(input_ids=tokens, cache_position=positions)


def static_cache(pretrained):
    """The second call attends to what the first left in the cache."""
    calls = [(torch.randint(3, 256, (1, 3)), torch.arange(start, start + 3)) for start in (0, 3)]
    return Subject(DecodingStep(language_model(pretrained)), calls)


def half_precision(pretrained):
    from transformers import BertConfig, BertModel

    if pretrained:
        model = BertModel.from_pretrained(ENCODER)
    else:
        sizes = zoo.ENCODER | {"num_hidden_layers": 1}
        model = BertModel(BertConfig(vocab_size=256, initializer_range=0.2, **sizes))
    outputs = ["last_hidden_state", "pooler_output"]
    module = zoo.Plain(model.half(), ["input_ids", "attention_mask"], outputs)
    return Subject(module, [(zoo.tokens(), zoo.padding_mask()) for _ in range(2)])


class Quantized(nn.Module):
    """A layer with int8 weights and inputs, in the operators that PT2E quantization emits."""

    def __init__(self, layer, largest_input):
        super().__init__()
        weight = layer.weight.detach()
        scales = weight.abs().flatten(1).amax(1).clamp(min=1e-8) / 127
        zeros = torch.zeros_like(scales, dtype=torch.int64)
        integers = torch.ops.quantized_decomposed.quantize_per_channel(
            weight, scales, zeros, 0, -127, 127, torch.int8
        )
        self.integers, self.scales, self.zeros = map(nn.Buffer, (integers, scales, zeros))
        self.bias = layer.bias
        self.geometry = (layer.stride, layer.padding) if isinstance(layer, nn.Conv2d) else None
        self.input_grid = (largest_input / 127, 0, -128, 127, torch.int8)

    def forward(self, x):
        ops = torch.ops.quantized_decomposed
        x = ops.dequantize_per_tensor(
            ops.quantize_per_tensor(x, *self.input_grid), *self.input_grid
        )
        weight = ops.dequantize_per_channel(
            self.integers, self.scales, self.zeros, 0, -127, 127, torch.int8
        )
        if self.geometry:
            return nn.functional.conv2d(x, weight, self.bias, *self.geometry)
        return nn.functional.linear(x, weight, self.bias)


def quantize(model, example):
    layers = {m: name for name, m in model.named_modules() if isinstance(m, nn.Conv2d | nn.Linear)}
    largest = {}
    for layer in layers:
        layer.register_forward_pre_hook(lambda m, args: largest.update({m: args[0].abs().max()}))
    model.eval()(example)
    for layer, name in layers.items():
        model.set_submodule(name, Quantized(layer, largest[layer].item()))
    return model


def quantized(pretrained):
    from torchvision.models import resnet

    if pretrained:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        model = resnet.resnet18()
        model.load_state_dict(load_file(hf_hub_download(CLASSIFIER, "model.safetensors")))
    else:
        stem, head = nn.Conv2d(3, 8, 3, 2), (nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout())
        model = nn.Sequential(stem, resnet.BasicBlock(8, 8), *head, nn.Linear(8, 10))
    calls = [(zoo.image(64),) for _ in range(2)]
    return Subject(quantize(model, *calls[0]), calls)


class GreedySearch(nn.Module):
    """Fills the rest of `tokens`, from a length that is known only when it runs."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, tokens, length):
        # The model's own mask needs a tensor constant, which a saved subgraph cannot hold.
        mask = torch.full((1, 1, tokens.shape[1], tokens.shape[1]), -torch.inf).triu(1)

        def unfinished(tokens, length, _):
            return length < tokens.shape[1]

        def step(tokens, length, score):
            logits = self.model(input_ids=tokens, attention_mask=mask, use_cache=False).logits
            best, token = logits.index_select(1, (length - 1).reshape(1)).log_softmax(-1).max(-1)
            return tokens.index_copy(1, length.reshape(1), token), length + 1, score + best.sum()

        return torch.while_loop(unfinished, step, (tokens, length, torch.zeros(())))


def while_loop(pretrained):
    calls = [(torch.randint(3, 256, (1, 8)), torch.tensor(length)) for length in (6, 5)]
    return Subject(GreedySearch(language_model(pretrained)), calls)


MODELS = {make.__name__: make for make in (static_cache, half_precision, quantized, while_loop)}


def build(name, pretrained):
    torch.manual_seed(0)
    with torch.no_grad():
        subject = MODELS[name](pretrained)
    subject.module.eval().requires_grad_(False)
    return subject
