"""Runs docs/porting.md from top to bottom. Its Python shares one namespace."""

import doctest
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/porting.md"


def test_porting(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?ms)^```(\w+) ?(\S*)\n(.*?)^```$", PAGE.read_text())
    assert {language for language, _, _ in blocks} == {"python", "console"}
    names = {"__name__": __name__}
    for language, file, text in blocks:
        if file:
            Path(file).write_text(text)
            run("fmt", "--check", file)
        elif language == "python":
            exec(text, names)
        else:
            command, _, expected = text.removeprefix("$ reknit ").partition("\n")
            printed = run(*command.split()).stdout
            assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), (
                printed
            )
