"""No command loses a file: see "Files" in docs/limits.md."""

import fcntl
import json
import os
import resource
import subprocess
import zipfile
from pathlib import Path

import pytest

SMALL = "graph main(x: float32[4]):\n    return relu(neg(neg(x)))\n"
RELU = "graph main(x: float32[4]):\n    return relu(x)\n"
NUMBERS = str(list(range(100)))
WEIGHTED = f"""\
graph main(w: int32[100] = buffer("w", {NUMBERS}), x: int32[100]):
    return x + w
"""
UNTIDY = "rule r :\n  match: y=neg(neg(x))\n  rewrite: y=x\n"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.fixture(autouse=True)
def inputs(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("small.graph").write_text(SMALL)
    Path("in.graph").write_text(WEIGHTED)
    Path("mine.rules").write_text(UNTIDY)
    run("opt", "in.graph", "-o", "in.pt2", "--fuel", "0")


@pytest.fixture
def shell(reknit):
    """Runs a line in which `reknit` is the command under test."""

    def shell(line, status=0):
        path = {"PATH": f"{reknit.parent}:{os.environ['PATH']}"}
        done = subprocess.run(line, shell=True, env=path, capture_output=True, check=False)
        assert done.returncode == status, done.stderr
        return done

    return shell


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


# Text that leaves out data.


@pytest.mark.parametrize(
    "line",
    [
        "reknit opt in.graph -o in.graph",
        "ln -s in.graph link.graph && reknit opt in.graph -o link.graph",
        "ln -s in.graph link.graph && reknit opt link.graph -o in.graph",
        "reknit opt /dev/stdin -o in.graph < in.graph",
        "cat in.graph | reknit opt /dev/stdin -o in.graph",
        "cat in.graph | reknit show /dev/stdin -o in.graph",
        "reknit split-const in.graph --const in.graph --main main.graph",
    ],
)
def test_text_over_its_source_keeps_all_data(shell, line):
    assert shell(line).stderr == b""
    assert NUMBERS in Path("in.graph").read_text()


@pytest.mark.parametrize("source", ["in.graph", "in.pt2"])
def test_weights_that_leave_a_replaced_input_keep_their_data(run, source):
    run("split-const", source, "--const", "const.graph", "--main", source)
    assert NUMBERS in Path("const.graph").read_text()


def test_data_keeps_its_short_or_raw_spelling_over_its_source(run):
    state = ['constant("a", 1.5)', 'constant("b", bytes="0102", stored=None)']
    Path("in.graph").write_text(
        f"graph main(a: float32[9999] = {state[0]}, b: int8[2] = {state[1]}):\n    return a, b\n"
    )
    run("opt", "in.graph", "-o", "in.graph", "--fuel", "0")
    assert all(spelling in Path("in.graph").read_text() for spelling in state)


@pytest.mark.parametrize(
    "line",
    [
        "opt in.graph -q -o out.graph",
        "opt in.pt2 -q -o out.graph",
        "show in.pt2 -o out.graph",
        "split-const in.pt2 -q --const out.graph --main main.graph",
    ],
)
def test_text_without_its_weights_is_announced(run, line):
    assert run(*line.split()).stderr == (
        "reknit: warning: out.graph: the text leaves out the data of `w`; a .pt2 would keep it\n"
    )


# Outputs are checked first, and committed together.


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("opt small.graph --trace -o absent/out.pt2", "absent/out.pt2: cannot write"),
        ("opt small.graph --trace -o out.onnx", "must end in .pt2"),
        ("opt small.graph --trace -o in.pt2 --report absent/r", "absent/r: cannot write"),
        ("opt small.graph -o in.pt2 --report /dev/full", "No space left"),
        ("opt small.graph -o new.pt2 --report ./new.pt2", "--output and --report name one file"),
        ("opt small.graph -o - --report /dev/stdout", "--output and --report name one file"),
        ("opt small.graph -o - --rules top.rules --report mine.rules", "this is an input"),
        ("opt small.graph -o rules.graph --rules mine.rules", "this is an input"),
        ("opt small.graph -o /dev/fd/3", "Bad file descriptor"),
        ("opt small.graph -o /dev/stdin < in.graph", "Bad file descriptor"),
        ("opt in.pt2 -o - 1<> in.pt2", "this is an input"),
        ("opt in.pt2 -o archive.graph", "text would replace the archive"),
        ("show absent.graph -o in.graph", "absent.graph: cannot read"),
        ("show mine.rules -o absent/out.svg", "absent/out.svg: cannot write"),
        ("split-const in.graph --const in.pt2 --main absent/main.pt2", "absent/main.pt2"),
        ("split-const in.graph --const in.pt2 --main /dev/full", "No space left"),
        ("fmt mine.rules /dev/fd/3 3<> other.rules", "only a regular file"),
    ],
)
def test_a_refused_command_changes_no_file(shell, line, cause):
    Path("top.rules").write_text("import mine\n")
    Path("other.rules").write_text(UNTIDY)
    Path("rules.graph").symlink_to("mine.rules")
    Path("archive.graph").symlink_to("in.pt2")
    before = files()
    done = shell(f"reknit {line}", status=2)
    assert cause in done.stderr.decode()
    assert done.stdout == b""
    assert files() == before


