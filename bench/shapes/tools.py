"""Commands other than `opt`."""

from command import Job
from graph_text import X, graph, names, weight


def explain_many_rules(n: int) -> Job:
    """`explain` answers for each rule of the file, which is no reason to run the pipeline again."""
    rules = "".join(
        f"rule r{i}:\n    match:   y = mul(x, {i + 2}.5)\n    rewrite: y = neg(x)\n\n"
        for i in range(n)
    )
    text = graph([X], ["x = tanh(x) * 1.5"] * 500, "x")
    return Job(text, ["explain"], {r"`r\d+` does not fire": n}, rules)


def svg_of_rnn(n: int) -> Job:
    """Every step reads the weights, and long edges are what Graphviz is slowest at."""
    inputs = [weight("w", [16, 8]), weight("u", [16, 8], 2), weight("b", [16])]
    inputs += [f"x: float32[4, {n}, 8]", "h: float32[4, 8]"]
    body = ["xs = unbind(x, 1)"]
    for i in range(n):
        body += [
            f"gate, cell = chunk(linear(xs[{i}], w, b) + linear(h, u), 2, 1)",
            "h = sigmoid(gate) * tanh(cell)",
            f"y{i} = unsqueeze(h, 1)",
        ]
    text = graph(inputs, body, f"cat([{names('y', n)}], 1)")
    box = r'stroke="black" d=.*\n.*>{}<'  # A dashed one repeats a call of an earlier sheet.
    calls = {r"linear(_\d+)?": 2 * n, "unsqueeze": n, "cat": 1}
    drawn = {box.format(op): count for op, count in calls.items()} | {"</svg>": 1}
    return Job(text, ["show", "--format", "svg"], drawn, needs="dot")


SIZES = {explain_many_rules: 20, svg_of_rnn: 2}
