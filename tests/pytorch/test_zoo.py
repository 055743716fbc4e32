"""`reknit opt` on real architectures, as exported and after `run_decompositions()`."""

import hashlib
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest

import zoo


def exported(name, exports):
    """The directory with both archives of a model. An interrupted run leaves none."""
    recipe = [
        Path(zoo.__file__).read_text(),
        *map(version, ("torch", "torchvision", "transformers")),
    ]
    fingerprint = hashlib.sha256("\0".join(recipe).encode()).hexdigest()[:12]
    directory = exports / f"zoo-{name}-{fingerprint}"
    if not directory.exists():
        exports.mkdir(exist_ok=True)
        partial = Path(tempfile.mkdtemp(dir=exports))
        zoo.write(name, partial)
        partial.rename(directory)
    return directory


@pytest.mark.parametrize("name", zoo.MODELS)
def test_model(judge, exports, name):
    directory = exported(name, exports)
    judge.check_archive(directory / f"{name}.pt2")
    judge.check_archive(directory / f"{name}.core.pt2")
