"""`reknit opt`, `show` and `list`, as a user runs them."""

import json
import resource
import zipfile
from pathlib import Path

import pytest
import torch

SAMPLES = Path(__file__).parents[1] / "data" / "pt2"
SAMPLE = SAMPLES / "torch-2.14.pt2"

GRAPH = """\
graph main(w: float32[3, 2] = parameter("fc.w", 1.0), x: float32[2, 3]):
    return relu(contiguous(t(neg(neg(abs(abs(x))))))), sign(w)
"""

RULES = """\
# Rules for these tests.

# The least rank.
option rank = 1

# Negating twice changes nothing.
rule two_negs:
    match:   y = neg(neg(x))
    where:   x.ndim >= rank
    rewrite: y = x

@approx
rule two_abs:
    match:   y = abs(inner := abs(_))
    rewrite: y = inner

rule any_layout:
    match:   y = contiguous(x)
    rewrite: y = x

rule mark_constant:
    match:   y = sign(w)
    where:   w.is_constant
    rewrite: y.meta["constant"] = True
"""


@pytest.fixture
def run(run, tmp_path):
    """Runs the command in a folder that holds in.graph and mine.rules."""
    (tmp_path / "in.graph").write_text(GRAPH)
    (tmp_path / "mine.rules").write_text(RULES)
    return run


@pytest.fixture
def report(run, tmp_path):
    def report(*flags):
        run("opt", "in.graph", "-o", "out.graph", "--report", "r.json", *flags)
        return json.loads((tmp_path / "r.json").read_text())

    return report


@pytest.fixture
def refusal(run, tmp_path):
    """The message of an `opt` that must fail, and leave every file as it was."""

    def files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    def refusal(*arguments, **options):
        (tmp_path / "out.pt2").write_text("the last good result")
        before = files()
        done = run("opt", "-o", "out.pt2", *arguments, status=2, **options)
        assert done.stdout == ""
        assert files() == before
        return done.stderr

    return refusal


@pytest.mark.parametrize("version", ["2.7", "2.8", "2.9", "2.10", "2.14"])
def test_samples_lose_their_cat(run, tmp_path, version):
    sample = SAMPLES / f"torch-{version}.pt2"
    assert "cat(" in run("show", sample).stdout
    run("opt", sample, "-o", "out.pt2")
    program = torch.export.load(tmp_path / "out.pt2")
    assert torch.ops.aten.cat.default not in [node.target for node in program.graph.nodes]
    output = program.module()(torch.arange(8.0).reshape(2, 4))
    assert output.tolist() == [[5.5, 13.5, 21.5], [11.5, 35.5, 59.5]]


def test_runs_repeat_and_a_second_changes_nothing(run, tmp_path):
    run("opt", SAMPLE, "-o", "a.pt2")
    run("opt", SAMPLE, "-o", "b.pt2")
    assert (tmp_path / "a.pt2").read_bytes() == (tmp_path / "b.pt2").read_bytes()
    run("opt", "b.pt2", "-o", "b.pt2", "--report", "r.json")
    assert json.loads((tmp_path / "r.json").read_text())["fired"] == {}
    assert run("show", "a.pt2").stdout == run("show", "b.pt2").stdout


def with_model(change):
    """Writes the sample with its JSON changed."""

    def write(path):
        with zipfile.ZipFile(SAMPLE) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                data = old.read(name)
                new.writestr(name, change(data) if name.endswith("models/model.json") else data)

    return write


def from_the_future(model):
    return json.dumps(json.loads(model) | {"schema_version": {"major": 99, "minor": 0}})


