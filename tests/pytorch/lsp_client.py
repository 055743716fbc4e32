"""A client of the Language Server Protocol, which keeps each document as the server must."""

import json
import os
import queue
import re
import subprocess
import threading

PATIENCE = 120  # Seconds, after which a test fails rather than hangs.


def units(text):
    return len(text.encode("utf-16-le")) // 2


def position_of(text, offset):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return {"line": len(lines) - 1, "character": units(lines[-1])}


def offset_of(text, position):
    starts = [0, *(found.end() for found in re.finditer(r"\r\n|\r|\n", text))]
    start = starts[position["line"]]
    line = re.split(r"[\r\n]", text[start:], maxsplit=1)[0]
    assert position["character"] <= units(line)
    return start + len(line.encode("utf-16-le")[: 2 * position["character"]].decode("utf-16-le"))


def within(text, span):
    return text[offset_of(text, span["start"]) : offset_of(text, span["end"])]


def edited(text, edits):
    spans = [
        (offset_of(text, e["range"]["start"]), offset_of(text, e["range"]["end"]), e["newText"])
        for e in edits
    ]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Client:
    def __init__(self, command, folder):
        self.folder, self.texts, self.versions, self.requests = folder, {}, {}, 0
        environment = os.environ | {"XDG_CACHE_HOME": str(folder / ".cache")}
        self.process = subprocess.Popen(
            [command, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self.inbox, self.seen = queue.Queue(), []
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        while header := self.process.stdout.readline():
            assert self.process.stdout.readline() == b"\r\n"
            self.inbox.put(json.loads(self.process.stdout.read(int(header.split(b":")[1]))))
        self.inbox.put(None)

    def write(self, *bodies):
        self.process.stdin.write(
            b"".join(b"Content-Length: %d\r\n\r\n%s" % (len(b), b) for b in bodies)
        )
        self.process.stdin.flush()

    def send(self, *messages):
        self.write(*(json.dumps({"jsonrpc": "2.0", **each}).encode() for each in messages))

    def notify(self, method, params=None):
        self.send({"method": method, "params": params})

    def wait(self, wanted):
        """The first message that is wanted, of those that no one has taken."""
        while not (found := next(filter(wanted, self.seen), None)):
            self.seen.append(self.inbox.get(timeout=PATIENCE))
            assert self.seen[-1] is not None, "the server has ended"
        self.seen.remove(found)
        return found

    def reply(self, number):
        return self.wait(lambda each: "method" not in each and each["id"] == number)

    def call(self, method, params=None):
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": params})
        return self.reply(self.requests)

    def start(self, **options):
        documents = {
            "hover": {"contentFormat": ["markdown"]},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        }
        params = {"rootUri": self.folder.as_uri(), "capabilities": {"textDocument": documents}}
        result = self.call("initialize", params | {"initializationOptions": options})["result"]
        self.notify("initialized", {})
        return result["capabilities"]

    def uri(self, name):
        return (self.folder / name).as_uri()

    def document(self, name):
        return {"textDocument": {"uri": self.uri(name), "version": self.versions[name]}}

    def open(self, name, text):
        self.texts[name], self.versions[name] = text, self.versions.get(name, 0) + 1
        item = self.document(name)["textDocument"] | {"languageId": "reknit", "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, name, start, end, new):
        text = self.texts[name]
        span = {"start": position_of(text, start), "end": position_of(text, end)}
        self.texts[name] = text[:start] + new + text[end:]
        self.versions[name] += 1
        self.notify(
            "textDocument/didChange",
            self.document(name) | {"contentChanges": [{"range": span, "text": new}]},
        )

    def diagnostics(self, name, suits=lambda found: True):
        def wanted(message):
            params = message.get("params") or {}
            is_current = (
                params.get("uri") == self.uri(name) and params.get("version") == self.versions[name]
            )
            return is_current and suits(params["diagnostics"])

        return self.wait(wanted)["params"]["diagnostics"]

    def ask(self, method, name, at=None, **more):
        """`at` is an offset, or text with a `^` for the cursor."""
        if isinstance(at, str):
            at = self.texts[name].index(at.replace("^", "")) + at.index("^")
        position = {} if at is None else {"position": position_of(self.texts[name], at)}
        answer = self.call(f"textDocument/{method}", self.document(name) | position | more)
        return answer["result"] if "result" in answer else answer["error"]

    def stop(self):
        assert self.call("shutdown")["result"] is None
        self.notify("exit")
        return self.process.wait(PATIENCE)
