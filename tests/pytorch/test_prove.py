"""`reknit prove`, as a command and from Python."""

import pytest

import reknit

RULES = """\
rule right:
    match:   y = masked_fill(x, eq(x, 50256), 50256)
    where:   x.dtype == int64
    rewrite: y = clone(x)

rule wrong:
    match:   y = masked_fill(x, eq(x, 50256), 0)
    where:   x.dtype == int64
    rewrite: y = clone(x)

rule beyond:
    match:   y = amax(clone(x), [d])
    rewrite: y = amax(x, [d])
"""


@pytest.fixture(autouse=True)
def rules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.rules").write_text(RULES)


def test_python_prints_what_the_command_does(run):
    proofs = reknit.prove("mine.rules")
    assert [each.kind for each in proofs] == ["proved", "wrong", "unproved"]
    assert not proofs.ok
    assert f"{proofs}\n" == run("prove", "mine.rules", status=1).stdout


def test_unproved_fails_only_if_strict(run):
    run("prove", "mine.rules", "--disable=wrong")
    run("prove", "mine.rules", "--disable=wrong", "--strict", status=1)
    assert reknit.prove("mine.rules", disable="wrong").ok
    assert not reknit.prove("mine.rules", disable="wrong", strict=True).ok


def test_a_counterexample_fails_as_a_case_until_the_rule_is_fixed(run, tmp_path):
    run("check", "mine.rules", "--only=wrong")
    run("prove", "mine.rules", "--cases=found.cases", status=1)
    assert "50256" in run("test", "found.cases", status=1).stdout
    (tmp_path / "mine.rules").write_text(RULES.replace("50256), 0)", "50256), 50256)"))
    run("test", "--refresh", "found.cases")


def test_what_check_refutes_beyond_the_bounds_is_wrong(run, tmp_path):
    rule = "rule r:\n    match: y = flip(x, [d])\n    where: x.ndim == 4\n    rewrite: y = x\n"
    (tmp_path / "high.rules").write_text(rule)
    assert "`r` is wrong" in run("prove", "high.rules", "--max-rank=2", status=1).stdout


def test_only_prove_needs_z3(run):
    assert "apt install z3" in run("prove", "mine.rules", status=2, env={"PATH": "/"}).stderr
    run("check", "mine.rules", "--only=right", env={"PATH": "/"})


def test_bounds_are_checked():
    with pytest.raises(reknit.Error, match="max_pieces: expected an integer from 1 to 16"):
        reknit.prove(only="double_neg", max_pieces=0)
