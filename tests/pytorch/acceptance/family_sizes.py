"""Programs with a dynamic size, which are also run at 0 and 1.

PyTorch records sizes and ranks as if such a size were at least 2, and does not check that it is.
"""

import random

import torch

from script import Draft, input_list, text

# The example, then the other size at which output strides are compared, then the small ones.
_SIZES = (5, 7, 2, 1, 0)

_DIMS = ("Dim.AUTO", "Dim.AUTO", 'Dim("n", min=1)', 'Dim("n", min=2)', 'Dim("n")')

# What is recorded of these is untrue at a small size. `{n}` is the dynamic dimension of an input.
_MISLEADING = (
    "{v}.squeeze({n})",
    "{v}.squeeze({n})",
    "{v}.squeeze()",
    "{v}.squeeze(({n},))",
    "{v}[{lead}:2]",
    "{v}[{lead}:1]",
    "{v}[{lead}-2:]",
    "{v}[{lead}-1:]",
    "{v}[{lead}-2:][{lead}:1]",
    "{v}[{lead}:2][{lead}-1:]",
)

# PyTorch guards on these, which only an automatic dimension allows.
_GUARDED = ("{v}[{lead}1:]", "{v}[{lead}:-1]", "{v}[{lead}::2]", "{v}[{lead}:3]", "{v}[{lead}1:2]")

_READERS = (
    "{v}.sum({d})",
    "{v}.sum({d}, keepdim=True)",
    "{v}.cumsum({d})",
    "{v}.flip({d})",
    "{v}.unsqueeze({new})",
    "{v}.unsqueeze({new}).squeeze({d})",
    "{v}.squeeze({d})",
    "{v}.select({d}, -1)",
    "{v}.transpose({d}, {e})",
    "{v}.transpose(0, -1).transpose({d}, {e})",
    "{v}.flatten()",
    "{v}.flatten().unsqueeze(0)",
    "{v}.reshape({v}.shape)",
    "{v}.expand_as({u})",
    "{v}.clone()",
    "{v}[:2]",
    "{v}[..., :2]",
    "{v}[..., -2:]",
    "torch.zeros_like({v})",
    "torch.ones_like({v}).sum({d})",
    "torch.full_like({v}, 3) + {u}",
    "{v}.new_ones({v}.shape)",
    "{v} + {u}",
    "{v} * {v}.shape[{d}]",
    "{v} + torch.arange({v}.shape[-1])",
    "torch.cat([{v}, {u}], {d})",
    "torch.cat([{v}[:1], {v}[1:2]])",
    "torch.cat([{v}[..., :1], {v}[..., 1:]], -1)",
    "torch.cat([{v}, {u}])[:2]",
    "torch.stack([{v}], {new})",
    "torch.stack([{v}, {u}], {new})[0]",
)

_TESTS = ("> 1", "> 0", ">= 2", "== 1", "== 0", "< 2", "> 5")


def write(rng: random.Random) -> str:
    shape = [rng.choice((2, 3, 3)) for _ in range(rng.randint(2, 3))]
    axis = rng.choice((0, 0, rng.randrange(len(shape))))
    dim = rng.choice(_DIMS)

    def sized(size: int) -> list[int]:
        return [*shape[:axis], size, *shape[axis + 1 :]]

    places = {"{n}": str(rng.choice((axis, axis - len(shape)))), "{lead}": ":, " * axis}
    openings = _MISLEADING + (_GUARDED if dim == "Dim.AUTO" else ())
    for placeholder, spelling in places.items():
        openings = tuple(step.replace(placeholder, spelling) for step in openings)

    draft, outputs = Draft(rng, x=torch.ones(sized(_SIZES[0]))), []
    for _ in range(rng.choice((1, 1, 2))):
        value = draft.step(openings, "x") if draft.chance(0.85) else "x"
        for _ in range(rng.randint(1, 3)):
            value = draft.step(_READERS, value)
        outputs.append(value if draft.chance(0.2) else f"{value} + 1")
    if draft.chance(0.1):
        test = f"x.shape[{axis}] {rng.choice(_TESTS)}"
        outputs.append(f"torch.cond({test}, lambda t: t + 1, lambda t: t - 1, (x,))")

    calls = [f"whole({', '.join(map(str, sized(size)))})" for size in _SIZES]
    rest = f"dynamic_shapes = ({{{axis}: {dim}}},)\nrecorded_strides = 2\n{input_list(calls)}"
    return text({}, "x", [*draft.lines, f"return {', '.join(outputs)}"], rest)
