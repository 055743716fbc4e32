"""The wheel, installed in a new virtual environment outside the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# Stands in for the project's CMakeLists.txt, so that the engine is not compiled a second time.
REUSE_BUILD = """
cmake_minimum_required(VERSION 3.25)
project(reknit NONE)
add_custom_target(reknit)
add_custom_target(reknit_python)
install(SCRIPT ${BUILT}/cmake_install.cmake COMPONENT python)
"""

WITHOUT_TORCH = """
import sys
from pathlib import Path

import reknit

package = Path(reknit.__file__).parent
assert package.is_relative_to(sys.prefix) and "torch" not in sys.modules
assert (package / "py.typed").exists() and (package / "rules/scalar_tensor.rules").exists()
mapped = {line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
formatters = [Path(path) for path in mapped if "libfmt" in path]
assert formatters and all(path.is_relative_to(sys.prefix) for path in formatters), formatters
Path("unknown.rules").write_text("rule a:\\n    match: y = mylib.f(x)\\n    rewrite: y = x\\n")
try:
    reknit.check("unknown.rules")
    raise AssertionError("an unknown op has loaded")
except reknit.Error as error:
    assert "mylib.f" in str(error) and "torch" not in sys.modules
print(reknit.__version__)
"""

WITH_TORCH = """
import torch

x, reports = torch.randn(4, 6), []
options = {"backend": "eager", "on_report": reports.append}
rejoin = torch.compile(lambda x: torch.cat(x.split(2)).sin(), backend="reknit", options=options)
assert torch.equal(rejoin(x), x.sin())
assert reports[0].nodes_after == 1
"""


SPOILABLE = """
rule one_slice:
    match:
        parts = split(x, sizes, dim)
        y = cat([*parts[i:j]], dim)
    rewrite: y = slice(x, dim, sum(sizes[:i]), sum(sizes[:j]))
"""


PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel_of_this_build(build_directory):
    Path("CMakeLists.txt").write_text(REUSE_BUILD)
    settings = [f"-Ccmake.source-dir={Path.cwd()}", f"-Ccmake.define.BUILT={build_directory}"]
    run(*PIP, "wheel", "--no-build-isolation", "--no-deps", *settings, ROOT)
    run("auditwheel", "repair", "--wheel-dir", "repaired", *Path().glob("reknit-*.whl"))
    (wheel,) = Path("repaired").glob("reknit-*-cp311-abi3-manylinux*.whl")
    return wheel


def wheel_for_any_linux(_):
    run("make", "--directory", ROOT, "wheel")
    (wheel,) = ROOT.glob("build/reknit-*-cp311-abi3-manylinux_2_28_x86_64.whl")
    return wheel


@pytest.mark.parametrize(
    "build", [wheel_of_this_build, pytest.param(wheel_for_any_linux, marks=pytest.mark.slow)]
)
def test_wheel(build, build_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    wheel = build(build_directory)
    venv.create("fresh", symlinks=True)
    python, command = tmp_path / "fresh/bin/python", tmp_path / "fresh/bin/reknit"
    run(*PIP, "--python", python, "install", wheel)

    version = run(python, "-c", WITHOUT_TORCH).strip()
    assert version in run(command, "--version")
    run(command, "opt", ROOT / "examples/demo.pt2", "-o", "out.pt2")
    assert "graph" in run(command, "show", "out.pt2")

    # From a model to a rule under regression test.
    Path("mine.rules").write_text(SPOILABLE)
    run(command, "opt", ROOT / "examples/demo.pt2", "-o", "model.pt2", "--only", "normalize")
    assert "2 cases added" in run(
        command, "match", "model.pt2", "--rules", "mine.rules", "--cases", "mine.cases"
    )
    assert "2 passed, 0 failed; 2 refreshed" in run(command, "test", "mine.cases", "--refresh")
    run(
        python,
        "-c",
        "import reknit, sys; assert reknit.test('.').ok and 'torch' not in sys.modules",
    )
    Path("mine.rules").write_text(SPOILABLE.replace("= slice(x,", "= slice(flip(x, [dim]),"))
    spoiled = subprocess.run(
        [command, "test", "mine.cases", "--refresh"], capture_output=True, text=True
    )
    assert (spoiled.returncode, "mine.cases:1:1: error" in spoiled.stdout) == (1, True)

    # PyTorch is gigabytes, so the new environment borrows this one's.
    (site,) = Path("fresh").glob("lib/*/site-packages")
    (site / "torch.pth").write_text(sysconfig.get_path("platlib"))
    run(python, "-c", WITH_TORCH)
    collected = subprocess.run(
        [python, "-m", "pytest", "mine.cases"], capture_output=True, text=True
    )
    assert "2 failed" in collected.stdout
