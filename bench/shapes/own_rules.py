"""Rules that a user might write, on graphs that take the driver or the gate the long way round."""

from command import Job, opt
from graph_text import X, graph


def in_place_chain(n: int) -> Job:
    """Only the last pair may fire, and then the one before it: against the order of a sweep."""
    rules = """
rule add_relu:
    match:   y = relu_(add_(a, b))
    rewrite: y = clamp_min(a + b, 0)
"""
    text = graph([X], ["h = neg(x)", *["h = relu_(add_(h, x))"] * n], "h")
    return opt(text, {"neg": 1, "add": n, "clamp_min": n}, rules=rules, fired={"add_relu": n})


def tags_towards_inputs(n: int) -> Job:
    """A tag spreads against the order of a sweep, and changes no node."""
    rules = """
rule seed:
    match:   _ = sum(x)
    rewrite: x.meta["precise"] = True

rule spread:
    match:   y = tanh(x)
    where:   "precise" in y.meta
    rewrite: x.meta["precise"] = True
"""
    text = graph([X], ["x = tanh(x)"] * n, "sum(x)")
    return opt(text, {"tanh": n, "sum": 1}, rules=rules, fired={"seed": 1, "spread": n})


def rule_and_cse_in_turn(n: int) -> Job:
    """The rule needs a merge by `cse`, and the next merge needs the rule."""
    rules = """
rule max_of_self:
    match:   y = maximum(x, x)
    rewrite: y = x
"""
    steps = ["a = tanh(maximum(a, b))", "b = tanh(b)"] * n
    text = graph([X], ["a = tanh(x)", "b = tanh(x)", *steps], "a + b")
    return opt(text, {"tanh": n + 1, "add": 1}, rules=rules, fired={"max_of_self": n})


def two_roots_on_a_hub(n: int) -> Job:
    """The second root is a user of both operands, one of which every step shares."""
    rules = """
rule both_bounds:
    match:
        low = minimum(a, b)
        high = maximum(a, b)
    rewrite: low, high = [clamp_max(a, b), clamp_min(a, b)]
"""
    body = ["x = minimum(limit, x) * maximum(limit, x)"] * n
    text = graph([X, "limit: float32[4, 8]"], body, "x")
    left = {"clamp_max": n, "clamp_min": n, "mul": n}
    return opt(text, left, rules=rules, fired={"both_bounds": n})


def _convolutions(n: int, result: str, more: dict[str, int], firings: int) -> Job:
    rules = """
rule to_channels_last:
    match:   y = conv2d(x, w, *rest)
    where:   x.is_contiguous()
    rewrite: y = conv2d(contiguous(x, memory_format=channels_last), w, *rest)
"""
    inputs = ["x: float32[1, 4, 8, 8]", "w: float32[4, 4, 1, 1]"]
    text = graph(inputs, ["x = relu(conv2d(x, w)) + x"] * n, result)
    left = {"contiguous": firings, "conv2d": n, "relu": n, "add": n, **more}
    fired = {"to_channels_last": firings}
    return opt(text, left, "--disable", "needless_copy", rules=rules, fired=fired)


def channels_last(n: int) -> Job:
    """The first firing changes the layout of all that follows."""
    return _convolutions(n, "mean(x, [2, 3])", {"mean": 1}, firings=1)


def channels_last_declined(n: int) -> Job:
    """Each firing would change the layout of the output, at the far end of the chain."""
    return _convolutions(n, "x", {}, firings=0)


def declared_ops(n: int) -> Job:
    """Only loads many `op` declarations, each with a rule."""
    rules = "".join(
        f'op "my::f{i}(Tensor x) -> Tensor"\n\n'
        f"rule r{i}:\n    match:   y = my.f{i}(x)\n    rewrite: y = neg(x)\n\n"
        for i in range(n)
    )
    return opt(graph([X], [], "relu(x)"), {"relu": 1}, rules=rules)


SIZES = {
    in_place_chain: 100,
    tags_towards_inputs: 250,
    rule_and_cse_in_turn: 200,
    two_roots_on_a_hub: 700,
    channels_last: 200,
    channels_last_declined: 200,
    declared_ops: 2000,
}
