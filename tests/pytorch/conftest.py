"""Fixtures for the checks against PyTorch. REKNIT_BUILD names the build directory."""

import gc
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
import torch

import zoo
from judge import Judge

BUILD = Path(os.environ.get("REKNIT_BUILD", Path(__file__).parents[2] / "build")).resolve()

sys.path.insert(0, str(BUILD / "python"))  # The package under test.
# ExecuTorch runs the `flatc` of its own environment, which need not have been activated.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def build_directory() -> Path:
    return BUILD


@pytest.fixture(scope="session")
def reknit(build_directory) -> Path:
    """The command under test."""
    command = build_directory / "reknit"
    if not command.is_file():
        pytest.fail(f"{command} does not exist: run make, or set REKNIT_BUILD", pytrace=False)
    return command


@pytest.fixture(scope="session")
def exports(build_directory) -> Path:
    """Where exported programs are kept from run to run."""
    return build_directory / "exports"


@pytest.fixture(scope="module")
def rare_collections():
    """Small programs hold little memory, and looking for cycles took a sixth of their time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*thresholds)


@pytest.fixture
def judge(reknit, exports, tmp_path) -> Judge:
    return Judge(str(reknit), exports, tmp_path, seed=0)


@pytest.fixture
def run(reknit, tmp_path):
    """Runs the command in the test's own folder, and requires an exit status."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [reknit, *arguments], cwd=tmp_path, capture_output=True, text=True, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def zoo_archive(exports):
    """The path of `MODEL.pt2` or `MODEL.core.pt2`. An interrupted export leaves neither."""
    recipe = [
        Path(zoo.__file__).read_text(),
        *map(version, ("torch", "torchvision", "transformers")),
    ]
    fingerprint = hashlib.sha256("\0".join(recipe).encode()).hexdigest()[:12]

    def zoo_archive(file):
        model = file.partition(".")[0]
        directory = exports / f"zoo-{model}-{fingerprint}"
        if not directory.exists():
            exports.mkdir(exist_ok=True)
            partial = Path(tempfile.mkdtemp(dir=exports))
            zoo.write(model, partial)
            try:
                partial.rename(directory)
            except OSError:  # Another worker was quicker.
                shutil.rmtree(partial)
        return directory / file

    return zoo_archive
