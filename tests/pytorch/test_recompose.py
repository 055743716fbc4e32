"""`recompose` on real architectures, with PyTorch as the oracle."""

import functools
import math

import pytest
import torch
from torch import nn

import reknit
import zoo
from archive import beyond_core, operators

ATTENTION = "scaled_dot_product_attention"
WHOLES = {ATTENTION, "rms_norm", "layer_norm", "gelu", "silu", "linear"}
PARTS = {"addmm", "mm", "softmax", "_softmax", "native_layer_norm", "rsqrt", "sqrt", "mean"}
PARTS |= {"tanh", "erf", "sigmoid", "any"}
SIZES = zoo.DECODER | {"num_hidden_layers": 1, "head_dim": 16}


class VisionBlock(nn.Module):
    """A norm of the channels, attention with scaled queries, and GELU, all spelled out."""

    def __init__(self):
        super().__init__()
        self.gain, self.shift = (nn.Parameter(torch.zeros(16)) for _ in range(2))
        self.qkv, self.out = nn.Linear(16, 48), nn.Linear(16, 16)

    def forward(self, image):
        image = image - image.mean(1, keepdim=True)
        image = image / torch.sqrt(image.square().mean(1, keepdim=True) + 1e-6)
        image = image * self.gain[:, None, None] + self.shift[:, None, None]
        x = image.permute(0, 2, 3, 1).contiguous().flatten(1, 2)
        q, k, v = self.qkv(x).unflatten(2, (3, 2, 8)).permute(2, 0, 3, 1, 4).unbind()
        weights = (q * 8**-0.5 @ k.transpose(-2, -1)).softmax(-1)
        x = self.out((weights @ v).transpose(1, 2).reshape(x.shape))
        return (x * 0.5 * (1 + torch.erf(x / math.sqrt(2))),)


def text_model(kind, attention="eager", dtype=torch.float32, **config):
    from transformers import AutoConfig, AutoModel

    config = AutoConfig.for_model(kind, **config, use_cache=False)
    model = AutoModel.from_config(config, attn_implementation=attention, dtype=dtype)
    model = model.encoder if config.is_encoder_decoder else model
    return zoo.Plain(model, ["input_ids", "attention_mask"], ["last_hidden_state"])


def text(length=16):
    """The first row is padded on the left, so its first queries see no key of a causal model."""
    mask = zoo.padding_mask(length)
    mask[0, :2] = 0
    return zoo.tokens(length), mask


# How to build each, and the calls that it must be left with.
MODELS = {
    "llama": (
        lambda: text_model("llama", **SIZES),
        {ATTENTION: 1, "rms_norm": 3, "silu": 1, "linear": 7},
    ),
    "gemma": (
        lambda: text_model("gemma", "sdpa", torch.bfloat16, **SIZES),
        {ATTENTION: 1, "rms_norm": 3, "gelu": 1, "linear": 7},
    ),
    "gpt2": (
        lambda: text_model("gpt2", n_embd=32, n_layer=1, n_head=4, vocab_size=256),
        {ATTENTION: 1, "layer_norm": 3, "gelu": 1, "linear": 4},
    ),
    "t5": (
        lambda: text_model("t5", d_model=32, d_ff=48, num_layers=1, vocab_size=256),
        {ATTENTION: 1, "rms_norm": 3, "linear": 6},
    ),
    "vision": (VisionBlock, {ATTENTION: 1, "layer_norm": 1, "gelu": 1, "linear": 2}),
}


@functools.cache
def exported(name):
    """The model, a call of it, and its program. Llama's has a dynamic length."""
    torch.manual_seed(0)
    model = MODELS[name][0]().eval().requires_grad_(False)
    for weight in model.parameters():  # Norms start with weights that would hide a mistake.
        weight += torch.randn_like(weight) / 10
    example = (torch.randn(2, 16, 4, 4),) if name == "vision" else text()
    length = {1: torch.export.Dim("length", max=64)}
    sizes = ((length, length),) if name == "llama" else None
    program = torch.export.export(model, example, dynamic_shapes=sizes)
    return model, text(5) if sizes else example, program


@functools.cache
def decomposed(name):
    return exported(name)[2].run_decompositions()


def assert_recomposed(name, result):
    model, call, _ = exported(name)
    left = {op: count for op, count in operators(result).items() if op in WHOLES | PARTS}
    assert left == MODELS[name][1]
    (expected,), (actual,) = model(*call), result.module()(*call)
    tolerance = 0.05 if expected.dtype == torch.bfloat16 else 1e-5
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", MODELS)
def test_as_exported(name):
    assert_recomposed(name, reknit.optimize(exported(name)[2], enable=["recompose"]))


@pytest.mark.parametrize("name", MODELS)
def test_decomposed(name):
    assert_recomposed(name, reknit.optimize(decomposed(name), enable=["recompose"]))


def test_the_command_recomposes_what_it_has_optimized_before(run, tmp_path):
    torch.export.save(decomposed("gpt2"), tmp_path / "in.pt2")
    run("opt", "in.pt2", "-o", "tidy.pt2")
    run("opt", "tidy.pt2", "-o", "out.pt2", "--enable", "recompose")
    assert_recomposed("gpt2", torch.export.load(tmp_path / "out.pt2"))


def test_edge():
    from executorch.exir import to_edge

    edge = to_edge(exported("vision")[2]).exported_program()
    result = reknit.optimize(edge, enable=["recompose"])
    names = [node.target.__name__ for node in result.graph.nodes if node.op == "call_function"]
    assert {name.split(".")[1] for name in names} & (WHOLES | PARTS) == set(MODELS["vision"][1])
    model, call, _ = exported("vision")
    torch.testing.assert_close(result.module()(*call), model(*call), rtol=1e-5, atol=1e-5)


def test_the_guard_of_a_softmax_goes_within_core_aten():
    before = decomposed("gemma")
    after = reknit.optimize(before, enable=["unguard_softmax"])
    assert (operators(before)["any"], operators(after)["any"]) == (1, 0)
    assert beyond_core(after) <= beyond_core(before)
    call = zoo.tokens(), zoo.padding_mask()  # Every query sees a key.
    torch.testing.assert_close(after.module()(*call), before.module()(*call))
