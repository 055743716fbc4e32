"""`reknit lsp`, by the protocol."""

import os
import random
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest

from lsp_client import Client, edited, offset_of, position_of, within

ROOT = Path(__file__).parents[2]
LIBRARY = """\
# Twice *as* large.
def doubled(t, factor=2):
    return t * factor

pattern negated(x):
    match: neg(x)
"""
RULES = """\
import lib
import views

op "my::twice(Tensor x, int times=2) -> Tensor":
    return x * times

rule sum_of_self:
    match:   y = add(t, t)
    where:   "😀é" not in y.meta and t.dtype == int64
    rewrite: y = doubled(t, factor=2)

rule turned:
    match:   y = negated(permuted(x, order))
    rewrite: y = my.twice(glu(x.t()), times=len(order))
"""
CASES = """\
load: mine.rules
rules:
  rule inline:
      match: y = abs(abs(x))
      rewrite: y = abs(x)

== a sum
fires: sum_of_self, inline
graph main(x: int64[2]):
    return abs(abs(x+x))
"""
GRAPH = "graph main(x: int64[2]):\n    h = x + x\n    k = h + h\n    return neg(k)\n"


@pytest.fixture
def bare(reknit, tmp_path):
    client = Client(reknit, tmp_path)
    yield client
    client.process.kill()
    client.process.wait()


@pytest.fixture
def client(bare, tmp_path):
    for name, text in {"lib.rules": LIBRARY, "mine.rules": RULES, "mine.cases": CASES}.items():
        (tmp_path / name).write_text(text)
    bare.legend = bare.start()["semanticTokensProvider"]["legend"]["tokenTypes"]
    bare.open("mine.rules", RULES)
    assert bare.diagnostics("mine.rules") == []
    yield bare
    assert bare.stop() == 0


def text_at(location):
    path = Path(unquote(urlparse(location["uri"]).path))
    return path.name, within(path.read_text(), location["range"])


def test_the_life_cycle_is_the_specifications(bare):
    assert bare.call("textDocument/hover", {})["error"]["code"] == -32002
    bare.start()
    assert bare.call("initialize", {})["error"]["code"] == -32600
    assert bare.call("no/such")["error"]["code"] == -32601
    assert bare.call("textDocument/hover", {"position": 1})["error"]["code"] == -32602
    bare.notify("$/unknown")
    bare.notify("$/cancelRequest", {"id": 99})
    for body, code in (b"{", -32700), (b"[]", -32600), (b'{"id": {}, "method": "x"}', -32600):
        bare.write(body)
        assert bare.reply(None)["error"]["code"] == code
    assert bare.call("shutdown")["result"] is None
    assert bare.call("shutdown")["error"]["code"] == -32600
    bare.notify("exit")
    assert bare.process.wait() == 0


def test_a_client_that_does_not_wait_gets_its_diagnostics(bare):
    item = {"uri": bare.uri("a.rules"), "version": 1, "text": "rule"}
    opening = {"method": "textDocument/didOpen", "params": {"textDocument": item}}
    bare.send({"id": 1, "method": "initialize"}, opening, {"id": 2, "method": "shutdown"})
    bare.versions["a.rules"] = 1
    assert bare.diagnostics("a.rules")


def test_an_exit_without_shutdown_gives_status_1(bare):
    bare.start()
    bare.notify("exit")
    assert bare.process.wait() == 1


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("name", "text", "right", "wrong"),
    [
        ("a.rules", RULES, "t.dtype", "t.dtyp"),
        ("a.rules", RULES, "factor=", "factr="),
        ("a.rules", RULES, "doubled(", "dubled("),
        ("a.rules", RULES, "len(order", "len(ordr"),
        ("a.graph", GRAPH, "neg(", "ngg("),
        ("a.cases", CASES, "y = abs(x)", "y = abz(x)"),
        ("a.cases", CASES, "fires", "fries"),
    ],
    ids=lambda value: value[:12],
)
def test_a_misspelling_has_a_quick_fix(client, name, text, right, wrong, newline):
    text = "\ufeff" + text.replace("\n", newline)
    client.open(name, text)
    assert client.diagnostics(name) == []
    client.change(name, text.index(right), text.index(right) + len(right), wrong)
    (found,) = [each for each in client.diagnostics(name) if each["severity"] == 1]
    (fix,) = client.ask("codeAction", name, range=found["range"], context={"diagnostics": [found]})
    assert edited(client.texts[name], fix["edit"]["changes"][client.uri(name)]) == text


