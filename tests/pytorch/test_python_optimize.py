"""`reknit.optimize` on exported programs: what it shares, records, folds and reports."""

import io
import subprocess

import pytest
import torch
from torch.export import Dim, export

import reknit
from python_checks import Function, assert_examples_true, calls, lifted_inputs, optimized, snapshot

X = torch.randn(4, 6)


def rejoin(x):
    return torch.cat(x.split(2, 1), 1).relu()


def weight(*shape):
    return torch.nn.Parameter(torch.randn(shape))


def reloaded(program):
    file = io.BytesIO()
    torch.export.save(program, file)
    file.seek(0)
    return torch.export.load(file)


@torch.library.custom_op("reknit_test::scaled", mutates_args=())
def scaled(x: torch.Tensor, factor: float) -> torch.Tensor:
    return x * factor


scaled.register_fake(lambda x, factor: torch.empty_like(x))
SCALED = 'op "reknit_test::scaled(Tensor x, float factor) -> Tensor"\n'


def test_report():
    result, report = optimized(export(Function(rejoin), (X,)))
    assert calls(result) == ["relu"]
    assert (report.nodes_before, report.nodes_after) == (3, 1)
    assert report.copied_bytes_saved == X.nbytes
    assert report.fired


def test_choosing_rules():
    program = export(Function(lambda x: rejoin(x * 1)), (X,))
    assert calls(reknit.optimize(program, only="times_one")).count("mul") == 0
    assert "cat" in calls(reknit.optimize(program, only=["cleanup"]))
    assert calls(reknit.optimize(program, disable="cleanup")) == ["mul", "relu"]
    assert calls(reknit.optimize(program, fuel=0)) == calls(program)


def test_rules_from_a_file_or_a_text(tmp_path):
    program = export(Function(lambda x: (-x).abs()), (X,))
    rule = "rule abs_of_neg:\n    match: y = abs(neg(x))\n    rewrite: y = abs(x)\n"
    (file := tmp_path / "own.rules").write_text(rule)
    for rules in (file, [str(file)], {"own": rule}):
        result, report = optimized(program, rules=rules, only="own")
        assert (calls(result), report.fired) == (["abs"], {"abs_of_neg": 1})


def test_weights_are_shared_and_folded_ones_leave():
    model = Function(lambda m, x: x @ m.a.t().exp() + m.b, a=weight(3, 6), b=weight(3))
    program = export(model, (X,))
    result = reknit.optimize(program)
    assert calls(result) == ["matmul", "add"]
    assert [*result.state_dict] == ["b", "folded_exp"]
    frozen, trainable = result.state_dict["b"], program.state_dict["b"]
    assert frozen.data_ptr() == trainable.data_ptr()
    assert (frozen.requires_grad, trainable.requires_grad) == (False, True)
    assert [*program.state_dict] == ["a", "b"]
    torch.testing.assert_close(reloaded(result).module()(X), model(X))
    assert "exp" in calls(reknit.optimize(program, keep="a"))


def test_pytorch_folds_what_has_no_kernel(build_directory, tmp_path):
    def body(m, x):
        return x @ torch.linalg.inv(m.w + 8 * torch.eye(6)).t() + torch.special.i0e(m.w)[0]

    model = Function(body, w=weight(6, 6))
    program = export(model, (X,))
    result = reknit.optimize(program)
    assert calls(result) == ["matmul", "add"]
    torch.testing.assert_close(result.module()(X), model(X))

    torch.export.save(program, file := tmp_path / "model.pt2")
    subprocess.run([build_directory / "reknit", "opt", file, "-o", file], check=True)
    assert "linalg_inv" in calls(torch.export.load(file)), "this needs an op with no kernel"


@pytest.mark.parametrize("reader", [torch.special.i0e, lambda t: t, lambda t: t[0]])
def test_writes_to_what_pytorch_has_folded_are_seen(reader):
    def body(m, x):
        made = torch.special.i0e(m.w)
        made[0].mul_(2.0)
        made[1].add_(torch.special.i1e(m.w)[1])
        return x + reader(made).sum(0)

    model = Function(body, w=weight(6, 6))
    torch.testing.assert_close(reknit.optimize(export(model, (X,))).module()(X), model(X))


def test_a_call_that_raises_is_not_folded():
    model = Function(lambda m, x: x @ torch.linalg.inv(m.w), w=torch.zeros(6, 6))
    with pytest.raises(torch.linalg.LinAlgError):
        reknit.optimize(export(model, (X,))).module()(X)


def test_a_custom_op_folds_only_if_it_is_declared():
    model = Function(lambda m, x: x + scaled(m.w, 3.0), w=torch.randn(6))
    program = export(model, (X,))
    assert "scaled" in calls(reknit.optimize(program))
    result = reknit.optimize(program, rules={"ops": SCALED})
    assert calls(result) == ["add"]
    assert torch.equal(result.module()(X), model(X))


