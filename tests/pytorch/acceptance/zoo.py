"""Public model zoo: real architectures, small and with seeded random weights.

Usage: python zoo.py OUT_DIR [NAME...]

Writes NAME.pt2 (as exported) and NAME.core.pt2 (after run_decompositions), each with its example
inputs inside. A model whose package is not installed is skipped.
"""

from __future__ import annotations

import argparse
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

OPTIONAL_PACKAGES = {"transformers", "torchvision", "timm"}


class Case(NamedTuple):
    module: nn.Module
    args: tuple[Tensor, ...]
    dynamic_shapes: Any = None


class Plain(nn.Module):
    """Gives a Hugging Face model positional tensor inputs and a tuple of tensor outputs."""

    def __init__(self, model: nn.Module, inputs: list[str], outputs: list[str]) -> None:
        super().__init__()
        self.model, self.inputs, self.outputs = model, inputs, outputs

    def forward(self, *args: Tensor) -> tuple[Tensor, ...]:
        result = self.model(**dict(zip(self.inputs, args, strict=False)))
        return tuple(result[name] for name in self.outputs)


def hf(class_name: str, inputs: dict[str, Tensor], outputs: str = "logits", **config: Any) -> Case:
    import transformers

    cls = getattr(transformers, class_name)
    cfg = cls.config_class(**config)
    cfg.use_cache = False
    return Case(Plain(cls(cfg), list(inputs), outputs.split()), tuple(inputs.values()))


def tokens(length: int = 16) -> Tensor:
    return torch.randint(3, 256, (2, length))


def padding_mask(length: int = 16) -> Tensor:
    mask = torch.ones(2, length, dtype=torch.long)
    mask[1, -3:] = 0
    return mask


def image(size: int) -> Tensor:
    return torch.randn(1, 3, size, size)


ENCODER = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
DECODER = dict(ENCODER, vocab_size=256, num_key_value_heads=2, max_position_embeddings=128)
SEQ2SEQ = {
    "d_model": 64,
    "encoder_layers": 2,
    "encoder_attention_heads": 4,
    "encoder_ffn_dim": 128,
    "decoder_layers": 2,
    "decoder_attention_heads": 4,
    "decoder_ffn_dim": 128,
}


def gpt2() -> Case:
    """Uses eager attention: with SDPA, run_decompositions() fails on a view in torch 2.14."""
    return hf(
        "GPT2LMHeadModel",
        {"input_ids": tokens()},
        vocab_size=256,
        n_positions=128,
        n_embd=64,
        n_layer=2,
        n_head=4,
        bos_token_id=1,
        eos_token_id=2,
        attn_implementation="eager",
    )


def llama(layers: int = 2) -> Case:
    config = dict(DECODER, num_hidden_layers=layers)
    return hf("LlamaForCausalLM", {"input_ids": tokens()}, **config)


def llama_dynamic() -> Case:
    length = torch.export.Dim("length", min=2, max=128)
    return llama()._replace(dynamic_shapes={"args": ({1: length},)})


def bert() -> Case:
    inputs = {"input_ids": tokens(), "attention_mask": padding_mask()}
    return hf("BertModel", inputs, "last_hidden_state pooler_output", vocab_size=256, **ENCODER)


def t5() -> Case:
    inputs = {"input_ids": tokens(), "decoder_input_ids": tokens(8)}
    return hf(
        "T5ForConditionalGeneration",
        inputs,
        vocab_size=256,
        d_model=64,
        d_kv=16,
        d_ff=128,
        num_layers=2,
        num_heads=4,
    )


def whisper() -> Case:
    inputs = {"input_features": torch.randn(2, 16, 64), "decoder_input_ids": tokens(8)}
    return hf(
        "WhisperForConditionalGeneration",
        inputs,
        vocab_size=256,
        num_mel_bins=16,
        max_source_positions=32,
        max_target_positions=32,
        pad_token_id=0,
        bos_token_id=1,
        eos_token_id=2,
        decoder_start_token_id=1,
        **SEQ2SEQ,
    )


def vit() -> Case:
    return hf(
        "ViTForImageClassification",
        {"pixel_values": image(32)},
        image_size=32,
        patch_size=8,
        num_labels=10,
        **ENCODER,
    )


def swin() -> Case:
    return hf(
        "SwinForImageClassification",
        {"pixel_values": image(64)},
        image_size=64,
        embed_dim=16,
        depths=[2, 2],
        num_heads=[2, 4],
        window_size=4,
        num_labels=10,
    )


def detr() -> Case:
    from transformers import ResNetConfig

    backbone = ResNetConfig(
        embedding_size=16, hidden_sizes=[32, 64], depths=[1, 1], out_features=["stage2"]
    )
    return hf(
        "DetrForObjectDetection",
        {"pixel_values": image(64)},
        "logits pred_boxes",
        backbone_config=backbone,
        num_queries=10,
        num_labels=10,
        **SEQ2SEQ,
    )


