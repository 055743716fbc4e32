"""Programs in which a copy, a view or a repeated call matters only to autograd."""

import random
from contextlib import contextmanager
from types import SimpleNamespace

import torch
from torch._C._functorch import pop_dynamic_layer_stack_and_undo_to_depth

from script import Draft, Script, function, input_list, text

# These two kinds have the elements of their operand.
_COPIES = (
    *["{v}.clone()"] * 3,
    *("{v} * 1", "{v}.neg().neg()", "torch.cat([{v}], {d})"),
    *("torch.cat({v}.split(2, {d}), {d})", "torch.stack({v}.unbind({d}), {d})"),
)
_VIEWS = (
    *("{v}.view_as({v})", "{v}.view(4, 4)", "{v}.view(-1).view(4, 4)", "{v}.reshape(4, 4)"),
    *("{v}[:]", "{v}[:4]", "{v}.t().t()", "{v}.expand(4, 4)"),
)

# Backward reads the result of the first kind, and the operands of the second, if anything.
_SAVING = ("{v}.sigmoid()", "{v}.tanh()", "{v}.relu()", "{v}.sin().exp()")
_ARITHMETIC = (*_SAVING, "{v}.sin()", "{v} * {u}", "{v} * self.w", "{v} * 2", "{v} + {u}")

_MODES = ("torch.no_grad()", "torch.inference_mode()")

_WRITES = ("{v}.mul_(2)", "{v}.add_(1)", "{v}.relu_()")

_TRANSFORMS = (
    "torch.vmap(lambda row: row.view(2, 2).view(4, 1).sin().view(4))({v})",
    "torch.vmap(lambda row: frozen(row) * row)({v})",
    "torch.func.grad(lambda a: (frozen(a) * a).sum())({v})",
    "torch.func.grad(lambda a: (a * {u}.sin()).sum())({v}) + {u}.sin()",
)

_FROZEN = """\
def frozen(x):
    with torch.no_grad():
        return x.clone()
"""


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
    x, w = (torch.ones(4, 4, requires_grad=True) for _ in range(2))
    draft = Draft(rng, self=SimpleNamespace(w=w), x=x, y=torch.ones(4, 4))
    exec(_FROZEN, draft.scope)
    outputs = []
    for _ in range(rng.randint(1, 2)):
        start = rng.choice([name for name in draft.values if draft.scope[name].shape == x.shape])
        start = rng.choice(("x", start))
        outputs += rng.choice(_SCENES)(draft, start)

    writes = [f"outputs[{i}].mul_(2)" for i in range(len(outputs)) if draft.chance(0.6)]
    rest = _FROZEN + function("before_backward(outputs)", writes or ["pass"]) + "\n"
    rest += input_list(["torch.randn(4, 4).requires_grad_(), torch.randn(4, 4)"])
    body = [*draft.lines, f"return {', '.join(outputs)},"]
    return text({"w": "nn.Parameter(torch.randn(4, 4))"}, "x, y", body, rest)


def _twins(draft: Draft, start: str, steps: tuple[str, ...], mode: str = "") -> tuple[str, str]:
    """Two values with the same elements. The second is a step from the first, or its repeat."""
    expression = draft.fill(draft.rng.choice(steps), start)
    if not draft.chance(0.4):
        first = draft.assign(expression) or start
        idle = draft.fill(draft.rng.choice(_VIEWS + _COPIES), first)
        return first, draft.assign(idle, mode) or first
    names = {}
    for key, within in draft.rng.sample([("first", ""), ("second", mode)], 2):
        names[key] = draft.assign(expression, within) or start
    return names["first"], names["second"]


def _read(draft: Draft, first: str, second: str) -> list[str]:
    """Reads the two differently, so that a gradient that takes the wrong way shows."""
    return draft.rng.choice(
        (
            [f"{second} * 3 + {first} * x"],
            [f"{second} * 3 + {first}"],
            [f"{second} * {first}"],
            [f"{second} * x", f"{first} * 2"],
            [second, f"{first} * x"],
        )
    )


def _hook(draft: Draft, start: str) -> list[str]:
    twins = _twins(draft, start, _ARITHMETIC)
    hooked = draft.rng.choice((*twins, twins[1]))
    draft.run(f"{hooked}.register_hook(lambda grad: grad * {draft.rng.choice((-1, 0, 5))})")
    return _read(draft, *twins)


def _mode(draft: Draft, start: str) -> list[str]:
    start = draft.step(("{v}", "{v}.detach()", "y"), start)
    return _read(draft, *_twins(draft, start, _ARITHMETIC, draft.rng.choice(_MODES)))


def _new_leaf(draft: Draft, start: str) -> list[str]:
    start = draft.step(("{v}.detach()", "y"), start)
    first, second = _twins(draft, start, (*_SAVING, *_VIEWS, "torch.ones_like({v})"))
    draft.run(f"{second}.requires_grad_()")
    return [*_read(draft, first, second), draft.rng.choice((f"{first} + 1", second))]


def _returned_copy(draft: Draft, start: str) -> list[str]:
    """The caller may write to the copy, but not to what backward will read."""
    value = draft.step(_SAVING if draft.chance(0.7) else _ARITHMETIC, start)
    outputs = [f"{value} * x"] if draft.chance(0.3) else []
    for steps in (_COPIES, _VIEWS + _COPIES)[: draft.rng.randint(1, 2)]:
        value = draft.step(steps, value)
    return [value, *outputs]


def _written_twin(draft: Draft, start: str) -> list[str]:
    first, second = _twins(draft, start, _ARITHMETIC)
    target = second + draft.rng.choice(("", "[2:]", "[1]", ".t()"))
    draft.run(draft.rng.choice(_WRITES).format(v=target))
    return _read(draft, first, second)


def _written_piece(draft: Draft, start: str) -> list[str]:
    """Autograd allows a write to a slice, but not to one of several views from one call."""
    value = draft.step(("{v} * self.w", "{v} * 2", "{v} + {u}"), start)
    cut, piece = draft.rng.choice(
        (("split(2)", "[2:]"), ("chunk(2, 1)", "[:, 2:]"), ("unbind()", "[1]"))
    )
    head, tail = draft.assign(f"{value}.{cut}[0] + 1"), draft.assign(value + piece)
    draft.run(draft.rng.choice(_WRITES).format(v=tail))
    return [f"{head} + {tail}"]


def _transform(draft: Draft, start: str) -> list[str]:
    return [draft.step(_TRANSFORMS, draft.step(_ARITHMETIC, start))]


_SCENES = (
    _hook,
    _hook,
    _mode,
    _mode,
    _new_leaf,
    _returned_copy,
    _written_twin,
    _written_piece,
    _transform,
)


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