def test_a_rule_emits_a_custom_op():
    program = export(Function(lambda x: x * 2.5), (X,))
    rule = (
        SCALED
        + "rule scale:\n    match: y = mul(x, 2.5)\n    rewrite: y = reknit_test.scaled(x, 2.5)\n"
    )
    result = reknit.optimize(program, rules={"own": rule})
    assert calls(result) == ["scaled"]
    assert_examples_true(result.graph_module, [X])
    with pytest.raises(reknit.Error, match=r"absent\.scaled.*not registered"):
        reknit.optimize(program, rules={"own": rule.replace("reknit_test", "absent")})


MARK = """
rule mark:
    match: y = sin(x)
    rewrite:
        x.meta["read"] = True
        y.meta["cost"] = 3
"""
IF_MARKED = """
rule if_marked:
    match:   y = sin(x)
    where:   x.meta["read"] == True
    rewrite: y = cos(x)
"""


def test_tags_reach_calls_and_placeholders_and_outlast_saving():
    program = export(Function(torch.sin), (X,))
    result = reknit.optimize(program, rules={"own": MARK})
    x, y, _ = result.graph.nodes
    assert (x.meta["read"], y.meta["cost"]) == (True, 3)
    assert not any("read" in node.meta or "cost" in node.meta for node in program.graph.nodes)
    assert calls(reknit.optimize(program, rules={"own": IF_MARKED})) == ["sin"]
    assert calls(reknit.optimize(reloaded(result), rules={"own": IF_MARKED})) == ["cos"]


def test_dynamic_sizes_stay_dynamic():
    def body(x):
        return torch.stack(x.unbind(1)).reshape(-1).sin(), x[:4].cos()

    program = export(Function(body), (torch.randn(6, 3),), dynamic_shapes=[({0: Dim("n", min=5)},)])
    result = reknit.optimize(program)
    assert "stack" not in calls(result)
    assert result.range_constraints == program.range_constraints
    x = torch.randn(9, 3)
    assert_examples_true(result.graph_module, lifted_inputs(result, [x]))
    torch.testing.assert_close(reloaded(result).module()(x), body(x))


def test_the_module_of_an_exported_program():
    class Keywords(torch.nn.Module):
        def forward(self, x, *, pair):
            return {"sum": rejoin(x) + pair[0] * 1, "same": pair[1]}

    keywords = {"pair": (X + 1, X + 2)}
    result = reknit.optimize(export(Keywords(), (X,), keywords).module())
    assert not {"cat", "mul"} & {*calls(result)}
    torch.testing.assert_close(result(X, **keywords), Keywords()(X, **keywords))
    with pytest.raises(AssertionError, match="size"):
        result(X[:2], **keywords)


LOOP = """
rule there:
    match: y = relu(x)
    rewrite: y = abs(x)
rule back:
    match: y = abs(x)
    rewrite: y = relu(x)
"""


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"rules": {"own": "rule r:\n    match: y = rleu(x)\n    rewrite: y = x\n"}},
            r"own.*:2:.*rleu",
        ),
        ({"rules": "absent.rules"}, r"absent\.rules: cannot read"),
        ({"rules": "rule r:\n"}, "pass text as"),
        ({"rules": {"own": LOOP}}, "(?s)(?=.*there)(?=.*back)"),
        ({"only": "split_kat"}, "split_kat"),
        ({"only": []}, "at least one"),
        ({"settings": {"split_cat.min_run": "many"}}, "min_run"),
        ({"device": "tpu"}, "tpu"),
        ({"fuel": -1}, "fuel"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else None,
)
def test_an_error_leaves_the_program_untouched(options, message):
    program = export(Function(rejoin), (X,))
    untouched = snapshot(program.graph_module)
    with pytest.raises(reknit.Error, match=message):
        reknit.optimize(program, **options)
    assert snapshot(program.graph_module) == untouched


def test_wrong_arguments():
    with pytest.raises(TypeError, match="not Linear"):
        reknit.optimize(torch.nn.Linear(2, 2))
    traced = torch.fx.symbolic_trace(rejoin)
    with pytest.raises(TypeError, match="did you mean `disable`"):
        reknit.optimize(traced, (X,), disabled="cse")
    with pytest.raises(reknit.Error, match="pass example_inputs"):
        reknit.optimize(traced)
    with pytest.raises(TypeError, match="not a tensor"):
        reknit.optimize(traced, X)
    with pytest.raises(reknit.Error, match="split: it fails on the example inputs"):
        reknit.optimize(traced, (X[0],))


def test_profile():
    program = export(Function(rejoin), (X,))
    assert optimized(program)[1].profile == []
    report = optimized(program, profile=True)[1]
    assert all(isinstance(row, reknit.Profile) for row in report.profile)
    assert {row.name: row.firings for row in report.profile if row.firings} == report.fired
    assert all(row.matches == row.firings + sum(row.declines.values()) for row in report.profile)
