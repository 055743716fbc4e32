"""Seeded programs of the `rewrite` kind: each joins a run of neighbouring pieces, so must improve.

`python improvable_programs.py SEED INDEX` prints one.
"""

import random
import sys

import torch

from registry import BATCH, Case, Spec

_EXAMPLE_BATCH = 4


def _pieces(rng, shape):
    """An expression for the equal pieces of `{0}`, and how many there are."""
    dim = rng.choice([d for d, size in enumerate(shape) if size != BATCH])
    size = shape[dim]
    width = rng.choice([w for w in (1, 2, 3) if size % w == 0 and size > w])
    count = size // width
    spelled = dim - len(shape) if rng.random() < 0.3 else dim
    cuts = [
        f"{{0}}.split({width}, {spelled})",
        f"torch.split({{0}}, {[width] * count}, {spelled})",
        f"{{0}}.chunk({count}, {spelled})",
        f"[{{0}}.narrow({spelled}, i * {width}, {width}) for i in range({count})]",
    ]
    if width == 1:
        cuts += 2 * [
            f"{{0}}.unbind({spelled})",
            f"[{{0}}.select({spelled}, i) for i in range({count})]",
            f"[p.squeeze({spelled}) for p in {{0}}.split(1, {spelled})]",
        ]
    return rng.choice(cuts), count


def _source(rng, shape, prologue):
    cut, count = _pieces(rng, shape)
    example = torch.ones([_EXAMPLE_BATCH if size == BATCH else size for size in shape])
    piece = eval(cut.format("x"), {"torch": torch, "x": example})[0]
    views = ["", "", "", f".unsqueeze({rng.randint(0, piece.dim())})"]
    if piece.dim() > 1 and BATCH not in shape[1:]:
        views.append(".flatten(1)" if BATCH in shape else f".reshape({list(piece.shape)[::-1]})")
    view = rng.choice(views)
    rank = eval(f"p{view}", {"p": piece}).dim()

    start = rng.choice((0, rng.randrange(count - 1)))
    end = rng.choice((count, rng.randint(start + 2, count)))
    operands = [f"*[t{view} for t in p[{start}:{end}]]"]
    for extra in rng.choice(([], [], [f"-q[0]{view}"], [f"*[t{view} for t in q]"])):
        operands.insert(rng.randint(0, 1), extra)
    join = rng.choice(("cat", "stack")) if rank else "stack"
    dim = rng.randrange(rank + (join == "stack"))
    outputs = [f"torch.{join}([{', '.join(operands)}], {dim}) * 2"]
    outputs += rng.choice(([], [f"p[{rng.randrange(count)}] * 3"]))
    return (
        f"def program(x, y):\n{prologue}    p = {cut.format('x')}\n    q = {cut.format('y')}\n"
        f"    return {', '.join(outputs)}\n"
    )


def improvable_case(seed: int, index: int, of_inputs: bool = False) -> Case:
    """The pieces are cut from the inputs, or else from tensors whose strides are sure."""
    name = f"improvable_{seed}_{index}"
    rng = random.Random(name)
    shape = [rng.choice((2, 3, 4, 6)) for _ in range(rng.randint(2, 4))]
    if rng.random() < 0.35:
        shape[0] = BATCH
    source = _source(rng, shape, "" if of_inputs else "    x, y = x.cumsum(0), y.cumsum(0)\n")
    scope = {"torch": torch, "__name__": name}
    exec(compile(source, name, "exec"), scope)
    inputs = (Spec(tuple(shape)), Spec(tuple(shape)))
    return Case(name, "rewrite", scope["program"], inputs, reshapes_inputs=of_inputs, source=source)


if __name__ == "__main__":
    case = improvable_case(int(sys.argv[1]), int(sys.argv[2]))
    print(f"# x, y: float32{list(case.inputs[0].shape)}\n{case.source}", end="")