def test_unsaved_text_reaches_the_files_that_import_it(client):
    client.open("lib.rules", LIBRARY.replace("doubled", "tripled"))
    assert "unknown op `doubled`" in client.diagnostics("mine.rules")[0]["message"]
    client.change("lib.rules", 0, len(LIBRARY), LIBRARY.replace("* factor", "* fact"))
    (found,) = client.diagnostics("mine.rules")
    assert within(RULES, found["range"]) == "lib" and "lib.rules:3:" in found["message"]
    client.notify("textDocument/didClose", client.document("lib.rules"))
    assert client.diagnostics("mine.rules") == []


def test_an_edit_of_a_helper_has_its_users_checked_again(client):
    start = RULES.index("Tensor x, int")
    client.change("mine.rules", start, start + len("Tensor x, int times"), "Tensor x, int n")
    assert "has no argument `times`" in client.diagnostics("mine.rules")[-1]["message"]


def test_a_save_marks_a_wrong_rule_until_the_next_edit(client):
    client.open("a.rules", "rule wrong:\n    match: y = abs(x)\n    rewrite: y = relu(x)\n")
    client.notify("textDocument/didSave", client.document("a.rules"))
    (found,) = client.diagnostics("a.rules", bool)
    assert within(client.texts["a.rules"], found["range"]) == "wrong"
    assert "is wrong" in found["message"] and "graph main(" in found["message"]
    client.change("a.rules", 0, 0, "\n")
    assert client.diagnostics("a.rules") == []


def test_a_save_runs_the_cases(client):
    client.open("mine.cases", CASES)
    client.notify("textDocument/didSave", client.document("mine.cases"))
    (found,) = client.diagnostics("mine.cases", bool)
    assert within(CASES, found["range"]) == "== a sum" and "+ -- becomes" in found["message"]


@pytest.mark.parametrize(
    ("typed", "offered", "absent"),
    [
        ("rewrite: y = soft", {"softmax", "softplus"}, {"relu"}),
        (
            "rewrite: y = relu(cat([first, first], ",
            {"dim=", "first", "doubled", "len"},
            {"tensors="},
        ),
        ("rewrite: y = doubled(first, f", {"factor=", "first", "flip"}, {"t="}),
        ("rewrite: y = perm", {"permuted", "permute"}, set()),
        ("rewrite: y = my.", {"twice"}, {"relu"}),
        ("rewrite: y = add.", {"Tensor", "Scalar"}, {"relu"}),
        ("where: first.", {"shape", "is_stored", "relu"}, {"len"}),
        ("wh", {"where:"}, set()),
        ("where: first.ndim  # so", set(), {"softmax"}),
    ],
)
def test_completion_in_a_line_that_does_not_parse(client, typed, offered, absent):
    text = f"{RULES}\nrule new:\n    match: y = neg(first)\n    {typed}"
    client.open("a.rules", text + "\n\nrule later:\n    match: y = neg(other)\n")
    labels = {item["label"] for item in client.ask("completion", "a.rules", len(text))["items"]}
    assert offered <= labels and not labels & {*absent, "other"}


def test_completion_in_a_case(client):
    client.open("mine.cases", CASES)
    for at, label in ("fires: su^", "sum_of_self"), ("= ab^s(x)", "abs"), ("load: ^", "lib.rules"):
        assert label in {
            item["label"] for item in client.ask("completion", "mine.cases", at)["items"]
        }


def test_hover_shows_schemas_and_comments_as_text(client):
    def shown(at):
        return client.ask("hover", "mine.rules", at)["contents"]["value"]

    assert "aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1)" in shown("a^dd(t")
    assert "my::twice(Tensor x, int times=2)" in shown("my.tw^ice(glu")
    assert "def doubled(t, factor=2)\n```\nTwice \\*as\\* large." in shown("dou^bled")
    assert "The type of the elements." in shown("t.dt^ype")


