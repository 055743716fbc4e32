"""`reknit opt` on the written cases and on generated programs; see acceptance/README.md."""

import pytest

from check import DEFAULT_CASES, inductor_bars
from families import SCRIPTED, draw
from improvable_programs import improvable_case
from judge import Failure
from random_programs import random_case
from registry import load_cases
from routes import Unjudged

CASES = load_cases(DEFAULT_CASES)
BARS = inductor_bars(DEFAULT_CASES, CASES)

pytestmark = pytest.mark.usefixtures("rare_collections")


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


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", SCRIPTED)
def test_family(judge, family):
    failures, unjudged = [], []
    for program in draw(judge.seed, 25, (family,)):
        try:
            program.check(judge)
        except Failure as failure:
            failures.append(f"{failure}\n{program.listing()}")
        except Unjudged as reason:
            unjudged.append(f"{program.name}: {reason}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    assert len(unjudged) <= 4, "the family has come to prove little"


@pytest.mark.parametrize("index", range(30))
def test_improvable(judge, index):
    judge.check_one_form(improvable_case(judge.seed, index, of_inputs=True), "exported")
    judge.check_one_form(improvable_case(judge.seed, index), "decomposed")
