"""Graphs that are too long for a regression case, or that need more than graph text can say."""

import json
import zipfile

import pytest


@pytest.fixture
def write(tmp_path):
    def write(inputs, *lines, above=""):
        body = "".join(f"    {line}\n" for line in lines)
        (tmp_path / "in.graph").write_text(f"{above}graph main({inputs}):\n{body}")

    return write


def test_a_long_chain_of_slices_is_not_taken_for_a_loop(run, write):
    """Each slice is merged with the one before it, whose own merger made it."""
    links = 4200
    steps = [f"s{i + 1} = slice(s{i}, 0, 1)" for i in range(links)]
    sums = ", ".join(f"sum(s{i + 1})" for i in range(links))
    write(f"s0: float32[{links + 10}]", *steps, f"return {sums}")
    assert run("opt", "in.graph", "-o", "-").stdout.count("slice(s0, ") == links


def test_the_greatest_rank(run, write):
    shape = [2, *[1] * 62, 3]
    write(f"x: float32{shape}", "return neg(neg(tanh(x)))")
    assert "return tanh(x)\n" in run("opt", "in.graph", "-o", "-").stdout


def test_a_cat_of_hundreds_of_dynamic_sizes(run, write):
    names = [f"x{i}" for i in range(513)]
    joined = f"cat([{', '.join(names)}])"
    write(
        ", ".join(f"{name}: float32[n{name}]" for name in names),
        f"return neg(neg({joined}))",
        above="".join(f"symbol n{name} = size(min=3)\n" for name in names),
    )
    assert f"return {joined}\n" in run("opt", "in.graph", "-o", "-").stdout


def test_new_strides_are_followed_however_far(run, write):
    write("x: float32[2, 3]", "x = contiguous(t(x))", *["x = sin(x)"] * 10_000, "return sum(x)")
    assert "contiguous(" not in run("opt", "in.graph", "-o", "-").stdout


def mark_as_edge(source, target):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            data = old.read(name)
            if name.endswith("models/model.json"):
                data = json.dumps({**json.loads(data), "verifiers": ["EDGE"]})
            new.writestr(name, data)


@pytest.mark.parametrize(
    ("strides", "edge", "merges"),
    [([24, 1, 8, 2], True, False), ([24, 1, 8, 2], False, True), ([24, 12, 4, 1], True, True)],
    ids=["channels-last edge", "channels-last", "contiguous edge"],
)
def test_a_new_edge_call_gets_no_other_dim_order(run, write, tmp_path, strides, edge, merges):
    inputs = f"x: float32[2, 2, 3, 4](strides={strides})"
    write(inputs, "return sum(transpose(transpose(x, 1, 2), 2, 3))")
    run("opt", "in.graph", "-o", "plain.pt2", "--fuel", "0")
    mark_as_edge(tmp_path / "plain.pt2", tmp_path / "edge.pt2")
    archive = "edge.pt2" if edge else "plain.pt2"
    run("opt", archive, "-o", "out.graph")
    assert ("permute(" in (tmp_path / "out.graph").read_text()) == merges
    said = run("explain", archive, "--rule", "merge_permutes").stdout
    assert ("would get an operand in another dim order" in said) != merges