def test_fmt_writes_all_files_or_none(run):
    Path("long.rules").write_text(UNTIDY + 100 * "# A comment.\n")
    before = files()

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    done = run("fmt", "mine.rules", "long.rules", status=2, preexec_fn=limit_files)
    assert "long.rules: cannot write" in done.stderr
    assert files() == before


@needs_root
@pytest.mark.parametrize("line", ["fmt mine.rules", "opt in.graph -o in.pt2"])
def test_owner_group_and_mode_are_kept(run, line):
    path = Path(line.split()[-1])
    os.chown(path, 1234, 4321)
    path.chmod(0o640)
    old = path.stat()
    run(*line.split())
    new = path.stat()
    assert new.st_ino != old.st_ino
    assert (new.st_uid, new.st_gid, new.st_mode) == (1234, 4321, old.st_mode)


# Streams.


@pytest.mark.parametrize(
    "output",
    ["- >> log", "/dev/stdout >> log", "/dev/fd/7 7>> log", "/proc/self/fd/7 7>> log"],
)
@pytest.mark.parametrize(("command", "text"), [("opt", RELU), ("show", "relu(neg_1)\n")])
def test_an_open_descriptor_is_written_where_it_stands(shell, command, text, output):
    Path("log").write_text("earlier\n")
    shell(f"reknit {command} small.graph -o {output}")
    assert Path("log").read_text().startswith("earlier\ngraph main(")
    assert Path("log").read_text().endswith(text)
    assert not Path("-").exists()


def test_the_shell_writes_on_after_the_command(shell):
    shell("{ echo before; reknit opt small.graph -o /dev/stdout; echo after; } > log")
    assert Path("log").read_text() == f"before\n{RELU}after\n"


def test_standard_output_holds_nothing_but_the_output(run):
    done = run("opt", "small.graph", "-o", "-", "--trace")
    assert done.stdout == RELU
    assert "@@ 1" in done.stderr
    assert "standard output: 3 -> 1 nodes" in done.stderr
    done = run("opt", "small.graph", "-o", "out.graph", "--report", "-")
    assert json.loads(done.stdout)["nodes"] == {"before": 3, "after": 1}


def test_a_stream_gets_the_kind_of_the_input(shell):
    done = shell("reknit opt in.pt2 -q -o out.pt2 && reknit opt in.pt2 -o -")
    assert done.stdout == Path("out.pt2").read_bytes()


# Inputs that change.


@pytest.fixture
def paused(reknit, run):
    """Starts an `opt` that has read its input, and waits for its trace to be read."""
    inputs = 'w: float32[50000] = parameter("w", 1.5), x: float32[50000]'
    body = 500 * "    x = neg(neg(x)) + w\n"
    Path("in.graph").write_text(f"graph main({inputs}):\n{body}    return x * exp(w)\n")
    run("opt", "in.graph", "-o", "in.pt2", "--fuel", "0")
    Path("out.pt2").write_text("earlier")

    def paused(source, output="out.pt2"):
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        command = [reknit, "opt", source, "-o", output, "--trace"]
        process = subprocess.Popen(command, stdout=writer, stderr=subprocess.PIPE, text=True)
        os.close(writer)
        os.read(reader, 1)

        def resume():
            with os.fdopen(reader, "rb") as trace:
                trace.read()
            return process.communicate()[1], process.returncode

        return resume

    return paused


def truncate(path):
    os.truncate(path, 0)


def overwrite(path):
    with path.open("r+b") as file:
        file.seek(2000)
        file.write(b"other data")


def overwrite_and_backdate(path):
    old = path.stat()
    overwrite(path)
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))


def replace(path):
    Path("newer").write_text("newer")
    Path("newer").replace(path)


@pytest.mark.parametrize("change", [truncate, overwrite, overwrite_and_backdate])
@pytest.mark.parametrize("source", ["in.pt2", "in.graph"])
def test_an_input_that_changes_is_an_error(paused, source, change):
    resume = paused(source)
    change(Path(source))
    assert resume() == (f"reknit: error: {source}: the file changed while it was in use\n", 2)
    assert Path("out.pt2").read_text() == "earlier"


@pytest.mark.parametrize("change", [replace, Path.unlink, lambda path: path.chmod(0o400)])
def test_the_file_that_was_opened_may_lose_its_name_or_mode(paused, change):
    resume = paused("in.pt2")
    change(Path("in.pt2"))
    assert resume() == ("", 0)
    with zipfile.ZipFile("out.pt2") as archive:
        assert archive.testzip() is None


def test_a_newer_file_in_place_of_the_input_is_not_replaced(paused):
    resume = paused("in.pt2", "in.pt2")
    replace(Path("in.pt2"))
    assert resume()[1] == 2
    assert Path("in.pt2").read_text() == "newer"
