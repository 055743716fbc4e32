"""What rules get from the Python process: functions, registered ops and their fake kernels."""

import math

import pytest
import torch
from torch.export import Dim, export

import reknit
from python_checks import Function, assert_examples_true, calls, optimized

X = torch.randn(4, 3)


@torch.library.custom_op("host::halves", mutates_args=())
def halves(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x * 0.5, (x * 0.5).t().contiguous()


halves.register_fake(lambda x: (x * 0.5, (x * 0.5).t().contiguous()))


@torch.library.custom_op("host::picky", mutates_args=())
def picky(x: torch.Tensor) -> torch.Tensor:
    return x.clone()


@picky.register_fake
def _(x):
    torch._check(x.ndim == 1, lambda: "only vectors")
    return torch.empty_like(x)


@torch.library.custom_op("host::relu_into", mutates_args=["out"])
def relu_into(x: torch.Tensor, out: torch.Tensor) -> None:
    out.copy_(x.relu())


def rules(match, rewrite, where="True", head=""):
    lines = "".join(f"\n        {line}" for line in rewrite.split(";"))
    text = f"{head}\nrule r:\n    match: {match}\n    where: {where}\n    rewrite:{lines}\n"
    return {"rules": {"mine": text}, "only": "mine"}


def holds(condition, head="", **options):
    program = export(Function(torch.sin), (X,))
    tagging = rules("y = sin(x)", 'y.meta["rank"] = x.ndim', condition, head)
    return optimized(program, **tagging, **options)[1].fired == {"r": 1}


def test_a_function_takes_and_gives_plain_values():
    seen = []

    def echo(*arguments):
        seen.append(arguments)
        return arguments

    values = '[x.shape, x.dtype, "text", 1.5, True, None]'
    condition = f"echo({values})[0] == {values}"
    assert holds(condition, "extern def echo(values)", functions={"echo": echo})
    assert seen[0] == ([[4, 3], torch.float32, "text", 1.5, True, None],)


def test_an_object_passes_from_function_to_function():
    secret = object()
    functions = {"make": lambda: secret, "knows": lambda thing: thing is secret}
    head = "extern def make()\nextern def knows(thing)"
    assert holds("knows(make()) and not knows(1)", head, functions=functions)


def test_a_function_that_is_missing_or_raises_is_an_error():
    with pytest.raises(reknit.Error, match=r"mine:1:12: .*`fits` is not supplied"):
        holds("fits(1)", "extern def fits(n)")
    with pytest.raises(ZeroDivisionError):
        holds("fits(0)", "extern def fits(n)", functions={"fits": lambda n: 1 / n})


@pytest.mark.parametrize(
    "dtype",
    [
        *(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.float8_e4m3fn),
        *(torch.float8_e5m2, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64),
    ],
    ids=str,
)
def test_limits_are_pytorchs(dtype):
    function, names = "iinfo", ["bits", "min", "max"]
    if dtype.is_floating_point:
        function, names = "finfo", [*names, "eps", "tiny"]
    known = [getattr(getattr(torch, function)(dtype), name) for name in names]
    asked = ", ".join(f"{function}({dtype}).{name}" for name in names)
    assert holds(f"[{asked}] == known()", "extern def known()", functions={"known": lambda: known})


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_registered_op_needs_no_declaration(dynamic):
    shapes = {"inputs": ({0: Dim("rows", min=3)},)} if dynamic else None
    program = export(Function(lambda x: x.neg().sum()), (X,), dynamic_shapes=shapes)
    result = reknit.optimize(
        program, **rules("y = neg(x)", "a, b = host.halves(x);y = (a + b.t()) * -1")
    )
    assert calls(result).count("halves") == 1
    x = torch.randn(7, 3) if dynamic else X
    assert_examples_true(result.graph_module, [x])
    torch.testing.assert_close(result.module()(x), -x.sum())


def test_a_fake_kernel_that_raises_declines_the_firing():
    program = export(Function(lambda x: (x.neg().sum(), x[0].neg().sum())), (X,))
    result = reknit.optimize(program, **rules("y = neg(x)", "y = host.picky(x) * -1"))
    assert calls(result) == ["neg", "sum", "select", "picky", "mul", "sum"]


def test_an_op_that_no_rule_names_stays_unknown():
    program = export(Function(lambda x: picky(x) + picky(x)), (X[0],))
    assert calls(reknit.optimize(program)).count("picky") == 2
    naming = rules("y = host.picky(neg(x))", "y = neg(x)") | {"only": ["mine", "cse"]}
    assert calls(reknit.optimize(program, **naming)).count("picky") == 1


def test_a_registered_op_on_weights_is_folded_by_pytorch():
    program = export(Function(lambda self, x: x + picky(self.w), w=X[0]), (X,))
    naming = rules("y = host.picky(neg(x))", "y = neg(x)") | {"only": ["mine", "fold"]}
    result = reknit.optimize(program, **naming)
    assert calls(result) == ["add"]
    torch.testing.assert_close(result.module()(X), X + X[0])


def test_a_misspelt_op_is_a_located_error():
    with pytest.raises(reknit.Error, match=r"mine:6:13: .*host\.halfs"):
        reknit.optimize(
            export(Function(torch.neg), (X,)), **rules("y = neg(x)", "y = host.halfs(x)")
        )


FILLED = """op "host::relu_into(Tensor x, Tensor(a!) out) -> ()"
rule no_buffer:
    match:
        out = (empty_like | empty_permuted | empty)(...)
        host.relu_into(x, out)
    where:   x.shape[0] == 4
    rewrite: out = relu(x)
"""


@pytest.mark.parametrize("door", ["python", "command"])
@pytest.mark.parametrize("decomposed", [False, True])
def test_a_filled_buffer_goes_and_another_stays(door, decomposed, run, tmp_path):
    def body(x):
        first, second = torch.empty_like(x), torch.empty_like(x[1:])
        relu_into(x, first)
        relu_into(x[1:], second)
        return first[1:] + second

    program = export(Function(body), (X,))
    program = program.run_decompositions() if decomposed else program
    (tmp_path / "mine.rules").write_text(FILLED)
    if door == "python":
        result = reknit.optimize(program, rules=tmp_path / "mine.rules")
    else:
        torch.export.save(program, tmp_path / "in.pt2")
        run("opt", "in.pt2", "-o", "out.pt2", "--rules", "mine.rules")
        result = torch.export.load(tmp_path / "out.pt2")
    left = calls(result)
    assert left.count("relu") == 1
    assert left.count("auto_functionalized_v2" if decomposed else "relu_into") == 1
    torch.testing.assert_close(result.module()(X), body(X))


def test_a_new_constant_is_state_of_the_result():
    program = export(Function(lambda x: x.flip(1)), (X,))
    gather = rules("y = flip(x, [1])", "y = index_select(x, 1, tensor([2, 1, 0]))")
    result = reknit.optimize(program, **gather)
    assert calls(result) == ["index_select"]
    torch.testing.assert_close(result.module()(X), X.flip(1))


def test_a_weight_whose_value_decided_a_firing_cannot_be_loaded():
    model = Function(lambda self, x: (x * self.scale).sum(), scale=torch.tensor(math.pi))
    literal = rules("y = mul(x, w)", "y = x * value(w)", "is_tensor(w) and w.ndim == 0")
    module = reknit.optimize(export(model, (X,)), **literal).module()
    torch.testing.assert_close(module(X), model(X))
    with pytest.raises(RuntimeError, match="scale"):
        module.load_state_dict({"scale": torch.tensor(1.0)})
