"""What `editors/` holds: the set-up in a real Neovim, and the grammar for VS Code."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

EDITORS = Path(__file__).parents[2] / "editors"
RULES = """\
import views

rule wrong:
    match: y = abs(permuted(x, order))
    where: "😀" not in x.meta
    rewrite: y = permute(rellu(x),order)
"""


def test_neovim(reknit, tmp_path):
    (tmp_path / "mine.rules").write_text(RULES)
    (tmp_path / "model.graph").write_text("graph main(x: int8[2, 3]):\n    return sum(abs(t(x)))\n")
    settings = f"let g:reknit_command = '{reknit}' | let g:reknit_model = 'model.graph'"
    scripts = EDITORS / "neovim/reknit.lua", Path(__file__).with_name("neovim_session.lua")
    command = ["nvim", "--headless", "--clean", "-n", "--cmd", settings]
    command += [word for script in scripts for word in ("-S", script)]
    home = {f"XDG_{kind}_HOME": str(tmp_path / kind) for kind in ("CACHE", "STATE", "DATA")}
    subprocess.run(command, cwd=tmp_path, env=os.environ | home, check=True, timeout=300)

    seen = json.loads((tmp_path / "seen.json").read_text())
    assert "failure" not in seen, seen
    assert "did you mean `relu`?" in seen["mistake"]
    assert "aten::relu(Tensor self)" in seen["hover"] and "relu(" in seen["signature"]
    assert {"relu", "reshape", "reversed"} <= set(seen["completions"])
    assert (seen["references"], seen["symbol"]) == (3, "wrong") and seen["tokens"] > 20
    assert '"😀" not in input.meta\n    rewrite: y = permute(relu(input), order)' in seen["text"]
    assert seen["definition"].endswith("rules/views.rules")
    assert "`wrong` is wrong" in seen["verdict"]
    assert seen["lens"] == "fires once on model.graph"


def scopes_in(line):
    """As TextMate reads a line: the earliest match wins, and of those the first pattern."""
    folder = EDITORS / "vscode"
    contributions = json.loads((folder / "package.json").read_text())["contributes"]
    json.loads((folder / contributions["languages"][0]["configuration"]).read_text())
    grammar = json.loads((folder / contributions["grammars"][0]["path"]).read_text())
    assert grammar["scopeName"] == contributions["grammars"][0]["scopeName"]
    patterns = [
        (re.compile(each.get("match") or each["begin"]), each) for each in grammar["patterns"]
    ]
    scopes, at = {}, 0
    while found := [(match, each) for regex, each in patterns if (match := regex.search(line, at))]:
        match, pattern = min(found, key=lambda pair: pair[0].start())
        for group, capture in pattern.get("captures", {"0": pattern}).items():
            scopes[match[int(group)]] = capture["name"]
        at = match.end()
    return scopes


@pytest.mark.parametrize(
    ("line", "word", "scope"),
    [
        ("rule twice:", "twice", "entity.name.function"),
        ("    where:   x.dtype == int64  # where: 1", "where", "keyword.control.section"),
        ("    where:   x.dtype == int64  # where: 1", "# where: 1", "comment"),
        ("    match: y = where(c, a, 1e-3)", "where", "support.function"),
        ('op "my::f(Tensor x) -> Tensor":', '"my::f(Tensor x) -> Tensor"', "string"),
        ("@phase(1)", "@phase", "entity.name.function.decorator"),
        ("== it's a case", " it's a case", "entity.name.section"),
        ("misses: r because len(x) == 1", "because", "keyword.other"),
    ],
)
def test_the_grammar(line, word, scope):
    assert scopes_in(line)[word].startswith(scope)
