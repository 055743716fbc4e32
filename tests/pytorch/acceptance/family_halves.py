"""Layers in half precision, followed by norms, scales and shifts near the ends of its range.

Weights that absorb those may overflow or underflow where the original's values do not.
"""

import random

import torch

from script import Script, function, input_list, text

# The layer, the shape of its input, and that of a value for each output channel.
_LAYERS = (
    ("nn.Linear(6, 4, bias={})", (3, 6), (4,)),
    ("nn.Linear(6, 4, bias={})", (3, 6), (4,)),
    ("nn.Conv1d(2, 4, 2, bias={})", (2, 2, 5), (4, 1)),
    ("nn.Conv2d(2, 4, 2, bias={})", (1, 2, 4, 4), (4, 1, 1)),
    ("nn.Conv2d(4, 4, 1, groups=2, bias={})", (1, 4, 2, 2), (4, 1, 1)),
    ("nn.ConvTranspose2d(2, 4, 2, bias={})", (1, 2, 2, 2), (4, 1, 1)),
)

# Of weights, inputs and the factor that follows. The outputs of each triple are within range.
_MAGNITUDES = {
    "float16": (
        *((300, 1e-3, 500), (3e4, 1e-3, 8), (30, 1e-4, 3e4)),
        *((0.02, 1e3, 1e-6), (1e-3, 3e4, 1e-4), (1e-4, 1e4, 1e-3)),
        *((1, 1, 100), (1, 1, 0.01), (0.1, 1, 2)),
    ),
    "bfloat16": ((1e20, 1e-20, 1e20), (1e-25, 1e25, 1e-18), (300, 1e-3, 500), (1, 1, 0.01)),
}

_HELPERS = """
def about(magnitude, *shape):
    return (torch.rand(shape) + 1) / 2 * torch.randn(shape).sign() * magnitude

def drawn(layer, **magnitudes):
    for name, tensor in layer.state_dict().items():
        if name in magnitudes:
            tensor.copy_(about(magnitudes[name], *tensor.shape))
        if name == "running_var":
            tensor.abs_()
    return layer

"""

# Of the sum of the magnitudes of a value's terms: a few roundings of a bfloat16.
_TOLERANCE = 0.03


def write(rng: random.Random) -> str:
    layer, shape, channels = rng.choice(_LAYERS)
    dtype = rng.choice(("float16", "float16", "float16", "bfloat16"))
    weight, x, factor = rng.choice(_MAGNITUDES[dtype])
    size = weight * x
    layer = layer.format(rng.random() < 0.6)
    state = {"layer": f"drawn({layer}, weight={weight}, bias={size:g}).to(torch.{dtype})"}
    body = ["h = self.layer(x)"]

    for stage in range(rng.randint(1, 3)):
        name, kind = f"s{stage}", rng.choice(("scale", "scale", "norm", "shift"))
        if kind == "norm":
            variance = rng.choice((1, 1, 1e-4, 1e4))
            gain = min(factor * variance**0.5, torch.finfo(getattr(torch, dtype)).max / 2)
            state[name] = (
                f"drawn(nn.BatchNorm{max(len(shape) - 2, 1)}d(4), weight={gain:g}, "
                f"bias={size * factor:g}, running_mean={size:g}, running_var={variance:g})"
                f".to(torch.{dtype})"
            )
            body.append(f"h = self.{name}(h)")
        else:
            number = factor if kind == "scale" else rng.choice((size, size, 6e4, 1e-7))
            if rng.random() < 0.35:
                operand = rng.choice((*[f"{number:g}"] * 8, "torch.inf", "0.0", "1e5"))
            else:
                values = f"about({number:g}, *{channels})"
                if rng.random() < 0.3:  # Only one channel is extreme.
                    values = f"torch.cat([{values}[:1], about(1, *{channels})[1:]])"
                holder = rng.choice(("nn.Buffer", "nn.Parameter"))
                state[name], operand = f"{holder}({values}.to(torch.{dtype}))", f"self.{name}"
            sign = "*" if kind == "scale" else rng.choice("++-")
            spellings = (f"h = h {sign} {operand}",) * 3 + (f"h {sign}= {operand}",)
            body.append(rng.choice(spellings))
        if kind != "shift":
            size, factor = size * factor, rng.choice((2, 0.5, 0.01, 1 / factor))

    floor = f"h = h + {torch.finfo(getattr(torch, dtype)).tiny / 8:g}"
    bound = [line for step in body for line in (step.replace(" -", " +"), floor)]
    calls = [f"about({x:g}, *{shape}).to(torch.{dtype})"] * 2
    rest = function("bound(self, x)", [*bound, "return h"]) + _HELPERS + input_list(calls)
    return text(state, "x", [*body, "return h"], rest.lstrip())


@torch.no_grad()
def difference(script: Script, call: int, original, result) -> str | None:
    """The result may round differently, so it must be about as near the truth as the original."""
    (x,) = script.arguments(call)
    expected, actual = original(x), result(x)
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return f"wrong type: {actual.dtype}{list(actual.shape)}"

    model = script.model().double()
    truth = model(x.double())
    for name, tensor in model.state_dict().items():
        tensor.abs_().mul_(-1 if name.endswith("running_mean") else 1)
    slack = _TOLERANCE * script.names["bound"](model, x.double().abs())

    most = torch.finfo(x.dtype).max

    def error(values: torch.Tensor) -> torch.Tensor:
        return (values.double().clamp(-most, most) - truth.clamp(-most, most)).abs()

    # Where the original overflowed on its way, there is nothing to keep.
    judged = (expected.isfinite() | (expected == truth.to(x.dtype))) & ~slack.isnan()
    wrong = judged & (actual != expected) & ~(error(actual) <= error(expected) + slack)
    if wrong.any():
        return f"wrong values: {actual[wrong][0].item():g}, not {expected[wrong][0].item():g}"
    return None
