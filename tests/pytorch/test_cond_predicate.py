"""`cond_predicate` on CUDA archives, which are read as JSON and run on the CPU."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

SAMPLES = Path(__file__).parents[1] / "data" / "pt2"
CPU = {"type": "cpu", "index": None}
GPU = {"type": "cuda", "index": 0}
X = torch.arange(8.0).reshape(2, 4)


def moved(source, target, old, new):
    """A copy of an archive that names one device wherever it named another."""
    with zipfile.ZipFile(source) as reader, zipfile.ZipFile(target, "w") as writer:
        for name in reader.namelist():
            content = reader.read(name)
            if name.endswith(".json"):
                content = json.dumps(
                    json.loads(content, object_hook=lambda o: new if o == old else o)
                )
            writer.writestr(name, content)
    return target


def placements(path):
    """The dtype and the device of each tensor that a graph or a config describes."""
    found = []

    def note(item):
        if {"dtype", "device", "sizes"} <= item.keys():
            found.append((item["dtype"], item["device"]))
        return item

    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith(".json"):
                json.loads(archive.read(name), object_hook=note)
    return found


def assert_only_flags_on_cpu(path):
    boolean = 12
    found = placements(path)
    assert {device["type"] for dtype, device in found if dtype == boolean} == {"cpu"}
    assert {device["type"] for dtype, device in found if dtype != boolean} == {"cuda"}


@pytest.fixture
def optimize(reknit, tmp_path):
    """Gives the result's path, and its module with every device changed to the CPU."""

    def optimize(source, *flags):
        result, report = tmp_path / "out.pt2", tmp_path / "report.json"
        subprocess.run([reknit, "opt", source, "-o", result, "-q", *flags], check=True)
        again = [reknit, "opt", result, "-o", tmp_path / "again.pt2", "--report", report, "-q"]
        subprocess.run([*again, *flags], check=True)
        assert json.loads(report.read_text())["fired"] == {}
        return result, torch.export.load(moved(result, tmp_path / "cpu.pt2", GPU, CPU)).module()

    return optimize


@pytest.mark.parametrize("name", ["mutated", "mutated-decomposed", "mutated-in-branch"])
def test_a_flag_that_is_written_moves(optimize, name):
    result, module = optimize(SAMPLES / f"cond-cuda-{name}.pt2")
    assert_only_flags_on_cpu(result)
    assert [module(X)[0].tolist() for _ in range(2)] == [[1, 2, 3, 4], [0, 2, 6, 12]]


def test_a_moved_flag_is_not_stored_as_a_byte_that_python_shares(optimize):
    result, _ = optimize(SAMPLES / "cond-cuda-mutated.pt2")
    with zipfile.ZipFile(result) as archive:
        sizes = [entry.file_size for entry in archive.infolist() if "/tensor_" in entry.filename]
    assert sizes
    assert min(sizes) > 1


def test_a_kept_flag_moves(optimize):
    result, module = optimize(SAMPLES / "cond-cuda-const.pt2", "--keep", "initialized")
    assert_only_flags_on_cpu(result)
    assert module(X)[0].tolist() == [0, 2, 6, 12]
    module.initialized.fill_(False)
    assert module(X)[0].tolist() == [1, 2, 3, 4]


def test_a_constant_flag_goes_with_its_cond(optimize):
    result, module = optimize(SAMPLES / "cond-cuda-const.pt2")
    assert {device["type"] for _, device in placements(result)} == {"cuda"}
    assert not module.graph.find_nodes(op="call_function", target=torch.ops.higher_order.cond)
    assert module(X)[0].tolist() == [0, 2, 6, 12]


class CrossAttention(torch.nn.Module):
    """Projects the encoder's output at the first call, and reads its cache from then on."""

    def __init__(self):
        super().__init__()
        self.query, self.key, self.value = (torch.nn.Linear(4, 4) for _ in range(3))
        self.register_buffer("keys", torch.zeros(1, 3, 4), persistent=False)
        self.register_buffer("values", torch.zeros(1, 3, 4), persistent=False)
        self.register_buffer("initialized", torch.tensor([False]), persistent=False)

    def forward(self, x, encoded):
        keys, values = torch.cond(
            self.initialized,
            lambda _: (self.keys.clone(), self.values.clone()),
            lambda source: (self.key(source), self.value(source)),
            (encoded,),
        )
        self.keys.copy_(keys)
        self.values.copy_(values)
        self.initialized.fill_(True)
        return F.softmax(self.query(x) @ keys.mT, -1) @ values


def test_a_cross_attention_cache(optimize, tmp_path):
    torch.manual_seed(0)
    calls = [(torch.randn(1, 2, 4), torch.randn(1, 3, 4)) for _ in range(3)]
    with torch.no_grad():
        exported = torch.export.export(CrossAttention(), calls[0])
    paths = tmp_path / "exported.pt2", tmp_path / "decomposed.pt2"
    torch.export.save(exported, paths[0])
    torch.export.save(exported.run_decompositions(), paths[1])

    for path in paths:
        result, module = optimize(moved(path, tmp_path / "gpu.pt2", CPU, GPU))
        assert_only_flags_on_cpu(result)
        original = torch.export.load(path).module()
        with torch.no_grad():
            for x, encoded in calls:
                torch.testing.assert_close(module(x, encoded), original(x, encoded))
            # Only the first call's encoder output counts.
            torch.testing.assert_close(module(x, -encoded), original(x, encoded))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("decomposed", [False, True])
def test_a_gpu_no_longer_waits(optimize, tmp_path, decomposed):
    calls = [(torch.randn(1, 2, 4).cuda(), torch.randn(1, 3, 4).cuda()) for _ in range(3)]
    with torch.no_grad():
        exported = torch.export.export(CrossAttention().cuda(), calls[0])
    source = tmp_path / "in.pt2"
    torch.export.save(exported.run_decompositions() if decomposed else exported, source)
    before, after = (torch.export.load(path).module() for path in (source, optimize(source)[0]))
    with torch.no_grad():
        expected = [before(*call) for call in calls]
        torch.cuda.set_sync_debug_mode("error")
        try:
            results = [after(*call) for call in calls]
            with pytest.raises(RuntimeError, match="synchronizing"):
                before(*calls[0])
        finally:
            torch.cuda.set_sync_debug_mode("default")
    torch.testing.assert_close(results, expected)
