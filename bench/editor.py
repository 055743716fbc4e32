"""How long the language server takes from a keystroke to its diagnostics."""

import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from figure import Figure

LINES = 1000
MOST_MS = 50
RULES = Path(__file__).parents[1] / "rules"
URI = "file:///bench/large.rules"


def _large_file() -> str:
    """The shipped rules on joins, whose named patterns are the largest, again and again."""
    text = (RULES / "split_cat/joins.rules").read_text()
    rules = [f"\n{block}" for block in text.strip().split("\n\n") if "\nrule " in block]
    for copy, rule in enumerate(itertools.cycle(rules)):
        if text.count("\n") >= LINES:
            break
        text += rule.replace("\nrule ", f"\nrule r{copy}_") + "\n"
    return text.replace("import pieces", 'import "split_cat/pieces.rules"')


def _send(pipe: IO[bytes], method: str, params: Any, **more: Any) -> None:
    body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
    pipe.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    pipe.flush()


def _receive(pipe: IO[bytes]) -> Any:
    length = int(pipe.readline().partition(b":")[2])
    pipe.readline()
    return json.loads(pipe.read(length))


def _diagnose(server: "subprocess.Popen[bytes]", method: str, params: Any, mistakes: int) -> float:
    assert server.stdin and server.stdout
    start = time.perf_counter()
    _send(server.stdin, f"textDocument/{method}", params)
    found = _receive(server.stdout)["params"]["diagnostics"]
    if len(found) != mistakes:
        raise AssertionError(f"expected {mistakes} diagnostics, and got {found}")
    return 1000 * (time.perf_counter() - start)


def figures(build: Path, quick: bool) -> Iterator[Figure]:
    text, opens, edits = _large_file(), [], []
    command: list[str | Path] = [build / "reknit", "lsp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdin and server.stdout
        _send(server.stdin, "initialize", {"capabilities": {}}, id=1)
        _receive(server.stdout)
        for _ in range(3 if quick else 25):
            opens.append(
                _diagnose(server, "didOpen", {"textDocument": {"uri": URI, "text": text}}, 0)
            )
            edit = {"text": f"{text}\nrule last:\n    match: y = rellu(x)\n    rewrite: y = x\n"}
            change = {"textDocument": {"uri": URI}, "contentChanges": [edit]}
            edits.append(_diagnose(server, "didChange", change, 1))
    for when, times in ("when it is opened", opens), ("after an edit of a rule", edits):
        work = f"Diagnostics of a {text.count(chr(10)):,}-line file, {when}"
        yield Figure(work, "ms", statistics.median(times), "the limit", MOST_MS, 1)
