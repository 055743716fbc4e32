"""`reknit list` and docs/rules.md against the rule files."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/rules.md").read_text()
FILES = {
    path.relative_to(ROOT / "rules"): path.read_text() for path in ROOT.glob("rules/**/*.rules")
}
INDUCTOR_PASSES = """
    normalization normalization_aten remove_split_with_size_one merge_splits split_cat unbind_stack
    merge_getitem_cat mutate_cat split_cat_to_slices unbind_cat_to_view split_stack_to_cats
    unbind_stack_to_slices move_reshape_out_of_split_stack unbind_stack_aten merge_stack_tahn_unbind
    decompose_mm
"""


def declared(keyword, rest):
    """The set, the name and the rest of each declaration of one kind."""
    return [
        (Path(path.parts[0]).stem, *found)
        for path, text in FILES.items()
        for found in re.findall(rf"^{keyword} (\w+){rest}(.*)", text, re.MULTILINE)
    ]


RULES = {name: rule_set for rule_set, name, _ in declared("rule", ":")}
OPTIONS = {f"{rule_set}.{name}": value for rule_set, name, value in declared("option", " = ")}


def table_rows(last_heading):
    """The cells of each row of the manual's tables that end with this column."""
    tables = re.findall(rf"\| {last_heading} \|\n\|[-|]+\n((?:\|.*\n)+)", MANUAL)
    assert tables
    return [row.strip("| ").split(" | ") for table in tables for row in table.splitlines()]


@pytest.fixture(scope="module")
def listing(reknit):
    return subprocess.run([reknit, "list"], capture_output=True, text=True, check=True).stdout


def test_every_rule_is_listed_with_one_sentence(listing):
    assert RULES
    for name in RULES:
        line = re.search(rf"^  {name}(?: \(phase \d\))? +([A-Z`].*\.)$", listing, re.MULTILINE)
        assert line, f"`reknit list` does not describe {name}"
        assert len(line[1]) <= 100, f"the first sentence about {name} is more than a line"


def test_the_manual_names_the_rules_that_there_are():
    named = {name for row in table_rows("Rules") for name in re.findall(r"`(\w+)`", row[-1])}
    assert named <= set(RULES)
    tabulated = {"normalize", "split_cat", "cleanup"}
    assert {name for name, rule_set in RULES.items() if rule_set in tabulated} <= named


def test_the_manual_maps_each_of_inductors_passes_to_rules():
    rows = [row for row in table_rows("Rules") if re.search(r"`\w+`", row[-1])]
    mapped = {name for row in rows for name in row[0].split(", ")}
    assert {f"{name}_pass" for name in INDUCTOR_PASSES.split()} <= mapped


def test_the_manual_has_every_set_and_option():
    assert set(re.findall(r"^## `(\w+)`$", MANUAL, re.MULTILINE)) == set(RULES.values())
    assert {name.strip("`"): default for name, default, _ in table_rows("Meaning")} == OPTIONS
