"""Pretrained models from Hugging Face, each with the code that serves it."""

from typing import Any, NamedTuple

import torch
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import resnet18

from work import Served

TOKENS = 64
CACHED = 1024


class Deployment(NamedTuple):
    module: nn.Module
    inputs: tuple[Tensor, ...]


def _pretrained(kind: Any, name: str) -> Any:
    return kind.from_pretrained(name, dtype=torch.float32)


def _tokens(count: int) -> Tensor:
    return torch.randint(1000, 20000, (1, count))


def distilgpt2() -> Deployment:
    model = _pretrained(transformers.AutoModelForCausalLM, "distilbert/distilgpt2")
    served = Served(model, lambda m, ids: m(input_ids=ids, use_cache=False).logits[:, -1])
    return Deployment(served, (_tokens(TOKENS),))


def minilm() -> Deployment:
    def embed(model: nn.Module, ids: Tensor, mask: Tensor) -> Any:
        states = model(input_ids=ids, attention_mask=mask).last_hidden_state
        return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)

    model = _pretrained(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2")
    ids = _tokens(TOKENS)
    return Deployment(Served(model, embed), (ids, torch.ones_like(ids)))


def resnet() -> Deployment:
    model = resnet18()
    model.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    return Deployment(model, (torch.randn(1, 3, 224, 224),))


def dinov2() -> Deployment:
    model = _pretrained(transformers.AutoModel, "facebook/dinov2-small")
    served = Served(model, lambda m, pixels: m(pixels).pooler_output)
    return Deployment(served, (torch.randn(1, 3, 224, 224),))


def _step(model: nn.Module, token: Tensor, *past: Tensor) -> Any:
    cache = transformers.DynamicCache()
    for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
        cache.update(keys, values, layer)
    result = model(input_ids=token, past_key_values=cache, use_cache=True)
    return result.logits, [(layer.keys, layer.values) for layer in result.past_key_values.layers]


def smollm2() -> Deployment:
    model = _pretrained(transformers.AutoModelForCausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct")
    with torch.no_grad():
        layers = model(_tokens(CACHED), logits_to_keep=1).past_key_values.layers
    past = [t.contiguous() for layer in layers for t in (layer.keys, layer.values)]
    return Deployment(Served(model, _step), (_tokens(1), *past))
