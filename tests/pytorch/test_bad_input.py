"""The command on awkward or excessive input, and on writes that fail: see docs/limits.md."""

import io
import json
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "data" / "pt2"
MODEL = "models/model.json"
MIB = 1 << 20
GRAPH = "graph main(x: float32[4]):\n    return neg(x)\n"

# A run that is not refused in time dies of one of these, and gives another status or message.
CAPS = {resource.RLIMIT_DATA: 1024 * MIB, resource.RLIMIT_CPU: 20}


@pytest.fixture
def run(reknit, tmp_path):
    def run(*arguments, caps=CAPS, stdin=b""):
        def limit():
            for kind, amount in caps.items():
                resource.setrlimit(kind, (amount, amount))

        command = [reknit, *arguments]
        return subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, preexec_fn=limit, check=False
        )

    return run


def assert_refused(process, *parts):
    message = process.stderr.decode()
    assert process.returncode == 2, message[:1000]
    for part in parts:
        assert part in message, message[:1000]
    assert len(message) < 100_000


def unpacked(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def packed(entries, compression=zipfile.ZIP_STORED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in entries.items():
            archive.writestr(f"root/{name}", content)
    return buffer.getvalue()


def sample(version="2.14"):
    return unpacked((SAMPLES / f"torch-{version}.pt2").read_bytes())


def with_graph(change):
    entries = sample()
    model = json.loads(entries[MODEL])
    change(model["graph_module"]["graph"])
    return packed(entries | {MODEL: json.dumps(model)})


def with_sizes(sizes):
    def change(graph):
        graph["tensor_values"]["x"] |= {"sizes": sizes, "strides": sizes}

    return with_graph(change)


def with_size(expression):
    return with_sizes([{"as_expr": {"expr_str": expression, "hint": None}}])


def with_arguments(count):
    def change(graph):
        graph["nodes"][0]["target"] = "torch.ops.other.f.default"
        graph["nodes"][0]["inputs"] = count * [{"name": "", "arg": {"as_int": 1}, "kind": 1}]

    return with_graph(change)


def with_pickle(pickle):
    return packed(sample("2.8") | {"data/weights/model.pt": packed({"data.pkl": pickle})})


def graph(body, inputs="x: float32[4]"):
    return f"graph main({inputs}):\n    {body}\n".encode()


def subgraphs(depth):
    call = "[y]: [float32[4]] = higher_order.wrap_with_set_grad_enabled(True, g{}, x)"
    level = "graph g{}(x: float32[4]):\n    {}\n    return y\n"
    text = "".join(level.format(i, call.format(i + 1)) for i in range(depth))
    return (text + level.format(depth, "y = neg(x)")).encode()


PROGRAMS = {
    "brackets": (lambda: graph("return " + "neg(" * 10**5 + "x" + ")" * 10**5), "100"),
    "chain": (lambda: graph("return x" + " + x" * 10**5), "100"),
    "signs": (lambda: graph("return " + "-" * 10**5 + "x"), "100"),
    "subgraphs": (lambda: subgraphs(50_000), "nested more than 64"),
    "text_rank": (lambda: graph("return x", f"x: float32{[1] * 10**5}"), "rank is 64"),
    "results": (
        lambda: graph("p = split(x, 1)\n    return x", "x: int8[60000000]"),
        "cannot be inferred",
    ),
    "values": (
        lambda: graph(1000 * "split(x, 1)\n    " + "return x", "x: int8[1000000]"),
        "more values",
    ),
    "operands": (
        lambda: graph(
            "p = split(x, 1)\n    return cat([" + 10**4 * "*p," + "])", "x: int8[100000]"
        ),
        "more values",
    ),
    "data": (lambda: graph("return x", "x: float32[300000000] = constant(1.0)"), "1 GiB"),
    "mistakes": (lambda: b"?\n" * 10**5, "the first 100 of 100000 errors"),
    "json_depth": (lambda: packed(sample() | {MODEL: "[" * 10**6 + "]" * 10**6}), "limit of 512"),
    "rank": (lambda: with_sizes(65 * [{"as_int": 1}]), "rank is 64"),
    "arguments": (lambda: with_arguments(65_536), "is 65535"),
    "size_depth": (lambda: with_size("(" * 10**5 + "s0" + ")" * 10**5), "deep"),
    "inflation": (
        lambda: packed(sample() | {MODEL: b" " * (65 * MIB)}, zipfile.ZIP_DEFLATED),
        "the limit is a factor of 256",
    ),
    "pickle": (lambda: with_pickle(b"N" * (20 * MIB)), "the limit is 4194304 objects"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_beyond_a_limit(name, run, tmp_path):
    make, cause = PROGRAMS[name]
    (tmp_path / "input").write_bytes(make())
    assert_refused(run("opt", "input", "-o", "out.pt2"), "input:", cause)
    assert not (tmp_path / "out.pt2").exists()


def test_a_damaged_weight_is_not_folded(run, tmp_path):
    (tmp_path / "in.graph").write_bytes(
        graph("return x + exp(w)", "w: float32[2] = constant([1.5, 2.5]), x: float32[2]")
    )
    assert run("opt", "in.graph", "-o", "in.pt2", "--only", "dce").returncode == 0
    archive, weight = (tmp_path / "in.pt2").read_bytes(), struct.pack("<2f", 1.5, 2.5)
    (tmp_path / "in.pt2").write_bytes(archive.replace(weight, weight[::-1]))
    assert_refused(run("opt", "in.pt2", "-o", "out.pt2"), "in.pt2: ", "tensor_0", "CRC")
    assert not (tmp_path / "out.pt2").exists()


def rule(rewrite="y = x", where="True"):
    return f"rule r:\n    match: y = neg(x)\n    where: {where}\n    rewrite: {rewrite}\n"


def helpers(depth, body):
    text = "def f0(a):\n    return a\n"
    text += "".join(f"def f{i + 1}(a):\n    return {body.format(i)}\n" for i in range(depth))
    return text + rule(where=f"f{depth}(1) > 0")


RULES = {
    "brackets": (rule(where="(" * 10**5 + "1" + ")" * 10**5), "100"),
    "helper_depth": (helpers(40, "f{0}(a)"), "nested more than 16"),
    "helper_uses": (helpers(14, "f{0}(a) + f{0}(a) + f{0}(a)"), "more than 1000 times"),
    "long_list": (rule(where="len([i for i in range(1000000000000)]) > 0"), "too much work"),
    "loops": (
        rule(where="sum([sum([i * j for i in range(99999)]) for j in range(99999)]) > 0"),
        "too much work",
    ),
    "many_nodes": (
        rule("y = narrow(cat([add(x, i) for i in range(4000000)]), 0, 0, 4)"),
        "too much work",
    ),
    "endless": (rule("y = neg(abs(x))"), "never come to an end"),
    "growing": (rule("y = add(neg(abs(x)), neg(exp(x)))"), "grow the graph without end"),
}


@pytest.mark.parametrize("name", RULES)
def test_rules_beyond_a_limit(name, run, tmp_path):
    text, cause = RULES[name]
    (tmp_path / "in.graph").write_text(GRAPH)
    (tmp_path / "mine.rules").write_text(text)
    process = run("opt", "in.graph", "-o", "out.graph", "--rules", "mine.rules", "--only", "mine")
    assert_refused(process, cause)
    assert not (tmp_path / "out.graph").exists()


def test_imports_beyond_the_limit(run, tmp_path):
    for i in range(100):
        (tmp_path / f"r{i}.rules").write_text(f"import r{i + 1}\n")
    assert_refused(run("list", "--rules", "r0.rules"), "nested more than 64")


def test_data_that_is_one_number_takes_no_memory_until_it_is_read(run, tmp_path):
    inputs = ", ".join(f"x{i}: float32[200000000] = constant(1.0)" for i in range(20))
    (tmp_path / "in.graph").write_bytes(graph("return x0", inputs))
    assert run("show", "in.graph").returncode == 0


@pytest.mark.parametrize(
    "content", [GRAPH.encode(), (SAMPLES / "torch-2.14.pt2").read_bytes()], ids=["text", "archive"]
)
def test_input_from_a_pipe(content, run, tmp_path):
    (tmp_path / "input").write_bytes(content)
    assert run("opt", "input", "-o", "a.pt2").returncode == 0
    assert run("opt", "/dev/stdin", "-o", "b.pt2", stdin=content).returncode == 0
    assert (tmp_path / "a.pt2").read_bytes() == (tmp_path / "b.pt2").read_bytes()


VARIANTS = {
    "byte_order_mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace("    ", "\t"),
    "trailing_spaces": lambda text: text.replace("\n", " \t \n"),
    "no_final_newline": str.rstrip,
    "comments": lambda text: text.replace("\n", "  # Größe, 日本\n"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_text_as_editors_save_it(name, run, tmp_path):
    for path, text in ("größe 図.graph", GRAPH), ("règles.rules", rule("y = abs(x)")):
        (tmp_path / path).write_bytes(VARIANTS[name](text).encode())
    process = run("opt", "größe 図.graph", "--rules", "règles.rules", "-o", "é.graph")
    assert (process.returncode, process.stderr) == (0, b"")
    assert (tmp_path / "é.graph").read_text() == GRAPH.replace("neg", "abs")


@pytest.mark.parametrize("output", ["in.pt2", "earlier.pt2", "earlier.graph", "new.pt2"])
def test_no_room_loses_nothing(output, run, tmp_path):
    files = {"in.pt2": packed(sample()), "earlier.pt2": b"earlier", "earlier.graph": b"earlier"}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    process = run("opt", "in.pt2", "-o", output, caps={resource.RLIMIT_FSIZE: 100})
    assert_refused(process, f"{output}: cannot write")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_text_written_over_its_input_keeps_large_data(run, tmp_path):
    inputs = f"w: int32[1000] = constant({list(range(1000))}), x: int32[1000]"
    (tmp_path / "in.graph").write_bytes(graph("return add(x, w)", inputs))
    assert run("opt", "in.graph", "-o", "./in.graph").returncode == 0
    assert str(list(range(1000))) in (tmp_path / "in.graph").read_text()


@pytest.mark.parametrize("report", ["in.graph", "./out.graph", "mine.rules"])
def test_a_report_replaces_no_other_file_of_the_run(report, run, tmp_path):
    files = {"in.graph": GRAPH, "mine.rules": rule()}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    process = run("opt", "in.graph", "-o", "out.graph", "--rules", "mine.rules", "--report", report)
    assert_refused(process, "--report")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_deflated_zeros_are_folded(run, tmp_path):
    inputs = "w: float32[20000000] = buffer(0.0), x: float32[4]"
    (tmp_path / "in.graph").write_bytes(graph("return x + exp(slice(w, 0, 0, 4))", inputs))
    assert run("opt", "in.graph", "-o", "in.pt2", "--fuel", "0").returncode == 0
    entries = unpacked((tmp_path / "in.pt2").read_bytes())
    (tmp_path / "in.pt2").write_bytes(packed(entries, zipfile.ZIP_DEFLATED))
    assert run("opt", "in.pt2", "-o", "out.graph").returncode == 0
    assert "[1.0, 1.0, 1.0, 1.0]" in (tmp_path / "out.graph").read_text()


def test_a_deflated_pickle_may_be_mostly_zeros(run, tmp_path):
    entries, name = sample("2.8"), "data/weights/model.pt"
    entries[name] = packed(unpacked(entries[name]) | {"data/zeros": bytes(65 * MIB)})
    (tmp_path / "in.pt2").write_bytes(packed(entries, zipfile.ZIP_DEFLATED))
    assert b"parameter(" in run("show", "in.pt2").stdout


def test_errors_that_are_shown_have_their_hints(run, tmp_path):
    (tmp_path / "in.graph").write_bytes(graph(5000 * "y = rellu(x)\n    " + "return x"))
    process = run("show", "in.graph")
    assert_refused(process, "the first 100 of 5000 errors")
    assert process.stderr.count(b"did you mean `relu`?") == 100
