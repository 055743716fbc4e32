"""`show --format dot`, `svg` and `html`."""

import json
import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"
OP = '</script><b a="\\N">&lt;'
ARGUMENT = "<!--<script>{{data}}"
FILE = "<i>&amp;.graph"
TARGET = json.dumps(f"torch.ops.ns.{OP}.default")
MARKUP = f"""\
graph main(p: bool[], x: float32[2]):
    z: float32[2] = unknown_op({TARGET}, "x", "s")(x, "{ARGUMENT}")
    [y]: [float32[2]] = higher_order.cond(p, yes, no, [z])
    return y

graph yes(x: float32[2]):
    return relu(relu(x))

graph no(x: float32[2]):
    return neg(x)
"""


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = Counter(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.texts.append(data)

    def data(self):
        [data] = [text for text in self.texts if text.startswith('{"title"')]
        return json.loads(data)


def labels(svg):
    return [text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def nodes(side):
    return [node for sheet in side["sheets"] for node in sheet["nodes"]]


@pytest.fixture
def markup(tmp_path):
    (tmp_path / FILE).write_text(MARKUP)
    return FILE


@pytest.fixture
def large(tmp_path):
    """4,000 calls, of which half go. One value is read from start to end."""
    layer = "    x = tanh(x * mask)\n    x = neg(neg(x))\n"
    text = f"graph main(x: float32[4], mask: float32[4]):\n{layer * 1000}    return sin(x)\n"
    (tmp_path / "large.graph").write_text(text)
    return "large.graph"


def test_dot_has_every_node_and_edge(run, markup):
    dot = run("show", markup, "--format", "dot").stdout
    drawn = subprocess.run(
        ["dot", "-Tjson0"], input=dot, capture_output=True, text=True, check=True
    )
    graph = json.loads(drawn.stdout)
    titles = [item["label"].split("\\n")[0] for item in graph["objects"]]
    edges = {(titles[edge["tail"]], titles[edge["head"]]) for edge in graph["edges"]}
    assert titles[:2] == ["yes", "no"]
    assert len(titles) == 14
    assert {("p", "higher_order.cond"), ("relu", "relu_1"), ("neg", "return")} < edges


def test_markup_stays_text_in_svg(run, markup):
    assert f"ns.{OP}" in labels(run("show", markup, "--format", "svg").stdout)


def test_markup_stays_text_in_html(run, markup, tmp_path):
    (tmp_path / "plain.graph").write_text("graph main(x: float32[2]):\n    return x\n")
    page, plain = (Page(run("show", f, "--format", "html").stdout) for f in (markup, "plain.graph"))
    assert page.tags == plain.tags
    assert not page.attributes & {"src", "href"}
    assert page.data()["title"] == FILE
    [call] = [node for node in nodes(page.data()["before"]) if node["title"] == f"ns.{OP}"]
    assert ARGUMENT in call["line"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_page_draws_itself(run, markup, tmp_path):
    run("show", markup, "-o", "page.html")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    command = [
        "chromium",
        *flags,
        f"--user-data-dir={tmp_path}/p",
        f"file://{tmp_path}/page.html#z",
    ]
    page = Page(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert page.texts.count(f"ns.{OP}") == 2
    assert {FILE, "double_relu"} <= set(page.texts)
    assert not page.tags["b"] + page.tags["i"]


@pytest.mark.parametrize("name", ["dlrm.pt2", "shufflenet_v2.pt2", "llama_dynamic.core.pt2"])
def test_the_page_accounts_for_every_change(run, zoo_archive, tmp_path, name):
    data = Page(run("show", zoo_archive(name), "--format", "html").stdout).data()
    trace = run("opt", zoo_archive(name), "-o", "out.pt2", "-q", "--trace", "--report", "r.json")
    report = json.loads((tmp_path / "r.json").read_text())
    assert "".join(edit["diff"] for edit in data["edits"]) == trace.stdout
    before, after = ({n["id"] for n in nodes(data[side]) if n["call"]} for side in report["nodes"])
    assert {"before": len(before), "after": len(after)} == report["nodes"]
    for edit in data["edits"]:
        before = (before | set(edit["added"])) - set(edit["removed"])
    assert before & {node["id"] for node in nodes(data["after"]) if node["call"]} == after
    assert before <= {node["id"] for node in nodes(data["after"])}


def test_a_large_page_is_cut_into_sheets(run, large):
    data = Page(run("show", large, "--format", "html").stdout).data()
    for side, calls in (("before", 4001), ("after", 2001)):
        ids = [node["id"] for node in nodes(data[side])]
        assert len(ids) == len(set(ids)) == calls + 3
        layouts = data[side]["layout"].split("stop\n")[:-1]
        for sheet, layout in zip(data[side]["sheets"], layouts, strict=True):
            placed = {int(number) for number in re.findall(r"^node (\d+)", layout, re.MULTILINE)}
            assert {node["id"] for node in sheet["nodes"]} <= placed
            assert len(placed) <= 150


def test_a_large_svg_has_every_node(run, large):
    drawn = set(labels(run("show", large, "--format", "svg").stdout))
    assert len({label for label in drawn if re.fullmatch(r"mul(_\d+)?", label)}) == 1000


@pytest.fixture
def skips(tmp_path):
    """Few calls, but each of the first half is read again at its mirror image."""
    down = "".join(f"    h{i + 1} = tanh(h{i})\n" for i in range(60))
    up = "".join(f"    h60 = h60 + h{i}\n" for i in reversed(range(60)))
    text = f"graph main(h0: float32[4]):\n{down}{up}    return h60\n"
    (tmp_path / "skips.graph").write_text(text)
    return "skips.graph"


def test_long_edges_start_at_dashed_boxes(run, skips):
    svg = ElementTree.fromstring(run("show", skips, "--format", "svg").stdout)
    groups = list(svg.iter(f"{SVG}g"))
    outlines = [group.find(f"{SVG}path") for group in groups if group.get("class") == "node"]
    dashed = sum("stroke-dasharray" in outline.attrib for outline in outlines)
    assert len(outlines) - dashed == 122
    assert 30 < dashed < 60
    assert sum(group.get("class") == "edge" for group in groups) == 181


def test_a_page_keeps_every_edge_when_it_cuts_the_long_ones(run, skips):
    before = Page(run("show", skips, "--format", "html").stdout).data()["before"]
    boxes = re.findall(r"^node (\d+)", before["layout"], re.MULTILINE)
    edges = re.findall(r"^edge (\d+)\S* (\d+)", before["layout"], re.MULTILINE)
    assert len(boxes) > 150
    # The page takes a node's first box for its own.
    assert [int(box) for box in boxes[:122]] == [node["id"] for node in nodes(before)]
    assert len(set(edges)) == 181


def test_the_format_follows_the_extension(run, markup, tmp_path):
    for name, opening in {"a.dot": "digraph", "a.svg": "<?xml", "a.graph": "graph main"}.items():
        run("show", markup, "-o", name)
        assert (tmp_path / name).read_text().startswith(opening)
    run("show", markup, "-o", "a.gv", "--format", "dot")
    assert (tmp_path / "a.gv").read_text() == (tmp_path / "a.dot").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "a.png"], "--format"),
        (["-o", "a.pt2"], "`opt`"),
        (["-o", FILE], "an input"),
        (["--format", "html", "--rules", "r.rules", "-o", "r.rules"], "an input"),
        (["--format", "dot", "--only", "cse"], "html"),
        (["-o", "a.svg"], "graphviz"),
    ],
)
def test_refusals(run, markup, tmp_path, flags, cause):
    (tmp_path / "r.rules").write_text("# Mine.\n")
    assert cause in run("show", markup, *flags, status=2, env={"PATH": str(tmp_path)}).stderr
    files = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert files == {FILE: MARKUP, "r.rules": "# Mine.\n"}


@pytest.mark.parametrize(
    ("script", "cause"),
    [("kill -9 $$", "signal 9 (Killed)"), ("echo no room >&2; exit 3", "exit status 3: no room")],
)
def test_a_failure_of_graphviz_has_a_cause(run, markup, tmp_path, script, cause):
    (tmp_path / "dot").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "dot").chmod(0o755)
    done = run("show", markup, "-o", "a.svg", status=2, env={"PATH": str(tmp_path)})
    assert done.stderr.endswith(f"failed with {cause}\n")
