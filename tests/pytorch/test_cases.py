"""`reknit test`, and the cases that `match` and `check` write."""

import xml.etree.ElementTree as ET

import pytest
import torch
from torch import nn

from python_checks import Function

RULES = """\
rule twice:
    match:   y = neg(neg(x))
    where:   x.ndim == 1
    rewrite: y = x
"""
HEAD = "load: mine.rules\nonly: mine\n\n"
HIT = "== hit\nfires: twice\ngraph main(x: float32[4]):\n    return abs(neg(neg(x + 1)) + 1)\n"
MISS = """\
== miss
misses: twice because x.ndim == 1
graph main(x: float32[2, 2]):
    return relu(neg(neg(x)))
-- unchanged
"""


@pytest.fixture
def suite(tmp_path):
    (tmp_path / "mine.rules").write_text(RULES)
    (tmp_path / "mine.cases").write_text(f"{HEAD}{HIT}\n{MISS}")
    return tmp_path / "mine.cases"


def test_a_failure_has_its_place_and_a_diff_until_it_is_refreshed(run, suite):
    printed = run("test", ".", status=1).stdout
    assert "mine.cases:4:1: error: the case `hit` fails" in printed
    assert "+ -- becomes\n" in printed and printed.endswith("1 passed, 1 failed\n")
    assert run("test", suite, "--refresh").stdout == "2 passed, 0 failed; 1 refreshed\n"
    assert suite.read_text().startswith(f"{HEAD}{HIT}-- becomes\n") and MISS in suite.read_text()
    assert run("test", suite, suite.parent).stdout == "2 passed, 0 failed\n"


@pytest.mark.parametrize("refreshed", [False, True])
def test_a_refresh_accepts_no_wrong_value(run, suite, refreshed):
    if refreshed:
        run("test", suite, "--refresh")
    before = suite.read_text()
    suite.with_suffix(".rules").write_text(RULES.replace("y = x", "y = abs(x)"))
    assert "and had" in run("test", suite, "--refresh", status=1).stdout
    assert suite.read_text() == before


@pytest.mark.parametrize(
    ("inputs", "result", "right", "wrong"),
    [
        ("x: int8[8]", "abs(x)", "abs(x)", "clone(x)"),
        ("x: float32[64]", "hardtanh(x, 0, 6)", "hardtanh(x, 0, 6)", "relu(x)"),
        ("x: float32[64]", "sum(log(x))", "log(x)", "log2(x)"),
        ("x: int64[9], k: int64[9]", "x // k", "x // k", 'div(x, k, rounding_mode="trunc")'),
        ("x: float32[1, 3], k: int64[9]", "embedding(x, k)", "embedding(x, k)", "index(-x, [k])"),
    ],
    ids=["negative", "large", "nan", "divisor", "index"],
)
def test_the_seeds_reach_past_ordinary_numbers(run, suite, inputs, result, right, wrong):
    rule = f"rule r:\n    match:   y = {right}\n    rewrite: y = {wrong}\n"
    suite.with_suffix(".rules").write_text(rule)
    suite.write_text(f"{HEAD}== a\nfires: r\ngraph main({inputs}):\n    return {result}\n")
    assert "and had" in run("test", suite, "--refresh", status=1).stdout


def test_a_refresh_keeps_comments_and_the_way_that_the_file_is_saved(run, suite):
    stale = HIT.replace("twice", "twice  # Why.") + "-- becomes\n# One.\nreturn x  # Two.\n"
    suite.write_bytes(b"\xef\xbb\xbf" + (HEAD + stale).replace("\n", "\r\n").encode())
    run("test", suite, "--refresh")
    saved = suite.read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf") and saved.count(b"\n") == saved.count(b"\r\n")
    assert b"-- becomes\r\n# One.\r\n# Two.\r\ngraph" in saved
    assert run("test", suite, "--refresh").stdout == "1 passed, 0 failed\n"


