"""`explain`, `match`, `--trace`, `--fuel` and `fmt`, as a user runs them."""

import json
import re
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RMS_NORM = ["--rules", EXAMPLES / "rules/recompose_rms_norm.rules"]

UNTIDY = "# Set.\n\nrule r :  # Why.\n\tmatch: y=neg( neg(x) )\n\t# Same.\n\trewrite: y=x"
TIDY = "# Set.\n\nrule r:  # Why.\n    match:   y = neg(neg(x))\n    # Same.\n    rewrite: y = x\n"


def test_explain_names_the_rule_line_the_node_and_the_model_line(run, zoo_archive):
    llama = zoo_archive("llama_dynamic.pt2")
    text = run("explain", llama, *RMS_NORM, "--only", "recompose_rms_norm").stdout
    assert re.search(r"recompose_rms_norm\.rules:\d+:\d+: this needs `mul`, but finds `to`", text)
    assert re.search(r"\n  at    mul_\d+ = mul\(\w+input_layernorm_weight, to_\d+\)\n", text)
    source = r"\n {8}transformers/models/llama/modeling_llama\.py:\d+: return self\.weight \*"
    assert len(re.findall(source, text)) == 1  # The cast is on the same line.
    assert "fires 5 times" in run("explain", llama, *RMS_NORM).stdout


def test_explain_asks_about_each_of_the_users_rules(run, zoo_archive):
    rules = EXAMPLES / "rules/conv1d_as_conv2d.rules"
    text = run("explain", zoo_archive("whisper.pt2"), "--rules", rules).stdout
    assert re.findall(r"^`.*", text, re.MULTILINE) == [
        "`conv1d_as_conv2d` fires 2 times.",
        "`convolution_1d_as_2d` does not fire.",
    ]
    assert "--rule" in run("explain", EXAMPLES / "demo.pt2", status=2).stderr


@pytest.mark.parametrize("rule", ["split_is_unbind", "pad_product"])
def test_explain_knows_rules_that_are_off(run, rule):
    text = run("explain", EXAMPLES / "demo.pt2", "--rule", rule, "--only", "dce").stdout
    assert text.startswith(f"`{rule}` is switched off")


def test_match_looks_at_the_program_as_it_is(run, zoo_archive):
    llama = zoo_archive("llama_dynamic.pt2")
    assert "`reknit explain`" in run("match", llama, *RMS_NORM).stdout
    run("opt", llama, "-o", "clean.pt2")
    text = run("match", "clean.pt2", *RMS_NORM).stdout
    assert text.count("    eps = 1e-06\n") == 5
    assert text.endswith("\n5 matches\n")


def test_match_heeds_keep(run, zoo_archive):
    flags = [zoo_archive("shufflenet_v2.pt2"), "--only", "norm_into_layer,fold"]
    assert run("match", *flags).stdout.endswith("\n26 matches\n")
    assert run("match", *flags, "--keep", "conv1.*").stdout.endswith("\n25 matches\n")


@pytest.mark.parametrize("name", ["dlrm.pt2", "llama_dynamic.core.pt2"])
def test_fuel_stops_where_the_trace_says(run, zoo_archive, tmp_path, name):
    def trace(*flags):
        flags = ["-o", "out.graph", "--report", "r.json", "-q", "--trace", *flags]
        text = run("opt", zoo_archive(name), *flags).stdout
        numbered = re.sub(r"^@@ \D.*\n(?:[^@].*\n)*", "", text, flags=re.MULTILINE)
        # `fold` numbers its constants among all that it makes at once.
        numbered = re.sub(r"(-> folded_\w+?)(_\d+)+$", r"\1", numbered, flags=re.MULTILINE)
        return numbered, sum(json.loads((tmp_path / "r.json").read_text())["fired"].values())

    whole, firings = trace()
    headings = list(re.finditer(r"^@@ (\d+)(?:-(\d+))? \w+$", whole, re.MULTILINE))
    numbers = [n for h in headings for n in range(int(h[1]), int(h[2] or h[1]) + 1)]
    assert numbers == list(range(1, firings + 1))
    for heading in headings[:: len(headings) // 10]:
        fuel = int(heading[1]) - 1
        assert trace("--fuel", str(fuel)) == (whole[: heading.start()], fuel)


def test_a_weight_that_folding_drops_is_told_of(run, tmp_path):
    graph = (
        'graph main(w: float32[2] = parameter("w", 1.0), x: float32[2]):\n    return x * exp(w)\n'
    )
    (tmp_path / "in.graph").write_text(graph)
    dropped = "@@ fold\n- w: float32[2]"
    assert dropped in run("opt", "in.graph", "-o", "out.graph", "--trace").stdout
    answer = run("explain", "in.graph", "--node", "w").stdout
    assert answer.startswith(f"`w` is removed by `fold`.\n{dropped}")


def test_trace_changes_nothing(run, zoo_archive, tmp_path):
    run("opt", zoo_archive("dlrm.pt2"), "-o", "plain.pt2")
    run("opt", zoo_archive("dlrm.pt2"), "-o", "traced.pt2", "--trace")
    assert (tmp_path / "plain.pt2").read_bytes() == (tmp_path / "traced.pt2").read_bytes()


def test_fmt_keeps_comments_links_and_permissions(run, tmp_path):
    file, link = tmp_path / "r.rules", tmp_path / "link.rules"
    file.write_text(UNTIDY)
    file.chmod(0o640)
    link.symlink_to(file)
    assert run("fmt", "--check", link.name, status=1).stdout == "link.rules\n"
    assert file.read_text() == UNTIDY
    run("fmt", link.name)
    assert file.read_text() == TIDY
    assert file.stat().st_mode & 0o777 == 0o640
    assert run("fmt", "--check", link.name).stdout == ""


def test_fmt_goes_on_after_a_bad_file(run, tmp_path):
    (tmp_path / "bad.rules").write_text("rule r(:\n")
    (tmp_path / "r.rules").write_text(UNTIDY)
    errors = run("fmt", "bad.rules", "missing.rules", "r.rules", status=2).stderr
    assert "bad.rules:1:" in errors
    assert "missing.rules" in errors
    assert (tmp_path / "bad.rules").read_text() == "rule r(:\n"
    assert (tmp_path / "r.rules").read_text() == TIDY


def test_what_reknit_writes_and_ships_is_formatted(run, zoo_archive):
    run("show", zoo_archive("llama_dynamic.pt2"), "-o", "llama.graph")
    run("fmt", "--check", "llama.graph", *EXAMPLES.parent.glob("rules/**/*.rules"))


def test_an_unsure_size_prints_alike_in_every_run(run, tmp_path):
    (tmp_path / "in.graph").write_text("""symbol n = size(min=2, hint=4)
@recorded
graph main(x: float32[n, 3], z: float32[2, 3]):
    head: float32[2, 3] = slice(x, 0, 0, 2)
    return z + expand(head, [2, 3])
""")
    first, second = (run("match", "in.graph").stdout for _ in range(2))
    assert "Unsure" in first
    assert first == second
