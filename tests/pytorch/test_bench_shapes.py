"""The benchmark's growth shapes give the results that it expects, and it notices others."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "bench"))

from command import run
from growth import growth
from shapes import SIZES
from shapes.own_rules import in_place_chain


@pytest.mark.parametrize("shape", SIZES, ids=lambda shape: shape.__name__)
def test_the_result_is_as_expected(build_directory, shape):
    run(build_directory, shape(6))


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"left": 1}, "MISSED: 5 calls left, not 1"),
        ({"printed": {"neg": 0}}, "MISSED: .* matches of `neg`, not 0"),
        ({"fired": {"add_relu": 1}}, "MISSED: 2 firings of `add_relu`, not 1"),
        ({"graph": "graph"}, "MISSED: .*in.graph"),
        ({"needs": "reknit-absent-tool"}, "peer missing"),
    ],
)
def test_a_bad_run_is_a_row(build_directory, change, verdict):
    figure = growth(build_directory, lambda n: replace(in_place_chain(n), **change), 2)
    assert re.match(verdict, figure.verdict)