BAD_INPUTS = {
    "missing": (lambda path: None, "No such file"),
    "directory": (Path.mkdir, "directory"),
    "empty": (Path.touch, "empty"),
    "truncated": (lambda path: path.write_bytes(SAMPLE.read_bytes()[:3000]), "cut short"),
    "flipped byte": (
        lambda path: path.write_bytes(SAMPLE.read_bytes().replace(b"aten.cat", b"aten.cut")),
        "CRC does not match",
    ),
    "broken JSON": (with_model(lambda model: model[:-9]), "model.json"),
    "later schema": (with_model(from_the_future), "99"),
    "checkpoint": (lambda path: torch.save({"w": torch.ones(2)}, path), "torch.export.save"),
    "faulty text": (lambda path: path.write_text(GRAPH.replace("relu", "rellu")), ":2:12:"),
}


@pytest.mark.parametrize("kind", BAD_INPUTS)
def test_bad_input(run, refusal, tmp_path, kind):
    write, cause = BAD_INPUTS[kind]
    write(tmp_path / "bad.pt2")
    message = refusal("bad.pt2", "--report", "r.json")
    assert "bad.pt2" in message
    assert cause in message
    assert run("show", "bad.pt2", status=2).stderr == message


def test_faulty_rules(refusal, tmp_path):
    assert "missing.rules" in refusal(SAMPLE, "--rules", "missing.rules")
    (tmp_path / "bad.rules").write_text(RULES.replace("= sign(", "= sing(").replace(">= r", ">= R"))
    message = refusal(SAMPLE, "--rules", "bad.rules")
    assert "bad.rules:9:24:" in message
    assert "`Rank` is not bound" in message
    assert "bad.rules:22:18:" in message
    assert "unknown op `sing`" in message


def test_rules_that_loop(refusal, tmp_path):
    (tmp_path / "loop.rules").write_text(
        "rule swap:\n    match: y = mul(a, b)\n    rewrite: y = mul(b, a)\n"
    )
    message = refusal(SAMPLE, "--rules", "loop.rules", "--only", "loop")
    assert SAMPLE.name in message
    assert "`swap`" in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--only", "split_kat"], "`split_cat`"),
        (["--enable", "nothing"], "`nothing`"),
        (["--disable", "nothing"], "`nothing`"),
        (["--set", "split_cat.min_run"], "SET.OPTION=VALUE"),
        (["--set", "split_cat.min_run=many"], "`many`"),
        (["--set", "split_cat.min_rum=2"], "`split_cat.min_run`"),
        (["--device", "tpu"], "--device"),
        (["--fuel", "-1"], "--fuel"),
        (["--report", "nowhere/r.json"], "nowhere/r.json"),
        (["--fast"], "--fast"),
    ],
)
def test_bad_flags(refusal, flags, cause):
    assert cause in refusal(SAMPLE, *flags)


def test_bad_usage(run):
    assert "--help" in run(status=2).stderr
    assert "--output" in run("opt", SAMPLE, status=2).stderr
    assert "out.onnx" in run("opt", SAMPLE, "-o", "out.onnx", status=2).stderr
    assert "nowhere/out.pt2" in run("opt", SAMPLE, "-o", "nowhere/out.pt2", status=2).stderr


def test_libraries_do_not_come_from_the_working_directory(run, tmp_path):
    (tmp_path / "libstdc++.so.6").write_text("not a library")
    assert run("--version").stdout.startswith("reknit ")


def test_write_that_fails_halfway(refusal):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "out.pt2" in refusal(SAMPLE, preexec_fn=limit_files)


@pytest.mark.parametrize(
    ("flags", "fired"),
    [
        ("--only mine", "mark_constant two_abs two_negs"),
        ("--only two_abs,mine.two_negs", "two_abs two_negs"),
        ("--only two_abs --only two_negs", "two_abs two_negs"),
        ("--only dce --enable two_abs", "two_abs"),
        ("--only mine --disable two_abs,two_negs", "mark_constant"),
        ("--only mine --set mine.rank=3", "mark_constant two_abs"),
        ("--only mine --exact", "mark_constant two_negs"),
        ("--only mine --relax-strides", "any_layout mark_constant two_abs two_negs"),
        ("--only mine --keep other --keep fc.*", "two_abs two_negs"),
        ("--only mine --fuel 1", "two_abs"),
        ("--only two_abs --device cpu", "two_abs"),
        ("--only two_abs --device auto", "two_abs"),
    ],
)
def test_flags(report, flags, fired):
    assert report("--rules", "mine.rules", *flags.split())["fired"] == dict.fromkeys(
        fired.split(), 1
    )


