"""Programs in which a copy, a view or a repeated call matters only to autograd."""

import random
from contextlib import contextmanager
from types import SimpleNamespace

import torch
from torch._C._functorch import pop_dynamic_layer_stack_and_undo_to_depth

from script import Draft, Script, function, input_list, text

# Each has the elements of its operand.
_IDLE = (
    "{v}.clone()",
    "{v}.clone()",
    "{v}.clone()",
    "{v}.view_as({v})",
    "{v}.view(-1).view({v}.shape)",
    "{v}[:]",
    "{v}.t().t()",
    "{v}.expand({v}.shape)",
    "{v} * 1",
    "{v}.neg().neg()",
    "torch.cat({v}.split(2, {d}), {d})",
    "torch.stack({v}.unbind({d}), {d})",
    "{v}.detach()",
)

# For backward they save their result, their operands or nothing.
_ARITHMETIC = (
    *("{v}.sigmoid()", "{v}.tanh()", "{v}.relu()", "{v}.detach().sin().exp()"),
    *("{v}.sin()", "{v} * {u}", "{v} * self.w", "{v} * 2", "{v} + {u}"),
)

_PIECES = ("{v}.split(2)[0]", "{v}.unbind()[1]", "{v}[2:]", "{v}[:2]", "{v}[1]", "{v}.chunk(2)[1]")

_MODES = ("torch.no_grad()", "torch.no_grad()", "torch.inference_mode()")

_WRITES = ("{v}.mul_(2)", "{v}.add_(1)", "{v}.relu_()", "{v}[2:].mul_(2)", "{v}[1].relu_()")

_TRANSFORMS = (
    "torch.vmap(lambda row: row.view(2, 2).view(4).clone() * row)({v})",
    "torch.func.grad(lambda a: (a.clone() * {u}.sin()).sum())({v}) + {u}.sin()",
)


def write(rng: random.Random) -> str:
    while True:
        source = _draw(rng)
        script = Script(source)
        try:
            observe(script, script.model())
        except RuntimeError:  # Only backward tells whether a write was allowed.
            continue
        return source


def _draw(rng: random.Random) -> str:
    def leaf() -> torch.Tensor:
        return torch.ones(4, 4, requires_grad=True)

    draft = Draft(rng, self=SimpleNamespace(w=leaf()), x=leaf(), y=torch.ones(4, 4))
    outputs = []
    for _ in range(rng.randint(1, 2)):
        source = draft.step(_ARITHMETIC, rng.choice(("x", rng.choice(draft.values))))
        twin = _twin(draft, source)
        if draft.chance(0.15):
            outputs.append(f"{draft.step(_PIECES, source)} + 1")
            piece = draft.step(_PIECES, source)
            draft.run(draft.fill(rng.choice(_WRITES[:3]), piece))
            outputs.append(f"{piece} * 2")
        if draft.chance(0.05):
            twin = draft.step(_TRANSFORMS, twin)
        # The two are read differently, so that a gradient that takes the wrong way shows.
        readers = f"{twin} * 3 + {source}", f"{twin} * {source}", f"{twin} * x"
        outputs += rng.choice(([twin], [twin, f"{source} * 2"], *([each] for each in readers * 2)))

    written = [i for i in range(len(outputs)) if draft.chance(0.5)]
    writes = [f"outputs[{i}].mul_(2)" for i in written] or ["pass"]
    rest = function("before_backward(outputs)", writes).lstrip() + "\n"
    rest += input_list(["torch.randn(4, 4).requires_grad_(), torch.randn(4, 4)"])
    body = [*draft.lines, f"return {', '.join(outputs)},"]
    return text({"w": "nn.Parameter(torch.randn(4, 4))"}, "x, y", body, rest)


def _twin(draft: Draft, source: str) -> str:
    """A value with the elements of `source`, which autograd or a write then tells from it."""
    rng = draft.rng
    repeated = draft.lines[-1].partition(" = ")[2] if draft.lines else "x"
    expression = repeated if draft.chance(0.3) else draft.fill(rng.choice(_IDLE), source)
    mode = rng.choice(_MODES) if draft.chance(0.3) else ""
    twin = draft.assign(expression, mode) or source
    if mode and draft.chance(0.6):  # The same call again, once the mode has ended.
        again = draft.assign(expression) or source
        return draft.assign(f"{again} * x + {twin}") or twin
    if draft.chance(0.4):
        draft.run(f"{twin}.register_hook(lambda grad: grad * {rng.choice((-1, 0, 5))})")
    if not draft.scope[twin].requires_grad and draft.chance(0.5):
        draft.run(f"{twin}.requires_grad_()")
    elif draft.chance(0.2):
        draft.run(draft.fill(rng.choice(_WRITES), rng.choice((twin, twin, source))))
    return twin


@contextmanager
def _modes_restored():
    """A graph that raises does not leave the modes that it has entered."""
    try:
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        pop_dynamic_layer_stack_and_undo_to_depth(0)


@_modes_restored()
def observe(script: Script, module: torch.nn.Module) -> dict[str, torch.Tensor]:
    x, y = script.arguments(0)
    module.zero_grad()
    outputs = module(x, y)
    script.names["before_backward"](outputs)
    terms = [(out * torch.randn(out.shape)).sum() for out in outputs if out.requires_grad]
    if terms:
        sum(terms).backward()
    seen = {}
    named = {"x": x, "y": y, **{f"output {i}": output for i, output in enumerate(outputs)}}
    for name, tensor in {**named, "w": next(module.parameters())}.items():
        seen[name] = tensor.detach().clone()
        seen[f"requires_grad of {name}"] = torch.tensor(tensor.requires_grad)
        gradient = tensor.grad if tensor.is_leaf else None
        seen[f"gradient of {name}"] = torch.zeros(tensor.shape) if gradient is None else gradient
    return seen


def difference(script: Script, _: int, original, result) -> str | None:
    expected, actual = observe(script, original), observe(script, result)
    for name, wanted in expected.items():
        found = actual[name]
        if wanted.shape != found.shape or not torch.allclose(found, wanted, 1e-4, 1e-4):
            return f"wrong {name}"
    return None
