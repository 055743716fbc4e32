"""`reknit opt` on the written cases and on generated programs; see acceptance/README.md."""

import gc

import pytest

from check import DEFAULT_CASES, inductor_bars
from improvable_programs import improvable_case
from random_programs import random_case
from registry import load_cases

CASES = load_cases(DEFAULT_CASES)
BARS = inductor_bars(DEFAULT_CASES, CASES)


@pytest.fixture(autouse=True, scope="module")
def rare_collections():
    """These programs hold little memory, and looking for cycles took a sixth of their time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*thresholds)


def each_case(group):
    cases = [case for case in CASES if case.group == group]
    assert cases, f"there is no {group} case"
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each_case("trap")
def test_trap(judge, case):
    judge.check_case(case, None)


@each_case("rewrite")
def test_rewrite(judge, case):
    judge.check_case(case, BARS.get(case.name))


@each_case("fold")
def test_fold(judge, case):
    judge.check_case(case, None)


@pytest.mark.parametrize("index", range(100))
def test_random(judge, index):
    judge.check_case(random_case(judge.seed, index), None)


@pytest.mark.parametrize("index", range(30))
def test_improvable(judge, index):
    judge.check_case(improvable_case(judge.seed, index), None)
