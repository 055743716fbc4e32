"""Long lists of operands, results and users, under the shipped rules."""

from command import Job, opt
from graph_text import X, graph, names

_MAX_OPERANDS = 256  # The option of `split_cat`.


def _chain(n: int, link: str = "tanh({})") -> list[str]:
    """Of the values `h0` to `h{n - 1}`."""
    return [f"h{i} = {link.format(f'h{i - 1}' if i else 'x')}" for i in range(n)]


def cat_append(n: int) -> Job:
    """A loop appends to a tensor. Merging one link at a time rebuilds the last `cat` for each."""
    body = ["kept = relu(x)", *["x = tanh(x)", "kept = cat([kept, x], 1)"] * n]
    return opt(graph([X], body, "kept"), {"relu": 1, "tanh": n, "cat": 1})


def chain_into_one_cat(n: int) -> Job:
    """Each firing changes an operand of one wide `cat`, which rules may then search again."""
    text = graph([X], _chain(n, "neg(neg(tanh({})))"), f"cat([{names('h', n)}], 1)")
    return opt(text, {"tanh": n, "cat": 1})


def select_of_stack_after_write(n: int) -> Job:
    """With one in-place op anywhere, each firing may look for writes to all of the `stack`."""
    body = ["total = relu_(neg(x))", *_chain(n), f"rows = stack([{names('h', n)}])"]
    body += [f"total = total + select(rows, 0, {i})" for i in range(n)]
    return opt(graph([X], body, "total"), {"neg": 1, "relu_": 1, "tanh": n, "add": n})


def select_of_stack_between_writes(n: int) -> Job:
    """The same, with ever more writes between the `stack` and each read."""
    body = ["total = neg(x)", *_chain(n), f"rows = stack([{names('h', n)}])"]
    body += [f"total = add_(total, select(rows, 0, {i}))" for i in range(n)]
    return opt(graph([X], body, "total"), {"neg": 1, "tanh": n, "add_": n})


def select_of_written_stack(n: int) -> Job:
    """The same, where every operand has been written in place."""
    body = [*_chain(n, "relu_(tanh({}))"), f"rows = stack([{names('h', n)}])"]
    body += [f"x = x + select(rows, 0, {i})" for i in range(n)]
    return opt(graph([X], body, "x"), {"tanh": n, "relu_": n, "add": n})


def slices_of_one_cat(n: int) -> Job:
    """Each slice is one operand of a wide `cat`. Adding up the widths for each is too dear."""
    body = [*_chain(n), f"wide = cat([{names('h', n)}], 1)"]
    body += [f"x = x + slice(wide, 1, {8 * i}, {8 * i + 8})" for i in range(n)]
    unsearched = {"cat": 1, "slice": n} if n > _MAX_OPERANDS else {}
    return opt(graph([X], body, "x"), {"tanh": n, "add": n, **unsearched})


def wide_split_after_write(n: int) -> Job:
    """Each pair of pieces is joined again, and one in-place op makes all their aliases matter."""
    body = ["total = relu_(neg(y))", "parts = split(tanh(x), 1, 1)"]
    body += [f"total = total + cat([parts[{2 * i}], parts[{2 * i + 1}]], 1)" for i in range(n)]
    text = graph([f"x: float32[4, {2 * n}]", "y: float32[4, 2]"], body, "total")
    return opt(text, {"neg": 1, "relu_": 1, "tanh": 1, "slice": n, "add": n})


def splits_of_one_tensor(n: int) -> Job:
    """From each split, a rule may search all the users of `x` for a slice."""
    body = ["total = sum(x)"]
    for i in range(n):
        body += [f"a, b = split(x, [{i + 1}, {n - i}], 1)", "total = total + sum(a * sum(b))"]
    text = graph([f"x: float32[4, {n + 1}]"], body, "total")
    return opt(text, {"split": n, "sum": 2 * n + 1, "mul": n, "add": n})


SIZES = {
    cat_append: 100,
    chain_into_one_cat: 1000,
    select_of_stack_after_write: 2000,
    select_of_stack_between_writes: 2000,
    select_of_written_stack: 2000,
    slices_of_one_cat: 1000,
    wide_split_after_write: 1000,
    splits_of_one_tensor: 2000,
}