def test_rule_files_run_in_the_order_given(report, tmp_path):
    (tmp_path / "other.rules").write_text(
        "rule other_negs:\n    match: y = neg(neg(x))\n    rewrite: y = x\n"
    )
    assert "other_negs" not in report("--rules", "mine.rules", "--rules", "other.rules")["fired"]
    assert "other_negs" in report("--rules", "other.rules", "--rules", "mine.rules")["fired"]


def test_report(report):
    found = report("--rules", "mine.rules", "--only", "mine", "--relax-strides", "--fuel", "3")
    assert found["nodes"] == {"before": 8, "after": 4}
    assert found["fired"] == {"any_layout": 1, "two_abs": 1, "two_negs": 1}
    assert found["copied_bytes_saved"] == 24
    assert found["notes"] == ["stopped when the fuel ran out"]
    assert found["warnings"] == []
    assert all(found["seconds"][phase] > 0 for phase in ("rules", "read", "rewrite", "write"))


def test_profile(run, report):
    flags = ["--rules", "mine.rules", "--only", "mine,dce"]
    assert "profile" not in report(*flags)
    rows = {row.pop("name"): row for row in report(*flags, "--profile")["profile"]}
    assert list(rows) == ["two_negs", "two_abs", "any_layout", "mark_constant", "dce"]
    assert rows["two_negs"].pop("seconds") > 0
    fired_once = {"set": "mine", "attempts": 1, "matches": 1, "declines": {}, "firings": 1}
    assert rows["two_negs"] == fired_once
    declined = rows["any_layout"]
    assert declined["declines"] == {"strides are needed": declined["matches"]}
    assert declined["firings"] == 0

    table = run("opt", "in.graph", "-o", "-", "--quiet", "--profile", *flags)
    assert table.stdout.startswith("graph main")
    lines = [" ".join(line.split()) for line in table.stderr.splitlines()]
    assert lines[0] == "ms attempts matches declines firings rule or pass"
    assert any(line.endswith(" 1 1 0 1 mine.two_negs") for line in lines)
    assert f"{declined['matches']} strides are needed" in lines
    idle = run("opt", "in.graph", "-o", "out.graph", "--quiet", "--profile", "--only", "cat_of_one")
    assert idle.stdout.splitlines()[1:] == ["1 rule was never tried"]


def test_summary(run):
    flags = ["in.graph", "-o", "out.graph", "--rules", "mine.rules", "--only", "two_negs"]
    assert run("opt", *flags).stdout == "out.graph: 8 -> 6 nodes\n      1  two_negs\n"
    assert run("opt", *flags, "--quiet").stdout == ""


def test_warnings_do_not_stop_a_run(run, tmp_path):
    (tmp_path / "odd.rules").write_text("rule r:\n    match: y = add(x, z)\n    rewrite: y = x\n")
    done = run("opt", "in.graph", "-o", "out.graph", "--rules", "odd.rules", "-q")
    assert "odd.rules:2:23:" in done.stderr
    assert (tmp_path / "out.graph").exists()


def test_list(run):
    flags = ["--rules", "mine.rules", "--exact", "--set", "mine.rank=3", "--disable", "cse"]
    rows = [" ".join(line.split()) for line in run("list", *flags).stdout.splitlines()]
    assert rows[:6] == [
        "mine Rules for these tests.",
        "two_negs Negating twice changes nothing.",
        "two_abs (off)",
        "any_layout",
        "mark_constant",
        "mine.rank=3 The least rank.",
    ]
    assert any(row.startswith("cse (off) ") for row in rows)
