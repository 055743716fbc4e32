"""`reknit check`, as a user runs it."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "checking.md").read_text()
WRONG, REPORT = re.search(r"```python\n(.*?)```\n\n```\n(.*?)```", MANUAL, re.DOTALL).groups()
RIGHT = WRONG.replace("transpose", "movedim")


@pytest.fixture
def check(reknit, tmp_path):
    """Checks rules that are written to mine.rules, and returns what is printed."""

    def check(rules, *arguments, status):
        (tmp_path / "mine.rules").write_text(rules)
        done = subprocess.run(
            [reknit, "check", *arguments], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return check


def test_the_manual_shows_what_is_printed(check):
    assert check(WRONG, "mine.rules", status=1) == REPORT


def test_a_counterexample_is_a_case_that_fails_until_the_rule_is_mended(
    check, build_directory, tmp_path
):
    report = check(WRONG, "mine.rules", status=1)
    case = tmp_path / "mine.cases"
    case.write_text(report[report.index("==") : report.rindex("\n\n") + 1])
    runner = [build_directory / "tests/regression/test_regression", "--refresh", case]
    assert subprocess.run(runner, capture_output=True).returncode != 0
    (tmp_path / "mine.rules").write_text(RIGHT)
    assert subprocess.run(runner, capture_output=True).returncode == 0
    assert "movedim" in case.read_text()


def test_a_pass_states_its_bounds(check):
    report = check(RIGHT, "mine.rules", "--max-rank=2", "--max-size=3", "--tries=500", status=0)
    assert re.match(r"stack_of_unbind: passed: \d+ instances .* up to rank 2, size 3,", report)


def test_strict_fails_what_is_unchecked(check):
    assert "0 passed, 1 unchecked" in check("@lowering\n" + WRONG, "mine.rules", status=0)
    check("@lowering\n" + WRONG, "mine.rules", "--strict", status=1)


def test_rules_are_chosen_by_name(check):
    both = WRONG + RIGHT.replace("stack_of_unbind", "mended")
    assert "1 passed, 0 unchecked, 0 wrong" in check(both, "mine.rules", "--only=mended", status=0)
    assert check("", "double_neg", "--tries=100", status=0).startswith("double_neg: passed")


def test_bad_input_is_no_verdict(check):
    assert "mine.rules:3" in check(WRONG.replace("transpose", "transpoze"), "mine.rules", status=2)
    assert "double_neg" in check("", "duble_neg", status=2)
    assert "absent.rules" in check("", "absent.rules", status=2)
    assert "no rule" in check(WRONG, "mine.rules", "--only=double_neg", status=2)


def test_the_example_rules_pass(check):
    examples = sorted((ROOT / "examples" / "rules").glob("*.rules"))
    assert "warning" not in check("", *examples, "--strict", "--tries=1000", status=0)
