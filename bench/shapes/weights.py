"""Many weights, and folding that takes turns with the shipped rules."""

from command import Job, opt
from graph_text import X, graph, names, weight

_LAYER = [weight("w", [8, 8]), weight("b", [8])]


def two_dynamic_sizes(n: int) -> Job:
    """Each new call takes symbolic sizes, whose source lies behind all the weights."""
    symbols = "symbol batch = size(min=2)\nsymbol length = size(min=2)\n"
    inputs = [*(weight(f"w{i}", [8], i) for i in range(n)), "x: float32[batch, length, 8]"]
    step = "x = flatten(tanh(unflatten(unflatten(x * w{}, 2, [2, 4]), 3, [2, 2])), 2)"
    text = symbols + graph(inputs, [step.format(i) for i in range(n)], "x")
    return opt(text, {"sym_size": 2, "mul": n, "reshape": n, "tanh": n, "flatten": n})


def scales_after_linear(n: int) -> Job:
    """Each scale or shift can go into the layer only once the one before has been folded."""
    body = ["h = linear(x, w, b)", *["h = h * 1.01 + 0.5"] * n]
    return opt(graph([*_LAYER, X], body, "h"), {"linear": 1})


def weighted_scales_after_linear(n: int) -> Job:
    """The same, with a weight for each link."""
    scales = [weight(f"scale{i}", [8], 1 + (i + 1) / n**2) for i in range(n)]
    shifts = [weight(f"shift{i}", [8], i + 0.5) for i in range(n)]
    body = ["h = linear(x, w, b)", *(f"h = h * scale{i} + shift{i}" for i in range(n))]
    return opt(graph([*_LAYER, *scales, *shifts, X], body, "h"), {"linear": 1})


def decided_conds(n: int) -> Job:
    """Each `cond` makes the next one's predicate, which is known only once it is inlined."""
    flag, types = "p: bool[]", "(bool[], float32[4, 8])"
    body = [f"p, x: {types} = higher_order.cond(p, yes{i}, no{i}, [p, x])" for i in range(n)]
    branches = [
        graph([flag, X], [], "logical_not(p), tanh(x)", f"{side}{i}")
        for i in range(n)
        for side in ("yes", "no")
    ]
    main = graph([f'{flag} = buffer("p", True)', X], body, "x")
    return opt("\n".join([main, *branches]), {"tanh": n})


def _parallel_layers(n: int, left: dict[str, int], *flags: str) -> Job:
    inputs = [*(weight(f"w{i}", [2, 8], i) for i in range(n)), X]
    body = [f"y{i} = relu(linear(x, w{i}))" for i in range(n)]
    return opt(graph(inputs, body, names("y", n)), left, "--enable", "fuse_linears", *flags)


def fuse_linears(n: int) -> Job:
    """Each layer may search all the others on its input for a partner."""
    return _parallel_layers(n, {"linear": 1, "split": 1, "relu": n})


def fuse_linears_kept(n: int) -> Job:
    """The same where no layer qualifies, as its own weight shows."""
    return _parallel_layers(n, {"linear": n, "relu": n}, "--keep", "*")


def fuse_linears_half_kept(n: int) -> Job:
    """The same where every other layer qualifies."""
    odd = [f"--keep=w*{digit}" for digit in "13579"]
    return _parallel_layers(n, {"linear": n // 2 + 1, "split": 1, "relu": n}, *odd)


def fuse_linears_declined(n: int) -> Job:
    """The same where the gate declines every pair, since outputs would share memory."""
    inputs = [*(weight(f"w{i}", [2, 8], i) for i in range(n)), X]
    body = [f"y{i} = linear(x, w{i})" for i in range(n)]
    return opt(graph(inputs, body, names("y", n)), {"linear": n}, "--enable", "fuse_linears")


SIZES = {
    two_dynamic_sizes: 1500,
    scales_after_linear: 70,
    weighted_scales_after_linear: 70,
    decided_conds: 80,
    fuse_linears: 200,
    fuse_linears_kept: 250,
    fuse_linears_half_kept: 200,
    fuse_linears_declined: 200,
}