@pytest.mark.parametrize(
    ("typed", "parameter"),
    [
        ("softmax(x, ", "int dim"),
        ("x.softmax(", "int dim"),
        ("relu(x).softmax(max([1, 2]), dtype=", "ScalarType? dtype=None"),
        ("doubled(x, [1, ", "factor=2"),
    ],
)
def test_signature_help_follows_the_argument(client, typed, parameter):
    client.open("a.rules", f"import lib\nrule r:\n    match: y = {typed}")
    shown = client.ask("signatureHelp", "a.rules", len(client.texts["a.rules"]))
    parameters = shown["signatures"][shown["activeSignature"]]["parameters"]
    assert parameters[shown["activeParameter"]]["label"] == parameter


@pytest.mark.parametrize(
    ("at", "file", "name"),
    [
        ("dou^bled", "lib.rules", "doubled"),
        ("fac^tor", "lib.rules", "factor"),
        ("perm^uted", "views.rules", "permuted"),
        ("gl^u", "activations.rules", "glu"),
        ("my.tw^ice(glu", "mine.rules", "twice"),
        ("len(or^der", "mine.rules", "order"),
        ("import l^ib", "lib.rules", ""),
    ],
)
def test_a_definition_is_found_in_any_file(client, at, file, name):
    assert text_at(client.ask("definition", "mine.rules", at)) == (file, name)


def test_references_reach_the_files_that_are_not_open(client):
    def files(at, **context):
        found = client.ask("references", "mine.rules", at, context=context)
        return sorted(text_at(each)[0] for each in found)

    assert files("dou^bled", includeDeclaration=True) == ["lib.rules", "mine.rules"]
    assert files("sum_^of_self", includeDeclaration=False) == ["mine.cases"]
    assert files("add(^t", includeDeclaration=True) == ["mine.rules"] * 4


def test_a_rename_keeps_everything_loading(client, tmp_path, run):
    run("test", "mine.cases", "--refresh")
    for at in "add(^t,", "fac^tor=", "dou^bled", "sum_^of_self", "neg^ated":
        name = f"new_{at.replace('^', '').strip('(,=').replace('(', '_')}"
        for uri, edits in client.ask("rename", "mine.rules", at, newName=name)["changes"].items():
            path = Path(unquote(urlparse(uri).path))
            path.write_text(edited(path.read_text(), edits))
        client.open("mine.rules", (tmp_path / "mine.rules").read_text())
        assert name in client.texts["mine.rules"] and client.diagnostics("mine.rules") == []
    assert "x.t()" in client.texts["mine.rules"]
    run("test", "mine.cases")


@pytest.mark.parametrize(
    ("at", "name", "reason"),
    [
        ("add(^t", "y", "is taken"),
        ("dou^bled", "negated", "is taken"),
        ("dou^bled", "add", "is taken"),
        ("permuted(^x", "len", "is taken"),
        ("rule tur^ned", "cse", "is taken by a pass"),
        ("add(^t", "int64", "cannot be a name"),
        ("add(^t", "a b", "cannot be a name"),
        ("perm^uted", "mine", "no name of your own"),
        ("x * ti^mes", "n", "the schema"),
    ],
)
def test_a_rename_that_would_break_something_is_refused(client, at, name, reason):
    assert reason in client.ask("rename", "mine.rules", at, newName=name)["message"]


def test_symbols(client):
    client.open("mine.cases", CASES)
    for name, symbols in (
        ("mine.rules", "my::twice sum_of_self turned"),
        ("mine.cases", "inline a sum"),
    ):
        assert " ".join(each["name"] for each in client.ask("documentSymbol", name)) == symbols
    assert [
        each["name"] for each in client.call("workspace/symbol", {"query": "doub"})["result"]
    ] == ["doubled"]


def tokens_in(client, name):
    data, line, character = client.ask("semanticTokens/full", name)["data"], 0, 0
    for lines, step, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, character = line + lines, step + (0 if lines else character)
        start = {"line": line, "character": character}
        yield (
            within(
                client.texts[name],
                {"start": start, "end": start | {"character": character + length}},
            ),
            client.legend[kind],
        )


def test_semantic_tokens_tell_an_op_from_a_variable_of_its_name(client):
    assert set(tokens_in(client, "mine.rules")) >= {
        ("t", "variable"),
        ("t", "function"),
        ('"😀é"', "string"),
        ("dtype", "property"),
        ("rewrite", "keyword"),
        ("my", "namespace"),
        ("times", "parameter"),
        ("doubled", "macro"),
    }


