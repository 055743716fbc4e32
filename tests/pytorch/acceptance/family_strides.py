"""Programs that copy, reshape and write, run on inputs with other strides than the example's.

Whether `reshape` and `contiguous` copy, and whether `view` raises, depends on those strides.
"""

import random

import torch

from script import Draft, Script, input_list, text

_COPIES = (
    "{v}.clone()",
    "{v}.clone()",
    "{v}.clone(memory_format=torch.contiguous_format)",
    "{v}.clone(memory_format=torch.contiguous_format)",
    "{v}.contiguous()",
    "{v}.contiguous(memory_format=torch.channels_last)",
    "{v}.to(torch.float32, copy=True)",
    "{v} * 1",
    "{v}.neg().neg()",
    "{v}.repeat([1] * {v}.dim())",
    "torch.cat([{v}], {d})",
    "torch.cat({v}.split(2, {d}), {d})",
    "torch.cat({v}.chunk(2, {d}), {e})",
    "torch.stack({v}.unbind({d}), {d})",
    "torch.stack({v}.unbind({d}), {e})",
    "nn.functional.pad({v}, (0, 0))",
)

_VIEWS = (
    "{v}.view(-1)",
    "{v}.view({v}.shape[0], -1)",
    "{v}.view(-1).view({v}.shape)",
    "{v}.reshape(-1)",
    "{v}.reshape(-1, {v}.shape[-1])",
    "{v}.reshape(-1).view({v}.shape)",
    "{v}.flatten({d})",
    "{v}.transpose({d}, {e})",
    "{v}.transpose(0, -1).reshape(-1)",
    "{v}.transpose({d}, {e}).contiguous()",
    "{v}.movedim(1, -1).flatten(1)",
    "{v}.unsqueeze({new})",
    "{v}.select({d}, 1)",
    "{v}[1:]",
    "{v}[..., ::2]",
)

# Arithmetic hands its operands' layout on.
_OTHERS = ("{v} + {u}", "{v} * 2", "{v}.relu()", "{v}.cumsum({d})", "torch.zeros_like({v}) + {u}")

_WRITES = ("{v}.add_(1)", "{v}.mul_(2)", "{v}.relu_()", "{v}[0].zero_()")


def _layouts(rng: random.Random, shape: list[int]) -> list[str]:
    """The contiguous one comes first."""

    def whole(sizes: list[int]) -> str:
        return f"whole({', '.join(map(str, sizes))})"

    def permuted(order: list[int]) -> str:
        back = [order.index(dim) for dim in range(len(shape))]
        return f"{whole([shape[dim] for dim in order])}.permute({back})"

    dims = list(range(len(shape)))
    thin = rng.choice(dims)
    orders = dims[::-1], [0, *dims[2:], 1], rng.sample(dims, len(dims))
    return [
        whole(shape),
        *dict.fromkeys(permuted(order) for order in orders if order != dims),
        f"{whole([*shape[:-1], 2 * shape[-1]])}[..., ::2]",
        f"{whole([*shape[:-1], shape[-1] + 1])}[..., :-1]",
        f"{whole([shape[0] + 1, *shape[1:]])}[1:]",
        f"{whole([1 if dim == thin else shape[dim] for dim in dims])}.expand({shape})",
    ]


def write(rng: random.Random) -> str:
    shape = [rng.choice((2, 3, 4, 4)) for _ in range(rng.randint(2, 4))]
    layouts = _layouts(rng, shape)
    example = layouts[0] if rng.random() < 0.7 else rng.choice(layouts[1:-1])
    others = [layout for layout in layouts if layout != example]
    calls = [f"{example}, {example}", *(f"{x}, {rng.choice((x, *layouts))}" for x in others)]
    rest = input_list(calls)

    x, y = Script(text({}, "x, y", ["pass"], rest)).arguments(0)
    draft, outputs = Draft(rng, nn=torch.nn, x=x, y=y), []
    for _ in range(rng.randint(1, 3)):
        value = rng.choice(("x", "x", rng.choice(draft.values)))
        for steps, probability in (
            *((_VIEWS + _OTHERS, 0.3), (_COPIES, 0.9), (_OTHERS, 0.2)),
            *((_VIEWS, 0.8), (_COPIES + _VIEWS, 0.3)),
        ):
            if draft.chance(probability):
                value = draft.step(steps, value)
        if draft.chance(0.1):
            packed = draft.step(("{v}.clone(memory_format=torch.contiguous_format)",), value)
            value = draft.step(("{v}.as_strided((2,), (1,))", "{v}.view(torch.int32)"), packed)
        if draft.chance(0.3):
            target = value if draft.chance(0.8) else rng.choice(draft.values)
            draft.run(draft.fill(rng.choice(_WRITES), target))
        outputs.append(value if draft.chance(0.3) else f"{value} + 1")
    return text({}, "x, y", [*draft.lines, f"return {', '.join(outputs)}"], rest)
