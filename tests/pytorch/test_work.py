"""The arithmetic and the writes that the default pipeline saves on models as they are deployed."""

import pytest
import torch
from torch.export import Dim

import work
from work import DECODER, ENCODER, Deployment, last_token, logits, step, token_and_cache, tokens

LENGTH, BATCH = Dim("length", max=128), Dim("batch", max=8)
HEADS = dict(DECODER, head_dim=16)


def batch():
    return (torch.randint(3, 256, (2, 64)),)


def from_embeddings(model, x):
    return model(inputs_embeds=x, use_cache=False).logits[:, -1]


def kept_logits(model, ids):
    return model(input_ids=ids, use_cache=False, logits_to_keep=1).logits


# Of the products, the last layer's keys and values and all of the first layer must stay.
FURTHER = {
    "dynamic_batch": Deployment(
        "LlamaForCausalLM", DECODER, last_token, batch, 0.4, 0.8, ({0: BATCH, 1: LENGTH},)
    ),
    "dynamic_length": Deployment(
        "LlamaForCausalLM", DECODER, last_token, tokens, 0.4, 0.6, ({1: LENGTH},)
    ),
    "dynamic_cache": Deployment(
        "Qwen2ForCausalLM", DECODER, step, token_and_cache, 1, 0.45, ({}, *[{2: Dim.AUTO}] * 4)
    ),
    "dynamic_classifier": Deployment(
        "BertForSequenceClassification",
        dict(ENCODER, vocab_size=256),
        logits,
        batch,
        0.62,
        0.7,
        ({0: BATCH, 1: LENGTH},),
    ),
    "kept_logits": Deployment("LlamaForCausalLM", DECODER, kept_logits, batch, 0.55, 0.6),
    "embeddings": Deployment(
        "LlamaForCausalLM", DECODER, from_embeddings, lambda: (torch.randn(1, 64, 128),), 0.4, 0.6
    ),
    "gemma2": Deployment("Gemma2ForCausalLM", HEADS, last_token, tokens, 0.4, 0.6),
    "qwen3_eager": Deployment(
        "Qwen3ForCausalLM", dict(HEADS, attn_implementation="eager"), last_token, tokens, 0.4, 0.6
    ),
    "neox": Deployment(
        "GPTNeoXForCausalLM", dict(ENCODER, vocab_size=2048), last_token, tokens, 0.42, 0.6
    ),
}


@pytest.mark.parametrize(
    "name", [*work.MODELS, *(pytest.param(name, marks=pytest.mark.slow) for name in FURTHER)]
)
def test_a_deployed_model_does_less_work(name, reknit, tmp_path):
    model = (work.MODELS | FURTHER)[name]
    for form, products, written in work.shares(model, reknit, tmp_path):
        print(f"{name}, {form}: products {products:.3f}, writes {written:.3f}")
        assert products <= model.most_products, form
        assert written <= model.most_written, form
