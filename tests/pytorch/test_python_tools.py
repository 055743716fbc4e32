"""The tools for rule authors, from Python."""

import os
import subprocess
import sys

import pytest
import torch
from executorch.exir import to_edge

import reknit
from python_checks import Function, optimized, snapshot

X = torch.randn(2, 3)
RULES = """\
rule twice:
    match:   y = neg(neg(x))
    rewrite: y = x

rule flat:
    match:   y = sin(x)
    where:   x.ndim == 1
    rewrite: y = x
"""
MINE = {"rules": {"mine": RULES}, "only": "mine"}


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(3, 3)

    def forward(self, x):
        return self.layer(x).neg().neg().sin()


@pytest.fixture(scope="module", params=["exported", "traced", "edge", "edge module"])
def subject(request):
    """A program, and the example inputs that it needs."""
    if request.param == "traced":
        return torch.fx.symbolic_trace(Model()), (X,)
    program = torch.export.export(Model(), (X,))
    if "edge" in request.param:
        program = to_edge(program).exported_program()
    return (program.graph_module if "module" in request.param else program), None


def test_every_tool_takes_every_program_and_leaves_it_alone(subject, tmp_path):
    module = getattr(subject[0], "graph_module", subject[0])
    before = snapshot(module)
    listing = reknit.show(*subject)
    assert "sin(" in str(listing) and listing._repr_svg_().count("<svg") == 1

    (match,) = reknit.match(*subject, **MINE, cases=tmp_path / "cut.cases")
    assert match.rule == "twice" and match.bindings["x"].endswith("float32[2, 3]")
    assert reknit.test(tmp_path, refresh=True).ok

    twice, flat = reknit.explain(*subject, **MINE)
    assert (twice.rule, twice.firings, flat.firings) == ("twice", 1, 0)
    assert flat.misses[0].location == ("mine", 7, 14)
    node = match.statement.partition(" ")[0]
    assert "is removed by `twice`" in str(reknit.explain(*subject, node=node, **MINE))

    trace = reknit.trace(*subject, **MINE)
    assert [(each.name, len(each.removed)) for each in trace] == [("twice", 2)]
    assert trace.report.fired == {"twice": 1}
    assert snapshot(module) == before


def test_results_print_as_the_command_does(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.export.save(torch.export.export(Model(), (X,)), "in.pt2")
    program, own = torch.export.load("in.pt2"), {"rules": "mine.rules"}
    (tmp_path / "mine.rules").write_text(RULES)
    flags = "in.pt2", "--rules", "mine.rules"
    assert f"{reknit.show(program)}\n" == run("show", "in.pt2").stdout
    assert f"{reknit.match(program, **own)}\n" == run("match", *flags).stdout
    assert f"{reknit.explain(program, **own)}\n" == run("explain", *flags).stdout
    assert (
        f"{reknit.trace(program, **own)}\n"
        == run("opt", *flags, "-qo", "out.pt2", "--trace").stdout
    )
    verdicts = reknit.check("mine.rules", tries=300, cases="found.cases")
    assert f"{verdicts}\n" == run("check", "mine.rules", "--tries=300", status=1).stdout
    assert not verdicts.ok and verdicts[1].kind == "wrong"
    results = reknit.test("found.cases")
    assert f"{results}\n" == run("test", "found.cases", status=1).stdout
    assert not results.ok


def test_the_tools_have_the_functions_of_the_host(tmp_path):
    text = "extern def small(n)\n" + RULES.replace("x.ndim == 1", "small(x.ndim)")
    functions = {"small": lambda n: n < 2}
    options = {"rules": {"mine": text}, "only": "flat", "functions": functions}
    program = torch.export.export(Model(), (X,))
    assert "condition is false" in str(reknit.explain(program, **options))
    assert [each.kind for each in reknit.check(**options, cases=tmp_path / "a.cases")] == ["wrong"]
    assert [each.kind for each in reknit.test(tmp_path)] == ["broken"]
    assert [each.kind for each in reknit.test(tmp_path, functions=functions)] == ["failed"]


@pytest.mark.parametrize(
    ("rewrite", "reason"),
    [("x", "int64[3]"), ("sqrt(x)", "equals the match"), ("x.view([x.shape[5]])", "no value")],
)
def test_a_report_lists_what_was_declined(rewrite, reason):
    program = torch.export.export(Function(lambda x: x.sqrt() + 1), (torch.arange(3),))
    rules = {"mine": f"rule r:\n    match: y = sqrt(x)\n    rewrite: y = {rewrite}\n"}
    _, report = optimized(program, rules=rules)
    (declined,) = report.declined
    assert report.fired == {} and (declined.rule, declined.node) == ("r", "sqrt")
    assert reason in declined.reason


def test_bad_arguments_are_errors():
    program = torch.export.export(Model(), (X,))
    with pytest.raises(reknit.Error, match="did you mean `twice`"):
        reknit.explain(program, rule="twise", **MINE)
    with pytest.raises(reknit.Error, match="needs `rule`, `node`"):
        reknit.explain(program)
    with pytest.raises(reknit.Error, match="no rule to check"):
        reknit.check()
    with pytest.raises(reknit.Error, match="max_rank"):
        reknit.check(only="double_neg", max_rank=99)
    with pytest.raises(TypeError, match="expected an ExportedProgram"):
        reknit.show(Model())


def test_pytest_collects_cases(tmp_path, build_directory):
    graph = "graph main(x: int8[2]):\n    return abs(neg(neg(x)))\n"
    (tmp_path / "mine.rules").write_text(RULES.replace("rule flat", "extern def f()\nrule flat"))
    cases = f"load: mine.rules\nonly: mine\n== a [*]\n{graph}== a b\nmisses: twice\n{graph}"
    (tmp_path / "mine.cases").write_text(cases)
    (tmp_path / "conftest.py").write_text("def pytest_reknit_functions():\n    return {'f': int}\n")
    command = [sys.executable, "-m", "pytest", "-v", "-p", "reknit._pytest", "--reknit-refresh"]
    environment = os.environ | {
        "PYTHONPATH": str(build_directory / "python"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert "mine.cases::a [*] PASSED" in done.stdout and "mine.cases::a b FAILED" in done.stdout
    assert "`twice` fired" in done.stdout
