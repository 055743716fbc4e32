"""Fixtures for the checks against PyTorch. REKNIT_BUILD names the build directory."""

import os
import sys
from pathlib import Path

import pytest
import torch

from judge import Judge

BUILD = Path(os.environ.get("REKNIT_BUILD", Path(__file__).parents[2] / "build")).resolve()

sys.path.insert(0, str(BUILD / "python"))  # The package under test.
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


@pytest.fixture
def judge(reknit, exports, tmp_path) -> Judge:
    return Judge(str(reknit), exports, tmp_path, seed=0)