def test_a_warning_in_a_loaded_file_fails_no_case(run, suite):
    idle = "rule other:\n    match:   y = sin(unsqueeze(x, d))\n    rewrite: y = x\n"
    suite.with_suffix(".rules").write_text(RULES + idle)
    assert run("test", suite, "--refresh").stdout.startswith("2 passed")


def test_only_takes_a_set_of_ones_own_for_a_shipped_one(run, suite):
    suite.with_name("cleanup.rules").write_text(RULES)
    suite.write_text(HEAD.replace("mine", "cleanup") + MISS)
    assert run("test", suite).stdout.startswith("1 passed")


def test_the_body_of_a_declared_op_is_compared(run, suite):
    op = 'op "my::same(Tensor x) -> Tensor":\n    return x * {}\n'
    rules = RULES.replace("y = x", "y = my.same(x)")
    suite.with_suffix(".rules").write_text(op.format(2) + rules)
    assert "and had" in run("test", suite, "--refresh", status=1).stdout
    suite.with_suffix(".rules").write_text(op.format(1) + rules)
    assert "note" not in run("test", suite, "--refresh").stdout
    suite.with_suffix(".rules").write_text(op.partition(":\n")[0] + "\n" + rules)
    assert "not all values could be compared" in run("test", suite, "--coverage").stdout


def test_a_file_reads_as_people_save_it(run, suite):
    inline = "rules:\n" + "".join(f"    {line}\n" for line in RULES.splitlines())
    suite.write_text(f"{inline}only: rules\n\n{HIT}\n{MISS}")
    run("test", suite, "--refresh")
    text = suite.read_text().replace("    ", "\t").replace("\n", " \r\n").rstrip()
    suite.write_bytes(b"\xef\xbb\xbf" + text.encode())
    assert "2 passed" in run("test", suite, "--coverage").stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("fires:", "fries:", "mine.cases:5:1: error: `fries` is neither"),
        ("-- unchanged", "-- same", "mine.cases:13:1: error: an ending is"),
        ("== miss", "== hit", "mine.cases:9:1: error: an earlier case has this name"),
        ("abs(neg", "abz(neg", "mine.cases:7:12: error: there is no op `abz`"),
        ("fires: twice", "rules:\n    rule r:\n        y = ", "mine.cases:7:"),
        ("mine.rules", "absent.rules", "absent.rules: cannot read"),
    ],
)
def test_what_does_not_load_gives_status_2(run, suite, old, new, message):
    text = suite.read_text().replace(old, new)
    suite.write_text(text)
    assert message in run("test", "mine.cases", "--refresh", "--filter", "hit", status=2).stderr
    assert suite.read_text() == text


def test_a_missing_file_keeps_no_other_from_running(run, suite, tmp_path):
    (tmp_path / "empty").mkdir()
    done = run("test", "absent.cases", "empty", suite, "--filter", "m*", status=2)
    assert "absent.cases: cannot read" in done.stderr and "holds no `.cases` file" in done.stderr
    assert done.stdout == "1 passed, 0 failed, 2 did not load\n"
    assert "no case is named `z*`" in run("test", suite, "--filter", "z*", status=2).stderr


def test_coverage_names_the_line(run, suite):
    run("test", suite, "--refresh", "--coverage")
    printed = run("test", "mine.cases", "--coverage", "--filter", "hit", status=1).stdout
    assert "mine.rules:3:14: error: no case says `misses: twice because x.ndim == 1`" in printed
    printed = run("test", "mine.cases", "--coverage", "--filter", "miss", status=1).stdout
    assert "mine.rules:1:6: error: `twice` fires in no case" in printed