def nn_transformer() -> Case:
    """Self-attention and cross-attention through torch.nn.MultiheadAttention."""
    model = nn.Transformer(64, 4, 2, 2, 128, batch_first=True)
    return Case(model, (torch.randn(2, 16, 64), torch.randn(2, 8, 64)))


def shufflenet_v2() -> Case:
    from torchvision.models import ShuffleNetV2

    return Case(ShuffleNetV2([2, 2, 2], [8, 16, 32, 64, 128], num_classes=10), (image(64),))


class Recommender(nn.Module):
    """DLRM-style ranker. Pooled embeddings are split per feature, then regrouped."""

    def __init__(self, features: int = 26, width: int = 16, tasks: int = 4) -> None:
        super().__init__()
        self.features, self.width = features, width
        self.tables = nn.ModuleList(nn.EmbeddingBag(50, width, mode="sum") for _ in range(features))
        self.bottom = nn.Sequential(nn.Linear(13, 32), nn.ReLU(), nn.Linear(32, width), nn.ReLU())
        self.user_tower = nn.Linear(10 * width, width)
        self.item_tower = nn.Linear((features - 10) * width, width)
        pairs = (features + 1) * features // 2
        self.top = nn.Sequential(nn.Linear(pairs + 12 * width, 64), nn.ReLU())
        self.heads = nn.ModuleList(nn.Linear(64, 1) for _ in range(tasks))

    def forward(self, dense: Tensor, ids: Tensor, history: Tensor) -> Tensor:
        pooled = torch.cat(
            [table(bag) for table, bag in zip(self.tables, ids.unbind(0), strict=False)], dim=1
        )
        sparse = pooled.split([self.width] * self.features, dim=1)
        bottom = self.bottom(dense)
        user = self.user_tower(torch.cat(sparse[:10], dim=1))
        item = self.item_tower(torch.cat(sparse[10:], dim=1))

        vectors = torch.cat([bottom.unsqueeze(1), torch.stack(sparse, dim=1)], dim=1)
        rows, columns = torch.triu_indices(self.features + 1, self.features + 1, offset=1)
        pairs = torch.bmm(vectors, vectors.transpose(1, 2))[:, rows, columns]

        events = history.unbind(1)
        recent = torch.stack([torch.tanh(event) for event in events[:4]], dim=1).mean(1)
        older = torch.stack(events[4:], dim=1).amax(1)
        hidden = self.top(torch.cat([bottom, user, item, pairs, recent, older, *events[:7]], dim=1))
        return torch.cat([head(hidden) for head in self.heads], dim=1).sigmoid()


def dlrm() -> Case:
    args = (torch.randn(8, 13), torch.randint(0, 50, (26, 8, 3)), torch.randn(8, 12, 16))
    return Case(Recommender(), args)


MODELS: dict[str, Callable[[], Case]] = {
    make.__name__: make
    for make in (
        gpt2,
        llama,
        llama_dynamic,
        bert,
        t5,
        whisper,
        vit,
        swin,
        detr,
        nn_transformer,
        shufflenet_v2,
        dlrm,
    )
}


def build(name: str) -> Case:
    """Builds one seeded model in eval mode.

    Default initialisers let a wrong rewrite pass a numeric comparison: matrices are tiny, and
    biases, norm scales and running statistics are all zeros or all ones. So matrices are redrawn
    at unit gain and uniform vectors get some noise.
    """
    torch.manual_seed(0)
    case = MODELS[name]()
    for parameter in case.module.parameters():
        if parameter.dim() > 1:
            nn.init.normal_(parameter, std=parameter[0].numel() ** -0.5)
    for weight in case.module.state_dict().values():
        if weight.is_floating_point() and weight.numel() > 1 and weight.min() == weight.max():
            weight.add_(0.2 * torch.rand_like(weight))
    case.module.eval()
    return case


def write(name: str, out_dir: Path) -> None:
    """Saves both forms of one model and checks each file, reloaded, against the eager module."""
    module, args, dynamic_shapes = build(name)
    program = torch.export.export(module, args, dynamic_shapes=dynamic_shapes)
    expected = module(*args)
    for suffix, form in ((".pt2", program), (".core.pt2", program.run_decompositions())):
        path = out_dir / f"{name}{suffix}"
        torch.export.save(form, path)
        loaded = torch.export.load(path)
        actual = loaded.module()(*loaded.example_inputs[0])
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in MODELS]:
        parser.error(f"unknown model: {', '.join(unknown)}")
    options.out_dir.mkdir(parents=True, exist_ok=True)
    failed = False
    for name in options.names or MODELS:
        try:
            write(name, options.out_dir)
            print(f"ok      {name}", flush=True)
        except Exception as error:
            if isinstance(error, ModuleNotFoundError) and error.name in OPTIONAL_PACKAGES:
                print(f"skipped {name}: {error.name} is not installed", flush=True)
            else:
                traceback.print_exc()
                print(f"FAILED  {name}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