def test_formatting(client):
    client.open("a.rules", RULES.replace("t, t", "t ,t").replace("\n", "\r\n"))
    assert edited(client.texts["a.rules"], client.ask("formatting", "a.rules")) == RULES.replace(
        "\n", "\r\n"
    )
    client.open("mine.cases", CASES)
    text = edited(CASES, client.ask("formatting", "mine.cases"))
    assert "\n    rule inline:\n        match:   y" in text and "x + x" in text
    client.open("b.rules", "rule (")
    assert client.ask("formatting", "b.rules") == client.ask("formatting", "mine.rules") == []


def test_each_rule_shows_how_it_fares_on_a_model(client, tmp_path):
    (tmp_path / "model.graph").write_text(GRAPH)
    assert client.ask("codeLens", "mine.rules") == []
    client.notify(
        "workspace/didChangeConfiguration", {"settings": {"reknit": {"model": "model.graph"}}}
    )
    fires, misses = (each["command"]["title"] for each in client.ask("codeLens", "mine.rules"))
    assert fires == "fires 2 times on model.graph"
    assert misses.startswith("does not fire on model.graph: this needs")
    assert "nearest miss" in client.diagnostics("mine.rules", bool)[0]["message"]


def test_a_request_that_waits_can_be_cancelled(bare, tmp_path):
    # Nothing writes to the pipe, so the model is not read before the test lets it be.
    os.mkfifo(tmp_path / "model.graph")
    bare.start(model="model.graph")
    bare.open("a.rules", "rule r:\n    match: y = neg(x)\n    rewrite: y = x\n")
    request = {"method": "textDocument/codeLens", "params": bare.document("a.rules")}
    bare.send(request | {"id": "a"}, request | {"id": "b"})
    bare.notify("$/cancelRequest", {"id": "a"})
    assert bare.reply("a")["error"]["code"] == -32800
    bare.change("a.rules", 0, 0, "\n")
    assert bare.reply("b")["error"]["code"] == -32801


SNIPPETS = [
    *"()[]\"'#@.,:=|*\\\n\t 0é😀\0",
    "\r\n",
    "rule ",
    "== ",
    "-- ",
    "rules:\n",
    "import ",
    "chain(",
    ":=",
    "1e",
]
AT_A_POSITION = [
    "completion",
    "hover",
    "signatureHelp",
    "definition",
    "references",
    "prepareRename",
    "rename",
]


@pytest.mark.parametrize(
    "source",
    [
        "tests/unit/syntax/tour.rules",
        "examples/xnnpack/layout.rules",
        "tests/unit/text/features.graph",
        "tests/regression/cases/engine/dialect.cases",
        pytest.param("tests/regression/cases/engine/language_paths.cases", marks=pytest.mark.slow),
    ],
)
def test_random_edits_crash_nothing(client, source):
    generator, name = random.Random(source), Path(source).name
    original = (ROOT / source).read_text()
    for step in range(300):
        if step % 15 == 0:
            client.open(name, original)
        text = client.texts[name]
        # An edit falls between characters, and CRLF counts as one.
        start = offset_of(text, position_of(text, generator.randrange(len(text) + 1)))
        end = offset_of(
            text, position_of(text, min(len(text), start + generator.choice([0, 0, 1, 5, 80])))
        )
        piece = generator.randrange(len(original))
        new = generator.choice([generator.choice(SNIPPETS), "", original[piece : piece + 40]])
        client.change(name, start, end, new)
        text = client.texts[name]
        found = client.diagnostics(name)
        for each in found:
            within(text, each["range"])
        if step % 5 == 0:  # What is remembered between edits changes nothing.
            client.open(f"new_{name}", text)
            fresh = client.diagnostics(f"new_{name}")
            assert [each["range"] for each in fresh] == [each["range"] for each in found]
        for method in generator.sample(AT_A_POSITION, 3):
            answer = client.ask(method, name, start + len(new), newName="fresh", context={})
            assert not isinstance(answer, dict) or answer.get("code", -32803) == -32803, answer
        if step % 5 == 0:
            assert all(token for token, _ in tokens_in(client, name))
            assert isinstance(client.ask("documentSymbol", name), list)
            edited(text, client.ask("formatting", name))