def test_junit_holds_each_case_and_keeps_text_as_text(run, suite, tmp_path):
    suite.write_text(suite.read_text().replace("== hit", '== <a href="x">&\x1b'))
    run("test", suite, "absent.cases", "--coverage", "--junit", "out.xml", status=2)
    root = ET.parse(tmp_path / "out.xml").getroot()
    kinds = {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")}
    assert kinds == {
        '<a href="x">&<U+001B>': ["failure"],
        "miss": [],
        "absent.cases": ["error"],
        "`twice` fires in no case that passes": ["failure"],
    }
    assert [root.get(key) for key in ("tests", "failures", "errors")] == ["4", "2", "1"]
    run("test", suite, "--junit", suite, status=2)


def test_check_adds_its_counterexample_once(run, suite, tmp_path):
    (tmp_path / "tests").mkdir()
    wrong = RULES.replace("y = x", "y = abs(x)")
    suite.with_suffix(".rules").write_text(wrong)
    saving = "check", "mine.rules", "--cases", "tests/found.cases"
    assert "1 case added" in run(*saving, status=1).stdout
    assert "0 cases added" in run(*saving, status=1).stdout
    assert "load: ../mine.rules" in (tmp_path / "tests/found.cases").read_text()
    run("test", "tests", "--refresh", status=1)
    suite.with_suffix(".rules").write_text(RULES)
    run("test", "tests", "--refresh")


def test_cases_go_only_into_a_sound_file_of_cases(run, suite):
    run("check", "mine.rules", "--cases", "mine.rules", status=2)
    suite.write_text("what is this\n")
    run("check", "mine.rules", "--cases", suite, status=2)
    assert (suite.read_text(), suite.with_suffix(".rules").read_text()) == ("what is this\n", RULES)


@pytest.fixture
def cut(run, tmp_path):
    def cut(model, x, *flags, **options):
        torch.export.save(torch.export.export(model.eval(), (x,), **options), tmp_path / "in.pt2")
        run("match", "in.pt2", *flags, "--cases", "mine.cases")
        assert "note" not in run("test", "mine.cases", "--refresh").stdout
        return (tmp_path / "mine.cases").read_text()

    return cut


def test_each_distinct_match_is_cut_behind_the_cases_that_were_there(cut, suite):
    model = Function(lambda x: [x.neg().neg() + 1, x.sin().neg().neg() + 1, x[1:].neg().neg() + 1])
    text = cut(model, torch.randn(4), "--rules", "mine.rules")
    assert text.count("\n== twice at ") == 2 and text.count("load:") == 1 and MISS in text
    assert text == cut(model, torch.randn(4), "--rules", "mine.rules")


def test_a_layer_is_cut_small_and_without_its_weights(cut):
    model = nn.Sequential(nn.Conv2d(48, 96, 3, padding=1), nn.BatchNorm2d(96), nn.ReLU())
    text = cut(model, torch.randn(1, 48, 56, 56), "--only", "fuse,fold")
    assert "fires: " in text and "seed-weights" in text and "batch_norm" not in text.split("--")[1]
    assert "56" not in text and len(text) < 2000


def test_a_cut_keeps_dynamic_sizes_and_the_data_that_a_rule_reads(cut, tmp_path):
    guard = "not is_static(x.shape[0]) and value(all(eq(w, 1)))"
    rules = f"rule one:\n    match: y = x * w\n    where: {guard}\n"
    (tmp_path / "mine.rules").write_text(rules + "    rewrite: y = x\n")
    model = Function(lambda self, x: (x * self.w).sum(), w=torch.ones(100))
    shapes = {"inputs": ({0: torch.export.Dim("rows", min=3)},)}
    text = cut(model, torch.randn(5, 100), "--rules", "mine.rules", dynamic_shapes=shapes)
    assert "fires: one" in text and "symbol " in text


def test_a_rule_that_never_fires_gets_a_warning_with_its_decline(run, tmp_path):
    (tmp_path / "in.graph").write_text("graph main(x: int8[2]):\n    y = sqrt(x)\n    return -y\n")
    (tmp_path / "mine.rules").write_text("rule r:\n    match: y = sqrt(x)\n    rewrite: y = x\n")
    printed = run("opt", "in.graph", "-o", "out.graph", "--rules", "mine.rules").stderr
    assert "warning: `r` never fired; at `y` it is declined: " in printed and "int8[2]" in printed
