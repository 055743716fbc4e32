"""Help, colour and the progress bar, with a pseudo-terminal in the user's place."""

import contextlib
import os
import pty
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "examples/demo.pt2"
ESCAPE = "\x1b"


class Terminal:
    """A command whose output goes to a terminal."""

    def __init__(self, command, folder, **variables):
        self.screen, device = pty.openpty()
        self.text = ""
        self.process = subprocess.Popen(
            command, cwd=folder, env={"TERM": "xterm"} | variables, stdout=device, stderr=device
        )
        os.close(device)

    def read_until(self, is_enough):
        with contextlib.suppress(OSError):  # The command has ended.
            while not is_enough(self.text):
                self.text += os.read(self.screen, 4096).decode()

    def finish(self, status=0):
        self.read_until(lambda _: False)
        os.close(self.screen)
        assert self.process.wait() == status, self.text
        return self.text


@pytest.fixture
def terminal(reknit, tmp_path):
    return lambda *arguments, **variables: Terminal([reknit, *arguments], tmp_path, **variables)


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["opt", DEMO, "-o", "out.pt2", "--trace", "-q"], 0),
        (["explain", DEMO, "--node", "stack", "-q"], 0),
        (["show", "missing.pt2"], 2),
    ],
)
def test_colour(terminal, run, arguments, status):
    piped = run(*arguments, status=status)
    plain = (piped.stdout + piped.stderr).replace("\n", "\r\n")
    coloured = terminal(*arguments).finish(status)
    assert coloured != plain
    assert re.sub(rf"{ESCAPE}\[[\d;]*m", "", coloured) == plain
    assert terminal(*arguments, NO_COLOR="").finish(status) == coloured
    assert terminal(*arguments, NO_COLOR="1").finish(status) == plain
    assert terminal(*arguments, TERM="dumb").finish(status) == plain


def test_names_cannot_drive_the_terminal(terminal):
    text = terminal("show", f"{ESCAPE}[2J\x9b2J\u202e.pt2", NO_COLOR="1").finish(2)
    assert "<U+001B>[2J<U+009B>2J<U+202E>.pt2" in text


def test_progress_bar(terminal, tmp_path):
    """Each run waits on a pipe. The quiet ones have waited longer when the last shows its bar."""

    def start(name, *flags, **variables):
        os.mkfifo(tmp_path / name)
        started = terminal("opt", name, "-o", f"{name}.pt2", *flags, **variables)
        return started, (tmp_path / name).open("wb")

    runs = [start("quiet", "--quiet"), start("dumb", TERM="dumb"), start("loud")]
    runs[-1][0].read_until(lambda text: text.count("reading [") >= 3)
    for _, pipe in runs:
        with pipe:
            pipe.write(DEMO.read_bytes())
    quiet, dumb, loud = (started.finish() for started, _ in runs)
    assert quiet == ""
    assert dumb.startswith("dumb.pt2: ")
    bars, _, summary = loud.rpartition(f"\r{ESCAPE}[K")
    assert "\n" not in bars
    assert re.match(r"reading \[ *<=> *\] \d+\.\d s", bars)
    assert summary == dumb.replace("dumb", "loud")


def test_the_examples_in_the_help_run(run, tmp_path):
    shutil.copy(DEMO, tmp_path / "model.pt2")
    (tmp_path / "mine.rules").write_text(
        "rule my_rule:\n    match:   y = t(t(x))\n    rewrite: y = x\n"
    )
    (tmp_path / "tests").mkdir()
    for folder in tmp_path, tmp_path / "tests":
        (folder / "mine.cases").write_text(
            f"load: {tmp_path}/mine.rules\nonly: mine\n\n== transposed twice\nfires: my_rule\n"
            "graph main(x: float32[2, 3]):\n    return sin(t(t(x)))\n"
            "-- becomes\ngraph main(x: float32[2, 3]):\n    return sin(x)\n"
        )
    overview = run("--help").stdout
    commands = re.findall(r"^  ([a-z-]+)  ", overview.split("Subcommands")[1], re.MULTILINE)
    assert "opt" in commands
    for text in [overview, *(run(command, "--help").stdout for command in commands)]:
        examples = re.findall(r"^  reknit (.*)", text.split("Examples:")[1], re.MULTILINE)
        assert examples
        for example in examples:
            arguments = shlex.split(example)
            if arguments[0] == "check":  # A full search is too long here.
                arguments = [*re.sub(r" --tries \d+| --strict", "", example).split(), "--tries=300"]
            # A server whose client leaves without a word ends with 1.
            run(*arguments, status=int(arguments == ["lsp"]), input="")


def test_version(run):
    project = (DEMO.parents[1] / "CMakeLists.txt").read_text()
    version = re.search(r"project\(reknit\s+VERSION ([\d.]+)", project)[1]
    assert run("--version").stdout == f"reknit {version}\n"


def test_a_mistyped_command_gets_the_nearest(run):
    assert "did you mean `explain`" in run("explian", DEMO, status=2).stderr
