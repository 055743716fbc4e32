"""Runs the examples of the README and the manual.

A `python NAME` block is written to that file, or added to it if `continued` follows. A `console`
block holds commands and what they print, where `...` stands for anything.
"""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TUTORIAL, LANGUAGE, COMMANDS, PROVING = (
    (ROOT / f"docs/{name}.md").read_text()
    for name in ("tutorial", "language", "command-line", "proving")
)


def blocks(page):
    """The words after each opening fence, and the text up to the closing one."""
    found = re.findall(r"^```(.+?)\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)
    return [(words.split(), text) for words, text in found]


def rows(page, last_heading):
    tables = re.findall(rf"\| {last_heading} \|\n\|[-|]+\n((?:\|.*\n)+)", page)
    assert tables
    return [row.strip("| ").split(" | ") for table in tables for row in table.splitlines()]


@pytest.fixture
def shell(reknit, tmp_path):
    folders = [reknit.parent, Path(sys.executable).parent, os.environ["PATH"]]
    environment = os.environ | {"PATH": os.pathsep.join(map(str, folders))}

    def shell(command, status=0):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=tmp_path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode == status, f"$ {command}\n{done.stdout}"
        return done.stdout

    return shell


@pytest.fixture
def follow(shell, tmp_path):
    def run(session):
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
            status = re.search(r"# Exit status (\d)", command)
            printed = shell(command, int(status[1]) if status else 0)
            if not doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS):
                assert printed == expected, command

    def follow(page):
        assert "```console" in page
        for (language, *file), text in blocks(page):
            if language == "console":
                run(text)
            elif file:
                path = tmp_path / file[0]
                path.write_text(f"{path.read_text()}\n{text}" if "continued" in file else text)

    return follow


def test_readme(follow, shell, reknit, tmp_path):
    readme = (ROOT / "README.md").read_text()
    (rule,) = (text for words, text in blocks(readme) if words == ["python"])
    assert rule in (ROOT / "rules/split_cat/joins.rules").read_text()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/reknit").symlink_to(reknit)
    follow(readme.replace("$ make", f"$ make --file '{ROOT}/Makefile' --assume-old all"))
    graph = shell(f"PYTHONPATH='{reknit.parent}/python' python first.py")
    assert "slice(embeddings" in graph and "cat(" not in graph


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("rules/*.md")]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(), flags=re.DOTALL)
        for link in re.findall(r"\]\((?!https:)([^)#]+)", prose):
            assert (page.parent / link).exists(), f"{page}: {link}"


def test_tutorial(follow, zoo_archive, tmp_path):
    for name in ("nn_transformer.pt2", "nn_transformer.core.pt2"):
        shutil.copy(zoo_archive(name), tmp_path)
    follow(TUTORIAL)


def test_cases(follow):
    follow((ROOT / "docs/cases.md").read_text())


def test_proving(follow):
    follow(PROVING)


def test_command_line(follow, tmp_path):
    shutil.copy(ROOT / "examples/demo.pt2", tmp_path)
    follow(COMMANDS)


def test_every_command_and_flag_is_described(shell):
    commands = re.findall(r"^  ([a-z-]+)  ", shell("reknit --help").split("Subcommands")[1], re.M)
    assert set(commands) == {re.search("`(.*)`", row[0])[1] for row in rows(COMMANDS, "Job")}
    shared, *sections = re.split(r"^## `(.*)`$", COMMANDS, flags=re.MULTILINE)
    for command, section in zip(sections[::2], sections[1::2], strict=True):
        flags = set(re.findall(r"^ +(?:-\w,)?(--[\w-]+)", shell(f"reknit {command} --help"), re.M))
        described = set(re.findall(r"^\| (?:`-\w`, )?`(--[\w-]+)", section, re.MULTILINE))
        assert described <= flags, command
        assert flags - described <= set(re.findall(r"`(--[\w-]+)", shared)), command


def test_every_key_of_the_report_is_described(shell, tmp_path):
    shell(f"reknit opt '{ROOT}/examples/demo.pt2' -o out.pt2 --report report.json --profile")
    described = {key for row in rows(COMMANDS, "Value") for key in re.findall(r"\w+", row[0])}
    assert set(json.loads((tmp_path / "report.json").read_text())) == described


def test_language_mistakes(follow):
    follow(LANGUAGE)


@pytest.mark.parametrize(
    "text",
    [text for words, text in blocks(LANGUAGE) if words == ["python"]],
    ids=lambda text: re.search(r"^rule (\w+)", text, re.MULTILINE)[1],
)
def test_language_rules(shell, tmp_path, text):
    (tmp_path / "mine.rules").write_text(text)
    shell("reknit fmt --check mine.rules")
    assert "warning" not in shell("reknit check mine.rules --strict --tries 2000")


@pytest.mark.parametrize("condition", [row[-1].strip("`") for row in rows(LANGUAGE, "Example")])
def test_language_conditions(shell, tmp_path, condition):
    (tmp_path / "in.graph").write_text("graph main(x: float32[2, 3]):\n    return sin(x)\n")
    rule = f"rule r:\n    match: y = sin(x)\n    where: {condition}\n    rewrite: y = x\n"
    (tmp_path / "mine.rules").write_text(rule)
    assert shell("reknit match in.graph --rules mine.rules").endswith("\n1 match\n")


def test_every_built_in_is_described():
    table = (ROOT / "dsl/ir/builtins.h").read_text()
    tables = rows(LANGUAGE, "Example") + rows(PROVING, "In a meaning")
    described = {name for row in tables for name in re.findall(r"\w+", row[0])}
    assert described == {"meta", *re.findall(r'\{"(\w+)",\s+[A-Z]', table)}
